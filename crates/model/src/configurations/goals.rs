//! What the configurations of one version of a project should reach, and what they should avoid.

use std::path::Path;

use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use regex::{Regex, regex};

use super::evaluate::Evaluator;
use super::settings::Settings;
use super::{Assignment, ProjectVersion};
use crate::trace::{Meaning, Step};
use crate::tree::cmake_path;
use crate::values::condition::Condition;
use crate::values::value::{Content, Symbol, is_true};

/// Of more scripts than this for one setting, the others are left out.
const MOST_SCRIPTS: usize = 8;

#[derive(Default)]
pub struct Goals {
    /// Where nvcc runs, or failing that, where the toolkit is looked for.
    pub cuda: Vec<Condition>,
    pub edited: Vec<Condition>,
    /// Both sides of each branch that shapes the build. An edit elsewhere may change what it does.
    pub others: Vec<Condition>,
    /// Values worth a try although no branch asks for them: those that are used rather than
    /// tested, and those that lead into the same branch as another.
    pub values: Vec<(String, String)>,
    pub targets: Vec<Condition>,
    pub errors: Vec<Condition>,
    pub downloads: Vec<Condition>,
}

impl Goals {
    pub fn of(version: &ProjectVersion, settings: &Settings) -> Self {
        let project = version.project;
        let conditions = |test: &dyn Fn(&Step, &str) -> bool| {
            let steps = project.script_steps().filter(|step| test(step, project.name(step)));
            steps.map(|step| step.when).unique().collect_vec()
        };
        let compiles = |step: &Step| {
            step.role().is_some_and(|it| {
                it.makes_target() || it.result_position().is_some() || it == Role::WrapCuda
            })
        };
        let mut cuda = conditions(&|step, name| {
            compiles(step) || name == "enable_language" && step.has("CUDA")
        });
        if cuda.is_empty() {
            cuda = conditions(&|step, _| {
                matches!(step.meaning, Meaning::Load(_)) || step.has("CUDAToolkit")
            });
        }

        let shapes_build = regex!(
            r"^(add_|cuda_|export|in(clude|stall)|link_|list|set|string|target_|configure_|remove_)"
        );
        let shaping =
            project.script_steps().filter(|step| shapes_build.is_match(project.name(step)));
        let branches = shaping
            .map(|step| (step.when, step.parent.map(|it| project[project[it].opener].when)))
            .unique();
        let others = branches.flat_map(|(taken, around)| {
            [Some(taken), around.map(|it| project.logic.unless(it, taken))]
        });
        let others = others.flatten().unique().collect_vec();
        Self {
            cuda,
            edited: conditions(&|step, _| (version.is_edited)(project.place(step.site))),
            values: values(version, settings, &others),
            others,
            targets: conditions(&|step, name| {
                compiles(step) || ["add_executable", "add_library"].contains(&name)
            }),
            errors: conditions(&|step, name| {
                name == "message" && (step.has("FATAL_ERROR") || step.has("SEND_ERROR"))
            }),
            downloads: conditions(&|step, name| {
                name == "externalproject_add"
                    || name.starts_with("fetchcontent_")
                    || name == "file" && step.has("DOWNLOAD")
            }),
        }
    }
}

fn values(
    version: &ProjectVersion,
    settings: &Settings,
    branches: &[Condition],
) -> Vec<(String, String)> {
    let project = version.project;
    let defaults = Evaluator::new(settings, Assignment::new());
    let mut values = Vec::new();
    for step in project.script_steps() {
        values.extend(other_scripts(version, step));
        values.extend(builders_flags(settings, step));
        let is_typed = ["STATIC", "SHARED", "MODULE", "OBJECT"].iter().any(|it| step.has(it));
        if step.role() == Some(Role::Library)
            && !is_typed
            && !settings.declared.contains_key("BUILD_SHARED_LIBS")
        {
            values.push(("BUILD_SHARED_LIBS".to_owned(), "ON".to_owned()));
        }
    }
    for (name, entry) in &settings.declared {
        let default = defaults.value(&entry.default).unwrap_or_default();
        let switched =
            entry.is_switch.then(|| if is_true(&default) { "OFF" } else { "ON" }.to_owned());
        let chosen = entry.choices.iter().find(|choice| **choice != default).cloned();
        values.extend(switched.or(chosen).map(|value| (name.clone(), value)));
    }
    let tests = branches.iter().flat_map(|&branch| project.logic.atoms(branch)).unique();
    let is_default = |(name, value): &(String, String)| {
        settings.declared.get(name).and_then(|it| defaults.value(&it.default)).as_ref()
            == Some(value)
    };
    values
        .extend(tests.flat_map(|test| defaults.spelled_values(&test)).filter(|it| !is_default(it)));
    values.retain(|(name, _)| settings.may_change(name));
    values
}

/// For `include(machines/${MACHINE}.cmake)`, the value that leads to each file there is.
fn other_scripts(version: &ProjectVersion, step: &Step) -> Vec<(String, String)> {
    let project = version.project;
    let endings: &[&str] = match project.name(step) {
        "include" => &["", ".cmake"],
        "add_subdirectory" => &["/CMakeLists.txt"],
        _ => return Vec::new(),
    };
    let Some(path) = step.items.first().map(|item| &item.value) else { return Vec::new() };
    let Some(Symbol::Cache { name, .. } | Symbol::Outside(name)) =
        path.symbols().unique_by(|it| setting_name(it)).exactly_one().ok()
    else {
        return Vec::new();
    };
    let default = path.symbols().find_map(|symbol| match symbol {
        Symbol::Cache { default, .. } => default.text(),
        _ => None,
    });
    // A default that the script gives where the builder has given none stands beside the symbol.
    let pieces = path
        .pieces
        .iter()
        .filter(|it| it.when == Condition::ALWAYS || it.content.symbol().is_some());
    let parts = pieces.map(|piece| match &piece.content {
        Content::Text(text) => regex::escape(text.trim_start_matches("./")),
        _ => "([^/]+?)".to_owned(),
    });
    let endings = endings.iter().map(|ending| regex::escape(ending)).join("|");
    let Ok(pattern) = Regex::new(&format!("(?:^|/){}(?:{endings})$", parts.dedup().join("")))
    else {
        return Vec::new();
    };
    let is_bare = path.outline() == "?";
    let folder = &project[if is_bare { step.directory } else { project.top() }].source;
    let files = version.tree.files_below(folder).into_iter().filter(|file| is_script(file));
    let files = files.filter(|file| !is_bare || file.ancestors().nth(2) == Some(folder));
    let values = files.filter_map(|file| Some(pattern.captures(&cmake_path(&file))?[1].to_owned()));
    let values = values.filter(|value| Some(value) != default.as_ref()).unique().take(MOST_SCRIPTS);
    values.map(|value| (name.to_string(), value)).collect()
}

fn is_script(file: &Path) -> bool {
    file.ends_with("CMakeLists.txt") || file.extension().is_some_and(|it| it == "cmake")
}

fn setting_name(symbol: &Symbol) -> Option<&str> {
    match symbol {
        Symbol::Cache { name, .. } | Symbol::Outside(name) => Some(name),
        _ => None,
    }
}

/// A cache entry in which the project invites flags gets some that FindCUDA treated in its own way.
fn builders_flags(settings: &Settings, step: &Step) -> Vec<(String, String)> {
    let sample = match settings.project.name(step) {
        "add_definitions" => "-DSAMPLE_ONE -DSAMPLE_TWO",
        _ if step.writes_to("CMAKE_CXX_FLAGS") => "-std=c++14",
        _ if step.writes_to("CUDA_NVCC_FLAGS") => "-lineinfo",
        _ => return Vec::new(),
    };
    let is_whole_word = |name: &str| {
        let words =
            step.items.iter().flat_map(|it| it.value.words(step.when, &settings.project.logic));
        words.into_iter().any(|word| word.value.only_symbol().and_then(setting_name) == Some(name))
    };
    let names = step.items.iter().flat_map(|item| item.value.symbols()).filter_map(setting_name);
    let invites = |name: &&str| {
        settings.declared.get(*name).is_some_and(|it| !it.is_switch && it.default.is_empty())
            && !name.starts_with("CUDA_NVCC_FLAGS")
            && is_whole_word(name)
    };
    names.filter(invites).map(|name| (name.to_owned(), sample.to_owned())).collect()
}
