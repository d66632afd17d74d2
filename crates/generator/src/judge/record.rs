//! Reads an outcome from the program's JSON.

use itertools::Itertools;
use serde::Deserialize;

use super::{Outcome, Symptom};

/// The verifier's note for a configuration that it leaves out.
const OLD_SIDE_FAILS: &str = "the before side does not configure";
/// Enough to tell one of CMake's errors from another.
const WORDS_OF_AN_ERROR: usize = 4;

#[derive(Deserialize)]
pub struct RunRecord {
    pub projects: Vec<ProjectRecord>,
}

#[derive(Deserialize)]
pub struct ProjectRecord {
    status: String,
    findings: Vec<Finding>,
    pub diff: Option<String>,
    verification: Option<Verification>,
}

#[derive(Deserialize)]
struct Finding {
    path: String,
    rule: String,
    message: String,
    code: String,
}

#[derive(Deserialize)]
struct Verification {
    verdict: String,
    configurations: Vec<Configuration>,
    differences: Vec<Difference>,
    notes: Vec<String>,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    settings: Vec<String>,
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    side: String,
    errors: Vec<String>,
}

#[derive(Deserialize)]
struct Difference {
    aspect: String,
    before: Option<String>,
    after: Option<String>,
    places: Vec<Place>,
    configurations: Vec<String>,
}

#[derive(Deserialize)]
struct Place {
    target: Option<String>,
    source: Option<String>,
}

impl ProjectRecord {
    pub fn outcome(&self) -> Option<(Outcome, Vec<Symptom>)> {
        if self.status == "refused" {
            let refusals = self.findings.iter().filter(|it| {
                matches!(&*it.rule, "cannot-migrate" | "too-complex" | "syntax-error")
            });
            let symptom =
                |it: &Finding| Symptom::new(&it.message, &format!("{}: {}", it.path, it.code), &[]);
            return Some((Outcome::Refused, refusals.map(symptom).collect()));
        }
        let verification = self.verification.as_ref()?;
        let left_out = verification.notes.iter().filter(|note| note.starts_with(OLD_SIDE_FAILS));
        let left_out = left_out.map(|note| Symptom::new(note, "", &[]));
        let invalid = verification.failures_of("before").chain(left_out).collect_vec();
        match verification.verdict.as_str() {
            "differs" | "broken" => {
                let changes = verification.failures_of("after").chain(verification.changes());
                Some((Outcome::ChangedBuild, changes.collect()))
            }
            _ if !invalid.is_empty() => Some((Outcome::OldSideInvalid, invalid)),
            "same-commands" => Some((Outcome::Migrated, Vec::new())),
            _ => None,
        }
    }
}

impl Verification {
    fn failures_of(&self, side: &str) -> impl Iterator<Item = Symptom> {
        self.configurations.iter().filter_map(move |Configuration { name, settings, failures }| {
            let errors = failures.iter().find(|it| it.side == side)?.errors.join("\n  ");
            let (_, message) = errors.split_once("): ").unwrap_or(("", &errors));
            let start = message.split_whitespace().take(WORDS_OF_AN_ERROR).join(" ");
            let what = format!("the {side} side does not configure: {start}");
            Some(Symptom::new(&what, &format!("for {name}\n  {errors}"), settings))
        })
    }

    fn changes(&self) -> impl Iterator<Item = Symptom> {
        self.differences.iter().map(
            |Difference { aspect, before, after, places, configurations }| {
                let what = match (before, after) {
                    (Some(before), Some(after)) => format!("{aspect} {before} became {after}"),
                    (Some(before), None) => format!("lost {aspect} {before}"),
                    (None, after) => format!("gained {aspect} {}", after.as_deref().unwrap_or("")),
                };
                let places = places.iter().map(|it| it.target.iter().chain(&it.source).join(": "));
                let place =
                    format!("in {}\n  for {}", { places }.join(", "), configurations.join(", "));
                let showing =
                    self.configurations.iter().find(|it| configurations.contains(&it.name));
                Symptom::new(&what, &place, showing.map_or(&[], |it| &it.settings))
            },
        )
    }
}
