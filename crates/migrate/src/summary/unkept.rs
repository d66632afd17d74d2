//! Tells of the rare things that a migration changes and does not undo.

use cumigrate_model::{Condition, Item, Site, Symbol};
use cumigrate_rules::inventory;

use crate::enabling::host_compiler::always_allows_unsupported;
use crate::enabling::language::{Enabling, EnablingPlace, Point};
use crate::facts::{Call, Facts};
use crate::flags;
use crate::given::flags::has_option;
use crate::given::usage::FOLDERS;
use crate::plan::Plan;

type Check = fn(&Facts) -> Option<Site>;

const NOTES: [(Check, &str); 5] = [
    (
        folders_among_flags,
        "nvcc now searches the -I folders among its flags after the target's own, which matters \
         if both have a header of one name",
    ),
    (
        host_code_as_c,
        "CUDA_HOST_COMPILATION_CPP can no longer be turned off: CUDA sources always get the C++ flags",
    ),
    (
        unsupported_compiler,
        "CMake tests nvcc without -allow-unsupported-compiler, so builders who need that flag also \
         pass it in CUDAFLAGS",
    ),
    (
        dialect_by_build_type,
        "the dialect of CUDA sources follows the C++ flags of CMAKE_BUILD_TYPE, so a generator with \
         several configurations gives all of them one dialect",
    ),
    (
        language_environment,
        "this variable of the environment had no effect under FindCUDA, and now steers nvcc if it \
         is set before CUDA is enabled",
    ),
];

pub(crate) fn note(facts: &Facts, enabling: &Enabling, plan: &mut Plan) {
    if let Some(site) = version_before_language(facts, enabling) {
        let message = "builders should have CMake 3.20: where the toolkit is found before CUDA is \
                       enabled, an older one leaves its version empty from the second configure on";
        plan.note(facts, site, message);
    }
    for (check, message) in NOTES.iter().filter(|_| facts.runs_nvcc()) {
        if let Some(site) = check(facts) {
            plan.note(facts, site, *message);
        }
    }
}

fn version_before_language(facts: &Facts, enabling: &Enabling) -> Option<Site> {
    let is_late = |point: &Point| point.follows_toolkit || point.place == EnablingPlace::Before;
    let names = inventory::outputs().keys().filter(|name| name.starts_with("CUDA_VERSION"));
    let reads = names.flat_map(|name| facts.real_reads(name)).map(|(step, _)| step);
    let first =
        reads.filter(|step| facts.project.name(step) != "message").min_by_key(|it| it.id)?;
    enabling.points.iter().any(is_late).then_some(first.site)
}

fn first_call(facts: &Facts, holds: impl Fn(&Call) -> bool) -> Option<Site> {
    facts.compile_calls().find(|call| holds(call)).map(|call| call.step.site)
}

fn folders_among_flags(facts: &Facts) -> Option<Site> {
    let is_toolkit =
        |item: &Item| item.value.symbols().any(|it| Symbol::toolkit_name(it).is_some());
    let mut folders = FOLDERS.elements(facts);
    folders.retain(|folder| !is_toolkit(folder.item));
    first_call(facts, |call| {
        !folders.is_empty()
            && has_option(facts, call, "--include-path")
            && folders.iter().any(|folder| folder.reached_nvcc(facts, call))
    })
}

fn host_code_as_c(facts: &Facts) -> Option<Site> {
    first_call(facts, |call| {
        facts.switch("CUDA_HOST_COMPILATION_CPP", true, call.step) != Condition::ALWAYS
    })
}

fn unsupported_compiler(facts: &Facts) -> Option<Site> {
    first_call(facts, |call| has_option(facts, call, "--allow-unsupported-compiler"))
        .filter(|_| !facts.modern.is_empty() || !always_allows_unsupported(facts))
}

fn dialect_by_build_type(facts: &Facts) -> Option<Site> {
    let site = facts.compiling().find(|site| flags::dialect_follows_build_type(facts, site));
    site.map(|site| site.site)
}

fn language_environment(facts: &Facts) -> Option<Site> {
    let names = ["ENV{CUDAFLAGS}", "ENV{CUDAARCHS}", "ENV{CUDACXX}"];
    let mut writes = names.iter().flat_map(|name| facts.writes(name));
    writes.next().filter(|_| facts.modern.is_empty()).map(|(step, _)| step.site)
}
