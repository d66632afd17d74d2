//! `flags-list`: a list where CMake wants a command line.

use cumigrate_model::{Condition, Content, Destination, DirectoryId, Piece, Place, Step, Value};
use cumigrate_rules::Severity;
use cumigrate_syntax::{ArgumentKind, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::build::{self, CudaTarget, FLAGS_VARIABLES};
use crate::conditions::coincide;
use crate::context::{Context, is_outside};
use crate::{Finding, Fix, fix};

pub(super) fn check(context: &Context, targets: &[CudaTarget]) -> Vec<Finding> {
    let project = context.project;
    let users = users_below(context, targets);
    let mut findings = Vec::new();
    for name in FLAGS_VARIABLES {
        let writes = context.writes(name);
        let stays_below = writes.iter().all(|(_, write)| write.destination == Destination::Scope);
        for &(step, write) in writes {
            let reach = if stays_below { step.directory } else { project.top() };
            let users = users.get(&reach).into_iter().flatten();
            let old = project.value_at(name, step);
            let old = later_elements(&old).map(|at| old.pieces[at].origin).collect_vec();
            let new = later_elements(&write.value).map(|at| &write.value.pieces[at]);
            let new = new.filter(|piece| !old.contains(&piece.origin)).collect_vec();
            let at_ends = users.take_while(|_| !new.is_empty()).filter_map(|&(directory, when)| {
                let end = project[directory].end;
                let when = context.logic.and(when, step.when);
                let value = project.variable(name, end, when).value.with_defaults(context.logic);
                is_always_a_list(context, name, &value, &new)
            });
            let Some(is_certain) = at_ends.max() else { continue };
            let place = context.name_of(step, write);
            let finding = if is_certain {
                context.finding("flags-list", place, format!("this makes `{name}` a list"))
            } else {
                let message = format!("this makes `{name}` a list unless it was empty");
                let reason = "it is not empty on Windows, or when CUDAFLAGS is set";
                context
                    .finding("flags-list", place, message)
                    .because(reason)
                    .at_most(Severity::Warning)
            };
            findings.push(
                finding
                    .with_help(format!(
                        "use string(APPEND {name} \" …\"): a `;` ends nvcc's command"
                    ))
                    .with_fix(as_string(context, step, name)),
            );
        }
    }
    findings
}

/// For each directory, those from it down that compile CUDA, and where they do.
fn users_below(
    context: &Context,
    targets: &[CudaTarget],
) -> FxHashMap<DirectoryId, Vec<(DirectoryId, Condition)>> {
    let known = targets.iter().map(|target| (target.definition, target.when));
    let users = known.chain(build::possible_targets(context, targets));
    let mut below: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (directory, when) in users.map(|(made, when)| (made.directory, when)).unique() {
        for outer in context.project.directories_around(directory) {
            below.entry(outer).or_default().push((directory, when));
        }
    }
    below
}

/// The positions of the pieces that follow a separator.
fn later_elements(value: &Value) -> impl Iterator<Item = usize> {
    let pairs = value.pieces.iter().tuple_windows();
    pairs
        .positions(|(one, next)| one.content.separates() && !next.content.separates())
        .map(|at| at + 1)
}

/// `None` if nothing is known to stand before the elements in `new`, and `false` if only the
/// variable's first value does.
fn is_always_a_list(context: &Context, name: &str, value: &Value, new: &[&Piece]) -> Option<bool> {
    let is_new = |piece: &Piece| {
        new.iter().any(|new| (&new.content, new.origin) == (&piece.content, piece.origin))
    };
    let answers = later_elements(value).filter(|&at| is_new(&value.pieces[at])).filter_map(|at| {
        let separator = &value.pieces[at - 1];
        let before = value.pieces[..at - 1].iter();
        let before = before.filter(|piece| coincide(context.logic, piece.when, separator.when));
        let before = Value { pieces: before.cloned().collect() };
        let is_quoted = before.outline().matches(['"', '\'']).count() % 2 == 1;
        let has_text = before.pieces.iter().any(|piece| matches!(piece.content, Content::Text(_)));
        let has_first_value = before.symbols().any(|symbol| is_outside(symbol, name));
        // The flags of a build type never start empty.
        let is_certain = has_text
            || separator.content == Content::Semicolon
            || has_first_value && name != FLAGS_VARIABLES[0];
        (!is_quoted && (is_certain || has_first_value)).then_some(is_certain)
    });
    answers.max()
}

/// The same command with its values in one string, unless one of them is a list itself.
fn as_string(context: &Context, step: &Step, name: &str) -> Option<Fix> {
    let (project, site) = (context.project, step.site);
    let command = &project[site];
    let is_append = command.name == "list" && step.word(0)? == "APPEND";
    let first = if is_append { 2 } else { (command.name == "set").then_some(1)? };
    let keyword = step.items.iter().find(|item| item.is("CACHE") || item.is("PARENT_SCOPE"));
    let values = command
        .arguments
        .get(first..keyword.map_or(command.arguments.len(), |item| item.argument))?;
    let span = Span::new(values.first()?.span.start, values.last()?.span.end);
    let source = &project[site.file];
    let mut others = step.reads.iter().filter(|read| *read.name != *name);
    let is_plain = values.iter().all(|value| {
        value.kind == ArgumentKind::Quoted
            || value.kind == ArgumentKind::Unquoted
                && !source.bytes[value.span.range()].contains(&b'"')
    });
    if !is_plain
        || others.any(|read| read.value.pieces.iter().any(|piece| piece.content.separates()))
        || source.script.comments.iter().any(|comment| span.contains(*comment))
    {
        return None;
    }
    let words = values
        .iter()
        .flat_map(|value| source.bytes[value.content.range()].split(|&byte| byte == b';'));
    let words = words.map(<[u8]>::trim_ascii).filter(|word| !word.is_empty()).collect_vec();
    let opening: &[u8] = if is_append { b"\" " } else { b"\"" };
    let place = |span| Place { file: site.file, span };
    let string = fix::replace(project, place(span), [opening, &words.join(&b' '), b"\""].concat());
    let renamed =
        fix::replace(project, place(command.name_span), fix::cased(project, site, "string"));
    Some(Fix::changing(is_append.then_some(renamed).into_iter().chain([string])))
}
