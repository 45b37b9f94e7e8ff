//! Reading, recovering and deleting stacks.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::{Duration, SystemTime};

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{Stack, StackResourceSummary, TemplateStage};
use chatticus_stacks::config::Region;
use chatticus_stacks::names::ENVIRONMENT_TAG;
use chatticus_stacks::plan::{Live, LiveStack, STALLED, State};
use chatticus_stacks::stack::{StackName, keys};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use super::{Aws, Doing, is_scp_denial};
use crate::failure::refused;

/// CloudFormation throttles each account at around ten calls a second, after a burst.
const CALLS_PER_SECOND: NonZeroU32 = NonZeroU32::new(10).unwrap();
const BURST: NonZeroU32 = NonZeroU32::new(150).unwrap();

/// A certificate whose zone is not delegated would keep its stack waiting for three days.
const LONGEST_VALIDATION: Duration = Duration::from_mins(30);

pub struct CloudFormation {
    home: Client,
    us_east_1: Client,
    limiter: DefaultDirectRateLimiter,
}

/// The stacks that have a name of this environment.
#[derive(Default)]
pub struct Found {
    pub live: Live,
    /// Made by somebody else, or for another environment whose name starts the same. Never touched.
    pub foreign: BTreeSet<StackName>,
    /// Why the certificate's stack could not be read, if a service control policy denies CloudFormation in us-east-1.
    pub certificate_denial: Option<String>,
}

impl Found {
    /// For an environment with a domain.
    pub fn check_certificate_access(&self) -> anyhow::Result<()> {
        let Some(denial) = &self.certificate_denial else { return Ok(()) };
        Err(refused(
            format!("`domain` needs a certificate stack in us-east-1: {denial}"),
            "remove `domain` to use CloudFront's own address, or have the organization's service control policy allow \
             CloudFormation in us-east-1",
        ))
    }
}

impl Aws {
    /// The client for a stack's region, once the rate limit that all stacks share allows another call.
    pub(super) async fn cloudformation(&self, stack: &StackName) -> &Client {
        let service = self.cloudformation.get_or_init(|| {
            let home = Client::new(&self.config);
            let us_east_1 = match self.environment.region == Region::us_east_1() {
                true => home.clone(),
                false => {
                    Client::from_conf(home.config().to_builder().region(aws_config::Region::new("us-east-1")).build())
                }
            };
            CloudFormation {
                home,
                us_east_1,
                limiter: RateLimiter::direct(Quota::per_second(CALLS_PER_SECOND).allow_burst(BURST)),
            }
        });
        service.limiter.until_ready().await;
        if *stack == StackName::Certificate { &service.us_east_1 } else { &service.home }
    }

    /// One listing for all of them, so that the number of calls grows only by pages.
    pub async fn find_stacks(&self) -> anyhow::Result<Found> {
        let listing = async {
            let pages = self.cloudformation(&StackName::Api).await.describe_stacks().into_paginator().items();
            pages.send().try_collect().await.doing("list the stacks")
        };
        let is_away = self.environment.region != Region::us_east_1();
        let certificate_if = async |is_wanted: bool| match is_wanted && is_away {
            true => self.describe(&StackName::Certificate, &self.names.stack(&StackName::Certificate)).await,
            false => Ok(None),
        };
        let has_domain = self.environment.domain.is_some();
        let (stacks, mut certificate) = futures::join!(listing, certificate_if(has_domain));

        let mut found = Found::default();
        let is_at_home =
            |stack: &Stack| !is_away || stack.stack_name() != Some(&self.names.stack(&StackName::Certificate));
        stacks?.into_iter().filter(is_at_home).for_each(|stack| self.sort_into(&mut found, stack));
        let had_domain =
            found.live.get(&StackName::Edge).is_some_and(|edge| edge.parameters.contains_key(keys::CERTIFICATE));
        if had_domain && !has_domain {
            certificate = certificate_if(true).await;
        }
        match certificate {
            Err(error) if is_scp_denial(&error) => found.certificate_denial = Some(format!("{error:#}")),
            certificate => certificate?.into_iter().for_each(|stack| self.sort_into(&mut found, stack)),
        }
        Ok(found)
    }

    fn sort_into(&self, found: &mut Found, stack: Stack) {
        let Some(name) = stack.stack_name().and_then(|name| self.names.stack_named(name)) else { return };
        let tag = stack.tags().iter().find(|tag| tag.key() == Some(ENVIRONMENT_TAG)).and_then(|tag| tag.value());
        let owner = tag.map(str::to_owned);
        let live = live_stack(&name, stack);
        let is_ours = match owner {
            Some(owner) => owner == self.environment.name.as_str(),
            // A stack of ours that was rendered and deployed by hand has no tag.
            None => !name.is_extra() && live.outputs.contains_key(keys::FINGERPRINT),
        };
        let is_listed = self.environment.extra_stacks.iter().any(|extra| StackName::Extra(extra.name.clone()) == name);
        match live.state() {
            State::Gone => {}
            // It has no tags before its first change set runs, and nothing in it to harm.
            State::Empty if is_listed || !name.is_extra() => drop(found.live.insert(name, live)),
            _ if is_ours => drop(found.live.insert(name, live)),
            _ => drop(found.foreign.insert(name)),
        }
    }

    async fn describe(&self, name: &StackName, name_or_id: &str) -> anyhow::Result<Option<Stack>> {
        match self.cloudformation(name).await.describe_stacks().stack_name(name_or_id).send().await {
            Err(error) if error.message().is_some_and(|message| message.contains("does not exist")) => Ok(None),
            reply => Ok(reply.doing(format_args!("read the stack {name}"))?.stacks.into_iter().flatten().next()),
        }
    }

    /// By id, which goes on working after a stack is deleted.
    pub async fn stack(&self, name: &StackName, id: &str) -> anyhow::Result<LiveStack> {
        let gone = || LiveStack { id: id.to_owned(), status: "DELETE_COMPLETE".to_owned(), ..LiveStack::default() };
        Ok(self.describe(name, id).await?.map_or_else(gone, |stack| live_stack(name, stack)))
    }

    pub async fn template(&self, name: &StackName, id: &str) -> anyhow::Result<String> {
        let request =
            self.cloudformation(name).await.get_template().stack_name(id).template_stage(TemplateStage::Original);
        Ok(request.send().await.doing(format_args!("read the template of {name}"))?.template_body.unwrap_or_default())
    }

    pub async fn resources(&self, name: &StackName, id: &str) -> anyhow::Result<Vec<StackResourceSummary>> {
        let pages = self.cloudformation(name).await.list_stack_resources().stack_name(id).into_paginator().items();
        pages.send().try_collect().await.doing(format_args!("list the resources of {name}"))
    }

    /// `abandoned` resources are left behind. Only a stack in DELETE_FAILED takes any.
    pub async fn delete_stack(&self, name: &StackName, id: &str, abandoned: Vec<String>) -> anyhow::Result<()> {
        let request = self.cloudformation(name).await.delete_stack().stack_name(id);
        let request = request.set_retain_resources(Some(abandoned).filter(|list| !list.is_empty()));
        request.send().await.doing(format_args!("delete the stack {name}")).map(drop)
    }

    pub async fn roll_back(&self, name: &StackName, id: &str) -> anyhow::Result<()> {
        let request = self.cloudformation(name).await.rollback_stack().stack_name(id);
        request.send().await.doing(format_args!("roll back the stack {name}")).map(drop)
    }

    pub async fn continue_rollback(&self, name: &StackName, id: &str, skipped: Vec<String>) -> anyhow::Result<()> {
        let request = self.cloudformation(name).await.continue_update_rollback().stack_name(id);
        let request = request.set_resources_to_skip(Some(skipped).filter(|list| !list.is_empty()));
        request.send().await.doing(format_args!("continue the rollback of {name}")).map(drop)
    }
}

fn live_stack(name: &StackName, stack: Stack) -> LiveStack {
    let age = stack
        .last_updated_time
        .or(stack.creation_time)
        .and_then(|time| SystemTime::try_from(time).ok()?.elapsed().ok());
    let status = match stack.stack_status.as_ref().map_or("", |status| status.as_str()) {
        "CREATE_IN_PROGRESS" if *name == StackName::Certificate && age > Some(LONGEST_VALIDATION) => STALLED.to_owned(),
        status => status.to_owned(),
    };
    let parameters = stack.parameters.into_iter().flatten();
    let outputs = stack.outputs.into_iter().flatten();
    LiveStack {
        id: stack.stack_id.unwrap_or_default(),
        status,
        changed_at: stack.last_updated_time.or(stack.creation_time).map(|time| time.to_string()).unwrap_or_default(),
        parameters: parameters
            .filter_map(|entry| Some((entry.parameter_key?, entry.parameter_value.unwrap_or_default())))
            .collect(),
        outputs: outputs
            .filter_map(|entry| Some((entry.output_key?, entry.output_value.unwrap_or_default())))
            .collect(),
        template: None,
    }
}
