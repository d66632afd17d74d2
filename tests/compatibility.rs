//! What releases have stored or promised. `docs/usage.md` lists the formats.

use serde_json::Value;

use crate::support::{CONCISE, LEGACY, Sandbox, stored_sample};

/// Each field is there, with the same type. That goes for each item of a list too.
#[track_caller]
pub fn assert_has_fields_of(now: &Value, sample: &Value) {
    match (now, sample) {
        (_, Value::Null) => {}
        (Value::Object(now), Value::Object(sample)) => {
            for (name, value) in sample {
                assert!(now.contains_key(name), "`{name}` is gone");
                assert_has_fields_of(&now[name], value);
            }
        }
        (Value::Array(now), Value::Array(sample)) => {
            assert!(now.len() >= sample.len(), "{sample:?} became {now:?}");
            for (now, sample) in now.iter().zip(sample) {
                assert_has_fields_of(now, sample);
            }
        }
        _ => assert!(
            std::mem::discriminant(now) == std::mem::discriminant(sample),
            "{sample} became {now}"
        ),
    }
}

#[test]
fn settings_and_baselines_of_version_1_are_read() {
    let sandbox = Sandbox::checkout(&[
        ("cumigrate.toml", &stored_sample("settings-1.toml")),
        ("known.json", &stored_sample("baseline-1.json")),
        ("base.toml", "exclude = ['old/']"),
    ]);
    for folder in [".", "old", "third_party", "_deps/ours", "_deps/theirs"] {
        sandbox.write(format!("{folder}/CMakeLists.txt"), LEGACY);
    }
    let run = sandbox.run(&[CONCISE]);
    run.exits(1).says("sets 2 known findings aside");
    assert_eq!(run.places(), ["_deps/ours/CMakeLists.txt:4:1: legacy-target"]);
}

#[test]
fn a_report_of_version_1_is_merged_whole() {
    let text = stored_sample("report-1.json");
    let sandbox = Sandbox::new(&[("report.json", &text)]);
    let mut sample: Value = text.parse().unwrap();
    sample.as_object_mut().unwrap().remove("shard");

    let merged = sandbox.run(&["merge", "report.json"]).exits(3).json();
    assert_has_fields_of(&merged, &sample);
    let page = sandbox.run(&["merge", "report.json", "--format=html"]);
    page.exits(3).says("the builds differ: macro").says("<code>flags-list</code>");
}

#[test]
fn a_journal_of_version_1_is_finished() {
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", LEGACY),
        (".cumigrate-journal", &stored_sample("journal-1.txt")),
        ("first.txt", "new"),
        (".cumigrate-7-0.old", "old"),
        ("inner/second.txt", "old"),
        ("inner/.cumigrate-7-1.old", "old"),
        ("inner/.cumigrate-7-1.new", "new"),
    ]);
    sandbox.run(&[]).exits(1).says("Finished an interrupted write");
    assert_eq!(
        sandbox.files().into_values().collect::<Vec<_>>(),
        [LEGACY, "new", "new"].map(str::as_bytes)
    );
}

#[test]
fn released_options_and_rule_names_are_taken() {
    let options = "--diff --verify=none --cmake-minimum=3.24 --format=concise --exclude=x --root=. \
        --ignore=wrap-cuda -DA=1 --target=x --generator=Ninja --configuration=-DA=2 --preset=x \
        --toolchain=x -j1 --time-limit=9 \
        --select=find-package-cuda,legacy-target,legacy-compile,legacy-helper,legacy-input \
        --select=legacy-output,legacy-source-property,wrap-cuda,computed-command,vendored-module \
        --select=syntax-error,unreadable-file,too-complex,cannot-migrate,intended-difference";
    let options: Vec<_> = options.split_whitespace().collect();
    Sandbox::new(&[("CMakeLists.txt", LEGACY)]).look(&options).exits(1).says("+add_executable");
}
