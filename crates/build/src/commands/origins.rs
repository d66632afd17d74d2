//! The compiles by nvcc of one target, and the commands that their settings come from.
//!
//! A command is an origin of what its own arguments would make nvcc do. Whether that is still so
//! in the end is for the settings of the compile to say.

use cumigrate_model::{Condition, Moment, Piece, Project, Step, Write};
use cumigrate_options::Format;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Generator;
use super::lines::{Job, option_words, shell_words};
use super::objects::Object;
use super::settings::Settings;
use super::usage::Linked;
use crate::space::{When, Words};
use crate::state::{Owner, State, TargetId, Wrapping};
use crate::text::{Purpose, Text};

/// The variables that a target of the language takes properties from when it is made.
const INITIAL: [&str; 6] = [
    "CUDA_ARCHITECTURES",
    "CUDA_SEPARABLE_COMPILATION",
    "CUDA_STANDARD",
    "CUDA_VISIBILITY_PRESET",
    "CXX_STANDARD",
    "POSITION_INDEPENDENT_CODE",
];

pub struct Inspection<'s, 'p>(Generator<'s, 'p>);

pub struct Origin<'p> {
    pub step: &'p Step,
    pub when: Condition,
    pub gives: Settings,
}

/// What a command puts into the property or variable of that name.
struct Given<'p> {
    step: &'p Step,
    when: Condition,
    name: String,
    value: Text,
}

impl<'s, 'p> Inspection<'s, 'p> {
    pub fn of(state: &'s State<'p>) -> Self {
        Self(Generator::new(state))
    }

    pub fn compiles(&self, id: TargetId) -> Vec<When<Object<'p>>> {
        let target = &self.0.state.targets[id];
        let mut objects = self.0.space.only(&self.0.objects(id), target.when);
        objects.retain(|it| !["C", "CXX"].contains(&it.value.language));
        objects
    }

    /// The linked targets of other packages, whose options the model does not know.
    pub fn strangers(&self, id: TargetId) -> Vec<String> {
        let providers = self.0.providers(id, "INTERFACE_COMPILE_OPTIONS").into_iter();
        let foreign = providers.filter_map(|it| match it.value {
            Linked::Foreign(name) if !name.starts_with("CUDA::") => Some(name),
            _ => None,
        });
        foreign.collect()
    }

    pub fn origins(&self, object: &When<Object<'p>>) -> Vec<Origin<'p>> {
        let Generator { state, space, .. } = self.0;
        let Object { step, source, language, .. } = &object.value;
        let is_wrapped = language.is_empty();
        let wrappings = state.wrappings.get(&state.reader.generated(step.id));
        let wrapping =
            wrappings.into_iter().flatten().find(|it| space.overlap(it.when, object.when));
        let owner = (0..state.targets.len()).find(|&id| {
            let target = &state.targets[id];
            let is_named = |it: &Wrapping| it.target.as_ref() == Some(&target.name);
            wrapping.map_or(target.step.id == step.id, is_named)
                && space.overlap(target.when, object.when)
        });
        let mut all = self.by_properties(owner, step, source);
        if let Some(wrapping) = wrapping {
            all.retain(|it| ["COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES"].contains(&&*it.name));
            all.extend(self.for_findcuda(wrapping));
        } else {
            all.extend(self.for_language(step));
        }
        let purpose = Purpose::Compile(if is_wrapped { "CXX" } else { "CUDA" });
        let origins = all.into_iter().filter_map(|it| {
            let words = self.words(&it.name, &self.0.evaluate(&it.value, owner, purpose));
            let gives = || Settings::of_nvcc(&words, Job::Compile(Format::Object), space);
            (!words.is_empty()).then(|| Origin { step: it.step, when: it.when, gives: gives() })
        });
        // The last one may have been cut short.
        origins.take_while(|_| !space.is_cut_short()).collect()
    }

    /// `step` makes the target, or hands the source to FindCUDA.
    fn by_properties(&self, owner: Option<TargetId>, step: &Step, source: &str) -> Vec<Given<'p>> {
        let Generator { state, space, .. } = self.0;
        let entries = state.journal.entries().iter().filter_map(|entry| {
            let handed_on = entry.property.strip_prefix("INTERFACE_");
            let is_here = entry.step.directory == step.directory;
            let reaches = match (&entry.owner, handed_on) {
                (Owner::Target(other), Some(_)) => space
                    .wherever(&self.0.providers(owner?, &entry.property), |it| {
                        *it == Linked::Own(*other)
                    }),
                (Owner::Target(other), None) => Condition::constant(owner == Some(*other)),
                (Owner::Source(path), _) => Condition::constant(is_here && path == source),
                (Owner::Directory, _) if entry.step.id <= step.id => Condition::constant(
                    state.reader.project.is_within(step.directory, entry.step.directory),
                ),
                (Owner::Directory, _) => Condition::constant(
                    is_here && owner.is_some() && entry.property != "COMPILE_OPTIONS",
                ),
            };
            let when = space.and(entry.when, reaches);
            let name = handed_on.unwrap_or(&entry.property).to_owned();
            (when != Condition::NEVER).then(|| Given {
                step: entry.step,
                when,
                name,
                value: entry.value.clone(),
            })
        });
        entries.collect()
    }

    fn for_language(&self, step: &Step) -> Vec<Given<'p>> {
        let end = self.0.state.reader.project[step.directory].end;
        let mut all = self.by_flags("CMAKE_CUDA_FLAGS", "COMPILE_FLAGS", step, end);
        for name in INITIAL {
            all.extend(self.by_variable(&format!("CMAKE_{name}"), name, step, step.moment));
        }
        all.extend(self.by_variable("CMAKE_CUDA_HOST_COMPILER", "HOST_COMPILER", step, end));
        all
    }

    fn for_findcuda(&self, wrapping: &Wrapping<'p>) -> Vec<Given<'p>> {
        let (step, space) = (wrapping.step, self.0.space);
        let mut all = self.by_flags("CUDA_NVCC_FLAGS", "NVCC_FLAGS", step, step.moment);
        let propagates = self.0.state.reader.is_on_at("CUDA_PROPAGATE_HOST_FLAGS", step);
        let host = self.by_flags("CMAKE_CXX_FLAGS", "HOST_FLAGS", step, step.moment).into_iter();
        all.extend(host.map(|it| Given { when: space.and(it.when, propagates), ..it }));
        for (variable, name) in [
            ("CUDA_HOST_COMPILER", "HOST_COMPILER"),
            ("CUDA_NVCC_INCLUDE_DIRS_USER", "INCLUDE_DIRECTORIES"),
            ("CUDA_SEPARABLE_COMPILATION", "CUDA_SEPARABLE_COMPILATION"),
        ] {
            all.extend(self.by_variable(variable, name, step, step.moment));
        }
        let value = Text::list(&wrapping.options);
        all.push(Given { step, when: wrapping.when, name: "NVCC_FLAGS".to_owned(), value });
        all
    }

    /// A variable for all build types, and the one for each.
    fn by_flags(&self, variable: &str, name: &str, user: &Step, at: Moment) -> Vec<Given<'p>> {
        let mut all = self.by_variable(variable, name, user, at);
        for build_type in self.0.build_types.iter().filter(|it| !it.value.is_empty()) {
            let variable = format!("{variable}_{}", build_type.value.to_ascii_uppercase());
            let own = self.by_variable(&variable, name, user, at).into_iter();
            all.extend(
                own.map(|it| Given { when: self.0.space.and(it.when, build_type.when), ..it }),
            );
        }
        all
    }

    /// Each write that the variable's value goes back to, with what it added.
    fn by_variable(&self, variable: &str, name: &str, user: &Step, at: Moment) -> Vec<Given<'p>> {
        let reader = &self.0.state.reader;
        let project = reader.project;
        let mut pending =
            project.variable(variable, at, user.when).writers.iter().map(|it| it.0).collect_vec();
        let (mut seen, mut all) = (FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            let step = &project[id];
            let write = step.writes.iter().find(|it| *it.name == *variable);
            // The defaults of CMake and FindCUDA are no line's doing.
            let is_own = step.has(variable) || step.role().is_some();
            let Some(write) = write.filter(|_| is_own && seen.insert(id)) else { continue };
            let read = step.reads.iter().find(|it| *it.name == *variable);
            pending.extend(read.iter().flat_map(|it| it.writers.iter().copied()));
            let added = added(project, step, write).into_iter();
            let value = reader.join(added.map(|it| (reader.condition(it.when), &it.content)));
            all.push(Given {
                step,
                when: reader.condition(step.when),
                name: name.to_owned(),
                value,
            });
        }
        all
    }

    /// What nvcc may get for a value of the property.
    fn words(&self, name: &str, value: &Text) -> Words {
        let space = self.0.space;
        let each = |spell: &dyn Fn(&str) -> String| -> Words {
            value.elements(space).iter().map(|it| When::new(it.when, spell(&it.value))).collect()
        };
        let if_on = |word: &str| vec![When::new(value.is_true(space), word.to_owned())];
        match name {
            "COMPILE_DEFINITIONS" => each(&|it| format!("-D{it}")),
            "INCLUDE_DIRECTORIES" => each(&|it| format!("-I{it}")),
            "COMPILE_OPTIONS" => option_words(value, space),
            "COMPILE_FLAGS" => shell_words(value, space),
            "DEFINITIONS" | "NVCC_FLAGS" => self.0.script_words(value),
            "HOST_FLAGS" => {
                let words = shell_words(value, space).into_iter();
                words.map(|it| When::new(it.when, format!("-Xcompiler=\"{}\"", it.value))).collect()
            }
            "HOST_COMPILER" => each(&|it| format!("-ccbin={it}")),
            "CUDA_ARCHITECTURES" => self.0.flags_for_architectures(value, None),
            "CUDA_STANDARD" | "CXX_STANDARD" => each(&|it| format!("-std=c++{it}")),
            "COMPILE_FEATURES" => {
                each(&|it| format!("-std=c++{}", it.rsplit('_').next().unwrap_or_default()))
            }
            "CUDA_SEPARABLE_COMPILATION" => if_on("-rdc=true"),
            "CUDA_VISIBILITY_PRESET" => each(&|it| format!("-Xcompiler=-fvisibility={it}")),
            "POSITION_INDEPENDENT_CODE" => if_on("-Xcompiler=-fPIC"),
            _ => Words::new(),
        }
    }
}

/// The pieces of the variable's new value that the step has not merely carried over.
fn added<'v>(project: &Project, step: &Step, write: &'v Write) -> Vec<&'v Piece> {
    let key = |piece: &Piece| (piece.content.clone(), piece.origin);
    let pieces_read = |is_old: bool| {
        let reads = step.reads.iter().filter(move |it| (it.name == write.name) == is_old);
        reads.flat_map(|it| it.value.pieces.iter()).map(key)
    };
    let (mut old, others) =
        (pieces_read(true).counts(), pieces_read(false).collect::<FxHashSet<_>>());
    let command = project.place(step.site);
    let is_new = |piece: &&Piece| match old.get_mut(&key(piece)) {
        _ if piece.content.separates() => true,
        None => true,
        // A loop adds the same text round after round.
        Some(0) => {
            others.contains(&key(piece))
                || piece
                    .origin
                    .is_some_and(|it| it.file == command.file && command.span.contains(it.span))
        }
        Some(left) => {
            *left -= 1;
            false
        }
    };
    write.value.pieces.iter().filter(is_new).collect()
}
