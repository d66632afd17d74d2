//! The directories, targets and sources that a project's commands leave behind.

mod arguments;
mod directories;
mod effects;
mod findcuda;
mod journal;
mod properties;
mod targets;

use std::collections::BTreeMap;

use cumigrate_model::{Cause, Condition, DirectoryId, Meaning, Step};
use cumigrate_rules::conventions::CONVENTIONS;
use rustc_hash::FxHashMap;

use crate::read::Reader;
use crate::read::surroundings::enables;
use crate::space::{Space, When};
use crate::text::Text;
use crate::toolkit;

pub use effects::Effect;
pub use findcuda::Wrapping;
pub use journal::Owner;
pub use properties::Properties;

pub const LANGUAGES: [&str; 3] = ["C", "CXX", "CUDA"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Executable,
    Static,
    Shared,
    Module,
    Object,
    Interface,
    Imported,
    Custom,
}

impl Kind {
    /// As the property `TYPE` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Executable => "EXECUTABLE",
            Self::Static => "STATIC_LIBRARY",
            Self::Shared => "SHARED_LIBRARY",
            Self::Module => "MODULE_LIBRARY",
            Self::Object => "OBJECT_LIBRARY",
            Self::Interface => "INTERFACE_LIBRARY",
            Self::Imported => "UNKNOWN_LIBRARY",
            Self::Custom => "UTILITY",
        }
    }

    pub fn is_compiled(self) -> bool {
        !matches!(self, Self::Interface | Self::Imported | Self::Custom)
    }

    pub fn is_linked(self) -> bool {
        matches!(self, Self::Executable | Self::Shared | Self::Module)
    }

    pub fn is_loaded(self) -> bool {
        matches!(self, Self::Shared | Self::Module)
    }
}

pub type TargetId = usize;

/// One way in which a target is made. A name may have several, under conditions that exclude
/// one another.
pub struct Target<'p> {
    pub name: String,
    pub kind: Kind,
    pub when: Condition,
    pub step: &'p Step,
    pub properties: Properties,
    /// Where `target_link_libraries` was called without a keyword, and with one.
    signatures: [Condition; 2],
}

#[derive(Clone)]
pub struct Directory {
    pub properties: Properties,
    /// The properties of its source files, by path.
    pub sources: FxHashMap<String, Properties>,
    /// Where each of [`LANGUAGES`] is on.
    pub languages: [Condition; 3],
    /// Where it sees the `CUDA::` targets.
    pub sees_toolkit: Condition,
    /// Where FindCUDA has added its include folder, which it does once.
    has_toolkit_headers: Condition,
    targets: Vec<TargetId>,
}

/// Something that makes a configure fail.
pub struct Stop<'p> {
    pub when: Condition,
    pub step: &'p Step,
    pub cause: String,
}

pub struct State<'p> {
    pub reader: Reader<'p>,
    pub space: &'p Space,
    pub directories: BTreeMap<DirectoryId, Directory>,
    pub targets: Vec<Target<'p>>,
    named: FxHashMap<String, Vec<When<TargetId>>>,
    /// By the stand-in for the files that each call generates.
    pub wrappings: FxHashMap<String, Vec<Wrapping<'p>>>,
    /// The host compiler that the language was enabled with.
    pub host_compiler: Text,
    /// Where the language is on in any directory.
    pub has_language: Condition,
    pub effects: Vec<Effect<'p>>,
    pub stops: Vec<Stop<'p>>,
    /// What the model does not follow.
    pub doubts: Vec<Stop<'p>>,
    /// Commands of other packages, with the targets that they are given.
    pub handed_out: Vec<(TargetId, Stop<'p>)>,
    pub journal: journal::Journal<'p>,
}

/// One visit to a command.
struct Call<'p> {
    step: &'p Step,
    when: Condition,
    arguments: crate::read::Arguments,
}

impl<'p> State<'p> {
    /// Runs the project's commands in their order.
    pub fn replay(reader: Reader<'p>) -> Self {
        Self::replay_into(reader, journal::Journal::default())
    }

    /// The same, with a note of each command that sets a property.
    pub fn replay_with_journal(reader: Reader<'p>) -> Self {
        Self::replay_into(reader, journal::Journal::kept())
    }

    fn replay_into(reader: Reader<'p>, journal: journal::Journal<'p>) -> Self {
        let (project, space) = (reader.project, reader.space);
        // CMake supplies a missing `project()`, with C and C++.
        let mut declarations = project.steps_named(&["project"]);
        let is_implied = Condition::constant(declarations.all(|it| it.directory != project.top()));
        let top = Directory {
            properties: Properties::default(),
            sources: FxHashMap::default(),
            languages: [is_implied, is_implied, Condition::NEVER],
            sees_toolkit: Condition::NEVER,
            has_toolkit_headers: Condition::NEVER,
            targets: Vec::new(),
        };
        let mut state = Self {
            reader,
            space,
            directories: [(project.top(), top)].into(),
            targets: Vec::new(),
            named: FxHashMap::default(),
            wrappings: FxHashMap::default(),
            host_compiler: Text::default(),
            has_language: Condition::NEVER,
            effects: Vec::new(),
            stops: Vec::new(),
            doubts: Vec::new(),
            handed_out: Vec::new(),
            journal,
        };
        for step in project.steps().iter().take_while(|_| !space.is_cut_short()) {
            state.enter(step.directory);
            let when = state.reader.condition(step.when);
            if when != Condition::NEVER {
                state.run(step, when);
            }
        }
        state.note_unseen();
        state
    }

    fn note_unseen(&mut self) {
        let project = self.reader.project;
        for unseen in &project.unseen {
            let step = &project[unseen.step];
            let cause = match &unseen.cause {
                Cause::SkippedCall => {
                    format!("the model does not follow all that `{}` runs", project.name(step))
                }
                Cause::ComputedPath => {
                    format!("only a configure knows what `{}` reads here", project.name(step))
                }
                Cause::Absent(path) => format!(
                    "`{}` is not there to be read",
                    path.file_name().unwrap_or_default().display()
                ),
                // These are compared by their arguments.
                _ => continue,
            };
            self.doubt(step, self.reader.condition(unseen.when), &cause);
        }
    }

    /// A directory begins as a copy of its parent.
    fn enter(&mut self, id: DirectoryId) {
        if let Some(parent) =
            self.reader.project[id].parent.filter(|_| !self.directories.contains_key(&id))
        {
            let parent = &self.directories[&parent];
            let properties = parent.properties.inherited();
            let directory = Directory {
                properties,
                sources: FxHashMap::default(),
                targets: Vec::new(),
                ..*parent
            };
            self.directories.insert(id, directory);
        }
        let sees_toolkit = self.directories[&id].sees_toolkit;
        self.reader.sees_toolkit.set(sees_toolkit);
    }

    fn directory(&mut self, step: &Step) -> &mut Directory {
        self.directories.get_mut(&step.directory).expect("it has been entered")
    }

    fn run(&mut self, step: &'p Step, when: Condition) {
        let name = self.reader.project.name(step);
        let call = |state: &Self| Call { step, when, arguments: state.reader.arguments(step) };
        match step.meaning {
            Meaning::Ordinary => {}
            Meaning::OwnFunction | Meaning::OwnMacro | Meaning::LoadHelpers => return,
            Meaning::Load(load) => return self.load_findcuda(&call(self), load),
            Meaning::Legacy(role) => return self.legacy_command(&call(self), role),
            Meaning::Contested | Meaning::Computed => {
                return self.doubt(step, when, "which command runs here depends on the configure");
            }
        }
        match name {
            "project" | "enable_language" => self.enable_languages(step),
            "find_package" if step.word(0).as_deref() == Some("CUDAToolkit") => {
                self.need_toolkit(&call(self));
                let sees_toolkit = self.space.or(self.directory(step).sees_toolkit, when);
                self.directory(step).sees_toolkit = sees_toolkit;
            }
            "message" if step.has("FATAL_ERROR") || step.has("SEND_ERROR") => {
                self.stop(step, when, "the project stops with an error");
            }
            "add_library" | "add_executable" | "add_custom_target" => {
                self.add_target(&call(self), name);
            }
            _ if CONVENTIONS.makes_target.iter().any(|it| it == name) => {
                self.add_target(&call(self), name);
            }
            "target_link_libraries" => self.link_libraries(&call(self)),
            _ if targets::property_of(name).is_some() => self.extend_target(&call(self), name),
            _ if directories::is_for_directory(name) => self.extend_directory(&call(self), name),
            _ if properties::is_setter(name) => self.set_properties(&call(self), name),
            _ if properties::is_getter(name) => self.read_back(&call(self), name),
            _ => self.other_command(step, when, name),
        }
    }

    fn enable_languages(&mut self, step: &'p Step) {
        let (project, space) = (self.reader.project, self.space);
        let enabled = LANGUAGES.map(|it| self.reader.condition(enables(project, step, it)));
        for (known, enabled) in self.directory(step).languages.iter_mut().zip(enabled) {
            *known = space.or(*known, enabled);
        }
        let is_first = space.unless(enabled[2], self.has_language);
        if is_first != Condition::NEVER {
            self.stop(step, space.unless(is_first, space.found()), "the CUDA language needs nvcc");
            let named = self.reader.variable_at("CMAKE_CUDA_ARCHITECTURES", step).elements(space);
            let fails = space.and(is_first, toolkit::lacks_architecture(&named, space));
            self.stop(step, fails, "nvcc lacks one of the architectures");
            self.host_compiler.append(
                &self.reader.variable_at("CMAKE_CUDA_HOST_COMPILER", step),
                is_first,
                space,
            );
            self.has_language = space.or(self.has_language, is_first);
        }
    }

    /// A search that must succeed stops where there is no toolkit, or only an older one.
    fn need_toolkit(&mut self, call: &Call<'p>) {
        let space = self.space;
        let is_required = space.wherever(&call.arguments, |it| it.constant() == Some("REQUIRED"));
        let versions = call.arguments.iter().filter_map(|it| Some((it.when, it.value.constant()?)));
        let versions = versions.filter(|(_, word)| regex::regex!(r"^[\d.]+$").is_match(word));
        let is_too_old = space.any(versions.map(|(when, version)| {
            let is_older = |it: &String| {
                space.test("VERSION_LESS", &format!("{it}.999"), version) == Condition::ALWAYS
            };
            space.and(when, space.wherever(&toolkit::releases(space), is_older))
        }));
        let fails = space.and(is_required, space.or(space.not(space.found()), is_too_old));
        self.stop(call.step, space.and(call.when, fails), "the toolkit is required");
    }

    pub fn stop(&mut self, step: &'p Step, when: Condition, cause: &str) {
        self.stops.extend((when != Condition::NEVER).then(|| Stop {
            when,
            step,
            cause: cause.to_owned(),
        }));
    }

    fn doubt(&mut self, step: &'p Step, when: Condition, cause: &str) {
        self.doubts.extend((when != Condition::NEVER).then(|| Stop {
            when,
            step,
            cause: cause.to_owned(),
        }));
    }

    /// The targets of a name or an alias.
    pub fn named(&self, name: &str) -> &[When<TargetId>] {
        self.named.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn source_folder(&self, directory: DirectoryId) -> String {
        self.reader.project[directory].source.to_string_lossy().replace('\\', "/")
    }

    /// A path as CMake stores it for a command in this directory.
    pub fn absolute(&self, path: &str, directory: DirectoryId) -> String {
        let is_relative = regex::regex!(r"^([^/$\x{F0000}-\x{10FFFF}]|\$[^<])").is_match(path)
            && !regex::regex!(r"^[A-Za-z]:|-NOTFOUND$").is_match(path);
        let path = if is_relative {
            format!("{}/{path}", self.source_folder(directory))
        } else {
            path.to_owned()
        };
        if path.contains("$<") || !std::path::Path::new(&path).has_root() {
            return path;
        }
        cumigrate_model::normalize(path.as_ref()).to_string_lossy().replace('\\', "/")
    }
}
