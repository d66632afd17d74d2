//! `cumigrate merge`: joins the reports of all shards into that of one run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cumigrate_report::exit;
use cumigrate_report::formats::{self, Format};
use cumigrate_report::record::{FORMAT_VERSION, RunRecord, Status};
use cumigrate_report::terminal::{self, say};
use cumigrate_workspace::settings::Shard;
use cumigrate_workspace::stored;

/// A missing shard is an error, but what the others found is still printed.
pub fn run(files: &[PathBuf], format: Format) -> Result<u8> {
    let mut problems = Vec::new();
    let mut parts = Vec::new();
    for file in files {
        let part = stored::read::<RunRecord>(file, FORMAT_VERSION);
        match part.with_context(|| format!("cannot read the report {}", file.display())) {
            Ok(part) => parts.push((file, part)),
            Err(error) => problems.push(error),
        }
    }
    let Some((first_file, first)) = parts.first() else {
        return Ok(problems.iter().map(terminal::error).max().unwrap_or(exit::ERROR));
    };
    let count = shard_of(first).count;
    let mut seen = BTreeMap::new();
    for (file, part) in &parts {
        let (shard, name) = (shard_of(part), file.display());
        ensure!(
            (shard.count, part.mode) == (count, first.mode),
            "{name} and {} are not of one run: their modes or numbers of shards differ",
            first_file.display()
        );
        if let Some(earlier) = seen.insert(shard.number, file) {
            bail!("{} and {name} are both shard {shard}", earlier.display());
        }
    }
    let missing = (1..=count).filter(|number| !seen.contains_key(number));
    problems.extend(missing.map(|number| anyhow!("shard {} is missing", Shard { number, count })));

    let mut run = parts.into_iter().map(|(_, part)| part).reduce(join).context("no report")?;
    run.shard = None;
    for problem in &problems {
        run.errors.push(format!("{problem:#}"));
        // Not the highest code: a script takes 3 and 4 for results, and must see that some are lost.
        run.exit_code = terminal::error(problem);
    }
    // A shard that starts after another has written finds those projects clean, and no longer tied.
    run.projects.sort_by_key(|project| project.status == Status::Clean);
    run.sort();
    run.projects.dedup_by(|next, kept| next.path == kept.path);
    formats::print(&run, format)?;
    say(&run.totals());
    Ok(run.exit_code)
}

/// A run without shards is its own only one.
fn shard_of(run: &RunRecord) -> Shard {
    run.shard.unwrap_or(Shard { number: 1, count: 1 })
}

fn join(mut run: RunRecord, part: RunRecord) -> RunRecord {
    run.exit_code = run.exit_code.max(part.exit_code);
    run.without_cuda += part.without_cuda;
    run.errors.extend(part.errors);
    run.projects.extend(part.projects);
    run
}
