//! Compares files, which can change a build while every command stays the same.
//!
//! A file that a configure wrote counts whatever its name. One that was edited counts if the build
//! may read it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use walkdir::{DirEntry, WalkDir};

use super::readers::Readers;
use super::{Changed, Context, ctest, ignored, installs, packages};
use crate::files;
use crate::judgement::findings::Findings;
use crate::report::{Aspect, Intended, Place, Side};
use crate::request::Sides;
use crate::scratch::Folders;

/// CMake's own files, which are compared by what they mean or describe the machine.
const READ_ELSEWHERE: [&str; 8] = [
    ".cmake",
    ".git",
    ".ninja_deps",
    ".ninja_log",
    "CMakeCache.txt",
    "build.ninja",
    ctest::SCRIPT,
    installs::SCRIPT,
];
const COMMAND_LIST: &str = "compile_commands.json";
/// Of more changed lines than this in one file, only the number is given.
const MOST_LINES: usize = 20;

/// One path on both sides.
struct Pair<'a> {
    context: &'a Context<'a>,
    readers: &'a Sides<Readers<'a>>,
    paths: Sides<PathBuf>,
    is_generated: bool,
    place: Place,
}

pub(super) fn compare(
    context: &Context,
    changed: Changed,
    readers: &Sides<Readers>,
    findings: &mut Findings,
) {
    let folders = context.plans.map(|plan| &plan.folders);
    let mut generated: BTreeSet<_> = written(folders.before, changed).collect();
    generated.extend(
        written(folders.after, changed).map(|it| folders.after.counterpart(&it, folders.before)),
    );
    let edited = changed.edited.iter().map(|file| folders.before.site.tree.join(file));
    let edited = ignored::set_aside(edited, context.plans, readers);

    let mut packages = Vec::new();
    for path in edited.chain(generated.iter().cloned()).unique() {
        let pair = Pair {
            context,
            readers,
            is_generated: generated.contains(&path),
            place: Place { source: Some(folders.before.label(&path)), ..Place::default() },
            paths: Sides { after: folders.before.counterpart(&path, folders.after), before: path },
        };
        if !pair.counts(findings) {
            continue;
        }
        match pair.paths.map(|path| path.symlink_metadata().is_ok()) {
            Sides { before: true, after: true }
                if files::name(&pair.paths.before).contains(".cmake") =>
            {
                packages.push(pair.paths.before);
            }
            Sides { before: true, after: true } => pair.compare(findings),
            Sides { before: true, .. } => pair.report_lone(Side::Before, findings),
            Sides { after: true, .. } => pair.report_lone(Side::After, findings),
            _ => {}
        }
    }
    // An installed package file that stays as it is may no longer fit its exports.
    let installed =
        readers.before.installs.sources.iter().filter(|&it| packages::is_package_file(it)).cloned();
    packages.extend(installed.filter(|it| it.starts_with(&folders.before.site.tree)));
    let scripts = packages.into_iter().unique().map(|path| Sides {
        after: folders.before.counterpart(&path, folders.after),
        before: path,
    });
    let exports = readers.map(|it| &it.installs.exports);
    let exports = exports.before.iter().filter_map(|(target, before)| {
        Some(Sides { before: before.clone(), after: exports.after.get(target)?.clone() })
    });
    let is_installed =
        readers.after.installs.sources.iter().any(|it| files::name(it).contains(".cmake"));
    packages::compare(context, &scripts.chain(exports).collect_vec(), is_installed, findings);
}

/// The files, links and empty folders that a configure has left.
fn written(folders: &Folders, changed: Changed) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |entry: &DirEntry| {
        // The build folder of a `try_compile`, or of a download.
        let is_inner_build =
            entry.file_type().is_dir() && entry.path().join("CMakeCache.txt").exists();
        let is_cmakes_makefile = entry.file_name() == "Makefile"
            && files::read_text(entry.path()).is_ok_and(|it| it.starts_with("# CMAKE generated"));
        entry.depth() == 0
            || !is_inner_build
                && !is_cmakes_makefile
                && !READ_ELSEWHERE.contains(&files::name(entry.path()))
    };
    let below = move |root: &Path| WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten();
    let is_fresh = move |entry: &DirEntry| {
        let modified = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
        entry.file_type().is_file() && modified.is_some_and(|time| time >= changed.since)
    };
    let is_leaf = |entry: &DirEntry| {
        !entry.file_type().is_dir()
            || fs::read_dir(entry.path()).is_ok_and(|mut it| it.next().is_none())
    };
    let in_tree = below(&folders.site.tree).filter(is_fresh);
    in_tree.chain(below(&folders.build).filter(is_leaf)).map(DirEntry::into_path)
}

impl<'a> Pair<'a> {
    fn on_either(&self, test: impl Fn(&Readers<'a>, &Path) -> bool) -> bool {
        test(&self.readers.before, &self.paths.before)
            || test(&self.readers.after, &self.paths.after)
    }

    fn aspect(&self) -> Aspect {
        if self.is_generated && !files::is_code(&self.paths.before) {
            Aspect::GeneratedFile
        } else {
            Aspect::SourceText
        }
    }

    fn counts(&self, findings: &mut Findings) -> bool {
        let (path, plans) = (&self.paths.before, self.context.plans);
        let is_installed = self.on_either(Readers::installs);
        if files::is_cmakes_own(path, &plans.before.folders.site.root) {
            // Package files, precompiled headers and the sources of a unity build lie there too.
            let is_stale = || !files::are_equal(path, &self.paths.after);
            let is_probe =
                || path.iter().any(|part| part.to_string_lossy().starts_with("CompilerId"));
            let is_a_targets = path.iter().any(|part| part.to_string_lossy().ends_with(".dir"));
            return is_installed && path.iter().all(|part| part != "Export")
                || !is_a_targets && self.on_either(Readers::hands_to_a_command)
                || files::is_code(path)
                    && !is_probe()
                    && is_stale()
                    && self.on_either(|it, path| it.compiled().contains(path));
        }
        if self.is_generated {
            return true;
        }
        // What a script or template does to the build shows in all else that is compared.
        let is_input = plans.before.model.scripts.contains(path)
            || plans.after.model.scripts.contains(&self.paths.after);
        if files::name(path) == "CMakeLists.txt" || is_input && files::is_script(path) {
            let is_package = is_installed && packages::is_package_file(path);
            findings
                .intended
                .extend((is_installed && !is_package).then_some(Intended::InstalledScript));
            is_package
        } else if is_input || files::is_script(path) {
            is_installed
                || self.on_either(|it, path| it.names(path) || it.compiled().contains(path))
        } else {
            self.on_either(Readers::may_read)
        }
    }

    fn report_lone(&self, side: Side, findings: &mut Findings) {
        let other = if side == Side::Before { &self.readers.after } else { &self.readers.before };
        let (path, readers) = (self.paths.get(side), self.readers.get(side));
        let is_harmless = if path.is_dir() {
            side == Side::After || self.context.plans.after.makes_something_in(&self.paths.after)
        } else if readers.compiled().contains(path) {
            // A header that has moved.
            let is_twin =
                |it: &PathBuf| it.file_name() == path.file_name() && files::are_equal(it, path);
            !readers.installs(path) && !readers.names(path) && other.compiled().iter().any(is_twin)
        } else {
            // CMake lists no commands where FindCUDA ran them all.
            side == Side::After && path.ends_with(COMMAND_LIST)
                || is_probe(path) && !readers.may_read(path)
                || side == Side::After && is_for_new_language(path) && !readers.uses(path)
        };
        let label = self.place.source.as_deref().unwrap_or_default();
        match side {
            _ if is_harmless => {}
            Side::Before => findings.lost(self.aspect(), &Place::default(), label),
            Side::After => findings.gained(self.aspect(), &Place::default(), label),
        }
    }

    fn compare(&self, findings: &mut Findings) {
        // It lists the commands, which are compared by what they mean.
        if self.paths.before.ends_with(COMMAND_LIST) || self.paths.before.is_dir() {
            return;
        }
        let modes = self.paths.map(|path| is_executable(path).then_some("permission to execute"));
        findings.changed(self.aspect(), &self.place, modes.before, modes.after);
        let text = |side| {
            let path = self.paths.get(side);
            let link = fs::read_link(path).map(|target| format!("a link to {}", target.display()));
            let bytes =
                link.map(String::into_bytes).or_else(|_| fs::read(path)).unwrap_or_default();
            self.context.plans.get(side).folders.neutral(&bytes.escape_ascii().to_string())
        };
        let texts = Sides { before: text(Side::Before), after: text(Side::After) };
        if texts.before == texts.after {
            return;
        }
        if texts.before.contains("\\x00") {
            if !is_probe(&self.paths.before) || self.on_either(Readers::uses) {
                findings.changed(
                    self.aspect(),
                    &self.place,
                    Some("binary data"),
                    Some("other binary data"),
                );
            }
            return;
        }
        let lines = |side| {
            let text = files::read_text(self.paths.get(side)).unwrap_or_default();
            self.context.spellers.get(side).text(&text).split('\n').map(str::to_owned).collect_vec()
        };
        let most = if self.is_generated { MOST_LINES } else { 1 };
        compare_lines(
            self.aspect(),
            &self.place,
            &lines(Side::Before),
            &lines(Side::After),
            most,
            findings,
        );
    }
}

pub(super) fn compare_lines(
    aspect: Aspect,
    place: &Place,
    before: &[String],
    after: &[String],
    most: usize,
    findings: &mut Findings,
) {
    let operations = capture_diff_slices(Algorithm::Myers, before, after);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    let mut changes =
        changes.flat_map(|it| before[it.old_range()].iter().zip_longest(&after[it.new_range()]));
    let quoted = |line: &String| format!("`{line}`");
    for change in changes.by_ref().take(most) {
        let (before, after) = change.map_any(quoted, quoted).left_and_right();
        findings.changed(aspect, place, before, after);
    }
    let rest = changes.count();
    if rest > 0 {
        findings.changed(aspect, place, Some("further lines"), Some(&format!("{rest} others")));
    }
}

/// `file(GENERATE)` makes a file for each language if its name has `$<COMPILE_LANGUAGE>`.
fn is_for_new_language(path: &Path) -> bool {
    let name = files::name(path);
    name.contains("CUDA") && path.with_file_name(name.replace("CUDA", "CXX")).is_file()
}

/// A source or program with which a script asks the compiler or the GPU something.
fn is_probe(path: &Path) -> bool {
    files::has_extension(path, &["c", "cc", "cpp", "cu", "cxx"])
        || fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"\x7fELF"))
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}
