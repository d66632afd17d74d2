//! The commands that may give nvcc something for a target. That much is known even of a project
//! which is too intricate for the model of the build.

use std::collections::BTreeSet;
use std::path::Path;

use cumigrate_build::Line;
use cumigrate_model::{Meaning, Moment, Project, Site, Step, Target, Targets, entries};
use cumigrate_rules::inventory::Role;
use cumigrate_workspace::text::squeezed;
use itertools::Itertools;

const FINDCUDA_SETTINGS: [&str; 4] = [
    "CUDA_SEPARABLE_COMPILATION",
    "CUDA_HOST_COMPILER",
    "CUDA_PROPAGATE_HOST_FLAGS",
    "CUDA_NVCC_INCLUDE_DIRS_USER",
];
const LANGUAGE_SETTINGS: [&str; 4] = [
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_CUDA_STANDARD",
    "CMAKE_CUDA_SEPARABLE_COMPILATION",
    "CMAKE_CUDA_HOST_COMPILER",
];
const ENDINGS: [&str; 5] = ["", "_RELEASE", "_DEBUG", "_RELWITHDEBINFO", "_MINSIZEREL"];
/// FindCUDA hands on only the first few of each.
const FOR_DIRECTORY: ([&str; 4], usize) = (
    ["add_definitions", "add_compile_definitions", "include_directories", "add_compile_options"],
    3,
);
const FOR_TARGET: ([&str; 4], usize) = (
    [
        "target_compile_definitions",
        "target_include_directories",
        "target_compile_options",
        "target_compile_features",
    ],
    2,
);

pub struct Givers {
    pub target: String,
    /// Under headings, each as it is written, in the order in which they run.
    pub groups: Vec<(&'static str, Vec<(String, Line)>)>,
}

/// One for each target that the argument at this byte of the script names.
pub fn at(project: &Project, script: &Path, offset: usize) -> Vec<Givers> {
    let Some((site, argument)) = argument_at(project, script, offset) else { return Vec::new() };
    let targets = Targets::of(project);
    let values = project.visits(site).filter_map(|step| step.arguments.get(argument));
    let mut named = values.filter_map(|value| targets.get(value)).collect_vec();
    named.retain(|it| it.is_built() && !it.definitions.is_empty());
    // A helper of the project's may make the name from its first argument.
    if named.is_empty() && argument == 0 {
        let is_here = |step: &&Step| project.ancestry(step).any(|it| it.site == site);
        named
            .extend(targets.all().filter(|it| it.is_built() && it.definitions.iter().any(is_here)));
    }
    let named = named.into_iter().unique_by(|it| std::ptr::from_ref(*it));
    named.map(|target| givers(project, &targets, target)).collect()
}

fn argument_at(project: &Project, script: &Path, offset: usize) -> Option<(Site, usize)> {
    let file = project.file_ids().find(|&file| project[file].path == script)?;
    let commands = &project[file].script.commands;
    let command = commands.iter().position(|it| it.span.range().contains(&offset))?;
    let mut arguments = commands[command].arguments.iter();
    Some((Site { file, command }, arguments.position(|it| it.span.range().contains(&offset))?))
}

fn givers<'p>(project: &'p Project, targets: &Targets<'p>, target: &Target<'p>) -> Givers {
    let made = &target.definitions;
    let is_wrapped = made.iter().all(|it| it.role().is_some());
    let commands = |(names, for_findcuda): ([&str; 4], usize)| {
        project.steps_named(&names[..if is_wrapped { for_findcuda } else { 4 }]).collect_vec()
    };
    let (mut flags, mut host) = (Vec::new(), Vec::new());
    for &step in made {
        let with_types = |name: &str| ENDINGS.map(|ending| format!("{name}{ending}"));
        if step.role().is_some() {
            flags.extend(writers(project, &with_types("CUDA_NVCC_FLAGS"), step, step.moment));
            flags.extend(writers(project, &FINDCUDA_SETTINGS, step, step.moment));
            host.extend(writers(project, &with_types("CMAKE_CXX_FLAGS"), step, step.moment));
        } else {
            let end = project[step.directory].end;
            flags.extend(writers(project, &with_types("CMAKE_CUDA_FLAGS"), step, end));
            flags.extend(writers(project, &LANGUAGE_SETTINGS, step, step.moment));
        }
    }

    let providers = targets.providers(target);
    let reaches = |step: &&Step| {
        targets.subject_of(step).is_some_and(|subject| {
            entries(step, 1).any(|entry| {
                subject.is(target) && entry.applies_to_owner()
                    || entry.applies_to_consumers() && providers.iter().any(|it| it.is(subject))
            })
        })
    };
    let properties = targets.properties_of(target).filter(|property| {
        let name = property.name.text().unwrap_or_default();
        ["CUDA_", "COMPILE_", "INCLUDE_", "DEFINE_"].iter().any(|it| name.starts_with(it))
    });
    let own = commands(FOR_TARGET).into_iter().filter(reaches).chain(made.iter().copied());
    let own = own.chain(properties.map(|it| it.step)).collect();

    let is_inherited = |step: &&Step| {
        made.iter().any(|it| {
            step.directory == it.directory
                || step.id < it.id && project.is_within(it.directory, step.directory)
        })
    };
    let folders = project.steps_with(&[Role::IncludeDirectories]).filter(|_| is_wrapped);
    let inherited = commands(FOR_DIRECTORY).into_iter().chain(folders).filter(is_inherited);

    let groups = [
        ("nvcc's flags", flags),
        ("The target and what it links", own),
        ("Its directories", inherited.collect()),
        ("The C++ flags, which FindCUDA may hand to the host compiler", host),
    ];
    let groups = groups.into_iter().filter(|it| !it.1.is_empty()).map(|(heading, steps)| {
        let sites = steps.into_iter().sorted_by_key(|it| it.id).map(|it| it.site).unique();
        (heading, sites.map(|site| as_written(project, site)).collect())
    });
    let name = made[0].items.first().map(|it| it.value.outline()).unwrap_or_default();
    Givers { target: name, groups: groups.collect() }
}

/// Each write that the values of the variables go back to.
fn writers<'p>(
    project: &'p Project,
    names: &[impl AsRef<str>],
    user: &Step,
    at: Moment,
) -> Vec<&'p Step> {
    let mut all = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        let last = project.variable(name, at, user.when).writers;
        let (mut pending, mut seen) = (last.iter().map(|it| it.0).collect_vec(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            let step = &project[id];
            if seen.insert(id) {
                // The defaults of CMake and FindCUDA are no line's doing.
                all.extend((step.has(name) && step.meaning == Meaning::Ordinary).then_some(step));
                let reads = step.reads.iter().filter(|it| *it.name == *name);
                pending.extend(reads.flat_map(|it| it.writers.iter().copied()));
            }
        }
    }
    all
}

fn as_written(project: &Project, site: Site) -> (String, Line) {
    let (file, span) = (&project[site.file], project[site].span);
    let number = file.bytes[..span.start].split(|&byte| byte == b'\n').count();
    (squeezed(&file.bytes, span), Line { path: file.path.clone(), number })
}
