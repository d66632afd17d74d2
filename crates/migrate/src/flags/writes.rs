//! The commands that build up a variable of flags.

use cumigrate_model::{Destination, ReadForm, Site, Step, Write};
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

impl SimpleWrite<'_> {
    /// Whether nothing but a line break lies between another write and this one, which adds to it.
    pub fn directly_follows(&self, previous: &Self, facts: &Facts, editor: &Editor) -> bool {
        let (project, site) = (facts.project, self.site);
        self.appends
            && site == Site { command: previous.site.command + 1, ..previous.site }
            && !editor.has_comment(site)
            && editor.comments_in(site).next().is_none()
            && project[site.file].bytes[project[previous.site].span.end..project[site].span.start]
                .trim_ascii()
                .is_empty()
    }
}

/// Whether a write that puts flags in front counts as adding them. Only the model knows if it may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Kept,
    Judged,
}

/// All writes of a variable, if every one is simple.
pub(super) fn simple_writes<'p>(
    facts: &Facts<'p>,
    editor: &Editor,
    name: &str,
    order: Order,
) -> Option<Vec<SimpleWrite<'p>>> {
    let writes = facts.writes(name).iter().unique_by(|(step, _)| step.site);
    writes.map(|&write| simple_write(facts, editor, write, order)).collect()
}

pub(super) fn simple_write<'p>(
    facts: &Facts<'p>,
    editor: &Editor,
    (step, write): (&'p Step, &Write),
    order: Order,
) -> Option<SimpleWrite<'p>> {
    let name = &*write.name;
    write.spelled.filter(|_| write.destination == Destination::Scope)?;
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
    let is_own = |flag: &Flag<WrittenWord>| {
        first == 1 && flag.is_reference() && own.contains(&flag.words[0].references[0])
    };
    let earlier = flags.iter().position(is_own).filter(|&at| at == 0 || order == Order::Judged);
    let leads = earlier.is_some();
    // `string(APPEND)` without a space continues the last word.
    let is_glued = command == "string"
        && step.arguments.get(2).is_some_and(|added| !added.outline().starts_with([' ', ';']))
        && facts.value_at(name, step).outline().ends_with(|last| last != ' ');
    // Another of FindCUDA's variables has yet to get its new name.
    let reads_kin =
        step.reads.iter().any(|read| read.name.starts_with(GENERAL) && *read.name != *name);
    let steps = facts.project.visits(step.site).collect_vec();
    // One round stands for all, so flags that each round replaces would seem to be the first.
    let restarts_in_loop = !leads
        && first == 1
        && steps
            .iter()
            .any(|step| facts.is_in_open_loop(step) && !facts.is_in_loop_with_call(step));
    if reads_kin
        || restarts_in_loop
        || own.len() > usize::from(leads)
        || is_glued
        || flags.last().is_some_and(Flag::lacks_value)
    {
        return None;
    }
    if let Some(position) = earlier {
        flags.remove(position);
    }
    Some(SimpleWrite {
        site: step.site,
        steps,
        appends: leads || first == 2,
        is_set: first == 1,
        flags,
    })
}
