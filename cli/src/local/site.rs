//! The site, served as the edge serves it.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use chatticus_protocol::api::content_security_policy;
use chatticus_stacks::config::SitePolicy;
use chatticus_stacks::plan::content_type;
use tokio::sync::OnceCell;

use crate::build::programs;
use crate::build::sources::Sources;
use crate::cache::Cache;
use crate::output::note;
use crate::project::Project;

pub struct Site {
    project: Project,
    policy: Option<String>,
    folder: OnceCell<Result<PathBuf, String>>,
}

impl Site {
    pub fn new(project: Project, files_origin: &str, folder: Option<PathBuf>) -> Arc<Self> {
        let site = &project.environment.site;
        let policy = match &site.serving.content_security_policy {
            SitePolicy::None => None,
            SitePolicy::BuiltIn => Some(content_security_policy(files_origin)),
            SitePolicy::Own(policy) => Some(policy.to_string()),
        };
        let folder = folder.or_else(|| site.folder.as_ref().map(|folder| project.resolve(folder)));
        Arc::new(Self { project, policy, folder: OnceCell::new_with(folder.map(Ok)) })
    }

    /// The built-in site is built at its first request, so that `chat` needs no Node.js.
    async fn folder(&self) -> &Result<PathBuf, String> {
        let root = self.project.resolve("..");
        let build = async || {
            let built =
                tokio::task::spawn_blocking(move || programs::site(&Cache::open()?, &Sources::of(&root)?)).await;
            let built = built
                .map_err(anyhow::Error::from)
                .flatten()
                .map_err(|error| format!("The site could not be built: {error:#}"));
            built.inspect_err(|error| note(error))
        };
        self.folder.get_or_init(build).await
    }
}

pub async fn serve(State(site): State<Arc<Site>>, uri: Uri) -> Result<Response, (StatusCode, String)> {
    let folder = site.folder().await.as_ref().map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, error.clone()))?;
    let decoded = percent_encoding::percent_decode_str(uri.path().trim_start_matches('/')).decode_utf8_lossy();
    let asked = Path::new(&*decoded);
    // As in a deploy, hidden files are not part of the site.
    let is_public = |part| matches!(part, Component::Normal(name) if name == ".well-known" || !name.as_encoded_bytes().starts_with(b"."));
    let candidates: Vec<PathBuf> = match site.project.environment.site.serving.single_page {
        true if asked.extension().is_none() && !decoded.starts_with(".well-known/") => vec!["index.html".into()],
        false if decoded.is_empty() || decoded.ends_with('/') => vec![asked.join("index.html")],
        _ => vec![asked.to_owned(), format!("{decoded}.html").into(), asked.join("index.html")],
    };
    for path in candidates.iter().filter(|path| path.components().all(is_public)) {
        let Ok(bytes) = tokio::fs::read(folder.join(path)).await else { continue };
        let headers = [
            (header::CONTENT_TYPE, content_type(&path.to_string_lossy())),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        ];
        return Ok((headers, site.policy.clone().map(|policy| [(header::CONTENT_SECURITY_POLICY, policy)]), bytes)
            .into_response());
    }
    Err((StatusCode::NOT_FOUND, "There is no such page.".to_owned()))
}
