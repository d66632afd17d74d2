//! `CUDA_NVCC_FLAGS` and its kin become CMake's variables where those mean the same, and the
//! project's own where they do not.

use cumigrate_model::{Destination, Site, Step};
use itertools::Itertools;

use super::architectures::Extraction;
use super::words::{Flag, Word, lay_out};
use super::writes::SimpleWrite;
use super::{GENERAL, dialect, evaluated, flags_of, is_removed};
use crate::edit::{Lines, Rank, quote};
use crate::facts::{Facts, Format};
use crate::inputs;
use crate::plan::{Plan, Planned, Spot, for_nvcc};
use crate::spread::Spread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `CMAKE_CUDA_FLAGS`, written where the old variable was.
    Global,
    /// A list of compile options under a name of the project's own.
    OwnList,
    /// The project's computation as it is, under a name of its own, and split when it is used.
    OwnText,
}

pub(super) struct Variable<'p> {
    pub config: Option<String>,
    pub name: String,
    /// Whether the build types bring an `-O` of their own.
    pub has_rival_level: bool,
    pub writes: Option<Vec<SimpleWrite<'p>>>,
}

/// What leaves the flags for variables and properties of their own.
pub(super) struct Taken<'e> {
    pub architectures: Option<&'e Extraction>,
    pub dialect: bool,
}

impl Taken<'_> {
    /// The lines that say what a write's flags no longer do.
    fn mirrors(&self, write: &SimpleWrite) -> Lines {
        let architectures = self
            .architectures
            .and_then(|taken| taken.mirrors.get(&write.site))
            .cloned()
            .unwrap_or_default();
        let year = write
            .flags
            .iter()
            .rfind(|flag| self.dialect && flag.is("--std"))
            .and_then(|flag| dialect::year(flag.value.as_deref()?));
        let required = year
            .filter(|year| *year >= "20")
            .map(|_| "set(CMAKE_CUDA_STANDARD_REQUIRED ON)".to_owned());
        architectures
            .into_iter()
            .chain(year.map(|year| format!("set(CMAKE_{} {year})", dialect::PROPERTY)))
            .chain(required)
            .collect()
    }

    /// The words of a value that stay flags.
    fn remaining_words(
        &self,
        facts: &Facts,
        value: &cumigrate_model::Value,
        step: &Step,
    ) -> Vec<cumigrate_model::Item> {
        let is_taken = |flag: &Flag<_>| {
            self.architectures.is_some() && super::architectures::is_architecture(flag)
                || self.dialect && flag.is("--std")
        };
        evaluated(facts, value, step)
            .into_iter()
            .filter(|flag| !is_taken(flag))
            .flat_map(|flag| flag.words)
            .collect()
    }

    pub fn remaining<'w>(&self, site: Site, flags: &'w [Flag<Word>]) -> Vec<&'w Flag<Word>> {
        let is_taken = |flag: &&Flag<Word>| {
            is_removed(flag)
                || self.dialect && flag.is("--std")
                || self.architectures.is_some_and(|taken| taken.has_taken(site, flag))
        };
        flags.iter().filter(|flag| !is_taken(flag)).collect()
    }
}

/// Whether a flag sets the host's optimisation level, which the build type's flags would override.
fn is_level<W>(flag: &Flag<W>) -> bool {
    flag.is("--optimize")
}

/// Whether what CMake puts behind `CMAKE_CUDA_FLAGS` would undo a flag.
fn must_come_last<W>(flag: &Flag<W>) -> bool {
    flag.is("--std") || flag.is("--undefine-macro") && flag.value.as_deref() == Some("NDEBUG")
}

impl<'p> Variable<'p> {
    pub fn is_used(&self, facts: &Facts) -> bool {
        !facts.writes(&self.name).is_empty()
            || facts.is_handed_in(&self.name)
            || !facts.reads(&self.name).is_empty()
    }

    /// Whether each `-std` can become `CMAKE_CUDA_STANDARD` at its own write.
    pub fn can_mirror_dialect(&self, facts: &Facts) -> bool {
        let has_dialect = |value: &cumigrate_model::Value, step: &Step| {
            evaluated(facts, value, step).iter().any(|flag| flag.is("--std"))
        };
        let is_mirrored = |write: &SimpleWrite| {
            let written = write.flags.iter().filter(|flag| flag.is("--std")).collect_vec();
            let hidden = write.flags.iter().filter(|flag| flag.is_reference()).flat_map(|flag| {
                super::words::values(facts, write.site, flag.words[0].references[0])
            });
            written.iter().all(|flag| flag.value.as_deref().and_then(dialect::year).is_some())
                && !hidden.into_iter().any(|(step, value)| has_dialect(&value, step))
                && (write.appends
                    || !written.is_empty()
                    || !write
                        .steps
                        .iter()
                        .any(|step| has_dialect(&facts.value_at(&self.name, step), step)))
        };
        !facts.is_mixed()
            && facts.real_reads(&self.name).all(|(step, _)| facts.project.name(step) == "message")
            && self.writes.as_ref().is_some_and(|writes| writes.iter().all(is_mirrored))
    }

    pub fn form(&self, spread: &Spread<'_, 'p>, taken: &Taken, may_be_global: bool) -> Form {
        let facts = spread.facts;
        let is_looked_into =
            facts.real_reads(&self.name).any(|(step, _)| facts.project.name(step) != "message");
        let Some(writes) =
            self.writes.as_ref().filter(|_| !is_looked_into && !facts.is_handed_in(&self.name))
        else {
            return Form::OwnText;
        };
        let remaining = || {
            writes.iter().flat_map(|write| {
                taken.remaining(write.site, &write.flags).into_iter().map(move |flag| (write, flag))
            })
        };
        let is_pasteable = |(write, flag): (&SimpleWrite, &Flag<Word>)| {
            let shape = flag.shape(facts, write.site);
            let hidden = flag
                .words
                .iter()
                .filter(|word| word.is_reference)
                .flat_map(|word| super::words::values(facts, write.site, word.references[0]));
            // CMake's own -O and -std come behind CMAKE_CUDA_FLAGS, and would win.
            let is_overridden = |(step, value): (&Step, _)| {
                evaluated(facts, &value, step)
                    .iter()
                    .any(|flag| is_level(flag) || flag.is("--std") || super::is_opaque(flag))
            };
            !shape.may_be_list
                && !shape.has_specials
                && !must_come_last(flag)
                && (!flag.is_reference() || !hidden.into_iter().any(is_overridden))
                && (!is_level(flag)
                    || write.steps.iter().all(|step| facts.enclosing_scope(step).is_none()))
        };
        let only_adds = |write: &SimpleWrite<'p>| {
            let starts_empty = |step: &&Step| {
                taken.remaining_words(facts, &facts.value_at(&self.name, step), step).is_empty()
            };
            let is_early = !taken.remaining(write.site, &write.flags).is_empty()
                && write.steps.iter().any(|step| spread.enabling.comes_after(facts, step));
            // Each round of a loop may be meant for the targets of that round.
            let is_per_round = write.steps.iter().any(|step| facts.is_in_loop(step))
                && facts.compile_calls().any(|call| facts.is_in_loop(call.step));
            (write.appends || write.steps.iter().all(starts_empty)) && !is_early && !is_per_round
        };
        // CMake reads its variable once, when the directory ends.
        let is_final = |call: &crate::facts::Call| {
            let at_end = facts
                .project
                .variable(&self.name, facts.project[call.step.directory].end, call.step.when)
                .value;
            let flags = |value| taken.remaining_words(facts, value, call.step);
            flags(&at_end) == flags(&facts.project.value_at(&self.name, call.step))
                && (self.config.is_none() || call.format == Some(Format::Object))
        };
        if may_be_global
            && !facts.is_mixed()
            && remaining().all(is_pasteable)
            && writes.iter().all(only_adds)
            && facts.compile_calls().all(is_final)
        {
            Form::Global
        } else if remaining().all(|(write, flag)| flag.compile_option(facts, write.site).is_some())
        {
            Form::OwnList
        } else {
            Form::OwnText
        }
    }

    pub fn new_name(&self, facts: &Facts, form: Form) -> String {
        let general = if form == Form::Global {
            "CMAKE_CUDA_FLAGS".to_owned()
        } else {
            facts.unused_name("NVCC_FLAGS")
        };
        self.name.replacen(GENERAL, &general, 1)
    }

    /// What becomes of the variable, as a sentence.
    pub fn change(&self, facts: &Facts, form: Form) -> String {
        let (old, new) = (&self.name, self.new_name(facts, form));
        match form {
            Form::Global => format!("`{new}` holds the flags from `{old}`."),
            _ => format!("`{old}` is now the project's own `{new}`, applied as compile options."),
        }
    }

    /// Rewrites the writes, and says whether any flags are left in the variable.
    pub fn rewrite(
        &self,
        facts: &Facts,
        taken: &Taken,
        form: Form,
        plan: &mut Plan,
    ) -> Planned<bool> {
        let new = self.new_name(facts, form);
        self.rename(facts, &new, plan)?;
        let Some(writes) = &self.writes else {
            return Ok(true);
        };
        let is_left =
            writes.iter().any(|write| !taken.remaining(write.site, &write.flags).is_empty())
                || facts.is_handed_in(&self.name)
                || facts.real_reads(&self.name).next().is_some();
        for write in writes {
            let remaining = taken.remaining(write.site, &write.flags);
            let mirrors = taken.mirrors(write);
            if form == Form::OwnText && remaining.len() == write.flags.len() {
                continue;
            }
            let mut lines = Vec::new();
            if form == Form::Global {
                lines = self.as_global(facts, plan, write, &new, &remaining);
            } else if !remaining.is_empty() || !write.appends && is_left {
                let text = |flag: &Flag<Word>| {
                    flag.compile_option(facts, write.site)
                        .filter(|_| form == Form::OwnList)
                        .map_or_else(
                            || flag.words.iter().map(|word| quote(&word.requoted())).join(" "),
                            |option| quote(&option),
                        )
                };
                let parts =
                    remaining.iter().map(|flag| (flag.words[0].start, text(flag))).collect_vec();
                let head =
                    if write.appends { format!("list(APPEND {new}") } else { format!("set({new}") };
                lines.push(lay_out(facts, &plan.editor, write, &head, &parts, |row| row.join(" ")));
            }
            let comments = plan.editor.comments_missing_from(write.site, &lines);
            plan.editor.replace_command(write.site, [lines, comments, mirrors].concat());
        }
        Ok(is_left)
    }

    fn as_global(
        &self,
        facts: &Facts,
        plan: &Plan,
        write: &SimpleWrite,
        new: &str,
        flags: &[&Flag<Word>],
    ) -> Lines {
        let (levels, rest): (Vec<&Flag<Word>>, Vec<&Flag<Word>>) = flags
            .iter()
            .partition(|flag| is_level(flag) && self.config.is_none() && self.has_rival_level);
        let parts =
            rest.iter().map(|flag| (flag.words[0].start, flag.command_line())).collect_vec();
        let mut lines = Vec::new();
        let is_one_line = plan.editor.on_one_line(
            write.site.file,
            facts.project[write.site].span.start,
            facts.project[write.site].span.end,
        );
        if write.is_set && write.appends && is_one_line && !parts.is_empty() {
            lines.push(format!(
                "set({new} \"${{{new}}} {}\")",
                parts.iter().map(|(_, part)| part).join(" ")
            ));
        } else if !parts.is_empty() {
            lines.push(lay_out(
                facts,
                &plan.editor,
                write,
                &format!("string(APPEND {new}"),
                &parts,
                |row| format!("\" {}\"", row.join(" ")),
            ));
        }

        let level = levels.last().and_then(|flag| flag.value.as_ref());
        if let Some(level) = level {
            lines
                .push("# In CMAKE_CUDA_FLAGS, the build type's -O would override this.".to_owned());
            lines.push(format!("add_compile_options({})", for_nvcc(None, &format!("-O{level}"))));
        }
        lines
    }

    /// Renames the variable. A name that builders pass is read once into the new one.
    fn rename(&self, facts: &Facts, new: &str, plan: &mut Plan) -> Planned {
        let name = &self.name;
        inputs::rename(facts, plan, name, new)?;
        let handed_in = vec![format!("set({new} ${{{name}}})")];
        let mut is_declared = false;
        for (step, write) in facts
            .writes(name)
            .iter()
            .filter(|(_, write)| write.destination == Destination::CacheDefault)
        {
            if let Some(span) = write.spelled.filter(|_| !inputs::is_overridden(facts, step)) {
                plan.editor.rewrite(step.site.file, span, name.clone());
                plan.editor.insert_after(step.site, Rank::Settings, handed_in.clone());
                is_declared = true;
            }
        }
        if facts.is_handed_in(name) && !is_declared {
            let steps = facts
                .writes(name)
                .iter()
                .map(|(step, _)| *step)
                .chain(facts.compile_calls().map(|call| call.step))
                .collect_vec();
            if let Some(anchor) = facts.anchor(&steps) {
                plan.editor.insert_before(anchor.site, Rank::Settings, handed_in);
            }
        }
        Ok(())
    }

    /// Hands a variable of the project's own to nvcc, where FindCUDA read it.
    pub fn apply(&self, spread: &Spread<'_, 'p>, taken: &Taken, form: Form, plan: &mut Plan<'p>) {
        let facts = spread.facts;
        let (new, config) = (self.new_name(facts, form), self.config.as_deref());
        let has_flags = |site: &crate::facts::CallSite| {
            (config.is_none() || site.format() == Format::Object)
                && site.steps().any(|step| {
                    !taken
                        .remaining_words(facts, &facts.value_at(&self.name, step), step)
                        .is_empty()
                })
        };
        // Architectures and the like have to reach the device link too.
        for group in spread
            .groups(&[&self.name], has_flags)
            .into_iter()
            .filter(|group| has_flags(group.sites[0]))
        {
            let (mut preparation, mut options) = (Vec::new(), format!("${{{new}}}"));
            if form == Form::OwnText {
                let text = facts.unused_name(&format!("{}_text", new.to_ascii_lowercase()));
                let values = group.steps().map(|step| facts.value_at(&self.name, step));
                preparation = super::as_command_line(&text, &options, values);
                options = format!("SHELL:${{{text}}}");
            }
            plan.add_options(group.spot, preparation, config, &options);
            for site in
                group.sites.iter().filter(|site| crate::linking::is_device_linked(facts, site))
            {
                if site.calls.iter().any(|call| {
                    flags_of(facts, call, config)
                        .iter()
                        .any(|flag| super::matters_to_device_link(flag, plan))
                }) {
                    super::add_device_link_options(plan, Spot::Target(site.site), config, &options);
                }
            }
        }
    }
}
