//! Chooses the configurations, runs them, and sums up their verdicts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use crate::cmake::Cmake;
use crate::edits::Edits;
use crate::error::{Error, Result};
use crate::findings::{self, Findings};
use crate::process::Runner;
use crate::report::{Comparison, Counts, Report, Side, Step, Verdict};
use crate::request::{Level, Progress, Request, Sides, value_of};
use crate::scratch::{Folders, Scratch};
use crate::tools::Tools;
use crate::trial::{Start, Trial};

const BUILD_TYPE: &str = "CMAKE_BUILD_TYPE";

/// Compares the two sides of a request. Runs the projects' scripts, in copies of their trees.
pub fn verify(request: &Request, progress: &dyn Progress) -> Result<Report> {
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
    };
    let outcome = fill(&mut report, request, progress, &runner);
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
    progress: &dyn Progress,
    runner: &Runner,
) -> Result<()> {
    let scratch = Scratch::create(request, runner)?;
    let mut tools = Tools::find(request, &scratch.path, runner.clone())?;
    let edits = Edits::find(&scratch.sites);
    tools.hides_gpus = edits.replace_gpu_detection();
    report.versions = Some(tools.versions.clone());
    report.caveats = [scratch.caveats.as_slice(), &tools.caveats].concat();

    if tools.hides_gpus {
        report.caveats.push("both sides were configured as on a machine without a GPU".to_owned());
    }

    let mut session = Session {
        request,
        progress,
        scratch: &scratch,
        tools: &tools,
        edited: edits.scripts(),
        report,
    };
    session.run_all()?;
    report.caveats = report.caveats.drain(..).unique().collect();
    report.differences.sort_by_key(|difference| difference.aspect);
    (report.verdict, report.obstacle) = sum_up(&report.comparisons, request);
    if report.comparisons.iter().any(|comparison| comparison.verdict != Verdict::Unverified)
        && report.verdict != Verdict::Broken
    {
        report.unreached = edits.unreached(&scratch.sites);
    }
    Ok(())
}

struct Session<'a> {
    request: &'a Request,
    progress: &'a dyn Progress,
    scratch: &'a Scratch,
    tools: &'a Tools,
    edited: Vec<PathBuf>,
    report: &'a mut Report,
}

/// One configuration to try.
struct Choice<'a> {
    /// What it adds to the request's settings.
    extra: Vec<String>,
    level: Level,
    /// The number of the comparison whose build folders it takes over.
    reuses: Option<usize>,
    /// The environment in which nvcc is off `PATH`, if that is what it tries.
    without_nvcc: Option<&'a Runner>,
}

impl Choice<'_> {
    fn new(extra: &[String], level: Level) -> Self {
        Self { extra: extra.to_vec(), level, reuses: None, without_nvcc: None }
    }
}

impl<'a> Session<'a> {
    fn run_all(&mut self) -> Result<()> {
        // What each configuration added to the settings, by the number of its comparison.
        let mut tried = vec![Vec::new()];
        tried.extend(self.request.configurations.iter().cloned());
        for extra in &tried {
            self.run(&Choice::new(extra, self.request.level))?;
        }
        self.run_switches(&mut tried)?;
        match self.first_with_cuda() {
            Some(number) => self.run_variations(number, &tried[number]),
            None => Ok(()),
        }
    }

    /// Switches each option over. If CUDA is left out so far, the first that brings it in is built.
    fn run_switches(&mut self, tried: &mut Vec<Vec<String>>) -> Result<()> {
        let (request, old) = (self.request, &self.scratch.sites.before);
        let mut switches = (request.switches)(&old.tree, &old.project);
        // What the user has set stays so: it may be what keeps a download away.
        switches.retain(|switch| {
            value_of(&request.settings, switch.split('=').next().unwrap_or(switch)).is_none()
        });
        for switch in &switches {
            let is_searching = self.first_with_cuda().is_none();
            let level = if is_searching { request.level } else { Level::Configure };
            self.run_once(vec![switch.clone()], level, tried)?;
        }
        if self.first_with_cuda().is_none() {
            self.run_once(switches, request.level, tried)?;
        }
        Ok(())
    }

    fn run_once(
        &mut self,
        extra: Vec<String>,
        level: Level,
        tried: &mut Vec<Vec<String>>,
    ) -> Result<()> {
        if !tried.contains(&extra) {
            self.run(&Choice::new(&extra, level))?;
            tried.push(extra);
        }
        Ok(())
    }

    /// Compares the commands of an earlier comparison again: for Debug, and with nvcc off `PATH`.
    fn run_variations(&mut self, number: usize, extra: &[String]) -> Result<()> {
        let base = &self.report.comparisons[number];
        if base.failures.iter().any(|failure| failure.step == Step::Configure) {
            return Ok(());
        }
        if build_type(&base.settings) != Some("Debug") {
            let debug = [extra, &[format!("{BUILD_TYPE}=Debug")]].concat();
            self.run(&Choice { reuses: Some(number), ..Choice::new(&debug, Level::Configure) })?;
        }
        if let Some(runner) = &self.tools.without_nvcc_on_path {
            self.run(&Choice {
                without_nvcc: Some(runner),
                ..Choice::new(extra, Level::Configure)
            })?;
        }
        Ok(())
    }

    fn first_with_cuda(&self) -> Option<usize> {
        self.report.comparisons.iter().position(|comparison| comparison.reached_cuda)
    }

    fn run(&mut self, choice: &Choice<'a>) -> Result<()> {
        let comparisons = &self.report.comparisons;
        if comparisons.iter().any(|comparison| comparison.verdict == Verdict::Broken) {
            return Ok(());
        }
        let number = comparisons.len();
        let cmake = |side: Side| {
            let site = self.scratch.sites.get(side).clone();
            Cmake {
                side,
                folders: Folders {
                    build: site.root.join(format!("build-{}", choice.reuses.unwrap_or(number))),
                    site,
                },
                request: self.request,
                tools: self.tools,
                runner: choice.without_nvcc.unwrap_or(&self.tools.runner),
                number,
            }
        };
        let mut trial = Trial {
            cmakes: Sides { before: cmake(Side::Before), after: cmake(Side::After) },
            progress: self.progress,
            edited: &self.edited,
            start: match (number, choice.reuses) {
                (0, _) => Start::Untouched,
                (_, None) => Start::EmptyFolders,
                (_, Some(_)) => Start::ConfiguredFolders,
            },
            comparison: self.describe(choice),
            findings: Findings::default(),
        };
        let differences = trial.run()?;
        let (mut comparison, found) = (trial.comparison, trial.findings);
        // Stopping for want of nvcc is fine. Going on without CUDA is not, and shows as differences.
        if choice.without_nvcc.is_some() && comparison.verdict == Verdict::Broken {
            comparison.verdict = Verdict::Unverified;
            let caveat = "the after side needs nvcc on PATH or in CUDACXX, which FindCUDA did not";
            self.report.caveats.push(caveat.to_owned());
        }
        for difference in differences {
            findings::merge(&mut self.report.differences, difference);
        }
        self.report.comparisons.push(comparison);
        self.report.intended.extend(found.intended);
        self.report.caveats.extend(found.caveats);
        Ok(())
    }

    fn describe(&self, choice: &Choice) -> Comparison {
        let mut settings = [self.request.settings.as_slice(), &choice.extra].concat();
        if build_type(&settings).is_none() && self.request.preset.is_none() {
            settings.insert(0, format!("{BUILD_TYPE}=Release"));
        }
        let preset = self.request.preset.iter().map(|name| format!("preset {name}"));
        let kind = build_type(&settings).map(|it| if it.is_empty() { "no build type" } else { it });
        let extra = choice.extra.iter().filter(|it| build_type(std::slice::from_ref(it)).is_none());
        let mut name = preset
            .chain(kind.map(str::to_owned))
            .chain(extra.map(|setting| format!("-D{setting}")))
            .chain(choice.without_nvcc.map(|_| "with nvcc off PATH".to_owned()));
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
}

fn build_type(settings: &[String]) -> Option<&str> {
    value_of(settings, BUILD_TYPE)
}

/// The verdict on all configurations, and what stood in the way if it is `unverified`.
fn sum_up(comparisons: &[Comparison], request: &Request) -> (Verdict, Option<String>) {
    let unverified = |obstacle: String| (Verdict::Unverified, Some(obstacle));
    let worst = comparisons.iter().map(|comparison| comparison.verdict).max();
    if let Some(rejected @ (Verdict::Differs | Verdict::Broken)) = worst {
        return (rejected, None);
    }
    if let Some(slow) = comparisons.iter().flat_map(|it| &it.failures).find(|it| it.timed_out) {
        return unverified(format!(
            "the {} step took longer than {} s; raise --time-limit, or build less with --target",
            slow.step.name(),
            request.time_limit.as_secs()
        ));
    }
    let mut asked_for = comparisons.iter().skip(1).take(request.configurations.len());
    if let Some(failed) = asked_for.find(|it| it.verdict == Verdict::Unverified) {
        return unverified(format!("`{}` could not be configured for comparison", failed.name));
    }
    // The others only confirm the commands of those that went furthest.
    let with_cuda =
        comparisons.iter().filter(|it| it.reached_cuda && it.verdict != Verdict::Unverified);
    let furthest = with_cuda.filter(|comparison| comparison.level == request.level);
    if let Some(verdict) = furthest.map(|comparison| comparison.verdict).max() {
        return (verdict, None);
    }
    let failing =
        |side| comparisons.first().is_some_and(|it| it.failures.iter().any(|it| it.side == side));
    let obstacle = match (failing(Side::Before), failing(Side::After)) {
        (true, true) => {
            "neither side configures; install what the project needs, or pass its settings with -D"
        }
        (true, false) => "the before side does not configure, so it has no commands to compare",
        _ => "no configuration reached the CUDA code; pass the options that turn it on with -D",
    };
    unverified(obstacle.to_owned())
}
