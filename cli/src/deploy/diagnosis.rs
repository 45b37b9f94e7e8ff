//! Finds why an operation failed, and what to do about it.

use chatticus_stacks::plan::{LiveStack, STALLED};
use chatticus_stacks::stack::StackName;

use super::progress::Progress;
use crate::aws::events::Event;
use crate::aws::{Aws, SCP_HINT, SCP_MARKER};
use crate::failure::{Failure, Unfinished};

/// Words that AWS puts in a reason, and the next step for them.
const KNOWN_ERRORS: &[(&str, &str)] = &[
    (SCP_MARKER, SCP_HINT),
    (
        "must be verified before you can add new CloudFront",
        "AWS holds CloudFront back from some new accounts. Ask AWS Support to verify yours, quoting this error, and \
         deploy again: the other stacks stay as they are",
    ),
    ("CNAMEAlreadyExists", "another distribution has this domain. Remove it there, or choose another name"),
    ("CNAMEs you provided are already associated", "another distribution has this domain. Remove it there"),
    (
        "Tried to create resource record set",
        "the zone already has a record with this name. Delete it, or choose another name",
    ),
    ("is not permitted in zone", "`domain.name` must be inside the zone that `hosted_zone_id` names"),
    (
        "has not been validated",
        "check that the domain's NS records point at the zone that `hosted_zone_id` names, and deploy again",
    ),
    ("No hosted zone found", "`hosted_zone_id` must name a public zone in this account"),
    ("Unable to assume the service linked role", "ECS has only just made its role in this account. Deploy again"),
    (
        "maximum number of VPCs",
        "the region has no VPC to spare. Delete an unused one, or raise the quota in Service Quotas",
    ),
    ("maximum number of internet gateways", "delete an unused VPC, or raise the quota in Service Quotas"),
    ("Docker is required to invoke", "the emulator does not run image functions: use `package: zip` in the sandbox"),
    ("_IN_PROGRESS", "another deploy is at work on this stack. Run this again: it waits for that one"),
    ("ChangeSetNotFound", "another deploy got to this stack first. Run this again"),
    ("cannot be created again", "another deploy got to this stack first. Run this again"),
    ("InvalidChangeSetStatus", "another deploy got to this stack first. Run this again"),
    ("already exists", "something outside this stack has that name. Rename one of the two, or delete the other"),
    ("not authorized to perform", "use credentials that may do this; docs/deploy.md lists what a deploy needs"),
];

pub fn advice(reason: &str) -> Option<&'static str> {
    KNOWN_ERRORS.iter().find(|(words, _)| reason.contains(words)).map(|(_, advice)| *advice)
}

/// The first resource that failed by itself. The others were only cancelled because of it.
pub async fn root_cause(aws: &Aws, name: &StackName, stack: &LiveStack, events: &[Event]) -> String {
    if stack.status == STALLED {
        return "the certificate has not been validated in 30 minutes".to_owned();
    }
    let of_resource = events.iter().find(|event| !event.is_of_stack && event.is_own_failure());
    let of_stack = || {
        events.iter().find(|event| event.is_of_stack && !event.reason.is_empty() && event.reason != "User Initiated")
    };
    let cause = match of_resource {
        Some(event) => format!("{} ({}): {}", event.resource, event.resource_type, event.reason),
        None => of_stack().map_or_else(|| "the operation was cancelled".to_owned(), |event| event.reason.clone()),
    };
    if cause.contains("EarlyValidation") || cause.contains("DescribeEvents") {
        return aws.validation_failures(name, &stack.id, None).await.unwrap_or(cause);
    }
    cause
}

/// Prints the next step now, so that the cause itself is the last thing on the screen.
pub fn with_advice(error: anyhow::Error, progress: &Progress) -> anyhow::Error {
    let cause = progress.redact(&format!("{error:#}"));
    let hint = error.downcast_ref::<Failure>().map(|failure| failure.hint.as_str()).or_else(|| advice(&cause));
    hint.inspect(|hint| crate::output::note(format_args!("hint: {hint}")));
    Unfinished { cause: cause.clone(), result: serde_json::json!({ "hint": hint }) }.into()
}
