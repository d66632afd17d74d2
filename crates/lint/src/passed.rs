//! The `CUDA_` cache entries that a project's presets, scripts and instructions pass to CMake.

use std::path::{Path, PathBuf};

use cumigrate_model::{EntryKind, Tree};
use cumigrate_rules::modern::MODERN;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::{bytes, regex};

use crate::context::Context;

/// The bytes that name each entry which a text passes, as `-DNAME=…` or as a key in JSON.
pub fn settings_in(text: &[u8]) -> impl Iterator<Item = Span> {
    let setting = bytes::regex!(r#"(?-u)-D ?["']?(CUDA_\w+)[:=]|"(CUDA_\w+)"\s*:"#);
    setting.captures_iter(text).filter_map(|found| {
        let name = found.get(1).or(found.get(2))?;
        Some(Span::new(name.start(), name.end()))
    })
}

/// Whether a file is one with which projects are configured: a preset, a CI file or a script.
pub fn may_hold_settings(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MODERN.build_script.is_match(&name.to_string_lossy()))
}

/// The hidden files of CI services below `top`, which [`Tree::files_below`] leaves out.
pub fn ci_files(tree: &dyn Tree, top: &Path) -> Vec<PathBuf> {
    let entries = tree.list(top).into_iter().filter(|(path, _)| {
        path.file_name().is_some_and(|name| MODERN.ci_entry.is_match(&name.to_string_lossy()))
    });
    let files = entries.flat_map(|(path, kind)| match kind {
        EntryKind::File => vec![path],
        EntryKind::Directory => tree.files_below(&path),
    });
    files.collect()
}

/// The files with which the project is configured, each with its text.
pub(crate) fn scripts(context: &Context) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    // Listing a folder costs far less than starting a search that heeds what git ignores.
    let mut entries = context.tree.list(context.top()).into_iter();
    let may_have_any =
        entries.any(|(path, kind)| kind == EntryKind::Directory || may_hold_settings(&path));
    let files = may_have_any
        .then(|| context.files().iter().cloned().chain(ci_files(context.tree, context.top())));
    let scripts = files.into_iter().flatten().unique().filter(|path| may_hold_settings(path));
    scripts.filter_map(|path| context.tree.read(&path).ok().map(|text| (path, text)))
}

/// Whether the last line of a script's text is a comment.
pub(crate) fn ends_in_comment(text: &str) -> bool {
    regex!(r"(?i)^[\s\u{feff}]*(#|::|//|@?rem\s)")
        .is_match(text.rsplit('\n').next().unwrap_or_default())
}
