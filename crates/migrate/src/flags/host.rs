//! Hands C++ flags on to nvcc's host compiler, as FindCUDA did by itself.

use cumigrate_model::{Condition, Content, Piece, Step, Symbol, Value};
use cumigrate_rules::inventory::Module;
use itertools::Itertools;

use super::beside;
use super::build_types::{blank_unless_modern, early_blanking_anchor, replaced_configs};
use super::dialect::{self, Choice};
use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format};
use crate::given::expressions::{escaping_line, has_loose_bracket};
use crate::given::flags::{flags_of, knows_build_types};
use crate::given::host_flags::{CXX_FLAGS, host_values_of, variable};
use crate::given::settings::PROPAGATE;
use crate::inputs;
use crate::placer::{Group, Placer};
use crate::plan::{Placement, Plan, Planned};

/// What a call gave the host compiler from one variable.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum HostFlags {
    /// Known flags, behind CMake's defaults or in their place.
    Known { keeps_defaults: bool, flags: Vec<String> },
    /// Only the configure knows them, so the variable itself is handed on.
    Computed,
}

pub(super) const UNTOUCHED: HostFlags =
    HostFlags::Known { keeps_defaults: true, flags: Vec::new() };
pub(super) const NONE: HostFlags = HostFlags::Known { keeps_defaults: false, flags: Vec::new() };

/// Whether the project has CMake take its first flags from a script or from the environment.
pub(super) fn has_unseen_defaults(facts: &Facts) -> bool {
    let names = [
        "CMAKE_USER_MAKE_RULES_OVERRIDE",
        "CMAKE_USER_MAKE_RULES_OVERRIDE_CXX",
        "CMAKE_TOOLCHAIN_FILE",
        "ENV{CXXFLAGS}",
    ];
    let mut declarations = facts.project.steps_named(&["project", "enable_language"]);
    let mut writes = names.iter().flat_map(|name| facts.writes(name));
    declarations.next().is_some_and(|first| writes.any(|(step, _)| step.id < first.id))
}

/// Whether the variable may hold flags that no script of the project's shows.
pub(super) fn may_come_from_outside(facts: &Facts, name: &str) -> bool {
    has_unseen_defaults(facts)
        || name == CXX_FLAGS && (facts.has_unseen_parent || facts.code.passes(name))
}

fn at_step(facts: &Facts, name: &str, step: &Step) -> HostFlags {
    if may_come_from_outside(facts, name) {
        return HostFlags::Computed;
    }
    let is_default = |symbol: &Symbol| matches!(symbol, Symbol::Outside(own) if **own == *name);
    let mut value: Value = facts.value_at(name, step);
    let is_start = |piece: &Piece| piece.content.symbol().is_some_and(is_default);
    let defaults =
        facts.logic.any(value.unknown_pieces().filter(|it| is_start(it)).map(|it| it.when));
    value.pieces.retain(|piece| !is_start(piece));
    let defaults = facts.logic.given(defaults, step.when);
    let is_written = value.pieces.iter().all(|piece| {
        piece.origin.is_some()
            || !matches!(&piece.content, Content::Text(text) if !text.trim().is_empty())
    });
    let is_plain = |flag: &String| {
        flag.chars()
            .all(|character| character.is_ascii_alphanumeric() || "=:+-_./".contains(character))
    };
    let words = value.words(step.when, facts.logic);
    let flags: Option<Vec<String>> = words
        .iter()
        .map(|word| word.text().filter(|text| word.when == Condition::ALWAYS && is_plain(text)))
        .collect();
    let Some(flags) = flags.filter(|_| is_written) else { return HostFlags::Computed };
    if name == CXX_FLAGS {
        return HostFlags::Known { keeps_defaults: true, flags };
    }
    // nvcc's own -O, which CMake's defaults hold, would beat the project's.
    let has_level = flags.iter().any(|flag| flag.starts_with("-O"));
    match defaults {
        Condition::NEVER => HostFlags::Known { keeps_defaults: false, flags },
        Condition::ALWAYS if !has_level => HostFlags::Known { keeps_defaults: true, flags },
        _ => HostFlags::Computed,
    }
}

pub(super) fn at_site(facts: &Facts, site: &CallSite, config: Option<&str>) -> HostFlags {
    if site.format() != Format::Object || PROPAGATE.state(facts, site.steps()) == Some(false) {
        return if config.is_some() { NONE } else { UNTOUCHED };
    }
    let steps = site.steps().filter(|step| config.is_none() || knows_build_types(facts, step));
    let mut given = match steps.map(|it| at_step(facts, &variable(config), it)).all_equal_value() {
        Ok(given) => given,
        Err(None) => NONE,
        Err(Some(_)) => HostFlags::Computed,
    };
    if let (HostFlags::Known { flags, .. }, None) = (&mut given, config) {
        let is_dialect = |year: &str| dialect::fixed(facts, site).as_deref() == Some(year);
        flags.retain(|flag| {
            !flag.ends_with("-std=c++11") && !flag.strip_prefix("-std=c++").is_some_and(is_dialect)
        });
    }
    given
}

/// Host flags as nvcc's options: macros as they are, and the rest behind `-Xcompiler`.
pub(super) fn as_nvcc_options(flags: &[String]) -> Vec<String> {
    let (macros, rest): (Vec<&String>, Vec<&String>) =
        flags.iter().partition(|flag| flag.len() > 2 && flag.starts_with("-D"));
    let forwarded = (!rest.is_empty()).then(|| format!("-Xcompiler={}", rest.iter().join(",")));
    forwarded.into_iter().chain(macros.into_iter().cloned()).collect()
}

/// Gives the build types whose `CMAKE_CUDA_FLAGS_<CONFIG>` it overwrites.
pub(super) fn forward<'f, 'p>(
    placer: &Placer<'f, 'p>,
    plan: &mut Plan<'p>,
) -> Planned<Vec<&'f str>> {
    let facts = placer.facts;
    let mut replaced = replaced_configs(facts);
    if facts.module == Module::HomeGrown {
        return Ok(replaced);
    }
    let is_known = facts.compiling().all(|site| PROPAGATE.state(facts, site.steps()).is_some());
    let test = if is_known { None } else { Some(PROPAGATE.keep(facts, plan)?) };
    let forwarder = Forwarder { placer, test, scratch: facts.unused_name("nvcc_host_flags") };
    if !beside::repeat_flags(placer, None, plan) {
        forwarder.general(plan);
    }
    let mut configs = facts.configs.iter().map(String::as_str).collect_vec();
    if let Some(anchor) = early_blanking_anchor(placer) {
        let lines = blank_unless_modern(facts, plan, anchor.site, &configs);
        plan.add(Placement::Directory(anchor), lines);
    } else {
        configs.retain(|config| !beside::repeat_flags(placer, Some(config), plan));
        replaced.retain(|config| configs.contains(config));
        forwarder.by_config(plan, &configs, &replaced)?;
    }
    if is_known {
        inputs::retire(facts, plan, PROPAGATE.name);
    }
    Ok(replaced)
}

pub(super) struct Forwarder<'s, 'f, 'p> {
    pub placer: &'s Placer<'f, 'p>,
    /// The `if` expression for whether host flags are handed on, where that varies.
    test: Option<String>,
    pub scratch: String,
}

impl<'p> Forwarder<'_, '_, 'p> {
    /// The line that copies a variable for `-Xcompiler`, which splits its value at commas.
    pub(super) fn escaped(&self, name: &str) -> String {
        format!(r#"string(REPLACE "," "\\," {} "${{{name}}}")"#, self.scratch)
    }

    /// The line that makes the copy fit for a generator expression, where it needs one.
    pub(super) fn escaped_brackets(&self, group: &Group) -> Option<String> {
        let (facts, scratch) = (self.placer.facts, &self.scratch);
        let calls = group.sites.iter().flat_map(|site| &site.calls);
        let mut values = calls.flat_map(|call| host_values_of(facts, call));
        let is_needed = values.any(|value| has_loose_bracket(facts, &value));
        is_needed.then(|| escaping_line(scratch, &format!("${{{scratch}}}")))
    }

    pub(super) fn test_for(&self, group: &Group) -> Option<&str> {
        self.test.as_deref().filter(|_| PROPAGATE.state(self.placer.facts, group.steps()).is_none())
    }

    pub(super) fn groups(&self, config: Option<&str>) -> Vec<(Group<'_, 'p>, HostFlags)> {
        let facts = self.placer.facts;
        let wants = |site: &CallSite| {
            (at_site(facts, site, config), PROPAGATE.state(facts, site.steps()).is_none())
        };
        let name = variable(config);
        let is_computed =
            facts.compiling().any(|site| at_site(facts, site, config) == HostFlags::Computed);
        let watched = is_computed
            .then_some(name.as_str())
            .into_iter()
            .chain(self.test.as_ref().map(|_| PROPAGATE.name))
            .collect_vec();
        let groups = self.placer.groups(&watched, wants).into_iter();
        groups
            .map(|group| {
                let flags = at_site(facts, group.sites[0], config);
                (group, flags)
            })
            .collect()
    }

    fn general(&self, plan: &mut Plan<'p>) {
        let scratch = &self.scratch;
        for (group, flags) in self.groups(None).into_iter().filter(|(_, flags)| *flags != UNTOUCHED)
        {
            plan.changes.push(
                "`CMAKE_CXX_FLAGS` are handed to nvcc's host compiler explicitly.".to_owned(),
            );
            let (mut lines, command_line, options) = match &flags {
                HostFlags::Known { flags, .. } => {
                    let options = as_nvcc_options(flags);
                    (Lines::new(), options.join(" "), options.join(";"))
                }
                HostFlags::Computed => (
                    self.copy_general(&group),
                    format!(r#"-Xcompiler \"${{{scratch}}}\""#),
                    format!("-Xcompiler=${{{scratch}}}"),
                ),
            };
            if let Placement::Directory(_) = group.placement {
                lines.insert(0, "# nvcc's host compiler needs the C++ flags too.".to_owned());
                lines.push(self.add_to_cuda_flags(&group, &command_line));
                plan.add(group.placement, guarded(self.test_for(&group), lines));
            } else {
                if flags == HostFlags::Computed {
                    lines.extend(self.escaped_brackets(&group));
                }
                self.add_options(plan, &group, lines, None, &options);
            }
        }
    }

    /// Lines that copy the C++ flags, without a `-std=c++11` that nvcc's own dialect overrode.
    fn copy_general(&self, group: &Group<'_, 'p>) -> Lines {
        let (facts, scratch) = (self.placer.facts, &self.scratch);
        let has_old = |step| facts.value_at(CXX_FLAGS, step).outline().contains("-std=c++11");
        let names_other = |site: &&CallSite| {
            dialect::of_nvcc(facts, site) != Choice::None
                && dialect::fixed(facts, site).as_deref() != Some("11")
        };
        let mut lines = vec![self.escaped(CXX_FLAGS)];
        if group.steps().any(has_old) && group.sites.iter().any(names_other) {
            lines.push(format!(r#"string(REPLACE "-std=c++11" "" {scratch} "${{{scratch}}}")"#));
        }
        lines
    }

    fn add_to_cuda_flags(&self, group: &Group, command_line: &str) -> String {
        let calls = group.sites.iter().flat_map(|site| &site.calls);
        let mut flags = calls.flat_map(|call| flags_of(self.placer.facts, call, None));
        // The project's own -Xcompiler options came later, and so won.
        if flags.any(|flag| flag.is("--compiler-options")) {
            format!("set(CMAKE_CUDA_FLAGS \"{command_line} ${{CMAKE_CUDA_FLAGS}}\")")
        } else {
            format!("string(APPEND CMAKE_CUDA_FLAGS \" {command_line}\")")
        }
    }

    pub(super) fn add_options(
        &self,
        plan: &mut Plan<'p>,
        group: &Group<'_, 'p>,
        mut lines: Lines,
        config: Option<&str>,
        options: &str,
    ) {
        if options.is_empty() {
            return;
        }
        if lines.is_empty() && self.test_for(group).is_none() {
            return plan.add_options(group.placement, lines, config, options);
        }
        lines.push(plan.options_line(group.placement, config, options));
        plan.target(group.sites[0].site).preparation.extend(guarded(self.test_for(group), lines));
    }
}
