//! Compares the project's own commands, and where its PTX, cubin and fatbin files end up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Context;
use crate::files;
use crate::findings::Findings;
use crate::plan::{Compile, Invocation, Plan};
use crate::report::{Aspect, Place};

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

pub(super) fn compare(context: &Context, findings: &mut Findings) {
    let commands = context.plans.map(|plan| custom_commands(plan));
    findings.compare_sets(
        Aspect::CustomCommand,
        &Place::default(),
        &commands.before,
        &commands.after,
    );

    let (old, new) = (context.plans.before, context.plans.after);
    let is_loose = |compile: &&Compile| compile.format().is_device_only();
    let kept: BTreeSet<(String, String)> = (new.compiles.iter().filter(is_loose))
        .flat_map(|compile| {
            let paths = device_file_copies(new, compile).into_iter();
            paths.map(|path| (new.folders.label(&compile.source), new.folders.label(&path)))
        })
        .collect();
    for compile in old.compiles.iter().filter(is_loose) {
        // A file that the build consumes is only a step on the way, whose name may change.
        let is_a_step = files::name(&compile.output).contains("_generated_")
            && old
                .others
                .iter()
                .any(|other| !is_housekeeping(other) && names(other, &compile.output));
        let source = old.folders.label(&compile.source);
        for path in device_file_copies(old, compile) {
            let label = old.folders.label(&path);
            let may_go = path == compile.output && is_a_step;
            if !may_go && !kept.contains(&(source.clone(), label.clone())) {
                let place = Place {
                    source: Some(source.clone()),
                    ..Place::default()
                };
                findings.lost(Aspect::DeviceFile, &place, &label);
            }
        }
    }
}

/// A compile's output, and every file that the build copies from it.
pub fn device_file_copies(plan: &Plan, compile: &Compile) -> Vec<PathBuf> {
    let copies: Vec<_> = plan.others.iter().flat_map(copies_made).collect();
    let mut paths = vec![compile.output.clone()];
    while let Some((_, to)) = copies
        .iter()
        .find(|(from, to)| paths.contains(from) && !paths.contains(to))
    {
        paths.push(to.clone());
    }
    paths
}

/// What `cmake -E copy` or `cp` copies, and to where.
fn copies_made(invocation: &Invocation) -> Vec<(PathBuf, PathBuf)> {
    let operands = match (tool_of_cmake(invocation), invocation.words.as_slice()) {
        (Some("copy" | "copy_if_different"), [_, _, _, operands @ ..]) => operands,
        (_, [program, operands @ ..]) if program == "cp" => operands,
        _ => return Vec::new(),
    };
    let paths = operands
        .iter()
        .map(|word| files::absolute(&invocation.folder, word));
    let mut sources: Vec<PathBuf> = paths.collect();
    let target = sources.pop().unwrap_or_default();
    let is_folder = sources.len() > 1 || target.is_dir() || target.extension().is_none();
    let copies = sources.into_iter().map(|source| {
        let copy = if is_folder {
            target.join(files::name(&source))
        } else {
            target.clone()
        };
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

fn is_housekeeping(invocation: &Invocation) -> bool {
    let is_clean_script = |word: &String| files::name(word.as_ref()).starts_with("cmake_clean");
    tool_of_cmake(invocation).is_some_and(|tool| HOUSEKEEPING.contains(&tool))
        || invocation.words.iter().any(is_clean_script)
        || invocation
            .words
            .first()
            .is_some_and(|program| program.contains("ranlib"))
}

fn names(invocation: &Invocation, file: &Path) -> bool {
    invocation.words.iter().any(|word| {
        files::absolute(&invocation.folder, word) == file
            || tidy(word).contains(&*file.to_string_lossy())
    })
}

/// CMake leaves `/./` in the paths of objects, which may stand anywhere in a word.
fn tidy(word: &str) -> String {
    word.replace("/./", "/").replace("//", "/")
}

/// Each command as text in which nvcc's outputs go by their sources.
fn custom_commands(plan: &Plan) -> BTreeSet<String> {
    let mut outputs: Vec<(PathBuf, String)> = Vec::new();
    let mut loose = BTreeSet::new();
    for compile in plan.nvcc_compiles() {
        let format = compile.format();
        let name = format!(
            "<{} of {}>",
            format.extension(),
            plan.folders.label(&compile.source)
        );
        let paths = if format.is_device_only() {
            device_file_copies(plan, compile)
        } else {
            vec![compile.output.clone()]
        };
        loose.extend(paths.iter().filter(|_| format.is_device_only()).cloned());
        outputs.extend(paths.into_iter().map(|path| (path, name.clone())));
    }

    let copies_loose_files = |invocation: &Invocation| {
        let copies = copies_made(invocation);
        !copies.is_empty() && copies.iter().all(|(from, _)| loose.contains(from))
    };
    let describe = |invocation: &Invocation, word: &String| {
        let path = files::absolute(&invocation.folder, word);
        if let Some((_, name)) = outputs.iter().find(|(output, _)| *output == path) {
            return name.clone();
        }
        let word = outputs.iter().fold(tidy(word), |word, (output, name)| {
            word.replace(&*output.to_string_lossy(), name)
        });
        if Path::new(&word).is_absolute() {
            plan.folders.label(word.as_ref())
        } else {
            plan.folders.neutral(&word)
        }
    };
    let own = plan
        .others
        .iter()
        .filter(|it| !is_housekeeping(it) && !copies_loose_files(it));
    own.map(|it| it.words.iter().map(|word| describe(it, word)).join(" "))
        .collect()
}
