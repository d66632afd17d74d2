//! Triggers of the policies on targets and their links.

use cumigrate_model::{DirectoryId, Entry, Item, Step, Target};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use regex::regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::repeats;
use crate::facts::Facts;

pub(super) fn mixes_signatures(facts: &Facts, target: &Target) -> bool {
    let is_plain = |link: &&Entry| {
        link.scope.is_none() && facts.project.name(link.step) == "target_link_libraries"
    };
    let mut plain = target.links.iter().filter(is_plain).map(|link| link.step).collect_vec();
    if plain.is_empty() {
        return false;
    }
    // FindCUDA links the runtime with the plain signature.
    plain.extend(target.definitions.iter().filter(|it| it.role().is_some_and(Role::makes_target)));
    target.links_with_keywords(facts.any_of(&plain), facts.project)
}

pub(super) fn links_itself(facts: &Facts, target: &Target) -> bool {
    let mut linked = target.links.iter().filter_map(|link| facts.targets.get(&link.item.value));
    linked.any(|linked| linked.is(target))
}

pub(super) fn has_foreign_relative_source(target: &Target) -> bool {
    target.sources.iter().filter(|source| source.scope.is_some()).any(|source| {
        let is_foreign = source.step.directory != target.definitions[0].directory
            || source.applies_to_consumers();
        is_foreign && !source.item.value.outline().starts_with(['/', '$'])
    })
}

pub(super) fn needs_exported_symbols(facts: &Facts) -> bool {
    let definitions = || facts.targets.all().flat_map(|target| &target.definitions);
    definitions().any(|step| facts.project.name(step).ends_with("executable"))
        && (definitions().any(|step| step.has("MODULE")) || facts.code.looks_up_symbols())
}

/// The old rules put a bundle where programs go.
pub(super) fn installs_bundle_as_program(facts: &Facts, install: &Step) -> bool {
    let is_set_later = facts.is_written("CMAKE_MACOSX_BUNDLE")
        || facts
            .project
            .steps_named(&["set_property", "set_target_properties"])
            .any(|step| step.has("MACOSX_BUNDLE"));
    let is_bundle = |name: &Item| definition(facts, name).is_some_and(|it| it.has("MACOSX_BUNDLE"));
    install.has("RUNTIME")
        && !install.has("BUNDLE")
        && (is_set_later || install.items.iter().any(is_bundle))
}

pub(super) fn has_reserved_name(facts: &Facts) -> bool {
    let project = facts.project;
    let includes = |module: &str| project.steps_named(&["include"]).any(|step| step.has(module));
    let valid = regex!(r"^[\w.+-]+$");
    let is_reserved = |name: &str| match name {
        "test" => project.steps_named(&["enable_testing"]).next().is_some() || includes("CTest"),
        "package" => includes("CPack"),
        _ => matches!(name, "all" | "clean" | "help" | "install") || !valid.is_match(name),
    };
    let built = facts.targets.all().filter(|target| target.is_built());
    let mut made = built
        .map(|target| target.definitions[0])
        .chain(project.steps_named(&["add_custom_target"]));
    made.any(|step| step.word(0).is_some_and(|name| is_reserved(&name)))
}

/// The targets that are no library or program, each with its directory.
fn custom_targets(facts: &Facts) -> FxHashMap<String, DirectoryId> {
    let custom = facts.project.steps_named(&["add_custom_target", "externalproject_add"]);
    custom.filter_map(|step| Some((step.word(0)?, step.directory))).collect()
}

fn definition<'p>(facts: &Facts<'p>, name: &Item) -> Option<&'p Step> {
    facts.targets.get(&name.value)?.definitions.first().copied()
}

/// Those of the names that are no target of the project's, nor can be a package's.
pub(crate) fn missing<'p>(facts: &Facts, names: impl Iterator<Item = &'p Item>) -> Vec<&'p Item> {
    let custom = custom_targets(facts);
    // A module's command, such as `add_jar`, makes the target that it names first.
    let foreign = facts.project.steps().iter().filter(|step| facts.is_foreign(step));
    let named_first: FxHashSet<_> = foreign.filter_map(|step| step.word(0)).collect();
    let is_other = |text: String| {
        custom.contains_key(&text) || named_first.contains(&text) || text.contains("::")
    };
    names
        .filter(|name| definition(facts, name).is_none() && !name.text().is_none_or(is_other))
        .collect()
}

fn any_is_missing<'p>(facts: &Facts, names: impl Iterator<Item = &'p Item>) -> bool {
    !missing(facts, names).is_empty()
}

/// The old rules let the linker look for a bare name beside each library that is linked by path.
pub(super) fn leaves_search_to_linker(facts: &Facts, target: &Target) -> bool {
    let links = || facts.targets.link_closure(target).into_iter().flat_map(|it| &it.links);
    let is_searched = |link: &Entry| {
        let name = link.item.text().unwrap_or_default();
        regex!(r"^(-l)?\w[\w.+-]*$").is_match(&name)
            && !regex!(r"^(-l)?(m|dl|rt|pthread|stdc\+\+|gomp|debug|optimized|general)$")
                .is_match(&name)
            && definition(facts, link.item).is_none()
    };
    let has_path = |link: &Entry| link.item.value.outline().starts_with(['/', '?']);
    links().any(is_searched) && (links().any(has_path) || target.definitions[0].role().is_some())
}

pub(super) fn depends_on_missing_target(facts: &Facts) -> bool {
    any_is_missing(facts, facts.project.steps_named(&["add_dependencies"]).flat_map(|it| &it.items))
}

pub(super) fn queries_missing_target(facts: &Facts) -> bool {
    let queries = facts.project.steps_named(&["get_target_property"]);
    any_is_missing(facts, queries.filter_map(|step| step.items.get(1)))
}

/// With no library to link, the old rules let any name pass for the target.
pub(super) fn links_missing_target(facts: &Facts) -> bool {
    let links = facts.project.steps_named(&["target_link_libraries"]);
    any_is_missing(facts, links.filter_map(|step| step.items.iter().exactly_one().ok()))
}

pub(super) fn extends_foreign_target(facts: &Facts) -> bool {
    let commands = facts.project.steps_named(&["add_custom_command"]);
    let extended = commands.filter_map(|step| Some((step, step.after("TARGET")?))).collect_vec();
    let custom = custom_targets(facts);
    let is_foreign = |&(step, name): &(&Step, &Item)| {
        let made = facts.targets.get(&name.value).into_iter().flat_map(|it| &it.definitions);
        let custom = name.text().and_then(|name| custom.get(&name).copied());
        let homes = made.map(|made| made.directory).chain(custom).collect_vec();
        !homes.is_empty() && !homes.contains(&step.directory)
    };
    extended.iter().any(is_foreign) || any_is_missing(facts, extended.iter().map(|it| it.1))
}

pub(super) fn has_linking_custom_target(facts: &Facts) -> bool {
    let custom = custom_targets(facts);
    let mut links = facts.project.steps_named(&["target_link_libraries"]);
    links.any(|link| {
        link.word(0).is_some_and(|name| custom.contains_key(&name))
            && definition(facts, &link.items[0]).is_none()
    })
}

/// Another directory could only add to a target's interface, and its names were looked up there.
pub(super) fn links_from_elsewhere(facts: &Facts, link: &Step) -> bool {
    let made = facts.targets.subject_of(link).map_or(&[][..], |target| &target.definitions);
    link.has("INTERFACE")
        && !made.is_empty()
        && made.iter().all(|it| it.directory != link.directory)
}

pub(super) fn has_duplicate(facts: &Facts) -> bool {
    let project = facts.project;
    let own = project.steps_named(&["add_library", "add_executable", "add_custom_target"]);
    let made = own.chain(project.steps_with(&[Role::Library, Role::Executable]));
    let is_guarded = |step: &Step| project.ancestry(step).skip(1).any(|it| it.has("TARGET"));
    let made = made.filter(|step| !step.has("IMPORTED") && !is_guarded(step));
    repeats(facts, made.filter_map(|step| Some((step.word(0)?, step))))
}

/// Whether a link names `Some::target` that neither the project nor anything it brings in can make.
pub(super) fn links_missing_namespace(facts: &Facts) -> bool {
    let project = facts.project;
    let bringing = ["find_package", "fetchcontent_declare", "include", "add_subdirectory"];
    let unseen = project.steps_named(&bringing).filter(|step| !project.is_entered(step));
    let brought = unseen.filter_map(|step| Some(step.items.first()?.value.outline()));
    // FindCUDA itself looked for threads.
    let brought = brought.chain(["Threads".to_owned()]).map(|it| it.to_lowercase()).collect_vec();
    let is_missing = |link: &Entry| {
        let name = link.item.text().unwrap_or_default().to_lowercase();
        let Some((namespace, _)) = name.split_once("::") else { return false };
        let is_related = |it: &String| it.contains(namespace) || namespace.contains(it.as_str());
        !name.contains("$<")
            && definition(facts, link.item).is_none()
            && !brought.iter().any(is_related)
    };
    facts.targets.all().flat_map(|target| &target.links).any(is_missing)
}
