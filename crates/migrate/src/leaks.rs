//! Keeps away from nvcc what never reached it under FindCUDA, and now would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cumigrate_model::{Condition, Item, Property, Site, Step, Symbol, Target};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::Regex;

use crate::edit::Rank;
use crate::facts::{Code, Facts, pattern};
use crate::includes::reaches;
use crate::plan::{Plan, Planned};

struct Guard<'f, 'p> {
    facts: &'f Facts<'p>,
    /// The generator expression that holds for every language but CUDA.
    host: String,
    /// The written arguments to put under it.
    arguments: BTreeMap<Site, BTreeSet<usize>>,
}

pub(crate) fn guard_options(facts: &Facts, plan: &mut Plan) -> Planned {
    let mut guard = Guard {
        facts,
        host: host_languages(facts),
        arguments: BTreeMap::new(),
    };
    let calls = facts.compile_calls().collect_vec();
    let applies = |step: &Step, call: &Step| {
        reaches(facts, step, call) && facts.logic.overlap(step.when, call.when)
    };
    let owners = calls
        .iter()
        .flat_map(|call| facts.owners_of(call))
        .collect_vec();
    let made = calls
        .iter()
        .map(|call| call.step)
        .chain(
            owners
                .iter()
                .flat_map(|owner| owner.definitions.iter().copied()),
        )
        .collect_vec();
    for step in facts.project.steps_named(&["add_compile_options"]) {
        if made
            .iter()
            .any(|call| step.id < call.id && applies(step, call))
        {
            guard.add(step, &step.items)?;
        }
    }
    for step in facts
        .project
        .steps_named(&["add_definitions"])
        .filter(|step| made.iter().any(|call| applies(step, call)))
        .unique_by(|step| step.site)
    {
        guard.split_definitions(step, plan)?;
    }
    for property in facts
        .targets
        .properties
        .iter()
        .filter(|property| property.kind == "DIRECTORY" && property.name.is("COMPILE_OPTIONS"))
    {
        guard.add(property.step, property.values)?;
    }
    for owner in &owners {
        guard.target(owner, plan)?;
    }
    for property in facts
        .targets
        .properties
        .iter()
        .filter(|property| property.kind == "SOURCE")
    {
        keep_from_cuda_sources(facts, property, plan)?;
    }
    guard.apply(plan);
    Ok(())
}

fn host_languages(facts: &Facts) -> String {
    let project = facts.project;
    let declarations = project
        .steps_named(&["project", "enable_language"])
        .collect_vec();
    let has_others = declarations
        .iter()
        .flat_map(|step| &step.items)
        .any(|item| {
            ["ASM", "Fortran", "OBJC", "RC", "HIP"]
                .iter()
                .any(|name| item.value.outline().starts_with(name))
        });
    let always = project
        .loads()
        .any(|load| load.when == Condition::ALWAYS && crate::language::is_essential(facts, load));
    let has_c = declarations
        .iter()
        .any(|step| step.has("C") || !step.has("CXX"));
    // A list of languages needs CMake 3.15, which a build without CUDA may not have.
    match (has_others, has_c) {
        (false, false) if !declarations.is_empty() => "$<COMPILE_LANGUAGE:CXX>",
        (false, _) if always => "$<COMPILE_LANGUAGE:C,CXX>",
        _ => "$<NOT:$<COMPILE_LANGUAGE:CUDA>>",
    }
    .to_owned()
}

impl<'p> Guard<'_, 'p> {
    fn add<'i>(&mut self, step: &Step, items: impl IntoIterator<Item = &'i Item>) -> Planned {
        let facts = self.facts;
        let mut open = 0;
        let mut is_guarded = false;
        for item in items {
            let outline = facts.settled(&item.value).outline();
            if open == 0 {
                is_guarded = outline.starts_with("$<$<COMPILE_LANG") && !outline.contains("CUDA")
                    || outline.starts_with("$<$<NOT:$<COMPILE_LANGUAGE:CUDA");
            }
            open += nesting(&outline);
            let is_for_modern =
                !facts.modern.is_empty() && outline.contains("COMPILE_LANGUAGE:CUDA");
            if is_guarded || outline.is_empty() || outline == "BEFORE" {
                continue;
            }
            let is_shared = facts.project.name(step) == "add_compile_options"
                && facts
                    .modern
                    .iter()
                    .any(|modern| facts.logic.overlap(modern.when, step.when));
            if is_shared || is_for_modern {
                return facts.refuse(
                    step.site,
                    "these options reach the CUDA language's targets, but never reached FindCUDA's",
                    "give them to single targets",
                );
            }
            if step.items.iter().any(|other| {
                other.argument == item.argument
                    && ["PUBLIC", "PRIVATE", "INTERFACE"]
                        .iter()
                        .any(|word| other.is(word))
            }) {
                return facts.refuse(
                    step.site,
                    "these options would newly reach nvcc, and come mixed with their scope",
                    "pass PUBLIC or PRIVATE as an argument of its own",
                );
            }
            self.arguments
                .entry(step.site)
                .or_default()
                .insert(item.argument);
        }
        Ok(())
    }

    fn target(&mut self, owner: &Target<'p>, plan: &mut Plan) -> Planned {
        let targets = &self.facts.targets;
        let providers = targets.providers(owner);
        let inherited = providers
            .iter()
            .flat_map(|provider| &provider.options)
            .filter(|option| option.applies_to_consumers());
        let options = owner
            .options
            .iter()
            .filter(|option| option.applies_to_owner())
            .chain(inherited);
        for (_, options) in &options.chunk_by(|option| option.step.id) {
            let options = options.collect_vec();
            self.add(options[0].step, options.iter().map(|option| option.item))?;
        }
        let inherited = providers
            .iter()
            .flat_map(|provider| targets.property(provider, "INTERFACE_COMPILE_OPTIONS"));
        for property in targets.property(owner, "COMPILE_OPTIONS").chain(inherited) {
            self.add(property.step, property.values)?;
        }
        let flags = targets.property(owner, "COMPILE_FLAGS").collect_vec();
        if let Some((_, later)) = flags.iter().tuple_combinations().find(|(a, b)| {
            self.facts.logic.overlap(a.step.when, b.step.when) && !b.step.has("APPEND_STRING")
        }) {
            return self.facts.refuse(
                later.step.site,
                "COMPILE_FLAGS would newly reach nvcc, and is set more than once",
                "use target_compile_options() instead",
            );
        }
        for property in flags {
            self.move_compile_flags(property, plan)?;
        }
        Ok(())
    }

    /// `COMPILE_FLAGS` takes no generator expressions, so it becomes compile options.
    fn move_compile_flags(&self, property: &Property, plan: &mut Plan) -> Planned {
        let (facts, site) = (self.facts, property.step.site);
        let owners = property
            .owners
            .iter()
            .filter(|owner| !owner.value.outline().starts_with("APPEND"))
            .collect_vec();
        if owners.iter().any(|owner| {
            property
                .owners
                .iter()
                .filter(|other| other.argument == owner.argument)
                .count()
                > 1
        }) {
            return facts.refuse(
                site,
                "COMPILE_FLAGS would newly reach nvcc, and is set for a list of targets",
                "use target_compile_options() on each",
            );
        }
        let flags = property
            .values
            .iter()
            .map(|value| value.argument)
            .dedup()
            .map(|position| plan.editor.argument_for_quotes(site, position))
            .join(" ");
        let option = self.wrap(&command_line_as_options(flags.trim()));
        let has_host_code = |owner: &&&Item| {
            facts
                .targets
                .get(&owner.value)
                .is_none_or(|target| has_host_code(facts, target))
        };
        let lines = owners.iter().filter(has_host_code).map(|owner| {
            format!(
                "target_compile_options({} PRIVATE {option})",
                plan.editor.argument(site, owner.argument)
            )
        });
        let lines = lines.filter(|_| !flags.trim().is_empty()).collect();
        plan.editor.insert_after(site, Rank::Settings, lines);
        remove_property(facts, property, plan);
        Ok(())
    }

    /// `add_definitions` hands anything that is no `-D` to every language, and to earlier targets too.
    fn split_definitions(&self, step: &Step, plan: &mut Plan) -> Planned {
        static DEFINITION: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^[-/]D[A-Za-z_?][\w?]*(=.*)?$"));
        static ONLY_DEFINITIONS: LazyLock<Regex> =
            LazyLock::new(|| pattern(&CONVENTIONS.definitions));
        let (facts, site) = (self.facts, step.site);
        let is_definition = |item: &Item| {
            let value = facts.settled(&item.value);
            let forms = value
                .forms(Condition::ALWAYS, facts.logic)
                .unwrap_or_default();
            matches!(value.only_symbol(), Some(Symbol::Outside(name)) if ONLY_DEFINITIONS.is_match(name))
                || forms
                    .iter()
                    .all(|form| form.contents.is_empty() || DEFINITION.is_match(&form.outline()))
        };
        let given = |position: usize| {
            facts
                .project
                .visits(site)
                .flat_map(|visit| &visit.items)
                .filter(move |item| item.argument == position)
        };
        let moved = (0..step.arguments.len())
            .filter(|&position| !given(position).all(is_definition))
            .collect_vec();
        if moved.is_empty() {
            return Ok(());
        }
        if facts
            .modern
            .iter()
            .any(|modern| facts.logic.overlap(modern.when, step.when))
        {
            return facts.refuse(
                site,
                "these options reach the CUDA language's targets, but never reached FindCUDA's",
                "give them to single targets",
            );
        }
        let is_plain = |item: &Item| {
            !is_definition(item) && (item.text().is_some() || Facts::is_never_a_list(&item.value))
        };
        let mut lines = Vec::new();
        if moved.iter().all(|&position| given(position).all(is_plain)) {
            let options = moved.iter().map(|&position| {
                let text = plan.editor.argument_for_quotes(site, position);
                if given(position).any(|item| item.value.outline().contains([' ', '?'])) {
                    command_line_as_options(text.trim())
                } else {
                    text
                }
            });
            lines = self.for_whole_directory(step, &self.wrap(&options.collect_vec().join(";")))?;
        } else {
            let flag = facts.unused_name("flag");
            let list = moved
                .iter()
                .map(|&position| plan.editor.argument(site, position))
                .join(" ");
            lines.extend([
                format!("foreach({flag} {list})"),
                format!("if({flag} MATCHES \"^[-/]D\")"),
                format!("add_definitions(${{{flag}}})"),
                "else()".to_owned(),
            ]);
            lines
                .extend(self.for_whole_directory(step, &self.wrap(&format!("SHELL:${{{flag}}}")))?);
            lines.extend(["endif()".to_owned(), "endforeach()".to_owned()]);
        }
        moved
            .iter()
            .for_each(|&position| plan.editor.remove_argument(site, position));
        if moved.len() == step.arguments.len() {
            plan.editor.replace_command(site, lines);
        } else {
            plan.editor.insert_after(site, Rank::Settings, lines);
        }
        Ok(())
    }

    fn for_whole_directory(&self, step: &Step, option: &str) -> Planned<Vec<String>> {
        let facts = self.facts;
        let (mut lines, mut has_later) = (Vec::new(), false);
        for target in facts
            .targets
            .all()
            .filter(|target| target.is_built() && has_host_code(facts, target))
        {
            let beside = |visit: &Step| {
                target
                    .definitions
                    .iter()
                    .copied()
                    .filter(|made| {
                        reaches(facts, visit, made) && facts.logic.overlap(made.when, visit.when)
                    })
                    .collect_vec()
            };
            has_later |= beside(step).iter().any(|made| made.id > step.id);
            let earlier = |visit: &Step| {
                beside(visit)
                    .into_iter()
                    .filter(|made| made.id < visit.id)
                    .collect_vec()
            };
            if facts
                .project
                .visits(step.site)
                .all(|visit| earlier(visit).is_empty())
            {
                continue;
            }
            let name = target.definitions[0]
                .word(0)
                .filter(|_| facts.project.visits(step.site).count() == 1);
            let Some(name) = name else {
                return facts.refuse(
                    step.site,
                    "these options would newly reach nvcc, and also apply to targets made above",
                    "move them above the targets",
                );
            };
            let line = vec![format!("target_compile_options({name} PRIVATE {option})")];
            let exists = facts.logic.implies(step.when, facts.any_of(&earlier(step)));
            lines.extend(crate::edit::guarded(
                (!exists).then(|| format!("TARGET {name}")).as_deref(),
                line,
            ));
        }
        let adds_later = facts
            .project
            .steps_named(&["add_subdirectory"])
            .any(|added| added.id > step.id && reaches(facts, step, added));
        if has_later || adds_later || facts.project.visits(step.site).count() > 1 {
            lines.push(format!("add_compile_options({option})"));
        }
        Ok(lines)
    }

    fn wrap(&self, options: &str) -> String {
        format!("\"$<{}:{options}>\"", self.host)
    }

    /// Puts each run of arguments on one line under one guard.
    fn apply(self, plan: &mut Plan) {
        for (&site, positions) in &self.arguments {
            let arguments = &self.facts.project[site].arguments;
            let mut runs: Vec<Vec<usize>> = Vec::new();
            for &position in positions {
                let continues = runs.last().is_some_and(|run| {
                    let last = run[run.len() - 1];
                    let is_open = run
                        .iter()
                        .map(|&at| nesting(&plan.editor.argument(site, at)))
                        .sum::<isize>()
                        > 0;
                    last + 1 == position
                        && (is_open
                            || plan.editor.on_one_line(
                                site.file,
                                arguments[last].span.end,
                                arguments[position].span.start,
                            ))
                });
                match runs.last_mut() {
                    Some(run) if continues => run.push(position),
                    _ => runs.push(vec![position]),
                }
            }
            for run in runs {
                let options = run
                    .iter()
                    .map(|&position| plan.editor.argument_for_quotes(site, position))
                    .join(";");
                let span = Span::new(
                    arguments[run[0]].span.start,
                    arguments[run[run.len() - 1]].span.end,
                );
                plan.editor.rewrite(site.file, span, self.wrap(&options));
            }
        }
    }
}

/// How many generator expressions the text leaves open.
fn nesting(text: &str) -> isize {
    text.matches("$<").count().cast_signed() - text.matches('>').count().cast_signed()
}

/// Source text that was pasted into a command line, as a list of compile options.
fn command_line_as_options(line: &str) -> String {
    let is_simple = !line.contains(['$', '\\', '\''])
        && line
            .split_whitespace()
            .all(|word| word.starts_with(['-', '/']))
        && line.split_whitespace().all_unique();
    if is_simple {
        line.split_whitespace().join(";")
    } else {
        format!("SHELL:{line}")
    }
}

fn has_host_code(facts: &Facts, target: &Target) -> bool {
    target.sources.iter().any(|source| {
        facts.is_unknown_source(&source.item.value)
            || facts.has_extension(source.step, source.item, &Code::HOST_SOURCES)
                != Condition::NEVER
    })
}

/// Removes one property from its command, and the command with its last.
pub(crate) fn remove_property(facts: &Facts, property: &Property, plan: &mut Plan) {
    let site = property.step.site;
    for item in std::iter::once(property.name).chain(property.values) {
        plan.editor.remove_argument(site, item.argument);
    }
    let last = plan
        .editor
        .remaining_arguments(site)
        .pop()
        .map(|position| plan.editor.argument(site, position));
    if facts.project.name(property.step) == "set_property" || last.as_deref() == Some("PROPERTIES")
    {
        plan.editor.remove_command(site);
    }
}

fn keep_from_cuda_sources(facts: &Facts, property: &Property, plan: &mut Plan) -> Planned {
    let step = property.step;
    let is_cuda = |owner: &Item| {
        let nearby = facts
            .compile_calls()
            .filter(|call| call.step.directory == step.directory);
        let mut sources = nearby
            .flat_map(|call| &call.sources)
            .filter(|source| facts.path_of(step, source) == facts.path_of(step, owner));
        sources.any(|source| facts.goes_to_nvcc(step, source) != Condition::NEVER)
    };
    let ignored = [
        "COMPILE_FLAGS",
        "COMPILE_OPTIONS",
        "COMPILE_DEFINITIONS",
        "INCLUDE_DIRECTORIES",
    ];
    if !ignored.iter().any(|name| property.name.is(name)) || !property.owners.iter().any(is_cuda) {
        return Ok(());
    }
    let (cuda, others): (Vec<&Item>, Vec<&Item>) = property
        .owners
        .iter()
        .filter(|owner| !owner.value.outline().starts_with("APPEND"))
        .partition(|owner| is_cuda(owner));
    let is_only_property = facts
        .targets
        .properties
        .iter()
        .filter(|other| other.step.id == step.id)
        .count()
        == 1;
    if others.is_empty() {
        remove_property(facts, property, plan);
    } else if is_only_property
        && cuda
            .iter()
            .all(|file| others.iter().all(|other| other.argument != file.argument))
    {
        for file in cuda {
            plan.editor.remove_argument(step.site, file.argument);
        }
    } else {
        return facts.refuse(
            step.site,
            "this property would newly reach CUDA files",
            "set it on the C and C++ files only",
        );
    }
    plan.note(
        facts,
        step.site,
        format!(
            "{} never applied to CUDA files, and is removed so that it still does not",
            property.name.value.outline()
        ),
    );
    Ok(())
}

/// Settings of the CUDA language did nothing in a project that never enabled it.
pub(crate) fn remove_dormant_settings(facts: &Facts, plan: &mut Plan) -> Planned {
    let waking = [
        "FLAGS",
        "ARCHITECTURES",
        "STANDARD",
        "SEPARABLE_COMPILATION",
        "RESOLVE_DEVICE_SYMBOLS",
        "RUNTIME_LIBRARY",
        "HOST_COMPILER",
        "VISIBILITY_PRESET",
        "PTX_COMPILATION",
    ];
    let wakes = |name: &str| {
        name.strip_prefix("CUDA_")
            .is_some_and(|rest| waking.iter().any(|start| rest.starts_with(start)))
    };
    let calls = facts.compile_calls().collect_vec();
    for name in facts
        .written_names()
        .filter(|name| name.strip_prefix("CMAKE_").is_some_and(wakes))
    {
        let is_seen = |call: &Step| {
            !facts
                .project
                .variable(name, facts.project[call.directory].end, call.when)
                .writers
                .is_empty()
        };
        let (step, _) = facts.writes(name)[0];
        if !calls.iter().any(|call| is_seen(call.step)) {
            continue;
        }
        if !facts.modern.is_empty() {
            if ["ARCHITECTURES", "STANDARD"]
                .iter()
                .any(|part| name.contains(part))
            {
                continue;
            }
            return facts.refuse(
                step.site,
                format!("`{name}` would newly apply to the targets that FindCUDA builds"),
                "give the setting to single targets",
            );
        }
        if facts
            .real_reads(name)
            .any(|(step, _)| facts.project.name(step) != "if" || !step.has("DEFINED"))
        {
            let own = facts.unused_name(&name.replacen("CMAKE_CUDA", "PROJECT_CUDA", 1));
            crate::inputs::rename(facts, plan, name, &own)?;
        } else {
            facts
                .writes(name)
                .iter()
                .for_each(|(step, _)| plan.editor.remove_command(step.site));
            plan.note(
                facts,
                step.site,
                format!(
                    "{name} had no effect under FindCUDA, and is removed so that it still has none"
                ),
            );
        }
    }
    for owner in calls.iter().filter_map(|call| facts.target_of(call)) {
        let owns = |property: &&Property| {
            property.kind == "TARGET"
                && property.owners.iter().any(|name| {
                    facts
                        .targets
                        .get(&name.value)
                        .is_some_and(|named| named.is(owner))
                })
        };
        for property in facts
            .targets
            .properties
            .iter()
            .filter(owns)
            .filter(|property| wakes(&property.name.value.outline()))
        {
            if owner.definitions.iter().any(|made| made.role().is_none())
                && !facts.modern.is_empty()
            {
                return facts.refuse(
                    property.step.site,
                    "this property would newly apply where FindCUDA builds the target",
                    "set it in the branch that uses the CUDA language",
                );
            }
            remove_property(facts, property, plan);
            let name = property.name.value.outline();
            plan.note(facts, property.step.site, format!("the property {name} had no effect under FindCUDA, and is removed so that it still has none"));
        }
    }
    Ok(())
}
