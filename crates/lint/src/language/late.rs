//! `late-compiler` and `late-architectures`: settings that CMake has read already.

use cumigrate_model::{Atom, Condition, Destination, Step, Write};

use super::has_default_architectures;
use crate::build::ARCHITECTURES;
use crate::conditions::{assuming, coincide, symbols};
use crate::context::{Context, is_outside};
use crate::{Finding, Fix, fix};

const HOST_COMPILER: &str = "CMAKE_CUDA_HOST_COMPILER";

pub(super) fn compilers(context: &Context) -> Vec<Finding> {
    let ignored = "so it has no effect";
    let replaced = "which has tested and described another compiler";
    let settings = [
        ("CMAKE_CUDA_COMPILER", replaced),
        (HOST_COMPILER, ignored),
        ("ENV{CUDACXX}", ignored),
        ("ENV{CUDAHOSTCXX}", ignored),
    ];
    let mut findings = Vec::new();
    for (name, effect) in settings {
        for &(step, write) in context.writes(name) {
            let Some(enabling) = enabling_before(context, step, write) else { continue };
            // A macro that chooses and enables may well run twice.
            let mut before =
                context.writes(name).iter().take_while(|(other, _)| other.id < enabling.id);
            if before.clone().any(|(_, other)| other.value.outline() == write.value.outline()) {
                continue;
            }
            // Once CMake passes a host compiler to nvcc, it passes the variable's last value.
            let effect = match write.destination {
                Destination::CacheDefault => ignored,
                _ if name == HOST_COMPILER && before.next().is_some() => replaced,
                _ => effect,
            };
            let mut later = context.uses(name).filter(|(user, _)| user.id > step.id);
            // The project may hand the host compiler to nvcc itself.
            if name.contains("HOST") && later.any(|(user, _)| !context.is_test(user)) {
                continue;
            }
            if name.starts_with("ENV{") && runs_cmake_after(context, step) {
                continue;
            }
            let message = format!("`{name}` is set after CUDA is enabled, {effect}");
            findings.push(late(context, "late-compiler", (step, write), enabling, message));
        }
    }
    findings
}

/// Whether the project goes on to configure another one, which inherits its environment.
fn runs_cmake_after(context: &Context, step: &Step) -> bool {
    let mut runs = context.project.steps_named(&["execute_process"]).filter(|run| run.id > step.id);
    runs.any(|run| run.has("cmake") || run.reads.iter().any(|read| *read.name == *"CMAKE_COMMAND"))
}

pub(super) fn architectures(context: &Context) -> Vec<Finding> {
    let findings = dead_defaults(context).filter_map(|(step, write, enabling)| {
        let mut earlier =
            context.writes(ARCHITECTURES).iter().take_while(|(other, _)| other.id < step.id);
        let when_unset = assuming(context.logic, step.when, |atom| once_set(atom).map(|is| !is));
        // An earlier value or default has done the job.
        let is_covered = when_unset == Condition::NEVER
            || earlier.any(|(other, _)| context.logic.implies(when_unset, other.when));
        let message = "this default never applies: enabling CUDA has set the architectures";
        let finding =
            || late(context, "late-architectures", (step, write), enabling, message.into());
        (!is_covered).then(finding)
    });
    findings.collect()
}

/// The defaults for the architectures that come too late, each with the command that enabled CUDA.
pub(crate) fn dead_defaults<'p>(
    context: &Context<'p>,
) -> impl Iterator<Item = (&'p Step, &'p Write, &'p Step)> {
    let writes = context.writes(ARCHITECTURES).iter().chain(context.writes("ENV{CUDAARCHS}"));
    writes.filter_map(|&(step, write)| {
        let enabling = enabling_before(context, step, write)?;
        let is_default = *write.name != *ARCHITECTURES
            || write.destination == Destination::CacheDefault
            || only_runs_if_unset(context, step, enabling);
        (is_default && has_default_architectures(context, step)).then_some((step, write, enabling))
    })
}

/// Whether a test below `enabling` keeps the step from running once the architectures are set.
fn only_runs_if_unset(context: &Context, step: &Step, enabling: &Step) -> bool {
    let mut tests = context.tests_above(step).filter(|test| test.id > enabling.id);
    assuming(context.logic, step.when, once_set) == Condition::NEVER
        && tests.any(|test| test.reads.iter().any(|read| *read.name == *ARCHITECTURES))
}

/// The answer to a question about the architectures, if they are set.
pub(crate) fn once_set(atom: &Atom) -> Option<bool> {
    symbols(atom).iter().any(|symbol| is_outside(symbol, ARCHITECTURES)).then_some(())?;
    match atom {
        Atom::IsTrue(_) => Some(true),
        // With two operands it is `DEFINED ${name}`, which asks about another variable.
        Atom::Test("DEFINED", operands) if operands.len() == 1 => Some(true),
        Atom::Test("STREQUAL", sides) if sides.iter().any(Vec::is_empty) => Some(false),
        _ => None,
    }
}

/// The command that has enabled CUDA when a new value is written, unless another one may read it.
fn enabling_before<'p>(context: &Context<'p>, step: &Step, write: &Write) -> Option<&'p Step> {
    let logic = context.logic;
    let keeps_value =
        write.value.is_empty() || step.reads.iter().any(|read| read.name == write.name);
    let count = context.enablings.partition_point(|(enabling, _)| enabling.id < step.id);
    let (earlier, later) = context.enablings.split_at(count);
    let &(first, when) = earlier.iter().find(|(_, when)| coincide(logic, *when, step.when))?;
    // Enabling it again changes nothing, but a subproject may also be configured on its own.
    let may_come_first = |&(next, next_when): &(&Step, Condition)| {
        let both = logic.and(step.when, next_when);
        let is_subprojects = next.directory != first.directory && step.directory != first.directory;
        is_subprojects || !logic.implies(both, when)
    };
    (!keeps_value && !later.iter().any(may_come_first)).then_some(first)
}

fn late(
    context: &Context,
    rule: &str,
    (step, write): (&Step, &Write),
    enabling: &Step,
    message: String,
) -> Finding {
    let help = format!("set it above the {}() that enables CUDA", context.project.name(enabling));
    // Where a function writes the variable, the call that names it says more.
    let mut naming = context.project.ancestry(step).filter_map(|outer| {
        let item = outer.items.iter().find(|item| item.is(&write.name))?;
        Some(context.argument(outer.site, item.argument))
    });
    let spelled = naming.find(|&place| context.bytes(place) == write.name.as_bytes());
    let finding = context.finding(rule, spelled.unwrap_or(context.name_of(step, write)), message);
    finding.with_help(help).with_fix(moved_up(context, step, &write.name, enabling))
}

/// Moves the write, with the `if` around it, if that needs nothing which lies in between.
fn moved_up(context: &Context, step: &Step, name: &str, enabling: &Step) -> Option<Fix> {
    let project = context.project;
    let beside = project.ancestry(step).find(|outer| outer.parent == enabling.parent)?;
    let first = &project[beside.opener];
    let is_inside = |inner: &&Step| project.ancestry(inner).any(|outer| outer.opener == first.id);
    let from_first =
        project.steps()[project.steps().partition_point(|other| other.id < first.id)..].iter();
    let is_movable = from_first.take_while(is_inside).all(|inner| {
        let is_plain = matches!(project.name(inner), "if" | "elseif" | "else" | "set" | "message");
        let knows_reads = inner.reads.iter().all(|read| {
            let is_cmakes = read.writers.is_empty() && *read.name != *"CMAKE_VERSION";
            *read.name == *name
                || read.writers.iter().all(|&writer| writer < enabling.id || writer >= first.id)
                    && !(is_cmakes
                        && (project.name(enabling) == "project" || read.name.contains("CUDA")))
        });
        is_plain && knows_reads
    });
    is_movable.then(|| Fix::changing(fix::move_before(project, first.site, enabling.site)))
}
