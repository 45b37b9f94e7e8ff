//! The part of an environment file that the running system needs, which `deploy` hands to `admin`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::identity::{Email, Slug, TenantId};
use crate::model::{DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS, Tokens};
use crate::validated::{Invalid, is_label};
use crate::{keywords, validated_text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(flatten)]
    pub shared: Shared,
    pub tenants: Vec<TenantSettings>,
}

/// What holds for every tenant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub public_url: String,
    /// The same front door by CloudFront's own name, which waits for no DNS.
    pub worker_url: Option<String>,
    pub idle_stop_seconds: u64,
    pub models: Vec<Model>,
    pub routing: Routing,
    pub compact_after_tokens: Option<usize>,
    /// Nothing where there are no cloud computers.
    pub cloud: Option<Cloud>,
    /// Changes whenever the schedules may be lost, or may name a timer that was replaced.
    pub schedules_id: String,
}

impl Shared {
    pub fn url_for_workers(&self) -> String {
        self.worker_url.as_ref().unwrap_or(&self.public_url).clone()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cloud {
    pub cluster: String,
    pub subnets: Vec<String>,
    pub security_group: String,
    /// With a tenant's id after it, the family of that tenant's task definition.
    pub family_prefix: String,
    /// The capacity providers to try, in order.
    pub providers: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    /// The percentage of graded turns that the learned router serves, once it has enough data. Default: 0.
    #[schemars(range(max = 100))]
    pub learned_percent: u8,
    /// The dearest model that it may choose. Default: the last.
    pub learned_ceiling: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TenantSettings {
    pub id: TenantId,
    pub slug: Slug,
    pub owner: Email,
    pub monthly_allowance_usd: Usd,
    pub monthly_computer_hours: u32,
    pub policy: Policy,
    #[serde(default)]
    pub workspace_bucket: String,
}

keywords!(
    /// Where a turn that needs the computer may run.
    #[derive(Default)]
    Policy, "a computer policy", {
        #[default]
        PreferWarm = "prefer_warm",
        AwsOnly = "aws_only",
        LocalOnly = "local_only",
    }
);

keywords!(Provider, "a model provider", { Bedrock = "bedrock", Anthropic = "anthropic", OpenAi = "openai" });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// What people and the ledger call this model.
    pub name: String,
    pub provider: Provider,
    /// The provider's own id for the model.
    pub model: String,
    /// Where the provider's API is, if not in its usual place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The secret that holds the API key. Default: PROVIDER-api-key, or none with `base_url` or for Bedrock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<SecretName>,
    pub usd_per_million: TokenPrices,
    /// Whether the model can see pictures and screenshots. Default: false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub images: bool,
    /// More fields for each request, in the provider's own terms, such as `thinking: { type: disabled }`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<serde_json::Map<String, serde_json::Value>>,
    /// Whether the model serves only when the others fail, and is never chosen by grading. Default: false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fallback: bool,
    /// The time that one answer may take, and that a turn may lose to failed answers in all. Default: 280.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = MIN_TIMEOUT_SECONDS, max = MAX_TIMEOUT_SECONDS))]
    pub timeout_seconds: Option<u32>,
}

impl Model {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into())
    }

    /// The tokens that `extra` sets aside for thinking. A request's `max_tokens` must be higher.
    pub fn thinking_budget(&self) -> u32 {
        let budget = self.extra.as_ref().and_then(|extra| extra.get("thinking")?.get("budget_tokens")?.as_u64());
        budget.and_then(|budget| budget.try_into().ok()).unwrap_or(0)
    }

    /// Rounded up to a millionth of a dollar.
    pub fn price(&self, tokens: Tokens) -> Usd {
        let TokenPrices { input, cached, cache_write, output, long_prompt } = self.usd_per_million;
        let is_claude = self.provider == Provider::Anthropic || self.model.contains("claude");
        let usual_write = if is_claude { Usd { millionths: input.millionths * 5 / 4 } } else { input };
        let fresh = tokens.input.saturating_sub(tokens.cached + tokens.cache_written);
        let parts = [
            (fresh, input),
            (tokens.cached, cached.unwrap_or(input)),
            (tokens.cache_written, cache_write.unwrap_or(usual_write)),
            (tokens.output, output),
        ];
        let total: u128 = parts.iter().map(|(count, rate)| u128::from(*count) * u128::from(rate.millionths)).sum();
        let total = total
            * long_prompt.filter(|long| tokens.input > long.over_tokens).map_or(1, |long| long.times.get().into());
        Usd { millionths: total.div_ceil(1_000_000).min(Usd::MAX.millionths.into()) as u64 }
    }

    /// A provider's key goes to another address only when the file says so.
    pub fn secret_name(&self) -> Option<String> {
        let has_usual_key = self.provider != Provider::Bedrock && self.base_url.is_none();
        self.secret.as_ref().map(ToString::to_string).or(has_usual_key.then(|| format!("{}-api-key", self.provider)))
    }
}

validated_text!(
    SecretName,
    schema: { "type": "string", "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$", "maxLength": 40 },
    |text| {
        // The text is not quoted back: it may be the secret itself, in the wrong place.
        let fix = "name it with up to 40 lower-case letters, digits and hyphens; `secret set NAME` asks for the value";
        let is_name = is_label(text, 40) && !text.starts_with("sk-");
        is_name.then(|| text.to_owned()).ok_or_else(|| Invalid::new("this is not the name of a secret", fix))
    }
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenPrices {
    pub input: Usd,
    /// Input read from the provider's cache. Defaults to the price of input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached: Option<Usd>,
    /// Input written to the provider's cache. Default: the price of input, and a quarter more for Claude.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Usd>,
    pub output: Usd,
    /// Where the provider charges more for all of a call whose prompt is long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub long_prompt: Option<LongPrompt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LongPrompt {
    pub over_tokens: u64,
    pub times: std::num::NonZeroU8,
}

/// US dollars, from 0 to 1,000,000.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64", into = "f64")]
pub struct Usd {
    millionths: u64,
}

impl Usd {
    pub const ZERO: Self = Self::whole(0);
    pub const MAX: Self = Self::whole(1_000_000);

    pub const fn whole(dollars: u64) -> Self {
        Self { millionths: dollars * 1_000_000 }
    }
}

impl std::ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { millionths: self.millionths + other.millionths }.min(Self::MAX)
    }
}

/// Stops at zero.
impl std::ops::Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { millionths: self.millionths.saturating_sub(other.millionths) }
    }
}

/// With cents, and with fractions of one where there are any.
impl std::fmt::Display for Usd {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let fraction = format!("{:06}", self.millionths % 1_000_000);
        formatter.pad(&format!("${}.{:0<2}", self.millionths / 1_000_000, fraction.trim_end_matches('0')))
    }
}

impl TryFrom<f64> for Usd {
    type Error = Invalid;

    fn try_from(dollars: f64) -> Result<Self, Invalid> {
        if (0.0..=1e6).contains(&dollars) {
            return Ok(Self { millionths: (dollars * 1e6).round() as u64 });
        }
        Err(Invalid::new(
            format!("{dollars} is not an amount in dollars"),
            "use a number from 0 to 1000000, such as 0.30",
        ))
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> f64 {
        amount.millionths as f64 / 1e6
    }
}
