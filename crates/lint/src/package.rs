//! `missing-dependency` and `package-loads-findcuda`: what an installed package asks of its users.

use std::path::PathBuf;

use cumigrate_model::{Condition, Entry, FileId, FileKind, Item, Site, Step, Target, normalize};
use cumigrate_rules::Severity;
use cumigrate_rules::inventory;
use itertools::Itertools;

use crate::context::{Context, contains};
use crate::leftovers::is_independent;
use crate::{Finding, Fix, build, fix};

const FINDS: [&str; 2] = ["find_package", "find_dependency"];

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    let project = context.project;
    let templates = project.file_ids().filter(|&file| project[file].kind == FileKind::Template);
    let mut findings = templates.flat_map(|file| loads_findcuda(context, file)).collect_vec();
    findings.extend(missing_dependency(context));
    findings
}

/// The commands of a template that find a package, each with the package's name.
fn finds<'p>(context: &Context<'p>, file: FileId) -> impl Iterator<Item = (Site, &'p [u8])> {
    let source = &context.project[file];
    let commands = source.script.commands.iter().enumerate();
    commands.filter(|(_, command)| FINDS.contains(&command.name.as_str())).filter_map(
        move |(command, find)| {
            Some((Site { file, command }, &source.bytes[find.arguments.first()?.content.range()]))
        },
    )
}

fn loads_findcuda(context: &Context, file: FileId) -> Vec<Finding> {
    let project = context.project;
    let text = String::from_utf8_lossy(&project[file].bytes);
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let needs_module = words.any(|word| {
        inventory::outputs().contains_key(word)
            || inventory::commands().contains_key(&word.to_ascii_lowercase())
    });
    let loads = finds(context, file).filter(|(_, name)| *name == b"CUDA").map(|(site, _)| {
        let renamed = fix::replace(project, context.argument(site, 0), "CUDAToolkit");
        let message = "the installed package loads FindCUDA for its users";
        context
            .finding("package-loads-findcuda", project.place(site), message)
            .because("a user who asks for CMake 3.27 or later no longer has the module")
            .with_help("find CUDAToolkit, and use its targets")
            .with_fix((!needs_module && !context.uses_findcuda).then(|| Fix::changing([renamed])))
    });
    loads.collect()
}

fn is_config(name: &str) -> bool {
    name.to_ascii_lowercase().trim_end_matches(".in").ends_with("config.cmake")
}

/// A link to a `CUDA::` target that the installed targets file will name.
fn exported_link<'p>(context: &Context<'p>, target: &Target<'p>) -> Option<Entry<'p>> {
    let is_library =
        target.definitions.iter().all(|step| context.project.name(step) == "add_library");
    let installs = target.exports.iter().filter(|step| context.project.name(step) == "install");
    let exported = context.logic.any(installs.map(|step| step.when));
    let mut links = target.links.iter().filter(|_| is_library && exported != Condition::NEVER);
    let link = links.find(|link| {
        link.item.value.outline().starts_with("CUDA::")
            && context.targets.get(&link.item.value).is_none()
            && build::is_handed_on(context, target, link)
            && context.logic.overlap(exported, link.step.when)
    });
    link.copied()
}

fn missing_dependency(context: &Context) -> Option<Finding> {
    let project = context.project;
    let link = context.targets.all().find_map(|target| exported_link(context, target))?;
    if may_find_toolkit(context) {
        return None;
    }
    let name = link.item.value.outline();
    let finding = |place| {
        let message = format!("the exported targets link {name}, but the package does not find it");
        context.finding("missing-dependency", place, message)
    };
    let mut configuring = project.steps_named(&["configure_file", "configure_package_config_file"]);
    let template = configuring.find_map(|step| {
        step.items.get(1).filter(|output| is_config(&output.value.outline()))?;
        let path = path_of(context, step, step.items.first()?)?;
        project.file_ids().find(|&file| project[file].path == path)
    });
    let Some(template) = template else {
        let mut installs =
            project.steps_named(&["install"]).filter(|step| step.position("EXPORT") == Some(0));
        let as_config = installs.find(|step| {
            let default = || Some(step.after("EXPORT")?.value.outline() + ".cmake");
            step.after("FILE")
                .map(|file| file.value.outline())
                .or_else(default)
                .is_some_and(|file| is_config(&file))
        })?;
        let help = "export to another file, and include that from a config file which calls \
                    find_dependency(CUDAToolkit)";
        return Some(finding(project.place(as_config.site)).with_help(help));
    };
    let commands = &project[template].script.commands;
    let loader = commands.iter().position(|command| {
        command.name == "include" && project[template].bytes[command.span.range()].contains(&b'/')
    })?;
    let site = Site { file: template, command: loader };
    let finding = finding(project.place(site))
        .with_help("call find_dependency(CUDAToolkit) above this line")
        .with_fix(find_dependency(context, site, &link));
    let mut others = finds(context, template).map(|(_, name)| String::from_utf8_lossy(name));
    if others.all(|name| name == "CUDA" || is_independent(&name)) {
        return Some(finding);
    }
    Some(
        finding
            .because("it works only if another dependency finds the toolkit")
            .at_most(Severity::Note),
    )
}

fn path_of(context: &Context, step: &Step, item: &Item) -> Option<PathBuf> {
    Some(normalize(&context.project[step.directory].source.join(item.text()?)))
}

/// Whether anything that the project writes or installs may find the toolkit.
fn may_find_toolkit(context: &Context) -> bool {
    let project = context.project;
    let finds_toolkit = |bytes: &[u8]| {
        let script = cumigrate_syntax::parse(bytes);
        let mut arguments = script.commands.iter().filter_map(|command| command.arguments.first());
        arguments.any(|first| contains(&bytes[first.content.range()], "CUDAToolkit"))
            || contains(bytes, "::cudart ")
    };
    let mut templates = project.files().iter().filter(|file| file.kind == FileKind::Template);
    let names_it = |step: &&Step| {
        !FINDS.contains(&project.name(step))
            && project.name(step) != "message"
            && step.items.iter().map(|item| item.value.outline()).any(|text| {
                text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .any(|word| word == "CUDAToolkit")
            })
    };
    let installed = project.steps_named(&["install"]).filter(|step| step.has("FILES"));
    let mut installed = installed
        .flat_map(|step| step.items.iter().filter_map(move |item| path_of(context, step, item)))
        .filter(|path| path.extension().is_some_and(|end| end == "cmake"))
        .filter(|path| context.tree.kind(path).is_some());
    templates.any(|file| finds_toolkit(&file.bytes))
        || project.steps().iter().any(|step| names_it(&step))
        || installed.any(|path| context.tree.read(&path).is_ok_and(|bytes| finds_toolkit(&bytes)))
}

fn find_dependency(context: &Context, site: Site, link: &Entry) -> Option<Fix> {
    let project = context.project;
    let earlier = &project[site.file].script.commands[..site.command];
    let has_macro = earlier.iter().any(|command| {
        contains(&project[site.file].bytes[command.span.range()], "CMakeFindDependencyMacro")
    });
    let lines = ["include(CMakeFindDependencyMacro)", "find_dependency(CUDAToolkit)"];
    let lines = lines[usize::from(has_macro)..].iter().map(ToString::to_string).collect_vec();
    // Where CUDA is optional, only the project knows which variable says that it was used.
    let is_always = link.step.when == Condition::ALWAYS && link.item.when == Condition::ALWAYS;
    is_always.then(|| Fix::safe([fix::insert_before(project, site, &lines)]))
}
