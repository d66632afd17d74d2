//! Sources that were compiled apart for one target are listed in that target.

use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{CallSite, Facts};
use crate::given::arguments::{is_keyword_argument, options_position};
use crate::plan::Plan;

pub(super) fn list_in_target(facts: &Facts, plan: &mut Plan) {
    let sites = facts.compiling().filter(|site| site.role == Role::Compile && !facts.is_mixed());
    for site in sites {
        move_sources(facts, site, plan);
    }
}

fn move_sources(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Option<()> {
    let (project, call) = (facts.project, site.calls.iter().exactly_one().ok()?);
    let variable = plan.editor.argument(site.site, 0);
    let &(made, read) = facts.reads(&variable).iter().exactly_one().ok()?;
    let command = match project.name(made) {
        "add_executable" | "cuda_add_executable" => "cuda_add_executable",
        "add_library" | "cuda_add_library" if !made.has("OBJECT") => "cuda_add_library",
        _ => return None,
    };
    let mut written = project[made.site].arguments.iter();
    let position = written.position(|argument| argument.span == read.place.span)?;
    let is_beside = made.when == call.step.when && made.parent == call.step.parent;
    let has_others = call.sources.iter().any(|source| facts.is_host_source(call.step, source));
    if !is_beside || has_others || made.has("OPTIONS") || plan.editor.has_comment(site.site) {
        return None;
    }
    let (arguments, listed) = (plan.editor.arguments(site.site), plan.editor.arguments(made.site));
    let options = options_position(facts, site).unwrap_or(arguments.len());
    let sources =
        (1..options).filter(|&at| !is_keyword_argument(site, at)).map(|at| &arguments[at]);
    let sources = sources.filter(|source| !listed.contains(source)).join(" ");
    if sources.is_empty() {
        plan.editor.remove_argument(made.site, position);
    } else {
        plan.editor.replace_argument(made.site, position, sources);
    }
    if let Some(&last) = plan.editor.remaining_arguments(made.site).last()
        && options < arguments.len()
    {
        let options = format!(" {}", arguments[options..].join(" "));
        plan.editor.append_to_argument(made.site, last, &options);
    }
    plan.editor.rename_command(made.site, command);
    plan.editor.remove_command(site.site);
    Some(())
}
