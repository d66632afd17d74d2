//! The project's targets: their sources, links, properties and consumers.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use regex::regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::Project;
use crate::trace::{Meaning, Step};
use crate::values::condition::{Condition, Logic};
use crate::values::value::{Content, Item, Value};

const SCOPES: [&str; 5] = ["PUBLIC", "PRIVATE", "INTERFACE", "LINK_PUBLIC", "LINK_PRIVATE"];

/// An argument of a command, with the `PUBLIC`, `PRIVATE` or `INTERFACE` that governs it.
#[derive(Clone, Copy)]
pub struct Entry<'p> {
    pub step: &'p Step,
    pub item: &'p Item,
    pub scope: Option<&'static str>,
}

impl Entry<'_> {
    pub fn applies_to_owner(&self) -> bool {
        self.scope != Some("INTERFACE")
    }

    pub fn applies_to_consumers(&self) -> bool {
        !matches!(self.scope, Some("PRIVATE" | "LINK_PRIVATE"))
    }
}

/// One property as a command sets it on targets, sources or a directory.
pub struct Property<'p> {
    pub step: &'p Step,
    /// `TARGET`, `SOURCE` or `DIRECTORY`.
    pub kind: &'static str,
    pub owners: &'p [Item],
    pub name: &'p Item,
    pub values: &'p [Item],
}

/// A library or executable. All branches that make a target of one name make the same `Target`.
#[derive(Default)]
pub struct Target<'p> {
    pub definitions: Vec<&'p Step>,
    pub sources: Vec<Entry<'p>>,
    pub links: Vec<Entry<'p>>,
    pub options: Vec<Entry<'p>>,
    pub features: Vec<Entry<'p>>,
    pub installed: bool,
    /// The commands that export it for other projects.
    pub exports: Vec<&'p Step>,
    /// The keys of the targets that its links may name, each with the position of the link.
    linked: Vec<(usize, String)>,
    /// The keys of the targets that link it directly.
    linked_by: Vec<String>,
    /// Its positions in [`Targets::properties`].
    properties: Vec<usize>,
}

pub struct Targets<'p> {
    by_name: BTreeMap<String, Target<'p>>,
    aliases: BTreeMap<String, String>,
    /// What `link_libraries` has named so far.
    for_directories: Vec<Entry<'p>>,
    pub properties: Vec<Property<'p>>,
    /// For each question that was asked of all targets at once, the addresses of those with a yes.
    answers: RefCell<FxHashMap<&'static str, FxHashSet<usize>>>,
}

/// A name under which equal values meet, known or not.
pub fn target_key(name: &Value) -> String {
    key_of_contents(name.pieces.iter().map(|piece| &piece.content))
}

/// A symbol's part has none of the letters that generator expressions are made with.
fn key_of_contents<'c>(contents: impl IntoIterator<Item = &'c Content>) -> String {
    let part = |content: &Content| match content {
        Content::Text(text) => text.to_string(),
        other => format!("{other:?}").replace([':', ',', ';', '$', '<', '>'], "_"),
    };
    contents.into_iter().map(part).collect()
}

/// The words that a link can come to. It may be part of an expression that spans several links.
fn names_in_expression(text: &str) -> impl Iterator<Item = &str> {
    // A question about a target, or one of its files, brings in none of its usage requirements.
    let word = regex!(
        r"\$<(?:TARGET_(?:EXISTS|FILE|LINKER|OBJECTS|PROPERTY)\w*|CONFIG|BOOL|STREQUAL):[^<>]*|\$<\w*|((?:[^$<>,:]|::)+)"
    );
    word.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

fn is_wrapper(command: &str) -> bool {
    command.contains("_add_") && CONVENTIONS.makes_target.iter().any(|name| name == command)
}

fn makes_built_target(definition: &Step) -> bool {
    !definition.has("IMPORTED") && !definition.has("INTERFACE")
}

/// The arguments from `position` on, each with its scope keyword.
pub fn entries(step: &Step, position: usize) -> impl Iterator<Item = Entry<'_>> {
    let mut scope = None;
    step.items_from(position).iter().filter_map(move |item| {
        let keyword = SCOPES.into_iter().find(|keyword| item.is(keyword));
        scope = keyword.or(scope);
        keyword.is_none().then_some(Entry { step, item, scope })
    })
}

impl<'p> Targets<'p> {
    pub fn of(project: &'p Project) -> Self {
        let mut targets = Self {
            by_name: BTreeMap::new(),
            aliases: BTreeMap::new(),
            for_directories: Vec::new(),
            properties: Vec::new(),
            answers: RefCell::default(),
        };
        for step in project.steps() {
            let name = match step.meaning {
                Meaning::Legacy(Role::Library) => "add_library",
                Meaning::Legacy(Role::Executable) => "add_executable",
                Meaning::Ordinary if is_wrapper(project.name(step)) => "add_library",
                Meaning::Ordinary => project.name(step),
                _ => continue,
            };
            targets.record(project, step, name);
        }
        targets.index_links(&project.logic);
        targets.index_properties();
        targets
    }

    fn index_links(&mut self, logic: &Logic) {
        let mut edges = Vec::new();
        for (key, target) in &self.by_name {
            for (position, link) in target.links.iter().enumerate() {
                let named = self.named_by(link, logic).into_iter();
                edges.extend(named.map(|linked| (key.clone(), position, linked)));
            }
        }
        for (consumer, position, linked) in edges {
            self.by_name.entry(linked.clone()).and_modify(|it| it.linked_by.push(consumer.clone()));
            self.by_name.entry(consumer).and_modify(|it| it.linked.push((position, linked)));
        }
    }

    /// The keys of the targets that a link may bring in: in any of its forms, and under any
    /// generator expression.
    fn named_by(&self, link: &Entry, logic: &Logic) -> Vec<String> {
        let value = &link.item.value;
        let whole = self.key_of(value);
        if self.by_name.contains_key(&whole) {
            return vec![whole];
        }
        let when = logic.and(link.step.when, link.item.when);
        let forms = value.with_defaults(logic).forms(when, logic).unwrap_or_default();
        let texts = forms.iter().map(|form| key_of_contents(&form.contents)).collect_vec();
        let names = texts.iter().flat_map(|text| names_in_expression(text));
        let keys = names.map(|name| self.aliases.get(name).map_or(name, String::as_str));
        keys.filter(|key| self.by_name.contains_key(*key)).unique().map(str::to_owned).collect()
    }

    fn index_properties(&mut self) {
        for (position, property) in self.properties.iter().enumerate() {
            let owners = property.owners.iter().filter(|_| property.kind == "TARGET");
            for key in owners.map(|owner| self.key_of(&owner.value)).unique().collect_vec() {
                self.by_name.entry(key).and_modify(|owner| owner.properties.push(position));
            }
        }
    }

    fn record(&mut self, project: &Project, step: &'p Step, command: &str) {
        let Some(first) = step.items.first() else {
            return;
        };
        match command {
            "add_library" | "add_executable" if step.has("ALIAS") => {
                let aliased = step.items.last().unwrap_or(first);
                self.aliases.insert(target_key(&first.value), target_key(&aliased.value));
            }
            "add_library" | "add_executable" => self.record_definition(project, step, first),
            "link_libraries" => self.for_directories.extend(entries(step, 0)),
            "target_sources" => self.named(project, step, first).sources.extend(entries(step, 1)),
            "target_link_libraries" => {
                self.named(project, step, first).links.extend(entries(step, 1));
            }
            "target_compile_options" => {
                self.named(project, step, first).options.extend(entries(step, 1));
            }
            "target_compile_features" => {
                self.named(project, step, first).features.extend(entries(step, 1));
            }
            "install" | "export" if first.is("TARGETS") => self.record_installation(step, command),
            "set_target_properties" => self.record_pairs(step, "TARGET"),
            "set_source_files_properties" => self.record_pairs(step, "SOURCE"),
            "set_directory_properties" => self.record_pairs(step, "DIRECTORY"),
            "set_property" => self.record_property(project, step, first),
            _ => {}
        }
    }

    fn record_definition(&mut self, project: &Project, step: &'p Step, name: &Item) {
        let reaches_it = |link: &&Entry| {
            project.is_within(step.directory, link.step.directory) && makes_built_target(step)
        };
        let links = self.for_directories.iter().filter(reaches_it).copied().collect_vec();
        let target = self.named(project, step, name);
        target.links.extend(links);
        target.definitions.push(step);
        let sources = step.items[1..].iter().take_while(|item| !item.is("OPTIONS"));
        target.sources.extend(sources.map(|item| Entry { step, item, scope: None }));
    }

    fn record_installation(&mut self, step: &'p Step, command: &str) {
        let export = (command == "export" || step.has("EXPORT")).then_some(step);
        for item in &step.items[1..] {
            if let Some(target) = self.by_name.get_mut(&target_key(&item.value)) {
                target.installed = true;
                target.exports.extend(export);
            }
        }
    }

    fn record_property(&mut self, project: &Project, step: &'p Step, kind: &Item) {
        let kind = ["TARGET", "SOURCE", "DIRECTORY"].into_iter().find(|known| kind.is(known));
        let (Some(kind), Some(at)) = (kind, step.position("PROPERTY")) else { return };
        let Some((name, values)) = step.items_from(at + 1).split_first() else { return };
        let owners = &step.items[1..at];
        self.properties.push(Property { step, kind, owners, name, values });
        let added = || values.iter().map(|item| Entry { step, item, scope: None });
        for owner in owners.iter().filter(|owner| kind == "TARGET" && !owner.is("APPEND")) {
            match name.text().as_deref() {
                Some("SOURCES") => self.named(project, step, owner).sources.extend(added()),
                Some("LINK_LIBRARIES" | "INTERFACE_LINK_LIBRARIES") => {
                    self.named(project, step, owner).links.extend(added());
                }
                _ => {}
            }
        }
    }

    fn record_pairs(&mut self, step: &'p Step, kind: &'static str) {
        let Some(at) = step.position("PROPERTIES") else {
            return;
        };
        for pair in step.items_from(at + 1).chunks(2) {
            self.properties.push(Property {
                step,
                kind,
                owners: &step.items[..at],
                name: &pair[0],
                values: &pair[1..],
            });
        }
    }

    /// A name that differs by configuration is filed under its first form; the others are aliases.
    fn named(&mut self, project: &Project, step: &Step, name: &Item) -> &mut Target<'p> {
        let texts = name.value.texts(step.when, &project.logic).unwrap_or_default();
        let keys =
            std::iter::once(target_key(&name.value)).chain(texts.into_iter().map(|(_, text)| text));
        let keys =
            keys.map(|key| self.aliases.get(&key).cloned().unwrap_or(key)).unique().collect_vec();
        let main =
            keys.iter().find(|key| self.by_name.contains_key(*key)).unwrap_or(&keys[0]).clone();
        for key in keys.into_iter().filter(|key| *key != main && !self.by_name.contains_key(key)) {
            self.aliases.insert(key, main.clone());
        }
        self.by_name.entry(main).or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = &Target<'p>> {
        self.by_name.values().filter(|target| !target.definitions.is_empty())
    }

    fn key_of(&self, name: &Value) -> String {
        let key = target_key(name);
        let key = key
            .strip_prefix("$<BUILD_INTERFACE:")
            .and_then(|key| key.strip_suffix('>'))
            .unwrap_or(&key);
        self.aliases.get(key).map_or(key, String::as_str).to_owned()
    }

    pub fn get(&self, name: &Value) -> Option<&Target<'p>> {
        self.by_name.get(&self.key_of(name))
    }

    /// The target that a command's first argument names.
    pub fn subject_of(&self, step: &Step) -> Option<&Target<'p>> {
        self.get(&step.items.first()?.value)
    }

    /// The target and all that `next` leads to from it, each once.
    fn closure<'t, I: Iterator<Item = &'t Target<'p>>>(
        start: Vec<&'t Target<'p>>,
        next: impl Fn(&'t Target<'p>) -> I,
    ) -> Vec<&'t Target<'p>> {
        let mut seen = FxHashSet::default();
        let (mut found, mut pending) = (Vec::new(), start);
        while let Some(target) = pending.pop() {
            if seen.insert(std::ptr::from_ref(target)) {
                found.push(target);
                pending.extend(next(target));
            }
        }
        found
    }

    fn linked<'t>(
        &'t self,
        target: &'t Target<'p>,
        wanted: fn(&Entry<'p>) -> bool,
    ) -> impl Iterator<Item = &'t Target<'p>> {
        let links = target.linked.iter().filter(move |(at, _)| wanted(&target.links[*at]));
        links.map(|(_, key)| &self.by_name[key])
    }

    /// The targets whose usage requirements may reach `target`.
    pub fn providers<'t>(&'t self, target: &'t Target<'p>) -> Vec<&'t Target<'p>> {
        let direct = self.linked(target, Entry::applies_to_owner).collect();
        Self::closure(direct, |next| self.linked(next, Entry::applies_to_consumers))
    }

    /// The target, and every target that it links, directly or through others.
    pub fn link_closure<'t>(&'t self, target: &'t Target<'p>) -> Vec<&'t Target<'p>> {
        Self::closure(vec![target], |next| self.linked(next, |_| true))
    }

    /// The targets that link `target`, directly or through others.
    pub fn consumers<'t>(&'t self, target: &'t Target<'p>) -> Vec<&'t Target<'p>> {
        let mut found = Self::closure(self.linking(target).collect(), |next| self.linking(next));
        found.retain(|consumer| !consumer.definitions.is_empty());
        found
    }

    fn linking<'t>(&'t self, target: &'t Target<'p>) -> impl Iterator<Item = &'t Target<'p>> {
        target.linked_by.iter().map(|key| &self.by_name[key])
    }

    /// Whether `holds` for any of the [`Self::link_closure`]. That is worked out for all targets
    /// at once and kept under the name `question`, so that a long chain takes linear time.
    pub fn any_linked(
        &self,
        target: &Target,
        question: &'static str,
        holds: impl Fn(&Target<'p>) -> bool,
    ) -> bool {
        self.answer(target, question, || {
            let holders = self.by_name.values().filter(|it| holds(it));
            Self::closure(holders.collect(), |next| self.linking(next))
        })
    }

    /// False only if none of the [`Self::providers`] has compile options for its consumers.
    pub fn may_inherit_options(&self, target: &Target) -> bool {
        self.any_linked(target, "hands on options", |linked| {
            linked.options.iter().any(Entry::applies_to_consumers)
                || self.property(linked, "INTERFACE_COMPILE_OPTIONS").next().is_some()
        })
    }

    /// Like [`Self::any_linked`], for the [`Self::consumers`].
    pub fn any_consumer(
        &self,
        target: &Target,
        question: &'static str,
        holds: impl Fn(&Target<'p>) -> bool,
    ) -> bool {
        self.answer(target, question, || {
            let linked = |next| self.linked(next, |_| true);
            Self::closure(self.all().filter(|it| holds(it)).flat_map(linked).collect(), linked)
        })
    }

    fn answer<'t>(
        &'t self,
        target: &Target,
        question: &'static str,
        with_yes: impl FnOnce() -> Vec<&'t Target<'p>>,
    ) -> bool {
        let address = |target: &Target| std::ptr::from_ref(target).addr();
        if !self.answers.borrow().contains_key(question) {
            let found = with_yes().into_iter().map(address).collect();
            self.answers.borrow_mut().insert(question, found);
        }
        self.answers.borrow()[question].contains(&address(target))
    }

    /// The settings of the property `name` on `target`.
    pub fn property<'t>(
        &'t self,
        target: &'t Target<'p>,
        name: &'t str,
    ) -> impl Iterator<Item = &'t Property<'p>> {
        self.properties_of(target).filter(move |property| property.name.is(name))
    }

    pub fn properties_of<'t>(
        &'t self,
        target: &'t Target<'p>,
    ) -> impl Iterator<Item = &'t Property<'p>> {
        target.properties.iter().map(|&position| &self.properties[position])
    }
}

impl Target<'_> {
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// Whether it compiles anything, unlike an imported or interface library.
    pub fn is_built(&self) -> bool {
        self.definitions.iter().any(|step| makes_built_target(step))
    }

    /// Whether its links are written with keywords, in the configurations of `when`.
    pub fn links_with_keywords(&self, when: Condition, project: &Project) -> bool {
        self.links
            .iter()
            .any(|link| link.scope.is_some() && project.logic.overlap(link.step.when, when))
    }
}
