//! Spells the words of a command so that both sides' compare equal.

use std::path::{Path, PathBuf};

use regex::{Captures, regex};

use super::device_files::device_file_copies;
use crate::files;
use crate::plan::Plan;

/// CMake leaves `/./` in the paths of objects, which may stand anywhere in a word.
pub(super) fn tidy(word: &str) -> String {
    word.replace("/./", "/").replace("//", "/")
}

/// Names each of nvcc's outputs by its source.
pub(super) struct Speller<'a> {
    pub plan: &'a Plan,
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
            self.text(&word)
        }
    }

    /// Any text, with each path in it spelled in one way. The two modules reach the toolkit's files
    /// through different links.
    pub fn text(&self, text: &str) -> String {
        let outside_path = regex!(r"(^|[^\w./>}-]|-[IL])((?:/+[\w.+-]+){2,})");
        let text = self.plan.folders.neutral(text);
        let real = |found: &Captures| match std::fs::canonicalize(&found[2]) {
            Ok(path) if is_in_a_toolkit(&path) => format!("{}{}", &found[1], path.display()),
            _ => found[0].to_owned(),
        };
        without_second_header_folder(&outside_path.replace_all(&text, real))
    }
}

/// CUDA 13 has moved a part of its headers to `include/cccl`, of which FindCUDA knows nothing.
fn without_second_header_folder(text: &str) -> String {
    let both = regex!(r"(/[\w./+-]+/include)(?:;| -I)(/[\w./+-]+/include)/cccl\b");
    let first = |found: &Captures| {
        let is_toolkits = found[1] == found[2] && is_in_a_toolkit(found[1].as_ref());
        found[usize::from(is_toolkits)].to_owned()
    };
    both.replace_all(text, first).into_owned()
}

fn is_in_a_toolkit(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.join("bin/nvcc").exists())
}
