//! `empty-architectures` and `architectures-policy`: a target that gets no architectures.

use cumigrate_model::{Condition, Destination, Step};
use itertools::Itertools;

use super::{Choice, ENVIRONMENT, PROPERTY};
use crate::build::{self, ARCHITECTURES};
use crate::context::{Context, is_outside};
use crate::language::once_set;
use crate::policies::Behaviour;
use crate::{Finding, outside};

pub(super) fn check(context: &Context, choices: &[Choice]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut has_noted_policy = false;
    let firsts: Vec<_> = build::first_enablings(context).map(|(step, _)| step).collect();
    for choice in choices {
        let Some(cause) = cause(context, choice, &firsts) else { continue };
        let name = build::name(choice.definition);
        let place = context.project.place(choice.definition.site);
        match policy(context, choice.definition) {
            Behaviour::New => findings.push(
                context
                    .finding(
                        "empty-architectures",
                        place,
                        format!("{name} has no {PROPERTY}, so CMake stops"),
                    )
                    .because(cause)
                    .with_help(format!("give {ARCHITECTURES} a value above the target, or OFF")),
            ),
            // One line mends all targets.
            Behaviour::Unset if !std::mem::replace(&mut has_noted_policy, true) => findings.push(
                context
                    .finding(
                        "architectures-policy",
                        place,
                        format!("{name} has no {PROPERTY}, and policy CMP0104 is not set"),
                    )
                    .because("so CMake 3.18 and later warn for each such target")
                    .with_help(format!(
                        "set {ARCHITECTURES}; use OFF to keep -arch or -gencode flags"
                    )),
            ),
            _ => {}
        }
    }
    findings.extend(firsts.first().and_then(|first| empty_default(context, first)));
    if !findings.is_empty()
        && (outside::may_set_up_cuda(context)
            || outside::is_passed(context, &[ARCHITECTURES, "CUDAARCHS"]))
    {
        findings.clear();
    }
    findings
}

/// An empty cache entry keeps the language from bringing its default.
fn empty_default(context: &Context, enabling: &Step) -> Option<Finding> {
    let before = context.writes(ARCHITECTURES).iter().filter(|(step, _)| step.id < enabling.id);
    let &(step, write) = before.exactly_one().ok()?;
    let is_tested = context.uses(ARCHITECTURES).any(|(user, _)| user.id < enabling.id);
    let is_empty = write.destination == Destination::CacheDefault
        && step.items.get(1).is_some_and(|value| value.value.is_empty())
        && context.logic.implies(enabling.when, step.when);
    (is_empty && !is_tested && policy(context, enabling) == Behaviour::New).then(|| {
        let message = format!("{ARCHITECTURES} is empty when CUDA is enabled, so CMake stops");
        context
            .finding("empty-architectures", context.name_of(step, write), message)
            .with_help("give it a list, or remove the line to get nvcc's default")
    })
}

fn policy(context: &Context, step: &Step) -> Behaviour {
    context.policies.behaviour("CMP0104", (3, 18), step)
}

/// Why the target has none unless its builder passes some.
fn cause(context: &Context, choice: &Choice, first_enablings: &[&Step]) -> Option<&'static str> {
    let (project, definition) = (context.project, choice.definition);
    let mut contents = choice.value.pieces.iter().map(|piece| &piece.content);
    if !contents.all(|it| it.symbol().is_some_and(|symbol| is_outside(symbol, ARCHITECTURES)))
        || project.may_be_set_unseen(ARCHITECTURES)
        || !context.accepts(choice.when, |atom| once_set(atom).map(|is_set| !is_set))
    {
        return None;
    }
    let defined = project.variable(ARCHITECTURES, definition.moment, choice.when).defined;
    if choice.value.is_empty() && (!choice.is_inherited(context) || defined == Condition::ALWAYS) {
        // What a project computes may be empty in the model alone.
        let mut setters = choice.writers(context);
        setters.extend(context.target_property(choice.target, PROPERTY).iter().map(|it| it.step));
        let is_written_out = |step: &&Step| step.items.iter().any(|item| item.value.is_empty());
        return setters.iter().any(is_written_out).then_some("the list is set to an empty string");
    }
    if !context.writes(ENVIRONMENT).is_empty() {
        return None;
    }
    // Without the language, the sources are skipped.
    if first_enablings.iter().all(|step| context.is_uncalled(step)) {
        return None;
    }
    let firsts = first_enablings.iter().filter(|step| step.id < definition.id);
    let policies: Vec<_> = firsts.map(|step| policy(context, step)).collect();
    if policies.is_empty() {
        return Some("it is made before the language is enabled, which is what brings the default");
    }
    let is_old = |policy: &Behaviour| matches!(policy, Behaviour::Old | Behaviour::Unset);
    policies.iter().all(is_old).then_some(
        "the language is enabled under older policies than the target's (CMP0104), which bring no default",
    )
}
