//! The commands that need no network, and what all commands share.
//!
//! Most of a lint's time goes in paging its code in. As a crate, that code lies together, and not among the AWS SDK's.

pub mod atomic;
pub mod commands;
pub mod default_models;
pub mod failure;
pub mod output;
pub mod project;
pub mod prompt;
mod threads;
pub mod toolchain;
