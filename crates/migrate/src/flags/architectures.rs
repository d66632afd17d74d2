//! `-arch` and `-gencode` flags become `CUDA_ARCHITECTURES`, real and virtual as before.

use std::collections::{BTreeMap, BTreeSet};

use cumigrate_model::{Condition, Site, Step, Value};
use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;

use super::options::Options;
use super::words::{Flag, Word, values};
use super::writes::{SimpleWrite, simple_writes};
use super::{GENERAL, evaluated, flags_of, is_opaque, selection};
use crate::edit::Lines;
use crate::facts::{Call, Facts, Format, pattern};
use crate::language::{ARCHITECTURES, own_architecture_steps};
use crate::plan::{Plan, Spot};
use crate::spread::Spread;

const PROPERTY: &str = "CUDA_ARCHITECTURES";

pub(super) fn is_architecture<W>(flag: &Flag<W>) -> bool {
    matches!(flag.long, Some("--gpu-architecture" | "--gpu-code" | "--generate-code"))
}

/// The flags of a whole project that were taken out, and what stands for them.
#[derive(Default)]
pub(super) struct Extraction {
    /// The lines that follow each write of the general flags.
    pub mirrors: BTreeMap<Site, Lines>,
    /// Variables of the project's that held only architecture flags, and now hold architectures.
    helpers: BTreeMap<Site, Lines>,
    /// The calls of `cuda_select_nvcc_arch_flags` that now give architectures.
    pub selections: BTreeSet<Site>,
    properties: Vec<(Site, String)>,
    /// The starts of the words that went.
    taken: BTreeSet<(Site, usize)>,
    /// Writes that append to a list which may not exist yet.
    uncertain: Vec<Site>,
}

impl Extraction {
    pub fn has_taken(&self, site: Site, flag: &Flag<Word>) -> bool {
        self.taken.contains(&(site, flag.words[0].start))
    }
}

/// Where a value holds architecture flags.
fn presence(facts: &Facts, value: &Value, step: &Step) -> Condition {
    let flags = evaluated(facts, value, step);
    facts.logic.given(
        facts
            .logic
            .any(flags.iter().filter(|flag| is_architecture(flag)).map(|flag| flag.words[0].when)),
        step.when,
    )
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

/// Whether a list of architectures can say what a call's flags say.
fn has_equivalent(facts: &Facts, call: &Call) -> bool {
    let flags = flags_of(facts, call, None);
    let single = flags.iter().filter(|flag| flag.is("--gpu-architecture")).collect_vec();
    let any = facts
        .logic
        .any(flags.iter().filter(|flag| is_architecture(flag)).map(|flag| flag.words[0].when));
    // Of several `-arch` only the last counts, so one may be there to be overridden.
    let may_override = single
        .iter()
        .tuple_combinations()
        .any(|(a, b)| facts.logic.overlap(a.words[0].when, b.words[0].when));
    let is_open = flags.iter().any(is_opaque)
        && (!single.is_empty() || !facts.logic.implies(call.step.when, any));
    let by_config = facts.configs.iter().any(|config| {
        flags_of(facts, call, Some(config))
            .iter()
            .any(|flag| is_architecture(flag) || is_opaque(flag) && any == Condition::NEVER)
    });
    let in_module = evaluated(facts, &facts.value_at("CUDA_OPTIONS", call.step), call.step)
        .iter()
        .any(is_architecture)
        && facts.module == Module::HomeGrown;
    !in_module && !may_override && !is_open && !by_config && call.format != Some(Format::Cubin)
}

/// Takes the architectures out of all flags, or of none.
pub(super) fn extract<'p>(
    spread: &Spread<'_, 'p>,
    plan: &Plan,
    writes: Option<&[SimpleWrite<'p>]>,
    options: &[Options],
) -> Option<Extraction> {
    let facts = spread.facts;
    if !own_architecture_steps(facts).is_empty()
        || !facts.compile_calls().all(|call| has_equivalent(facts, call))
    {
        return None;
    }
    let mut extractor = Extractor {
        facts,
        plan,
        found: Extraction::default(),
        converted: Vec::new(),
        consumed: Vec::new(),
    };
    let is_used =
        facts.compile_calls().any(|call| is_present(facts, GENERAL, &[call.step]) != Some(false));
    if is_used {
        if facts.is_mixed()
            || facts.real_reads(GENERAL).any(|(step, _)| facts.project.name(step) != "message")
        {
            return None;
        }
        let mut lists = Vec::new();
        for write in writes? {
            let list = extractor.take(write.site, &write.flags)?;
            // Set before the language is enabled, an architecture that nvcc lacks stops the configure.
            let is_retired = |name: &String| {
                name.split('-')
                    .next()
                    .and_then(|number| number.parse::<u32>().ok())
                    .is_some_and(|number| number < 50)
            };
            if list.iter().any(is_retired)
                && write.steps.iter().any(|step| spread.enabling.comes_after(facts, step))
            {
                return None;
            }
            let present = is_present(facts, GENERAL, &write.steps);
            if list.is_empty() {
                // Nothing could say that the list is to become CMake's default again.
                (write.appends || present == Some(false)).then_some(())?;
                continue;
            }
            let repeats = write.steps.iter().any(|step| facts.may_repeat(step));
            let starts = !write.appends || present == Some(false) && !repeats;
            // Configured alone, a subproject would append to CMake's default.
            let inherits = |step: &&'p Step| {
                facts.project.variable(GENERAL, step.moment, step.when).writers.iter().any(
                    |&(writer, _)| {
                        facts.project[writer].role().is_none()
                            && !facts.project[writer].writes.is_empty()
                            && facts.home(&facts.project[writer]) != facts.home(step)
                    },
                )
            };
            (starts || !write.steps.iter().any(inherits)).then_some(())?;
            if !starts && present != Some(true) {
                extractor.found.uncertain.push(write.site);
            }
            lists.push(List { write, starts, entries: list });
        }
        extractor.found.mirrors = extractor.lines(ARCHITECTURES, &lists);
    }
    for options in options {
        let steps = options.site.steps().collect_vec();
        let Some(general) = options.sections.as_ref().map(|sections| {
            sections
                .iter()
                .filter(|(config, _)| config.is_none())
                .flat_map(|(_, flags)| flags.clone())
                .collect_vec()
        }) else {
            let has_none = |call: &Call| {
                call.options.iter().all(|(_, option)| {
                    presence(facts, &option.value, call.step) == Condition::NEVER
                })
            };
            options.site.calls.iter().all(has_none).then_some(())?;
            continue;
        };
        let mut list = extractor.take(options.site.site, &general)?;
        if !list.is_empty() {
            let has_own = |call: &Call| {
                presence(
                    facts,
                    &Value::from_items(call.options.iter().map(|(_, option)| *option), facts.logic),
                    call.step,
                ) == Condition::ALWAYS
            };
            if is_present(facts, GENERAL, &steps)? {
                list.insert(0, format!("${{CMAKE_{PROPERTY}}}"));
            } else if !options.site.calls.iter().all(has_own) {
                return None;
            }
            extractor.found.properties.push((options.site.site, list.join(";")));
        }
    }
    extractor.finish()
}

/// The architectures that one write gives.
struct List<'w, 'p> {
    write: &'w SimpleWrite<'p>,
    /// Whether it begins the variable, and does not add to it.
    starts: bool,
    entries: Vec<String>,
}

struct Extractor<'f, 'p> {
    facts: &'f Facts<'p>,
    plan: &'f Plan<'f>,
    found: Extraction,
    converted: Vec<String>,
    /// The references that now read a list of architectures.
    consumed: Vec<cumigrate_model::Place>,
}

impl Extractor<'_, '_> {
    /// The architectures among some flags; `None` if one of them has no equivalent.
    fn take(&mut self, site: Site, flags: &[Flag<Word>]) -> Option<Vec<String>> {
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
                (!shape.may_be_list && !shape.needs_splitting && !overrides_itself).then_some(())?;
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

    fn convert_helper(&mut self, site: Site, reference: cumigrate_syntax::Span) -> Option<()> {
        let facts = self.facts;
        let read = facts
            .project
            .visits(site)
            .flat_map(|step| &step.reads)
            .find(|read| read.place.span == reference)?;
        read.spelled.filter(|_| {
            read.form == cumigrate_model::ReadForm::Reference
                && !facts.writes(&read.name).is_empty()
        })?;
        self.consumed.push(read.place);
        let name = read.name.to_string();
        if self.converted.contains(&name) {
            return Some(());
        }
        self.converted.push(name.clone());
        let writers = || facts.writes(&name).iter().map(|(step, _)| step);
        if writers().all(|step| step.role() == Some(Role::SelectArchitectures)) {
            self.found.selections.extend(writers().map(|step| step.site));
            return writers().all(|step| selection::has_equivalent(facts, step.site)).then_some(());
        }
        let writes = simple_writes(facts, &self.plan.editor, &name)?;
        let mut lists = Vec::new();
        for write in &writes {
            let entries = self.take(write.site, &write.flags)?;
            if !write.flags.iter().all(|flag| self.found.has_taken(write.site, flag)) {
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

    /// Whether a write holds only architectures, and directly follows another.
    fn continues(&self, write: &SimpleWrite, previous: &SimpleWrite) -> bool {
        let (project, site) = (self.facts.project, write.site);
        let gap = project[previous.site].span.end..project[site].span.start;
        write.appends
            && site == Site { command: previous.site.command + 1, ..previous.site }
            && project[site.file].bytes[gap].trim_ascii().is_empty()
            && !self.plan.editor.has_comment(site)
            && self.plan.editor.comments_in(site).next().is_none()
            && write.flags.iter().all(|flag| self.found.has_taken(site, flag))
    }

    /// The lines for each write. Those that continue another add to its list.
    fn lines(&self, name: &str, lists: &[List]) -> BTreeMap<Site, Lines> {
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
        let is_accounted_for = |(step, read): (&Step, &cumigrate_model::Read)| {
            self.consumed.contains(&read.place) || facts.project.name(step) == "message"
        };
        let may_have_none = facts.compile_calls().any(|call| !has_architectures(facts, call));
        let starts_empty = !self.found.uncertain.is_empty();
        let is_sound =
            self.converted.iter().all(|name| facts.real_reads(name).all(is_accounted_for))
                && !(may_have_none && (starts_empty || !facts.modern.is_empty()))
                && (!starts_empty || self.found.start(facts).is_some());
        is_sound.then_some(self.found)
    }
}

fn has_architectures(facts: &Facts, call: &Call) -> bool {
    let flags = flags_of(facts, call, None);
    facts.logic.implies(
        call.step.when,
        facts
            .logic
            .any(flags.iter().filter(|flag| is_architecture(flag)).map(|flag| flag.words[0].when)),
    )
}

impl Extraction {
    /// The statement before which the list has to be emptied of CMake's default.
    fn start<'p>(&self, facts: &Facts<'p>) -> Option<&'p Step> {
        facts
            .anchor(&self.mirrors.keys().flat_map(|&site| facts.project.visits(site)).collect_vec())
    }
}

pub(super) fn apply<'p>(
    spread: &Spread<'_, 'p>,
    extraction: Option<&Extraction>,
    plan: &mut Plan<'p>,
) {
    let facts = spread.facts;
    if !own_architecture_steps(facts).is_empty() {
        return;
    }
    let Some(extraction) = extraction else {
        let may_name_some = facts.compile_calls().any(|call| {
            super::all_flags(facts, call)
                .iter()
                .any(|flag| is_architecture(flag) || is_opaque(flag))
        });
        let reason = if may_name_some || facts.module == Module::HomeGrown {
            plan.changes.push(
                "The architectures stay among nvcc's flags, with `CUDA_ARCHITECTURES` off."
                    .to_owned(),
            );
            "# The architectures are among nvcc's flags."
        } else {
            "# nvcc picks its default architecture."
        };
        for group in spread.groups(&[], |_| ()) {
            if let Spot::Directory(_) = group.spot {
                plan.add(group.spot, vec![reason.to_owned()]);
            }
            plan.set_property(group.spot, PROPERTY, "OFF");
        }
        return;
    };
    plan.uses_default_architectures =
        facts.compile_calls().any(|call| !has_architectures(facts, call));
    if !extraction.taken.is_empty() {
        plan.changes.push(
            "`CUDA_ARCHITECTURES` names the architectures, real and virtual as before.".to_owned(),
        );
    }
    if let Some(start) = extraction.start(facts).filter(|_| !extraction.uncertain.is_empty()) {
        plan.add(Spot::Directory(start), vec![format!("set(CMAKE_{PROPERTY} \"\")")]);
    }
    for (site, lines) in &extraction.helpers {
        plan.editor.replace_command(*site, lines.clone());
    }
    for (site, list) in &extraction.properties {
        let target = plan.target(*site);
        target.properties.push((
            PROPERTY,
            if list.contains(['$', ';']) { format!("\"{list}\"") } else { list.clone() },
        ));
    }
}

/// The entries of `CUDA_ARCHITECTURES` for one flag, or for `-arch` with its `-code`.
fn equivalent(flag: &Flag<Word>, code: Option<&Flag<Word>>) -> Option<Vec<String>> {
    let value = flag.value.as_deref()?.replace("\\\"", "");
    let (number, codes) = match (flag.long?, code) {
        ("--generate-code", _) => pattern(r"^arch=compute_([^,]+),code=(.+)$")
            .captures(&value)
            .map(|found| (found[1].to_owned(), found[2].to_owned()))?,
        ("--gpu-architecture", Some(code)) => {
            (value.strip_prefix("compute_")?.to_owned(), code.value.as_deref()?.replace("\\\"", ""))
        }
        ("--gpu-architecture", None) => {
            let real = value.strip_prefix("sm_").filter(|number| !number.ends_with(['a', 'f']));
            return Some(vec![
                real.map(str::to_owned)
                    .or_else(|| Some(format!("{}-virtual", value.strip_prefix("compute_")?)))?,
            ]);
        }
        _ => return None,
    };
    let entry = |code: &str| match code.split_once('_')? {
        ("sm", same) if same == number => Some(format!("{number}-real")),
        ("compute", same) if same == number => Some(format!("{number}-virtual")),
        _ => None,
    };
    codes.trim_matches(['[', ']']).split(',').map(entry).collect()
}

/// `80-real` with `80-virtual` is `80`.
pub(super) fn merge(list: &[String]) -> Vec<String> {
    let merged = list.iter().map(|entry| {
        let number = entry.trim_end_matches("-real").trim_end_matches("-virtual");
        let has = |suffix: &str| list.contains(&format!("{number}{suffix}"));
        if has("") || has("-real") && has("-virtual") { number.to_owned() } else { entry.clone() }
    });
    merged.unique().collect()
}
