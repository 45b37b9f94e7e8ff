//! Whether this machine can build what the environment needs. Nothing is compiled or built here.

use std::process::Command;

use chatticus_offline::toolchain::{self, RustTarget};
use chatticus_stacks::config::{Architecture, Base};

use super::{Check, Finding, Verdict, check};
use crate::aws::Aws;
use crate::build::sources::Sources;
use crate::build::{Engine, needs_base_build, programs};
use crate::cache::Cache;
use crate::project::Project;
use crate::tools::run;

/// Only what a build would really need. A missing tool is a warning, since a bundle deploys without any.
pub async fn check_tools(project: &Project, aws: Option<&Aws>) -> anyhow::Result<Vec<Check>> {
    let (cache, sources, environment) = (Cache::open()?, Sources::of(&project.resolve(".."))?, &project.environment);
    let mut architectures = vec![environment.functions.architecture];
    architectures.extend(environment.computer.base.as_ref().map(|_| environment.computer.architecture));
    architectures.dedup();
    let mut uncompiled = Vec::new();
    for architecture in architectures {
        if !programs::has_binaries(&cache, &sources, architecture)? {
            uncompiled.push(architecture);
        }
    }

    let mut checks = Vec::new();
    if uncompiled.is_empty() {
        checks.push(check("functions", Ok((Verdict::Ok, "already compiled".to_owned()))));
    } else {
        let rust = concat!("the functions need ", env!("CARGO_PKG_RUST_VERSION"), " or later");
        checks.push(check("Rust", check_version("cargo", rust)));
        checks.extend(uncompiled.into_iter().filter_map(check_rust_target));
        checks.push(check("Python", check_version("python3", "cargo-lambda and zig are installed with 3.10 or later")));
    }
    if environment.site.folder.is_none() && !programs::has_site(&cache, &sources)? {
        checks.push(check("Node.js", check_version("node", "the built-in site needs 20.19 or later")));
    }
    if matches!(environment.computer.base, Some(Base::OurDockerfile | Base::Dockerfile(_))) {
        checks.push(check("container engine", check_engine(project, aws).await));
    }
    Ok(checks)
}

fn check_version(program: &str, requirement: &str) -> Finding {
    Ok(match run(Command::new(program).arg("--version"), "") {
        Ok(version) => (Verdict::Ok, format!("{}; {requirement}", version.trim())),
        Err(error) => (Verdict::Warning, format!("{error}; {requirement}")),
    })
}

fn check_rust_target(architecture: Architecture) -> Option<Check> {
    let (target, host) = (toolchain::get_target_triple(architecture), Architecture::HOST);
    let alternative = format!("set `architecture: {host}` under `functions` and `computer`");
    let finding = match toolchain::find_rust_target(architecture) {
        RustTarget::Installed | RustTarget::NoCompiler => return None,
        RustTarget::Installable => (
            Verdict::Warning,
            format!("{target} is missing; a deploy runs `rustup target add {target}`. If that fails, {alternative}"),
        ),
        RustTarget::Unavailable => {
            (Verdict::Failed, format!("{target} is missing, and there is no rustup; install it, or {alternative}"))
        }
    };
    Some(check("Rust target", Ok(finding)))
}

async fn check_engine(project: &Project, aws: Option<&Aws>) -> Finding {
    let (architecture, host) = (project.environment.computer.architecture, Architecture::HOST);
    let Some(engine) = Engine::find() else {
        let detail = "none; cloud computers need docker, podman or buildah, or `computer.base`";
        return Ok((Verdict::Warning, detail.to_owned()));
    };
    if toolchain::can_run_build_steps(architecture) {
        return Ok((Verdict::Ok, format!("{engine}, for {architecture}")));
    }
    let verdict = if needs_base_build(project, aws).await.unwrap_or(true) { Verdict::Failed } else { Verdict::Warning };
    let detail = format!(
        "{engine} cannot build the computer's base for {architecture}, since this {host} machine shows no emulator for \
         it; install qemu-user-static, or set `computer: {{ architecture: {host} }}`"
    );
    Ok((verdict, detail))
}
