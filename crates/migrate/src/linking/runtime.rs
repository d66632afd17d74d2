//! The choice between the static and the shared CUDA runtime.

use cumigrate_model::{Item, Step, Symbol, Target};
use cumigrate_rules::inventory::Module;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format};
use crate::given::settings::STATIC_RUNTIME;
use crate::inputs;
use crate::placer::Placer;
use crate::plan::{Placement, Plan, Planned, find_library};

const LINKS: [&str; 2] = ["LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES"];
const SHARED_RUNTIME: &str = "set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)";

/// The CUDA runtime that the project links.
pub(crate) enum Runtime {
    Static,
    Shared,
    /// Static where this `if` expression holds.
    StaticIf(String),
}

pub(super) fn is_shared_runtime(library: &Item) -> bool {
    let is_variable = |symbol: &Symbol| symbol.toolkit_name() == Some("CUDA_CUDART_LIBRARY");
    library.value.symbols().any(is_variable)
        || ["cudart", "-lcudart", "libcudart.so"]
            .iter()
            .any(|name| library.value.outline().rsplit('/').next() == Some(name))
}

/// Whether a script asks for the target's links, and may write them into a `.pc` file, say.
pub(crate) fn has_links_read(facts: &Facts, target: &Target) -> bool {
    LINKS.iter().any(|name| facts.property_reads(target, name).next().is_some())
}

/// Home-grown modules know only the shared runtime, as do copies of FindCUDA from before CMake 3.3.
fn lacks_static_runtime(facts: &Facts) -> bool {
    facts.module == Module::HomeGrown || facts.copy_lacks("cudart_static")
}

impl Runtime {
    pub fn choose(facts: &Facts, plan: &mut Plan) -> Planned<Self> {
        let made = facts.target_sites().flat_map(CallSite::steps);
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
        let state = if facts.is_forced(STATIC_RUNTIME.name) && !facts.sites.is_empty() {
            STATIC_RUNTIME.state(facts, facts.sites.iter().flat_map(CallSite::steps))
        } else {
            STATIC_RUNTIME.state(facts, facts.project.loads())
        };
        let state = if facts.torch().is_empty() { state } else { Some(false) };
        let Some(is_static) = state else {
            return Ok(Self::StaticIf(STATIC_RUNTIME.keep(facts, plan)?));
        };
        inputs::retire(facts, plan, STATIC_RUNTIME.name);
        let is_shared = !is_static || lacks_static_runtime(facts) || links_shared && !links_static;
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
    pub fn definition(&self, facts: &Facts, as_target: bool) -> Lines {
        let Self::StaticIf(test) = self else {
            return libraries(facts, matches!(self, Self::Static), as_target);
        };
        let mut lines = libraries(facts, true, as_target);
        lines.push("else()".to_owned());
        lines.extend(libraries(facts, false, as_target));
        lines.push(SHARED_RUNTIME.to_owned());
        guarded(Some(test), lines)
    }
}

fn libraries(facts: &Facts, is_static: bool, as_target: bool) -> Lines {
    let name = if is_static { "cudart_static" } else { "cudart" };
    if as_target {
        return vec![format!("set(CUDA_LIBRARIES CUDA::{name})")];
    }
    let variable = if is_static { "CUDA_cudart_static_LIBRARY" } else { "CUDA_CUDART_LIBRARY" };
    // A script that reads links back has to find the same words. Elsewhere, no target is needed.
    let mut getters = facts.project.steps_named(&["get_target_property", "get_property"]);
    let is_read = getters.any(|getter| LINKS.iter().any(|name| getter.has(name)));
    let threads = if is_read { "Threads::Threads" } else { "${CMAKE_THREAD_LIBS_INIT}" };
    let system = format!(" {threads} ${{CMAKE_DL_LIBS}} ${{CUDAToolkit_rt_LIBRARY}}");
    let system = if is_static { &system } else { "" };
    vec![find_library(variable, name), format!("set(CUDA_LIBRARIES ${{{variable}}}{system})")]
}

pub(super) fn choose_runtime_library<'p>(
    placer: &Placer<'_, 'p>,
    runtime: &Runtime,
    plan: &mut Plan<'p>,
) -> Planned {
    match runtime {
        Runtime::Static => {}
        Runtime::Shared => set_shared_runtime(placer, plan)?,
        Runtime::StaticIf(_) => choose_beside_find(placer.facts, runtime, plan),
    }
    Ok(())
}

/// The choice stands where FindCUDA made it.
fn choose_beside_find<'p>(facts: &Facts<'p>, runtime: &Runtime, plan: &mut Plan<'p>) {
    let mut definitions = plan.toolkit_needs.iter().map(|need| &need.definition);
    let known = definitions.find(|lines| lines.iter().any(|line| line == SHARED_RUNTIME));
    let definition = known.cloned().unwrap_or_else(|| runtime.definition(facts, true));
    plan.define_for(facts.compile_steps(), &definition);
}

/// The final target decides on the runtime, so every consumer needs the setting too.
fn linking_runtime<'p>(placer: &Placer<'_, 'p>) -> Vec<&'p Step> {
    let facts = placer.facts;
    let mut steps = Vec::new();
    for call in facts.compile_calls().filter(|call| call.format == Some(Format::Object)) {
        let consumers = facts.holders_of(call).flat_map(|holder| facts.targets.consumers(holder));
        let linked = consumers.chain(facts.holders_of(call));
        let made = linked.flat_map(|target| target.definitions.iter().copied());
        steps.extend(made.filter(|made| placer.enabling.covers(facts, made)).chain([call.step]));
    }
    steps
}

fn set_shared_runtime(placer: &Placer, plan: &mut Plan) -> Planned {
    let (facts, steps) = (placer.facts, linking_runtime(placer));
    let Some(first) = steps.iter().min_by_key(|step| step.id) else {
        return Ok(());
    };
    // Where the first call does not run, the language is not enabled and the setting means nothing.
    let calls = facts.compile_steps().collect_vec();
    let anchor = facts.anchor(&calls).filter(|anchor| {
        steps.iter().all(|step| {
            anchor.id <= step.id && facts.project.is_within(step.directory, anchor.directory)
        })
    });
    let Some(anchor) = anchor.or(facts.anchor(&steps)) else {
        return facts.refuse(
            first.site,
            "no one line comes before every target that links the shared runtime",
            "no-common-line",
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
        return facts.refuse(made.site, message, "two-runtimes");
    }
    plan.add(Placement::Directory(anchor), vec![SHARED_RUNTIME.to_owned()]);
    Ok(())
}
