//! `unguarded-native`: the detected GPUs are used without a test that there are any.

use cumigrate_model::{Atom, Condition, Content, Project, Step, StepId, Symbol, Value, is_true};
use cumigrate_rules::Severity;
use rustc_hash::FxHashSet;

use super::{Choice, PROPERTY};
use crate::Finding;
use crate::build::{FLAGS_VARIABLES, compile_options};
use crate::conditions::{assuming, symbols, texts};
use crate::context::{Context, is_outside};
use crate::language::once_set;

const NATIVE: &str = "CMAKE_CUDA_ARCHITECTURES_NATIVE";

/// The steps that compute something from the detected list.
struct Derived(FxHashSet<StepId>);

impl Derived {
    fn of(project: &Project) -> Self {
        let mut derived = Self(FxHashSet::default());
        for step in project.steps() {
            if step.reads.iter().any(|read| derived.is_in(&read.value)) {
                derived.0.insert(step.id);
            }
        }
        derived
    }

    fn is_in(&self, value: &Value) -> bool {
        value.symbols().any(|symbol| self.is(symbol))
    }

    fn is(&self, symbol: &Symbol) -> bool {
        match symbol {
            Symbol::Computed { step, .. } => self.0.contains(step),
            Symbol::Cache { default: inner, .. } | Symbol::Element(inner) => self.is_in(inner),
            _ => is_outside(symbol, NATIVE),
        }
    }

    /// Where a value holds some of it.
    fn part_of(&self, context: &Context, value: &Value) -> Condition {
        let pieces = value.unknown_pieces();
        let own = pieces.filter(|piece| piece.content.symbol().is_some_and(|it| self.is(it)));
        context.logic.any(own.map(|piece| piece.when))
    }
}

pub(super) fn check(context: &Context, choices: &[Choice]) -> Vec<Finding> {
    let (project, logic) = (context.project, context.logic);
    let mut uses = context.uses(NATIVE).filter(|(step, _)| !context.is_test(step));
    let Some((_, read)) = uses.next().filter(|_| context.writes(NATIVE).is_empty()) else {
        return Vec::new();
    };
    let derived = Derived::of(project);
    let checks = derived.0.iter().map(|&step| &project[step]);
    let checks: Vec<_> = checks.filter(|step| looks_at_content(context, step)).collect();
    let mut stops = project.steps_named(&["message"]).filter(|step| step.has("FATAL_ERROR"));
    let is_check = |test: &Step| checks.iter().any(|check| check.id == test.id);
    if stops.any(|stop| context.tests_above(stop).any(is_check)) {
        return Vec::new();
    }
    let severities = choices.iter().filter_map(|choice| {
        let end = project[choice.definition.directory].end;
        let flags = project.variable(FLAGS_VARIABLES[0], end, choice.when);
        let mut options = compile_options::of_target(context, choice.target, choice.definition);
        options.retain(|(option, _)| derived.is_in(&option.item.value));
        // A check below the last of these comes too late to change anything.
        let mut givers = choice.writers(context);
        givers.extend(context.target_property(choice.target, PROPERTY).iter().map(|it| it.step));
        givers.extend(options.iter().map(|(option, _)| option.step));
        givers.extend(flags.writers.iter().map(|&(step, _)| &project[step]));
        let last = givers.iter().map(|step| step.id).max()?;
        if checks.iter().any(|check| check.id <= last) {
            return None;
        }
        let options = options.iter().map(|(option, reaches)| {
            let when = logic.and(*reaches, logic.and(option.step.when, option.item.when));
            logic.and(when, derived.part_of(context, &option.item.value))
        });
        let values = [&choice.value, &flags.value].map(|value| derived.part_of(context, value));
        severity(context, logic.any(options.chain(values)), choice.when)
    });
    let findings = severities.max().map(|severity| {
        context
            .finding(
                "unguarded-native",
                read.place,
                format!("`{NATIVE}` holds no architectures on a machine without a GPU"),
            )
            .because("it then holds an error message or nothing, and the build fails")
            .with_help(format!(
                "use it only if({NATIVE} MATCHES \"^[0-9]\"), and fall back on a list"
            ))
            .at_most(severity)
    });
    findings.into_iter().collect()
}

fn looks_at_content(context: &Context, step: &Step) -> bool {
    let compares = ["MATCHES", "STREQUAL", "EQUAL", "GREATER", "GREATER_EQUAL", "LESS"];
    if !context.is_test(step) {
        return step.has("INCLUDE") || step.has("MATCHALL") || step.has("FIND");
    }
    // The message that stands for no GPU is true and not empty, unlike what is computed from it.
    let mut symbols = step.reads.iter().flat_map(|read| read.value.symbols());
    compares.iter().any(|operator| step.has(operator)) && !step.has("")
        || symbols.any(|symbol| matches!(symbol, Symbol::Computed { .. }))
}

/// `None` if only a builder who asks for it gets the list.
fn severity(context: &Context, used: Condition, built: Condition) -> Option<Severity> {
    let logic = context.logic;
    let shared = logic.atoms(built);
    let is_native = |text: &str| text.eq_ignore_ascii_case("native");
    let by_default = |atom: &Atom| {
        match atom {
        _ if shared.contains(atom) => None,
        Atom::IsTrue(contents) => match contents.first().and_then(Content::symbol) {
            Some(Symbol::Cache { default, .. }) => default.text().map(|text| is_true(&text)),
            Some(symbol) if is_outside(symbol, NATIVE) => None,
            Some(Symbol::Outside(_)) => Some(false),
            _ => None,
        },
        _ if texts(atom).any(is_native) => Some(symbols(atom).iter().any(|symbol| {
            matches!(symbol, Symbol::Cache { default, .. } if is_native(&default.outline()))
        })),
        _ => once_set(atom).map(|is_set| !is_set),
    }
    };
    let can_be = |when| assuming(logic, when, by_default) != Condition::NEVER;
    let is_sure = !can_be(logic.unless(built, used));
    can_be(logic.and(built, used)).then_some(if is_sure {
        Severity::Warning
    } else {
        Severity::Note
    })
}
