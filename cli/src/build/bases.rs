//! Gets the image that our binary is laid on: from a registry, or from a Dockerfile.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use chatticus_offline::toolchain::get_image_platform;
use chatticus_stacks::config::{Architecture, Base};
use chatticus_stacks::release::{BuiltBase, Digest};
use serde_json::Value;

use super::Builder;
use super::engine::Engine;
use super::pins::Pins;
use crate::blobs::digest_of_file;
use crate::cache::recipe;
use crate::failure::{bad_input, refused};
use crate::image::{self, Manifest};
use crate::output::note;
use crate::registry::Repository;

/// A Dockerfile's `ARG BASE=image` is passed pinned, so that what it starts from is part of its recipe.
const BASE_ARGUMENT: &str = "ARG BASE=";

pub fn published_tag(recipe: &Digest) -> String {
    format!("base-{recipe}")
}

impl Builder<'_> {
    /// The base's manifest, and its recipe if it was built. Nothing if it needs an engine and there is none.
    pub(super) async fn base(
        &self,
        base: &Base,
        architecture: Architecture,
    ) -> anyhow::Result<Option<(Digest, Option<BuiltBase>)>> {
        match base {
            Base::Empty => return Ok(Some((image::empty(&self.blobs, architecture)?, None))),
            Base::Image(image) => return Ok(Some((self.pull(image.as_str(), architecture).await?, None))),
            Base::Dockerfile(_) | Base::OurDockerfile => {}
        }
        let built = self.dockerfile_base(&self.read_dockerfile(base)?, architecture).await?;
        Ok(built.map(|built| (built.manifest.clone(), Some(built))))
    }

    pub(super) async fn needs_base_build(&self) -> anyhow::Result<bool> {
        let computer = &self.project.environment.computer;
        let Some(base @ (Base::Dockerfile(_) | Base::OurDockerfile)) = &computer.base else { return Ok(false) };
        let dockerfile = self.read_dockerfile(base)?;
        let from = match dockerfile.base_image() {
            Some(image) => match Pins::of(self.project)?.known(image)? {
                Some(pinned) => Some(pinned.whole()),
                None => return Ok(true),
            },
            None => None,
        };
        let recipe = dockerfile.compute_recipe(from.as_deref(), computer.architecture)?;
        Ok(self.cache.recall::<Digest>(&recipe).is_none() && self.find_published_base(&recipe).await?.is_none())
    }

    fn read_dockerfile(&self, base: &Base) -> anyhow::Result<Dockerfile> {
        let path = if let Base::Dockerfile(path) = base {
            self.project.resolve(path)
        } else {
            let sources = self.sources.only(|path| path == "worker/Dockerfile");
            let directory = self.cache.path("workspaces/computer").join(sources.digest()?.short());
            sources.stage(&directory)?;
            directory.join("worker/Dockerfile")
        };
        let text = fs::read_to_string(&path).map_err(|error| {
            bad_input(
                format!("cannot read {}: {error}", path.display()),
                "`dockerfile` is relative to the environment file",
            )
        })?;
        Ok(Dockerfile { path, text })
    }

    async fn pull(&self, image: &str, architecture: Architecture) -> anyhow::Result<Digest> {
        let pinned = Pins::of(self.project)?.pin(image).await?;
        let recipe = recipe(("base", pinned.digest(), architecture))?;
        if let Some(manifest) = self.cache.recall(&recipe) {
            return Ok(manifest);
        }
        note(format_args!("downloading {image}"));
        let repository = Repository::holding(&pinned).await?;
        let wrong_platform = || {
            refused(
                format!("{image} has no image for linux/{}", get_image_platform(architecture)),
                "change the base or `architecture`",
            )
        };
        let fetch = async |digest: &str| {
            let gone = || refused(format!("{image} no longer has {digest}"), "remove its line from images.lock");
            repository.manifest(digest).await?.ok_or_else(gone)
        };
        let mut bytes = fetch(pinned.digest().unwrap_or_default()).await?;
        if let Some(images) = serde_json::from_slice::<Value>(&bytes)?["manifests"].as_array() {
            let entry = images.iter().find(|entry| is_for(&entry["platform"], architecture));
            bytes = fetch(entry.and_then(|entry| entry["digest"].as_str()).ok_or_else(wrong_platform)?).await?;
        }
        let pulled = repository.pull(&serde_json::from_slice(&bytes)?, &self.blobs).await;
        pulled.with_context(|| format!("cannot download {image}"))?;
        let manifest = self.blobs.add(&bytes)?;
        if !is_for(&Manifest::read(&self.blobs, &manifest)?.config(&self.blobs)?, architecture) {
            return Err(wrong_platform());
        }
        self.cache.remember(&recipe, manifest)
    }

    async fn dockerfile_base(
        &self,
        dockerfile: &Dockerfile,
        architecture: Architecture,
    ) -> anyhow::Result<Option<BuiltBase>> {
        let engine = std::cell::LazyCell::new(Engine::find);
        let mut pins = Pins::of(self.project)?;
        let from = match dockerfile.base_image() {
            Some(image) if pins.known(image)?.is_none() && engine.is_none() => return Ok(None),
            Some(image) => Some(pins.pin(image).await?.whole()),
            None => None,
        };
        let recipe = dockerfile.compute_recipe(from.as_deref(), architecture)?;

        let manifest = if let Some(manifest) = self.cache.recall(&recipe) {
            manifest
        } else if let Some((aws, manifest)) = self.aws.zip(self.find_published_base(&recipe).await?) {
            note("downloading the computer's base from the environment");
            aws.pull_image(&aws.names.computer_repository(), &serde_json::from_slice(&manifest)?, &self.blobs).await?;
            self.cache.remember(&recipe, self.blobs.add(&manifest)?)?
        } else if let Some(engine) = &*engine {
            note(format_args!("building the computer's base with {engine}; the first time takes minutes"));
            self.cache.remember(&recipe, engine.build(&dockerfile.path, from.as_deref(), architecture, &self.blobs)?)?
        } else {
            return Ok(None);
        };
        Ok(Some(BuiltBase { recipe, manifest }))
    }

    /// The manifest of what another machine built from the same recipe and deployed to this environment.
    async fn find_published_base(&self, recipe: &Digest) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(aws) = self.aws else { return Ok(None) };
        aws.find_manifest(&aws.names.computer_repository(), &published_tag(recipe)).await
    }
}

struct Dockerfile {
    path: PathBuf,
    text: String,
}

impl Dockerfile {
    fn base_image(&self) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(BASE_ARGUMENT)).map(|image| image.trim().trim_matches('"'))
    }

    fn compute_recipe(&self, pinned_base: Option<&str>, architecture: Architecture) -> anyhow::Result<Digest> {
        Ok(Digest::of(serde_json::to_vec(&(context_digests(&self.path)?, &self.text, pinned_base, architecture))?))
    }
}

fn is_for(described: &Value, architecture: Architecture) -> bool {
    described["os"] == "linux" && described["architecture"] == get_image_platform(architecture)
}

fn context_digests(dockerfile: &Path) -> anyhow::Result<Vec<(String, Digest)>> {
    let folder = std::path::absolute(dockerfile)?.with_file_name("");
    let mut walk = ignore::WalkBuilder::new(&folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    let mut digests = Vec::new();
    for entry in walk.build() {
        let path = entry?.into_path();
        if path.is_file() {
            digests.push((path.strip_prefix(&folder)?.to_string_lossy().into_owned(), digest_of_file(&path)?));
        }
    }
    Ok(digests)
}
