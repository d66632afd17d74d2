//! Projects that keep FindCUDA only for a CMake too old for anything else.

use cumigrate_model::{
    Atom, Condition, Content, Meaning, Site, Step, Symbol, Use, Version, parse_version,
};
use cumigrate_syntax::Statement;
use itertools::Itertools;

use crate::enabling::minimum::too_old_message;
use crate::facts::Facts;
use crate::plan::Plan;

/// No result could run in those branches, so they give way to a message.
pub(super) fn drop_for_old_cmake(facts: &Facts, plan: &mut Plan) {
    let Some((too_old, needed)) = old_cmake(facts, plan.cmake_needed.0) else { return };
    let is_fatal = facts.project.loads().any(|load| facts.is_essential(load));
    let may_leave_uses =
        is_fatal && facts.project.loads().any(|load| clause_around(facts, load, too_old).is_none());
    let mut clauses = Vec::new();
    for used in facts.project.legacy_uses() {
        let (step, is_read) = match used {
            Use::Command(step) | Use::Write(step, _) | Use::SourceProperty(step) => (step, false),
            Use::Read(step, _) => (step, true),
            Use::Unreachable(_) => return,
        };
        match clause_around(facts, step, too_old) {
            Some(clause) => clauses.push(clause),
            // The other branch defines what is read below both.
            None if is_read || may_leave_uses => {}
            None => return,
        }
    }
    let message = too_old_message(needed, is_fatal);
    for clause in clauses.into_iter().unique_by(|clause| clause.site) {
        let file = clause.site.file;
        let body = body_of(&facts.project[file].script.statements, clause.site.command);
        for command in body.clone() {
            plan.editor.remove_command(Site { file, command });
        }
        plan.editor.replace_command(Site { file, command: body.start }, vec![message.clone()]);
    }
}

/// Where the loads' own tests find CMake older than `needed`, and the highest version they name.
fn old_cmake(facts: &Facts, needed: Version) -> Option<(Condition, Version)> {
    let logic = facts.logic;
    let atoms = facts.project.loads().flat_map(|load| logic.atoms(load.when)).unique();
    let tests = atoms.filter_map(|atom| {
        let Atom::Test(operator, operands) = &atom else { return None };
        let [left, right] = [operands.first()?, operands.get(1)?].map(|it| it.iter().exactly_one());
        let Content::Text(bound) = right.ok()? else { return None };
        let is_cmake = left.ok()?.symbol()? == &Symbol::Outside("CMAKE_VERSION".into());
        let (major, minor) = parse_version(bound).filter(|_| is_cmake)?;
        match *operator {
            "VERSION_LESS" => Some((logic.atom(atom.clone()), (major, minor))),
            "VERSION_GREATER" => Some((logic.not(logic.atom(atom.clone())), (major, minor + 1))),
            _ => None,
        }
    });
    let (conditions, bounds): (Vec<_>, Vec<_>) = tests.filter(|&(_, it)| it <= needed).unzip();
    Some((logic.any(conditions), bounds.into_iter().max()?))
}

/// The outermost clause around a step that only an old CMake enters, at each of its visits.
fn clause_around<'p>(facts: &Facts<'p>, step: &'p Step, too_old: Condition) -> Option<&'p Step> {
    let project = facts.project;
    let is_for_old = |clause: &&Step| {
        let first = Site { command: clause.site.command + 1, ..clause.site };
        matches!(project.name(clause), "if" | "elseif" | "else")
            && project.visits(first).all(|visit| facts.logic.implies(visit.when, too_old))
    };
    // A script that the clause includes would stay behind, with FindCUDA in it.
    let around = project.ancestry(step).skip(1).take_while(|outer| {
        outer.site.file == step.site.file && outer.meaning == Meaning::Ordinary
    });
    around.filter(is_for_old).last()
}

/// The positions of the commands in the clause that begins at `head`.
fn body_of(statements: &[Statement], head: usize) -> std::ops::Range<usize> {
    for statement in statements {
        let Statement::Block { clauses, end } = statement else { continue };
        let ends = clauses.iter().skip(1).map(|clause| clause.head).chain([*end]);
        let mut bodies = clauses.iter().zip(ends);
        match bodies.find(|&(clause, end)| (clause.head..end).contains(&head)) {
            Some((clause, end)) if clause.head == head => return head + 1..end,
            Some((clause, _)) => return body_of(&clause.body, head),
            None => {}
        }
    }
    head..head
}
