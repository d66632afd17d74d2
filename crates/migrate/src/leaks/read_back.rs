//! Scripts that read options or folders back, and would now find generator expressions in them.

use cumigrate_model::{Content, Item, Project, Read, Step, StepId, Symbol, Tree, Value};
use itertools::Itertools;
use regex::regex;

use crate::facts::Facts;
use crate::given::usage::{FOLDERS, OPTIONS, Usage, UsageProperty};
use crate::plan::Planned;

const GETTERS: [&str; 3] = ["get_target_property", "get_directory_property", "get_property"];
/// These fail, or give nothing, for an expression that asks for the language.
const GENERATING: [&str; 3] = ["file", "add_custom_command", "add_custom_target"];

/// A command that looks into a property.
struct Reading<'p> {
    step: &'p Step,
    /// The name of the target; `None` for a directory.
    target: Option<Value>,
    is_interface: bool,
    scrutiny: Scrutiny,
}

/// What a script does with a list that it got.
enum Scrutiny {
    /// It takes these words out, if any, and hands the rest on whole or shows it.
    Removes(Vec<String>),
    /// It edits the list in other ways, or pastes it into text.
    Any,
}

/// Refuses if the migrated scripts find more tests of the language in what they look into.
pub(crate) fn check_read_back(facts: &Facts, project: &Project, migrated: &dyn Tree) -> Planned {
    for property in [OPTIONS, FOLDERS] {
        let old = tests_found(facts, property);
        if old.is_empty() {
            continue;
        }
        let result = Facts::gather(project, migrated, facts.module);
        let mut pairs = old.iter().zip(tests_found(&result, property));
        if let Some(((step, _), _)) = pairs.find(|((_, before), (_, after))| after > before) {
            let message = format!(
                "this reads {} back, which would now hold generator expressions for nvcc's sake",
                property.name
            );
            return facts.refuse(step.site, message, "options-read-back");
        }
    }
    Ok(())
}

/// Whether the project looks into the include folders of a directory or a target.
pub(crate) fn reads_folders_back(facts: &Facts) -> bool {
    !readings(facts, FOLDERS).is_empty()
}

/// Each reading, with the number of elements in it that test the language.
fn tests_found<'p>(facts: &Facts<'p>, property: UsageProperty) -> Vec<(&'p Step, usize)> {
    let readings = readings(facts, property);
    let mut tests = if readings.is_empty() { Vec::new() } else { property.elements(facts) };
    tests.retain(|usage| usage.item.value.outline().contains("$<COMPILE_LANG"));
    let count = |reading: &Reading| tests.iter().filter(|it| finds(facts, reading, it)).count();
    readings.iter().map(|reading| (reading.step, count(reading))).collect()
}

fn finds<'p>(facts: &Facts<'p>, reading: &Reading, usage: &Usage<'p>) -> bool {
    let is_generated = GENERATING.contains(&facts.project.name(reading.step));
    let target = reading.target.as_ref().and_then(|name| facts.targets.get(name));
    let target = target.filter(|target| !target.definitions.is_empty());
    let is_in_property = if reading.is_interface {
        usage.is_for_consumers
    } else {
        usage.is_for_owner || is_generated
    };
    let is_of_owner = match (usage.owner(facts), target) {
        (Some(owner), Some(target)) => {
            owner.is(target)
                || is_generated
                    && usage.is_for_consumers
                    && facts.targets.providers(target).iter().any(|it| it.is(owner))
        }
        // One of the two names is not that of a known target, and may be the other.
        (owner, _) if usage.target.is_some() => reading.target.as_ref().is_some_and(|name| {
            let given = usage.target.and_then(Item::text);
            owner.is_none() && given.is_none() || name.text().is_none() || name.text() == given
        }),
        (_, Some(target)) => target.definitions.iter().any(|made| facts.reaches(usage.step, made)),
        (_, None) => facts.reaches(usage.step, reading.step),
    };
    let is_affected = match &reading.scrutiny {
        Scrutiny::Any => true,
        Scrutiny::Removes(words) => usage.step.items.iter().any(|item| {
            let text = item.value.outline();
            let may_be = |word: &str| word == "?" || words.iter().any(|it| it == word);
            !text.contains("SHELL:") && text.split([':', ';', '>']).any(may_be)
        }),
    };
    is_affected
        && (is_generated || usage.step.id < reading.step.id)
        && facts.logic.overlap(usage.when(facts), reading.step.when)
        && is_in_property
        && is_of_owner
}

fn readings<'p>(facts: &Facts<'p>, property: UsageProperty) -> Vec<Reading<'p>> {
    let interface = format!("INTERFACE_{}", property.name);
    let getters = facts
        .project
        .steps_named(&GETTERS)
        .filter(|step| (step.has(property.name) || step.has(&interface)) && !step.has("SOURCE"));
    let got = getters.map(|step| {
        let is_short = facts.project.name(step) == "get_target_property";
        let target = if is_short { step.items.get(1) } else { step.after("TARGET") };
        let target = target.map(|name| name.value.clone());
        Reading {
            step,
            target,
            is_interface: step.has(&interface),
            scrutiny: scrutiny_of(facts, step),
        }
    });
    let got =
        got.filter(|it| !matches!(&it.scrutiny, Scrutiny::Removes(words) if words.is_empty()));
    let generated = facts.project.steps_named(&GENERATING).flat_map(|step| {
        let text = step.items.iter().map(|item| item.value.outline()).join(" ");
        let asked = regex!(r"\$<TARGET_PROPERTY:([^,>]+),(INTERFACE_)?(\w+)>").captures_iter(&text);
        let asked = asked.filter(|found| found[3] == *property.name).map(|found| Reading {
            step,
            target: Some(found[1].into()),
            is_interface: found.get(2).is_some(),
            scrutiny: Scrutiny::Any,
        });
        asked.collect_vec()
    });
    got.chain(generated).collect()
}

fn scrutiny_of(facts: &Facts, getter: &Step) -> Scrutiny {
    let (mut makers, mut removed) = (vec![getter.id], Vec::new());
    for step in facts.project.steps().iter().skip_while(|step| step.id <= getter.id) {
        let is_read = |read: &Read| {
            read.writers.iter().any(|it| makers.contains(it)) || comes_from(&read.value, &makers)
        };
        if !step.reads.iter().any(is_read) {
            continue;
        }
        let words: Option<Vec<_>> = step.items_from(2).iter().map(Item::text).collect();
        match words.filter(|_| facts.project.name(step) == "list" && step.has("REMOVE_ITEM")) {
            Some(words) => {
                removed.extend(words);
                makers.push(step.id);
            }
            None if looks_into(facts, step, &makers) => return Scrutiny::Any,
            None => {}
        }
    }
    Scrutiny::Removes(removed)
}

fn comes_from(value: &Value, makers: &[StepId]) -> bool {
    value.symbols().any(|symbol| match symbol {
        Symbol::Computed { step, .. } => makers.contains(step),
        Symbol::Element(list) => comes_from(list, makers),
        _ => false,
    })
}

/// Whether a step does more with a list than show it, or hand it to what takes expressions.
fn looks_into(facts: &Facts, step: &Step, makers: &[StepId]) -> bool {
    let command = facts.project.name(step);
    let is_in_text = step.items.iter().any(|item| {
        comes_from(&item.value, makers)
            && item.value.pieces.iter().any(|piece| matches!(&piece.content, Content::Text(_)))
    });
    match command {
        "message" | "cmake_print_variables" => false,
        "if" | "elseif" => step.items.len() > 2 && !step.items.iter().any(is_not_found),
        _ if is_in_text || step.has("COMPILE_FLAGS") => true,
        "set_property" | "set_target_properties" => false,
        _ if command.ends_with("_compile_options") || command.ends_with("include_directories") => {
            false
        }
        _ => !facts.only_passes_on(step) || step.writes.iter().any(|it| it.name.contains("FLAGS")),
    }
}

fn is_not_found(word: &Item) -> bool {
    word.value.outline().ends_with("NOTFOUND")
}
