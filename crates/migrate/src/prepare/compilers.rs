//! Choices of a compiler that stand in the way only by how or where they are written.

use cumigrate_model::{Destination, Place, Step, target_key};
use itertools::Itertools;
use regex::regex;

use crate::edit::Rank;
use crate::facts::Facts;
use crate::given::gpus::may_detect_gpus;
use crate::given::settings::{HOST_COMPILER, TOOLKIT_ROOT};
use crate::plan::Plan;

/// Removes a `CUDA_NVCC_EXECUTABLE` that names the toolkit's own nvcc.
pub(super) fn drop_default_nvcc(facts: &Facts, plan: &mut Plan) {
    for (step, write) in facts.writes("CUDA_NVCC_EXECUTABLE") {
        let root = facts.project.value_at(TOOLKIT_ROOT, step);
        let is_default = target_key(&write.value) == target_key(&root) + "/bin/nvcc";
        if is_default && facts.project.name(step) == "set" && facts.is_plain_statement(step) {
            plan.editor.remove_command(step.site);
        }
    }
}

/// Detecting GPUs now takes the language, which has to know its host compiler by then.
pub(super) fn choose_host_compiler_first(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    let Ok(&(choice, _)) = facts.writes(HOST_COMPILER).iter().exactly_one() else { return };
    let detection = project.steps().iter().find(|step| may_detect_gpus(facts, step));
    let Some(anchor) = detection.and_then(|detection| facts.anchor(&[detection, choice])) else {
        return;
    };
    let is_between = |step: &Step| (anchor.id..choice.id).contains(&step.id);
    let can_move = anchor.id < choice.id
        && (anchor.parent, anchor.when) == (choice.parent, choice.when)
        && project.name(choice) == "set"
        && !plan.editor.has_comment(choice.site)
        && !facts.reads(HOST_COMPILER).iter().any(|(reader, _)| is_between(reader))
        && !facts.compile_calls().any(|call| is_between(call.step))
        && choice.reads.iter().all(|read| project.value_at(&read.name, anchor) == read.value);
    if can_move {
        let line = format!("set({})", plan.editor.arguments(choice.site).join(" "));
        plan.editor.insert_before(anchor.site, Rank::Settings, vec![line]);
        plan.editor.remove_command(choice.site);
    }
}

const FLAGS: &str = "CUDA_NVCC_FLAGS";

/// A `-ccbin` as a write of the flags spells it.
struct HostFlag<'p> {
    write: &'p Step,
    /// The argument that has the option.
    position: usize,
    compiler: String,
    /// What is left of that argument, or `None` if the next one is the compiler.
    rest: Option<String>,
}

/// CMake tests nvcc before any flag is set, so a `-ccbin` that all calls get becomes the variable.
pub(super) fn take_host_compiler_from_flags(facts: &Facts, plan: &mut Plan) {
    let project = facts.project;
    let option = regex!("-ccbin|--compiler-bindir");
    let mentions = project.script_steps().filter(|step| {
        step.items.iter().any(|item| option.is_match(&item.value.outline()))
            && plan.editor.arguments(step.site).iter().any(|it| option.is_match(it))
            && project.name(step) != "message"
    });
    let flags: Option<Vec<_>> = mentions.map(|step| host_flag(plan, step)).collect();
    let Some(flags) = flags.filter(|flags| flags.iter().all(|it| can_move(facts, it))) else {
        return;
    };
    for flag in flags {
        let site = flag.write.site;
        remove_flag(facts, plan, &flag);
        if !flag.compiler.contains(HOST_COMPILER) {
            let line = format!("set({HOST_COMPILER} {})", flag.compiler);
            plan.editor.insert_before(site, Rank::Settings, vec![line]);
        } else if let Some(load) =
            project.loads().next().filter(|_| !facts.is_written(HOST_COMPILER))
        {
            let line = format!("set({HOST_COMPILER} \"${{CMAKE_C_COMPILER}}\" CACHE STRING \"\")");
            plan.editor.insert_before(load.site, Rank::Settings, vec![line]);
        }
    }
}

fn host_flag<'p>(plan: &Plan, write: &'p Step) -> Option<HostFlag<'p>> {
    let arguments = plan.editor.arguments(write.site);
    let option = regex!("-ccbin|--compiler-bindir");
    let position = arguments.iter().positions(|it| option.is_match(it)).exactly_one().ok()?;
    let argument = &arguments[position];
    if regex!(r#"^"?(-ccbin|--compiler-bindir)"?$"#).is_match(argument) {
        let compiler = arguments.get(position + 1).filter(|it| !it.contains([' ', ';', '\\']))?;
        return Some(HostFlag { write, position, compiler: compiler.clone(), rest: None });
    }
    let whole = regex!(r#"([ ;]*)(?:-ccbin|--compiler-bindir)[= ;]+([^\s;"\\]+)([ ;]*)"#);
    let found = whole.captures_iter(argument).exactly_one().ok()?;
    let gap = if found[3].is_empty() { "" } else { &found[1] };
    let rest = Some(whole.replace(argument, gap).into_owned());
    Some(HostFlag { write, position, compiler: found[2].to_owned(), rest })
}

/// Whether each call has the flag exactly where it would have the variable.
fn can_move(facts: &Facts, flag: &HostFlag) -> bool {
    let (project, logic, write) = (facts.project, facts.logic, flag.write);
    let span = project[write.site].arguments[flag.position].span;
    let is_from_flag = |origin: Place| origin.file == write.site.file && span.contains(origin.span);
    let keeps_it = |call: &&Step| {
        let flags = project.value_at(FLAGS, call);
        let pieces = flags.pieces.iter().filter(|piece| piece.origin.is_some_and(is_from_flag));
        let is_there = logic.any(pieces.map(|piece| piece.when));
        facts.is_seen_from(write, call) && logic.implies(logic.and(call.when, write.when), is_there)
    };
    let calls = facts.compile_steps().collect_vec();
    let is_own = flag.compiler.trim_matches('"') == format!("${{{HOST_COMPILER}}}");
    facts.modern.is_empty()
        && (is_own || !flag.compiler.contains(HOST_COMPILER))
        && facts.is_plain_statement(write)
        && write.writes.iter().all(|it| it.destination == Destination::Scope)
        && !write.writes.is_empty()
        && facts.anchor(&calls).is_some_and(|anchor| write.id < anchor.id)
        && calls.iter().all(keeps_it)
        && facts.writes(HOST_COMPILER).iter().all(|(choice, _)| choice.id < write.id)
        && facts.real_reads(HOST_COMPILER).all(|(reader, _)| reader.id <= write.id)
        && !project.steps().iter().any(|it| it.id < write.id && may_detect_gpus(facts, it))
}

fn remove_flag(facts: &Facts, plan: &mut Plan, flag: &HostFlag) {
    let (site, position) = (flag.write.site, flag.position);
    let name = &flag.write.writes[0].name;
    let is_idle = |argument: &str| {
        let text = argument.trim_matches(['"', ' ', ';']);
        text.is_empty() || text == "APPEND" || text == &**name || text == format!("${{{name}}}")
    };
    let taken = position..=position + usize::from(flag.rest.is_none());
    let arguments = plan.editor.arguments(site);
    let others = arguments.iter().enumerate().filter(|(at, _)| !taken.contains(at));
    let is_all_idle = others.map(|(_, it)| it).chain(&flag.rest).all(|it| is_idle(it));
    // An emptied set() may still clear what the variable held.
    let appends = flag.write.reads.iter().any(|read| read.name == *name);
    let is_first = facts.writes(name).first().is_some_and(|(first, _)| first.id == flag.write.id);
    match &flag.rest {
        _ if is_all_idle && (appends || is_first && **name == *FLAGS) => {
            plan.editor.remove_command(site);
        }
        Some(rest) if !rest.trim_matches('"').is_empty() => {
            plan.editor.replace_argument(site, position, rest);
        }
        _ => taken.for_each(|at| plan.editor.remove_argument(site, at)),
    }
}
