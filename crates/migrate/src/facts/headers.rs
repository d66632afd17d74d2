//! Include folders that hold copies of the toolkit's headers.

use std::path::Path;

use cumigrate_model::{Item, Step, Symbol, normalize};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::Module;
use itertools::Itertools;

use super::{Facts, pattern};

impl<'p> Facts<'p> {
    /// The first such folder on the project's include paths, with the command that adds it. Which
    /// copy a source gets then depends on the order of its folders.
    pub fn vendored_headers(&self) -> Option<(&'p Step, &str)> {
        let find = || {
            let adding = ["include_directories", "target_include_directories"];
            let steps = self.project.steps_named(&adding).filter(|_| self.module == Module::Stock);
            let folders = steps.flat_map(|step| step.items.iter().map(move |item| (step, item)));
            let mut folders = folders.unique_by(|(step, item)| (step.directory, &item.value));
            folders.find_map(|(step, folder)| Some((step.id, self.copy_in(step, folder)?)))
        };
        let (step, name) = self.vendored_headers.get_or_init(find).as_ref()?;
        Some((&self.project[*step], name))
    }

    fn copy_in(&self, step: &Step, folder: &Item) -> Option<String> {
        let value = folder.value.with_defaults(self.logic);
        let is_library = |name: &str| pattern(&CONVENTIONS.toolkit_library).is_match(name);
        let Some(texts) = value.texts(step.when, self.logic) else {
            return value.symbols().find_map(|symbol| match symbol {
                Symbol::Outside(name) | Symbol::Computed { name, .. } if is_library(name) => {
                    Some(name.to_string())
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
            (is_unseen && is_library(&name) || self.has_toolkit_entry(&path)).then_some(name)
        })
    }

    fn has_toolkit_entry(&self, folder: &Path) -> bool {
        let tree = self.code.tree();
        let nested = ["cuda", "nv"].into_iter().flat_map(|name| tree.list(&folder.join(name)));
        tree.list(folder).into_iter().chain(nested).any(|(entry, _)| {
            let name = entry.strip_prefix(folder).unwrap_or(&entry).to_string_lossy();
            pattern(&CONVENTIONS.toolkit_entry).is_match(&name.replace('\\', "/"))
        })
    }
}
