//! Tells of the differences in flags that a migration accepts.

use cumigrate_rules::inventory::Role;

use crate::facts::{Call, Facts, Format};
use crate::given::flags::{flags_of, host_compiler, sections, variable};
use crate::given::settings::{HOST_COMPILER, SEPARABLE};
use crate::plan::Plan;

pub(super) fn empty_build_type(facts: &Facts, plan: &mut Plan) {
    let has_default = facts.is_written("CMAKE_BUILD_TYPE");
    if let Some(call) = facts
        .compile_calls()
        .find(|call| !has_default && !flags_of(facts, call, Some("DEBUG")).is_empty())
    {
        plan.note(
            facts,
            call.step.site,
            "a build without a build type no longer gives nvcc the Debug flags",
        );
    }
}

pub(super) fn host_compiler_flag(facts: &Facts, plan: &mut Plan) {
    let names_one =
        |call: &&Call| flags_of(facts, call, None).iter().any(|flag| flag.is("--compiler-bindir"));
    if let Some(call) =
        facts.compile_calls().find(names_one).filter(|_| host_compiler(facts).is_none())
    {
        let message = "-ccbin stays a flag, so CMake tests nvcc and picks its default dialect with \
                       the usual host compiler; builders can name the other in CUDAHOSTCXX";
        plan.note(facts, call.step.site, message);
    }
}

/// Settings for an nvcc that FindCUDA never ran. They may have been meant for the CUDA language.
pub(super) fn dropped_settings(facts: &Facts, plan: &mut Plan) {
    let others = [HOST_COMPILER, SEPARABLE.name].map(str::to_owned);
    for name in sections(facts).map(variable).chain(others) {
        let mut writes = facts.writes(&name).iter();
        let given = writes.find(|(_, write)| !facts.settled(&write.value).is_empty());
        if let Some((step, _)) = given.filter(|_| facts.real_reads(&name).next().is_none()) {
            plan.note(facts, step.site, without_effect(&name));
        }
    }
    if let Some(step) = facts.project.steps_with(&[Role::IncludeDirectories]).next() {
        plan.note(facts, step.site, without_effect("cuda_include_directories()"));
    }
}

fn without_effect(subject: &str) -> String {
    format!("{subject} had no effect, since FindCUDA compiles nothing here, and is removed")
}

/// `OPTIONS` that no run of nvcc got.
pub(super) fn dropped_options(facts: &Facts, plan: &mut Plan) {
    for site in &facts.sites {
        let mut options = site.calls.iter().flat_map(|call| &call.options);
        if !site.compiles() {
            if options.next().is_some() {
                plan.note(facts, site.site, without_effect("OPTIONS"));
            }
        } else if site.format() != Format::Object && options.any(|(config, _)| config.is_some()) {
            let message = format!(
                "OPTIONS for a build type had no effect on .{} files, and are removed",
                site.format().extension()
            );
            plan.note(facts, site.site, message);
        }
    }
}
