//! The commands that build up a variable of flags.

use cumigrate_model::{Destination, ReadForm, Site, Step};
use cumigrate_options::Flag;
use itertools::Itertools;

use super::words::{WrittenFlag, WrittenWord, written_flags};
use crate::edit::Editor;
use crate::facts::Facts;
use crate::given::flags::GENERAL;

/// A write that sets a variable to flags, or adds flags at its end.
pub(super) struct SimpleWrite<'p> {
    pub site: Site,
    pub steps: Vec<&'p Step>,
    pub appends: bool,
    /// Written as `set`, and not as `list` or `string`.
    pub is_set: bool,
    pub flags: Vec<Flag<WrittenWord>>,
}

/// All writes of a variable, if every one is simple.
pub(super) fn simple_writes<'p>(
    facts: &Facts<'p>,
    editor: &Editor,
    name: &str,
) -> Option<Vec<SimpleWrite<'p>>> {
    let writes = facts.writes(name).iter().unique_by(|(step, _)| step.site);
    writes
        .map(|&(step, write)| {
            write.spelled.filter(|_| write.destination == Destination::Scope)?;
            simple_write(facts, editor, name, step)
        })
        .collect()
}

fn simple_write<'p>(
    facts: &Facts<'p>,
    editor: &Editor,
    name: &str,
    step: &'p Step,
) -> Option<SimpleWrite<'p>> {
    let command = facts.project.name(step);
    let first = match (command, step.word(0).as_deref()) {
        ("set" | "unset", _) => 1,
        ("list" | "string", Some("APPEND")) => 2,
        _ => return None,
    };
    let mut flags =
        written_flags(facts, editor, step.site, first..facts.project[step.site].arguments.len())?;
    let own = step
        .reads
        .iter()
        .filter(|read| *read.name == *name && read.form == ReadForm::Reference)
        .map(|read| read.place.span)
        .collect_vec();
    let leads = flags.first().is_some_and(|flag| {
        first == 1 && flag.is_reference() && own.contains(&flag.words[0].references[0])
    });
    // `string(APPEND)` without a space continues the last word.
    let is_glued = command == "string"
        && step.arguments.get(2).is_some_and(|added| !added.outline().starts_with([' ', ';']))
        && facts.value_at(name, step).outline().ends_with(|last| last != ' ');
    // Another of FindCUDA's variables has yet to get its new name.
    let reads_kin =
        step.reads.iter().any(|read| read.name.starts_with(GENERAL) && *read.name != *name);
    if reads_kin
        || own.len() > usize::from(leads)
        || is_glued
        || flags.last().is_some_and(Flag::lacks_value)
    {
        return None;
    }
    flags.drain(..usize::from(leads));
    let steps = facts.project.visits(step.site).collect();
    Some(SimpleWrite {
        site: step.site,
        steps,
        appends: leads || first == 2,
        is_set: first == 1,
        flags,
    })
}
