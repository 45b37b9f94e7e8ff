//! Routines. Each has one alarm, for its next firing, and the firing sets the one after.

use chatticus_protocol::chat::{Author, Post};
use chatticus_protocol::personal::{Routine, RoutineDraft};
use chatticus_protocol::text::{Id, Text, clip};
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::plane::Member;
use crate::platform::{Subject, Watch};
use crate::refusal::Refusal;
use crate::store::{Record, Stored, retrying};
use crate::{now_ms, secret};

const MAX_ROUTINES: usize = 100;
const MAX_CONSECUTIVE_FAILURES: u32 = 10;
/// Scheduler fires up to a minute late.
const LATE_MS: i64 = 90_000;

#[derive(Clone, Serialize, Deserialize)]
struct RoutineRow {
    id: Id,
    #[serde(flatten)]
    draft: RoutineDraft,
    /// Nothing while it is paused, or its tenant is suspended.
    watch: Option<Watch>,
}

impl Record for RoutineRow {
    const KIND: &str = "routine";
}

impl From<RoutineRow> for Routine {
    fn from(RoutineRow { id, draft, watch }: RoutineRow) -> Self {
        Self { id, draft, next_at: watch.map(|watch| watch.at) }
    }
}

/// A time of day that the clocks skip fires as soon as they have, and one that they repeat fires once.
fn next_firing(cron: &str, time_zone: &str, after: i64) -> Result<i64, Refusal> {
    let unknown_zone =
        |_| Refusal::unusable(format!("`{time_zone}` is not a time zone; use a name such as Europe/Paris"));
    let zone = TimeZone::get(time_zone).map_err(unknown_zone)?;
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .fixed_time_rule(FixedTimeRule::NoWildcard);
    let start = Timestamp::from_second(after.div_euclid(1000)).unwrap_or_default().to_zoned_datetime(zone);
    let next = parser.build().parse(cron).and_then(|cron| cron.find_next_occurrence(&start, false));
    let wrong = |_| {
        Refusal::unusable(format!(
            "`{cron}` never fires. Give five fields (minute, hour, day, month, weekday), such as `30 7 * * MON-FRI`"
        ))
    };
    Ok(next.map_err(wrong)?.timestamp().as_millisecond())
}

impl Member {
    pub async fn routines(&self) -> anyhow::Result<Vec<Routine>> {
        Ok(self.own().all::<RoutineRow>("").await?.into_iter().map(|routine| routine.row.into()).collect())
    }

    async fn routine(&self, id: &Id) -> anyhow::Result<Stored<RoutineRow>> {
        Ok(self.own().find(id.as_str()).await?.ok_or_else(|| Refusal::not_found("routine"))?)
    }

    /// Makes a routine, or with an id, changes that one.
    pub async fn save_routine(&self, id: Option<Id>, draft: RoutineDraft) -> anyhow::Result<Routine> {
        next_firing(&draft.cron, &draft.time_zone, now_ms())?;
        let (.., all) = futures::try_join!(self.bot(&draft.bot_id), self.channel(&draft.channel_id), self.routines())?;
        Refusal::unless_below(
            MAX_ROUTINES,
            all.len() - usize::from(id.is_some() && !all.is_empty()),
            "routines for one person",
        )?;
        retrying(|| async {
            let new_id = secret::new_id();
            let mut routine = match &id {
                Some(id) => self.routine(id).await?,
                None => self
                    .own()
                    .fresh(new_id.as_str(), RoutineRow { id: new_id.clone(), draft: draft.clone(), watch: None }),
            };
            routine.draft = draft.clone();
            self.schedule(routine, Some(now_ms())).await
        })
        .await
    }

    pub async fn delete_routine(&self, id: &Id) -> anyhow::Result<()> {
        retrying(|| async {
            let (routine, mut step) = (self.routine(id).await?, self.step());
            routine.watch.iter().for_each(|watch| step.unwatch(watch));
            step.writes.delete(&routine)?;
            step.commit().await
        })
        .await
    }

    /// Saves it with an alarm for its first firing after that time, or with none.
    async fn schedule(&self, mut routine: Stored<RoutineRow>, after: Option<i64>) -> anyhow::Result<Routine> {
        let (mut step, draft) = (self.step(), &routine.draft);
        let next = after
            .filter(|_| !draft.paused)
            .map(|after| next_firing(&draft.cron, &draft.time_zone, after))
            .transpose()?;
        routine.watch.iter().for_each(|watch| step.unwatch(watch));
        routine.watch = next.map(|at| step.watch(Subject::Routine(routine.id.clone()), at));
        step.writes.save(&routine)?;
        step.commit().await?;
        Ok(routine.row.into())
    }

    /// The firing's time is the post's idempotency key, so a second delivery posts nothing.
    pub async fn fire_routine(&self, id: &Id, alarm_at: i64) -> anyhow::Result<()> {
        retrying(|| async {
            let Some(routine) = self.own().find::<RoutineRow>(id.as_str()).await? else { return Ok(()) };
            let Some(due) = routine.watch.as_ref().map(|watch| watch.at).filter(|due| *due <= alarm_at) else {
                return Ok(());
            };
            if self.channel(&routine.draft.channel_id).await?.routine_turns.count_failures(id)
                >= MAX_CONSECUTIVE_FAILURES
            {
                return self.pause_failing_routine(routine).await;
            }
            let post = Post {
                text: Text::try_from(routine.draft.text.to_string()).map_err(anyhow::Error::msg)?,
                addressed_to_bot_id: Some(routine.draft.bot_id.clone()),
                attachments: Vec::new(),
                needs_computer: routine.draft.needs_computer,
                idempotency_key: Text::clipped(&format!("routine {id} {due}")),
            };
            match self.post(&routine.draft.channel_id, Author::Routine { id: id.clone() }, &post).await {
                // Its channel is full of turns that wait. The next firing may do better.
                Err(error) if error.is::<Refusal>() => eprintln!("ERROR routine {id} was skipped: {error}"),
                posted => _ = posted?,
            }
            self.schedule(routine, Some(due.max(now_ms()))).await.map(drop)
        })
        .await
    }

    async fn pause_failing_routine(&self, mut routine: Stored<RoutineRow>) -> anyhow::Result<()> {
        let mut edit = self.edit(&routine.draft.channel_id).await?;
        let notice = format!(
            "The routine \"{}\" was paused, because {MAX_CONSECUTIVE_FAILURES} turns in a row failed. Resume it in the \
             settings when the cause has been removed.",
            clip(&routine.draft.text, 80)
        );
        edit.notice(None, notice);
        edit.channel.routine_turns.remove_routine(&routine.id);
        routine.draft.paused = true;
        routine.watch.take().inspect(|watch| edit.step.unwatch(watch));
        edit.step.writes.save(&routine)?;
        edit.commit().await.map(drop)
    }

    /// Firings that were missed meanwhile are not made up for. One that is only just due is kept.
    pub async fn rewatch_routines(&self, is_suspended: bool) -> anyhow::Result<()> {
        for Routine { id, .. } in self.routines().await? {
            retrying(|| async {
                let (routine, now) = (self.routine(&id).await?, now_ms());
                let due = routine.watch.as_ref().map(|watch| watch.at).filter(|at| (now - LATE_MS..=now).contains(at));
                self.schedule(routine, (!is_suspended).then(|| due.map_or(now, |at| at - 1))).await
            })
            .await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn firings(cron: &str, zone: &str, from: &str, count: usize) -> Vec<String> {
        let start = from.parse::<Timestamp>().unwrap().as_millisecond();
        let times =
            std::iter::successors(Some(start), |after| next_firing(cron, zone, *after).ok()).skip(1).take(count);
        times.map(|at| Timestamp::from_millisecond(at).unwrap().strftime("%m-%d %H:%MZ").to_string()).collect()
    }

    #[test]
    fn a_routine_keeps_its_local_time_across_daylight_saving() {
        let new_york = |cron, from| firings(cron, "America/New_York", from, 3);
        assert_eq!(new_york("0 7 * * *", "2027-03-13T00:00Z"), ["03-13 12:00Z", "03-14 11:00Z", "03-15 11:00Z"]);
        // There is no 02:30 on 14 March, and there are two 01:30s on 7 November.
        assert_eq!(new_york("30 2 * * *", "2027-03-13T00:00Z"), ["03-13 07:30Z", "03-14 07:00Z", "03-15 06:30Z"]);
        assert_eq!(new_york("30 1 * * *", "2027-11-06T00:00Z"), ["11-06 05:30Z", "11-07 05:30Z", "11-08 06:30Z"]);
        assert_eq!(new_york("30 1,13 * * *", "2027-11-07T00:00Z"), ["11-07 05:30Z", "11-07 18:30Z", "11-08 06:30Z"]);
    }

    #[test]
    fn what_never_fires_is_refused() {
        for (cron, zone) in [("* * * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("daily", "UTC"), ("0 7 * * *", "Paris")] {
            assert!(next_firing(cron, zone, now_ms()).is_err(), "{cron} {zone}");
        }
    }
}
