//! Compares the two links that make one artifact.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;
use regex::regex;

use super::{Context, LinkPair, archives};
use crate::files;
use crate::findings::Findings;
use crate::meaning::{HostLine, LinkSettings, compiler_identity};
use crate::plan::Link;
use crate::report::{Aspect, Intended, Place, Side};
use crate::request::Sides;

const RUNTIMES: [&str; 2] = ["cudart", "cudart_static"];

pub(super) fn compare(context: &Context, pair: &LinkPair, findings: &mut Findings) {
    let place = &pair.place;
    let prebuilt = |side| prebuilt_objects(context, side, pair.links.get(side));
    findings.compare_sets(Aspect::Library, place, &prebuilt(Side::Before), &prebuilt(Side::After));
    let (Some(before), Some(after)) = (&pair.links.before.line, &pair.links.after.line) else {
        return;
    };
    let lines = Sides { before, after };
    let driver = |side| {
        let identity = compiler_identity(&lines.get(side).program);
        Some(context.plans.get(side).folders.neutral(&identity))
    };
    findings.changed(Aspect::Compiler, place, driver(Side::Before), driver(Side::After));

    let read = |side| LinkSettings::read(lines.get(side), context.plans.get(side), context.toolkit);
    let mut settings = Sides { before: read(Side::Before), after: read(Side::After) };
    let runtime_matters = compare_runtimes(context, pair, &settings, findings);
    compare_libraries(context, lines, &settings, place, findings);
    compare_search_folders(&settings, place, findings);
    compare_run_paths(context, &settings, runtime_matters, place, findings);

    let exports = settings.map(|it| it.options.contains_key("-rdynamic"));
    if exports.before && !exports.after && !context.looks_up_symbols() {
        settings.before.options.remove("-rdynamic");
        findings.intended.insert(Intended::ExecutableExports);
    }
    let Sides { before, after } = &settings;
    findings.compare_maps(Aspect::LinkOption, place, &before.options, &after.options);
}

/// The objects of a link that no compile of the build makes.
fn prebuilt_objects(context: &Context, side: Side, link: &Link) -> BTreeSet<String> {
    let (plan, made) = (context.plans.get(side), context.made_objects.get(side));
    let objects = link.inputs.iter().filter(|input| files::has_extension(input, &["o", "obj"]));
    objects.filter(|it| !made.contains(it.as_path())).map(|it| plan.folders.label(it)).collect()
}

/// With both runtimes on the line, the first one counts. Returns false if an unused one changed.
fn compare_runtimes(
    context: &Context,
    pair: &LinkPair,
    settings: &Sides<LinkSettings>,
    findings: &mut Findings,
) -> bool {
    let runtimes =
        settings.map(|it| it.libraries.iter().find(|it| RUNTIMES.contains(&it.as_str())));
    if runtimes.before != runtimes.after
        && !calls_runtime(context, pair.links.before, &settings.before)
    {
        findings.intended.insert(Intended::UnusedRuntime);
        return false;
    }
    findings.changed(Aspect::Library, &pair.place, runtimes.before, runtimes.after);
    true
}

fn calls_runtime(context: &Context, link: &Link, settings: &LinkSettings) -> bool {
    let runtime_call = regex!(r"(?-u)\bcuda[A-Z]\w*\s*[(<]");

    let plan = context.plans.before;
    let own: Vec<&Link> = archives(plan, &link.inputs).collect();
    // There is no telling what is in these.
    let has_foreign_archives = link.inputs.iter().any(|input| {
        let stem = files::name(input).trim_start_matches("lib").trim_end_matches(".a");
        files::has_extension(input, &["a"])
            && !own.iter().any(|archive| archive.output == *input)
            && !RUNTIMES.contains(&stem)
            && !is_companion(stem, &settings.libraries)
    });
    let objects: BTreeSet<&PathBuf> =
        own.iter().flat_map(|it| &it.inputs).chain(&link.inputs).collect();
    let mut compiles = plan.compiles.iter().filter(|compile| objects.contains(&compile.output));
    has_foreign_archives
        || !prebuilt_objects(context, Side::Before, link).is_empty()
        || compiles.any(|compile| {
            compile.nvcc().is_some()
                || context.own_files(compile).iter().any(|file| runtime_call.is_match(file.code()))
        })
}

/// Whether CMake links `library` along with one of `others`.
pub fn is_companion(library: &str, others: &[String]) -> bool {
    let lists = others.iter().filter_map(|other| COMMANDS.libraries.companions.get(other));
    lists.flatten().any(|companion| companion == library)
}

fn compare_libraries(
    context: &Context,
    lines: Sides<&HostLine>,
    settings: &Sides<LinkSettings>,
    place: &Place,
    findings: &mut Findings,
) {
    let libraries = settings.map(|it| &it.libraries);
    let only_on = |side: Side, other: Side| -> BTreeSet<String> {
        let other_is_cxx = files::name(lines.get(other).program.as_ref()).contains("++");
        // FindCUDA only added companions to the runtime; any other that it linked was asked for.
        let mut owners = (*libraries.get(side)).clone();
        owners.retain(|owner| side == Side::After || RUNTIMES.contains(&owner.as_str()));
        let own = libraries.get(side).iter().filter(|library| {
            let comes_anyway = RUNTIMES.contains(&library.as_str())
                || is_companion(library, &owners)
                || other_is_cxx && COMMANDS.libraries.of_the_cxx_driver.contains(library);
            !comes_anyway && !libraries.get(other).contains(library)
        });
        own.cloned().collect()
    };
    let (lost, gained) = (only_on(Side::Before, Side::After), only_on(Side::After, Side::Before));
    findings.compare_sets(Aspect::Library, place, &lost, &gained);

    // Where two libraries define one symbol the first wins. NVIDIA's keep to their own names.
    let is_ordered = |library: &&String| {
        let is_everywhere = libraries.before.contains(library) && libraries.after.contains(library);
        is_everywhere
            && !context.toolkit.holds_library(library)
            && !is_companion(library, &RUNTIMES.map(str::to_owned))
            && !COMMANDS.libraries.of_the_cxx_driver.contains(library)
    };
    let orders = libraries.map(|all| format!("order {}", all.iter().filter(is_ordered).join(", ")));
    findings.changed(Aspect::Library, place, Some(orders.before), Some(orders.after));
}

fn compare_search_folders(settings: &Sides<LinkSettings>, place: &Place, findings: &mut Findings) {
    // Without policy CMP0003, CMake adds the folder of each library that it links by path as
    // soon as one is linked by name. What each name finds is compared with the libraries.
    let is_added_by_cmake = |folder: &String| {
        let holds = |library: &String| Path::new(library).parent() == Some(folder.as_ref());
        !settings.before.search_folders.contains(folder)
            && settings.before.libraries.iter().any(holds)
    };
    let searched = settings.map(|it| {
        let folders = it.search_folders.iter().filter(|folder| !is_added_by_cmake(folder));
        folders.map(|it| format!("-L{it}")).collect()
    });
    findings.compare_sets(Aspect::LinkOption, place, &searched.before, &searched.after);
}

fn compare_run_paths(
    context: &Context,
    settings: &Sides<LinkSettings>,
    runtime_matters: bool,
    place: &Place,
    findings: &mut Findings,
) {
    // A program needs the way to the toolkit only if it loads something from there.
    let loads_from_toolkit = settings.before.libraries.iter().any(|library| {
        let file = format!("lib{library}.so");
        (runtime_matters || library != "cudart")
            && context.toolkit.library_folders.iter().any(|folder| folder.join(&file).exists())
    });
    let matters = |side, path: &PathBuf| {
        let was_there = settings.before.run_paths.contains(path);
        if !context.toolkit.library_folders.contains(path) {
            true
        } else if path.ends_with("stubs") {
            // Loading a stub in place of the driver breaks a program, so this one may only go.
            side == Side::After && !was_there
        } else {
            loads_from_toolkit && was_there
        }
    };
    let run_paths = |side| -> BTreeSet<String> {
        let paths = settings.get(side).run_paths.iter().filter(|path| matters(side, path));
        let folders = &context.plans.get(side).folders;
        paths
            .map(|path| format!("-Wl,-rpath,{}", folders.neutral(&path.to_string_lossy())))
            .collect()
    };
    let (before, after) = (run_paths(Side::Before), run_paths(Side::After));
    findings.compare_sets(Aspect::LinkOption, place, &before, &after);
}

impl Context<'_> {
    /// Whether anything could use the symbols that an executable exports.
    fn looks_up_symbols(&self) -> bool {
        *self.symbol_lookups.get_or_init(|| {
            let plan = self.plans.before;
            let lookups = &COMMANDS.libraries.symbol_lookups;
            let files = plan.compiles.iter().flat_map(|compile| self.own_files(compile));
            let mut files = files
                .filter(|file| file.path.starts_with(&plan.folders.site.root))
                .unique_by(|file| file.path.clone());
            plan.model.targets.iter().any(|target| target.kind == "MODULE_LIBRARY")
                || files.any(|file| lookups.iter().any(|function| file.uses(function)))
        })
    }
}
