//! What a condition asks about.

use cumigrate_model::{Atom, Condition, Content, Logic, Symbol, Value};

fn contents(atom: &Atom) -> impl Iterator<Item = &Content> {
    let operands = match atom {
        Atom::IsTrue(contents) => std::slice::from_ref(contents),
        Atom::Test(_, operands) => operands,
        Atom::Intricate(_) | Atom::Fresh(_) => &[],
    };
    operands.iter().flatten()
}

/// The variables and other unknowns in a question.
pub(crate) fn symbols(atom: &Atom) -> Vec<&Symbol> {
    contents(atom).filter_map(Content::symbol).collect()
}

pub(crate) fn name(symbol: &Symbol) -> Option<&str> {
    match symbol {
        Symbol::Outside(name)
        | Symbol::Environment(name)
        | Symbol::Cache { name, .. }
        | Symbol::Toolkit { name, .. }
        | Symbol::Computed { name, .. } => Some(name),
        Symbol::Generated(_) | Symbol::Element(_) => None,
    }
}

/// Whether a condition depends on a variable whose name is `wanted`.
pub(crate) fn asks_about(logic: &Logic, when: Condition, wanted: impl Fn(&str) -> bool) -> bool {
    logic.atoms(when).iter().flat_map(symbols).filter_map(name).any(&wanted)
}

/// Whether a condition tells versions of CMake apart.
pub(crate) fn asks_about_cmake(logic: &Logic, when: Condition) -> bool {
    let versions = ["CMAKE_VERSION", "CMAKE_MAJOR_VERSION", "CMAKE_MINOR_VERSION"];
    asks_about(logic, when, |name| versions.contains(&name))
        || logic.atoms(when).iter().any(|atom| matches!(atom, Atom::Test("POLICY", _)))
}

/// Whether a condition holds only with an older CMake.
pub(crate) fn is_for_older_cmake(logic: &Logic, when: Condition) -> bool {
    let with_newest = |atom: &Atom| match atom {
        Atom::Test("POLICY", _) => Some(true),
        Atom::Test(operator, _) if asks_about_cmake(logic, logic.atom(atom.clone())) => {
            Some(operator.ends_with("GREATER"))
        }
        _ => None,
    };
    assuming(logic, when, with_newest) == Condition::NEVER
}

/// `when` in the configurations that give some questions a known answer.
pub(crate) fn assuming(
    logic: &Logic,
    when: Condition,
    answer: impl Fn(&Atom) -> Option<bool>,
) -> Condition {
    logic.atoms(when).into_iter().fold(when, |when, atom| match answer(&atom) {
        Some(true) => logic.and(when, logic.atom(atom)),
        Some(false) => logic.unless(when, logic.atom(atom)),
        None => when,
    })
}

/// Whether some real configuration meets both conditions. The model takes `MSVC` and
/// `CMAKE_COMPILER_IS_GNUCXX` to be unrelated, so one side may differ only by the project's options.
pub(crate) fn coincide(logic: &Logic, left: Condition, right: Condition) -> bool {
    let differs_by_options = |one, other| {
        let shared = logic.atoms(other);
        logic.atoms(one).iter().filter(|atom| !shared.contains(atom)).all(|atom| {
            matches!(atom, Atom::IsTrue(_))
                && symbols(atom).iter().all(|symbol| matches!(symbol, Symbol::Cache { .. }))
        })
    };
    logic.overlap(left, right)
        && (logic.implies(left, right)
            || logic.implies(right, left)
            || differs_by_options(left, right)
            || differs_by_options(right, left))
}

/// The known text in a question.
pub(crate) fn texts(atom: &Atom) -> impl Iterator<Item = &str> {
    contents(atom).filter_map(|content| match content {
        Content::Text(text) => Some(&**text),
        _ => None,
    })
}

/// Whether the model does not know what a question is about.
pub(crate) fn is_opaque(atom: &Atom) -> bool {
    matches!(atom, Atom::Fresh(_) | Atom::Intricate(_))
        || symbols(atom).iter().any(|symbol| matches!(symbol, Symbol::Computed { .. }))
}

/// All text of a value, with `${name}` for each unknown.
pub(crate) fn spelled_out(value: &Value) -> String {
    let parts = value.pieces.iter().map(|piece| match &piece.content {
        Content::Text(text) => text.to_string(),
        Content::Symbol(symbol) => format!("${{{}}}", name(symbol).unwrap_or_default()),
        Content::Semicolon | Content::Boundary => ";".to_owned(),
    });
    parts.collect()
}
