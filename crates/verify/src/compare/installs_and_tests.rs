//! Compares what two builds would install, and which tests they define.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::speller::Speller;
use crate::files;
use crate::findings::Findings;
use crate::plan::Plan;
use crate::report::{Aspect, Place};
use crate::request::Sides;
use crate::scripts::{self, Command};

pub(super) fn compare(plans: Sides<&Plan>, findings: &mut Findings) {
    let rules = plans.map(|plan| Rules::read(plan));
    let Sides { before, after } = &rules;
    let place = Place::default();
    findings.compare_sets(Aspect::InstallRule, &place, &before.installs, &after.installs);
    findings.compare_sets(Aspect::TestCommand, &place, &before.tests, &after.tests);
}

#[derive(Default)]
struct Rules {
    installs: BTreeSet<String>,
    tests: BTreeSet<String>,
}

impl Rules {
    /// Reads the scripts that CMake generated for `cmake --install` and CTest.
    fn read(plan: &Plan) -> Self {
        let speller = Speller::new(plan);
        let mut rules = Self::default();
        let is_wanted = |path: &Path| {
            ["cmake_install.cmake", "CTestTestfile.cmake"].contains(&files::name(path))
        };
        for script in files::under(&plan.folders.build).filter(|path| is_wanted(path)) {
            let folder = script.with_file_name("");
            for command in scripts::commands(&script) {
                if command.name == "add_test" {
                    let mut words = command.arguments.iter().map(|it| speller.spell(it, &folder));
                    rules.tests.insert(words.join(" "));
                } else {
                    let paths = installed_paths(&command).into_iter();
                    rules.installs.extend(paths.map(|path| plan.folders.neutral(&path)));
                }
            }
        }
        rules
    }
}

/// Where `file(INSTALL DESTINATION folder ... [RENAME name] FILES file...)` puts its files.
fn installed_paths(command: &Command) -> Vec<String> {
    let after = |keyword| command.arguments.iter().skip_while(move |word| *word != keyword).skip(1);
    let Some(folder) = after("DESTINATION").next().filter(|_| command.name == "file") else {
        return Vec::new();
    };
    let folder = folder.replace("${CMAKE_INSTALL_PREFIX}", "<prefix>");
    let renamed = after("RENAME").next().map(String::as_str);
    // Keywords for matching and permissions may follow the files, which are absolute paths.
    let sources = after("FILES").map(Path::new).take_while(|path| path.is_absolute());
    let paths =
        sources.map(|it| files::absolute(folder.as_ref(), renamed.unwrap_or(files::name(it))));
    paths.map(|path| path.display().to_string()).collect()
}
