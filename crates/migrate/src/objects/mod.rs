//! Lists of generated objects and PTX files become OBJECT libraries.

use cumigrate_model::{Condition, Item, Step, Target};
use cumigrate_rules::inventory::{Role, SOURCE_FORMAT_PROPERTY};
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Code, Facts, Format};
use crate::plan::{Plan, Planned, Spot, command};
use crate::targets::{is_keyword_argument, options_position};
use results::{hand_over_files, hand_over_objects};

mod names;
mod results;

pub(crate) use names::name_libraries;

const OUTPUT_FOLDER: &str = "CUDA_GENERATED_OUTPUT_DIR";

fn written_sources(facts: &Facts, site: &CallSite, plan: &Plan) -> Vec<String> {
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
    for site in generating(facts) {
        let variable = plan.editor.argument(site.site, site.first_source() - 1);
        if !site.compiles() {
            plan.editor.replace_command(site.site, vec![format!("set({variable})")]);
            continue;
        }
        inherit_settings(facts, site, plan)?;
        let name = plan.target(site.site).name.clone();
        let (preparation, sources, test) = sources(facts, site, plan)?;
        let result = match site.format() {
            Format::Object => hand_over_objects(facts, site, plan, &variable)?,
            _ => hand_over_files(facts, site, plan, &variable, &sources)?,
        };
        // Generated files were only made for what needed them.
        let is_built =
            |target: &&Target| target.definitions.iter().all(|made| !made.has("EXCLUDE_FROM_ALL"));
        let is_needed = site.format() == Format::Object
            && site.calls.iter().all(|call| facts.users_of(call).iter().any(is_built));
        let kind = if is_needed { "OBJECT" } else { "OBJECT EXCLUDE_FROM_ALL" };
        let library = command("add_library", &format!("{name} {kind}"), &sources);
        let lines =
            library.into_iter().chain(plan.target(site.site).lines()).chain(result).collect();
        let reset = test.as_ref().map(|_| format!("set({variable})"));
        plan.editor.replace_command(
            site.site,
            preparation.into_iter().chain(reset).chain(guarded(test.as_deref(), lines)).collect(),
        );
    }
    for site in facts.sites.iter().filter(|site| site.role == Role::WrapCuda) {
        plan.editor.rename_command(site.site, "list");
        let start = facts.project[site.site].arguments[0].span.start;
        plan.editor.replace(site.site.file, cumigrate_syntax::Span::new(start, start), "APPEND ");
    }
    if generating(facts).all(|site| {
        site.format() == Format::Object
            || site.steps().all(|step| facts.value_at(OUTPUT_FOLDER, step).is_empty())
    }) {
        crate::inputs::retire(facts, plan, OUTPUT_FOLDER);
    }
    Ok(())
}

/// The sources as arguments, the lines that prepare them, and the test for whether there are any.
fn sources(
    facts: &Facts,
    site: &CallSite,
    plan: &Plan,
) -> Planned<(Lines, Vec<String>, Option<String>)> {
    let written = written_sources(facts, site, plan);
    // FindCUDA passed over everything but CUDA sources.
    let has_others = site.calls.iter().any(|call| {
        let is_host = |source: &&Item| {
            facts.has_extension(call.step, source, &Code::HOST_SOURCES) != Condition::NEVER
                && facts.goes_to_nvcc(call.step, source) == Condition::NEVER
        };
        call.has_unknown_sources
            || call.sources.iter().any(is_host)
            || call.keywords.iter().any(|keyword| !is_keyword_argument(site, keyword.argument))
    });
    if !has_others && site.calls.iter().all(|call| call.has_cuda == Condition::ALWAYS) {
        return Ok((Vec::new(), written, None));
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
            "list only the files for nvcc",
        );
    }
    let list = facts.unused_name("cuda_sources");
    let mut lines = command("set", &list, &written).into_iter().collect_vec();
    lines.extend(has_others.then(|| format!("list(FILTER {list} INCLUDE REGEX \"\\\\.cu$\")")));
    let test =
        site.calls.iter().any(|call| call.has_cuda != Condition::ALWAYS).then(|| list.clone());
    Ok((lines, vec![format!("${{{list}}}")], test))
}

/// Gives the library what FindCUDA gave the files, and no more.
fn inherit_settings(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned {
    let spot = Spot::Target(site.site);
    let name = plan.target(site.site).name.clone();
    let is_shared = |call: &Call| {
        call.keywords.iter().any(|word| word.is("SHARED") || word.is("MODULE"))
            && !call.step.has("STATIC")
    };
    let Some(is_shared) = site.agreed(is_shared).filter(|_| {
        site.calls
            .iter()
            .flat_map(|call| &call.keywords)
            .all(|word| word.text().is_some() && word.when == Condition::ALWAYS)
    }) else {
        return facts.refuse(
            site.site,
            "whether these objects are for a shared library depends on the configuration",
            "make one call for each type",
        );
    };
    match site.format() {
        Format::Object if is_shared => plan.set_property(spot, "POSITION_INDEPENDENT_CODE", "ON"),
        Format::Object => {}
        Format::Ptx => plan.set_property(spot, "CUDA_PTX_COMPILATION", "ON"),
        Format::Cubin => plan.set_property(spot, "CUDA_CUBIN_COMPILATION", "ON"),
        Format::Fatbin => plan.set_property(spot, "CUDA_FATBIN_COMPILATION", "ON"),
    }
    if matches!(site.format(), Format::Cubin | Format::Fatbin) {
        plan.cmake_needed = ((3, 27), Some(site.site));
    }
    if site.role == Role::WrapSources && !site.calls[0].step.has("PHONY") {
        let owner = plan.editor.argument_for_quotes(site.site, 0);
        let exports = if is_shared { format!(" {owner}_EXPORTS") } else { String::new() };
        plan.add(spot, vec![
            format!("target_include_directories({name} PRIVATE $<TARGET_PROPERTY:{owner},INCLUDE_DIRECTORIES>)"),
            format!("target_compile_definitions({name} PRIVATE $<TARGET_PROPERTY:{owner},COMPILE_DEFINITIONS>{exports})"),
        ]);
        return Ok(());
    }
    // These calls took the directory's definitions as they stood; a library takes later ones too.
    let is_defined_earlier = |name: &str| {
        let earlier = facts
            .project
            .steps_named(&["add_definitions", "add_compile_definitions"])
            .filter(|step| step.id < site.calls[0].step.id);
        earlier.flat_map(|step| &step.items).any(|item| {
            item.value.outline().trim_start_matches("-D").split('=').next() == Some(name)
        })
    };
    let mut later = Vec::new();
    for step in facts.project.steps_named(&["add_definitions", "add_compile_definitions"]) {
        let follows = |call: &Step| {
            call.directory == step.directory
                && call.id < step.id
                && facts.logic.overlap(call.when, step.when)
        };
        if !site.steps().any(follows) {
            continue;
        }
        for item in step.items.iter().filter(|item| !facts.settled(&item.value).is_empty()) {
            let outline = item.value.outline();
            let definition =
                if facts.project.name(step) == "add_definitions" && !outline.starts_with('?') {
                    outline.strip_prefix("-D").or(outline.strip_prefix("/D"))
                } else {
                    Some(outline.as_str())
                };
            match definition.and_then(|definition| definition.split('=').next()) {
                Some(name)
                    if name.contains('?')
                        || is_defined_earlier(name)
                        || !site.steps().all(follows) =>
                {
                    return facts.refuse(
                        step.site,
                        "this definition would newly reach CUDA files compiled above it",
                        "move it above the cuda_compile call, or give it to single targets",
                    );
                }
                name => later.extend(name.map(|name| format!("-U{name}"))),
            }
        }
    }
    if !later.is_empty() {
        plan.add_options(spot, Vec::new(), None, &later.iter().unique().join(";"));
    }
    Ok(())
}
