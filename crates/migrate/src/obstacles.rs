//! What rules a migration out before any of it is planned.

use std::path::{Path, PathBuf};

use cumigrate_lint::Finding;
use cumigrate_model::{FileKind, Meaning, Project, Read, ReadForm, Step, Symbol, Tree, Use};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::facts::{CallSite, Code, Facts};
use crate::plan::Planned;

pub(crate) fn find(facts: &Facts, tree: &dyn Tree) -> Vec<Finding> {
    let places = facts.project.legacy_places();
    let checks = places.into_values().map(|used| check_use(facts, used));
    let checks = checks
        .chain([check_open(facts), check_unseen_scripts(facts, tree), check_subprojects(facts)])
        .chain(facts.sites.iter().map(|site| check_call(facts, site)))
        .chain(crate::hazards::checks(facts));
    let refusals = checks.filter_map(Result::err).map(|refusal| *refusal);
    refusals.unique_by(|refusal| (refusal.path.clone(), refusal.span)).collect()
}

fn check_use(facts: &Facts, used: Use) -> Planned {
    match used {
        Use::Command(step) => check_command(facts, step),
        Use::Read(step, read) => check_read(facts, step, read),
        Use::Unreachable(site) => {
            facts.refuse(site, "this can never run, so what it would build is unknown", "delete it")
        }
        Use::Write(..) | Use::SourceProperty(_) => Ok(()),
    }
}

fn check_read(facts: &Facts, step: &Step, read: &Read) -> Planned {
    let is_device_link = matches!(step.role(), Some(Role::NameDeviceLink | Role::DeviceLink));
    if read.name.ends_with(inventory::SEPARABLE_OBJECTS_SUFFIX) && !is_device_link {
        let help = "set CUDA_SEPARABLE_COMPILATION on the target instead";
        return facts.refuse(step.site, "the project handles relocatable objects itself", help);
    }
    if read.form == ReadForm::Uncertain && inventory::outputs().contains_key(&*read.name) {
        let message = "which of FindCUDA's results this reads is only known at configure time";
        return facts.refuse(step.site, message, "spell the name out");
    }
    Ok(())
}

fn check_command(facts: &Facts, step: &Step) -> Planned {
    let (site, name) = (step.site, facts.project.name(step));
    match step.meaning {
        Meaning::Computed => facts.refuse(
            site,
            "which command runs here is only known at configure time",
            "call the command by name, in an if() for each choice",
        ),
        Meaning::Contested => facts.refuse(
            site,
            format!(
                "`{name}` is FindCUDA's in some configurations and the project's own in others"
            ),
            "give the project's command a name of its own",
        ),
        Meaning::Load(load) if load.module.is_none() => facts.refuse(
            site,
            "this loads a CUDA module of the project's own, of a kind that is not known",
            "replace the module with CMake's FindCUDA first",
        ),
        Meaning::Legacy(Role::Other) => facts.refuse(
            site,
            format!("`{name}` cannot be rewritten"),
            &format!("use {}", inventory::commands()[name].modern),
        ),
        Meaning::Legacy(role)
            if step.items.len() <= role.result_position().unwrap_or(0)
                && !matches!(role, Role::CleanTarget | Role::IncludeDirectories) =>
        {
            facts.refuse(
                site,
                format!("`{name}` lacks arguments"),
                "complete the call, or delete it",
            )
        }
        _ => Ok(()),
    }
}

fn check_call(facts: &Facts, site: &CallSite) -> Planned {
    let needed = site.first_source();
    let help = "pass the name as an argument of its own";
    let is_spelled_out =
        |step: &Step| step.items.iter().take(needed).map(|item| item.argument).eq(0..needed);
    if !site.steps().all(is_spelled_out) {
        return facts.refuse(
            site.site,
            "the leading arguments of this call come from a list",
            help,
        );
    }
    if site.steps().any(|step| step.items.get(needed).is_some_and(|item| item.argument < needed)) {
        return facts.refuse(site.site, "the name and the sources come in one list", help);
    }
    if site.agreed(|call| call.format).flatten().is_none() {
        let message = "the format of this call is only known at configure time";
        return facts.refuse(site.site, message, "make one call for each format");
    }
    Ok(())
}

/// Without a load of its own, a project has a parent or a package that cumigrate cannot see.
fn check_open(facts: &Facts) -> Planned {
    match (facts.project.loads().next(), facts.needing_module().next()) {
        (None, Some(step)) => {
            let message = "FindCUDA is used here, but loaded where this project cannot see";
            let help = "migrate the project that loads FindCUDA and adds this one, or add \
                        find_package(CUDA) here";
            facts.refuse(step.site, message, help)
        }
        (Some(load), _) if !facts.is_whole_project() => facts.refuse(
            load.site,
            "no project includes this script, so its users are unknown",
            "migrate it with a project that includes it, or exclude it",
        ),
        _ => Ok(()),
    }
}

/// A path that only a configure knows may lead to scripts that rely on the module.
fn check_unseen_scripts(facts: &Facts, tree: &dyn Tree) -> Planned {
    let project = facts.project;
    let unresolved = project.unresolved.iter().map(|&step| &project[step]);
    let unresolved = unresolved.filter(|step| !leads_outside(facts, step)).collect_vec();
    if unresolved.is_empty() {
        return Ok(());
    }
    let is_script = |path: &&PathBuf| {
        path.ends_with("CMakeLists.txt") || path.extension().is_some_and(|end| end == "cmake")
    };
    let is_part_of_module = |path: &Path| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        folder.to_string_lossy().starts_with("FindCUDA")
    };
    let seen: FxHashSet<_> = project.files().iter().map(|file| &file.path).collect();
    let scripts = facts.code.files().iter().filter(is_script);
    let unseen = scripts.filter(|it| !seen.contains(it) && !is_part_of_module(it)).collect_vec();
    // One script that it may lead to can lead to any other.
    let may_lead_there = |step: &&Step| unseen.iter().any(|path| may_name(facts, step, path));
    let Some(unresolved) = unresolved.into_iter().find(may_lead_there) else {
        return Ok(());
    };
    let Some(path) = unseen.into_iter().find(|path| relies_on_module(tree, path)) else {
        return Ok(());
    };
    let shown = path.strip_prefix(&project[project.top()].source).unwrap_or(path).display();
    let message = format!(
        "this path is only known at configure time, and may lead to {shown}, which relies on \
         FindCUDA"
    );
    facts.refuse(unresolved.site, message, "spell the path out")
}

/// Whether a script uses FindCUDA's commands or variables without loading it.
fn relies_on_module(tree: &dyn Tree, script: &Path) -> bool {
    let alone = Project::load(tree, script);
    let read = alone.steps().iter().flat_map(|step| &step.reads).map(|read| &*read.name);
    let written = alone.steps().iter().flat_map(|step| &step.writes).map(|write| &*write.name);
    let is_legacy =
        |name| inventory::inputs().contains_key(name) || inventory::outputs().contains_key(name);
    alone.files()[0].kind == FileKind::Script
        && alone.loads().next().is_none()
        && (alone.legacy_module().is_some() || read.chain(written).any(is_legacy))
}

/// Whether a path starts at what another package, or a download, brought.
fn leads_outside(facts: &Facts, step: &Step) -> bool {
    let project = facts.project;
    let start = step.items.first().and_then(|path| path.value.pieces.first()?.content.symbol());
    let Some(Symbol::Outside(variable)) = start else { return false };
    let variable = variable.to_ascii_uppercase();
    let brings_it = |source: &Step| {
        let package = source.word(0).unwrap_or_default().to_ascii_uppercase();
        !source.has("SOURCE_DIR")
            && variable
                .strip_prefix("USE_")
                .unwrap_or(&variable)
                .starts_with(&format!("{package}_"))
    };
    variable == "CMAKE_ROOT"
        || project.steps_named(&["find_package", "fetchcontent_declare"]).any(brings_it)
}

/// Whether a script's path ends as the known end of a step's path does.
fn may_name(facts: &Facts, step: &Step, script: &Path) -> bool {
    let path = step
        .items
        .first()
        .filter(|path| path.value.forms(step.when, facts.logic).is_some_and(|it| it.len() == 1));
    let outline = path.map(|path| path.value.outline()).unwrap_or_default();
    let end = outline
        .rsplit(['?', '/'])
        .next()
        .filter(|end| !end.starts_with("..") && *end != ".")
        .unwrap_or_default();
    let ends_so = |path: &Path| path.to_string_lossy().ends_with(end);
    match facts.project.name(step) {
        "include" => ends_so(script) || ends_so(&script.with_extension("")),
        "add_subdirectory" => {
            script.ends_with("CMakeLists.txt") && script.parent().is_some_and(ends_so)
        }
        _ => script.ends_with("CMakeLists.txt"),
    }
}

/// A subproject keeps reading the old names, provided that it can see who passes them.
fn check_subprojects(facts: &Facts) -> Planned {
    for subproject in &facts.project.subprojects {
        let site = facts.project[subproject.step].site;
        let own = Code::new(facts.code.tree(), &subproject.source);
        let is_lost = |name: &&String| {
            inventory::inputs().contains_key(*name)
                && !own.passes(name)
                && !own.is_passed_from_above(name)
        };
        let lost = subproject.settings.iter().filter(is_lost).join(", ");
        if !lost.is_empty() {
            let help = "move this call to a CMakeLists.txt in a folder above that project";
            return facts.refuse(site, format!("this hands {lost} to another project"), help);
        }
    }
    Ok(())
}
