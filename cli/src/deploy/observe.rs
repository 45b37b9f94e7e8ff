//! Reads what is live, in one round of calls.

use chatticus_stacks::plan::{EdgeKey, Goal, Live, Scope, SiteRecord, State};
use chatticus_stacks::release::Release;
use chatticus_stacks::stack::{Stack, StackName, keys};
use futures::{StreamExt, TryStreamExt, stream};

use super::history::History;
use super::progress::Progress;
use super::site;
use crate::aws::buckets::Document;
use crate::aws::events::Mark;
use crate::aws::stacks::Found;
use crate::aws::{Aws, skip_scp_denial};
use crate::failure::refused;
use crate::output::note;

pub const PARALLEL_STACKS: usize = 8;

pub struct Observed {
    pub found: Found,
    pub edge_key: Option<EdgeKey>,
    pub(super) site: Document<SiteRecord>,
    pub history: History,
}

/// Runs `reads` while STS is asked. A wrong account is reported before whatever else it caused.
pub async fn in_right_account<T>(aws: &Aws, reads: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    futures::try_join!(aws.check_account(), async { Ok(reads.await) })?.1
}

pub async fn stacks(aws: &Aws) -> anyhow::Result<Live> {
    Ok(in_right_account(aws, aws.find_stacks()).await?.live)
}

impl Observed {
    pub async fn read(aws: &Aws) -> anyhow::Result<Self> {
        Self::read_with(aws, edge_key(aws)).await
    }

    /// For credentials that may read no secret. The key is taken to be the one that the edge sends.
    pub async fn without_secrets(aws: &Aws) -> anyhow::Result<Self> {
        let mut observed = Self::read_with(aws, async { Ok(None) }).await?;
        let hash = observed.found.live.get(&StackName::Edge).and_then(|edge| edge.output(keys::EDGE_KEY_HASH));
        observed.edge_key = hash.map(EdgeKey::known_by_hash);
        Ok(observed)
    }

    /// For `destroy`, which needs no record, and the edge key only to hide it.
    pub async fn read_stacks_only(aws: &Aws) -> anyhow::Result<Self> {
        let reads = async { futures::try_join!(aws.find_stacks(), async { skip_scp_denial(edge_key(aws).await) }) };
        let (found, edge_key) = in_right_account(aws, reads).await?;
        Ok(Self { found, edge_key: edge_key.flatten(), site: Document::default(), history: History::default() })
    }

    async fn read_with(
        aws: &Aws,
        edge_key: impl Future<Output = anyhow::Result<Option<EdgeKey>>>,
    ) -> anyhow::Result<Self> {
        let reads =
            async { futures::try_join!(aws.find_stacks(), edge_key, site::read_record(aws), History::read(aws)) };
        let (found, edge_key, site, history) = in_right_account(aws, reads).await?;
        Ok(Self { found, edge_key, site, history })
    }

    /// Shows what happens, with the edge key hidden.
    pub fn progress(&self) -> Progress {
        Progress::new(&self.edge_key.clone().unwrap_or_else(new_edge_key))
    }

    /// These stacks as they stand, for a goal that must not bring in edits of the environment file.
    pub async fn as_deployed(
        &mut self,
        aws: &Aws,
        is_wanted: impl Fn(&StackName) -> bool,
    ) -> anyhow::Result<Vec<Stack>> {
        let live = &mut self.found.live;
        let names: Vec<_> = live
            .iter()
            .filter(|(name, stack)| is_wanted(name) && stack.has_resources())
            .map(|(name, _)| name.clone())
            .collect();
        read_templates(aws, live, names.clone()).await?;
        Ok(names.iter().map(|name| live[name].as_deployed(name)).collect())
    }

    /// The last release that passed the front door.
    pub async fn current_release(&self, aws: &Aws) -> anyhow::Result<Release> {
        Ok(self.history.releases.first().ok_or_else(|| not_deployed(aws))?.read(aws).await?.release)
    }

    /// As [`Observed::read`], once any operation that is under way has ended.
    pub async fn at_rest(aws: &Aws) -> anyhow::Result<Self> {
        Self::wait_for_stacks(aws, Self::read).await
    }

    /// Repeats `read` until no stack is being changed.
    pub async fn wait_for_stacks(aws: &Aws, read: impl AsyncFn(&Aws) -> anyhow::Result<Self>) -> anyhow::Result<Self> {
        loop {
            let observed = read(aws).await?;
            let busy: Vec<_> = observed.found.live.iter().filter(|(_, stack)| stack.state() == State::Busy).collect();
            if busy.is_empty() {
                return Ok(observed);
            }
            let progress = &observed.progress();
            let followers = busy.into_iter().map(async |(name, stack)| {
                note(format_args!("{name} is in {}; waiting for that to end", stack.status));
                let display = progress.stack(name);
                aws.follow(name, &stack.id, Mark::START_OF_LAST_OPERATION, |event| display.show(event)).await
            });
            futures::future::try_join_all(followers).await?;
        }
    }

    /// Every stack of the environment is the goal.
    pub fn goal(&self, aws: &Aws, gated: super::Gated, release: Release) -> Goal {
        Goal {
            environment: aws.environment.clone(),
            stacks: gated.into_stacks(),
            scope: Scope::Everything,
            release,
            edge_key: self.edge_key.clone().unwrap_or_else(new_edge_key),
            cli_version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    pub fn check_ownership(&self, goal: &Goal, aws: &Aws) -> anyhow::Result<()> {
        match goal.stacks.iter().find(|stack| self.found.foreign.contains(&stack.name)) {
            Some(stack) => Err(refused(
                format!("the stack {} exists, and is not this environment's", aws.names.stack(&stack.name)),
                "rename the environment or the extra stack",
            )),
            None => Ok(()),
        }
    }

    pub fn check_version(&self, goal: &Goal, allow_downgrade: bool) -> anyhow::Result<()> {
        let ours = semver::Version::parse(&goal.cli_version)?;
        let versions = self.found.live.iter().filter(|(name, _)| {
            **name == StackName::Api || goal.stack(name).is_some_and(|stack| stack.fingerprint.is_some())
        });
        let versions = versions.filter_map(|(name, stack)| {
            Some((stack.output(keys::CLI_VERSION)?.parse::<semver::Version>().ok()?, name))
        });
        match versions.max() {
            Some((theirs, name)) if theirs > ours && !allow_downgrade => Err(refused(
                format!("{name} was deployed by chatticusctl {theirs}, and this is {ours}"),
                "upgrade chatticusctl, or pass --allow-downgrade to go back on purpose",
            )),
            _ => Ok(()),
        }
    }
}

pub async fn edge_key(aws: &Aws) -> anyhow::Result<Option<EdgeKey>> {
    Ok(aws.secret(&aws.names.edge_key_parameter()).await?.map(EdgeKey::new))
}

pub fn new_edge_key() -> EdgeKey {
    EdgeKey::new(hex::encode(rand::random::<[u8; 32]>()))
}

pub async fn read_templates(aws: &Aws, live: &mut Live, wanted: Vec<StackName>) -> anyhow::Result<()> {
    let reads = stream::iter(live.iter_mut().filter(|(name, _)| wanted.contains(name))).map(async |(name, stack)| {
        stack.template = Some(aws.template(name, &stack.id).await?);
        Ok(())
    });
    reads.buffer_unordered(PARALLEL_STACKS).try_collect().await
}

pub fn admin_function(aws: &Aws, live: &Live) -> anyhow::Result<String> {
    let function = live.get(&StackName::Api).and_then(|api| api.output(keys::ADMIN_FUNCTION));
    function.map(str::to_owned).ok_or_else(|| not_deployed(aws))
}

/// For an environment that has no front door.
pub fn how_far(aws: &Aws, live: &Live) -> String {
    let name = &aws.environment.name;
    match live.is_empty() {
        true => format!("{name} is not deployed."),
        false => format!("{name} is only partly deployed. `chatticusctl deploy --env {name}` goes on from here."),
    }
}

pub fn not_deployed(aws: &Aws) -> anyhow::Error {
    let name = &aws.environment.name;
    refused(format!("{name} is not deployed"), format!("run `chatticusctl deploy --env {name}`"))
}
