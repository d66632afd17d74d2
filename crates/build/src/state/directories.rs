//! The commands that act on a whole directory.

use cumigrate_model::Condition;
use cumigrate_rules::conventions::CONVENTIONS;

use super::arguments::{has, list, without, words};
use super::properties::{Change, LOOSE_FLAGS};
use super::targets::link_items;
use super::{Call, Owner, State};
use crate::space::{When, Words, is_lone_unknown};
use crate::text::{Quoting, Text};

pub fn is_for_directory(command: &str) -> bool {
    regex::regex!(r"^(include_directories|link_(directories|libraries)|(add|remove)_definitions|add_(compile_definitions|compile_options|link_options))$")
        .is_match(command)
}

impl<'p> State<'p> {
    pub(super) fn extend_directory(&mut self, call: &Call<'p>, command: &str) {
        let space = self.space;
        let (name, value) = match command {
            "include_directories" => return self.include_directories(call),
            "add_definitions" => return self.add_definitions(call),
            "remove_definitions" => return self.remove_definitions(call),
            "link_directories" => {
                let folders = without(&call.arguments, &["BEFORE", "AFTER"]);
                ("LINK_DIRECTORIES", self.paths(&folders, call.step.directory))
            }
            "link_libraries" => ("LINK_LIBRARIES", link_items(&call.arguments, space)),
            "add_compile_definitions" => ("COMPILE_DEFINITIONS", list(&call.arguments, space)),
            "add_compile_options" => ("COMPILE_OPTIONS", list(&call.arguments, space)),
            _ => ("LINK_OPTIONS", list(&call.arguments, space)),
        };
        self.journal.note(call.step, Owner::Directory, &[name], &value, call.when);
        self.directory(call.step).properties.change(name, Change::Append, &value, call.when, space);
    }

    fn include_directories(&mut self, call: &Call<'p>) {
        let space = self.space;
        let folders = self
            .paths(&without(&call.arguments, &["BEFORE", "AFTER", "SYSTEM"]), call.step.directory);
        let by_default = self.reader.is_on_at("CMAKE_INCLUDE_DIRECTORIES_BEFORE", call.step);
        let [before, after, system] =
            ["BEFORE", "AFTER", "SYSTEM"].map(|it| has(&call.arguments, it, space));
        let is_first = space.or(before, space.unless(by_default, after));
        self.add_folders(call, "INCLUDE_DIRECTORIES", Change::Prepend, &folders, is_first);
        self.add_folders(
            call,
            "INCLUDE_DIRECTORIES",
            Change::Append,
            &folders,
            space.not(is_first),
        );
        self.add_folders(call, "SYSTEM_INCLUDE_DIRECTORIES", Change::Append, &folders, system);
    }

    /// They also reach the targets that the directory has made already.
    pub(super) fn add_folders(
        &mut self,
        call: &Call<'p>,
        name: &str,
        change: Change,
        folders: &Text,
        when: Condition,
    ) {
        let (space, when) = (self.space, self.space.and(call.when, when));
        if when == Condition::NEVER {
            return;
        }
        self.journal.note(call.step, Owner::Directory, &[name], folders, when);
        self.directory(call.step).properties.change(name, change, folders, when, space);
        for id in self.directory(call.step).targets.clone() {
            self.targets[id].properties.change(name, change, folders, when, space);
        }
    }

    /// The arguments that CMake takes for definitions, without their `-D`, and the others.
    fn sort_definitions(&self, call: &Call<'p>) -> [Words; 2] {
        let space = self.space;
        let is_definition = regex::regex!(
            r"(?s)^[-/]D[A-Za-z_\x{F0000}-\x{10FFFF}][\w\x{F0000}-\x{10FFFF}]*(=.*)?$"
        );
        let (mut definitions, mut others) = (Words::new(), Words::new());
        for When { when, value } in words(&call.arguments, space) {
            let (is_one, definition) = if is_lone_unknown(&value) {
                let name = space.spell(&value);
                let is_named_so =
                    CONVENTIONS.definitions.is_match(name.trim_matches(['$', '{', '}']));
                (
                    if is_named_so {
                        Condition::ALWAYS
                    } else {
                        space.test("MATCHES", &value, "^[-/]D")
                    },
                    value.as_str(),
                )
            } else {
                (
                    Condition::constant(is_definition.is_match(&value)),
                    value.get(2..).unwrap_or_default(),
                )
            };
            definitions.push(When::new(space.and(when, is_one), definition.to_owned()));
            others.push(When::new(space.unless(when, is_one), value));
        }
        [definitions, others]
    }

    fn add_definitions(&mut self, call: &Call<'p>) {
        let space = self.space;
        for (name, words) in
            ["COMPILE_DEFINITIONS", LOOSE_FLAGS].into_iter().zip(self.sort_definitions(call))
        {
            let value = Text::list(&words);
            self.journal.note(call.step, Owner::Directory, &[name], &value, call.when);
            self.directory(call.step).properties.change(
                name,
                Change::Append,
                &value,
                call.when,
                space,
            );
        }
    }

    fn remove_definitions(&mut self, call: &Call<'p>) {
        let space = self.space;
        for (name, removed) in
            ["COMPILE_DEFINITIONS", LOOSE_FLAGS].into_iter().zip(self.sort_definitions(call))
        {
            let properties = &mut self.directory(call.step).properties;
            let mut kept = properties.get(name).split(Quoting::List, space);
            for word in &mut kept {
                word.when =
                    space.unless(word.when, space.wherever(&removed, |it| *it == word.value));
            }
            properties.change(name, Change::Replace, &Text::list(&kept), call.when, space);
        }
    }
}
