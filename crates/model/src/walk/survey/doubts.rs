//! Where a finished survey may have gone wrong, mostly because it reads no test.
//!
//! A value that a whole walk knows to be one text can have several forms here. That does no harm
//! until a command needs one text, or runs only for some of its visits.

use crate::condition::Condition;
use crate::project::Project;
use crate::trace::Step;
use crate::value::{Item, Symbol, Value};

pub(super) fn has_any(project: &Project) -> bool {
    project.steps().iter().any(|step| {
        lost_result(step)
            || lost_name(step)
            || lost_operand(project, step)
            || lost_argv(step)
            || may_be_left_out(project, step)
    })
}

/// Whether it gave up on inputs that were known, but had too many forms.
fn lost_result(step: &Step) -> bool {
    let is_own = |it: &Symbol| matches!(it, Symbol::Computed { step: by, .. } if *by == step.id);
    let items = step.items.iter().map(|item| &item.value);
    let inputs = items.chain(step.reads.iter().map(|read| &read.value));
    step.writes.iter().any(|write| write.value.symbols().any(is_own))
        && inputs.clone().all(is_known)
        && inputs.flat_map(|input| &input.pieces).any(|piece| piece.when != Condition::ALWAYS)
}

/// Whether a name or a bound had several forms, where the walk follows only one.
fn lost_operand(project: &Project, step: &Step) -> bool {
    let operands = match project.name(step) {
        "list" | "string" | "cmake_parse_arguments" => &step.items[..step.items.len().min(2)],
        "foreach" if ["RANGE", "LISTS", "ZIP_LISTS"].iter().any(|it| step.has(it)) => &step.items,
        _ => &[],
    };
    operands.iter().any(|it: &Item| is_known(&it.value) && it.value.known_text().is_none())
}

/// Whether the name of the variable that it sets may be empty, so that another word counts as that.
fn lost_name(step: &Step) -> bool {
    let is_name = |item: &&Item| step.writes.iter().any(|write| item.is(&write.name));
    step.items.iter().find(is_name).is_some_and(|name| name.when != Condition::ALWAYS)
}

/// Whether it is in a file that a function included, before `ARGV` was known to be needed.
fn lost_argv(step: &Step) -> bool {
    step.reads.iter().any(|read| {
        matches!(&*read.name, "ARGV" | "ARGV0" | "ARGV1" | "ARGV2" | "ARGV3")
            && read.value.symbols().any(|symbol| symbol.is_outside(&read.name))
    })
}

/// Whether it declares a project in a folder that a loop or a function may pass over. That folder
/// would then be a project of its own.
fn may_be_left_out(project: &Project, step: &Step) -> bool {
    let is_picked = |adding: &Step| {
        let picker = adding.parent.map(|id| &project[id]);
        !adding.reads.is_empty()
            && picker.is_some_and(|picker| {
                picker.when != adding.when
                    && !matches!(project.name(picker), "include" | "add_subdirectory")
            })
    };
    project.name(step) == "project"
        && project[step.directory].added_by.is_some_and(|id| is_picked(&project[id]))
}

fn is_known(value: &Value) -> bool {
    value.symbols().next().is_none()
}
