//! Uploads artifacts. They are named by content, so whatever is already there is right.

use std::collections::BTreeSet;

use anyhow::Context;
use chatticus_stacks::config::Package;
use chatticus_stacks::plan::Goal;
use chatticus_stacks::release::{Computer, Digest};
use chatticus_stacks::stack::{Source, Stack};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::progress::Progress;
use crate::aws::Aws;
use crate::aws::buckets::PARALLEL_REQUESTS;
use crate::blobs::Blobs;
use crate::build::{Bundle, published_tag};
use crate::image::Manifest;

const PARALLEL_LAYERS: usize = 3;

pub struct Publisher<'a> {
    aws: &'a Aws,
    bundle: Option<Bundle>,
    /// Every tenant needs the same image.
    computer: OnceCell<()>,
}

impl<'a> Publisher<'a> {
    pub fn new(aws: &'a Aws, bundle: Option<Bundle>) -> Self {
        Self { aws, bundle, computer: OnceCell::new() }
    }

    pub fn check_bundle(&self) -> anyhow::Result<()> {
        self.bundle.as_ref().map_or(Ok(()), Bundle::verify)
    }

    pub async fn everything_for(&self, stack: &Stack, goal: &Goal, progress: &Progress) -> anyhow::Result<()> {
        let uses = |source| stack.parameters.values().any(|used| *used == source);
        if uses(Source::ApiCode) {
            self.functions(goal, progress).await?;
        }
        if uses(Source::ComputerImage) && goal.environment.computer.base.is_some() {
            self.computer.get_or_try_init(|| self.computer(goal, progress)).await?;
        }
        self.template(stack).await
    }

    pub async fn template(&self, stack: &Stack) -> anyhow::Result<()> {
        let (bucket, key) = (self.aws.artifacts(), Digest::of(&stack.body).key());
        if stack.is_large() && !bucket.has(&key).await? {
            bucket.put(&key, stack.body.clone().into_bytes()).await?;
        }
        Ok(())
    }

    async fn functions(&self, goal: &Goal, progress: &Progress) -> anyhow::Result<()> {
        let _activity = progress.activity("publishing the functions".to_owned());
        let functions = &goal.release.functions;
        match functions.package {
            Package::Zip => self.files(functions.artifacts().collect()).await,
            Package::Image => {
                let images = functions.artifacts().map(by_content).collect();
                self.images(&self.aws.names.functions_repository(), images, progress).await
            }
        }
    }

    async fn computer(&self, goal: &Goal, progress: &Progress) -> anyhow::Result<()> {
        let Computer::Built { manifest, base, .. } = &goal.release.computer else { return Ok(()) };
        let _activity = progress.activity("publishing the computer's image".to_owned());
        let base = base.iter().map(|base| (&base.manifest, published_tag(&base.recipe)));
        self.images(&self.aws.names.computer_repository(), base.chain([by_content(manifest)]).collect(), progress).await
    }

    /// One after another, because they share layers.
    async fn images(
        &self,
        repository: &str,
        images: Vec<(&Digest, String)>,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        for (manifest, tag) in images {
            if self.aws.find_manifest(repository, &tag).await?.is_none() {
                let blobs = self.blobs(manifest)?;
                self.upload_layers(repository, manifest, progress).await.context("cannot push the image")?;
                self.aws.put_manifest(repository, manifest, &tag, blobs).await?;
            }
        }
        Ok(())
    }

    async fn upload_layers(&self, repository: &str, manifest: &Digest, progress: &Progress) -> anyhow::Result<()> {
        let blobs = self.blobs(manifest)?;
        let layers = Manifest::read(blobs, manifest)?.parts()?.into_iter().collect();
        let missing = self.aws.find_missing_layers(repository, layers).await?;
        let uploads = stream::iter(&missing).map(async |layer| {
            let transfer =
                progress.start_transfer(format!("uploading layer {}", layer.short()), blobs.get_size(layer)?);
            self.aws.upload_layer(repository, layer, blobs, &|offset| transfer.set_position(offset)).await
        });
        uploads.buffer_unordered(PARALLEL_LAYERS).try_collect().await
    }

    pub async fn files(&self, mut digests: BTreeSet<&Digest>) -> anyhow::Result<()> {
        let bucket = &self.aws.artifacts();
        let is_many = digests.len() > PARALLEL_REQUESTS;
        if is_many {
            let present: BTreeSet<String> =
                bucket.list("blobs/").await?.into_iter().filter_map(|object| object.key).collect();
            digests.retain(|digest| !present.contains(&digest.key()));
        }
        let uploads = stream::iter(digests).map(async |digest| match is_many || !bucket.has(&digest.key()).await? {
            true if self.blobs(digest)?.is_large(digest) => {
                bucket.put_file(&digest.key(), &self.blobs(digest)?.path(digest), None).await
            }
            true => bucket.put(&digest.key(), self.blobs(digest)?.read(digest)?).await,
            false => Ok(()),
        });
        uploads.buffer_unordered(PARALLEL_REQUESTS).try_collect().await
    }

    fn blobs(&self, wanted: &Digest) -> anyhow::Result<&Blobs> {
        let gone = || {
            format!(
                "the environment no longer has the artifact {}; deploy that release from its bundle",
                wanted.short()
            )
        };
        self.bundle.as_ref().map(|bundle| &bundle.blobs).with_context(gone)
    }
}

/// An image is deployed by digest. The tag only keeps it from looking abandoned.
fn by_content(manifest: &Digest) -> (&Digest, String) {
    (manifest, format!("image-{manifest}"))
}
