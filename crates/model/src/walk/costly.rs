//! Loops that cost much to follow, and only compute variables of the project's own.
//!
//! The walk gives up on such a loop, and takes all that it writes for unknown. The next pass does
//! not start it. Should that reach a command about CUDA after all, every loop is followed.

use cumigrate_syntax::Command;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Walker;
use crate::opened::Mark;
use crate::places::{Site, StepId};
use crate::project::Project;
use crate::unseen::Cause;
use crate::values::value::{Symbol, Value};

/// A loop is costly once it has taken this many steps, operations on conditions, or pieces.
const ALLOWANCE: Cost = [40_000, 300_000, 1_000_000];

const CONTROL: [&str; 10] = [
    "if",
    "elseif",
    "else",
    "endif",
    "foreach",
    "endforeach",
    "while",
    "endwhile",
    "break",
    "continue",
];

type Cost = [usize; 3];

/// What one run of a loop has cost.
pub(super) struct Meter {
    head: StepId,
    start: Cost,
    was_costly: bool,
    /// Whether the loop has to be followed whatever it costs.
    is_needed: bool,
}

impl Walker<'_> {
    fn cost(&self) -> Cost {
        [self.project.steps.len(), self.logic().effort(), self.project.variables.size]
    }

    pub(super) fn meter(&self, head: StepId) -> Meter {
        let loops = &self.opened.costly_loops;
        let was_costly = !loops.is_empty() && loops.contains(&mark_of(&self.project, head));
        Meter { head, start: self.cost(), was_costly, is_needed: self.follows_every_loop }
    }

    /// Asked before each round. If it says yes, the loop's results have been made unknown.
    pub(super) fn gives_up_on(&mut self, meter: &mut Meter) -> bool {
        let mut costs = itertools::izip!(self.cost(), meter.start, ALLOWANCE);
        if meter.is_needed
            || !meter.was_costly && costs.all(|(now, start, allowed)| now - start < allowed)
        {
            return false;
        }
        let Some(names) = self.results_of_loop(meter.head) else {
            meter.is_needed = true;
            return false;
        };
        let (step, entered) = (meter.head, self.project[meter.head].when);
        self.note_unseen_under(step, entered, Cause::Rounds);
        self.given_up.push(step);
        for name in names {
            self.when = entered;
            self.assign_quietly(&name, Some(&Value::computed(step, &name)), Some(step));
            self.when = self.logic().and(entered, self.logic().undecided(step));
            self.assign_quietly(&name, None, None);
        }
        self.when = entered;
        true
    }

    /// Every variable that a loop can write, if it can do nothing else.
    fn results_of_loop(&self, head: StepId) -> Option<Vec<String>> {
        let project = &self.project;
        let reads = project.steps[head.0..].iter().flat_map(|step| &step.reads);
        if reads.map(|read| &read.value).any(holds_result) {
            return None;
        }
        let site = project[head].site;
        let file = &project[site.file];
        let body = &file.script.commands[site.command + 1..end_of(project, site)?];
        let mut names = Vec::new();
        for command in body {
            let word = |it: &cumigrate_syntax::Argument| {
                String::from_utf8_lossy(&file.bytes[it.content.range()]).into_owned()
            };
            let words = command.arguments.iter().map(word).collect_vec();
            let mut named = words.iter().flat_map(|word| word.split(['$', '{', '}']));
            if crate::mentions_cuda(&file.bytes[command.span.range()])
                || named.any(|name| holds_result(&self.binding(name).value))
                || self.definitions.contains_key(&command.name)
            {
                return None;
            }
            names.extend(written_by(command, &words)?.iter().cloned());
        }
        let is_own = |name: &String| !name.contains('$') && !name.starts_with("CMAKE_");
        names.iter().all(is_own).then(|| names.into_iter().unique().collect())
    }
}

pub(super) fn mark_of(project: &Project, head: StepId) -> Mark {
    let site = project[head].site;
    (project[site.file].path.clone(), site.command)
}

/// Whether something of FindCUDA's is in the value, which has to be followed to where it ends up.
pub(super) fn holds_result(value: &Value) -> bool {
    value.symbols().any(|symbol| matches!(symbol, Symbol::Toolkit { .. } | Symbol::Generated(_)))
}

/// The command that closes a loop.
fn end_of(project: &Project, head: Site) -> Option<usize> {
    let mut depth = 0;
    let after = project[head.file].script.commands[head.command..].iter().position(|command| {
        depth += i32::from(matches!(&*command.name, "foreach" | "while"));
        depth -= i32::from(matches!(&*command.name, "endforeach" | "endwhile"));
        depth == 0
    });
    Some(head.command + after?)
}

/// The words that name what a command writes, if it does no more than write to its own scope.
fn written_by<'w>(command: &Command, words: &'w [String]) -> Option<&'w [String]> {
    let has = |keyword: &str| words.iter().any(|word| word == keyword);
    let last = words.len().saturating_sub(1);
    match (&*command.name, words.first().map_or("", String::as_str)) {
        (name, _) if CONTROL.contains(&name) => Some(&[]),
        ("message", _) if !has("FATAL_ERROR") && !has("SEND_ERROR") => Some(&[]),
        ("set" | "unset" | "get_filename_component", _)
            if !has("CACHE") && !has("PARENT_SCOPE") =>
        {
            words.get(..1)
        }
        ("list", "LENGTH" | "GET" | "JOIN" | "SUBLIST" | "FIND")
        | ("string", "TOUPPER" | "TOLOWER" | "STRIP" | "LENGTH" | "SUBSTRING" | "COMPARE") => {
            words.get(last..)
        }
        ("list", "POP_BACK" | "POP_FRONT") => words.get(1..),
        ("list", _) if !has("OUTPUT_VARIABLE") => words.get(1..2),
        ("math", _) | ("string", "APPEND" | "PREPEND" | "CONCAT") => words.get(1..2),
        ("string", "REGEX") if has("REPLACE") => words.get(4..5),
        ("string", "REGEX" | "REPLACE" | "FIND") => words.get(3..4),
        _ => None,
    }
}

/// Whether a command about CUDA depends on what one of these loops wrote.
pub(super) fn reaches_cuda(project: &Project, loops: &[StepId]) -> bool {
    let Some(first) = loops.iter().min() else { return false };
    let mut reached: FxHashSet<StepId> = loops.iter().copied().collect();
    // What a step has written stays unknown for all that read the name later.
    let mut names = FxHashSet::default();
    for step in &project.steps[first.0..] {
        let is_from_loop =
            |it: &Symbol| matches!(it, Symbol::Computed { step, .. } if reached.contains(step));
        let depends = step.parent.into_iter().chain([step.opener]).any(|it| reached.contains(&it))
            || step
                .reads
                .iter()
                .any(|read| names.contains(&read.name) || read.value.symbols().any(is_from_loop));
        if depends {
            let written = &project[step.site.file].bytes[project[step.site].span.range()];
            if crate::mentions_cuda(written) {
                return true;
            }
            reached.insert(step.id);
            names.extend(step.writes.iter().map(|write| &write.name));
        }
    }
    false
}
