//! Spells the words of a command so that both sides' compare equal.

use std::path::{Path, PathBuf};

use super::device_files::device_file_copies;
use crate::files;
use crate::plan::Plan;

/// CMake leaves `/./` in the paths of objects, which may stand anywhere in a word.
pub(super) fn tidy(word: &str) -> String {
    word.replace("/./", "/").replace("//", "/")
}

/// Names each of nvcc's outputs by its source.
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
