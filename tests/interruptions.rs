//! `--fix` under kills, a full disk and other runs: each project ends wholly old or wholly new.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{FIX, Files, Run, Sandbox, files_below};

const PROJECTS: [&str; 2] = ["a", "b"];
const JOURNAL: &str = ".cumigrate-journal";

/// Projects of which a migration edits six files each.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new(&[(".git/HEAD", "")]);
    for project in PROJECTS {
        let mut top = "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\n".to_owned();
        top += "find_package(CUDA REQUIRED)\n";
        for part in ["v", "w", "x", "y", "z"] {
            top.extend(["add_subdirectory(", part, ")\n"]);
            let script = format!("cuda_add_library({part} {part}.cu)\n");
            sandbox.write(format!("{project}/{part}/CMakeLists.txt"), script);
        }
        sandbox.write(format!("{project}/CMakeLists.txt"), top);
    }
    sandbox
}

/// The repository before and after an undisturbed run.
struct States {
    old: Files,
    new: Files,
}

impl States {
    fn record() -> Self {
        let sandbox = repository();
        let old = sandbox.files();
        sandbox.run(FIX).exits(0);
        Self { old, new: sandbox.files() }
    }

    /// How many projects are new. Fails if one is neither, or a stray file is left.
    #[track_caller]
    fn count_new(&self, files: &Files) -> usize {
        assert!(files.keys().eq(self.old.keys()), "stray or lost files: {:?}", files.keys());
        let is_new = |project: &&str| {
            let own = || files.iter().filter(|(path, _)| path.starts_with(project));
            let equals = |state: &Files| own().all(|(path, bytes)| state[path] == *bytes);
            assert!(equals(&self.old) != equals(&self.new), "{project} is half migrated");
            equals(&self.new)
        };
        PROJECTS.into_iter().filter(is_new).count()
    }
}

fn quietly(mut command: Command) -> std::process::Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn after_each_of_200_kills_the_next_run_leaves_whole_projects() {
    let states = States::record();
    let mut random = fastrand::Rng::with_seed(6);
    let (mut kills, mut finished, mut undone) = (0, 0, 0);
    // A run spends little of its time writing, so the kills are aimed at that part.
    let until_it_writes = |sandbox: &Sandbox| {
        let mut run = quietly(sandbox.command(".", FIX));
        while fs::metadata(sandbox.path(JOURNAL)).map_or(true, |journal| journal.len() == 0)
            && run.try_wait().unwrap().is_none()
        {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        run
    };
    let mut longest_wait = {
        let sandbox = repository();
        let (mut run, start) = (until_it_writes(&sandbox), Instant::now());
        run.wait().unwrap();
        start.elapsed()
    };
    while kills < 200 {
        let sandbox = repository();
        let mut run = until_it_writes(&sandbox);
        std::thread::sleep(longest_wait.mul_f64(random.f64()));
        run.kill().unwrap();
        if run.wait().unwrap().success() {
            longest_wait = longest_wait.mul_f64(0.97);
            continue;
        }
        kills += 1;
        let next = sandbox.run(&["--format=concise", PROJECTS[kills % 2]]).stderr();
        finished += usize::from(next.contains("Finished an interrupted write"));
        undone += usize::from(next.contains("Undid an interrupted write"));
        states.count_new(&sandbox.files());
    }
    assert!(finished + undone > 0, "no kill met a write");
}

#[test]
fn parallel_batches_of_a_hook_take_turns() {
    let (states, sandbox) = (States::record(), repository());
    let batches = states
        .old
        .keys()
        .map(|file| quietly(sandbox.command(".", &[FIX, &[file.to_str().unwrap()]].concat())));
    for mut batch in batches.collect::<Vec<_>>() {
        assert!(batch.wait().unwrap().success());
    }
    assert_eq!(states.count_new(&sandbox.files()), PROJECTS.len());
}

/// Runs a script in the repository, with the program as `$0`.
fn shell(wrapper: &[&str], script: &str, folder: &Path) -> Run {
    let words = [wrapper, &["sh", "-c", script, env!("CARGO_BIN_EXE_cumigrate")]].concat();
    Run(Command::new(words[0]).args(&words[1..]).current_dir(folder).output().unwrap())
}

#[test]
fn a_project_that_cannot_be_written_stays_old_and_the_next_goes_on() {
    let sandbox = repository();
    let padded = "# padding\n".repeat(1000) + &sandbox.read("a/y/CMakeLists.txt");
    sandbox.write("a/y/CMakeLists.txt", padded);
    let old = files_below(&sandbox.path("a"));
    let script = r#"trap '' XFSZ; ulimit -f 8; "$0" --fix --verify=none"#;
    shell(&[], script, &sandbox.path(".")).exits(2).says("cannot migrate a").says("Migrated b");
    assert_eq!(files_below(&sandbox.path("a")), old);
    assert!(!sandbox.path(JOURNAL).exists());
}

#[test]
#[ignore = "needs the right to mount a file system; .ci/run runs it"]
fn a_disk_may_fill_up_at_any_point() {
    let states = States::record();
    let mut outcomes = std::collections::BTreeSet::new();
    for free_pages in 0..16 {
        let (sandbox, disk) = (repository(), tempfile::tempdir().unwrap());
        let script = format!(
            r#"home=$PWD disk='{}'
            mount -t tmpfs -o size=256k tmpfs "$disk" && cp -r . "$disk" && cd "$disk" || exit 99
            head -c {} /dev/zero >spare; cat /dev/zero >filler; rm spare
            "$0" --fix --verify=none; status=$?
            rm -r filler "$home/a" "$home/b"; cp -r . "$home"; exit $status"#,
            disk.path().display(),
            free_pages * 4096,
        );
        let run = shell(&["unshare", "--map-root-user", "--mount"], &script, &sandbox.path("."));
        let new = states.count_new(&sandbox.files());
        if new < PROJECTS.len() {
            run.exits(2).says("cannot write");
        }
        outcomes.insert(new);
    }
    assert!(outcomes.contains(&0) && outcomes.contains(&PROJECTS.len()), "{outcomes:?}");
}

#[test]
fn a_link_in_the_journals_place_is_not_followed() {
    let (sandbox, outside) = (repository(), Sandbox::new(&[("precious", "kept")]));
    std::os::unix::fs::symlink(outside.path("precious"), sandbox.path(JOURNAL)).unwrap();
    sandbox.look(FIX).exits(2).says("no regular file");
    assert_eq!(outside.read("precious"), "kept");
}
