//! Links what FindCUDA linked: the runtime, helper libraries and relocatable device code.

use cumigrate_model::{Condition, Step, Symbol, Target};
use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{Call, CallSite, Code, Facts, Format};
use crate::inputs::{self, SEPARABLE, STATIC_RUNTIME};
use crate::outputs::find_library;
use crate::plan::{Plan, Planned, Spot, ToolkitNeed};
use crate::spread::Spread;

const SHARED_RUNTIME: &str = "set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)";
const KEYWORD: &str = "CUDA_LINK_LIBRARIES_KEYWORD";

/// The CUDA runtime that the project links.
pub(crate) enum Runtime {
    Static,
    Shared,
    /// Static where this `if` expression holds.
    StaticIf(String),
}

fn is_shared_runtime(library: &cumigrate_model::Item) -> bool {
    let is_variable = |symbol: &Symbol| matches!(symbol, Symbol::Toolkit { name, .. } if &**name == "CUDA_CUDART_LIBRARY");
    library.value.symbols().any(is_variable)
        || ["cudart", "-lcudart", "libcudart.so"]
            .iter()
            .any(|name| library.value.outline().rsplit('/').next() == Some(name))
}

impl Runtime {
    pub fn choose(facts: &Facts, plan: &mut Plan) -> Planned<Self> {
        let links_static = facts.sites.iter().any(|site| site.role.makes_target())
            || !facts.reads("CUDA_LIBRARIES").is_empty();
        let links_shared = facts
            .targets
            .all()
            .flat_map(|target| &target.links)
            .any(|link| is_shared_runtime(link.item));
        // The find makes the choice; an entry forced later shows from the second configure.
        let is_cached = |(_, write): &(&Step, &cumigrate_model::Write)| {
            write.destination == cumigrate_model::Destination::CacheForced
        };
        let state =
            if facts.writes(STATIC_RUNTIME.name).iter().any(is_cached) && !facts.sites.is_empty() {
                STATIC_RUNTIME.state(facts, facts.sites.iter().flat_map(CallSite::steps))
            } else {
                STATIC_RUNTIME.state(facts, facts.project.loads())
            };
        let Some(is_static) = state else {
            return Ok(Self::StaticIf(STATIC_RUNTIME.keep(facts, plan)?));
        };
        inputs::retire(facts, plan, STATIC_RUNTIME.name);
        let is_shared =
            !is_static || facts.module == Module::HomeGrown || links_shared && !links_static;
        Ok(if is_shared {
            Self::Shared
        } else {
            Self::Static
        })
    }

    pub fn target(&self) -> Option<&'static str> {
        match self {
            Self::Static => Some("CUDA::cudart_static"),
            Self::Shared => Some("CUDA::cudart"),
            Self::StaticIf(_) => None,
        }
    }

    /// Lines that define `CUDA_LIBRARIES`, as a target or as paths.
    pub fn definition(&self, as_target: bool) -> Lines {
        let define = |is_static: bool| {
            match (as_target, is_static) {
            (true, true) => vec!["set(CUDA_LIBRARIES CUDA::cudart_static)".to_owned()],
            (true, false) => vec!["set(CUDA_LIBRARIES CUDA::cudart)".to_owned()],
            (false, true) => vec![
                find_library("CUDA_cudart_static_LIBRARY", "cudart_static"),
                "set(CUDA_LIBRARIES ${CUDA_cudart_static_LIBRARY} ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} ${CUDAToolkit_rt_LIBRARY})".to_owned(),
            ],
            (false, false) => vec![find_library("CUDA_CUDART_LIBRARY", "cudart"), "set(CUDA_LIBRARIES ${CUDA_CUDART_LIBRARY})".to_owned()],
        }
        };
        match self {
            Self::StaticIf(test) => guarded(
                Some(test),
                [
                    define(true),
                    vec!["else()".to_owned()],
                    define(false),
                    vec![SHARED_RUNTIME.to_owned()],
                ]
                .concat(),
            ),
            _ => define(matches!(self, Self::Static)),
        }
    }
}

pub(crate) fn rewrite<'p>(
    spread: &Spread<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) -> Planned {
    let facts = spread.facts;
    for site in facts.sites.iter().filter(|site| site.role.makes_target()) {
        if site
            .calls
            .iter()
            .any(|call| needs_explicit_runtime(spread, runtime, call))
        {
            link_runtime(facts, runtime, site, plan)?;
        }
        if site
            .calls
            .iter()
            .any(|call| needs_cxx_linker(facts, runtime, call))
        {
            plan.set_property(Spot::Target(site.site), "LINKER_LANGUAGE", "CXX");
        }
    }
    keep_c_linkers(spread, runtime, plan);
    choose_runtime_library(spread, runtime, plan)?;
    separate_compilation(facts, plan)?;
    for step in facts.project.steps() {
        let library = match step.role() {
            Some(Role::LinkCublas) => "CUDA::cublas",
            Some(Role::LinkCufft) => "CUDA::cufft",
            _ => continue,
        };
        let Some(last) = facts.project[step.site].arguments.len().checked_sub(1) else {
            continue;
        };
        plan.editor
            .rename_command(step.site, "target_link_libraries");
        let keyword = keyword(facts, facts.project.visits(step.site))?;
        plan.editor
            .append_to_argument(step.site, last, &format!(" {keyword}{library}"));
        plan.need_toolkit(step);
    }
    inputs::retire(facts, plan, KEYWORD);
    Ok(())
}

/// The scope keyword for a link added to the target that these steps name, with a space behind it.
fn keyword<'s>(facts: &Facts, steps: impl Iterator<Item = &'s Step>) -> Planned<String> {
    let steps = steps.collect_vec();
    let mut wanted = steps.iter().map(|step| {
        let target = step
            .items
            .first()
            .and_then(|name| facts.targets.get(&name.value));
        let chosen = facts
            .value_at(KEYWORD, step)
            .with_defaults(facts.logic)
            .text()?;
        let has_keywords =
            target.is_some_and(|target| target.links_with_keywords(step.when, facts.project));
        Some(if chosen.is_empty() && has_keywords {
            "PUBLIC".to_owned()
        } else {
            chosen
        })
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

pub(crate) fn links_toolkit(target: &Target, variable: Option<&str>) -> bool {
    target.links.iter().any(|link| {
        let is_wanted = |name: &str| variable.map_or(name.contains("LIBRAR") && !name.contains("devrt"), |variable| name == variable);
        matches!(link.item.value.only_symbol(), Some(Symbol::Toolkit { name, .. }) if is_wanted(name))
            && link.item.when == Condition::ALWAYS
            && target.definitions.iter().any(|made| made.when == link.step.when)
    })
}

/// The language links the static runtime only into what it compiles, and only where it is enabled.
pub(crate) fn needs_explicit_runtime(spread: &Spread, runtime: &Runtime, call: &Call) -> bool {
    let facts = spread.facts;
    let Some(target) = facts.target_of(call) else {
        return true;
    };
    let is_extended = !facts.writes("CUDA_LIBRARIES").is_empty();
    let closure = || facts.targets.providers(target).into_iter().chain([target]);
    // Linked first, the static runtime won over a shared one on the same line.
    if closure()
        .flat_map(|linked| &linked.links)
        .any(|link| is_shared_runtime(link.item))
    {
        return true;
    }
    if links_toolkit(target, Some("CUDA_LIBRARIES"))
        && !is_extended
        && target.links.iter().all(|link| link.applies_to_consumers())
    {
        return false;
    }
    if call.has_cuda != Condition::ALWAYS || is_extended || !matches!(runtime, Runtime::Static) {
        return true;
    }
    if call.step.role() == Some(Role::Executable) {
        return false;
    }
    let consumers = facts.targets.consumers(target);
    let may_be_shared = match call
        .keywords
        .iter()
        .find(|keyword| !keyword.is("EXCLUDE_FROM_ALL"))
    {
        Some(keyword) => !keyword.is("STATIC"),
        None => {
            !facts.writes("BUILD_SHARED_LIBS").is_empty()
                || consumers
                    .iter()
                    .any(|consumer| facts.may_include_toolkit(consumer))
        }
    };
    let is_out_of_reach = |consumer: &&Target| {
        consumer
            .definitions
            .iter()
            .any(|made| !spread.enabling.covers(facts, made))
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
    let direct = runtime
        .target()
        .filter(|_| as_target && facts.writes("CUDA_LIBRARIES").is_empty());
    let definition = if direct.is_some() {
        Vec::new()
    } else {
        runtime.definition(as_target)
    };
    plan.toolkit_needs
        .extend(site.steps().map(|step| ToolkitNeed {
            step,
            definition: definition.clone(),
        }));
    let (keyword, library) = (
        keyword(facts, site.steps())?,
        direct.unwrap_or("${CUDA_LIBRARIES}"),
    );
    // The project's own link of the target takes the library, where one follows on the same terms.
    let own_link = site.agreed(|call| {
        let link = facts
            .target_of(call)?
            .links
            .iter()
            .find(|link| link.step.id > call.step.id)?
            .step;
        let span = facts.project[link.site].span;
        let is_beside = link.parent == call.step.parent
            && link.when == call.step.when
            && link.site.file == site.site.file;
        (is_beside
            && plan
                .editor
                .on_one_line(link.site.file, span.start, span.end))
        .then_some(link.site)
    });
    let own_link = own_link.flatten().filter(|&link| {
        keyword.is_empty()
            && !plan.editor.is_replaced(link)
            && facts.project.visits(link).count() == site.calls.len()
    });
    if let Some(link) = own_link {
        plan.editor
            .append_to_argument(link, 0, &format!(" {library}"));
    } else {
        let target = plan.target(site.site);
        target.rest.push(format!(
            "target_link_libraries({} {keyword}{library})",
            target.name
        ));
    }
    Ok(())
}

/// Where a target has sources of these extensions for the host compiler.
fn has_host_sources(facts: &Facts, target: &Target, extensions: &[&str]) -> Condition {
    let sources = target
        .sources
        .iter()
        .filter(|source| facts.goes_to_nvcc(source.step, source.item) == Condition::NEVER);
    facts.logic.any(sources.map(|source| {
        facts.logic.and(
            source.step.when,
            facts.has_extension(source.step, source.item, extensions),
        )
    }))
}

/// A link as CUDA takes no C or C++ flags, and records no run path for the toolkit's libraries.
fn link_driver_matters(facts: &Facts, runtime: &Runtime, target: &Target, flags: &str) -> bool {
    let is_shared_library = |symbol: &Symbol| matches!(symbol, Symbol::Toolkit { name, .. } if &**name != "CUDA_LIBRARIES");
    let mut links = facts
        .targets
        .link_closure(target)
        .into_iter()
        .flat_map(|linked| &linked.links);
    !matches!(runtime, Runtime::Static)
        || facts
            .written_names()
            .any(|name| name.starts_with(flags) || name == "CUDA_HOST_COMPILER")
        || facts
            .project
            .steps()
            .iter()
            .any(|step| matches!(step.role(), Some(Role::LinkCublas | Role::LinkCufft)))
        || facts
            .project
            .steps_named(&["link_directories", "link_libraries"])
            .next()
            .is_some()
        || links.any(|link| {
            link.item.value.symbols().any(is_shared_library)
                || link.item.value.outline().starts_with(['?', '/'])
                    && link
                        .item
                        .value
                        .only_symbol()
                        .is_none_or(|symbol| !matches!(symbol, Symbol::Toolkit { .. }))
        })
        || target.definitions[0].policies < (3, 4) && facts.code.looks_up_symbols()
}

fn may_be_linked(facts: &Facts, made: &Step) -> bool {
    let is_shared = ["SHARED", "MODULE"].iter().any(|keyword| {
        made.items.iter().any(|item| {
            item.value
                .with_defaults(facts.logic)
                .outline()
                .contains(keyword)
        })
    });
    facts.project.name(made).ends_with("executable")
        || is_shared
        || !made.has("STATIC")
            && !made.has("OBJECT")
            && !facts.writes("BUILD_SHARED_LIBS").is_empty()
}

/// FindCUDA always linked its targets with the C++ compiler.
fn needs_cxx_linker(facts: &Facts, runtime: &Runtime, call: &Call) -> bool {
    let Some(target) = facts.target_of(call) else {
        return false;
    };
    let has_cxx = facts.logic.implies(
        call.step.when,
        has_host_sources(facts, target, &Code::CXX_SOURCES),
    );
    if has_cxx
        || facts
            .targets
            .property(target, "LINKER_LANGUAGE")
            .next()
            .is_some()
    {
        return false;
    }
    let may_lack_language = call.has_cuda != Condition::ALWAYS
        && !(call.step.has("STATIC") && call.has_unknown_sources);
    may_lack_language
        || may_be_linked(facts, call.step)
            && link_driver_matters(facts, runtime, target, "CMAKE_CXX_FLAGS")
}

/// CUDA objects had no language, so a C program that took them in was still linked as C.
fn keep_c_linkers(spread: &Spread, runtime: &Runtime, plan: &mut Plan) {
    let facts = spread.facts;
    let holders = facts
        .compile_calls()
        .filter(|call| call.format == Some(Format::Object) && facts.module == Module::Stock);
    let holders = holders
        .flat_map(|call| {
            facts
                .target_of(call)
                .into_iter()
                .chain(facts.users_of(call))
        })
        .collect_vec();
    let is_archive = |target: &Target| {
        target
            .definitions
            .iter()
            .any(|made| !made.has("SHARED") && !made.has("MODULE"))
    };
    for target in facts
        .targets
        .all()
        .filter(|target| has_host_sources(facts, target, &["c"]) != Condition::NEVER)
    {
        let mut parts = facts.targets.link_closure(target);
        parts.retain(|part| part.is(target) || is_archive(part));
        let is_all_c = |part: &&Target| {
            has_host_sources(facts, part, &Code::CXX_SOURCES) == Condition::NEVER
                && !part
                    .sources
                    .iter()
                    .any(|source| facts.is_unknown_source(&source.item.value))
        };
        let is_affected = parts
            .iter()
            .any(|part| holders.iter().any(|holder| holder.is(part)))
            && parts.iter().all(is_all_c)
            && facts
                .targets
                .property(target, "LINKER_LANGUAGE")
                .next()
                .is_none()
            && link_driver_matters(facts, runtime, target, "CMAKE_C_FLAGS");
        let plain = target.definitions.iter().filter(|made| {
            made.role().is_none()
                && may_be_linked(facts, made)
                && spread.enabling.covers(facts, made)
        });
        for made in plain.filter(|made| is_affected && facts.project.visits(made.site).count() == 1)
        {
            let line = format!(
                "set_target_properties({} PROPERTIES LINKER_LANGUAGE C)",
                plan.editor.argument(made.site, 0)
            );
            plan.editor
                .insert_after(made.site, crate::edit::Rank::Settings, vec![line]);
        }
    }
}

/// The final target decides on the runtime, so every consumer needs the setting too.
fn choose_runtime_library<'p>(
    spread: &Spread<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) -> Planned {
    let facts = spread.facts;
    match runtime {
        Runtime::Static => return Ok(()),
        Runtime::Shared => {}
        // The choice stands beside the find, where FindCUDA made it.
        Runtime::StaticIf(_) => {
            let is_defined = plan
                .toolkit_needs
                .iter()
                .find(|need| need.definition.iter().any(|line| line == SHARED_RUNTIME));
            let definition =
                is_defined.map_or_else(|| runtime.definition(true), |need| need.definition.clone());
            let needs = facts.compile_calls().map(|call| ToolkitNeed {
                step: call.step,
                definition: definition.clone(),
            });
            plan.toolkit_needs.extend(needs);
            return Ok(());
        }
    }
    let mut steps = Vec::new();
    for call in facts
        .compile_calls()
        .filter(|call| call.format == Some(Format::Object))
    {
        let holders = facts
            .target_of(call)
            .into_iter()
            .chain(facts.users_of(call))
            .collect_vec();
        let linked = holders
            .iter()
            .flat_map(|holder| facts.targets.consumers(holder))
            .chain(holders.iter().copied());
        let made = linked.flat_map(|target| target.definitions.iter().copied());
        steps.extend(
            made.filter(|made| spread.enabling.covers(facts, made))
                .chain([call.step]),
        );
    }
    let Some(first) = steps.iter().min_by_key(|step| step.id) else {
        return Ok(());
    };
    // Where the first call does not run, the language is not enabled and the setting means nothing.
    let calls = facts.compile_calls().map(|call| call.step).collect_vec();
    let anchor = facts.anchor(&calls).filter(|anchor| {
        steps.iter().all(|step| {
            anchor.id <= step.id && facts.project.is_within(step.directory, anchor.directory)
        })
    });
    let Some(anchor) = anchor.or(facts.anchor(&steps)) else {
        return facts.refuse(
            first.site,
            "no one line comes before every target that links the shared runtime",
            "link CUDA::cudart and set CUDA_RUNTIME_LIBRARY by hand",
        );
    };
    plan.add(Spot::Directory(anchor), vec![SHARED_RUNTIME.to_owned()]);
    Ok(())
}

pub(crate) fn is_separable(facts: &Facts, site: &CallSite) -> Option<bool> {
    SEPARABLE
        .state(facts, site.steps())
        .filter(|_| site.format() == Format::Object)
        .or((site.format() != Format::Object).then_some(false))
}

fn separate_compilation(facts: &Facts, plan: &mut Plan) -> Planned {
    let mut is_kept = false;
    for site in facts.compiling().filter(|site| site.role != Role::WrapCuda) {
        let is_linked = |call: &Call| {
            call.keywords
                .iter()
                .any(|keyword| keyword.is("SHARED") || keyword.is("MODULE"))
        };
        // FindCUDA device-linked static libraries too; CMake leaves that to their consumers.
        let resolves = site.role == Role::Library && !site.calls.iter().all(is_linked);
        let properties = &["CUDA_SEPARABLE_COMPILATION", "CUDA_RESOLVE_DEVICE_SYMBOLS"]
            [..=usize::from(resolves)];
        match is_separable(facts, site) {
            Some(false) => {}
            Some(true) => properties
                .iter()
                .for_each(|name| plan.set_property(Spot::Target(site.site), name, "ON")),
            None => {
                let test = SEPARABLE.keep(facts, plan)?;
                let line = format!(
                    "set_target_properties({} PROPERTIES {} ON)",
                    plan.target(site.site).name,
                    properties.join(" ON ")
                );
                plan.add(Spot::Target(site.site), guarded(Some(&test), vec![line]));
                is_kept = true;
            }
        }
    }
    if !is_kept {
        inputs::retire(facts, plan, SEPARABLE.name);
    }
    Ok(())
}
