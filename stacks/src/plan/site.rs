//! Which objects serve a static export, with what headers, and in what order they change.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::release::Digest;

const FOREVER: &str = "public, max-age=31536000, immutable";
/// CloudFront and browsers check back each time, so a deploy needs no invalidation.
const REVALIDATE: &str = "no-cache";
/// Where Next.js, Astro and SvelteKit put files that are named by their content.
const HASHED_FOLDERS: [&str; 3] = ["_next/static/", "_astro/", "_app/immutable/"];

#[derive(Debug, Clone, PartialEq)]
pub struct SiteObject {
    pub path: String,
    pub content: Digest,
    pub content_type: String,
    pub cache_control: &'static str,
}

/// What the site bucket holds, kept in that bucket so that one read tells whether anything differs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteRecord {
    /// A hash of each object's content and headers. It is null while the object may be in any state.
    objects: BTreeMap<String, Option<String>>,
    /// The last release's assets, which open tabs may still ask for.
    retired: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct SiteChanges {
    /// To write in this order, each group whole before the next: no page ever names a file that is not there yet.
    pub groups: [Vec<SiteObject>; 3],
    pub deletions: Vec<String>,
    pub record: SiteRecord,
}

pub fn content_type(path: &str) -> String {
    // It has no extension, and Apple requires this type.
    if path == ".well-known/apple-app-site-association" {
        return "application/json".to_owned();
    }
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() }
}

impl SiteObject {
    fn new(path: &str, served_as: &str, content: &Digest) -> Self {
        let content_type = content_type(path);
        let cache_control = if is_named_by_content(path) { FOREVER } else { REVALIDATE };
        Self { path: served_as.to_owned(), content: content.clone(), content_type, cache_control }
    }

    fn tag(&self) -> String {
        Digest::of(format!("{} {} {}", self.content, self.content_type, self.cache_control)).as_str()[..24].to_owned()
    }

    fn group(&self) -> usize {
        match self.cache_control {
            FOREVER => 0,
            _ if self.content_type.starts_with("text/html") => 2,
            _ => 1,
        }
    }
}

/// A wrong yes would leave a stale file in browsers for a year, so a name must really look like a hash.
fn is_named_by_content(path: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem).as_bytes();
    let is_hash = |text: &[u8]| {
        let is_hex = text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_hex && text.iter().any(u8::is_ascii_digit) && text.iter().any(u8::is_ascii_lowercase)
    };
    let last_word = stem.rsplit(|byte| b"-./".contains(byte)).next().unwrap_or_default();
    let is_hashed =
        HASHED_FOLDERS.iter().any(|folder| path.starts_with(folder)) || (last_word.len() >= 12 && is_hash(last_word));
    is_hashed && !path.ends_with(".html")
}

fn may_be_in_open_tab(path: &str) -> bool {
    is_named_by_content(path) || [".js", ".mjs", ".css"].iter().any(|extension| path.ends_with(extension))
}

/// The files, and each page again at its clean address: `about.html` and `about/index.html` both answer `/about`.
fn objects(files: &BTreeMap<String, Digest>) -> BTreeMap<&str, SiteObject> {
    let mut objects: BTreeMap<_, _> =
        files.iter().map(|(path, content)| (path.as_str(), SiteObject::new(path, path, content))).collect();
    for (path, content) in files.iter().filter(|(path, _)| *path != "index.html") {
        if let Some(address) = path.strip_suffix("/index.html").or_else(|| path.strip_suffix(".html")) {
            objects.entry(address).or_insert_with(|| SiteObject::new(path, address, content));
        }
    }
    objects
}

impl SiteRecord {
    /// Nothing if the bucket already serves `files`.
    pub fn changes_to(&self, files: &BTreeMap<String, Digest>) -> Option<SiteChanges> {
        let wanted = objects(files);
        let mut changes = SiteChanges::default();
        for (path, object) in &wanted {
            let tag = Some(object.tag());
            if self.objects.get(*path) != Some(&tag) {
                changes.groups[object.group()].push(object.clone());
            }
            changes.record.objects.insert(path.to_string(), tag);
        }
        if changes.record.objects == self.objects {
            return None;
        }
        let is_stale = |path: &&String| !wanted.contains_key(path.as_str());
        let in_use = self.objects.iter().filter(|(path, tag)| tag.is_some() && may_be_in_open_tab(path));
        changes.record.retired = in_use.map(|(path, _)| path).filter(is_stale).cloned().collect();
        let stale = self.objects.keys().chain(&self.retired).filter(is_stale);
        changes.deletions = stale.filter(|path| !changes.record.retired.contains(*path)).cloned().collect();
        Some(changes)
    }

    /// Notes that what `changes` touches may be in any state, so that a later deploy finishes an interrupted one.
    pub fn doubt(&mut self, changes: &SiteChanges) {
        let written = changes.groups.iter().flatten().map(|object| &object.path);
        self.objects.extend(written.chain(&changes.deletions).map(|path| (path.clone(), None)));
    }

    pub fn doubt_everything(&mut self) {
        self.objects.values_mut().for_each(|tag| *tag = None);
    }
}
