//! How much a project depends on finding CUDA.

use bstr::ByteSlice;
use cumigrate_model::{Condition, Item, Load, Meaning, Read, Step, Symbol};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use super::{CallSite, Facts};

impl<'p> Facts<'p> {
    /// Whether a failed find ends the configure, or leaves a project that cannot be built.
    pub fn is_required(&self, load: &Step) -> bool {
        if matches!(load.meaning, Meaning::Load(load) if load.required) {
            return true;
        }
        let is_asked = self.reads("CUDA_FOUND").last().is_some_and(|(step, _)| step.id > load.id);
        !is_asked && self.logic.implies(load.when, *self.index.used.get_or_init(|| self.used()))
    }

    /// The read in an `if(NOT CUDA_FOUND)` around a load, by which a parent's find stood for it.
    pub fn guard_of(&self, load: &Step) -> Option<(&'p Step, &'p Read)> {
        let test = &self.project[load.parent?];
        let is_guard = |read: &&Read| &*read.name == "CUDA_FOUND" && read.writers.is_empty();
        Some((test, test.reads.iter().find(is_guard)?)).filter(|_| self.project.name(test) == "if")
    }

    /// Where something is compiled or linked that takes the toolkit.
    fn used(&self) -> Condition {
        let is_toolkit = |item: &Item| {
            item.when == Condition::ALWAYS
                && matches!(item.value.only_symbol(), Some(Symbol::Toolkit { .. }))
        };
        let links = self.targets.all().flat_map(|target| &target.links);
        let links = links.filter(|link| is_toolkit(link.item)).map(|link| link.step);
        self.any_of(&self.sites.iter().flat_map(CallSite::steps).chain(links).collect_vec())
    }

    /// Whether the configure stops without CUDA, be it by `REQUIRED` or by a check of its own.
    pub fn is_essential(&self, load: &Step) -> bool {
        let missing = self.logic.unless(load.when, self.project.toolkit_found());
        let mut errors = self.project.steps_named(&["message"]).filter(|it| it.has("FATAL_ERROR"));
        self.is_required(load)
            || errors.any(|error| error.id > load.id && self.logic.implies(missing, error.when))
    }

    /// Whether no configuration does without CUDA.
    pub fn always_needs_cuda(&self) -> bool {
        self.project.loads().any(|load| load.when == Condition::ALWAYS && self.is_essential(load))
    }

    /// Whether the project loads a copy of FindCUDA from before the module had this code.
    pub fn copy_lacks(&self, code: &str) -> bool {
        self.project.loads().any(|load| match load.meaning {
            Meaning::Load(Load { vendored: Some(copy), .. }) => {
                let text = &self.project[copy].bytes;
                text.contains_str("CUDA_CUDART_LIBRARY") && !text.contains_str(code)
            }
            _ => false,
        })
    }

    /// The finds of PyTorch whose settings reach a call.
    pub fn torch(&self) -> Vec<&'p Step> {
        let finds = self.index.torch.get_or_init(|| {
            let mut finds = self.project.torch_finds();
            let calls = || self.sites.iter().flat_map(CallSite::steps);
            finds.retain(|find| calls().any(|call| self.is_seen_from(find, call)));
            finds.iter().map(|find| find.id).collect()
        });
        finds.iter().map(|&id| &self.project[id]).collect()
    }

    /// The steps that cannot run unless the whole module is loaded.
    pub fn needing_module(&self) -> impl Iterator<Item = &'p Step> {
        self.project.steps().iter().filter(|step| match step.meaning {
            Meaning::Legacy(role) => !matches!(role, Role::SelectArchitectures | Role::DetectGpus),
            other => other == Meaning::Computed,
        })
    }

    /// Whether the walk began at a `CMakeLists.txt`, and not at a script that no project reaches.
    pub fn is_whole_project(&self) -> bool {
        self.project.files()[0].path.ends_with("CMakeLists.txt")
    }
}
