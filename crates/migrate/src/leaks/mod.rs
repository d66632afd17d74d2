//! Keeps away from nvcc what never reached it under FindCUDA, and now would.

mod build_type_definitions;
mod compile_flags;
mod definitions;
mod dormant;
mod language_lists;
mod language_tests;
mod mixed;
mod properties;
mod read_back;
mod unity;

use std::collections::{BTreeMap, BTreeSet};

use cumigrate_model::{Condition, Item, Read, ReadForm, Site, Step, Target, entries};
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::regex;

use crate::edit::{Editor, Rank, decode, guarded};
use crate::facts::{Code, Facts};
use crate::given::expressions::{
    conditional, escaping_line, has_expression, has_loose_bracket, is_empty_for_cuda, nesting,
};
use crate::given::usage::OPTIONS;
use crate::plan::{CheckEach, Plan, Planned};
use properties::keep_from_cuda_sources;

pub(crate) use dormant::remove_dormant_settings;
pub(crate) use language_lists::hide_language;
pub(crate) use language_tests::answer_as_for_cxx;
pub(crate) use properties::remove_property;
pub(crate) use read_back::{check_read_back, reads_folders_back};
pub(crate) use unity::keep_sources_apart;

struct Guard<'f, 'p> {
    facts: &'f Facts<'p>,
    /// The generator expression that holds for every language but CUDA.
    host: &'static str,
    /// The written arguments to put under it.
    arguments: BTreeMap<Site, BTreeSet<usize>>,
    /// The commands whose options also reach targets that the CUDA language builds already.
    shared: BTreeSet<Site>,
    /// The commands whose options go to other projects, which may have any language.
    exported: BTreeSet<Site>,
    /// The commands whose `COMPILE_FLAGS` have been dealt with, for all their visits.
    moved_flags: BTreeSet<Site>,
}

pub(crate) const NOT_CUDA: &str = "$<NOT:$<COMPILE_LANGUAGE:CUDA>>";

/// The target property that marks FindCUDA's former targets, where options are shared.
const MARK: &str = "HOST_OPTIONS_ONLY";

/// The commands that give a target options, directly or through what it links.
fn option_sites(facts: &Facts, target: &Target) -> Vec<Site> {
    let targets = &facts.targets;
    let all = targets.providers(target).into_iter().chain([target]);
    let sites = all.flat_map(|giver| {
        let is_own = giver.is(target);
        let options = giver.options.iter().filter(move |it| {
            if is_own { it.applies_to_owner() } else { it.applies_to_consumers() }
        });
        let name = if is_own { "COMPILE_OPTIONS" } else { "INTERFACE_COMPILE_OPTIONS" };
        options.map(|it| it.step).chain(targets.property(giver, name).map(|it| it.step))
    });
    sites.filter(|step| facts.is_native(target, step)).map(|step| step.site).collect()
}

/// The commands whose options also reach targets that the CUDA language builds already.
fn shared_sites(facts: &Facts) -> BTreeSet<Site> {
    let for_directories = facts.project.steps().iter().filter(|step| {
        (facts.project.name(step) == "add_compile_options"
            || step.has("DIRECTORY") && step.has("COMPILE_OPTIONS"))
            && facts.native_reached(step).any(|native| step.id < native.step.id)
    });
    let targets = facts.targets.all().filter(|_| facts.is_mixed());
    let of_targets = targets.flat_map(|target| option_sites(facts, target));
    for_directories.map(|step| step.site).chain(of_targets).collect()
}

pub(crate) fn guard_options(facts: &Facts, plan: &mut Plan) -> Planned {
    let (shared, host) = (shared_sites(facts), host_languages(facts));
    let exported = OPTIONS.elements(facts).into_iter().filter(|it| it.is_exported(facts));
    let exported = exported.map(|option| option.step.site).collect();
    let mut guard = Guard {
        facts,
        host,
        arguments: BTreeMap::new(),
        shared,
        exported,
        moved_flags: BTreeSet::new(),
    };
    let owners = facts.compile_calls().flat_map(|call| facts.owners_of(call)).collect_vec();
    let definitions = owners.iter().flat_map(|owner| owner.definitions.iter().copied());
    guard.add_directories(&facts.compile_steps().chain(definitions).collect_vec(), plan)?;
    if !owners.is_empty() && !facts.is_mixed() {
        guard.add_unnamed_targets()?;
    }
    owners.iter().check_each(|owner| {
        guard.add_target(owner, plan)?;
        Ok(())
    })?;
    keep_from_cuda_sources(facts, plan)?;
    build_type_definitions::keep_from_nvcc(facts, plan);
    guard.apply(plan)
}

fn host_languages(facts: &Facts) -> &'static str {
    let project = facts.project;
    let declarations = project.steps_named(&["project", "enable_language"]).collect_vec();
    let has_others = declarations.iter().flat_map(|step| &step.items).any(|item| {
        ["ASM", "Fortran", "OBJC", "RC", "HIP"]
            .iter()
            .any(|name| item.value.outline().starts_with(name))
    });
    // A list of languages needs CMake 3.15, which a build without CUDA may not have.
    match (has_others, facts.enables_c()) {
        (false, false) => "$<COMPILE_LANGUAGE:CXX>",
        (false, _) if facts.always_needs_cuda() => "$<COMPILE_LANGUAGE:C,CXX>",
        _ => NOT_CUDA,
    }
}

impl<'p> Guard<'_, 'p> {
    fn add<'i>(&mut self, step: &Step, items: impl IntoIterator<Item = &'i Item>) -> Planned {
        let facts = self.facts;
        let mut open = 0;
        let mut is_guarded = false;
        for item in items {
            let outline = facts.settled(&item.value).outline();
            if open == 0 {
                is_guarded = is_empty_for_cuda(&outline);
            }
            open = (open + nesting(&outline)).max(0);
            let span = facts.project[step.site].arguments[item.argument].content;
            let written = decode(&facts.project[step.site.file].bytes[span.range()]);
            if is_guarded || is_one_guard(&written) || outline.is_empty() || outline == "BEFORE" {
                continue;
            }
            if step.items.iter().any(|other| {
                other.argument == item.argument
                    && ["PUBLIC", "PRIVATE", "INTERFACE"].iter().any(|word| other.is(word))
            }) {
                return facts.refuse(
                    step.site,
                    "these options would newly reach nvcc, and come mixed with their scope",
                    "mixed-scope",
                );
            }
            self.arguments.entry(step.site).or_default().insert(item.argument);
        }
        Ok(())
    }

    /// The options of the directories in which these commands make CUDA targets.
    fn add_directories(&mut self, made: &[&Step], plan: &mut Plan) -> Planned {
        let facts = self.facts;
        for step in facts.project.steps_named(&["add_compile_options"]) {
            if made.iter().any(|call| step.id < call.id && facts.applies_to(step, call)) {
                self.add(step, &step.items)?;
            }
        }
        let definitions = facts.project.steps_named(&["add_definitions"]);
        let reaching = definitions.filter(|step| made.iter().any(|it| facts.applies_to(step, it)));
        reaching.unique_by(|step| step.site).check_each(|step| {
            self.split_definitions(step, plan)?;
            Ok(())
        })?;
        for property in &facts.targets.properties {
            if property.kind == "DIRECTORY" && property.name.is("COMPILE_OPTIONS") {
                self.add(property.step, property.values)?;
            }
        }
        Ok(())
    }

    /// A target that the model cannot name may be one with CUDA sources.
    fn add_unnamed_targets(&mut self) -> Planned {
        let facts = self.facts;
        let is_unnamed = |name: &Item| {
            name.value.symbols().next().is_some()
                && facts.targets.get(&name.value).is_none_or(|target| target.definitions.is_empty())
        };
        for step in facts.project.steps_named(&["target_compile_options"]) {
            if step.items.first().is_some_and(is_unnamed) {
                self.add(step, entries(step, 1).map(|option| option.item))?;
            }
        }
        Ok(())
    }

    fn add_target(&mut self, owner: &Target<'p>, plan: &mut Plan) -> Planned {
        let targets = &self.facts.targets;
        let providers =
            if targets.may_inherit_options(owner) { targets.providers(owner) } else { Vec::new() };
        let inherited = providers
            .iter()
            .flat_map(|provider| &provider.options)
            .filter(|option| option.applies_to_consumers());
        let options =
            owner.options.iter().filter(|option| option.applies_to_owner()).chain(inherited);
        for (_, options) in &options.chunk_by(|option| option.step.id) {
            let options = options.collect_vec();
            self.add(options[0].step, options.iter().map(|option| option.item))?;
        }
        let inherited = providers
            .iter()
            .flat_map(|provider| targets.property(provider, "INTERFACE_COMPILE_OPTIONS"));
        for property in targets.property(owner, "COMPILE_OPTIONS").chain(inherited) {
            self.add(property.step, property.values)?;
        }
        let flags = targets.property(owner, "COMPILE_FLAGS");
        let flags = flags.filter(|it| self.moved_flags.insert(it.step.site)).collect_vec();
        flags.into_iter().check_each(|property| self.move_compile_flags(property, plan))
    }

    /// The expression that holds where a command's options applied before.
    fn expression(&self, site: Site, is_shared: bool, plan: &mut Plan) -> String {
        plan.changes.push(
            "Compile options that never reached nvcc are limited to the host languages.".to_owned(),
        );
        if !is_shared {
            return if self.exported.contains(&site) { NOT_CUDA } else { self.host }.to_owned();
        }
        for call in self.facts.compiling() {
            plan.target(call.site).fallbacks.push((MARK, "ON"));
        }
        if plan.explains_mark.insert(site.file) {
            let reason = format!("# nvcc does not get these for targets with {MARK}.");
            plan.editor.insert_before(site, Rank::Settings, vec![reason]);
        }
        format!("$<NOT:$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:$<TARGET_PROPERTY:{MARK}>>>>")
    }

    /// Options for nvcc alone did nothing, except for the targets that the language builds.
    fn confine_cuda_options(&self, site: Site, plan: &mut Plan) -> bool {
        let facts = self.facts;
        let Ok(step) = facts.project.visits(site).exactly_one() else { return false };
        let first = usize::from(facts.project.name(step) == "target_compile_options");
        let options = entries(step, first).map(|it| it.item.value.outline()).join(" ");
        let all_for_nvcc = regex!(r"^( ?\$<\$<COMPILE_LANGUAGE:CUDA>:[^<>]*>)+$");
        if !facts.project.name(step).ends_with("_compile_options")
            || !all_for_nvcc.is_match(&options)
        {
            return false;
        }
        if !self.shared.contains(&site) && !step.has("INTERFACE") && !step.has("PUBLIC") {
            plan.editor.remove_command(site);
            let message = "these options had no effect under FindCUDA, and are removed so that \
                           they still have none";
            plan.note(facts, site, message);
            return true;
        }
        let legacy = facts.logic.any(facts.compile_calls().map(|call| call.step.when));
        let test =
            crate::plan::separation::test_for(facts, plan, step, facts.native_when(), legacy);
        let Some(test) = test else { return false };
        let command = plan.editor.text(site.file, facts.project[site].span);
        plan.editor.replace_command(site, guarded(Some(&test), vec![command]));
        true
    }

    /// Puts many lines of options under one guard, which only a target's options may span.
    fn enclose(
        &self,
        site: Site,
        positions: &BTreeSet<usize>,
        guard: &str,
        plan: &mut Plan,
    ) -> bool {
        let (command, bytes) = (&self.facts.project[site], &self.facts.project[site.file].bytes);
        let (Some(&first), Some(&last)) = (positions.first(), positions.last()) else {
            return false;
        };
        let start = command.arguments[first].span.start;
        let gap = decode(&bytes[bytes[..start].trim_ascii_end().len()..start]);
        let fits = command.name == "target_compile_options"
            && last - first + 1 == positions.len()
            && gap.contains('\n');
        if fits {
            plan.editor.replace(site.file, Span::new(start, start), format!("$<{guard}:{gap}"));
            plan.editor.append_to_argument(site, last, &format!("{gap}>"));
        }
        fits
    }

    /// Puts each run of arguments on one line under one guard.
    fn apply(self, plan: &mut Plan) -> Planned {
        for (&site, positions) in &self.arguments {
            if self.confine_cuda_options(site, plan) {
                continue;
            }
            escape_references(self.facts, site, positions.iter().copied(), plan)?;
            let guard = self.expression(site, self.shared.contains(&site), plan);
            let arguments = &self.facts.project[site].arguments;
            let runs = self.runs(site, positions, &plan.editor);
            let is_loose = |&at: &usize| nesting(&plan.editor.argument(site, at)) < 0;
            if runs.len() > 2
                && !runs.iter().any(|run| is_loose(&run[0]))
                && self.enclose(site, positions, &guard, plan)
            {
                continue;
            }
            for run in runs {
                let options = run
                    .iter()
                    .map(|&position| plan.editor.argument_for_quotes(site, position))
                    .join(";");
                let span =
                    Span::new(arguments[run[0]].span.start, arguments[run[run.len() - 1]].span.end);
                plan.editor.rewrite(site.file, span, conditional(&guard, &options));
            }
        }
        Ok(())
    }

    /// Groups neighbouring arguments that share a line or a generator expression.
    fn runs(&self, site: Site, positions: &BTreeSet<usize>, editor: &Editor) -> Vec<Vec<usize>> {
        let arguments = &self.facts.project[site].arguments;
        let continues = |run: &[usize], position: usize| {
            let last = run[run.len() - 1];
            let open: isize = run.iter().map(|&at| nesting(&editor.argument(site, at))).sum();
            let (end, start) = (arguments[last].span.end, arguments[position].span.start);
            last + 1 == position && (open > 0 || editor.on_one_line(site.file, end, start))
        };
        let mut runs: Vec<Vec<usize>> = Vec::new();
        for &position in positions {
            match runs.last_mut() {
                Some(run) if continues(run, position) => run.push(position),
                _ => runs.push(vec![position]),
            }
        }
        runs
    }
}

/// Whether an argument is written as one expression that gives CUDA sources nothing.
fn is_one_guard(written: &str) -> bool {
    let closes_early = written
        .match_indices('>')
        .any(|(at, _)| at + 1 < written.len() && nesting(&written[..=at]) <= 0);
    is_empty_for_cuda(written) && nesting(written) == 0 && !closes_early
}

/// Has some arguments read copies of their variables, where those hold a `>` that would close a
/// guard.
fn escape_references(
    facts: &Facts,
    site: Site,
    positions: impl Iterator<Item = usize>,
    plan: &mut Plan,
) -> Planned {
    let spans = positions.map(|at| facts.project[site].arguments[at].span).collect_vec();
    let is_inside = |read: &&Read| {
        read.form != ReadForm::Bare && spans.iter().any(|span| span.contains(read.place.span))
    };
    let reads = facts.project.visits(site).flat_map(|step| &step.reads).filter(is_inside);
    let by_place = reads.into_group_map_by(|read| read.place).into_iter().sorted_by_key(|it| it.0);
    let loose = by_place.filter(|(_, it)| it.iter().any(|it| has_loose_bracket(facts, &it.value)));
    for (count, (place, reads)) in loose.enumerate() {
        if reads.iter().any(|read| has_expression(facts, &read.value)) {
            let message = "these options hold generator expressions, and a `>` that closes none";
            return facts.refuse(site, message, "loose-bracket");
        }
        let suffix = if count == 0 { String::new() } else { format!("_{}", count + 1) };
        let copy = facts.unused_name(&format!("escaped_options{suffix}"));
        let reference = plan.editor.text(place.file, place.span);
        if reference != format!("${{{copy}}}") {
            plan.editor.insert_before(site, Rank::Settings, vec![escaping_line(&copy, &reference)]);
            plan.editor.rewrite(place.file, place.span, format!("${{{copy}}}"));
        }
    }
    Ok(())
}

/// Source text that was pasted into a command line, as a list of compile options.
fn command_line_as_options(line: &str) -> String {
    let is_simple = !line.contains(['$', '\\', '\''])
        && line.split_whitespace().all(|word| word.starts_with(['-', '/']))
        && line.split_whitespace().all_unique();
    if is_simple { line.split_whitespace().join(";") } else { format!("SHELL:{line}") }
}

fn has_host_code(facts: &Facts, target: &Target) -> bool {
    target.sources.iter().any(|source| {
        facts.is_unknown_source(&source.item.value)
            || facts.has_extension(source.step, source.item, &Code::HOST_SOURCES)
                != Condition::NEVER
    })
}
