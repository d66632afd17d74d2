//! Walks the migrated project, so that a half-done result is refused and never written.

use cumigrate_model::{Place, Project, Tree};
use cumigrate_rules::Severity;

use crate::edit::decode;
use crate::facts::Facts;
use crate::plan::Planned;

pub(crate) fn check(facts: &Facts, migrated: &Project, tree: &dyn Tree) -> Planned {
    let Some(left) = cumigrate_lint::bad_input(migrated)
        .into_iter()
        .chain(cumigrate_lint::check(migrated).into_iter().filter(|_| !facts.keeps_module))
        .find(|finding| finding.severity > Severity::Note)
    else {
        return Ok(());
    };
    let code = tree.read(&left.path).unwrap_or_default();
    let code = decode(code.get(left.span.range()).unwrap_or_default());
    let in_same_file = |place: &Place| facts.project[place.file].path == left.path;
    let places = facts.project.legacy_places();
    let says_the_same = |place: &&Place| {
        in_same_file(place) && decode(&facts.project[place.file].bytes[place.span.range()]) == code
    };
    let place = places.keys().find(says_the_same).or(places.keys().next());
    let refusal = place.map(|&place| {
        facts.refusal(
            place,
            format!("the result would still be wrong at `{code}`: {}", left.message),
            "leftover",
        )
    });
    refusal.map_or(Ok(()), |refusal| Err(vec![refusal]))
}
