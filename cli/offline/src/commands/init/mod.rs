//! `init`: write an environments folder.

mod profile;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use chatticus_protocol::identity::Email;
use chatticus_protocol::validated::Invalid;
use chatticus_stacks::config::{self, AccountId, Architecture, GitHubRepository, Region};
use serde::Serialize;
use serde_json::json;

use crate::failure::bad_input;
use crate::output::{Format, note};
use crate::project::{ENVIRONMENTS, Project};
use crate::toolchain::{self, RustTarget};
use crate::{default_models, prompt};

const SCHEMA_LINE: &str = "# yaml-language-server: $schema=schema.json\n";
const MODELS_COMMENT: &str = "\
# Cheapest first. A `fallback` serves only when the others fail, as Claude does in many new accounts, and
# `chatticusctl doctor` tries each. A `global.` profile may serve a request from any AWS region. Prices are those of the US.
";
const EXAMPLE_MODELS: &str = "\
# A bot needs a model. This one is any OpenAI-compatible server; docs/models.md shows Anthropic, OpenAI and Bedrock.
# models:
#   - name: own
#     provider: openai
#     model: llama3.2
#     base_url: http://127.0.0.1:11434/v1
#     usd_per_million: { input: 0, output: 0 }
";

#[derive(clap::Args)]
pub struct Args {
    /// The AWS account of prod. Without one, only local and the sandbox are written
    #[arg(long, value_name = "ID")]
    account: Option<AccountId>,
    /// The AWS region of prod [default: that of AWS_REGION or of your AWS profile, or else us-east-1]
    #[arg(long)]
    region: Option<Region>,
    /// The email address of the first tenant's owner
    #[arg(long, value_name = "EMAIL")]
    owner: Option<Email>,
    /// Also write a workflow that plans on pull requests and deploys prod from this GitHub repository
    #[arg(long, value_name = "OWNER/NAME")]
    github: Option<GitHubRepository>,
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
}

#[derive(Default, Serialize)]
struct Files {
    written: Vec<PathBuf>,
    /// They were there already, and a person may have edited them.
    kept: Vec<PathBuf>,
}

impl Args {
    pub fn run(mut self, format: Format) -> anyhow::Result<()> {
        let folder = Path::new(ENVIRONMENTS);
        if !self.yes && !folder.join("prod.yaml").exists() {
            self.ask()?;
        }
        if self.account.is_none() && self.region.is_some() {
            return Err(bad_input("--region is for prod, which needs an account", "pass --account too"));
        }
        if self.github.is_some() && self.account.is_none() && !folder.join("prod.yaml").exists() {
            return Err(bad_input("--github is for prod, which needs an account", "pass --account too"));
        }
        let has_prod_file = folder.join("prod.yaml").exists() || folder.join("prod.yml").exists();
        let prod = match &self.account {
            Some(account) if !has_prod_file => self.render_prod(account)?,
            _ => String::new(),
        };
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {ENVIRONMENTS}"))?;
        let mut files = Files::default();
        files.add(folder.join("local.yaml"), &self.on_this_machine("What `chatticusctl dev` serves.", "local"))?;
        files.add(
            folder.join("sandbox.yaml"),
            &self.on_this_machine("The real deploy, against an emulator on this machine.", "sandbox"),
        )?;
        if self.account.is_some() {
            files.add(folder.join("prod.yaml"), &prod)?;
        }
        if let Some(repository) = &self.github {
            files.add_workflow(repository)?;
        }
        let schema = folder.join("schema.json");
        fs::write(&schema, config::schema()).with_context(|| format!("cannot write {}", schema.display()))?;
        files.written.push(schema);

        let lines = |verb: &str, paths: &[PathBuf]| {
            paths.iter().map(|path| format!("{verb} {}\n", path.display())).collect::<String>()
        };
        let has_prod = self.account.is_some() || self.github.is_some();
        if files.kept.contains(&folder.join("prod.yaml")) {
            note("prod.yaml is there already, so --account, --region and --owner did not change it: edit it instead\n");
        }
        let next = match (has_prod, self.account.is_some() && self.owner.is_none()) {
            (true, false) => "doctor --env prod, and then chatticusctl deploy --env prod",
            (true, true) => {
                "doctor --env prod, then chatticusctl deploy --env prod, and then, since prod has no tenant, \
                 chatticusctl tenant add home --owner EMAIL --env prod"
            }
            (false, _) => "dev, or chatticusctl deploy --env sandbox",
        };
        let (written, kept) = (lines("wrote", &files.written), lines("kept, unchanged,", &files.kept));
        format.print(&files, format_args!("{written}{kept}\nNext: chatticusctl {next}"))
    }

    fn ask(&mut self) -> anyhow::Result<()> {
        if self.owner.is_none() {
            self.owner = prompt::optional("Your email address (optional; no mail is sent)")?;
        }
        if self.account.is_none() {
            self.account = prompt::optional("AWS account id for prod (empty for only a sandbox)")?;
        }
        if self.account.is_some() && self.region.is_none() {
            let default = profile::find_configured_region()?.map_or("us-east-1".to_owned(), |region| region.name);
            self.region = prompt::optional(&format!("AWS region (empty for {default})"))?;
        }
        Ok(())
    }

    fn on_this_machine(&self, about: &str, target: &str) -> String {
        let owner = json!(self.owner.as_ref().map_or("owner@example.com", Email::as_str));
        format!(
            "{SCHEMA_LINE}# {about}\ntarget: {target}\n\n{EXAMPLE_MODELS}\ntenants:\n  - id: home\n    owner: {owner}\n"
        )
    }

    fn choose_region(&self) -> anyhow::Result<Region> {
        if let Some(region) = &self.region {
            return Ok(region.clone());
        }
        let Some(configured) = profile::find_configured_region()? else {
            note(
                "prod is in us-east-1, since neither AWS_REGION nor your AWS profile names a region. --region chooses one.\n",
            );
            return Ok(Region::us_east_1());
        };
        let region: Region = configured.name.parse().map_err(|invalid: Invalid| {
            bad_input(
                format!("{}, and it comes from {}", invalid.cause, configured.source),
                "choose another with --region",
            )
        })?;
        note(format_args!("prod is in {region}, the region of {}.\n", configured.source));
        Ok(region)
    }

    fn render_prod(&self, account: &AccountId) -> anyhow::Result<String> {
        let (region, architectures) = (self.choose_region()?, render_architectures());
        let models = default_models::format_as_yaml(&default_models::list_default_models(&region));
        if !default_models::has_amazon_model(&region) {
            note(format_args!(
                "Bedrock has no Amazon model for bots in {region}, so each model needs a Marketplace subscription.\n"
            ));
        }
        let tenants = match &self.owner {
            Some(owner) => format!("tenants:\n  - id: home\n    owner: {}\n", json!(owner)),
            None => "tenants:\n  # - { id: home, owner: you@example.com }\n".to_owned(),
        };
        let guardrails =
            self.github.as_ref().map(|repository| format!("\n{}", guardrails(repository))).unwrap_or_default();
        Ok(format!(
            "{SCHEMA_LINE}account: \"{account}\"\nregion: {region}\n\n{architectures}\
             # domain: {{ name: chat.example.com, hosted_zone_id: Z0123456789 }}\n\n\
             {MODELS_COMMENT}{models}\n{tenants}{guardrails}"
        ))
    }
}

/// The keys that choose this machine's architecture, for whatever it cannot build for the default one.
fn render_architectures() -> String {
    let (default, host) = (Architecture::Arm64, Architecture::HOST);
    let (obstacle, keys): (&str, &[&str]) = if toolchain::find_rust_target(default) == RustTarget::Unavailable {
        ("has neither Rust's target for it nor rustup", &["functions", "computer"])
    } else if !toolchain::can_run_build_steps(default) {
        ("has no emulator, such as qemu-user-static, to build its image with", &["computer"])
    } else {
        return String::new();
    };
    note(format_args!(
        "prod uses {host} for `{}`: {default} costs a fifth less, but this machine {obstacle}.\n",
        keys.join("` and `")
    ));
    let lines: String = keys.iter().map(|key| format!("{key}: {{ architecture: {host} }}\n")).collect();
    format!("# The default is {default}, but the machine that ran `init` {obstacle}.\n{lines}\n")
}

fn guardrails(repository: &GitHubRepository) -> String {
    format!("guardrails:\n  github: {{ repository: {} }}\n", json!(repository))
}

impl Files {
    fn add_workflow(&mut self, repository: &GitHubRepository) -> anyhow::Result<()> {
        let prod = Project::open(&"prod".parse()?)?.environment;
        if prod.guardrails.github.as_ref().is_none_or(|github| github.repository != *repository) {
            note(format_args!(
                "The workflow needs this in prod.yaml, which was left as it is:\n\n{}",
                guardrails(repository)
            ));
        }
        if !repository.as_str().contains('@') {
            note(format_args!(
                "If {repository} was made or renamed after July 2026, its tokens carry ids, and `guardrails.github.repository` \
                 has to as well. This prints it:\n\n  gh api repos/{repository} --jq '\"\\(.owner.login)@\\(.owner.id)/\\(.name)@\\(.id)\"'\n"
            ));
        }
        let mut workflow = include_str!("workflow.yml")
            .replace("REGION", prod.region.as_str())
            .replace("ACCOUNT", prod.account.as_str());
        // A runner can build the computer's base only for its own architecture.
        if prod.computer.architecture == Architecture::X86_64 {
            workflow = workflow.replace("ubuntu-24.04-arm", "ubuntu-24.04").replace("linux-arm64", "linux-x86_64");
        }
        fs::create_dir_all(".github/workflows")?;
        self.add(".github/workflows/chatticus.yml".into(), &workflow)
    }

    fn add(&mut self, path: PathBuf, text: &str) -> anyhow::Result<()> {
        if path.exists() || path.with_extension("yml").exists() {
            self.kept.push(path);
            return Ok(());
        }
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        self.written.push(path);
        Ok(())
    }
}
