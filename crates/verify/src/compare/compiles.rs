//! Pairs the compiles of both sides, and compares each pair.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Context, includes, order};
use crate::error::Result;
use crate::files;
use crate::judgement::findings::Findings;
use crate::meaning::{
    DEBUG_INFO, Format, HostLine, HostSettings, NvccLine, OPTIMIZATION, POSITION_INDEPENDENCE,
};
use crate::plan::{Compile, Line, NvccCompile, Plan};
use crate::report::{Aspect, Counts, Intended, Place, Side};
use crate::request::Sides;
use crate::scripts;

/// A compile is known by its source and by where its result ends up. Targets may be renamed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    source: String,
    format: Format,
    artifact: Option<String>,
}

#[derive(Default)]
struct Group<'a> {
    place: Place,
    compiles: Sides<Vec<&'a Compile>>,
}

pub(super) fn compare(context: &Context, findings: &mut Findings) -> Result<Counts> {
    let mut counts = Counts::default();
    let needed = order::needed_rules(context.plans.after);
    for group in groups(context.plans).into_values() {
        context.runner.check_interrupt()?;
        let Sides { before, mut after } = group.compiles;
        for old in before {
            // One source may give several PTX files; each goes with the one most like it.
            let candidates = after.iter().map(|&new| {
                let compiles = Sides { before: old, after: new };
                compare_pair(context, compiles, &group.place)
            });
            let candidates: Vec<Findings> = candidates.try_collect()?;
            let closest = candidates.into_iter().enumerate().min_by_key(|(_, it)| it.count());
            let Some((index, closest)) = closest else {
                findings.lost(Aspect::Compilation, &group.place, &description(old));
                continue;
            };
            after.remove(index);
            findings.absorb(closest);
            match old.line {
                Line::Host(_) => counts.host_commands += 1,
                Line::Nvcc(_) => counts.nvcc_commands += 1,
            }
        }
        // FindCUDA wrote no rule for objects that nothing uses, and a library for them has one.
        for new in after.into_iter().filter(|new| needed.contains(&new.rule)) {
            findings.gained(Aspect::Compilation, &group.place, &description(new));
        }
    }
    Ok(counts)
}

fn groups(plans: Sides<&Plan>) -> BTreeMap<Key, Group<'_>> {
    let mut groups: BTreeMap<Key, Group> = BTreeMap::new();
    for side in [Side::Before, Side::After] {
        let plan = *plans.get(side);
        let consumers = plan.consumers();
        for compile in &plan.compiles {
            let links = match consumers.get(compile.output.as_path()) {
                Some(links) => links.iter().copied().map(Some).collect(),
                None => vec![None],
            };
            for link in links {
                let key = Key {
                    source: plan.folders.label(&compile.source),
                    format: compile.format(),
                    artifact: link.map(|link| plan.folders.label(&link.output)),
                };
                let group = groups.entry(key).or_insert_with_key(|key| Group {
                    place: Place {
                        target: link.map(|link| plan.target_name(link)),
                        source: Some(key.source.clone()),
                        symbol: None,
                    },
                    ..Group::default()
                });
                match side {
                    Side::Before => group.compiles.before.push(compile),
                    Side::After => group.compiles.after.push(compile),
                }
            }
        }
    }
    groups
}

fn description(compile: &Compile) -> String {
    match (&compile.line, compile.format()) {
        (Line::Host(_), _) => "by the host compiler".to_owned(),
        (Line::Nvcc(_), Format::Object) => "by nvcc".to_owned(),
        (Line::Nvcc(_), format) => format!("by nvcc to {}", format.extension()),
    }
}

fn compare_pair(context: &Context, compiles: Sides<&Compile>, place: &Place) -> Result<Findings> {
    let pair = || Pair { context, compiles, place, findings: Findings::default() };
    match (&compiles.before.line, &compiles.after.line) {
        (Line::Host(before), Line::Host(after)) => pair().host(before, after),
        (Line::Nvcc(before), Line::Nvcc(after)) => {
            let as_it_ran = pair().nvcc(before, &before.line, &after.line)?;
            let Some(without_debug) = &before.without_debug else {
                return Ok(as_it_ran);
            };
            let mut other = pair().nvcc(before, without_debug, &after.line)?;
            other.intended.insert(Intended::EmptyBuildType);
            Ok(if other.count() < as_it_ran.count() { other } else { as_it_ran })
        }
        _ => {
            let mut findings = Findings::default();
            let Sides { before, after } = compiles.map(|compile| description(compile));
            findings.changed(Aspect::Compilation, place, Some(before), Some(after));
            Ok(findings)
        }
    }
}

struct Pair<'a> {
    context: &'a Context<'a>,
    compiles: Sides<&'a Compile>,
    place: &'a Place,
    findings: Findings,
}

impl Pair<'_> {
    fn differ(&mut self, aspect: Aspect, before: String, after: String) {
        self.findings.changed(aspect, self.place, Some(before), Some(after));
    }

    fn host(mut self, before: &HostLine, after: &HostLine) -> Result<Findings> {
        if before.program != after.program {
            let plans = self.context.plans;
            let compiler = |plan: &Plan, line: &HostLine| plan.folders.label(line.program.as_ref());
            self.differ(
                Aspect::Compiler,
                compiler(plans.before, before),
                compiler(plans.after, after),
            );
        }
        let mut settings = Sides { before, after }.map(|line| line.settings());
        self.allow_unused_macros(&mut settings);
        let (language, family) = if files::has_extension(&self.compiles.before.source, &["c"]) {
            ("C", "gnu")
        } else {
            ("CXX", "gnu++")
        };
        let compilers = &self.context.plans.before.compilers;
        let default = compilers.get(language, "STANDARD_COMPUTED_DEFAULT").unwrap_or_default();
        let dialects =
            settings.map(|it| it.dialect.clone().unwrap_or(format!("{family}{default}")));
        self.differ(Aspect::Dialect, dialects.before, dialects.after);
        self.option_order(&before.program, Sides { before, after });
        self.host_settings(&settings)
    }

    fn nvcc(mut self, old: &NvccCompile, before: &NvccLine, after: &NvccLine) -> Result<Findings> {
        let (plans, toolkit) = (self.context.plans, self.context.toolkit);
        let lines = Sides { before, after };
        let programs = lines.map(|line| line.real_program());
        let label = |side| plans.get(side).folders.label(programs.get(side));
        self.differ(Aspect::Compiler, label(Side::Before), label(Side::After));
        self.host_compilers(lines);

        let sets = lines.map(|line| line.architectures(|it| toolkit.defaults(it).architectures));
        self.findings.compare_sets(Aspect::Architecture, self.place, &sets.before, &sets.after);
        self.maps(Aspect::NvccOption, lines.map(|line| line.own_options()).as_ref());

        let host_lines = lines.map(|line| line.host_line());
        self.option_order(
            before.host_compiler().unwrap_or(&toolkit.host_compiler),
            host_lines.as_ref(),
        );
        let mut settings = host_lines.map(HostLine::settings);
        self.dialects(lines, &settings);
        if old.format.is_device_only() {
            for key in [OPTIMIZATION, DEBUG_INFO, POSITION_INDEPENDENCE] {
                settings.before.options.remove(key);
                settings.after.options.remove(key);
            }
        }
        self.allow_cmake_defaults(&mut settings);
        self.allow_unused_macros(&mut settings);
        self.allow_package_macros(after, &mut settings)?;
        if let (Some(second), None) = (&old.second_stage, self.second_stage_after()) {
            allow_second_stage(&mut settings, &second.settings());
            self.findings.intended.insert(Intended::WrappedSource);
        }
        self.host_settings(&settings)
    }

    fn second_stage_after(&self) -> Option<&HostLine> {
        self.compiles.after.nvcc()?.second_stage.as_ref()
    }

    fn host_compilers(&mut self, lines: Sides<&NvccLine>) {
        let toolkit = self.context.toolkit;
        let programs = lines.map(|line| line.host_compiler().unwrap_or(&toolkit.host_compiler));
        match self.context.other_compiler(programs) {
            None if lines.before.host_compiler().is_some()
                && lines.after.host_compiler().is_none() =>
            {
                self.findings.intended.insert(Intended::DefaultHostCompiler);
            }
            None => {}
            Some(Sides { before, after }) if toolkit.rejects(programs.before) => {
                let caveat =
                    format!("nvcc rejects the before side's {before}, and now has {after}");
                self.findings.caveats.push(caveat);
            }
            Some(Sides { before, after }) => self.differ(Aspect::HostCompiler, before, after),
        }
    }

    /// The same options in another order differ if the compiler says that they do.
    fn option_order(&mut self, program: &str, lines: Sides<&HostLine>) {
        let Sides { before, after } = lines.map(|line| line.interacting_options());
        let same_set = before.iter().collect::<BTreeSet<_>>() == after.iter().collect();
        let effect = |options| self.context.compilers.effect(program, options);
        if same_set && before != after && effect(&before) != effect(&after) {
            let [before, after] = [before, after].map(|it| format!("order {}", it.join(" ")));
            self.differ(Aspect::HostOption, before, after);
        }
    }

    /// Where nvcc has no `-std`, the host compiler's stands for both.
    fn dialects(&mut self, lines: Sides<&NvccLine>, settings: &Sides<HostSettings>) {
        let dialect = |side| {
            let line = lines.get(side);
            let host = settings.get(side).dialect.as_ref().map(|it| it.replace("gnu++", "c++"));
            let device = line.dialect().or(host.clone()).unwrap_or_else(|| {
                let compiler = line.host_compiler().map(|it| format!("-ccbin={it}"));
                self.context.toolkit.defaults(compiler.as_slice()).dialect
            });
            match host {
                Some(host) if host != device => format!("{device}, and {host} for the host"),
                _ => device,
            }
        };
        let (before, after) = (dialect(Side::Before), dialect(Side::After));
        let had_none = lines.before.dialect().is_none() && settings.before.dialect.is_none();
        match lines.before.host_compiler().filter(|_| before.is_empty()) {
            Some(compiler) => self.findings.caveats.push(format!(
                "nvcc cannot run {compiler}, so that compiler's default dialect was not compared"
            )),
            None if before != after && had_none && self.is_cxx_standard(&after) => {
                self.findings.intended.insert(Intended::CxxStandard);
            }
            None => self.differ(Aspect::Dialect, before, after),
        }
    }

    /// Whether a dialect is C++17 or newer, and the old scripts ask for it as their C++ standard.
    fn is_cxx_standard(&self, dialect: &str) -> bool {
        let Some(year @ ("17" | "20")) = dialect.strip_prefix("c++") else { return false };
        let old = self.context.plans.before;
        let asks = |command: &scripts::Command| {
            let mut values = ["CMAKE_CXX_STANDARD", "CXX_STANDARD"]
                .into_iter()
                .flat_map(|it| command.after(it).take(1));
            values.any(|it| it == year) || command.arguments.contains(&format!("cxx_std_{year}"))
        };
        old.cache.get("CMAKE_CXX_STANDARD") == Some(year)
            || old.model.scripts.iter().any(|script| scripts::commands(script).iter().any(asks))
    }

    fn allow_cmake_defaults(&mut self, settings: &mut Sides<HostSettings>) {
        let is_minimal =
            self.context.plans.after.model.build_type.eq_ignore_ascii_case("MinSizeRel");
        for (key, intended) in [
            (OPTIMIZATION, Intended::SizeOptimization),
            (POSITION_INDEPENDENCE, Intended::PositionIndependence),
        ] {
            let values = settings.map(|it| it.options.get(key).map(String::as_str));
            let allowed = match (values.before, values.after) {
                (Some("-Os"), Some("-O1")) => is_minimal,
                (None | Some("-fpic"), Some("-fPIC")) | (None | Some("-fPIC"), Some("-fPIE")) => {
                    true
                }
                _ => false,
            };
            if allowed {
                settings.before.options.remove(key);
                settings.after.options.remove(key);
                self.findings.intended.insert(intended);
            }
        }
    }

    fn allow_unused_macros(&mut self, settings: &mut Sides<HostSettings>) {
        let (before, after) = (&settings.before.macros, &settings.after.macros);
        let changed = before.keys().chain(after.keys()).filter(|name| {
            (*name == "NVCC" || name.ends_with("_EXPORTS")) && before.get(*name) != after.get(*name)
        });
        let changed: BTreeSet<String> = changed.cloned().collect();
        if changed.is_empty() {
            return;
        }
        let files = self.context.own_files(self.compiles.before);
        for name in changed.iter().filter(|name| !files.iter().any(|file| file.uses(name))) {
            settings.before.macros.remove(name);
            settings.after.macros.remove(name);
            self.findings.intended.insert(Intended::UnusedMacro);
        }
    }

    fn allow_package_macros(
        &mut self,
        line: &NvccLine,
        settings: &mut Sides<HostSettings>,
    ) -> Result<()> {
        let gained = settings.after.macros.keys().filter(|name| {
            !settings.before.macros.contains_key(*name) && self.context.package_passes(name)
        });
        let gained = gained.cloned().collect_vec();
        if !gained.is_empty() && self.context.preprocesses_alike(line, &gained)? {
            settings.after.macros.retain(|name, _| !gained.contains(name));
            self.findings.intended.insert(Intended::PackageMacro);
        }
        Ok(())
    }

    fn host_settings(mut self, settings: &Sides<HostSettings>) -> Result<Findings> {
        self.maps(Aspect::Macro, settings.map(|it| &it.macros));
        self.maps(Aspect::HostOption, settings.map(|it| &it.options));
        let forced = settings.map(|it| {
            let options = it.forced_includes.iter().unique().map(|file| format!("-include {file}"));
            let options = options.format(" ").to_string();
            (!options.is_empty()).then(|| (String::new(), options)).into_iter().collect()
        });
        self.maps(Aspect::HostOption, forced.as_ref());
        let settings = settings.as_ref();
        includes::compare(self.context, self.compiles, settings, self.place, &mut self.findings)?;
        Ok(self.findings)
    }

    fn maps(&mut self, aspect: Aspect, maps: Sides<&BTreeMap<String, String>>) {
        let neutral = |side| {
            let speller = self.context.spellers.get(side);
            let entries = maps.get(side).iter();
            entries.map(|(key, value)| (speller.text(key), speller.text(value))).collect()
        };
        if maps.before == maps.after {
            return;
        }
        let (before, after) = (neutral(Side::Before), neutral(Side::After));
        self.findings.compare_maps(aspect, self.place, &before, &after);
    }
}

impl Context<'_> {
    /// Describes two host compilers, unless they are one: installed once, or alike in every answer.
    pub(super) fn other_compiler(&self, programs: Sides<&str>) -> Option<Sides<String>> {
        let identities = programs.map(|program| self.compilers.identify(program));
        let describe =
            |side| self.plans.get(side).folders.neutral(&identities.get(side).description);
        let described = Sides { before: describe(Side::Before), after: describe(Side::After) };
        let are_alike = identities.before.answers.is_some()
            && identities.before.answers == identities.after.answers;
        (!are_alike && described.before != described.after).then_some(described)
    }
}

/// A source that took two compiles now takes one, which may have what either of them had.
fn allow_second_stage(settings: &mut Sides<HostSettings>, second: &HostSettings) {
    let Sides { before, after } = settings;
    // The build type's flags came from the C compiler's, and now come from CMake's for CUDA.
    let by_build_type = ["NDEBUG", OPTIMIZATION, DEBUG_INFO];
    for (old, new, second) in [
        (&before.macros, &mut after.macros, &second.macros),
        (&before.options, &mut after.options, &second.options),
    ] {
        new.retain(|key, value| {
            old.contains_key(key)
                || second.get(key) != Some(value) && !by_build_type.contains(&key.as_str())
        });
    }
}
