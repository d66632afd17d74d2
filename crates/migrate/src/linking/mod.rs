//! Links what FindCUDA linked: the runtime, helper libraries and relocatable device code.

mod driver;
mod runtime;
mod separable;

use cumigrate_model::{Condition, Step, Symbol, Target};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{Call, CallSite, Facts};
use crate::inputs;
use crate::plan::{Plan, Planned, ToolkitNeed};
use crate::spread::Spread;
use driver::{keep_c_linkers, keep_cxx_linkers};
use runtime::{choose_runtime_library, is_shared_runtime};
use separable::{replace_device_link_helpers, separate_compilation};

pub(crate) use runtime::Runtime;
pub(crate) use separable::is_device_linked;

const KEYWORD: &str = "CUDA_LINK_LIBRARIES_KEYWORD";

pub(crate) fn rewrite<'p>(
    spread: &Spread<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) -> Planned {
    let facts = spread.facts;
    for site in facts.sites.iter().filter(|site| site.role.makes_target()) {
        if site.calls.iter().any(|call| needs_explicit_runtime(spread, runtime, call)) {
            link_runtime(facts, runtime, site, plan)?;
        }
    }
    keep_cxx_linkers(facts, runtime, plan);
    keep_c_linkers(spread, runtime, plan);
    choose_runtime_library(spread, runtime, plan)?;
    separate_compilation(facts, plan)?;
    replace_device_link_helpers(facts, plan)?;
    for step in facts.project.steps() {
        let library = match step.role() {
            Some(Role::LinkCublas) => "CUDA::cublas",
            Some(Role::LinkCufft) => "CUDA::cufft",
            _ => continue,
        };
        let Some(last) = facts.project[step.site].arguments.len().checked_sub(1) else {
            continue;
        };
        plan.editor.rename_command(step.site, "target_link_libraries");
        let keyword = keyword(facts, facts.project.visits(step.site))?;
        plan.editor.append_to_argument(step.site, last, &format!(" {keyword}{library}"));
        plan.need_toolkit(step);
    }
    inputs::retire(facts, plan, KEYWORD);
    Ok(())
}

/// The scope keyword for a link added to the target that these steps name, with a space behind it.
fn keyword<'s>(facts: &Facts, steps: impl Iterator<Item = &'s Step>) -> Planned<String> {
    let steps = steps.collect_vec();
    let mut wanted = steps.iter().map(|step| {
        let target = step.items.first().and_then(|name| facts.targets.get(&name.value));
        let chosen = facts.value_at(KEYWORD, step).with_defaults(facts.logic).text()?;
        let has_keywords =
            target.is_some_and(|target| target.links_with_keywords(step.when, facts.project));
        Some(if chosen.is_empty() && has_keywords { "PUBLIC".to_owned() } else { chosen })
    });
    match wanted.all_equal_value() {
        Ok(Some(keyword)) if keyword.is_empty() => Ok(keyword),
        Ok(Some(keyword)) => Ok(keyword + " "),
        _ => facts.refuse(
            steps[0].site,
            "the link keyword here depends on the configuration or the caller",
            "set CUDA_LINK_LIBRARIES_KEYWORD once, for all targets",
        ),
    }
}

/// Whether, as `made` makes it, a target links a library of the toolkit, or the one in `variable`.
pub(crate) fn links_toolkit(
    facts: &Facts,
    target: &Target,
    made: &Step,
    variable: Option<&str>,
) -> bool {
    let is_wanted = |name: &str| {
        variable
            .map_or(name.contains("LIBRAR") && !name.contains("devrt"), |variable| name == variable)
    };
    target.links.iter().any(|link| {
        link.item.value.only_symbol().and_then(Symbol::toolkit_name).is_some_and(is_wanted)
            && facts.logic.implies(made.when, facts.logic.and(link.step.when, link.item.when))
    })
}

/// The language links the static runtime only into what it compiles, and only where it is enabled.
pub(crate) fn needs_explicit_runtime(spread: &Spread, runtime: &Runtime, call: &Call) -> bool {
    let facts = spread.facts;
    let Some(target) = facts.target_of(call) else {
        return true;
    };
    if !facts.sees_results(call.step) {
        return false;
    }
    let is_extended = !facts.writes("CUDA_LIBRARIES").is_empty();
    let closure = || facts.targets.providers(target).into_iter().chain([target]);
    // Linked first, the static runtime won over a shared one on the same line.
    if closure().flat_map(|linked| &linked.links).any(|link| is_shared_runtime(link.item)) {
        return true;
    }
    if links_toolkit(facts, target, call.step, Some("CUDA_LIBRARIES"))
        && !is_extended
        && target.links.iter().all(cumigrate_model::Entry::applies_to_consumers)
    {
        return false;
    }
    if call.has_cuda != Condition::ALWAYS || is_extended || !matches!(runtime, Runtime::Static) {
        return true;
    }
    if call.step.role() == Some(Role::Executable) {
        return false;
    }
    if facts.may_be_subdirectory() {
        return true;
    }
    let consumers = facts.targets.consumers(target);
    let may_be_shared = match call.keywords.iter().find(|keyword| !keyword.is("EXCLUDE_FROM_ALL")) {
        Some(keyword) => !keyword.is("STATIC"),
        None => {
            !facts.writes("BUILD_SHARED_LIBS").is_empty()
                || consumers.iter().any(|consumer| facts.may_include_toolkit(consumer))
        }
    };
    let is_out_of_reach = |consumer: &&Target| {
        consumer.definitions.iter().any(|made| !spread.enabling.covers(facts, made))
    };
    if may_be_shared {
        return !consumers.is_empty() || !target.exports.is_empty();
    }
    consumers.is_empty() || !target.exports.is_empty() || consumers.iter().any(is_out_of_reach)
}

fn link_runtime<'p>(
    facts: &Facts<'p>,
    runtime: &Runtime,
    site: &CallSite<'p>,
    plan: &mut Plan<'p>,
) -> Planned {
    let as_target = site
        .calls
        .iter()
        .filter_map(|call| facts.target_of(call))
        .all(|target| crate::exports::can_export_names(facts, target));
    let direct =
        runtime.target().filter(|_| as_target && facts.writes("CUDA_LIBRARIES").is_empty());
    let definition = if direct.is_some() { Vec::new() } else { runtime.definition(as_target) };
    plan.toolkit_needs
        .extend(site.steps().map(|step| ToolkitNeed { step, definition: definition.clone() }));
    let (keyword, library) = (keyword(facts, site.steps())?, direct.unwrap_or("${CUDA_LIBRARIES}"));
    // The project's own link of the target takes the library, where one follows on the same terms.
    let own_link = site.agreed(|call| {
        let link =
            facts.target_of(call)?.links.iter().find(|link| link.step.id > call.step.id)?.step;
        let span = facts.project[link.site].span;
        let is_beside = facts.project.name(link) == "target_link_libraries"
            && !link.has("LINK_INTERFACE_LIBRARIES")
            && link.parent == call.step.parent
            && link.when == call.step.when
            && link.site.file == site.site.file;
        (is_beside && plan.editor.on_one_line(link.site.file, span.start, span.end))
            .then_some(link.site)
    });
    let own_link = own_link.flatten().filter(|&link| {
        keyword.is_empty()
            && !plan.editor.is_replaced(link)
            && facts.project.visits(link).count() == site.calls.len()
    });
    if let Some(link) = own_link {
        plan.editor.append_to_argument(link, 0, &format!(" {library}"));
    } else {
        let target = plan.target(site.site);
        target.rest.push(format!("target_link_libraries({} {keyword}{library})", target.name));
    }
    Ok(())
}
