//! OCI images, put together with no container engine: one binary as one layer on a base.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use chatticus_offline::toolchain::get_image_platform;
use chatticus_stacks::config::Architecture;
use chatticus_stacks::release::Digest;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::blobs::Blobs;

/// What the computer's image is called on a home machine.
pub const IMAGE_NAME: &str = "chatticus-computer:latest";
pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.oci.image.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const DOCKER_LAYER_TYPE: &str = "application/vnd.docker.image.rootfs.diff.tar.gzip";

/// One image for one architecture. Lambda refuses an index.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    schema_version: u32,
    #[serde(default)]
    media_type: String,
    config: Descriptor,
    layers: Vec<Descriptor>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: u64,
}

impl Descriptor {
    fn of(blobs: &Blobs, media_type: &str, digest: &Digest) -> anyhow::Result<Self> {
        let size = blobs.get_size(digest)?;
        Ok(Self { media_type: media_type.to_owned(), digest: format!("sha256:{digest}"), size })
    }

    fn blob(&self) -> anyhow::Result<Digest> {
        Ok(self.digest.trim_start_matches("sha256:").parse()?)
    }
}

impl Manifest {
    pub fn read(blobs: &Blobs, digest: &Digest) -> anyhow::Result<Self> {
        Ok(serde_json::from_slice(&blobs.read(digest)?)?)
    }

    /// The config and the layers, each once.
    pub fn parts(&self) -> anyhow::Result<std::collections::BTreeSet<Digest>> {
        self.layers.iter().chain([&self.config]).map(Descriptor::blob).collect()
    }

    pub fn config(&self, blobs: &Blobs) -> anyhow::Result<Value> {
        Ok(serde_json::from_slice(&blobs.read(&self.config.blob()?)?)?)
    }
}

/// An image of gzipped `layers` that are already in `blobs`.
pub fn from_layers(blobs: &Blobs, config: &Value, layers: &[Digest]) -> anyhow::Result<Digest> {
    let layers = layers.iter().map(|layer| Descriptor::of(blobs, LAYER_TYPE, layer));
    store(blobs, config, layers.collect::<anyhow::Result<_>>()?)
}

pub fn empty(blobs: &Blobs, architecture: Architecture) -> anyhow::Result<Digest> {
    let config = json!({ "architecture": get_image_platform(architecture), "os": "linux", "rootfs": { "type": "layers", "diff_ids": [] } });
    store(blobs, &config, Vec::new())
}

/// `base` with `program` at `path`, as its entry point. No time or owner of this machine gets in.
pub fn with_program(
    blobs: &Blobs,
    base: &Digest,
    path: &str,
    program: &[u8],
    variables: &[String],
) -> anyhow::Result<Digest> {
    let base = Manifest::read(blobs, base)?;
    let (mut config, mut layers) = (base.config(blobs)?, base.layers);
    for layer in layers.iter_mut().filter(|layer| layer.media_type == DOCKER_LAYER_TYPE) {
        layer.media_type = LAYER_TYPE.to_owned();
    }

    let archive = archive_of(path, program)?;
    // Lambda refuses a layer that is not compressed.
    let mut compressed = GzEncoder::new(blobs.writer()?, Compression::default());
    compressed.write_all(&archive)?;
    layers.push(Descriptor::of(blobs, LAYER_TYPE, &compressed.finish()?.finish()?)?);

    let diff_ids = config.pointer_mut("/rootfs/diff_ids").and_then(Value::as_array_mut);
    diff_ids
        .context("the base image's config lists no layers")?
        .push(format!("sha256:{}", Digest::of(&archive)).into());
    if let Some(history) = config.get_mut("history").and_then(Value::as_array_mut) {
        history.push(json!({ "created_by": format!("chatticusctl: add /{path}") }));
    }
    let mut settings = config["config"].as_object().cloned().unwrap_or_default();
    settings.shift_remove("Cmd");
    let list = |key: &str| serde_json::from_value::<Vec<String>>(config["config"][key].clone()).unwrap_or_default();
    // A base's init process stays, and any other entry point of its own goes.
    let init = Some(list("Entrypoint")).filter(|words| words.first().is_some_and(|program| program.ends_with("/tini")));
    settings.insert("Entrypoint".to_owned(), json!([init.unwrap_or_default(), vec![format!("/{path}")]].concat()));
    if !variables.is_empty() {
        settings.insert("Env".to_owned(), json!([&list("Env"), variables].concat()));
        // Only root can run tools as another user.
        settings.shift_remove("User");
    }
    config["config"] = settings.into();
    store(blobs, &config, layers)
}

/// The image as a tar that `docker load` takes.
pub fn archive(blobs: &Blobs, image: &Digest) -> anyhow::Result<Digest> {
    let manifest = Manifest::read(blobs, image)?;
    let mut archive = tar::Builder::new(blobs.writer()?);
    archive.mode(tar::HeaderMode::Deterministic);
    for part in manifest.parts()? {
        archive.append_path_with_name(blobs.path(&part), part.as_str())?;
    }
    let layers = manifest.layers.iter().map(Descriptor::blob).collect::<anyhow::Result<Vec<_>>>()?;
    let index = json!([{ "Config": manifest.config.blob()?, "RepoTags": [IMAGE_NAME], "Layers": layers }]).to_string();
    let mut header = tar::Header::new_ustar();
    header.set_mode(0o644);
    header.set_size(index.len() as u64);
    archive.append_data(&mut header, "manifest.json", index.as_bytes())?;
    archive.into_inner()?.finish()
}

fn archive_of(path: &str, program: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut append = |path: &Path, kind: tar::EntryType, content: &[u8]| {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content)
    };
    for (end, _) in path.match_indices('/') {
        append(Path::new(&path[..=end]), tar::EntryType::Directory, &[])?;
    }
    append(Path::new(path), tar::EntryType::Regular, program)?;
    archive.into_inner()
}

fn store(blobs: &Blobs, config: &Value, layers: Vec<Descriptor>) -> anyhow::Result<Digest> {
    let config = Descriptor::of(blobs, CONFIG_TYPE, &blobs.add(&serde_json::to_vec(config)?)?)?;
    blobs.add(&serde_json::to_vec(&Manifest {
        schema_version: 2,
        media_type: MANIFEST_TYPE.to_owned(),
        config,
        layers,
    })?)
}
