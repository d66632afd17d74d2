//! Cubin and fatbin files for a CMake that has no rule for them.

use cumigrate_model::{Condition, Step, Value};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;

use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format};
use crate::given::arguments::options_position;
use crate::given::flags::GENERAL;
use crate::given::settings::HOST_COMPILER;
use crate::includes::NVCC_ONLY;
use crate::objects::{OUTPUT_FOLDER, old_prefix, written_sources};
use crate::plan::Plan;

/// Writes the custom command that FindCUDA would have made.
pub(super) fn run_nvcc_directly(facts: &Facts, plan: &mut Plan) {
    if facts.allowed_cmake.is_none_or(|allowed| allowed >= Format::FIRST_WITH_RULES) {
        return;
    }
    let fits = |site: &&CallSite| {
        matches!(site.role, Role::CompileCubin | Role::CompileFatbin)
            && site.steps().all(|step| facts.value_at(OUTPUT_FOLDER, step).is_empty())
            && site.calls.iter().flat_map(|call| &call.options).all(|(config, _)| config.is_none())
            && site.steps().all(|step| has_simple_flags(facts, step))
    };
    for site in facts.compiling().filter(fits) {
        let lines = [options(facts, site, plan), commands(facts, site, plan)].concat();
        plan.editor.replace_command(site.site, lines);
    }
}

/// Splitting the flags would drop their quotes, and the command has none for one build type.
fn has_simple_flags(facts: &Facts, call: &Step) -> bool {
    let flags = facts.value_at(GENERAL, call);
    let values = call.items.iter().map(|item| &item.value).chain([&flags]);
    let mut variables = facts.configs.iter().map(|it| format!("{GENERAL}_{}", it.to_uppercase()));
    values.map(Value::outline).all(|text| !text.contains(['"', '\'', '\\']))
        && variables.all(|name| facts.value_at(&name, call).is_empty())
}

const OPTIONS: &str = "nvcc_options";

/// The lines that gather nvcc's options, as they stand at the call.
fn options(facts: &Facts, site: &CallSite, plan: &Plan) -> Lines {
    let [options, macros, folders] =
        [OPTIONS, "nvcc_macros", "nvcc_folders"].map(|name| facts.unused_name(name));
    let is_set =
        |name: &str| site.steps().any(|step: &Step| !facts.value_at(name, step).is_empty());
    let reference = |name: &str| is_set(name).then(|| format!("${{{name}}}"));
    let count = facts.project[site.site].arguments.len();
    let own = options_position(facts, site).map_or(count, |at| at + 1)..count;
    let own = own.map(|at| plan.editor.argument_for_quotes(site.site, at));
    let flags = reference(GENERAL).into_iter().chain(own).join(" ");
    let mut lines = vec![
        format!("# CMake before 3.27 has no rule for {} files.", site.format().extension()),
        format!("string(REPLACE \";\" \" \" {options} \"{flags}\")"),
        format!("separate_arguments({options} UNIX_COMMAND \"${{{options}}}\")"),
        format!("get_directory_property({macros} COMPILE_DEFINITIONS)"),
        format!("get_directory_property({folders} INCLUDE_DIRECTORIES)"),
    ];
    if facts.enables_c() || facts.is_written(HOST_COMPILER) || facts.is_builders(HOST_COMPILER) {
        let test =
            format!("{HOST_COMPILER} AND NOT {options} MATCHES \"-ccbin|--compiler-bindir\"");
        let line = format!("list(APPEND {options} -ccbin ${{{HOST_COMPILER}}})");
        lines.extend(guarded(Some(&test), vec![line]));
    }
    // That is the one dialect which FindCUDA took from the C++ flags.
    let takes_dialect = |step: &Step| {
        facts.value_at("CMAKE_CXX_FLAGS", step).outline().contains("-std=c++11")
            && facts.switch("CUDA_PROPAGATE_HOST_FLAGS", true, step) != Condition::NEVER
    };
    if site.steps().any(takes_dialect) {
        let test = r#"CMAKE_CXX_FLAGS MATCHES "-std=c\\+\\+11""#;
        lines.extend(guarded(Some(test), vec![format!("list(APPEND {options} -std=c++11)")]));
    }
    lines.extend(facts.code.tests_macro("NVCC").then(|| format!("list(APPEND {macros} NVCC)")));
    lines.extend(reference(NVCC_ONLY).map(|own| format!("list(PREPEND {folders} {own})")));
    lines.push(format!("list(TRANSFORM {macros} PREPEND -D)"));
    lines.push(format!("list(TRANSFORM {folders} PREPEND -I)"));
    lines.push(format!("set({options} ${{{macros}}} ${{{options}}} ${{{folders}}})"));
    lines
}

fn commands(facts: &Facts, site: &CallSite, plan: &mut Plan) -> Lines {
    let [options, source, name, output, headers] =
        [OPTIONS, "source", "source_name", "output", "header_tracking"]
            .map(|it| facts.unused_name(it));
    let result = plan.editor.argument(site.site, 0);
    let format = if site.format() == Format::Cubin { "cubin" } else { "fatbin" };
    let (counting, prefix) = old_prefix(facts, site, plan);
    let path = format!("${{CMAKE_CURRENT_BINARY_DIR}}/{prefix}_generated_${{{name}}}.{format}");
    let body = vec![
        format!("get_filename_component({source} ${{{source}}} ABSOLUTE)"),
        format!("get_filename_component({name} ${{{source}}} NAME)"),
        format!("set({output} {path})"),
        format!("set({headers} IMPLICIT_DEPENDS CXX ${{{source}}})"),
        "if(POLICY CMP0116)".to_owned(),
        "cmake_policy(SET CMP0116 NEW)".to_owned(),
        format!("set({headers} DEPFILE ${{{output}}}.d)"),
        "endif()".to_owned(),
        format!(
            "add_custom_command(OUTPUT ${{{output}}}\n\
             COMMAND ${{CUDA_NVCC_EXECUTABLE}} -{format} ${{{options}}} -MD -MF ${{{output}}}.d -o ${{{output}}} ${{{source}}}\n\
             DEPENDS ${{{source}}} ${{{headers}}}\nVERBATIM)"
        ),
        format!("list(APPEND {result} ${{{output}}})"),
    ];
    let has_others = site.calls.iter().any(|call| {
        call.has_unknown_sources
            || !call.sources.iter().all(|it| facts.may_be_cu_file(call.step, it))
    });
    let body =
        guarded(has_others.then(|| format!("{source} MATCHES \"\\\\.cu$\"")).as_deref(), body);
    let sources = written_sources(facts, site, plan).join(" ");
    let head = vec![format!("set({result})"), format!("foreach({source} {sources})")];
    [counting, head, body, vec!["endforeach()".to_owned()]].concat()
}
