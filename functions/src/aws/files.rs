//! Files in S3.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::{RequestChecksumCalculation, ResponseChecksumValidation};
use aws_sdk_s3::presigning::{PresignedRequest, PresigningConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use chatticus_protocol::api::SignedRequest;
use chatticus_protocol::variables;

use crate::platform::{Bucket, DOWNLOAD_CACHE_CONTROL, Files, Object, SIGNATURE_SECONDS, save_as};
use crate::variable;

pub struct Buckets {
    config: SdkConfig,
    client: OnceLock<Client>,
    artifacts: String,
    attachments: String,
}

impl Buckets {
    pub fn new(config: &SdkConfig) -> anyhow::Result<Self> {
        let (artifacts, attachments) =
            (variable(variables::ARTIFACTS_BUCKET)?, variable(variables::ATTACHMENTS_BUCKET)?);
        Ok(Self { config: config.clone(), client: OnceLock::new(), artifacts, attachments })
    }

    /// A checksum of the SDK's own choosing would be that of no bytes at all.
    fn s3(&self) -> &Client {
        self.client.get_or_init(|| {
            let config = aws_sdk_s3::config::Builder::from(&self.config)
                .force_path_style(self.config.endpoint_url().is_some())
                .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
                .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
            Client::from_conf(config.build())
        })
    }

    fn name<'a>(&'a self, object: &'a Object) -> &'a str {
        match &object.bucket {
            Bucket::Artifacts => &self.artifacts,
            Bucket::Attachments => &self.attachments,
            Bucket::Workspace(name) => name,
        }
    }
}

fn briefly() -> anyhow::Result<PresigningConfig> {
    Ok(PresigningConfig::expires_in(Duration::from_secs(SIGNATURE_SECONDS))?)
}

fn signed(request: PresignedRequest) -> SignedRequest {
    let headers = request.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    SignedRequest { url: request.uri().to_owned(), headers }
}

#[async_trait]
impl Files for Buckets {
    async fn sign_download(&self, object: &Object, name: Option<&str>) -> anyhow::Result<SignedRequest> {
        let request = self.s3().get_object().bucket(self.name(object)).key(&object.key);
        let request = request.set_response_cache_control(name.map(|_| DOWNLOAD_CACHE_CONTROL.to_owned()));
        Ok(signed(request.set_response_content_disposition(name.map(save_as)).presigned(briefly()?).await?))
    }

    async fn sign_upload(&self, object: &Object, size: u64, sha256: Option<&str>) -> anyhow::Result<SignedRequest> {
        let checksum = sha256.map(hex::decode).transpose()?.map(|hash| BASE64_STANDARD.encode(hash));
        let request =
            self.s3().put_object().bucket(self.name(object)).key(&object.key).content_length(size.try_into()?);
        Ok(signed(request.set_checksum_sha256(checksum).presigned(briefly()?).await?))
    }

    async fn read(&self, object: &Object) -> anyhow::Result<Vec<u8>> {
        let reply = self.s3().get_object().bucket(self.name(object)).key(&object.key).send().await?;
        Ok(reply.body.collect().await?.to_vec())
    }

    async fn list(&self, prefix: &Object) -> anyhow::Result<BTreeMap<String, u64>> {
        let request = self.s3().list_objects_v2().bucket(self.name(prefix)).prefix(&prefix.key);
        let pages = request.into_paginator().send().try_collect().await?;
        let objects = pages.into_iter().flat_map(|page| page.contents.unwrap_or_default());
        Ok(objects.filter_map(|object| Some((object.key?, object.size?.try_into().ok()?))).collect())
    }

    async fn delete(&self, object: &Object) -> anyhow::Result<()> {
        Ok(self.s3().delete_object().bucket(self.name(object)).key(&object.key).send().await.map(drop)?)
    }
}
