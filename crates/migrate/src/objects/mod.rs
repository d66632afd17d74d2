//! Lists of generated objects and PTX files become OBJECT libraries.

mod dependencies;
mod names;
mod results;
mod runtime;
mod settings;

use cumigrate_model::{Condition, Step, Symbol, Target};
use cumigrate_rules::inventory::{Role, SOURCE_FORMAT_PROPERTY};
use cumigrate_syntax::Span;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Facts, Format};
use crate::given::arguments::{is_keyword_argument, options_position};
use crate::plan::{CheckEach, Plan, Planned, command};
use dependencies::Dependencies;
use results::{hand_over_files, hand_over_objects, has_output_folder};
use settings::inherit_settings;

pub(crate) use names::name_libraries;
pub(crate) use results::old_prefix;

pub(crate) const OUTPUT_FOLDER: &str = "CUDA_GENERATED_OUTPUT_DIR";

pub(crate) fn written_sources(facts: &Facts, site: &CallSite, plan: &Plan) -> Vec<String> {
    let end = options_position(facts, site).unwrap_or(facts.project[site.site].arguments.len());
    let written = plan.editor.remaining_arguments(site.site).into_iter().filter(|position| {
        (site.first_source()..end).contains(position) && !is_keyword_argument(site, *position)
    });
    written.map(|position| plan.editor.argument(site.site, position)).collect()
}

fn generating<'f, 'p>(facts: &'f Facts<'p>) -> impl Iterator<Item = &'f CallSite<'p>> {
    facts.sites.iter().filter(|site| site.role.result_position().is_some())
}

pub(crate) fn rewrite<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    check_target_lists(facts)?;
    runtime::keep_unlinked(facts, plan);
    let dependencies = Dependencies::of(facts);
    generating(facts).check_each(|site| {
        if site.compiles() {
            dependencies.hand_on(site, plan);
        }
        let lines = replacement(facts, site, plan)?;
        plan.editor.replace_command(site.site, lines);
        Ok(())
    })?;
    for site in facts.sites.iter().filter(|site| site.role == Role::WrapCuda) {
        plan.editor.rename_command(site.site, "list");
        let start = facts.project[site.site].arguments[0].span.start;
        plan.editor.replace(site.site.file, Span::new(start, start), "APPEND ");
    }
    if generating(facts)
        .all(|site| site.format() == Format::Object || !has_output_folder(facts, site))
    {
        crate::inputs::retire(facts, plan, OUTPUT_FOLDER);
    }
    Ok(())
}

/// The library that stands for a call, with what prepares its sources and hands its files on.
fn replacement(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<Lines> {
    let variable = plan.editor.argument(site.site, site.first_source() - 1);
    let reset = format!("set({variable})");
    if !site.compiles() {
        return Ok(vec![reset]);
    }
    inherit_settings(facts, site, plan)?;
    let name = plan.target(site.site).name.clone();
    let Sources { mut preparation, arguments, test } = sources(facts, site, plan)?;
    let result = match site.format() {
        Format::Object => hand_over_objects(facts, site, plan, &variable)?,
        _ => hand_over_files(facts, site, plan, &variable, &arguments)?,
    };
    // Generated files were only made for what needed them.
    let is_needed = site.format() == Format::Object
        && site.calls.iter().all(|call| is_always_built(facts, call));
    let kind = if is_needed { "OBJECT" } else { "OBJECT EXCLUDE_FROM_ALL" };
    let library = command("add_library", &format!("{name} {kind}"), &arguments);
    let lines = library.into_iter().chain(plan.target(site.site).lines()).chain(result).collect();
    preparation.extend(test.is_some().then_some(reset));
    Ok([preparation, guarded(test.as_deref(), lines)].concat())
}

/// Whether `all` builds some target with a call's objects, wherever the call runs.
fn is_always_built(facts: &Facts, call: &Call) -> bool {
    let is_in_all = |target: &&Target| {
        target.is_built()
            && target.definitions.iter().all(|made| !made.has("EXCLUDE_FROM_ALL"))
            && facts.targets.property(target, "EXCLUDE_FROM_ALL").next().is_none()
    };
    let users = facts.users_of(call).into_iter().filter(is_in_all);
    let listings = users.flat_map(|target| &target.sources).filter(|source| {
        source.applies_to_owner()
            && source.item.value.only_symbol() == Some(&Symbol::Generated(call.step.id))
    });
    let when = listings.map(|source| facts.logic.and(source.step.when, source.item.when));
    facts.logic.implies(call.step.when, facts.logic.any(when))
}

/// A script that works through all targets of a directory would come upon the new libraries.
fn check_target_lists(facts: &Facts) -> Planned {
    let getters = facts.project.steps_named(&["get_property", "get_directory_property"]);
    let is_used = |getter: &Step| {
        let mut readers = getter.writes.iter().flat_map(|write| facts.reads(&write.name));
        readers.any(|(reader, _)| facts.project.name(reader) != "message")
    };
    let lists = getters.filter(|getter| getter.has("BUILDSYSTEM_TARGETS") && is_used(getter));
    let finds_library = |getter: &&Step| {
        let mut calls = generating(facts).filter(|site| site.compiles()).flat_map(CallSite::steps);
        calls.any(|call| {
            call.id < getter.id && facts.project.is_within(call.directory, getter.directory)
        })
    };
    lists.filter(finds_library).check_each(|getter| {
        let message = "this list would newly hold the OBJECT libraries that replace cuda_compile()";
        facts.refuse(getter.site, message, "target-list")
    })
}

struct Sources {
    preparation: Lines,
    arguments: Vec<String>,
    /// The test for whether there are any, where there may be none.
    test: Option<String>,
}

fn sources(facts: &Facts, site: &CallSite, plan: &Plan) -> Planned<Sources> {
    let written = written_sources(facts, site, plan);
    // FindCUDA passed over everything but CUDA sources.
    let has_others = site.calls.iter().any(|call| {
        call.has_unknown_sources
            || call.sources.iter().any(|source| facts.is_host_source(call.step, source))
            || call.sources.iter().any(|source| source.value.outline().contains("$<"))
            || call.keywords.iter().any(|keyword| !is_keyword_argument(site, keyword.argument))
    });
    if !has_others && site.calls.iter().all(|call| call.has_cuda == Condition::ALWAYS) {
        return Ok(Sources { preparation: Vec::new(), arguments: written, test: None });
    }
    let by_property = |call: &Call| {
        call.sources
            .iter()
            .any(|source| facts.source_property(call.step, source, SOURCE_FORMAT_PROPERTY))
    };
    if has_others && site.calls.iter().any(by_property) {
        return facts.refuse(
            site.site,
            "only a property tells which of these C++ files nvcc compiled",
            "mixed-sources",
        );
    }
    let list = facts.unused_name("cuda_sources");
    let mut lines = command("set", &list, &written).into_iter().collect_vec();
    lines.extend(has_others.then(|| format!("list(FILTER {list} INCLUDE REGEX \"\\\\.cu$\")")));
    let test =
        site.calls.iter().any(|call| call.has_cuda != Condition::ALWAYS).then(|| list.clone());
    Ok(Sources { preparation: lines, arguments: vec![format!("${{{list}}}")], test })
}
