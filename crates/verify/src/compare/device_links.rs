//! Compares the device links that go into one artifact.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cumigrate_rules::commands::COMMANDS;

use super::{Context, LinkPair, archives};
use crate::judgement::findings::Findings;
use crate::plan::{Link, Plan};
use crate::report::{Aspect, Side};
use crate::tools::Toolkit;

#[derive(Default)]
pub struct Summary {
    /// The sources whose relocatable code is linked.
    pub sources: BTreeSet<String>,
    pub architectures: BTreeSet<String>,
    pub options: BTreeMap<String, String>,
}

/// Returns how many pairs of commands it compared.
pub(super) fn compare(context: &Context, pair: &LinkPair, findings: &mut Findings) -> usize {
    let summary = |side| summarize(context.plans.get(side), pair.links.get(side), context.toolkit);
    let (before, after) = (summary(Side::Before), summary(Side::After));
    let (aspect, place) = (Aspect::DeviceLink, &pair.place);
    findings.compare_sets(aspect, place, &before.sources, &after.sources);
    if before.sources.is_empty() || after.sources.is_empty() {
        return 0;
    }
    findings.compare_sets(aspect, place, &before.architectures, &after.architectures);
    findings.compare_maps(aspect, place, &before.options, &after.options);
    1
}

pub fn summarize(plan: &Plan, link: &Link, toolkit: &Toolkit) -> Summary {
    let mut summary = Summary::default();
    for device_link in plan.device_links.iter().filter(|it| link.inputs.contains(&it.output)) {
        let command = &device_link.line;
        let is_resolved = |archive: &Link| {
            plan.device_links.iter().any(|other| archive.inputs.contains(&other.output))
        };
        let open = archives(plan, &command.inputs).filter(|archive| !is_resolved(archive));
        let objects: BTreeSet<&PathBuf> =
            open.flat_map(|it| &it.inputs).chain(&command.inputs).collect();
        let linked = plan.compiles.iter().filter(|compile| {
            objects.contains(&compile.output)
                && compile.nvcc().is_some_and(|nvcc| nvcc.line.is_relocatable())
        });
        summary.sources.extend(linked.map(|it| format!("of {}", plan.folders.label(&it.source))));

        let ask_nvcc = |options: &[String]| toolkit.defaults(options).architectures;
        summary.architectures.extend(command.architectures(ask_nvcc));
        let options = command.own_options();
        let compiles = options.contains_key("--dlink-time-opt") || options.contains_key("--lto");
        summary.options.extend(options.into_iter().filter(|(key, _)| {
            let name = key.split('=').next().unwrap_or(key);
            compiles || COMMANDS.nvcc.device_link.iter().any(|relevant| relevant == name)
        }));
    }
    summary
}
