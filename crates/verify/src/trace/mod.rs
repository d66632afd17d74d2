//! Configures the earlier side with a trace, to learn what its scripts do not show.

mod reading;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use itertools::Itertools;

use crate::cmake::{Cmake, Traced};
use crate::error::{AtPath, Error, Result};
use crate::process::Runner;
use crate::progress::Progress;
use crate::report::{Side, Step};
use crate::request::{Extras, Request, value_of};
use crate::scratch::{Folders, Scratch};
use crate::session::{BUILD_TYPE, MOST_ROUNDS};
use crate::stand_ins::{self, StandIns};
use crate::tools::Tools;
use reading::Reading;

/// How many of the project's own settings are tried to bring CUDA in.
const MOST_SEARCHES: usize = 3;

#[derive(Debug, Default)]
pub struct Trace {
    /// The settings of each configuration that was traced, as `NAME=VALUE`.
    pub configurations: Vec<Vec<String>>,
    /// In the order in which they happened.
    pub sightings: Vec<Sighting>,
}

/// What one command of the project did. Paths are relative to the tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    pub script: PathBuf,
    pub line: usize,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// An `include` or `add_subdirectory` in that source folder ran the script.
    Runs { folder: PathBuf, script: PathBuf },
    /// A `cmake_language` called the command.
    Calls(String),
    /// A package's code added compile options to the directory.
    AddsOptions(Vec<String>),
    /// A package's code set options that would reach a CUDA source.
    GivesOptions { target: String, property: String, options: Vec<String> },
}

/// Traces the configurations that the request names, and then others until one reaches CUDA.
/// Where the tools are missing it learns nothing, and the verification says why.
pub fn trace(request: &Request, extras: &Extras, progress: &dyn Progress) -> Result<Trace> {
    let runner = Runner::new(request.time_limit, request.interrupt.clone());
    let scratch = Scratch::create(request, &runner)?;
    let tools = match Tools::find(request, extras, &scratch.path, runner.clone()) {
        Err(Error::MissingTool(_)) => return Ok(Trace::default()),
        tools => tools?,
    };
    let site = &scratch.sites.before;
    let folders = Folders { build: site.root.join("build"), site: site.clone() };
    let cmake = Cmake {
        side: Side::Before,
        folders,
        request,
        tools: &tools,
        runner: &tools.runner,
        number: 0,
        traced: Traced::Everything,
    };
    let mut stand_ins = StandIns::none(&scratch);
    let mut trace = Trace::default();
    let mut run = |extra: &[String]| -> Result<bool> {
        let mut settings = [&request.settings, extra].concat();
        if value_of(&settings, BUILD_TYPE).is_none() && request.preset.is_none() {
            settings.insert(0, format!("{BUILD_TYPE}=Release"));
        }
        progress.started(Side::Before, Step::Configure, "with a trace");
        let configured =
            configure(&cmake, &settings, extras.stand_ins.then_some(&mut stand_ins), &scratch);
        progress.finished(Side::Before);
        configured?;
        let (path, mut reading) = (&cmake.traces()[0], Reading::new(&site.tree));
        for line in BufReader::new(File::open(path).at(path)?).split(b'\n') {
            // The first line gives the format's version.
            if let Ok(event) = serde_json::from_slice(&line.at(path)?) {
                reading.add(event);
            }
        }
        let reached_cuda = reading.reached_cuda;
        trace.sightings.extend(reading.finish());
        trace.configurations.push(settings);
        Ok(reached_cuda)
    };

    let mut reached_cuda = run(&[])?;
    for extra in &request.configurations {
        reached_cuda |= run(extra)?;
    }
    let variants = extras
        .variants
        .filter(|_| !reached_cuda)
        .map(|find| find(scratch.sites.map(|it| it.tree.as_path()), &[]));
    for groups in variants.unwrap_or_default().settings.iter().take(MOST_SEARCHES) {
        if run(&groups.concat())? {
            break;
        }
    }
    runner.check_interrupt()?;
    trace.sightings = trace.sightings.into_iter().unique().collect();
    Ok(trace)
}

/// A configure that fails has still shown all up to its error.
fn configure(
    cmake: &Cmake,
    settings: &[String],
    stand_ins: Option<&mut StandIns>,
    scratch: &Scratch,
) -> Result<()> {
    let Some(stand_ins) = stand_ins else {
        return cmake.configure_once(settings, &StandIns::none(scratch), true).map(drop);
    };
    for _ in 0..MOST_ROUNDS {
        let run = cmake.configure_once(settings, stand_ins, true)?.run;
        let missing = stand_ins::missing(&run.output, &cmake.folders.site, stand_ins.all());
        if run.succeeded() || missing.is_empty() {
            break;
        }
        missing.into_iter().try_for_each(|stand_in| stand_ins.add(stand_in))?;
    }
    Ok(())
}
