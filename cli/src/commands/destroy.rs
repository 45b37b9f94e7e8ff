//! `destroy`: take an environment down. Its data stays, unless it is purged.

use chatticus_stacks::plan::{Live, LiveStack, holds_data};
use chatticus_stacks::stack::StackName;
use chatticus_stacks::template::Template;
use futures::{StreamExt, stream};
use serde_json::json;

use crate::aws::{Aws, skip_scp_denial};
use crate::deploy::diagnosis;
use crate::deploy::observe::{Observed, PARALLEL_STACKS};
use crate::deploy::operation::Operator;
use crate::deploy::progress::Progress;
use crate::deploy::review::Allowances;
use crate::leftovers::Leftovers;
use crate::output::{Format, note};
use crate::project::Choice;
use crate::prompt::{Consent, confirm_by_typing};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    environment: Choice,
    /// Also delete every table, file and secret, for good
    #[arg(long)]
    purge: bool,
    /// The environment's name again, which --purge needs. --yes is not enough
    #[arg(long, value_name = "NAME", requires = "purge")]
    confirm: Option<String>,
    /// Leave this resource behind, when it keeps its stack from being deleted
    #[arg(long, value_name = "STACK/RESOURCE")]
    skip_stuck: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

/// Stacks go in waves, each after those that use it.
fn wave(name: &StackName) -> u8 {
    match name {
        StackName::Extra(_) | StackName::Edge | StackName::Tenant(_) => 0,
        StackName::Api | StackName::Certificate | StackName::Computers => 1,
        StackName::Artifacts | StackName::Data => 2,
        StackName::Guardrails => 3,
    }
}

impl Args {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let aws = &super::connect(&self.environment).await?;
        let observed = Observed::wait_for_stacks(aws, Observed::read_stacks_only).await?;
        let (progress, name) = (observed.progress(), &aws.environment.name);
        let certificate_denial = observed.found.certificate_denial;
        certificate_denial.iter().for_each(|denial| note(format_args!("warning: {denial}")));
        let (doomed, spared) = self.sort(aws, observed.found.live).await?;
        let leftovers = Leftovers::find(aws).await?;
        let deleted: Vec<String> = doomed.keys().map(ToString::to_string).collect();

        let stacks = deleted.iter().map(|stack| format!("- delete the stack {stack}\n"));
        if self.purge && !(doomed.is_empty() && leftovers.is_empty()) {
            let mut data = leftovers.lines();
            for (name, stack) in &doomed {
                data.extend(
                    self.doomed_buckets(aws, name, stack).await?.iter().map(|bucket| format!("bucket {bucket}")),
                );
            }
            let data = data.into_iter().map(|line| format!("- delete for good the {line}\n"));
            note(stacks.chain(data).collect::<String>());
            confirm_by_typing(name.as_str(), self.confirm.as_deref())?;
        } else if !doomed.is_empty() {
            note(stacks.collect::<String>());
            if aws.environment.domain.is_none() {
                note(
                    "A later deploy gets another address, so people will need new links, and home machines new codes.",
                );
            }
            self.consent.ask(&format!("Take {name} down? Its tables, files and secrets stay."))?;
        }
        tokio::select! {
            outcome = self.take_down(aws, &doomed, &leftovers, &progress) => outcome.map_err(|error| diagnosis::with_advice(error, &progress))?,
            _ = tokio::signal::ctrl_c() => return Err(progress.interruption()),
        }

        let mut kept: Vec<String> = spared.iter().map(|stack| format!("stack {stack}")).collect();
        kept.extend(leftovers.lines().into_iter().filter(|_| !self.purge));
        let unlisted = leftovers.unlisted_kinds.iter().copied().chain(certificate_denial.map(|_| "certificate stack"));
        kept.extend(unlisted.map(|kind| format!("any {kind}, which a service control policy hides")));
        let text = match kept.is_empty() {
            true => format!("Nothing of {name} is left."),
            false => format!(
                "{name} is down. These stay, for a later deploy to take up again:\n  {}\n\n\
                 Their stored bytes bill, as does anything waived in a stack that stays.\n`chatticusctl destroy --env {name} --purge --confirm {name}` deletes them.",
                kept.join("\n  ")
            ),
        };
        let stacks = deleted.iter().map(|name| json!({ "name": name, "action": "deleted" }));
        format.print(&json!({ "stacks": Vec::from_iter(stacks), "kept": kept, "purged": self.purge }), text)
    }

    /// Without --purge, an extra stack that holds data stays, and so does the budget alert with the other guardrails.
    async fn sort(&self, aws: &Aws, live: Live) -> anyhow::Result<(Live, Vec<StackName>)> {
        let (mut doomed, mut spared) = (Live::new(), Vec::new());
        for (name, stack) in live {
            let is_spared = match &name {
                _ if self.purge => false,
                StackName::Extra(_) => {
                    aws.resources(&name, &stack.id).await?.iter().any(|it| it.resource_type().is_some_and(holds_data))
                }
                _ => name == StackName::Guardrails,
            };
            if is_spared { spared.push(name) } else { drop(doomed.insert(name, stack)) }
        }
        Ok((doomed, spared))
    }

    /// The buckets of an extra stack that a purge has to empty. One with any DeletionPolicy but Delete is left alone.
    async fn doomed_buckets(&self, aws: &Aws, name: &StackName, stack: &LiveStack) -> anyhow::Result<Vec<String>> {
        if !self.purge || !name.is_extra() {
            return Ok(Vec::new());
        }
        let (template, resources) = futures::try_join!(aws.template(name, &stack.id), aws.resources(name, &stack.id))?;
        let template = Template::parse(&template).map(|template| template.to_json()).unwrap_or_default();
        let buckets = resources.into_iter().filter(|resource| {
            let declared = &template["Resources"][resource.logical_resource_id().unwrap_or_default()];
            declared["Type"] == "AWS::S3::Bucket"
                && declared.get("DeletionPolicy").is_none_or(|policy| policy == "Delete")
        });
        Ok(buckets.filter_map(|bucket| bucket.physical_resource_id).collect())
    }

    async fn take_down(
        &self,
        aws: &Aws,
        doomed: &Live,
        leftovers: &Leftovers,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        // While the API is still there for them to save their work through.
        stop_computers(aws, progress).await?;
        for number in 0..=wave(&StackName::Guardrails) {
            let stacks = stream::iter(doomed.iter().filter(|(name, _)| wave(name) == number));
            let deletions = stacks.map(async |(name, stack)| {
                self.delete(aws, name, stack, progress).await.map_err(|error| error.context(name.to_string()))
            });
            deletions
                .buffer_unordered(PARALLEL_STACKS)
                .collect::<Vec<_>>()
                .await
                .into_iter()
                .collect::<anyhow::Result<()>>()?;
        }
        if self.purge {
            let _activity = progress.activity("deleting the tables, files and secrets".to_owned());
            leftovers.destroy(aws).await?;
        }
        Ok(())
    }

    async fn delete(&self, aws: &Aws, name: &StackName, stack: &LiveStack, progress: &Progress) -> anyhow::Result<()> {
        if *name == StackName::Computers {
            // One may have started before the edge went, and a cluster with a task in it cannot be deleted.
            stop_computers(aws, progress).await?;
        }
        for bucket in self.doomed_buckets(aws, name, stack).await? {
            aws.bucket(bucket).empty().await?;
        }
        let skipped = Allowances { skip_stuck: self.skip_stuck.clone(), ..Allowances::default() }.stuck_in(name);
        Operator { aws, name, progress, skipped }.delete(stack).await.map(drop)
    }
}

async fn stop_computers(aws: &Aws, progress: &Progress) -> anyhow::Result<()> {
    let stopped = skip_scp_denial(aws.stop_computers(None, "the environment is being destroyed").await)?;
    let Some(count) = stopped else { return Ok(()) };
    let _activity =
        (count > 0).then(|| progress.activity(format!("waiting for {count} computers to save their work and stop")));
    skip_scp_denial(aws.wait_for_computers(None).await).map(drop)
}
