//! Repeats for nvcc what each write of the C++ flags gives, right below that write.

use cumigrate_model::{Step, Symbol};
use itertools::Itertools;
use regex::regex;

use super::dialect::{self, PROPERTY};
use super::host::{HostFlags, at_site, may_come_from_outside};
use super::in_place::{can_be_global, may_meet_old_cmake};
use super::words::{WrittenWord, values};
use super::writes::{Order, SimpleWrite, simple_write};
use crate::edit::{Lines, Rank};
use crate::facts::{CallSite, Facts, Format};
use crate::given::host_flags::variable;
use crate::given::settings::PROPAGATE;
use crate::placer::Placer;
use crate::plan::candidates::Candidate;
use crate::plan::{Plan, for_nvcc};

/// With more lines than this, handing the variable on is easier to keep up.
const MOST_LINES: usize = 8;

/// The writes that some call may have seen, if all are simple and nothing else fills the variable.
fn contributing<'p>(
    facts: &Facts<'p>,
    plan: &Plan,
    config: Option<&str>,
) -> Option<Vec<SimpleWrite<'p>>> {
    let name = variable(config);
    let objects = facts.compiling().filter(|site| site.format() == Format::Object);
    let calls = objects.flat_map(CallSite::steps).collect_vec();
    let propagates = PROPAGATE.state(facts, calls.iter().copied()) == Some(true);
    (propagates && !may_come_from_outside(facts, &name)).then_some(())?;
    let is_seen = |step: &'p Step| {
        calls.iter().any(|call| {
            step.id < call.id
                && facts.project.is_within(call.directory, step.directory)
                && facts.logic.overlap(step.when, call.when)
        })
    };
    let is_handed_up = |step: &Step| step.has("PARENT_SCOPE") || step.has("CACHE");
    let writes = facts.writes(&name).iter().filter(|(step, _)| is_seen(step) || is_handed_up(step));
    let writes = writes.unique_by(|(step, _)| step.site);
    writes.map(|&write| simple_write(facts, &plan.editor, write, Order::Judged)).collect()
}

fn words<'w>(write: &'w SimpleWrite) -> impl Iterator<Item = &'w WrittenWord> {
    write.flags.iter().flat_map(|flag| &flag.words)
}

fn year_in(word: &WrittenWord) -> Option<&str> {
    dialect::year(word.source.trim_start_matches('-').strip_prefix("std=")?)
        .filter(|it| !it.contains('$'))
}

/// Sets the CUDA standard below each `-std` of the C++ flags, and says whether it did.
pub(super) fn repeat_dialect(facts: &Facts, plan: &mut Plan) -> bool {
    let writes = contributing(facts, plan, None).filter(|_| !dialect::may_be_hidden(facts));
    let Some(writes) = writes.filter(|_| plan.offer(Candidate::DialectBeside)) else {
        return false;
    };
    for write in &writes {
        let Some(year) = words(write).filter_map(year_in).last() else { continue };
        let required = (year >= "20").then(|| format!("set(CMAKE_{PROPERTY}_REQUIRED ON)"));
        let lines = [format!("set(CMAKE_{PROPERTY} {year})")].into_iter().chain(required);
        plan.editor.insert_after(write.site, Rank::Language, lines.collect());
    }
    true
}

/// Hands one variable's flags to nvcc's host compiler, and says whether it did.
pub(super) fn repeat_flags<'p>(
    placer: &Placer<'_, 'p>,
    config: Option<&str>,
    plan: &mut Plan<'p>,
) -> bool {
    let facts = placer.facts;
    let writes = contributing(facts, plan, config).unwrap_or_default();
    let runs =
        writes.chunk_by(|previous, next| next.directly_follows(previous, facts, &plan.editor));
    let lines = runs.map(|run| Some((run[run.len() - 1].site, line_for(placer, run, config)?)));
    let Some(mut lines) = lines.collect::<Option<Vec<_>>>() else { return false };
    lines.retain(|(_, line)| !line.is_empty());
    let is_one_line_anyway =
        facts.compiling().map(|site| at_site(facts, site, config)).all_equal_value();
    let most =
        if matches!(is_one_line_anyway, Ok(HostFlags::Known { .. })) { 1 } else { MOST_LINES };
    let is_taken = !writes.is_empty()
        && lines.len() <= most
        && plan.offer(Candidate::HostFlagsBeside(config.map(str::to_owned)));
    for (site, line) in lines.into_iter().filter(|_| is_taken) {
        plan.editor.insert_after(site, Rank::Settings, line);
        plan.changes.push(
            "The C++ flags that reached nvcc's host compiler are repeated for it.".to_owned(),
        );
    }
    is_taken
}

/// The line for some writes in a row, or none if nvcc needs nothing of them.
fn line_for<'p>(
    placer: &Placer<'_, 'p>,
    run: &[SimpleWrite<'p>],
    config: Option<&str>,
) -> Option<Lines> {
    let mut options: Vec<String> = Vec::new();
    for write in run {
        for word in words(write) {
            let Some(option) = as_option(placer.facts, write, word, config)? else { continue };
            let is_list = |it: &str| it.starts_with("-Xcompiler=") && !it.contains(['$', '"']);
            if options.contains(&option) {
                continue;
            }
            match options.iter_mut().rfind(|it| it.starts_with("-X")) {
                Some(list) if is_list(list) && is_list(&option) => {
                    *list = option.replacen("-Xcompiler=", &format!("{list},"), 1);
                }
                _ => options.push(option),
            }
        }
    }
    let name = variable(config).replace("_CXX_", "_CUDA_");
    let replaces_defaults = config.is_some() && !run[0].appends;
    let is_global = run.iter().all(|write| can_be_global(placer, write));
    let line = match (replaces_defaults, is_global) {
        (true, false) => return None,
        (true, true) => format!("set({name} \"{}\")", options.join(" ")),
        _ if options.is_empty() => return Some(Lines::new()),
        (false, true) => format!("string(APPEND {name} \" {}\")", options.join(" ")),
        (false, false) if may_meet_old_cmake(placer.facts, &run[0]) => return None,
        (false, false) => {
            format!(
                "add_compile_options({})",
                for_nvcc(config, &options.join(";").replace("\\\"", ""))
            )
        }
    };
    Some(vec![line])
}

/// One word as an option of nvcc; `Some(None)` if it needs none, and `None` if there is no way.
#[expect(clippy::option_option, reason = "the outer one is for `?`")]
fn as_option<'p>(
    facts: &Facts<'p>,
    write: &SimpleWrite<'p>,
    word: &WrittenWord,
    config: Option<&str>,
) -> Option<Option<String>> {
    let text = word.source.as_str();
    let is_dialect = config.is_none() && year_in(word).is_some() && !text.contains("gnu++");
    if is_dialect || regex!(r"^-Wl,|^\$\{CMAKE_CXX_FLAGS\}$").is_match(text) {
        return Some(None);
    }
    // `-Xcompiler` splits at commas, which any flags of the builder's may hold.
    let is_tame = |symbol: &Symbol| {
        Facts::is_single_word(symbol)
            || !word.is_reference
            || matches!(symbol, Symbol::Outside(name) if regex!("^OpenMP_C(XX)?_FLAGS$").is_match(name))
    };
    let read = word.references.iter().flat_map(|&it| values(facts, write.site, it)).collect_vec();
    let is_plain = word.is_plain && !text.contains([',', '<', '>']);
    (is_plain && read.iter().all(|(_, value)| value.symbols().all(is_tame))).then_some(())?;
    // In a build type's flags, CMake's default level is nvcc's own, and beats one behind `-Xcompiler`.
    let is_nvccs = regex!(r"^-D.").is_match(text)
        || config.is_some() && write.appends && regex!("^-O[0-3]$").is_match(text);
    let has_blanks = read.iter().any(|(_, value)| value.outline().contains(' '));
    Some(Some(match (is_nvccs, has_blanks) {
        (true, false) => text.to_owned(),
        (_, true) => format!("-Xcompiler=\\\"{text}\\\""),
        (false, false) => format!("-Xcompiler={text}"),
    }))
}
