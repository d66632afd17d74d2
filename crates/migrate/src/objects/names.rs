//! Names for the OBJECT libraries, which must differ at each visit to a call.

use cumigrate_model::{ReadForm, Step, StepId, Symbol};
use itertools::Itertools;

use super::{generating, written_sources};
use crate::facts::{Call, CallSite, Facts};
use crate::plan::{Plan, Planned};

const RESERVED: [&str; 6] = ["all", "clean", "help", "install", "package", "test"];

/// Names each library after the variable that held its files.
pub(crate) fn name_libraries(facts: &Facts, plan: &mut Plan) -> Planned {
    let mut taken = facts
        .project
        .steps_named(&["add_custom_target"])
        .filter_map(|step| step.word(0))
        .collect_vec();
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
        let is_free = |name: &String| {
            !taken.contains(name) && facts.targets.get(&name.as_str().into()).is_none()
        };
        let stem = std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or_default();
        taken.push(stem.clone());
        plan.target(site.site).is_cuda_only = true;
        let runs_once = site.calls.len() == 1 && facts.is_plain_statement(site.calls[0].step);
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
    let project = facts.project;
    let first = site.calls[0].step;
    let nearby = |step: &Step| {
        project
            .steps()
            .iter()
            .filter(move |other| other.parent == step.parent && other.site.file == step.site.file)
            .collect::<Vec<_>>()
    };
    let names = nearby(first)
        .into_iter()
        .flat_map(|step| &step.reads)
        .filter(|read| read.form != ReadForm::Bare && !read.name.starts_with("ARG"))
        .map(|read| (read.name.clone(), read.form));
    let is_distinct = |(name, form): &(std::sync::Arc<str>, ReadForm)| {
        let value = |step: &Step| match form {
            ReadForm::Parameter => nearby(step)
                .into_iter()
                .flat_map(|step| &step.reads)
                .find(|read| read.name == *name)
                .map(|read| read.value.clone()),
            _ => Some(project.value_at(name, step)),
        };
        let is_word = |value: &cumigrate_model::Value| {
            let is_definition =
                |step: &StepId| matches!(project.name(&project[*step]), "function" | "macro");
            let unknown_parameter = match value.only_symbol() {
                Some(Symbol::Computed { step, name }) => &**name != "ARGN" && is_definition(step),
                _ => false,
            };
            unknown_parameter || value.text().is_some_and(|text| is_target_name(&text))
        };
        let values: Option<Vec<_>> = site.steps().map(|step| value(step).filter(is_word)).collect();
        let varies = |step: &Step| {
            *form == ReadForm::Parameter
                || project.variable(name, step.moment, step.when).writers.iter().all(
                    |&(writer, _)| {
                        project.ancestry(step).any(|outer| {
                            outer.id == writer || Some(outer.id) == project[writer].parent
                        })
                    },
                )
        };
        values.is_some_and(|values| values.iter().map(cumigrate_model::target_key).all_unique())
            && site.steps().all(varies)
    };
    names
        .filter(|_| !site.steps().any(stands_for_many))
        .unique_by(|(name, _)| name.clone())
        .find(is_distinct)
        .map(|(name, _)| format!("${{{name}}}"))
}

/// A reference to a name made from the sources, where each visit has other ones.
fn source_stem(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<String> {
    let stem = |call: &Call| {
        Some(
            facts
                .path_of(call.step, call.sources.iter().exactly_one().ok()?)
                .file_stem()?
                .to_owned(),
        )
    };
    let arguments = |call: &Call| {
        (
            call.step.directory,
            call.step
                .items
                .iter()
                .map(|item| cumigrate_model::target_key(&item.value))
                .collect_vec(),
        )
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
    plan.editor.insert_before(site.site, crate::edit::Rank::Settings, lines);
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
