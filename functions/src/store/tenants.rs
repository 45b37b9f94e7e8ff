//! Tenants, the directory that lists them, and their users.

use std::collections::HashMap;

use chatticus_protocol::admin::Tenant;
use chatticus_protocol::identity::{Email, TenantId};
use chatticus_protocol::settings::{Policy, TenantSettings, Usd};
use chatticus_protocol::sha256_hex;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Store;
use super::environment::ENVIRONMENT_PARTITION;
use super::rows::{PARALLEL_WRITES, RowKey};

pub(super) const RECORD: &str = "tenant";
pub(super) const USER_PREFIX: &str = "user#";

#[derive(Serialize, Deserialize)]
struct DirectoryEntry {
    id: TenantId,
    /// Of the settings that the record holds. Absent while they are being written.
    settings_hash: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct User {
    email: Email,
}

pub(super) fn record_key(tenant: &TenantId) -> RowKey {
    RowKey::new(tenant, RECORD)
}

pub(super) fn directory_key(tenant: &str) -> RowKey {
    RowKey::new(ENVIRONMENT_PARTITION, format!("tenant#{tenant}"))
}

/// Probes are metered like any other job, but against no household.
fn build_probe_tenant() -> anyhow::Result<Tenant> {
    let settings = TenantSettings {
        id: TenantId::probe(),
        slug: TenantId::probe().as_str().parse()?,
        owner: "probe@chatticus.invalid".parse()?,
        monthly_allowance_usd: Usd::whole(10),
        monthly_computer_hours: 0,
        policy: Policy::LocalOnly,
        workspace_bucket: String::new(),
    };
    Ok(Tenant { settings, suspended: false })
}

impl Store {
    pub async fn tenant(&self, id: &TenantId) -> anyhow::Result<Option<Tenant>> {
        if *id == TenantId::probe() {
            return build_probe_tenant().map(Some);
        }
        self.get(&self.tables.registry, &record_key(id)).await
    }

    pub async fn tenants(&self) -> anyhow::Result<Vec<Tenant>> {
        let directory: Vec<DirectoryEntry> = self.list(&self.tables.registry, &directory_key("")).await?;
        let records =
            stream::iter(directory).map(|entry| async move { self.tenant(&entry.id).await }).buffered(PARALLEL_WRITES);
        Ok(records.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// Writes the records that differ, has `furnish` finish each of those, and returns the tenants that are new.
    pub async fn save_tenants<F: Future<Output = anyhow::Result<()>>>(
        &self,
        tenants: Vec<TenantSettings>,
        furnish: impl Fn(TenantSettings) -> F,
    ) -> anyhow::Result<Vec<TenantId>> {
        let directory: Vec<DirectoryEntry> = self.list(&self.tables.registry, &directory_key("")).await?;
        let saved: HashMap<_, _> = directory.into_iter().map(|entry| (entry.id, entry.settings_hash)).collect();
        let mut saves = Vec::new();
        for tenant in tenants {
            let hash = Some(sha256_hex(serde_json::to_vec(&tenant)?));
            if saved.get(&tenant.id) != Some(&hash) {
                saves.push(self.save_tenant(furnish(tenant.clone()), tenant, hash));
            }
        }
        Ok(stream::iter(saves).buffered(PARALLEL_WRITES).try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    async fn save_tenant(
        &self,
        furnishing: impl Future<Output = anyhow::Result<()>>,
        tenant: TenantSettings,
        settings_hash: Option<String>,
    ) -> anyhow::Result<Option<TenantId>> {
        // The entry comes first, so that no record exists that a listing would miss.
        let (key, entry) =
            (directory_key(tenant.id.as_str()), DirectoryEntry { id: tenant.id.clone(), settings_hash: None });
        self.put(&self.tables.registry, &key, &entry).await?;
        let is_new = self.upsert(&record_key(&tenant.id), &tenant).await?;
        self.add_user(&tenant.id, &tenant.owner).await?;
        furnishing.await?;
        self.put(&self.tables.registry, &key, &DirectoryEntry { settings_hash, ..entry }).await?;
        Ok(is_new.then_some(tenant.id))
    }

    pub async fn set_suspended(&self, tenant: &TenantId, suspended: bool) -> anyhow::Result<()> {
        self.update(&record_key(tenant), &json!({ "suspended": suspended })).await
    }

    pub async fn add_user(&self, tenant: &TenantId, email: &Email) -> anyhow::Result<()> {
        self.upsert(&RowKey::new(tenant, format!("{USER_PREFIX}{email}")), &User { email: email.clone() })
            .await
            .map(drop)
    }

    pub async fn users(&self, tenant: &TenantId) -> anyhow::Result<Vec<Email>> {
        let users: Vec<User> = self.list(&self.tables.registry, &RowKey::new(tenant, USER_PREFIX)).await?;
        Ok(users.into_iter().map(|user| user.email).collect())
    }
}
