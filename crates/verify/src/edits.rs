//! Finds the files and commands that were edited, and which of the commands ran.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::files;
use crate::report::{Coverage, Lines, Side};
use crate::request::Sides;
use crate::scratch::Site;
use crate::scripts::{Command, commands};

/// Commands that were replaced by others. Either list may be empty.
struct Edit {
    script: PathBuf,
    commands: Sides<Vec<Command>>,
}

pub struct Edits {
    /// Every file that the trees do not have alike, relative to them.
    pub files: BTreeSet<PathBuf>,
    all: Vec<Edit>,
    /// The files and lines of the commands that have run.
    ran: Sides<HashSet<(PathBuf, usize)>>,
}

#[derive(Deserialize)]
struct Traced {
    file: PathBuf,
    line: usize,
}

impl Edits {
    pub fn find(sites: &Sides<Site>) -> Self {
        let inside = |site: &Site| {
            let all = files::under(&site.tree);
            all.filter_map(|it| Some(it.strip_prefix(&site.tree).ok()?.to_owned())).collect_vec()
        };
        let paths = |file: &Path| sites.map(|site| site.tree.join(file));
        let mut files: BTreeSet<_> =
            inside(&sites.before).into_iter().chain(inside(&sites.after)).collect();
        files.retain(|file| !files::are_equal(&paths(file).before, &paths(file).after));
        let scripts = files.iter().filter(|file| files::is_script(file));
        let edits = scripts.flat_map(|it| between(it, &paths(it).map(|path| commands(path))));
        Self { all: edits.collect(), files, ran: Sides::default() }
    }

    /// Whether FindCUDA's detection of GPUs is among what was replaced.
    pub fn replace_gpu_detection(&self) -> bool {
        let detects = |command: &Command| {
            matches!(
                command.name.as_str(),
                "cuda_select_nvcc_arch_flags" | "cuda_detect_installed_gpus"
            )
        };
        self.all.iter().any(|edit| {
            edit.commands.before.iter().any(detects) && !edit.commands.after.iter().any(detects)
        })
    }

    /// The edited scripts, relative to their trees.
    pub fn scripts(&self) -> Vec<PathBuf> {
        let scripts: BTreeSet<_> = self.all.iter().map(|edit| edit.script.clone()).collect();
        scripts.into_iter().collect()
    }

    /// The commands that only one side has.
    pub fn lines(&self) -> Vec<Lines> {
        let on_sides = self.all.iter().cartesian_product([Side::Before, Side::After]);
        on_sides.flat_map(|(edit, side)| edit.lines(side)).collect()
    }

    /// Takes in the traces of one configuration.
    pub fn note_traces(&mut self, sites: &Sides<Site>, traces: &Sides<Vec<PathBuf>>) {
        self.ran.before.extend(ran(&sites.before, &traces.before));
        self.ran.after.extend(ran(&sites.after, &traces.after));
    }

    /// Whether these traces of the earlier side show an edited command that has not run so far.
    pub fn are_furthered_by(&self, site: &Site, traces: &[PathBuf]) -> bool {
        let lines =
            self.lines().into_iter().filter(|it| it.side == Side::Before && !self.has_run(it));
        let ran = ran(site, traces);
        lines.into_iter().any(|it| {
            ran.iter().any(|(path, line)| *path == it.path && (it.first..=it.last).contains(line))
        })
    }

    fn has_run(&self, lines: &Lines) -> bool {
        let ran = self.ran.get(lines.side);
        (lines.first..=lines.last).any(|line| ran.contains(&(lines.path.clone(), line)))
    }

    /// Counts new commands, and old ones that were removed. Also gives those that never ran.
    pub fn coverage(&self) -> (Coverage, Vec<Lines>) {
        let mut coverage = Coverage::default();
        let mut unreached: Vec<Lines> = Vec::new();
        for edit in &self.all {
            let side = if edit.commands.after.is_empty() { Side::Before } else { Side::After };
            let mut continues = false;
            for lines in edit.lines(side) {
                let (has_run, count) = (self.has_run(&lines), lines.last + 1 - lines.first);
                coverage.total += count;
                match unreached.last_mut() {
                    _ if has_run => coverage.ran += count,
                    Some(last) if continues => last.last = lines.last,
                    _ => unreached.push(lines),
                }
                continues = !has_run;
            }
        }
        (coverage, unreached)
    }
}

impl Edit {
    fn lines(&self, side: Side) -> impl Iterator<Item = Lines> {
        // CMake does not trace every command that divides or ends a block.
        let commands = self.commands.get(side).iter();
        commands.filter(|it| !it.name.starts_with("end") && it.name != "else").map(move |it| {
            Lines { side, path: self.script.clone(), first: it.first_line, last: it.last_line }
        })
    }
}

fn between(script: &Path, commands: &Sides<Vec<Command>>) -> Vec<Edit> {
    let texts =
        commands.map(|all| all.iter().map(|it| (&it.name, &it.arguments)).collect::<Vec<_>>());
    let operations = capture_diff_slices(Algorithm::Myers, &texts.before, &texts.after);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    let edits = changes.map(|operation| Edit {
        script: script.to_owned(),
        commands: Sides {
            before: commands.before[operation.old_range()].to_vec(),
            after: commands.after[operation.new_range()].to_vec(),
        },
    });
    edits.collect()
}

fn ran(site: &Site, traces: &[PathBuf]) -> Vec<(PathBuf, usize)> {
    let mut ran = HashSet::new();
    for trace in traces {
        let text = files::read_text(trace).unwrap_or_default();
        let traced = text.lines().filter_map(|line| serde_json::from_str::<Traced>(line).ok());
        ran.extend(traced.map(|it| (it.file, it.line)));
    }
    let inside = |file: &Path| Some(files::real(file).strip_prefix(&site.tree).ok()?.to_owned());
    ran.into_iter().filter_map(|(file, line)| Some((inside(&file)?, line))).collect()
}
