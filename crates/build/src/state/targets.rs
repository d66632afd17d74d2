//! The commands that make targets and add to them.

use cumigrate_model::Condition;

use super::arguments::{Sections, has, list, split_first, without, words};
use super::properties::{Change, Properties};
use super::{Call, Kind, Owner, State, Target, TargetId};
use crate::space::{Space, When, has_unknown};
use crate::text::Text;

const SCOPES: [&str; 6] =
    ["PRIVATE", "PUBLIC", "INTERFACE", "LINK_PRIVATE", "LINK_PUBLIC", "LINK_INTERFACE_LIBRARIES"];
const KINDS: [(&str, Kind); 6] = [
    ("IMPORTED", Kind::Imported),
    ("STATIC", Kind::Static),
    ("SHARED", Kind::Shared),
    ("MODULE", Kind::Module),
    ("OBJECT", Kind::Object),
    ("INTERFACE", Kind::Interface),
];
pub const SWITCHES: [&str; 3] = ["EXCLUDE_FROM_ALL", "WIN32", "MACOSX_BUNDLE"];

/// A new target takes each from the variable with `CMAKE_` before its name.
const FROM_VARIABLES: [&str; 17] = [
    "C_EXTENSIONS",
    "C_STANDARD",
    "C_VISIBILITY_PRESET",
    "CUDA_ARCHITECTURES",
    "CUDA_EXTENSIONS",
    "CUDA_RESOLVE_DEVICE_SYMBOLS",
    "CUDA_RUNTIME_LIBRARY",
    "CUDA_SEPARABLE_COMPILATION",
    "CUDA_STANDARD",
    "CUDA_VISIBILITY_PRESET",
    "CXX_EXTENSIONS",
    "CXX_STANDARD",
    "CXX_VISIBILITY_PRESET",
    "ENABLE_EXPORTS",
    "INTERPROCEDURAL_OPTIMIZATION",
    "POSITION_INDEPENDENT_CODE",
    "VISIBILITY_INLINES_HIDDEN",
];
/// And each of these from its directory.
const FROM_DIRECTORY: [&str; 6] = [
    "COMPILE_OPTIONS",
    "INCLUDE_DIRECTORIES",
    "LINK_DIRECTORIES",
    "LINK_LIBRARIES",
    "LINK_OPTIONS",
    "SYSTEM_INCLUDE_DIRECTORIES",
];

/// The property that a `target_…` command adds to.
pub fn property_of(command: &str) -> Option<String> {
    let adds = regex::regex!(
        r"^target_(sources|compile_(definitions|features|options)|include_directories|link_(directories|options)|precompile_headers)$"
    );
    Some(adds.captures(command)?[1].to_ascii_uppercase())
}

/// The items of a link, with `debug` and `optimized` as generator expressions.
pub fn link_items(arguments: &[When<Text>], space: &Space) -> Text {
    Text::list(&space.scan(&words(arguments, space), "", |test, word, _, out| {
        match word.map(String::as_str) {
            Some("debug") => *test = "$<CONFIG:Debug>",
            Some("optimized") => *test = "$<NOT:$<CONFIG:Debug>>",
            Some("general") | None => {}
            Some(item) if test.is_empty() => out.push(item.to_owned()),
            Some(item) => out.push(format!("$<{}:{item}>", std::mem::take(test))),
        }
    }))
}

impl<'p> State<'p> {
    pub(super) fn add_target(&mut self, call: &Call<'p>, command: &str) {
        let space = self.space;
        for When { when, value: (name, rest) } in split_first(&call.arguments, call.when, space) {
            if has(&rest, "ALIAS", space) != Condition::NEVER {
                for other in space.only(&words(&without(&rest, &["ALIAS"]), space), when) {
                    let targets = space.only(self.named(&other.value), other.when);
                    self.give_name(&name, targets);
                }
                continue;
            }
            let kind = match command {
                "add_custom_target" => Some(Kind::Custom),
                _ if command.contains("executable") || command.contains("gtest") => {
                    Some(Kind::Executable)
                }
                _ if command.contains("module") => Some(Kind::Module),
                _ => None,
            };
            let keywords: Vec<_> =
                KINDS.iter().map(|it| it.0).chain(SWITCHES).chain(["GLOBAL", "UNKNOWN"]).collect();
            let sources = self.paths(&without(&rest, &keywords), call.step.directory);
            for id in self.make_targets(call, &When::new(when, name), kind, &rest) {
                let target = &mut self.targets[id];
                if target.kind.is_compiled() {
                    target.properties.change(
                        "SOURCES",
                        Change::Append,
                        &sources,
                        Condition::ALWAYS,
                        space,
                    );
                }
                if !command.starts_with("add_") {
                    self.hand_out(call, command, &When::new(when, id));
                }
            }
        }
        if command == "add_custom_target" {
            self.record_effect(call);
        }
    }

    /// One for each kind that the arguments may ask for.
    pub(super) fn make_targets(
        &mut self,
        call: &Call<'p>,
        name: &When<String>,
        kind: Option<Kind>,
        arguments: &[When<Text>],
    ) -> Vec<TargetId> {
        let space = self.space;
        let kinds = space.cases(name.when, |case| {
            let asked = KINDS.iter().find(|(keyword, _)| {
                kind != Some(Kind::Custom) && case.holds(has(arguments, keyword, space))
            });
            asked.map(|it| it.1).or(kind).unwrap_or_else(|| {
                if case.holds(self.reader.is_on_at("BUILD_SHARED_LIBS", call.step)) {
                    Kind::Shared
                } else {
                    Kind::Static
                }
            })
        });
        let exists = space.any(self.named(&name.value).iter().map(|it| it.when));
        if !has_unknown(&name.value) && kinds.iter().all(|it| it.value != Kind::Imported) {
            let cause = format!("there is a target `{}` already", name.value);
            self.stop(call.step, space.and(name.when, exists), &cause);
        }
        let made = kinds.into_iter().map(|When { when, value: kind }| {
            let id = self.targets.len();
            let mut properties = Properties::default();
            if kind.is_compiled() {
                self.directory(call.step).targets.push(id);
                properties = self.initial_properties(call, kind, arguments);
            }
            let (step, signatures) = (call.step, [Condition::NEVER; 2]);
            self.targets.push(Target {
                name: name.value.clone(),
                kind,
                when,
                step,
                properties,
                signatures,
            });
            self.give_name(&name.value, vec![When::new(when, id)]);
            id
        });
        made.collect()
    }

    fn initial_properties(
        &self,
        call: &Call<'p>,
        kind: Kind,
        arguments: &[When<Text>],
    ) -> Properties {
        let directory = &self.directories[&call.step.directory].properties;
        let from_variables = FROM_VARIABLES
            .map(|name| (name, self.reader.variable_at(&format!("CMAKE_{name}"), call.step)));
        let switches =
            SWITCHES.map(|name| (name, Text::under(has(arguments, name, self.space), "ON")));
        let all = (from_variables.into_iter().chain(switches))
            .chain(FROM_DIRECTORY.map(|name| (name, directory.get(name).clone())))
            .chain([("INTERFACE_LINK_LIBRARIES", directory.get("LINK_LIBRARIES").clone())])
            .chain(kind.is_loaded().then(|| ("POSITION_INDEPENDENT_CODE", "ON".into())));
        Properties(
            all.filter(|(_, value)| !value.0.is_empty())
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }

    fn give_name(&mut self, name: &str, targets: Vec<When<TargetId>>) {
        let named = self.named.entry(name.to_owned()).or_default();
        named.extend(targets);
        self.reader
            .targets
            .borrow_mut()
            .insert(name.to_owned(), self.space.any(named.iter().map(|it| it.when)));
    }

    /// The targets that a command names. One that the project does not make may be a package's.
    pub(super) fn existing(&mut self, call: &Call<'p>, name: &When<String>) -> Vec<When<TargetId>> {
        let targets = self.space.only(self.named(&name.value), name.when);
        let when = self.space.unless(name.when, self.space.any(targets.iter().map(|it| it.when)));
        if when != Condition::NEVER {
            self.record_effect(&Call { step: call.step, when, arguments: call.arguments.clone() });
        }
        if has_unknown(&name.value) && self.named(&name.value).is_empty() {
            let command = self.reader.project.name(call.step);
            self.doubt(
                call.step,
                when,
                &format!("only a configure knows which target `{command}` changes"),
            );
        }
        targets
    }

    pub(super) fn extend_target(&mut self, call: &Call<'p>, command: &str) {
        let space = self.space;
        let name = property_of(command).unwrap_or_default();
        if has(&call.arguments, "FILE_SET", space) != Condition::NEVER {
            return self.record_effect(call);
        }
        for When { when, value: (target, rest) } in split_first(&call.arguments, call.when, space) {
            let sections =
                Sections::of(&without(&rest, &["SYSTEM", "BEFORE", "AFTER"]), &SCOPES, space);
            let change = if has(&rest, "BEFORE", space) == Condition::NEVER {
                Change::Append
            } else {
                Change::Prepend
            };
            let is_system = has(&rest, "SYSTEM", space);
            let targets = self.existing(call, &When::new(when, target));
            for (prefix, scope) in [("", "PRIVATE"), ("INTERFACE_", "INTERFACE")] {
                let arguments = sections.behind(&[scope, "PUBLIC"]);
                let value = match name.as_str() {
                    "SOURCES" | "INCLUDE_DIRECTORIES" | "LINK_DIRECTORIES" => {
                        self.paths(&arguments, call.step.directory)
                    }
                    "COMPILE_DEFINITIONS" => {
                        let mut words = words(&arguments, space);
                        for it in &mut words {
                            it.value = it.value.trim_start_matches("-D").to_owned();
                        }
                        Text::list(&words)
                    }
                    _ => list(&arguments, space),
                };
                for target in &targets {
                    let owner = Owner::Target(target.value);
                    self.journal.note(call.step, owner, &[prefix, &name], &value, target.when);
                    let properties = &mut self.targets[target.value].properties;
                    properties.change(
                        &format!("{prefix}{name}"),
                        change,
                        &value,
                        target.when,
                        space,
                    );
                    let when = space.and(target.when, is_system);
                    properties.change(
                        &format!("{prefix}SYSTEM_{name}"),
                        change,
                        &value,
                        when,
                        space,
                    );
                }
            }
        }
    }

    pub(super) fn link_libraries(&mut self, call: &Call<'p>) {
        let space = self.space;
        for When { when, value: (name, rest) } in split_first(&call.arguments, call.when, space) {
            let sections = Sections::of(&rest, &SCOPES, space);
            let items = |scopes: &[&str]| link_items(&sections.behind(scopes), space);
            let own = items(&["", "PUBLIC", "LINK_PUBLIC", "PRIVATE", "LINK_PRIVATE"]);
            let handed_on =
                items(&["", "PUBLIC", "LINK_PUBLIC", "INTERFACE", "LINK_INTERFACE_LIBRARIES"]);
            let private = items(&["PRIVATE", "LINK_PRIVATE"]);
            let private = Text::join([&"$<LINK_ONLY:".into(), &private, &">".into()], "")
                .only(Condition::constant(!private.0.is_empty()), space);
            let signatures = [&[""][..], &SCOPES[..5]].map(|scopes| {
                space.any(
                    space.present(words(&sections.behind(scopes), space)).iter().map(|it| it.when),
                )
            });
            for When { when, value: id } in self.existing(call, &When::new(when, name)) {
                let target = &mut self.targets[id];
                target.properties.change("LINK_LIBRARIES", Change::Append, &own, when, space);
                target.properties.change(
                    "INTERFACE_LINK_LIBRARIES",
                    Change::Append,
                    &handed_on,
                    when,
                    space,
                );
                let is_archive =
                    Condition::constant(matches!(target.kind, Kind::Static | Kind::Object));
                target.properties.change(
                    "INTERFACE_LINK_LIBRARIES",
                    Change::Append,
                    &private,
                    space.and(when, is_archive),
                    space,
                );
                let [plain, keyword] = signatures.map(|it| space.and(it, when));
                let mixes = space.or(
                    space.and(plain, target.signatures[1]),
                    space.and(keyword, target.signatures[0]),
                );
                target.signatures = [
                    space.or(target.signatures[0], plain),
                    space.or(target.signatures[1], keyword),
                ];
                let is_an_error = Condition::constant(call.step.policies >= (3, 0));
                self.stop(
                    call.step,
                    space.and(mixes, is_an_error),
                    "`target_link_libraries` is called both with and without keywords",
                );
            }
        }
    }
}
