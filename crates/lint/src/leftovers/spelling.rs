//! `misspelt-name`: a variable that nothing sets or reads, named almost like one of FindCUDA's.

use cumigrate_model::{Item, Place, Read, ReadForm, Step, Write};
use cumigrate_rules::inventory::{self, Module};
use cumigrate_rules::toolkits;
use rustc_hash::FxHashSet;

use crate::context::{Context, is_untouched};
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    // A command that the model does not follow may set a variable whose name it is given.
    let calls = context.own_steps().filter(|step| step.writes.is_empty());
    let words = calls.flat_map(|step| &step.items).filter_map(Item::text);
    let handed_over: FxHashSet<String> = words.filter(|word| is_candidate(word)).collect();
    let mut findings = Vec::new();
    for step in context.own_steps() {
        let reads = step.reads.iter().filter(|read| !handed_over.contains(&*read.name));
        findings.extend(reads.filter_map(|read| never_set(context, read)));
        findings.extend(step.writes.iter().filter_map(|write| never_read(context, step, write)));
    }
    findings
}

fn inputs() -> impl Iterator<Item = &'static String> {
    let inputs = inventory::inputs().iter();
    inputs.filter(|(_, input)| input.module != Module::HomeGrown).map(|(name, _)| name)
}

fn outputs() -> impl Iterator<Item = &'static String> {
    let outputs = inventory::outputs().iter();
    outputs.filter(|(_, output)| output.module != Module::HomeGrown).map(|(name, _)| name)
}

fn never_set(context: &Context, read: &Read) -> Option<Finding> {
    let name = &*read.name;
    if read.form != ReadForm::Reference
        || !is_candidate(name)
        || !is_untouched(&read.value, name)
        || !context.writes(name).is_empty()
        || context.reads(name).iter().any(|(step, _)| context.is_test(step))
    {
        return None;
    }
    let meant = closest(name, outputs().chain(inputs()))?;
    let spelled = read.spelled.map(|span| Place { span, ..read.place });
    Some(finding(context, read.place, spelled, &format!("nothing sets `{name}`"), meant))
}

fn never_read(context: &Context, step: &Step, write: &Write) -> Option<Finding> {
    let name = &*write.name;
    if !is_candidate(name) || context.uses(name).next().is_some() {
        return None;
    }
    let (meant, place) = (closest(name, inputs())?, context.name_of(step, write));
    let spelled = write.spelled.map(|_| place);
    Some(finding(context, place, spelled, &format!("nothing reads `{name}`"), meant))
}

fn is_candidate(name: &str) -> bool {
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("cuda"))
        && !name.starts_with("CUDAToolkit")
        && !name.starts_with("CUDA_NVCC_FLAGS_")
        && !inventory::outputs().contains_key(name)
        && !inventory::inputs().contains_key(name)
        && !toolkits::is_newly_found_library(name)
}

/// A name that differs by letter case, number, a missing `_DIR`, or one slip of the finger.
fn closest<'n>(name: &str, known: impl Iterator<Item = &'n String>) -> Option<&'n str> {
    let stem = |name: &str| {
        let name =
            name.to_ascii_uppercase().replace("LIBRARIES", "LIBRARY").replace("_LIBS", "_LIBRARY");
        name.trim_end_matches('S').replace("ROOT_DIR", "ROOT")
    };
    let written = stem(name);
    let distances =
        known.map(|known| (strsim::osa_distance(&written, &stem(known)), known.as_str()));
    distances.min().filter(|&(distance, _)| distance <= 1).map(|(_, known)| known)
}

fn finding(
    context: &Context,
    place: Place,
    spelled: Option<Place>,
    fault: &str,
    meant: &str,
) -> Finding {
    let renamed = spelled.map(|place| Fix::changing([fix::replace(context.project, place, meant)]));
    context
        .finding("misspelt-name", place, format!("{fault}; FindCUDA has `{meant}`"))
        .with_help("correct it, which changes the build, or remove it")
        .with_fix(renamed)
}
