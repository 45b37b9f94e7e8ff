//! `rollback`: back to the last release that worked, from what is still published.

use chatticus_protocol::settings::Provider;
use chatticus_stacks::plan::{Goal, Scope};
use chatticus_stacks::release::Computer;
use chatticus_stacks::stack::StackName;

use super::Move;
use crate::aws::Aws;
use crate::deploy::history::{Entry, History};
use crate::deploy::observe::{self, Observed};
use crate::deploy::{Deployment, Gated};
use crate::failure::refused;
use crate::output::{Format, note};
use crate::project::Project;

pub async fn run(args: &Move, format: Format) -> anyhow::Result<()> {
    let project = args.environment.open()?;
    let aws = Aws::connect(&project.environment).await?;
    let observed = Observed::at_rest(&aws).await?;
    observe::admin_function(&aws, &observed.found.live)?;
    let releases = observed.history.releases.clone();
    let no_earlier = || {
        refused(
            "there is no earlier release to go back to",
            "a stack that fails rolls back by itself. For another release, deploy its source or its bundle",
        )
    };

    // After a deploy that failed, the newest release that worked is not what is live.
    let newest = releases.first().ok_or_else(no_earlier)?;
    let (mut target, mut deployment) = (newest, plan(args, &project, &aws, observed, newest).await?);
    if !deployment.has_changes() {
        target = releases.get(1).ok_or_else(no_earlier)?;
        deployment = plan(args, &project, &aws, Observed::at_rest(&aws).await?, target).await?;
    }
    note(format_args!("going back to release {}, verified at {:.0}", target.release.short(), target.deployed_at));
    let approval = deployment.review(args.consent).await?;
    if target.id != newest.id {
        // Struck out first, so that running this again after an interruption goes on to the same release.
        History::update(&aws, |releases| releases.retain(|entry| entry.id != newest.id)).await?;
    }
    let summary = deployment.finish(approval).await?;
    format.print(&summary, &summary)
}

/// The release's own `api` and `edge`, and its image for the tenants. `data` is never part of it.
async fn plan<'a>(
    args: &Move,
    project: &Project,
    aws: &'a Aws,
    mut observed: Observed,
    entry: &Entry,
) -> anyhow::Result<Deployment<'a>> {
    let (record, environment) = (entry.read(aws).await?, &project.environment);
    // A domain is not part of a release, and its certificate may be gone.
    let live_url =
        observed.found.live.get(&StackName::Edge).and_then(|edge| edge.output(chatticus_stacks::stack::keys::URL));
    let keeps_edge = live_url != Some(&record.url);
    let image_fits = match record.release.computer {
        Computer::Built { architecture, .. } => architecture == environment.computer.architecture,
        Computer::Off | Computer::NoEngine => false,
    };
    let grants_bedrock = record.stacks.iter().any(|stack| stack.body.contains("bedrock:Invoke"));
    if environment.models.iter().any(|model| model.provider == Provider::Bedrock) && !grants_bedrock {
        return Err(refused(
            format!("release {} may not call Bedrock, which `models` now names", entry.release.short()),
            "deploy that release from its source or its bundle, or take the model out and deploy first",
        ));
    }
    record.release.functions.check_models(environment).map_err(|invalid| refused(invalid.cause, invalid.fix))?;
    let mut stacks = record.stacks;
    stacks.retain(|stack| !(keeps_edge && stack.name == StackName::Edge));
    let is_kept = |name: &StackName| (keeps_edge && *name == StackName::Edge) || (image_fits && name.is_tenant());
    stacks.extend(observed.as_deployed(aws, is_kept).await?);
    let goal = Goal { scope: Scope::Release, ..observed.goal(aws, Gated::check(project, stacks)?, record.release) };
    Deployment::plan(aws, goal, observed, None, args.allowances.clone()).await
}
