//! Finds the commands that were edited, and those of them that never ran.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::cmake::Cmake;
use crate::files;
use crate::report::{Lines, Side};
use crate::request::Sides;
use crate::scratch::Site;
use crate::scripts::{Command, commands};

/// Commands that were replaced by others. Either list may be empty.
struct Edit {
    script: PathBuf,
    commands: Sides<Vec<Command>>,
}

pub struct Edits(Vec<Edit>);

#[derive(Deserialize)]
struct Traced {
    file: PathBuf,
    line: usize,
}

impl Edits {
    pub fn find(sites: &Sides<Site>) -> Self {
        let scripts_of = |site: &Site| -> Vec<PathBuf> {
            let is_script = |path: &PathBuf| {
                files::name(path) == "CMakeLists.txt" || files::has_extension(path, &["cmake"])
            };
            let scripts = files::under(&site.tree).filter(is_script);
            scripts.filter_map(|it| Some(it.strip_prefix(&site.tree).ok()?.to_owned())).collect()
        };
        let scripts: BTreeSet<_> =
            [scripts_of(&sites.before), scripts_of(&sites.after)].into_iter().flatten().collect();
        let mut edits = Vec::new();
        for script in scripts {
            let paths = sites.map(|site| site.tree.join(&script));
            if fs::read(&paths.before).ok() != fs::read(&paths.after).ok() {
                edits.extend(between(&script, &paths.map(|path| commands(path))));
            }
        }
        Self(edits)
    }

    /// Whether FindCUDA's detection of GPUs is among what was replaced.
    pub fn replace_gpu_detection(&self) -> bool {
        let detects = |command: &Command| {
            matches!(
                command.name.as_str(),
                "cuda_select_nvcc_arch_flags" | "cuda_detect_installed_gpus"
            )
        };
        self.0.iter().any(|edit| {
            edit.commands.before.iter().any(detects) && !edit.commands.after.iter().any(detects)
        })
    }

    /// The edited scripts, relative to their trees.
    pub fn scripts(&self) -> Vec<PathBuf> {
        let scripts: BTreeSet<_> = self.0.iter().map(|edit| edit.script.clone()).collect();
        scripts.into_iter().collect()
    }

    /// New commands that no trace shows, and old ones that were removed and had not run either.
    pub fn unreached(&self, sites: &Sides<Site>) -> Vec<Lines> {
        let ran = sites.map(ran);
        let mut unreached: Vec<Lines> = Vec::new();
        for edit in &self.0 {
            let side = if edit.commands.after.is_empty() { Side::Before } else { Side::After };
            let path = sites.get(side).tree.join(&edit.script);
            let mut continues = false;
            for command in edit.commands.get(side) {
                // CMake does not trace every command that divides or ends a block.
                if command.name.starts_with("end") || command.name == "else" {
                    continue;
                }
                let lines = command.first_line..=command.last_line;
                let has_run =
                    lines.into_iter().any(|it| ran.get(side).contains(&(path.clone(), it)));
                match unreached.last_mut() {
                    _ if has_run => {}
                    Some(last) if continues => last.last = command.last_line,
                    _ => unreached.push(Lines {
                        side,
                        path: edit.script.clone(),
                        first: command.first_line,
                        last: command.last_line,
                    }),
                }
                continues = !has_run;
            }
        }
        unreached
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

/// The files and lines of all commands that ran on one side.
fn ran(site: &Site) -> HashSet<(PathBuf, usize)> {
    let mut ran = HashSet::new();
    for trace in files::under(&Cmake::traces(&site.root)) {
        let text = files::read_text(&trace).unwrap_or_default();
        let traced = text.lines().filter_map(|line| serde_json::from_str::<Traced>(line).ok());
        ran.extend(traced.map(|it| (it.file, it.line)));
    }
    ran.into_iter().map(|(file, line)| (files::real(&file), line)).collect()
}
