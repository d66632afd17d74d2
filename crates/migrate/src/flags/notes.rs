//! Tells of the differences in flags that a migration accepts.

use super::given::{flags_of, host_compiler};
use crate::facts::{Call, Facts};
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
