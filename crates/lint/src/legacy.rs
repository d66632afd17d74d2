//! What a project still uses of FindCUDA.

use cumigrate_model::{FileKind, Meaning, Place, Project, Site, Use};
use cumigrate_rules::inventory::{self, Module, Role};
use cumigrate_syntax::Span;

use crate::Finding;

const REMOVED: &str =
    "FindCUDA is deprecated since CMake 3.10 and removed by policy CMP0146 in 3.27";
const HOME_GROWN: &str =
    "this belongs to a home-grown module that calls nvcc by hand, which CMake now does itself";

pub(crate) fn uses(project: &Project) -> Vec<Finding> {
    let home_grown = project.legacy_module() == Some(Module::HomeGrown);
    let findings = project.legacy_places().into_iter().map(|(place, used)| {
        let finding = match used {
            Use::Command(step) => match step.meaning {
                Meaning::Load(_) => load(project, step.site, home_grown),
                Meaning::LoadHelpers => load_helpers(project, step.site),
                Meaning::Computed => computed(project, step.site),
                _ => command(project, step.site, place),
            },
            Use::Unreachable(site) => command(project, site, place),
            Use::Write(_, write) => variable(project, place, &write.name, home_grown),
            Use::Read(_, read) => variable(project, place, &read.name, home_grown),
            Use::SourceProperty(_) => {
                let message =
                    format!("only FindCUDA reads `{}`", inventory::SOURCE_FORMAT_PROPERTY);
                Finding::new("legacy-source-property", project, place, message).with_help(
                    "use `LANGUAGE CUDA`, or for PTX an OBJECT library with CUDA_PTX_COMPILATION",
                )
            }
        };
        match finding.reason {
            Some(_) => finding,
            None => finding.because(if home_grown { HOME_GROWN } else { REMOVED }),
        }
    });
    findings.collect()
}

fn load(project: &Project, site: Site, home_grown: bool) -> Finding {
    let (rule, message) = if home_grown {
        ("wrap-cuda", "this loads a home-grown CUDA module")
    } else {
        ("find-package-cuda", "this loads the obsolete FindCUDA module")
    };
    Finding::new(rule, project, project.place(site), message)
        .with_help("use enable_language(CUDA) to compile, and find_package(CUDAToolkit) for headers and libraries")
}

fn load_helpers(project: &Project, site: Site) -> Finding {
    let message = "this loads a part of the obsolete FindCUDA module";
    Finding::new("find-package-cuda", project, project.place(site), message)
        .with_help("use CMAKE_CUDA_ARCHITECTURES, which also takes `native` and `all`")
}

fn computed(project: &Project, site: Site) -> Finding {
    Finding::new(
        "computed-command",
        project,
        project.place(site),
        "this may run a FindCUDA command",
    )
    .because("which command runs is only known at configure time")
    .with_help("call the command by name, in an if() for each choice")
}

fn command(project: &Project, site: Site, place: Place) -> Finding {
    let name = &project[site].name;
    let command = &inventory::commands()[name];
    let rule = match command.role {
        Role::WrapCuda => "wrap-cuda",
        role if role.makes_target() => "legacy-target",
        role if role.result_position().is_some() => "legacy-compile",
        _ => "legacy-helper",
    };
    Finding::new(rule, project, place, format!("`{name}` is obsolete"))
        .with_help(format!("use {}", command.modern))
}

fn variable(project: &Project, place: Place, name: &str, home_grown: bool) -> Finding {
    let (rule, verb, modern, why) =
        match (inventory::inputs().get(name), inventory::outputs().get(name)) {
            (Some(input), _) => ("legacy-input", "reads", input.modern.as_str(), &input.why),
            (_, Some(output)) => ("legacy-output", "sets", output.modern.as_str(), &output.why),
            _ if name.starts_with("CUDA_NVCC_FLAGS_") => {
                ("legacy-input", "reads", "CMAKE_CUDA_FLAGS_<CONFIG>", &None)
            }
            _ => ("legacy-output", "sets", "the target property CUDA_SEPARABLE_COMPILATION", &None),
        };
    let (rule, module) =
        if home_grown { ("wrap-cuda", "the home-grown module") } else { (rule, "FindCUDA") };
    let finding = Finding::new(rule, project, place, format!("only {module} {verb} `{name}`"));
    Finding { reason: why.clone(), ..finding.with_help(format!("use {modern}")) }
}

/// A module that the walk began at is one that no project loads.
pub(crate) fn vendored_modules(project: &Project) -> Option<Finding> {
    let file =
        project.file_ids().next().filter(|&file| project[file].kind == FileKind::Vendored)?;
    let is_helper = project[file].path.parent()?.ends_with("FindCUDA");
    let place = Place { file, span: Span::default() };
    (!is_helper).then(|| {
        Finding::new("vendored-module", project, place, "nothing loads this FindCUDA module")
            .with_help("delete it, and the FindCUDA folder if there is one beside it")
    })
}
