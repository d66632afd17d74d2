//! Holds the model of the build to real CMake, and to the mistakes that the verifier catches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use cumigrate_build::Configuration;
use cumigrate_migrate::{Options, Outcome};
use cumigrate_model::{MemoryTree, Project, on_this_platform};
use cumigrate_rules::commands::COMMANDS;
use cumigrate_verify::{Comparison, Level, Listing, Progress, Request, Side, Sides, Step, Tree};
use rayon::prelude::*;
use regex::regex;

use crate::support::{Files, Sandbox, checkout_file, files_below};
use crate::verification::mutations::{PAIRS, mutations};

const ENTRY: &str = "/source/CMakeLists.txt";

fn tree_of(files: &Files) -> MemoryTree {
    MemoryTree(
        files
            .iter()
            .map(|(path, bytes)| (Path::new("/source").join(path), bytes.clone()))
            .collect(),
    )
}

fn stored_pair(name: &str) -> [Files; 2] {
    let mut files = files_below(&checkout_file("tests/verification/pairs").join(name));
    files.entry("main.cpp".into()).or_default();
    files.insert("main.cu".into(), Vec::new());
    ["before.cmake", "after.cmake"].map(|script| {
        let mut files = files.clone();
        files.insert("CMakeLists.txt".into(), files[Path::new(script)].clone());
        files
    })
}

/// Both sides of a project, unless it is not migrated.
fn migrated(before: Files) -> Option<[Files; 2]> {
    let tree = tree_of(&before);
    let project = Project::load(&tree, ENTRY.as_ref());
    let Outcome::Migrated(migration) =
        cumigrate_migrate::plan(&project, &tree, &Options::default())
    else {
        return None;
    };
    let mut after = before.clone();
    after.extend(
        migration
            .changes
            .into_iter()
            .map(|it| (it.path.strip_prefix("/source").unwrap().to_owned(), it.after)),
    );
    Some([before, after])
}

/// A case of the migration's, with an empty file for each source that it names.
fn case(path: &Path) -> Files {
    let scripts = MemoryTree::from_fixture(&fs::read_to_string(path).unwrap()).0.into_iter();
    let mut files: Files =
        scripts.map(|(path, text)| (path.strip_prefix("/").unwrap().to_owned(), text)).collect();
    for (script, text) in files.clone() {
        for name in regex!(r#"[\s("]([\w/]+\.(cu|cpp|c|h))\b"#)
            .captures_iter(&String::from_utf8_lossy(&text))
        {
            files.entry(script.with_file_name(name[1].trim_start_matches('/'))).or_default();
        }
    }
    files
}

/// One of the verifier's configurations.
struct Tried {
    name: String,
    settings: Vec<String>,
}

/// Keeps what the verifier reads from CMake.
#[derive(Default)]
struct Recorder(Mutex<Vec<(Side, Tried, Listing)>>);

impl Progress for Recorder {
    fn started(&self, _: Side, _: Step, _: &str) {}
    fn advanced(&self, _: Side, _: u64, _: u64) {}
    fn finished(&self, _: Side) {}

    fn configured(&self, side: Side, configuration: &Comparison, commands: &dyn Fn() -> Listing) {
        let tried =
            Tried { name: configuration.name.clone(), settings: configuration.settings.clone() };
        self.0.lock().unwrap().push((side, tried, commands()));
    }
}

fn version_of(tool: &str) -> String {
    let output =
        Command::new(tool).arg("--version").output().expect("the tests need CMake and nvcc");
    regex!(r"(?:version|release) (\d+\.\d+)")
        .captures(&String::from_utf8_lossy(&output.stdout))
        .unwrap()[1]
        .to_owned()
}

fn configure([before, after]: &[Files; 2]) -> Vec<(Side, Tried, Listing)> {
    let sandbox = Sandbox::new(&[("logs/.keep", "")]);
    let tree = |side: &str, files: &Files| {
        for (path, bytes) in files {
            sandbox.write(Path::new(side).join(path), bytes);
        }
        Tree::Folder { root: sandbox.path(side), replaced: Vec::new() }
    };
    let request = Request {
        trees: Sides { before: tree("before", before), after: tree("after", after) },
        project: PathBuf::new(),
        level: Level::Configure,
        settings: Vec::new(),
        configurations: Vec::new(),
        switches: Box::new(|_, _| Vec::new()),
        targets: Vec::new(),
        generator: None,
        preset: None,
        toolchain_file: None,
        jobs: NonZeroUsize::MIN,
        time_limit: Duration::from_secs(600),
        logs: sandbox.path("logs"),
        interrupt: std::sync::Arc::default(),
    };
    let recorder = Recorder::default();
    cumigrate_verify::verify(&request, &recorder).unwrap();
    recorder.0.into_inner().unwrap()
}

/// What the model leaves out, since no migration may be judged by it: the libraries that come with
/// the toolkit's, what CMake adds to every link, and the toolkit's folder, which nvcc has anyway.
fn is_left_out(title: &str, (aspect, value): &(String, String), by_nvcc: bool) -> bool {
    match aspect.as_str() {
        "Library" => {
            COMMANDS.libraries.companions.values().flatten().any(|it| it == value)
                || value == "stdc++"
        }
        "LinkOption" => regex!("^(-L|-Wl,|-shared|-rdynamic|-pie)").is_match(value),
        "IncludeFolder" => by_nvcc && value.starts_with("<toolkit>"),
        "Dialect" => !by_nvcc && title.starts_with("compile"),
        aspect => aspect == "HostCompiler",
    }
}

/// CMake 4 is given `CMAKE_POLICY_VERSION_MINIMUM=3.5`, and so takes older versions for that one.
fn as_run_by(cmake: &str, files: &Files) -> MemoryTree {
    let too_old = regex::bytes::regex!(
        r"(?i)(cmake_(minimum_required|policy)\s*\(\s*VERSION\s+)(2|3\.[0-4])(\.\d+)*([\s)])"
    );
    let mut tree = tree_of(files);
    for text in tree.0.values_mut().filter(|_| !cmake.starts_with("3.")) {
        *text = too_old.replace_all(text, b"${1}3.5${5}").into_owned();
    }
    tree
}

/// How many settings agree, and each disagreement.
fn check(files: &Files, tried: &Tried, real: &Listing) -> (usize, Vec<String>) {
    let given: BTreeMap<&str, &str> =
        tried.settings.iter().filter_map(|it| it.split_once('=')).collect();
    let variable = |name: &str| match name {
        "CMAKE_SIZEOF_VOID_P" => Some("8".to_owned()),
        "BUILD_SHARED_LIBS" => Some(String::new()),
        "CUDA::cublas" | "CUDA::cufft" | "CUDA::curand" => Some("1".to_owned()),
        _ => on_this_platform(name).map(str::to_owned),
    };
    let (cmake, toolkit) = (version_of("cmake"), version_of("nvcc"));
    let build_type = given.get("CMAKE_BUILD_TYPE").copied().unwrap_or_default();
    let configuration = Configuration {
        build_type,
        cmake: &cmake,
        toolkit: &toolkit,
        finds_toolkit: !tried.name.contains("without a toolkit"),
        variable: &variable,
    };
    let model = cumigrate_build::list(&as_run_by(&cmake, files), ENTRY.as_ref(), &configuration);
    if model.is_in_doubt {
        return (0, Vec::new());
    }
    let [dialect, architecture] = &real.defaults;
    let respell = |text: &str| {
        let text = text.replace("/source", "<source>").replace("/‹", "<").replace('›', ">");
        // In the model, the first release of CUDA 13 stands for the later ones.
        let text = text.replace("\"13.0\"", &format!("\"{toolkit}\""));
        text.replace("c++default", dialect).replace("_default", &format!("_{architecture}"))
    };
    let predicted: BTreeMap<_, BTreeSet<_>> = (model.commands.iter())
        .map(|(title, all)| {
            (respell(title), all.iter().map(|(aspect, it)| (aspect.clone(), respell(it))).collect())
        })
        .collect();
    let unsure: BTreeSet<_> =
        model.unsure.iter().map(|(title, aspect)| (respell(title), aspect.as_str())).collect();
    let (mut agreed, mut wrong) =
        (0, Vec::from_iter((model.stops == Some(true)).then(|| "it does configure".to_owned())));
    for title in predicted.keys().chain(real.commands.keys()).collect::<BTreeSet<_>>() {
        let (Some(predicted), Some(real)) = (predicted.get(title), real.commands.get(title)) else {
            let side = if predicted.contains_key(title) { "the model" } else { "CMake" };
            let is_open = unsure.iter().any(|it| it.1.is_empty())
                || model.optional.iter().any(|it| respell(it) == *title);
            wrong.extend((!is_open).then(|| format!("only {side} has: {title}")));
            continue;
        };
        let by_nvcc = real.iter().any(|it| it.0 == "Architecture");
        let is_unsure = |aspect: &str| {
            [aspect, "UnknownOption"].iter().any(|it| unsure.contains(&(title.clone(), it)))
        };
        for setting in predicted.union(real).filter(|it| !is_left_out(title, it, by_nvcc)) {
            match (predicted.contains(setting), real.contains(setting)) {
                (true, true) => agreed += 1,
                _ if is_unsure(&setting.0) => {}
                (true, false) => wrong.push(format!("{title}: only the model has {setting:?}")),
                (false, _) => wrong.push(format!("{title}: only CMake has {setting:?}")),
            }
        }
    }
    (agreed, wrong)
}

/// Fails at the end, with every disagreement.
fn hold_to_cmake(projects: &[(String, [Files; 2])]) {
    let check_all = |(name, sides): &(String, [Files; 2])| {
        let (mut count, mut wrong) = (0, BTreeSet::new());
        for (side, tried, real) in configure(sides) {
            let (more, found) = check(&sides[usize::from(side == Side::After)], &tried, &real);
            count += more;
            wrong.extend(
                found.into_iter().map(|it| format!("{name}, {side:?}, {}: {it}", tried.name)),
            );
        }
        (count, wrong)
    };
    let (counts, wrong): (Vec<usize>, Vec<_>) = projects.par_iter().map(check_all).unzip();
    let unchecked: Vec<_> =
        projects.iter().zip(&counts).filter(|it| *it.1 == 0).map(|it| &it.0.0).collect();
    let (settings, checked) = (counts.iter().sum::<usize>(), projects.len() - unchecked.len());
    let summary = format!(
        "{settings} settings of {checked} projects agree; nothing to compare in {unchecked:?}"
    );
    let wrong: Vec<_> = wrong.into_iter().flatten().collect();
    assert!(checked > 0 && wrong.is_empty(), "{summary}\n{}", wrong.join("\n"));
    std::io::Write::write_all(&mut std::io::stderr(), format!("{summary}\n").as_bytes()).unwrap();
}

#[test]
fn has_the_commands_of_the_stored_pairs() {
    hold_to_cmake(&PAIRS.map(|name| (name.to_owned(), stored_pair(name))));
}

#[test]
#[ignore = "takes 25 minutes of CPU time; run it with each CMake after changing the model"]
fn has_the_commands_of_every_case_and_corpus_project() {
    let entries =
        |folder| fs::read_dir(checkout_file(folder)).unwrap().map(|it| it.unwrap().path());
    let cases = entries("crates/migrate/tests/cases").map(|path| (case(&path), path));
    let corpus = entries("corpus").filter(|it| it.is_dir()).map(|path| (files_below(&path), path));
    let only = regex::Regex::new(&std::env::var("MODEL_CASES").unwrap_or_default()).unwrap();
    let projects = cases.chain(corpus).filter_map(|(files, path)| {
        let name = path.file_stem()?.to_string_lossy().into_owned();
        Some((only.is_match(&name).then_some(name)?, migrated(files)?))
    });
    hold_to_cmake(&projects.collect::<Vec<_>>());
}

#[test]
fn no_seeded_mistake_is_the_same() {
    let mut answers = String::new();
    for name in PAIRS {
        let [before, after] = stored_pair(name);
        let old = tree_of(&before);
        let answer = |script: &str| {
            let mut new = tree_of(&after);
            new.0.insert(ENTRY.into(), script.into());
            let (kind, findings) = match cumigrate_migrate::compare(
                &Project::load(&old, ENTRY.as_ref()),
                &old,
                &new,
            ) {
                Ok(comparison) => ("unknown", comparison.doubts),
                Err(differences) => ("differs", differences),
            };
            (kind, findings.into_iter().map(|it| it.message).collect::<Vec<_>>())
        };
        let script = String::from_utf8_lossy(&after[Path::new("CMakeLists.txt")]).into_owned();
        let (kind, known) = answer(&script);
        assert_eq!(kind, "unknown", "{name} is right: {known:?}");
        writeln!(answers, "{name}: {known:?}").unwrap();
        for mutation in mutations(name) {
            let (kind, found) = answer(&script.replace(&mutation.from, &mutation.to));
            // Where the right migration has a doubt, a mistake may hide behind it.
            let first = found.iter().find(|it| !known.contains(it)).or(found.first());
            let first = first.unwrap_or_else(|| panic!("{name}: missed {}", mutation.says));
            writeln!(answers, "  {kind}: {first}").unwrap();
        }
    }
    insta::assert_snapshot!(answers);
}
