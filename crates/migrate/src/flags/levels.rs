//! Keeps the optimisation level that won before. nvcc's own `-O` beats the host compiler's, and
//! CMake's defaults for CUDA use it.

use crate::facts::{Call, Facts, Format, STANDARD_CONFIGS};
use crate::given::flags::{flags_of, when_any};
use crate::placer::Placer;
use crate::plan::Plan;
use crate::plan::candidates::Candidate;
use crate::style::Accident;

/// The build types whose level, now nvcc's own, would beat one that the project gives the host
/// compiler.
pub(super) fn overridden_host_levels(facts: &Facts) -> Vec<&'static str> {
    let has_level = |call: &Call, config: Option<&str>| {
        let flags = flags_of(facts, call, config);
        let is_level =
            |list: &String| list.split([',', ' ', '"']).any(|word| word.starts_with("-O"));
        let by_host = flags
            .iter()
            .filter(|flag| flag.is("--compiler-options") && flag.value.iter().any(is_level));
        let by_nvcc = when_any(facts, flags.iter().filter(|flag| flag.is("--optimize")));
        facts.logic.overlap(facts.logic.unless(call.step.when, by_nvcc), when_any(facts, by_host))
    };
    let is_overridden = |config: &&str| {
        facts.compile_calls().any(|call| {
            call.format == Some(Format::Object)
                && (has_level(call, None) || has_level(call, Some(config)))
        })
    };
    STANDARD_CONFIGS[1..].iter().copied().filter(is_overridden).collect()
}

pub(super) fn yield_to_host_level<'p>(
    placer: &Placer<'_, 'p>,
    configs: &[&str],
    plan: &mut Plan<'p>,
) {
    let Some(call) = placer.facts.compile_steps().next().filter(|_| !configs.is_empty()) else {
        return;
    };
    let change = "the build type's -O beats the level behind -Xcompiler";
    if plan.offer(Candidate::WithoutHostLevel)
        || plan.drops(Accident::BuildTypeFlags, placer.facts, call.site, change)
    {
        return;
    }
    let config = placer.facts.unused_name("build_type");
    let flags = format!("CMAKE_CUDA_FLAGS_${{{config}}}");
    for group in placer.groups(&[], |_| ()) {
        plan.add(
            group.placement,
            vec![
                "# nvcc's own -O would beat the level behind -Xcompiler.".to_owned(),
                format!("foreach({config} {})", configs.join(" ")),
                format!("string(REGEX REPLACE \"^-O\" \"-Xcompiler=-O\" {flags} \"${{{flags}}}\")"),
                "endforeach()".to_owned(),
            ],
        );
    }
}
