//! Verifies any number of migrations within one budget of jobs.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use cumigrate_report::progress::{self, Overview, Tally};
use cumigrate_report::terminal::say;
use cumigrate_report::verdict::Outcome;
use cumigrate_workspace::text::count;
use itertools::Itertools;

use super::kept::Verdicts;
use super::migration::{Means, Task};
use super::{budget, interrupt};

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
        done(index, outcomes.and_then(|all| all.iter().try_for_each(Outcome::print).map(|()| all)));
    };
    if let [task] = tasks {
        let outcome =
            task.check(&Means { jobs, verdicts, progress: &progress::Display::default() });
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
