//! A file of known findings, so that only new ones are reported.
//!
//! An entry holds a finding's text and no line number, so that it survives edits around it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, iter};

use anyhow::{Context, Result, ensure};
use cumigrate_lint::Finding;
use cumigrate_model::normalize;
use cumigrate_syntax::Span;
use cumigrate_syntax::lines::whole_lines;
use serde::{Deserialize, Serialize};

use super::Sources;
use crate::analysis::Analysis;
use crate::disk::{LISTS_FILE, Repository};
use crate::output::squeezed;
use crate::settings::Settings;
use crate::sharing::real_path;
use crate::terminal::{count, say};
use crate::{exit, paths, stored};

const DEFAULT_NAME: &str = "cumigrate-baseline.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    /// By path from the baseline's folder.
    files: BTreeMap<String, Vec<Entry>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    rule: String,
    code: String,
    /// The line on which it starts, which tells findings with the same code apart.
    context: String,
}

impl Entry {
    fn new(finding: &Finding, bytes: &[u8]) -> Self {
        let start = finding.span.start.min(bytes.len());
        Self {
            rule: finding.rule.name.clone(),
            code: squeezed(bytes, finding.span),
            context: squeezed(bytes, whole_lines(bytes, Span::new(start, start))),
        }
    }
}

impl Baseline {
    fn read(path: &Path) -> Result<Self> {
        stored::read(path, FORMAT_VERSION)
    }

    /// A link to it stays a link.
    fn write(&self, path: &Path) -> Result<()> {
        let top = real_path(&Repository::around(folder_of(path), &[]).top);
        let in_real_folder = real_path(folder_of(path)).join(path.file_name().unwrap_or_default());
        let real = real_path(&in_real_folder);
        ensure!(real.starts_with(&top), "a link leads it out of {}", top.display());
        stored::write(&real, self)
    }
}

/// The findings that are new, and those that a baseline knows. `findings` are in file order.
pub fn apply(
    findings: Vec<Finding>,
    sources: &Sources,
    settings: &Settings,
) -> (Vec<Finding>, Vec<Finding>) {
    if settings.args.no_baseline || settings.args.write_baseline {
        return (findings, Vec::new());
    }
    let of_each_file = findings.chunk_by(|one, next| one.path == next.path);
    let known: Vec<_> =
        of_each_file.flat_map(|it| which_are_known(it, sources, settings)).collect();
    let (old, new): (Vec<_>, Vec<_>) = iter::zip(findings, known).partition(|&(_, known)| known);
    let strip = |pairs: Vec<(Finding, bool)>| pairs.into_iter().map(|pair| pair.0).collect();
    (strip(new), strip(old))
}

fn which_are_known(findings: &[Finding], sources: &Sources, settings: &Settings) -> Vec<bool> {
    let file = &findings[0].path;
    let Some(path) = settings.baseline_of(file) else {
        return vec![false; findings.len()];
    };
    let baseline = settings.baselines.get(&path, || {
        let baseline = Baseline::read(&path).with_context(|| cannot("read", &path, settings));
        baseline.map_err(|error| settings.configs.complain(&error)).ok().map(Arc::new)
    });
    // The run fails for that. It must not also fix what the baseline may have listed.
    let Some(baseline) = baseline else {
        return vec![true; findings.len()];
    };
    let listed = baseline.files.get(&paths::relative(file, folder_of(&path)));
    let mut unclaimed: Vec<_> = listed.into_iter().flatten().collect();
    let entries: Vec<_> =
        findings.iter().map(|finding| Entry::new(finding, &sources[file])).collect();

    // Untouched lines claim their entries first, so that the blame falls on the new line.
    let likenesses: [fn(&Entry, &Entry) -> bool; 2] =
        [Entry::eq, |one, other| one.rule == other.rule && one.code == other.code];
    let mut known = vec![false; findings.len()];
    for is_like in likenesses {
        for (entry, known) in iter::zip(&entries, &mut known).filter(|(_, known)| !**known) {
            let claimed = unclaimed.iter().position(|listed| is_like(listed, entry));
            *known = claimed.map(|index| unclaimed.swap_remove(index)).is_some();
        }
    }
    known
}

/// `--write-baseline`. Entries for files and rules that the run is not about are kept.
pub fn write(projects: &[Analysis], settings: &Settings) -> Result<()> {
    let default = settings.working_folder.join(DEFAULT_NAME);
    let place = |file: &Path| settings.baseline_of(file).unwrap_or_else(|| default.clone());
    // A baseline is also rewritten when its last finding has gone.
    let mut found: BTreeMap<PathBuf, Vec<(&Path, Entry)>> =
        projects.iter().map(|project| (place(&project.entry), Vec::new())).collect();
    let mut seen = BTreeMap::new();
    for project in projects {
        let findings = project.findings.iter().filter(|finding| settings.reports(finding));
        let findings = findings.filter(|finding| exit::for_finding(finding) < exit::ERROR);
        // Projects that share a file find the same things in it.
        for finding in findings {
            let key = (&finding.path, finding.span, &finding.rule.name, &finding.message);
            let bytes = project.sources.get(&finding.path).map_or(&[][..], Vec::as_slice);
            seen.insert(key, Entry::new(finding, bytes));
        }
    }
    for ((file, ..), entry) in seen {
        found.entry(place(file)).or_default().push((file, entry));
    }
    if found.is_empty() {
        found.extend(settings.paths.iter().map(|path| (place(&path.join(LISTS_FILE)), Vec::new())));
    }

    for (path, entries) in found {
        let mut baseline = entries_to_keep(&path, settings)?;
        for (file, entry) in entries {
            baseline.files.entry(paths::relative(file, folder_of(&path))).or_default().push(entry);
        }
        baseline.files.values_mut().for_each(|entries| entries.sort());
        baseline.write(&path).with_context(|| cannot("write", &path, settings))?;
        let (total, name) = (baseline.files.values().map(Vec::len).sum(), settings.show(&path));
        say(&format!("Wrote {} to {name}.", count(total, "finding")));
        if settings.configs.of_file(&path).baseline.is_none() {
            say(&format!(
                "To use it, pass --baseline {name}, or set `baseline` in cumigrate.toml."
            ));
        }
    }
    Ok(())
}

fn entries_to_keep(path: &Path, settings: &Settings) -> Result<Baseline> {
    let mut baseline = match Baseline::read(path) {
        Err(error) if is_missing(&error) => {
            Baseline { version: FORMAT_VERSION, ..Baseline::default() }
        }
        result => result.with_context(|| cannot("read", path, settings))?,
    };
    baseline.files.retain(|name, entries| {
        let file = normalize(&folder_of(path).join(name));
        entries
            .retain(|entry| !(settings.covers(&file) && settings.selects_in(&file, &entry.rule)));
        !entries.is_empty() && file.exists()
    });
    Ok(baseline)
}

fn is_missing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}

fn cannot(verb: &str, path: &Path, settings: &Settings) -> String {
    format!("cannot {verb} the baseline {}", settings.show(path))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
