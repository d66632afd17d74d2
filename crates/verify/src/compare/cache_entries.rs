//! Compares the cache entries that a project offers its builders, and the build type that it chooses.

use std::collections::BTreeMap;

use cumigrate_rules::inventory;
use itertools::Itertools;
use regex::{Regex, regex};

use super::Context;
use crate::files;
use crate::judgement::findings::Findings;
use crate::plan::Plan;
use crate::report::{Aspect, Place, Side};
use crate::scripts::{self, Command};

pub(super) fn compare(context: &Context, findings: &mut Findings) {
    let plans = context.plans;
    let of_module = declarations(plans.before, true);
    let declared = declarations(plans.before, false).into_iter().unique().join("|");
    let declared = Regex::new(&format!("^(?:{declared})(?:-STRINGS)?$")).ok();
    let is_own = |name: &str| {
        !is_of_cuda(name)
            && !of_module.iter().any(|it| it == name)
            && declared.as_ref().is_none_or(|it| it.is_match(name))
    };
    // CMake's other entries come and go with a language, and its flags show in the commands.
    let is_shared = |name: &str| {
        plans.before.cache.get(name).is_some() && plans.after.cache.get(name).is_some()
    };
    let counts = |name: &str| {
        if name.starts_with("CMAKE_") {
            is_shared(name) && regex!(r"^CMAKE_(INSTALL_\w+|PROJECT_\w+)$").is_match(name)
        } else {
            is_own(name)
        }
    };

    let entries = |side| {
        let (plan, speller) = (plans.get(side), context.spellers.get(side));
        let entries = plan.cache.entries().iter().filter(|(name, entry)| {
            let is_offered =
                !["INTERNAL", "STATIC", "UNINITIALIZED"].contains(&entry.kind.as_str());
            (is_offered || name.ends_with("-STRINGS")) && counts(name)
        });
        let entries = entries.map(|(name, it)| {
            (
                name.clone(),
                format!("{name}:{}={}", it.kind, speller.text(&value(&it.kind, &it.value))),
            )
        });
        let mut entries: BTreeMap<_, _> = entries.collect();
        entries.insert(String::new(), format!("CMAKE_BUILD_TYPE={}", plan.model.build_type));
        entries
    };
    let (before, mut after) = (entries(Side::Before), entries(Side::After));
    // A new entry takes nothing from a builder, and what its default does shows in the build.
    after.retain(|name, _| before.contains_key(name));
    findings.compare_maps(Aspect::CacheEntry, &Place::default(), &before, &after);
}

fn value(kind: &str, text: &str) -> String {
    match kind {
        "BOOL" if regex!(r"(?i)^(1|on|yes|true|y)$").is_match(text) => "ON".to_owned(),
        "BOOL" if regex!(r"(?i)^(|0|off|no|false|n)$").is_match(text) => "OFF".to_owned(),
        _ => text.to_owned(),
    }
}

/// Patterns for the names that the project's scripts declare, or a FindCUDA module, in which a reference is any text.
fn declarations(plan: &Plan, of_module: bool) -> Vec<String> {
    let declares = |command: &Command| {
        command.name.ends_with("option")
            || command.name == "set" && command.arguments.iter().any(|it| it == "CACHE")
    };
    let scripts = plan.model.scripts.iter().unique().filter(|script| files::is_script(script));
    let own =
        scripts.filter(|it| files::name(it).eq_ignore_ascii_case("FindCUDA.cmake") == of_module);
    let names = own
        .flat_map(|script| scripts::commands(script))
        .filter(declares)
        .filter_map(|it| it.arguments.into_iter().next());
    names.map(|name| regex!(r"\$\{.*\}").split(&name).map(regex::escape).join(".*")).collect()
}

/// Builders use CMake's names for these from now on.
fn is_of_cuda(name: &str) -> bool {
    let name = name.trim_end_matches("-STRINGS");
    inventory::inputs().contains_key(name)
        || inventory::outputs().contains_key(name)
        || regex!(
            r"^(CUDA_(\w+_LIBRARY|CUDART|NVCC_FLAGS_\w+)|CUDAToolkit_\w+|(OpenMP|MPI)_CUDA_\w+)$"
        )
        .is_match(name)
}
