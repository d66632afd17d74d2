//! Correct migrations must be `identical`, and each single mistake in them must be `differs`.

use std::collections::BTreeSet;
use std::fs;

use serde::Deserialize;

use super::{Pair, stored_pairs};
use crate::support::CONFIGURE;

/// The ways in which a migration is known to change a build and leave it green.
const TRAPS: [&str; 10] = [
    "architectures",
    "build-type-flags",
    "cpu-fallback",
    "debug-flags",
    "device-link",
    "dialect",
    "late-flags",
    "leaking-options",
    "link",
    "lost-host-flags",
];

#[derive(Deserialize)]
struct List {
    mutations: Vec<Mutation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutation {
    trap: Option<String>,
    pub from: String,
    pub to: String,
    pub says: String,
}

pub fn mutations(pair: &str) -> Vec<Mutation> {
    let text = fs::read_to_string(stored_pairs().join(pair).join("mutations.toml")).unwrap();
    toml::from_str::<List>(&text).unwrap().mutations
}

pub const PAIRS: [&str; 4] = ["flags", "optional", "ptx", "separable"];

fn built_aspect(text: &str) -> Option<&'static str> {
    ["machine code", "PTX", "device data", "exported symbol", "needed library", "built file"]
        .into_iter()
        .find(|aspect| text.contains(aspect))
}

fn takes_a_build(text: &str) -> bool {
    built_aspect(text).is_some()
}

/// The first mistake of each trap, and the first that each part of a build shows.
fn one_of_each_kind() -> Vec<(&'static str, Mutation)> {
    let mut seen = BTreeSet::new();
    let all =
        PAIRS.into_iter().flat_map(|name| mutations(name).into_iter().map(move |it| (name, it)));
    all.filter(|(_, it)| {
        let count = seen.len();
        seen.extend(it.trap.clone().into_iter().chain(built_aspect(&it.says).map(str::to_owned)));
        seen.len() > count
    })
    .collect()
}

/// Builds only for the mistakes that are about what a build shows, unless `builds_all`.
fn check_mutations(name: &str, mutations: impl IntoIterator<Item = Mutation>, builds_all: bool) {
    for mutation in mutations {
        let pair = Pair::stored(name);
        pair.edit(&mutation.from, &mutation.to);
        let builds = builds_all || takes_a_build(&mutation.says);
        let run = pair.verify(if builds { &[] } else { &[CONFIGURE] });
        run.exits(3).says("verdict: differs").says(&mutation.says);
        let report = run.stdout();
        assert!(!report.contains("failure:"), "it must still build:\n{report}");

        let mut differences = report.lines().filter(|line| line.starts_with("difference:"));
        assert!(!differences.all(takes_a_build), "the commands must show it too:\n{report}");
    }
}

fn check(name: &str) {
    Pair::stored(name).verify(&[]).exits(0).says("verdict: identical");
    let own = one_of_each_kind().into_iter().filter(|(pair, _)| *pair == name);
    check_mutations(name, own.map(|(_, it)| it), false);
}

#[test]
#[ignore = "takes minutes; run it after changing the verifier or a mutation"]
fn all_differ_and_still_build() {
    for name in PAIRS {
        check_mutations(name, mutations(name), true);
    }
}

#[test]
fn in_flags() {
    check("flags");
}

#[test]
fn in_optional_cuda() {
    check("optional");
}

#[test]
fn in_ptx_files() {
    check("ptx");
}

#[test]
fn in_separable_compilation() {
    check("separable");
}

#[test]
fn cover_every_trap() {
    let all: Vec<_> = PAIRS.into_iter().flat_map(mutations).collect();
    let traps: BTreeSet<_> = all.iter().filter_map(|it| it.trap.as_deref()).collect();
    assert_eq!(traps, TRAPS.into());
    assert!(all.len() >= 40);
}
