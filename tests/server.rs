//! `cumigrate server`, as editors talk to it.

mod editor;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::support::{CONCISE, FIX, LEGACY, Run, Sandbox, checkout_file, stored_sample};
use editor::{Editor, PATIENCE, edited};

const TOP: &str = "CMakeLists.txt";
const MODERN: &str = "cmake_minimum_required(VERSION 3.24)\nproject(demo CXX CUDA)\n";
const UNREAD: &str =
    "list(APPEND CUDA_NVCC_FLAGS --use_fast_math)\nadd_library(solver solver.cu)\n";
#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

#[test]
fn findings_follow_all_unsaved_buffers_of_a_project() {
    let top = format!("{MODERN}add_subdirectory(gpu)\n");
    let sandbox = Sandbox::checkout(&[(TOP, &top), ("gpu/CMakeLists.txt", "")]);
    let (before, gpu) = (sandbox.files(), "gpu/CMakeLists.txt");
    let mut editor = Editor::start(&sandbox);
    editor.open(gpu, UNREAD);
    assert_eq!(editor.findings(gpu), ["1:13: unread-input"]);

    // The top now loads FindCUDA, through a script that was never saved.
    editor.open("new/find.cmake", "find_package(CUDA)\n");
    editor.open(TOP, &top.replace("add_sub", "include(new/find.cmake)\nadd_sub"));
    assert_eq!(editor.findings(gpu), ["1:13: legacy-input"]);
    editor.change("new/find.cmake", "set(x 1)\n");
    assert_eq!(editor.findings(gpu), ["1:13: unread-input"]);

    editor.change(gpu, "add_library(solver solver.cu)\n");
    assert_eq!(editor.findings(gpu), [""; 0]);
    editor.change(gpu, UNREAD);
    assert_eq!(editor.findings(gpu).len(), 1);
    editor.unread.clear();
    editor.tell_about("textDocument/didClose", gpu);
    let uri = editor.uri(gpu);
    assert_eq!(
        editor.wait_for(|it| it["params"]["uri"] == uri)["params"]["diagnostics"],
        json!([])
    );
    editor.leave();
    assert_eq!(sandbox.files(), before);
}

#[test]
fn settings_comments_and_baselines_count_as_on_the_command_line() {
    let sandbox = Sandbox::checkout(&[(TOP, LEGACY)]);
    sandbox.run(&["--write-baseline"]).exits(0);
    sandbox.write("cumigrate.toml", "baseline = 'cumigrate-baseline.json'\n");
    let text = format!(
        "{LEGACY}cuda_add_library(a a.cu) # cumigrate: ignore[legacy-target]\ncuda_add_library(b b.cu)\n"
    );
    sandbox.write(TOP, &text);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &text);
    assert_eq!(editor.findings(TOP), ["6:1: legacy-target"]);
    for settings in
        ["ignore = ['find-package-cuda']", "exclude = ['CMakeLists.txt']", "ignore = 3", ""]
    {
        sandbox.write("cumigrate.toml", settings);
        editor.tell_about("textDocument/didSave", "cumigrate.toml");
        let found = editor.findings(TOP).iter().map(|it| format!("{TOP}:{it}")).collect_vec();
        assert_eq!(found, sandbox.run(&[CONCISE, TOP]).places(), "{settings}");
    }
    let shown = editor.wait_for(|it| it["method"] == "window/showMessage");
    assert_has(shown["params"]["message"].as_str().unwrap(), &["cumigrate.toml:1:10"]);
}

#[test]
fn fixes_are_those_of_the_command_line_and_unsafe_ones_say_so() {
    let name = "my grün 100%/CMakeLists.txt";
    let unread = UNREAD.replace("list(", "list(#[[é😀]] ");
    let text = format!("\u{feff}{MODERN}set(x \"é😀\")\n{unread}").replace('\n', "\r\n");
    let sandbox = Sandbox::checkout(&[(name, &text)]);
    let mut editor = Editor::start(&sandbox);
    editor.open(name, &text);
    assert_eq!(editor.findings(name), ["4:22: unread-input"]);
    let [fix] = &editor.actions(name, 3, 22)[..] else { panic!() };
    assert_has(fix["title"].as_str().unwrap(), &["Unsafe fix"]);
    assert_eq!(fix["isPreferred"], false);
    let change = &fix["edit"]["documentChanges"][0];
    assert_eq!(change["textDocument"]["uri"], editor.uri(name));
    sandbox.run(&["--fix", "--verify=none", "--unsafe-fixes"]).exits(0);
    assert_eq!(edited(&text, &change["edits"]), sandbox.read(name));

    let version =
        editor.change(name, &format!("{MODERN}set(x 1) # cumigrate: ignore[legacy-target]\n"));
    let [fix] = &editor.actions(name, 2, 20)[..] else { panic!() };
    assert_eq!(fix["title"], "Fix unused-suppression: remove it");
    assert_eq!(fix["isPreferred"], true);
    assert_eq!(fix["edit"]["documentChanges"][0]["textDocument"]["version"], version);
}

#[test]
fn the_migration_is_one_edit_of_open_and_closed_files() {
    let top = LEGACY.replace("cuda_add_executable(demo demo.cu)", "add_subdirectory(\"süd ost\")");
    let below = "süd ost/CMakeLists.txt";
    let closed = "cuda_add_library(a a.cu) # é😀\r\nset(x 1)\r\ncuda_add_library(b b.cu)";
    let sandbox = Sandbox::checkout(&[(TOP, ""), (below, &format!("\u{feff}{closed}"))]);
    let before = sandbox.files();
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &top);
    let [action] = &editor.actions(TOP, 2, 3)[..] else { panic!() };
    assert_eq!(action["title"], "Migrate to first-class CUDA (not verified)");
    assert_eq!(action["edit"], Value::Null);
    let resolved = editor.request("codeAction/resolve", action);
    assert_eq!(sandbox.files(), before);

    sandbox.write(TOP, &top);
    sandbox.run(FIX).exits(0);
    let changes = resolved["result"]["edit"]["documentChanges"].as_array().unwrap();
    let [open, other] = &changes[..] else { panic!("{resolved:#}") };
    assert_eq!(edited(&top, &open["edits"]), sandbox.read(TOP));
    assert_eq!(format!("\u{feff}{}", edited(closed, &other["edits"])), sandbox.read(below));
    let path = |uri: &str| percent_decode_str(uri).decode_utf8().unwrap().into_owned();
    assert_eq!(path(other["textDocument"]["uri"].as_str().unwrap()), path(&editor.uri(below)));
    assert_eq!(other["textDocument"]["version"], Value::Null);
}

#[test]
fn a_plain_editor_gets_the_migration_by_a_command_or_the_reason_for_none() {
    let sandbox = Sandbox::checkout(&[(TOP, LEGACY)]);
    let mut editor = Editor::with(&sandbox, &json!({}));
    editor.open(TOP, LEGACY);
    let command = editor.actions(TOP, 0, 0)[0]["command"].clone();
    assert_eq!(editor.request("workspace/executeCommand", &command)["error"], Value::Null);
    let asked = editor.wait_for(|it| it["method"] == "workspace/applyEdit");
    let migrated = edited(LEGACY, &asked["params"]["edit"]["changes"][editor.uri(TOP)]);
    assert_has(&migrated, &["\nadd_executable(demo demo.cu)"]);

    editor.change(TOP, &format!("{LEGACY}add_subdirectory(absent)\n"));
    let refused = editor.request("workspace/executeCommand", &command);
    let why = refused["error"]["message"].as_str().unwrap();
    assert_has(why, &["refused", "CMakeLists.txt:5: ", "absent", "help: "]);
}

#[test]
fn a_hover_has_the_rule_and_what_findcuda_gives_nvcc() {
    let flags = "\
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_70,code=sm_70)
set(CUDA_NVCC_FLAGS \"${CUDA_NVCC_FLAGS};-lineinfo\")
foreach(gpu 75 80)
  set(CUDA_NVCC_FLAGS ${CUDA_NVCC_FLAGS} -gencode arch=compute_${gpu},code=sm_${gpu})
endforeach()
set(CUDA_NVCC_FLAGS --use_fast_math ${CUDA_NVCC_FLAGS})
string(APPEND CMAKE_CXX_FLAGS \" -ffast-math\")
add_definitions(-DTILE=16)
cuda_add_executable(demo demo.cu OPTIONS -DOWN)";
    let text = LEGACY.replace("cuda_add_executable(demo demo.cu)", flags);
    let sandbox = Sandbox::checkout(&[(TOP, "")]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &text);
    let rule = cumigrate_rules::rule("find-package-cuda").unwrap();
    assert_has(&editor.hover(TOP, 2, 3), &[&rule.summary, &rule.why, &rule.after]);
    assert_eq!(editor.hover(TOP, 1, 10), "");
    insta::assert_snapshot!(editor.hover(TOP, 11, 21).rsplit("---\n\n").next().unwrap());
}

#[test]
fn a_hover_tells_conditions_lines_and_what_is_not_known() {
    let top = "\
option(FAST \"\" OFF)
set(CMAKE_CUDA_ARCHITECTURES 80)
string(APPEND CMAKE_CUDA_FLAGS \" -lineinfo\")
string(APPEND CMAKE_CUDA_FLAGS \" -DEARLY\")
if(FAST)
  string(APPEND CMAKE_CUDA_FLAGS \" --use_fast_math\")
endif()
add_library(base INTERFACE)
target_compile_definitions(base INTERFACE SHARED_TILE=16 $<$<COMPILE_LANGUAGE:CXX>:EARLY>)
add_subdirectory(gpu)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE solver)
include(${SITE_FILE})
";
    let gpu = "\
add_library(solver STATIC solver.cu fft.cu odd.cu api.cpp)
target_link_libraries(solver PRIVATE base Other::other)
target_include_directories(solver PUBLIC include)
target_compile_options(solver PRIVATE $<$<CONFIG:Debug>:-G> -DFROM=$ENV{USER})
set_target_properties(solver PROPERTIES CUDA_STANDARD 17)
set_source_files_properties(odd.cu PROPERTIES COMPILE_OPTIONS --maxrregcount=32)
";
    let sandbox = Sandbox::checkout(&[("a b/gpu/CMakeLists.txt", gpu)]);
    let (mut editor, name) = (Editor::start(&sandbox), "a b/CMakeLists.txt");
    editor.open(name, &format!("{MODERN}{top}"));
    insta::assert_snapshot!(editor.hover(name, 13, 36));
    assert_has(&editor.hover(name, 13, 23), &["No source of `app` is seen to reach nvcc."]);
}

#[test]
fn a_hover_falls_back_on_the_defaults_of_too_many_options_and_says_so() {
    let options = (0..10).map(|it| format!("option(O{it} \"\" OFF)\n")).join("");
    let all = (0..10).map(|it| format!("${{O{it}}}")).join("");
    let target = format!(
        "if(O0)\nadd_library(a a.cu)\ntarget_compile_options(a PRIVATE -DX={all})\nendif()\n"
    );
    let sandbox = Sandbox::checkout(&[]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &format!("{MODERN}{options}{target}"));
    let value = format!("`-DX=ON{}` — CMakeLists.txt:15", "OFF".repeat(9));
    assert_has(&editor.hover(TOP, 13, 12), &["if `O0` is ON", &value, "too many configurations"]);
}

#[test]
fn nothing_is_offered_or_published_for_an_older_text() {
    let sandbox = Sandbox::checkout(&[(TOP, LEGACY)]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, LEGACY);
    let mut asked = Vec::new();
    for blank_lines in 0..30 {
        let version = editor.change(TOP, &format!("{MODERN}{}{UNREAD}", "\n".repeat(blank_lines)));
        let at = editor.at(TOP, 2 + u32::try_from(blank_lines).unwrap(), 14);
        asked.push((version, editor.ask("textDocument/codeAction", &at)));
    }
    assert_eq!(editor.findings(TOP), ["32:13: unread-input"]);
    for &(version, id) in &asked {
        let answer = editor.answer(id);
        let document = &answer["result"][0]["edit"]["documentChanges"][0]["textDocument"];
        assert!(answer["error"]["code"] == -32801 || document["version"] == version, "{answer:#}");
    }
    for published in editor.unread.iter().map(|it| &it["params"]) {
        let round = asked.iter().position(|it| published["version"] == it.0);
        let line = &published["diagnostics"][0]["range"]["start"]["line"];
        assert!(round.is_none_or(|round| *line == 2 + round), "{published:#}");
    }
}

#[test]
fn bad_input_does_not_end_the_server() {
    let sandbox = Sandbox::new(&[("app/CMakeLists.txt", LEGACY)]);
    let (mut editor, name) = (Editor::start(&sandbox), "app/CMakeLists.txt");
    editor.open(name, &format!("{LEGACY}if(\"é"));
    assert!(editor.findings(name).iter().any(|it| it.ends_with("syntax-error")));
    assert_eq!(editor.hover(name, 99, 99), "");
    editor.open("alone.cmake", "find_package(CUDA)\n");
    assert_eq!(editor.findings("alone.cmake"), ["1:1: find-package-cuda"]);
    editor.open("notes.txt", "((");
    assert_eq!(editor.findings("notes.txt"), [""; 0]);
    let untitled = json!({ "uri": "untitled:1", "languageId": "cmake", "version": 1, "text": "" });
    editor.notify("textDocument/didOpen", &json!({ "textDocument": untitled }));
    editor.notify("textDocument/didChange", &json!({ "textDocument": 3 }));
    assert_eq!(editor.hover("never-opened.cmake", 0, 0), "");
    assert_eq!(editor.request("textDocument/hover", &json!({}))["error"]["code"], -32602);
    assert_eq!(editor.request("textDocument/rename", &json!({}))["error"]["code"], -32601);
    editor.change(name, LEGACY);
    assert_eq!(editor.findings(name).len(), 2);
    editor.leave();
}

#[test]
fn a_malformed_message_gets_an_error_and_the_next_one_an_answer() {
    let sandbox = Sandbox::checkout(&[]);
    let mut editor = Editor::start(&sandbox);
    for (body, id, code) in [
        ("{oops", json!(null), -32700),
        ("[]", json!(null), -32600),
        (r#"{"id": "a"}"#, json!("a"), -32600),
        (r#"{"id": 1.5, "method": "shutdown"}"#, json!(1.5), -32600),
    ] {
        editor.send_bytes(body.as_bytes());
        let answer = editor.wait_for(|it| it["error"].is_object());
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{body}");
    }

    // Each of these is in a buffer, as wide as the editor counts it.
    for (letters, width) in
        [(&br"\ud83d"[..], 1), (br"\udE00\ud83d\ude00", 3), (br"\\ud83d", 6), (b"\xFC\xE2\x82", 3)]
    {
        let document = json!({ "uri": editor.uri(TOP), "languageId": "cmake", "version": 1,
            "text": "find_package(CUDA)\nset(#[[@]] CUDA_NVCC_FLAGS -G)\n" });
        let message =
            json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } });
        let text = message.to_string();
        let (before, after) = text.split_once('@').unwrap();
        editor.send_bytes(&[before.as_bytes(), letters, after.as_bytes()].concat());
        assert_eq!(editor.findings(TOP)[1], format!("2:{}: legacy-input", 11 + width));
    }
    editor.leave();
}

#[test]
fn the_server_can_be_left_at_each_stage_of_its_start() {
    let sandbox = Sandbox::new(&[]);
    let mut editor = Editor::uninitialized(&sandbox);
    assert_eq!(editor.request("shutdown", &Value::Null)["error"]["code"], -32002);
    editor.notify("exit", &Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));

    let mut editor = Editor::uninitialized(&sandbox);
    editor.request("initialize", &json!({}));
    editor.leave();
}

#[test]
fn an_address_may_have_letters_that_should_be_escaped() {
    let sandbox = Sandbox::checkout(&[]);
    let mut editor = Editor::start(&sandbox);
    let uri = format!("{}v[1]^ü/{TOP}", editor.uri(""));
    let document = json!({ "uri": uri, "languageId": "cmake", "version": 1, "text": LEGACY });
    editor.notify("textDocument/didOpen", &json!({ "textDocument": document }));
    let published = editor.wait_for(|it| it["params"]["diagnostics"][1].is_object());
    let path = |uri: &str| percent_decode_str(uri).decode_utf8().unwrap().into_owned();
    assert_eq!(path(published["params"]["uri"].as_str().unwrap()), path(&uri));
}

#[test]
#[cfg(unix)]
fn a_file_that_is_open_twice_has_the_findings_of_each_buffer() {
    let (real, linked) = ("real/CMakeLists.txt", "link/CMakeLists.txt");
    let sandbox = Sandbox::checkout(&[(real, "")]);
    std::os::unix::fs::symlink("real", sandbox.path("link")).unwrap();
    let mut editor = Editor::start(&sandbox);
    editor.open(linked, LEGACY);
    editor.open(real, &format!("{MODERN}{UNREAD}"));
    assert_eq!(editor.findings(real), ["3:13: unread-input"]);
    assert_eq!(editor.findings(linked).len(), 2);
    editor.tell_about("textDocument/didClose", real);
    editor.change(linked, &format!("{MODERN}\n{UNREAD}"));
    assert_eq!(editor.findings(linked), ["4:13: unread-input"]);
}

#[test]
fn a_mistake_in_the_settings_is_shown_once() {
    let sandbox = Sandbox::checkout(&[("b/cumigrate.toml", "ignore = 3")]);
    let mut editor = Editor::start(&sandbox);
    let names = ["a/CMakeLists.txt", "b/CMakeLists.txt"];
    for name in names {
        editor.open(name, LEGACY);
    }
    for name in names.repeat(3) {
        editor.change(name, LEGACY);
        editor.findings(name);
    }
    assert_eq!(editor.number_of("window/showMessage"), 1);
}

#[test]
fn a_change_in_a_build_folder_counts_only_if_the_project_reads_the_file() {
    let sandbox = Sandbox::checkout(&[
        ("build/CMakeCache.txt", ""),
        ("build/cmake_install.cmake", ""),
        ("build/packages.cmake", "set(x 1)\n"),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &format!("{MODERN}include(build/packages.cmake)\n{UNREAD}"));
    assert_eq!(editor.findings(TOP), ["4:13: unread-input"]);
    editor.changed_on_disk("build/cmake_install.cmake");
    editor.findings(TOP);
    assert_eq!(editor.number_of("textDocument/publishDiagnostics"), 1);
    sandbox.write("build/packages.cmake", "find_package(CUDA)\n");
    editor.changed_on_disk("build/packages.cmake");
    assert_eq!(editor.findings(TOP), ["4:13: legacy-input"]);
}

#[test]
fn saving_and_opening_files_calls_off_no_migration_and_no_hover() {
    let sandbox = Sandbox::checkout(&[(TOP, LEGACY)]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, LEGACY);
    let action = editor.actions(TOP, 2, 3).remove(0);
    let migration = editor.ask("codeAction/resolve", &action);
    let hover = editor.ask("textDocument/hover", &editor.at(TOP, 3, 21));
    editor.tell_about("textDocument/didSave", TOP);
    editor.changed_on_disk(TOP);
    editor.open("other.cmake", "");
    assert_has(&editor.answer(migration).to_string(), &["add_executable(demo demo.cu)"]);
    assert_has(&editor.answer(hover).to_string(), &["What nvcc gets"]);
}

#[test]
fn a_hover_beside_the_typing_explains_the_finding_that_has_moved_there() {
    let sandbox = Sandbox::checkout(&[]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, LEGACY);
    editor.findings(TOP);
    editor.change(TOP, &format!("# é\n{LEGACY}"));
    assert_has(&editor.hover(TOP, 3, 3), &["**find-package-cuda**"]);
    editor.change(TOP, &format!("{MODERN}{UNREAD}"));
    assert_has(&editor.hover(TOP, 2, 14), &["**unread-input**"]);
}

#[test]
fn a_file_that_is_not_utf_8_is_edited_only_once_the_editor_has_read_it_rightly() {
    let (top, below) = (format!("{LEGACY}add_subdirectory(g)\n"), "g/CMakeLists.txt");
    let sandbox = Sandbox::checkout(&[(TOP, &top)]);
    sandbox.write(below, b"# gr\xFCn\ncuda_add_library(a a.cu)\n");
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, &top);
    let action = editor.actions(TOP, 2, 3).remove(0);
    let migrate = |editor: &mut Editor| editor.request("codeAction/resolve", &action).to_string();
    assert_has(&migrate(&mut editor), &["not UTF-8: g/CMakeLists.txt"]);
    let shown = editor.wait_for(|it| it["method"] == "window/showMessage");
    assert_has(&shown.to_string(), &["not UTF-8: g/CMakeLists.txt"]);
    editor.open(below, "# gr\u{FFFD}n\ncuda_add_library(a a.cu)\n");
    assert_has(&migrate(&mut editor), &["not UTF-8: g/CMakeLists.txt"]);
    editor.change(below, "# grün\ncuda_add_library(a a.cu)\n");
    assert_has(&migrate(&mut editor), &["\"add_library(a a.cu)"]);
}

#[test]
fn no_fix_is_offered_for_a_closed_file_that_has_changed_since_the_lint() {
    let old = "cmake_minimum_required(VERSION 3.24)\nproject(demo CXX)\nadd_subdirectory(g)\n";
    let (sandbox, below) = (Sandbox::checkout(&[(TOP, old)]), "g/CMakeLists.txt");
    let mut editor = Editor::start(&sandbox);
    editor.open(below, "add_library(a a.cu b.cpp)\n");
    let [fix] = &editor.actions(below, 0, 14)[..] else { panic!() };
    assert_eq!(fix["edit"]["documentChanges"][0]["textDocument"]["version"], Value::Null);
    sandbox.write(TOP, format!("# A new first line\n{old}"));
    assert_eq!(editor.actions(below, 0, 14), Vec::<Value>::new());
}

#[test]
fn a_hover_past_the_limits_of_the_model_still_lists_the_commands() {
    let options = (0..10).map(|it| format!("option(CUDA_{it} \"\" OFF)\n")).join("");
    let all = (0..10).map(|it| format!("${{CUDA_{it}}}")).join("");
    let top = format!(
        "{LEGACY}{options}\
set(CUDA_NVCC_FLAGS -overwritten)
set(CUDA_NVCC_FLAGS -lineinfo)
list(APPEND CUDA_NVCC_FLAGS -DX={all})
add_definitions(-DEARLY)
add_compile_options(-not-for-findcuda)
add_subdirectory(gpu)
list(APPEND CUDA_NVCC_FLAGS -too-late)
add_definitions(-too-late)
"
    );
    let gpu = "\
add_library(base INTERFACE)
target_compile_definitions(base INTERFACE SHARED)
cuda_add_library(a a.cu)
target_link_libraries(a base)
target_compile_definitions(demo PRIVATE OTHER)
";
    let sandbox = Sandbox::checkout(&[(TOP, &top)]);
    let (mut editor, name) = (Editor::start(&sandbox), "gpu/CMakeLists.txt");
    editor.open(name, gpu);
    insta::assert_snapshot!(editor.hover(name, 3, 22));
}

#[test]
fn an_interrupted_write_is_left_to_the_command_line() {
    let sandbox = Sandbox::checkout(&[
        (TOP, LEGACY),
        (".cumigrate-journal", &stored_sample("journal-1.txt")),
    ]);
    let before = sandbox.files();
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, LEGACY);
    assert_eq!(editor.findings(TOP).len(), 2);
    assert_eq!(sandbox.files(), before);
    sandbox.run(&[]).says("interrupted write");
}

#[test]
fn the_server_ends_when_its_editor_is_gone() {
    let sandbox = Sandbox::new(&[]);
    let mut editor = Editor::start(&sandbox);
    editor.open(TOP, LEGACY);
    drop(editor.server.stdin.take());
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
}

#[test]
#[ignore = "needs Neovim, which scripts/with-neovim brings"]
fn neovim_works_with_the_set_up_of_the_manual() {
    let manual = fs::read_to_string(checkout_file("docs/editors.md")).unwrap();
    let set_up = manual.split("```lua").nth(1).unwrap().split("```").next().unwrap();
    let top = "cmake_minimum_required(VERSION 3.10)\nproject(demo CXX)\nadd_subdirectory(gpu)\n";
    let files = [
        ("grün 1/CMakeLists.txt", top),
        ("grün 1/gpu/CMakeLists.txt", "\u{feff}cuda_add_library(a a.cu) # é😀\r\nset(x 1)\r\n"),
    ];
    let (sandbox, home) = (Sandbox::checkout(&files), Sandbox::new(&[("init.lua", set_up)]));
    let wait = |test: &str| {
        format!("lua assert(vim.wait({}, function() return {test} end))", PATIENCE.as_millis())
    };
    let has_finding = "vim.iter(vim.diagnostic.get(0)):any(function(it) return it.code == 'find-package-cuda' end)";
    let typing = [
        "call append(2, 'find_package(CUDA REQUIRED)') | 3",
        &wait(has_finding),
        "lua vim.lsp.buf.hover()",
        &wait("vim.b.lsp_floating_preview ~= nil"),
        "lua print(vim.fn.getbufline(vim.fn.winbufnr(vim.b.lsp_floating_preview), 1)[1])",
        "lua vim.lsp.buf.code_action({ apply = true })",
        &wait(&format!("not {has_finding}")),
        "wall | qall",
    ];
    let script = format!("try\n{}\ncatch\necho v:exception\ncquit\nendtry\n", typing.join("\n"));
    home.write("typing.vim", script);

    let program = PathBuf::from(env!("CARGO_BIN_EXE_cumigrate"));
    let others = env::split_paths(&env::var_os("PATH").unwrap()).collect_vec();
    let mut neovim = Command::new("nvim");
    neovim
        .env("PATH", env::join_paths([vec![program.with_file_name("")], others].concat()).unwrap());
    for kind in ["CACHE", "CONFIG", "DATA", "STATE"] {
        neovim.env(format!("XDG_{kind}_HOME"), home.path(kind));
    }
    neovim.args(["--headless", "-n", "-u"]).arg(home.path("init.lua"));
    neovim.arg(sandbox.path(files[0].0)).arg("-S").arg(home.path("typing.vim"));
    Run(neovim.output().expect("this test needs Neovim")).exits(0).says("**find-package-cuda**");

    let expected = Sandbox::checkout(&files);
    expected.write(files[0].0, top.replace("add_sub", "find_package(CUDA REQUIRED)\nadd_sub"));
    expected.run(FIX).exits(0);
    for (name, _) in files {
        assert_eq!(sandbox.read(name), expected.read(name));
    }
}
