//! Says whether anything in one side's build may read a file.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Context;
use super::ctest::Tests;
use super::installs::Installs;
use crate::files;
use crate::plan::{Line, Plan};
use crate::report::Side;

/// A larger file is data, and not searched for the names of others.
pub(super) const LARGEST_SEARCHED: u64 = 1 << 20;

pub(super) struct Readers<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    pub installs: &'a Installs,
    tests: &'a Tests,
    compiled: OnceCell<HashSet<PathBuf>>,
    named: OnceCell<HashSet<PathBuf>>,
    texts: OnceCell<String>,
}

impl<'a> Readers<'a> {
    pub fn new(
        context: &'a Context<'a>,
        side: Side,
        installs: &'a Installs,
        tests: &'a Tests,
    ) -> Self {
        let (compiled, named, texts) = Default::default();
        Self { context, plan: context.plans.get(side), installs, tests, compiled, named, texts }
    }

    /// The sources, and all that they may include.
    pub fn compiled(&self) -> &HashSet<PathBuf> {
        self.compiled.get_or_init(|| {
            let files = self.plan.compiles.iter().flat_map(|it| self.context.own_files(it));
            files.map(|file| file.path.clone()).collect()
        })
    }

    pub fn installs(&self, file: &Path) -> bool {
        self.installs.sources.iter().any(|source| file.starts_with(source))
    }

    /// Whether a command, a test or an install script names the file itself.
    pub fn names(&self, file: &Path) -> bool {
        self.named().contains(file)
    }

    /// Whether a command of the project's, or a test, gets the file as an argument.
    pub fn hands_to_a_command(&self, file: &Path) -> bool {
        let name = files::name(file);
        let commands =
            self.plan.others().flat_map(|it| it.words.iter().map(|word| (&it.folder, word)));
        let tests = self.tests.words.iter().map(|(folder, word)| (folder, word));
        commands.chain(tests).filter(|(_, word)| word.ends_with(name)).any(|(folder, word)| {
            files::absolute(folder, word.rsplit('=').next().unwrap_or(word)) == file
        })
    }

    /// Whether the build compiles, installs or names this very file.
    pub fn uses(&self, file: &Path) -> bool {
        self.compiled().contains(file) || self.installs(file) || self.names(file)
    }

    /// Also counts a folder around it that a command names, and its name in a source or script.
    pub fn may_read(&self, file: &Path) -> bool {
        let mut around = file.ancestors().take_while(|it| *it != self.plan.folders.build);
        self.compiled().contains(file)
            || self.installs(file)
            || around.any(|path| self.names(path))
            // Python imports a file without its extension.
            || self.texts().contains(files::name(file).trim_end_matches(".py"))
    }

    fn named(&self) -> &HashSet<PathBuf> {
        self.named.get_or_init(|| {
            let plan = self.plan;
            let mut named = HashSet::new();
            let mut add = |folder: &Path, word: &str, folders_too: bool| {
                let parts = word.split(['=', ',', ';', ':', ' ']).chain([word]);
                let paths = parts.filter(|it| !it.is_empty()).map(|it| files::absolute(folder, it));
                let inside = paths.filter(|path| path.starts_with(&plan.folders.site.root));
                named.extend(inside.filter(|path| folders_too || path.is_file()));
            };
            for command in plan.others() {
                command.words.iter().for_each(|word| add(&command.folder, word, true));
            }
            for (folder, word) in self.tests.words.iter().chain(&self.installs.words) {
                add(folder, word, true);
            }
            let links = plan.links.iter().filter_map(|link| link.line.as_ref());
            let hosts = plan.compiles.iter().map(|compile| match &compile.line {
                Line::Host(line) => line.clone(),
                Line::Nvcc(nvcc) => nvcc.line.host_line(),
            });
            for line in hosts.chain(links.cloned()) {
                let words =
                    line.arguments_without_outputs().into_iter().chain([line.program.as_str()]);
                words.for_each(|word| add(&line.folder, word.trim_matches('"'), false));
            }
            let inputs = plan.graph.rules.iter().flat_map(|rule| &rule.inputs);
            named.extend(inputs.filter(|input| input.is_file()).cloned());
            named
        })
    }

    /// Of the sources, and of the scripts that commands run.
    fn texts(&self) -> &str {
        self.texts.get_or_init(|| {
            let is_small =
                |file: &&PathBuf| fs::metadata(file).is_ok_and(|it| it.len() < LARGEST_SEARCHED);
            let root = &self.plan.folders.site.root;
            let files = self.compiled().union(self.named()).filter(|it| it.starts_with(root));
            let files = files.filter(is_small).filter(|it| !files::is_cmakes_own(it, root));
            files.filter_map(|file| files::read_text(file).ok()).collect()
        })
    }
}
