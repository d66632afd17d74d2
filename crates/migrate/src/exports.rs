//! Keeps exported targets usable by projects that are not migrated with them.

use cumigrate_model::{FileId, FileKind, Site, Step, Target};
use itertools::Itertools;

use crate::edit::{Rank, guarded};
use crate::facts::Facts;
use crate::plan::{Plan, ToolkitNeed};

/// The templates of package configuration files, each with the command that loads the targets.
fn package_configs(facts: &Facts) -> Vec<Site> {
    let project = facts.project;
    let loader = |file: FileId| {
        let source = &project[file];
        let is_config = source.kind == FileKind::Template
            && source.path.to_string_lossy().to_ascii_lowercase().contains("config.cmake");
        let mut commands = source.script.commands.iter().enumerate().filter(|_| is_config);
        let found = commands.find(|(_, command)| {
            command.name == "include" && source.bytes[command.span.range()].contains(&b'/')
        });
        found.map(|(command, _)| Site { file, command })
    };
    project.file_ids().filter_map(loader).collect()
}

/// An exported target records `CUDA::` targets by name, so its package has to find them.
pub(crate) fn can_export_names(facts: &Facts, target: &Target) -> bool {
    let is_program =
        target.definitions.iter().all(|step| facts.project.name(step).ends_with("executable"));
    target.exports.is_empty() || is_program || !package_configs(facts).is_empty()
}

pub(crate) fn can_name_toolkit_targets(facts: &Facts, link: &Step) -> bool {
    link.items
        .first()
        .and_then(|name| facts.targets.get(&name.value))
        .is_none_or(|target| can_export_names(facts, target))
}

pub(crate) fn find_dependency<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let names_toolkit = |target: &&Target| {
        let mut steps =
            target.links.iter().map(|link| link.step).chain(target.definitions.iter().copied());
        let names_targets = |need: &&ToolkitNeed| {
            need.definition.is_empty() || need.definition.concat().contains("CUDA::")
        };
        steps.any(|step| {
            plan.toolkit_needs.iter().filter(names_targets).any(|need| need.step.id == step.id)
        })
    };
    let exported = facts
        .targets
        .all()
        .filter(|target| !target.exports.is_empty())
        .filter(names_toolkit)
        .collect_vec();
    let Some(first) = exported.first() else {
        return;
    };
    let always = facts
        .project
        .loads()
        .any(|load| facts.is_essential(load) && load.when == cumigrate_model::Condition::ALWAYS);
    let finds_it = |site: &Site| {
        let finds =
            ["CUDA", "CUDAToolkit"].map(|name| crate::templates::finds(facts, site.file, name));
        finds.iter().any(|finds| !finds.is_empty())
    };
    for site in package_configs(facts).into_iter().filter(|site| !finds_it(site)) {
        let find = [
            "include(CMakeFindDependencyMacro)".to_owned(),
            "find_dependency(CUDAToolkit)".to_owned(),
        ];
        let has_macro = facts.project[site.file].script.commands[..site.command]
            .iter()
            .any(|command| command.name == "find_dependency");
        let lines = guarded(
            (!always).then_some("@CUDAToolkit_FOUND@"),
            find[usize::from(has_macro)..].to_vec(),
        );
        plan.editor.insert_before(site, Rank::Toolkit, lines);
        let configuring =
            facts.project.steps_named(&["configure_file", "configure_package_config_file"]);
        for step in configuring.filter(|step| {
            !always
                && step.items.first().is_some_and(|input| {
                    facts.path_of(step, input) == facts.project[site.file].path
                })
        }) {
            plan.need_toolkit(step);
        }
        plan.note(
            facts,
            first.exports[0].site,
            "users of the installed package now need CMake 3.17, for find_dependency(CUDAToolkit)",
        );
    }
}
