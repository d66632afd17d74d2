//! FindCUDA's names where the module no longer gives them a meaning.

mod inputs;
mod invented;
mod loaders;
mod outputs;
mod policy;
mod scripts;
mod spelling;

use cumigrate_model::{Meaning, Place, Step};
use cumigrate_rules::inventory;

use loaders::Loaders;
pub(crate) use loaders::is_independent;

use crate::context::Context;
use crate::{Finding, Fix, fix};

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    let loaders = Loaders::new(context);
    let mut findings = policy::check(context, &loaders);
    if context.is_whole() {
        findings.extend(invented::check(context));
    }
    if context.project.loads().next().is_some() {
        findings.extend(spelling::check(context));
    } else if context.is_whole() && context.uses_findcuda {
        let calls = context.own_steps().filter(|step| step.role().is_some());
        findings.extend(calls.filter_map(|call| unloaded_command(context, &loaders, call)));
    } else if context.is_whole() {
        findings.extend(inputs::check(context, &loaders));
        findings.extend(outputs::check(context, &loaders));
        findings.extend(scripts::check(context, &loaders));
    }
    findings
}

fn unloaded_command(context: &Context, loaders: &Loaders, call: &Step) -> Option<Finding> {
    let (project, site) = (context.project, call.site);
    let name = project.name(call);
    let has_helpers = project.steps().iter().any(|step| step.meaning == Meaning::LoadHelpers);
    if has_helpers
        || context.is_uncalled(call)
        || loaders.may_run_before(call)
        || loaders.is_known_elsewhere(name)
    {
        return None;
    }
    let place = Place { file: site.file, span: project[site].name_span };
    let is_plain = call.role()?.makes_target()
        && !call.has("OPTIONS")
        && context.enablings.iter().any(|(enabling, _)| enabling.id < call.id);
    let renamed =
        fix::replace(project, place, fix::cased(project, site, name.trim_start_matches("cuda_")));
    Some(
        context
            .finding(
                "unloaded-command",
                place,
                format!("nothing loads FindCUDA, so `{name}` is unknown"),
            )
            .with_help(format!("use {}", inventory::commands().get(name)?.modern))
            .with_fix(is_plain.then(|| Fix::changing([renamed]))),
    )
}
