//! Walks a project in CMake's order, taking every branch.
//!
//! There is one state for all paths. Each command runs under a condition, and a write replaces
//! the old value only under that condition.

mod arguments;
mod assign;
mod calls;
mod choices;
mod compute;
mod computed_paths;
mod control;
mod costly;
mod dead_code;
mod expand;
mod expression;
mod files;
mod findcuda;
mod lists;
mod packages;
mod passes;
mod paths;
mod patterns;
mod projects;
mod sparse;
mod strings;
mod surroundings;
mod templates;
mod unseen;

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumigrate_rules::toolkits::Release;
use cumigrate_syntax::{Script, Statement};
use globset::GlobMatcher;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::letter_case::LetterCase;
use crate::opened::{Depth, Opened};
use crate::places::{DirectoryId, FileId, Site, StepId};
use crate::project::Project;
use crate::trace::{Meaning, Step, Version};
use crate::tree::Tree;
use crate::unseen::Cause;
use crate::values::condition::{Condition, Logic};
use crate::values::value::{Item, Value};
use crate::variables::ScopeId;
pub use expression::decide;
pub use patterns::cmake_regex;
pub use surroundings::{Provided, Surroundings};

const STEP_LIMIT: usize = 400_000;
const DEPTH_LIMIT: usize = 120;
/// In pieces, of 64 bytes each.
const SIZE_LIMIT: usize = 5_000_000;
const EFFORT_LIMIT: usize = 10_000_000;
/// For a walk that keeps every value: at the start, and for each step. Where one list grows
/// entangled, a walk that lets go of it takes a fraction of the time.
const EXACT_EFFORT_LIMIT: (usize, usize) = (500_000, 60);
/// A few references can multiply a value, so one command has a limit too.
const COMMAND_SIZE_LIMIT: usize = 200_000;

/// Where the walk stands. Calls, includes and directories each start from a copy.
#[derive(Clone)]
struct Context {
    file: FileId,
    script: Arc<Script>,
    directory: DirectoryId,
    scope: ScopeId,
    parent: Option<StepId>,
    policies: Version,
    /// A macro's parameters, which are text substitutions and no variables.
    parameters: Option<Arc<FxHashMap<String, Value>>>,
}

/// The configurations that have left the innermost loop early.
#[derive(Clone, Copy)]
struct Escapes {
    broke: Condition,
    continued: Condition,
}

struct Walker<'w> {
    tree: &'w dyn Tree,
    opened: &'w Opened,
    /// The scripts that a setting could choose, for the next walk to open.
    offered: Vec<PathBuf>,
    project: Project,
    at: Context,
    /// The configurations in which the next command runs.
    when: Condition,
    escapes: Escapes,
    depth: usize,
    /// The size of the values and folder listings that the latest command has taken in.
    taken: Cell<usize>,
    /// Keyed by strings, which hash much faster than paths.
    file_ids: FxHashMap<OsString, FileId>,
    /// Whether each path that was asked about is a file.
    file_tests: RefCell<FxHashMap<OsString, bool>>,
    /// The patterns of `file(GLOB)` so far, which are slow to compile.
    matchers: RefCell<FxHashMap<OsString, Option<GlobMatcher>>>,
    letter_case: LetterCase<'w>,
    definitions: FxHashMap<String, Vec<calls::Definition>>,
    /// Functions to try at the end of the directory, since nothing calls them.
    uncalled: Vec<calls::Definition>,
    /// Folders named by `subdirs`, which CMake enters last.
    postponed: Vec<(StepId, PathBuf, Condition)>,
    include_guards: FxHashMap<FileId, Condition>,
    /// The prefixes of the variables that packages which cannot be seen may set.
    package_prefixes: Vec<String>,
    /// The variables that an `if` has read, and that may thus come from the builder.
    tested: FxHashSet<Arc<str>>,
    /// The release that a load finds, if that is given.
    toolkit: Option<Release>,
    surroundings: Option<&'w dyn Surroundings>,
    depth_of_walk: Depth,
    /// Whether it has followed something that a skimming walk would pass over.
    could_have_skimmed: Cell<bool>,
    summaries: FxHashMap<Site, sparse::Summary>,
    follows_every_loop: bool,
    /// The loops that were too costly to follow.
    given_up: Vec<StepId>,
}

impl<'w> Walker<'w> {
    fn new(tree: &'w dyn Tree, entry: &Path, opened: &'w Opened) -> Self {
        let mut project = Project::default();
        let at = Context {
            file: FileId(0),
            script: Arc::default(),
            directory: DirectoryId(0),
            scope: project.variables.open_scope(None, Condition::ALWAYS),
            parent: None,
            policies: (2, 4),
            parameters: None,
        };
        Self {
            tree,
            opened,
            offered: Vec::new(),
            project,
            at,
            when: Condition::ALWAYS,
            escapes: Escapes { broke: Condition::NEVER, continued: Condition::NEVER },
            depth: 0,
            taken: Cell::new(0),
            file_ids: FxHashMap::default(),
            file_tests: RefCell::default(),
            matchers: RefCell::default(),
            letter_case: LetterCase::around(tree, entry),
            definitions: FxHashMap::default(),
            uncalled: Vec::new(),
            postponed: Vec::new(),
            include_guards: FxHashMap::default(),
            package_prefixes: Vec::new(),
            tested: FxHashSet::default(),
            toolkit: None,
            surroundings: None,
            depth_of_walk: Depth::Whole,
            could_have_skimmed: Cell::new(false),
            summaries: FxHashMap::default(),
            follows_every_loop: false,
            given_up: Vec::new(),
        }
    }

    /// Asked at something that only a whole walk follows.
    fn skims(&self) -> bool {
        self.could_have_skimmed.set(true);
        self.depth_of_walk < Depth::Whole
    }

    fn logic(&self) -> &Logic {
        &self.project.logic
    }

    fn items(&self, step: StepId) -> Vec<Item> {
        self.project[step].items.clone()
    }

    /// Whether to enter a block that would not run.
    fn is_opened(&self, command: usize) -> bool {
        !self.opened.blocks.is_empty()
            && self.opened.blocks.contains(&(self.project[self.at.file].path.clone(), command))
    }

    /// Runs `body` below `parent` under `when`, and comes back to where the walk stood.
    fn nested(&mut self, parent: StepId, when: Condition, body: impl FnOnce(&mut Self)) {
        let outer = (self.at.clone(), self.when);
        self.at.parent = Some(parent);
        self.when = when;
        body(self);
        (self.at, self.when) = outer;
    }

    /// Goes on with a copy of the current variables.
    fn enter_scope(&mut self) {
        self.at.scope = self.project.variables.open_scope(Some(self.at.scope), self.when);
    }

    fn run(&mut self, statements: &[Statement]) {
        self.depth += 1;
        for statement in statements {
            if self.when == Condition::NEVER || self.has_passed_a_limit() {
                break;
            }
            match statement {
                Statement::Command(command) => self.command(*command),
                Statement::Block { clauses, .. } => self.block(clauses),
            }
        }
        if self.taken.get() > COMMAND_SIZE_LIMIT {
            self.has_passed_a_limit();
        }
        self.depth -= 1;
    }

    fn has_passed_a_limit(&mut self) -> bool {
        let project = &mut self.project;
        if project.variables.keeps_all && !project.logic.is_exhausted() {
            let (start, for_each_step) = EXACT_EFFORT_LIMIT;
            let limit = start + for_each_step * project.steps.len();
            project.logic.allow_effort(limit.saturating_sub(project.logic.effort()));
        }
        let limits = [
            (project.steps.len() > STEP_LIMIT, "more than 400,000 commands run"),
            (self.depth > DEPTH_LIMIT, "blocks, calls and includes nest more than 120 deep"),
            (project.variables.size > SIZE_LIMIT, "its variables grow too large"),
            (self.taken.get() > COMMAND_SIZE_LIMIT, "one command's arguments grow too large"),
            (
                project.logic.is_exhausted() || project.logic.effort() > EFFORT_LIMIT,
                "its conditions are too entangled",
            ),
        ];
        if let Some((_, limit)) = limits.into_iter().find(|(passed, _)| *passed)
            && project.limit_passed.is_none()
        {
            project.limit_passed =
                project.steps.last().map(|step| (project.place(step.site), limit));
        }
        project.limit_passed.is_some()
    }

    /// Whether the command may take in that much more. If not, the walk ends after it.
    fn may_take(&self, size: usize) -> bool {
        self.taken.set(self.taken.get().saturating_add(size));
        self.taken.get() <= COMMAND_SIZE_LIMIT
    }

    /// Evaluates a command's arguments and records the visit.
    fn visit(&mut self, command: usize) -> StepId {
        if !self.has_passed_a_limit() {
            self.taken.set(0);
        }
        let id = StepId(self.project.steps.len());
        let site = Site { file: self.at.file, command };
        let mut step = Step {
            id,
            site,
            meaning: Meaning::Ordinary,
            when: self.when,
            parent: self.at.parent,
            opener: id,
            directory: self.at.directory,
            moment: self.project.variables.now(self.at.scope),
            policies: self.at.policies,
            arguments: Vec::new(),
            items: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
        };
        self.project.variables.size += self.project.steps.last().map_or(0, claim);
        self.expand_arguments(&mut step);
        self.split_quoted_lists(&mut step);
        self.project.steps.push(step);
        self.project.visits.entry(site).or_default().push(id);
        let name = &self.at.script.commands[command].name;
        match self.project.by_name.get_mut(name) {
            Some(named) => named.push(id),
            None => drop(self.project.by_name.insert(name.clone(), vec![id])),
        }
        id
    }

    fn command(&mut self, command: usize) {
        let script = Arc::clone(&self.at.script);
        let name = script.commands[command].name.as_str();
        let step = self.visit(command);
        if self.call(step, name) {
            return;
        }
        match name {
            "set" => self.set(step),
            "unset" => self.unset(step),
            "option" | "cmake_dependent_option" => self.option(step),
            "list" => self.list(step),
            "string" => self.string(step),
            "separate_arguments" => self.separate_arguments(step),
            "cmake_parse_arguments" => self.parse_arguments(step),
            "cmake_language" => self.cmake_language(step),
            "return" | "break" | "continue" => self.leave(step, name),
            "cmake_policy" if self.project[step].has("GET") => self.doubt_named(step),
            "cmake_minimum_required" | "cmake_policy" => self.set_policies(step),
            "project" => self.declare_project(step),
            "include" => self.include(step),
            "include_guard" => self.include_guard(),
            "find_package" | "find_dependency" | "find_host_package" => self.find_package(step),
            "add_subdirectory" => self.add_subdirectory(step),
            "subdirs" => self.subdirs(step),
            "fetchcontent_declare" if self.project[step].has("SOURCE_DIR") => {
                self.project.unresolved.push(step);
                self.note_unseen(step, Cause::ComputedPath);
            }
            "configure_file" | "configure_package_config_file" => self.configure_file(step),
            "install" => self.install(step),
            "file" | "aux_source_directory" => self.file(step, name),
            "get_filename_component" => self.filename_component(step),
            "try_compile" | "externalproject_add" => self.subproject(step, name),
            _ => self.opaque_results(step, name),
        }
        self.take_from_surroundings(Some(step));
    }

    fn set_policies(&mut self, step: StepId) {
        let range = self.project[step].after("VERSION").and_then(Item::text);
        let newest = range.as_deref().and_then(|range| range.rsplit("...").next());
        if let Some(version) = newest.and_then(crate::parse_version) {
            self.at.policies = version;
        }
    }
}

/// What it costs to keep a step, counted in pieces.
fn claim(step: &Step) -> usize {
    let values = itertools::chain!(
        &step.arguments,
        step.items.iter().map(|item| &item.value),
        step.reads.iter().map(|read| &read.value),
        step.writes.iter().map(|write| &write.value),
    );
    let writers = step.reads.iter().map(|read| read.writers.claim() / 8);
    values.map(|value| 1 + value.pieces.claim()).chain(writers).sum::<usize>() + 4
}
