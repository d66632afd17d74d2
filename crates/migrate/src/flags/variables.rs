//! `CUDA_NVCC_FLAGS` and its kin become CMake's variables where those mean the same, and the
//! project's own where they do not.

use cumigrate_model::{Destination, ReadForm, Step, Value};
use cumigrate_options::Flag;
use itertools::Itertools;

use super::device_link::{add_device_link_options, matters_to_device_link};
use super::dialect;
use super::forms::{Form, is_level};
use super::layout::{as_command_line, lay_out};
use super::repeats::overrides_general;
use super::taken::Taken;
use super::words::{WrittenFlag, WrittenWord, values};
use super::writes::SimpleWrite;
use crate::edit::{Lines, Rank, quote};
use crate::facts::{Call, CallSite, Facts, Format};
use crate::given::flags::{GENERAL, evaluated, flags_of, is_looked_into, knows_build_types};
use crate::given::settings::{is_device_linked, is_overridden};
use crate::inputs;
use crate::placer::{Group, Placer};
use crate::plan::{Placement, Plan, Planned, for_nvcc};

pub(super) struct Variable<'p> {
    pub config: Option<String>,
    pub name: String,
    /// Whether the build types bring an `-O` of their own.
    pub has_rival_level: bool,
    /// Whether its flags have to come behind the `OPTIONS` of the calls.
    pub follows_options: bool,
    pub writes: Option<Vec<SimpleWrite<'p>>>,
}

impl<'p> Variable<'p> {
    pub fn is_used(&self, facts: &Facts) -> bool {
        facts.is_written(&self.name)
            || facts.is_handed_in(&self.name)
            || !facts.reads(&self.name).is_empty()
    }

    /// Whether a build type's variable may be read under a name that is put together.
    pub fn has_computed_name(&self, facts: &Facts) -> bool {
        let mut reads = facts.reads(&self.name).iter();
        self.config.is_some() && reads.any(|(_, read)| read.form == ReadForm::Uncertain)
    }

    /// Whether each `-std` can become `CMAKE_CUDA_STANDARD` at its own write.
    pub fn can_mirror_dialect(&self, facts: &Facts) -> bool {
        let has_dialect = |value: &Value, step: &Step| {
            evaluated(facts, value, step).iter().any(|flag| flag.is("--std"))
        };
        let is_mirrored = |write: &SimpleWrite| {
            let written = write.flags.iter().filter(|flag| flag.is("--std")).collect_vec();
            let hidden = write
                .flags
                .iter()
                .filter(|flag| flag.is_reference())
                .flat_map(|flag| values(facts, write.site, flag.words[0].references[0]));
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
            && !is_looked_into(facts, &self.name)
            && self.writes.as_ref().is_some_and(|writes| writes.iter().all(is_mirrored))
    }

    pub fn new_name(&self, facts: &Facts, form: Form) -> String {
        let general = if facts.keeps_module {
            GENERAL.to_owned()
        } else if form == Form::Global {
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
            _ if facts.keeps_module => format!("The moved targets get `{old}` as compile options."),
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
        if facts.keeps_module {
            return Ok(true);
        }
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
            let lines = if form == Form::Global {
                self.as_global(facts, plan, write, &new, &remaining)
            } else if !remaining.is_empty() || !write.appends && is_left {
                vec![as_own(facts, plan, write, &new, &remaining, form)]
            } else {
                Lines::new()
            };
            let comments = plan.editor.comments_missing_from(write.site, &lines);
            plan.editor.replace_command(write.site, [lines, comments, mirrors].concat());
        }
        Ok(is_left)
    }

    pub fn as_global(
        &self,
        facts: &Facts,
        plan: &Plan,
        write: &SimpleWrite,
        new: &str,
        flags: &[&Flag<WrittenWord>],
    ) -> Lines {
        let (levels, rest): (Vec<&Flag<WrittenWord>>, Vec<&Flag<WrittenWord>>) = flags
            .iter()
            .partition(|flag| is_level(flag) && self.config.is_none() && self.has_rival_level);
        let text =
            |flag: &Flag<WrittenWord>| flag.words.iter().map(WrittenWord::for_shell).join(" ");
        let parts = rest.iter().map(|flag| (flag.words[0].start, text(flag))).collect_vec();
        let mut lines = Vec::new();
        let span = facts.project[write.site].span;
        let is_one_line = plan.editor.on_one_line(write.site.file, span.start, span.end);
        if write.is_set && write.appends && is_one_line && !parts.is_empty() {
            let added = parts.iter().map(|(_, part)| part).join(" ");
            lines.push(format!("set({new} \"${{{new}}} {added}\")"));
        } else if !parts.is_empty() {
            let head = format!("string(APPEND {new}");
            let row = |row: &[&str]| format!("\" {}\"", row.join(" "));
            lines.push(lay_out(facts, &plan.editor, write, &head, &parts, row));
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
    pub fn rename(&self, facts: &Facts, new: &str, plan: &mut Plan) -> Planned {
        let name = &self.name;
        inputs::rename(facts, plan, name, new)?;
        let handed_in = vec![format!("set({new} ${{{name}}})")];
        let mut is_declared = false;
        for (step, write) in facts
            .writes(name)
            .iter()
            .filter(|(_, write)| write.destination == Destination::CacheDefault)
        {
            if let Some(span) = write.spelled.filter(|_| !is_overridden(facts, step)) {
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
                .chain(facts.compile_steps())
                .collect_vec();
            if let Some(anchor) = facts.anchor(&steps) {
                plan.editor.insert_before(anchor.site, Rank::Settings, handed_in);
            }
        }
        Ok(())
    }

    /// Hands a variable of the project's own to nvcc, where FindCUDA read it.
    pub fn apply<'f>(
        &self,
        placer: &Placer<'f, 'p>,
        taken: &Taken,
        form: Form,
        plan: &mut Plan<'p>,
    ) {
        let facts = placer.facts;
        let (new, config) = (self.new_name(facts, form), self.config.as_deref());
        let has_flags = |site: &CallSite| {
            (config.is_none() || site.format() == Format::Object)
                && site.steps().any(|step| {
                    (config.is_none() || knows_build_types(facts, step))
                        && !taken
                            .remaining_words(facts, &facts.value_at(&self.name, step), step)
                            .is_empty()
                })
        };
        let groups = if self.follows_options {
            let alone = |site: &'f CallSite<'p>| Group {
                placement: Placement::Target(site.site),
                sites: vec![site],
            };
            facts.compiling().map(alone).collect()
        } else {
            // A directory's options come before those of a target.
            let rival = config.filter(|it| overrides_general(facts, it)).map(|_| GENERAL);
            placer.groups(&rival.into_iter().chain([&*self.name]).collect_vec(), has_flags)
        };
        for group in groups.into_iter().filter(|group| has_flags(group.sites[0])) {
            let (mut preparation, mut options) = (Vec::new(), format!("${{{new}}}"));
            if form == Form::OwnText {
                let text = facts.unused_name(&format!("{}_text", new.to_ascii_lowercase()));
                let values = group.steps().map(|step| facts.value_at(&self.name, step));
                preparation = as_command_line(facts, &text, &options, &values.collect_vec());
                options = format!("SHELL:${{{text}}}");
            }
            plan.add_options(group.placement, preparation, config, &options);
            // Architectures and the like have to reach the device link too.
            for site in group.sites.iter().filter(|site| is_device_linked(facts, site)) {
                let matters = |call: &Call| {
                    flags_of(facts, call, config)
                        .iter()
                        .any(|flag| matters_to_device_link(flag, plan))
                };
                if site.calls.iter().any(matters) {
                    add_device_link_options(plan, site.site, config, &options);
                }
            }
        }
    }
}

/// A write, as one to a list of the project's own.
fn as_own(
    facts: &Facts,
    plan: &Plan,
    write: &SimpleWrite,
    new: &str,
    flags: &[&Flag<WrittenWord>],
    form: Form,
) -> String {
    let text = |flag: &Flag<WrittenWord>| match flag.compile_option(facts, write.site) {
        Some(option) if form == Form::OwnList => quote(&option),
        _ => flag.words.iter().map(|word| quote(&word.requoted())).join(" "),
    };
    let parts = flags.iter().map(|flag| (flag.words[0].start, text(flag))).collect_vec();
    let head = if write.appends { format!("list(APPEND {new}") } else { format!("set({new}") };
    lay_out(facts, &plan.editor, write, &head, &parts, |row| row.join(" "))
}
