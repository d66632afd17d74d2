//! `cuda_select_nvcc_arch_flags` and `cuda_detect_installed_gpus`.

use std::collections::BTreeSet;

use cumigrate_model::{Meaning, Read, Site, Step, Symbol};
use cumigrate_rules::gpus::{self, Gpu};
use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use regex::regex;

use super::architectures::merge;
use crate::edit::{Lines, Rank};
use crate::facts::Facts;
use crate::given::gpus::{Wish, is_auto, wish, words};
use crate::plan::{Plan, Planned, command};
use crate::style::Accident;

/// CMake fills this from 3.24 on, with a message where it finds no GPU.
const NATIVE: &str = "CMAKE_CUDA_ARCHITECTURES_NATIVE";

/// Whether `CUDA_ARCHITECTURES` can hold all that a selection may give. `2.1(2.0)` it cannot.
pub(super) fn has_equivalent(facts: &Facts, site: Site) -> bool {
    match wish(facts, site) {
        Wish::Known(gpus) => gpus.iter().all(|gpu| gpu.number == gpu.source),
        Wish::Auto => true,
        Wish::Computed => {
            let mut items = facts.project.steps().iter().flat_map(|step| &step.items);
            !items.any(|item| regex!(r"\d\.\d\(\d").is_match(&item.value.outline()))
        }
    }
}

pub(super) fn may_detect(facts: &Facts, site: Site) -> bool {
    !matches!(wish(facts, site), Wish::Known(_))
}

/// `named` are the selections that now give architectures. The others still give flags.
pub(super) fn rewrite(facts: &Facts, named: &BTreeSet<Site>, plan: &mut Plan) -> Planned {
    if facts.keeps_module {
        return Ok(());
    }
    let steps = facts.project.steps().iter().unique_by(|step| step.site);
    let mut callers = Vec::new();
    for step in steps {
        let lines = match step.meaning {
            Meaning::LoadHelpers => Lines::new(),
            Meaning::Legacy(Role::DetectGpus) => detection(facts, step, plan),
            Meaning::Legacy(Role::SelectArchitectures) => {
                selection(facts, step, named.contains(&step.site), plan)
            }
            _ => continue,
        };
        let call = format!("{}(", function_name(facts));
        callers.extend(lines.iter().any(|line| line.starts_with(&call)).then_some(step.site));
        plan.editor.replace_command(step.site, lines);
    }
    define_function(facts, &callers, plan)
}

fn common() -> Vec<Gpu> {
    gpus::select("Common").unwrap_or_default()
}

fn as_architectures(gpus: &[Gpu]) -> Vec<String> {
    let kind = |gpu: &Gpu| if gpu.is_ptx { "virtual" } else { "real" };
    gpus.iter().map(|gpu| format!("{}-{}", gpu.number, kind(gpu))).collect()
}

fn detected_or_common(detected: String, common: String) -> Lines {
    vec![
        format!("if({NATIVE} MATCHES \"^[0-9]\")"),
        detected,
        "else()".to_owned(),
        "message(STATUS \"Found no GPU, or CMake is older than 3.24: building for common GPUs\")"
            .to_owned(),
        common,
        "endif()".to_owned(),
    ]
}

fn note_detection(facts: &Facts, step: &Step, is_default: bool, plan: &mut Plan) {
    if is_default {
        plan.cmake_needed = plan.cmake_needed.max(((3, 24), Some(step.site)));
    }
    let numbers =
        common().iter().filter(|gpu| !gpu.is_ptx).map(|gpu| gpus::dotted(gpu.number)).join(" ");
    let message = format!(
        "GPUs are now detected by CMake 3.24 or newer; without one, and for Common, the \
         architectures are {numbers}, which takes CUDA 11.1"
    );
    plan.note(facts, step.site, message);
}

fn detection(facts: &Facts, step: &Step, plan: &mut Plan) -> Lines {
    note_detection(facts, step, true, plan);
    let result = plan.editor.argument(step.site, 0);
    let spell = |gpu: &Gpu| gpus::dotted(gpu.number) + if gpu.is_ptx { "+PTX" } else { "" };
    let dotted = r#"";?([0-9]+)([0-9])[-a-z]*" " \\1.\\2""#;
    detected_or_common(
        format!(r#"string(REGEX REPLACE {dotted} {result} "${{{NATIVE}}}")"#),
        format!("set({result} {})", common().iter().map(spell).join(" ")),
    )
}

fn selection(facts: &Facts, step: &Step, is_named: bool, plan: &mut Plan) -> Lines {
    let site = step.site;
    let result = plan.editor.argument_for_quotes(site, 0);
    let needs_readable = redirect_readable(facts, site, &result, is_named, plan);
    if let Some(lines) =
        (is_named && !needs_readable).then(|| in_cmakes_words(facts, step, &result, plan)).flatten()
    {
        return lines;
    }
    let mut lines = match wish(facts, site) {
        Wish::Known(gpus) => return known(&gpus, &result, is_named, needs_readable),
        Wish::Auto => {
            let common = as_architectures(&common());
            let common = if is_named && !needs_readable { merge(&common) } else { common };
            detected_or_common(
                format!("set({result} ${{{NATIVE}}})"),
                format!("set({result} {})", common.join(" ")),
            )
        }
        Wish::Computed => {
            vec![format!("{}({})", function_name(facts), plan.editor.arguments(site).join(" "))]
        }
    };
    let mut given = words(facts, step);
    // Above its cache entry, a setting is empty at the first configure.
    given.pieces.retain(
        |piece| !matches!(piece.content.symbol(), Some(Symbol::Outside(name)) if facts.declares(name)),
    );
    let defaults = given.with_defaults(facts.logic).texts(step.when, facts.logic);
    let is_default = defaults.is_some_and(|texts| texts.iter().all(|(_, text)| is_auto(text)));
    note_detection(facts, step, is_default, plan);
    if needs_readable {
        lines.extend(as_readable(&result));
    }
    if !is_named {
        lines.extend(as_flags(&result, wish(facts, site) == Wish::Computed));
    }
    lines
}

/// For the modern style: `native` or `all-major` for FindCUDA's own words, also as a default.
fn in_cmakes_words(facts: &Facts, step: &Step, result: &str, plan: &mut Plan) -> Option<Lines> {
    let given = words(facts, step);
    let default = given.with_defaults(facts.logic).text()?;
    let word = match default.as_str() {
        "Common" | "All" => "all-major",
        _ => is_auto(&default).then_some("native")?,
    };
    let entry = match given.only_symbol() {
        Some(Symbol::Cache { name, default }) => {
            Some((name, default.pieces.iter().exactly_one().ok()?.origin?))
        }
        _ => given.text().map(|_| None)?,
    };
    let change = match entry {
        Some((name, _)) => {
            format!("{name} takes the words of CUDA_ARCHITECTURES, and is `{word}` by default")
        }
        None => format!("the architectures are `{word}`, in place of FindCUDA's selection"),
    };
    plan.drops(Accident::GpuSelection, facts, step.site, &change).then_some(())?;
    plan.cmake_needed = plan.cmake_needed.max(((3, 24), Some(step.site)));
    let value = entry.map_or(word.to_owned(), |(name, place)| {
        plan.editor.replace(place.file, place.span, word);
        format!("${{{name}}}")
    });
    Some(vec![format!("set({result} {value})")])
}

/// Lets messages read the result in place of its `_readable` form where they can, and says
/// whether that form is still needed.
fn redirect_readable(
    facts: &Facts,
    site: Site,
    result: &str,
    is_named: bool,
    plan: &mut Plan,
) -> bool {
    let readers = facts.project.visits(site).flat_map(|visit| &visit.writes);
    let readers = readers.flat_map(|write| facts.reads(&format!("{}_readable", write.name)));
    let readers = readers.collect_vec();
    let is_shown = |(step, read): &&(&Step, &Read)| {
        facts.project.name(step) == "message" && read.spelled.is_some()
    };
    // A message can show the architectures themselves.
    let shows_result = is_named && !result.contains('$') && readers.iter().all(is_shown);
    for (_, read) in readers.iter().filter(|_| shows_result) {
        read.spelled.inspect(|&span| plan.editor.replace(read.place.file, span, result));
    }
    !readers.is_empty() && !shows_result
}

/// Lines that turn a variable's architectures into its `_readable` form.
fn as_readable(result: &str) -> Lines {
    let readable = format!("{result}_readable");
    let replace = |from: &str, to: &str| {
        format!(r#"string(REGEX REPLACE "{from}" "{to}" {readable} "${{{readable}}}")"#)
    };
    // FindCUDA named all machine code first.
    vec![
        format!(r#"string(REGEX MATCHALL "[0-9()]+-real" {readable} "${{{result}}}")"#),
        format!("list(APPEND {readable} ${{{result}}})"),
        format!("list(REMOVE_DUPLICATES {readable})"),
        replace("([0-9]+)[(0-9)]*-real", r"sm_\\1"),
        replace("([0-9]+)-virtual", r"compute_\\1"),
        format!(r#"list(JOIN {readable} " " {readable})"#),
    ]
}

fn known(gpus: &[Gpu], result: &str, is_named: bool, needs_readable: bool) -> Lines {
    let words = if is_named {
        merge(&as_architectures(gpus))
    } else {
        gpus.iter().map(|gpu| format!("-gencode {}", gpu.gencode())).collect()
    };
    let readable = gpus.iter().filter_map(|gpu| Some(gpu.gencode().rsplit_once('=')?.1.to_owned()));
    let readable = format!("set({result}_readable \"{}\")", readable.collect_vec().join(" "));
    command("set", result, &words).into_iter().chain(needs_readable.then_some(readable)).collect()
}

/// Lines that turn a variable's architectures into the flags that FindCUDA gave.
pub(crate) fn as_flags(variable: &str, has_sources: bool) -> Lines {
    let forms = [
        (r"([0-9]+)\\(([0-9]+)\\)-real", r"compute_\\2,code=sm_\\1"),
        ("([0-9]+)-real", r"compute_\\1,code=sm_\\1"),
        ("([0-9]+)-virtual", r"compute_\\1,code=compute_\\1"),
    ];
    let line = |(from, to): &(&str, &str)| {
        format!(
            r#"string(REGEX REPLACE "{from}" "-gencode;arch={to}" {variable} "${{{variable}}}")"#
        )
    };
    forms[usize::from(!has_sources)..].iter().map(line).collect()
}

pub(crate) fn function_name(facts: &Facts) -> String {
    facts.unused_name("select_gpus")
}

fn define_function(facts: &Facts, callers: &[Site], plan: &mut Plan) -> Planned {
    let calls = callers.iter().flat_map(|&site| facts.project.visits(site));
    let by_home = calls.into_group_map_by(|step| facts.home(step));
    for (_, calls) in by_home.into_iter().sorted_by_key(|(home, _)| *home) {
        let Some(anchor) = facts.anchor(&calls) else {
            return facts.refuse(
                calls[0].site,
                "no one line comes before every visit to this",
                "no-common-line",
            );
        };
        plan.editor.insert_before(anchor.site, Rank::Functions, function(&function_name(facts)));
    }
    Ok(())
}

/// The function for words that only the configure knows, such as a builder's.
pub(crate) fn function(name: &str) -> Lines {
    let replace =
        |from: &str, to: &str| format!(r#"string(REPLACE "{from}" "{to}" gpus "${{gpus}}")"#);
    let mut lines = vec![
        "# Turns Auto, Common, All or a list such as \"Pascal 7.5+PTX\" into CUDA architectures."
            .to_owned(),
        format!("function({name} result)"),
        "set(gpus \"${ARGN}\")".to_owned(),
        "if(gpus MATCHES \"^(Auto)?$\")".to_owned(),
    ];
    lines.extend(detected_or_common(
        format!("set(gpus ${{{NATIVE}}})"),
        "set(gpus Common)".to_owned(),
    ));
    lines.push("endif()".to_owned());
    lines.extend(gpus::names().iter().map(|(name, numbers)| replace(name, numbers)));
    lines.extend([
        replace(".", ""),
        r#"string(REGEX REPLACE "([0-9]+)\\+PTX" "\\1 \\1-virtual" gpus "${gpus}")"#.to_owned(),
        r#"string(REGEX MATCHALL "[^ \t;]+" gpus "${gpus}")"#.to_owned(),
        r#"list(TRANSFORM gpus APPEND -real REGEX "[0-9)]$")"#.to_owned(),
        "list(REMOVE_DUPLICATES gpus)".to_owned(),
        "set(${result} ${gpus} PARENT_SCOPE)".to_owned(),
        "endfunction()".to_owned(),
    ]);
    lines
}
