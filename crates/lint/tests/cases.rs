//! Each file in `cases/` holds small projects, each after a line `=== title`. A line that has
//! findings ends in `#! rule`, or in `#! rule:severity` where that is not the rule's own.
//! Each project is a test named `FILE::title`. The file's snapshot shows what each fix does.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use cumigrate_lint::{Finding, Fix, check_all};
use cumigrate_model::{MemoryTree, Project};
use cumigrate_rules::Group;
use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};

#[derive(Clone)]
struct Case {
    title: String,
    /// With its marks.
    text: String,
    takes_advice: bool,
}

/// Most small projects earn these notes, so they count only in the files that mark them.
const ADVICE: [&str; 3] = ["architectures-policy", "forced-architectures", "unused-language"];

impl Case {
    /// The project without marks. It begins as the examples of the rules do, unless it has a start
    /// of its own.
    fn tree(&self, saved: fn(String) -> String) -> MemoryTree {
        let lines = self.text.lines().map(|line| line.split(" #! ").next().unwrap());
        let tree = MemoryTree::from_fixture(&lines.map(|line| format!("{line}\n")).join(""));
        let files = tree
            .0
            .into_iter()
            .map(|(path, bytes)| (path, saved(String::from_utf8(bytes).unwrap()).into_bytes()));
        MemoryTree(files.collect())
    }

    fn expected(&self) -> Vec<String> {
        let files = MemoryTree::from_fixture(&self.text).0.into_iter();
        let marks = files.flat_map(|(path, bytes)| {
            let text = String::from_utf8(bytes).unwrap();
            let marks = text
                .lines()
                .enumerate()
                .filter_map(|(index, line)| Some((index, line.split_once(" #! ")?.1)));
            let each = marks
                .flat_map(|(index, marks)| marks.split(' ').map(move |mark| (index + 1, mark)));
            each.map(|(line, mark)| format!("{}:{line}: {mark}", path.display())).collect_vec()
        });
        marks.sorted().collect()
    }

    /// A title may end in `[CUDA 12.4]`.
    fn lint(&self, tree: &MemoryTree) -> Vec<Finding> {
        let toolkit = self
            .title
            .split_once("[CUDA ")
            .map(|(_, release)| release.trim_end_matches(']').parse().unwrap());
        let mut findings =
            check_all(&Project::load(tree, Path::new("/CMakeLists.txt")), tree, toolkit);
        findings.retain(|finding| finding.rule.group != Group::Findcuda);
        findings.retain(|it| self.takes_advice || !ADVICE.contains(&it.rule.name.as_str()));
        findings
    }
}

fn cases() -> Vec<(String, Vec<Case>)> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let of_file = |path: std::path::PathBuf| {
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let takes_advice = ADVICE.iter().any(|rule| text.contains(rule));
        let cases = text.split("=== ").skip(1).map(|case| {
            let (title, text) = case.split_once('\n').unwrap();
            let start = ["cmake_minimum_required(VERSION 3.25)\n", "project(p CXX CUDA)\n"];
            let missing = start
                .iter()
                .filter(|line| !text.contains(line.split_inclusive('(').next().unwrap()));
            Case {
                title: title.to_owned(),
                text: missing.chain([&text.trim_end()]).join(""),
                takes_advice,
            }
        });
        (path.file_stem().unwrap().to_string_lossy().into_owned(), cases.collect())
    };
    files.map(|entry| entry.unwrap().path()).sorted().map(of_file).collect()
}

fn mark(tree: &MemoryTree, finding: &Finding) -> String {
    let line = tree.0[&finding.path][..finding.span.start].split(|&byte| byte == b'\n').count();
    let mark = format!("{}:{line}: {}", finding.path.display(), finding.rule.name);
    match finding.severity {
        severity if severity == finding.rule.severity => mark,
        severity => format!("{mark}:{}", severity.name()),
    }
}

fn applied(tree: &MemoryTree, fix: &Fix) -> MemoryTree {
    let mut files = tree.0.clone();
    let edits = fix.edits.iter().sorted_by_key(|edit| (&edit.path, edit.span)).collect_vec();
    assert!(edits.iter().tuple_windows().all(|(one, next)| one.span.end <= next.span.start));
    for edit in edits.into_iter().rev() {
        files.get_mut(&edit.path).unwrap().splice(edit.span.range(), edit.text.iter().copied());
    }
    MemoryTree(files)
}

/// The lines that differ, from the first to the last.
fn changes(before: &MemoryTree, after: &MemoryTree) -> String {
    let changed = before.0.values().zip(after.0.values()).filter(|(old, new)| old != new);
    let of_file = |(old, new): (&Vec<u8>, &Vec<u8>)| {
        let [old, new] = [old, new].map(|bytes| {
            str::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}').lines().collect_vec()
        });
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(old, new)| old == new).count();
        let show = |sign, lines: &[&str]| {
            lines[start..lines.len() - end].iter().map(|line| format!("  {sign} {line}\n")).join("")
        };
        show('-', &old) + &show('+', &new)
    };
    changed.map(of_file).collect()
}

/// Checks a case's findings and fixes, and describes them.
fn run(case: &Case, saved: fn(String) -> String) -> String {
    let (tree, title) = (case.tree(saved), &case.title);
    let findings = case.lint(&tree);
    let marks = findings.iter().map(|finding| mark(&tree, finding)).sorted().collect_vec();
    assert_eq!(marks, case.expected(), "{title}");
    let mut text = String::new();
    for finding in &findings {
        assert!(finding.help.is_some(), "{title}");
        writeln!(text, "{title}: {}", finding.message).unwrap();
        let Some(fix) = &finding.fix else { continue };
        let kind = if fix.is_safe { "Safe:" } else { "Unsafe:" };
        assert!(finding.rule.fix.as_ref().is_some_and(|fixes| fixes.contains(kind)), "{title}");
        let fixed = applied(&tree, fix);
        let left = case.lint(&fixed);
        let count = |findings: &[Finding]| {
            findings.iter().filter(|one| one.rule.name == finding.rule.name).count()
        };
        assert!(count(&left) < count(&findings), "{title}: the fix leaves its finding");
        assert!(left.iter().all(|finding| finding.rule.name != "syntax-error"), "{title}");
        write!(text, "  {kind}\n{}", changes(&tree, &fixed)).unwrap();
    }
    text
}

fn has_the_findings_that_it_marks(case: &Case) {
    let on_windows = |text: String| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(run(case, |text| text), run(case, on_windows), "when saved on Windows");
}

fn gives_its_snapshot(name: &str, cases: &[Case]) {
    let text: String = cases.iter().map(|case| run(case, |text| text)).collect();
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}

fn each_rule_for_mistakes_has_a_case() {
    let cases = cases();
    let marks = cases.iter().flat_map(|(_, cases)| cases).flat_map(Case::expected).collect_vec();
    let groups = [Group::HalfMigrated, Group::Modern, Group::Toolkit];
    for rule in cumigrate_rules::rules().iter().filter(|rule| groups.contains(&rule.group)) {
        assert!(
            marks.iter().any(|mark| mark.ends_with(&format!(" {}", rule.name))),
            "{}",
            rule.name
        );
    }
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    let mut trials =
        vec![trial("each_rule_for_mistakes_has_a_case", each_rule_for_mistakes_has_a_case)];
    for (name, cases) in cases() {
        trials.extend(cases.iter().cloned().map(|case| {
            trial(&format!("{name}::{}", case.title), move || has_the_findings_that_it_marks(&case))
        }));
        trials.push(trial(&format!("{name}::snapshot"), move || gives_its_snapshot(&name, &cases)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
