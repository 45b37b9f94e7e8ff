//! Shows what is being waited on: live bars on a terminal, and plain lines anywhere else.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use chatticus_stacks::plan::EdgeKey;
use chatticus_stacks::stack::StackName;
use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::aws::events::Event;
use crate::failure::refused;
use crate::output::note;

/// Where there are no bars, a transfer reports this often.
const TRANSFER_LINE_INTERVAL: Duration = Duration::from_secs(15);

pub struct Progress {
    bars: MultiProgress,
    edge_key: EdgeKey,
    /// The stacks that CloudFormation is at work on.
    busy: RefCell<BTreeSet<StackName>>,
}

impl Progress {
    pub fn new(edge_key: &EdgeKey) -> Self {
        let target =
            if std::env::var_os("CI").is_some() { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { bars: MultiProgress::with_draw_target(target), edge_key: edge_key.clone(), busy: RefCell::default() }
    }

    pub fn redact(&self, text: &str) -> String {
        self.edge_key.redact(text)
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.bars.suspend(|| note(self.redact(&text.to_string())));
    }

    /// Shown until it is dropped.
    pub fn activity(&self, what: String) -> ProgressBar {
        if self.bars.is_hidden() {
            self.line(&what);
        }
        self.spin(self.bars.add(ProgressBar::new_spinner()), what)
    }

    /// Shown until it is dropped.
    pub fn start_transfer(&self, label: String, total_bytes: u64) -> TransferDisplay<'_> {
        let style = ProgressStyle::with_template("  {msg} {wide_bar} {bytes}/{total_bytes} {eta:>4}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total_bytes).with_style(style).with_message(label);
        let bar = self.bars.add(bar.with_finish(ProgressFinish::AndClear));
        TransferDisplay { progress: self, bar, last_line_at: Cell::new(None) }
    }

    fn spin(&self, bar: ProgressBar, message: String) -> ProgressBar {
        let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed:>4}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar
    }

    pub fn stack<'a>(&'a self, name: &'a StackName) -> StackDisplay<'a> {
        self.busy.borrow_mut().insert(name.clone());
        let bar = self.spin(self.bars.add(ProgressBar::new_spinner()), name.to_string());
        StackDisplay { progress: self, name, bar, resources: RefCell::default() }
    }

    /// What to say on Ctrl-C.
    pub fn interruption(&self) -> anyhow::Error {
        let busy: Vec<String> = self.busy.borrow().iter().map(ToString::to_string).collect();
        let state = match busy.is_empty() {
            true => "no stack is being changed".to_owned(),
            false => format!("CloudFormation goes on with {}, and rolls back by itself if that fails", busy.join(", ")),
        };
        refused(format!("interrupted: {state}"), "run the same command again: it picks up where this one was")
    }
}

pub struct TransferDisplay<'a> {
    progress: &'a Progress,
    bar: ProgressBar,
    last_line_at: Cell<Option<Instant>>,
}

impl TransferDisplay<'_> {
    pub fn set_position(&self, bytes: u64) {
        self.bar.set_position(bytes);
        let is_line_due = self.last_line_at.get().is_none_or(|at| at.elapsed() > TRANSFER_LINE_INTERVAL);
        if self.progress.bars.is_hidden() && is_line_due {
            let total = HumanBytes(self.bar.length().unwrap_or_default());
            self.progress.line(format_args!("{}: {} of {total}", self.bar.message(), HumanBytes(bytes)));
            self.last_line_at.set(Some(Instant::now()));
        }
    }
}

/// One stack's bar, with a bar under it for each resource in progress.
pub struct StackDisplay<'a> {
    progress: &'a Progress,
    name: &'a StackName,
    bar: ProgressBar,
    resources: RefCell<HashMap<String, ProgressBar>>,
}

impl StackDisplay<'_> {
    pub fn show(&self, event: &Event) {
        let (name, bars) = (self.name, &self.progress.bars);
        let is_running = event.status.ends_with("_IN_PROGRESS");
        let is_failure = event.status.ends_with("_FAILED");
        if event.is_of_stack {
            self.bar.set_message(format!("{name}  {}", event.status));
            if !is_running {
                self.progress.busy.borrow_mut().remove(name);
            }
            if !is_running || bars.is_hidden() {
                self.progress.line(format_args!("{name}: {}", event.status));
            }
            return;
        }
        let text = format!("{} ({}) {}", event.resource, event.resource_type, event.status);
        let mut resources = self.resources.borrow_mut();
        let was_running = resources.contains_key(&event.resource);
        if !is_running {
            resources.remove(&event.resource);
        } else if !was_running {
            let bar = self.progress.spin(bars.insert_after(&self.bar, ProgressBar::new_spinner()), format!("  {text}"));
            resources.insert(event.resource.clone(), bar);
        }
        if event.is_own_failure() {
            self.progress.line(format_args!("{name}: {text}: {}", event.reason));
        } else if bars.is_hidden() && !is_failure && !(is_running && was_running) {
            self.progress.line(format_args!("{name}: {text}"));
        }
    }
}
