//! Hands C++ flags on to nvcc's host compiler, as FindCUDA did by itself.

use cumigrate_model::{Condition, Content, Step, Symbol, Value};
use cumigrate_rules::inventory::Module;
use itertools::Itertools;

use super::{dialect, flags_of};
use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format, STANDARD_CONFIGS};
use crate::inputs::{self, PROPAGATE};
use crate::plan::{Plan, Planned, Spot};
use crate::spread::{Group, Spread};

const CXX_FLAGS: &str = "CMAKE_CXX_FLAGS";

/// What a call gave the host compiler from one variable.
#[derive(Clone, Debug, PartialEq)]
enum HostFlags {
    /// Known flags, behind CMake's defaults or in their place.
    Known {
        keeps_defaults: bool,
        flags: Vec<String>,
    },
    /// Only the configure knows them, so the variable itself is handed on.
    Computed,
}

const UNTOUCHED: HostFlags = HostFlags::Known {
    keeps_defaults: true,
    flags: Vec::new(),
};
const NONE: HostFlags = HostFlags::Known {
    keeps_defaults: false,
    flags: Vec::new(),
};

fn variable(config: Option<&str>) -> String {
    config.map_or_else(
        || CXX_FLAGS.to_owned(),
        |config| format!("{CXX_FLAGS}_{config}"),
    )
}

fn at_step(facts: &Facts, name: &str, step: &Step) -> HostFlags {
    let is_default = |symbol: &Symbol| matches!(symbol, Symbol::Outside(own) if **own == *name);
    let mut value: Value = facts.value_at(name, step);
    let defaults = facts.logic.any(
        value
            .pieces
            .extract_if(.., |piece| piece.content.symbol().is_some_and(is_default))
            .map(|piece| piece.when),
    );
    let defaults = facts.logic.given(defaults, step.when);
    let is_written = value
        .pieces
        .iter()
        .all(|piece| piece.origin.is_some() || !matches!(piece.content, Content::Text(_)));
    let is_plain = |flag: &String| {
        flag.chars()
            .all(|character| character.is_ascii_alphanumeric() || "=:+-_./".contains(character))
    };
    let words = value.words(step.when, facts.logic);
    let flags: Option<Vec<String>> = words
        .iter()
        .map(|word| {
            word.text()
                .filter(|text| word.when == Condition::ALWAYS && is_plain(text))
        })
        .collect();
    match flags {
        // nvcc's own -O, which CMake's defaults hold, would beat the project's.
        Some(flags)
            if name != CXX_FLAGS
                && defaults != Condition::NEVER
                && flags.iter().any(|flag| flag.starts_with("-O")) =>
        {
            HostFlags::Computed
        }
        Some(flags)
            if is_written
                && (name == CXX_FLAGS
                    || [Condition::ALWAYS, Condition::NEVER].contains(&defaults)) =>
        {
            HostFlags::Known {
                keeps_defaults: name == CXX_FLAGS || defaults == Condition::ALWAYS,
                flags,
            }
        }
        _ => HostFlags::Computed,
    }
}

fn at_site(facts: &Facts, site: &CallSite, config: Option<&str>) -> HostFlags {
    if site.format() != Format::Object || PROPAGATE.state(facts, site.steps()) == Some(false) {
        return if config.is_some() { NONE } else { UNTOUCHED };
    }
    let mut given = site
        .agreed(|call| at_step(facts, &variable(config), call.step))
        .unwrap_or(HostFlags::Computed);
    if let HostFlags::Known { flags, .. } = &mut given {
        let dialect = dialect::fixed(facts, site).map(|year| format!("-std=c++{year}"));
        flags.retain(|flag| {
            config.is_some() || !flag.ends_with("-std=c++11") && Some(flag) != dialect.as_ref()
        });
    }
    given
}

/// Host flags as nvcc's options: macros as they are, and the rest behind `-Xcompiler`.
fn as_nvcc_options(flags: &[String]) -> Vec<String> {
    let (macros, rest): (Vec<&String>, Vec<&String>) = flags
        .iter()
        .partition(|flag| flag.len() > 2 && flag.starts_with("-D"));
    let forwarded = (!rest.is_empty()).then(|| format!("-Xcompiler={}", rest.iter().join(",")));
    forwarded
        .into_iter()
        .chain(macros.into_iter().cloned())
        .collect()
}

/// The build types whose `CMAKE_CUDA_FLAGS_<CONFIG>` will be overwritten.
pub(super) fn replaced_configs<'f>(facts: &'f Facts) -> Vec<&'f str> {
    let objects = || {
        facts
            .compiling()
            .filter(|site| site.format() == Format::Object)
    };
    let may_be_off = objects().any(|site| PROPAGATE.state(facts, site.steps()).is_none());
    let is_replaced = |config: &&str| {
        let appends = |site: &CallSite| {
            matches!(
                at_site(facts, site, Some(config)),
                HostFlags::Known {
                    keeps_defaults: true,
                    ..
                }
            )
        };
        let is_untouched = objects().all(|site| at_site(facts, site, Some(config)) == UNTOUCHED);
        may_be_off
            || !is_untouched
                && !(facts.compiling().all(appends)
                    && facts
                        .compiling()
                        .map(|site| at_site(facts, site, Some(config)))
                        .all_equal())
    };
    facts
        .configs
        .iter()
        .map(String::as_str)
        .filter(is_replaced)
        .collect()
}

/// With host flags off everywhere: a statement ahead of all flags for a build type, where
/// CMake's defaults can go. The project's flags can then be CMake's variables still.
pub(super) fn early_blanking_spot<'p>(spread: &Spread<'_, 'p>) -> Option<&'p Step> {
    let facts = spread.facts;
    let sites = facts.compiling().collect_vec();
    let is_off = |site: &&CallSite| PROPAGATE.state(facts, site.steps()) == Some(false);
    let latest = spread
        .anchor(&sites, &[])
        .filter(|_| sites.iter().all(is_off))?;
    let writes = facts
        .configs
        .iter()
        .flat_map(|config| facts.writes(&format!("{}_{config}", super::GENERAL)))
        .map(|(step, _)| *step);
    let switches = facts.writes(PROPAGATE.name).iter().map(|(step, _)| *step);
    let is_usable = |anchor: &&Step| {
        !spread.enabling.comes_after(facts, anchor) && facts.home(anchor) == facts.home(latest)
    };
    let needed = writes.chain([latest]).collect_vec();
    let at_switch = facts.anchor(&needed.iter().copied().chain(switches).collect_vec());
    at_switch
        .filter(is_usable)
        .or(facts.anchor(&needed).filter(is_usable))
}

pub(super) fn forward<'p>(spread: &Spread<'_, 'p>, plan: &mut Plan<'p>) -> Planned {
    let facts = spread.facts;
    if facts.module == Module::HomeGrown {
        return Ok(());
    }
    let is_known = facts
        .compiling()
        .all(|site| PROPAGATE.state(facts, site.steps()).is_some());
    let test = if is_known {
        None
    } else {
        Some(PROPAGATE.keep(facts, plan)?)
    };
    let forwarder = Forwarder {
        spread,
        test,
        scratch: facts.unused_name("nvcc_host_flags"),
    };
    forwarder.general(plan);
    match early_blanking_spot(spread) {
        Some(anchor) => plan.add(
            Spot::Directory(anchor),
            blank(
                facts,
                &facts.configs.iter().map(String::as_str).collect_vec(),
            ),
        ),
        None => forwarder.by_config(plan)?,
    }
    if is_known {
        inputs::retire(facts, plan, PROPAGATE.name);
    }
    Ok(())
}

struct Forwarder<'s, 'f, 'p> {
    spread: &'s Spread<'f, 'p>,
    /// The `if` expression for whether host flags are handed on, where that varies.
    test: Option<String>,
    scratch: String,
}

impl<'p> Forwarder<'_, '_, 'p> {
    /// The line that copies a variable for `-Xcompiler`, which splits its value at commas.
    fn escaped(&self, name: &str) -> String {
        format!(
            r#"string(REPLACE "," "\\," {} "${{{name}}}")"#,
            self.scratch
        )
    }

    fn test_for(&self, group: &Group) -> Option<&str> {
        self.test
            .as_deref()
            .filter(|_| PROPAGATE.state(self.spread.facts, group.steps()).is_none())
    }

    fn groups(&self, config: Option<&str>) -> Vec<(Group<'_, 'p>, HostFlags)> {
        let facts = self.spread.facts;
        let wants = |site: &CallSite| {
            (
                at_site(facts, site, config),
                PROPAGATE.state(facts, site.steps()).is_none(),
            )
        };
        let name = variable(config);
        let is_computed = facts
            .compiling()
            .any(|site| at_site(facts, site, config) == HostFlags::Computed);
        let watched = is_computed
            .then_some(name.as_str())
            .into_iter()
            .chain(self.test.as_ref().map(|_| PROPAGATE.name))
            .collect_vec();
        let groups = self.spread.groups(&watched, wants).into_iter();
        groups
            .map(|group| {
                let flags = at_site(facts, group.sites[0], config);
                (group, flags)
            })
            .collect()
    }

    fn general(&self, plan: &mut Plan<'p>) {
        let (facts, scratch) = (self.spread.facts, &self.scratch);
        for (group, flags) in self
            .groups(None)
            .into_iter()
            .filter(|(_, flags)| *flags != UNTOUCHED)
        {
            let mut lines = Vec::new();
            let (command_line, options) = if let HostFlags::Known { flags, .. } = &flags {
                (
                    as_nvcc_options(flags).join(" "),
                    as_nvcc_options(flags).join(";"),
                )
            } else {
                lines.push(self.escaped(CXX_FLAGS));
                let has_old_dialect = group.steps().any(|step| {
                    facts
                        .value_at(CXX_FLAGS, step)
                        .outline()
                        .contains("-std=c++11")
                });
                if has_old_dialect
                    && group.sites.iter().any(|site| {
                        dialect::of_nvcc(facts, site) != dialect::Choice::None
                            && dialect::fixed(facts, site).as_deref() != Some("11")
                    })
                {
                    lines.push(format!(
                        r#"string(REPLACE "-std=c++11" "" {scratch} "${{{scratch}}}")"#
                    ));
                }
                (
                    format!(r#"-Xcompiler \"${{{scratch}}}\""#),
                    format!("-Xcompiler=${{{scratch}}}"),
                )
            };
            if let Spot::Directory(_) = group.spot {
                // The project's own -Xcompiler options came later, and so won.
                let has_own = group.sites.iter().flat_map(|site| &site.calls).any(|call| {
                    flags_of(facts, call, None)
                        .iter()
                        .any(|flag| flag.is("--compiler-options"))
                });
                lines.insert(
                    0,
                    "# nvcc's host compiler needs the C++ flags too.".to_owned(),
                );
                lines.push(match has_own {
                    true => {
                        format!("set(CMAKE_CUDA_FLAGS \"{command_line} ${{CMAKE_CUDA_FLAGS}}\")")
                    }
                    false => format!("string(APPEND CMAKE_CUDA_FLAGS \" {command_line}\")"),
                });
                plan.add(group.spot, guarded(self.test_for(&group), lines));
            } else {
                self.add_options(plan, &group, lines, None, &options);
            }
        }
    }

    fn add_options(
        &self,
        plan: &mut Plan<'p>,
        group: &Group<'_, 'p>,
        mut lines: Lines,
        config: Option<&str>,
        options: &str,
    ) {
        if lines.is_empty() && self.test_for(group).is_none() {
            return plan.add_options(group.spot, lines, config, options);
        }
        lines.push(plan.options_line(group.spot, config, options));
        plan.target(group.sites[0].site)
            .preparation
            .extend(guarded(self.test_for(group), lines));
    }

    fn by_config(&self, plan: &mut Plan<'p>) -> Planned {
        let facts = self.spread.facts;
        let replaced = replaced_configs(facts);
        let mut blanked: Vec<(&Step, &str)> = Vec::new();
        let mut later: Vec<(Spot, Lines)> = Vec::new();
        for config in facts.configs.iter().map(String::as_str) {
            let (name, flags_variable) =
                (variable(Some(config)), format!("CMAKE_CUDA_FLAGS_{config}"));
            let is_untouched = facts.compiling().all(|site| {
                site.format() != Format::Object || at_site(facts, site, Some(config)) == UNTOUCHED
            });
            if is_untouched && !replaced.contains(&config) {
                continue;
            }
            for (group, flags) in self.groups(Some(config)) {
                let test = self.test_for(&group);
                let Spot::Directory(anchor) = group.spot else {
                    let shares_defaults = !replaced.contains(&config);
                    blanked.extend(
                        (!shares_defaults)
                            .then(|| self.blanking_spot(&group))
                            .transpose()?
                            .map(|anchor| (anchor, config)),
                    );
                    match flags {
                        HostFlags::Known {
                            keeps_defaults,
                            flags,
                        } if !keeps_defaults || shares_defaults => {
                            if !flags.is_empty() {
                                self.add_options(
                                    plan,
                                    &group,
                                    Vec::new(),
                                    Some(config),
                                    &as_nvcc_options(&flags).join(";"),
                                );
                            }
                        }
                        _ => self.add_options(
                            plan,
                            &group,
                            vec![self.escaped(&name)],
                            Some(config),
                            &format!("-Xcompiler=${{{}}}", self.scratch),
                        ),
                    }
                    continue;
                };
                let lines = match &flags {
                    HostFlags::Known { flags, .. } if flags.is_empty() => Vec::new(),
                    HostFlags::Known {
                        keeps_defaults: true,
                        flags,
                    } => vec![format!(
                        "string(APPEND {flags_variable} \" {}\")",
                        as_nvcc_options(flags).join(" ")
                    )],
                    HostFlags::Known { flags, .. } => vec![format!(
                        "set({flags_variable} \"{}\")",
                        as_nvcc_options(flags).join(" ")
                    )],
                    HostFlags::Computed => vec![
                        self.escaped(&name),
                        format!(
                            r#"set({flags_variable} "-Xcompiler \"${{{}}}\"")"#,
                            self.scratch
                        ),
                    ],
                };
                if flags == NONE || test.is_some() {
                    blanked.push((anchor, config));
                }
                later.push((group.spot, lines));
            }
        }
        later
            .into_iter()
            .for_each(|(spot, lines)| plan.add(spot, lines));
        for (_, entries) in blanked
            .into_iter()
            .into_group_map_by(|(anchor, _)| anchor.id)
            .into_iter()
            .sorted_by_key(|(id, _)| *id)
        {
            let anchor = entries[0].0;
            let varies = self.groups(None).iter().any(|(group, _)| {
                matches!(group.spot, Spot::Directory(own) if own.id == anchor.id)
                    && self.test_for(group).is_some()
            });
            let unless = self.test.as_ref().filter(|_| varies).map(|test| {
                if test.contains(' ') {
                    format!("NOT ({test})")
                } else {
                    format!("NOT {test}")
                }
            });
            plan.add(
                Spot::Directory(anchor),
                guarded(
                    unless.as_deref(),
                    blank(
                        facts,
                        &entries
                            .iter()
                            .map(|(_, config)| *config)
                            .unique()
                            .collect_vec(),
                    ),
                ),
            );
        }
        self.keep_asserts_in_modules(plan, &replaced);
        Ok(())
    }

    /// Where CMake's flags for a build type can be emptied, so that each target brings its own.
    fn blanking_spot(&self, group: &Group<'_, 'p>) -> Planned<&'p Step> {
        let facts = self.spread.facts;
        let directories = group.steps().map(|step| step.directory).collect_vec();
        let beside = facts
            .compile_calls()
            .map(|call| call.step)
            .filter(|step| directories.contains(&step.directory))
            .collect_vec();
        let reaches_others = |anchor: &Step| {
            let mut others = facts.compile_calls().filter(|call| {
                call.step.id > anchor.id
                    && facts
                        .project
                        .is_within(call.step.directory, anchor.directory)
            });
            others.any(|call| {
                !directories.contains(&call.step.directory)
                    && PROPAGATE.state(facts, [call.step].into_iter()) != Some(false)
            })
        };
        match facts
            .anchor(&beside)
            .filter(|anchor| facts.modern.is_empty() && !reaches_others(anchor))
        {
            Some(anchor) => Ok(anchor),
            None => facts.refuse(
                group.sites[0].site,
                "this target has other flags for a build type than the CUDA targets around it",
                "give it a directory of its own",
            ),
        }
    }

    /// PTX and its kin never had the flags of the build type, of which only `NDEBUG` shows in them.
    fn keep_asserts_in_modules(&self, plan: &mut Plan<'p>, replaced: &[&str]) {
        let facts = self.spread.facts;
        for site in facts
            .compiling()
            .filter(|site| site.format() != Format::Object)
        {
            let by_flags = site.calls.iter().any(|call| {
                flags_of(facts, call, None)
                    .iter()
                    .any(|flag| flag.value.as_deref() == Some("NDEBUG"))
            });
            let by_definition = facts.project.steps().iter().any(|step| {
                facts.project.name(step).ends_with("definitions")
                    && step
                        .items
                        .iter()
                        .any(|item| item.value.outline().ends_with("NDEBUG"))
            });
            if !by_flags
                && !by_definition
                && STANDARD_CONFIGS[1..]
                    .iter()
                    .any(|config| !replaced.contains(config))
            {
                let reason = vec!["# This code keeps its asserts in every build type.".to_owned()];
                plan.add_options(Spot::Target(site.site), reason, None, "-UNDEBUG");
            }
        }
    }
}

fn blank(facts: &Facts, configs: &[&str]) -> Lines {
    let mut lines = vec!["# The build type adds no flags of its own for nvcc.".to_owned()];
    if configs.len() < 3 {
        lines.extend(
            configs
                .iter()
                .map(|config| format!("set(CMAKE_CUDA_FLAGS_{config} \"\")")),
        );
    } else {
        let config = facts.unused_name("build_type");
        lines.extend([
            format!("foreach({config} {})", configs.join(" ")),
            format!("set(CMAKE_CUDA_FLAGS_${{{config}}} \"\")"),
            "endforeach()".to_owned(),
        ]);
    }
    lines
}
