//! Rules out every finding of a project without modelling it.
//!
//! Each rule needs CUDA to be enabled or found, or one of a few names to be written. A new rule
//! that needs neither must add its sign here.

use std::path::Path;
use std::sync::LazyLock;

use cumigrate_model::{FileKind, Need, Project, SourceFile, Step, Tree};
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::{inventory, toolkits};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::{Regex, regex};

use crate::{package, removed};

/// The outline of a project in which no rule can find anything: it has the files, but few of the
/// steps. `None` if only [`Project::load`] can tell.
pub fn rule_out(tree: &dyn Tree, entry: &Path) -> Option<Project> {
    let is_project = entry.ends_with("CMakeLists.txt");
    let project = Project::survey(tree, entry, &|file| need_of(file, is_project))?;
    let links = ["link_libraries", "target_link_libraries", "set_property"];
    let uses_cuda = project.legacy_module().is_some()
        || project
            .steps_named(&["project", "enable_language"])
            .any(|it| may_name_cuda(&project, it))
        || project.steps_named(&links).any(|it| removed::names_library(it, &project.logic))
        || is_project && project.steps_named(&["find_package", "include"]).any(may_name_toolkit);
    (!uses_cuda).then_some(project)
}

fn may_name_cuda(project: &Project, declaration: &Step) -> bool {
    let languages = declaration.items_from(usize::from(project.name(declaration) == "project"));
    languages.iter().any(|language| language.value.outline().contains("CUDA"))
}

fn may_name_toolkit(find: &Step) -> bool {
    find.items.first().is_some_and(|name| name.value.outline().contains("CUDAToolkit"))
}

fn is_bad(file: &SourceFile) -> bool {
    file.read_error.is_some() || file.kind == FileKind::Script && !file.script.errors.is_empty()
}

/// Most rules leave alone a script that no project reaches, so fewer names count there.
fn need_of(file: &SourceFile, is_project: bool) -> Need {
    let mut words = words_about_cuda(&file.bytes);
    let text = |word: Span| String::from_utf8_lossy(&file.bytes[word.range()]);
    if is_bad(file) {
        return Need::Model;
    }
    if file.kind == FileKind::Template {
        let is_legacy = package::finds(&file.script, &file.bytes).any(|(_, name)| name == b"CUDA")
            || words.any(|word| is_legacy_command(&text(word)) || is_legacy_variable(&text(word)));
        return if is_legacy { Need::Model } else { Need::Outline };
    }
    let (mut need, mut names_package) = (Need::Outline, false);
    for word in words.filter(|&word| !is_comment(file, word)) {
        let (word, around) = (text(word), (&file.bytes[..word.start], &file.bytes[word.end..]));
        names_package |= word.eq_ignore_ascii_case("cuda");
        if concerns_any_script(&word) || is_project && concerns_project(&word, around) {
            return Need::Model;
        }
        if is_removed_library(&word) {
            need = Need::Links;
        }
    }
    if is_project && names_package && may_compute_legacy_name(&file.bytes) {
        Need::Model
    } else {
        need
    }
}

/// As in `${${package}_LIBRARIES}`.
fn may_compute_legacy_name(bytes: &[u8]) -> bool {
    let mut suffixes = regex!(r"(?-u)\$\{\$\{\w+\}(_\w+)\}").captures_iter(bytes);
    suffixes.any(|found| is_legacy_variable(&format!("CUDA{}", String::from_utf8_lossy(&found[1]))))
}

/// The words that can be a sign at all: each has `cuda` or one of a few other parts in it.
fn words_about_cuda(bytes: &[u8]) -> impl Iterator<Item = Span> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let expressions = MODERN.since.words.keys().filter_map(|word| word.strip_prefix("$<"));
        let libraries = toolkits::removed_libraries().keys().map(String::as_str);
        let names = expressions.chain(libraries).join("|");
        Regex::new(&format!("(?-u)(?i:cuda)|0146|{names}")).expect("the names are plain")
    });
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let mut end = 0;
    std::iter::from_fn(move || {
        let part = PART.find_at(bytes, end)?;
        let start = part.start() - bytes[..part.start()].iter().rev().take_while(is_word).count();
        end = part.end() + bytes[part.end()..].iter().take_while(is_word).count();
        Some(Span::new(start, end))
    })
}

fn is_legacy_command(word: &str) -> bool {
    inventory::commands().contains_key(&word.to_ascii_lowercase())
}

fn is_legacy_variable(word: &str) -> bool {
    inventory::inputs().contains_key(word) || inventory::outputs().contains_key(word)
}

fn concerns_any_script(word: &str) -> bool {
    is_legacy_command(word) || word.ends_with("0146")
}

fn is_removed_library(word: &str) -> bool {
    let is_removed = |name: &str| toolkits::removed_libraries().contains_key(name);
    is_removed(word) || word.strip_prefix('l').is_some_and(is_removed)
}

fn concerns_project(word: &str, (before, after): (&[u8], &[u8])) -> bool {
    let since = &MODERN.since;
    let property = word.trim_start_matches("CMAKE_");
    let is_completed = property.starts_with("CUDA") && after.starts_with(b"$");
    is_completed
        || word == "CUDA" && after.starts_with(b"::")
        || word.contains("cudart")
        || is_legacy_variable(word)
        || since.properties.contains_key(property)
        || since.values.contains_key(property)
        || since.words.contains_key(word)
        || before.ends_with(b"$<") && since.words.contains_key(&format!("$<{word}"))
}

fn is_comment(file: &SourceFile, word: Span) -> bool {
    let comments = &file.script.comments;
    let next = comments.partition_point(|comment| comment.end < word.end);
    comments.get(next).is_some_and(|comment| comment.contains(word))
}
