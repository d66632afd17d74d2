//! What a migration changes, in the words of a pull request.

use cumigrate_lint::Finding;
use cumigrate_rules::inventory::Module;
use itertools::Itertools;
use regex::regex;

use crate::enabling::host_compiler::takes_c_compiler;
use crate::enabling::language::Enabling;
use crate::enabling::loads::FOR_BUILDERS;
use crate::enabling::minimum::spell;
use crate::enabling::toolkit_search::names_toolkit_root;
use crate::facts::Facts;
use crate::given::settings::{HOST_COMPILER, TOOLKIT_ROOT};
use crate::plan::Plan;

#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// Sentences, with code in backticks.
    pub changes: Vec<String>,
    pub settings: Vec<BuilderSetting>,
    /// What no verification on this machine can vouch for.
    pub caveats: Vec<String>,
    /// The oldest CMake that builds the CUDA code.
    pub cmake: Option<String>,
}

impl Overview {
    /// Whether [`Overview::settings`] says all that a note does.
    pub fn repeats(note: &Finding) -> bool {
        note.message.starts_with(FOR_BUILDERS)
    }
}

/// Something that builders used to pass.
#[derive(Clone, Debug)]
pub struct BuilderSetting {
    pub old: String,
    /// `None` if the old spelling still works.
    pub new: Option<String>,
}

pub(crate) fn describe(facts: &Facts, enabling: &Enabling, plan: &Plan) -> Overview {
    Overview {
        changes: changes(facts, enabling, plan),
        settings: settings(facts, enabling),
        caveats: msvc_caveat(facts).into_iter().collect(),
        cmake: Some(spell(plan.cmake_needed.0)),
    }
}

fn changes(facts: &Facts, enabling: &Enabling, plan: &Plan) -> Vec<String> {
    let project = facts.project;
    let module = match facts.module {
        Module::HomeGrown => "The home-grown CUDA module",
        _ => "FindCUDA",
    };
    let successors = [
        (facts.runs_nvcc() || !enabling.points.is_empty())
            .then_some("CMake's CUDA language compiles the device code"),
        plan.finds_toolkit.then_some("`find_package(CUDAToolkit)` finds the toolkit"),
    ];
    let successors = successors.iter().flatten().map(|it| format!(" {it}")).join(", and");
    let mut changes = vec![format!(
        "{module} is no longer loaded{}{successors}.",
        if successors.is_empty() { "" } else { ":" }
    )];

    let calls =
        project.steps().iter().filter(|step| step.role().is_some()).unique_by(|step| step.site);
    let counts = calls.map(|step| project.name(step)).counts().into_iter().sorted();
    let calls = counts.map(|(name, count)| format!("`{name}` ({count})")).join(", ");
    changes.extend((!calls.is_empty()).then(|| format!("CMake's own commands replace {calls}.")));
    changes.extend(plan.changes.iter().unique().cloned());
    changes
}

fn settings(facts: &Facts, enabling: &Enabling) -> Vec<BuilderSetting> {
    let setting = |old: String, is_kept: bool, new: &str| BuilderSetting {
        old,
        new: (!is_kept).then(|| new.to_owned()),
    };
    let by_compiler =
        !facts.modern.is_empty() || enabling.points.iter().any(|it| !it.follows_toolkit);
    let mut settings = vec![setting(
        format!("-D{TOOLKIT_ROOT}=DIR"),
        !by_compiler && names_toolkit_root(facts),
        if by_compiler { "-DCMAKE_CUDA_COMPILER=DIR/bin/nvcc" } else { "-DCUDAToolkit_ROOT=DIR" },
    )];
    if by_compiler {
        settings.push(setting("CUDA_PATH=DIR".to_owned(), false, "CUDACXX=DIR/bin/nvcc"));
    }
    if facts.runs_nvcc() {
        let kept = |name: &str| {
            facts.is_builders(name)
                && !facts.writes(name).iter().any(|(step, _)| {
                    step.has("CACHE")
                        && crate::given::settings::is_overridden(facts, step)
                        && !facts.is_handed_in(name)
                })
        };
        settings.extend([
            setting(
                format!("-D{HOST_COMPILER}=CXX"),
                kept(HOST_COMPILER) && facts.modern.is_empty(),
                "-DCMAKE_CUDA_HOST_COMPILER=CXX",
            ),
            setting(
                "-DCUDA_NVCC_FLAGS=\"A;B\"".to_owned(),
                kept("CUDA_NVCC_FLAGS"),
                "-DCMAKE_CUDA_FLAGS=\"A B\"",
            ),
            setting("CC=X".to_owned(), takes_c_compiler(facts), "CC=X CUDAHOSTCXX=X"),
            setting("CXXFLAGS=A".to_owned(), false, "CXXFLAGS=A CUDAFLAGS=-Xcompiler=A"),
            setting(
                "-DCMAKE_CXX_FLAGS=A".to_owned(),
                facts.code.passes("CMAKE_CXX_FLAGS"),
                "-DCMAKE_CXX_FLAGS=A -DCMAKE_CUDA_FLAGS=-Xcompiler=A",
            ),
        ]);
    }
    settings
}

fn msvc_caveat(facts: &Facts) -> Option<String> {
    let is_flags =
        |name: &&str| name.starts_with("CMAKE_CXX_FLAGS") || name.starts_with("CUDA_NVCC_FLAGS");
    let writes = facts.written_names().filter(is_flags).flat_map(|name| facts.writes(name));
    let mut words = writes.flat_map(|(step, _)| &step.items).map(|item| item.value.outline());
    let for_msvc = regex!(r#"(^|[ ;",=])/(M[DT]d?|W[0-4X]|Wall|wd ?\d+)\b"#);
    (facts.runs_nvcc() && words.any(|word| for_msvc.is_match(&word))).then(|| {
        "MSVC's runtime and warning flags are handed to nvcc as FindCUDA did; only a \
         verification on Windows builds them"
            .to_owned()
    })
}
