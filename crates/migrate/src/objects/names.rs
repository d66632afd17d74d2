//! Names for the OBJECT libraries, which must differ at each visit to a call.

use cumigrate_model::{Condition, Meaning, Read, ReadForm, Step, Symbol, Value, target_key};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{generating, written_sources};
use crate::edit::Rank;
use crate::facts::{Call, CallSite, Facts};
use crate::plan::Plan;

const RESERVED: [&str; 6] = ["all", "clean", "help", "install", "package", "test"];

/// Names each library after the variable that held its files.
pub(crate) fn name_libraries(facts: &Facts, plan: &mut Plan) {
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
        let runs_once = runs_once(facts, site);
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
            let text = distinguishing_text(facts, site).or_else(|| source_stem(facts, site, plan));
            text.map_or_else(
                || numbered_name(facts, site, &stem, plan),
                |it| format!("{it}_{stem}"),
            )
        };
    }
}

/// Whether no configuration comes to a call twice, nor would after another call of a helper.
fn runs_once(facts: &Facts, site: &CallSite) -> bool {
    let is_alone = |step: &Step| {
        let mut around = facts.project.ancestry(step).map(|outer| outer.meaning);
        !around.any(|it| matches!(it, Meaning::OwnFunction | Meaning::OwnMacro))
            && !facts.is_uncalled(step)
            && !facts.is_in_open_loop(step)
            && !is_in_own_loop(facts, step)
    };
    let overlap = |(one, other): (&Step, &Step)| facts.logic.overlap(one.when, other.when);
    site.steps().all(is_alone)
        && !site.steps().collect_vec().into_iter().tuple_combinations().any(overlap)
}

/// A loop in the same script may get another round at any time.
fn is_in_own_loop(facts: &Facts, step: &Step) -> bool {
    let mut around = facts.project.ancestry(step).take_while(|it| it.site.file == step.site.file);
    around.any(|outer| matches!(facts.project.name(outer), "foreach" | "while"))
}

/// For where nothing else tells the visits apart.
fn numbered_name(facts: &Facts, site: &CallSite, stem: &str, plan: &mut Plan) -> String {
    let number = facts.unused_name(&format!("{stem}_number"));
    let property = format!("GLOBAL PROPERTY {}", number.to_ascii_uppercase());
    let lines = vec![
        format!("get_property({number} {property})"),
        format!("math(EXPR {number} \"${{{number}}} + 1\")"),
        format!("set_property({property} ${{{number}}})"),
    ];
    plan.editor.insert_before(site.site, Rank::Settings, lines);
    format!("{stem}_${{{number}}}")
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
fn source_stem(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Option<String> {
    let stem = |call: &Call| {
        let source =
            call.sources.iter().exactly_one().ok().filter(|it| it.when == Condition::ALWAYS)?;
        let path = facts.path_of(call.step, source);
        path.file_stem().map(ToOwned::to_owned)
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
    } else {
        return None;
    };
    plan.editor.insert_before(site.site, Rank::Settings, lines);
    Some(format!("${{{name}}}"))
}

/// A loop over an unknown list is visited once for all its rounds.
fn stands_for_many(step: &Step) -> bool {
    let mut symbols = step.items.iter().flat_map(|item| item.value.symbols());
    symbols.any(|symbol| matches!(symbol, Symbol::Element(_)))
}

fn is_target_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
}
