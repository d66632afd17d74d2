//! Tests of CMake's version, and settings of policies, that the higher minimum has decided.

use bstr::ByteSlice;
use cumigrate_edit::{Editor, decode};
use cumigrate_model::{Condition, Project, Version, parse_version};
use cumigrate_syntax::lines::{indentation, whole_lines};
use cumigrate_syntax::{Clause, Span, Statement};
use regex::regex;

use super::Script;
use crate::enabling::minimum::{NEW_POLICIES, minimum_named};

/// The last policy of [`NEW_POLICIES`].
const LAST_POLICY: &str = "CMP0108";

/// The minimum of the top project, before and after.
pub(super) struct Rise(Version, Version);

fn minimum(project: &Project) -> Option<Version> {
    let declaration = project.steps_named(&["cmake_minimum_required"]).next()?;
    minimum_named(declaration).filter(|_| declaration.when == Condition::ALWAYS)
}

impl Rise {
    pub fn of(old: &Project, new: &Project) -> Option<Self> {
        let rise = Self(minimum(old)?, minimum(new)?);
        (rise.0 < rise.1).then_some(rise)
    }

    /// Says whether the statement has been dealt with.
    pub fn remove_dead(&self, script: &Script, statement: &Statement, editor: &mut Editor) -> bool {
        // A script that other folders bring may also be used without the top project.
        let is_the_tops = |command: usize| {
            let mut visits = script.project.visits(script.site(command));
            let declarations = script.project.steps_named(&["cmake_minimum_required"]).skip(1);
            let others: Vec<_> = declarations.map(|it| it.directory).collect();
            visits.all(|it| {
                !others.iter().any(|&other| script.project.is_within(it.directory, other))
            })
        };
        match statement {
            Statement::Command(command) => {
                let is_dead = self.is_new_anyway(script, *command)
                    && !editor.has_comment(script.site(*command))
                    && is_the_tops(*command);
                if is_dead {
                    editor.remove_command(script.site(*command));
                }
                is_dead
            }
            Statement::Block { clauses, end } => {
                let answer =
                    self.answer(script, clauses, editor).filter(|_| is_the_tops(clauses[0].head));
                answer.and_then(|holds| unwrap(script, clauses, *end, holds, editor)).is_some()
            }
        }
    }

    fn is_new_anyway(&self, script: &Script, command: usize) -> bool {
        let (project, site) = (script.project, script.site(command));
        let is_idle = |setting: &cumigrate_model::Step| {
            let name = setting.word(1).unwrap_or_default();
            let mut settings = project.steps_named(&["cmake_policy"]);
            setting.has("NEW")
                && setting.policies >= NEW_POLICIES
                && name.starts_with("CMP")
                && name.as_str() <= LAST_POLICY
                && !settings.any(|other| other.has(&name) && other.has("OLD"))
        };
        project[site].name == "cmake_policy"
            && self.0 < NEW_POLICIES
            && project.visits(site).next().is_some()
            && project.visits(site).all(is_idle)
    }

    /// For an `if` without `elseif` that the new minimum decides and the old one did not.
    fn answer(&self, script: &Script, clauses: &[Clause], editor: &Editor) -> Option<bool> {
        let names = clauses.iter().map(|it| script.project[script.site(it.head)].name.as_str());
        if !names.clone().eq(["if"]) && !names.eq(["if", "else"]) {
            return None;
        }
        let test = editor.arguments(script.site(clauses[0].head)).join(" ");
        let form = regex!(
            r#"^(NOT |)"?(?:\$\{)?CMAKE_VERSION\}?"? VERSION_(LESS|GREATER|GREATER_EQUAL) "?([\d.]+)"?$"#
        );
        let [negation, operator, bound] = form.captures(&test)?.extract().1;
        let version = parse_version(bound)?;
        let is_exact =
            operator != "GREATER" && bound.trim_end_matches(".0").matches('.').count() < 2;
        let is_decided = |minimum: Version| version < minimum || is_exact && version == minimum;
        (is_decided(self.1) && !is_decided(self.0))
            .then_some((operator == "LESS") != negation.is_empty())
    }
}

/// Leaves the arm that runs, in the place of the whole block.
fn unwrap(
    script: &Script,
    clauses: &[Clause],
    end: usize,
    holds: bool,
    editor: &mut Editor,
) -> Option<()> {
    let bytes = &script.project[script.file].bytes;
    let lines = |command: usize| whole_lines(bytes, script.project[script.site(command)].span);
    let bounds: Vec<_> = clauses.iter().map(|it| it.head).chain([end]).collect();
    let live = bounds.windows(2).nth(usize::from(!holds)).filter(|it| it[0] + 1 < it[1]);
    let whole = Span::new(lines(bounds[0]).start, lines(end).end);
    // A bracket comment may reach beyond the line that goes.
    if bytes[whole.range()].contains_str("#[") {
        return None;
    }
    let mut text = String::new();
    if let Some(&[head, next]) = live {
        let mut arguments = (head..next).flat_map(|it| &script.project[script.site(it)].arguments);
        // Indenting would change a text of several lines.
        if arguments.any(|argument| bytes[argument.span.range()].contains(&b'\n')) {
            return None;
        }
        let [outer, inner] = [head, head + 1]
            .map(|it| indentation(bytes, script.project[script.site(it)].span.start));
        for line in decode(&bytes[lines(head).end..lines(next).start]).split_inclusive('\n') {
            text +=
                &line.strip_prefix(&inner).map_or(line.to_owned(), |rest| format!("{outer}{rest}"));
        }
    }
    editor.replace(script.file, whole, text);
    Some(())
}
