//! `tenant add`: the file, then the stack, then the record, then the link. Each step is safe to repeat.

use chatticus_protocol::admin::Tenant;
use chatticus_protocol::identity::{Email, Slug, TenantId};
use chatticus_protocol::settings::Policy;
use chatticus_stacks::config::Edit;
use chatticus_stacks::plan::{Goal, Scope};
use chatticus_stacks::release::Computer;
use serde_json::{Value, json};

use super::super::admin::{Admin, Backend};
use crate::deploy::observe::Observed;
use crate::deploy::review::Allowances;
use crate::deploy::{Deployment, Gated, inventory};
use crate::failure::{bad_input, refused};
use crate::output::Format;
use crate::project::{Choice, Project};
use crate::prompt::Consent;

#[derive(clap::Args)]
pub struct Args {
    /// It keys everything of the tenant, and never changes
    id: TenantId,
    #[command(flatten)]
    environment: Choice,
    /// The first user
    #[arg(long, value_name = "EMAIL")]
    owner: Email,
    /// Another name for the tenant, which can change [default: the id]
    #[arg(long)]
    slug: Option<Slug>,
    /// US dollars a month for models [default: 20]
    #[arg(long, value_name = "USD")]
    allowance: Option<serde_json::Number>,
    /// Hours a month of cloud computers [default: 100]
    #[arg(long, value_name = "HOURS")]
    computer_hours: Option<u32>,
    /// The computer's CPU, where 1024 is one vCPU [default: the environment's]
    #[arg(long)]
    cpu: Option<u32>,
    /// The computer's memory in MiB [default: the environment's, or twice --cpu]
    #[arg(long)]
    memory: Option<u32>,
    /// prefer_warm, aws_only or local_only [default: the environment's]
    #[arg(long)]
    policy: Option<Policy>,
}

impl Args {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let project = self.environment.open()?;
        let wanted = with_entry(&project, &self.id, self.entry())?;
        if project.environment.tenant(&self.id).is_some_and(|listed| !self.describes(listed)) {
            let cause =
                format!("`{}` is already in {}, with another owner or other settings", self.id, project.file.display());
            return Err(bad_input(cause, "choose another id, or edit its entry there and deploy"));
        }
        let admin = provision(wanted, &self.id, &self.owner).await?;
        let invitation = admin.invite(&self.id, &self.owner).await?;
        format.print(&invitation, format_args!("{} is ready. {invitation}", self.id))
    }

    fn entry(&self) -> Value {
        let given = |mut object: Value| {
            object.as_object_mut()?.retain(|_, value| !value.is_null());
            Some(object).filter(|object| *object != json!({}))
        };
        let computer = given(json!({ "cpu": self.cpu, "memory": self.memory, "policy": self.policy }));
        let entry = json!({
            "id": self.id,
            "slug": self.slug,
            "owner": self.owner,
            "monthly_allowance_usd": self.allowance,
            "monthly_computer_hours": self.computer_hours,
            "computer": computer,
        });
        given(entry).unwrap_or_default()
    }

    /// Whether everything that was given agrees with the file, as it does when an add is run again.
    fn describes(&self, listed: &chatticus_stacks::config::Tenant) -> bool {
        fn agrees(given: &Value, listed: &Value) -> bool {
            match given {
                Value::Object(entries) => entries.iter().all(|(key, value)| agrees(value, &listed[key])),
                Value::Number(number) => number.as_f64() == listed.as_f64(),
                other => other == listed,
            }
        }
        agrees(&self.entry(), &listed.entry())
    }
}

/// The project as it will be once the tenant is listed. Nothing is written yet.
pub fn with_entry(project: &Project, id: &TenantId, entry: Value) -> anyhow::Result<Project> {
    if project.environment.tenant(id).is_some() { Ok(project.clone()) } else { project.edit(&Edit::Add(entry)) }
}

/// Saves the file once nothing speaks against the tenant, and brings up its stack and its record.
pub async fn provision(project: Project, id: &TenantId, owner: &Email) -> anyhow::Result<Admin> {
    let admin = Admin::of(project).await?;
    // A tenant that has left the file still has its data, which must not fall to somebody else by a slip.
    let tenants = admin.records().await?;
    if let Some(tenant) = tenants.iter().find(|tenant| tenant.settings.id == *id && tenant.settings.owner != *owner) {
        let cause = format!("`{id}` already exists, and belongs to {}", tenant.settings.owner);
        return Err(bad_input(cause, "`tenant remove` that one first, or keep the two apart by id or by environment"));
    }
    let slug = admin.project.environment.tenant(id).map(|listed| &listed.settings.slug);
    slug.iter().try_for_each(|slug| check_slug(&tenants, id, slug))?;
    admin.project.save()?;
    converge(&admin, &admin.project, Some(id)).await?;
    Ok(admin)
}

pub fn check_slug(records: &[Tenant], id: &TenantId, slug: &Slug) -> anyhow::Result<()> {
    if records.iter().any(|other| other.settings.id != *id && other.settings.id.as_str() == slug.as_str()) {
        return Err(bad_input(format!("`{slug}` is the id of another tenant"), "choose another slug"));
    }
    Ok(())
}

/// Stores the file's settings and records, after deploying one tenant's stack or none. No other stack is touched.
pub async fn converge(admin: &Admin, project: &Project, tenant: Option<&TenantId>) -> anyhow::Result<()> {
    let environment = &project.environment;
    let aws = match &admin.backend {
        Backend::Aws { aws, .. } => &aws.with_environment(environment),
        Backend::Dev(_, running) => return running.configure(environment).await.map(drop),
    };
    let stack = tenant
        .and_then(|id| environment.tenant(id))
        .map(|tenant| chatticus_stacks::render::tenant(environment, tenant));
    let gated = Gated::check(project, stack.into_iter().collect::<Result<_, _>>()?)?;
    // The file's models are stored with the tenants.
    let (observed, ()) = futures::try_join!(Observed::at_rest(aws), inventory::check_secrets(aws))?;
    let release = observed.current_release(aws).await?;
    if let Computer::Built { architecture, .. } = release.computer
        && tenant.is_some()
        && architecture != environment.computer.architecture
    {
        let cause = format!("`computer.architecture` has changed, and the deployed image is for {architecture}");
        return Err(refused(cause, format!("run `chatticusctl deploy --env {}`", environment.name)));
    }
    let goal = Goal { scope: Scope::Tenants, ..observed.goal(aws, gated, release) };
    Deployment::plan(aws, goal, observed, None, Allowances::default()).await?.run(Consent { yes: true }).await.map(drop)
}
