//! Which repository a code host knows a file by, and the file's path there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cumigrate_model::normalize;
use cumigrate_workspace::disk::{behind_links, checkout_around};
use cumigrate_workspace::foreign::ForeignFolders;
use cumigrate_workspace::paths;

use crate::record::RunRecord;

pub struct Checkouts<'run> {
    working_folder: &'run Path,
    /// The top of the checkout that the run started in. Without one, the current folder.
    home: &'run Path,
    /// The innermost checkout around each project.
    with_projects: BTreeSet<PathBuf>,
    foreign: ForeignFolders,
    are_several: bool,
}

pub struct HostedFile {
    /// From the top of its checkout.
    pub path: String,
    /// The way from home to that top, if the run has several checkouts and this is not home.
    pub checkout: Option<String>,
}

impl HostedFile {
    /// A path that no other file of the run has.
    pub fn full_path(&self) -> String {
        self.checkout.as_ref().map_or(self.path.clone(), |top| format!("{top}/{}", self.path))
    }
}

impl<'run> Checkouts<'run> {
    pub fn of(run: &RunRecord, working_folder: &'run Path) -> Self {
        let absolute = |path: &String| normalize(&working_folder.join(path));
        let projects: Vec<_> = run.projects.iter().map(|it| absolute(&it.path)).collect();
        let with_projects = projects.iter().filter_map(|it| checkout_around(it));
        let checkouts = Self {
            working_folder,
            home: checkout_around(working_folder).unwrap_or(working_folder),
            with_projects: with_projects.map(Path::to_owned).collect(),
            foreign: ForeignFolders::default(),
            are_several: false,
        };
        // Clean projects count too, so that mending one checkout leaves the others' fingerprints.
        let files = run.projects.iter().flat_map(|it| &it.findings).map(|it| &it.path);
        let files = files.collect::<BTreeSet<_>>().into_iter().map(absolute);
        let tops = projects.into_iter().chain(files).map(|it| checkouts.top(&it).to_owned());
        Self { are_several: tops.collect::<BTreeSet<_>>().len() > 1, ..checkouts }
    }

    /// Takes a path as the report has it.
    pub fn file(&self, path: &str) -> HostedFile {
        let file = normalize(&self.working_folder.join(path));
        let top = self.top(&file);
        // A code host has lines only for the file that a link leads to.
        let real =
            behind_links(&file).filter(|real| self.top(real) == top && real.starts_with(top));
        let is_another = self.are_several && top != self.home;
        HostedFile {
            path: paths::relative(real.as_ref().unwrap_or(&file), top),
            checkout: is_another.then(|| paths::relative(top, self.home)),
        }
    }

    fn top<'a>(&'a self, path: &'a Path) -> &'a Path {
        let Some(mut top) = checkout_around(path) else { return self.home };
        while top != self.home
            && let Some(outer) = top.parent().and_then(checkout_around)
            && self.is_part_of(top, outer)
        {
            top = outer;
        }
        top
    }

    /// From its own top, a dependency's `CMakeLists.txt` would be taken for the project's.
    fn is_part_of(&self, inner: &Path, outer: &Path) -> bool {
        self.foreign.is_submodule(inner)
            || (self.with_projects.contains(outer) && self.foreign.kind(inner).is_some())
    }
}
