//! Which architectures this machine can build for.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use chatticus_stacks::config::Architecture;

const BINFMT_DIRECTORY: &str = "/proc/sys/fs/binfmt_misc";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RustTarget {
    Installed,
    /// rustup is there to add it.
    Installable,
    Unavailable,
    /// A release archive or a bundle needs none.
    NoCompiler,
}

pub fn get_target_triple(architecture: Architecture) -> &'static str {
    match architecture {
        Architecture::Arm64 => "aarch64-unknown-linux-gnu",
        Architecture::X86_64 => "x86_64-unknown-linux-gnu",
    }
}

/// What images call an architecture.
pub fn get_image_platform(architecture: Architecture) -> &'static str {
    match architecture {
        Architecture::Arm64 => "arm64",
        Architecture::X86_64 => "amd64",
    }
}

pub fn find_rust_target(architecture: Architecture) -> RustTarget {
    match read_stdout("rustc", &["--print", "target-libdir", "--target", get_target_triple(architecture)]) {
        None => RustTarget::NoCompiler,
        Some(directory) if Path::new(directory.trim()).is_dir() => RustTarget::Installed,
        Some(_) if read_stdout("rustup", &["--version"]).is_some() => RustTarget::Installable,
        Some(_) => RustTarget::Unavailable,
    }
}

/// Whether a Dockerfile's RUN steps work for `architecture`: natively, through this kernel's emulator, or on a Docker
/// daemon that runs elsewhere, as Docker Desktop's does.
pub fn can_run_build_steps(architecture: Architecture) -> bool {
    architecture == Architecture::HOST
        || has_binfmt_handler(Path::new(BINFMT_DIRECTORY), architecture)
        || read_stdout("docker", &["buildx", "inspect"]).is_some_and(|report| lists_platform(&report, architecture))
}

/// Without the flag F, the kernel looks for the emulator inside the container, where there is none.
fn has_binfmt_handler(directory: &Path, architecture: Architecture) -> bool {
    let machine = get_target_triple(architecture).split('-').next().unwrap_or_default();
    let read_entry = |name: &str| fs::read_to_string(directory.join(name)).unwrap_or_default();
    let entry = read_entry(&format!("qemu-{machine}"));
    let is_preloaded = entry.lines().any(|line| line.strip_prefix("flags:").is_some_and(|flags| flags.contains('F')));
    read_entry("status").starts_with("enabled") && entry.starts_with("enabled") && is_preloaded
}

fn lists_platform(buildx_report: &str, architecture: Architecture) -> bool {
    let platform = format!("linux/{}", get_image_platform(architecture));
    buildx_report.lines().any(|line| line.starts_with("Platforms:") && line.contains(&platform))
}

fn read_stdout(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binfmt_handler_counts_only_if_it_is_enabled_and_preloaded() {
        let cases = [
            ("enabled", "enabled\ninterpreter /usr/bin/qemu-aarch64-static\nflags: POCF\n", true),
            ("enabled", "enabled\ninterpreter /usr/bin/qemu-aarch64\nflags: OC\n", false),
            ("enabled", "disabled\ninterpreter /usr/bin/qemu-aarch64-static\nflags: F\n", false),
            ("disabled", "enabled\ninterpreter /usr/bin/qemu-aarch64-static\nflags: F\n", false),
        ];
        for (status, entry, expected) in cases {
            let directory = tempfile::tempdir().unwrap();
            fs::write(directory.path().join("status"), status).unwrap();
            fs::write(directory.path().join("qemu-aarch64"), entry).unwrap();
            assert_eq!(has_binfmt_handler(directory.path(), Architecture::Arm64), expected, "{status} {entry}");
            assert!(!has_binfmt_handler(directory.path(), Architecture::X86_64));
        }
    }

    #[test]
    fn buildx_must_list_the_platform() {
        let report = "Name: default\nEndpoint: linux/arm64-box\nPlatforms: linux/amd64, linux/amd64/v2, linux/386\n";
        assert!(lists_platform(report, Architecture::X86_64) && !lists_platform(report, Architecture::Arm64));
    }
}
