//! Uploads an image's layers to ECR in parts. An upload that was interrupted goes on from its last part, also in a
//! later run.

use std::io::SeekFrom;
use std::time::Duration;

use anyhow::Context;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_ecr::Client;
use aws_sdk_ecr::error::ProvideErrorMetadata;
use aws_sdk_ecr::operation::upload_layer_part::UploadLayerPartError;
use aws_sdk_ecr::types::LayerAvailability;
use chatticus_stacks::release::Digest;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::{Aws, Doing};
use crate::blobs::Blobs;
use crate::cache::{Cache, recipe};

const MAX_DIGESTS_PER_CALL: usize = 100;
/// ECR's limits for every part but the last.
const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PART_BYTES: u64 = 20 << 20;
/// Enough for a part on an uplink of 150 kbit/s.
const PART_TIMEOUT: Duration = Duration::from_mins(15);
const MAX_UPLOADS_PER_LAYER: usize = 3;
/// How often in a row ECR may name another offset before the upload is given up.
const MAX_OFFSET_CORRECTIONS: usize = 3;
/// After one of these, the upload cannot be continued.
const INVALID_UPLOAD_CODES: [&str; 6] = [
    "UploadNotFoundException",
    "InvalidLayerPartException",
    "InvalidLayerException",
    "InvalidParameterException",
    "LayerPartTooSmallException",
    "EmptyUploadException",
];

/// What the cache keeps of an unfinished upload.
#[derive(Serialize, Deserialize)]
struct UploadState {
    upload_id: String,
    part_bytes: u64,
    next_offset: u64,
}

enum UploadError {
    InvalidUpload(anyhow::Error),
    /// The upload can be resumed.
    Other(anyhow::Error),
}

impl From<anyhow::Error> for UploadError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

struct LayerUpload<'a> {
    client: Client,
    repository: &'a str,
    digest: &'a Digest,
    blobs: &'a Blobs,
    cache: Cache,
    cache_key: Digest,
    report_offset: &'a dyn Fn(u64),
}

impl Aws {
    pub async fn find_missing_layers(&self, repository: &str, mut digests: Vec<Digest>) -> anyhow::Result<Vec<Digest>> {
        let mut available = Vec::new();
        for batch in digests.chunks(MAX_DIGESTS_PER_CALL) {
            let request = self.client(Client::new).batch_check_layer_availability().repository_name(repository);
            let request = request.set_layer_digests(Some(batch.iter().map(|it| format!("sha256:{it}")).collect()));
            let reply = request.send().await.doing(format_args!("look for layers in {repository}"))?;
            let layers = reply.layers.into_iter().flatten();
            let layers = layers.filter(|layer| layer.layer_availability == Some(LayerAvailability::Available));
            available.extend(layers.filter_map(|layer| layer.layer_digest));
        }
        digests.retain(|digest| !available.contains(&format!("sha256:{digest}")));
        Ok(digests)
    }

    /// `report_offset` is given the number of the layer's bytes that ECR has.
    pub async fn upload_layer(
        &self,
        repository: &str,
        digest: &Digest,
        blobs: &Blobs,
        report_offset: &dyn Fn(u64),
    ) -> anyhow::Result<()> {
        let cache_key = recipe(("layer upload", self.environment.image_uri(repository, digest)))?;
        let client = self.client(Client::new);
        let upload = LayerUpload { client, repository, digest, blobs, cache: Cache::open()?, cache_key, report_offset };
        let mut upload_count = 0;
        loop {
            let state = match upload.cache.recall(&upload.cache_key) {
                Some(state) => state,
                None => upload.initiate().await?,
            };
            let invalid_upload_error = match upload.send_and_complete(state).await {
                Ok(()) => None,
                Err(UploadError::InvalidUpload(error)) => Some(error),
                Err(UploadError::Other(error)) => return Err(error),
            };
            upload.cache.remove_result(&upload.cache_key);
            let Some(error) = invalid_upload_error else { return Ok(()) };
            // An upload is also gone when it was completed and that reply was lost.
            if self.find_missing_layers(repository, vec![digest.clone()]).await?.is_empty() {
                return Ok(());
            }
            upload_count += 1;
            if upload_count == MAX_UPLOADS_PER_LAYER {
                return Err(error);
            }
        }
    }
}

impl LayerUpload<'_> {
    async fn initiate(&self) -> anyhow::Result<UploadState> {
        let request = self.client.initiate_layer_upload().repository_name(self.repository);
        let reply = request.send().await.doing(format_args!("start an upload to {}", self.repository))?;
        let part_bytes = reply.part_size.unwrap_or_default().unsigned_abs().clamp(MIN_PART_BYTES, MAX_PART_BYTES);
        Ok(UploadState { upload_id: reply.upload_id.context("ECR gave no upload id")?, part_bytes, next_offset: 0 })
    }

    async fn send_and_complete(&self, mut state: UploadState) -> Result<(), UploadError> {
        let (layer_bytes, mut correction_count) = (self.blobs.get_size(self.digest)?, 0);
        (self.report_offset)(state.next_offset);
        while state.next_offset < layer_bytes {
            let part = self.read_part(&state).await?;
            let end_offset = state.next_offset + part.len() as u64;
            let request = self.client.upload_layer_part().repository_name(self.repository).upload_id(&state.upload_id);
            let request = request.part_first_byte(state.next_offset.cast_signed());
            let request = request.part_last_byte(end_offset.cast_signed() - 1).layer_part_blob(part.into());
            let timeouts = TimeoutConfig::builder().operation_attempt_timeout(PART_TIMEOUT).build();
            let config = aws_sdk_ecr::Config::builder().timeout_config(timeouts);
            let reply = request.customize().config_override(config).send().await;
            state.next_offset = match reply.as_ref().map_err(|error| error.as_service_error()) {
                // ECR has more or less than we know of, as when a part arrived and its reply was lost.
                Err(Some(UploadLayerPartError::InvalidLayerPartException(error)))
                    if correction_count < MAX_OFFSET_CORRECTIONS =>
                {
                    let offset = error.last_valid_byte_received.filter(|last| *last > 0).map_or(0, |last| last + 1);
                    correction_count = if offset.unsigned_abs() == end_offset { 0 } else { correction_count + 1 };
                    offset.unsigned_abs()
                }
                _ => classify_reply(reply, "upload a part of a layer").map(|()| end_offset)?,
            };
            self.cache.remember(&self.cache_key, &state)?;
            (self.report_offset)(state.next_offset);
        }
        let request = self.client.complete_layer_upload().repository_name(self.repository).upload_id(state.upload_id);
        match request.layer_digests(format!("sha256:{}", self.digest)).send().await {
            Err(error) if error.code() == Some("LayerAlreadyExistsException") => Ok(()),
            reply => classify_reply(reply, "complete the upload of a layer"),
        }
    }

    async fn read_part(&self, state: &UploadState) -> anyhow::Result<Vec<u8>> {
        let (mut file, mut part) = (tokio::fs::File::open(self.blobs.path(self.digest)).await?, Vec::new());
        file.seek(SeekFrom::Start(state.next_offset)).await?;
        file.take(state.part_bytes).read_to_end(&mut part).await?;
        Ok(part)
    }
}

fn classify_reply<T, E: ProvideErrorMetadata>(reply: Result<T, E>, operation: &str) -> Result<(), UploadError>
where
    Result<T, E>: Doing<T>,
{
    let code = reply.as_ref().err().and_then(ProvideErrorMetadata::code);
    let is_invalid_upload = code.is_some_and(|code| INVALID_UPLOAD_CODES.contains(&code));
    let wrap_error = if is_invalid_upload { UploadError::InvalidUpload } else { UploadError::Other };
    reply.doing(operation).map(drop).map_err(wrap_error)
}
