//! Applies the plan: every stack as soon as those that it needs are up, then the site and the settings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use chatticus_stacks::plan::Action;
use chatticus_stacks::stack::{Stack, StackName};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::observe::PARALLEL_STACKS;
use super::operation::Operator;
use super::review::Previews;
use super::summary::{Fate, Summary};
use super::{Deployment, diagnosis};
use crate::aws::change_sets::{ChangeSet, Kind};
use crate::failure::refused;
use crate::output::note;

#[derive(Default)]
struct Results {
    fates: BTreeMap<StackName, Fate>,
    errors: Vec<anyhow::Error>,
}

impl Results {
    fn add(&mut self, name: &StackName, outcome: anyhow::Result<Action>) {
        let fate = match outcome {
            Ok(action) => Fate::Done(action),
            Err(error) => {
                self.errors.push(error.context(name.to_string()));
                Fate::Failed
            }
        };
        self.fates.insert(name.clone(), fate);
    }

    fn is_done(&self, name: &StackName) -> bool {
        matches!(self.fates.get(name), Some(Fate::Done(_)))
    }
}

impl Deployment<'_> {
    pub(super) async fn apply(&self, previews: Previews) -> anyhow::Result<Summary> {
        let previews = RefCell::new(previews);
        let mut results = self.apply_stacks(&previews).await;
        self.discard(previews.take()).await;

        let mut summary = Summary::new(self);
        // A failed tenant or extra stack must not leave the new functions behind the old site.
        let core = [StackName::Artifacts, StackName::Api, StackName::Edge];
        if core.iter().all(|name| self.goal.stack(name).is_none() || results.is_done(name)) {
            let site = self.site.run(self.aws, &self.publisher, &self.progress);
            let (site, settings, old_key) = futures::join!(site, self.store_settings(), self.retire_old_edge_key());
            if let Ok(Some(configured)) = &settings {
                summary.created_tenants = configured.created_tenants.clone();
                summary.has_changed_models = configured.has_changed_models;
            }
            results.errors.extend([site, settings.map(drop), old_key].into_iter().filter_map(Result::err));
        }
        if results.errors.is_empty() {
            // One at a time: they are few, and one may import from another.
            for step in self.plan.stacks.iter().filter(|step| step.action == Action::Deleted) {
                results.add(&step.name, self.delete(&step.name).await);
            }
        }

        summary.record(&results.fates);
        let mut errors = results.errors.into_iter();
        let Some(root_cause) = errors.next() else { return Ok(summary) };
        note(summary.stack_lines());
        errors.for_each(|error| note(format_args!("error: {}", self.progress.redact(&format!("{error:#}")))));
        Err(summary.into_error(diagnosis::with_advice(root_cause, &self.progress)))
    }

    async fn apply_stacks(&self, previews: &RefCell<Previews>) -> Results {
        // The first tenant to be updated goes alone: a release that breaks it never reaches the others.
        let canary = self.plan.stacks.iter().find(|step| step.name.is_tenant() && step.action == Action::Updated);
        let needs = |stack: &Stack| {
            let canary =
                canary.map(|step| step.name.clone()).filter(|name| stack.name.is_tenant() && *name != stack.name);
            let needs = stack.needs().into_iter().filter(|name| self.goal.stack(name).is_some());
            needs.chain(canary).collect::<BTreeSet<_>>()
        };
        let mut waiting: Vec<_> = self.goal.stacks.iter().map(|stack| (stack, needs(stack))).collect();
        let (mut results, mut running) = (Results::default(), FuturesUnordered::new());
        loop {
            while running.len() < PARALLEL_STACKS
                && let Some(next) = waiting.iter().position(|(_, needs)| needs.iter().all(|name| results.is_done(name)))
            {
                let (stack, _) = waiting.remove(next);
                running.push(async move { (stack, self.apply_stack(stack, previews).await) });
            }
            let Some((stack, outcome)) = running.next().await else { return results };
            results.add(&stack.name, outcome);
        }
    }

    async fn apply_stack(&self, stack: &Stack, previews: &RefCell<Previews>) -> anyhow::Result<Action> {
        let name = &stack.name;
        if self.goal.is_met(stack, &self.live.borrow()) {
            return Ok(Action::Unchanged);
        }
        let stuck = self.live.borrow().get(name).filter(|current| current.state().is_stuck()).cloned();
        if let Some(stuck) = stuck {
            let recovered = self.operator(name).recover(&stuck).await?;
            self.live.borrow_mut().insert(name.clone(), recovered);
        }
        let is_new = !self.live.borrow().get(name).is_some_and(|current| current.has_resources());
        if is_new && *name == StackName::Computers {
            // Credentials that may not create the role are fine in an account that has it.
            self.aws.ensure_ecs_service_role().await.ok();
        }
        if *name == StackName::Guardrails && self.goal.environment.guardrails.github.is_some() {
            self.aws.ensure_github_provider().await?;
        }
        self.publisher.everything_for(stack, &self.goal, &self.progress).await?;

        let parameters = self.goal.parameters(stack, &self.live.borrow());
        let preview = previews.borrow_mut().remove(name).filter(|(previewed, _)| *previewed == parameters);
        let change_set = match preview {
            Some((_, change_set)) => Some(change_set),
            None => self.aws.change_set(stack, &parameters, if is_new { Kind::Create } else { Kind::Update }).await?,
        };
        let Some(change_set) = change_set else { return Ok(Action::Unchanged) };
        self.execute(name, &change_set).await?;
        // Adopting a resource changes nothing about it, and it may lack settings that the template has.
        if change_set.adopts() {
            match self.aws.change_set(stack, &parameters, Kind::RevertDrift).await {
                Ok(Some(settings)) => self.execute(name, &settings).await?,
                Ok(None) => {}
                // The stack is complete, and "no drift" may be what the failure means. Failing would change nothing.
                Err(error) => self.progress.line(format_args!(
                    "warning: {name} has adopted its resources, and their settings were not compared with the template \
                     ({error:#}). `chatticusctl drift` shows any difference"
                )),
            }
        }
        Ok(if is_new { Action::Created } else { Action::Updated })
    }

    async fn execute(&self, name: &StackName, change_set: &ChangeSet) -> anyhow::Result<()> {
        // This change set may know more than the one that was reviewed.
        let mut step =
            self.plan.stacks.iter().find(|step| step.name == *name).cloned().context("it is not in the plan")?;
        step.learn(change_set.changes.clone());
        if let Err(refusal) = self.allowances.check_losses([&step]).and(self.check_untouched(name).await) {
            self.aws.discard(change_set).await.ok();
            return Err(refusal);
        }
        let updated = self.operator(name).execute(change_set).await?;
        self.live.borrow_mut().insert(name.clone(), updated);
        Ok(())
    }

    /// A change set goes stale by itself when its stack changes. This covers the time from the plan until it was made.
    async fn check_untouched(&self, name: &StackName) -> anyhow::Result<()> {
        let Some(planned) = self.live.borrow().get(name).filter(|stack| stack.has_resources()).cloned() else {
            return Ok(());
        };
        let now = self.aws.stack(name, &planned.id).await?;
        if (now.changed_at, now.parameters, now.outputs) == (planned.changed_at, planned.parameters, planned.outputs) {
            return Ok(());
        }
        Err(refused("another deploy has changed it since the plan was made", "run this again"))
    }

    /// Now that the edge sends the new key, `api` can stop accepting the old one.
    async fn retire_old_edge_key(&self) -> anyhow::Result<()> {
        let Some(api) = self.goal.stack(&StackName::Api) else { return Ok(()) };
        self.apply_stack(api, &RefCell::default()).await.context("api").map(drop)
    }

    async fn delete(&self, name: &StackName) -> anyhow::Result<Action> {
        let current = self.live.borrow_mut().remove(name).context("it is gone")?;
        self.operator(name).delete(&current).await.map(|_| Action::Deleted)
    }

    fn operator<'b>(&'b self, name: &'b StackName) -> Operator<'b> {
        Operator { aws: self.aws, name, progress: &self.progress, skipped: self.allowances.stuck_in(name) }
    }
}
