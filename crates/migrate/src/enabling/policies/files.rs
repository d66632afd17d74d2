//! Triggers of the policies on folders, and on the files that a build makes and installs.

use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Item, Step};
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::repeats;
use crate::facts::Facts;

pub(super) fn lacks_script(facts: &Facts, added: &Step) -> bool {
    let tree = facts.code.tree();
    added.items.first().map(|folder| facts.path_of(added, folder)).is_some_and(|folder| {
        tree.kind(&folder) == Some(EntryKind::Directory)
            && !tree.list(&folder).is_empty()
            && tree.kind(&folder.join("CMakeLists.txt")).is_none()
    })
}

/// A walk of the tree stays out of linked folders, so they are those that it lists nothing in.
pub(super) fn globs_through_link(facts: &Facts, glob: &Step) -> bool {
    if !glob.has("GLOB_RECURSE") || glob.has("FOLLOW_SYMLINKS") {
        return false;
    }
    let tree = facts.code.tree();
    let walked: FxHashSet<_> = facts.code.files().iter().flat_map(|it| it.ancestors()).collect();
    glob.items_from(2).iter().map(|wanted| facts.path_of(glob, wanted)).any(|wanted| {
        let Some(base) = wanted.parent() else { return false };
        let below = walked.iter().filter(|folder| folder.starts_with(base));
        let entries = below.flat_map(|folder| tree.list(folder)).map(|(path, _)| path);
        let mut linked = entries.filter(|it| !walked.contains(&**it)).flat_map(|it| tree.list(&it));
        linked.any(|(file, _)| file.extension().is_some_and(|it| Some(it) == wanted.extension()))
    })
}

pub(super) fn shares_build_folder(facts: &Facts) -> bool {
    let added = facts.project.steps_named(&["add_subdirectory", "subdirs"]);
    let folders = added.filter_map(|step| {
        let folder = step.items.iter().take(2).rfind(|it| !it.is("EXCLUDE_FROM_ALL"))?;
        folder.text().map(|_| (facts.path_of(step, folder).display().to_string(), step))
    });
    repeats(facts, folders)
}

/// The commands make a plain relative folder absolute; nothing does so for a property's, or for one
/// inside a generator expression.
pub(super) fn has_relative_include(facts: &Facts) -> bool {
    let is_relative = |folder: &str| regex!(r"^[\w.][^:]*$").is_match(folder);
    let hides_relative = |folder: &Item| {
        regex!(r"^\$<(BUILD_INTERFACE|\$<.*>):[\w.][^:]*$").is_match(&folder.value.outline())
    };
    let properties = facts.targets.properties.iter().filter(|property| {
        property.name.is("INCLUDE_DIRECTORIES") || property.name.is("INTERFACE_INCLUDE_DIRECTORIES")
    });
    let commands =
        facts.project.steps_named(&["include_directories", "target_include_directories"]);
    let mut set = properties.flat_map(|property| property.values);
    set.any(|it| it.value.outline().split(';').any(is_relative) || hides_relative(it))
        || commands.flat_map(|step| &step.items).any(hides_relative)
}

fn name_of(path: &Item) -> PathBuf {
    Path::new(&path.value.outline()).file_name().unwrap_or_default().into()
}

pub(super) fn is_installed(facts: &Facts, export: &Step) -> bool {
    let Some(exported) = export.after("FILE") else { return false };
    let installs = facts.project.steps_named(&["install"]).filter(|step| step.has("FILES"));
    installs.flat_map(|step| &step.items).any(|file| name_of(file) == name_of(exported))
}

pub(super) fn repeats_export(facts: &Facts) -> bool {
    let exports = facts.project.steps_named(&["export"]).filter(|step| !step.has("APPEND"));
    let path = |step| Some(facts.path_of(step, step.after("FILE")?).display().to_string());
    let files = exports.filter_map(|step| Some((path(step)?, step))).collect_vec();
    // A helper that exports each of its targets to one file repeats it too.
    let mut pairs = files.iter().tuple_combinations();
    pairs.any(|((a, first), (b, second))| a == b && facts.logic.overlap(first.when, second.when))
}

/// The old rules installed a directory's own things before those of all its subdirectories.
pub(super) fn runs_before_subdirectory(facts: &Facts, install: &Step) -> bool {
    let project = facts.project;
    let installs = || project.steps_named(&["install"]);
    let is_reordered = |earlier: &Step, later: &Step| {
        earlier.id < later.id
            && earlier.directory != later.directory
            && project.is_within(earlier.directory, later.directory)
    };
    (install.has("CODE") || install.has("SCRIPT"))
        && installs().any(|other| is_reordered(other, install) || is_reordered(install, other))
}

/// Whether a rule needs a file of the build folder that some command makes on the side.
pub(super) fn needs_undeclared_file(facts: &Facts) -> bool {
    let project = facts.project;
    let rules =
        || project.steps_named(&["add_custom_command", "add_custom_target", "externalproject_add"]);
    let declared =
        rules().flat_map(|rule| listed(rule, &["OUTPUT", "BYPRODUCTS", "BUILD_BYPRODUCTS"]));
    let configured = project.steps_named(&["configure_file", "file"]).flat_map(|it| &it.items);
    let known: FxHashSet<_> = declared.chain(configured).map(name_of).collect();
    let links = facts.targets.all().flat_map(|target| &target.links).map(|link| link.item);
    let locations = facts.targets.properties.iter().filter(|it| it.name.is("IMPORTED_LOCATION"));
    let mut needed = rules()
        .flat_map(|rule| listed(rule, &["DEPENDS"]))
        .chain(links)
        .chain(locations.flat_map(|property| property.values));
    rules().next().is_some()
        && needed.any(|file| {
            file.text().is_some_and(|path| path.starts_with("/<build>/"))
                && !known.contains(&name_of(file))
        })
}

/// The arguments between one of the keywords and the next word in upper case.
fn listed<'p>(step: &'p Step, keywords: &'static [&str]) -> impl Iterator<Item = &'p Item> {
    let mut is_listing = false;
    step.items.iter().filter(move |item| {
        let keyword = item.text().filter(|word| regex!("^[A-Z_]+$").is_match(word));
        is_listing = keyword.as_deref().map_or(is_listing, |word| keywords.contains(&word));
        is_listing && keyword.is_none()
    })
}
