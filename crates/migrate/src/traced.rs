//! What a migration takes from a trace of the old project.
//!
//! Options that a package adds are kept from nvcc here, in the finished result. The model of the
//! build knows nothing of them, and a run that traces also verifies.

use cumigrate_edit::{EditedFile, Editor, Lines, Overlay, Rank, guarded};
use cumigrate_lint::Finding;
use cumigrate_model::{Cause, Meaning, Observed, Project, Step, Tree};
use cumigrate_rules::conventions::CONVENTIONS;
use itertools::Itertools;
use regex::regex;

use crate::Migration;
use crate::checks::unseen::leads_outside;
use crate::facts::Facts;
use crate::given::expressions::conditional;
use crate::leaks::NOT_CUDA;

/// Whether a project has paths, names or packages whose bearing on CUDA only a configure shows.
#[doc(hidden)]
pub fn would_learn_from_trace(project: &Project, tree: &dyn Tree) -> bool {
    if project.legacy_uses().is_empty() {
        return false;
    }
    let facts = Facts::of(project, tree);
    let is_hidden = |step: &Step, cause: &Cause| match cause {
        Cause::ComputedPath => !leads_outside(&facts, step),
        Cause::Command | Cause::Module => {
            facts.compile_steps().any(|it| facts.applies_to(step, it))
        }
        _ => false,
    };
    let mut packages = project.steps_named(&["find_package"]).filter_map(|find| find.word(0));
    let brings_options = |name: String| {
        !CONVENTIONS.passes_no_options.is_match(&format!("{name}::")) && name != "CUDAToolkit"
    };
    project.steps().iter().any(|step| step.meaning == Meaning::Computed)
        || project.unseen.iter().any(|it| is_hidden(&project[it.step], &it.cause))
        || facts.runs_nvcc() && packages.any(brings_options)
}

pub(crate) fn note_facts(project: &Project, tree: &dyn Tree, migration: &mut Migration) {
    for step in project.steps().iter().unique_by(|step| step.site) {
        let observed = project.observed(tree, step.site);
        let facts = observed.iter().filter_map(|it| describe(project, step, it));
        let note = |fact| Finding::new("unproven", project, project.place(step.site), fact);
        migration.traced.extend(facts.map(note));
    }
}

pub(crate) fn guard_options(project: &Project, tree: &dyn Tree, migration: &mut Migration) {
    let adds_options =
        |it: Observed| matches!(it, Observed::AddsOptions(_) | Observed::GivesOptions { .. });
    let commands = project.steps().iter().unique_by(|step| step.site);
    if !commands.flat_map(|step| project.observed(tree, step.site)).any(adds_options) {
        return;
    }
    let plain = migration.modernisation.iter_mut().map(|it| &mut it.plain);
    for changes in plain.chain([&mut migration.changes]) {
        let result = Overlay::new(tree).with(changes.clone());
        let edits = keep_options_from_nvcc(&project.reload(&result), &result);
        *changes = result.with_edits(edits).changes();
    }
}

/// A fact that the result rests on.
fn describe(project: &Project, step: &Step, observed: &Observed) -> Option<String> {
    let fact = match observed {
        Observed::Runs { script, .. } => {
            let is_used = project.traced.iter().any(|&it| project[it].site == step.site)
                && project.files().iter().any(|file| file.path == *script);
            let shown = script.strip_prefix(&project[project.top()].source).unwrap_or(script);
            is_used.then(|| format!("this runs `{}`", shown.display()))?
        }
        Observed::Calls(name) => {
            (step.meaning == Meaning::Computed).then(|| format!("this calls `{name}`"))?
        }
        Observed::AddsOptions(options) => {
            format!("this adds `{}`, which nvcc did not get", options.join(" "))
        }
        Observed::GivesOptions { target, options, .. } => {
            format!(
                "this gives `{target}` the options `{}`, which nvcc did not get",
                options.join(" ")
            )
        }
    };
    Some(format!("a trace shows that {fact}"))
}

fn keep_options_from_nvcc(result: &Project, tree: &Overlay) -> Vec<EditedFile> {
    let facts = Facts::of(result, tree);
    let name = facts.unused_name("package_options");
    let guard = conditional(NOT_CUDA, &format!("${{{name}}}"));
    let mut editor = Editor::new(result);
    for step in result.script_steps().unique_by(|step| step.site) {
        let (mut lines, observed) = (Lines::new(), result.observed(tree, step.site));
        if observed.iter().any(|it| matches!(it, Observed::AddsOptions(_))) {
            let own = set_own_aside(&facts, step, &mut editor);
            lines.push(format!("get_directory_property({name} COMPILE_OPTIONS)"));
            let all = guard.replacen('"', &format!("\"{own}"), 1);
            lines.push(format!("set_directory_properties(PROPERTIES COMPILE_OPTIONS {all})"));
        }
        let targets = observed.iter().filter_map(|it| match it {
            Observed::GivesOptions { target, property, .. } => Some((target, property)),
            _ => None,
        });
        for (target, property) in targets.unique() {
            // Another version or configuration of the package may lack the target.
            let if_there = |lines| guarded(Some(&format!("TARGET {target}")), lines);
            let get =
                |name: &str| format!("get_property({name} TARGET {target} PROPERTY {property})");
            let set =
                |value: &str| format!("set_property(TARGET {target} PROPERTY {property} {value})");
            let mut all = guard.clone();
            if result.name(step) != "find_package" {
                let own = format!("{}_{property}", regex!(r"\W+").replace_all(target, "_"));
                let own = facts.unused_name(&own.to_ascii_lowercase());
                editor.insert_before(
                    step.site,
                    Rank::Settings,
                    if_there(vec![get(&own), set("\"\"")]),
                );
                all = guard.replacen('"', &format!("\"${{{own}}};"), 1);
            }
            lines.extend(if_there(vec![get(&name), set(&all)]));
        }
        if !lines.is_empty() {
            lines
                .insert(0, "# The package's compile options are for the host compiler.".to_owned());
            editor.insert_after(step.site, Rank::Settings, lines);
        }
    }
    editor.finish().unwrap_or_default()
}

/// Empties the directory's options before a step, if it has some, and gives the text that puts
/// them back.
fn set_own_aside(facts: &Facts, step: &Step, editor: &mut Editor) -> String {
    let is_earlier = |it: &Step| {
        facts.project.visits(step.site).any(|visit| it.id < visit.id && facts.reaches(it, visit))
    };
    if !facts.project.steps_named(&["add_compile_options"]).any(is_earlier) {
        return String::new();
    }
    let name = facts.unused_name("own_options");
    let lines = vec![
        format!("get_directory_property({name} COMPILE_OPTIONS)"),
        "set_directory_properties(PROPERTIES COMPILE_OPTIONS \"\")".to_owned(),
    ];
    editor.insert_before(step.site, Rank::Settings, lines);
    format!("${{{name}}};")
}
