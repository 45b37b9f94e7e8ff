//! What belongs to the whole account, and so to no stack.

use aws_sdk_iam::Client;
use aws_sdk_iam::error::ProvideErrorMetadata;

use super::{Aws, Doing, skip_scp_denial};
use crate::output::note;

const GITHUB_ISSUER: &str = "token.actions.githubusercontent.com";

impl Aws {
    /// Without this role, an account's first cluster fails to create.
    pub async fn ensure_ecs_service_role(&self) -> anyhow::Result<()> {
        match self.client(Client::new).create_service_linked_role().aws_service_name("ecs.amazonaws.com").send().await {
            Err(error) if matches!(error.code(), Some("InvalidInput" | "EntityAlreadyExists")) => Ok(()),
            reply => reply.doing("create the service-linked role of ECS").map(drop),
        }
    }

    pub async fn has_ecs_service_role(&self) -> anyhow::Result<bool> {
        match self.client(Client::new).get_role().role_name("AWSServiceRoleForECS").send().await {
            Err(error) if error.code() == Some("NoSuchEntity") => Ok(false),
            reply => reply.doing("look for the service-linked role of ECS").map(|_| true),
        }
    }

    /// An account can have only one, so no environment may own it.
    /// Nothing else depends on it, so a service control policy that denies it does not stop the deploy.
    pub async fn ensure_github_provider(&self) -> anyhow::Result<()> {
        if skip_scp_denial(self.create_github_provider().await)?.is_none() {
            note(format_args!(
                "warning: GitHub Actions cannot sign in unless the account has that provider. Once the policy allows it: \
                 aws iam create-open-id-connect-provider --url https://{GITHUB_ISSUER} --client-id-list sts.amazonaws.com"
            ));
        }
        Ok(())
    }

    async fn create_github_provider(&self) -> anyhow::Result<()> {
        let request =
            self.client(Client::new).create_open_id_connect_provider().url(format!("https://{GITHUB_ISSUER}"));
        match request.client_id_list("sts.amazonaws.com").send().await {
            Err(error) if error.code() == Some("EntityAlreadyExists") => Ok(()),
            reply => reply.doing("create the OIDC provider for GitHub").map(drop),
        }
    }

    /// How many function instances may run at once, apart from those that other functions have reserved.
    pub async fn lambda_concurrency(&self) -> anyhow::Result<i32> {
        let reply = self.client(aws_sdk_lambda::Client::new).get_account_settings().send().await;
        let limit = reply.doing("read the limits of Lambda")?.account_limit;
        Ok(limit.map_or(0, |limit| limit.unreserved_concurrent_executions.unwrap_or(limit.concurrent_executions)))
    }
}
