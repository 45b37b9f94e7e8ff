//! What the operator can ask of the store.

use std::sync::Arc;

use chatticus_protocol::admin::{Code, Configured, Reply, Request, Tenant, TenantDetails, TenantRequest, User};
use chatticus_protocol::identity::{Email, TenantId};
use chatticus_protocol::settings::{Settings, Shared, TenantSettings};
use chatticus_protocol::validated::Invalid;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::plane::{ControlPlane, Member};
use crate::refusal::Refusal;
use crate::store::{EnvironmentRow, Purpose, Store};
use crate::{gateway, jobs, timer};

const OPERATOR_SESSION_SECONDS: u64 = 24 * 3600;

/// An [`Invalid`] or a [`Refusal`] anywhere below becomes a refusal.
pub fn handle(plane: &Arc<ControlPlane>, request: Request) -> BoxFuture<'_, anyhow::Result<Reply<Value>>> {
    Box::pin(answer(plane, request))
}

async fn answer(plane: &Arc<ControlPlane>, request: Request) -> anyhow::Result<Reply<Value>> {
    let outcome = match request {
        Request::Configure { settings_id, settings } => {
            configure(plane, settings_id, *settings).await.map(|it| json!(it))
        }
        Request::ListTenants => plane.store.tenants().await.map(|tenants| json!(tenants)),
        Request::RouterReport => gateway::report(&plane.store).await.map(|report| json!(report)),
        Request::Probe { id } => jobs::run_probe(plane, &id).await.map(|status| json!(status)),
        Request::OnTenant { tenant, request } => on_tenant(plane, &tenant, request).await,
    };
    match outcome.map_err(anyhow::Error::downcast::<Invalid>) {
        Ok(result) => Ok(Reply::Done(result)),
        Err(Ok(refusal)) => Ok(Reply::Refused { message: refusal.cause, hint: refusal.fix }),
        Err(Err(other)) => {
            Ok(Reply::Refused { message: other.downcast::<Refusal>()?.to_string(), hint: "see --help".to_owned() })
        }
    }
}

async fn configure(plane: &Arc<ControlPlane>, settings_id: String, settings: Settings) -> anyhow::Result<Configured> {
    let (store, Settings { shared, tenants }) = (&plane.store, settings);
    let Shared { schedules_id, models: previous_models, .. } = plane.settings().await?;
    let has_changed_models = previous_models != shared.models;
    let has_lost_schedules = schedules_id != shared.schedules_id;
    // The ids are written last, so that half-applied settings never look applied.
    store
        .set_environment(&EnvironmentRow { settings_id: None, shared: Shared { schedules_id, ..shared.clone() } })
        .await?;
    let created_tenants = store.save_tenants(tenants, |tenant| welcome_all(plane, tenant)).await?;
    if has_lost_schedules {
        let old = store
            .tenants()
            .await?
            .into_iter()
            .map(|tenant| tenant.settings.id)
            .filter(|id| !created_tenants.contains(id));
        let rebuilds = stream::iter(Vec::from_iter(old)).map(|id| async move { timer::rebuild(plane, &id).await });
        rebuilds.buffer_unordered(32).try_collect::<()>().await?;
    }
    store.set_environment(&EnvironmentRow { settings_id: Some(settings_id), shared }).await?;
    Ok(Configured { created_tenants, has_changed_models })
}

async fn welcome_all(plane: &Arc<ControlPlane>, tenant: TenantSettings) -> anyhow::Result<()> {
    for user in plane.store.users(&tenant.id).await? {
        Member { plane: plane.clone(), tenant: tenant.clone(), user }.welcome().await?;
    }
    Ok(())
}

async fn on_tenant(plane: &Arc<ControlPlane>, id: &TenantId, request: TenantRequest) -> anyhow::Result<Value> {
    let store = &plane.store;
    let Some(tenant) = store.tenant(id).await? else {
        return match request {
            TenantRequest::Remove => Ok(json!(store.remove_some(id).await?)),
            _ => Err(Invalid::new(
                format!("there is no tenant `{id}`"),
                "`chatticusctl tenant list` shows those that there are",
            )
            .into()),
        };
    };
    let owner = Member { plane: plane.clone(), tenant: tenant.settings.clone(), user: tenant.settings.owner.clone() };
    let gives_access = matches!(
        request,
        TenantRequest::Invite { .. } | TenantRequest::OpenSession { .. } | TenantRequest::EnrolWorker { .. }
    );
    if gives_access && tenant.suspended {
        return Err(Invalid::new(
            format!("`{id}` is suspended"),
            format!("run `chatticusctl tenant resume {id}` first"),
        )
        .into());
    }
    Ok(match request {
        TenantRequest::Show => json!(details(store, tenant).await?),
        TenantRequest::SetSuspended { suspended } => {
            store.set_suspended(id, suspended).await?;
            json!(timer::rebuild(plane, id).await?)
        }
        TenantRequest::Invite { user } => {
            let invited = Member { user, ..owner };
            let (code, ..) = futures::try_join!(
                invited.new_code(Purpose::SignIn, None),
                store.add_user(id, &invited.user),
                invited.welcome()
            )?;
            json!(code)
        }
        TenantRequest::OpenSession { user } => {
            let code = store.open_session(id, member(owner, user).await?.user, OPERATOR_SESSION_SECONDS).await?;
            json!(Code { url: plane.settings().await?.public_url, code, valid_for_seconds: OPERATOR_SESSION_SECONDS })
        }
        TenantRequest::SignOut { user } => {
            json!(store.sign_out_everywhere(id, &member(owner, Some(user)).await?.user).await?)
        }
        TenantRequest::EnrolWorker { user, download } => {
            json!(member(owner, user).await?.new_code(Purpose::Enrolment, download).await?)
        }
        TenantRequest::RevokeWorker { worker_id } => json!(store.revoke_worker(id, &worker_id).await?),
        TenantRequest::Usage { month } => json!(owner.statement(month.as_deref()).await?),
        TenantRequest::Credit { id, usd } => json!(owner.add_credits(&id, usd).await?),
        TenantRequest::Export { cursor } => json!(store.export(id, cursor).await?),
        TenantRequest::BeginImport { export_id, has_files } => {
            json!(store.begin_import(id, export_id, has_files).await?)
        }
        TenantRequest::Import { rows } => json!(store.import(id, rows).await?),
        TenantRequest::EndImport => {
            for user in store.users(id).await? {
                Member { user, ..owner.clone() }.mend_channels().await?;
            }
            futures::try_join!(welcome_all(plane, tenant.settings), timer::rebuild(plane, id))?;
            json!(store.end_import(id).await?)
        }
        TenantRequest::Remove => json!(store.remove_some(id).await?),
    })
}

async fn details(store: &Store, tenant: Tenant) -> anyhow::Result<TenantDetails> {
    let id = &tenant.settings.id;
    let (users, sessions, workers) = futures::try_join!(store.users(id), store.sessions(id), store.workers(id))?;
    let user = |email: Email| User { sessions: sessions.iter().filter(|session| session.user == email).count(), email };
    Ok(TenantDetails { users: users.into_iter().map(user).collect(), workers, tenant })
}

/// The owner, unless another user is named.
async fn member(owner: Member, user: Option<Email>) -> anyhow::Result<Member> {
    let (tenant, Some(user)) = (&owner.tenant.id, user) else { return Ok(owner) };
    if owner.plane.store.users(tenant).await?.contains(&user) {
        return Ok(Member { user, ..owner });
    }
    Err(Invalid::new(
        format!("{user} is not a user of `{tenant}`"),
        "`user list` shows its users, and `user invite` adds one",
    )
    .into())
}
