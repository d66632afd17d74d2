//! Options passed through `add_definitions`, which would hand them to every language.

use cumigrate_model::{Condition, Item, Site, Step, Symbol, Target};
use cumigrate_rules::conventions::CONVENTIONS;
use itertools::Itertools;
use regex::regex;

use super::{Guard, command_line_as_options, escape_references, has_host_code};
use crate::edit::{Lines, Rank, guarded};
use crate::facts::Facts;
use crate::given::expressions::conditional;
use crate::plan::{CheckEach, Plan, Planned};

/// Options whose value is the next word.
const TAKE_VALUE: [&str; 7] = ["-include", "-isystem", "-imacros", "-Xclang", "-I", "-D", "-U"];

impl Guard<'_, '_> {
    /// `add_definitions` hands all that is no `-D` to every language, and to earlier targets too.
    pub(super) fn split_definitions(&self, step: &Step, plan: &mut Plan) -> Planned {
        let (facts, site) = (self.facts, step.site);
        let holds_option =
            |&position: &usize| !facts.given(site, position).all(|item| is_definition(facts, item));
        let moved = (0..step.arguments.len()).filter(holds_option).collect_vec();
        if moved.is_empty() {
            return Ok(());
        }
        let guard = self.expression(site, facts.native_reached(step).next().is_some(), plan);
        let items = moved.iter().flat_map(|&position| facts.given(site, position)).collect_vec();
        check_removals(facts, &items)?;
        let lines = if items.iter().all(|item| is_plain_option(facts, item)) {
            escape_references(facts, site, moved.iter().copied(), plan)?;
            self.for_whole_directory(
                step,
                &conditional(&guard, &as_options(facts, plan, site, &moved)),
            )?
        } else {
            let list = moved.iter().map(|&position| plan.editor.argument(site, position)).join(" ");
            self.sorting_loop(step, &guard, &list, items.iter().any(|item| takes_value(item)))?
        };
        for &position in &moved {
            plan.editor.remove_argument(site, position);
        }
        if moved.len() == step.arguments.len() {
            plan.editor.replace_command(site, lines);
        } else {
            plan.editor.insert_after(site, Rank::Settings, lines);
        }
        Ok(())
    }

    /// Tells definitions from options at configure time. To CMake, `"-DA -DB"` is an option.
    fn sorting_loop(&self, step: &Step, guard: &str, list: &str, joins: bool) -> Planned<Lines> {
        let [flag, options] = ["flag", "host_options"].map(|name| self.facts.unused_name(name));
        let add = |name| {
            self.for_whole_directory(step, &conditional(guard, &format!("SHELL:${{{name}}}")))
        };
        let sort = |otherwise: Lines| {
            let head = vec![
                format!("foreach({flag} {list})"),
                format!("if({flag} MATCHES \"^[-/]D[A-Za-z0-9_]+(=|$)\")"),
                format!("add_definitions(${{{flag}}})"),
                "else()".to_owned(),
            ];
            [head, otherwise, vec!["endif()".to_owned(), "endforeach()".to_owned()]].concat()
        };
        if !joins {
            return Ok(sort(add(&flag)?));
        }
        let gather = sort(vec![format!("string(APPEND {options} \" ${{{flag}}}\")")]);
        Ok([vec![format!("set({options} \"\")")], gather, add(&options)?].concat())
    }

    fn for_whole_directory(&self, step: &Step, option: &str) -> Planned<Lines> {
        let facts = self.facts;
        let (mut lines, mut has_later) = (Vec::new(), false);
        let is_concerned = |target: &&Target| {
            target.is_built() && (has_host_code(facts, target) || facts.is_native(target, step))
        };
        for target in facts.targets.all().filter(is_concerned) {
            let beside = |visit: &Step| {
                target
                    .definitions
                    .iter()
                    .copied()
                    .filter(|made| facts.applies_to(visit, made))
                    .collect_vec()
            };
            has_later |= beside(step).iter().any(|made| made.id > step.id);
            let earlier = |visit: &Step| {
                beside(visit).into_iter().filter(|made| made.id < visit.id).collect_vec()
            };
            if facts.project.visits(step.site).all(|visit| earlier(visit).is_empty()) {
                continue;
            }
            let name = target.definitions[0]
                .word(0)
                .filter(|_| facts.project.visits(step.site).count() == 1);
            let Some(name) = name else {
                return facts.refuse(
                    step.site,
                    "these options would newly reach nvcc, and also apply to targets made above",
                    "late-options",
                );
            };
            let line = vec![format!("target_compile_options({name} PRIVATE {option})")];
            let exists = facts.logic.implies(step.when, facts.any_of(&earlier(step)));
            let test = (!exists).then(|| format!("TARGET {name}"));
            lines.extend(guarded(test.as_deref(), line));
        }
        let adds_later = facts
            .project
            .steps_named(&["add_subdirectory"])
            .any(|added| added.id > step.id && facts.reaches(step, added));
        if has_later || adds_later || facts.project.visits(step.site).count() > 1 {
            lines.push(format!("add_compile_options({option})"));
        }
        Ok(lines)
    }
}

fn is_definition(facts: &Facts, item: &Item) -> bool {
    let value = facts.settled(&item.value);
    if matches!(value.only_symbol(), Some(Symbol::Outside(name)) if holds_definitions(facts, name))
    {
        return true;
    }
    let definition = regex!(r"^[-/]D[A-Za-z_?][\w?]*(=.*)?$");
    let Some(forms) = value.forms(Condition::ALWAYS, facts.logic) else {
        return definition.is_match(&value.outline());
    };
    forms.iter().all(|form| form.contents.is_empty() || definition.is_match(&form.outline()))
}

/// Whether a variable is a package's list of `-D` options. A builder's may hold anything.
fn holds_definitions(facts: &Facts, name: &str) -> bool {
    let mut packages = facts.project.steps_named(&["find_package"]).filter_map(|it| it.word(0));
    CONVENTIONS.definitions.is_match(name)
        && !["PCL_", "LLVM_", "ROOT_", "Geant4_"].iter().any(|start| name.starts_with(start))
        && packages.any(|package| name.to_lowercase().starts_with(&package.to_lowercase()))
}

/// Whether an item is known to be no definition, nor a list that may hold some.
fn is_plain_option(facts: &Facts, item: &Item) -> bool {
    // To CMake, several definitions in one string are one option.
    let is_option = regex!(r"^-[a-z][^ ;]*$|^[-/]D\w+ [^;]*$").is_match(&item.value.outline());
    !is_definition(facts, item)
        && (is_option || item.text().is_some() || Facts::is_never_a_list(&item.value))
}

fn check_removals(facts: &Facts, moved: &[&Item]) -> Planned {
    let is_moved =
        |removed: &Item| moved.iter().any(|it| it.value.outline() == removed.value.outline());
    let removals = facts.project.steps_named(&["remove_definitions"]);
    removals.filter(|removal| removal.items.iter().any(is_moved)).check_each(|removal| {
        let message =
            "this removes an option that has to leave add_definitions(), or it would reach nvcc";
        facts.refuse(removal.site, message, "removed-option")
    })
}

/// De-duplication would tear such an option from its value, so the two have to be one item.
fn takes_value(item: &Item) -> bool {
    TAKE_VALUE.iter().any(|option| item.is(option))
}

/// The written arguments at these positions, as a list of compile options.
fn as_options(facts: &Facts, plan: &Plan, site: Site, positions: &[usize]) -> String {
    let written = |&position: &usize| plan.editor.argument_for_quotes(site, position);
    if positions.iter().flat_map(|&position| facts.given(site, position)).any(takes_value) {
        return format!("SHELL:{}", positions.iter().map(written).join(" "));
    }
    let mut options = positions.iter().map(|position| {
        let is_line =
            facts.given(site, *position).any(|item| item.value.outline().contains([' ', '?']));
        if is_line { command_line_as_options(written(position).trim()) } else { written(position) }
    });
    options.join(";")
}
