//! The policies that stay old when a project's minimum rises, and those that CMake 4 has dropped.

use cumigrate_model::{Step, Version, parse_version};
use cumigrate_rules::policies::Policy;
use itertools::Itertools;

use super::policies::{touching_between, would_touch};
use crate::edit::Lines;
use crate::facts::Facts;
use crate::plan::Plan;
use crate::plan::candidates::Candidate;
use crate::style::Accident;

/// CMake 4 refuses older policies.
pub(crate) const OLDEST_SUPPORTED: Version = (3, 5);
/// With this, CMake 4 takes a script that asks for older ones.
pub(crate) const FLOOR: &str = "CMAKE_POLICY_VERSION_MINIMUM";
/// The last policy whose old behaviour CMake 4 lacks.
pub(crate) const LAST_DROPPED: u32 = 65;
/// The new code itself depends on these.
const FOR_CUDA: [u32; 3] = [74, 104, 105];
/// More lines than this say less than one for the version.
const MOST_SINGLES: usize = 3;

pub(super) struct Kept {
    /// The version whose policies hold, apart from single ones.
    pub policies: Version,
    pub lines: Lines,
}

/// Whether some policies can stay old while all others are new.
pub(crate) fn can_stay_singly(ids: &[u32]) -> bool {
    ids.len() <= MOST_SINGLES && ids.iter().all(|id| *id > LAST_DROPPED && !FOR_CUDA.contains(id))
}

/// Keeps the policies that touch a project, which has those of `old` and could have those of `wanted`.
pub(super) fn keep(
    facts: &Facts,
    plan: &mut Plan,
    declaration: &Step,
    touching: &[&Policy],
    (old, wanted): (&str, Version),
) -> Kept {
    let mut stays = |policy: &&&Policy| {
        let would_fail = policy.effect.starts_with("reject") || policy.effect.starts_with("remove");
        let change = format!("CMP{:04} is new, which may {}", policy.id, policy.effect);
        would_fail
            || policy.id <= LAST_DROPPED
            || !plan.drops(Accident::Policy, facts, declaration.site, &change)
    };
    let touching = touching.iter().filter(|policy| stays(policy)).collect_vec();
    let Some(first) = touching.first() else {
        return Kept { policies: wanted, lines: Lines::new() };
    };
    let ids = touching.iter().map(|policy| policy.id).collect_vec();
    if can_stay_singly(&ids) && plan.offer(Candidate::SinglePolicies) {
        let single = |it: &&&Policy| {
            format!("cmake_policy(SET CMP{:04} OLD) # NEW would {}.", it.id, it.effect)
        };
        return Kept { policies: wanted, lines: touching.iter().map(single).collect() };
    }
    let (major, minor) = parse_version(&first.since).unwrap_or_default();
    let at_least = parse_version(old).unwrap_or_default();
    let policies = (major, minor.saturating_sub(1)).max(at_least);
    let pin = |version: &str| {
        format!("cmake_policy(VERSION {version}) # CMP{:04} would {}.", first.id, first.effect)
    };
    if policies >= OLDEST_SUPPORTED {
        return Kept { policies, lines: vec![pin(&format!("{}.{}", policies.0, policies.1))] };
    }
    let dropped = touching.iter().filter(|policy| policy.id <= LAST_DROPPED);
    let changes = dropped.map(|it| format!("CMP{:04} may {}", it.id, it.effect)).join("; ");
    plan.note(
        facts,
        declaration.site,
        format!("CMake 4 cannot keep these policies old: {changes}"),
    );
    let lines = floor(facts, plan, declaration).into_iter().chain([pin(old)]);
    Kept { policies: at_least, lines: lines.collect() }
}

/// The line with which CMake 4 takes what follows, unless the project has it there already.
fn floor(facts: &Facts, plan: &mut Plan, declaration: &Step) -> Option<String> {
    let writes = facts.writes(FLOOR);
    if writes.iter().any(|(step, _)| facts.dominates(step, declaration)) {
        return None;
    }
    for (repeat, _) in
        writes.iter().filter(|(it, _)| it.has("3.5") && facts.dominates(declaration, it))
    {
        plan.editor.remove_command(repeat.site);
    }
    Some(format!("set({FLOOR} 3.5) # Without this, CMake 4 would refuse the next line."))
}

fn note_refusal(facts: &Facts, plan: &mut Plan, step: &Step, policy: &Policy) {
    let message = format!(
        "CMake 4 will refuse this project: CMP{:04} stays old, as it would {}",
        policy.id, policy.effect
    );
    plan.note(facts, step.site, message);
}

/// Takes out the project's own requests for what CMake 4 has dropped, where nothing relies on them.
pub(super) fn retire_ancient(facts: &Facts, resets: &[&Step], plan: &mut Plan) {
    for reset in resets.iter().filter(|it| !facts.is_third_party(it) || !facts.is_written(FLOOR)) {
        let Some(named) = reset.after("VERSION") else { continue };
        let old = named.text().filter(|it| !it.contains("..."));
        let Some(old) = old.filter(|it| parse_version(it) < Some(OLDEST_SUPPORTED)) else {
            continue;
        };
        match touching_between(facts, &old, OLDEST_SUPPORTED).first() {
            Some(policy) => note_refusal(facts, plan, reset, policy),
            None => plan.editor.replace_argument(reset.site, named.argument, "3.5"),
        }
    }
    for setting in facts.project.steps_named(&["cmake_policy"]).filter(|it| it.has("OLD")) {
        let id = setting.word(1).and_then(|name| name.strip_prefix("CMP")?.parse().ok());
        let Some(id) = id.filter(|&id| id <= LAST_DROPPED) else { continue };
        match would_touch(facts, id) {
            Some(policy) => note_refusal(facts, plan, setting, policy),
            None if facts.project.visits(setting.site).count() == 1
                && !facts.is_third_party(setting) =>
            {
                plan.editor.remove_command(setting.site);
            }
            None => {}
        }
    }
}
