//! Which of CMake's policies would change what a project means.

use cumigrate_model::{Condition, Destination, EntryKind, FileKind, Item, ReadForm, Step};
use cumigrate_rules::inventory::Role;
use cumigrate_rules::policies::{Check, Policy, policies};
use cumigrate_syntax::ArgumentKind;
use itertools::Itertools;

use crate::edit::decode;
use crate::facts::{Facts, pattern};

/// The policies that touch the project and that it does not set itself, oldest first.
pub(crate) fn touching(facts: &Facts) -> Vec<&'static Policy> {
    let project = facts.project;
    let steps =
        project.steps().iter().filter(|step| project[step.site.file].kind == FileKind::Script);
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
    let (project, targets) = (facts.project, &facts.targets);
    let any =
        |commands: &[&str], holds: &dyn Fn(&Step) -> bool| project.steps_named(commands).any(holds);
    let is_set = |name: &str, step: &Step| {
        let writers = project.variable(name, step.moment, step.when).writers;
        let sets = |writer: &Step| {
            writer.writes.iter().any(|write| write.destination != Destination::CacheDefault)
        };
        writers.iter().any(|&(writer, _)| sets(&project[writer]))
    };
    match check {
        Check::EmptySubdirectory => any(&["add_subdirectory", "subdirs"], &|step| {
            let tree = facts.code.tree();
            step.items.first().map(|folder| facts.path_of(step, folder)).is_some_and(|folder| {
                tree.kind(&folder) == Some(EntryKind::Directory)
                    && !tree.list(&folder).is_empty()
                    && tree.kind(&folder.join("CMakeLists.txt")).is_none()
            })
        }),
        Check::MixedSignatures => targets.all().any(|target| {
            let plain = target
                .links
                .iter()
                .filter(|link| {
                    link.scope.is_none() && project.name(link.step) == "target_link_libraries"
                })
                .map(|link| link.step.when);
            let by_findcuda = target
                .definitions
                .iter()
                .filter(|step| step.role().is_some_and(Role::makes_target));
            let by_findcuda =
                by_findcuda.filter(|_| plain.clone().next().is_some()).map(|step| step.when);
            let plain = facts.logic.any(plain.clone().chain(by_findcuda));
            plain != Condition::NEVER && target.links_with_keywords(plain, project)
        }),
        Check::ReservedName => has_reserved_name(facts),
        Check::SelfLink => targets.all().any(|target| {
            target
                .links
                .iter()
                .any(|link| targets.get(&link.item.value).is_some_and(|linked| linked.is(target)))
        }),
        Check::MissingTarget => names_missing_target(facts),
        Check::VersionBeforeProject => any(&["project"], &|step| {
            let names = ["PROJECT".to_owned(), step.word(0).unwrap_or_default()];
            let mut variables =
                itertools::iproduct!(names, ["", "_MAJOR", "_MINOR", "_PATCH", "_TWEAK"]);
            !step.has("VERSION")
                && variables.any(|(name, part)| is_set(&format!("{name}_VERSION{part}"), step))
        }),
        Check::QuotedVariable => any(&["if", "elseif", "while"], &|step| {
            let mut quoted = project[step.site]
                .arguments
                .iter()
                .filter(|argument| argument.kind == ArgumentKind::Quoted);
            quoted.any(|argument| {
                step.reads
                    .iter()
                    .any(|read| read.form == ReadForm::Bare && read.place.span == argument.content)
            })
        }),
        Check::RunTimeSymbols => {
            let definitions = || targets.all().flat_map(|target| &target.definitions);
            definitions().any(|step| project.name(step).ends_with("executable"))
                && (definitions().any(|step| step.has("MODULE")) || facts.code.looks_up_symbols())
        }
        Check::PackageRoot => any(&["find_package"], &|step| {
            step.word(0).is_some_and(|name| is_set(&format!("{name}_ROOT"), step))
        }),
        Check::ForeignSources => targets.all().any(|target| {
            target.sources.iter().any(|source| {
                let elsewhere = source.step.directory != target.definitions[0].directory
                    || source.scope.is_some() && source.applies_to_consumers();
                elsewhere
                    && source.scope.is_some()
                    && !source.item.value.outline().starts_with(['/', '$'])
            })
        }),
        Check::ShadowedOption => any(&["option", "cmake_dependent_option"], &|step| {
            let writers = step
                .word(0)
                .map(|name| project.variable(&name, step.moment, step.when).writers)
                .unwrap_or_default();
            let is_normal = |writer: &Step| {
                writer.writes.iter().any(|write| {
                    matches!(write.destination, Destination::Scope | Destination::ParentScope)
                })
            };
            writers.iter().any(|&(writer, _)| is_normal(&project[writer]))
        }),
    }
}

fn has_reserved_name(facts: &Facts) -> bool {
    let project = facts.project;
    let includes = |module: &str| project.steps_named(&["include"]).any(|step| step.has(module));
    let valid = pattern(r"^[\w.+-]+$");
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
