//! The region that the AWS CLI would use. The SDK is not in this crate, so that the lint can be built without it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

use configparser::ini::Ini;

use crate::failure::bad_input;

type Section = HashMap<String, Option<String>>;

pub struct ConfiguredRegion {
    pub name: String,
    /// Where it was found, as the end of a sentence.
    pub source: String,
}

pub fn find_configured_region() -> anyhow::Result<Option<ConfiguredRegion>> {
    for variable in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        if let Some(name) = read_variable(variable) {
            return Ok(Some(ConfiguredRegion { name, source: variable.to_owned() }));
        }
    }
    let profile = read_variable("AWS_PROFILE").unwrap_or_else(|| "default".to_owned());
    let credentials = read_sections("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
    let config = read_sections("AWS_CONFIG_FILE", "config")?;
    let in_config =
        config.get(&format!("profile {profile}")).or(config.get("default").filter(|_| profile == "default"));
    let sections = Vec::from_iter(credentials.get(&profile).into_iter().chain(in_config));
    if sections.is_empty() && profile != "default" {
        let cause = format!("AWS_PROFILE names the profile {profile:?}, which does not exist");
        return Err(bad_input(cause, "correct it, or pass --region"));
    }
    let mut entries = sections.into_iter().flatten().filter(|(key, _)| key.eq_ignore_ascii_case("region"));
    let name = entries.find_map(|(_, value)| value.clone().filter(|region| !region.is_empty()));
    Ok(name.map(|name| ConfiguredRegion { name, source: format!("the AWS profile `{profile}`") }))
}

fn read_variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Each section's keys, by its name with single spaces. A file that is not there has none.
fn read_sections(path_variable: &str, file_name: &str) -> anyhow::Result<HashMap<String, Section>> {
    let default_path = || env::home_dir().unwrap_or_default().join(".aws").join(file_name);
    let path = read_variable(path_variable).map_or_else(default_path, PathBuf::from);
    let text = fs::read_to_string(&path).unwrap_or_default();
    let mut parser = Ini::new_cs();
    // Keys before the first section belong to no profile.
    parser.set_default_section("");
    let sections = parser.read(text.trim_start_matches('\u{feff}').to_owned()).map_err(|error| {
        bad_input(format!("cannot read the region from {}: {error}", path.display()), "correct it, or pass --region")
    })?;
    Ok(sections.into_iter().map(|(name, keys)| (Vec::from_iter(name.split_whitespace()).join(" "), keys)).collect())
}
