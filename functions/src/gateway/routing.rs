//! Which model serves a call, and which are tried after it.

use std::collections::VecDeque;
use std::time::Duration;

use chatticus_models::{Cause, Failure};
use chatticus_protocol::admin::ModelFailure;
use chatticus_protocol::chat::Content;
use chatticus_protocol::model::{DEFAULT_TIMEOUT_SECONDS, Prompt, Tokens};
use chatticus_protocol::personal::{Choices, Preferences};
use chatticus_protocol::settings::{Model, Shared, Usd};
use chatticus_protocol::text::clip;
use serde::{Deserialize, Serialize};

use super::account;
use super::learned::{self, Trial};
use crate::jobs::Holder;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::Record;

const GRADES: [&str; 5] = ["trivial", "simple", "moderate", "hard", "expert"];
const GRADER: &str = "Rate how much skill an assistant needs for the request below. Do not carry it out. \
                      Answer with one word: trivial, simple, moderate, hard or expert.";
const GRADING_BUDGET: Duration = Duration::from_secs(4);
/// A turn goes up a rung after each of these numbers of steps.
pub const ESCALATIONS: [u32; 2] = [12, 48];

/// A turn's choice, which is made once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routed {
    model: String,
    why: String,
    /// Accounts that ran out of money during the turn.
    exhausted: Vec<String>,
    pub trial: Option<Trial>,
}

impl Record for Preferences {
    const KIND: &str = "preferences";
}

impl Member {
    pub async fn choices(&self) -> anyhow::Result<Choices> {
        let own = self.own();
        let (preferences, settings) =
            futures::try_join!(own.find_or_default::<Preferences>(""), self.plane.settings())?;
        Ok(Choices {
            preferences: preferences.row,
            models: settings.models.into_iter().map(|model| model.name).collect(),
        })
    }

    /// The longest timeout among the models that may serve this user.
    pub async fn get_model_timeout(&self, models: &[Model]) -> anyhow::Result<Duration> {
        let default = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS.into());
        if models.iter().all(|model| model.timeout_seconds.is_none()) {
            return Ok(default);
        }
        let pinned = self.own().find_or_default::<Preferences>("").await?.row.pinned_model;
        let eligible = models.iter().filter(|model| pinned.as_deref().is_none_or(|name| name == model.name));
        Ok(eligible.map(Model::timeout).max().unwrap_or(default))
    }

    pub async fn choose(&self, preferences: Preferences) -> anyhow::Result<Choices> {
        let models = self.choices().await?.models;
        if preferences.pinned_model.as_ref().is_some_and(|pinned| !models.contains(&pinned.to_string())) {
            return Err(Refusal::not_found("model").into());
        }
        self.own().put("", preferences.clone()).await?;
        Ok(Choices { preferences, models })
    }
}

impl Holder {
    /// The models to try, in order, and why the first.
    pub(super) async fn route(&self) -> anyhow::Result<(VecDeque<Model>, String)> {
        let own = self.me.own();
        let (settings, preferences) =
            futures::try_join!(self.me.plane.settings(), own.find_or_default::<Preferences>(""))?;
        // A pin may be there to keep words from other providers, so nothing stands in for it.
        if let Some(pinned) = preferences.pinned_model.as_deref() {
            let gone = || {
                Refusal::conflict(
                    "no_model",
                    format!("Your pinned model, {pinned}, is no longer configured. Choose another in the settings."),
                )
            };
            return Ok((
                [settings.models.iter().find(|model| model.name == pinned).ok_or_else(gone)?.clone()].into(),
                "pinned".to_owned(),
            ));
        }
        let (ladder, fallbacks) = split_fallbacks(&settings.models);
        let (mut models, mut why) = self.rank_models(&settings, &ladder).await?;
        models.extend(fallbacks);
        let is_demoted = |model: &Model| self.job.progress.model_attempts.is_demoted(&model.name);
        if models.front().is_some_and(is_demoted) && !models.iter().all(is_demoted) {
            why = "another model failed".to_owned();
        }
        models.make_contiguous().sort_by_key(is_demoted);
        Ok((models, why))
    }

    async fn rank_models(&self, settings: &Shared, ladder: &[Model]) -> anyhow::Result<(VecDeque<Model>, String)> {
        let progress = &self.job.progress;
        let routed = match (self.job.turn(), &progress.routed) {
            _ if self.job.is_probe() => return Ok((from_rung(ladder, 0), "a deploy's probe".to_owned())),
            (None, _) => return Ok((from_rung(ladder, 0), "upkeep".to_owned())),
            _ if ladder.len() < 2 => return Ok((from_rung(ladder, 0), "the only model".to_owned())),
            (_, Some(routed)) => routed.clone(),
            (Some(turn), None) => self.decide(settings, ladder, turn).await?,
        };
        let chosen = ladder.iter().position(|model| model.name == routed.model).unwrap_or(0);
        let rung =
            (chosen + ESCALATIONS.iter().filter(|steps| progress.steps >= **steps).count()).min(ladder.len() - 1);
        let mut models = from_rung(ladder, rung);
        let is_funded = |model: &Model| !routed.exhausted.contains(&account(model));
        let why = match models.iter().position(is_funded) {
            Some(1..) => fall_back(&mut models, &ladder[rung], Cause::Exhausted).to_owned(),
            _ if rung > chosen => "a long tool loop".to_owned(),
            _ => routed.why.clone(),
        };
        if models.iter().any(is_funded) {
            models.retain(is_funded);
        }
        Ok((models, why))
    }

    async fn decide(&self, settings: &Shared, ladder: &[Model], turn: u64) -> anyhow::Result<Routed> {
        let request = self.me.own().row(&self.job.channel_id, turn).await?.map(|row| row.content);
        let Some(Content::Message { text, attachments, .. }) = request else {
            anyhow::bail!("turn {turn} has no message")
        };
        let (grade, router) = futures::try_join!(self.grade(ladder, &text), learned::load(&self.me.plane.store))?;
        let mut routed = Routed {
            model: ladder[0].name.clone(),
            why: "grading failed".to_owned(),
            exhausted: Vec::new(),
            trial: None,
        };
        if let Some(grade) = grade {
            let graded = &ladder[(grade * (ladder.len() - 1) + 2) / 4].name;
            let names = Vec::from_iter(ladder.iter().map(|model| model.name.as_str()));
            let trial = router.trial(
                learned::features(&text, attachments.len()),
                graded,
                &names,
                &settings.routing,
                rand::random_range(0..100),
            );
            routed.why = if trial.is_served_by_learned {
                "the learned router".to_owned()
            } else {
                format!("graded {}", GRADES[grade])
            };
            (routed.model, routed.trial) = (trial.served().to_owned(), Some(trial));
        }
        self.amend(|job| job.progress.routed = Some(routed.clone())).await?;
        Ok(routed)
    }

    /// By the cheapest model that is configured. Nothing if that fails, or is slow.
    async fn grade(&self, ladder: &[Model], request: &str) -> anyhow::Result<Option<usize>> {
        let prompt = Prompt::question(GRADER, clip(request, 4000).into_owned(), 16);
        let deadline = tokio::time::Instant::now() + GRADING_BUDGET;
        for model in ladder {
            let (reservation, mut said) = (self.me.reserve(model, &prompt, "grading").await?, String::new());
            let time_left = deadline - tokio::time::Instant::now();
            let (outcome, _) = self.metered(model, reservation, &prompt, time_left, &mut |text| said += text).await;
            if !outcome.is_err_and(|failure| matches!(failure.cause, Cause::Unconfigured | Cause::Exhausted)) {
                let said = said.to_lowercase();
                return Ok(said
                    .split(|c: char| !c.is_alphabetic())
                    .find_map(|word| GRADES.iter().position(|grade| *grade == word)));
            }
        }
        Ok(None)
    }

    /// Stores what later steps, the learned router or a probe's result need. Most calls need no write.
    pub(super) async fn record_call(&self, model: &Model, usd: Usd, failure: Option<&Failure>) -> anyhow::Result<()> {
        let is_probe = self.job.is_probe();
        let is_exhausted = failure.is_some_and(|failure| failure.cause == Cause::Exhausted);
        // A model that is only busy, or that rejects one request, may well serve the next step.
        let demotion = failure.filter(|failure| is_probe || !matches!(failure.cause, Cause::Busy | Cause::Rejected));
        if demotion.is_none() && !is_probe && self.current().await?.progress.routed.is_none() {
            return Ok(());
        }
        self.amend(|job| {
            let progress = &mut job.progress;
            progress.spent = progress.spent + usd;
            if let Some(routed) = progress.routed.as_mut().filter(|_| is_exhausted) {
                routed.exhausted.push(account(model));
            }
            let attempts = &mut progress.model_attempts;
            match demotion {
                Some(failure) if !attempts.is_demoted(&model.name) => {
                    attempts.demoted.push(ModelFailure { model: model.name.clone(), reason: failure.detail.clone() });
                }
                None if is_probe => attempts.answered_by = Some(model.name.clone()),
                _ => {}
            }
        })
        .await
    }
}

/// The models that routing chooses among, and those that serve only when all of them fail.
fn split_fallbacks(models: &[Model]) -> (Vec<Model>, Vec<Model>) {
    let has_primary = models.iter().any(|model| !model.fallback);
    models.iter().cloned().partition(|model| !(model.fallback && has_primary))
}

/// The rung, those above it, and then those below it, nearest first.
fn from_rung(ladder: &[Model], rung: usize) -> VecDeque<Model> {
    let (below, rest) = ladder.split_at(rung);
    rest.iter().chain(below.iter().rev()).cloned().collect()
}

/// Reorders what is left to try, and says why the next one serves. Money that has run out is no reason to go dearer.
pub fn fall_back(models: &mut VecDeque<Model>, failed: &Model, cause: Cause) -> &'static str {
    match cause {
        Cause::Exhausted => {
            models.retain(|model| account(model) != account(failed));
            let sample = Tokens { input: 1_000_000, output: 1_000_000, ..Tokens::default() };
            models
                .make_contiguous()
                .sort_by_key(|model| (model.fallback, (!model.fallback).then(|| model.price(sample))));
            "another account is exhausted"
        }
        Cause::Unconfigured => "another model is not configured",
        Cause::Busy | Cause::TimedOut | Cause::Rejected => "another model failed",
    }
}
