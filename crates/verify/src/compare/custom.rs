//! Compares the project's own commands, with their order and their working folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;

use super::device_files::device_file_copies;
use super::speller::Speller;
use crate::files;
use crate::judgement::findings::Findings;
use crate::plan::{Plan, Rule, THE_LINK};
use crate::report::{Aspect, Place};
use crate::request::Sides;
use crate::shell::Invocation;

/// The text of each rule that runs commands of the project's, by its place in the graph.
pub(super) type Steps = BTreeMap<usize, String>;

pub(super) fn compare(steps: &Sides<Steps>, findings: &mut Findings) {
    let texts = steps.map(|steps| steps.values().cloned().collect());
    findings.compare_sets(Aspect::CustomCommand, &Place::default(), &texts.before, &texts.after);
}

pub(super) fn steps(speller: &Speller) -> Steps {
    let plan = speller.plan;
    let compiles = plan.compiles.iter().filter(|it| it.format().is_device_only());
    let loose: BTreeSet<_> = compiles.flat_map(|it| device_file_copies(plan, it)).collect();
    let moves_loose_files = |invocation: &Invocation| {
        let copies = copies_made(invocation);
        !copies.is_empty() && copies.iter().all(|(from, _)| loose.contains(from))
    };
    let compiling = plan.compiles.iter().map(|it| it.rule);
    let compiling: BTreeSet<_> =
        compiling.chain(plan.device_links.iter().map(|it| it.rule)).collect();

    let rules = plan.graph.rules.iter().enumerate().filter_map(|(index, rule)| {
        // Where nvcc's files go is compared by `device_files`, however they get there.
        let serves_nvcc = compiling.contains(&index) || rule.commands.iter().any(moves_loose_files);
        let own = rule.commands.iter().filter(|it| {
            let prepares = matches!(it.tool_of_cmake(), Some("make_directory" | "echo"));
            !(is_upkeep(it, rule) || moves_loose_files(it) || prepares && serves_nvcc)
        });
        let own = own.collect_vec();
        own.iter().any(|it| it.words != [THE_LINK]).then(|| (index, text(&own, rule, speller)))
    });
    rules.collect()
}

/// Such as `cd <build>/gen && python make.py > table.h`.
fn text(commands: &[&Invocation], rule: &Rule, speller: &Speller) -> String {
    let folders = &speller.plan.folders;
    let (mut folder, mut follows_command) = (&folders.build, false);
    let mut words = Vec::new();
    for command in commands {
        if follows_command && !command.is_operator() {
            words.push("&&".to_owned());
        }
        follows_command = !command.is_operator();
        if command.words == [THE_LINK] {
            words.extend(rule.outputs.first().map(|it| format!("<link of {}>", folders.label(it))));
            continue;
        }
        if command.folder != *folder {
            folder = &command.folder;
            words.push(format!("cd {} &&", folders.neutral(&folder.to_string_lossy())));
        }
        let spelled = command.words.iter().map(|word| speller.spell(word, folder));
        let has_blank =
            |word: &str| word.is_empty() || word.contains(' ') && !word.starts_with('<');
        words.extend(spelled.map(|word| if has_blank(&word) { format!("'{word}'") } else { word }));
    }
    words.join(" ")
}

/// What `cmake -E copy` or `cp` copies, and to where.
pub(super) fn copies_made(invocation: &Invocation) -> Vec<(PathBuf, PathBuf)> {
    let operands = match (invocation.tool_of_cmake(), invocation.words.as_slice()) {
        (Some("copy" | "copy_if_different"), [_, _, _, operands @ ..]) => operands,
        (_, [program, operands @ ..]) if program == "cp" => operands,
        _ => return Vec::new(),
    };
    let paths = operands.iter().map(|word| files::absolute(&invocation.folder, word));
    let mut sources: Vec<PathBuf> = paths.collect();
    let target = sources.pop().unwrap_or_default();
    let is_folder = sources.len() > 1 || target.is_dir() || target.extension().is_none();
    let copies = sources.into_iter().map(|source| {
        let copy = if is_folder { target.join(files::name(&source)) } else { target.clone() };
        (source, copy)
    });
    copies.collect()
}

/// What CMake runs around every `ar`, and what `cuda_build_clean_target` runs.
fn is_upkeep(invocation: &Invocation, rule: &Rule) -> bool {
    let is_made = |word: &String| rule.outputs.contains(&files::absolute(&invocation.folder, word));
    let links = || rule.commands.iter().any(|it| it.words == [THE_LINK]);
    match (invocation.tool_of_cmake(), invocation.words.as_slice()) {
        (Some("remove"), [_, _, _, all @ ..]) if all.iter().all(|it| it.ends_with(".depend")) => {
            true
        }
        (Some("rm" | "remove" | "touch"), [.., last]) => is_made(last) && links(),
        (_, [program, archive]) => program.contains("ranlib") && is_made(archive),
        _ => false,
    }
}

impl Plan {
    /// The names of the targets that only run commands.
    pub(super) fn custom_targets(&self) -> impl Iterator<Item = &str> {
        let targets = self.model.targets.iter().filter(|target| target.kind == "UTILITY");
        targets.map(|target| target.name.as_str()).filter(|name| *name != "CleanCudaDepends")
    }
}
