//! One verification: its copies and tools, and the report that its configurations add to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use crate::cmake::Cmake;
use crate::edits::Edits;
use crate::error::{Error, Result};
use crate::findings::{self, Findings};
use crate::process::Runner;
use crate::report::{Comparison, Counts, Report, Side, Step, Verdict};
use crate::request::{Extras, Level, Progress, Request, Sides, value_of};
use crate::scratch::{Folders, Scratch};
use crate::stand_ins::{self, StandIn, StandIns};
use crate::tools::{Hidden, Tools, names_toolkit};
use crate::trial::Trial;
use crate::verdict::{self, Lack};

pub const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";
/// CMake stops at most errors, so each configure shows few things that are missing.
const MOST_ROUNDS: usize = 60;

const NEEDS_NVCC: &str = "the after side does not find the nvcc that FindCUDA found; put it on PATH \
    or in CUDACXX, and tell builders to do the same";
const NEEDS_TOOLKIT: &str = "CUDA was optional; enable the language only after a search for the \
    toolkit has succeeded";
const NEEDS_A_SEARCH: &str = "the before side has a branch for a toolkit off PATH; there, set \
    CMAKE_CUDA_COMPILER from CUDAToolkit_NVCC_EXECUTABLE";

/// Compares the two sides of a request. Runs the projects' scripts, in copies of their trees.
pub fn verify(request: &Request, progress: &dyn Progress) -> Result<Report> {
    verify_with(request, &Extras::default(), progress)
}

/// Like [`verify`], with further configurations or with stand-ins.
pub fn verify_with(request: &Request, extras: &Extras, progress: &dyn Progress) -> Result<Report> {
    let runner = Runner::new(request.time_limit, request.interrupt.clone());
    let mut report = Report {
        verdict: Verdict::Unverified,
        obstacle: None,
        versions: None,
        comparisons: Vec::new(),
        differences: Vec::new(),
        intended: BTreeSet::new(),
        caveats: Vec::new(),
        unreached: Vec::new(),
        edited_lines: None,
        stand_ins: Vec::new(),
    };
    let outcome = fill(&mut report, request, extras, progress, &runner);
    // Ctrl-C also ends quick tools, whose failure then means nothing.
    runner.check_interrupt()?;
    match outcome {
        Err(Error::MissingTool(message)) => report.obstacle = Some(message),
        other => other?,
    }
    Ok(report)
}

fn fill(
    report: &mut Report,
    request: &Request,
    extras: &Extras,
    progress: &dyn Progress,
    runner: &Runner,
) -> Result<()> {
    let scratch = Scratch::create(request, runner)?;
    let mut tools = Tools::find(request, extras, &scratch.path, runner.clone())?;
    let edits = Edits::find(&scratch.sites);
    tools.hides_gpus = edits.replace_gpu_detection();
    report.versions = Some(tools.versions.clone());
    report.caveats = [scratch.caveats.as_slice(), &tools.caveats].concat();
    if tools.hides_gpus {
        report.caveats.push("both sides were configured as on a machine without a GPU".to_owned());
    }

    let trees = scratch.sites.map(|site| site.tree.as_path());
    let mut variants = extras.variants.map(|find| find(trees, &edits.lines())).unwrap_or_default();
    let switches = (request.switches)(trees.before, &scratch.sites.before.project);
    variants.settings.extend(switches.iter().map(|switch| vec![vec![switch.clone()]]));
    variants.settings.push(vec![switches]);

    let mut session = Session {
        request,
        progress,
        scratch: &scratch,
        tools: &tools,
        traced: edits.scripts(),
        edits,
        stand_ins: StandIns::none(&scratch),
        lack: Lack { had_stand_ins: extras.stand_ins, ..Lack::default() },
        extras: Vec::new(),
        trials: 0,
        report,
    };
    session.run_all(variants)?;
    session.finish();
    Ok(())
}

pub struct Session<'a> {
    pub request: &'a Request,
    progress: &'a dyn Progress,
    scratch: &'a Scratch,
    pub tools: &'a Tools,
    pub edits: Edits,
    traced: Vec<PathBuf>,
    stand_ins: StandIns,
    lack: Lack,
    /// What each of the report's comparisons added to the request's settings.
    extras: Vec<Vec<String>>,
    trials: usize,
    report: &'a mut Report,
}

/// One configuration to try.
pub struct Choice {
    /// What it adds to the request's settings.
    pub extra: Vec<String>,
    pub level: Level,
    /// Whether it gives no build type, where Release is the rule.
    pub leaves_build_type: bool,
    pub machine: Machine,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    WithNvccOnPath,
    /// Where nvcc is off the user's `PATH`.
    AsTheUserHasIt,
    WithoutToolkit,
    WithOnlyARoot,
}

/// Decides what it means if the earlier side does not configure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// That is reported as a failure.
    Asked,
    /// It is meant to bring CUDA in. The first such failure is reported.
    Search,
    /// That only gives a note.
    Variant,
    /// Its parts are tried next.
    Merged,
}

impl Session<'_> {
    /// The first comparison that reached CUDA, after what it added to the settings.
    pub fn first_with_cuda(&self) -> Option<(&[String], &Comparison)> {
        let mut all = self.extras.iter().map(Vec::as_slice).zip(&self.report.comparisons);
        all.find(|(_, comparison)| {
            comparison.reached_cuda && comparison.verdict != Verdict::Unverified
        })
    }

    pub fn note(&mut self, caveat: String) {
        self.report.caveats.push(caveat);
    }

    /// Says whether the earlier side configured.
    pub fn run(&mut self, choice: &Choice) -> Result<bool> {
        let ends_it = |it: &Comparison| {
            it.verdict == Verdict::Broken || it.failures.iter().any(|it| it.timed_out)
        };
        if self.report.comparisons.iter().any(ends_it) {
            return Ok(true);
        }
        let hidden = self.machine(choice.machine)?;
        let comparison = self.describe(choice, &hidden);
        let (number, traced) = (self.trials, self.traced.clone());
        self.trials += 1;
        let cmake = |side: Side| {
            let site = self.scratch.sites.get(side).clone();
            let folders = Folders { build: site.root.join(format!("build-{number}")), site };
            Cmake {
                side,
                folders,
                request: self.request,
                tools: self.tools,
                runner: &hidden.runner,
                number,
                traced: &traced,
            }
        };
        let cmakes = Sides { before: cmake(Side::Before), after: cmake(Side::After) };
        let is_needed = matches!(choice.purpose, Purpose::Asked | Purpose::Search);
        if self.lack.had_stand_ins
            && choice.machine == Machine::WithNvccOnPath
            && (is_needed || !self.stand_ins.is_empty())
        {
            self.find_stand_ins(&cmakes.before, &comparison, is_needed)?;
        }

        let mut trial = Trial {
            comparison: Comparison { level: choice.level.min(self.level()), ..comparison },
            cmakes,
            progress: self.progress,
            edited: &self.edits.files,
            stand_ins: &self.stand_ins,
            known: &self.report.differences,
            old_reaches_cuda: false,
            findings: Findings::default(),
        };
        let differences = trial.run()?;
        let Trial { cmakes, mut comparison, findings: found, old_reaches_cuda, .. } = trial;
        let old_failure = comparison
            .failures
            .iter()
            .find(|it| it.side == Side::Before && it.step == Step::Configure);
        let has_failures = self.report.comparisons.iter().any(|it| !it.failures.is_empty());
        if let Some(failure) = old_failure.filter(|it| !it.timed_out) {
            if is_needed && self.lack.missing.is_empty() {
                let log = crate::files::read_text(&failure.log)?;
                self.lack.missing =
                    stand_ins::missing(&log, &cmakes.before.folders.site, self.stand_ins.all());
            }
            let explains = choice.purpose == Purpose::Asked
                || choice.purpose == Purpose::Search && !has_failures;
            if !explains && comparison.verdict == Verdict::Unverified {
                if choice.purpose == Purpose::Variant && choice.machine == Machine::WithNvccOnPath {
                    self.note(format!(
                        "the before side does not configure for {}, so that was not compared",
                        comparison.name
                    ));
                }
                return Ok(false);
            }
        }
        let old_configures = old_failure.is_none();
        let traces = cmakes.map(Cmake::traces);
        let counts = match choice.machine {
            Machine::WithoutToolkit => !old_reaches_cuda,
            // Unless the project provides for it, builders have to name such a toolkit's nvcc.
            Machine::WithOnlyARoot => {
                self.edits.are_furthered_by(&self.scratch.sites.before, &traces.before)
            }
            Machine::WithNvccOnPath | Machine::AsTheUserHasIt => true,
        };
        if !counts {
            return Ok(true);
        }
        if old_configures {
            self.edits.note_traces(&self.scratch.sites, &traces);
        }
        for failure in comparison.failures.iter_mut().filter(|_| old_configures) {
            failure.cure = match choice.machine {
                Machine::WithNvccOnPath => None,
                Machine::AsTheUserHasIt => Some(NEEDS_NVCC.to_owned()),
                Machine::WithoutToolkit => Some(NEEDS_TOOLKIT.to_owned()),
                Machine::WithOnlyARoot => Some(NEEDS_A_SEARCH.to_owned()),
            };
        }
        for difference in differences {
            findings::merge(&mut self.report.differences, difference);
        }
        self.extras.push(choice.extra.clone());
        self.report.comparisons.push(comparison);
        self.report.intended.extend(found.intended);
        self.report.caveats.extend(found.caveats);
        Ok(old_configures)
    }

    /// Nothing can be built against a stand-in.
    fn level(&self) -> Level {
        if self.stand_ins.is_empty() { self.request.level } else { Level::Configure }
    }

    fn machine(&self, machine: Machine) -> Result<Hidden> {
        let unchanged =
            |runner: &Runner| Ok(Hidden { runner: runner.clone(), settings: Vec::new() });
        match (machine, &self.tools.without_nvcc_on_path) {
            (Machine::WithoutToolkit, _) => self.tools.without_toolkit(&self.scratch.path),
            (Machine::WithOnlyARoot, _) => self.tools.with_only_a_root(&self.scratch.path),
            (Machine::AsTheUserHasIt, Some(runner)) => unchanged(runner),
            _ => unchanged(&self.tools.runner),
        }
    }

    /// Configures the earlier side until it lacks nothing. A check of the project's own is only
    /// passed over where there is no other way to a verdict.
    fn find_stand_ins(
        &mut self,
        cmake: &Cmake,
        comparison: &Comparison,
        passes_checks: bool,
    ) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            self.progress.started(Side::Before, Step::Configure, &comparison.name);
            let configured = cmake.configure_once(&comparison.settings, &self.stand_ins, true);
            self.progress.finished(Side::Before);
            let mut missing = stand_ins::missing(
                &configured?.run.output,
                &cmake.folders.site,
                self.stand_ins.all(),
            );
            missing.retain(|it| passes_checks || !matches!(it, StandIn::Check(_)));
            if missing.is_empty() {
                break;
            }
            missing.into_iter().try_for_each(|stand_in| self.stand_ins.add(stand_in))?;
        }
        Ok(())
    }

    fn describe(&self, choice: &Choice, hidden: &Hidden) -> Comparison {
        let mut settings = [self.request.settings.as_slice(), &choice.extra].concat();
        settings.retain(|setting| hidden.settings.is_empty() || !names_toolkit(setting));
        settings.extend(hidden.settings.iter().cloned());
        let is_open = value_of(&settings, BUILD_TYPE).is_none() && self.request.preset.is_none();
        if is_open && !choice.leaves_build_type {
            settings.insert(0, format!("{BUILD_TYPE}=Release"));
        }
        let preset = self.request.preset.iter().map(|name| format!("preset {name}"));
        let kind = match value_of(&settings, BUILD_TYPE) {
            Some("") => Some("no build type"),
            None if is_open => Some("the default build type"),
            kind => kind,
        };
        let extra = choice
            .extra
            .iter()
            .filter(|it| value_of(std::slice::from_ref(it), BUILD_TYPE).is_none());
        let machine = match choice.machine {
            Machine::WithNvccOnPath => None,
            Machine::AsTheUserHasIt => Some("with nvcc off PATH"),
            Machine::WithoutToolkit => Some("without a toolkit"),
            Machine::WithOnlyARoot => Some("with nvcc off PATH and the toolkit's folder named"),
        };
        let mut name = preset
            .chain(kind.map(str::to_owned))
            .chain(extra.map(|setting| format!("-D{setting}")))
            .chain(machine.map(str::to_owned));
        Comparison {
            name: name.join(" "),
            settings: settings.clone(),
            generator: None,
            level: choice.level,
            verdict: Verdict::Unverified,
            reached_cuda: false,
            counts: Counts::default(),
            failures: Vec::new(),
        }
    }

    fn finish(self) {
        let (level, report) = (self.level(), self.report);
        report.caveats = report.caveats.drain(..).unique().collect();
        report.differences.sort_by_key(|difference| difference.aspect);
        report.stand_ins = self.stand_ins.all().iter().map(StandIn::to_string).collect();
        (report.verdict, report.obstacle) =
            verdict::sum_up(&report.comparisons, self.request, level, &self.lack);
        if !report.stand_ins.is_empty() {
            report.verdict = report.verdict.max(Verdict::SameCommands);
        }
        if report.comparisons.iter().any(|comparison| comparison.verdict != Verdict::Unverified)
            && report.verdict != Verdict::Broken
        {
            let (coverage, unreached) = self.edits.coverage();
            (report.edited_lines, report.unreached) = (Some(coverage), unreached);
        }
    }
}
