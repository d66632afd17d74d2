//! What rules a migration out before any of it is planned.

use cumigrate_model::{Meaning, Read, ReadForm, Step, Use};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;

use super::hazards;
use crate::facts::{CallSite, Code, Facts};
use crate::plan::{CheckEach, Planned};

/// What leaves the passes nothing to work on.
pub(crate) fn check_basis(facts: &Facts) -> Planned {
    // The first visit to a command does not speak for the others.
    let uses = facts
        .project
        .legacy_uses()
        .into_iter()
        .filter(|_| !facts.keeps_module)
        .map(|it| check_use(facts, it));
    let calls = facts.sites.iter().map(|site| check_call(facts, site));
    uses.chain([check_open(facts)]).chain(calls).check_each(|result| result)
}

/// What lies outside the code that the passes edit.
pub(crate) fn check_surroundings(facts: &Facts) -> Planned {
    if facts.keeps_module {
        return hazards::with_language(facts);
    }
    let places = facts.project.legacy_places();
    let reads = places.into_values().filter_map(|used| match used {
        Use::Read(step, read) => Some(check_read(facts, step, read)),
        _ => None,
    });
    reads
        .chain([check_subprojects(facts)])
        .chain(crate::checks::unseen::checks(facts))
        .chain([hazards::without_module(facts), hazards::with_language(facts)])
        .check_each(|result| result)
}

fn check_use(facts: &Facts, used: Use) -> Planned {
    match used {
        Use::Command(step) => check_command(facts, step),
        Use::Unreachable(site) => facts.refuse(
            site,
            "no configuration was found that comes to this call",
            "unreachable-call",
        ),
        Use::Read(..) | Use::Write(..) | Use::SourceProperty(_) => Ok(()),
    }
}

fn check_read(facts: &Facts, step: &Step, read: &Read) -> Planned {
    let is_device_link = matches!(step.role(), Some(Role::NameDeviceLink | Role::DeviceLink));
    if read.name.ends_with(inventory::SEPARABLE_OBJECTS_SUFFIX) && !is_device_link {
        return facts.refuse(
            step.site,
            "the project handles relocatable objects itself",
            "relocatable-objects",
        );
    }
    if read.form == ReadForm::Uncertain && inventory::outputs().contains_key(&*read.name) {
        let message = "which of FindCUDA's results this reads is only known at configure time";
        return facts.refuse(step.site, message, "computed-result");
    }
    Ok(())
}

fn check_command(facts: &Facts, step: &Step) -> Planned {
    let (site, name) = (step.site, facts.project.name(step));
    match step.meaning {
        Meaning::Computed => facts.refuse(
            site,
            "which command runs here is only known at configure time",
            "computed-command",
        ),
        Meaning::Contested => facts.refuse(
            site,
            format!(
                "`{name}` is FindCUDA's in some configurations and the project's own in others"
            ),
            "contested-command",
        ),
        Meaning::Load(load) if load.module.is_none() => facts.refuse(
            site,
            "this loads a CUDA module of the project's own, of a kind that is not known",
            "unknown-module",
        ),
        Meaning::Legacy(Role::Other) => {
            facts.refuse(site, format!("`{name}` cannot be rewritten"), "private-helper")
        }
        Meaning::Legacy(role)
            if step.items.len() <= role.result_position().unwrap_or(0)
                && !matches!(role, Role::CleanTarget | Role::IncludeDirectories) =>
        {
            facts.refuse(site, format!("`{name}` lacks arguments"), "incomplete-call")
        }
        _ => Ok(()),
    }
}

fn check_call(facts: &Facts, site: &CallSite) -> Planned {
    let needed = site.first_source();
    let is_spelled_out =
        |step: &Step| step.items.iter().take(needed).map(|item| item.argument).eq(0..needed);
    if !site.steps().all(is_spelled_out) {
        return facts.refuse(
            site.site,
            "the leading arguments of this call come from a list",
            "name-in-list",
        );
    }
    if site.steps().any(|step| step.items.get(needed).is_some_and(|item| item.argument < needed)) {
        return facts.refuse(
            site.site,
            "the name and the sources come in one list",
            "name-in-list",
        );
    }
    if site.agreed(|call| call.format).flatten().is_none() {
        let message = "the format of this call is only known at configure time";
        return facts.refuse(site.site, message, "computed-format");
    }
    Ok(())
}

/// Without a load of its own, a project has a parent or a package that cumigrate cannot see.
fn check_open(facts: &Facts) -> Planned {
    match (facts.project.loads().next(), facts.needing_module().next()) {
        (None, Some(step)) => {
            let message = "FindCUDA is used here, but loaded where this project cannot see";
            facts.refuse(step.site, message, "unseen-find")
        }
        (Some(load), _) if !facts.is_whole_project() => facts.refuse(
            load.site,
            "no project includes this script, so its users are unknown",
            "unknown-users",
        ),
        _ => Ok(()),
    }
}

/// A subproject keeps reading the old names, provided that it can see who passes them.
fn check_subprojects(facts: &Facts) -> Planned {
    facts.project.subprojects.iter().check_each(|subproject| {
        let site = facts.project[subproject.step].site;
        let own = Code::new(facts.code.tree(), &subproject.source);
        let is_lost = |name: &&String| {
            inventory::inputs().contains_key(*name)
                && !own.passes(name)
                && !own.is_passed_from_above(name)
        };
        let lost = subproject.settings.iter().filter(is_lost).join(", ");
        if !lost.is_empty() {
            return facts.refuse(
                site,
                format!("this hands {lost} to another project"),
                "subproject-setting",
            );
        }
        Ok(())
    })
}
