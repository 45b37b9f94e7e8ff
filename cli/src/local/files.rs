//! What stands in for S3: folders, served from a second port, so that a browser crosses origins as it does on AWS.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use chatticus_functions::platform::{DOWNLOAD_CACHE_CONTROL, Files, Object, SIGNATURE_SECONDS, save_as};
use chatticus_protocol::api::SignedRequest;
use futures::TryStreamExt;
use sha2::{Digest, Sha256};

use super::Local;
use crate::atomic::temporary_beside;

#[derive(Clone)]
enum Right {
    Download { name: Option<String> },
    Upload { size: u64, sha256: Option<String> },
}

/// Until when, to which file, and to do what.
type Grant = (Instant, PathBuf, Right);

#[derive(Clone)]
pub struct Folders {
    local: Local,
    origin: String,
    /// By the random token in an address.
    grants: Arc<Mutex<HashMap<String, Grant>>>,
}

impl Folders {
    pub fn new(local: Local, origin: String) -> Self {
        Self { local, origin, grants: Arc::default() }
    }

    pub fn router(&self) -> Router {
        let allow_any_site = async |mut response: Response| {
            for (name, value) in [("origin", "*"), ("methods", "GET, PUT"), ("headers", "*")] {
                let name = header::HeaderName::try_from(format!("access-control-allow-{name}"));
                response.headers_mut().extend(name.map(|name| (name, HeaderValue::from_static(value))));
            }
            response
        };
        let methods = get(download).put(upload).options(async || ());
        Router::new()
            .route("/files/{token}", methods)
            .layer(axum::middleware::map_response(allow_any_site))
            .with_state(self.clone())
    }

    fn path(&self, object: &Object) -> PathBuf {
        self.local.bucket(&object.bucket).join(&object.key)
    }

    fn grant(&self, object: &Object, right: Right) -> SignedRequest {
        let token = chatticus_protocol::random_hex();
        if let Ok(mut grants) = self.grants.lock() {
            grants.retain(|_, (until, ..)| *until > Instant::now());
            grants.insert(
                token.clone(),
                (Instant::now() + Duration::from_secs(SIGNATURE_SECONDS), self.path(object), right),
            );
        }
        SignedRequest { url: format!("{}/files/{token}", self.origin), headers: BTreeMap::new() }
    }

    fn granted(&self, token: &str) -> Option<(PathBuf, Right)> {
        let (until, path, right) = self.grants.lock().ok()?.get(token)?.clone();
        (until > Instant::now()).then_some((path, right))
    }
}

async fn download(State(folders): State<Folders>, Path(token): Path<String>) -> Result<Response, StatusCode> {
    let Some((path, Right::Download { name })) = folders.granted(&token) else { return Err(StatusCode::FORBIDDEN) };
    let bytes = tokio::fs::read(path).await.map_err(|_| StatusCode::NOT_FOUND)?;
    let disposition = [(header::CONTENT_DISPOSITION, save_as(name.as_deref().unwrap_or("object")))];
    let cache_control = name.map(|_| [(header::CACHE_CONTROL, DOWNLOAD_CACHE_CONTROL)]);
    Ok((disposition, cache_control, bytes).into_response())
}

async fn upload(State(folders): State<Folders>, Path(token): Path<String>, body: Body) -> StatusCode {
    let Some((path, Right::Upload { size, sha256 })) = folders.granted(&token) else { return StatusCode::FORBIDDEN };
    let receive = async {
        let (mut file, mut hash, mut received) = (temporary_beside(&path)?, Sha256::new(), 0);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.try_next().await?.filter(|_| received <= size) {
            received += chunk.len() as u64;
            hash.update(&chunk);
            std::io::Write::write_all(&mut file, &chunk)?;
        }
        anyhow::ensure!(received == size && sha256.is_none_or(|wanted| wanted == hex::encode(hash.finalize())));
        file.as_file().sync_data()?;
        anyhow::Ok(file.persist(&path)?)
    };
    if receive.await.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST }
}

/// Every file below a folder, by its path from `root`. An upload that is under way is hidden, and so left out.
pub fn walk(root: &std::path::Path, folder: &std::path::Path) -> anyhow::Result<BTreeMap<String, u64>> {
    let mut files = BTreeMap::new();
    for entry in
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).build().filter(|_| folder.exists())
    {
        let entry = entry?;
        if entry.path().is_file() {
            files.insert(entry.path().strip_prefix(root)?.to_string_lossy().into_owned(), entry.metadata()?.len());
        }
    }
    Ok(files)
}

#[async_trait]
impl Files for Folders {
    async fn sign_download(&self, object: &Object, name: Option<&str>) -> anyhow::Result<SignedRequest> {
        Ok(self.grant(object, Right::Download { name: name.map(str::to_owned) }))
    }

    async fn sign_upload(&self, object: &Object, size: u64, sha256: Option<&str>) -> anyhow::Result<SignedRequest> {
        Ok(self.grant(object, Right::Upload { size, sha256: sha256.map(str::to_owned) }))
    }

    async fn read(&self, object: &Object) -> anyhow::Result<Vec<u8>> {
        Ok(tokio::fs::read(self.path(object)).await?)
    }

    /// Every prefix that is asked for is a whole key or a folder.
    async fn list(&self, prefix: &Object) -> anyhow::Result<BTreeMap<String, u64>> {
        walk(&self.local.bucket(&prefix.bucket), &self.path(prefix))
    }

    async fn delete(&self, object: &Object) -> anyhow::Result<()> {
        Ok(tokio::fs::remove_file(self.path(object)).await?)
    }
}
