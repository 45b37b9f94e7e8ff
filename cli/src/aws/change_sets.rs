//! Making, reading, running and discarding change sets.

use anyhow::{Context, bail};
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::operation::create_change_set::builders::CreateChangeSetFluentBuilder;
use aws_sdk_cloudformation::operation::describe_change_set::DescribeChangeSetOutput;
use aws_sdk_cloudformation::types::{
    self, Capability, ChangeAction, ChangeSetStatus, ChangeSetType, DeploymentMode, ExecutionStatus, Parameter, Tag,
};
use chatticus_stacks::names::ENVIRONMENT_TAG;
use chatticus_stacks::plan::{Effect, Parameters, Replacement, ResourceChange, Value};
use chatticus_stacks::release::Digest;
use chatticus_stacks::stack::{Stack, StackName};

use super::poll::Poll;
use super::{Aws, Doing};

const NO_CHANGES: [&str; 2] = ["didn't contain changes", "No updates are to be performed"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Create,
    Update,
    /// Compares with the resources themselves, and not with the last template.
    RevertDrift,
}

pub struct ChangeSet {
    stack: StackName,
    arn: String,
    pub stack_id: String,
    pub changes: Vec<ResourceChange>,
}

impl ChangeSet {
    pub fn adopts(&self) -> bool {
        self.changes.iter().any(|change| change.effect == Effect::Adopt)
    }
}

impl Aws {
    /// Nothing if CloudFormation finds nothing to change. A large template must be in the artifacts bucket by now.
    pub async fn change_set(
        &self,
        stack: &Stack,
        parameters: &Parameters,
        kind: Kind,
    ) -> anyhow::Result<Option<ChangeSet>> {
        let request = self.change_set_request(stack, parameters, kind).await?;
        match self.submit(stack, request.clone()).await? {
            // What a drift-aware change set with nothing to do looks like is not documented. This is one possibility.
            Some(empty) if kind == Kind::RevertDrift && empty.changes.is_empty() => {
                self.discard(&empty).await.map(|()| None)
            }
            // Validation has passed. Run again as the stack starts, it can take an adopted name for a clash.
            Some(adoption) if adoption.adopts() => {
                self.discard(&adoption).await?;
                self.submit(stack, request.disable_validation(true)).await
            }
            change_set => Ok(change_set),
        }
    }

    async fn submit(&self, stack: &Stack, request: CreateChangeSetFluentBuilder) -> anyhow::Result<Option<ChangeSet>> {
        let change_set_name = format!("chatticusctl-{:016x}", rand::random::<u64>());
        let is_our_own = |message: &str| message.contains(&change_set_name) && message.contains("already exists");
        match request.change_set_name(&change_set_name).client_token(&change_set_name).send().await {
            // The name is ours alone, so this is our own request, sent again after its reply was lost.
            Err(error) if error.message().is_some_and(is_our_own) => {}
            reply => drop(reply.doing("make a change set")?),
        }

        let mut poll = Poll::new();
        let mut page = loop {
            let page = poll.next(async || self.describe_change_set(&stack.name, &change_set_name, None).await).await?;
            if !matches!(page.status, Some(ChangeSetStatus::CreatePending | ChangeSetStatus::CreateInProgress)) {
                break page;
            }
        };
        let (arn, stack_id) = (page.change_set_id.take().unwrap_or_default(), page.stack_id.take().unwrap_or_default());
        let mut change_set = ChangeSet { stack: stack.name.clone(), arn, stack_id, changes: Vec::new() };
        if page.status != Some(ChangeSetStatus::CreateComplete) {
            let reason = page.status_reason.unwrap_or_default();
            if NO_CHANGES.iter().any(|text| reason.contains(text)) {
                self.discard(&change_set).await?;
                return Ok(None);
            }
            let details = self.validation_failures(&stack.name, &change_set.stack_id, Some(&change_set.arn)).await;
            // It stays for `diagnose` to read, until the stack's next update removes it.
            bail!("{}", details.unwrap_or(reason));
        }
        loop {
            let changes = page.changes.into_iter().flatten().filter_map(|change| change.resource_change);
            change_set.changes.extend(changes.map(resource_change));
            let Some(token) = page.next_token else { return Ok(Some(change_set)) };
            page = self.describe_change_set(&stack.name, &change_set.arn, Some(token)).await?;
        }
    }

    async fn change_set_request(
        &self,
        stack: &Stack,
        parameters: &Parameters,
        kind: Kind,
    ) -> anyhow::Result<CreateChangeSetFluentBuilder> {
        let mut request = self.cloudformation(&stack.name).await.create_change_set();
        request = request.stack_name(self.names.stack(&stack.name));
        request = request.capabilities(Capability::CapabilityIam);
        request = match &stack.name {
            StackName::Extra(_) | StackName::Guardrails => request.capabilities(Capability::CapabilityNamedIam),
            // Their tables and buckets outlive them, and a new stack takes those over.
            StackName::Data | StackName::Tenant(_) if kind != Kind::RevertDrift => {
                request.import_existing_resources(true)
            }
            _ => request,
        };
        request = match stack.is_large() {
            true => request.template_url(self.artifacts().url(&Digest::of(&stack.body).key())),
            false => request.template_body(&stack.body),
        };
        request = match kind {
            Kind::Create => {
                let tag = Tag::builder().key(ENVIRONMENT_TAG).value(self.environment.name.as_str());
                request.change_set_type(ChangeSetType::Create).tags(tag.build())
            }
            Kind::Update => request.change_set_type(ChangeSetType::Update),
            Kind::RevertDrift => {
                request.change_set_type(ChangeSetType::Update).deployment_mode(DeploymentMode::RevertDrift)
            }
        };
        for (key, value) in parameters {
            let value = match value {
                Value::Known(value) => value,
                Value::Secret(key) => key.reveal().context("the edge key was not read")?,
                Value::Pending(source) => bail!("its parameter {key} comes from the stack {source}, which is not up"),
            };
            request = request.parameters(Parameter::builder().parameter_key(key).parameter_value(value).build());
        }
        Ok(request)
    }

    /// Without IncludePropertyValues, which can leave out a whole changed resource.
    async fn describe_change_set(
        &self,
        stack: &StackName,
        name: &str,
        page: Option<String>,
    ) -> anyhow::Result<DescribeChangeSetOutput> {
        let request = self.cloudformation(stack).await.describe_change_set().stack_name(self.names.stack(stack));
        request.change_set_name(name).set_next_token(page).send().await.doing("read the change set")
    }

    /// Why the newest change set failed, if it did.
    pub async fn change_set_failure(&self, name: &StackName, id: &str) -> anyhow::Result<Option<String>> {
        let pages = self
            .cloudformation(name)
            .await
            .list_change_sets()
            .stack_name(self.names.stack(name))
            .into_paginator()
            .items();
        let change_sets = pages.send().try_collect().await.doing(format_args!("list the change sets of {name}"))?;
        let newest = change_sets.into_iter().max_by_key(|change_set| change_set.creation_time);
        let Some(failed) = newest.filter(|newest| newest.status == Some(ChangeSetStatus::Failed)) else {
            return Ok(None);
        };
        let reason = failed.status_reason.unwrap_or_default();
        if NO_CHANGES.iter().any(|text| reason.contains(text)) {
            return Ok(None);
        }
        Ok(Some(self.validation_failures(name, id, failed.change_set_id.as_deref()).await.unwrap_or(reason)))
    }

    pub async fn execute(&self, change_set: &ChangeSet) -> anyhow::Result<()> {
        let request =
            self.cloudformation(&change_set.stack).await.execute_change_set().stack_name(&change_set.stack_id);
        let reply = request
            .change_set_name(&change_set.arn)
            .disable_rollback(false)
            .client_request_token(format!("chatticusctl-{:016x}", rand::random::<u64>()))
            .send()
            .await;
        let Err(error) = reply.doing("run the change set") else { return Ok(()) };
        // When a reply is lost, the retry is refused because the first try worked.
        match self.describe_change_set(&change_set.stack, &change_set.arn, None).await.map(|page| page.execution_status)
        {
            Ok(Some(
                ExecutionStatus::ExecuteInProgress | ExecutionStatus::ExecuteComplete | ExecutionStatus::ExecuteFailed,
            )) => Ok(()),
            _ => Err(error),
        }
    }

    pub async fn discard(&self, change_set: &ChangeSet) -> anyhow::Result<()> {
        let request = self.cloudformation(&change_set.stack).await.delete_change_set().stack_name(&change_set.stack_id);
        match request.change_set_name(&change_set.arn).send().await {
            Err(error) if error.code() == Some("ChangeSetNotFound") => Ok(()),
            reply => reply.doing("delete the change set").map(drop),
        }
    }
}

fn resource_change(change: types::ResourceChange) -> ResourceChange {
    let replacement = match (&change.action, &change.replacement) {
        (_, Some(types::Replacement::True)) => Replacement::Yes,
        (Some(ChangeAction::Dynamic), _) | (_, Some(types::Replacement::Conditional)) => Replacement::Maybe,
        _ => Replacement::No,
    };
    let effect = match change.action {
        Some(ChangeAction::Add) => Effect::Add,
        Some(ChangeAction::Import) => Effect::Adopt,
        Some(ChangeAction::Remove) => Effect::Remove,
        _ => Effect::Modify,
    };
    let (resource, kind) = (change.logical_resource_id.unwrap_or_default(), change.resource_type.unwrap_or_default());
    ResourceChange::new(&resource, &kind, effect, replacement)
}
