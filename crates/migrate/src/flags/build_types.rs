//! Gives nvcc the host flags of each build type, in place of CMake's defaults where they differ.

use std::collections::BTreeMap;

use cumigrate_model::{Condition, Site, Step, StepId};
use itertools::Itertools;

use super::host::{Forwarder, HostFlags, NONE, UNTOUCHED, as_nvcc_options, at_site};
use crate::edit::{Lines, guarded};
use crate::facts::{CallSite, Facts, Format, STANDARD_CONFIGS};
use crate::given::flags::{self, knows_build_types};
use crate::given::host_flags::variable;
use crate::given::macros::{self, Given};
use crate::given::settings::PROPAGATE;
use crate::placer::{Group, Placer};
use crate::plan::separation::test_for;
use crate::plan::{Placement, Plan, Planned, for_nvcc};
use crate::style::Accident;

/// Whether the configuration decides if host flags are handed on, and so if CMake's defaults stay.
pub(super) fn may_keep_defaults(facts: &Facts) -> bool {
    let mut objects = facts.compiling().filter(|site| site.format() == Format::Object);
    objects.any(|site| PROPAGATE.state(facts, site.steps()).is_none())
}

/// The build types whose `CMAKE_CUDA_FLAGS_<CONFIG>` will be overwritten.
pub(super) fn replaced_configs<'f>(facts: &'f Facts) -> Vec<&'f str> {
    let may_be_off = may_keep_defaults(facts);
    let is_replaced = |config: &&str| {
        let appends = |site: &CallSite| {
            matches!(
                at_site(facts, site, Some(config)),
                HostFlags::Known { keeps_defaults: true, .. }
            )
        };
        let is_shared = facts.compiling().all(appends)
            && facts.compiling().map(|site| at_site(facts, site, Some(config))).all_equal();
        may_be_off || !(is_untouched(facts, config) || is_shared)
    };
    facts.configs.iter().map(String::as_str).filter(is_replaced).collect()
}

/// With host flags off everywhere: a statement ahead of all flags for a build type, where
/// CMake's defaults can go. The project's flags can then be CMake's variables still.
pub(super) fn early_blanking_anchor<'p>(placer: &Placer<'_, 'p>) -> Option<&'p Step> {
    let facts = placer.facts;
    let sites = facts.compiling().collect_vec();
    let is_off = |site: &&CallSite| PROPAGATE.state(facts, site.steps()) == Some(false);
    let latest = placer.anchor(&sites, &[]).filter(|_| sites.iter().all(is_off))?;
    let writes = facts
        .configs
        .iter()
        .flat_map(|config| facts.writes(&flags::variable(Some(config))))
        .map(|(step, _)| *step);
    let switches = facts.writes(PROPAGATE.name).iter().map(|(step, _)| *step);
    let is_usable = |anchor: &&Step| {
        !placer.enabling.comes_after(facts, anchor) && facts.home(anchor) == facts.home(latest)
    };
    let needed = writes.chain([latest]).collect_vec();
    let at_switch = facts.anchor(&needed.iter().copied().chain(switches).collect_vec());
    at_switch.filter(is_usable).or(facts.anchor(&needed).filter(is_usable))
}

fn blank(configs: &[&str]) -> Lines {
    let reason = "# Without these, nvcc would get CMake's flags for the build type, such as -O3.";
    let lines = configs.iter().map(|config| format!("set(CMAKE_CUDA_FLAGS_{config} \"\")"));
    [reason.to_owned()].into_iter().chain(lines).collect()
}

/// For calls that had no flags of the build type at all.
pub(super) fn blank_unless_modern(
    facts: &Facts,
    plan: &mut Plan,
    site: Site,
    configs: &[&str],
) -> Lines {
    let change = "nvcc gets CMake's flags for the build type, such as -O3 -DNDEBUG in Release";
    let standard = configs.iter().copied().filter(|it| STANDARD_CONFIGS.contains(it)).collect_vec();
    if standard.is_empty() || plan.drops(Accident::BuildTypeFlags, facts, site, change) {
        Lines::new()
    } else {
        blank(&standard)
    }
}

/// The lines for each build type, as a loop where that is shorter.
fn for_each_config(facts: &Facts, configs: &[&str], lines: impl Fn(&str) -> Lines) -> Lines {
    if configs.len() < 3 {
        return configs.iter().flat_map(|config| lines(config)).collect();
    }
    let config = facts.unused_name("build_type");
    let head = format!("foreach({config} {})", configs.join(" "));
    [vec![head], lines(&format!("${{{config}}}")), vec!["endforeach()".to_owned()]].concat()
}

fn known_for_directory(config: &str, flags: &HostFlags) -> Lines {
    let name = format!("CMAKE_CUDA_FLAGS_{config}");
    match flags {
        HostFlags::Known { keeps_defaults, flags } if !flags.is_empty() => {
            let options = as_nvcc_options(flags).join(" ");
            vec![if *keeps_defaults {
                format!("string(APPEND {name} \" {options}\")")
            } else {
                format!("set({name} \"{options}\")")
            }]
        }
        _ => Lines::new(),
    }
}

fn is_untouched(facts: &Facts, config: &str) -> bool {
    let mut objects = facts.compiling().filter(|site| site.format() == Format::Object);
    objects.all(|site| at_site(facts, site, Some(config)) == UNTOUCHED)
}

/// A statement before which build types are emptied, and the test under which they are.
type Blanking = (StepId, Option<String>);

/// The build types for each statement, gathered so that they can share one loop.
#[derive(Default)]
struct Gathered<'f, 'p> {
    blanked: BTreeMap<Blanking, Vec<&'f str>>,
    by_target: BTreeMap<Site, (Group<'f, 'p>, Vec<&'f str>)>,
    by_directory: BTreeMap<StepId, Vec<&'f str>>,
}

fn negated(test: &str) -> String {
    if test.contains(' ') { format!("NOT ({test})") } else { format!("NOT {test}") }
}

fn builds_on_defaults(group: &Group, flags: &HostFlags) -> bool {
    matches!(group.placement, Placement::Directory(_))
        && matches!(flags, HostFlags::Known { keeps_defaults: true, .. })
}

impl<'p> Forwarder<'_, '_, 'p> {
    pub(super) fn by_config(
        &self,
        plan: &mut Plan<'p>,
        configs: &[&str],
        replaced: &[&str],
    ) -> Planned {
        let facts = self.placer.facts;
        let mut gathered = Gathered::default();
        for &config in configs {
            let is_replaced = replaced.contains(&config);
            if is_replaced || !is_untouched(facts, config) {
                self.forward_config(plan, config, is_replaced, &mut gathered)?;
            }
        }
        self.add_gathered(plan, gathered);
        self.keep_asserts_in_modules(plan, replaced);
        self.blank_beyond_the_find(plan)
    }

    /// A wrapper that is called within the scope of the find and outside it gave flags for the
    /// build type only to the calls within.
    fn blank_beyond_the_find(&self, plan: &mut Plan<'p>) -> Planned {
        let facts = self.placer.facts;
        let objects = facts.compiling().filter(|site| site.format() == Format::Object);
        let mut beyond = Vec::new();
        for site in objects.filter(|site| PROPAGATE.state(facts, site.steps()) != Some(false)) {
            let (within, outside): (Vec<_>, Vec<_>) =
                site.steps().partition(|step| knows_build_types(facts, step));
            if !outside.is_empty() {
                let message = "FindCUDA gave this call no flags for the build type, such as -O3, as \
                               it lies outside the scope of the find; it still gets none";
                plan.note(facts, site.site, message);
            }
            beyond.extend(outside.into_iter().filter(|_| !within.is_empty()));
        }
        let configs = facts.configs.iter().map(String::as_str).collect_vec();
        let is_usual = |config: &&str| {
            is_untouched(facts, config) && !facts.is_written(&flags::variable(Some(config)))
        };
        let by_directory = beyond.into_iter().into_group_map_by(|step| step.directory);
        for (_, steps) in by_directory.into_iter().sorted_by_key(|(directory, _)| *directory) {
            let fits = |anchor: &&Step| {
                let mut reached = facts.compile_steps().filter(|it| facts.applies_to(anchor, it));
                configs.iter().all(is_usual)
                    && facts.native_reached(anchor).next().is_none()
                    && !reached.any(|step| knows_build_types(facts, step))
            };
            let Some(anchor) = facts.anchor(&steps).filter(fits) else {
                let message = "this has flags for the build type only where the find is in scope";
                return facts.refuse(steps[0].site, message, "find-out-of-scope");
            };
            let lines = blank_unless_modern(facts, plan, anchor.site, &configs);
            plan.add(Placement::Directory(anchor), lines);
        }
        Ok(())
    }

    /// Adds the known flags of one build type, and gathers what remains to be done for it.
    fn forward_config<'g>(
        &'g self,
        plan: &mut Plan<'p>,
        config: &'g str,
        is_replaced: bool,
        gathered: &mut Gathered<'g, 'p>,
    ) -> Planned {
        let mut groups = self.groups(Some(config));
        if is_replaced {
            self.spell_out_lost_defaults(config, &mut groups);
        }
        let with_defaults = groups.iter().filter(|(group, flags)| builds_on_defaults(group, flags));
        let with_defaults = with_defaults.flat_map(|(group, _)| group.steps()).collect_vec();
        for (group, flags) in groups {
            let emptied = if let Placement::Directory(anchor) = group.placement {
                if flags == HostFlags::Computed {
                    gathered.by_directory.entry(anchor.id).or_default().push(config);
                } else {
                    plan.add(group.placement, known_for_directory(config, &flags));
                }
                let unless = self.test_for(&group).map(negated);
                (flags == NONE || unless.is_some()).then_some((anchor.id, unless))
            } else {
                if let HostFlags::Known { keeps_defaults, flags } = &flags
                    && !(*keeps_defaults && is_replaced)
                {
                    let options = as_nvcc_options(flags).join(";");
                    self.add_options(plan, &group, Vec::new(), Some(config), &options);
                } else {
                    let entry = gathered.by_target.entry(group.sites[0].site);
                    entry.or_insert((group.clone(), Vec::new())).1.push(config);
                }
                is_replaced
                    .then(|| self.blanking_anchor(plan, &group, config, &with_defaults))
                    .transpose()?
            };
            if let Some(blanking) = emptied {
                gathered.blanked.entry(blanking).or_default().push(config);
            }
        }
        Ok(())
    }

    /// A directory cannot build on CMake's defaults where one above it has to empty them.
    fn spell_out_lost_defaults(&self, config: &str, groups: &mut [(Group<'_, 'p>, HostFlags)]) {
        let (project, name) = (self.placer.facts.project, variable(Some(config)));
        let by_target =
            groups.iter().filter(|(it, _)| matches!(it.placement, Placement::Target(_)));
        let emptying = by_target.flat_map(|(group, _)| group.steps()).collect_vec();
        for (group, flags) in groups.iter_mut().filter(|(it, flags)| builds_on_defaults(it, flags))
        {
            let Placement::Directory(anchor) = group.placement else { continue };
            let is_above = |call: &&Step| {
                call.id < anchor.id && project.is_within(anchor.directory, call.directory)
            };
            if emptying.iter().any(is_above) && self.placer.anchor(&group.sites, &[&name]).is_some()
            {
                *flags = HostFlags::Computed;
            }
        }
    }

    fn add_gathered(&self, plan: &mut Plan<'p>, gathered: Gathered<'_, 'p>) {
        let facts = self.placer.facts;
        for (group, configs) in gathered.by_target.values() {
            self.computed_for_target(plan, group, configs);
        }
        for (anchor, configs) in gathered.by_directory {
            let lines =
                for_each_config(facts, &configs, |config| self.computed_for_directory(config));
            plan.add(Placement::Directory(&facts.project[anchor]), lines);
        }
        for ((anchor, test), mut configs) in gathered.blanked {
            configs.dedup();
            let anchor = &facts.project[anchor];
            // Targets that bring the flags themselves would otherwise have them twice.
            let lines = if gathered.by_target.is_empty() {
                blank_unless_modern(facts, plan, anchor.site, &configs)
            } else {
                blank(&configs)
            };
            plan.add(Placement::Directory(anchor), guarded(test.as_deref(), lines));
        }
    }

    fn computed_for_directory(&self, config: &str) -> Lines {
        let forward =
            format!(r#"set(CMAKE_CUDA_FLAGS_{config} "-Xcompiler \"${{{}}}\"")"#, self.scratch);
        vec![self.escaped(&variable(Some(config))), forward]
    }

    fn computed_for_target(&self, plan: &mut Plan<'p>, group: &Group<'_, 'p>, configs: &[&str]) {
        let target = plan.target(group.sites[0].site);
        let lines = for_each_config(self.placer.facts, configs, |config| {
            let options = for_nvcc(Some(config), &format!("-Xcompiler=${{{}}}", self.scratch));
            let apply = format!("target_compile_options({} PRIVATE {options})", target.name);
            let copy = [self.escaped(&variable(Some(config)))].into_iter();
            copy.chain(self.escaped_brackets(group)).chain([apply]).collect()
        });
        target.preparation.extend(guarded(self.test_for(group), lines));
    }

    /// Where CMake's flags for a build type can be emptied, so that each target brings its own.
    /// Beside the language's own targets, that takes a test which leaves those out.
    fn blanking_anchor(
        &self,
        plan: &Plan,
        group: &Group<'_, 'p>,
        config: &str,
        with_defaults: &[&Step],
    ) -> Planned<Blanking> {
        let facts = self.placer.facts;
        let directories = group.steps().map(|step| step.directory).collect_vec();
        let beside = facts
            .compile_steps()
            .filter(|step| directories.contains(&step.directory))
            .collect_vec();
        let reaches_others = |anchor: &Step| {
            with_defaults.iter().any(|step| {
                step.id > anchor.id && facts.project.is_within(step.directory, anchor.directory)
            })
        };
        let own = group.steps().exactly_one().ok().filter(|call| facts.is_at_file_scope(call));
        let fit = |anchor: &'p Step| {
            let native = facts.logic.any(facts.native_reached(anchor).map(|native| native.when));
            if native == Condition::NEVER {
                return Some((anchor.id, None));
            }
            let written = facts
                .logic
                .any(facts.writes(&variable(Some(config))).iter().map(|(step, _)| step.when));
            let test = test_for(facts, plan, anchor, written, native);
            (PROPAGATE.state(facts, group.steps()) == Some(true) && test.is_some())
                .then_some((anchor.id, test))
        };
        let anchors = facts.anchor(&beside).into_iter().chain(own);
        match anchors.filter(|it| facts.is_mixed() || !reaches_others(it)).find_map(fit) {
            Some(placement) => Ok(placement),
            None => facts.refuse(
                group.sites[0].site,
                "this target has other flags for a build type than the CUDA targets around it",
                "build-type-flags",
            ),
        }
    }

    /// PTX and its kin never had the flags of the build type, of which only `NDEBUG` shows in them.
    fn keep_asserts_in_modules(&self, plan: &mut Plan<'p>, replaced: &[&str]) {
        let facts = self.placer.facts;
        for site in facts.compiling().filter(|site| site.format() != Format::Object) {
            if STANDARD_CONFIGS[1..].iter().all(|config| replaced.contains(config)) {
                continue;
            }
            match site.agreed(|call| macros::given(facts, call, "NDEBUG")) {
                Some(Given::Always) => {}
                Some(Given::Never) => {
                    let change = "PTX and its kin get NDEBUG in every build type but Debug";
                    if plan.drops(Accident::BuildTypeFlags, facts, site.site, change) {
                        continue;
                    }
                    let reason = "# Without -UNDEBUG, this code would lose its asserts in Release."
                        .to_owned();
                    plan.add_options(Placement::Target(site.site), vec![reason], None, "-UNDEBUG");
                }
                _ => {
                    let message = "these files now get NDEBUG in every build type but Debug, and \
                                   not only where the project defines it";
                    plan.note(facts, site.site, message);
                }
            }
        }
    }
}
