//! What steered FindCUDA's search for the toolkit, put so that `FindCUDAToolkit` obeys it too.

use cumigrate_model::{Form, Step, Symbol};
use cumigrate_rules::inventory::{self, Module};
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::Facts;
use crate::given::settings::TOOLKIT_ROOT;
use crate::plan::Plan;

const TARGET_FOLDER: &str = "CUDA_TOOLKIT_TARGET_DIR";
const CHOSEN_NVCC: &str = "ENV{CUDA_NVCC_EXECUTABLE}";
const SUFFIXES: &str = "CMAKE_FIND_LIBRARY_SUFFIXES";

/// What FindCUDA tried after [`TOOLKIT_ROOT`] and before `PATH`, in its order.
const OTHER_ROOTS: [&str; 5] = [
    "ENV{CUDA_TOOLKIT_ROOT}",
    "ENV{CUDA_PATH}",
    "ENV{CUDA_BIN_PATH}",
    "CUDA_ROOT",
    "ENV{CUDA_ROOT}",
];

/// What the CUDA language obeys too, if it is enabled afterwards.
const OBEYED_BY_LANGUAGE: [&str; 5] = [
    "ENV{PATH}",
    "ENV{CUDAHOSTCXX}",
    "ENV{CMAKE_PREFIX_PATH}",
    "CMAKE_PREFIX_PATH",
    "CMAKE_PROGRAM_PATH",
];

/// The project's first write of a variable, and the first load that can have seen it.
fn set_for_load<'p>(facts: &Facts<'p>, name: &str) -> Option<(&'p Step, &'p Step)> {
    let &(write, _) = facts.writes(name).first()?;
    Some((write, facts.project.loads().find(|load| write.id < load.id)?))
}

fn other_roots(facts: &Facts) -> impl Iterator<Item = &'static str> {
    // `find_package` itself reads CUDA_ROOT, under CMP0074.
    OTHER_ROOTS.into_iter().filter(|name| {
        set_for_load(facts, name)
            .is_some_and(|(_, load)| !name.contains("CUDA_ROOT") || load.policies >= (3, 12))
    })
}

/// Whether the project, or its instructions, say where the toolkit is.
pub(crate) fn is_steered(facts: &Facts) -> bool {
    names_toolkit_root(facts)
        || other_roots(facts).next().is_some()
        || set_for_load(facts, CHOSEN_NVCC).is_some()
        || names_target_folder(facts)
}

pub(crate) fn names_toolkit_root(facts: &Facts) -> bool {
    facts.is_written(TOOLKIT_ROOT) || facts.is_handed_in(TOOLKIT_ROOT)
}

/// Whether the project, or a toolchain file of its, says where a cross build's libraries are.
pub(crate) fn names_target_folder(facts: &Facts) -> bool {
    facts.module == Module::Stock
        && (set_for_load(facts, TARGET_FOLDER).is_some() || facts.is_handed_in(TARGET_FOLDER))
}

/// Whether something that decides on the compilers is set between two steps.
pub(crate) fn is_prepared_between(facts: &Facts, first: &Step, last: &Step) -> bool {
    let mut writes = OBEYED_BY_LANGUAGE.iter().flat_map(|name| facts.writes(name));
    writes.any(|(write, _)| first.id < write.id && write.id < last.id)
}

/// The lines that go before the find which stands for a load.
pub(crate) fn steering(facts: &Facts) -> Lines {
    let root = |name: &str| vec![format!("set(CUDAToolkit_ROOT {name})")];
    let mut lines = Lines::new();
    if names_toolkit_root(facts) {
        lines.extend(guarded(Some(TOOLKIT_ROOT), root(&format!("${{{TOOLKIT_ROOT}}}"))));
    }
    for name in other_roots(facts) {
        let value = if name.starts_with("ENV{") {
            format!("\"${name}\"")
        } else {
            format!("\"${{{name}}}\"")
        };
        // FindCUDA passed over a folder that is not there, and FindCUDAToolkit would stop.
        lines.extend(guarded(
            Some(&format!("NOT CUDAToolkit_ROOT AND EXISTS {value}")),
            root(&value),
        ));
    }
    if set_for_load(facts, CHOSEN_NVCC).is_some() {
        let nvcc =
            format!("set(CUDAToolkit_NVCC_EXECUTABLE \"${CHOSEN_NVCC}\" CACHE FILEPATH \"\")");
        lines.extend(guarded(Some(&format!("DEFINED {CHOSEN_NVCC}")), vec![nvcc]));
    }
    if names_target_folder(facts) {
        lines.extend(target_libraries(facts));
    }
    lines
}

/// `FindCUDAToolkit` takes no folder for the target, but it keeps the libraries that are found.
fn target_libraries(facts: &Facts) -> Lines {
    let outputs = inventory::outputs().iter().filter(|(name, _)| !facts.reads(name).is_empty());
    let read =
        outputs.flat_map(|(_, output)| output.libraries.iter().flatten().map(String::as_str));
    let helpers = [("cublas", inventory::Role::LinkCublas), ("cufft", inventory::Role::LinkCufft)];
    let helped = helpers.into_iter().filter(|(_, it)| facts.project.steps_with(&[*it]).count() > 0);
    let libraries =
        ["cudart", "cudart_static"].into_iter().chain(read).chain(helped.map(|it| it.0));
    let libraries = libraries.filter(|&name| name != "cuda_driver").unique().join(" ");
    let library = facts.unused_name("library");
    let search = vec![
        format!("foreach({library} {libraries})"),
        format!(
            "find_library(CUDA_${{{library}}}_LIBRARY ${{{library}}} PATHS ${{{TARGET_FOLDER}}}\n\
             PATH_SUFFIXES lib64 lib NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)"
        ),
        "endforeach()".to_owned(),
    ];
    guarded(Some(&format!("CMAKE_CROSSCOMPILING AND {TARGET_FOLDER}")), search)
}

/// A find of the toolkit at a step. FindCUDA made do with the static runtime; this needs both.
pub(crate) fn with_shared_libraries(facts: &Facts, step: &Step, find: String) -> Lines {
    if !hides_shared_libraries(facts, step) {
        return vec![find];
    }
    vec![
        "# The toolkit only counts as found with its shared runtime.".to_owned(),
        format!("list(APPEND {SUFFIXES} ${{CMAKE_SHARED_LIBRARY_SUFFIX}})"),
        find,
        format!("list(POP_BACK {SUFFIXES})"),
    ]
}

fn hides_shared_libraries(facts: &Facts, step: &Step) -> bool {
    let project = facts.project;
    let suffixes = project.variable(SUFFIXES, step.moment, step.when);
    let is_usual = |symbol: &Symbol| {
        symbol.is_outside(SUFFIXES) || symbol.is_outside("CMAKE_SHARED_LIBRARY_SUFFIX")
    };
    let has_shared = |form: &Form| {
        form.outline().split(';').contains(&".so")
            || form.contents.iter().filter_map(|it| it.symbol()).any(is_usual)
    };
    let removes = |writer: &Step| writer.has("REMOVE_ITEM") || writer.has("FILTER");
    let forms = || suffixes.value.forms(step.when, facts.logic);
    !suffixes.writers.is_empty()
        && (suffixes.writers.iter().any(|&(writer, _)| removes(&project[writer]))
            || forms().is_none_or(|forms| !forms.iter().all(has_shared)))
}

/// Tells of what no line can keep.
pub(crate) fn note_limits(facts: &Facts, plan: &mut Plan) {
    if facts.module != Module::Stock {
        return;
    }
    let first_load = facts.project.loads().next();
    let chooser = set_for_load(facts, TARGET_FOLDER).map(|(write, _)| write).or(first_load);
    if let Some(step) = chooser.filter(|_| names_target_folder(facts)) {
        let message = format!(
            "{TARGET_FOLDER} still gives a cross build its CUDA:: libraries, but the headers and \
             the runtime that the CUDA language links come from the toolkit that has nvcc"
        );
        plan.note(facts, step.site, message);
    }
    let others = [
        (CHOSEN_NVCC, "now chooses the toolkit's headers and libraries too"),
        ("ENV{CUDA_INC_PATH}", "is no longer searched for the headers that the toolkit lacks"),
        ("ENV{CUDA_LIB_PATH}", "is no longer searched for the libraries that the toolkit lacks"),
    ];
    for (name, change) in others {
        if let Some((write, _)) = set_for_load(facts, name) {
            plan.note(facts, write.site, format!("{name} {change}"));
        }
    }
}
