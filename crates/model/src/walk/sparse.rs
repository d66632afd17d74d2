//! What a walk leaves out of a project that is too intricate to follow whole.

use std::path::Path;

use cumigrate_syntax::Command;
use regex::bytes::regex;
use rustc_hash::FxHashSet;

use super::Walker;
use super::costly::holds_result;
use crate::opened::Depth;
use crate::places::{Site, StepId};

/// What a helper does, with all that it calls.
#[derive(Clone, Default)]
pub(super) struct Summary {
    bears_on_cuda: bool,
    /// The variables that it sets by name.
    names: Vec<String>,
}

impl Walker<'_> {
    pub(super) fn passes_over_folder(&self, script: &Path) -> bool {
        self.depth_of_walk == Depth::Sparse && !self.has_cuda_below(script)
    }

    /// If it says yes, all that the helper may set has been made unknown.
    pub(super) fn passes_over_call(&mut self, call: StepId, definition: Site) -> bool {
        let is_given_a_result = || {
            self.project[call].items.iter().any(|item| {
                holds_result(&item.value)
                    || item.text().is_some_and(|name| holds_result(&self.binding(&name).value))
            })
        };
        if self.depth_of_walk != Depth::Sparse || is_given_a_result() {
            return false;
        }
        let summary = self.summaries.get(&definition).cloned().unwrap_or_else(|| {
            let mut summary = Summary::default();
            self.sum_up(definition, &mut summary, &mut FxHashSet::default());
            summary
        });
        self.summaries.insert(definition, summary.clone());
        if summary.bears_on_cuda {
            return false;
        }
        self.skip_call(call);
        summary.names.iter().for_each(|name| self.doubt(call, name));
        true
    }

    fn sum_up(&self, definition: Site, summary: &mut Summary, seen: &mut FxHashSet<Site>) {
        let bearing = regex!(
            r"(?i-u)cuda|nvcc|^(add_(subdirectory|library|executable|definitions)|include|find_package|return)\s*\(|compile_(options|flags)|CMAKE_CXX_FLAGS"
        );
        if !seen.insert(definition) {
            return;
        }
        let file = &self.project[definition.file];
        let is_macro = self.project[definition].name == "macro";
        for command in body(&file.script.commands, definition.command) {
            let text = &file.bytes[command.span.range()];
            summary.bears_on_cuda |=
                bearing.is_match(text) && (is_macro || command.name != "return");
            let leaves = is_macro || regex!("PARENT_SCOPE|CACHE").is_match(text);
            let words = command
                .arguments
                .iter()
                .map(|it| String::from_utf8_lossy(&file.bytes[it.content.range()]));
            let is_name =
                |word: &String| word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
            if leaves && !matches!(&*command.name, "if" | "elseif" | "message") {
                summary.names.extend(words.map(String::from).filter(is_name));
            }
            for called in self.definitions_of(&command.name) {
                self.sum_up(called, summary, seen);
            }
        }
        summary.names.sort();
        summary.names.dedup();
    }
}

/// The commands between the head of a function or macro and its end.
fn body(commands: &[Command], head: usize) -> impl Iterator<Item = &Command> {
    let mut depth = 1;
    commands[head + 1..].iter().take_while(move |command| {
        depth += i32::from(matches!(&*command.name, "function" | "macro"));
        depth -= i32::from(matches!(&*command.name, "endfunction" | "endmacro"));
        depth > 0
    })
}
