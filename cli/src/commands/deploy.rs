//! `deploy`: config, render, gate, build, observe, plan, apply, verify.

use std::path::PathBuf;

use chatticus_protocol::identity::TenantId;
use futures::{StreamExt, TryStreamExt, stream};

use super::admin::Admin;
use crate::aws::Aws;
use crate::build::{Bundle, build};
use crate::deploy::observe::{Observed, in_right_account};
use crate::deploy::review::Allowances;
use crate::deploy::{Deployment, Gated, inventory};
use crate::failure::invalid_input;
use crate::output::{Format, note};
use crate::project::{Choice, Project};
use crate::prompt::{Consent, is_interactive};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: ReleaseSource,
    /// Apply exactly this plan from `plan --out`, without asking, or refuse if it has gone stale
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    allowances: Allowances,
}

#[derive(clap::Args)]
pub struct ReleaseSource {
    #[command(flatten)]
    pub environment: Choice,
    /// Use this bundle from `build --out`, and build nothing
    #[arg(long, value_name = "BUNDLE")]
    from: Option<PathBuf>,
}

impl ReleaseSource {
    pub async fn bundle(&self, project: &Project, aws: &Aws) -> anyhow::Result<Bundle> {
        let Some(folder) = &self.from else {
            // A first build takes minutes, so the wrong credentials are found out before it.
            aws.check_account().await?;
            return build(project, Some(aws)).await;
        };
        let bundle = Bundle::open(folder)?;
        bundle.release.check_fit(&project.environment).map_err(invalid_input)?;
        Ok(bundle)
    }
}

impl Args {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let project = self.source.environment.open()?;
        let gated = Gated::check(&project, project.stacks()?)?;
        gated.report.waivers_text().lines().for_each(note);
        let aws = Aws::connect(&project.environment).await?;
        if project.environment.models.iter().any(|model| model.secret_name().is_some()) {
            in_right_account(&aws, inventory::check_secrets(&aws)).await?;
        }
        let bundle = self.source.bundle(&project, &aws).await?;
        let observed = Observed::at_rest(&aws).await?;
        let (live, is_first_release) = (observed.found.live.clone(), observed.history.releases.is_empty());
        let goal = observed.goal(&aws, gated, bundle.release.clone());
        let (deployment, function_problems) = futures::try_join!(
            Deployment::plan(&aws, goal, observed, Some(bundle), self.allowances),
            inventory::find_function_problems(&aws, &live)
        )?;
        // A change may replace the function, and its verification looks again.
        if !deployment.has_changes() {
            inventory::check_no_function_problems(&aws, &function_problems)?;
        }
        self.plan.iter().try_for_each(|path| deployment.check_plan(path))?;
        let summary = deployment.run(Consent { yes: self.consent.yes || self.plan.is_some() }).await?;
        format.print(&summary, &summary)?;
        let (environment, name) = (&project.environment, &project.environment.name);
        if environment.tenants.is_empty() {
            note(format_args!("\nNobody can sign in yet: `chatticusctl tenant add ID --owner EMAIL --env {name}`"));
        }
        if environment.models.is_empty() {
            note(format_args!(
                "\nNo bot can answer until {} has `models`; docs/models.md shows how.",
                project.file.display()
            ));
        }
        // An earlier deploy may have created the tenants, and then failed its verification.
        let is_new = |id: &TenantId| is_first_release || summary.created_tenants.contains(id);
        let new_tenants =
            Vec::from_iter(environment.tenants.iter().map(|it| it.settings.clone()).filter(|it| is_new(&it.id)));
        let Some(first) = new_tenants.first() else { return Ok(()) };
        // A link is a credential, so it goes to a person's terminal and never to a log.
        if !is_interactive() {
            let (owner, id) = (&first.owner, &first.id);
            note(format_args!("\nFor a sign-in link: `chatticusctl user invite {owner} --tenant {id} --env {name}`"));
        } else {
            let admin = Admin::of(project).await?;
            let invitations = stream::iter(&new_tenants).map(|tenant| admin.invite(&tenant.id, &tenant.owner));
            // Fewer than a new account's ten function instances.
            invitations
                .buffered(4)
                .map_ok(|invitation| note(format_args!("\n{invitation}")))
                .try_collect::<()>()
                .await?;
        }
        Ok(())
    }
}
