//! FindCUDA's private helpers, written with CMake's own commands.

use cumigrate_model::Step;
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::Facts;
use crate::plan::Plan;

pub(super) fn spell_out(facts: &Facts, plan: &mut Plan) {
    let helpers = facts.project.steps().iter().filter(|step| step.role() == Some(Role::Other));
    for step in helpers.unique_by(|step| step.site) {
        if let Some(lines) = equivalent(facts, plan, step) {
            plan.editor.replace_command(step.site, lines);
        }
    }
}

fn equivalent(facts: &Facts, plan: &Plan, step: &Step) -> Option<Lines> {
    let arguments = plan.editor.arguments(step.site);
    let lines = match (facts.project.name(step), arguments.as_slice()) {
        ("find_library_local_first" | "cuda_find_library_local_first", [result, names, help]) => {
            let names = names.trim_matches('"');
            vec![format!(
                "find_library({result} NAMES {names} HINTS ${{CUDAToolkit_LIBRARY_DIR}} DOC {help})"
            )]
        }
        ("cuda_find_library_local_first_with_path_ext", [result, names, help, folder]) => {
            let (names, folder) = (names.trim_matches('"'), folder.trim_matches('"'));
            vec![format!(
                "find_library({result} NAMES {names}\n\
                 HINTS ${{CUDA_TOOLKIT_TARGET_DIR}}/{folder} ${{CUDA_TOOLKIT_ROOT_DIR}}/{folder}\n\
                 PATH_SUFFIXES lib64 lib/x64 lib DOC {help})"
            )]
        }
        ("cuda_find_host_program", [_, ..]) => {
            vec![format!("find_program({})", arguments.join(" "))]
        }
        ("cuda_add_cuda_include_once", []) => {
            vec!["include_directories(${CUDA_INCLUDE_DIRS})".to_owned()]
        }
        ("cuda_get_sources_and_options", [sources, keywords, options, given @ ..]) => {
            let prefix = facts.unused_name("GIVEN");
            let parse = vec![
                format!("cmake_parse_arguments({prefix} \"\" \"\" OPTIONS {})", given.join(" ")),
                format!("set({options} ${{{prefix}_OPTIONS}})"),
            ];
            let unparsed = format!("${{{prefix}_UNPARSED_ARGUMENTS}}");
            [parse, super::keywords::split(&unparsed, keywords, sources)].concat()
        }
        ("cuda_build_shared_library", [result, given @ ..]) => {
            let given = given.iter().map(|argument| argument.trim_matches('"')).join(";");
            let untyped = format!("NOT \";{given};\" MATCHES \";(STATIC|SHARED|MODULE);\"");
            let choose = |kind: &str| format!("set({result} {kind})");
            let shared =
                guarded(Some(&format!("BUILD_SHARED_LIBS AND {untyped}")), vec![choose("SHARED")]);
            [vec![format!("set({result})")], shared].concat()
        }
        ("cuda_compile_base", [_, format, rest @ ..]) => {
            let suffix = match format.as_str() {
                "OBJ" => String::new(),
                "PTX" | "CUBIN" | "FATBIN" => format!("_{}", format.to_ascii_lowercase()),
                _ => return None,
            };
            vec![format!("cuda_compile{suffix}({})", rest.join(" "))]
        }
        _ => return None,
    };
    Some(lines)
}
