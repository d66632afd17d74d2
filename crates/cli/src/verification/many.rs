//! Verifies any number of migrations within one budget of jobs.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::kept::Verdicts;
use super::migration::{Means, Task};
use super::overview::{Overview, Tally};
use super::{Outcome, PATCH_FILE, budget, interrupt, progress, text};
use crate::terminal::{Stream, count, say};

/// Reports each verdict on stderr as it comes, and then hands those of a task's stages to `done`,
/// with the task's index.
pub fn check_all(
    tasks: &[Task],
    jobs: Option<NonZeroUsize>,
    verdicts: Option<&Verdicts>,
    mut done: impl FnMut(usize, Result<Vec<Outcome>>),
) -> Result<()> {
    let guard = interrupt::Guard::new()?;
    let jobs = jobs.unwrap_or_else(super::cores);
    let mut report = |index, outcomes: Result<Vec<Outcome>>| {
        done(index, outcomes.and_then(|all| all.iter().try_for_each(print).map(|()| all)));
    };
    if let [task] = tasks {
        let outcome = task.check(&Means { jobs, verdicts, progress: &progress::Display::new() });
        if !guard.is_raised() {
            report(0, outcome);
        }
        return Ok(());
    }

    say(&format!("Verifying {} with {}.", count(tasks.len(), "project"), count(jobs.get(), "job")));
    let weights = tasks.iter().map(Task::weight).collect_vec();
    let mut tally = Tally::new(&weights);
    let overview = Overview::new(&tally);
    let work = |index: usize, jobs| {
        anyhow::ensure!(!guard.is_raised(), "interrupted");
        let task = &tasks[index];
        task.check(&Means { jobs, verdicts, progress: &overview.line(&task.name) })
    };
    budget::share(jobs, &weights, work, |index, outcome| {
        if guard.is_raised() {
            return;
        }
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("cumigrate itself failed")));
        tally.add(
            weights[index],
            outcome.as_ref().is_ok_and(|all| all.iter().any(|it| !it.was_kept)),
        );
        overview.advance(&tally, || {
            let left = tally.time_left().map(|left| format!(" ({left})")).unwrap_or_default();
            say(&format!("{} {}{left}", tally.position(), tasks[index].name));
            report(index, outcome);
        });
    });
    Ok(())
}

fn print(outcome: &Outcome) -> Result<()> {
    if outcome.revives {
        say(&format!("{}.", outcome.revival_result()));
        if outcome.passes() {
            return Ok(());
        }
    }
    if outcome.leeway.may_differ {
        say("Checking the unsafe fixes, which may change the build but not break it.");
    }
    Stream::Error.print(|out| text::write(out, &outcome.report, outcome.logs.as_deref()))?;
    if let Some(logs) = outcome.logs.as_ref().filter(|_| !outcome.passes()) {
        let patch = logs.join(PATCH_FILE);
        say(&format!("The patch is {}; --verify=none writes it unchecked.", patch.display()));
    }
    Ok(())
}
