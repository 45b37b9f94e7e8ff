//! `logs`: what the functions, or a tenant's computers, have said.

use std::collections::HashMap;
use std::io::Write;
use std::time::Duration;

use chatticus_protocol::identity::TenantId;
use chatticus_stacks::stack::StackName;
use jiff::Timestamp;
use serde_json::json;

use crate::aws::{Aws, is_permanent};
use crate::deploy::observe;
use crate::failure::refused;
use crate::output::{Format, note, printable};
use crate::project::Choice;

const FUNCTIONS: [&str; 4] = ["api", "admin", "timer", "worker"];
const FOLLOW_PAUSE: Duration = Duration::from_secs(2);
/// Lines reach CloudWatch late and out of order, so each look goes back this far.
const LATENESS_MILLISECONDS: i64 = 120_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    environment: Choice,
    /// Only this function
    #[arg(long, value_parser = FUNCTIONS, conflicts_with = "tenant")]
    function: Option<String>,
    /// This tenant's computers, and not the functions
    #[arg(long, value_name = "ID")]
    tenant: Option<TenantId>,
    /// How far back to start
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    since: humantime::Duration,
    /// Keep printing new lines
    #[arg(long, short)]
    follow: bool,
}

struct Line {
    id: String,
    time: i64,
    source: String,
    message: String,
}

impl Args {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let aws = super::connect(&self.environment).await?;
        let groups = self.groups(&aws).await?;
        let now = || Timestamp::now().as_millisecond();
        let mut start = now().saturating_sub(self.since.as_millis().try_into().unwrap_or(i64::MAX)).max(0);
        let mut printed: HashMap<String, i64> = HashMap::new();
        loop {
            let asked_at = now();
            match read(&aws, &groups, start).await {
                Err(error) if self.follow && !is_permanent(&error) => note(format_args!("warning: {error:#}")),
                lines => {
                    for line in lines?.into_iter().filter(|line| printed.insert(line.id.clone(), line.time).is_none()) {
                        // Whoever was reading has gone, as with `| head`.
                        if writeln!(std::io::stdout(), "{}", line.show(format)).is_err() {
                            return Ok(());
                        }
                    }
                    start = start.max(asked_at - LATENESS_MILLISECONDS);
                }
            }
            if !self.follow {
                printed.is_empty().then(|| note(format_args!("no lines in the last {}", self.since)));
                return Ok(());
            }
            printed.retain(|_, time| *time >= start);
            tokio::time::sleep(FOLLOW_PAUSE).await;
        }
    }

    /// Each source's name and log group.
    async fn groups(&self, aws: &Aws) -> anyhow::Result<Vec<(String, String)>> {
        let live = observe::stacks(aws).await?;
        observe::admin_function(aws, &live)?;
        let Some(tenant) = &self.tenant else {
            let functions = FUNCTIONS.into_iter().filter(|name| self.function.as_ref().is_none_or(|only| only == name));
            return Ok(functions.map(|name| (name.to_owned(), aws.names.path(name))).collect());
        };
        if !live.contains_key(&StackName::Tenant(tenant.clone())) {
            return Err(refused(
                format!("there is no tenant `{tenant}`"),
                "`chatticusctl status` lists the tenants' stacks",
            ));
        }
        Ok(vec![(tenant.to_string(), aws.names.tenant_log_group(tenant))])
    }
}

async fn read(aws: &Aws, groups: &[(String, String)], start: i64) -> anyhow::Result<Vec<Line>> {
    let reads = groups.iter().map(async |(source, group)| {
        let mut counts_by_time = HashMap::<String, usize>::new();
        let lines = aws.log_events(group, start).await?.into_iter().map(|event| {
            let time = event.timestamp.unwrap_or_default();
            // The id is optional. Without one, an event is known by its index among those of its stream and time.
            let id = event.event_id.unwrap_or_else(|| {
                let stream_and_time = format!("{}/{time}", event.log_stream_name.unwrap_or_default());
                let count = counts_by_time.entry(stream_and_time.clone()).or_default();
                *count += 1;
                format!("{stream_and_time}/{count}")
            });
            Line {
                id: format!("{source}/{id}"),
                time,
                source: source.clone(),
                message: event.message.unwrap_or_default(),
            }
        });
        anyhow::Ok(lines.collect::<Vec<_>>())
    });
    let mut lines: Vec<Line> = futures::future::try_join_all(reads).await?.into_iter().flatten().collect();
    lines.sort_by_key(|line| line.time);
    Ok(lines)
}

impl Line {
    fn show(&self, format: Format) -> String {
        let time = Timestamp::from_millisecond(self.time).unwrap_or_default();
        match format {
            Format::Json => {
                json!({ "time": time, "source": self.source, "message": self.message.trim_end() }).to_string()
            }
            _ => format!("{time:.3} {:5} {}", self.source, printable(&self.message)),
        }
    }
}
