//! Rewrites the lines that an old policy touches, so that they mean the same under the new one.

use cumigrate_model::{Step, Target, Version, parse_version};
use itertools::Itertools;

use crate::edit::{Lines, Rank, guarded};
use crate::enabling::minimum::policies_named;
use crate::enabling::old_policies::{FLOOR, LAST_DROPPED, OLDEST_SUPPORTED, can_stay_singly};
use crate::enabling::policies::{targets, touching_between};
use crate::facts::Facts;
use crate::plan::Plan;
use crate::style::Style;

type Rewrite = fn(&Facts, &mut Plan);

const REWRITES: [(u32, Rewrite); 6] = [
    (25, match_apples_clang),
    (42, keep_install_names),
    (46, drop_missing_dependencies),
    (65, export_symbols),
    (72, prefer_legacy_opengl),
    (90, register_package),
];

pub(super) fn make_harmless(facts: &Facts, plan: &mut Plan) {
    let requests = facts.project.steps_named(&["cmake_minimum_required", "cmake_policy"]);
    let requests = requests.filter_map(|step| Some((step, policies_named(step)?)));
    let (foreign, own): (Vec<_>, Vec<_>) = requests.partition(|(it, _)| facts.is_third_party(it));
    let is_ancient = |(_, version): &(_, String)| parse_version(version) < Some(OLDEST_SUPPORTED);
    if let Some(top) = facts.first_in(facts.project.top(), "cmake_minimum_required")
        && foreign.iter().any(is_ancient)
        && !facts.is_written(FLOOR)
    {
        let line = format!("set({FLOOR} 3.5) # Lets CMake 4 take the bundled projects.");
        plan.editor.insert_after(top.site, Rank::Settings, vec![line]);
    }
    let Some((_, oldest)) = own.iter().min_by_key(|(_, version)| parse_version(version)) else {
        return;
    };
    let rises_fully = !facts.keeps_old_cmake || facts.always_needs_cuda();
    let wanted: Version = if rises_fully { facts.base_cmake() } else { OLDEST_SUPPORTED };
    let touching = touching_between(facts, oldest, wanted);
    let rewrite_of = |id| REWRITES.iter().find(|it| it.0 == id).map(|it| it.1);
    let ids = touching.iter().map(|policy| policy.id);
    let staying = ids.clone().filter(|&id| rewrite_of(id).is_none()).collect_vec();
    // What lies behind a version that has to stay is not turned on.
    let first_old = match staying.first() {
        Some(&id) if id <= LAST_DROPPED => 0,
        Some(&id) if !can_stay_singly(&staying) => id,
        _ => u32::MAX,
    };
    ids.filter(|&id| id < first_old).filter_map(rewrite_of).for_each(|it| it(facts, plan));
}

/// Apple's compiler was called `Clang`, and is now `AppleClang`.
fn match_apples_clang(facts: &Facts, plan: &mut Plan) {
    let tests = facts.project.steps_named(&["if", "elseif"]).unique_by(|step| step.site);
    for test in tests.filter(|test| !facts.is_third_party(test)) {
        let words = plan.editor.arguments(test.site);
        for (position, (id, operator, name)) in words.iter().tuple_windows().enumerate() {
            if id.contains("COMPILER_ID")
                && operator == "STREQUAL"
                && name.trim_matches('"') == "Clang"
            {
                plan.editor.replace_argument(test.site, position + 1, "MATCHES");
                plan.editor.replace_argument(test.site, position + 2, "\"^(Apple)?Clang$\"");
            }
        }
    }
}

/// A dependency on a target that nothing makes had no effect.
fn drop_missing_dependencies(facts: &Facts, plan: &mut Plan) {
    let is_maker = |step: &Step| facts.is_foreign(step) || step.has("CONFIG");
    if facts.has_unread_scripts() {
        return;
    }
    for step in
        facts.project.steps_named(&["add_dependencies"]).filter(|it| !facts.is_third_party(it))
    {
        for name in targets::missing(facts, step.items_from(1).iter()) {
            let text = name.text().unwrap_or_default();
            let may_be_made = facts.project.steps().iter().any(|it| is_maker(it) && it.has(&text));
            if plan.editor.argument(step.site, name.argument) == text && !may_be_made {
                plan.editor.remove_argument(step.site, name.argument);
            }
        }
        if plan.editor.remaining_arguments(step.site).len() == 1 && step.arguments.len() > 1 {
            plan.editor.remove_command(step.site);
        }
    }
}

/// Puts a setting below `project()`, unless it would also reach a target that has the policies
/// of `since` already.
fn set_for_old_targets(
    facts: &Facts,
    plan: &mut Plan,
    (since, is_reached): (Version, impl Fn(&Target) -> bool),
    lines: Lines,
) {
    let mut reached = facts.targets.all().filter(|it| is_reached(it));
    let are_all_old = reached.all(|it| it.definitions[0].policies < since);
    if let Some(declaration) =
        facts.first_in(facts.project.top(), "project").filter(|_| are_all_old)
    {
        plan.editor.insert_after(declaration.site, Rank::Settings, lines);
    }
}

fn export_symbols(facts: &Facts, plan: &mut Plan) {
    let line =
        "set(CMAKE_ENABLE_EXPORTS ON) # Without this, programs would not export their symbols.";
    let is_program = |it: &Target| facts.is_program(it);
    set_for_old_targets(facts, plan, ((3, 4), is_program), vec![line.to_owned()]);
}

fn keep_install_names(facts: &Facts, plan: &mut Plan) {
    if !facts.has_unread_scripts() {
        let line = "set(CMAKE_MACOSX_RPATH OFF) # Without this, install names would change.";
        let lines = guarded(Some("NOT DEFINED CMAKE_MACOSX_RPATH"), vec![line.to_owned()]);
        set_for_old_targets(facts, plan, ((3, 0), |it: &Target| it.is_built()), lines);
    }
}

/// The old policy registered a package unless it was told not to. The modern style lets that go.
fn register_package(facts: &Facts, plan: &mut Plan) {
    let exports = facts.project.steps_named(&["export"]).filter(|it| it.has("PACKAGE"));
    let exports = exports.unique_by(|it| it.site).collect_vec();
    // The variable would also reach the packages of others.
    let are_all_own = exports.iter().all(|it| it.policies < (3, 15) && !facts.is_third_party(it));
    if !are_all_own || facts.has_unread_scripts() || facts.style == Style::Modern {
        return;
    }
    for export in exports {
        let line = vec!["set(CMAKE_EXPORT_PACKAGE_REGISTRY ON)".to_owned()];
        let lines = guarded(Some("NOT CMAKE_EXPORT_NO_PACKAGE_REGISTRY"), line);
        plan.editor.insert_before(export.site, Rank::Settings, lines);
    }
}

/// With components, the old policy had its own choice.
fn prefer_legacy_opengl(facts: &Facts, plan: &mut Plan) {
    let finds = facts.project.steps_named(&["find_package", "include"]);
    let finds = finds.filter(|it| matches!(it.word(0).as_deref(), Some("OpenGL" | "FindOpenGL")));
    let finds = finds.collect_vec();
    let is_plain =
        |find: &&Step| find.items_from(1).iter().all(|it| it.is("REQUIRED") || it.is("QUIET"));
    if let Some(anchor) = facts.anchor(&finds).filter(|_| finds.iter().all(is_plain)) {
        let line =
            "set(OpenGL_GL_PREFERENCE LEGACY) # Without this, GLVND's libraries would be linked.";
        plan.editor.insert_before(anchor.site, Rank::Settings, vec![line.to_owned()]);
    }
}
