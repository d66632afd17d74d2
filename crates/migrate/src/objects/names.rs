//! Names for the OBJECT libraries, which must differ at each visit to a call.

use cumigrate_model::{Read, ReadForm, Step, Symbol, Value, target_key};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{generating, written_sources};
use crate::edit::Rank;
use crate::facts::{Call, CallSite, Facts};
use crate::plan::{Plan, Planned};

const RESERVED: [&str; 6] = ["all", "clean", "help", "install", "package", "test"];

/// Names each library after the variable that held its files.
pub(crate) fn name_libraries(facts: &Facts, plan: &mut Plan) -> Planned {
    let project = facts.project;
    let made = facts.targets.all().flat_map(|target| target.definitions.iter().copied());
    let names = made.chain(project.steps_named(&["add_custom_target"]));
    let links = facts.targets.all().flat_map(|target| &target.links).map(|link| link.item);
    let known = names.filter_map(|step| step.items.first()).chain(links);
    let mut taken: FxHashSet<_> = known.map(|name| name.value.outline()).collect();
    for site in generating(facts).filter(|site| site.compiles()) {
        let variable = plan.editor.argument_for_quotes(site.site, site.first_source() - 1);
        let stem = if variable.contains('$')
            || variable.len() < 3
            || RESERVED.contains(&variable.to_ascii_lowercase().as_str())
        {
            format!("cuda_{}", site.format().extension().replace('o', "objects"))
        } else {
            variable.trim_matches('_').to_ascii_lowercase()
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let runs_once = site.calls.len() == 1 && facts.is_plain_statement(site.calls[0].step);
        let is_free = |name: &String| {
            let ending = format!("_{name}");
            !taken.contains(name)
                && facts.targets.get(&name.as_str().into()).is_none()
                && (runs_once || !taken.iter().any(|other| other.ends_with(&ending)))
        };
        let stem = std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or_default();
        taken.insert(stem.clone());
        plan.target(site.site).is_cuda_only = true;
        plan.target(site.site).name = if runs_once {
            stem
        } else {
            let text = distinguishing_text(facts, site)
                .map_or_else(|| source_stem(facts, site, plan), Ok)?;
            format!("{text}_{stem}")
        };
    }
    Ok(())
}

/// A reference that is a different word at each visit: a parameter or a loop's variable.
fn distinguishing_text(facts: &Facts, site: &CallSite) -> Option<String> {
    if site.steps().any(stands_for_many) {
        return None;
    }
    let references = reads_beside(facts, site.calls[0].step)
        .filter(|read| read.form != ReadForm::Bare && !read.name.starts_with("ARG"));
    let distinct =
        references.unique_by(|read| &read.name).find(|it| is_distinct(facts, site, it))?;
    Some(format!("${{{}}}", distinct.name))
}

/// The reads of all commands in the same run of the same body as `step`.
fn reads_beside<'p>(facts: &Facts<'p>, step: &Step) -> impl Iterator<Item = &'p Read> {
    let is_beside =
        |other: &&Step| other.parent == step.parent && other.site.file == step.site.file;
    facts.project.steps().iter().filter(is_beside).flat_map(|other| &other.reads)
}

fn is_distinct(facts: &Facts, site: &CallSite, reference: &Read) -> bool {
    let (name, is_parameter) = (&reference.name, reference.form == ReadForm::Parameter);
    let word = |step: &Step| {
        let value = if is_parameter {
            reads_beside(facts, step).find(|read| read.name == *name)?.value.clone()
        } else {
            facts.project.value_at(name, step)
        };
        is_one_word(facts, &value).then(|| target_key(&value))
    };
    let words: Option<Vec<_>> = site.steps().map(word).collect();
    words.is_some_and(|words| words.iter().all_unique())
        && (is_parameter || site.steps().all(|step| is_set_anew(facts, name, step)))
}

/// Whether a value can be part of a target's name, as an unknown parameter is taken to.
fn is_one_word(facts: &Facts, value: &Value) -> bool {
    let project = facts.project;
    match value.only_symbol() {
        Some(Symbol::Computed { step, name }) => {
            &**name != "ARGN" && matches!(project.name(&project[*step]), "function" | "macro")
        }
        _ => value.text().is_some_and(|text| is_target_name(&text)),
    }
}

/// Whether only the calls and loops around a step, or their bodies, set a variable.
fn is_set_anew(facts: &Facts, name: &str, step: &Step) -> bool {
    let project = facts.project;
    project.variable(name, step.moment, step.when).writers.iter().all(|&(writer, _)| {
        project
            .ancestry(step)
            .any(|outer| outer.id == writer || Some(outer.id) == project[writer].parent)
    })
}

/// A reference to a name made from the sources, where each visit has other ones.
fn source_stem(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<String> {
    let stem = |call: &Call| {
        let path = facts.path_of(call.step, call.sources.iter().exactly_one().ok()?);
        path.file_stem().map(ToOwned::to_owned)
    };
    let arguments = |call: &Call| {
        let keys = call.step.items.iter().map(|item| target_key(&item.value));
        (call.step.directory, keys.collect_vec())
    };
    let stems = site
        .calls
        .iter()
        .map(stem)
        .collect::<Option<Vec<_>>>()
        .filter(|_| !site.steps().any(stands_for_many));
    let folder = |step: &Step| {
        let name = facts.project[step.directory].source.file_name()?.to_str()?;
        (is_target_name(name) && step.directory != facts.project.top()).then_some(name)
    };
    let folders = site.steps().map(folder).collect::<Option<Vec<_>>>();
    let name = facts.unused_name("kernel_name");
    let lines = if stems.is_some_and(|stems| stems.iter().all_unique()) {
        vec![format!(
            "get_filename_component({name} {} NAME_WLE)",
            written_sources(facts, site, plan).join(" ")
        )]
    } else if folders.is_some_and(|folders| folders.iter().all_unique())
        && !site.steps().any(stands_for_many)
    {
        vec![format!("get_filename_component({name} ${{CMAKE_CURRENT_SOURCE_DIR}} NAME)")]
    } else if site.calls.iter().map(arguments).all_unique() {
        let written = (0..facts.project[site.site].arguments.len())
            .map(|position| plan.editor.argument_for_quotes(site.site, position));
        let varying = written.filter(|text| text.contains("${")).join(" ");
        vec![format!("string(MD5 {name} \"${{CMAKE_CURRENT_BINARY_DIR}} {varying}\")")]
    } else {
        let help = "give the function or loop a variable that holds a different word each time";
        return facts.refuse(
            site.site,
            "this runs more than once, and nothing here can name a library for each time",
            help,
        );
    };
    plan.editor.insert_before(site.site, Rank::Settings, lines);
    Ok(format!("${{{name}}}"))
}

/// A loop over an unknown list is visited once for all its rounds.
fn stands_for_many(step: &Step) -> bool {
    let mut symbols = step.items.iter().flat_map(|item| item.value.symbols());
    symbols.any(|symbol| matches!(symbol, Symbol::Element(_)))
}

fn is_target_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
}
