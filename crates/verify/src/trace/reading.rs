//! Reads CMake's trace for what the project's commands led to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::{Effect, Sighting};

/// One line of the trace.
#[derive(Deserialize)]
pub(super) struct Event {
    cmd: String,
    args: Vec<String>,
    file: PathBuf,
    line: usize,
    /// How deep it runs within its folder, from 1.
    frame: usize,
    /// The same across folders. CMake has it from 3.23 on, and nothing is read without it.
    global_frame: usize,
}

pub(super) struct Reading<'a> {
    tree: &'a Path,
    /// The running command, and those that led to it.
    stack: Vec<Event>,
    sightings: Vec<Sighting>,
    /// What each target links or hands on.
    links: BTreeMap<String, BTreeSet<String>>,
    cuda_targets: BTreeSet<String>,
    /// The words that the project puts among the C++ flags, which FindCUDA handed on.
    host_flags: BTreeSet<String>,
    pub reached_cuda: bool,
}

fn elements(arguments: &[String]) -> impl Iterator<Item = &str> {
    arguments.iter().flat_map(|list| list.split(';')).filter(|it| !it.is_empty())
}

impl<'a> Reading<'a> {
    pub fn new(tree: &'a Path) -> Self {
        Self {
            tree,
            stack: Vec::new(),
            sightings: Vec::new(),
            links: BTreeMap::new(),
            cuda_targets: BTreeSet::new(),
            host_flags: BTreeSet::new(),
            reached_cuda: false,
        }
    }

    pub fn add(&mut self, mut event: Event) {
        event.cmd.make_ascii_lowercase();
        let is_first_below = self.stack.len() + 1 == event.global_frame;
        self.stack.truncate(event.global_frame.saturating_sub(1));
        if !self.stack.iter().any(|outer| outer.cmd.starts_with("try_")) {
            if is_first_below {
                self.note_entry(&event);
            }
            self.note_settings(&event);
        }
        self.stack.push(event);
    }

    /// Records an effect of the innermost command of the project's.
    fn note(&mut self, effect: Effect) {
        let mut own = self
            .stack
            .iter()
            .rev()
            .filter_map(|it| Some((it.file.strip_prefix(self.tree).ok()?, it.line)));
        if let Some((script, line)) = own.next() {
            self.sightings.push(Sighting { script: script.to_owned(), line, effect });
        }
    }

    fn note_entry(&mut self, first: &Event) {
        let Some(caller) = self.stack.last().filter(|it| it.file.starts_with(self.tree)) else {
            return;
        };
        let within = |path: &Path| path.strip_prefix(self.tree).ok().map(Path::to_owned);
        let effect = match &*caller.cmd {
            "include" | "add_subdirectory" => {
                let lists = self.stack.iter().rfind(|it| it.frame == 1);
                let folder = lists.and_then(|it| within(it.file.parent()?));
                folder
                    .zip(within(&first.file))
                    .map(|(folder, script)| Effect::Runs { folder, script })
            }
            "cmake_language" if caller.args.first().is_some_and(|it| it == "CALL") => {
                caller.args.get(1).cloned().map(Effect::Calls)
            }
            _ => None,
        };
        if let Some(effect) = effect {
            self.note(effect);
        }
    }

    fn note_settings(&mut self, event: &Event) {
        let is_foreign = !event.file.starts_with(self.tree);
        match (&*event.cmd, &event.args[..]) {
            ("cuda_wrap_srcs", [target, ..]) => {
                self.reached_cuda = true;
                self.cuda_targets.insert(target.clone());
            }
            ("set", [name, flags @ ..]) | ("string", [_, name, flags @ ..])
                if name == "CMAKE_CXX_FLAGS" =>
            {
                self.host_flags
                    .extend(flags.iter().flat_map(|it| it.split(' ')).map(str::to_owned));
            }
            ("target_link_libraries", [target, links @ ..]) => self.link(target, links),
            ("add_compile_options", options) if is_foreign => {
                let options = for_every_language(options);
                if !options.is_empty() {
                    self.note(Effect::AddsOptions(options));
                }
            }
            ("target_compile_options", [target, rest @ ..]) if is_foreign => {
                let scope = elements(rest).find(|it| *it != "BEFORE").unwrap_or_default();
                if scope != "INTERFACE" {
                    self.give(target, "COMPILE_OPTIONS", rest);
                }
                if scope != "PRIVATE" {
                    self.give(target, "INTERFACE_COMPILE_OPTIONS", rest);
                }
            }
            ("set_target_properties", [target, _, pairs @ ..]) => {
                for pair in pairs.chunks_exact(2) {
                    self.set_property(target, &pair[0], &pair[1..], is_foreign);
                }
            }
            ("set_property", [kind, target, rest @ ..]) if kind == "TARGET" => {
                let named = rest.iter().position(|it| it == "PROPERTY").map(|at| &rest[at + 1..]);
                if let Some([name, values @ ..]) = named {
                    self.set_property(target, name, values, is_foreign);
                }
            }
            _ => {}
        }
    }

    fn set_property(&mut self, target: &str, name: &str, values: &[String], is_foreign: bool) {
        match name {
            "INTERFACE_LINK_LIBRARIES" => self.link(target, values),
            "COMPILE_OPTIONS" | "INTERFACE_COMPILE_OPTIONS" if is_foreign => {
                self.give(target, name, values);
            }
            _ => {}
        }
    }

    fn link(&mut self, target: &str, links: &[String]) {
        self.links.entry(target.to_owned()).or_default().extend(elements(links).map(str::to_owned));
    }

    fn give(&mut self, target: &str, property: &str, options: &[String]) {
        let mut options = for_every_language(options);
        // What a target only hands on is seen where it is set.
        let forwarding = regex!(r"^\$<TARGET_PROPERTY:([^,]+),INTERFACE_COMPILE_OPTIONS>$");
        let forwarded = options.extract_if(.., |it| forwarding.is_match(it));
        let forwarded =
            forwarded.map(|it| forwarding.replace(&it, "$1").into_owned()).collect_vec();
        self.link(target, &forwarded);
        if !options.is_empty() {
            let (target, property) = (target.to_owned(), property.to_owned());
            self.note(Effect::GivesOptions { target, property, options });
        }
    }

    /// Leaves out the options that no CUDA source would get, or that nvcc had anyway.
    pub fn finish(mut self) -> Vec<Sighting> {
        let (mut reached, mut pending) = (BTreeSet::new(), self.cuda_targets.iter().collect_vec());
        while let Some(target) = pending.pop() {
            if reached.insert(target) {
                pending.extend(self.links.get(target).into_iter().flatten());
            }
        }
        let was_given =
            |option: &String| option.starts_with("-D") && self.host_flags.contains(option);
        self.sightings.retain(|sighting| match &sighting.effect {
            Effect::GivesOptions { target, property, options } => {
                let is_reached = if property == "COMPILE_OPTIONS" {
                    self.cuda_targets.contains(target)
                } else {
                    reached.contains(target)
                };
                is_reached && !options.iter().all(was_given)
            }
            Effect::AddsOptions(_) => self.reached_cuda,
            _ => true,
        });
        self.sightings
    }
}

/// The options that no test of the language surrounds.
fn for_every_language(arguments: &[String]) -> Vec<String> {
    let lists =
        arguments.iter().filter(|list| !list.contains("$<COMPILE_LANG")).cloned().collect_vec();
    let is_keyword = |word: &&str| ["BEFORE", "INTERFACE", "PUBLIC", "PRIVATE"].contains(word);
    elements(&lists).filter(|word| !is_keyword(word)).map(str::to_owned).collect()
}
