//! Shows on stderr how far the verification of many projects has come.

use std::time::{Duration, Instant};

use cumigrate_verify::{Progress, Side, Step};
use indicatif::{HumanDuration, MultiProgress, ProgressBar};

use super::style;
use crate::terminal::printable;

const TOTAL: &str = "{prefix} {wide_bar} {msg}";
const PROJECT: &str = "{spinner} {prefix}: {wide_msg} {elapsed}";

/// On a terminal, a bar for all projects and a line for each that is at work.
pub struct Overview {
    lines: MultiProgress,
    total: ProgressBar,
}

/// Counts finished projects, and guesses from their weights how long the others will take.
pub struct Tally {
    start: Instant,
    projects: usize,
    finished: usize,
    weight_left: usize,
    /// Kept verdicts take no time, and so say nothing of the speed.
    weight_built: usize,
}

pub struct ProjectLine(ProgressBar);

impl Overview {
    pub fn new(tally: &Tally) -> Self {
        let lines = MultiProgress::new();
        let total = lines.add(ProgressBar::new(tally.weight_left as u64).with_style(style(TOTAL)));
        total.set_prefix(tally.position());
        Self { lines, total }
    }

    pub fn line(&self, name: &str) -> ProjectLine {
        let line = ProgressBar::new_spinner().with_style(style(PROJECT));
        let line = self.lines.insert_before(&self.total, line.with_prefix(printable(name)));
        line.enable_steady_tick(Duration::from_millis(200));
        ProjectLine(line)
    }

    /// Shows the new tally, and lets `print` write above the moving lines.
    pub fn advance(&self, tally: &Tally, print: impl FnOnce()) {
        self.total.set_position(self.total.length().unwrap_or(0) - tally.weight_left as u64);
        self.total.set_prefix(tally.position());
        self.total.set_message(tally.time_left().unwrap_or_default());
        self.lines.suspend(print);
    }
}

impl Tally {
    pub fn new(weights: &[usize]) -> Self {
        Self {
            start: Instant::now(),
            projects: weights.len(),
            finished: 0,
            weight_left: weights.iter().sum(),
            weight_built: 0,
        }
    }

    pub fn add(&mut self, weight: usize, was_built: bool) {
        self.finished += 1;
        self.weight_left -= weight;
        self.weight_built += if was_built { weight } else { 0 };
    }

    pub fn position(&self) -> String {
        format!("[{}/{}]", self.finished, self.projects)
    }

    pub fn time_left(&self) -> Option<String> {
        let weight = |weight| u32::try_from(weight).ok().filter(|&weight| weight > 0);
        let left = self.start.elapsed() / weight(self.weight_built)? * weight(self.weight_left)?;
        Some(format!("about {} left", HumanDuration(left)))
    }
}

impl Progress for ProjectLine {
    fn started(&self, _side: Side, step: Step, configuration: &str) {
        self.0.set_message(printable(&format!("{} ({configuration})", step.name())));
    }

    fn advanced(&self, _side: Side, _done: u64, _total: u64) {}

    fn finished(&self, _side: Side) {}
}
