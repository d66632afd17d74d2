//! The policy that keeps FindCUDA available.

use cumigrate_model::Project;
use itertools::Itertools;

use crate::{Finding, Fix, fix};

pub(crate) fn old_policy(project: &Project) -> Vec<Finding> {
    let settings = project.steps_named(&["cmake_policy"]);
    let old = settings.filter(|step| step.has("CMP0146") && step.has("OLD"));
    let findings = old.map(|step| step.site).unique().map(|site| {
        let message = "CMP0146 is set to OLD, which keeps FindCUDA available";
        let fix = Fix { is_safe: true, edits: vec![fix::remove_command(project, site)] };
        Finding {
            fix: project.legacy_module().is_none().then_some(fix),
            ..Finding::new("old-cuda-policy", project, project.place(site), message)
        }
    });
    findings.collect()
}
