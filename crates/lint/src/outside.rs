//! What code outside the model may do about the language and its architectures.

use bstr::ByteSlice;
use cumigrate_model::{Cause, Step, mentions_cuda};
use cumigrate_rules::modern::MODERN;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::passed::{ci_files, may_hold_settings};

/// Whether a script, command or package that the walk has not seen may enable the language, or
/// choose its architectures.
pub(crate) fn may_set_up_cuda(context: &Context) -> bool {
    let project = context.project;
    let mut unseen = project.unseen.iter().map(|it| (&it.cause, project.name(&project[it.step])));
    let runs_unseen = unseen.any(|(cause, command)| match cause {
        Cause::Command => MODERN.may_set_up_cuda.is_match(command) && !is_harmless(command),
        Cause::SkippedCall => command != "find_package",
        Cause::Module | Cause::ComputedPath | Cause::Absent(_) => command == "include",
        _ => false,
    });
    runs_unseen
        || unseen_packages(context).any(|(_, name)| MODERN.enabling_package.is_match(&name))
        || has_parent_with_cuda(context)
}

/// Whether a command is named for a package that leaves the language alone.
fn is_harmless(command: &str) -> bool {
    let package = command.split('_').next().unwrap_or_default();
    MODERN.independent_package.is_match(package)
        || [package, command].iter().any(|name| MODERN.leaves_language_off.is_match(name))
}

/// The finds that run no module of the project's, each with its package.
pub(crate) fn unseen_packages<'p>(
    context: &Context<'p>,
) -> impl Iterator<Item = (&'p Step, String)> {
    let project = context.project;
    let finds = project.steps_named(&["find_package"]).filter(|find| !project.is_entered(find));
    finds.filter_map(|find| Some((find, find.items.first()?.value.outline())))
}

/// A project in a folder above may add this one.
fn has_parent_with_cuda(context: &Context) -> bool {
    let above = context.top().ancestors().skip(1).map(|folder| folder.join("CMakeLists.txt"));
    let mut above = above.filter(|path| context.tree.kind(path).is_some());
    above.any(|path| context.tree.read(&path).is_ok_and(|bytes| mentions_cuda(&bytes)))
}

/// Whether a preset, a build script or a toolchain file has one of these names.
pub(crate) fn is_passed(context: &Context, names: &[&str]) -> bool {
    let reached: FxHashSet<_> = context.project.files().iter().map(|file| &file.path).collect();
    let hidden = ci_files(context.tree, context.top());
    let files = context.files().iter().chain(&hidden).filter(|path| {
        may_hold_settings(path)
            || path.extension().is_some_and(|end| end == "cmake") && !reached.contains(path)
    });
    let mut texts = files.filter_map(|path| context.tree.read(path).ok());
    texts.any(|text| names.iter().any(|name| text.contains_str(name)))
}
