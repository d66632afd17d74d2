//! Compares the CMake scripts that a build hands to its users: exports and package files.
//!
//! They may name the toolkit's parts as `CUDA::` targets where they had paths, if the package then
//! finds those targets, and only then.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cumigrate_rules::inventory;
use itertools::Itertools;
use regex::{Captures, regex};

use super::contents::compare_lines;
use super::{Context, ament, is_companion};
use crate::files;
use crate::judgement::findings::Findings;
use crate::report::{Aspect, Intended, Place, Side};
use crate::request::Sides;
use crate::scripts::{self, Command};

const HEADERS: &str = "<the toolkit's headers>";

/// What the scripts of one side ask of a project that uses them.
#[derive(Default)]
struct Demands {
    is_a_package: bool,
    search: Search,
    least_version: Option<String>,
    names_targets: bool,
}

/// How a package looks for the toolkit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Search {
    #[default]
    None,
    Optional,
    Required,
}

pub(super) fn is_package_file(path: &Path) -> bool {
    files::name(path).to_ascii_lowercase().contains("config.cmake")
        && !files::name(path).starts_with("CPack")
}

/// The items of each property, by the name of the export, the target and the property.
type Properties = BTreeMap<[String; 3], Vec<String>>;

pub(super) fn compare(
    context: &Context,
    scripts: &[Sides<PathBuf>],
    is_installed: bool,
    findings: &mut Findings,
) {
    let loads_findcuda = |side| {
        let mut all = scripts.iter().flat_map(|paths| scripts::commands(paths.get(side)));
        all.any(|command| sought(&command) == Some("CUDA"))
    };
    let reader = |side| Reader {
        context,
        side,
        has_lost_findcuda: loads_findcuda(Side::Before) && !loads_findcuda(side),
        demands: Demands::default(),
        properties: Properties::new(),
        imply_headers: BTreeSet::new(),
    };
    let (mut before, mut after) = (reader(Side::Before), reader(Side::After));
    let mut turns_to_toolkit = false;
    // ament's file of dependencies comes before that of libraries.
    for paths in
        scripts.iter().sorted_by_key(|paths| files::name(&paths.before).contains("_libraries"))
    {
        let text = files::read_text(&paths.before).unwrap_or_default();
        if text.contains("# Generated CMake target import file") {
            before.read_export(&paths.before);
            after.read_export(&paths.after);
        } else {
            let place =
                Place { source: Some(files::name(&paths.before).to_owned()), ..Place::default() };
            let aspect = if is_package_file(&paths.before) {
                Aspect::Package
            } else {
                Aspect::GeneratedFile
            };
            let (old, mut new) = (before.commands(&paths.before), after.commands(&paths.after));
            for (old, new) in old.iter().zip(&mut new).filter(|_| ament::is_export(&paths.before)) {
                let is_turning = ament::turns_to_toolkit(old, new);
                turns_to_toolkit |= is_turning;
                if is_turning || turns_to_toolkit && ament::adds_runtime(old, new) {
                    new.clone_from(old);
                    findings.intended.insert(Intended::AmentDependency);
                }
            }
            compare_lines(aspect, &place, &old, &new, usize::MAX, findings);
        }
    }
    for target in before.imply_headers.difference(&after.imply_headers) {
        let place = Place { target: Some(target.clone()), ..Place::default() };
        findings.lost(Aspect::Package, &place, HEADERS);
    }
    let [old, new] =
        [before.properties, after.properties].map(|it| settle(it, &after.imply_headers));
    for key @ [export, target, _] in old.keys().chain(new.keys()) {
        let place = Place {
            target: Some(target.clone()),
            source: Some(files::name(export.as_ref()).to_owned()),
            symbol: None,
        };
        let [old, new] = [&old, &new].map(|it| it.get(key).map_or(&[][..], Vec::as_slice));
        findings.compare_lists(Aspect::Package, &place, old, new);
    }
    // A package file that is not installed, and has no export beside it, has no users.
    if is_installed || !new.is_empty() {
        compare_demands(&Sides { before: before.demands, after: after.demands }, findings);
    }
}

/// Takes out what a `CUDA::` target implies.
fn settle(mut all: Properties, imply_headers: &BTreeSet<String>) -> Properties {
    for ([_, target, _], items) in &mut all {
        items.retain(|item| !(imply_headers.contains(target) && item.ends_with(HEADERS)));
        // CMake does not mark a path as private, since a path hands nothing on.
        for item in items.iter_mut() {
            *item = regex!(r"\$<LINK_ONLY:(CUDA::\w+)>").replace(item, "$1").into_owned();
        }
        *items = items.drain(..).unique().collect();
    }
    all
}

fn compare_demands(Sides { before, after }: &Sides<Demands>, findings: &mut Findings) {
    let lacks_targets =
        |it: &Demands| it.is_a_package && it.names_targets && it.search == Search::None;
    let (aspect, place) = (Aspect::Package, Place::default());
    if before.search != Search::None && after.search == Search::None {
        findings.lost(aspect, &place, "search for the toolkit");
    } else if lacks_targets(after) && !lacks_targets(before) {
        findings.gained(aspect, &place, "use of CUDA:: targets that it does not find");
    } else if after.search == Search::Required
        && before.search != Search::Required
        && (before.search != Search::None || !after.names_targets)
    {
        findings.gained(aspect, &place, "demand that all its users have the toolkit");
    } else if after.names_targets && !before.names_targets {
        findings.intended.insert(Intended::PackageNeedsToolkit);
    }
    if before.search != Search::None && after.search != Search::None {
        findings.changed(aspect, &place, before.least_version.clone(), after.least_version.clone());
    }
}

/// The package that a command looks for.
fn sought(command: &Command) -> Option<&str> {
    let is_search = ["find_package", "find_dependency"].contains(&command.name.as_str());
    command.arguments.first().filter(|_| is_search).map(String::as_str)
}

struct Reader<'a> {
    context: &'a Context<'a>,
    side: Side,
    /// Whether the package no longer loads FindCUDA, whose results are then empty at its users'.
    has_lost_findcuda: bool,
    demands: Demands,
    properties: Properties,
    /// The targets that hand on a `CUDA::` target, and with it the toolkit's headers.
    imply_headers: BTreeSet<String>,
}

impl Reader<'_> {
    /// Of a file that CMake generated for an export, only the targets and their properties count.
    /// The code around them depends on the features used.
    fn read_export(&mut self, script: &Path) {
        self.demands.is_a_package |= is_package_file(script);
        let plan = self.context.plans.get(self.side);
        // The properties for one build type have a file of their own.
        let build_type = if plan.model.build_type.is_empty() {
            "noconfig".to_owned()
        } else {
            plan.model.build_type.to_lowercase()
        };
        let export = plan.folders.label(script).replace(&format!("-{build_type}.cmake"), ".cmake");
        let export = regex!(r"/Export/.*/").replace(&export, "/Export/").into_owned();
        for command in scripts::commands(script) {
            let settings = match (command.name.as_str(), command.arguments.as_slice()) {
                ("add_library" | "add_executable" | "target_sources", [target, rest @ ..]) => {
                    vec![(target, command.name.as_str(), self.items(rest).join(" "))]
                }
                ("set_target_properties", [target, _, pairs @ ..]) => pairs
                    .iter()
                    .tuples()
                    .map(|(key, value)| (target, key.as_str(), value.clone()))
                    .collect(),
                ("set_property", [_, target, ..]) => {
                    let mut words = command.after("PROPERTY");
                    words
                        .next()
                        .map(|key| (target, key.as_str(), words.join(";")))
                        .into_iter()
                        .collect()
                }
                ("find_dependency", words @ [package, ..]) if !self.note_search(&command, &[]) => {
                    vec![(package, "find_dependency", words.join(" "))]
                }
                _ => Vec::new(),
            };
            for (target, key, value) in settings {
                // Policy CMP0022 only changes the name.
                let key = if key.starts_with("IMPORTED_LINK_INTERFACE_LIBRARIES") {
                    "INTERFACE_LINK_LIBRARIES"
                } else {
                    key
                };
                if key == "INTERFACE_LINK_LIBRARIES"
                    && value.split(';').any(|it| it.starts_with("CUDA::"))
                {
                    self.imply_headers.insert(target.clone());
                }
                let items =
                    self.property(key, &value).into_iter().map(|item| format!("{key} {item}"));
                self.properties
                    .entry([export.clone(), target.clone(), key.to_owned()])
                    .or_default()
                    .extend(items);
            }
        }
    }

    fn property(&mut self, key: &str, value: &str) -> Vec<String> {
        let mut items = self.items(&[without_host_guards(&value.replace("\\$", "$"))]);
        if key.starts_with("IMPORTED_LINK_INTERFACE_LANGUAGES") {
            // nvcc's objects are C++ to a user without the CUDA language, as they were before.
            items.retain(|language| !["CUDA", "CXX"].contains(&language.as_str()));
        }
        if key.starts_with("INTERFACE_COMPILE_DEFINITIONS")
            || key.starts_with("INTERFACE_COMPILE_FEATURES")
        {
            items.sort();
        }
        if key.contains("LINK") {
            // The toolkit's libraries keep to their own names, so their place does not count.
            items.sort_by_key(|item| item.contains("CUDA::").then(|| item.clone()));
        }
        items
    }

    /// Each command with the blocks around it, but for those that look for the toolkit.
    fn commands(&mut self, script: &Path) -> Vec<String> {
        self.demands.is_a_package |= is_package_file(script);
        let commands = scripts::commands(script);
        let mut lines = Vec::new();
        for (around, command) in scripts::in_blocks(&commands) {
            if !self.note_search(command, &around)
                && command.text() != "include(CMakeFindDependencyMacro)"
            {
                let all = around.iter().copied().chain([command]);
                let mut all = all.map(|it| {
                    format!("{}({})", it.name, scripts::words(self.items(&it.arguments)))
                });
                lines.push(all.join(" "));
            }
        }
        lines
    }

    /// Says whether the command looks for the toolkit.
    fn note_search(&mut self, command: &Command, around: &[&Command]) -> bool {
        let is_search = matches!(sought(command), Some("CUDA" | "CUDAToolkit"));
        let is_off =
            |head: &&Command| regex!(r"(?i)^if\((|0|off|no|false)\)$").is_match(&head.text());
        if is_search && !around.last().is_some_and(is_off) {
            let is_required = command.name == "find_dependency"
                || command.arguments.iter().any(|it| it == "REQUIRED");
            let search = if is_required { Search::Required } else { Search::Optional };
            self.demands.search = self.demands.search.max(search);
            if let Some(version) =
                command.arguments.get(1).filter(|it| it.starts_with(char::is_numeric))
            {
                let version = version.trim_end_matches(".0");
                self.demands.least_version = Some(format!("demand for CUDA {version}"));
            }
        }
        is_search
    }

    /// The elements of lists, with the toolkit's parts under one name each.
    fn items(&mut self, lists: &[String]) -> Vec<String> {
        let speller = self.context.spellers.get(self.side);
        self.demands.names_targets |= lists.iter().any(|list| list.contains("CUDA::"));
        let lists = lists
            .iter()
            .map(|list| speller.text(&with_modern_names(list, self.has_lost_findcuda)))
            .collect_vec();
        let items = lists.iter().flat_map(|list| list.split(';')).map(|item| {
            let inner = item.strip_prefix("$<LINK_ONLY:").and_then(|rest| rest.strip_suffix('>'));
            (inner.is_some(), self.name_of(inner.unwrap_or(item)))
        });
        let mut items = items.filter(|(_, name)| !name.is_empty()).collect_vec();

        let libraries = items.iter().filter_map(|(_, name)| name.strip_prefix("CUDA::"));
        let libraries =
            libraries.filter(|it| it.ends_with("_static")).map(str::to_owned).collect_vec();
        let library_name = regex!(r"^(?:-l?|CUDA::|.*/lib)?(\w+)(?:\.a|\.so)?$");
        items.retain(|(_, name)| {
            let name = if name == "Threads::Threads" { "pthread" } else { name };
            !library_name.captures(name).is_some_and(|found| is_companion(&found[1], &libraries))
        });
        let items =
            items.into_iter().map(
                |(is_for_links, name)| {
                    if is_for_links { format!("$<LINK_ONLY:{name}>") } else { name }
                },
            );
        let mut items = items.collect_vec();
        let mut seen = Vec::new();
        items.retain(|item| {
            let is_repeat = seen.contains(item);
            seen.extend((item.contains("CUDA::") || item == HEADERS).then(|| item.clone()));
            !is_repeat
        });
        items
    }

    fn name_of(&self, item: &str) -> String {
        let (path, toolkit) = (Path::new(item), self.context.toolkit);
        let library = regex!(r"/lib(\w+)\.(?:a|so[.\d]*)$")
            .captures(item)
            .map(|found| found.extract::<1>().1[0]);
        match library.filter(|name| toolkit.holds_library(name)) {
            Some("cuda") => "CUDA::cuda_driver".to_owned(),
            Some(name) => format!("CUDA::{name}"),
            None if toolkit.include_folders.iter().any(|folder| folder == path) => {
                HEADERS.to_owned()
            }
            None => item.to_owned(),
        }
    }
}

/// Puts FindCUDAToolkit's names for the results of FindCUDA that a package reads at its users'.
fn with_modern_names(text: &str, are_empty: bool) -> String {
    let modern = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        match inventory::outputs().get(name).map(|it| (&it.variable, &it.libraries, &it.modern)) {
            Some(_) if are_empty => format!("<{name}, which nothing sets>"),
            Some((Some(variable), ..)) => found[0].replace(name, variable),
            Some((_, Some(names), _)) if found.get(1).is_some() => {
                names.iter().map(|it| format!("CUDA::{it}")).join(";")
            }
            Some((_, Some(names), _)) => {
                names.iter().take(1).map(|it| format!("TARGET;CUDA::{it}")).join("")
            }
            Some((.., modern)) if name.starts_with("CUDA_VERSION") => modern.clone(),
            _ => found[0].to_owned(),
        }
    };
    regex!(r"\$\{(CUDA_\w+)\}|^(CUDA_\w+)$").replace_all(text, modern).into_owned()
}

/// Users in C and C++ get the same with a guard that keeps an option from nvcc as without it.
fn without_host_guards(value: &str) -> String {
    let token = regex!(
        r"(\$<\$<(?:COMPILE_LANGUAGE:(?:C,CXX|CXX,C)|NOT:\$<COMPILE_LANGUAGE:CUDA>)>:)|\$<|>"
    );
    // For each expression that is open, whether it is a guard.
    let mut open = Vec::new();
    let kept = token.replace_all(value, |found: &regex::Captures| {
        let is_guard = if &found[0] == ">" {
            open.pop() == Some(true)
        } else {
            open.push(found.get(1).is_some());
            found.get(1).is_some()
        };
        if is_guard { String::new() } else { found[0].to_owned() }
    });
    kept.into_owned()
}

#[cfg(test)]
mod tests {
    use super::without_host_guards;

    #[test]
    fn a_guard_may_hold_other_expressions() {
        let guarded = "-g;$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:$<$<CONFIG:Debug>:-O0>;-Wall>;-DA=a>b";
        assert_eq!(without_host_guards(guarded), "-g;$<$<CONFIG:Debug>:-O0>;-Wall;-DA=a>b");
        let for_nvcc = "$<$<COMPILE_LANGUAGE:CUDA>:-G>";
        assert_eq!(without_host_guards(for_nvcc), for_nvcc);
    }
}
