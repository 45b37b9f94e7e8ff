//! The real binary against real servers on loopback: MiniStack, a registry and a browser.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod api;
mod approvals;
mod bounds;
mod browser;
mod cloud_computer;
mod cloud_turns;
mod computer;
mod connectors;
mod contract;
mod converge;
mod destroy;
mod dev;
mod distribution;
mod doctor;
mod failures;
mod faults;
mod gate;
mod guardrails;
mod images;
mod inspect;
mod memory;
mod new_account;
mod plan;
mod providers;
mod recovery;
mod released;
mod releases;
mod rights;
mod routines;
mod routing;
mod sandbox;
mod secrets;
mod service_control_policies;
mod site;
mod spending;
mod support;
mod tenants;
mod turns;
mod verification;
mod workers;
