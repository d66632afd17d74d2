//! Options passed through `add_definitions`, which would hand them to every language.

use cumigrate_model::{Condition, Item, Step, Symbol};
use cumigrate_rules::conventions::CONVENTIONS;
use itertools::Itertools;

use super::{Guard, command_line_as_options, has_host_code, wrap};
use crate::edit::Rank;
use crate::facts::{Facts, pattern};
use crate::plan::{Plan, Planned};

impl Guard<'_, '_> {
    /// `add_definitions` hands anything that is no `-D` to every language, and to earlier targets too.
    pub(super) fn split_definitions(&self, step: &Step, plan: &mut Plan) -> Planned {
        let (facts, site) = (self.facts, step.site);
        let is_definition = |item: &Item| {
            let value = facts.settled(&item.value);
            let forms = value.forms(Condition::ALWAYS, facts.logic).unwrap_or_default();
            matches!(value.only_symbol(), Some(Symbol::Outside(name)) if pattern(&CONVENTIONS.definitions).is_match(name))
                || forms.iter().all(|form| {
                    form.contents.is_empty()
                        || pattern(r"^[-/]D[A-Za-z_?][\w?]*(=.*)?$").is_match(&form.outline())
                })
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
        let guard = self.guard(site, facts.native_reached(step).next().is_some(), plan);
        let is_removed = |removal: &&Step| {
            removal.items.iter().any(|removed| {
                moved
                    .iter()
                    .flat_map(|&position| given(position))
                    .any(|item| item.value.outline() == removed.value.outline())
            })
        };
        if let Some(removal) = facts.project.steps_named(&["remove_definitions"]).find(is_removed) {
            let help = "give the option to the targets that need it";
            return facts.refuse(removal.site, "this removes an option that has to leave add_definitions(), or it would reach nvcc", help);
        }
        let is_plain = |item: &Item| {
            let is_option = pattern("^-[a-z][^ ;]*$").is_match(&item.value.outline());
            !is_definition(item)
                && (is_option || item.text().is_some() || Facts::is_never_a_list(&item.value))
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
            // De-duplication would tear an option from its value.
            let has_pairs = moved.iter().flat_map(|&position| given(position)).any(|item| {
                item.text().is_some_and(|word| {
                    ["-include", "-isystem", "-imacros", "-Xclang", "-I", "-D", "-U"]
                        .contains(&word.as_str())
                })
            });
            let options = if has_pairs {
                format!(
                    "SHELL:{}",
                    moved
                        .iter()
                        .map(|&position| plan.editor.argument_for_quotes(site, position))
                        .join(" ")
                )
            } else {
                options.collect_vec().join(";")
            };
            lines = self.for_whole_directory(step, &wrap(&guard, &options))?;
        } else {
            let flag = facts.unused_name("flag");
            let list = moved.iter().map(|&position| plan.editor.argument(site, position)).join(" ");
            lines.extend([
                format!("foreach({flag} {list})"),
                format!("if({flag} MATCHES \"^[-/]D\")"),
                format!("add_definitions(${{{flag}}})"),
                "else()".to_owned(),
            ]);
            lines.extend(
                self.for_whole_directory(step, &wrap(&guard, &format!("SHELL:${{{flag}}}")))?,
            );
            lines.extend(["endif()".to_owned(), "endforeach()".to_owned()]);
        }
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

    fn for_whole_directory(&self, step: &Step, option: &str) -> Planned<Vec<String>> {
        let facts = self.facts;
        let (mut lines, mut has_later) = (Vec::new(), false);
        for target in facts.targets.all().filter(|target| {
            target.is_built() && (has_host_code(facts, target) || facts.is_native(target, step))
        }) {
            let beside = |visit: &Step| {
                target
                    .definitions
                    .iter()
                    .copied()
                    .filter(|made| {
                        facts.reaches(visit, made) && facts.logic.overlap(made.when, visit.when)
                    })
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
            .any(|added| added.id > step.id && facts.reaches(step, added));
        if has_later || adds_later || facts.project.visits(step.site).count() > 1 {
            lines.push(format!("add_compile_options({option})"));
        }
        Ok(lines)
    }
}
