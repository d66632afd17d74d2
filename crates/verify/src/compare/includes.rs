//! Compares the include folders of two compiles by the headers that they lead to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Context;
use super::headers::{File, Reach, Search};
use crate::error::{AtPath, Result};
use crate::findings::Findings;
use crate::meaning::{HostLine, HostSettings};
use crate::plan::{Compile, Line};
use crate::report::{Aspect, Intended, Place, Side};
use crate::request::Sides;

impl Context<'_> {
    /// A compile's include folders. Both sides' lead into the earlier tree, so as to be comparable.
    fn search(&self, side: Side, compile: &Compile, settings: &HostSettings) -> Rc<Search> {
        let home = &self.plans.get(side).folders.site;
        let earlier = |folders: &[PathBuf]| -> Vec<PathBuf> {
            let folders = folders.iter();
            folders.map(|it| home.counterpart(it, &self.plans.before.folders.site)).collect()
        };
        let mut user = earlier(&settings.include_folders);
        let mut system = earlier(&settings.system_include_folders);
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

    /// What a compile of the earlier side may read, but for the system's and toolkit's headers.
    pub(super) fn own_files(&self, compile: &Compile) -> Vec<Rc<File>> {
        let settings = match &compile.line {
            Line::Host(line) => line.settings(),
            Line::Nvcc(nvcc) => nvcc.line.host_line().settings(),
        };
        let search = self.search(Side::Before, compile, &settings);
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
    let old = context.search(Side::Before, compiles.before, settings.before);
    let new = context.search(Side::After, compiles.after, settings.after);
    if old.folders == new.folders {
        return Ok(());
    }
    let folders = &context.plans.before.folders;
    let label = |path: &Path| folders.label(path);

    let mut lost_toolkit = false;
    for folder in old.folders.iter().filter(|folder| !new.folders.contains(folder)) {
        if context.toolkit.holds_header(folder) {
            lost_toolkit = true;
        } else if folder.exists() || may_be_generated(folder, &folders.build) {
            findings.lost(Aspect::IncludeFolder, place, &label(folder));
        }
    }

    let mut out_of_reach = false;
    for lookup in context.reach(compiles.before, settings.before, &old).lookups {
        match (old.find(&lookup.name), new.find(&lookup.name)) {
            // A compile that got to this line did not work before.
            (None, Some(_)) if !lookup.is_optional => {}
            (Some(header), None) if !lookup.is_optional => {
                out_of_reach |= context.toolkit.holds_header(&header);
            }
            (before, after) => {
                let [before, after] = [before, after].map(|header| header.as_deref().map(label));
                findings.changed(Aspect::Header, place, before, after);
            }
        }
    }
    match &compiles.after.line {
        Line::Host(line) if out_of_reach && !preprocesses(context, line)? => {
            findings.lost(Aspect::IncludeFolder, place, "the toolkit's headers");
        }
        _ if lost_toolkit => {
            findings.intended.insert(Intended::UnusedToolkitHeaders);
        }
        _ => {}
    }
    Ok(())
}

/// A relative `-I` led into FindCUDA's working folder, where no build puts headers.
fn may_be_generated(folder: &Path, build: &Path) -> bool {
    folder.strip_prefix(build).is_ok_and(|inside| inside.iter().all(|part| part != "CMakeFiles"))
}

/// Asks the compiler, since the `#include` may stand under an `#if` that is false for it.
fn preprocesses(context: &Context, line: &HostLine) -> Result<bool> {
    let mut command = context.runner.command(&line.program);
    command.current_dir(&line.folder).arg("-M").args(line.arguments_without_outputs());
    Ok(command.output().at(&line.program)?.status.success())
}
