//! Compares the two links that make one artifact.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cumigrate_rules::commands::COMMANDS;
use itertools::Itertools;
use regex::regex;

use super::{Context, LinkPair, archives};
use crate::files;
use crate::judgement::findings::Findings;
use crate::meaning::HostLine;
use crate::plan::{Compile, Link, LinkSettings};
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
    compare_drivers(context, pair, lines, findings);

    let read = |side| LinkSettings::read(lines.get(side), context.plans.get(side), context.toolkit);
    let mut settings = Sides { before: read(Side::Before), after: read(Side::After) };
    let runtime_matters = compare_runtimes(context, pair, &settings, findings);
    compare_libraries(context, lines, &settings, place, findings);
    compare_search_folders(context, &settings, place, findings);
    compare_run_paths(context, &settings, runtime_matters, place, findings);

    let exports = settings.map(|it| it.options.contains_key("-rdynamic"));
    if exports.before && !exports.after && !before.enables_exports() && !context.looks_up_symbols()
    {
        settings.before.options.remove("-rdynamic");
        findings.intended.insert(Intended::ExecutableExports);
    }
    let Sides { before, after } = &settings;
    findings.compare_maps(Aspect::LinkOption, place, &before.options, &after.options);
}

/// Where all objects are nvcc's, CMake links with the host compiler that made them.
fn compare_drivers(
    context: &Context,
    pair: &LinkPair,
    lines: Sides<&HostLine>,
    findings: &mut Findings,
) {
    let Some(drivers) = context.other_compiler(lines.map(|line| line.program.as_str())) else {
        return;
    };
    let plan = context.plans.before;
    let inputs = &pair.links.before.inputs;
    let objects = archives(plan, inputs).flat_map(|it| &it.inputs).chain(inputs).collect_vec();
    let mut compiles = plan.compiles.iter().filter(|it| objects.contains(&&it.output)).peekable();
    let is_by_driver = |compile: &Compile| {
        compile.nvcc().is_some_and(|nvcc| {
            let before = nvcc.line.host_compiler().unwrap_or(&context.toolkit.host_compiler);
            context.other_compiler(Sides { before, after: &lines.after.program }).is_none()
                || context.toolkit.rejects(before)
        })
    };
    if compiles.peek().is_some() && compiles.all(is_by_driver) {
        findings.intended.insert(Intended::HostCompilerLinks);
    } else {
        findings.changed(Aspect::Compiler, &pair.place, Some(drivers.before), Some(drivers.after));
    }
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
    let order = |all: &Vec<String>| format!("order {}", all.iter().filter(is_ordered).join(", "));
    let first = libraries.map(|all| order(all));
    let orders = if first.before == first.after {
        settings.map(|it| order(&it.last_mentions))
    } else {
        first
    };
    findings.changed(Aspect::Library, place, Some(orders.before), Some(orders.after));

    for library in libraries.before.iter().filter(|it| libraries.after.contains(it)) {
        let modes = settings.map(|it| {
            let modes = it.modes[library].iter();
            modes.map(|mode| format!("{mode} before {library}")).collect()
        });
        if !is_companion(library, &RUNTIMES.map(str::to_owned)) && library != "cudart_static" {
            findings.compare_sets(Aspect::LinkOption, place, &modes.before, &modes.after);
        }
    }
}

fn compare_search_folders(
    context: &Context,
    settings: &Sides<LinkSettings>,
    place: &Place,
    findings: &mut Findings,
) {
    // Without policy CMP0003, CMake adds the folder of each library that it links by path as
    // soon as one is linked by name. What each name finds is compared with the libraries.
    let is_added_by_cmake = |folder: &String| {
        let holds = |library: &String| Path::new(library).parent() == Some(folder.as_ref());
        !settings.before.search_folders.contains(folder)
            && settings.before.libraries.iter().any(holds)
    };
    let mut searched = settings.map(|it| {
        let folders = it.search_folders.iter().filter(|folder| !is_added_by_cmake(folder));
        folders.map(|it| format!("-L{it}")).collect::<BTreeSet<_>>()
    });
    // A static link would take the older compiler's C++ library from its folder.
    let is_static = settings.before.options.keys().any(|option| option.starts_with("-static"));
    for folder in context.plans.after.compilers.library_folders_of_nvcc() {
        let option = format!("-L{}", folder.display());
        if !is_static && !searched.before.contains(&option) && searched.after.remove(&option) {
            findings.intended.insert(Intended::HostCompilerLinks);
        }
    }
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
    let run_paths =
        context.run_paths(settings.map(|it| it.run_paths.as_slice()), loads_from_toolkit);
    let options =
        run_paths.map(|paths| paths.iter().map(|it| format!("-Wl,-rpath,{it}")).collect_vec());
    findings.compare_lists(Aspect::LinkOption, place, &options.before, &options.after);
}

impl Context<'_> {
    /// Those that have to stay as they are, in order.
    pub(super) fn run_paths(
        &self,
        paths: Sides<&[PathBuf]>,
        needs_toolkit: bool,
    ) -> Sides<Vec<String>> {
        let matters = |side, path: &PathBuf| {
            let was_there = paths.before.contains(path);
            if !self.toolkit.library_folders.contains(path) {
                true
            } else if path.ends_with("stubs") {
                // Loading a stub in place of the driver breaks a program, so this one may only go.
                side == Side::After && !was_there
            } else {
                needs_toolkit && was_there
            }
        };
        let of = |side| {
            let paths = paths.get(side).iter().unique().filter(|path| matters(side, path));
            let folders = &self.plans.get(side).folders;
            paths.map(|path| folders.neutral(&path.to_string_lossy())).collect()
        };
        Sides { before: of(Side::Before), after: of(Side::After) }
    }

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
