//! `diagnose`: the last failure, from what AWS still knows of it.

use chatticus_stacks::plan::LiveStack;
use chatticus_stacks::stack::StackName;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use crate::aws::Aws;
use crate::aws::events::Mark;
use crate::deploy::diagnosis;
use crate::deploy::front_door::FrontDoor;
use crate::deploy::observe::{self, Observed, PARALLEL_STACKS};
use crate::output::{Format, printable};
use crate::project::Choice;

const DEPLOY_AGAIN: &str = "remove the cause and deploy again; the deploy recovers the stack by itself";
const UNDONE: &str = "nothing, if you have given up that change: it was undone, and is shown until the stack's next update. \
                      Otherwise,";

#[derive(Serialize)]
struct Diagnosis {
    /// A stack, or the front door.
    place: String,
    status: String,
    at: Option<String>,
    cause: String,
    next_step: String,
}

pub async fn run(choice: &Choice, format: Format) -> anyhow::Result<()> {
    let aws = &super::connect(choice).await?;
    let observed = Observed::read(aws).await?;
    let live = &observed.found.live;
    let of_stacks = stream::iter(live).map(|(name, stack)| of_stack(aws, name, stack)).buffered(PARALLEL_STACKS);
    let mut failures: Vec<Diagnosis> = of_stacks.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
    // The newest first. A change set that failed has no time here, and is newer than its stack's last operation.
    failures.sort_by_key(|failure| failure.at.clone().map(std::cmp::Reverse));
    if let Some(front_door) = FrontDoor::of(aws, live) {
        let problems = front_door.look().await.failures();
        failures.extend(
            (!problems.is_empty()).then(|| Diagnosis {
                place: "the front door".to_owned(),
                status: "failing".to_owned(),
                at: None,
                cause: problems.join("\n  "),
                next_step:
                    "`logs` shows what the functions say, and `rollback` returns to the last release that worked"
                        .to_owned(),
            }),
        );
    }
    failures.extend(observed.history.verification_error.as_deref().map(|error| Diagnosis {
        place: "the last verification".to_owned(),
        status: "not passed".to_owned(),
        at: None,
        cause: printable(error),
        next_step: "`doctor` tries each model; remove the cause and deploy again".to_owned(),
    }));
    let progress = observed.progress();
    failures.iter_mut().for_each(|failure| failure.cause = progress.redact(&failure.cause));

    let paragraphs = failures.iter().map(|Diagnosis { place, status, at, cause, next_step }| {
        let at = at.as_ref().map(|time| format!(" at {time}")).unwrap_or_default();
        format!("{place}: {status}{at}\n  {cause}\n  next: {next_step}")
    });
    let text = match (failures.is_empty(), FrontDoor::of(aws, live)) {
        (false, _) => paragraphs.collect::<Vec<_>>().join("\n\n"),
        (true, Some(_)) => "Nothing has failed.".to_owned(),
        (true, None) => observe::how_far(aws, live),
    };
    format.print(&serde_json::json!({ "failures": failures }), text)
}

async fn of_stack(aws: &Aws, name: &StackName, stack: &LiveStack) -> anyhow::Result<Option<Diagnosis>> {
    let (status, at, cause) = if let Some(cause) = aws.change_set_failure(name, &stack.id).await? {
        ("its change set failed".to_owned(), None, cause)
    } else if stack.status.contains("ROLLBACK") || stack.state().is_stuck() {
        let events = aws.events_after(name, &stack.id, &Mark::START_OF_LAST_OPERATION).await?;
        let cause = diagnosis::root_cause(aws, name, stack, &events).await;
        (stack.status.clone(), events.last().map(|event| event.time.clone()), cause)
    } else {
        return Ok(None);
    };
    let advice = diagnosis::advice(&cause).unwrap_or(DEPLOY_AGAIN);
    let next_step = if status == "UPDATE_ROLLBACK_COMPLETE" { format!("{UNDONE} {advice}") } else { advice.to_owned() };
    Ok(Some(Diagnosis { place: name.to_string(), status, at, cause, next_step }))
}
