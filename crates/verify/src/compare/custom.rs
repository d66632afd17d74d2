//! Compares the project's own commands, and where its PTX, cubin and fatbin files end up.

use std::cell::OnceCell;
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

/// FindCUDA names its outputs as in `cuda_compile_ptx_1_generated_kernel.cu.ptx`.
const FIND_CUDA_INFIX: &str = "_generated_";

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
    let answer = OnceCell::new();
    let is_loaded_by_name = || *answer.get_or_init(|| context.names_generated_files());
    for compile in old.compiles.iter().filter(is_loose) {
        // A file that the build consumes is only a step on the way, whose name may change.
        let is_a_step = files::name(&compile.output).contains(FIND_CUDA_INFIX)
            && old
                .others
                .iter()
                .any(|other| !is_housekeeping(other) && names(other, &compile.output))
            && !is_loaded_by_name();
        let source = old.folders.label(&compile.source);
        for path in device_file_copies(old, compile) {
            let label = old.folders.label(&path);
            let may_go = path == compile.output && is_a_step;
            if !may_go && !kept.contains(&(source.clone(), label.clone())) {
                let place = Place { source: Some(source.clone()), ..Place::default() };
                findings.lost(Aspect::DeviceFile, &place, &label);
            }
        }
    }
}

/// A compile's output, and every file that the build copies from it.
pub fn device_file_copies(plan: &Plan, compile: &Compile) -> Vec<PathBuf> {
    let copies: Vec<_> = plan.others.iter().flat_map(copies_made).collect();
    let mut paths = vec![compile.output.clone()];
    while let Some((_, to)) =
        copies.iter().find(|(from, to)| paths.contains(from) && !paths.contains(to))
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

fn is_housekeeping(invocation: &Invocation) -> bool {
    let is_clean_script = |word: &String| files::name(word.as_ref()).starts_with("cmake_clean");
    tool_of_cmake(invocation).is_some_and(|tool| HOUSEKEEPING.contains(&tool))
        || invocation.words.iter().any(is_clean_script)
        || invocation.words.first().is_some_and(|program| program.contains("ranlib"))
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

/// Spells the words of commands alike for both sides. nvcc's outputs go by their sources.
pub(super) struct Speller<'a> {
    plan: &'a Plan,
    outputs: Vec<(PathBuf, String)>,
}

impl<'a> Speller<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut outputs = Vec::new();
        for compile in plan.nvcc_compiles() {
            let format = compile.format();
            let name =
                format!("<{} of {}>", format.extension(), plan.folders.label(&compile.source));
            let paths = if format.is_device_only() {
                device_file_copies(plan, compile)
            } else {
                vec![compile.output.clone()]
            };
            outputs.extend(paths.into_iter().map(|path| (path, name.clone())));
        }
        Self { plan, outputs }
    }

    pub fn spell(&self, word: &str, folder: &Path) -> String {
        let path = files::absolute(folder, word);
        if let Some((_, name)) = self.outputs.iter().find(|(output, _)| *output == path) {
            return name.clone();
        }
        let word = self.outputs.iter().fold(tidy(word), |word, (output, name)| {
            word.replace(&*output.to_string_lossy(), name)
        });
        if Path::new(&word).is_absolute() {
            self.plan.folders.label(word.as_ref())
        } else {
            self.plan.folders.neutral(&word)
        }
    }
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

impl Context<'_> {
    /// Whether a source may load a file by the name that FindCUDA gave it.
    fn names_generated_files(&self) -> bool {
        let compiles = self.plans.before.compiles.iter();
        let own = compiles.flat_map(|compile| self.own_files(compile));
        own.unique_by(|file| file.path.clone()).any(|file| {
            files::read_text(&file.path).is_ok_and(|text| text.contains(FIND_CUDA_INFIX))
        })
    }
}
