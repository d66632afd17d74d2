//! Compares the project's own commands.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use super::device_files::device_file_copies;
use super::speller::Speller;
use crate::files;
use crate::findings::Findings;
use crate::plan::{Invocation, Plan};
use crate::report::{Aspect, Place};
use crate::request::Sides;

/// Commands of `cmake -E` that only keep the build folder in order or report on it.
const HOUSEKEEPING: [&str; 10] = [
    "cmake_depends",
    "cmake_echo_color",
    "cmake_progress_report",
    "cmake_progress_start",
    "cmake_transform_depfile",
    "echo",
    "make_directory",
    "remove",
    "rm",
    "touch",
];

pub(super) fn compare(plans: Sides<&Plan>, findings: &mut Findings) {
    let commands = plans.map(|plan| custom_commands(plan));
    findings.compare_sets(
        Aspect::CustomCommand,
        &Place::default(),
        &commands.before,
        &commands.after,
    );
}

/// What `cmake -E copy` or `cp` copies, and to where.
pub(super) fn copies_made(invocation: &Invocation) -> Vec<(PathBuf, PathBuf)> {
    let operands = match (tool_of_cmake(invocation), invocation.words.as_slice()) {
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

fn tool_of_cmake(invocation: &Invocation) -> Option<&str> {
    match invocation.words.as_slice() {
        [program, mode, tool, ..] if files::name(program.as_ref()) == "cmake" && mode == "-E" => {
            Some(tool)
        }
        _ => None,
    }
}

pub(super) fn is_housekeeping(invocation: &Invocation) -> bool {
    let is_clean_script = |word: &String| files::name(word.as_ref()).starts_with("cmake_clean");
    tool_of_cmake(invocation).is_some_and(|tool| HOUSEKEEPING.contains(&tool))
        || invocation.words.iter().any(is_clean_script)
        || invocation.words.first().is_some_and(|program| program.contains("ranlib"))
}

/// The commands as text, but for those that only copy PTX, cubin and fatbin files.
fn custom_commands(plan: &Plan) -> BTreeSet<String> {
    let compiles = plan.compiles.iter().filter(|it| it.format().is_device_only());
    let loose: BTreeSet<_> = compiles.flat_map(|it| device_file_copies(plan, it)).collect();
    let copies_loose_files = |invocation: &Invocation| {
        let copies = copies_made(invocation);
        !copies.is_empty() && copies.iter().all(|(from, _)| loose.contains(from))
    };
    let speller = Speller::new(plan);
    let own = plan.others.iter().filter(|it| !is_housekeeping(it) && !copies_loose_files(it));
    own.map(|it| it.words.iter().map(|word| speller.spell(word, &it.folder)).join(" ")).collect()
}
