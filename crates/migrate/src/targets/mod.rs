//! `cuda_add_library` and `cuda_add_executable` become CMake's own commands.

mod export_macro;
pub(crate) mod globs;
pub(crate) mod sources;

use cumigrate_model::Step;
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::facts::{CallSite, Facts};
use crate::given::arguments::{buried, is_keyword_argument, options_position};
use crate::plan::{CheckEach, Plan, Planned, find_library};

pub(crate) fn name_targets(facts: &Facts, plan: &mut Plan) {
    for site in facts.target_sites() {
        plan.target(site.site).name = plan.editor.argument(site.site, 0);
    }
}

pub(crate) fn rewrite(facts: &Facts, plan: &mut Plan) -> Planned {
    facts.target_sites().check_each(|site| {
        check_buried_keywords(facts, site)?;
        let command = if site.role == Role::Library { "add_library" } else { "add_executable" };
        plan.editor.rename_command(site.site, command);
        let count = facts.project[site.site].arguments.len();
        let options = options_position(facts, site).unwrap_or(count);
        move_keywords_forward(site, count, options, plan);
        let comments = plan.editor.cut_from(site.site, options);
        plan.target(site.site).preparation.extend(comments);
        export_macro::keep(facts, site, plan)?;
        Ok(())
    })
}

fn check_buried_keywords(facts: &Facts, site: &CallSite) -> Planned {
    let Some(keyword) = site.calls.iter().flat_map(|call| buried(site, call)).next() else {
        return Ok(());
    };
    let message =
        format!("`{}` comes after the sources, inside a variable", keyword.value.outline());
    facts.refuse(site.site, message, "buried-keyword")
}

/// Of `count` written arguments, those from `options` on are cut out anyway.
fn move_keywords_forward(site: &CallSite, count: usize, options: usize, plan: &mut Plan) {
    let is_keyword = |&position: &usize| is_keyword_argument(site, position);
    let first_source = (1..count).find(|position| !is_keyword(position)).unwrap_or(count);
    let misplaced = (first_source..count).filter(is_keyword).collect_vec();
    if !misplaced.is_empty() {
        let moved = misplaced.iter().map(|&at| plan.editor.argument(site.site, at)).join(" ");
        plan.editor.append_to_argument(site.site, first_source - 1, &format!(" {moved}"));
    }
    for position in misplaced.into_iter().filter(|&position| position < options) {
        plan.editor.remove_argument(site.site, position);
    }
}

/// Commands that go without a trace.
pub(crate) fn remove_helpers<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    let is_known = |step: &Step| {
        step.word(0).is_some_and(|name| {
            cumigrate_rules::inventory::outputs().contains_key(&format!("CUDA_{name}_LIBRARY"))
        })
    };
    for step in facts.project.steps() {
        match step.role() {
            Some(Role::CleanTarget) => {
                plan.editor.remove_command(step.site);
                plan.note(
                    facts,
                    step.site,
                    "the target clean_cuda_depends is gone: the compiler tracks dependencies",
                );
            }
            Some(Role::FindLibrary) if facts.project.visits(step.site).all(is_known) => {
                plan.editor.remove_command(step.site);
            }
            Some(Role::FindLibrary) => {
                let library = plan.editor.argument_for_quotes(step.site, 0);
                let line = find_library(&format!("CUDA_{library}_LIBRARY"), &library);
                plan.editor.replace_command(step.site, vec![line]);
                plan.need_toolkit(step);
            }
            _ => {}
        }
    }
}
