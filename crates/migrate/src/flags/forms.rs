//! Chooses what a variable of flags becomes.

use cumigrate_model::{Item, Step};
use cumigrate_options::Flag;

use super::repeats::repeats_matter;
use super::taken::Taken;
use super::variables::Variable;
use super::words::{WrittenFlag, WrittenWord, values};
use super::writes::SimpleWrite;
use crate::facts::{Call, Facts, Format};
use crate::given::flags::{evaluated, flags_of, is_looked_into, is_opaque};
use crate::placer::Placer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `CMAKE_CUDA_FLAGS`, written where the old variable was.
    Global,
    /// A list of compile options under a name of the project's own.
    OwnList,
    /// The project's computation as it is, under a name of its own, and split when it is used.
    OwnText,
}

impl<'p> Variable<'p> {
    /// Its writes, if they are simple and all that it is for.
    pub fn closed_writes(&self, facts: &Facts) -> Option<&[SimpleWrite<'p>]> {
        self.writes.as_deref().filter(|_| self.is_closed(facts))
    }

    /// Whether nothing but its writes fills it, and nothing but FindCUDA looks into it.
    pub fn is_closed(&self, facts: &Facts) -> bool {
        !is_looked_into(facts, &self.name) && !facts.is_handed_in(&self.name)
    }

    pub fn form(&self, placer: &Placer<'_, 'p>, taken: &Taken, may_be_global: bool) -> Form {
        let facts = placer.facts;
        let Some(writes) = self.closed_writes(facts) else {
            return Form::OwnText;
        };
        let remaining = || {
            writes.iter().flat_map(|write| {
                taken.remaining(write.site, &write.flags).into_iter().map(move |flag| (write, flag))
            })
        };
        if may_be_global
            && !facts.is_mixed()
            && remaining().all(|(write, flag)| is_pasteable(facts, write, flag))
            && writes.iter().all(|write| self.only_adds(placer, taken, write))
            && facts.compile_calls().all(|call| self.is_final(facts, taken, call))
        {
            Form::Global
        } else if remaining().all(|(write, flag)| flag.compile_option(facts, write.site).is_some())
            && !facts.compile_calls().any(|call| repeats_matter(facts, call))
        {
            Form::OwnList
        } else {
            Form::OwnText
        }
    }

    /// Whether a write can become an append to CMake's variable.
    fn only_adds(&self, placer: &Placer<'_, 'p>, taken: &Taken, write: &SimpleWrite<'p>) -> bool {
        let facts = placer.facts;
        let starts_empty = |step: &&Step| {
            taken.remaining_words(facts, &facts.value_at(&self.name, step), step).is_empty()
        };
        let is_early = !taken.remaining(write.site, &write.flags).is_empty()
            && write.steps.iter().any(|step| placer.enabling.comes_after(facts, step));
        // Each round of a loop may be meant for the targets of that round.
        let is_per_round = write.steps.iter().any(|step| facts.is_in_loop(step))
            && facts.compile_steps().any(|step| facts.is_in_loop(step));
        (write.appends || write.steps.iter().all(starts_empty)) && !is_early && !is_per_round
    }

    /// Whether a call saw the flags that hold when its directory ends, where CMake reads them.
    fn is_final(&self, facts: &Facts, taken: &Taken, call: &Call) -> bool {
        let (project, step) = (facts.project, call.step);
        let at_end = project.variable(&self.name, project[step.directory].end, step.when).value;
        let flags = |value| taken.remaining_words(facts, value, step);
        flags(&at_end) == flags(&project.value_at(&self.name, step))
            && (self.config.is_none() || call.format == Some(Format::Object))
    }
}

/// Whether a flag means the same as part of `CMAKE_CUDA_FLAGS`.
pub(super) fn is_pasteable<'p>(
    facts: &Facts<'p>,
    write: &SimpleWrite<'p>,
    flag: &Flag<WrittenWord>,
) -> bool {
    let shape = flag.shape(facts, write.site);
    let references = flag.words.iter().filter(|word| word.is_reference);
    let mut hidden = references.flat_map(|word| values(facts, write.site, word.references[0]));
    // CMake's own -O and -std come behind CMAKE_CUDA_FLAGS, and would win.
    let may_lose = |(step, value): (&Step, _)| {
        let flags = evaluated(facts, &value, step);
        flags.iter().any(|flag| is_level(flag) || flag.is("--std") || is_opaque(flag))
    };
    !shape.may_be_list
        && !shape.has_specials
        && !must_come_last(flag)
        && (!flag.is_reference() || !hidden.any(may_lose))
        && (!is_level(flag) || write.steps.iter().all(|step| facts.enclosing_scope(step).is_none()))
}

/// Whether a flag sets the host's optimisation level, which the build type's flags would override.
pub(super) fn is_level<W>(flag: &Flag<W>) -> bool {
    flag.is("--optimize")
}

/// Whether what CMake puts behind `CMAKE_CUDA_FLAGS` would undo a flag.
fn must_come_last<W>(flag: &Flag<W>) -> bool {
    flag.is("--std") || flag.is("--undefine-macro") && flag.value.as_deref() == Some("NDEBUG")
}

/// Whether options that now come last name something that a build type's flags used to override.
pub(super) fn is_overridden(facts: &Facts, config: &str, has_rival_level: bool) -> bool {
    facts.compile_calls().any(|call| {
        let general = flags_of(facts, call, None);
        let clashes = |flag: &Flag<Item>| {
            flag.is("--optimize")
                || flag.is("--std")
                || flag.long.is_some()
                    && !call.options.is_empty()
                    && general.iter().any(|other| {
                        other.long == flag.long
                            && other.value != flag.value
                            && !flag.is("--define-macro")
                    })
        };
        flags_of(facts, call, Some(config)).iter().any(|flag| {
            clashes(flag)
                && (!flag.is("--optimize")
                    || has_rival_level && general.iter().any(|other| other.is("--optimize")))
        })
    })
}
