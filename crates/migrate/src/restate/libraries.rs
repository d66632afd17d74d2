//! Paths and bare names that only lead into the toolkit become FindCUDA's results.

use cumigrate_model::{Item, Site, Step};
use cumigrate_rules::inventory;
use itertools::Itertools;
use regex::regex;

use crate::facts::Facts;
use crate::given::settings::TOOLKIT_ROOT;
use crate::plan::Plan;

/// What follows the toolkit's root in a written argument.
fn below_root(argument: &str) -> Option<&str> {
    let path = argument.trim_matches('"').strip_prefix("${CUDA_TOOLKIT_ROOT_DIR}/")?;
    Some(path.trim_end_matches('/'))
}

/// A reference to the result that holds one library.
fn result_for(facts: &Facts, library: &str) -> Option<String> {
    let library = if library == "cuda" { "cuda_driver" } else { library };
    let mut results = inventory::outputs().iter().filter(|(name, output)| {
        name.ends_with("_LIBRARY")
            && output.libraries.as_deref().is_some_and(|it| it == [library])
            && facts.result_named(name).is_some()
            && !facts.is_written(name)
    });
    results.next().map(|(name, _)| format!("${{{name}}}"))
}

fn readers_of_root(facts: &Facts) -> Vec<Site> {
    facts.reads(TOOLKIT_ROOT).iter().map(|(step, _)| step.site).unique().collect()
}

/// The toolkit's include folder, and its libraries by their paths.
pub(super) fn name_paths(facts: &Facts, plan: &mut Plan) {
    for site in readers_of_root(facts) {
        let command = facts.project[site].name.as_str();
        for (position, argument) in plan.editor.arguments(site).iter().enumerate() {
            let result = below_root(argument).and_then(|path| {
                if path == "include" && command.ends_with("include_directories") {
                    return Some("${CUDA_INCLUDE_DIRS}".to_owned());
                }
                let file = regex!(r"^lib(?:64)?/lib(\w+_static)\.a$|^lib(?:64)?/lib(\w+)\.so$");
                let (_, [library]) = file.captures(path)?.extract();
                result_for(facts, library).filter(|_| command.ends_with("link_libraries"))
            });
            if let Some(result) = result {
                plan.editor.replace_argument(site, position, result);
            }
        }
    }
}

/// Whether a bare name may lead to another file, or the toolkit's folder also serves as a run path.
fn may_search_elsewhere(facts: &Facts) -> bool {
    let folders = facts.project.steps_named(&["link_directories", "target_link_directories"]);
    let is_toolkits = |item: &Item| item.value.symbols().any(|it| it.toolkit_name().is_some());
    // The run path of the toolkit's folder came before those of the project's own libraries.
    let links = facts.targets.all().flat_map(|target| &target.links);
    let mut linked = links.filter_map(|link| facts.targets.get(&link.item.value));
    !folders.flat_map(|step| &step.items).all(is_toolkits)
        || linked.any(|it| it.definitions.iter().any(|made| made.has("SHARED")))
        || facts.code.looks_up_symbols()
        || facts.scripts_mention(regex::bytes::regex!(
            r#"(?-u)RPATH_USE_LINK_PATH|LINK_SEARCH_|[\s",(](-L|-B?static\b)"#
        ))
}

/// Libraries that are linked by name, and the folder in which the linker found them.
pub(super) fn name_searched(facts: &Facts, plan: &mut Plan) {
    if may_search_elsewhere(facts) {
        return;
    }
    let mut has_folder = false;
    for site in readers_of_root(facts) {
        let is_folder = |it: &String| matches!(below_root(it), Some("lib" | "lib64" | "lib/x64"));
        let arguments = plan.editor.arguments(site);
        let folders = arguments.iter().positions(is_folder).collect_vec();
        if facts.project[site].name != "link_directories" || folders.is_empty() {
            continue;
        }
        has_folder = true;
        if folders.len() == arguments.len() {
            plan.editor.remove_command(site);
        } else {
            for position in folders {
                plan.editor.remove_argument(site, position);
            }
        }
    }
    let is_after_find = |step: &&Step| facts.project.loads().any(|it| facts.is_seen_from(it, step));
    let links = facts.project.steps_named(&["target_link_libraries", "link_libraries"]);
    for link in links.filter(|_| has_folder).filter(is_after_find).unique_by(|step| step.site) {
        for (position, argument) in plan.editor.arguments(link.site).iter().enumerate() {
            let name = argument.trim_matches('"');
            let result = result_for(facts, name.trim_start_matches("-l"));
            if let Some(result) = result.filter(|_| facts.targets.get(&name.into()).is_none()) {
                plan.editor.replace_argument(link.site, position, result);
            }
        }
    }
}
