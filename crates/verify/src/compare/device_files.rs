//! Compares where the PTX, cubin and fatbin files of two builds end up.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Context;
use super::custom::copies_made;
use super::speller::tidy;
use crate::files;
use crate::judgement::findings::Findings;
use crate::plan::{Compile, Plan};
use crate::report::{Aspect, Place};
use crate::shell::Invocation;

/// FindCUDA names its outputs as in `cuda_compile_ptx_1_generated_kernel.cu.ptx`.
const FIND_CUDA_INFIX: &str = "_generated_";

pub(super) fn compare(context: &Context, findings: &mut Findings) {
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
            && old.others().any(|other| names(other, &compile.output))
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
    let copies: Vec<_> = plan.others().flat_map(copies_made).collect();
    let mut paths = vec![compile.output.clone()];
    while let Some((_, to)) =
        copies.iter().find(|(from, to)| paths.contains(from) && !paths.contains(to))
    {
        paths.push(to.clone());
    }
    paths
}

fn names(invocation: &Invocation, file: &Path) -> bool {
    invocation.words.iter().any(|word| {
        files::absolute(&invocation.folder, word) == file
            || tidy(word).contains(&*file.to_string_lossy())
    })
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
