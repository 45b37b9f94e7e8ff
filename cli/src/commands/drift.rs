//! `drift`: what was changed outside CloudFormation.

use std::process::ExitCode;

use aws_sdk_cloudformation::types::{PropertyDifference, StackResourceDrift};
use chatticus_stacks::plan::State;
use chatticus_stacks::stack::StackName;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;

use crate::deploy::inventory;
use crate::deploy::observe::{self, Observed, PARALLEL_STACKS};
use crate::deploy::progress::Progress;
use crate::output::{Format, note, printable};
use crate::project::Choice;

const HIDDEN: &str = "****";

#[derive(Serialize)]
struct Drift {
    stack: StackName,
    resource: String,
    /// `modified` or `deleted`.
    change: String,
    properties: Vec<Difference>,
}

#[derive(Serialize)]
struct Difference {
    path: String,
    expected: String,
    actual: String,
}

pub async fn run(choice: &Choice, format: Format) -> anyhow::Result<ExitCode> {
    let aws = &super::connect(choice).await?;
    let observed = Observed::at_rest(aws).await?;
    let (live, progress) = (&observed.found.live, observed.progress());
    if live.is_empty() {
        return Err(observe::not_deployed(aws));
    }
    let activity = progress.activity(format!("checking {} stacks for drift", live.len()));
    let detections = stream::iter(live).map(async |(name, stack)| match stack.state() {
        State::Ready => {
            aws.detect_drift(name, &stack.id).await.map(|detection| (name, detection.drifts, detection.gap))
        }
        _ => Ok((name, Vec::new(), Some(format!("it is in {}", stack.status)))),
    });
    let detections: Vec<_> = detections.buffered(PARALLEL_STACKS).try_collect().await?;
    drop(activity);

    let (mut drifts, mut gaps) = (Vec::new(), Vec::new());
    for (name, found, gap) in detections {
        drifts.extend(found.into_iter().map(|drift| Drift::new(name, drift, &progress)));
        gaps.extend(gap.map(|reason| format!("{name} was not fully checked: {reason}")));
    }
    let missing_stacks = inventory::find_missing_stacks(&aws.environment, &observed.found)?;
    let is_absent = |name: &StackName| live.get(name).is_none_or(|stack| stack.state() == State::Empty);
    let missing_stacks = Vec::from_iter(missing_stacks.into_iter().filter(is_absent));
    gaps.iter().for_each(|gap| note(format_args!("warning: {gap}")));
    let mut text: String = drifts.iter().map(Drift::lines).collect();
    text.extend(missing_stacks.iter().map(|name| format!("the stack {name} is missing, and a deploy creates it\n")));
    let has_drift = !drifts.is_empty() || !missing_stacks.is_empty();
    if !drifts.is_empty() {
        text +=
            "\nA deploy undoes drift only where the template changes too. Put these back, or adopt them in the config.";
    } else if !has_drift {
        text += "No drift in what CloudFormation could check.";
    }
    format.print(&json!({ "drifts": drifts, "missing_stacks": missing_stacks, "unchecked": gaps }), text.trim_end())?;
    Ok(ExitCode::from(u8::from(has_drift)))
}

impl Drift {
    fn new(stack: &StackName, drift: StackResourceDrift, progress: &Progress) -> Self {
        Self {
            stack: stack.clone(),
            resource: drift.logical_resource_id.unwrap_or_default(),
            change: drift.stack_resource_drift_status.map(|status| status.as_str().to_lowercase()).unwrap_or_default(),
            properties: drift
                .property_differences
                .into_iter()
                .flatten()
                .map(|found| Difference::new(found, progress))
                .collect(),
        }
    }

    fn lines(&self) -> String {
        let properties = self
            .properties
            .iter()
            .map(|it| printable(&format!("    {}: {} -> {}", it.path, it.expected, it.actual)) + "\n");
        format!("{}/{} was {}\n{}", self.stack, self.resource, self.change, properties.collect::<String>())
    }
}

impl Difference {
    /// CloudFormation masks a secret on the template's side only.
    fn new(difference: PropertyDifference, progress: &Progress) -> Self {
        let path = difference.property_path.unwrap_or_default();
        let [expected, actual] = [difference.expected_value, difference.actual_value]
            .map(|value| progress.redact(&value.unwrap_or_default()));
        if expected.contains(HIDDEN) || path.contains("OriginCustomHeaders") {
            return Self { path, expected: HIDDEN.to_owned(), actual: HIDDEN.to_owned() };
        }
        Self { path, expected, actual }
    }
}
