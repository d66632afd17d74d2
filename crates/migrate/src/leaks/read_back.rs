//! Scripts that read options or folders back, and would now find generator expressions in them.

use cumigrate_model::{Content, Item, Project, Step, Symbol, Tree, Value};
use itertools::Itertools;
use regex::regex;

use crate::facts::Facts;
use crate::plan::Planned;
use crate::usage::{FOLDERS, OPTIONS, Usage, UsageProperty};

const GETTERS: [&str; 3] = ["get_target_property", "get_directory_property", "get_property"];
/// These fail, or give nothing, for an expression that asks for the language.
const GENERATING: [&str; 3] = ["file", "add_custom_command", "add_custom_target"];

/// A command that looks into a property.
struct Reading<'p> {
    step: &'p Step,
    /// The name of the target; `None` for a directory.
    target: Option<Value>,
    is_interface: bool,
}

/// Refuses if the migrated scripts find more tests of the language in what they look into.
pub(crate) fn check_read_back(facts: &Facts, migrated: &dyn Tree) -> Planned {
    for property in [OPTIONS, FOLDERS] {
        let old = tests_found(facts, property);
        if old.is_empty() {
            continue;
        }
        let project = Project::load(migrated, &facts.project.files()[0].path);
        let result = Facts::gather(&project, migrated, facts.module);
        let mut pairs = old.iter().zip(tests_found(&result, property));
        if let Some(((step, _), _)) = pairs.find(|((_, before), (_, after))| after > before) {
            let message = format!(
                "this reads {} back, which would now hold generator expressions for nvcc's sake",
                property.name
            );
            return facts.refuse(step.site, message, "keep the list in a variable, and use that");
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
    (is_generated || usage.step.id < reading.step.id)
        && facts.logic.overlap(usage.when(facts), reading.step.when)
        && is_in_property
        && is_of_owner
}

fn readings<'p>(facts: &Facts<'p>, property: UsageProperty) -> Vec<Reading<'p>> {
    let interface = format!("INTERFACE_{}", property.name);
    let getters = facts.project.steps_named(&GETTERS).filter(|step| {
        (step.has(property.name) || step.has(&interface))
            && !step.has("SOURCE")
            && is_looked_into(facts, step)
    });
    let got = getters.map(|step| {
        let is_short = facts.project.name(step) == "get_target_property";
        let target = if is_short { step.items.get(1) } else { step.after("TARGET") };
        let target = target.map(|name| name.value.clone());
        Reading { step, target, is_interface: step.has(&interface) }
    });
    let generated = facts.project.steps_named(&GENERATING).flat_map(|step| {
        let text = step.items.iter().map(|item| item.value.outline()).join(" ");
        let asked = regex!(r"\$<TARGET_PROPERTY:([^,>]+),(INTERFACE_)?(\w+)>").captures_iter(&text);
        let asked = asked.filter(|found| found[3] == *property.name).map(|found| Reading {
            step,
            target: Some(found[1].into()),
            is_interface: found.get(2).is_some(),
        });
        asked.collect_vec()
    });
    got.chain(generated).collect()
}

/// Whether what a step got is used other than by showing it, or by handing it on whole to
/// something that takes expressions.
fn is_looked_into(facts: &Facts, getter: &Step) -> bool {
    fn comes_from(value: &Value, getter: &Step) -> bool {
        value.symbols().any(|symbol| match symbol {
            Symbol::Computed { step, .. } => *step == getter.id,
            Symbol::Element(list) => comes_from(list, getter),
            _ => false,
        })
    }
    let later = facts.project.steps().iter().skip_while(|step| step.id <= getter.id);
    let mut readers = later.filter(|step| {
        step.reads.iter().any(|it| it.writers.contains(&getter.id) || comes_from(&it.value, getter))
    });
    readers.any(|step| {
        let command = facts.project.name(step);
        let is_in_text = step.items.iter().any(|item| {
            comes_from(&item.value, getter)
                && item.value.pieces.iter().any(|piece| matches!(&piece.content, Content::Text(_)))
        });
        match command {
            "message" | "cmake_print_variables" => false,
            "if" | "elseif" => step.items.len() > 2 && !step.items.iter().any(is_not_found),
            _ if is_in_text || step.has("COMPILE_FLAGS") => true,
            "set_property" | "set_target_properties" => false,
            _ if command.ends_with("_compile_options") => false,
            _ if command.ends_with("include_directories") => false,
            _ => {
                !facts.only_passes_on(step)
                    || step.writes.iter().any(|it| it.name.contains("FLAGS"))
            }
        }
    })
}

fn is_not_found(word: &Item) -> bool {
    word.value.outline().ends_with("NOTFOUND")
}
