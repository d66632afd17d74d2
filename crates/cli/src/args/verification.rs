//! The options of verification.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use cumigrate_workspace::config::{Level, VerifyTable};

/// How both sides are configured and built.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Verification builds")]
pub struct BuildArgs {
    /// Set a CMake cache variable in both builds
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = cache_setting)]
    pub define: Vec<String>,

    /// Build only this target; repeatable
    #[arg(long, value_name = "NAME")]
    pub target: Vec<String>,

    /// The CMake generator [default: Ninja if it is installed, else Unix Makefiles]
    #[arg(long, value_name = "NAME")]
    pub generator: Option<String>,

    /// One more configuration to compare, such as "-DA=1 -DB=2"; repeatable
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, value_parser = configuration)]
    pub configuration: Vec<Configuration>,

    /// Try no further configurations after this many, beyond those that you name
    #[arg(long, value_name = "N")]
    pub most_configurations: Option<NonZeroUsize>,

    /// Configure both builds with this CMake preset
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,

    /// Configure both builds with this CMake toolchain file
    #[arg(long, value_name = "FILE")]
    pub toolchain: Option<PathBuf>,

    /// Give both builds stand-ins for missing packages and files, and compare only their commands
    #[arg(long)]
    pub stand_ins: bool,

    /// How many compilers may run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// End any one configure, build or test run that takes longer [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub time_limit: Option<u64>,
}

impl BuildArgs {
    /// These options, and those of a project's `cumigrate.toml` where these say nothing.
    pub fn over(self, table: VerifyTable) -> Self {
        let configurations = table.configurations.iter().flatten();
        let configurations = configurations.map(|table| Configuration(table.settings())).collect();
        Self {
            define: [table.definitions.settings(), self.define].concat(),
            target: unless_empty(self.target).or(table.targets).unwrap_or_default(),
            generator: self.generator.or(table.generator),
            configuration: unless_empty(self.configuration).unwrap_or(configurations),
            most_configurations: self.most_configurations.or(table.most_configurations),
            preset: self.preset.or(table.preset),
            toolchain: self.toolchain.or(table.toolchain),
            stand_ins: self.stand_ins || table.stand_ins == Some(true),
            jobs: self.jobs,
            time_limit: self.time_limit.or(table.time_limit.map(NonZeroU64::get)),
        }
    }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

#[derive(Args, Debug)]
pub struct VerifyArgs {
    /// The project before its migration: a folder or a git revision
    pub before: String,

    /// The project after it: a folder or a git revision
    pub after: String,

    /// How far to verify
    #[arg(long, value_name = "LEVEL", default_value = "build")]
    pub verify: Level,

    /// The folder of the top CMakeLists.txt, relative to both sides
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    pub project: PathBuf,

    /// How to print the report
    #[arg(long, default_value = "full")]
    pub format: ReportFormat,

    #[command(flatten)]
    pub build: BuildArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    /// For people; long lists are cut short
    Full,
    /// For programs, with every place of every difference
    Json,
}

/// Cache settings as `NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Configuration(pub Vec<String>);

fn configuration(text: &str) -> Result<Configuration, &'static str> {
    const EXPECTED: &str = "expected settings such as \"-DA=1 -DB=2\"";
    let mut words = shlex::split(text).ok_or("a quote is not closed")?.into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let setting = match word.strip_prefix("-D").ok_or(EXPECTED)? {
            "" => words.next().ok_or(EXPECTED)?,
            attached => attached.to_owned(),
        };
        settings.push(cache_setting(&setting)?);
    }
    if settings.is_empty() {
        return Err(EXPECTED);
    }
    Ok(Configuration(settings))
}

fn cache_setting(text: &str) -> Result<String, &'static str> {
    match text.split_once('=') {
        Some((name, _)) if !name.is_empty() => Ok(text.to_owned()),
        _ => Err("expected NAME=VALUE"),
    }
}
