//! Links what FindCUDA linked: the runtime, helper libraries and relocatable device code.

mod driver;
mod runtime;
mod separable;

use cumigrate_model::{Condition, Entry, Site, Step, Symbol, Target};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{Call, CallSite, Facts};
use crate::inputs;
use crate::packages::exports::{can_link_by_name, can_name_toolkit_targets};
use crate::placer::Placer;
use crate::plan::candidates::Candidate;
use crate::plan::{Plan, Planned, find_library};
use driver::{keep_c_linkers, keep_cxx_linkers};
use runtime::{choose_runtime_library, is_shared_runtime};
use separable::{replace_device_link_helpers, separate_compilation};

pub(crate) use runtime::{Runtime, has_links_read};

const KEYWORD: &str = "CUDA_LINK_LIBRARIES_KEYWORD";

pub(crate) fn rewrite<'p>(
    placer: &Placer<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) -> Planned {
    let facts = placer.facts;
    let may_go = may_leave_runtime_to_language(facts, runtime);
    for site in facts.target_sites() {
        // What a library links also reaches users that the model does not see.
        if site.calls.iter().any(|call| needs_explicit_runtime(placer, runtime, call))
            && !(site.role == Role::Executable
                && may_go
                && plan.offer(Candidate::WithoutRuntime(site.site)))
        {
            link_runtime(facts, runtime, site, plan)?;
        }
    }
    keep_cxx_linkers(facts, runtime, plan);
    keep_c_linkers(placer, runtime, plan)?;
    choose_runtime_library(placer, runtime, plan)?;
    separate_compilation(facts, plan)?;
    if facts.keeps_module {
        return Ok(());
    }
    replace_device_link_helpers(facts, plan)?;
    link_helper_libraries(facts, plan)?;
    inputs::retire(facts, plan, KEYWORD);
    Ok(())
}

/// The language links the shared runtime without a run path. It links the static one last, where it
/// loses to a shared one, and the model knows the order of a link too roughly to tell.
pub(crate) fn may_leave_runtime_to_language(facts: &Facts, runtime: &Runtime) -> bool {
    let mut links = facts.targets.all().flat_map(|target| &target.links);
    matches!(runtime, Runtime::Static) && !links.any(|link| is_shared_runtime(link.item))
}

fn link_helper_libraries<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned {
    for step in facts.project.steps_with(&[Role::LinkCublas, Role::LinkCufft]) {
        let name = if step.role() == Some(Role::LinkCublas) { "cublas" } else { "cufft" };
        let variable = format!("CUDA_{name}_LIBRARY");
        let (library, definition) =
            if facts.project.visits(step.site).all(|it| can_name_toolkit_targets(facts, it)) {
                (format!("CUDA::{name}"), Vec::new())
            } else {
                (format!("${{{variable}}}"), vec![find_library(&variable, name)])
            };
        let Some(last) = facts.project[step.site].arguments.len().checked_sub(1) else {
            continue;
        };
        plan.editor.rename_command(step.site, "target_link_libraries");
        let keyword = keyword(facts, facts.project.visits(step.site))?;
        plan.editor.append_to_argument(step.site, last, &format!(" {keyword}{library}"));
        plan.define_for([step], &definition);
    }
    Ok(())
}

/// The scope keyword for a link added to the target that these steps name, with a space behind it.
fn keyword<'s>(facts: &Facts, steps: impl Iterator<Item = &'s Step>) -> Planned<String> {
    let steps = steps.collect_vec();
    let mut wanted = steps.iter().map(|step| {
        let target = facts.targets.subject_of(step);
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
            "link-keyword",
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
pub(crate) fn needs_explicit_runtime(placer: &Placer, runtime: &Runtime, call: &Call) -> bool {
    let facts = placer.facts;
    let Some(target) = facts.target_of(call) else {
        return true;
    };
    if !facts.sees_results(call.step) {
        return false;
    }
    if has_links_read(facts, target) {
        return true;
    }
    let is_extended = facts.is_written("CUDA_LIBRARIES");
    let closure = || facts.targets.providers(target).into_iter().chain([target]);
    let links_shared =
        |linked: &Target| linked.links.iter().any(|link| is_shared_runtime(link.item));
    // Linked first, the static runtime won over a shared one on the same line.
    if facts.targets.any_linked(target, "links the shared runtime", links_shared)
        && closure().any(links_shared)
    {
        return true;
    }
    // The shared runtime came first, and so did its folder among the run paths.
    let is_runtime = |link: &Entry| {
        link.item.value.only_symbol().and_then(Symbol::toolkit_name) == Some("CUDA_LIBRARIES")
    };
    if links_toolkit(facts, target, call.step, Some("CUDA_LIBRARIES"))
        && (matches!(runtime, Runtime::Static) || target.links.first().is_some_and(is_runtime))
        && !is_extended
        && target.links.iter().all(Entry::applies_to_consumers)
    {
        return false;
    }
    if call.has_cuda != Condition::ALWAYS || is_extended || !matches!(runtime, Runtime::Static) {
        return true;
    }
    call.step.role() != Some(Role::Executable)
        && (facts.may_be_subdirectory() || users_need_runtime(placer, call, target))
}

/// Whether a library may go into a target that does not get the runtime from the language.
fn users_need_runtime<'p>(placer: &Placer<'_, 'p>, call: &Call, target: &Target<'p>) -> bool {
    let facts = placer.facts;
    let any_consumer = |question, holds: &dyn Fn(&Target) -> bool| {
        facts.targets.any_consumer(target, question, holds)
    };
    let has_consumers = any_consumer("is there", &|_| true);
    let may_be_shared = match call.keywords.iter().find(|keyword| !keyword.is("EXCLUDE_FROM_ALL")) {
        Some(keyword) => !keyword.is("STATIC"),
        None => {
            facts.is_written("BUILD_SHARED_LIBS")
                || any_consumer("may include the toolkit", &|it| facts.may_include_toolkit(it))
        }
    };
    let is_out_of_reach = |consumer: &Target| {
        consumer.definitions.iter().any(|made| !placer.enabling.covers(facts, made))
    };
    if may_be_shared {
        return has_consumers || !target.exports.is_empty();
    }
    !has_consumers
        || !target.exports.is_empty()
        || any_consumer("lacks the language", &is_out_of_reach)
}

fn link_runtime<'p>(
    facts: &Facts<'p>,
    runtime: &Runtime,
    site: &CallSite<'p>,
    plan: &mut Plan<'p>,
) -> Planned {
    // A wrapper that is called beyond the find's scope linked nothing there.
    let (linking, blind): (Vec<_>, Vec<_>) =
        site.steps().partition(|step| facts.sees_results(step) || facts.is_uncalled(step));
    let mut targets = site.calls.iter().filter_map(|call| facts.target_of(call));
    let as_target = targets.all(|target| names_runtime(facts, runtime, target));
    let is_fixed = as_target && blind.is_empty() && !facts.is_written("CUDA_LIBRARIES");
    let direct = runtime.target().filter(|_| is_fixed);
    let needs_none = direct.is_some() || facts.keeps_module;
    let definition = if needs_none { Vec::new() } else { runtime.definition(facts, as_target) };
    plan.define_for(linking, &definition);
    let (keyword, library) = (keyword(facts, site.steps())?, direct.unwrap_or("${CUDA_LIBRARIES}"));
    if let Some(link) = own_link(facts, site, plan).filter(|_| keyword.is_empty()) {
        plan.editor.append_to_argument(link, 0, &format!(" {library}"));
    } else {
        let target = plan.target(site.site);
        target.rest.push(format!("target_link_libraries({} {keyword}{library})", target.name));
    }
    Ok(())
}

/// Whether a target links the runtime as a `CUDA::` target, and so gets the headers with it. Where
/// `CUDA_LIBRARIES` stays, it holds paths for all targets if one of them needs that.
pub(crate) fn names_runtime<'p>(facts: &Facts<'p>, runtime: &Runtime, target: &Target<'p>) -> bool {
    let can = |it: &Target<'p>| {
        can_link_by_name(facts, it)
            && !has_links_read(facts, it)
            && !would_overtake(facts, runtime, it)
    };
    let is_spelled_out = runtime.target().is_some() && !facts.is_written("CUDA_LIBRARIES");
    let can_all = || facts.targets.all().filter(|it| it.is_built()).all(can);
    can(target) && (is_spelled_out || *facts.all_name_runtime.get_or_init(can_all))
}

/// With CMake 3.18 the file behind a `CUDA::` target comes after all that is linked by name, so a
/// shared runtime that is linked so would win over the static one.
fn would_overtake<'p>(facts: &Facts<'p>, runtime: &Runtime, target: &Target<'p>) -> bool {
    let is_by_name =
        |link: &Entry| is_shared_runtime(link.item) && link.item.value.only_symbol().is_none();
    let names_it = |linked: &Target| linked.links.iter().any(is_by_name);
    !matches!(runtime, Runtime::Shared)
        && facts.targets.any_linked(target, "names the shared runtime's file", names_it)
}

/// The project's own link of the target, if one follows on the same terms and can take a library.
fn own_link(facts: &Facts, site: &CallSite, plan: &Plan) -> Option<Site> {
    let following = |call: &Call| {
        let mut links = facts.target_of(call)?.links.iter().map(|link| link.step);
        let link = links.find(|link| link.id > call.step.id)?;
        let is_beside = facts.project.name(link) == "target_link_libraries"
            && !link.has("LINK_INTERFACE_LIBRARIES")
            && link.parent == call.step.parent
            && link.when == call.step.when
            && link.site.file == site.site.file;
        is_beside.then_some(link.site)
    };
    site.agreed(following).flatten().filter(|&link| {
        let span = facts.project[link].span;
        plan.editor.on_one_line(link.file, span.start, span.end)
            && !plan.editor.is_replaced(link)
            && facts.project.visits(link).count() == site.calls.len()
    })
}
