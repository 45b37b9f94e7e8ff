//! Our own folder for tools and build results. Deleting it loses nothing but time.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::Context;
use chatticus_stacks::release::Digest;
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic::write_atomically;
use crate::output::note;

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn open() -> anyhow::Result<Self> {
        let root = match std::env::var_os("CHATTICUS_CACHE_DIR") {
            Some(folder) => std::path::absolute(folder)?,
            None => etcetera::choose_base_strategy()?.cache_dir().join("chatticus"),
        };
        let advice =
            || format!("cannot make the cache at {}; set CHATTICUS_CACHE_DIR to another folder", root.display());
        fs::create_dir_all(&root).with_context(advice)?;
        Ok(Self { root })
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Keeps other runs out of `name` until the file is dropped.
    pub fn lock(&self, name: &str) -> anyhow::Result<File> {
        let file = File::create(self.path(format!("{name}.lock")))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            note(format_args!("waiting for another chatticusctl to finish with {name}"));
            file.lock()?;
        }
        Ok(file)
    }

    /// What an earlier run made from the same recipe.
    pub fn recall<T: DeserializeOwned>(&self, recipe: &Digest) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path("results").join(recipe.as_str())).ok()?).ok()
    }

    pub fn remember<T: Serialize>(&self, recipe: &Digest, result: T) -> anyhow::Result<T> {
        write_atomically(&self.path("results").join(recipe.as_str()), &serde_json::to_vec(&result)?)?;
        Ok(result)
    }

    pub fn remove_result(&self, recipe: &Digest) {
        fs::remove_file(self.path("results").join(recipe.as_str())).ok();
    }
}

/// Names a build step by all that goes into it, this program's version included.
pub fn recipe(inputs: impl Serialize) -> anyhow::Result<Digest> {
    Ok(Digest::of(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), inputs))?))
}
