//! One verification: its copies and tools, and the report that its configurations add to.

mod choices;
mod trial;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use itertools::Itertools;

use crate::cmake::{Cmake, Traced};
use crate::edits::Edits;
use crate::error::{Error, Result};
use crate::files;
use crate::judgement::findings::{self, Findings};
use crate::judgement::verdict::{self, Lack};
use crate::process::Runner;
use crate::progress::Progress;
use crate::report::{Comparison, Counts, Failure, Level, Report, Side, Step, Verdict};
use crate::request::{Extras, Request, Sides, value_of};
use crate::scratch::{Folders, Scratch};
use crate::session::trial::{Outcome, Trial};
use crate::stand_ins::{self, StandIn, StandIns};
use crate::tools::{Hidden, Tools, names_toolkit};

pub const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";
/// CMake stops at most errors, so each configure shows few things that are missing.
pub const MOST_ROUNDS: usize = 60;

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
        but_for_differences: None,
        accepted: Vec::new(),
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
        edits,
        stand_ins: StandIns::none(&scratch),
        lack: Lack { had_stand_ins: extras.stand_ins, ..Lack::default() },
        extras: Vec::new(),
        trials: 0,
        most_configurations: extras.most_configurations,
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
    stand_ins: StandIns,
    lack: Lack,
    /// What each of the report's comparisons added to the request's settings.
    extras: Vec<Vec<String>>,
    trials: usize,
    most_configurations: Option<NonZeroUsize>,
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

    /// Says whether it is worth trying parts of the configuration: the earlier side did not
    /// configure, and not just for the cause that stops it anyway.
    pub fn run(&mut self, choice: &Choice) -> Result<bool> {
        let ends_it = |it: &Comparison| {
            it.verdict == Verdict::Broken || it.failures.iter().any(|it| it.timed_out)
        };
        if self.report.comparisons.iter().any(ends_it) {
            return Ok(false);
        }
        let is_enough = self.most_configurations.is_some_and(|most| self.trials >= most.get());
        let has_failed = self.report.comparisons.iter().any(|it| !it.failures.is_empty());
        let is_needed =
            choice.purpose == Purpose::Asked || choice.purpose == Purpose::Search && !has_failed;
        if is_enough && !is_needed {
            self.note("--most-configurations left further configurations out".to_owned());
            return Ok(false);
        }
        let hidden = self.machine(choice.machine)?;
        let (request, tools, number, traced) =
            (self.request, self.tools, self.trials, self.edits.scripts());
        self.trials += 1;
        let cmake = |side: Side| {
            let site = self.scratch.sites.get(side).clone();
            let folders = Folders { build: site.root.join(format!("build-{number}")), site };
            Cmake {
                side,
                folders,
                request,
                tools,
                runner: &hidden.runner,
                number,
                traced: Traced::Scripts(&traced),
            }
        };
        let cmakes = Sides { before: cmake(Side::Before), after: cmake(Side::After) };
        let mut outcome = self.try_once(choice, &hidden, &cmakes)?;
        if let Some(failure) = outcome.old_failure()
            && self.find_stand_ins(choice, &cmakes.before, &outcome.comparison, failure)?
        {
            outcome = self.try_once(choice, &hidden, &cmakes)?;
        }

        let Some(failure) = outcome.old_failure() else {
            self.record_compared(choice, outcome, &cmakes.map(Cmake::traces));
            return Ok(false);
        };
        let mut known = self.report.comparisons.iter().flat_map(|it| &it.failures).peekable();
        let is_first = known.peek().is_none();
        let is_new = known.all(|known| known.errors != failure.errors);
        match choice.purpose {
            Purpose::Asked => self.record(choice, outcome),
            Purpose::Search if is_first || outcome.comparison.verdict != Verdict::Unverified => {
                self.record(choice, outcome);
            }
            Purpose::Variant if choice.machine == Machine::WithNvccOnPath => {
                let name = &outcome.comparison.name;
                self.note(format!(
                    "the before side does not configure for {name}, so that was not compared"
                ));
            }
            _ => {}
        }
        Ok(is_new)
    }

    fn try_once(&self, choice: &Choice, hidden: &Hidden, cmakes: &Sides<Cmake>) -> Result<Outcome> {
        let trial = Trial {
            cmakes: cmakes.clone(),
            progress: self.progress,
            edited: &self.edits.files,
            stand_ins: &self.stand_ins,
            known: &self.report.differences,
            comparison: self.describe(choice, hidden),
            findings: Findings::default(),
        };
        trial.run()
    }

    /// For a configuration in which the earlier side configured.
    fn record_compared(
        &mut self,
        choice: &Choice,
        mut outcome: Outcome,
        traces: &Sides<Vec<PathBuf>>,
    ) {
        let sites = &self.scratch.sites;
        let (counts, cure) = match choice.machine {
            Machine::WithNvccOnPath => (true, None),
            Machine::AsTheUserHasIt => (true, Some(NEEDS_NVCC)),
            Machine::WithoutToolkit => (!outcome.old_reaches_cuda, Some(NEEDS_TOOLKIT)),
            // Unless the project provides for it, builders have to name such a toolkit's nvcc.
            Machine::WithOnlyARoot => {
                (self.edits.are_furthered_by(&sites.before, &traces.before), Some(NEEDS_A_SEARCH))
            }
        };
        if counts {
            self.edits.note_traces(sites, traces);
            outcome.comparison.failures.iter_mut().for_each(|it| it.cure = cure.map(str::to_owned));
            self.record(choice, outcome);
        }
    }

    fn record(&mut self, choice: &Choice, outcome: Outcome) {
        for difference in outcome.differences {
            findings::merge(&mut self.report.differences, difference);
        }
        self.extras.push(choice.extra.clone());
        self.report.comparisons.push(outcome.comparison);
        self.report.intended.extend(outcome.findings.intended);
        self.report.caveats.extend(outcome.findings.caveats);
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

    /// Configures the earlier side until it lacks nothing, and says whether that took stand-ins.
    /// Where none are wanted, it notes what is missing.
    fn find_stand_ins(
        &mut self,
        choice: &Choice,
        cmake: &Cmake,
        comparison: &Comparison,
        failure: &Failure,
    ) -> Result<bool> {
        let is_needed = matches!(choice.purpose, Purpose::Asked | Purpose::Search);
        // A further configuration is not worth the verdict that a build has earned.
        let costs_nothing =
            self.level() == Level::Configure && choice.machine == Machine::WithNvccOnPath;
        // A check of the project's own may also be one that turns a guessed setting down.
        let passes_checks = is_needed && self.trials <= self.request.configurations.len() + 2;
        let known = self.stand_ins.all().len();
        let mut output = files::read_text(&failure.log)?;
        for _ in 0..MOST_ROUNDS {
            let mut missing =
                stand_ins::missing(&output, &cmake.folders.site, self.stand_ins.all());
            missing.retain(|it| passes_checks || !matches!(it, StandIn::Check(_)));
            if !self.lack.had_stand_ins && is_needed && self.lack.missing.is_empty() {
                self.lack.missing.clone_from(&missing);
            }
            if missing.is_empty() || !self.lack.had_stand_ins || !(is_needed || costs_nothing) {
                break;
            }
            missing.into_iter().try_for_each(|stand_in| self.stand_ins.add(stand_in))?;
            self.progress.started(Side::Before, Step::Configure, &comparison.name);
            let configured = cmake.configure_once(&comparison.settings, &self.stand_ins, true);
            self.progress.finished(Side::Before);
            output = configured?.run.output;
        }
        Ok(self.stand_ins.all().len() > known)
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
            level: choice.level.min(self.level()),
            verdict: Verdict::Unverified,
            but_for_differences: None,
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
        let sum_up = |comparisons: &[Comparison]| {
            let (verdict, obstacle) = verdict::sum_up(comparisons, self.request, level, &self.lack);
            let best = if report.stand_ins.is_empty() {
                Verdict::Identical
            } else {
                Verdict::SameCommands
            };
            (verdict.max(best), obstacle)
        };
        let mut alike = report.comparisons.clone();
        alike.iter_mut().for_each(Comparison::overlook_differences);
        let (real, otherwise) = (sum_up(&report.comparisons), sum_up(&alike));
        (report.verdict, report.obstacle) = real;
        report.but_for_differences = (report.verdict == Verdict::Differs).then_some(otherwise);
        if report.comparisons.iter().any(|comparison| comparison.verdict != Verdict::Unverified)
            && report.verdict != Verdict::Broken
        {
            let (coverage, unreached) = self.edits.coverage();
            (report.edited_lines, report.unreached) = (Some(coverage), unreached);
        }
    }
}
