//! Stand-ins for what a project needs and this machine lacks, so that both sides configure.
//!
//! They are learnt from the errors of the earlier side alone, and none stands in for CUDA. So what
//! a migration loses stays lost.

mod missing;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::error::Result;
use crate::files;
use crate::request::Sides;
use crate::scratch::{Scratch, Site};
use crate::scripts::literal;

pub use missing::missing;

const LIBRARY: &str = include_str!("stand_ins.cmake");

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StandIn {
    Package(String),
    /// A module of pkg-config.
    Module(String),
    Target(String),
    Command(String),
    /// A variable that names a file or folder of some dependency.
    Setting(String),
    /// Relative to the tree.
    File(PathBuf),
    /// A file that is included, perhaps before the first `project()`.
    Script(PathBuf),
    /// A message with which the project stops, without the folders of its paths.
    Check(String),
}

impl fmt::Display for StandIn {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Package(name) => write!(out, "the package {name}"),
            Self::Module(name) => write!(out, "the pkg-config module {name}"),
            Self::Target(name) => write!(out, "the target {name}"),
            Self::Command(name) => write!(out, "the command {name}"),
            Self::Setting(name) => write!(out, "the setting {name}"),
            Self::Script(path) => write!(out, "the script {}", path.display()),
            Self::File(path) => match path.parent().filter(|_| path.ends_with("CMakeLists.txt")) {
                Some(folder) => write!(out, "the folder {}", folder.display()),
                None => write!(out, "the file {}", path.display()),
            },
            Self::Check(message) => {
                write!(out, "what the project asks for with \"{message:.100}\"")
            }
        }
    }
}

pub struct StandIns {
    /// Holds the stand-ins' own files, for both sides.
    folder: PathBuf,
    sites: Sides<Site>,
    all: BTreeSet<StandIn>,
}

impl StandIns {
    pub fn none(scratch: &Scratch) -> Self {
        Self {
            folder: scratch.path.join("stand-ins"),
            sites: scratch.sites.clone(),
            all: BTreeSet::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn all(&self) -> &BTreeSet<StandIn> {
        &self.all
    }

    pub fn add(&mut self, stand_in: StandIn) -> Result<()> {
        match &stand_in {
            StandIn::File(path) => self.write_if_absent(path, "")?,
            StandIn::Script(path) => {
                self.write_if_absent(path, "include(${CMAKE_PROJECT_INCLUDE_BEFORE})\n")?;
            }
            StandIn::Module(name) => {
                let folder = self.folder.join(name).display().to_string();
                let text = format!(
                    "Name: {name}\nDescription: a stand-in\nVersion: 99\nCflags: -I{folder}\nLibs: -l{name}\n"
                );
                files::write(&self.folder.join(format!("{name}.pc")), text)?;
            }
            _ => {}
        }
        self.all.insert(stand_in);
        Ok(())
    }

    /// CMake code that brings them in, before the first `project()`.
    pub fn script(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let calls = self.all.iter().filter_map(|stand_in| match stand_in {
            StandIn::Package(name) => Some(("package", name)),
            StandIn::Target(name) => Some(("target", name)),
            StandIn::Command(name) => Some(("command", name)),
            StandIn::Setting(name) => Some(("setting", name)),
            StandIn::Check(message) => Some(("check", message)),
            StandIn::Module(_) | StandIn::File(_) | StandIn::Script(_) => None,
        });
        let calls =
            calls.map(|(kind, name)| format!("_cumigrate_stand_in_{kind}({})", literal(name)));
        let folder = literal(&self.folder.to_string_lossy());
        format!(
            "set(_cumigrate_stand_ins {folder} CACHE INTERNAL \"\")\n{LIBRARY}{}\n",
            calls.format("\n")
        )
    }

    fn write_if_absent(&self, path: &Path, text: &str) -> Result<()> {
        let copies = [&self.sites.before, &self.sites.after].map(|site| site.tree.join(path));
        copies.iter().filter(|file| !file.exists()).try_for_each(|file| files::write(file, text))
    }
}
