//! Has CMake show what the model cannot know, and migrates those projects anew.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cumigrate_model::{Observed, mentions_cuda};
use cumigrate_report::progress;
use cumigrate_verify::{self as verify, Effect, Extent, Extras, Lines, Sides, Sighting, Tree};
use cumigrate_workspace::analysis::Analysis;
use cumigrate_workspace::discovery::Discovery;
use cumigrate_workspace::observations::Observations;
use cumigrate_workspace::settings::Settings;

use super::{interrupt, log_folder, request, variants};
use crate::args::BuildArgs;

pub fn trace_where_needed(
    found: &mut Discovery,
    args: &BuildArgs,
    settings: &Settings,
) -> Result<()> {
    let mut absorbed: Vec<PathBuf> = Vec::new();
    for project in &mut found.projects {
        if !project.wants_trace || !project.is_wanted(settings) || absorbed.contains(&project.entry)
        {
            continue;
        }
        let args = args.clone().over(settings.for_project(&project.entry).verify);
        let observations = observe(project, &args)
            .with_context(|| format!("cannot trace {}", project.name(settings)))?;
        if let Some(observations) = observations {
            // The pool's threads have the stack that an analysis needs.
            let traced = rayon::scope(|_| project.with_trace(observations, settings));
            absorbed.extend(traced.files.iter().filter(|it| !project.files.contains(it)).cloned());
            *project = traced;
        }
    }
    found.projects.retain(|project| !absorbed.contains(&project.entry));
    Ok(())
}

/// `None` if the trace shows nothing new.
fn observe(project: &Analysis, args: &BuildArgs) -> Result<Option<Observations>> {
    let top = &project.repository.top;
    let needed: Vec<_> = project.footprint.outside.iter().cloned().collect();
    let parts = Extent::survey(top, project.folder(), &needed)?.parts;
    let before = Tree::Parts { root: top.clone(), parts, replaced: Vec::new() };
    let trees = Sides { before, after: Tree::Edited(Vec::new()) };
    let folder = project.folder().strip_prefix(top)?;
    let (logs, interruptible) = (log_folder()?, interrupt::Guard::new()?);
    let request =
        request(trees, folder, verify::Level::Configure, args, (logs.path(), &interruptible));
    let variants =
        |trees: Sides<&Path>, edited: &[Lines]| variants::find(trees, folder, edited, &args.define);
    let extras =
        Extras { variants: Some(&variants), stand_ins: args.stand_ins, ..Extras::default() };
    let trace = verify::trace(&request, &extras, &progress::Display::default())?;

    let inside = |path: &Path| cumigrate_model::normalize(&top.join(path));
    let is_news = |sighting: &Sighting| match &sighting.effect {
        Effect::Runs { script, .. } => {
            !project.files.contains(&inside(script))
                && (project.migration().is_none()
                    || fs::read(inside(script)).is_ok_and(|it| mentions_cuda(&it)))
        }
        _ => true,
    };
    if !trace.sightings.iter().any(is_news) {
        return Ok(None);
    }
    let seen = trace.sightings.into_iter().map(|Sighting { script, line, effect }| {
        let observed = match effect {
            Effect::Runs { folder, script } => {
                Observed::Runs { folder: inside(&folder), script: inside(&script) }
            }
            Effect::Calls(name) => Observed::Calls(name),
            Effect::AddsOptions(options) => Observed::AddsOptions(options),
            Effect::GivesOptions { target, property, options } => {
                Observed::GivesOptions { target, property, options }
            }
        };
        (inside(&script), (line, observed))
    });
    Ok(Some(Observations::new(&project.repository, trace.configurations, seen)))
}
