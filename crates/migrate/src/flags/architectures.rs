//! `-arch` and `-gencode` flags become `CUDA_ARCHITECTURES`, real and virtual as before.

use cumigrate_model::{Condition, Item};
use cumigrate_options::Flag;
use cumigrate_rules::inventory::Module;
use itertools::Itertools;
use regex::regex;

use super::extraction::Extraction;
use super::words::WrittenWord;
use crate::enabling::language::own_architecture_steps;
use crate::facts::{Call, Facts};
use crate::given::flags::{all_flags, flags_of, is_architecture, is_opaque, when_any};
use crate::placer::Placer;
use crate::plan::{Placement, Plan};

const PROPERTY: &str = "CUDA_ARCHITECTURES";

/// Where some flags name an architecture.
pub(super) fn when_named(facts: &Facts, flags: &[Flag<Item>]) -> Condition {
    when_any(facts, flags.iter().filter(|flag| is_architecture(flag)))
}

pub(super) fn has_architectures(facts: &Facts, call: &Call) -> bool {
    facts.logic.implies(call.step.when, when_named(facts, &flags_of(facts, call, None)))
}

/// Whether an entry of `CUDA_ARCHITECTURES` is one that today's nvcc lacks.
pub(super) fn is_retired(entry: &str) -> bool {
    let number = entry.split('-').next().and_then(|number| number.parse::<u32>().ok());
    number.is_some_and(|number| number < 50)
}

pub(super) fn apply<'p>(
    placer: &Placer<'_, 'p>,
    extraction: Option<&Extraction>,
    plan: &mut Plan<'p>,
) {
    let facts = placer.facts;
    if !own_architecture_steps(facts).is_empty() {
        return;
    }
    let Some(extraction) = extraction else {
        return turn_off(placer, plan);
    };
    plan.uses_default_architectures =
        facts.compile_calls().any(|call| !has_architectures(facts, call));
    if !extraction.taken.is_empty() {
        plan.changes.push(
            if plan.default_architectures.as_ref().is_some_and(|it| !it.are_fixed) {
                "`CMAKE_CUDA_ARCHITECTURES` names the architectures as before, unless the builder does."
            } else {
                "`CUDA_ARCHITECTURES` names the architectures, real and virtual as before."
            }
            .to_owned(),
        );
    }
    if let Some(start) = extraction.start(facts).filter(|_| !extraction.uncertain.is_empty()) {
        plan.add(Placement::Directory(start), vec![format!("set(CMAKE_{PROPERTY} \"\")")]);
    }
    for (site, lines) in &extraction.helpers {
        plan.editor.replace_command(*site, lines.clone());
    }
    for (site, list) in &extraction.properties {
        let target = plan.target(*site);
        target.properties.push((
            PROPERTY,
            if list.contains(['$', ';']) { format!("\"{list}\"") } else { list.clone() },
        ));
    }
}

/// Keeps CMake from adding architectures of its own.
fn turn_off<'p>(placer: &Placer<'_, 'p>, plan: &mut Plan<'p>) {
    let facts = placer.facts;
    let may_name_some = facts.compile_calls().any(|call| {
        all_flags(facts, call).iter().any(|flag| is_architecture(flag) || is_opaque(flag))
    });
    let reason = if may_name_some || facts.module == Module::HomeGrown {
        plan.changes.push(
            "The architectures stay among nvcc's flags, with `CUDA_ARCHITECTURES` off.".to_owned(),
        );
        "# The architectures are among nvcc's flags."
    } else {
        "# nvcc picks its default architecture."
    };
    for group in placer.groups(&[], |_| ()) {
        if let Placement::Directory(_) = group.placement {
            plan.add(group.placement, vec![reason.to_owned()]);
        }
        plan.set_property(group.placement, PROPERTY, "OFF");
    }
}

/// The entries of `CUDA_ARCHITECTURES` for one flag, or for `-arch` with its `-code`.
pub(super) fn equivalent(
    flag: &Flag<WrittenWord>,
    code: Option<&Flag<WrittenWord>>,
) -> Option<Vec<String>> {
    let value = flag.value.as_deref()?.replace("\\\"", "");
    let (number, codes) = match (flag.long?, code) {
        ("--generate-code", _) => regex!(r"^arch=compute_([^,]+),code=(.+)$")
            .captures(&value)
            .map(|found| (found[1].to_owned(), found[2].to_owned()))?,
        ("--gpu-architecture", Some(code)) => {
            (value.strip_prefix("compute_")?.to_owned(), code.value.as_deref()?.replace("\\\"", ""))
        }
        ("--gpu-architecture", None) => {
            let real = value.strip_prefix("sm_").filter(|number| !number.ends_with(['a', 'f']));
            return Some(vec![
                real.map(str::to_owned)
                    .or_else(|| Some(format!("{}-virtual", value.strip_prefix("compute_")?)))?,
            ]);
        }
        _ => return None,
    };
    let entry = |code: &str| match code.split_once('_')? {
        ("sm", same) if same == number => Some(format!("{number}-real")),
        ("compute", same) if same == number => Some(format!("{number}-virtual")),
        _ => None,
    };
    codes.trim_matches(['[', ']']).split(',').map(entry).collect()
}

/// `80-real` with `80-virtual` is `80`.
pub(super) fn merge(list: &[String]) -> Vec<String> {
    let merged = list.iter().map(|entry| {
        let number = entry.trim_end_matches("-real").trim_end_matches("-virtual");
        let has = |suffix: &str| list.contains(&format!("{number}{suffix}"));
        if has("") || has("-real") && has("-virtual") { number.to_owned() } else { entry.clone() }
    });
    merged.unique().collect()
}
