//! Compares the scripts that CMake generated for `cmake --install`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;

use super::Context;
use super::speller::Speller;
use crate::files;
use crate::judgement::findings::Findings;
use crate::plan::run_path;
use crate::report::{Aspect, Place};
use crate::request::Sides;
use crate::scripts::{self, Command};

pub(super) const SCRIPT: &str = "cmake_install.cmake";

#[derive(Default)]
pub(super) struct Installs {
    /// Each file with its source, permissions and conditions, and each other command.
    rules: BTreeSet<String>,
    /// By installed file.
    run_paths: BTreeMap<String, Vec<PathBuf>>,
    /// The files and folders that are installed.
    pub sources: Vec<PathBuf>,
    /// The files that CMake generated for `install(EXPORT)`, by where they go.
    pub exports: BTreeMap<String, PathBuf>,
    /// Each word of the other commands that may name a file, with the folder that it starts from.
    pub words: Vec<(PathBuf, String)>,
}

pub(super) fn compare(context: &Context, installs: &Sides<Installs>, findings: &mut Findings) {
    let (aspect, Sides { before, after }) = (Aspect::InstallRule, installs);
    findings.compare_sets(aspect, &Place::default(), &before.rules, &after.rules);
    for file in before.run_paths.keys().chain(after.run_paths.keys()) {
        let paths = installs.map(|it| it.run_paths.get(file).map_or(&[][..], Vec::as_slice));
        let paths = context.run_paths(paths, true);
        let paths = paths.map(|all| all.iter().map(|it| format!("run path {it}")).collect_vec());
        let place = Place { source: Some(file.clone()), ..Place::default() };
        findings.compare_lists(aspect, &place, &paths.before, &paths.after);
    }
}

impl Installs {
    pub fn read(speller: &Speller) -> Self {
        let mut installs = Self::default();
        installs.read_script(&speller.plan.folders.build.join(SCRIPT), speller, &mut 0);
        installs
    }

    /// `count` is the number of files that were installed before.
    fn read_script(&mut self, script: &Path, speller: &Speller, count: &mut usize) {
        let text = files::read_text(script).unwrap_or_default();
        let text = text.replace("$ENV{DESTDIR}", "").replace("${CMAKE_INSTALL_PREFIX}", "<prefix>");
        // Policy CMP0095 only changes how this is written.
        let commands = scripts::parse(text.replace("\\$ORIGIN", "$ORIGIN").as_bytes());
        for (around, command) in scripts::in_blocks(&commands) {
            let first = command.arguments.first().map_or("", String::as_str);
            let file = || subject(command, &around);
            match (command.name.as_str(), first) {
                ("include", inner) if inner.ends_with(SCRIPT) && Path::new(inner) != script => {
                    self.read_script(inner.as_ref(), speller, count);
                }
                ("file", "INSTALL") => {
                    *count += self.add_files(command, &conditions(&around), speller);
                }
                ("file", "RPATH_CHECK" | "RPATH_SET" | "RPATH_CHANGE") => {
                    let list = command.arguments.last().map_or("", String::as_str);
                    let paths = list.split(':').filter(|path| !path.is_empty());
                    self.run_paths.insert(file(), paths.map(run_path).collect());
                }
                _ if is_routine(command, &around) => {}
                _ => {
                    let rule =
                        format!("{}{}, after {count} files", command.text(), conditions(&around));
                    self.rules.insert(speller.text(&rule));
                    let folder = script.with_file_name("");
                    self.words
                        .extend(command.arguments.iter().map(|it| (folder.clone(), it.clone())));
                }
            }
        }
    }

    /// Takes `file(INSTALL DESTINATION folder option... FILES file... option...)`.
    fn add_files(&mut self, command: &Command, conditions: &str, speller: &Speller) -> usize {
        let folder = Path::new(command.after("DESTINATION").next().map_or("", String::as_str));
        let is_path = |word: &&String| Path::new(word).is_absolute();
        let sources = command.after("FILES").take_while(is_path).collect_vec();
        let options =
            command.arguments.iter().skip(3).filter(|it| *it != "FILES" && !sources.contains(it));
        let options = speller.text(&options.format(" ").to_string());
        for source in &sources {
            // A folder's name with a slash stands for what is in it.
            let name = if source.ends_with('/') { "" } else { files::name(source.as_ref()) };
            let name = command.after("RENAME").next().map_or(name, String::as_str);
            let target = speller.text(&files::absolute(folder, name).to_string_lossy());
            let mut from = speller.spell(source, folder);
            // Its folder is named by a hash of the destination, which may lie in the copy.
            if source.contains("/CMakeFiles/Export/") {
                "an export".clone_into(&mut from);
                self.exports.insert(target.clone(), source.into());
            }
            self.rules.insert(format!("{target} from {from} ({options}){conditions}"));
            self.sources.push(files::real(source.as_ref()));
        }
        sources.len()
    }
}

/// The file that a command changes, which a loop around it may name.
fn subject(command: &Command, around: &[&Command]) -> String {
    let looped =
        around.iter().find(|head| head.name == "foreach").and_then(|it| it.arguments.get(1));
    looped.or(command.after("FILE").next()).cloned().unwrap_or_default()
}

/// The component, the build types, and any test of the project's own.
fn conditions(around: &[&Command]) -> String {
    let component = regex!(r"CMAKE_INSTALL_COMPONENT(?:\}x)? STREQUAL x?(.*?)x?( OR NOT \w+)?\)");
    let each = around.iter().map(|head| head.text()).map(|text| match component.captures(&text) {
        Some(found) if &found[1] == "Unspecified" && found.get(2).is_some() => String::new(),
        Some(found) if found.get(2).is_some() => format!(" in component {}", &found[1]),
        Some(found) => format!(" only in component {}", &found[1]),
        None => format!(" under {text}"),
    });
    each.collect()
}

/// What CMake writes into every script, or with every rule of a kind, and the cache decides.
fn is_routine(command: &Command, around: &[&Command]) -> bool {
    let own_variable = regex!(
        r"(?x) \b(?: CMAKE_INSTALL_MANIFEST\w* | CMAKE_INST_COMP_HASH
        | CMAKE_ABSOLUTE_DESTINATION_FILES | (?i:(?:_cmake_)?export_file_changed) )\b"
    );
    let own_test = regex!(
        r"(?x) ^if\( (?: NOT\ DEFINED\ CMAKE_\w+ | (?:NOT\ )?CMAKE_INSTALL_(?:DO_STRIP|LOCAL_ONLY|COMPONENT)
        | CMAKE_\w+_ON_ABSOLUTE_INSTALL_DESTINATION | (?i:(?:_cmake_)?export_file_changed) ) \)$"
    );
    let text = command.text();
    own_variable.is_match(&text)
        || text.starts_with("string(REGEX REPLACE /$  CMAKE_INSTALL_PREFIX")
        || text.starts_with("file(RPATH_REMOVE")
        || text.contains("install-cxx-module-bmi")
        || around.iter().any(|head| own_test.is_match(&head.text()))
}
