//! The choice between the static and the shared CUDA runtime.

use cumigrate_model::{Step, Symbol};
use cumigrate_rules::inventory::Module;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format};
use crate::inputs::{self, STATIC_RUNTIME};
use crate::outputs::find_library;
use crate::plan::{Plan, Planned, Spot, ToolkitNeed};
use crate::spread::Spread;

const SHARED_RUNTIME: &str = "set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)";

/// The CUDA runtime that the project links.
pub(crate) enum Runtime {
    Static,
    Shared,
    /// Static where this `if` expression holds.
    StaticIf(String),
}

pub(super) fn is_shared_runtime(library: &cumigrate_model::Item) -> bool {
    let is_variable = |symbol: &Symbol| symbol.toolkit_name() == Some("CUDA_CUDART_LIBRARY");
    library.value.symbols().any(is_variable)
        || ["cudart", "-lcudart", "libcudart.so"]
            .iter()
            .any(|name| library.value.outline().rsplit('/').next() == Some(name))
}

impl Runtime {
    pub fn choose(facts: &Facts, plan: &mut Plan) -> Planned<Self> {
        let made =
            facts.sites.iter().filter(|site| site.role.makes_target()).flat_map(CallSite::steps);
        let (uncalled, called): (Vec<_>, Vec<_>) = made.partition(|step| facts.is_uncalled(step));
        let made = if called.is_empty() { uncalled } else { called };
        let links_static = made.iter().any(|step| facts.sees_results(step))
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
        Ok(if is_shared { Self::Shared } else { Self::Static })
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

/// The final target decides on the runtime, so every consumer needs the setting too.
pub(super) fn choose_runtime_library<'p>(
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
            let needs = facts
                .compile_calls()
                .map(|call| ToolkitNeed { step: call.step, definition: definition.clone() });
            plan.toolkit_needs.extend(needs);
            return Ok(());
        }
    }
    let mut steps = Vec::new();
    for call in facts.compile_calls().filter(|call| call.format == Some(Format::Object)) {
        let holders = facts.target_of(call).into_iter().chain(facts.users_of(call)).collect_vec();
        let linked = holders
            .iter()
            .flat_map(|holder| facts.targets.consumers(holder))
            .chain(holders.iter().copied());
        let made = linked.flat_map(|target| target.definitions.iter().copied());
        steps.extend(made.filter(|made| spread.enabling.covers(facts, made)).chain([call.step]));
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
    let is_static = |made: &&Step| {
        made.id > anchor.id
            && facts.project.value_at("CMAKE_CUDA_RUNTIME_LIBRARY", made).text().as_deref()
                != Some("Shared")
    };
    if let Some(made) = facts.native_reached(anchor).map(|native| native.step).find(is_static) {
        let message =
            "this has the static runtime, and the FindCUDA targets around it the shared one";
        return facts.refuse(
            made.site,
            message,
            "set CMAKE_CUDA_RUNTIME_LIBRARY to Shared for all",
        );
    }
    plan.add(Spot::Directory(anchor), vec![SHARED_RUNTIME.to_owned()]);
    Ok(())
}
