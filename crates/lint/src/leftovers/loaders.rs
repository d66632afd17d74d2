//! Whether code that the model has not seen may load FindCUDA, or use its names.

use std::cell::OnceCell;
use std::path::Path;

use cumigrate_model::{Meaning, Step, StepId};
use cumigrate_rules::modern::MODERN;
use regex::regex;
use rustc_hash::FxHashSet;

use crate::context::Context;

/// Whether a package is known to have nothing to do with CUDA.
pub(crate) fn is_independent(package: &str) -> bool {
    MODERN.independent_package.is_match(package)
}

pub(super) struct Loaders<'c, 'p> {
    context: &'c Context<'p>,
    /// The first step that runs unseen code.
    first: Option<StepId>,
    /// The scripts above and below the project that the walk did not reach, in lower case.
    unreached: OnceCell<Vec<String>>,
}

impl<'c, 'p> Loaders<'c, 'p> {
    pub fn new(context: &'c Context<'p>) -> Self {
        let project = context.project;
        let mut steps = project.steps().iter().filter(|step| step.meaning == Meaning::Ordinary);
        let unseen = steps
            .find(|step| runs_unseen_code(project.name(step), step) && !context.is_followed(step));
        let first = project.unresolved.iter().copied().chain(unseen.map(|step| step.id)).min();
        Self { context, first, unreached: OnceCell::new() }
    }

    pub fn may_run(&self) -> bool {
        self.first.is_some()
    }

    pub fn may_run_before(&self, step: &Step) -> bool {
        self.first.is_some_and(|first| first < step.id)
    }

    /// Whether a script that the walk did not reach loads FindCUDA or has this name, as a
    /// toolchain file or a parent project may.
    pub fn is_known_elsewhere(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let scripts = self.unreached.get_or_init(|| self.read_unreached());
        scripts.iter().any(|text| {
            text.contains(&name)
                || regex!(r"find_package\s*\(\s*cuda[\s)]|findcuda\b").is_match(text)
        })
    }

    fn read_unreached(&self) -> Vec<String> {
        let context = self.context;
        let reached: FxHashSet<&Path> =
            context.project.files().iter().map(|file| &*file.path).collect();
        let above = context.top().ancestors().skip(1).map(|folder| folder.join("CMakeLists.txt"));
        let above = above.filter(|path| context.tree.kind(path).is_some());
        let below = context.files().iter().filter(|path| {
            path.ends_with("CMakeLists.txt") || path.extension().is_some_and(|end| end == "cmake")
        });
        let scripts = above.chain(below.cloned()).filter(|path| !reached.contains(&**path));
        let texts = scripts.filter_map(|path| context.tree.read(&path).ok());
        texts.map(|bytes| String::from_utf8_lossy(&bytes).to_ascii_lowercase()).collect()
    }
}

fn runs_unseen_code(command: &str, step: &Step) -> bool {
    let is_stranger = |name: &str| name != "CUDAToolkit" && !is_independent(name);
    let first = step.items.first().map(|item| item.value.outline()).unwrap_or_default();
    match command {
        "find_package" | "find_dependency" | "find_host_package" => is_stranger(&first),
        "add_subdirectory" => {
            is_stranger(first.trim_end_matches('/').rsplit('/').next().unwrap_or_default())
        }
        "fetchcontent_makeavailable" => {
            step.items.iter().any(|name| is_stranger(&name.value.outline()))
        }
        "cpmaddpackage" | "cpmfindpackage" => true,
        "include" => !is_cmakes_module(&first),
        _ => false,
    }
}

fn is_cmakes_module(name: &str) -> bool {
    MODERN.cmake_module.is_match(name)
        || name
            .strip_prefix("Find")
            .is_some_and(|package| package == "CUDAToolkit" || is_independent(package))
}
