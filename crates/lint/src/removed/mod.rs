//! Architectures, libraries and flags that a release of the toolkit no longer has.

mod guards;
mod newer;

use cumigrate_model::{Condition, Entry, Place, Step, Symbol, Value};
use cumigrate_rules::Severity;
use cumigrate_rules::inventory::Role;
use cumigrate_rules::toolkits::{self, Release};
use itertools::Itertools;

pub(crate) use guards::{Guard, Guards};

use crate::build::{self, ARCHITECTURES, CudaTarget, FLAGS_VARIABLES, Route, Setting, Word, words};
use crate::context::Context;
use crate::{Finding, Fix, fix, language};

struct Removals<'c, 'p> {
    context: &'c Context<'p>,
    toolkit: Option<Release>,
    /// The words of defaults that come too late to apply.
    dead_defaults: Vec<Place>,
    guards: Guards<'c, 'p>,
}

pub(crate) fn check(
    context: &Context,
    targets: &[CudaTarget],
    toolkit: Option<Release>,
) -> Vec<Finding> {
    let (project, logic) = (context.project, context.logic);
    let defaults = language::dead_defaults(context).map(|(_, write, _)| &write.value);
    let removals = Removals {
        context,
        toolkit,
        dead_defaults: defaults
            .flat_map(|value| &value.pieces)
            .filter_map(|piece| piece.origin)
            .collect(),
        guards: Guards::new(context),
    };
    let mut findings = removals.libraries();
    let lists = targets.iter().map(|of| build::property_words(context, of, "CUDA_ARCHITECTURES"));
    findings.extend(lists.unique().flat_map(|list| removals.listed(&list)));
    findings.extend(targets.iter().flat_map(|target| removals.flags(&target.settings)));
    let possible = build::possible_targets(context, targets).into_iter();
    let ends = possible.map(|(definition, when)| (project[definition.directory].end, when));
    // CMake tries the compiler with what is set when the language is first enabled.
    let firsts = build::first_enablings(context).map(|(step, when)| (step.moment, when));
    for (moment, when) in ends.chain(firsts) {
        let value = |name| project.variable(name, moment, when).value;
        findings.extend(removals.listed(&words::of_list(&value(ARCHITECTURES), when, logic)));
        if value(ARCHITECTURES).only_symbol().is_some_and(|it| it.is_outside(ARCHITECTURES)) {
            findings.extend(removals.listed(&words::of_list(
                &value("ENV{CUDAARCHS}"),
                when,
                logic,
            )));
        }
        let flags = words::of_command_line(&value(FLAGS_VARIABLES[0]), when, logic);
        findings.extend(removals.flags(&build::settings(context, flags, Route::Flags)));
    }
    let mut previous = None;
    for call in LegacyFlags::calls(context) {
        let flags = LegacyFlags::of(context, call);
        if !previous.is_some_and(|earlier| flags.adds_nothing_to(&earlier, context)) {
            findings.extend(removals.flags(&flags.settings(context)));
        }
        previous = Some(flags);
    }
    findings
}

/// What a command of FindCUDA gives to nvcc.
pub(crate) struct LegacyFlags {
    values: Vec<Value>,
    when: Condition,
}

impl LegacyFlags {
    /// The commands that run nvcc.
    pub fn calls<'p>(context: &Context<'p>) -> impl Iterator<Item = &'p Step> {
        let is_compile = |role: Role| role.makes_target() || role.result_position().is_some();
        context.project.steps().iter().filter(move |step| step.role().is_some_and(is_compile))
    }

    pub fn of(context: &Context, call: &Step) -> Self {
        let names = FLAGS_VARIABLES.map(|name| name.replace("CMAKE_CUDA", "CUDA_NVCC"));
        let variables = names.iter().map(|name| context.project.value_at(name, call));
        let options = call.position("OPTIONS").map_or(&[][..], |at| call.items_from(at + 1));
        let values = variables.chain([Value::from_items(options, context.logic)]);
        Self { values: values.collect(), when: call.when }
    }

    pub fn settings<'p>(&self, context: &Context) -> Vec<Setting<'p>> {
        let words =
            self.values.iter().map(|it| words::of_command_line(it, self.when, context.logic));
        words.flat_map(|words| build::settings(context, words, Route::Flags)).collect()
    }

    /// Whether these are an earlier call's flags, followed at most by macros and folders.
    fn adds_nothing_to(&self, earlier: &Self, context: &Context) -> bool {
        let added = self.values.iter().zip(&earlier.values).map(|(value, start)| {
            Some(Value { pieces: value.pieces.after(&start.pieces)?.cloned().collect() })
        });
        let Some(values) = added.collect::<Option<Vec<_>>>() else { return false };
        let extends_word =
            values.iter().any(|it| it.pieces.first().is_some_and(|it| !it.content.separates()));
        let is_plain =
            |it: &Setting| matches!(it.long(), Some("--define-macro" | "--include-path"));
        self.when == earlier.when
            && !extends_word
            && Self { values, when: self.when }.settings(context).iter().all(is_plain)
    }
}

/// The library that a link names, as a target, with `-l` or plainly.
pub(crate) fn library_name(link: &str) -> &str {
    link.trim_start_matches("CUDA::").trim_start_matches("-l")
}

fn gone_architecture(number: &str) -> Option<Release> {
    toolkits::architecture(number)?.gone
}

/// What a later release calls an architecture such as `101a`.
fn new_name(name: &str) -> Option<String> {
    let suffix = name.trim_start_matches(|it: char| it.is_ascii_digit());
    Some(format!("{}{suffix}", toolkits::architecture(name)?.renamed?))
}

impl Removals<'_, '_> {
    fn listed(&self, list: &[Word]) -> Vec<Finding> {
        let findings = list.iter().filter_map(|word| {
            let gone = gone_architecture(word.architecture())?;
            let survivors = list.iter().filter(|other| self.stays(other.architecture()));
            let survivors = self.context.logic.any(survivors.map(|other| other.when));
            let removal = word.spelling(self.context).and_then(|place| self.removal(place));
            let what = format!("architecture {}", word.architecture());
            let finding = self.finding(
                "removed-architecture",
                word.place(self.context)?,
                &what,
                gone,
                word.when,
            )?;
            let finding = finding
                .with_fix(removal.filter(|_| self.context.logic.implies(word.when, survivors)));
            let new =
                new_name(word.architecture()).map(|it| word.text.replace(word.architecture(), &it));
            let repeats = list.iter().filter(|other| Some(&other.text) == new.as_ref());
            let repeats = self.context.logic.any(repeats.map(|other| other.when));
            Some(if self.context.logic.implies(word.when, repeats) {
                finding
            } else {
                // In `${number}-real`, the number stands where the variable is set.
                let number = || word.find(self.context, word.architecture());
                self.renamed(
                    finding,
                    word.architecture(),
                    word.spelling(self.context).or_else(number),
                )
            })
        });
        let newer = list.iter().filter_map(|word| {
            self.too_new(word.architecture(), || word.place(self.context), word.when)
        });
        findings.chain(newer).collect()
    }

    /// A GPU that only has a new number must not lose its code.
    fn renamed(&self, finding: Finding, old: &str, spelling: Option<Place>) -> Finding {
        let Some(new) = new_name(old) else { return finding };
        let may_fix = self.toolkit.is_some() && !self.context.uses_findcuda;
        let edit = spelling.filter(|_| may_fix).map(|place| {
            let text = String::from_utf8_lossy(self.context.bytes(place)).replace(old, &new);
            fix::replace(self.context.project, place, text)
        });
        finding
            .because(format!("the same GPU is now called {new}"))
            .with_help(format!("use {new}, and {old} only behind a test of the toolkit's version"))
            .with_fix(edit.map(|edit| Fix::changing([edit])))
    }

    fn too_new(
        &self,
        name: &str,
        place: impl Fn() -> Option<Place>,
        when: Condition,
    ) -> Option<Finding> {
        let toolkit = self.toolkit.filter(|&it| toolkits::architecture_since(name) > Some(it))?;
        let place = place()?;
        let finding = newer::finding(self.context, &self.guards, toolkit, (name, place, when))?;
        Some(if self.is_dead(place) { finding.at_most(Severity::Note) } else { finding })
    }

    fn is_dead(&self, place: Place) -> bool {
        let mut dead = self.dead_defaults.iter();
        dead.any(|word| word.file == place.file && word.span.contains(place.span))
    }

    fn stays(&self, number: &str) -> bool {
        gone_architecture(number).is_none_or(|gone| Some(gone) > self.toolkit)
    }

    fn flags(&self, settings: &[Setting]) -> Vec<Finding> {
        let context = self.context;
        let survivors = settings.iter().filter(|setting| {
            setting.is_architecture()
                && setting.architectures().iter().all(|number| self.stays(number))
        });
        let survivors = context.logic.any(survivors.map(Setting::when));
        let findings = settings.iter().filter_map(|setting| {
            let removal = || self.removal(setting.spelling(context)?);
            let when = setting.when();
            let option = setting.word.text.split('=').next()?;
            if let Some(flag) = toolkits::removed_flags().get(option) {
                let what = format!("`{option}`");
                let finding =
                    self.finding("removed-flag", setting.place(context)?, &what, flag.gone, when)?;
                let is_whole = !flag.value || setting.text() != option;
                return Some(finding.with_fix(removal().filter(|_| is_whole)));
            }
            let numbers = setting.architectures();
            let (gone, number) =
                numbers.iter().filter_map(|one| Some((gone_architecture(one)?, one))).min()?;
            // In a loop over a list, the number is what has to go.
            let listed = setting.next.as_ref().unwrap_or(&setting.word).find(context, number);
            let place = listed.or_else(|| setting.place(context))?;
            let what = format!("architecture {number}");
            let finding = self.finding("removed-architecture", place, &what, gone, when)?;
            let removal = listed.map_or_else(removal, |place| self.removal(place));
            let finding =
                finding.with_fix(removal.filter(|_| context.logic.implies(when, survivors)));
            Some(self.renamed(finding, number, listed.or_else(|| setting.spelling(context))))
        });
        let newer = settings.iter().filter_map(|setting| {
            setting.architectures().into_iter().find_map(|number| {
                let word = setting.next.as_ref().unwrap_or(&setting.word);
                let place = || word.find(context, number).or_else(|| setting.place(context));
                self.too_new(number, place, setting.when())
            })
        });
        findings.chain(newer).collect()
    }

    fn libraries(&self) -> Vec<Finding> {
        let context = self.context;
        let mut findings = Vec::new();
        let may_be_gone = |link: &&Entry| {
            let text = link.item.value.outline();
            text.contains('?')
                || toolkits::removed_libraries().keys().any(|name| text.contains(name))
        };
        for link in context.targets.all().flat_map(|target| &target.links).filter(may_be_gone) {
            let step = link.step;
            for piece in &link.item.value.pieces {
                let variable = piece.content.symbol().and_then(Symbol::toolkit_name);
                let name =
                    variable.and_then(|name| name.strip_prefix("CUDA_")?.strip_suffix("_LIBRARY"));
                let when =
                    context.logic.and(step.when, context.logic.and(link.item.when, piece.when));
                // FindCUDA fills the variable of the old single library with its parts.
                if let (Some(name), Some(place)) =
                    (name.filter(|name| *name != "npp"), piece.origin)
                {
                    findings.extend(self.library(name, place, when));
                }
            }
            for word in words::of_arguments([link.item], step.when, context.logic) {
                let name = library_name(&word.text);
                let is_own = context.targets.get(&word.text.as_str().into()).is_some();
                let is_tested = || context.tests_above(step).any(|test| test.has(&word.text));
                let Some(place) = word.place(context).filter(|_| !is_own && !is_tested()) else {
                    continue;
                };
                let finding = self.library(name, place, word.when);
                findings
                    .extend(finding.map(|finding| finding.with_fix(self.successors(&word, name))));
            }
        }
        findings
    }

    fn library(&self, name: &str, place: Place, when: Condition) -> Option<Finding> {
        let library = toolkits::removed_libraries().get(name)?;
        let finding =
            self.finding("removed-library", place, &format!("`{name}`"), library.gone, when)?;
        let instead = library.instead.iter().map(|name| format!("CUDA::{name}")).join(", ");
        Some(if instead.is_empty() { finding } else { finding.with_help(format!("use {instead}")) })
    }

    fn successors(&self, word: &Word, name: &str) -> Option<Fix> {
        let place = word.spelling(self.context)?;
        let instead = &toolkits::removed_libraries().get(name)?.instead;
        let removal = self.removal(place)?;
        if instead.is_empty() {
            return Some(removal);
        }
        let targets = instead.iter().map(|name| format!("CUDA::{name}")).join(";");
        let edit = fix::replace(self.context.project, place, targets);
        word.text.starts_with("CUDA::").then(|| Fix::changing([edit]))
    }

    /// The migration drops such things from a project that still uses FindCUDA.
    fn removal(&self, place: Place) -> Option<Fix> {
        self.toolkit.filter(|_| !self.context.uses_findcuda)?;
        Some(Fix::changing([fix::remove_words(self.context.project, place)?]))
    }

    fn finding(
        &self,
        rule: &str,
        place: Place,
        what: &str,
        gone: Release,
        when: Condition,
    ) -> Option<Finding> {
        let release = self.toolkit.unwrap_or(gone);
        let guard = (release >= gone).then(|| self.guards.of(when, release));
        let guard = guard.filter(|&guard| guard != Guard::Certain)?;
        let finding = self
            .context
            .finding(rule, place, format!("{what} was removed in CUDA {gone}"))
            .with_help("remove it, or keep it behind a test of the toolkit's version");
        let stops_build = self.toolkit.is_some() && guard == Guard::Absent && !self.is_dead(place);
        Some(if stops_build { finding } else { finding.at_most(Severity::Note) })
    }
}
