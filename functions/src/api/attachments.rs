//! The redirect through which a browser gets an attachment.

use axum::http::header::{CACHE_CONTROL, VARY};
use axum::response::IntoResponse;
use chatticus_protocol::chat::Download;
use chatticus_protocol::text::Id;

use super::extract::{Path, Query};
use super::workers::redirect;
use crate::plane::Member;
use crate::platform::DOWNLOAD_CACHE_CONTROL;
use crate::refusal::Refusal;

/// An uncached image costs a Lambda execution each time that it is shown. With `Vary`, the cached redirect is not
/// used after a sign-out.
pub async fn redirect_to_file(
    context: Member,
    Path((_, id)): Path<(String, Id)>,
    Query(Download { name }): Query<Download>,
) -> Result<impl IntoResponse, Refusal> {
    let signed_request = context.attachment_address(&id, name.as_deref()).await?;
    Ok(([(CACHE_CONTROL, DOWNLOAD_CACHE_CONTROL), (VARY, "cookie")], redirect(signed_request)))
}
