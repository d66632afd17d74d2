//! Gives the files of an OBJECT library to the code that used the generated ones.

use cumigrate_model::{Condition, Item, Meaning, Read, ReadForm, Step, Symbol};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use super::dependencies::outputs;
use super::{OUTPUT_FOLDER, generating};
use crate::edit::Lines;
use crate::facts::{CallSite, Facts};
use crate::plan::{Plan, Planned};

const LISTS_SOURCES: [&str; 5] =
    ["add_library", "add_executable", "cuda_add_library", "cuda_add_executable", "target_sources"];

/// Each step that receives the generated files, with the reads through which it does.
fn receivers<'p>(facts: &Facts<'p>, site: &CallSite) -> Vec<(&'p Step, &'p Read)> {
    let is_ours = |symbol: &Symbol| site.steps().any(|step| *symbol == Symbol::Generated(step.id));
    let reads = facts
        .project
        .steps()
        .iter()
        .flat_map(|step| step.reads.iter().map(move |read| (step, read)));
    reads.filter(|(_, read)| read.value.symbols().any(is_ours)).collect()
}

/// Writes `text` in place of each use of the result, or else gives the line that sets it.
fn hand_over(facts: &Facts, site: &CallSite, plan: &mut Plan, variable: &str, text: &str) -> Lines {
    let reads = facts.reads(variable);
    let is_plain = |(step, read): &(&Step, &Read)| {
        read.form == ReadForm::Reference
            && read.place.file == step.site.file
            && read.value.only_symbol() == Some(&Symbol::Generated(site.calls[0].step.id))
    };
    let is_declared = text.contains("${")
        || reads.is_empty()
        || !reads.iter().all(is_plain)
        || site.calls.iter().any(|call| call.has_cuda != Condition::ALWAYS);
    if is_declared {
        return vec![format!("set({variable} {text})")];
    }
    for (_, read) in reads {
        plan.editor.replace(read.place.file, read.place.span, text);
    }
    Vec::new()
}

pub(super) fn hand_over_objects(
    facts: &Facts,
    site: &CallSite,
    plan: &mut Plan,
    variable: &str,
) -> Planned<Lines> {
    if let Some((step, _)) =
        receivers(facts, site).into_iter().find(|(step, _)| !accepts_expression(facts, step))
    {
        let message = "this needs the paths of CUDA objects, which are only known once the \
                       build is generated";
        return facts.refuse(step.site, message, "object-paths");
    }
    let name = plan.target(site.site).name.clone();
    let commands = receivers(facts, site).into_iter().map(|(step, _)| step);
    for step in commands.filter(|step| can_expand_objects(facts, step)).unique_by(|step| step.site)
    {
        if !name.contains('$') {
            depend_on(step, &name, plan);
        }
        // `add_custom_target(name ALL DEPENDS …)` has no command, and rejects the keyword.
        let has_command = step.has("COMMAND") || step.position("DEPENDS") > Some(2);
        if has_command && !step.has("COMMAND_EXPAND_LISTS") {
            plan.editor.append_to_argument(
                step.site,
                step.arguments.len() - 1,
                " COMMAND_EXPAND_LISTS",
            );
        }
    }
    Ok(hand_over(facts, site, plan, variable, &format!("$<TARGET_OBJECTS:{name}>")))
}

/// Whether `$<TARGET_OBJECTS:…>` does for a step what the objects' paths did.
fn accepts_expression(facts: &Facts, step: &Step) -> bool {
    let name = facts.project.name(step);
    let wrappers = ["_add_module", "_add_library", "_add_executable", "_add_mex"];
    facts.only_passes_on(step)
        || can_expand_objects(facts, step)
        || LISTS_SOURCES.contains(&name)
        || wrappers.iter().any(|end| name.ends_with(end))
        || matches!(name, "message" | "source_group" | "if" | "set_source_files_properties")
}

/// Whether a step is a custom command that takes the objects as words, and holds no other list
/// that `COMMAND_EXPAND_LISTS` would split.
fn can_expand_objects(facts: &Facts, step: &Step) -> bool {
    let is_generated = |symbol: &Symbol| matches!(symbol, Symbol::Generated(_));
    let is_safe = |item: &Item| {
        if item.value.symbols().any(is_generated) {
            return item.value.only_symbol().is_some();
        }
        step.has("COMMAND_EXPAND_LISTS") || !item.value.outline().contains(';')
    };
    matches!(facts.project.name(step), "add_custom_command" | "add_custom_target")
        && step.has("DEPENDS")
        && !step.has("MAIN_DEPENDENCY")
        && !outputs(step).any(|output| output.value.symbols().any(is_generated))
        && step.items.iter().all(is_safe)
}

/// Makefiles need the library too, to build its files first.
fn depend_on(command: &Step, library: &str, plan: &mut Plan) {
    let depends =
        command.position("DEPENDS").map_or(0, |position| command.items[position].argument);
    plan.editor.append_to_argument(command.site, depends, &format!(" {library}"));
}

/// PTX and its kin keep their old paths, unless custom commands are all that use them.
pub(super) fn hand_over_files(
    facts: &Facts,
    site: &CallSite,
    plan: &mut Plan,
    variable: &str,
    sources: &[String],
) -> Planned<Lines> {
    let name = plan.target(site.site).name.clone();
    let receivers = receivers(facts, site);
    let is_command = |(step, read): &(&Step, &Read)| {
        step.meaning == Meaning::Ordinary
            && facts.project.name(step) == "add_custom_command"
            && *read.name == *variable
            && (!name.contains('$') || site.steps().any(|call| facts.is_in_round_of(step, call)))
            && step.has("DEPENDS")
            && !step.has("MAIN_DEPENDENCY")
    };
    let is_plain = has_single_source(site) && !has_output_folder(facts, site);
    if is_plain && !receivers.is_empty() && receivers.iter().all(is_command) {
        for (step, _) in receivers {
            depend_on(step, &name, plan);
        }
        return Ok(hand_over(facts, site, plan, variable, &format!("$<TARGET_OBJECTS:{name}>")));
    }
    copy_to_old_paths(facts, site, plan, variable, sources)
}

pub(super) fn has_output_folder(facts: &Facts, site: &CallSite) -> bool {
    site.steps().any(|step| !facts.value_at(OUTPUT_FOLDER, step).is_empty())
}

fn has_single_source(site: &CallSite) -> bool {
    site.calls.iter().all(|call| call.sources.len() == 1 && !call.has_unknown_sources)
}

/// A reference to the folder that the files were generated in.
fn old_folder(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Planned<String> {
    if !has_output_folder(facts, site) {
        return Ok("${CMAKE_CURRENT_BINARY_DIR}".to_owned());
    }
    if site.steps().any(|step| facts.switch(OUTPUT_FOLDER, false, step) == Condition::NEVER) {
        return facts.refuse(
            site.site,
            "only some calls of this have an output folder",
            "output-folder",
        );
    }
    let format = site.format().extension().to_ascii_uppercase();
    let own = facts.unused_name(&format!("{format}_OUTPUT_DIR"));
    crate::inputs::rename(facts, plan, OUTPUT_FOLDER, &own)?;
    Ok(format!("${{{own}}}"))
}

fn copy_to_old_paths(
    facts: &Facts,
    site: &CallSite,
    plan: &mut Plan,
    variable: &str,
    sources: &[String],
) -> Planned<Lines> {
    let name = plan.target(site.site).name.clone();
    let objects = format!("$<TARGET_OBJECTS:{name}>");
    let (extension, is_single) = (site.format().extension(), has_single_source(site));
    let (counting, prefix) = old_prefix(facts, site, plan);
    let folder = old_folder(facts, site, plan)?;
    let path = |file: &str| format!("{folder}/{prefix}_generated_{file}.{extension}");
    let copy_to = |from: &str, to: &str| {
        format!(
            "add_custom_command(OUTPUT ${{{to}}}\n\
             COMMAND ${{CMAKE_COMMAND}} -E copy {from} ${{{to}}}\n\
             DEPENDS {name} {from}\nVERBATIM)"
        )
    };
    let [source, file, copy] =
        ["source", "source_name", "copied_file"].map(|wish| facts.unused_name(wish));
    let lines = match sources {
        [known] if is_single && !known.contains(['$', '"']) => {
            let known = known.rsplit('/').next().unwrap_or_default();
            vec![format!("set({variable} {})", path(known)), copy_to(&objects, variable)]
        }
        _ if is_single => vec![
            format!("get_filename_component({file} {} NAME)", sources.join(" ")),
            format!("set({variable} {})", path(&format!("${{{file}}}"))),
            copy_to(&objects, variable),
        ],
        _ => vec![
            format!("set({variable})"),
            format!("foreach({source} {})", sources.join(" ")),
            format!("get_filename_component({file} ${{{source}}} NAME_WLE)"),
            format!("set({copy} {})", path(&format!("${{{file}}}.cu"))),
            copy_to(
                &format!("\"$<FILTER:{objects},INCLUDE,/${{{file}}}(.cu)?.{extension}$>\""),
                &copy,
            ),
            format!("list(APPEND {variable} ${{{copy}}})"),
            "endforeach()".to_owned(),
        ],
    };
    Ok([counting, lines].concat())
}

/// The start of the old file names, and the lines that compute it.
pub(crate) fn old_prefix(facts: &Facts, site: &CallSite, plan: &mut Plan) -> (Lines, String) {
    if site.role == Role::WrapSources {
        return (Lines::new(), plan.editor.argument_for_quotes(site.site, 0));
    }
    let extension = site.format().extension();
    if facts.copy_lacks("phony_counter") {
        return (Lines::new(), format!("cuda_compile_{extension}"));
    }
    if let Some(count) = site.agreed(|call| known_count(facts, call.step)).flatten() {
        return (Lines::new(), format!("cuda_compile_{extension}_{count}"));
    }
    if site.steps().all(|call| counted(facts, call).all(|other| other.site == site.site)) {
        let count = facts.unused_name(&format!("{extension}_count"));
        let property = count.to_ascii_uppercase();
        let lines = vec![
            format!("# The .{extension} files are numbered by call, within each directory."),
            format!("get_directory_property({count} {property})"),
            format!("math(EXPR {count} \"${{{count}}} + 1\")"),
            format!("set_directory_properties(PROPERTIES {property} ${{{count}}})"),
        ];
        return (lines, format!("cuda_compile_{extension}_${{{count}}}"));
    }
    let message = format!(
        "the .{extension} files are now named after their library, not after a count of calls"
    );
    plan.note(facts, site.site, message);
    (Lines::new(), plan.target(site.site).name.clone())
}

/// The `cuda_compile*` calls that FindCUDA counted in a directory, up to this one.
fn counted<'p>(facts: &Facts<'p>, call: &Step) -> impl Iterator<Item = &'p Step> {
    let sites = generating(facts).filter(|site| site.role != Role::WrapSources);
    sites.flat_map(CallSite::steps).filter(move |other| {
        other.directory == call.directory
            && other.id <= call.id
            && facts.logic.overlap(other.when, call.when)
    })
}

fn known_count(facts: &Facts, call: &Step) -> Option<usize> {
    let runs_once = |other: &Step| {
        let is_repeated = |outer: &Step| {
            outer.directory == other.directory
                && matches!(facts.project.name(outer), "foreach" | "while" | "function" | "macro")
        };
        facts.logic.implies(call.when, other.when)
            && !facts.project.ancestry(other).any(is_repeated)
    };
    counted(facts, call).map(|other| runs_once(other).then_some(1)).sum()
}
