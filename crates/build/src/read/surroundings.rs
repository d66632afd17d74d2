//! The variables that CMake, FindCUDA, FindCUDAToolkit and the CUDA language set.

use std::sync::Arc;

use cumigrate_model::{
    Atom, Condition, Content, Meaning, Project, Provided, Step, Surroundings, Symbol, Value,
    Version,
};
use cumigrate_rules::inventory::{self, Module};

pub const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";
/// The build types for which FindCUDA has flags. A directory above the find does not see it.
pub const KNOWN_BUILD_TYPES: &str = "CUDA_configuration_types";
/// Begins the name of a result of `FindThreads`, which is empty until something looks for them.
pub const OF_THREADS: &str = "Threads::";
/// What a compiler picks when it is told nothing.
pub const DEFAULT: &str = "default";

/// For each standard build type, CMake's flags for GCC and for nvcc.
pub const DEFAULT_FLAGS: [(&str, &str, &str); 5] = [
    ("", "", ""),
    ("_DEBUG", "-g", "-g"),
    ("_RELEASE", "-O3 -DNDEBUG", "-O3 -DNDEBUG"),
    ("_RELWITHDEBINFO", "-O2 -g -DNDEBUG", "-O2 -g -DNDEBUG"),
    ("_MINSIZEREL", "-Os -DNDEBUG", "-O1 -DNDEBUG"),
];

const TOOLKIT_RESULTS: [&str; 10] = [
    "VERSION",
    "VERSION_MAJOR",
    "VERSION_MINOR",
    "INCLUDE_DIRS",
    "LIBRARY_DIR",
    "LIBRARY_ROOT",
    "BIN_DIR",
    "TARGET_DIR",
    "NVCC_EXECUTABLE",
    "rt_LIBRARY",
];

pub struct Cmake<'a> {
    /// Those that a builder may give; the empty one stands for none.
    pub build_types: &'a [String],
}

/// Whether the command turns a language on.
pub fn enables(project: &Project, step: &Step, language: &str) -> Condition {
    let from = match project.name(step) {
        _ if step.meaning != Meaning::Ordinary => return Condition::NEVER,
        "enable_language" => 0,
        "project" => 1,
        _ => return Condition::NEVER,
    };
    let logic = &project.logic;
    let named = |language: &str| {
        let texts = step.items_from(from).iter().flat_map(|item| {
            let value = item.value.with_defaults(logic);
            value.texts(logic.and(step.when, item.when), logic).unwrap_or_default()
        });
        logic.any(texts.filter(|(_, text)| text == language).map(|(when, _)| when))
    };
    let names_any = logic.any(["C", "CXX", "CUDA", "Fortran", "ASM", "NONE"].map(named));
    let by_default = logic.unless(step.when, names_any);
    logic.or(
        named(language),
        if from == 1 && language != "CUDA" { by_default } else { Condition::NEVER },
    )
}

/// Where a policy is `NEW` for a step.
pub fn is_new(project: &Project, step: &Step, policy: &str, since: Version) -> Condition {
    let settings = project.steps_named(&["cmake_policy"]).filter(|it| {
        it.id < step.id
            && it.has(policy)
            && it.policies == step.policies
            && project.is_within(step.directory, it.directory)
    });
    settings.fold(Condition::constant(step.policies >= since), |is_new, it| {
        project.logic.choose(it.when, Condition::constant(it.has("NEW")), is_new)
    })
}

fn outside(name: &str) -> Content {
    Content::Symbol(Arc::new(Symbol::Outside(name.into())))
}

fn of_toolkit(name: &str, certain: bool) -> Value {
    Symbol::Toolkit { name: name.into(), certain }.into()
}

fn variable(name: &str, value: Value) -> Provided {
    Provided { name: name.to_owned(), value, is_cached: false, when: Condition::ALWAYS }
}

fn entry(name: &str, value: Value) -> Provided {
    Provided { is_cached: true, ..variable(name, value) }
}

impl Surroundings for Cmake<'_> {
    fn provide(&self, project: &Project, step: Option<&Step>) -> Vec<Provided> {
        let Some(step) = step else { return vec![self.builders_type(project)] };
        let mut provided = match (step.meaning, project.name(step)) {
            (Meaning::Load(load), _) if load.module == Some(Module::Stock) => {
                findcuda(project, step)
            }
            (Meaning::Ordinary, "find_package")
                if step.word(0).as_deref() == Some("CUDAToolkit") =>
            {
                toolkit(step)
            }
            (Meaning::Ordinary, "find_package")
                if project.torch_finds().last().is_some_and(|it| it.id == step.id) =>
            {
                vec![variable("CUDA_LIBRARIES", of_toolkit("CUDA_CUDART_LIBRARY", false))]
            }
            (Meaning::Ordinary, "check_language") if step.has("CUDA") => {
                vec![entry("CMAKE_CUDA_COMPILER", of_toolkit("CUDA_NVCC_EXECUTABLE", false))]
            }
            (Meaning::Ordinary, "project") => vec![entry(BUILD_TYPE, Value::default())],
            _ => Vec::new(),
        };
        provided.extend(threads(project, step));
        let when = enables(project, step, "CUDA");
        if when != Condition::NEVER {
            provided.extend(
                language(project, step)
                    .into_iter()
                    .map(|it| Provided { when: project.logic.and(it.when, when), ..it }),
            );
        }
        provided
    }
}

impl Cmake<'_> {
    /// Spelled out, so that the walk can follow what a project computes from it.
    fn builders_type(&self, project: &Project) -> Provided {
        let logic = &project.logic;
        let (mut value, mut left) = (Value::default(), Condition::ALWAYS);
        for name in self.build_types.iter().filter(|name| !name.is_empty()) {
            let operands =
                vec![vec![outside(BUILD_TYPE)], vec![Content::Text(name.as_str().into())]];
            let is_it = logic.atom(Atom::Test("STREQUAL", operands));
            value.append(Value::from(name.as_str()).only_when(logic.and(left, is_it), logic));
            left = logic.unless(left, is_it);
        }
        Provided { when: logic.not(left), ..entry(BUILD_TYPE, value) }
    }
}

fn has_shared_runtime(project: &Project, load: &Step) -> Condition {
    if !project.torch_finds().is_empty() {
        return Condition::ALWAYS;
    }
    let wish = project.variable("CUDA_USE_STATIC_CUDA_RUNTIME", load.moment, load.when);
    project.logic.unless(wish.defined, project.truth(&wish.value, load.when))
}

/// FindCUDA looks for threads only for its static runtime. Any other package may always do so.
fn threads(project: &Project, step: &Step) -> Vec<Provided> {
    let logic = &project.logic;
    let when = match step.meaning {
        Meaning::Load(_) => logic.not(has_shared_runtime(project, step)),
        _ if ["find_package", "include"].contains(&project.name(step))
            && !project.is_entered(step) =>
        {
            Condition::ALWAYS
        }
        _ => return Vec::new(),
    };
    let each = inventory::borrowed().variables.iter().map(|name| Provided {
        when: logic.unless(when, project.variable(name, step.moment, step.when).defined),
        ..variable(name, Symbol::Outside(format!("{OF_THREADS}{name}").into()).into())
    });
    each.filter(|it| it.when != Condition::NEVER).collect()
}

fn findcuda(project: &Project, load: &Step) -> Vec<Provided> {
    let logic = &project.logic;
    let inputs = inventory::inputs().iter().filter(|(_, it)| it.module == Module::Stock);
    let flags = DEFAULT_FLAGS.iter().filter_map(|(suffix, ..)| {
        let name = format!("CUDA_NVCC_FLAGS{suffix}");
        let initial = project.variable(&format!("{name}_INIT"), load.moment, load.when);
        let when = initial.defined;
        (when != Condition::NEVER).then(|| Provided { when, ..entry(&name, initial.value) })
    });
    let inputs = inputs.map(|(name, input)| match input.default.as_deref() {
        Some(default) if default.contains("CMAKE_C_COMPILER") => {
            entry(name, Symbol::Outside("CMAKE_C_COMPILER".into()).into())
        }
        default => entry(name, default.unwrap_or_default().into()),
    });
    let [shared, fixed] =
        ["CUDA_CUDART_LIBRARY", "CUDA_cudart_static_LIBRARY"].map(|it| of_toolkit(it, false));
    let runtime = Value::choose(has_shared_runtime(project, load), &shared, &fixed, logic);
    let mut build_types = project.value_at(BUILD_TYPE, load);
    build_types.append(";Debug;MinSizeRel;Release;RelWithDebInfo".into());
    flags
        .chain(inputs)
        .chain([variable("CUDA_LIBRARIES", runtime), variable(KNOWN_BUILD_TYPES, build_types)])
        .collect()
}

fn toolkit(find: &Step) -> Vec<Provided> {
    let results = TOOLKIT_RESULTS.iter().map(|it| format!("CUDAToolkit_{it}"));
    let results = results.map(|name| variable(&name, of_toolkit(&name, false)));
    let libraries = inventory::outputs().iter().filter_map(|(name, output)| {
        let [library] = output.libraries.as_deref()? else { return None };
        (*name == format!("CUDA_{library}_LIBRARY")).then(|| entry(name, of_toolkit(name, false)))
    });
    let found = variable("CUDAToolkit_FOUND", of_toolkit("CUDA_FOUND", find.has("REQUIRED")));
    results.chain(libraries).chain([found]).collect()
}

fn language(project: &Project, step: &Step) -> Vec<Provided> {
    let logic = &project.logic;
    let flags = DEFAULT_FLAGS.iter().map(|(suffix, _, default)| {
        let name = format!("CMAKE_CUDA_FLAGS{suffix}");
        let initial = project.variable(&format!("{name}_INIT"), step.moment, step.when);
        let mut value = initial.value.only_when(initial.defined, logic);
        value.append(Value::from(" ").only_when(initial.defined, logic));
        value.append((*default).into());
        entry(&name, value)
    });
    let name = "CMAKE_CUDA_ARCHITECTURES";
    let is_given = logic.or(
        logic.atom(Atom::Test("DEFINED", vec![vec![outside(name)]])),
        project.variable(name, step.moment, step.when).defined,
    );
    let architectures = Provided {
        when: logic.unless(is_new(project, step, "CMP0104", (3, 18)), is_given),
        ..entry(name, DEFAULT.into())
    };
    let others = [
        architectures,
        entry("CMAKE_CUDA_COMPILER", of_toolkit("CUDA_NVCC_EXECUTABLE", false)),
        variable("CMAKE_CUDA_COMPILER_ID", "NVIDIA".into()),
        variable("CMAKE_CUDA_COMPILER_LOADED", "1".into()),
        variable("CMAKE_CUDA_COMPILER_VERSION", of_toolkit("CUDAToolkit_VERSION", false)),
        variable(
            "CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES",
            of_toolkit("CUDAToolkit_INCLUDE_DIRS", false),
        ),
        variable("CMAKE_CUDA_STANDARD_DEFAULT", DEFAULT.into()),
    ];
    flags.chain(others).collect()
}
