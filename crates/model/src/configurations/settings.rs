//! The variables that a builder can set, and the values that are worth giving them.

use std::cell::Cell;
use std::collections::BTreeMap;

use cumigrate_rules::inventory;
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxHashSet;

use super::Assignment;
use crate::project::Project;
use crate::trace::{Destination, ReadForm, Step};
use crate::values::value::{Item, Value};

pub const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";
const STANDARD_BUILD_TYPES: [&str; 4] = ["Release", "Debug", "RelWithDebInfo", "MinSizeRel"];

/// Commands that only keep or show a variable, and so neither compute it nor build with it.
const KEEPERS: [&str; 9] = [
    "add_feature_info",
    "cmake_dependent_option",
    "elseif",
    "if",
    "list",
    "mark_as_advanced",
    "message",
    "option",
    "set",
];

pub struct Settings<'p> {
    pub project: &'p Project,
    /// The cache entries that the project declares.
    pub declared: BTreeMap<String, Entry>,
    pub build_types: Vec<String>,
    /// How many conditions have been evaluated with them.
    pub effort: Cell<usize>,
    /// Names that stay as the builder has them.
    fixed: FxHashSet<String>,
    /// Words that a command gets, and may set the variable of.
    results: FxHashSet<String>,
    /// Variables whose text is used, so that `ON` would make no sense.
    texts: FxHashSet<&'p str>,
    package_prefixes: Vec<String>,
}

#[derive(Default)]
pub struct Entry {
    pub is_switch: bool,
    pub default: Value,
    /// From its `STRINGS` property.
    pub choices: Vec<String>,
}

impl<'p> Settings<'p> {
    pub fn of(project: &'p Project, given: &Assignment) -> Self {
        let mut settings = Self {
            project,
            declared: BTreeMap::new(),
            build_types: Vec::new(),
            effort: Cell::new(0),
            fixed: given.keys().cloned().collect(),
            results: FxHashSet::default(),
            texts: FxHashSet::default(),
            package_prefixes: Vec::new(),
        };
        project.script_steps().for_each(|step| settings.read(step));
        settings.build_types = settings.named_build_types();
        settings
    }

    /// Fixes the settings that a migration makes or retires on purpose: those that the first
    /// version does not know, and FindCUDA's own unless every version declares them.
    pub fn keep_shared(all: &mut [Self]) {
        let names = |settings: &Self| -> FxHashSet<String> {
            let reads =
                settings.project.steps().iter().flat_map(|step| &step.reads).map(|it| &*it.name);
            reads
                .chain(settings.declared.keys().map(String::as_str))
                .unique()
                .map(str::to_owned)
                .collect()
        };
        let known = all.first().map(names).unwrap_or_default();
        let made = all.iter().skip(1).flat_map(names).filter(|name| !known.contains(name));
        let retired = inventory::inputs()
            .keys()
            .filter(|name| !all.iter().all(|it| it.declared.contains_key(*name)));
        let fixed = made.chain(retired.cloned()).collect_vec();
        for settings in all {
            settings.fixed.extend(fixed.clone());
        }
    }

    fn read(&mut self, step: &'p Step) {
        let command = self.project.name(step);
        let words = || step.items.iter().filter_map(Item::text);
        for write in step.writes.iter().filter(|it| it.destination == Destination::CacheDefault) {
            if command == "set" || command.ends_with("option") {
                let is_switch = command != "set" || step.has("BOOL");
                let entry = Entry { is_switch, default: write.value.clone(), choices: Vec::new() };
                self.declared.entry(write.name.to_string()).or_insert(entry);
            }
        }
        if command == "set_property"
            && step.has("CACHE")
            && let Some(name) = step.word(1)
        {
            let choices = words().skip_while(|word| word != "STRINGS").skip(1).collect_vec();
            let choices = choices.iter().flat_map(|list| list.split(';')).map(str::to_owned);
            self.declared.entry(name).or_default().choices.extend(choices);
        } else if command == "find_package" {
            self.package_prefixes
                .extend(step.word(0).map(|name| format!("{}_", name.to_uppercase())));
        } else if !KEEPERS.contains(&command)
            && !self.project.is_entered(step)
            && command != "string"
        {
            self.results.extend(words());
        }
        if !["if", "elseif", "message", "option"].contains(&command) {
            let references = step.reads.iter().filter(|read| read.form == ReadForm::Reference);
            self.texts.extend(references.map(|read| &*read.name));
        }
    }

    /// Whether nothing but a builder gives the variable a value.
    pub fn is_open(&self, name: &str) -> bool {
        if name.starts_with("CMAKE_") {
            return name == BUILD_TYPE;
        }
        self.declared.contains_key(name)
            || is_for_builders(name)
                && !(self.results.contains(name)
                    || self
                        .package_prefixes
                        .iter()
                        .any(|it| it != "CUDA_" && name.to_uppercase().starts_with(it)))
    }

    pub fn may_change(&self, name: &str) -> bool {
        regex!(r"^\w[\w-]*$").is_match(name) && self.is_open(name) && !self.fixed.contains(name)
    }

    /// Values to try, given the words that a test compares the variable with, and whether the
    /// test is to hold.
    pub fn candidates(&self, name: &str, words: &[String], is_to_hold: bool) -> Vec<String> {
        if name == BUILD_TYPE {
            return self.build_types.iter().cloned().chain(["Debug".to_owned()]).collect();
        }
        let entry = self.declared.get(name);
        let is_switch = entry.map_or(!self.texts.contains(name), |entry| {
            entry.is_switch
                || entry
                    .default
                    .text()
                    .is_some_and(|it| regex!(r"(?i)^(on|off|true|false|yes|no)$").is_match(&it))
        });
        let choices = entry.iter().flat_map(|entry| entry.choices.clone());
        let numbers = words.iter().filter_map(|word| word.parse::<i64>().ok());
        let near = numbers
            .flat_map(|it| [it.saturating_add(1), it.saturating_sub(1)])
            .map(|it| it.to_string());
        // A word that only has to differ is made up, and `-march=NATIVE` is nobody's build.
        let words = words.iter().filter(|_| is_to_hold || !self.texts.contains(name));
        let spelled =
            words.flat_map(|word| [word.clone(), word.to_lowercase(), word.to_uppercase()]);
        let switched = ["ON", "OFF"].into_iter().filter(|_| is_switch).map(str::to_owned);
        choices.chain(spelled).chain(near).chain(switched).collect()
    }

    /// The standard ones that a script mentions, and the project's own.
    fn named_build_types(&self) -> Vec<String> {
        let named = regex!(
            r#"(?x) (?i:(relwithdebinfo|minsizerel)) | (?:CMAKE_(?:C|CXX|CUDA)|CUDA_NVCC)_FLAGS_([A-Z0-9]+)\b
            | \$<CONFIG:(\w+)> | CMAKE_BUILD_TYPE\}?"?\ +STREQUAL\ +"?(\w+)"#
        );
        let sites = self.project.script_steps().map(|step| self.project.place(step.site)).unique();
        let texts = sites.map(|place| {
            String::from_utf8_lossy(&self.project[place.file].bytes[place.span.range()])
        });
        let names = texts.flat_map(|text| {
            let found = named.captures_iter(&text);
            found
                .filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str().to_owned()))
                .collect_vec()
        });
        let names = self
            .declared
            .get(BUILD_TYPE)
            .into_iter()
            .flat_map(|it| it.choices.clone())
            .chain(names);
        let names = names.map(|name| {
            let standard = STANDARD_BUILD_TYPES.iter().find(|it| it.eq_ignore_ascii_case(&name));
            standard.map_or(name, |it| (*it).to_owned())
        });
        // A name in capitals, from a variable's, comes last, since a test may want the other.
        let names = names.sorted_by_key(|name| *name == name.to_uppercase());
        names
            .filter(|it| !["", "INIT", "Release"].contains(&it.as_str()))
            .unique_by(|it| it.to_lowercase())
            .collect()
    }
}

/// Whether a variable's name leaves it to builders, and is none of CMake's or of a search's.
pub fn is_for_builders(name: &str) -> bool {
    let is_found = regex!(
        r"(?i)_(FOUND|DIRS?|ROOT|HOME|PATH|LIBS|LIBRAR(Y|IES)|EXECUTABLE|VERSION(_\w+)?)$|^(ENV\{|(CMAKE|CPACK|CTEST|HAS|HAVE|PROJECT)_)"
    );
    let is_findcudas =
        inventory::inputs().contains_key(name) || inventory::outputs().contains_key(name);
    !is_findcudas && !is_found.is_match(name) && on_this_platform(name).is_none()
}

impl Project {
    /// The build types that the scripts name, beside Release.
    pub fn named_build_types(&self) -> Vec<String> {
        Settings::of(self, &Assignment::new()).build_types
    }
}

/// What CMake sets on Linux, the one platform where builds are compared.
pub fn on_this_platform(name: &str) -> Option<&'static str> {
    let elsewhere = regex!(
        r"^(CMAKE_HOST_)?(WIN32|WIN64|WINCE|WINDOWS\w*|MSVC\w*|APPLE|IOS|XCODE\w*|ANDROID|CYGWIN|MINGW|MSYS|BORLAND|WATCOM|BSD|QNX|QNXNTO|EMSCRIPTEN)$"
    );
    match name {
        "UNIX" | "LINUX" | "CMAKE_HOST_UNIX" => Some("1"),
        "CMAKE_SYSTEM_NAME" | "CMAKE_HOST_SYSTEM_NAME" => Some("Linux"),
        "CMAKE_CONFIGURATION_TYPES" => Some(""),
        _ => elsewhere.is_match(name).then_some(""),
    }
}
