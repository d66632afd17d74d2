//! Holds the tables to the CMake and the nvcc on `PATH`. A release that adds something fails here.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cumigrate_rules::nvcc::{self, Takes};
use cumigrate_rules::{inventory, policies, toolkits};
use regex::{Regex, regex};

const NONE: [&str; 0] = [];

fn output(program: &str, arguments: &[&str]) -> String {
    let run = Command::new(program).args(arguments).output();
    let run = run.unwrap_or_else(|_| panic!("{program} is missing: use scripts/test"));
    let text = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(run.status.success(), "{program} {arguments:?}\n{text}");
    text
}

/// What a CMake script prints.
fn run_script(name: &str, script: &str) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, script).unwrap();
    output("cmake", &["-Wno-deprecated", "-P", path.to_str().unwrap()])
}

/// `asker` keeps the scripts of tests that run at once apart.
fn modules_folder(asker: &str) -> PathBuf {
    Path::new(run_script(asker, "message(${CMAKE_ROOT})").trim()).join("Modules")
}

fn without_comments(module: &Path) -> String {
    let text = fs::read_to_string(module).unwrap();
    regex!(r"(?ms)^#\[=+\[.*?^#\]=+\]|^\s*#[^\n]*| # [^\n]*").replace_all(&text, "").into_owned()
}

/// The first group of each match.
fn all<'t>(pattern: &Regex, text: &'t str) -> impl Iterator<Item = &'t str> {
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str())
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|number| number.parse().unwrap()).chain([0; 3]).take(3).collect()
}

fn cmake_version() -> Vec<u32> {
    numbers(&regex!(r"version ([\d.]+)").captures(&output("cmake", &["--version"])).unwrap()[1])
}

fn cmake_policies() -> Vec<u32> {
    let list = output("cmake", &["--help-policy-list"]);
    all(regex!(r"CMP(\d{4})"), &list).map(|id| id.parse().unwrap()).collect()
}

#[test]
fn each_policy_is_harmless_or_has_a_trigger() {
    let known = cmake_policies();
    assert!(known.contains(&104));
    for id in known {
        let kinds = [
            policies::policies().iter().any(|policy| policy.id == id),
            policies::harmless().iter().any(|policy| policy.id == id),
            policies::never_turned_on().contains(&id),
        ];
        assert_eq!(kinds.iter().filter(|&&it| it).count(), 1, "CMP{id:04} needs one kind of entry");
    }
    for policy in policies::policies() {
        assert!(!policy.patterns.is_empty() || policy.check.is_some(), "{policy:?}");
        for pattern in policy.patterns.iter().chain(&policy.unless).chain(&policy.file) {
            Regex::new(pattern).unwrap();
        }
    }
}

#[test]
fn each_version_turns_on_the_policies_that_the_table_dates_up_to_it() {
    let oldest = numbers(if cmake_version()[0] < 4 { "2.6" } else { "3.5" });
    let dates = policies::policies().iter().map(|policy| policy.since.as_str());
    let mut versions: BTreeSet<_> = dates.chain([policies::newest_turned_on()]).collect();
    versions.retain(|version| numbers(version) >= oldest);
    let mut script = String::new();
    for version in &versions {
        writeln!(script, "cmake_policy(VERSION {version})").unwrap();
        for id in cmake_policies() {
            writeln!(script, "cmake_policy(GET CMP{id:04} state)").unwrap();
            writeln!(script, "message(\"<{version} {id} ${{state}}>\")").unwrap();
        }
    }
    let states = run_script("policies.cmake", &script);
    for version in versions {
        let is_on = |id: u32| states.contains(&format!("<{version} {id} NEW>"));
        for policy in policies::policies() {
            let expected = numbers(&policy.since) <= numbers(version);
            assert_eq!(is_on(policy.id), expected, "CMP{:04} at {version}", policy.id);
        }
        assert_eq!(policies::never_turned_on().find(|&id| is_on(id)), None, "at {version}");
    }
}

#[test]
fn each_option_of_nvcc_has_an_entry() {
    let help = output("nvcc", &["--help"]);
    let heads: Vec<_> = help.lines().filter(|line| line.starts_with("--")).collect();
    assert!(heads.len() > 100, "{help}");
    for head in heads {
        let words: Vec<_> = head.split_whitespace().collect();
        let [long, value @ .., short] = words.as_slice() else { panic!("{head}") };
        let takes = match value.last() {
            // The help leaves this one's value out.
            None if *long == "--dependency-output" => Takes::One,
            None => Takes::None,
            Some(last) if last.ends_with("...") => Takes::List,
            Some(_) => Takes::One,
        };
        let entry = nvcc::option(long).unwrap_or_else(|| panic!("no entry for {head}"));
        assert_eq!(entry.takes, takes, "{head}");
        assert_eq!(nvcc::option(short.trim_matches(['(', ')'])), Some(entry), "{head}");
    }
}

fn findcuda_source(asker: &str) -> String {
    let modules = modules_folder(asker);
    let helpers = fs::read_dir(modules.join("FindCUDA")).unwrap().map(|it| it.unwrap().path());
    let files = helpers.chain([modules.join("FindCUDA.cmake")]);
    files.map(|file| without_comments(&file)).collect()
}

/// The variables that a module reads or sets, without its scratch ones, which begin in lower case
/// or with an underscore.
fn variables_in(source: &str) -> BTreeSet<String> {
    let unquoted = regex!(r#""[^"\n]*""#).replace_all(source, "");
    let referenced = all(regex!(r"(?:\$\{|@)([A-Z]\w+)[}@]"), source);
    let assigning = regex!(r"(?i:\b(?:set|option|find_\w+)\s*\()\s*([A-Z]\w+_\w+)[\s)]");
    let prefixed = all(regex!(r"\b((?:ENV )?(?:CUDA|NVCC)_\w*[[:alnum:]])[\s)]"), source)
        .filter(|name| !name.starts_with("ENV "));
    let operator = regex!(
        r"^(NOT|AND|OR|DEFINED|EXISTS|COMMAND|TARGET|MATCHES|ENV|IS_\w+|\w*(EQUAL|LESS|GREATER))$"
    );
    let tested = all(regex!(r"if\s*\(([^)]*)"), &unquoted)
        .flat_map(|test| all(regex!(r"(?:^|\s)([A-Z][A-Z\d_]\w*)"), test))
        .filter(|word| !operator.is_match(word));
    let plain = referenced.chain(all(assigning, source)).chain(prefixed).chain(tested);
    let environment = all(regex!(r"\bENV[ {](\w+)"), source).map(|name| format!("ENV{{{name}}}"));
    let libraries = all(regex!(r"find_cuda_helper_libs\((\w+)\)"), source);
    let initialised = all(regex!(r"cmake_initialize_per_config_variable\((\w+)"), source);
    plain
        .map(str::to_owned)
        .chain(environment)
        .chain(libraries.map(|library| format!("CUDA_{library}_LIBRARY")))
        .chain(initialised.map(|name| format!("{name}_INIT")))
        .collect()
}

#[test]
fn each_variable_of_findcuda_has_an_entry() {
    let mut variables = variables_in(&findcuda_source("variables.cmake"));
    for sample in ["CUDA_NVCC_FLAGS_INIT", "ENV{CUDA_PATH}", "CUDA_curand_LIBRARY", "APPLE"] {
        assert!(variables.contains(sample), "{sample} was not seen");
    }
    variables.retain(|name| {
        !inventory::has_variable(name)
            && !inventory::commands().contains_key(&name.to_ascii_lowercase())
            && name != inventory::SOURCE_FORMAT_PROPERTY
    });
    assert_eq!(Vec::from_iter(variables), NONE, "these need an entry in inventory.toml");
}

#[test]
fn each_command_of_findcuda_has_an_entry() {
    let source = findcuda_source("commands.cmake").to_ascii_lowercase();
    let defined: Vec<_> = all(regex!(r"\b(?:macro|function)\(\s*(\w*cuda\w*)"), &source).collect();
    assert!(defined.contains(&"cuda_add_library"));
    // The scripts that run during the build, and the module's own private functions.
    let is_hidden = |name: &str| name == "cuda_execute_process" || name.starts_with('_');
    let missing = defined.into_iter().filter(|it| !inventory::commands().contains_key(*it));
    assert_eq!(missing.filter(|name| !is_hidden(name)).collect::<Vec<_>>(), NONE);
}

/// The targets that FindCUDAToolkit makes where a toolkit has every library.
fn toolkit_targets() -> BTreeSet<String> {
    let source = without_comments(&modules_folder("targets.cmake").join("FindCUDAToolkit.cmake"));
    let made = regex!(
        r"(?:_add_import_lib\(\s*|add_(?:library|executable)\(CUDA::)(\w+|\$\{cuda_lib\}\w*)"
    );
    let mut unrolled = source.clone();
    let loops = regex!(r"(?s)foreach\s*\(cuda_lib ([^)]*)\)(.*?)endforeach");
    for (_, [names, body]) in loops.captures_iter(&source).map(|found| found.extract()) {
        unrolled.extend(names.split_whitespace().map(|name| body.replace("${cuda_lib}", name)));
    }
    all(made, &unrolled).filter(|name| !name.contains('$')).map(str::to_owned).collect()
}

#[test]
fn each_toolkit_target_has_an_entry_that_is_no_newer_than_this_cmake() {
    let (targets, version) = (toolkit_targets(), cmake_version());
    assert!(targets.contains("cudart") && targets.contains("nppial_static"));
    for name in &targets {
        let since = toolkits::target_since(name).unwrap_or_else(|| panic!("no entry for {name}"));
        assert!(numbers(since) <= version, "CUDA::{name} is older than {since}");
    }
    let due = toolkits::targets().filter(|(_, since)| numbers(since) <= version);
    let missing: Vec<_> = due.map(|(name, _)| name).filter(|it| !targets.contains(*it)).collect();
    assert_eq!(missing, NONE, "these came later than the table says");
}

#[test]
fn each_library_of_the_inventory_is_a_target_in_the_oldest_findcudatoolkit() {
    for library in inventory::outputs().values().flat_map(|it| it.libraries.iter().flatten()) {
        assert_eq!(toolkits::target_since(library), Some("3.17"), "{library}");
    }
}
