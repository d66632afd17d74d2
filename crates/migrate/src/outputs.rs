//! Replaces reads of FindCUDA's results.
//!
//! A read becomes its modern form in place where that means the same. Otherwise the old name is
//! defined once after the find, and is the project's own from then on.

use std::collections::BTreeMap;

use cumigrate_model::{Destination, Place, Read, ReadForm, Step, Symbol, Use};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Output, Role};
use cumigrate_syntax::{ArgumentKind, Span};
use itertools::Itertools;

use crate::edit::Lines;
use crate::facts::Facts;
use crate::linking::Runtime;
use crate::plan::{Plan, Planned, ToolkitNeed};

pub(crate) const VERSION: &str = "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}";

/// All visits of one written read.
struct Reading<'p> {
    place: Place,
    step: &'p Step,
    read: &'p Read,
    visits: Vec<(&'p Step, &'p Read)>,
}

pub(crate) fn rewrite<'p>(facts: &Facts<'p>, runtime: &Runtime, plan: &mut Plan<'p>) -> Planned {
    let mut by_name: BTreeMap<&str, BTreeMap<Place, Vec<_>>> = BTreeMap::new();
    for used in facts.project.legacy_uses() {
        if let Use::Read(step, read) = used
            && inventory::outputs().contains_key(&*read.name)
        {
            by_name
                .entry(&read.name)
                .or_default()
                .entry(read.place)
                .or_default()
                .push((step, read));
        }
    }
    for (name, places) in by_name {
        let output = &inventory::outputs()[name];
        if output.own_lookup {
            if facts.writes(name).is_empty() {
                crate::inputs::retire(facts, plan, name);
            }
            if let Some(site) = facts.real_reads(name).map(|(step, _)| step.site).min() {
                plan.note(
                    facts,
                    site,
                    format!("nothing looks for {name} any more; builders can still pass it"),
                );
            }
            continue;
        }
        let readings = places.into_iter().map(|(place, visits)| Reading {
            place,
            step: visits[0].0,
            read: visits[0].1,
            visits,
        });
        let readings = readings.filter(|it| !is_before_the_find(facts, it) || !output.steers);
        let (hidings, readings): (Vec<_>, Vec<_>) =
            readings.partition(|reading| facts.project.name(reading.step) == "mark_as_advanced");
        if !hidings.is_empty() && facts.writes(name).is_empty() {
            crate::inputs::stop_hiding(facts, plan, name);
        }
        let is_own_too = !output.steers && !facts.writes(name).is_empty();
        let direct = readings
            .iter()
            .map(|reading| {
                in_place(facts, runtime, output, reading)
                    .filter(|_| !is_own_too && !is_remote(facts, reading))
            })
            .collect_vec();
        // Once the name is defined anyway, leaving its other reads makes the smaller diff.
        let keeps_all = output.variable.is_none()
            && output.libraries.is_none()
            && direct.iter().any(Option::is_none);
        for (reading, direct) in readings.iter().zip(direct) {
            if let Some((span, text)) = direct.filter(|_| !keeps_all) {
                replace(facts, plan, reading, span, &text);
                continue;
            }
            if is_remote(facts, reading) {
                let definition =
                    cached(definition(facts, runtime, name, output, reading.place, false)?);
                let loads = facts
                    .project
                    .loads()
                    .map(|step| ToolkitNeed { step, definition: definition.clone() });
                plan.toolkit_needs.extend(loads);
                continue;
            }
            let definition = definition(facts, runtime, name, output, reading.place, true)?;
            let names_targets = definition.iter().any(|line| line.contains("CUDA::"));
            for &(step, _) in reading.visits.iter().filter(|_| !is_before_the_find(facts, reading))
            {
                plan.toolkit_needs.push(ToolkitNeed { step, definition: definition.clone() });
            }
            for step in facts
                .sinks(reading.place)
                .filter(|step| names_targets && facts.project.name(step).contains("link_libraries"))
            {
                plan.need_toolkit(step);
            }
        }
    }
    define_named_results(facts, runtime, plan)
}

/// A command that cannot be seen may read any result whose name, or whose package's, it is given.
fn define_named_results<'p>(facts: &Facts<'p>, runtime: &Runtime, plan: &mut Plan<'p>) -> Planned {
    for step in facts.project.steps() {
        let takes_package = step.has("CUDA")
            && crate::facts::pattern(&CONVENTIONS.reads_packages)
                .is_match(facts.project.name(step));
        let of_package = ["CUDA_FOUND", "CUDA_INCLUDE_DIRS", "CUDA_LIBRARIES"]
            .into_iter()
            .filter(|_| takes_package);
        for word in step
            .items
            .iter()
            .filter_map(cumigrate_model::Item::text)
            .chain(of_package.map(str::to_owned))
        {
            let output = inventory::outputs().get(&word);
            let is_set =
                |output: &&Output| output.module.covers(facts.module) && !output.own_lookup;
            if let Some(output) = output.filter(is_set).filter(|_| {
                facts.is_foreign(step) && step.reads.iter().all(|read| *read.name != *word)
            }) {
                let definition = definition(
                    facts,
                    runtime,
                    &word,
                    output,
                    facts.project.place(step.site),
                    false,
                )?;
                plan.toolkit_needs.push(ToolkitNeed { step, definition });
            }
        }
    }
    Ok(())
}

fn is_before_the_find(facts: &Facts, reading: &Reading) -> bool {
    facts.project.loads().all(|load| load.id > reading.step.id)
}

/// Whether a read sees a result only through the cache, and only in some configurations.
fn is_remote(facts: &Facts, reading: &Reading) -> bool {
    reading.visits.iter().any(|(step, read)| {
        read.value.only_symbol().is_none()
            && !read.writers.is_empty()
            && !facts.project.loads().any(|load| facts.is_seen_from(load, step))
    })
}

/// Makes a definition visible in every directory. What `find_library` sets is so already.
fn cached(definition: Lines) -> Lines {
    let cache = |line: String| match line.split_once('(').zip(line.strip_suffix(')')) {
        Some((("set", _), open)) => format!("{open} CACHE INTERNAL \"\")"),
        Some((("get_filename_component", _), open)) => format!("{open} CACHE)"),
        _ => line,
    };
    definition.into_iter().map(cache).collect()
}

fn replace<'p>(
    facts: &Facts<'p>,
    plan: &mut Plan<'p>,
    reading: &Reading<'p>,
    span: Span,
    text: &str,
) {
    let site = reading.step.site;
    let whole = whole_argument(facts, reading).filter(|_| span == reading.place.span);
    match whole {
        Some(position) if text.is_empty() => {
            plan.editor.remove_argument(site, position);
            let is_keyword = |at: &usize| {
                *at == 0
                    || ["PUBLIC", "PRIVATE", "INTERFACE"]
                        .contains(&plan.editor.argument(site, *at).as_str())
            };
            if facts.project.name(reading.step) == "target_link_libraries"
                && plan.editor.remaining_arguments(site).iter().all(is_keyword)
            {
                plan.editor.remove_command(site);
            }
        }
        Some(position) if text.contains("CUDA::") => {
            plan.editor.replace(
                site.file,
                facts.project[site].arguments[position].span,
                text.replace(';', " "),
            );
        }
        _ => plan.editor.replace(reading.place.file, span, text),
    }
    if text.starts_with("CUDA::") {
        facts
            .sinks(reading.place)
            .filter(|step| facts.project.name(step).contains("link_libraries"))
            .for_each(|step| plan.need_toolkit(step));
    } else if text.contains("CUDA") {
        reading.visits.iter().for_each(|(step, _)| plan.need_toolkit(step));
    }
}

/// The position of the written argument that is nothing but this reference.
fn whole_argument(facts: &Facts, reading: &Reading) -> Option<usize> {
    let site = Some(reading.step.site).filter(|site| site.file == reading.place.file)?;
    facts.project[site].arguments.iter().position(|argument| argument.content == reading.place.span)
}

/// The bytes to replace and their new text, where a read has a modern form with the same meaning.
fn in_place(
    facts: &Facts,
    runtime: &Runtime,
    output: &Output,
    reading: &Reading,
) -> Option<(Span, String)> {
    let (read, whole) = (reading.read, reading.place.span);
    let (name, spelled) = (&*read.name, read.spelled?);
    if let Some(variable) = &output.variable {
        return Some((spelled, variable.clone()));
    }
    let command = facts.project.name(reading.step);
    let is_tested = command.ends_with("if")
        && facts.project[reading.step.site]
            .arguments
            .iter()
            .any(|argument| argument.kind == ArgumentKind::Unquoted && argument.content == whole);
    let is_certain = reading
        .visits
        .iter()
        .all(|(_, read)| matches!(read.value.only_symbol(), Some(Symbol::Toolkit { .. })));
    let is_reference = read.form == ReadForm::Reference;
    if let Some(libraries) = &output.libraries {
        let targets = match name {
            "CUDA_LIBRARIES" => runtime.target()?.to_owned(),
            _ => libraries.iter().map(|library| format!("CUDA::{library}")).join(";"),
        };
        // The driver's target also exists where only its stub does.
        if is_tested
            && !is_reference
            && name != "CUDA_CUDA_LIBRARY"
            && neighbours(facts, reading)
                .iter()
                .all(|word| ["", "NOT", "AND", "OR", "(", ")"].contains(&word.as_str()))
        {
            let exists =
                if name == "CUDA_cudadevrt_LIBRARY" { "CUDAToolkit_FOUND" } else { "FALSE" };
            return Some((
                whole,
                targets
                    .split(';')
                    .next()
                    .filter(|first| !first.is_empty())
                    .map_or(exists.to_owned(), |first| format!("TARGET {first}")),
            ));
        }
        return (is_reference
            && (targets.is_empty() || is_certain && is_only_linked(facts, reading)))
        .then_some((whole, targets));
    }
    if let Some(value) = &output.value {
        return (is_certain && (is_reference || is_tested)).then(|| (whole, value.clone()));
    }
    if name.starts_with("CUDA_VERSION") {
        let [before, after] = neighbours(facts, reading);
        let bound = whole_argument(facts, reading)
            .and_then(|position| reading.step.arguments.get(position + 2)?.text());
        // A third number changes no answer of these, as long as the bound has none.
        let ignores_patch = ["VERSION_LESS", "VERSION_GREATER_EQUAL"].contains(&after.as_str())
            && bound.is_some_and(|bound| bound.matches('.').count() < 2)
            || ["VERSION_GREATER", "VERSION_LESS_EQUAL"].contains(&before.as_str());
        if command == "message" || command.ends_with("if") && ignores_patch {
            return Some((spelled, "CUDAToolkit_VERSION".to_owned()));
        }
        let is_only_use = facts.reads(name).iter().all(|(step, other)| {
            other.place == read.place || facts.project.name(step) == "message"
        });
        let is_found = facts.project.loads().all(|load| facts.is_essential(load));
        let is_in_script = reading.place.file == reading.step.site.file
            && (is_reference || is_tested && !after.is_empty());
        return (is_only_use && is_certain && is_found && is_in_script)
            .then(|| (whole, VERSION.to_owned()));
    }
    if name == crate::language::TOOLKIT_ROOT && is_reference && facts.writes(name).is_empty() {
        let rest = &facts.project[reading.place.file].bytes[whole.end..];
        let ends_at = |length: usize| {
            !rest.get(length).is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_')
        };
        if rest.starts_with(b"/bin")
            && ends_at(4)
            && facts.project[reading.place.file].bytes[whole.start] == b'$'
        {
            return Some((
                Span::new(whole.start, whole.end + 4),
                "${CUDAToolkit_BIN_DIR}".to_owned(),
            ));
        }
        return (command == "message").then(|| (spelled, "CUDAToolkit_LIBRARY_ROOT".to_owned()));
    }
    None
}

/// The known text of the written arguments before and after a read.
fn neighbours(facts: &Facts, reading: &Reading) -> [String; 2] {
    let position = whole_argument(facts, reading);
    let text = |at: Option<usize>| {
        at.and_then(|at| reading.step.arguments.get(at))
            .map(cumigrate_model::Value::outline)
            .unwrap_or_default()
    };
    [text(position.and_then(|at| at.checked_sub(1))), text(position.map(|at| at + 1))]
}

/// Whether a library's path is only ever linked, so that a target's name can stand for it.
fn is_only_linked(facts: &Facts, reading: &Reading) -> bool {
    let is_element = |step: &Step| {
        let carrying = step.items.iter().filter(|item| {
            item.value.pieces.iter().any(|piece| piece.origin == Some(reading.place))
        });
        carrying.flat_map(|item| item.value.items(step.when, facts.logic)).all(|element| {
            element.value.pieces.len() == 1
                || element.value.pieces.iter().all(|piece| {
                    piece.origin != Some(reading.place)
                        || piece.when != cumigrate_model::Condition::ALWAYS
                })
        })
    };
    facts.sinks(reading.place).all(|step| match facts.project.name(step) {
        "message" => true,
        "target_link_libraries" => {
            is_element(step) && crate::exports::can_name_toolkit_targets(facts, step)
        }
        "link_libraries" => is_element(step),
        _ => {
            let leaves_project = step.writes.iter().any(|write| {
                write.name.starts_with("CMAKE_")
                    || write.destination == Destination::ParentScope && step.parent.is_none()
            });
            facts.only_passes_on(step) && is_element(step) && !leaves_project
        }
    })
}

/// The lines that give an old name its old value.
fn definition(
    facts: &Facts,
    runtime: &Runtime,
    name: &str,
    output: &Output,
    place: Place,
    may_name_targets: bool,
) -> Planned<Lines> {
    let set = |value: &str| Ok(vec![format!("set({name} {value})")]);
    let all_reads = || {
        facts.reads(name).iter().map(|&(step, read)| Reading {
            place: read.place,
            step,
            read,
            visits: Vec::new(),
        })
    };
    let is_linked =
        || may_name_targets && all_reads().all(|reading| is_only_linked(facts, &reading));
    match (&output.variable, &output.value, output.libraries.as_deref()) {
        (Some(variable), ..) => set(&format!("${{{variable}}}")),
        (_, Some(value), _) => set(value),
        _ if name == "CUDA_LIBRARIES" => Ok(runtime.definition(is_linked())),
        (.., Some([])) => Ok(Vec::new()),
        (.., Some(libraries)) if is_linked() => {
            set(&libraries.iter().map(|library| format!("CUDA::{library}")).join(" "))
        }
        (.., Some([library])) => {
            Ok(vec![find_library(name, library.strip_suffix("_driver").unwrap_or(library))])
        }
        (.., Some(libraries)) => {
            let library = facts.unused_name("library");
            let found = format!("CUDA_${{{library}}}_LIBRARY");
            Ok(vec![
                format!("set({name})"),
                format!("foreach({library} {})", libraries.join(" ")),
                find_library(&found, &format!("${{{library}}}")),
                format!("list(APPEND {name} ${{{found}}})"),
                "endforeach()".to_owned(),
            ])
        }
        _ if name.starts_with("CUDA_VERSION") => set(VERSION),
        _ if name == crate::language::TOOLKIT_ROOT => {
            Ok(vec![format!("get_filename_component({name} ${{CUDAToolkit_BIN_DIR}} DIRECTORY)")])
        }
        _ => Err(facts
            .refusal(
                place,
                format!("`{name}` has no modern form that means the same here"),
                &format!("use {}", output.modern),
            )
            .into()),
    }
}

pub(crate) fn find_library(variable: &str, library: &str) -> String {
    format!("find_library({variable} {library} HINTS ${{CUDAToolkit_LIBRARY_DIR}})")
}

/// `FindCUDAToolkit` happens to set some names that FindCUDA never did, which have to stay empty.
pub(crate) fn keep_unset_libraries_empty(facts: &Facts, plan: &mut Plan) {
    let is_newly_found = crate::facts::pattern(&CONVENTIONS.newly_found_library);
    let is_looked_for = |name: &str| {
        facts.project.steps().iter().any(|step| {
            step.role() == Some(Role::FindLibrary)
                && step.word(0).is_some_and(|library| name == format!("CUDA_{library}_LIBRARY"))
        })
    };
    let finds_toolkit =
        facts.project.steps_named(&["find_package"]).any(|step| step.has("CUDAToolkit"));
    for step in facts.project.steps().iter().filter(|_| !finds_toolkit) {
        for read in step
            .reads
            .iter()
            .filter(|read| read.name.starts_with("CUDA_") && is_newly_found.is_match(&read.name))
        {
            if facts.writes(&read.name).is_empty()
                && !is_looked_for(&read.name)
                && read.spelled.is_some()
                && facts.project.name(step) != "mark_as_advanced"
            {
                let reading = Reading { place: read.place, step, read, visits: Vec::new() };
                match whole_argument(facts, &reading)
                    .filter(|_| !facts.project.name(step).ends_with("if"))
                {
                    Some(position) => plan.editor.remove_argument(step.site, position),
                    None => plan.editor.replace(
                        read.place.file,
                        read.place.span,
                        if read.form == ReadForm::Bare { "FALSE" } else { "" },
                    ),
                }
                plan.note(facts, step.site, format!("FindCUDA never set {}, so it is removed; link its CUDA:: target if it is needed", read.name));
            }
        }
    }
}
