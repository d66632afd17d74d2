//! `--shard K/N` and `cumigrate merge`: one run, split over machines and put together again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cumigrate_rules::Severity;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::analysis::Analysis;
use crate::args::Format;
use crate::discovery::Discovery;
use crate::output::record::{FORMAT_VERSION, RunRecord, Status};
use crate::settings::Settings;
use crate::terminal::{self, say};
use crate::{exit, output, paths, sharing, stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    /// From 1.
    number: u16,
    count: u16,
}

impl Shard {
    /// Depends on the name alone, so a project stays in its shard when others come or go.
    fn holds(self, name: &str) -> bool {
        let hash = Sha256::digest(name);
        let hash = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
        hash % u32::from(self.count) + 1 == u32::from(self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number), Ok(count))) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err("expected K/N with K from 1 to N, such as 2/8"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Drops the projects of the other shards.
pub fn keep_own(found: &mut Discovery, settings: &Settings) {
    let Some(shard) = settings.args.bulk.shard else {
        return;
    };
    let projects = &found.projects;
    let mut groups = sharing::groups(projects.len(), readers_of_files_at_issue(projects).values());
    groups.retain(|group| {
        let name =
            |&index: &usize| paths::relative(&projects[index].entry, &settings.working_folder);
        group.first().map(name).is_some_and(|name| shard.holds(&name))
    });
    let own: BTreeSet<usize> = groups.into_iter().flatten().collect();
    let all = std::mem::take(&mut found.projects).into_iter().enumerate();
    found.projects = all.filter(|(index, _)| own.contains(index)).map(|(_, it)| it).collect();
    if shard.number > 1 {
        found.without_cuda = 0;
    }
}

/// Only a file that is to be edited or has a warning ties its readers together. A prelude that
/// every project includes would leave nothing to split.
fn readers_of_files_at_issue(projects: &[Analysis]) -> BTreeMap<PathBuf, BTreeSet<usize>> {
    let mut readers = BTreeMap::<PathBuf, BTreeSet<usize>>::new();
    for (index, project) in projects.iter().enumerate() {
        let warnings = project.findings.iter().filter(|it| it.severity > Severity::Note);
        let edited = sharing::changes(project).iter().map(|change| &change.path);
        for file in warnings.map(|finding| &finding.path).chain(edited).dedup() {
            readers.entry(sharing::real_path(file)).or_default().insert(index);
        }
    }
    for (index, project) in projects.iter().enumerate() {
        for file in &project.files {
            if let Some(readers) = readers.get_mut(file) {
                readers.insert(index);
            }
        }
    }
    readers
}

/// Runs `cumigrate merge`. A missing shard is an error, but what the others found is still printed.
pub fn merge(files: &[PathBuf], format: Format) -> Result<u8> {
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
    output::print(&run, format)?;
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
