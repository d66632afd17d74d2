//! What is compared, and under which options.

use super::{HOST_ONLY, NEW, OLD, Pair, cmake_is_at_least};
use crate::support::{CONFIGURE, Run, Sandbox};

/// The sides differ only under a variable that looks like a package's result, and so is not tried.
fn with_a_branch() -> Pair {
    let script =
        |value| format!("{HOST_ONLY}if(EXTRA_FOUND)\n  add_definitions(-DSIZE={value})\nendif()\n");
    Pair::new(&script(1), &script(2))
}

#[test]
fn an_edit_that_no_configuration_reaches_is_listed() {
    let pair = with_a_branch();
    let run = pair.verify(&[CONFIGURE]);
    run.exits(0)
        .says("no configuration ran the edits at CMakeLists.txt:7 (after)")
        .says("0 of 1 edited line ran");

    let run = pair.verify(&[CONFIGURE, "--configuration", "-D EXTRA_FOUND=ON"]);
    run.exits(3).says("-DSIZE=1 became -DSIZE=2").says("seen with Release -DEXTRA_FOUND=ON");
    assert!(!run.all().contains("no configuration ran"));
}

#[test]
fn presets_and_toolchain_files_reach_both_sides() {
    let presets = r#"{ "version": 1, "configurePresets": [{ "name": "extra", "generator": "Unix Makefiles",
        "binaryDir": "${sourceDir}/out", "cacheVariables": { "EXTRA_FOUND": "ON" } }] }"#;
    let pair = with_a_branch()
        .with("CMakePresets.json", presets)
        .with("cross.cmake", "set(EXTRA_FOUND ON)\n");
    let run = pair.verify(&[CONFIGURE, "--toolchain=after/cross.cmake"]);
    run.exits(3).says("-DSIZE=1 became -DSIZE=2");

    let run = pair.verify(&[CONFIGURE, "--preset=extra"]);
    if cmake_is_at_least(3, 19) {
        run.exits(3).says("-DSIZE=1 became -DSIZE=2").says("Unix Makefiles");
    } else {
        run.exits(4).says("has no presets");
    }
}

#[test]
fn makefiles_show_what_ninja_shows() {
    const MAKEFILES: &str = "--generator=Unix Makefiles";
    let pair = Pair::stored("separable");
    pair.verify(&[MAKEFILES]).exits(0).says("verdict: identical").says("2 nvcc commands");

    let pair = Pair::stored("flags");
    pair.verify(&[MAKEFILES, CONFIGURE]).exits(0);
    pair.edit("(include fallback)", "(fallback include)");
    pair.verify(&[MAKEFILES, CONFIGURE]).exits(3).says("became fallback/factor.h");
}

#[test]
fn build_types_may_differ_as_intended() {
    let before = OLD.replace("cuda_add_", "set(CUDA_NVCC_FLAGS_DEBUG -G)\ncuda_add_");
    let after = format!("{NEW}string(APPEND CMAKE_CUDA_FLAGS_DEBUG \" -G\")\n");
    let options =
        [CONFIGURE, "-DCMAKE_BUILD_TYPE=", "--configuration=-DCMAKE_BUILD_TYPE=MinSizeRel"];
    let run = Pair::new(&before, &after).verify(&options);
    run.exits(0).says("no longer means Debug").says("-O1 where its host compiler had -Os");
}

#[test]
fn settings_before_the_find_count_as_from_the_second_configure() {
    let before = OLD
        .replace("3.18", "3.10")
        .replace("find_package", "set(CUDA_SEPARABLE_COMPILATION ON)\nfind_package");
    let run = Pair::new(&before, NEW).verify(&[CONFIGURE]);
    run.exits(3).says("lost nvcc option --relocatable-device-code=true");
}

#[test]
fn an_old_project_gets_what_a_new_cmake_needs() {
    let ancient = OLD.replace("3.18", "3.1");
    let run = Pair::new(&ancient, NEW).verify(&[CONFIGURE]);
    run.exits(0);
    assert_eq!(run.all().contains("CMAKE_POLICY_VERSION_MINIMUM"), cmake_is_at_least(4, 0));

    let without_module = OLD.replace("3.18", "3.18...3.30");
    let run = Pair::new(&without_module, NEW).verify(&[CONFIGURE]);
    run.exits(0);
    assert_eq!(run.all().contains("CMP0146"), cmake_is_at_least(3, 27));
}

#[test]
fn revisions_are_compared_without_touching_the_checkout() {
    let version = "execute_process(COMMAND git describe --always --dirty OUTPUT_VARIABLE version\n  \
                   OUTPUT_STRIP_TRAILING_WHITESPACE)\nadd_definitions(-DVERSION=${version})\n\
                   if(NOT version)\n  message(FATAL_ERROR \"no history\")\nendif()\n";
    let script = format!("{HOST_ONLY}include(../version.cmake)\n");
    let sandbox =
        Sandbox::checkout(&[("version.cmake", version), ("gpu/main.cpp", ""), ("tmp/.keep", "")]);
    for text in [script.clone(), format!("{script}# A comment.\n")] {
        sandbox.write("gpu/CMakeLists.txt", text);
        sandbox.git(".", &["add", "."]);
        sandbox.git(
            ".",
            &["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "Edit"],
        );
    }
    sandbox.write("gpu/CMakeLists.txt", format!("{script}add_definitions(-DNEW)\n"));
    let index = std::fs::read(sandbox.path(".git/index")).unwrap();
    let verify = |before, after| {
        let mut command = sandbox.command("gpu", &["verify", CONFIGURE, before, after]);
        Run(command.env("TMPDIR", sandbox.path("tmp")).output().unwrap())
    };

    verify("HEAD~", "HEAD").exits(0).says("verdict: same-commands");
    verify("HEAD", ".").exits(3).says("gained macro -DNEW=1").says("gpu/CMakeLists.txt:7 (after)");
    verify("nowhere", ".").exits(2).says("`nowhere` is neither a folder nor a git revision");
    assert_eq!(std::fs::read(sandbox.path(".git/index")).unwrap(), index);
}

/// A committed project with a target that is handed a whole folder, as for tags or documentation.
fn with_ignored_names() -> Sandbox {
    let script = format!(
        "{HOST_ONLY}add_custom_target(tags ctags -R ${{CMAKE_SOURCE_DIR}})\n\
         file(GLOB parts parts/*.cpp)\nadd_library(parts ${{parts}})\n\
         target_include_directories(parts PRIVATE first second)\n\
         include(local.cmake OPTIONAL)\ninstall(DIRECTORY data DESTINATION share)\n\
         add_custom_target(pack ALL sh ${{CMAKE_SOURCE_DIR}}/pack.sh ${{CMAKE_SOURCE_DIR}}/icons)\n"
    );
    let sandbox = Sandbox::checkout(&[
        ("CMakeLists.txt", &script),
        ("main.cpp", ""),
        ("parts/part.cpp", "#include \"part.h\"\n"),
        ("second/part.h", ""),
        ("data/table", ""),
        ("icons/icon", ""),
        ("pack.sh", "# It packs the icons and the logo, to compile them.\ncat $1/* logo.o\n"),
        ("kept.log", "old"),
        (".gitignore", "*.o\n*.log\ncompile\n/doc/\n/first/\nlocal.*\n"),
    ]);
    sandbox.git(".", &["add", "--force", "."]);
    sandbox.git(".", &["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "A"]);
    for name in ["parts/part.o", "doc/html/index.html", "doc/sample.cpp", "compile", "go.o"] {
        sandbox.write(name, "");
    }
    sandbox
}

#[test]
fn what_git_ignores_is_no_difference_from_a_revision() {
    let sandbox = with_ignored_names();
    for [before, after] in [["HEAD", "."], [".", "HEAD"]] {
        let run = sandbox.run(&["verify", CONFIGURE, before, after]);
        run.exits(0).says("git ignores in the work tree (compile and 4 more)");
    }
}

#[test]
fn what_git_ignores_is_a_difference_where_the_build_uses_it() {
    let sandbox = with_ignored_names();
    sandbox.write("local.cmake", "add_definitions(-DLOCAL)\n");
    sandbox.write("parts/local.cpp", "");
    sandbox.write("first/part.h", "int shadow;\n");
    for name in ["data/stray.log", "icons/icon.log", "logo.o"] {
        sandbox.write(name, "");
    }
    // Neither of these is merely ignored: one is new, and the revision has the other.
    sandbox.write("untracked", "");
    sandbox.git(".", &["rm", "--quiet", "--cached", "kept.log"]);
    sandbox.write("kept.log", "new");

    let run = sandbox.run(&["verify", CONFIGURE, "HEAD", "."]);
    run.exits(3);
    let all = run.all();
    let differences = all.split("\nhelp:").next().unwrap();
    for name in [
        "-DLOCAL",
        "parts/local.cpp",
        "first/part.h",
        "stray.log",
        "icon.log",
        "logo.o",
        "untracked",
        "kept.log",
    ] {
        assert!(differences.contains(name), "{name} is not in\n{all}");
    }
    assert!(!differences.contains("part.o"), "{all}");
}

#[test]
fn bad_requests_are_usage_errors() {
    let pair = Pair::new(HOST_ONLY, HOST_ONLY);
    for (option, message) in [
        ("--verify=none", "compares nothing"),
        ("--generator=Xcode", "cannot verify with the generator `Xcode`"),
        ("--configuration=EXTRA=1", "expected settings"),
        ("--project=absent", "has no absent/CMakeLists.txt"),
        ("--project=..", "must lie inside"),
        ("--toolchain=absent.cmake", "absent.cmake"),
    ] {
        pair.verify(&[option]).exits(2).says(message);
    }
    assert_eq!(pair.leftovers(), [""; 0]);
}

#[test]
fn cuda_that_is_off_by_default_is_switched_on_and_built() {
    let script = |body: &str| {
        format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\noption(WITH_GPU \"\" OFF)\n\
             if(WITH_GPU)\n{body}\nelse()\nadd_executable(app main.cpp)\nendif()\n"
        )
    };
    let before = script("find_package(CUDA REQUIRED)\ncuda_add_executable(app main.cu)");
    let after =
        script("enable_language(CUDA)\nset(CMAKE_CUDA_STANDARD 17)\nadd_executable(app main.cu)");
    let report = Pair::new(&before, &after).report(&[]);
    assert_eq!(report["verdict"], "identical");
    let configurations = report["configurations"].as_array().unwrap().iter();
    let levels: Vec<_> =
        configurations.map(|it| ["name", "level"].map(|key| it[key].as_str().unwrap())).collect();
    assert_eq!(
        levels,
        [
            ["Release", "configure"],
            ["Release -DWITH_GPU=ON", "build"],
            ["Release -DWITH_GPU=OFF", "configure"],
            ["Debug -DWITH_GPU=ON", "configure"],
            ["the default build type -DWITH_GPU=ON", "configure"],
            ["Release without a toolkit", "configure"],
        ]
    );
}

#[test]
fn settings_and_build_types_that_the_scripts_name_are_tried() {
    let script = |value| {
        format!(
            "{HOST_ONLY}if(MODE STREQUAL fast)\n  add_definitions(-DFAST={value})\nendif()\n\
             add_compile_definitions($<$<CONFIG:MinSizeRel>:SMALL={value}>)\n"
        )
    };
    let run = Pair::new(&script(1), &script(2)).verify(&[CONFIGURE]);
    run.exits(3)
        .says("seen with Release -DMODE=fast\n")
        .says("seen with MinSizeRel\n")
        .says("2 of 2 edited lines ran");
}

#[test]
fn optional_cuda_has_to_stay_optional() {
    let before = OLD.replace(" REQUIRED)\n", ")\nif(CUDA_FOUND)\n") + "endif()\n";
    let run = Pair::new(&before, NEW).verify(&[CONFIGURE]);
    run.exits(3)
        .says("verdict: broken")
        .says("(Release without a toolkit)")
        .says("CUDA was optional");
}

#[test]
fn compilers_are_detected_again_only_for_other_inputs() {
    let script = HOST_ONLY
        .replace("project(", "if(WIDE)\n  set(CMAKE_CXX_FLAGS -fshort-wchar)\nendif()\nproject(");
    // A difference makes the logs stay.
    let pair = Pair::new(&script, &format!("{script}add_definitions(-DNEW)\n"));
    let report = pair.report(&[CONFIGURE]);
    let configurations = report["configurations"].as_array().unwrap().iter().enumerate();
    let detections = configurations.map(|(number, configuration)| {
        let log = format!("{}/{number}-after-configure.log", report["logs"].as_str().unwrap());
        let detects = std::fs::read_to_string(log).unwrap().contains("compiler identification");
        (configuration["name"].as_str().unwrap(), detects)
    });
    let expected = [
        ("Release", true),
        ("Release -DWIDE=ON", true),
        ("Debug", false),
        ("the default build type", false),
    ];
    assert_eq!(detections.collect::<Vec<_>>(), expected);
}
