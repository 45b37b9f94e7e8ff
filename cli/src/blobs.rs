//! Files named by their SHA-256, in the cache or in a bundle.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use chatticus_stacks::release::Digest;
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use crate::atomic::{temporary_beside, write_atomically};
use crate::failure::bad_input;

#[derive(Clone)]
pub struct Blobs {
    root: PathBuf,
}

impl Blobs {
    pub fn under(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.root.join(digest.key())
    }

    pub fn has(&self, digest: &Digest) -> bool {
        self.path(digest).is_file()
    }

    /// Too large to hold in memory beside many others.
    pub fn is_large(&self, digest: &Digest) -> bool {
        self.path(digest).metadata().is_ok_and(|file| file.len() > 16 << 20)
    }

    pub fn get_size(&self, digest: &Digest) -> anyhow::Result<u64> {
        Ok(self.path(digest).metadata().map_err(|_| self.damaged(digest))?.len())
    }

    pub fn add(&self, bytes: &[u8]) -> anyhow::Result<Digest> {
        let digest = Digest::of(bytes);
        if !self.has(&digest) {
            write_atomically(&self.path(&digest), bytes)?;
        }
        Ok(digest)
    }

    pub fn writer(&self) -> io::Result<BlobWriter> {
        Ok(BlobWriter { blobs: self.clone(), file: Hashing::new(temporary_beside(&self.root.join("blobs/new"))?) })
    }

    /// On the same disk as the blobs, since /tmp may be too small for an image.
    pub fn scratch_folder(&self) -> io::Result<tempfile::TempDir> {
        fs::create_dir_all(&self.root)?;
        tempfile::tempdir_in(&self.root)
    }

    pub fn read(&self, digest: &Digest) -> anyhow::Result<Vec<u8>> {
        fs::read(self.path(digest))
            .ok()
            .filter(|bytes| Digest::of(bytes) == *digest)
            .ok_or_else(|| self.damaged(digest))
    }

    pub fn verify(&self, digest: &Digest) -> anyhow::Result<()> {
        if digest_of_file(&self.path(digest)).is_ok_and(|found| found == *digest) {
            Ok(())
        } else {
            Err(self.damaged(digest))
        }
    }

    fn damaged(&self, digest: &Digest) -> anyhow::Error {
        let hint = format!("delete {} and build again", self.root.display());
        bad_input(format!("{} is missing or damaged", self.path(digest).display()), hint)
    }
}

pub fn digest_of_file(path: &Path) -> anyhow::Result<Digest> {
    let mut hashing = Hashing::new(io::sink());
    File::open(path)
        .and_then(|mut file| io::copy(&mut file, &mut hashing))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hashing.finish()?.0)
}

pub struct BlobWriter {
    blobs: Blobs,
    file: Hashing<NamedTempFile>,
}

impl BlobWriter {
    pub fn finish(self) -> anyhow::Result<Digest> {
        let (digest, file) = self.file.finish()?;
        file.persist(self.blobs.path(&digest))?;
        Ok(digest)
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Hashes what passes through it.
struct Hashing<W> {
    inner: W,
    hasher: Sha256,
}

impl<W> Hashing<W> {
    fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new() }
    }

    fn finish(self) -> anyhow::Result<(Digest, W)> {
        Ok((hex::encode(self.hasher.finalize()).parse()?, self.inner))
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
