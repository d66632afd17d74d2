//! What to verify, and how.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::report::{Level, Lines, Side};

/// Where one side's files come from. They are only ever read.
#[derive(Clone, Debug)]
pub enum Tree {
    /// A folder, with new contents for some files, which are named relative to it.
    Folder { root: PathBuf, replaced: Vec<(PathBuf, Vec<u8>)> },
    /// A revision of the git repository whose top folder is `root`.
    Revision { root: PathBuf, revision: String },
    /// Some files and folders of `root`, as an [`Extent`](crate::Extent) lists them. Otherwise
    /// like a `Folder`.
    Parts { root: PathBuf, parts: Vec<PathBuf>, replaced: Vec<(PathBuf, Vec<u8>)> },
    /// For the later side: the earlier one, with new contents for some files.
    Edited(Vec<(PathBuf, Vec<u8>)>),
}

impl Tree {
    pub(crate) fn root(&self) -> Option<&Path> {
        match self {
            Self::Folder { root, .. } | Self::Revision { root, .. } | Self::Parts { root, .. } => {
                Some(root)
            }
            Self::Edited(_) => None,
        }
    }
}

/// One value for each side of a comparison.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sides<T> {
    pub before: T,
    pub after: T,
}

impl<T> Sides<T> {
    pub(crate) fn get(&self, side: Side) -> &T {
        match side {
            Side::Before => &self.before,
            Side::After => &self.after,
        }
    }

    pub(crate) fn as_ref(&self) -> Sides<&T> {
        self.map(|value| value)
    }

    pub(crate) fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides { before: convert(&self.before), after: convert(&self.after) }
    }
}

impl<T, E> Sides<Result<T, E>> {
    pub(crate) fn transpose(self) -> Result<Sides<T>, E> {
        Ok(Sides { before: self.before?, after: self.after? })
    }
}

/// Gets the copy of the earlier tree and its project folder, and gives settings as `NAME=VALUE`.
pub type FindSwitches = Box<dyn Fn(&Path, &Path) -> Vec<String> + Sync>;

pub struct Request {
    pub trees: Sides<Tree>,
    /// The folder of the top `CMakeLists.txt`, relative to each tree.
    pub project: PathBuf,
    pub level: Level,
    /// Cache settings as `NAME=VALUE`, for every configuration.
    pub settings: Vec<String>,
    /// Further configurations, each as the settings that it adds. They go as far as `level`.
    pub configurations: Vec<Vec<String>>,
    /// Finds the settings that each switch an option over. Their commands are compared.
    /// [`Extras::variants`](crate::Extras::variants) can ask for more than single options.
    pub switches: FindSwitches,
    /// What to build; `all` if empty.
    pub targets: Vec<String>,
    pub generator: Option<String>,
    pub preset: Option<String>,
    pub toolchain_file: Option<PathBuf>,
    pub jobs: NonZeroUsize,
    /// For any one configure, build or test run.
    pub time_limit: Duration,
    /// An existing folder that receives the logs.
    pub logs: PathBuf,
    /// Setting this ends all running programs and removes the scratch folder.
    pub interrupt: Arc<AtomicBool>,
}

/// What a verification may do beyond its [`Request`].
#[derive(Default)]
pub struct Extras<'a> {
    pub variants: Option<FindVariants<'a>>,
    /// Whether both sides get stand-ins for what the earlier one needs and this machine lacks.
    pub stand_ins: bool,
    /// Once CUDA is reached, no further configuration is tried after this many.
    pub most_configurations: Option<NonZeroUsize>,
}

/// Gets the copy of each tree, and the lines of the commands that only one side has.
pub type FindVariants<'a> = &'a (dyn Fn(Sides<&Path>, &[Lines]) -> Variants + Sync);

/// The configurations whose commands are worth comparing.
#[derive(Clone, Debug, Default)]
pub struct Variants {
    /// The most important first.
    pub settings: Vec<Variant>,
    /// Those that the scripts name.
    pub build_types: Vec<String>,
}

/// Groups of settings, each as `NAME=VALUE`. The groups are tried together, and apart only if the
/// earlier side does not configure so.
pub type Variant = Vec<Vec<String>>;

/// The last value that settings such as `NAME=VALUE` and `NAME:TYPE=VALUE` give a variable.
pub(crate) fn value_of<'a>(settings: &'a [String], name: &str) -> Option<&'a str> {
    settings.iter().rev().find_map(|setting| {
        let (key, value) = setting.split_once('=')?;
        (key.split(':').next() == Some(name)).then_some(value)
    })
}
