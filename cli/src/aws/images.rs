//! The environment's repositories in ECR. They are reached through ECR's own API, whose rules are documented.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use aws_sdk_ecr::Client;
use aws_sdk_ecr::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ecr::types::{ImageDetail, ImageFailureCode, ImageIdentifier};
use backon::{ExponentialBuilder, Retryable};
use chatticus_stacks::release::Digest;
use futures::future::try_join_all;
use reqwest::Method;

use super::{Aws, Doing, is_permanent};
use crate::blobs::Blobs;
use crate::image::{MANIFEST_TYPE, Manifest};
use crate::registry::save_blob;

const MAX_DELETIONS_PER_CALL: usize = 100;

impl Aws {
    /// Nothing if the repository, or the tag in it, does not exist.
    pub async fn find_manifest(&self, repository: &str, tag: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let request = self.client(Client::new).batch_get_image().repository_name(repository);
        let request = request.image_ids(ImageIdentifier::builder().image_tag(tag).build());
        let reply = match request.accepted_media_types(MANIFEST_TYPE).send().await {
            Err(error) if error.code() == Some("RepositoryNotFoundException") => return Ok(None),
            reply => reply.doing(format_args!("look for an image in {repository}"))?,
        };
        if let Some(failure) =
            reply.failures().iter().find(|it| it.failure_code != Some(ImageFailureCode::ImageNotFound))
        {
            bail!("cannot read {repository}:{tag}: {}", failure.failure_reason().unwrap_or_default());
        }
        Ok(reply.images.into_iter().flatten().find_map(|image| image.image_manifest).map(String::into_bytes))
    }

    /// Downloads whatever of the image is not in `blobs` yet.
    pub async fn pull_image(&self, repository: &str, manifest: &Manifest, blobs: &Blobs) -> anyhow::Result<()> {
        let downloads = manifest.parts()?.into_iter().filter(|digest| !blobs.has(digest)).map(async |digest| {
            let download = async || self.download_layer(repository, &digest, blobs).await;
            download.retry(ExponentialBuilder::new()).when(|error| !is_permanent(error)).await
        });
        try_join_all(downloads).await.map(drop)
    }

    async fn download_layer(&self, repository: &str, digest: &Digest, blobs: &Blobs) -> anyhow::Result<()> {
        let request = self.client(Client::new).get_download_url_for_layer().repository_name(repository);
        let reply = request.layer_digest(format!("sha256:{digest}")).send().await.doing("locate a layer")?;
        let url = reply.download_url.context("ECR gave no URL for a layer")?.parse()?;
        // The URL is signed, so it stays out of errors.
        let response = self.http()?.request(Method::GET, &url).send().await.map_err(reqwest::Error::without_url)?;
        ensure!(response.status().is_success(), "the download of sha256:{digest} answered {}", response.status());
        save_blob(response, digest, blobs).await
    }

    /// The image's layers must have been uploaded.
    pub async fn put_manifest(
        &self,
        repository: &str,
        manifest: &Digest,
        tag: &str,
        blobs: &Blobs,
    ) -> anyhow::Result<()> {
        let request = self.client(Client::new).put_image().repository_name(repository).image_tag(tag);
        let request = request.image_digest(format!("sha256:{manifest}")).image_manifest_media_type(MANIFEST_TYPE);
        let request = request.image_manifest(String::from_utf8(blobs.read(manifest)?)?);
        // A layer that was completed a moment ago may not be visible yet.
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(6);
        let is_layer_missing = |error: &SdkError<_, _>| error.code() == Some("LayersNotFoundException");
        match (async || request.clone().send().await).retry(backoff).when(is_layer_missing).await {
            // Tags are immutable and named by content, so losing a race for one means that the work is done.
            Err(error)
                if matches!(error.code(), Some("ImageAlreadyExistsException" | "ImageTagAlreadyExistsException")) =>
            {
                Ok(())
            }
            reply => reply.doing(format_args!("store the image in {repository}")).map(drop),
        }
    }

    pub async fn images(&self, repository: &str) -> anyhow::Result<Vec<ImageDetail>> {
        let pages = self.client(Client::new).describe_images().repository_name(repository).into_paginator();
        match pages.items().send().try_collect().await {
            Err(error) if error.code() == Some("RepositoryNotFoundException") => Ok(Vec::new()),
            reply => reply.doing(format_args!("list the images in {repository}")),
        }
    }

    pub async fn delete_images(&self, repository: &str, digests: &[String]) -> anyhow::Result<()> {
        for batch in digests.chunks(MAX_DELETIONS_PER_CALL) {
            let ids = batch.iter().map(|digest| ImageIdentifier::builder().image_digest(digest).build()).collect();
            let request =
                self.client(Client::new).batch_delete_image().repository_name(repository).set_image_ids(Some(ids));
            let reply = request.send().await.doing(format_args!("delete images from {repository}"))?;
            if let Some(failure) =
                reply.failures().iter().find(|failure| failure.failure_code != Some(ImageFailureCode::ImageNotFound))
            {
                bail!("cannot delete an image from {repository}: {}", failure.failure_reason().unwrap_or_default());
            }
        }
        Ok(())
    }
}
