//! A build as rules that make files from other files, whichever generator wrote it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use regex::regex;

use super::find_cuda;
use crate::files;
use crate::shell::Invocation;

#[derive(Debug, Default)]
pub struct Rule {
    /// A name such as `all` is a path in the build folder, as it is to Ninja and make.
    pub outputs: Vec<PathBuf>,
    /// A change to one of these runs the rule again.
    pub inputs: Vec<PathBuf>,
    /// These only have to be made first.
    pub waits_for: Vec<PathBuf>,
    pub commands: Vec<Invocation>,
}

#[derive(Debug, Default)]
pub struct Graph {
    pub rules: Vec<Rule>,
    makers: HashMap<PathBuf, usize>,
}

impl Graph {
    /// A rule for a file that has one already adds to that, as in make.
    pub fn add(&mut self, rule: Rule) {
        if let Some(known) = rule.outputs.first().and_then(|output| self.maker(output)) {
            let known = &mut self.rules[known];
            known.inputs.extend(rule.inputs);
            known.waits_for.extend(rule.waits_for);
            if known.commands.is_empty() {
                known.commands = rule.commands;
            }
        } else {
            self.makers.extend(rule.outputs.iter().map(|it| (it.clone(), self.rules.len())));
            self.rules.push(rule);
        }
    }

    /// Each word of each command, with the file that its rule makes and without times of day. A
    /// script of FindCUDA's counts by its text.
    pub fn steady_words(&self) -> BTreeSet<(PathBuf, String)> {
        let time = regex!(r"\d{6,}|\d+(:\d\d)+");
        let mut words = BTreeSet::new();
        for rule in &self.rules {
            let output = rule.outputs.first().cloned().unwrap_or_default();
            for command in &rule.commands {
                let script = command.words.last().filter(|_| find_cuda::runs_script(command));
                let text = script.and_then(|script| files::read_text(script.as_ref()).ok());
                let all = command.words.iter().chain(&text);
                words.extend(
                    all.map(|word| (output.clone(), time.replace_all(word, "").into_owned())),
                );
            }
        }
        words
    }

    pub fn maker(&self, file: &Path) -> Option<usize> {
        self.makers.get(file).copied()
    }
}
