//! Generates a build's commands from its targets, as CMake does once the scripts have run.

mod findcuda;
mod hazards;
mod language;
mod lines;
mod links;
mod objects;
mod origins;
mod settings;
mod usage;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use cumigrate_model::{Condition, Step};
use cumigrate_options::Format;
use rustc_hash::FxHashMap;

use crate::read::surroundings::BUILD_TYPE;
use crate::space::{Space, When, Words};
use crate::state::{Effect, Kind, State, Stop, TargetId};
use crate::text::{Purpose, Text};
use usage::Links;

pub use language::STANDARD_BEFORE_OPTIONS;
pub use lines::are_rivals;
pub use objects::Object;
pub use origins::{Inspection, Origin};
pub use settings::{Aspect, Settings};

/// What a command is known by on both sides. Object libraries are no part of it, since a migration
/// adds them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The target is the one that the result ends up in.
    Compile {
        source: String,
        target: Option<String>,
        format: Format,
        by_nvcc: bool,
    },
    DeviceLink(String),
    Link(String),
    /// The properties of a target that no command accounts for.
    Target(String),
}

#[derive(Clone)]
pub struct Command<'p> {
    pub settings: Rc<Settings>,
    /// The step that makes its target, or that hands its source to FindCUDA.
    pub step: &'p Step,
}

/// What a project builds, in every configuration.
pub struct Build<'p> {
    pub commands: BTreeMap<Subject, Vec<When<Command<'p>>>>,
    /// For each link, the sources whose objects it takes, with whether nvcc compiles them.
    pub linked_sources: FxHashMap<String, Vec<When<(String, bool)>>>,
    /// Where the build type is `MinSizeRel`.
    pub is_minimal: Condition,
    pub effects: Vec<Effect<'p>>,
    pub stops: Vec<Stop<'p>>,
    pub doubts: Vec<Stop<'p>>,
}

type Objects<'p> = Rc<[When<Object<'p>>]>;

struct Generator<'s, 'p> {
    state: &'s State<'p>,
    space: &'p Space,
    build_type: Text,
    build_types: Words,
    objects: RefCell<FxHashMap<TargetId, Objects<'p>>>,
    wrapped: RefCell<FxHashMap<String, Objects<'p>>>,
    /// Where each list of generated files, and each object library, ends up in another target.
    consumed: RefCell<FxHashMap<String, Condition>>,
    links: RefCell<FxHashMap<(TargetId, &'static str, Purpose), Links>>,
    handed_on: RefCell<FxHashMap<(TargetId, String), Links>>,
    depth: Cell<usize>,
}

impl<'p> Build<'p> {
    pub fn generate(state: State<'p>) -> Self {
        let (space, generator) = (state.space, Generator::new(&state));
        let (commands, linked_sources, effects, stops, doubts) = Default::default();
        let is_minimal =
            space.wherever(&generator.build_types, |it| it.eq_ignore_ascii_case("MinSizeRel"));
        let mut build = Self { commands, linked_sources, is_minimal, effects, stops, doubts };
        for id in (0..state.targets.len()).take_while(|_| !space.is_cut_short()) {
            generator.add_target(id, &mut build);
        }
        generator.add_loose_objects(&mut build);
        generator.add_hazards(&mut build);
        build.effects = state.effects;
        build.stops.splice(..0, state.stops);
        build.doubts.splice(..0, state.doubts);
        build
    }

    fn add(&mut self, subject: Subject, when: Condition, settings: Rc<Settings>, step: &'p Step) {
        if when != Condition::NEVER {
            self.commands
                .entry(subject)
                .or_default()
                .push(When::new(when, Command { settings, step }));
        }
    }

    fn add_objects(&mut self, objects: Vec<When<Object<'p>>>, target: Option<&String>) {
        for When { when, value: Object { source, format, language, settings, step, .. } } in objects
        {
            let target = target.filter(|_| !format.is_device_only()).cloned();
            let by_nvcc = !["C", "CXX"].contains(&language);
            self.add(Subject::Compile { source, target, format, by_nvcc }, when, settings, step);
        }
    }
}

impl<'s, 'p> Generator<'s, 'p> {
    fn new(state: &'s State<'p>) -> Self {
        let (space, project) = (state.space, state.reader.project);
        let build_type =
            state.reader.variable(BUILD_TYPE, project[project.top()].end, Condition::ALWAYS);
        let build_types = build_type.forms(Condition::ALWAYS, space);
        let (objects, wrapped, consumed, links, handed_on, depth) = Default::default();
        Self {
            state,
            space,
            build_type,
            build_types,
            objects,
            wrapped,
            consumed,
            links,
            handed_on,
            depth,
        }
    }

    /// The text for the build type. `text_of` gets a suffix such as `_DEBUG`.
    fn for_build_type(&self, text_of: impl Fn(&str) -> Text) -> Text {
        let mut all = Text::default();
        for When { when, value } in self.build_types.iter().filter(|it| !it.value.is_empty()) {
            all.append(&text_of(&format!("_{}", value.to_ascii_uppercase())), *when, self.space);
        }
        all
    }

    fn add_target(&self, id: TargetId, build: &mut Build<'p>) {
        let (space, target) = (self.space, &self.state.targets[id]);
        let name = || target.name.clone();
        if target.kind == Kind::Object {
            return;
        }
        build.add(
            Subject::Target(name()),
            target.when,
            Rc::new(self.other_properties(id)),
            target.step,
        );
        if !target.kind.is_compiled() {
            return;
        }
        build.add_objects(space.only(&self.objects(id), target.when), Some(&target.name));
        let calls = self.state.wrappings.get(&self.state.reader.generated(target.step.id));
        let device_links = calls
            .into_iter()
            .flatten()
            .map(|it| self.wrapped_device_link(it))
            .chain([self.device_link(id)]);
        for When { when, value } in device_links {
            build.add(
                Subject::DeviceLink(name()),
                space.and(when, target.when),
                Rc::new(value),
                target.step,
            );
        }
        if target.kind.is_linked() {
            build.add(Subject::Link(name()), target.when, Rc::new(self.link(id)), target.step);
            let sources = build.linked_sources.entry(name()).or_default();
            for part in space.only(&self.with_archives(id, &self.providers(id, "")), target.when) {
                let objects = space.only(&self.objects(part.value), part.when).into_iter();
                sources.extend(objects.map(|it| {
                    When::new(
                        it.when,
                        (it.value.source, !["C", "CXX"].contains(&it.value.language)),
                    )
                }));
            }
        }
    }

    /// What is compiled, and is no part of a library or a program.
    fn add_loose_objects(&self, build: &mut Build<'p>) {
        let space = self.space;
        let libraries =
            self.state.targets.iter().enumerate().filter(|(_, it)| it.kind == Kind::Object);
        let libraries =
            libraries.map(|(id, it)| (&it.name, space.only(&self.objects(id), it.when)));
        let generated =
            self.state.wrappings.keys().map(|it| (it, self.wrapped_objects(it).to_vec()));
        for (name, objects) in libraries.chain(generated).collect::<Vec<_>>() {
            let is_consumed = self.consumed.borrow().get(name).copied().unwrap_or(Condition::NEVER);
            build.add_objects(space.only(&objects, space.not(is_consumed)), None);
        }
    }

    fn other_properties(&self, id: TargetId) -> Settings {
        let (space, target) = (self.space, &self.state.targets[id]);
        let is_accounted_for = regex::regex!(
            r"(?x)^( CUDA_\w+ | DEFINE_SYMBOL | HOST_OPTIONS_ONLY | LINKER_LANGUAGE | (INTERFACE_)?( SOURCES | (SYSTEM_)?INCLUDE_DIRECTORIES
            | COMPILE_(DEFINITIONS|OPTIONS|FLAGS|FEATURES) | LINK_(LIBRARIES|OPTIONS|DIRECTORIES|FLAGS) ) )$"
        );
        let mut settings = Settings::default();
        settings.set(
            (Aspect::Property, "TYPE"),
            Some(&format!("TYPE {}", target.kind.name())),
            Condition::ALWAYS,
            space,
        );

        for (name, value) in
            target.properties.0.iter().filter(|(name, _)| !is_accounted_for.is_match(name))
        {
            for element in value.elements(space) {
                settings.add(
                    Aspect::Property,
                    &format!("{name} {}", element.value),
                    element.when,
                    space,
                );
            }
        }
        settings
    }
}
