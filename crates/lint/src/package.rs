//! `missing-dependency` and `package-loads-findcuda`: what an installed package asks of its users.

use std::path::PathBuf;

use cumigrate_model::{
    Condition, Entry, FileId, FileKind, Item, Place, Site, Step, Target, normalize,
};
use cumigrate_rules::Severity;
use cumigrate_rules::inventory;
use cumigrate_syntax::Script;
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

/// The positions of a script's commands that find a package, each with the package's name.
fn finds<'s>(script: &'s Script, bytes: &'s [u8]) -> impl Iterator<Item = (usize, &'s [u8])> {
    let commands = script.commands.iter().enumerate();
    let finds = commands.filter(|(_, command)| FINDS.contains(&command.name.as_str()));
    finds.filter_map(|(at, find)| Some((at, &bytes[find.arguments.first()?.content.range()])))
}

fn loads_findcuda(context: &Context, file: FileId) -> Vec<Finding> {
    let project = context.project;
    let text = String::from_utf8_lossy(&project[file].bytes);
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let needs_module = words.any(|word| {
        inventory::outputs().contains_key(word)
            || inventory::commands().contains_key(&word.to_ascii_lowercase())
    });
    let finds = finds(&project[file].script, &project[file].bytes);
    let loads = finds.filter(|(_, name)| *name == b"CUDA").map(|(command, _)| {
        let site = Site { file, command };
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
    let link = context.targets.all().find_map(|target| exported_link(context, target))?;
    if may_find_toolkit(context) {
        return None;
    }
    if let Some(template) = config_template(context) {
        return in_template(context, template, &link);
    }
    in_plain_config(context, &link).or_else(|| without_config(context, &link))
}

fn not_found(context: &Context, place: Place, link: &Entry) -> Finding {
    let name = link.item.value.outline();
    let message = format!("the exported targets link {name}, but the package does not find it");
    context.finding("missing-dependency", place, message)
}

fn config_template(context: &Context) -> Option<FileId> {
    let project = context.project;
    let mut configuring = project.steps_named(&["configure_file", "configure_package_config_file"]);
    configuring.find_map(|step| {
        step.items.get(1).filter(|output| is_config(&output.value.outline()))?;
        let path = path_of(context, step, step.items.first()?)?;
        project.file_ids().find(|&file| project[file].path == path)
    })
}

/// The position of the command with which a config file includes its targets.
fn loader(script: &Script, bytes: &[u8]) -> Option<usize> {
    let mut commands = script.commands.iter();
    commands.position(|command| {
        command.name == "include" && bytes[command.span.range()].contains(&b'/')
    })
}

fn in_template(context: &Context, file: FileId, link: &Entry) -> Option<Finding> {
    let source = &context.project[file];
    let site = Site { file, command: loader(&source.script, &source.bytes)? };
    let finding = not_found(context, context.project.place(site), link)
        .with_help("call find_dependency(CUDAToolkit) above this line")
        .with_fix(find_dependency(context, site, link));
    Some(beside_other_finds(finding, &source.script, &source.bytes))
}

/// A config file that is installed as it stands.
fn in_plain_config(context: &Context, link: &Entry) -> Option<Finding> {
    let (step, item, path) =
        installed_scripts(context).find(|(_, item, _)| is_config(&item.value.outline()))?;
    let bytes = context.tree.read(&path).ok()?;
    let script = cumigrate_syntax::parse(&bytes);
    loader(&script, &bytes)?;
    let finding = not_found(context, context.argument(step.site, item.argument), link).with_help(
        "call find_dependency(CUDAToolkit) in this file, before it includes the targets",
    );
    Some(beside_other_finds(finding, &script, &bytes))
}

/// The exported targets serve as the config file.
fn without_config(context: &Context, link: &Entry) -> Option<Finding> {
    let installs = context.project.steps_named(&["install"]);
    let install = installs.filter(|step| step.position("EXPORT") == Some(0)).find(|step| {
        let default = || Some(step.after("EXPORT")?.value.outline() + ".cmake");
        let file = step.after("FILE").map(|file| file.value.outline()).or_else(default);
        file.is_some_and(|file| is_config(&file))
    })?;
    let help = "export to another file, and include that from a config file which calls \
                find_dependency(CUDAToolkit)";
    Some(not_found(context, context.project.place(install.site), link).with_help(help))
}

fn beside_other_finds(finding: Finding, config: &Script, bytes: &[u8]) -> Finding {
    let mut others = finds(config, bytes).map(|(_, name)| String::from_utf8_lossy(name));
    if others.all(|name| name == "CUDA" || is_independent(&name)) {
        return finding;
    }
    finding.because("it works only if another dependency finds the toolkit").at_most(Severity::Note)
}

/// The scripts of the source tree that `install(FILES)` names.
fn installed_scripts<'p>(
    context: &Context<'p>,
) -> impl Iterator<Item = (&'p Step, &'p Item, PathBuf)> {
    let installs = context.project.steps_named(&["install"]).filter(|step| step.has("FILES"));
    let items = installs.flat_map(|step| step.items.iter().map(move |item| (step, item)));
    let files = items.filter_map(|(step, item)| Some((step, item, path_of(context, step, item)?)));
    files.filter(|(_, _, path)| {
        path.extension().is_some_and(|end| end == "cmake") && context.tree.kind(path).is_some()
    })
}

fn scripts_in_installed_folders(context: &Context) -> impl Iterator<Item = PathBuf> {
    let installs = context.project.steps_named(&["install"]);
    let installs = installs.filter(|step| step.position("DIRECTORY") == Some(0));
    let folders = installs.flat_map(|step| {
        let sources = step.items[1..].iter().take_while(|item| !item.is("DESTINATION"));
        sources.filter_map(|item| path_of(context, step, item))
    });
    let files = folders
        .flat_map(|folder| context.files().iter().filter(move |file| file.starts_with(&folder)));
    files.filter(|path| path.extension().is_some_and(|end| end == "cmake")).cloned()
}

/// The templates among which a condition chooses. The walk opens none of them.
fn chosen_templates(context: &Context) -> Vec<PathBuf> {
    let project = context.project;
    let steps = project.steps_named(&["configure_file", "configure_package_config_file"]);
    let paths = steps.filter_map(|step| {
        let input = step.items.first().filter(|input| input.text().is_none())?;
        let texts = input.value.texts(step.when, context.logic)?.into_iter();
        Some(texts.map(|(_, text)| normalize(&project[step.directory].source.join(text))))
    });
    paths.flatten().collect()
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
    let scripts =
        installed_scripts(context).map(|(_, _, path)| path).chain(chosen_templates(context));
    let mut installed = scripts.chain(scripts_in_installed_folders(context));
    project.steps_named(&["install"]).any(|step| step.has("EXPORT_PACKAGE_DEPENDENCIES"))
        || templates.any(|file| finds_toolkit(&file.bytes))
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
