//! Builds a Dockerfile with whichever container engine is there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use chatticus_offline::toolchain::get_image_platform;
use chatticus_stacks::config::Architecture;
use chatticus_stacks::release::Digest;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;

use crate::blobs::Blobs;
use crate::image;
use crate::tools::run;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Copy)]
pub struct Engine(&'static str);

/// An entry of manifest.json in the archive format that all three engines can write.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    layers: Vec<String>,
}

impl std::fmt::Display for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

impl Engine {
    /// `info` fails for a client whose daemon is not running.
    pub fn find() -> Option<Self> {
        ["docker", "podman", "buildah"]
            .into_iter()
            .find(|name| run(Command::new(name).arg("info"), "").is_ok())
            .map(Self)
    }

    pub fn build(
        self,
        dockerfile: &Path,
        from: Option<&str>,
        architecture: Architecture,
        blobs: &Blobs,
    ) -> anyhow::Result<Digest> {
        let tag = format!("localhost/chatticus-computer-base:{:016x}", rand::random::<u64>());
        let mut build = Command::new(self.0);
        build.args(["build", "--platform", &format!("linux/{}", get_image_platform(architecture)), "--tag", &tag]);
        build.args(from.map(|from| format!("--build-arg=BASE={from}")));
        build.arg("--file").arg(dockerfile).arg(std::path::absolute(dockerfile)?.with_file_name(""));
        let advice = format!(
            "fix the Dockerfile. An `exec format error` means that this machine cannot run {architecture} programs: \
             install qemu-user-static, or set `computer.architecture` to {}",
            Architecture::HOST
        );
        run(&mut build, &advice)?;

        let scratch = blobs.scratch_folder()?;
        let archive = scratch.path().join("image.tar");
        let mut save = Command::new(self.0);
        match self.0 {
            "buildah" => save.args(["push", &tag, &format!("docker-archive:{}", archive.display())]),
            _ => save.args(["save", "--output"]).arg(&archive).arg(&tag),
        };
        let saved = run(&mut save, "check that the disk has room for the image");
        // The engine keeps its layer cache, and we keep the image.
        run(Command::new(self.0).args(["rmi", &tag]), "").ok();
        saved?;
        import(&archive, &scratch.path().join("image"), blobs)
    }
}

fn import(archive: &Path, folder: &Path, blobs: &Blobs) -> anyhow::Result<Digest> {
    tar::Archive::new(File::open(archive)?).unpack(folder)?;
    let images: Vec<Saved> = serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?;
    let image = images.first().context("the engine saved no image")?;
    let layers = image.layers.iter().map(|layer| {
        let mut content = BufReader::new(File::open(folder.join(layer))?);
        let mut blob = blobs.writer()?;
        // Docker's containerd store saves layers compressed; every other store does not.
        if content.fill_buf()?.starts_with(&GZIP_MAGIC) {
            io::copy(&mut content, &mut blob)?;
            return blob.finish();
        }
        let mut compressed = GzEncoder::new(blob, Compression::default());
        io::copy(&mut content, &mut compressed)?;
        compressed.finish()?.finish()
    });
    let layers = layers.collect::<anyhow::Result<Vec<_>>>()?;
    image::from_layers(blobs, &serde_json::from_slice(&fs::read(folder.join(&image.config))?)?, &layers)
}
