//! What outlives an environment's stacks: its tables, its users' files and its secrets.

use chatticus_protocol::tables;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};

use crate::aws::buckets::PARALLEL_REQUESTS;
use crate::aws::{Aws, skip_scp_denial};

pub struct Leftovers {
    tables: Vec<String>,
    buckets: Vec<String>,
    secrets: Vec<String>,
    /// The kinds of resource that a service control policy keeps from being listed, and so from being deleted.
    pub unlisted_kinds: Vec<&'static str>,
}

impl Leftovers {
    pub async fn find(aws: &Aws) -> anyhow::Result<Self> {
        let tables = try_join_all(tables::ALL.map(async |table| aws.table(&aws.names.table(table)).await));
        let (tables, buckets, secrets) = futures::join!(tables, buckets(aws), aws.secrets());
        let (tables, buckets, secrets) =
            (skip_scp_denial(tables)?, skip_scp_denial(buckets)?, skip_scp_denial(secrets)?);
        let denials = [("tables", tables.is_none()), ("buckets", buckets.is_none()), ("secrets", secrets.is_none())];
        Ok(Self {
            tables: tables.into_iter().flatten().filter_map(|table| table?.table_name).collect(),
            buckets: buckets.unwrap_or_default(),
            secrets: secrets.into_iter().flatten().map(|secret| secret.name).collect(),
            unlisted_kinds: denials.into_iter().filter_map(|(kind, is_denied)| is_denied.then_some(kind)).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.lines().is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let kinds = [("table", &self.tables), ("bucket", &self.buckets), ("secret", &self.secrets)];
        kinds.into_iter().flat_map(|(kind, names)| names.iter().map(move |name| format!("{kind} {name}"))).collect()
    }

    pub async fn destroy(&self, aws: &Aws) -> anyhow::Result<()> {
        try_join_all(self.tables.iter().map(|table| aws.destroy_table(table))).await?;
        let buckets = stream::iter(&self.buckets).map(async |bucket| aws.bucket(bucket.clone()).destroy().await);
        buckets.buffer_unordered(PARALLEL_REQUESTS).try_collect::<()>().await?;
        for secret in &self.secrets {
            aws.delete_secret(secret).await?;
        }
        Ok(())
    }
}

async fn buckets(aws: &Aws) -> anyhow::Result<Vec<String>> {
    let mut names = aws.bucket_names().await?;
    names.retain(|name| *name == aws.names.attachments_bucket() || aws.names.is_workspace_bucket(name));
    Ok(names)
}
