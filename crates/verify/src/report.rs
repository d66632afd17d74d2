//! What a verification found.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How far to go. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Level {
    Configure,
    Build,
    Test,
}

/// In rising order of concern: of several configurations, the last that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    Identical,
    SameCommands,
    Builds,
    Unverified,
    Differs,
    Broken,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::SameCommands => "same-commands",
            Self::Builds => "builds",
            Self::Unverified => "unverified",
            Self::Differs => "differs",
            Self::Broken => "broken",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Configure,
    Build,
    Inspect,
    Test,
    Install,
    /// Linking a plain C++ program against the installed targets.
    Consume,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Configure => "configure",
            Self::Build => "build",
            Self::Inspect => "inspect",
            Self::Test => "test",
            Self::Install => "install",
            Self::Consume => "consume",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    /// Why the verdict is `unverified`, and what to do about it.
    pub obstacle: Option<String>,
    pub versions: Option<Versions>,
    pub comparisons: Vec<Comparison>,
    pub differences: Vec<Difference>,
    pub intended: BTreeSet<Intended>,
    /// What was done to get the builds going, and what the verdict does not cover.
    pub caveats: Vec<String>,
    /// Edited commands that no configuration ran.
    pub unreached: Vec<Lines>,
    #[serde(default)]
    pub edited_lines: Option<Coverage>,
    /// What both sides got in place of something that this machine lacks.
    #[serde(default)]
    pub stand_ins: Vec<String>,
    /// For `differs`, the verdict and the obstacle if all its differences were accepted.
    #[serde(default)]
    pub but_for_differences: Option<(Verdict, Option<String>)>,
    /// The differences that the maintainer has accepted, each with the reason.
    #[serde(default)]
    pub accepted: Vec<(Difference, String)>,
}

/// How many lines of edited commands ran in a configuration that was compared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    pub ran: usize,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Versions {
    pub cmake: String,
    pub nvcc: String,
}

/// The outcome of one configuration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// Such as `Release` or `Debug -DUSE_GPU=ON`.
    pub name: String,
    /// The cache settings that both sides got, as `NAME=VALUE`.
    pub settings: Vec<String>,
    pub generator: Option<String>,
    pub level: Level,
    pub verdict: Verdict,
    /// The verdict if all its differences were accepted.
    #[serde(default)]
    pub but_for_differences: Option<Verdict>,
    /// Whether either side compiles with nvcc or uses the toolkit.
    pub reached_cuda: bool,
    pub counts: Counts,
    pub failures: Vec<Failure>,
}

/// How much was compared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub nvcc_commands: usize,
    pub host_commands: usize,
    pub links: usize,
    pub artifacts: usize,
    /// A device function counts once for each artifact, and each architecture as code and as PTX.
    pub device_functions: usize,
    pub tests: usize,
    pub consumers: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub side: Side,
    pub step: Step,
    pub timed_out: bool,
    /// The lines of the log that say what went wrong.
    pub errors: Vec<String>,
    pub log: PathBuf,
    /// What to do about it, where the errors do not say.
    #[serde(default)]
    pub cure: Option<String>,
}

/// One change, with everywhere that it shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub aspect: Aspect,
    /// `None` if something was gained.
    pub before: Option<String>,
    /// `None` if something was lost.
    pub after: Option<String>,
    pub places: BTreeSet<Place>,
    pub configurations: Vec<String>,
    /// The CMake commands that spell out what changed, or else those that make the target.
    pub origins: BTreeSet<Lines>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub target: Option<String>,
    pub source: Option<String>,
    /// A kernel, variable or test.
    pub symbol: Option<String>,
}

/// Lines of a script, which is named relative to its tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lines {
    pub side: Side,
    pub path: PathBuf,
    pub first: usize,
    pub last: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Aspect {
    Artifact,
    Compilation,
    Compiler,
    Architecture,
    NvccOption,
    Dialect,
    Macro,
    HostOption,
    IncludeFolder,
    Header,
    DeviceLink,
    Library,
    LinkOption,
    CustomCommand,
    InstallRule,
    TestCommand,
    SourceText,
    DeviceFile,
    BuiltFile,
    DeviceCode,
    DeviceData,
    ExportedSymbol,
    NeededLibrary,
    Test,
    InstalledFile,
    BuildOrder,
    BuildGoal,
    GeneratedFile,
    Package,
    CacheEntry,
    FirstConfigure,
    Object,
    HostCompiler,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Artifact => "artifact",
            Self::Compilation => "compilation",
            Self::Compiler => "compiler",
            Self::Architecture => "architecture",
            Self::NvccOption => "nvcc option",
            Self::Dialect => "dialect",
            Self::Macro => "macro",
            Self::HostOption => "host option",
            Self::IncludeFolder => "include folder",
            Self::Header => "header",
            Self::DeviceLink => "device link",
            Self::Library => "library",
            Self::LinkOption => "link option",
            Self::CustomCommand => "custom command",
            Self::InstallRule => "install rule",
            Self::TestCommand => "test command",
            Self::SourceText => "source text",
            Self::DeviceFile => "device file",
            Self::BuiltFile => "built file",
            Self::DeviceCode => "device code",
            Self::DeviceData => "device data",
            Self::ExportedSymbol => "exported symbol",
            Self::NeededLibrary => "needed library",
            Self::Test => "test",
            Self::InstalledFile => "installed file",
            Self::BuildOrder => "dependency",
            Self::BuildGoal => "build goal",
            Self::GeneratedFile => "generated file",
            Self::Package => "package",
            Self::CacheEntry => "cache entry",
            Self::FirstConfigure => "first configure",
            Self::Object => "object",
            Self::HostCompiler => "host compiler",
        }
    }

    /// The lowest level that sees this.
    pub fn level(self) -> Level {
        match self {
            Self::BuiltFile
            | Self::DeviceCode
            | Self::DeviceData
            | Self::ExportedSymbol
            | Self::NeededLibrary
            | Self::Object => Level::Build,
            Self::Test | Self::InstalledFile => Level::Test,
            _ => Level::Configure,
        }
    }
}

/// A difference that a migration is allowed to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Intended {
    EmptyBuildType,
    SizeOptimization,
    UnusedMacro,
    PackageMacro,
    DefaultHostCompiler,
    UnusedToolkitHeaders,
    UnusedRuntime,
    PositionIndependence,
    ExecutableExports,
    WrappedSource,
    HostCompilerLinks,
    PackageNeedsToolkit,
    InstalledScript,
    CxxStandard,
    AmentDependency,
}

impl Intended {
    pub fn description(self) -> &'static str {
        match self {
            Self::EmptyBuildType => "an empty build type no longer means Debug for nvcc",
            Self::SizeOptimization => "MinSizeRel gives nvcc -O1 where its host compiler had -Os",
            Self::UnusedMacro => "NVCC or an _EXPORTS macro changed, and no source uses it",
            Self::PackageMacro => "nvcc gets a macro from another package's options, to no effect",
            Self::DefaultHostCompiler => {
                "nvcc's host compiler goes by another name, and is the same compiler"
            }
            Self::UnusedToolkitHeaders => {
                "the toolkit's include folder left host sources that include nothing from it"
            }
            Self::UnusedRuntime => "the CUDA runtime changed on a link where nothing calls it",
            Self::PositionIndependence => "CUDA sources follow POSITION_INDEPENDENT_CODE",
            Self::ExecutableExports => "executables lost -rdynamic, and nothing looks up symbols",
            Self::WrappedSource => {
                "sources that went through `nvcc -cuda` now get their target's settings"
            }
            Self::HostCompilerLinks => {
                "a link of nvcc's objects takes its folders or its driver from nvcc's host compiler"
            }
            Self::PackageNeedsToolkit => {
                "the package names CUDA:: targets where it had paths, and finds them for its users"
            }
            Self::CxxStandard => "CUDA sources follow the project's C++ standard, from C++17 on",
            Self::AmentDependency => {
                "the ament package exports CUDAToolkit as a dependency, where it had CUDA"
            }
            Self::InstalledScript => "the installed copies of edited scripts change with them",
        }
    }
}
