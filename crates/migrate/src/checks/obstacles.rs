//! What rules a migration out before any of it is planned.

use cumigrate_lint::Finding;
use cumigrate_model::{Meaning, Read, ReadForm, Step, Tree, Use};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use crate::facts::{CallSite, Code, Facts};
use crate::plan::Planned;

pub(crate) fn find(facts: &Facts, tree: &dyn Tree) -> Vec<Finding> {
    let places = facts.project.legacy_places();
    let checks = places.into_values().map(|used| check_use(facts, used));
    let checks = checks
        .chain([check_open(facts), check_subprojects(facts)])
        .chain(crate::checks::unseen::checks(facts, tree))
        .chain(facts.sites.iter().map(|site| check_call(facts, site)))
        .chain(crate::checks::hazards::checks(facts));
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
