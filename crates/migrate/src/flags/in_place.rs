//! Each write of nvcc's flags gives them to nvcc itself, so that no variable has to carry them.

use cumigrate_model::{Step, Value};
use cumigrate_options::Flag;
use cumigrate_rules::inventory::Role;
use itertools::Itertools;
use regex::regex;

use super::forms::{Form, is_level, is_pasteable};
use super::layout::{as_command_line, lay_out};
use super::taken::Taken;
use super::variables::Variable;
use super::words::{WrittenFlag, WrittenWord, values};
use super::writes::SimpleWrite;
use crate::edit::Lines;
use crate::facts::{CallSite, Facts};
use crate::given::flags::{all_flags, evaluated, is_opaque};
use crate::placer::Placer;
use crate::plan::{Placement, Plan, for_nvcc};

/// Longer options keep the lines that they were written on.
const LONGEST_ROW: usize = 70;

/// Whether CMake's variable gives a write's flags to the calls that had them, and to no others.
pub(super) fn can_be_global<'p>(placer: &Placer<'_, 'p>, write: &SimpleWrite<'p>) -> bool {
    let facts = placer.facts;
    write.steps.iter().all(|step| {
        let mut calls = facts.compile_steps().take_while(|call| call.id < step.id);
        facts.is_at_file_scope(step)
            && !placer.enabling.comes_after(facts, step)
            && !calls.any(|call| {
                call.directory == step.directory && facts.logic.overlap(call.when, step.when)
            })
    })
}

/// Whether a write may be run by the old CMake of a build without CUDA, which rejects a test for it.
pub(super) fn may_meet_old_cmake(facts: &Facts, write: &SimpleWrite) -> bool {
    if !facts.keeps_old_cmake {
        return false;
    }
    let with_cuda = facts.any_of(&facts.compile_steps().collect_vec());
    write.steps.iter().any(|it| it.policies < (3, 12) && !facts.logic.implies(it.when, with_cuda))
}

impl<'p> Variable<'p> {
    /// Whether `form` keeps a variable or takes two commands for one, and the writes allow better.
    pub fn could_be_cleaner(&self, facts: &Facts<'p>, taken: &Taken, form: Form) -> bool {
        let writes = self.closed_writes(facts).map(<[_]>::iter);
        let Some(writes) = writes else { return self.may_prepend(facts) };
        let mut flags = writes.flat_map(|write| taken.remaining(write.site, &write.flags));
        flags.any(|flag| {
            form != Form::Global || self.config.is_none() && self.has_rival_level && is_level(flag)
        })
    }

    /// Whether the writes may be simple once their order is left to the model.
    fn may_prepend(&self, facts: &Facts) -> bool {
        self.writes.is_none() && self.is_closed(facts)
    }

    /// `is_replaced` says that CMake's variable for the build type is overwritten later.
    pub fn rewrite_in_place(
        &self,
        placer: &Placer<'_, 'p>,
        taken: &Taken,
        is_replaced: bool,
        plan: &mut Plan<'p>,
    ) -> Option<()> {
        let (facts, writes) = (placer.facts, self.writes.as_ref()?);
        let new = self.new_name(facts, Form::Global);
        self.rename(facts, &new, plan).ok()?;
        let cut = writes.iter().flat_map(|write| {
            let flags = taken.remaining(write.site, &write.flags).into_iter();
            flags.filter(|flag| needs_cutting(facts, write, flag)).map(|_| write.site.file)
        });
        // For several, it is shorter to keep one variable and cut that up.
        cut.collect_vec().iter().all_unique().then_some(())?;
        // As nvcc's own, such a level would beat an unknown one wherever that stands.
        let has_level = writes.iter().flat_map(|it| &it.flags).any(|it| host_level(it).is_some());
        let has_unknown = |call| all_flags(facts, call).iter().any(is_opaque);
        (!has_level || !facts.compile_calls().any(has_unknown)).then_some(())?;
        // CMake's variable comes before all options, so unknown ones could override its flags.
        let mut follows_unknown = false;
        for write in writes {
            let flags = taken.remaining(write.site, &write.flags);
            let has_rival = self.config.is_none() && self.has_rival_level;
            let fits = |flag: &&Flag<WrittenWord>| {
                is_pasteable(facts, write, flag)
                    && !(has_rival && (is_level(flag) || host_level(flag).is_some()))
            };
            let only_user = only_user(facts, write, writes).filter(|_| !flags.is_empty());
            let is_global = !is_replaced
                && !follows_unknown
                && flags.iter().all(fits)
                && can_be_global(placer, write);
            follows_unknown |= flags.iter().any(|flag| is_unknown(facts, write, flag));
            let is_reset =
                writes.iter().any(|later| !later.appends && later.steps[0].id > write.steps[0].id);
            let lines = if flags.is_empty() || is_global && !(is_reset && only_user.is_some()) {
                self.as_global(facts, plan, write, &new, &flags)
            } else {
                self.as_options(facts, plan, write, &flags, only_user)?
            };
            let comments = plan.editor.comments_missing_from(write.site, &lines);
            plan.editor
                .replace_command(write.site, [lines, comments, taken.mirrors(write)].concat());
        }
        plan.changes
            .push(format!("Each flag of `{}` now goes to nvcc where it is written.", self.name));
        Some(())
    }

    fn as_options(
        &self,
        facts: &Facts<'p>,
        plan: &mut Plan<'p>,
        write: &SimpleWrite<'p>,
        flags: &[&Flag<WrittenWord>],
        only_user: Option<&CallSite>,
    ) -> Option<Lines> {
        let (mut lines, mut parts) = (Lines::new(), Vec::new());
        for flag in flags {
            let option = option(facts, write, flag).or_else(|| {
                let (preparation, option) = cut_up(facts, write, flag)?;
                lines.extend(preparation);
                Some(option)
            });
            parts.push((flag.words[0].start, option?));
        }
        let (all, config) = (parts.iter().map(|(_, it)| it).join(";"), self.config.as_deref());
        if let Some(site) = only_user {
            plan.add_options(Placement::Target(site.site), Lines::new(), config, &all);
            return Some(lines);
        }
        if may_meet_old_cmake(facts, write) {
            return None;
        }
        let is_short = all.len() <= LONGEST_ROW;
        lines.push(if is_short && plan.editor.comments_in(write.site).next().is_none() {
            format!("add_compile_options({})", for_nvcc(config, &all))
        } else {
            let row = |row: &[&str]| for_nvcc(config, &row.join(";"));
            let line = lay_out(facts, &plan.editor, write, "add_compile_options(", &parts, row);
            line.replacen("( ", "(", 1)
        });
        Some(lines)
    }
}

/// What a flag that is one reference reads, at each visit.
fn referred<'p>(
    facts: &Facts<'p>,
    write: &SimpleWrite,
    flag: &Flag<WrittenWord>,
) -> Vec<(&'p Step, Value)> {
    let reference = flag.words[0].references.first().filter(|_| flag.is_reference());
    reference.map(|&it| values(facts, write.site, it)).unwrap_or_default()
}

fn is_unknown(facts: &Facts, write: &SimpleWrite, flag: &Flag<WrittenWord>) -> bool {
    let mut values = referred(facts, write, flag).into_iter();
    values.any(|(step, value)| evaluated(facts, &value, step).iter().any(is_opaque))
}

fn needs_cutting<'p>(facts: &Facts<'p>, write: &SimpleWrite<'p>, flag: &Flag<WrittenWord>) -> bool {
    !is_pasteable(facts, write, flag) && option(facts, write, flag).is_none()
}

/// For a variable that may hold a list, a command line or both: the lines that make it a command
/// line, and the option that gives that to nvcc.
fn cut_up(facts: &Facts, write: &SimpleWrite, flag: &Flag<WrittenWord>) -> Option<(Lines, String)> {
    let reference = &flag.words[0].source;
    let [name] = regex!(r"^\$(?:ENV)?\{(\w+)\}$").captures(reference)?.extract().1;
    let values = referred(facts, write, flag);
    let is_whole = |(step, value): &(&Step, Value)| {
        !evaluated(facts, value, step).last().is_some_and(Flag::lacks_value)
    };
    // CMake drops an option that is a repeat, and here that would be all of a round's flags.
    let is_once = write.steps.iter().all(|step| !facts.is_in_loop(step));
    (is_once && values.iter().all(is_whole)).then_some(())?;
    let text = facts.unused_name(&format!("{}_text", name.to_ascii_lowercase()));
    let values = values.into_iter().map(|(_, value)| value).collect_vec();
    Some((as_command_line(facts, &text, reference, &values), format!("SHELL:${{{text}}}")))
}

/// nvcc's own `-O` for the one behind `-Xcompiler`, which CMake's would beat.
fn host_level(flag: &Flag<WrittenWord>) -> Option<String> {
    flag.value
        .clone()
        .filter(|it| flag.is("--compiler-options") && regex!("^-O[0-3]$").is_match(it))
}

fn option<'p>(
    facts: &Facts<'p>,
    write: &SimpleWrite<'p>,
    flag: &Flag<WrittenWord>,
) -> Option<String> {
    // Whether CMake drops a repeat that matters from such a list is for the model to say.
    let as_list = || {
        let is_known = flag.is_reference()
            && referred(facts, write, flag).iter().all(|(_, value)| {
                value.symbols().all(Facts::is_single_word)
                    && !value.outline().contains([' ', '>', '"'])
            });
        let repeats = write.steps.iter().any(|step| facts.is_in_open_loop(step));
        (is_known && !repeats).then(|| flag.words[0].source.clone())
    };
    host_level(flag).or_else(|| flag.compile_option(facts, write.site)).or_else(as_list)
}

/// The one call that a write is for, if that has a target and follows on the same terms.
fn only_user<'f, 'p>(
    facts: &'f Facts<'p>,
    write: &SimpleWrite<'p>,
    all: &[SimpleWrite<'p>],
) -> Option<&'f CallSite<'p>> {
    let resets = all.iter().filter(|it| !it.appends).flat_map(|it| &it.steps).collect_vec();
    let sees_it = |call| {
        write.steps.iter().any(|step| {
            facts.is_seen_from(step, call)
                && facts.logic.overlap(step.when, call.when)
                && !resets.iter().any(|reset| step.id < reset.id && facts.dominates(reset, call))
        })
    };
    let user = facts.compiling().filter(|site| site.steps().any(sees_it)).exactly_one().ok()?;
    let has_others = facts.compiling().nth(1).is_some() || !facts.is_at_file_scope(write.steps[0]);
    let is_beside = write.steps.len() == user.calls.len()
        && write
            .steps
            .iter()
            .zip(user.steps())
            .all(|(it, call)| (it.parent, it.when) == (call.parent, call.when));
    let is_fit = user.role != Role::WrapCuda && !facts.is_mixed();
    Some(user).filter(|_| has_others && is_beside && is_fit)
}
