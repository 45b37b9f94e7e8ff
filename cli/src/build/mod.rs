//! From source to a release. Every step is named by its inputs, and runs once.

mod bases;
mod bundle;
mod engine;
mod pins;
pub mod programs;
mod site;
mod source_files;
pub mod sources;

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
pub use bases::published_tag;
pub use bundle::Bundle;
use chatticus_stacks::config::{Architecture, Base, Package};
use chatticus_stacks::release::{Computer, Digest, Function, Functions, Release};
pub use engine::Engine;
use zip::write::SimpleFileOptions;

use self::sources::Sources;
use crate::aws::Aws;
use crate::blobs::Blobs;
use crate::cache::{Cache, recipe};
use crate::failure::refused;
use crate::project::Project;
use crate::{blobs, image};

struct Builder<'a> {
    project: &'a Project,
    /// Where to look for a base that another machine has built.
    aws: Option<&'a Aws>,
    cache: Cache,
    blobs: Blobs,
    sources: Sources,
}

pub async fn build(project: &Project, aws: Option<&Aws>) -> anyhow::Result<Bundle> {
    let builder = Builder::new(project, aws)?;
    // The quickest to fail goes first.
    let site = builder.site()?;
    let release = Release { computer: builder.computer().await?, functions: builder.functions().await?, site };
    Ok(Bundle { release, blobs: builder.blobs })
}

/// What a home machine fetches, and its hash: the bare worker, or the computer's image for `docker load`.
pub async fn download(
    project: &Project,
    aws: Option<&Aws>,
    architecture: Architecture,
    as_image: bool,
) -> anyhow::Result<(Digest, PathBuf)> {
    let builder = Builder::new(project, aws)?;
    if !as_image {
        let worker = programs::binaries(&builder.cache, &builder.sources, architecture)?.join(programs::WORKER);
        return Ok((blobs::digest_of_file(&worker)?, worker));
    }
    let base = project.environment.computer.base.as_ref().unwrap_or(&Base::OurDockerfile);
    let Computer::Built { manifest, .. } = builder.computer_on(base, architecture).await? else {
        let hint = "start docker, podman or buildah, set `computer.base` to an image, or use --with binary";
        return Err(refused("there is no container engine to build the computer's base with", hint));
    };
    let recipe = recipe(("archive", &manifest))?;
    let archive = match builder.cache.recall(&recipe).filter(|archive| builder.blobs.has(archive)) {
        Some(archive) => archive,
        None => builder.cache.remember(&recipe, image::archive(&builder.blobs, &manifest)?)?,
    };
    Ok((archive.clone(), builder.blobs.path(&archive)))
}

/// Whether a deploy would have to build the computer's base, since neither the cache nor the environment has it.
pub async fn needs_base_build(project: &Project, aws: Option<&Aws>) -> anyhow::Result<bool> {
    Builder::new(project, aws)?.needs_base_build().await
}

impl<'a> Builder<'a> {
    fn new(project: &'a Project, aws: Option<&'a Aws>) -> anyhow::Result<Self> {
        let cache = Cache::open()?;
        Ok(Self {
            blobs: Blobs::under(cache.path("")),
            sources: Sources::of(&project.resolve(".."))?,
            project,
            aws,
            cache,
        })
    }

    fn site(&self) -> anyhow::Result<std::collections::BTreeMap<String, Digest>> {
        let folder = match &self.project.environment.site.folder {
            Some(folder) => self.project.resolve(folder),
            None => programs::site(&self.cache, &self.sources)?,
        };
        site::collect(&folder, &self.blobs)
    }

    async fn functions(&self) -> anyhow::Result<Functions> {
        let config = &self.project.environment.functions;
        let base = match config.package {
            Package::Zip => None,
            Package::Image => {
                Some(self.base(&config.base, config.architecture).await?.context("functions need a base")?.0)
            }
        };
        let binaries = programs::binaries(&self.cache, &self.sources, config.architecture)?;
        let package = |name: &str| {
            self.package(&binaries.join(name), &base, |program| match &base {
                Some(base) => image::with_program(&self.blobs, base, "var/runtime/bootstrap", program, &[]),
                None => self.blobs.add(&zip_of(program)?),
            })
        };
        // Compressing is all the time that this takes, so they go side by side.
        let (api, (admin, worker)) = rayon::join(
            || package(programs::API),
            || rayon::join(|| package(programs::ADMIN), || package(programs::WORKER_FUNCTION)),
        );
        Ok(Functions {
            architecture: config.architecture,
            package: config.package,
            api: api?,
            admin: admin?,
            worker: Some(worker?),
            api_version: Some(Functions::API_VERSION),
        })
    }

    async fn computer(&self) -> anyhow::Result<Computer> {
        let config = &self.project.environment.computer;
        let Some(base) = &config.base else { return Ok(Computer::Off) };
        self.computer_on(base, config.architecture).await
    }

    async fn computer_on(&self, base: &Base, architecture: Architecture) -> anyhow::Result<Computer> {
        let Some((base, built)) = self.base(base, architecture).await? else { return Ok(Computer::NoEngine) };
        let worker = programs::binaries(&self.cache, &self.sources, architecture)?.join(programs::WORKER);
        let path = format!("usr/local/bin/{}", programs::WORKER);
        let variables = [format!("{}=true", chatticus_protocol::variables::IN_CONTAINER)];
        let image = self.package(&worker, &Some(base.clone()), |program| {
            image::with_program(&self.blobs, &base, &path, program, &variables)
        })?;
        Ok(Computer::Built { architecture, manifest: image.artifact, base: built })
    }

    /// A binary's path holds the recipe that it was compiled from, so an unchanged one is not even read.
    fn package(
        &self,
        binary: &Path,
        base: &Option<Digest>,
        wrap: impl FnOnce(&[u8]) -> anyhow::Result<Digest>,
    ) -> anyhow::Result<Function> {
        let recipe = recipe((binary, base))?;
        if let Some(packaged) =
            self.cache.recall::<Function>(&recipe).filter(|packaged| self.blobs.has(&packaged.artifact))
        {
            return Ok(packaged);
        }
        let program = fs::read(binary).with_context(|| format!("cannot read {}", binary.display()))?;
        self.cache.remember(&recipe, Function { build_id: Digest::of(&program), artifact: wrap(&program)? })
    }
}

/// With a fixed time, so that the same program always makes the same zip.
fn zip_of(program: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default()).unix_permissions(0o755);
    archive.start_file("bootstrap", options)?;
    archive.write_all(program)?;
    Ok(archive.finish()?.into_inner())
}
