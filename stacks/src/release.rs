//! A release: everything that a build makes, named by content.

use std::collections::BTreeMap;

use chatticus_protocol::settings::Model;
use chatticus_protocol::validated::Invalid;
use chatticus_protocol::{sha256_hex, validated_text};
use serde::{Deserialize, Serialize};

use crate::config::{Architecture, Environment, Package};

validated_text!(
    /// A SHA-256, in hex.
    Digest,
    schema: { "type": "string" },
    |text| {
        let is_hex = text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_hex.then(|| text.to_owned()).ok_or_else(|| Invalid::not_a("a SHA-256", text, "build it again"))
    }
);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(sha256_hex(bytes))
    }

    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    /// Where this content is in the artifacts bucket, when it is for a home machine to fetch.
    pub fn download_key(&self) -> String {
        format!("downloads/{self}")
    }

    /// Where this content is in a bundle, and in the artifacts bucket.
    pub fn key(&self) -> String {
        format!("blobs/{self}")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub functions: Functions,
    pub computer: Computer,
    /// The content of each file, by path.
    pub site: BTreeMap<String, Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Functions {
    pub architecture: Architecture,
    pub package: Package,
    pub api: Function,
    /// The timer runs it too.
    pub admin: Function,
    /// A release of 0.1 has none, and can still be rolled back to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<Function>,
    /// The [`Functions::API_VERSION`] that they were built with. A release of 0.3.0 or earlier has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<u32>,
}

impl Functions {
    /// Goes up when `admin` takes a request or a setting that an earlier release would refuse.
    pub const API_VERSION: u32 = 2;

    pub fn supports_probe(&self) -> bool {
        self.api_version >= Some(2)
    }

    /// Functions that cannot parse the stored settings would fail every request.
    pub fn check_models(&self, environment: &Environment) -> Result<(), Invalid> {
        let uses_new_key = |model: &&Model| model.fallback || model.timeout_seconds.is_some();
        match environment.models.iter().find(uses_new_key).filter(|_| self.api_version < Some(2)) {
            Some(model) => Err(Invalid::new(
                format!("the release is too old for the `fallback` or `timeout_seconds` of the model `{}`", model.name),
                "remove those keys and deploy first, or use a newer release",
            )),
            None => Ok(()),
        }
    }

    pub fn artifacts(&self) -> impl Iterator<Item = &Digest> {
        [&self.api, &self.admin].into_iter().chain(&self.worker).map(|function| &function.artifact)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// Of the executable.
    pub build_id: Digest,
    /// Of the zip, or of the image's manifest.
    pub artifact: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Computer {
    Built {
        architecture: Architecture,
        manifest: Digest,
        base: Option<BuiltBase>,
    },
    /// The environment file turns cloud computers off.
    Off,
    /// There was no engine to build the base with, so whatever is deployed stays.
    NoEngine,
}

/// A base made from a Dockerfile. No two builds of one agree, so it is published for other machines to use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BuiltBase {
    /// Of everything that went into the build.
    pub recipe: Digest,
    pub manifest: Digest,
}

impl Environment {
    pub fn registry_host(&self) -> String {
        format!("{}.dkr.ecr.{}.amazonaws.com", self.account, self.region)
    }

    pub fn image_uri(&self, repository: &str, manifest: &Digest) -> String {
        format!("{}/{repository}@sha256:{manifest}", self.registry_host())
    }
}

impl Release {
    pub fn id(&self) -> Digest {
        Digest::of(serde_json::json!(self).to_string())
    }

    /// The manifests of its images.
    pub fn images(&self) -> Vec<&Digest> {
        let mut images = Vec::new();
        if self.functions.package == Package::Image {
            images.extend(self.functions.artifacts());
        }
        if let Computer::Built { manifest, base, .. } = &self.computer {
            images.extend(base.iter().map(|base| &base.manifest).chain([manifest]));
        }
        images
    }

    /// Its zips, its images and the files of its site.
    pub fn artifacts(&self) -> impl Iterator<Item = &Digest> {
        self.site.values().chain(self.functions.artifacts()).chain(self.images())
    }

    /// Whether this release, built for one environment, can run in another.
    pub fn check_fit(&self, environment: &Environment) -> Result<(), Invalid> {
        let misfit = |key: &str, built: &dyn std::fmt::Display, wanted: &dyn std::fmt::Display| {
            let cause = format!("the release was built with `{key}: {built}`, and {} has {wanted}", environment.name);
            Err(Invalid::new(
                cause,
                format!("build for it with `chatticusctl build --env {}`, or change `{key}`", environment.name),
            ))
        };
        let (built, wanted) = (&self.functions, &environment.functions);
        if built.worker.is_none() {
            return Err(Invalid::new(
                "the release was built by chatticusctl 0.1, and has no worker function",
                "build it again",
            ));
        }
        built.check_models(environment)?;
        if built.architecture != wanted.architecture {
            return misfit("functions.architecture", &built.architecture, &wanted.architecture);
        }
        if built.package != wanted.package {
            return misfit("functions.package", &built.package, &wanted.package);
        }
        match (&self.computer, &environment.computer.base) {
            (Computer::Off, Some(_)) => misfit("computer.enabled", &false, &true),
            (Computer::Built { architecture, .. }, Some(_)) if *architecture != environment.computer.architecture => {
                misfit("computer.architecture", architecture, &environment.computer.architecture)
            }
            _ => Ok(()),
        }
    }
}
