//! A quick walk that only finds out what a project reaches.
//!
//! It runs the commands of the [`Slice`] and no others, and takes each branch without reading its
//! test. Wherever that is known to mislead, it gives up.

mod doubts;
mod slice;
mod written;

use std::path::Path;

use cumigrate_syntax::{Clause, Statement};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Walker;
use crate::condition::{Condition, Logic};
use crate::project::Project;
use crate::trace::{FileId, FileKind, SourceFile};
use crate::tree::Tree;
use crate::value::{Piece, Value};
use slice::{Marks, Slice};

/// A pass can find files that need commands which it has passed over.
const PASS_LIMIT: usize = 5;
/// With more steps than this beside one for each written command, a survey saves too little.
const SPARE_STEPS: usize = 1500;
/// So it does if values and conditions grow by more than this for each step that it may take.
const WORK_PER_STEP: usize = 25;

/// How much of a project has to be walked on account of one of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The commands that lead to files or enable languages.
    Outline,
    /// Also those that link libraries.
    Links,
    Model,
}

pub(super) struct Survey<'w> {
    slice: Slice,
    /// One for each file.
    marks: Vec<Marks>,
    need_of: &'w dyn Fn(&SourceFile) -> Need,
    step_budget: usize,
    is_abandoned: bool,
}

pub(crate) fn survey(
    tree: &dyn Tree,
    entry: &Path,
    need_of: &dyn Fn(&SourceFile) -> Need,
) -> Option<Project> {
    let opened = FxHashSet::default();
    let mut walker = Walker::new(tree, &opened);
    let mut survey = Survey {
        slice: Slice::default(),
        marks: Vec::new(),
        need_of,
        step_budget: SPARE_STEPS,
        is_abandoned: false,
    };
    for _ in 0..PASS_LIMIT {
        walker.survey = Some(survey);
        walker.enter(entry);
        survey = walker.survey.take()?;
        let project = std::mem::take(&mut walker.project);
        if survey.is_abandoned || project.limit_passed.is_some() {
            return None;
        }
        for step in project.steps.iter().filter(|step| !step.reads.is_empty()) {
            survey.slice.want_reads(step, &project[step.site.file]);
        }
        let scripts = project.files.iter().zip(&mut survey.marks);
        let mut scripts = scripts.filter(|(_, marks)| marks.are_made()).collect_vec();
        if !survey.slice.grow(&mut scripts).ok()? {
            return Some(project).filter(|project| !doubts::has_any(project));
        }
        let Walker { file_ids, file_tests, .. } = walker;
        walker = Walker { file_ids, file_tests, ..Walker::new(tree, &opened) };
        walker.project.files = project.files;
    }
    None
}

/// A value without what is unknown in only some configurations. Tests may rule those out, and one
/// unknown form would make all that is computed from the value unknown.
pub(super) fn known_forms(value: Value, logic: &Logic) -> Value {
    let is_doubtful = |it: &Piece| it.when != Condition::ALWAYS && it.content.symbol().is_some();
    if !value.pieces.iter().any(is_doubtful) {
        return value;
    }
    let mut value = value.with_defaults(logic);
    value.pieces.retain(|piece| !is_doubtful(piece));
    value
}

impl Walker<'_> {
    /// Leaves the project to a whole walk, if this is a survey.
    pub(super) fn abandon_survey(&mut self) {
        if let Some(survey) = &mut self.survey {
            survey.is_abandoned = true;
        }
    }

    pub(super) fn may_read_argv(&self) -> bool {
        self.survey.as_ref().is_none_or(|survey| survey.slice.reads_argv)
    }

    pub(super) fn survey_opened(&mut self, file: FileId) {
        if let Some(survey) = &mut self.survey {
            let source = &self.project[file];
            survey.marks.resize_with(self.project.files.len(), Marks::default);
            let need = (survey.need_of)(source);
            survey.slice.follows_links |= need == Need::Links;
            survey.is_abandoned |= need == Need::Model || source.kind == FileKind::Vendored;
        }
    }

    pub(super) fn survey_running(&mut self, file: FileId) {
        if let Some(survey) = &mut self.survey
            && !survey.marks[file.0].are_made()
            && !survey.is_abandoned
        {
            survey.step_budget += self.project[file].script.commands.len();
            let script = (&self.project[file], &mut survey.marks[file.0]);
            survey.is_abandoned = survey.slice.grow(&mut [script]).is_err();
        }
    }

    /// Runs the statement as far as a survey needs it.
    pub(super) fn survey_statement(&mut self, statement: &Statement) {
        let Some(survey) = &mut self.survey else { return };
        let work = self.project.variables.size + self.project.logic.effort();
        survey.is_abandoned |=
            self.project.steps.len().max(work / WORK_PER_STEP) > survey.step_budget;
        if survey.is_abandoned {
            return;
        }
        let (marks, commands) = (&survey.marks[self.at.file.0].taken, &self.at.script.commands);
        let leaves = |at: usize| {
            matches!(commands[at].name.as_str(), "return" | "break" | "continue" | "include_guard")
        };
        match *statement {
            Statement::Command(at) if marks[at] || leaves(at) => self.command(at),
            Statement::Command(_) => {}
            Statement::Block { ref clauses, end } => {
                let head = clauses[0].head;
                if commands[head].name != "if" {
                    if marks[head] {
                        self.block(clauses);
                    }
                } else if marks[head] || (head..end).any(leaves) {
                    self.take_any_branch(clauses);
                }
            }
        }
    }

    fn take_any_branch(&mut self, clauses: &[Clause]) {
        let (mut remaining, mut after) = (self.when, Condition::NEVER);
        for clause in clauses {
            let is_else = self.at.script.commands[clause.head].name == "else";
            let holds = if is_else { Condition::ALWAYS } else { self.logic().fresh() };
            self.when = self.logic().and(remaining, holds);
            self.run(&clause.body);
            after = self.logic().or(after, self.when);
            remaining = self.logic().unless(remaining, holds);
        }
        self.when = self.logic().or(after, remaining);
    }
}
