//! Decides whether the architectures can leave the flags, and works out what stands for them.

use std::collections::{BTreeMap, BTreeSet};

use cumigrate_model::{Condition, Destination, Place, Read, ReadForm, Site, Step, Value, Write};
use cumigrate_options::Flag;
use cumigrate_rules::inventory::{Module, Role};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::regex;

use super::architectures::{equivalent, has_architectures, is_retired, merge, when_named};
use super::options::Options;
use super::words::{WrittenFlag, WrittenWord, values};
use super::writes::{Order, SimpleWrite, simple_write};
use super::{home_grown, selection};
use crate::edit::Lines;
use crate::enabling::language::{ARCHITECTURES, Enabling, own_architecture_steps};
use crate::facts::{Call, CallSite, Facts, Format};
use crate::given::flags::{
    GENERAL, evaluated, flags_of, is_architecture, is_looked_into, is_opaque,
};
use crate::plan::Plan;

/// The flags of a whole project that were taken out, and what stands for them.
#[derive(Default)]
pub(super) struct Extraction {
    /// The lines that follow each write of the general flags.
    pub mirrors: BTreeMap<Site, Lines>,
    /// Variables of the project's that held only architecture flags, and now hold architectures.
    pub helpers: BTreeMap<Site, Lines>,
    /// The calls of `cuda_select_nvcc_arch_flags` that now give architectures.
    pub selections: BTreeSet<Site>,
    pub properties: Vec<(Site, String)>,
    /// The starts of the words that went.
    pub taken: BTreeSet<(Site, usize)>,
    /// Whether they left the general variable. They stay where no call gets any from it.
    pub covers_variable: bool,
    /// Writes that append to a list which may not exist yet.
    pub uncertain: Vec<Site>,
}

impl Extraction {
    pub fn has_taken(&self, site: Site, flag: &Flag<WrittenWord>) -> bool {
        self.taken.contains(&(site, flag.words[0].start))
    }

    /// The statement before which the list has to be emptied of CMake's default.
    pub fn start<'p>(&self, facts: &Facts<'p>) -> Option<&'p Step> {
        let visits = self.mirrors.keys().flat_map(|&site| facts.project.visits(site));
        facts.anchor(&visits.collect_vec())
    }
}

/// Where a value holds architecture flags.
fn presence(facts: &Facts, value: &Value, step: &Step) -> Condition {
    facts.logic.given(when_named(facts, &evaluated(facts, value, step)), step.when)
}

/// Whether the variable holds architectures at these steps, if that is the same for all.
fn is_present(facts: &Facts, name: &str, steps: &[&Step]) -> Option<bool> {
    match steps
        .iter()
        .map(|step| presence(facts, &facts.value_at(name, step), step))
        .all_equal_value()
    {
        Ok(Condition::ALWAYS) => Some(true),
        Ok(Condition::NEVER) => Some(false),
        _ => None,
    }
}

/// Whether a call's flags hold what the model of the build cannot weigh against a list.
fn is_beyond_the_model(facts: &Facts, call: &Call) -> bool {
    let flags = flags_of(facts, call, None);
    let any = when_named(facts, &flags);
    // Unknown flags may hold an `-arch` that overrides a written one, or the only architectures.
    let may_be_overridden =
        flags.iter().any(|flag| flag.is("--gpu-architecture")) || any == Condition::NEVER;
    let is_opaque_by_config =
        facts.configs.iter().any(|it| flags_of(facts, call, Some(it)).iter().any(is_opaque));
    let in_module = || {
        let options = facts.value_at(home_grown::OPTIONS, call.step);
        evaluated(facts, &options, call.step).iter().any(is_architecture)
    };
    may_be_overridden && (flags.iter().any(is_opaque) || is_opaque_by_config)
        || facts.module == Module::HomeGrown && in_module()
        || call.format == Some(Format::Cubin)
}

/// Whether it is plain without the model that a list can say what a call's flags say.
fn has_equivalent(facts: &Facts, call: &Call) -> bool {
    let flags = flags_of(facts, call, None);
    let single = flags.iter().filter(|flag| flag.is("--gpu-architecture"));
    // Of several `-arch` only the last counts, so one may be there to be overridden.
    let may_override = single
        .tuple_combinations()
        .any(|(a, b)| facts.logic.overlap(a.words[0].when, b.words[0].when));
    let by_config =
        facts.configs.iter().any(|it| flags_of(facts, call, Some(it)).iter().any(is_architecture));
    let may_have_only_unknown = !has_architectures(facts, call) && flags.iter().any(is_opaque);
    !may_override && !by_config && !may_have_only_unknown
}

/// How far an extraction goes.
#[derive(Clone, Copy)]
pub(super) enum Reach<'e, 'p> {
    /// Only as far as is safe where the model cannot judge it.
    Certain(&'e Enabling<'p>),
    Judged,
}

/// Takes the architectures out of all flags, or of none. Each write sets CMake's variable.
pub(super) fn extract<'p>(
    facts: &Facts<'p>,
    plan: &Plan,
    writes: Option<&[SimpleWrite<'p>]>,
    reach: Reach<'_, 'p>,
) -> Option<Extraction> {
    let mut extractor = Extractor::new(facts, plan, reach)?;
    let lists = extractor.take_from_general(writes)?;
    extractor.found.mirrors = extractor.lines(ARCHITECTURES, &lists);
    for options in Options::all(facts, plan) {
        let entries = extractor.take_from_options(&options)?;
        extractor.give_to_target(options.site, entries)?;
    }
    extractor.finish()
}

/// Whether the general flags at a step come in part from a project around its own.
fn inherits(facts: &Facts, step: &Step) -> bool {
    let writers = facts.project.variable(GENERAL, step.moment, step.when).writers;
    writers.iter().map(|&(writer, _)| &facts.project[writer]).any(|writer| {
        writer.role().is_none()
            && !writer.writes.is_empty()
            && facts.home(writer) != facts.home(step)
    })
}

/// The architectures that one write gives.
pub(super) struct List<'w, 'p> {
    pub write: &'w SimpleWrite<'p>,
    /// Whether it begins the variable, and does not add to it.
    pub starts: bool,
    pub entries: Vec<String>,
}

pub(super) struct Extractor<'f, 'p> {
    facts: &'f Facts<'p>,
    plan: &'f Plan<'f>,
    reach: Reach<'f, 'p>,
    pub found: Extraction,
    converted: Vec<String>,
    /// The references that now read a list of architectures.
    consumed: Vec<Place>,
}

impl<'f, 'p> Extractor<'f, 'p> {
    pub fn new(facts: &'f Facts<'p>, plan: &'f Plan<'f>, reach: Reach<'f, 'p>) -> Option<Self> {
        let (found, converted, consumed) = Default::default();
        let extractor = Self { facts, plan, reach, found, converted, consumed };
        let fits = |call: &Call| {
            !is_beyond_the_model(facts, call)
                && (extractor.is_judged() || has_equivalent(facts, call))
        };
        (own_architecture_steps(facts).is_empty() && facts.compile_calls().all(fits))
            .then_some(extractor)
    }

    fn is_judged(&self) -> bool {
        matches!(self.reach, Reach::Judged)
    }

    /// What each write of the general variable gives. They stay where no call gets any from it.
    pub fn take_from_general<'w>(
        &mut self,
        writes: Option<&'w [SimpleWrite<'p>]>,
    ) -> Option<Vec<List<'w, 'p>>> {
        let (facts, mut lists) = (self.facts, Vec::new());
        if facts.compile_steps().all(|step| is_present(facts, GENERAL, &[step]) == Some(false)) {
            return Some(lists);
        }
        if !self.is_judged() && (facts.is_mixed() || is_looked_into(facts, GENERAL)) {
            return None;
        }
        self.found.covers_variable = true;
        for write in writes? {
            let entries = self.take(write.site, &write.flags)?;
            // Set before the language is enabled, one that nvcc lacks stops the configure.
            if let Reach::Certain(enabling) = self.reach
                && entries.iter().any(|entry| is_retired(entry))
                && write.steps.iter().any(|step| enabling.comes_after(facts, step))
            {
                return None;
            }
            let present = is_present(facts, GENERAL, &write.steps);
            if entries.is_empty() {
                // Nothing could say that the list is to become CMake's default again.
                (write.appends || present == Some(false)).then_some(())?;
                continue;
            }
            let repeats = write.steps.iter().any(|step| facts.may_repeat(step));
            let starts = !write.appends || present == Some(false) && !repeats;
            // Configured alone, a subproject would append to CMake's default.
            if !starts && write.steps.iter().any(|step| inherits(facts, step)) {
                return None;
            }
            if !starts && present != Some(true) {
                self.found.uncertain.push(write.site);
            }
            lists.push(List { write, starts, entries });
        }
        Some(lists)
    }

    /// The architectures among a call's `OPTIONS`.
    pub fn take_from_options(&mut self, options: &Options) -> Option<Vec<String>> {
        let (facts, site) = (self.facts, options.site);
        let Some(sections) = &options.sections else {
            let has_none = |call: &Call| {
                call.options.iter().all(|(_, option)| {
                    presence(facts, &option.value, call.step) == Condition::NEVER
                })
            };
            return site.calls.iter().all(has_none).then(Vec::new);
        };
        let general = sections.iter().filter(|(config, _)| config.is_none());
        self.take(site.site, &general.flat_map(|(_, flags)| flags.clone()).collect_vec())
    }

    pub fn give_to_target(&mut self, site: &CallSite, mut entries: Vec<String>) -> Option<()> {
        let facts = self.facts;
        if entries.is_empty() {
            return Some(());
        }
        let has_own = |call: &Call| {
            let given = call.options.iter().map(|(_, option)| *option);
            presence(facts, &Value::from_items(given, facts.logic), call.step) == Condition::ALWAYS
        };
        match is_present(facts, GENERAL, &site.steps().collect_vec()) {
            Some(true) => entries.insert(0, format!("${{{ARCHITECTURES}}}")),
            Some(false) if site.calls.iter().all(has_own) => {}
            _ => self.is_judged().then_some(())?,
        }
        self.found.properties.push((site.site, entries.join(";")));
        Some(())
    }

    /// The architectures among some flags; `None` if one of them has no equivalent.
    fn take(&mut self, site: Site, flags: &[Flag<WrittenWord>]) -> Option<Vec<String>> {
        let mut list = Vec::new();
        let mut flags = flags.iter().peekable();
        while let Some(flag) = flags.next() {
            if flag.is_reference() {
                let reference = flag.words[0].references[0];
                if values(self.facts, site, reference)
                    .iter()
                    .all(|(step, value)| presence(self.facts, value, step) == Condition::NEVER)
                {
                    continue;
                }
                self.convert_helper(site, reference)?;
                list.push(flag.words[0].source.clone());
            } else if is_architecture(flag) {
                let shape = flag.shape(self.facts, site);
                let repeats =
                    self.facts.project.visits(site).any(|step| self.facts.is_in_loop(step));
                let overrides_itself = repeats
                    && flag.is("--gpu-architecture")
                    && self.facts.sites.iter().all(|call| call.site != site);
                let is_doubtful = shape.needs_splitting || overrides_itself;
                (!shape.may_be_list && (self.is_judged() || !is_doubtful)).then_some(())?;
                let code =
                    flags.next_if(|next| flag.is("--gpu-architecture") && next.is("--gpu-code"));
                self.found.taken.extend(code.map(|code| (site, code.words[0].start)));
                list.extend(equivalent(flag, code)?);
            } else {
                continue;
            }
            self.found.taken.insert((site, flag.words[0].start));
        }
        Some(merge(&list))
    }

    fn convert_helper(&mut self, site: Site, reference: Span) -> Option<()> {
        let facts = self.facts;
        let read = facts
            .project
            .visits(site)
            .flat_map(|step| &step.reads)
            .find(|read| read.place.span == reference)?;
        read.spelled.filter(|_| read.form == ReadForm::Reference)?;
        self.convert_variable(read)
    }

    /// Has a variable of the project's hold architectures, where it held their flags.
    fn convert_variable(&mut self, read: &Read) -> Option<()> {
        let (facts, name) = (self.facts, read.name.to_string());
        facts.is_written(&name).then(|| self.consumed.push(read.place))?;
        if self.converted.contains(&name) {
            return Some(());
        }
        self.converted.push(name.clone());
        let order = if self.is_judged() { Order::Judged } else { Order::Kept };
        let mut writes = Vec::new();
        for &(step, write) in facts.writes(&name).iter().unique_by(|(step, _)| step.site) {
            if step.role() == Some(Role::SelectArchitectures) {
                selection::has_equivalent(facts, step.site).then_some(())?;
                self.found.selections.insert(step.site);
            } else if let Some(write) = simple_write(facts, &self.plan.editor, (step, write), order)
            {
                writes.push(write);
            } else {
                self.follow_copy(step, write)?;
            }
        }
        let mut lists = Vec::new();
        for write in &writes {
            let entries = self.take(write.site, &write.flags)?;
            // A reference without architectures goes, and the model finds out if it had other flags.
            let is_gone = |flag: &Flag<WrittenWord>| self.found.has_taken(write.site, flag);
            if !write
                .flags
                .iter()
                .all(|flag| is_gone(flag) || self.is_judged() && flag.is_reference())
            {
                return None;
            }
            if !entries.is_empty() {
                lists.push(List { write, starts: !write.appends, entries });
            }
        }
        let lines = self.lines(&name, &lists);
        self.found.helpers.extend(lines);
        Some(())
    }

    /// A write that only hands flags on, or drops their repeats, does the same with architectures.
    fn follow_copy(&mut self, step: &Step, write: &Write) -> Option<()> {
        let facts = self.facts;
        let written = self.plan.editor.arguments(step.site).join(" ");
        let is_copy = facts.only_passes_on(step) && !regex!("compute_|sm_").is_match(&written);
        (self.is_judged() && is_copy && write.destination != Destination::CacheDefault)
            .then_some(())?;
        let mut carriers =
            step.reads.iter().filter(|it| presence(facts, &it.value, step) != Condition::NEVER);
        carriers.try_for_each(|read| self.convert_variable(read))
    }

    /// Whether a write holds only architectures, and directly follows another.
    fn continues(&self, write: &SimpleWrite, previous: &SimpleWrite) -> bool {
        write.directly_follows(previous, self.facts, &self.plan.editor)
            && write.flags.iter().all(|flag| self.found.has_taken(write.site, flag))
    }

    /// The lines for each write. Those that continue another add to its list.
    pub fn lines(&self, name: &str, lists: &[List]) -> BTreeMap<Site, Lines> {
        let runs = lists.chunk_by(|previous, next| self.continues(next.write, previous.write));
        let lines = runs.flat_map(|run| {
            let entries = merge(&run.iter().flat_map(|list| list.entries.clone()).collect_vec());
            let verb = if run[0].starts { "set(" } else { "list(APPEND " };
            let first = (run[0].write.site, vec![format!("{verb}{name} {})", entries.join(" "))]);
            run[1..].iter().map(|list| (list.write.site, Lines::new())).chain([first])
        });
        lines.collect()
    }

    fn finish(self) -> Option<Extraction> {
        let facts = self.facts;
        let is_accounted_for = |(step, read): (&Step, &Read)| {
            self.consumed.contains(&read.place) || facts.project.name(step) == "message"
        };
        let may_have_none = facts.compile_calls().any(|call| !has_architectures(facts, call));
        let starts_empty = !self.found.uncertain.is_empty();
        let is_plain =
            self.converted.iter().all(|name| facts.real_reads(name).all(is_accounted_for))
                && !(may_have_none && (starts_empty || !facts.modern.is_empty()));
        let is_sound =
            (is_plain || self.is_judged()) && (!starts_empty || self.found.start(facts).is_some());
        is_sound.then_some(self.found)
    }
}
