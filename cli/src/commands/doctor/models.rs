//! Tries each model as a turn would use it: a tool call, its result, and an answer. The calls are made from this
//! machine, with the operator's credentials, which is also what starts a Marketplace subscription.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use aws_config::{Region, SdkConfig};
use chatticus_functions::gateway::{self, Ending, Piece, Watchdog};
use chatticus_offline::default_models;
use chatticus_protocol::model::{Message, Part, Prompt, Tool};
use chatticus_protocol::settings::{Model, Provider};
use chatticus_stacks::config::Environment;
use futures::future::join_all;
use serde_json::json;
use tokio::sync::OnceCell;

use super::{Check, Finding, Verdict, check};
use crate::aws::agreements::{AgreementStatus, get_agreement, get_marketplace_model_id};
use crate::commands::vault::Vault;

/// Unless the model has a `timeout_seconds` of its own.
const CALL_TIMEOUT: Duration = Duration::from_mins(1);
const MAX_TOKENS: u32 = 256;
const TOOL_NAME: &str = "get_test_word";
const SYSTEM_PROMPT: &str =
    "This is a test of tool use. Call get_test_word, and then answer with the word that it returns.";

pub struct ModelReport {
    pub checks: Vec<Check>,
    /// The models that work, if some do and some of the configured ones do not.
    pub suggested_yaml: Option<String>,
}

struct ModelChecker<'a> {
    environment: &'a Environment,
    vault: &'a Vault,
    /// Under `dev` it is loaded only for a Bedrock model.
    own_config: OnceCell<SdkConfig>,
}

struct Answer {
    text: String,
    unseen_bytes: usize,
    ending: Ending,
}

pub async fn check_models(environment: &Environment, vault: &Vault) -> ModelReport {
    let checker = ModelChecker { environment, vault, own_config: OnceCell::new() };
    let mut results = checker.check_each(environment.models.clone()).await;
    let is_working = |(_, check): &(Model, Check)| check.verdict != Verdict::Failed;
    let has_failure = !results.iter().all(is_working);
    let mut working = Vec::from_iter(results.iter().filter(|it| is_working(it)).map(|(model, _)| model.clone()));
    // A turn still runs, and a list with a fallback is written for just this case.
    if working.iter().any(|model| model.fallback) {
        for (_, check) in results.iter_mut().filter(|(_, check)| check.verdict == Verdict::Failed) {
            check.verdict = Verdict::Warning;
            check.detail = format!("a fallback serves in its place: {}", check.detail);
        }
    }
    let uses_bedrock = environment.models.iter().any(|it| it.provider == Provider::Bedrock && it.base_url.is_none());
    if working.is_empty() && uses_bedrock {
        let mut alternatives = default_models::list_amazon_models(&environment.region);
        alternatives.retain(|alternative| environment.models.iter().all(|model| model.model != alternative.model));
        working.extend(checker.check_each(alternatives).await.into_iter().find(is_working).map(|(model, _)| model));
    }
    if working.iter().all(|model| model.fallback) {
        working.iter_mut().take(1).for_each(|model| model.fallback = false);
    }
    ModelReport {
        checks: results.into_iter().map(|(_, check)| check).collect(),
        suggested_yaml: (has_failure && !working.is_empty()).then(|| default_models::format_as_yaml(&working)),
    }
}

impl ModelChecker<'_> {
    async fn check_each(&self, models: Vec<Model>) -> Vec<(Model, Check)> {
        let checks = models.into_iter().map(async |model| {
            let finding = self.check_model(&model).await;
            let check = check(&format!("model {}", model.name), finding);
            (model, check)
        });
        join_all(checks).await
    }

    /// The calls come first, since the first one starts the agreement. They can succeed for 15 minutes without it.
    async fn check_model(&self, model: &Model) -> Finding {
        let (verdict, detail) = self.check_tool_use(model).await?;
        let Some(model_id) = get_marketplace_model_id(model) else { return Ok((verdict, detail)) };
        let agreement = match get_agreement(self.load_aws_config().await, model_id).await {
            Ok(agreement) => agreement,
            Err(error) => return Ok((Verdict::Warning, format!("{detail}; its agreement was not checked: {error:#}"))),
        };
        let reason = agreement.error_message.map(|message| format!(" ({message})")).unwrap_or_default();
        Ok(match agreement.status {
            AgreementStatus::Available => (verdict, detail),
            AgreementStatus::Pending => (
                Verdict::Warning,
                format!(
                    "{detail}; its Marketplace agreement is PENDING, and can still fail: run this again in 15 minutes"
                ),
            ),
            AgreementStatus::NotAvailable | AgreementStatus::Error => (
                Verdict::Failed,
                format!(
                    "it answers now, but the account has no Marketplace agreement for it{reason}, so it will stop within \
                     15 minutes. If this was the first call, run this again in 2 minutes; otherwise check the \
                     payment method and the aws-marketplace permissions"
                ),
            ),
        })
    }

    async fn check_tool_use(&self, model: &Model) -> Finding {
        let parameters = json!({ "type": "object", "properties": { "language": { "type": "string" } } });
        let tool = Tool { name: TOOL_NAME.to_owned(), description: "Returns the test word.".to_owned(), parameters };
        let question = "What is the test word, in English?".to_owned();
        let max_tokens = MAX_TOKENS.saturating_add(model.thinking_budget());
        let mut prompt = Prompt { tools: vec![tool], ..Prompt::question(SYSTEM_PROMPT, question, max_tokens) };
        let started_at = Instant::now();
        let first = self.call_model(model, &prompt).await?;
        let thinks = "it thinks before it speaks, so it can neither grade nor mine; `extra` can turn that off";
        let Some(call) = first.ending.calls.into_iter().next() else {
            let ignores_tools =
                "it answers, but did not call the tool that it was asked to, so bots may not act with it";
            return Ok((
                Verdict::Warning,
                if first.text.trim().is_empty() { thinks } else { ignores_tools }.to_owned(),
            ));
        };

        // As in a turn, nine letters and digits, which is all that the strictest provider takes.
        let id = "c00000001".to_owned();
        let result = Part::Result { id: id.clone(), text: "marigold".to_owned() };
        prompt.messages.push(Message { from_model: true, parts: vec![Part::Call { id, call }] });
        prompt.messages.push(Message { from_model: false, parts: vec![result] });
        let second = self.call_model(model, &prompt).await;
        let second = second.map_err(|error| error.context("it called a tool, and then failed on the result"))?;
        let warning = if second.unseen_bytes > 0 && second.ending.calls.is_empty() {
            thinks
        } else if second.text.trim().is_empty() {
            "it called a tool, but gave no answer to the result"
        } else if second.ending.tokens.is_none() {
            "it answers, but reports no token counts, so its cost is estimated"
        } else {
            return Ok((Verdict::Ok, format!("called a tool and answered in {} ms", started_at.elapsed().as_millis())));
        };
        Ok((Verdict::Warning, warning.to_owned()))
    }

    async fn call_model(&self, model: &Model, prompt: &Prompt) -> anyhow::Result<Answer> {
        let key = match model.secret_name() {
            Some(name) => self.vault.get(&name).await?,
            None => None,
        };
        let time_left = if model.timeout_seconds.is_some() { model.timeout() } else { CALL_TIMEOUT };
        let (watchdog, mut text, mut unseen_bytes) = (Watchdog::start(model.timeout(), time_left), String::new(), 0);
        let mut listener = |piece: Piece<'_>| {
            watchdog.record_output(&piece);
            match piece {
                Piece::Text(piece) => text += piece,
                Piece::Unseen(bytes) => unseen_bytes += bytes,
            }
        };
        let outcome = watchdog.run_call(gateway::call(model, key, self.load_aws_config(), prompt, &mut listener)).await;
        let ending = outcome.map_err(|failure| anyhow!(failure.detail))?;
        Ok(Answer { text, unseen_bytes, ending })
    }

    async fn load_aws_config(&self) -> &SdkConfig {
        let load = || aws_config::from_env().region(Region::new(self.environment.region.to_string())).load();
        match self.vault.as_aws() {
            Some(aws) => &aws.config,
            None => self.own_config.get_or_init(load).await,
        }
    }
}
