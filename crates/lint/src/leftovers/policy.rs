//! `old-cuda-policy`: the policy that keeps FindCUDA available.

use super::Loaders;
use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, loaders: &Loaders) -> Vec<Finding> {
    let project = context.project;
    let settings = project.steps_named(&["cmake_policy", "set"]).filter(|step| {
        let names_policy = match project.name(step) {
            "set" => step.position("CMAKE_POLICY_DEFAULT_CMP0146") == Some(0),
            _ => step.has("CMP0146"),
        };
        names_policy && step.has("OLD")
    });
    let findings = settings.filter_map(|step| {
        let message = "CMP0146 is set to OLD, which keeps FindCUDA available";
        let finding = context.finding("old-cuda-policy", project.place(step.site), message);
        if context.uses_findcuda {
            // The migration removes the command, but the variable is meant for other projects.
            let finding = finding.with_help("migrate the project, and the setting can go");
            return (project.name(step) == "cmake_policy").then_some(finding);
        }
        // With a variable in it, the command may set other policies too.
        let removal =
            step.reads.is_empty().then(|| Fix::safe([fix::remove_command(project, step.site)]));
        (context.is_whole() && !loaders.may_run())
            .then(|| finding.with_help("remove it: nothing loads the module").with_fix(removal))
    });
    findings.collect()
}
