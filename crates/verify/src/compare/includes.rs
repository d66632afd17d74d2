//! Compares the include folders of two compiles by the headers that they lead to.

use std::path::Path;
use std::rc::Rc;

use super::Context;
use super::headers::{File, Reach, Search};
use crate::error::{AtPath, Result};
use crate::files;
use crate::judgement::findings::Findings;
use crate::meaning::{HostLine, HostSettings};
use crate::plan::{Compile, Line};
use crate::report::{Aspect, Intended, Place};
use crate::request::Sides;

impl Context<'_> {
    fn search(&self, compile: &Compile, settings: &HostSettings) -> Rc<Search> {
        let mut user = settings.include_folders.clone();
        let mut system = settings.system_include_folders.clone();
        if let (Some(_), [main, others @ ..]) = (compile.nvcc(), &*self.toolkit.include_folders) {
            user.push(main.clone());
            system.splice(..0, others.iter().cloned());
        }
        self.headers.search(&user, &system)
    }

    fn reach(&self, compile: &Compile, settings: &HostSettings, search: &Search) -> Reach {
        let mut forced = settings.forced_includes.clone();
        forced.extend(compile.nvcc().map(|_| "cuda_runtime.h".to_owned()));
        self.headers.reach(&compile.source, &forced, search)
    }

    /// What a compile may read, but for the system's and toolkit's headers.
    pub(super) fn own_files(&self, compile: &Compile) -> Vec<Rc<File>> {
        let settings = match &compile.line {
            Line::Host(line) => line.settings(),
            Line::Nvcc(nvcc) => nvcc.line.host_line().settings(),
        };
        let search = self.search(compile, &settings);
        let mut files = self.reach(compile, &settings, &search).files;
        files.retain(|file| {
            !self.toolkit.holds_header(&file.path) && !self.headers.is_system(&file.path, &search)
        });
        files
    }
}

pub(super) fn compare(
    context: &Context,
    compiles: Sides<&Compile>,
    settings: Sides<&HostSettings>,
    place: &Place,
    findings: &mut Findings,
) -> Result<()> {
    let old = context.search(compiles.before, settings.before);
    let new = context.search(compiles.after, settings.after);
    let folders = context.plans.map(|plan| &plan.folders);
    let moved = |path: &Path| folders.before.counterpart(path, folders.after);
    if old.folders.iter().map(|folder| moved(folder)).eq(new.folders.iter().cloned()) {
        return Ok(());
    }

    let (mut out_of_reach, mut lacks_a_header) = (false, false);
    for lookup in context.reach(compiles.before, settings.before, &old).lookups {
        match (old.find(&lookup.name), new.find(&lookup.name)) {
            // A compile that got to this line did not work before.
            (None, Some(_)) if !lookup.is_optional => {}
            (Some(header), None) if !lookup.is_optional => {
                let is_toolkits = context.toolkit.holds_header(&header);
                out_of_reach |= is_toolkits;
                lacks_a_header |= !is_toolkits;
            }
            (Some(before), Some(after))
                if moved(&before) == after || context.headers.are_twins(&before, &after) => {}
            (before, after) => {
                let before = before.map(|header| folders.before.label(&header));
                let after = after.map(|header| folders.after.label(&header));
                findings.changed(Aspect::Header, place, before, after);
            }
        }
    }

    let lost = old.folders.iter().filter(|folder| !new.folders.contains(&moved(folder)));
    let (of_toolkit, mut lost): (Vec<_>, Vec<_>) =
        lost.partition(|it| context.toolkit.holds_header(it));
    lost.retain(|folder| folder.exists() || may_be_generated(folder, &folders.before.build));
    // A folder may only go if all that the compile reads is known, and is still found.
    let is_in_doubt = |file: &Rc<File>| file.computes_a_name || file.lacks_a_header(&old);
    if !lost.is_empty()
        && (lacks_a_header || context.own_files(compiles.before).iter().any(is_in_doubt))
    {
        for folder in lost {
            findings.lost(Aspect::IncludeFolder, place, &folders.before.label(folder));
        }
    }
    match &compiles.after.line {
        Line::Host(line) if out_of_reach && !preprocesses(context, line)? => {
            findings.lost(Aspect::IncludeFolder, place, "the toolkit's headers");
        }
        _ if !of_toolkit.is_empty() => {
            findings.intended.insert(Intended::UnusedToolkitHeaders);
        }
        _ => {}
    }
    Ok(())
}

/// A relative `-I` led into FindCUDA's working folder, where no build puts headers.
fn may_be_generated(folder: &Path, build: &Path) -> bool {
    folder.starts_with(build) && !files::is_cmakes_own(folder, build)
}

/// Asks the compiler, since the `#include` may stand under an `#if` that is false for it.
fn preprocesses(context: &Context, line: &HostLine) -> Result<bool> {
    let mut command = context.runner.command(&line.program);
    command.current_dir(&line.folder).arg("-M").args(line.arguments_without_outputs());
    Ok(command.output().at(&line.program)?.status.success())
}
