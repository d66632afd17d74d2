//! Which of CMake's policies would change what a project means.

use cumigrate_model::{Destination, Entry, EntryKind, Item, ReadForm, Step, Target};
use cumigrate_rules::inventory::Role;
use cumigrate_rules::policies::{Check, Policy, policies};
use cumigrate_syntax::ArgumentKind;
use itertools::Itertools;
use regex::regex;

use crate::edit::decode;
use crate::facts::{Facts, pattern};

/// The policies that touch the project and that it does not set itself, oldest first.
pub(crate) fn touching(facts: &Facts) -> Vec<&'static Policy> {
    let project = facts.project;
    let steps = project.script_steps();
    let lines = steps.flat_map(|step| {
        let (command, bytes) = (&project[step.site], &project[step.site.file].bytes);
        let evaluated = step.items.iter().map(|item| item.value.outline()).join(" ");
        let written = command
            .arguments
            .iter()
            .map(|argument| decode(&bytes[argument.span.range()]))
            .join(" ");
        let lists_paths = matches!(command.name.as_str(), "link_directories" | "file");
        [Some(evaluated), (!lists_paths).then_some(written)]
            .into_iter()
            .flatten()
            .map(|arguments| format!("{}({arguments})", command.name))
    });
    let lines = lines.unique().collect_vec();
    let occurs = |text: &str| {
        let pattern = pattern(text);
        lines.iter().any(|line| pattern.is_match(line))
    };
    let touches = |policy: &&Policy| {
        policy.patterns.iter().all(|text| occurs(text))
            && !policy.unless.as_deref().is_some_and(occurs)
            && !occurs(&format!(r"^cmake_policy\(SET CMP{:04} ", policy.id))
            && policy.check.is_none_or(|check| holds(facts, check))
    };
    policies().iter().filter(touches).collect()
}

fn holds(facts: &Facts, check: Check) -> bool {
    let project = facts.project;
    let any = |commands: &[&str], holds: fn(&Facts, &Step) -> bool| {
        project.steps_named(commands).any(|step| holds(facts, step))
    };
    let any_target =
        |holds: fn(&Facts, &Target) -> bool| facts.targets.all().any(|target| holds(facts, target));
    match check {
        Check::EmptySubdirectory => any(&["add_subdirectory", "subdirs"], lacks_script),
        Check::MixedSignatures => any_target(mixes_signatures),
        Check::ReservedName => has_reserved_name(facts),
        Check::SelfLink => any_target(links_itself),
        Check::MissingTarget => names_missing_target(facts),
        Check::VersionBeforeProject => any(&["project"], would_clear_version),
        Check::QuotedVariable => any(&["if", "elseif", "while"], reads_quoted_variable),
        Check::RunTimeSymbols => needs_exported_symbols(facts),
        Check::PackageRoot => any(&["find_package"], has_package_root),
        Check::ForeignSources => facts.targets.all().any(has_foreign_relative_source),
        Check::ShadowedOption => any(&["option", "cmake_dependent_option"], is_shadowed),
    }
}

/// The destinations of the project's writes that may have set a variable by a step.
fn destinations(facts: &Facts, name: &str, step: &Step) -> Vec<Destination> {
    let writers = facts.project.variable(name, step.moment, step.when).writers;
    let writes = writers.iter().flat_map(|&(writer, _)| &facts.project[writer].writes);
    writes.map(|write| write.destination).collect()
}

fn is_set(facts: &Facts, name: &str, step: &Step) -> bool {
    destinations(facts, name, step).iter().any(|&it| it != Destination::CacheDefault)
}

fn is_shadowed(facts: &Facts, option: &Step) -> bool {
    let is_normal = |it: &Destination| matches!(it, Destination::Scope | Destination::ParentScope);
    option.word(0).is_some_and(|name| destinations(facts, &name, option).iter().any(is_normal))
}

fn has_package_root(facts: &Facts, find: &Step) -> bool {
    find.word(0).is_some_and(|name| is_set(facts, &format!("{name}_ROOT"), find))
}

fn would_clear_version(facts: &Facts, declaration: &Step) -> bool {
    let names = ["PROJECT".to_owned(), declaration.word(0).unwrap_or_default()];
    let mut variables = itertools::iproduct!(names, ["", "_MAJOR", "_MINOR", "_PATCH", "_TWEAK"]);
    !declaration.has("VERSION")
        && variables
            .any(|(name, part)| is_set(facts, &format!("{name}_VERSION{part}"), declaration))
}

fn lacks_script(facts: &Facts, added: &Step) -> bool {
    let tree = facts.code.tree();
    added.items.first().map(|folder| facts.path_of(added, folder)).is_some_and(|folder| {
        tree.kind(&folder) == Some(EntryKind::Directory)
            && !tree.list(&folder).is_empty()
            && tree.kind(&folder.join("CMakeLists.txt")).is_none()
    })
}

fn reads_quoted_variable(facts: &Facts, test: &Step) -> bool {
    let arguments = facts.project[test.site].arguments.iter();
    let mut quoted = arguments.filter(|argument| argument.kind == ArgumentKind::Quoted);
    let bare = || test.reads.iter().filter(|read| read.form == ReadForm::Bare);
    quoted.any(|argument| bare().any(|read| read.place.span == argument.content))
}

fn mixes_signatures(facts: &Facts, target: &Target) -> bool {
    let is_plain = |link: &&Entry| {
        link.scope.is_none() && facts.project.name(link.step) == "target_link_libraries"
    };
    let mut plain = target.links.iter().filter(is_plain).map(|link| link.step).collect_vec();
    if plain.is_empty() {
        return false;
    }
    // FindCUDA links the runtime with the plain signature.
    plain.extend(target.definitions.iter().filter(|it| it.role().is_some_and(Role::makes_target)));
    target.links_with_keywords(facts.any_of(&plain), facts.project)
}

fn links_itself(facts: &Facts, target: &Target) -> bool {
    let mut linked = target.links.iter().filter_map(|link| facts.targets.get(&link.item.value));
    linked.any(|linked| linked.is(target))
}

fn has_foreign_relative_source(target: &Target) -> bool {
    target.sources.iter().filter(|source| source.scope.is_some()).any(|source| {
        let is_foreign = source.step.directory != target.definitions[0].directory
            || source.applies_to_consumers();
        is_foreign && !source.item.value.outline().starts_with(['/', '$'])
    })
}

fn needs_exported_symbols(facts: &Facts) -> bool {
    let definitions = || facts.targets.all().flat_map(|target| &target.definitions);
    definitions().any(|step| facts.project.name(step).ends_with("executable"))
        && (definitions().any(|step| step.has("MODULE")) || facts.code.looks_up_symbols())
}

fn has_reserved_name(facts: &Facts) -> bool {
    let project = facts.project;
    let includes = |module: &str| project.steps_named(&["include"]).any(|step| step.has(module));
    let valid = regex!(r"^[\w.+-]+$");
    let is_reserved = |name: &str| match name {
        "test" => project.steps_named(&["enable_testing"]).next().is_some() || includes("CTest"),
        "package" => includes("CPack"),
        _ => matches!(name, "all" | "clean" | "help" | "install") || !valid.is_match(name),
    };
    let built = facts.targets.all().filter(|target| target.is_built());
    let mut made = built
        .map(|target| target.definitions[0])
        .chain(project.steps_named(&["add_custom_target"]));
    made.any(|step| step.word(0).is_some_and(|name| is_reserved(&name)))
}

fn names_missing_target(facts: &Facts) -> bool {
    let project = facts.project;
    let custom = project.steps_named(&["add_custom_target", "externalproject_add"]);
    let custom = custom.filter_map(|step| step.word(0)).collect_vec();
    let is_missing = |name: &Item| {
        let is_made =
            facts.targets.get(&name.value).is_some_and(|target| !target.definitions.is_empty());
        name.text().is_some_and(|text| !is_made && !custom.contains(&text) && !text.contains("::"))
    };
    let dependencies = project.steps_named(&["add_dependencies"]).flat_map(|step| &step.items);
    let queried =
        project.steps_named(&["get_target_property"]).filter_map(|step| step.items.get(1));
    let extended =
        project.steps_named(&["add_custom_command"]).filter_map(|step| step.after("TARGET"));
    dependencies.chain(queried).chain(extended).any(is_missing)
}
