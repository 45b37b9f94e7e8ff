//! The Bedrock models that `init` writes and `doctor` suggests, and `models` as YAML.

use chatticus_protocol::settings::Model;
use chatticus_stacks::config::Region;
use serde_json::{Value, json};

/// Bedrock offers no Nova model with tool use from these regions.
const REGIONS_WITHOUT_NOVA: [&str; 4] = ["af-south-1", "ap-east-1", "ap-northeast-3", "sa-east-1"];
/// Nova Lite runs inside these, so it also serves an account whose service control policy allows only one region.
const REGIONS_WITH_NOVA_LITE: [&str; 8] = [
    "ap-northeast-1",
    "ap-southeast-2",
    "ap-southeast-3",
    "eu-north-1",
    "eu-west-2",
    "us-east-1",
    "us-east-2",
    "us-west-2",
];
/// YAML reads these as something other than a string.
const YAML_KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// AWS withholds the first from many accounts, so the others are its fallbacks.
pub fn list_default_models(region: &Region) -> Vec<Model> {
    let haiku = json!({
        "name": "haiku",
        "model": "global.anthropic.claude-haiku-5-5",
        "usd_per_million": { "input": 0.10, "cached": 0.01, "output": 0.50, "long_prompt": { "over_tokens": 100_000, "times": 5 } },
        "extra": { "thinking": { "type": "disabled" } },
    });
    let older_haiku = json!({
        "name": "haiku-4.5",
        "model": "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        "usd_per_million": { "input": 1, "cached": 0.10, "output": 5 },
        "fallback": true,
    });
    let mut models = parse_models(if has_amazon_model(region) { vec![haiku] } else { vec![haiku, older_haiku] });
    models.extend(list_amazon_models(region));
    models
}

pub fn has_amazon_model(region: &Region) -> bool {
    !REGIONS_WITHOUT_NOVA.contains(&region.as_str())
}

/// Amazon's own models need no Marketplace subscription. The best comes first, and the prices are those of the US.
pub fn list_amazon_models(region: &Region) -> Vec<Model> {
    let mut models = Vec::new();
    if has_amazon_model(region) {
        models.push(json!({
            "name": "nova",
            "model": "global.amazon.nova-2-lite-v1:0",
            "usd_per_million": { "input": 0.30, "cached": 0.075, "output": 2.50 },
            "fallback": true,
        }));
    }
    if REGIONS_WITH_NOVA_LITE.contains(&region.as_str()) {
        models.push(json!({
            "name": "nova-in-region",
            "model": "amazon.nova-lite-v1:0",
            "usd_per_million": { "input": 0.06, "cached": 0.015, "output": 0.24 },
            "fallback": true,
        }));
    }
    parse_models(models)
}

fn parse_models(models: Vec<Value>) -> Vec<Model> {
    let parsed = models.into_iter().map(|mut model| {
        (model["provider"], model["images"]) = (json!("bedrock"), json!(true));
        serde_json::from_value(model)
    });
    parsed.flatten().collect()
}

/// The key `models` of an environment file.
pub fn format_as_yaml(models: &[Model]) -> String {
    let mut yaml = "models:\n".to_owned();
    for model in models {
        for (index, (key, value)) in json!(model).as_object().into_iter().flatten().enumerate() {
            yaml += &format!("  {} {key}: {}\n", if index == 0 { '-' } else { ' ' }, format_flow_value(value));
        }
    }
    yaml
}

/// JSON is YAML, so this only leaves out the quotes that are not needed.
fn format_flow_value(value: &Value) -> String {
    match value {
        Value::String(text) if is_plain_scalar(text) => text.clone(),
        Value::Object(entries) if !entries.is_empty() => {
            let format_entry =
                |(key, value)| format!("{}: {}", format_flow_value(&json!(key)), format_flow_value(value));
            format!("{{ {} }}", Vec::from_iter(entries.iter().map(format_entry)).join(", "))
        }
        other => other.to_string(),
    }
}

fn is_plain_scalar(text: &str) -> bool {
    let has_safe_characters =
        text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_' | b':'));
    let has_safe_ends = text.starts_with(|first: char| first.is_ascii_lowercase()) && !text.ends_with(':');
    has_safe_characters && has_safe_ends && !YAML_KEYWORDS.contains(&text)
}

#[cfg(test)]
mod tests {
    use chatticus_stacks::config::Environment;

    use super::*;

    fn parse_yaml(models: &[Model]) -> Vec<Model> {
        let text = format!("target: local\n{}", format_as_yaml(models));
        Environment::parse("local".parse().unwrap(), "local.yaml", &text).map_err(|error| error.report).unwrap().models
    }

    #[test]
    fn each_region_gets_haiku_and_then_fallbacks_that_end_in_an_amazon_model_where_there_is_one() {
        for region in Region::all() {
            let models = list_default_models(&region);
            let expected_count = if REGIONS_WITH_NOVA_LITE.contains(&region.as_str()) { 3 } else { 2 };
            assert_eq!(models.len(), expected_count, "{region}");
            assert!(!models[0].fallback && models[1..].iter().all(|model| model.fallback));
            assert_eq!(models.last().unwrap().model.contains("amazon.nova"), has_amazon_model(&region), "{region}");
            assert_eq!(parse_yaml(&models), models);
        }
    }

    #[test]
    fn a_users_text_is_the_same_when_the_yaml_is_read_back() {
        let mut models = list_default_models(&Region::us_east_1());
        for text in ["no", "1.5", "a: b", "a #b", "x:", "{a}", "a, b", "", " a", "Größe \"quoted\"\n", "null", "~"] {
            models[0].extra = json!({ text: text, "list": [text, 1], "empty": {} }).as_object().cloned();
            assert_eq!(parse_yaml(&models), models, "{text:?}");
        }
    }
}
