//! Long lists take other ways through the model than short ones, and must come to the same.

use std::fmt::Write;
use std::path::Path;

use cumigrate_model::{Condition, MemoryTree, Project, Step};

type Test = fn(usize) -> bool;

const OPTIONS: [&str; 3] = ["A", "B", "C"];

fn load(script: &str) -> Project {
    let project = Project::load(&MemoryTree::from_fixture(script), Path::new("/CMakeLists.txt"));
    assert_eq!(project.limit_passed, None);
    project
}

/// The ways to append `@` to `x`.
const APPENDS: [&str; 6] = [
    "list(APPEND x @)",
    "set(x ${x} @)",
    "set(x \"${x};@\")",
    "string(APPEND x \";@\")",
    "add(x @)",
    "set(x ${x} @ CACHE INTERNAL \"\")",
];

const ADD: &str = "function(add list)\nlist(APPEND ${list} ${ARGN})\n\
                   set(${list} ${${list}} PARENT_SCOPE)\nendfunction()\n";

/// The configuration in which the options whose bits are set are on.
fn configuration(project: &Project, step: &Step, bits: usize) -> Condition {
    OPTIONS.iter().enumerate().fold(Condition::ALWAYS, |all, (bit, name)| {
        let is_on = project.truth(&project.value_at(name, step), Condition::ALWAYS);
        let wanted = if bits >> bit & 1 == 1 { is_on } else { project.logic.not(is_on) };
        project.logic.and(all, wanted)
    })
}

#[test]
fn each_configuration_gets_the_elements_that_were_appended_in_it() {
    let tests: [(&str, Test); 5] = [
        ("A", |bits| bits & 1 != 0),
        ("NOT A", |bits| bits & 1 == 0),
        ("A AND B", |bits| bits & 3 == 3),
        ("TRUE", |_| true),
        ("B OR C", |bits| bits & 6 != 0),
    ];
    // Runs of one test, of growing length, so that a list meets old and new conditions.
    let test_of = |number: usize| tests[(number.isqrt() + number / 300) % tests.len()];
    for append in APPENDS {
        let mut script = ADD.to_owned();
        for number in 0..400 {
            let append = append.replace('@', &format!("e{number}"));
            writeln!(script, "if({})\n{append}\nendif()", test_of(number).0).unwrap();
        }
        let project = load(&(script + "message(${x})"));
        let shown = project.steps_named(&["message"]).next().unwrap();
        for bits in 0..8 {
            let here = configuration(&project, shown, bits);
            let forms = shown.arguments[0].texts(here, &project.logic).unwrap();
            let found: Vec<_> = forms[0].1.split(';').filter(|it| !it.is_empty()).collect();
            let appended = (0..400).filter(|&number| test_of(number).1(bits));
            let expected: Vec<_> = appended.map(|number| format!("e{number}")).collect();
            assert_eq!(found, expected, "{append} in {bits:03b}");
        }
    }
}

#[test]
fn thousands_of_appends_stay_within_the_limits() {
    for append in APPENDS {
        for guard in ["TRUE", "GPU", "WITH_@", "GPU AND WITH_@"] {
            let block = format!("if({guard})\n{append}\nendif()\n");
            let blocks = (0..3000).map(|number| block.replace('@', &format!("e{number}")));
            let project = load(&format!("{ADD}{}message(${{x}})", blocks.collect::<String>()));
            let shown = project.steps_named(&["message"]).next().unwrap();
            let known = shown.items.iter().filter(|item| item.value.outline().contains('e'));
            assert_eq!(known.count(), 3000, "{append} under {guard}");
        }
    }
}

#[test]
fn set_drops_the_empty_elements_of_a_long_list() {
    let script = "set(x a)\n".to_owned() + &"set(x ${x} a)\n".repeat(200);
    let project = load(&(script + "list(APPEND x \"\" b)\nset(x ${x} c)\nmessage(\"${x}\")"));
    let shown = project.steps_named(&["message"]).next().unwrap();
    assert_eq!(shown.word(0).unwrap(), "a;".repeat(201) + "b;c");
}
