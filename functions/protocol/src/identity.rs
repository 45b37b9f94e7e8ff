//! Who things belong to.

use crate::validated::{Invalid, is_label};
use crate::validated_text;

validated_text!(
    /// Keys everything of one household, and never changes.
    TenantId,
    schema: { "type": "string", "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$", "maxLength": 32 },
    |text| {
        let fix = "use up to 32 lower-case letters, digits and single hyphens, such as `home`";
        is_label(text, 32).then(|| text.to_owned()).ok_or_else(|| Invalid::not_a("a tenant id", text, fix))
    }
);

impl TenantId {
    /// The built-in tenant that a deploy's probe job runs as. It has no record, and no environment file may use its id.
    pub fn probe() -> Self {
        Self("chatticus-deploy-probe".to_owned())
    }
}

validated_text!(
    /// A memorable name for a tenant. It keys nothing, so it can change.
    Slug,
    schema: { "type": "string", "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$", "maxLength": 32 },
    |text| {
        let fix = "use up to 32 lower-case letters, digits and single hyphens, such as `the-hill-house`";
        is_label(text, 32).then(|| text.to_owned()).ok_or_else(|| Invalid::not_a("a slug", text, fix))
    }
);

validated_text!(
    /// Identifies a person within a tenant. No mail is ever sent to it.
    Email,
    schema: { "type": "string", "format": "email", "maxLength": 254 },
    |text| {
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || ".!$%&'+-/=^_~".contains(c))
        };
        match text.split_once('@') {
            Some((person, host)) if text.len() <= 254 && is_part(person) && is_part(host) => Ok(text.to_lowercase()),
            _ => Err(Invalid::not_a("an email address", text, "write the address alone, such as owner@example.com")),
        }
    }
);
