//! Sets aside what the earlier side changes by itself from one configure to the next, such as a
//! date stamp.

use itertools::Itertools;
use regex::regex;

use super::findings::{Change, Findings};
use crate::report::{Aspect, Difference};

/// A text with `None` for each word that varies.
struct Shape<'a>(Vec<Option<&'a str>>);

/// Whether one value became another that has its shape, which is worth a second configure.
/// `known` are differences that were steady in another configuration.
pub fn may_be_among(findings: &Findings, known: &[Difference]) -> bool {
    use Aspect::{Architecture, Compilation, Compiler, Dialect, Header, HostCompiler, NvccOption};
    let is_open = |(aspect, before, _): &&Change| {
        ![Architecture, Compilation, Compiler, Dialect, Header, HostCompiler, NvccOption]
            .contains(aspect)
            && !known.iter().any(|it| it.aspect == *aspect && it.before == *before)
    };
    findings.changes.keys().filter(is_open).any(|(aspect, before, _)| {
        let mut gained =
            findings.changes.keys().filter(|it| it.0 == *aspect).filter_map(|it| it.2.as_ref());
        before.as_ref().is_some_and(|before| gained.any(|after| Shape::of(before, after).is_some()))
    })
}

/// `again` compares a second configure of the earlier side with the same later side. Says whether
/// anything was set aside.
///
/// The later side must still have such a value, with all its steady words.
pub fn set_aside(findings: &mut Findings, again: &Findings) -> bool {
    let first = findings.changes.clone();
    let is_new = |change: &&Change| !first.contains_key(*change);
    for (change, places) in first.iter().filter(|(it, _)| !again.changes.contains_key(*it)) {
        let (aspect, Some(before), after) = change else { continue };
        let others = again
            .changes
            .keys()
            .filter(is_new)
            .filter(|it| it.0 == *aspect && again.changes[*it] == *places);
        let shapes = others.filter_map(|other| Shape::of(before, other.1.as_ref()?));
        let shape = shapes.min_by_key(|shape| shape.0.iter().filter(|word| word.is_none()).count());
        let fits = |text: &String, gone: &Change| match &shape {
            Some(shape) => shape.fits(text),
            // The second configure gave just what the later side has.
            None => {
                !again.changes.keys().any(|it| it.0 == gone.0 && it.2.as_ref() == Some(text))
                    && Shape::of(before, text).is_some()
            }
        };
        // Sets show a changed value as one lost and one gained.
        let partner = match after {
            Some(after) => fits(after, change).then_some(change),
            None => first.keys().find(|it| {
                matches!(it, (other, None, Some(gained)) if other == aspect && fits(gained, it))
                    && findings.changes.get(*it) == Some(places)
            }),
        };
        if let Some(partner) = partner {
            findings.changes.retain(|it, _| it != change && it != partner);
        }
    }
    findings.count() < first.len()
}

impl<'a> Shape<'a> {
    fn of(one: &'a str, other: &str) -> Option<Self> {
        let (one, other) = (words(one), words(other));
        let shape = one.iter().zip(&other).map(|(one, other)| (one == other).then_some(*one));
        (one.len() == other.len()).then(|| Self(shape.collect()))
    }

    fn fits(&self, text: &str) -> bool {
        let words = words(text);
        words.len() == self.0.len()
            && self.0.iter().zip(words).all(|(own, word)| own.is_none_or(|own| own == word))
    }
}

/// A time of day is one word, since any part of it may roll over.
fn words(text: &str) -> Vec<&str> {
    regex!(r"[[:alnum:]]+(?::\d+)*|(?s:.)").find_iter(text).map(|word| word.as_str()).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Place;

    fn is_noise(before: &str, again: &str, after: Option<&str>) -> bool {
        let [mut first, second] = [before, again].map(|before| {
            let mut findings = Findings::default();
            findings.changed(Aspect::Macro, &Place::default(), Some(before), after);
            findings
        });
        set_aside(&mut first, &second);
        first.count() == 0
    }

    #[test]
    fn only_the_word_that_varies_is_set_aside() {
        assert!(is_noise("v1 at 9:59:58", "v1 at 9:59:59", Some("v1 at 10:00:00")));
        assert!(is_noise("v1 at 7", "v1 at 8", Some("v1 at 8")));
        assert!(!is_noise("v1 at 7", "v1 at 9", Some("v2 at 8")));
        assert!(!is_noise("v1 at 7", "v1 at 9", None));
        assert!(!is_noise("v1 at 7", "v1 at 7", Some("v1 at 8")));
    }
}
