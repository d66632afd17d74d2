//! Where a statement can go so that it runs before, and for, given steps.

use std::path::Path;

use cumigrate_model::{Cause, Condition, DirectoryId, FileKind, Meaning, Read, Step};
use cumigrate_rules::cmake::CMAKE;
use regex::regex;

use super::Facts;

impl<'p> Facts<'p> {
    pub fn any_of(&self, steps: &[&Step]) -> Condition {
        self.logic.any(steps.iter().map(|step| step.when))
    }

    /// What led to a step within its own directory, innermost first.
    fn enclosing(&self, step: &'p Step) -> impl Iterator<Item = &'p Step> {
        self.project
            .ancestry(step)
            .skip(1)
            .take_while(move |outer| outer.directory == step.directory)
    }

    /// The innermost call or block whose variables end with it.
    pub fn enclosing_scope(&self, step: &'p Step) -> Option<&'p Step> {
        self.enclosing(step).find(|outer| {
            outer.meaning == Meaning::OwnFunction
                || matches!(self.project.name(outer), "function" | "macro" | "block")
        })
    }

    /// Whether a step has its directory's own variables, as it does in a macro.
    pub fn is_at_file_scope(&self, step: &'p Step) -> bool {
        self.enclosing_scope(step).is_none_or(|scope| self.project.name(scope) == "macro")
    }

    pub fn is_in_loop(&self, step: &'p Step) -> bool {
        self.enclosing(step).any(|outer| matches!(self.project.name(outer), "foreach" | "while"))
    }

    /// The loops whose rounds only a configure knows.
    pub fn open_loops(&self) -> impl Iterator<Item = &'p Step> {
        let project = self.project;
        project.unseen.iter().filter(|it| it.cause == Cause::Rounds).map(|it| &project[it.step])
    }

    pub fn is_in_open_loop(&self, step: &'p Step) -> bool {
        self.is_in_loop(step)
            && self.open_loops().any(|it| self.enclosing(step).any(|outer| outer.id == it.id))
    }

    /// Whether the innermost loop around a step also compiles something.
    pub fn is_in_loop_with_call(&self, step: &'p Step) -> bool {
        let is_loop = |outer: &&Step| matches!(self.project.name(outer), "foreach" | "while");
        self.enclosing(step).find(is_loop).is_some_and(|inner| {
            self.compile_steps().any(|call| self.enclosing(call).any(|it| it.id == inner.id))
        })
    }

    /// Whether a step lies in a loop, or in a macro that someone may call once more.
    pub fn may_repeat(&self, step: &'p Step) -> bool {
        self.is_in_loop(step) || self.enclosing(step).any(|it| it.meaning == Meaning::OwnMacro)
    }

    /// Whether a step runs at most once, with its directory's own variables.
    pub fn is_plain_statement(&self, step: &'p Step) -> bool {
        self.project[step.site.file].kind == FileKind::Script
            && self.project.visits(step.site).nth(1).is_none()
            && self.enclosing_scope(step).is_none()
            && !self.is_in_loop(step)
    }

    /// The innermost plain statement that leads to the first step and runs whenever any does.
    pub fn anchor(&self, steps: &[&'p Step]) -> Option<&'p Step> {
        let first = steps.iter().min_by_key(|step| step.id)?;
        let needed = self.any_of(steps);
        self.project.ancestry(first).map(|step| &self.project[step.opener]).find(|statement| {
            self.logic.implies(needed, statement.when)
                && steps
                    .iter()
                    .all(|step| self.project.is_within(step.directory, statement.directory))
                && self.is_plain_statement(statement)
        })
    }

    /// Whether a variable that `earlier` sets is in scope at `later`.
    pub fn is_seen_from(&self, earlier: &'p Step, later: &'p Step) -> bool {
        let same_call =
            |scope: &Step| self.project.ancestry(later).any(|outer| outer.id == scope.id);
        earlier.id < later.id
            && self.project.is_within(later.directory, earlier.directory)
            && self.enclosing_scope(earlier).is_none_or(same_call)
    }

    /// Whether a directory-wide setting made at `step` reaches what `other` makes.
    pub fn reaches(&self, step: &Step, other: &Step) -> bool {
        other.directory == step.directory
            || other.id > step.id && self.project.is_within(other.directory, step.directory)
    }

    /// Like [`Self::reaches`], in a configuration in which both run.
    pub fn applies_to(&self, step: &Step, other: &Step) -> bool {
        self.reaches(step, other) && self.logic.overlap(step.when, other.when)
    }

    /// Whether `earlier` has run, and is in scope, whenever `later` runs.
    pub fn dominates(&self, earlier: &'p Step, later: &'p Step) -> bool {
        self.is_seen_from(earlier, later) && self.logic.implies(later.when, earlier.when)
    }

    /// Whether the project is written to be added to others, whose targets then link its libraries.
    pub fn may_be_subdirectory(&self) -> bool {
        let asks = || {
            self.project.steps_named(&["if"]).any(|test| self.asks_for_parent(test))
                || self.project.steps_named(&["get_directory_property"]).any(is_parent_query)
        };
        self.has_unseen_parent || *self.index.may_be_subdirectory.get_or_init(asks)
    }

    /// Whether an `if` of the top folder tests for a project above it.
    pub fn asks_for_parent(&self, test: &Step) -> bool {
        let project = self.project;
        let names =
            ["PROJECT_IS_TOP_LEVEL", "PROJECT_NAME", "CMAKE_PROJECT_NAME", "CMAKE_SOURCE_DIR"];
        let asks = |read: &Read| {
            names.contains(&&*read.name)
                || read.writers.iter().any(|&writer| is_parent_query(&project[writer]))
        };
        project.name(test) == "if"
            && test.directory == project.top()
            && !test.has("EXISTS")
            && test.reads.iter().any(asks)
            && test.reads.iter().all(|read| !read.name.contains("BINARY"))
    }

    /// FindCUDA's commands work in every directory, but outside that of the find they have no
    /// runtime to link and no headers to add.
    pub fn sees_results(&self, call: &Step) -> bool {
        !self.project.variable("CUDA_LIBRARIES", call.moment, call.when).writers.is_empty()
    }

    /// Whether a step is written in a folder where the project keeps the code of others.
    pub fn is_third_party(&self, step: &Step) -> bool {
        self.is_foreign_path(&self.project[step.site.file].path)
    }

    /// Whether a path lies in such a folder, or in a submodule of the project.
    pub fn is_foreign_path(&self, path: &Path) -> bool {
        let mut parts =
            path.strip_prefix(&self.project[self.project.top()].source).into_iter().flatten();
        self.is_in_submodule(path)
            || parts.any(|part| CMAKE.third_party_folder.is_match(&part.to_string_lossy()))
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        let top = &self.project[self.project.top()].source;
        let list = |folder: &Path| {
            let listed = self.code.tree().read(&folder.join(".gitmodules")).unwrap_or_default();
            let listed = String::from_utf8_lossy(&listed);
            let paths = regex!(r"(?m)^\s*path\s*=\s*(.*\S)").captures_iter(&listed);
            paths.map(|found| folder.join(&found[1])).collect::<Vec<_>>()
        };
        let submodules =
            self.index.submodules.get_or_init(|| top.ancestors().flat_map(list).collect());
        submodules.iter().any(|it| path.starts_with(it) && !top.starts_with(it))
    }

    /// Whether scripts that the walk has not read may run.
    pub fn has_unread_scripts(&self) -> bool {
        let is_unread = |cause: &Cause| {
            matches!(cause, Cause::Absent(_) | Cause::ComputedPath | Cause::SkippedCall)
        };
        self.project.unseen.iter().any(|it| is_unread(&it.cause))
            || self.project.steps_named(&["fetchcontent_makeavailable"]).next().is_some()
    }

    /// Whether the step lies in a function or macro that nothing in the project calls.
    pub fn is_uncalled(&self, step: &Step) -> bool {
        self.project
            .ancestry(step)
            .any(|outer| matches!(self.project.name(outer), "function" | "macro"))
    }

    /// Whether `step` lies in the same call or round as `other`, and so sees its parameters.
    pub fn is_in_round_of(&self, step: &Step, other: &Step) -> bool {
        let project = self.project;
        let repeats = |outer: &&Step| {
            matches!(outer.meaning, Meaning::OwnFunction | Meaning::OwnMacro)
                || matches!(project.name(outer), "foreach" | "while")
        };
        let round = project.ancestry(other).find(repeats);
        round.is_none_or(|round| project.ancestry(step).any(|outer| outer.id == round.id))
    }

    /// The first `project` or `cmake_minimum_required` in a directory.
    pub fn first_in(&self, directory: DirectoryId, command: &'static str) -> Option<&'p Step> {
        self.index.declarations.get(&(directory, command)).copied()
    }

    /// The nearest directory around a step that can be configured alone, FindCUDA included.
    pub fn home(&self, step: &Step) -> DirectoryId {
        let mut around = self.project.directories_around(step.directory);
        around.find(|directory| self.index.homes.contains(directory)).unwrap_or(self.project.top())
    }
}

fn is_parent_query(step: &Step) -> bool {
    step.has("PARENT_DIRECTORY")
}
