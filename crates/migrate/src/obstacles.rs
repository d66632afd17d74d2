//! What rules a migration out before any of it is planned.

use cumigrate_lint::Finding;
use cumigrate_model::{FileKind, Meaning, Project, Tree, Use};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use crate::facts::{Code, Facts};
use crate::plan::Planned;

pub(crate) fn find(facts: &Facts, tree: &dyn Tree) -> Vec<Finding> {
    let places = facts.project.legacy_places();
    let checks = places.into_values().map(|used| check_use(facts, used));
    let checks = checks
        .chain([check_open(facts), check_unseen_scripts(facts, tree), check_subprojects(facts)])
        .chain(check_calls(facts))
        .chain(crate::hazards::checks(facts));
    let refusals = checks.filter_map(Result::err).map(|refusal| *refusal);
    refusals.unique_by(|refusal| (refusal.path.clone(), refusal.span)).collect()
}

fn check_use(facts: &Facts, used: Use) -> Planned {
    let step = match used {
        Use::Command(step) => step,
        Use::Unreachable(site) => {
            return facts.refuse(
                site,
                "this can never run, so what it would build is unknown",
                "delete it",
            );
        }
        Use::Read(step, read)
            if read.name.ends_with(inventory::SEPARABLE_OBJECTS_SUFFIX)
                && !matches!(step.role(), Some(Role::NameDeviceLink | Role::DeviceLink)) =>
        {
            return facts.refuse(
                step.site,
                "the project handles relocatable objects itself",
                "set CUDA_SEPARABLE_COMPILATION on the target instead",
            );
        }
        Use::Read(step, read)
            if read.form == cumigrate_model::ReadForm::Uncertain
                && inventory::outputs().contains_key(&*read.name) =>
        {
            return facts.refuse(
                step.site,
                "which of FindCUDA's results this reads is only known at configure time",
                "spell the name out",
            );
        }
        _ => return Ok(()),
    };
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

fn check_calls<'f>(facts: &'f Facts) -> impl Iterator<Item = Planned> + 'f {
    facts.sites.iter().map(|site| {
        let needed = site.first_source();
        if site.steps().any(|step| {
            step.items.len() < needed
                || step.items[..needed].iter().map(|item| item.argument).ne(0..needed)
        }) {
            return facts.refuse(
                site.site,
                "the leading arguments of this call come from a list",
                "pass the name as an argument of its own",
            );
        }
        if site
            .steps()
            .any(|step| step.items.get(needed).is_some_and(|item| item.argument < needed))
        {
            return facts.refuse(
                site.site,
                "the name and the sources come in one list",
                "pass the name as an argument of its own",
            );
        }
        if site.agreed(|call| call.format).flatten().is_none() {
            return facts.refuse(
                site.site,
                "the format of this call is only known at configure time",
                "make one call for each format",
            );
        }
        Ok(())
    })
}

/// Without a load of its own, a project has a parent or a package that cumigrate cannot see.
fn check_open(facts: &Facts) -> Planned {
    let project = facts.project;
    let needs_module = |step: &&cumigrate_model::Step| {
        step.role()
            .is_some_and(|role| !matches!(role, Role::SelectArchitectures | Role::DetectGpus))
            || step.meaning == Meaning::Computed
    };
    match project.steps().iter().find(needs_module) {
        Some(step) if project.loads().next().is_none() => {
            let help = "migrate the project that loads FindCUDA and adds this one, or add \
                        find_package(CUDA) here";
            facts.refuse(
                step.site,
                "FindCUDA is used here, but loaded where this project cannot see",
                help,
            )
        }
        _ if !project.files()[0].path.ends_with("CMakeLists.txt") => match project.loads().next() {
            Some(load) => facts.refuse(
                load.site,
                "no project includes this script, so its users are unknown",
                "migrate it with a project that includes it, or exclude it",
            ),
            None => Ok(()),
        },
        _ => Ok(()),
    }
}

/// A path that only a configure knows may lead to scripts that rely on the module.
fn check_unseen_scripts(facts: &Facts, tree: &dyn Tree) -> Planned {
    let project = facts.project;
    let Some(&unresolved) = project.unresolved.first() else {
        return Ok(());
    };
    let is_script = |path: &&std::path::PathBuf| {
        path.ends_with("CMakeLists.txt") || path.extension().is_some_and(|end| end == "cmake")
    };
    let unseen = facts
        .code
        .files()
        .iter()
        .filter(is_script)
        .filter(|path| project.files().iter().all(|file| file.path != **path));
    for path in unseen {
        let alone = Project::load(tree, path);
        let names = alone.steps().iter().flat_map(|step| {
            step.reads
                .iter()
                .map(|read| &read.name)
                .chain(step.writes.iter().map(|write| &write.name))
        });
        let mut legacy_names = names.filter(|name| {
            inventory::inputs().contains_key(&***name)
                || inventory::outputs().contains_key(&***name)
        });
        let relies = alone.loads().next().is_none()
            && (alone.legacy_module().is_some() || legacy_names.next().is_some());
        if relies && alone.files()[0].kind == FileKind::Script {
            let shown = path.strip_prefix(&project[project.top()].source).unwrap_or(path).display();
            let message = format!(
                "this path is only known at configure time, and may lead to {shown}, which \
                 relies on FindCUDA"
            );
            return facts.refuse(project[unresolved].site, message, "spell the path out");
        }
    }
    Ok(())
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
