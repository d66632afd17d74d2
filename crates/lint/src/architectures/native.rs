//! `unguarded-native`: the detected GPUs are used without a test that there are any.

use cumigrate_model::{Atom, Condition, Content, Project, Step, StepId, Symbol, Value, is_true};
use cumigrate_rules::Severity;
use rustc_hash::FxHashSet;

use super::Choice;
use crate::Finding;
use crate::build::FLAGS_VARIABLES;
use crate::conditions::{assuming, texts};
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
    if derived.0.iter().any(|&step| looks_at_content(context, &project[step])) {
        return Vec::new();
    }
    let severities = choices.iter().filter_map(|choice| {
        let end = project[choice.definition.directory].end;
        let flags = project.variable(FLAGS_VARIABLES[0], end, choice.when).value;
        let options = choice.target.options.iter().map(|option| {
            let when = logic.and(option.step.when, option.item.when);
            logic.and(when, derived.part_of(context, &option.item.value))
        });
        let values = [&choice.value, &flags].map(|value| derived.part_of(context, value));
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
    context.is_test(step) && compares.iter().any(|operator| step.has(operator))
        || ["FILTER", "MATCH", "MATCHALL", "FIND"].iter().any(|operation| step.has(operation))
}

/// `None` if only a builder who asks for it gets the list.
fn severity(context: &Context, used: Condition, built: Condition) -> Option<Severity> {
    let logic = context.logic;
    let shared = logic.atoms(built);
    let by_default = |atom: &Atom| match atom {
        _ if shared.contains(atom) => None,
        Atom::IsTrue(contents) => match contents.first().and_then(Content::symbol) {
            Some(Symbol::Cache { default, .. }) => default.text().map(|text| is_true(&text)),
            Some(symbol) if is_outside(symbol, NATIVE) => None,
            Some(Symbol::Outside(_)) => Some(false),
            _ => None,
        },
        _ if texts(atom).any(|text| text.eq_ignore_ascii_case("native")) => Some(false),
        _ => once_set(atom).map(|is_set| !is_set),
    };
    let can_be = |when| assuming(logic, when, by_default) != Condition::NEVER;
    let is_sure = !can_be(logic.unless(built, used));
    can_be(logic.and(built, used)).then_some(if is_sure {
        Severity::Warning
    } else {
        Severity::Note
    })
}
