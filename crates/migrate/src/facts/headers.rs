//! Include folders that hold copies of the toolkit's headers.

use std::path::Path;

use cumigrate_model::{Item, Step, Symbol, normalize};
use cumigrate_rules::inventory::Module;
use cumigrate_rules::toolkits::{is_header_entry, names_header_library};
use rustc_hash::FxHashMap;

use super::{CallSite, Facts};

const ADDING: [&str; 2] = ["include_directories", "target_include_directories"];

pub(crate) fn is_toolkit_folder(folder: &Item) -> bool {
    let result = folder.value.only_symbol().and_then(Symbol::toolkit_name);
    result.is_some_and(|name| name.contains("INCLUDE"))
}

impl<'p> Facts<'p> {
    /// The first such folder that the toolkit's came before, with the command that adds it. The
    /// CUDA language and the `CUDA::` targets would both put the toolkit's behind it.
    pub fn vendored_headers(&self) -> Option<(&'p Step, &str)> {
        let find = || {
            let steps = self.project.steps_named(&ADDING).filter(|_| self.module == Module::Stock);
            let mut folders = steps.flat_map(|step| step.items.iter().map(move |it| (step, it)));
            let mut copies = FxHashMap::default();
            folders.find_map(|(step, folder)| {
                let known = copies.entry((step.directory, &folder.value));
                let (name, is_for_host) =
                    known.or_insert_with(|| self.copy_in(step, folder)).clone()?;
                let matters = self.follows_toolkit(step) || !is_for_host && self.reaches_nvcc(step);
                matters.then_some((step.id, name))
            })
        };
        let (step, name) = self.vendored_headers.get_or_init(find).as_ref()?;
        Some((&self.project[*step], name))
    }

    /// FindCUDA gave nvcc the toolkit's folder before all of a target's.
    fn reaches_nvcc(&self, adding: &Step) -> bool {
        if self.project.name(adding) == "include_directories" {
            return self.compile_steps().any(|call| self.applies_to(adding, call));
        }
        let Some(owner) = self.targets.subject_of(adding) else { return false };
        let users = [self.targets.consumers(owner), vec![owner]].concat();
        let mut holders = self.compile_calls().flat_map(|call| self.holders_of(call));
        holders.any(|holder| users.iter().any(|user| user.is(holder)))
    }

    /// Whether host sources had the toolkit's folder first. A directory's come before a target's.
    fn follows_toolkit(&self, adding: &Step) -> bool {
        let project = self.project;
        let written = project.steps_named(&ADDING);
        let written =
            written.filter(|it| !it.has("SYSTEM") && it.items.iter().any(is_toolkit_folder));
        let mut including = written.chain(self.target_sites().flat_map(CallSite::steps));
        including.any(|toolkit| {
            self.applies_to(toolkit, adding)
                && (toolkit.id <= adding.id || project.name(adding).starts_with("target_"))
        })
    }

    /// The name of a folder with copies, and whether those are `OpenCL`'s, which CUDA code ignores.
    fn copy_in(&self, step: &Step, folder: &Item) -> Option<(String, bool)> {
        let value = folder.value.with_defaults(self.logic);
        let Some(texts) = value.texts(step.when, self.logic) else {
            return value.symbols().find_map(|symbol| match symbol {
                Symbol::Outside(name) | Symbol::Computed { name, .. }
                    if names_header_library(name) =>
                {
                    Some((name.to_string(), false))
                }
                _ => None,
            });
        };
        let is_target = self.project.name(step).starts_with("target_")
            && step.items.first().is_some_and(|first| std::ptr::eq(first, folder));
        texts.into_iter().filter(|_| !is_target).find_map(|(_, text)| {
            let plain = text.rsplit_once(':').filter(|_| text.starts_with("$<"));
            let plain = plain.map_or(&*text, |(_, inner)| inner.trim_end_matches('>'));
            let path = normalize(&self.project[step.directory].source.join(plain));
            let name = path.file_name()?.to_string_lossy().into_owned();
            let is_unseen = self.code.tree().list(&path).is_empty();
            let has_copies =
                is_unseen && names_header_library(&name) || self.has_toolkit_entry(&path);
            let has_opencl = self.code.tree().kind(&path.join("CL")).is_some();
            (has_copies || has_opencl).then_some((name, !has_copies))
        })
    }

    fn has_toolkit_entry(&self, folder: &Path) -> bool {
        let tree = self.code.tree();
        let nested = ["cuda", "nv"].into_iter().flat_map(|name| tree.list(&folder.join(name)));
        tree.list(folder).into_iter().chain(nested).any(|(entry, _)| {
            let name = entry.strip_prefix(folder).unwrap_or(&entry).to_string_lossy();
            is_header_entry(&name.replace('\\', "/"))
        })
    }
}
