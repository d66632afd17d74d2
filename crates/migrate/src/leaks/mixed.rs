//! Keeps the CUDA language's settings from the targets that FindCUDA built beside its own.

use cumigrate_model::{Condition, Destination, Item, Step, Symbol, Value, is_true};
use itertools::Itertools;

use crate::edit::Rank;
use crate::facts::{CallSite, Facts};
use crate::plan::{Plan, Planned, for_nvcc};

const FLAGS: &str = "CMAKE_CUDA_FLAGS";

/// The properties that the language takes from variables, as they are where those are not set.
const DEFAULTS: [(&str, &str); 5] = [
    ("CUDA_SEPARABLE_COMPILATION", "OFF"),
    ("CUDA_RESOLVE_DEVICE_SYMBOLS", "\"\""),
    ("CUDA_PTX_COMPILATION", "OFF"),
    ("CUDA_VISIBILITY_PRESET", "\"\""),
    ("CUDA_RUNTIME_LIBRARY", "Static"),
];

/// Undoes the variable `name` for the calls that would now obey it.
pub(super) fn isolate(facts: &Facts, name: &str, seeing: &[&CallSite], plan: &mut Plan) -> Planned {
    if let Some(&default) = DEFAULTS.iter().find(|(property, _)| name.ends_with(property)) {
        for site in seeing {
            plan.target(site.site).fallbacks.push(default);
        }
        return Ok(());
    }
    // Each call gets architectures and a dialect of its own anyway.
    if name.starts_with(FLAGS) { isolate_flags(facts, name, seeing, plan) } else { Ok(()) }
}

fn isolate_flags(facts: &Facts, name: &str, seeing: &[&CallSite], plan: &mut Plan) -> Planned {
    let calls = seeing.iter().flat_map(|site| &site.calls);
    let calls = calls.filter(|call| {
        !crate::given::flags::includes(facts, call, &at_end(facts, name, call.step))
    });
    let calls = calls.map(|call| call.step).collect_vec();
    let (first, _) = facts.writes(name)[0];
    let is_scoped =
        facts.writes(name).iter().all(|(_, write)| write.destination == Destination::Scope);
    let is_apart = |call: &&Step| {
        facts.native_reached(call).next().is_none()
            && facts.enclosing_scope(call).is_none()
            && is_final(facts, name, call)
    };
    if calls.is_empty() || is_scoped && calls.iter().all(is_apart) {
        for call in calls {
            let reason =
                "# The flags that the project set for its other CUDA targets do not apply here.";
            plan.editor.insert_before(
                call.site,
                Rank::Language,
                vec![reason.to_owned(), format!("unset({name})")],
            );
        }
        Ok(())
    } else if is_scoped && can_move(facts, name) {
        move_to_targets(facts, name, plan)
    } else {
        let message = format!("`{name}` would newly apply to the targets that FindCUDA builds");
        facts.refuse(first.site, message, "shared-flags")
    }
}

/// CMake reads its flags once, when the directory ends.
fn at_end(facts: &Facts, name: &str, step: &Step) -> Value {
    let mut value =
        facts.project.variable(name, facts.project[step.directory].end, step.when).value;
    value.pieces.retain(|piece| piece.content.symbol() != Some(&Symbol::Outside(name.into())));
    value
}

fn is_final(facts: &Facts, name: &str, step: &Step) -> bool {
    let end = facts.project.variable(name, facts.project[step.directory].end, step.when);
    end.value == facts.project.value_at(name, step)
}

/// Whether the flags mean the same as compile options, which come later and skip the device link.
fn can_move(facts: &Facts, name: &str) -> bool {
    let mut switches = facts.writes("CMAKE_CUDA_SEPARABLE_COMPILATION").iter();
    let is_separable = switches.any(|(_, write)| is_true(&write.value.outline()))
        || facts.targets.properties.iter().any(|it| it.name.is("CUDA_SEPARABLE_COMPILATION"));
    let is_movable = |made: &Step| {
        let value = facts.project.value_at(name, made);
        let keeps_defaults = name == FLAGS
            || value.pieces.first().is_some_and(|piece| {
                piece.when == Condition::ALWAYS && piece.content.symbol().is_some()
            });
        let words = at_end(facts, name, made).words(made.when, facts.logic);
        let depends_on_place = |word: &Item| {
            let outline = word.value.outline();
            is_separable || ["-O", "-std", "--std", "?"].iter().any(|it| outline.starts_with(it))
        };
        facts.project.name(made).starts_with("add_")
            && facts.project.name(made) != "add_subdirectory"
            && is_final(facts, name, made)
            && keeps_defaults
            && !words.iter().any(depends_on_place)
    };
    facts.real_reads(name).all(|(step, _)| facts.project.name(step) == "message")
        && facts.native.iter().map(|native| native.step).all(is_movable)
}

fn move_to_targets(facts: &Facts, name: &str, plan: &mut Plan) -> Planned {
    let own = name.replacen(FLAGS, &facts.unused_name("PROJECT_CUDA_FLAGS"), 1);
    crate::inputs::rename(facts, plan, name, &own)?;
    let options = for_nvcc(name[FLAGS.len()..].strip_prefix('_'), &format!("SHELL:${{{own}}}"));
    for made in facts
        .native
        .iter()
        .map(|native| native.step)
        .filter(|made| !at_end(facts, name, made).is_empty())
    {
        let target = plan.editor.argument(made.site, 0);
        let line = format!("target_compile_options({target} PRIVATE {options})");
        plan.editor.insert_after(made.site, Rank::Settings, vec![line]);
    }
    Ok(())
}
