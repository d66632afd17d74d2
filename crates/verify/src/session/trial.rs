//! Takes both sides through one configuration, as far as its level asks.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::binaries::{self, Inventory};
use crate::cmake::{Cmake, Configured, Traced};
use crate::compare::{self, Changed};
use crate::error::{AtPath, Result};
use crate::failures::same_cause;
use crate::files;
use crate::judgement::findings::Findings;
use crate::judgement::{noise, origins};
use crate::plan::{Graph, Plan};
use crate::process::Run;
use crate::progress::Progress;
use crate::report::{
    Aspect, Comparison, Counts, Difference, Failure, Level, Place, Side, Step, Verdict,
};
use crate::request::Sides;
use crate::stand_ins::StandIns;
use crate::testing::{self, Installation};
use crate::tools::Toolkit;

pub struct Trial<'a> {
    pub cmakes: Sides<Cmake<'a>>,
    pub progress: &'a dyn Progress,
    /// The files that the trees do not have alike.
    pub edited: &'a BTreeSet<PathBuf>,
    pub stand_ins: &'a StandIns,
    /// What earlier configurations have shown.
    pub known: &'a [Difference],
    pub comparison: Comparison,
    pub findings: Findings,
}

pub struct Outcome {
    pub comparison: Comparison,
    pub differences: Vec<Difference>,
    pub findings: Findings,
    pub old_reaches_cuda: bool,
}

impl Outcome {
    /// Why the earlier side did not configure, if it had the time.
    pub fn old_failure(&self) -> Option<&Failure> {
        let mut failures = self.comparison.failures.iter();
        failures.find(|it| it.side == Side::Before && it.step == Step::Configure && !it.timed_out)
    }
}

/// A stamp that counts seconds has to have moved on before it can be seen to vary.
const TICK: Duration = Duration::from_secs(1);

impl Trial<'_> {
    pub fn run(mut self) -> Result<Outcome> {
        let since = self.start_time()?;
        let plans = self.configure()?;
        let toolkit = &self.cmakes.before.tools.toolkit;
        let old_reaches_cuda =
            plans.before.as_ref().is_some_and(|it| compare::reaches_cuda(it, toolkit));
        let differences = match plans {
            Sides { before: Some(before), after: Some(after) } => {
                self.with_both(&Sides { before, after }, since)?
            }
            Sides { before, after } => {
                self.without_both(before.is_some(), after.as_ref())?;
                Vec::new()
            }
        };
        Ok(Outcome {
            comparison: self.comparison,
            differences,
            findings: self.findings,
            old_reaches_cuda,
        })
    }

    /// Fills in the comparison, and returns the differences.
    fn with_both(&mut self, plans: &Sides<Plan>, since: SystemTime) -> Result<Vec<Difference>> {
        self.compare_plans(plans, since)?;
        if !self.comparison.reached_cuda {
            self.comparison.level = Level::Configure;
        }
        let verdict = match self.comparison.level {
            Level::Configure => Verdict::SameCommands,
            Level::Build | Level::Test => self.build(plans)?,
        };
        let mut differences = self.findings.differences(&self.comparison.name);
        origins::attach(&mut differences, plans.as_ref());
        self.comparison.but_for_differences = Some(verdict);
        self.comparison.verdict =
            if differences.is_empty() { verdict } else { verdict.max(Verdict::Differs) };
        Ok(differences)
    }

    /// By the file system's clock, which is coarser than the program's.
    fn start_time(&self) -> Result<SystemTime> {
        let marker = self.cmakes.before.folders.site.root.join("started");
        files::write(&marker, &self.comparison.name)?;
        fs::metadata(&marker).and_then(|metadata| metadata.modified()).at(&marker)
    }

    fn step<T>(&self, side: Side, step: Step, work: impl FnOnce(&Cmake) -> Result<T>) -> Result<T> {
        self.progress.started(side, step, &self.comparison.name);
        let result = work(self.cmakes.get(side));
        self.progress.finished(side);
        result
    }

    /// Does the work for each side: at once if that is allowed, and there is more than one job.
    fn both<T: Send>(
        &self,
        step: Step,
        at_once: bool,
        work: impl Fn(&Cmake) -> Result<T> + Sync,
    ) -> Result<Sides<T>> {
        let on = |side| self.step(side, step, &work);
        if !at_once || self.jobs() == 1 {
            return Ok(Sides { before: on(Side::Before)?, after: on(Side::After)? });
        }
        std::thread::scope(|scope| {
            let before = scope.spawn(|| on(Side::Before));
            let after = on(Side::After);
            let before = before.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Sides { before, after }.transpose()
        })
    }

    fn jobs(&self) -> usize {
        self.cmakes.before.request.jobs.get()
    }

    /// Notes the run if it failed, and says whether it succeeded.
    fn note(&mut self, side: Side, step: Step, run: &Run) -> bool {
        self.comparison.failures.extend(self.cmakes.get(side).failure(step, run));
        run.succeeded()
    }

    fn failure(&self, side: Side) -> Option<&Failure> {
        self.comparison.failures.iter().rfind(|failure| failure.side == side)
    }

    fn timed_out(&self) -> bool {
        self.comparison.failures.iter().any(|failure| failure.timed_out)
    }

    /// A side that generates what its build tool cannot read has failed to configure.
    fn configure_side(
        &self,
        cmake: &Cmake,
        may_restore_module: bool,
    ) -> Result<(Configured, Option<Plan>)> {
        let configured = cmake.configure(
            &self.comparison.settings,
            self.stand_ins,
            may_restore_module,
            || Ok(Graph::read(&cmake.folders.build)?.steady_words()),
        )?;
        if !configured.run.succeeded() {
            return Ok((configured, None));
        }
        Ok(match Plan::read(cmake)? {
            Ok(plan) => (configured, Some(plan)),
            Err(run) => (Configured { run, ..configured }, None),
        })
    }

    fn configure(&mut self) -> Result<Sides<Option<Plan>>> {
        let Sides { before, mut after } = self
            .both(Step::Configure, true, |it| self.configure_side(it, it.side == Side::Before))?;
        // Losing FindCUDA to a policy is a fault of the later side, unless the earlier had as well.
        if before.0.crutches.find_cuda {
            after = self.step(Side::After, Step::Configure, |it| self.configure_side(it, true))?;
        }
        let unsettled = Sides { before: &before.0.unsettled, after: &after.0.unsettled };
        compare::settling::compare(unsettled, &mut self.findings);
        let mut accept = |side: Side, (configured, plan): (Configured, _)| {
            self.note(side, Step::Configure, &configured.run);
            self.findings.caveats.extend(configured.crutches.describe(side));
            if let Some(plan) = &plan {
                let commands = || crate::listing::list(plan, &self.cmakes.before.tools.toolkit);
                self.progress.configured(side, &self.comparison, &commands);
            }
            plan
        };
        Ok(Sides { before: accept(Side::Before, before), after: accept(Side::After, after) })
    }

    /// Decides where at least one side does not configure.
    fn without_both(&mut self, old_configures: bool, new: Option<&Plan>) -> Result<()> {
        let toolkit = &self.cmakes.after.tools.toolkit;
        self.comparison.reached_cuda = new.is_some_and(|plan| compare::reaches_cuda(plan, toolkit));
        let may_build = self.comparison.level > Level::Configure && self.comparison.reached_cuda;
        self.comparison.verdict = match new {
            _ if self.timed_out() => Verdict::Unverified,
            None if old_configures => Verdict::Broken,
            Some(plan) if may_build => {
                let run = self
                    .step(Side::After, Step::Build, |it| self.build_side(it, plan, self.jobs()))?;
                if self.note(Side::After, Step::Build, &run) {
                    Verdict::Builds
                } else if self.timed_out() {
                    Verdict::Unverified
                } else {
                    Verdict::Broken
                }
            }
            _ => Verdict::Unverified,
        };
        Ok(())
    }

    /// The toolkit as this build uses it, if that is not as nvcc on `PATH` has it for this machine.
    fn other_toolkit(&mut self, plan: &Plan) -> Result<Option<Toolkit>> {
        let Cmake { tools, runner, .. } = &self.cmakes.before;
        let used = plan.nvcc_compiles().find_map(|it| Some(it.nvcc()?.line.real_program()));
        let other = used.filter(|nvcc| nvcc.is_file() && *nvcc != files::real(&tools.toolkit.nvcc));
        self.findings
            .caveats
            .extend(other.iter().map(|it| format!("the project chose {}", it.display())));

        let machine = |program: &str| tools.compilers.machine(program);
        let compiler = ["CXX", "C"].iter().find_map(|it| plan.compilers.get(it, "COMPILER"));
        let cross = compiler.filter(|it| machine(it) != machine(&tools.toolkit.host_compiler));
        let nvcc = other.as_ref().or(cross.map(|_| &tools.toolkit.nvcc));
        nvcc.map(|nvcc| Toolkit::probe(nvcc, cross, runner)).transpose()
    }

    fn compare_plans(&mut self, plans: &Sides<Plan>, since: SystemTime) -> Result<()> {
        let other = self.other_toolkit(&plans.before)?;
        let Cmake { tools, runner, .. } = self.cmakes.before;
        let toolkit = other.as_ref().unwrap_or(&tools.toolkit);
        let reached = plans.map(|plan| compare::reaches_cuda(plan, toolkit));
        self.comparison.reached_cuda = reached.before || reached.after;
        self.comparison.generator = Some(plans.before.generator.clone());

        let changed = Changed { edited: self.edited, since };
        let compare = |before: &Plan| -> Result<(Counts, Findings)> {
            let (plans, mut findings) =
                (Sides { before, after: &plans.after }, Findings::default());
            let counts = compare::everything(
                plans,
                changed,
                (toolkit, &tools.compilers),
                runner,
                &mut findings,
            )?;
            Ok((counts, findings))
        };
        let configured = SystemTime::now();
        let (counts, mut findings) = compare(&plans.before)?;
        if noise::may_be_among(&findings, self.known) {
            std::thread::sleep(TICK.saturating_sub(configured.elapsed().unwrap_or_default()));
            if let Some(again) = self.configure_old_side_again()? {
                let has_noise = noise::set_aside(&mut findings, &compare(&again)?.1);
                findings.caveats.extend(has_noise.then(|| {
                    "the before side differs from itself from one configure to the next, as with a date stamp; those words were not compared".to_owned()
                }));
            }
        }
        self.comparison.counts = counts;
        self.findings.absorb(findings);
        Ok(())
    }

    fn configure_old_side_again(&self) -> Result<Option<Plan>> {
        self.step(Side::Before, Step::Configure, |cmake| {
            let mut again = Cmake { traced: Traced::NOTHING, ..cmake.clone() };
            again.folders.build.set_extension("again");
            Ok(self.configure_side(&again, true)?.1)
        })
    }

    fn build_side(&self, cmake: &Cmake, plan: &Plan, jobs: usize) -> Result<Run> {
        cmake.build(plan.is_ninja(), jobs, |done, total| {
            self.progress.advanced(cmake.side, done, total);
        })
    }

    fn build(&mut self, plans: &Sides<Plan>) -> Result<Verdict> {
        // A host object can only be reused once the other side has finished it.
        let counts = self.comparison.counts;
        let reuses = self.cmakes.before.tools.launcher.is_some()
            && counts.host_commands > counts.nvcc_commands;
        let runs = self.both(Step::Build, !reuses, |cmake| {
            // FindCUDA runs nvcc twice for each source, so its side gets the odd job.
            let jobs = match cmake.side {
                _ if reuses => self.jobs(),
                Side::Before => self.jobs().div_ceil(2),
                Side::After => (self.jobs() / 2).max(1),
            };
            self.build_side(cmake, plans.get(cmake.side), jobs)
        })?;
        self.note(Side::Before, Step::Build, &runs.before);
        self.note(Side::After, Step::Build, &runs.after);
        Ok(match (self.failure(Side::Before), self.failure(Side::After)) {
            _ if self.timed_out() => Verdict::Unverified,
            (Some(before), Some(after)) if same_cause(before, after) => Verdict::SameCommands,
            (_, Some(_)) => Verdict::Broken,
            (Some(_), None) => Verdict::Builds,
            (None, None) if self.comparison.level == Level::Test => {
                let binaries = self.compare_binaries(plans)?;
                binaries.max(self.compare_tests()?).max(self.compare_installations(plans)?)
            }
            (None, None) => self.compare_binaries(plans)?,
        })
    }

    /// This and the two steps after it leave differences in the findings, for [`Self::with_both`] to judge.
    fn compare_binaries(&mut self, plans: &Sides<Plan>) -> Result<Verdict> {
        let inventories = self.both(Step::Inspect, true, |cmake| {
            Inventory::read(plans.get(cmake.side), cmake.tools)
        })?;
        binaries::compare(&inventories, &mut self.comparison.counts, &mut self.findings);
        if self.comparison.counts.device_functions > 0 || self.findings.count() > 0 {
            return Ok(Verdict::Identical);
        }
        let left_out =
            plans.before.nvcc_compiles().next().is_some() && !inventories.before.has_device_code();
        let caveat = if left_out {
            "what was built holds none of the device code; pick a target that does with --target"
        } else {
            "neither side's binaries hold a kernel, so comparing their device code proves nothing"
        };
        self.findings.caveats.push(caveat.to_owned());
        Ok(if left_out { Verdict::SameCommands } else { Verdict::Identical })
    }

    fn compare_tests(&mut self) -> Result<Verdict> {
        // One after the other, since tests may want the whole GPU or a fixed port.
        let results = self.both(Step::Test, false, testing::ctest)?;
        let (Ok(before), Ok(after)) = (&results.before, &results.after) else {
            for side in [Side::Before, Side::After] {
                if let Err(run) = results.get(side) {
                    self.note(side, Step::Test, run);
                }
            }
            return Ok(Verdict::Unverified);
        };
        for name in before.keys().chain(after.keys()) {
            let place = Place { symbol: Some(name.clone()), ..Place::default() };
            self.findings.changed(Aspect::Test, &place, before.get(name), after.get(name));
        }
        self.comparison.counts.tests = before.len();
        let failing = before
            .iter()
            .filter(|(name, it)| *it != testing::PASSED && after.get(*name) == Some(it));
        match failing.count() {
            _ if before.is_empty() => {
                self.findings.caveats.push("the project has no tests".to_owned());
            }
            0 => {}
            count => self.findings.caveats.push(format!(
                "{count} of {} tests pass on neither side, which proves nothing",
                before.len()
            )),
        }
        Ok(Verdict::Identical)
    }

    fn compare_installations(&mut self, plans: &Sides<Plan>) -> Result<Verdict> {
        if !testing::exports_targets(&plans.before) {
            return Ok(Verdict::Identical);
        }
        let installed = self.both(Step::Install, true, Installation::make)?;
        if let Some(verdict) = self.judge(Step::Install, installed.map(|it| &it.run)) {
            return Ok(verdict);
        }
        let files = |side| installed.get(side).files(self.cmakes.get(side));
        let (before, after) = (files(Side::Before), files(Side::After));
        self.findings.compare_sets(Aspect::InstalledFile, &Place::default(), &before, &after);

        let runs = self.both(Step::Consume, true, |it| {
            installed.get(it.side).consume(it, plans.get(it.side))
        })?;
        if let Some(verdict) = self.judge(Step::Consume, runs.as_ref()) {
            return Ok(verdict);
        }
        self.comparison.counts.consumers = installed.before.libraries().len();
        Ok(Verdict::Identical)
    }

    /// The verdict on a step after the build, unless both sides got through it.
    fn judge(&mut self, step: Step, runs: Sides<&Run>) -> Option<Verdict> {
        match (self.note(Side::Before, step, runs.before), self.note(Side::After, step, runs.after))
        {
            (true, true) => None,
            _ if self.timed_out() => Some(Verdict::Unverified),
            (true, false) => Some(Verdict::Broken),
            (false, _) => {
                let caveat = "the earlier side's installation cannot be used, so none was compared";
                self.findings.caveats.push(caveat.to_owned());
                Some(Verdict::Identical)
            }
        }
    }
}
