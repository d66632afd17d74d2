//! Triggers of the policies that change how scripts are evaluated.

use cumigrate_model::{Destination, ReadForm, Step};
use cumigrate_syntax::ArgumentKind;
use regex::bytes::regex;

use crate::edit::decode;
use crate::facts::Facts;

/// The destinations of the project's writes that may have set a variable by a step.
fn destinations(facts: &Facts, name: &str, step: &Step) -> Vec<Destination> {
    let writers = facts.project.variable(name, step.moment, step.when).writers;
    let writes = writers.iter().flat_map(|&(writer, _)| &facts.project[writer].writes);
    writes.map(|write| write.destination).collect()
}

fn is_set(facts: &Facts, name: &str, step: &Step) -> bool {
    destinations(facts, name, step).iter().any(|&it| it != Destination::CacheDefault)
}

pub(super) fn is_shadowed(facts: &Facts, option: &Step) -> bool {
    let is_normal = |it: &Destination| matches!(it, Destination::Scope | Destination::ParentScope);
    option.word(0).is_some_and(|name| destinations(facts, &name, option).iter().any(is_normal))
}

pub(super) fn has_package_root(facts: &Facts, find: &Step) -> bool {
    find.word(0).is_some_and(|name| is_set(facts, &format!("{name}_ROOT"), find))
}

pub(super) fn would_clear_version(facts: &Facts, declaration: &Step) -> bool {
    let names = ["PROJECT".to_owned(), declaration.word(0).unwrap_or_default()];
    let mut variables = itertools::iproduct!(names, ["", "_MAJOR", "_MINOR", "_PATCH", "_TWEAK"]);
    !declaration.has("VERSION")
        && variables
            .any(|(name, part)| is_set(facts, &format!("{name}_VERSION{part}"), declaration))
}

pub(super) fn reads_quoted_variable(facts: &Facts, test: &Step) -> bool {
    let arguments = facts.project[test.site].arguments.iter();
    let mut quoted = arguments.filter(|argument| argument.kind == ArgumentKind::Quoted);
    let bare = || test.reads.iter().filter(|read| read.form == ReadForm::Bare);
    quoted.any(|argument| bare().any(|read| read.place.span == argument.content))
}

/// The old rules expanded `@NAME@` in any argument, if the variable was set.
pub(super) fn has_at_reference(facts: &Facts) -> bool {
    let project = facts.project;
    project.script_steps().any(|step| {
        let arguments = project[step.site].arguments.iter();
        let arguments = arguments.filter(|argument| argument.kind != ArgumentKind::Bracket);
        let texts = arguments.map(|it| &project[step.site.file].bytes[it.content.range()]);
        let mut found = texts.flat_map(|text| regex!(r"(?-u)@([\w./+-]+)@").captures_iter(text));
        found.any(|found| {
            let name = decode(&found[1]);
            // CMake's and packages' variables are set where the model cannot see.
            !project.variable(&name, step.moment, step.when).writers.is_empty()
                || name.contains('_') && !facts.is_written(&name) && name != "PACKAGE_INIT"
        })
    })
}

pub(super) fn sets_includers_policies(facts: &Facts, setting: &Step) -> bool {
    let project = facts.project;
    let file = &project[setting.site.file];
    let mut policies = project.steps_named(&["cmake_policy"]);
    !file.path.ends_with("CMakeLists.txt")
        && !policies.any(|step| step.site.file == setting.site.file && step.has("PUSH"))
}

pub(super) fn is_stray_break(facts: &Facts, step: &Step) -> bool {
    let project = facts.project;
    let mut around = project.ancestry(step);
    !step.items.is_empty() || !around.any(|it| matches!(project.name(it), "foreach" | "while"))
}

/// The entry that `mark_as_advanced` made wiped out a plain variable at the next search for it.
pub(super) fn marks_before_search(facts: &Facts) -> bool {
    let project = facts.project;
    let searches = ["find_file", "find_library", "find_path", "find_program"];
    let is_marked_while_plain = |name: &str, search: &Step| {
        facts.reads(name).iter().any(|(mark, _)| {
            project.name(mark) == "mark_as_advanced"
                && mark.id < search.id
                && destinations(facts, name, mark).contains(&Destination::Scope)
        })
    };
    let mut searches = project.steps_named(&searches);
    searches.any(|search| search.word(0).is_some_and(|name| is_marked_while_plain(&name, search)))
}
