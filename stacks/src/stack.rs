//! A stack as the deployer sees it: a name, a body and where its parameters come from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use chatticus_protocol::identity::TenantId;
use chatticus_protocol::validated::Invalid;
use serde::{Deserialize, Serialize};

use crate::config::{ExtraStackName, Region};
use crate::lint;

/// The largest template that CloudFormation takes in the request itself.
pub const MAX_INLINE_BYTES: usize = 51_200;
/// The largest that it takes from S3.
pub const MAX_BYTES: usize = 1_000_000;

/// In the order in which stacks are shown.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum StackName {
    Artifacts,
    Data,
    Computers,
    Certificate,
    Api,
    Edge,
    Guardrails,
    Tenant(TenantId),
    Extra(ExtraStackName),
}

impl StackName {
    const FIXED: [(Self, &str); 7] = [
        (Self::Artifacts, "artifacts"),
        (Self::Data, "data"),
        (Self::Computers, "computers"),
        (Self::Certificate, "certificate"),
        (Self::Api, "api"),
        (Self::Edge, "edge"),
        (Self::Guardrails, "guardrails"),
    ];

    pub(crate) fn is_reserved(name: &str) -> bool {
        name.starts_with("tenant-") || Self::FIXED.iter().any(|(_, fixed)| *fixed == name)
    }

    pub fn is_extra(&self) -> bool {
        matches!(self, Self::Extra(_))
    }

    pub fn is_tenant(&self) -> bool {
        matches!(self, Self::Tenant(_))
    }

    /// Where this stack lives, in an environment that lives in `home`.
    pub fn region(&self, home: &Region) -> Region {
        if *self == Self::Certificate { Region::us_east_1() } else { home.clone() }
    }
}

impl fmt::Display for StackName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tenant(id) => formatter.pad(&format!("tenant-{id}")),
            Self::Extra(name) => formatter.pad(name.as_str()),
            _ => formatter.pad(Self::FIXED.iter().find(|(stack, _)| stack == self).map_or("", |(_, name)| name)),
        }
    }
}

impl FromStr for StackName {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        match (Self::FIXED.into_iter().find(|(_, fixed)| *fixed == name), name.strip_prefix("tenant-")) {
            (Some((stack, _)), _) => Ok(stack),
            (_, Some(tenant)) => tenant.parse().map(Self::Tenant),
            _ => name.parse().map(Self::Extra),
        }
    }
}

impl From<StackName> for String {
    fn from(name: StackName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for StackName {
    type Error = Invalid;

    fn try_from(name: String) -> Result<Self, Invalid> {
        name.parse()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    pub name: StackName,
    /// What findings call the template: the user's own file, or the name that `render` gives it.
    pub file: String,
    /// The bytes that are linted, and the bytes that are sent.
    pub body: String,
    /// An extra stack has none, since its bytes are the user's.
    pub fingerprint: Option<String>,
    pub parameters: BTreeMap<String, Source>,
}

/// Where a parameter's value comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Literal(String),
    Output { stack: StackName, key: String },
    ApiCode,
    AdminCode,
    WorkerCode,
    ComputerImage,
    EdgeKey,
    EdgeKeyHash,
    AcceptedEdgeKeyHashes,
    CliVersion,
}

impl Stack {
    /// The stacks that must be up before this one.
    pub fn needs(&self) -> BTreeSet<StackName> {
        let for_parameters = self.parameters.values().filter_map(|source| match source {
            Source::Output { stack, .. } => Some(stack.clone()),
            Source::ApiCode | Source::AdminCode | Source::WorkerCode | Source::ComputerImage => {
                Some(StackName::Artifacts)
            }
            // The edge may send a key only once `api` accepts it.
            Source::EdgeKey => Some(StackName::Api),
            _ => None,
        });
        for_parameters.chain(self.is_large().then_some(StackName::Artifacts)).collect()
    }

    /// Whether the template has to go through the artifacts bucket.
    pub fn is_large(&self) -> bool {
        self.body.len() > MAX_INLINE_BYTES
    }

    pub fn lint_input(&self, home: &Region) -> lint::Input {
        let literals = self.parameters.iter().filter_map(|(name, source)| match source {
            Source::Literal(value) => Some((name.clone(), value.clone())),
            _ => None,
        });
        lint::Input {
            file: self.file.clone(),
            text: self.body.clone(),
            stack: Some(self.name.to_string()),
            parameters: literals.collect(),
            region: Some(self.name.region(home).to_string()),
            // A deploy sends this template alone, so a nested one on disk says nothing about what AWS will fetch.
            path: None,
        }
    }
}

/// The names of parameters and outputs that the CLI reads back.
pub mod keys {
    pub const FINGERPRINT: &str = "Fingerprint";
    pub const CLI_VERSION: &str = "CliVersion";
    pub const COMPUTER_IMAGE: &str = "ComputerImage";
    pub const FUNCTION_URL: &str = "FunctionUrl";
    pub const ADMIN_FUNCTION: &str = "AdminFunction";
    pub const TIMER_FUNCTION: &str = "TimerFunction";
    pub const WORKER_FUNCTION: &str = "WorkerFunction";
    pub const URL: &str = "Url";
    pub const DISTRIBUTION_URL: &str = "DistributionUrl";
    pub const EDGE_KEY: &str = "EdgeKey";
    pub const EDGE_KEY_HASHES: &str = "EdgeKeyHashes";
    pub const EDGE_KEY_HASH: &str = "EdgeKeyHash";
    pub const SUBNETS: &str = "Subnets";
    pub const SECURITY_GROUP: &str = "SecurityGroup";
    pub const CERTIFICATE: &str = "Certificate";
}
