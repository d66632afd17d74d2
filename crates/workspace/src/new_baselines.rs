//! `--write-baseline`: records the findings of a run as known.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cumigrate_model::normalize;

use crate::analysis::Analysis;
use crate::baseline::{Baseline, Entry};
use crate::checks::is_failure_to_read;
use crate::disk::LISTS_FILE;
use crate::paths::{self, folder_of};
use crate::settings::Settings;

const DEFAULT_NAME: &str = "cumigrate-baseline.json";

/// Entries for files and rules that the run is not about are kept. `written` gets each baseline
/// with the number of its entries.
pub fn write(
    projects: &[Analysis],
    settings: &Settings,
    written: impl Fn(&Path, usize),
) -> Result<()> {
    let default = settings.working_folder.join(DEFAULT_NAME);
    let place = |file: &Path| settings.baseline_of(file).unwrap_or_else(|| default.clone());
    // A baseline is also rewritten when its last finding has gone.
    let mut found: BTreeMap<PathBuf, Vec<(&Path, Entry)>> =
        projects.iter().map(|project| (place(&project.entry), Vec::new())).collect();
    let mut seen = BTreeMap::new();
    for project in projects {
        let findings = project.findings.iter().filter(|finding| settings.reports(finding));
        let findings = findings.filter(|finding| !is_failure_to_read(finding));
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
        written(&path, baseline.files.values().map(Vec::len).sum());
    }
    Ok(())
}

fn entries_to_keep(path: &Path, settings: &Settings) -> Result<Baseline> {
    let mut baseline = match Baseline::read(path) {
        Err(error) if is_missing(&error) => Baseline::empty(),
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
