//! What a project's build takes from its repository, as far as its scripts show it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cumigrate_model::{Meaning, Project, Step, normalize};

/// These only pass a path on, so naming a folder above the project uses nothing in it.
const MERE_MENTIONS: [&str; 8] =
    ["cmake_path", "elseif", "get_filename_component", "if", "list", "message", "set", "string"];
const SOURCE_ENDINGS: [&str; 5] = [".c", ".cc", ".cpp", ".cu", ".cxx"];

#[derive(Default)]
pub struct Footprint {
    /// The paths outside the project's folder that it names. Not all exist.
    pub outside: BTreeSet<PathBuf>,
    /// How many sources it names, as a guess at what a build costs.
    pub sources: usize,
}

impl Footprint {
    pub fn of(project: &Project, top: &Path) -> Self {
        let folder = &project[project.top()].source;
        let mut outside: BTreeSet<_> = project.files().iter().map(|it| it.path.clone()).collect();
        let mut sources = BTreeSet::new();
        for step in project.steps() {
            let only_mentions = MERE_MENTIONS.contains(&project.name(step))
                || matches!(step.meaning, Meaning::OwnFunction | Meaning::OwnMacro);
            for word in words(project, step) {
                let path = path_in(&word, &project[step.directory].source, top);
                outside.extend(path.filter(|path| !(only_mentions && folder.starts_with(path))));
                if SOURCE_ENDINGS.iter().any(|ending| word.ends_with(ending)) {
                    sources.insert((step.directory, word));
                }
            }
        }
        outside.retain(|path| path.starts_with(top) && !path.starts_with(folder));
        Self { outside, sources: sources.len() }
    }
}

/// Each form of each argument, with `?` for what is not known.
fn words(project: &Project, step: &Step) -> Vec<String> {
    let logic = &project.logic;
    let values = step.items.iter().map(|item| item.value.with_defaults(logic));
    let forms = values.filter_map(|value| value.forms(step.when, logic)).flatten();
    let outlines = forms.map(|form| form.outline());
    outlines.flat_map(|list| list.split(';').map(str::to_owned).collect::<Vec<_>>()).collect()
}

/// The path in `../lib/*.cu` or `-I/top/lib`, as far as it is known.
fn path_in(word: &str, current: &Path, top: &Path) -> Option<PathBuf> {
    let top = top.to_string_lossy().replace('\\', "/");
    let start = word.find(&top).or_else(|| word.split('/').any(|it| it == "..").then_some(0))?;
    let path = word[start..].split(['>', '"']).next()?;
    let known = match path.find(['?', '*', '[']) {
        Some(unknown) => path[..unknown].rsplit_once('/')?.0,
        None => path,
    };
    Some(normalize(&current.join(known)))
}
