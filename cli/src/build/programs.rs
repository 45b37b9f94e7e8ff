//! Compiles the deployed programs for Linux, and the built-in site.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use chatticus_offline::toolchain::get_target_triple;
use chatticus_stacks::config::Architecture;
use chatticus_stacks::release::Digest;

use super::sources::Sources;
use crate::cache::{Cache, recipe};
use crate::output::note;
use crate::tools::{CARGO_LAMBDA, run};

pub const API: &str = "api";
pub const ADMIN: &str = "admin";
pub const WORKER_FUNCTION: &str = "worker";
pub const WORKER: &str = "chatticus-worker";

/// Where a release archive keeps these results, beside the CLI.
pub const PREBUILT: &str = "prebuilt";

/// A folder that holds each program under its name. They are always built together: cargo merges the features of
/// what it builds at once, so any other selection would give other digests.
pub fn binaries(cache: &Cache, sources: &Sources, architecture: Architecture) -> anyhow::Result<PathBuf> {
    let sources = sources.programs();
    binaries_step(cache, &sources, architecture)?.once(|workspace, output| {
        let target = get_target_triple(architecture);
        install_target(target)?;
        let tools = CARGO_LAMBDA.install(cache)?;
        sources.stage(workspace)?;
        note(format_args!("compiling the functions and the worker for {architecture}; the first time takes some ten minutes on two cores"));
        let path = env::join_paths(
            std::iter::once(tools.clone()).chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())),
        )?;
        let mut command = Command::new(tools.join("cargo-lambda"));
        command.args(["lambda", "build", "--workspace", "--profile", "deployed", "--target", target]);
        command.args(["--skip-target-check", "--disable-optimizations"]).current_dir(workspace);
        command.env("PATH", path).env("CARGO_TARGET_DIR", workspace.join("target")).env_remove("RUSTFLAGS");
        command.env("CARGO_ENCODED_RUSTFLAGS", path_remappings()?.join("\x1f"));
        run(&mut command, "fix what the compiler reports above")?;
        for program in [API, ADMIN, WORKER_FUNCTION, WORKER] {
            fs::copy(workspace.join("target/lambda").join(program).join("bootstrap"), output.join(program))?;
        }
        Ok(())
    })
}

/// Panic messages hold source paths, which must not differ between machines, nor name the user.
fn path_remappings() -> anyhow::Result<[String; 2]> {
    let cargo =
        env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from);
    let (sysroot, version) = (rustc(&["--print", "sysroot"])?, rustc(&["--version", "--verbose"])?);
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: ")).unwrap_or_default();
    // The second is what the paths of the standard library are where its source is not installed.
    let mappings =
        [format!("{}=/cargo", cargo.display()), format!("{}/lib/rustlib/src/rust=/rustc/{commit}", sysroot.trim())];
    Ok(mappings.map(|mapping| format!("--remap-path-prefix={mapping}")))
}

fn rustc(arguments: &[&str]) -> anyhow::Result<String> {
    run(
        Command::new("rustc").args(arguments),
        "install Rust with rustup, or use a release archive, or deploy --from a bundle",
    )
}

fn install_target(target: &str) -> anyhow::Result<()> {
    let libraries = rustc(&["--print", "target-libdir", "--target", target])?;
    if !Path::new(libraries.trim()).is_dir() {
        note(format_args!("installing Rust's {target} target with rustup"));
        let advice = "install that target, or set `architecture` under `functions` and `computer` to this machine's";
        run(Command::new("rustup").args(["target", "add", target]), advice)?;
    }
    Ok(())
}

/// The folder of the built-in site.
pub fn site(cache: &Cache, sources: &Sources) -> anyhow::Result<PathBuf> {
    let sources = sources.site();
    Step { cache, kind: "site", recipe: sources.digest()? }.once(|workspace, output| {
        note("building the site");
        sources.stage(workspace)?;
        let npm = |arguments: &[&str]| {
            let mut command = Command::new("npm");
            run(
                command.args(arguments).current_dir(workspace.join("web")),
                "the site needs Node.js 20.19 or later, with npm",
            )
        };
        npm(&["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"])?;
        npm(&["run", "build", "--", "--emptyOutDir", "--outDir", &output.to_string_lossy()]).map(drop)
    })
}

pub fn has_binaries(cache: &Cache, sources: &Sources, architecture: Architecture) -> anyhow::Result<bool> {
    Ok(binaries_step(cache, &sources.programs(), architecture)?.found()?.is_some())
}

pub fn has_site(cache: &Cache, sources: &Sources) -> anyhow::Result<bool> {
    Ok(Step { cache, kind: "site", recipe: sources.site().digest()? }.found()?.is_some())
}

fn binaries_step<'a>(cache: &'a Cache, programs: &Sources, architecture: Architecture) -> anyhow::Result<Step<'a>> {
    Ok(Step { cache, kind: "programs", recipe: recipe((programs.digest()?, architecture, CARGO_LAMBDA.version()))? })
}

/// A build whose result is a folder.
struct Step<'a> {
    cache: &'a Cache,
    kind: &'static str,
    recipe: Digest,
}

impl Step<'_> {
    fn name(&self) -> String {
        format!("{}-{}", self.kind, self.recipe)
    }

    fn found(&self) -> anyhow::Result<Option<PathBuf>> {
        let places = [env::current_exe()?.canonicalize()?.with_file_name(PREBUILT), self.cache.path("built")];
        Ok(places.into_iter().map(|place| place.join(self.name())).find(|folder| folder.is_dir()))
    }

    /// `make` gets a workspace and the folder to fill. It runs only if neither the archive nor the cache has the result.
    fn once(&self, make: impl FnOnce(&Path, &Path) -> anyhow::Result<()>) -> anyhow::Result<PathBuf> {
        if let Some(found) = self.found()? {
            return Ok(found);
        }
        let _lock = self.cache.lock(self.kind)?;
        let built = self.cache.path("built").join(self.name());
        if !built.is_dir() {
            fs::create_dir_all(self.cache.path("built"))?;
            let output = tempfile::tempdir_in(self.cache.path("built"))?;
            make(&self.cache.path("workspaces").join(self.kind), output.path())?;
            fs::rename(output.path(), &built)?;
        }
        Ok(built)
    }
}
