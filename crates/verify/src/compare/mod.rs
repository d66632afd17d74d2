//! Compares all that two configures generate.

mod ament;
mod cache_entries;
mod compiles;
mod contents;
mod ctest;
mod custom;
mod device_files;
mod device_links;
mod headers;
mod ignored;
mod includes;
mod installs;
mod links;
mod order;
mod package_macros;
mod packages;
mod readers;
pub mod settling;
mod speller;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Result;
use crate::judgement::findings::Findings;
use crate::plan::{Line, Link, LinkSettings, Plan};
use crate::process::Runner;
use crate::report::{Aspect, Counts, Place, Side};
use crate::request::Sides;
use crate::tools::{HostCompilers, Toolkit};

pub use device_files::device_file_copies;
pub use device_links::summarize as summarize_device_links;
use headers::Headers;
pub use links::is_companion;
use speller::Speller;

/// What every part of a comparison needs.
struct Context<'a> {
    plans: Sides<&'a Plan>,
    toolkit: &'a Toolkit,
    compilers: &'a HostCompilers,
    runner: &'a Runner,
    spellers: Sides<Speller<'a>>,
    headers: Headers,
    /// The objects that each side's compiles and device links write.
    made_objects: Sides<HashSet<&'a Path>>,
    symbol_lookups: OnceCell<bool>,
}

/// The links that make one artifact.
struct LinkPair<'a> {
    links: Sides<&'a Link>,
    place: Place,
}

/// The files of the trees that may differ. All those of the build folders may.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    /// Relative to the trees.
    pub edited: &'a BTreeSet<PathBuf>,
    /// A file that is as new as this was written by a configure.
    pub since: SystemTime,
}

pub fn everything(
    plans: Sides<&Plan>,
    changed: Changed,
    (toolkit, compilers): (&Toolkit, &HostCompilers),
    runner: &Runner,
    findings: &mut Findings,
) -> Result<Counts> {
    let context = Context {
        headers: Headers::new(plans.before.compilers.include_folders()),
        made_objects: plans.map(|&plan| plan.made_objects().collect()),
        symbol_lookups: OnceCell::new(),
        spellers: plans.map(|plan| Speller::new(plan)),
        plans,
        toolkit,
        compilers,
        runner,
    };
    let pairs = pair_links(plans, findings);
    let mut counts = compiles::compare(&context, findings)?;
    for pair in &pairs {
        counts.nvcc_commands += device_links::compare(&context, pair, findings);
        links::compare(&context, pair, findings);
    }
    counts.links = pairs.len();
    let steps = context.spellers.map(custom::steps);
    custom::compare(&steps, findings);
    order::compare(&context, &steps, findings);
    device_files::compare(&context, findings);
    let tests = context.spellers.map(ctest::Tests::read);
    ctest::compare(&tests, findings);
    let installs = context.spellers.map(installs::Installs::read);
    installs::compare(&context, &installs, findings);
    let readers = [Side::Before, Side::After]
        .map(|side| readers::Readers::new(&context, side, installs.get(side), tests.get(side)));
    let [before, after] = readers;
    contents::compare(&context, changed, &Sides { before, after }, findings);
    cache_entries::compare(&context, findings);
    Ok(counts)
}

/// Pairs the links by what they write, and reports those that one side lacks.
fn pair_links<'a>(plans: Sides<&'a Plan>, findings: &mut Findings) -> Vec<LinkPair<'a>> {
    let by_output = plans.map(|&plan| {
        let links = plan.links.iter().map(|link| (plan.folders.label(&link.output), link));
        links.collect::<BTreeMap<_, _>>()
    });
    let place =
        |plan: &Plan, link| Place { target: Some(plan.target_name(link)), ..Place::default() };
    let mut pairs = Vec::new();
    for (output, &before) in &by_output.before {
        let place = place(plans.before, before);
        match by_output.after.get(output) {
            Some(&after) => pairs.push(LinkPair { links: Sides { before, after }, place }),
            None => findings.lost(Aspect::Artifact, &place, output),
        }
    }
    for (output, after) in &by_output.after {
        if !by_output.before.contains_key(output) {
            findings.gained(Aspect::Artifact, &place(plans.after, after), output);
        }
    }
    pairs
}

/// Whether a build runs nvcc, or takes headers or libraries from the toolkit.
pub fn reaches_cuda(plan: &Plan, toolkit: &Toolkit) -> bool {
    let compiles = plan.compiles.iter().any(|compile| match &compile.line {
        Line::Nvcc(_) => true,
        Line::Host(line) => {
            let settings = line.settings();
            let mut folders =
                settings.include_folders.iter().chain(&settings.system_include_folders);
            folders.any(|folder| toolkit.holds_header(folder))
        }
    });
    let mut lines = plan.links.iter().filter_map(|link| link.line.as_ref());
    compiles
        || lines.any(|line| {
            let libraries = LinkSettings::read(line, plan, toolkit).libraries;
            libraries.iter().any(|library| toolkit.holds_library(library))
        })
}

/// The static libraries of the project among a link's inputs.
fn archives<'a>(plan: &'a Plan, inputs: &'a [impl AsRef<Path>]) -> impl Iterator<Item = &'a Link> {
    let archives = plan.links.iter().filter(|link| link.line.is_none());
    archives.filter(|archive| inputs.iter().any(|input| input.as_ref() == archive.output))
}
