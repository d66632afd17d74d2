//! Compares the scripts that CMake generated for CTest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;

use super::speller::Speller;
use crate::files;
use crate::judgement::findings::Findings;
use crate::report::{Aspect, Place};
use crate::request::Sides;
use crate::scripts;

pub(super) const SCRIPT: &str = "CTestTestfile.cmake";

#[derive(Default)]
pub(super) struct Tests {
    /// Each test's command, and whatever else the scripts do.
    commands: BTreeSet<String>,
    /// For each test, its properties by name.
    properties: BTreeMap<String, BTreeMap<String, String>>,
    /// Each word that may name a file, with the folder that it starts from.
    pub words: Vec<(PathBuf, String)>,
}

pub(super) fn compare(tests: &Sides<Tests>, findings: &mut Findings) {
    let (aspect, Sides { before, after }) = (Aspect::TestCommand, tests);
    findings.compare_sets(aspect, &Place::default(), &before.commands, &after.commands);
    for (name, old) in &before.properties {
        if let Some(new) = after.properties.get(name) {
            let place = Place { symbol: Some(name.clone()), ..Place::default() };
            findings.compare_maps(aspect, &place, old, new);
        }
    }
}

impl Tests {
    /// Follows `subdirs` from the top as CTest does, so a test that it would not find is lost.
    pub fn read(speller: &Speller) -> Self {
        let mut tests = Self::default();
        let mut pending = vec![speller.plan.folders.build.clone()];
        let mut seen = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let commands = scripts::commands(&folder.join(SCRIPT));
            for (around, command) in scripts::in_blocks(&commands) {
                let spell = |word: &String| speller.spell(word, &folder);
                let within = around.iter().map(|head| format!(" under {}", head.text())).join("");
                tests.words.extend(command.arguments.iter().map(|it| (folder.clone(), it.clone())));
                match (command.name.as_str(), command.arguments.as_slice()) {
                    ("subdirs", inner) => {
                        pending.extend(inner.iter().map(|it| files::absolute(&folder, it)));
                    }
                    ("add_test", words @ [name, ..]) => {
                        tests.commands.insert(scripts::words(words.iter().map(spell)) + &within);
                        tests.set(name, "WORKING_DIRECTORY", &spell(&folder.display().to_string()));
                    }
                    ("set_tests_properties", [name, _, pairs @ ..]) => {
                        for (key, value) in
                            pairs.iter().tuples().filter(|(key, _)| *key != "_BACKTRACE_TRIPLES")
                        {
                            tests.set(name, key, &spell(value));
                        }
                    }
                    _ => drop(tests.commands.insert(speller.text(&(command.text() + &within)))),
                }
            }
        }
        tests
    }

    fn set(&mut self, test: &str, key: &str, value: &str) {
        let properties = self.properties.entry(test.to_owned()).or_default();
        properties.insert(key.to_owned(), format!("{key}={value}"));
    }
}
