//! Properties, and the commands that set and read them by name.

use std::collections::BTreeMap;

use cumigrate_model::Condition;

use super::arguments::{Sections, has, list, split_first, without, words};
use super::{Call, Owner, State};
use crate::space::{Space, When};
use crate::text::Text;

/// The property of a directory that holds what `add_definitions` got beside definitions.
pub const LOOSE_FLAGS: &str = "DEFINITIONS";

#[derive(Clone, Default)]
pub struct Properties(pub BTreeMap<String, Text>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Replace,
    Append,
    Prepend,
    AppendText,
}

impl Properties {
    pub fn get(&self, name: &str) -> &Text {
        static UNSET: Text = Text(Vec::new());
        self.0.get(name).unwrap_or(&UNSET)
    }

    pub fn change(
        &mut self,
        name: &str,
        change: Change,
        value: &Text,
        when: Condition,
        space: &Space,
    ) {
        if when == Condition::NEVER || value.0.is_empty() && !self.0.contains_key(name) {
            return;
        }
        let known = self.0.entry(name.to_owned()).or_default();
        match change {
            Change::Replace => *known = Text::choose(when, value, known, space),
            Change::Append => known.add_element(value, when, space),
            Change::Prepend => *known = Text::join([&value.only(when, space), &*known], ";"),
            Change::AppendText => known.append(value, when, space),
        }
    }

    /// Those that a subdirectory starts with.
    pub(super) fn inherited(&self) -> Self {
        let is_inherited =
            regex::regex!(r"^((SYSTEM_)?INCLUDE_DIRECTORIES|(COMPILE|LINK)_\w+|DEFINITIONS)$");
        let inherited = self.0.iter().filter(|(name, _)| is_inherited.is_match(name));
        Self(inherited.map(|(name, value)| (name.clone(), value.clone())).collect())
    }
}

pub fn is_setter(command: &str) -> bool {
    [
        "set_property",
        "set_target_properties",
        "set_source_files_properties",
        "set_directory_properties",
    ]
    .contains(&command)
}

pub fn is_getter(command: &str) -> bool {
    ["get_property", "get_target_property", "get_source_file_property", "get_directory_property"]
        .contains(&command)
}

impl<'p> State<'p> {
    pub(super) fn set_properties(&mut self, call: &Call<'p>, command: &str) {
        let space = self.space;
        let kind = match command {
            "set_property" => return self.set_property(call),
            "set_target_properties" => "TARGET",
            "set_source_files_properties" => "SOURCE",
            _ => "DIRECTORY",
        };
        let sections = Sections::of(&call.arguments, &["PROPERTIES"], space);
        let pairs = space.scan(
            &sections.behind(&["PROPERTIES"]),
            None,
            |name, argument, case, out| match (name.take(), argument) {
                (Some(name), Some(value)) => out.push((name, value.clone())),
                (None, Some(argument)) => *name = Some(argument.pick(case)),
                (_, None) => {}
            },
        );
        for When { when, value: (name, value) } in space.only(&pairs, call.when) {
            self.change_property(
                call,
                (kind, &sections.behind(&[""])),
                &name,
                (Change::Replace, &value),
                when,
            );
        }
    }

    fn set_property(&mut self, call: &Call<'p>) {
        let space = self.space;
        for When { when, value: (kind, rest) } in split_first(&call.arguments, call.when, space) {
            let change = match ["APPEND", "APPEND_STRING"]
                .map(|it| has(&rest, it, space) != Condition::NEVER)
            {
                [true, _] => Change::Append,
                [_, true] => Change::AppendText,
                _ => Change::Replace,
            };
            let sections =
                Sections::of(&without(&rest, &["APPEND", "APPEND_STRING"]), &["PROPERTY"], space);
            for When { when, value: (name, values) } in
                split_first(&sections.behind(&["PROPERTY"]), when, space)
            {
                let value = match values.as_slice() {
                    [only] => only.value.only(only.when, space),
                    _ => list(&values, space),
                };
                self.change_property(
                    call,
                    (&kind, &sections.behind(&[""])),
                    &name,
                    (change, &value),
                    when,
                );
            }
        }
    }

    fn change_property(
        &mut self,
        call: &Call<'p>,
        (kind, owners): (&str, &[When<Text>]),
        name: &str,
        (change, value): (Change, &Text),
        when: Condition,
    ) {
        let space = self.space;
        // An empty `DEFINE_SYMBOL` is not the same as none.
        let marked = Text::join([value, &Text::default()], ";");
        let value = if name == "DEFINE_SYMBOL" { &marked } else { value };
        let owners = space.only(&words(owners, space), when);
        let own_folder = self.source_folder(call.step.directory);
        let is_here =
            |it: &When<String>| self.absolute(&it.value, call.step.directory) == own_folder;
        match kind {
            "TARGET" => {
                for owner in owners {
                    for target in self.existing(call, &owner) {
                        let owner = Owner::Target(target.value);
                        self.journal.note(call.step, owner, &[name], value, target.when);
                        self.targets[target.value].properties.change(
                            name,
                            change,
                            value,
                            target.when,
                            space,
                        );
                    }
                }
            }
            "SOURCE" if !owners.iter().any(|it| it.value.ends_with("DIRECTORY")) => {
                for owner in owners {
                    let path = self.absolute(&owner.value, call.step.directory);
                    let source = Owner::Source(path.clone());
                    self.journal.note(call.step, source, &[name], value, owner.when);
                    let properties = self.directory(call.step).sources.entry(path).or_default();
                    properties.change(name, change, value, owner.when, space);
                }
            }
            "DIRECTORY" if owners.iter().all(is_here) => {
                self.journal.note(call.step, Owner::Directory, &[name], value, when);
                let directory = self.directory(call.step);
                directory.properties.change(name, change, value, when, space);
                if name == "INCLUDE_DIRECTORIES" && change == Change::Replace {
                    directory.has_toolkit_headers =
                        space.unless(directory.has_toolkit_headers, when);
                }
            }
            "SOURCE" | "DIRECTORY" => {
                self.doubt(call.step, when, "this sets a property in another directory");
            }
            "CACHE" => {}
            _ => self.record_effect(call),
        }
    }

    /// What is read back may differ between the sides although the command does not.
    pub(super) fn read_back(&mut self, call: &Call<'p>, command: &str) {
        let space = self.space;
        let words = words(&call.arguments, space);
        let (mut owners, mut found) = (Vec::new(), Text::default());
        let directory = &self.directories[&call.step.directory];
        if command == "get_directory_property" || words.iter().any(|it| it.value == "DIRECTORY") {
            owners.push(When::always(&directory.properties));
        }
        for word in words.iter().skip(1) {
            let targets = space.only(self.named(&word.value), word.when).into_iter();
            owners.extend(targets.map(|it| When::new(it.when, &self.targets[it.value].properties)));
            let source = directory.sources.get(&self.absolute(&word.value, call.step.directory));
            owners.extend(source.map(|it| When::new(word.when, it)));
        }
        for (owner, name) in itertools::iproduct!(&owners, &words) {
            found.add_element(
                owner.value.get(&name.value),
                space.and(owner.when, name.when),
                space,
            );
        }
        self.reader.read_back.borrow_mut().insert(call.step.id, found);
    }
}
