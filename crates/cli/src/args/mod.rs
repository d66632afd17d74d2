//! The command line, as typed.

mod verification;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, ColorChoice, Parser, Subcommand, ValueEnum};
use cumigrate_report::formats::Format;
use cumigrate_rules::Rule;
use cumigrate_rules::toolkits::Release;
use cumigrate_workspace::config::{Level, Style, cmake_version};
use cumigrate_workspace::settings::{Mode, Request, Shard};

pub use verification::{BuildArgs, ReportFormat, VerifyArgs};

pub const EXIT_CODES: &str = "\
Exit codes (the highest that applies):
  0  nothing to do, or all done
  1  findings, a pending diff or a refusal
  2  usage or I/O error
  3  verification rejected a result
  4  verification could compare nothing";

/// Moves CMake projects from FindCUDA to first-class CUDA, and checks the result with nvcc.
///
/// Without --diff or --fix, it lists what is left of FindCUDA and the mistakes in first-class CUDA,
/// and changes nothing. Settings come from the nearest cumigrate.toml; options outrank them.
#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXIT_CODES)]
#[command(group = ArgGroup::new("migrate").args(["diff", "fix"]))]
#[command(mut_group("BuildArgs", |group| group.requires("migrate")))]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Folders or CMake files; each points to the project that reaches it [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Print the migration and the fixes as a unified diff, and write nothing
    #[arg(long)]
    pub diff: bool,

    /// Migrate and fix, verify, then write
    #[arg(long)]
    pub fix: bool,

    /// How far to verify [default: build with --fix, none with --diff]
    #[arg(long, value_name = "LEVEL", requires = "migrate")]
    pub verify: Option<Level>,

    /// How much of FindCUDA's behaviour to keep [default: plain]
    #[arg(long, value_name = "STYLE", requires = "migrate")]
    pub style: Option<Style>,

    /// The CMake version that the result may ask for, such as 3.24
    #[arg(long, value_name = "VERSION", value_parser = cmake_version, requires = "migrate")]
    pub cmake_minimum: Option<(u32, u32)>,

    /// Migrate only the targets in this folder or script, and leave the rest on FindCUDA; repeatable
    #[arg(long, value_name = "PATH", requires = "migrate", conflicts_with = "no_migrate")]
    pub only: Vec<PathBuf>,

    /// Where some targets cannot be migrated, migrate the others
    #[arg(long, requires = "migrate", conflicts_with = "no_migrate")]
    pub partial: bool,

    /// The CUDA toolkit to lint for, and with --unsafe-fixes to revive the project for, such as 12.4
    #[arg(long, value_name = "VERSION")]
    pub cuda_version: Option<Release>,

    /// Also apply fixes that change the build on purpose
    #[arg(long, requires = "migrate")]
    pub unsafe_fixes: bool,

    /// Apply no such fixes, whatever cumigrate.toml says
    #[arg(long, requires = "migrate", conflicts_with = "unsafe_fixes")]
    pub no_unsafe_fixes: bool,

    /// Apply only the fixes of rules, and leave FindCUDA in place
    #[arg(long, requires = "migrate")]
    pub no_migrate: bool,

    /// How to print findings
    #[arg(long, default_value = "full")]
    pub format: Format,

    /// Print how often each rule was found, in place of the findings
    #[arg(long, conflicts_with = "migrate")]
    pub statistics: bool,

    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto", global = true)]
    pub color: ColorChoice,

    /// Exit with 0 where it would be 1
    #[arg(long)]
    pub exit_zero: bool,

    /// Report only these rules
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', value_parser = rule_name(), hide_possible_values = true)]
    pub select: Vec<&'static Rule>,

    /// Do not report these rules
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', value_parser = rule_name(), hide_possible_values = true)]
    pub ignore: Vec<&'static Rule>,

    /// Neither report nor edit paths that match, as in .gitignore; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,

    /// For hooks: skip a PATH that lies in a submodule, a build folder or a fetched dependency
    #[arg(long)]
    pub force_exclude: bool,

    /// Do not report or fix the findings that this file lists
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,

    /// Read no baseline
    #[arg(long, conflicts_with_all = ["baseline", "write_baseline"])]
    pub no_baseline: bool,

    /// Write the findings to the baseline [default: cumigrate-baseline.json]
    #[arg(long, conflicts_with_all = ["migrate", "statistics", "format", "shard"])]
    pub write_baseline: bool,

    /// Take this folder as the top of the one project, and search for no other
    #[arg(long, value_name = "FOLDER")]
    pub root: Option<PathBuf>,

    /// Use this file for every project, in place of the nearest cumigrate.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Read no cumigrate.toml
    #[arg(long, conflicts_with = "config")]
    pub isolated: bool,

    /// Print shell completions, the manual page or the schema of cumigrate.toml
    #[arg(long, value_name = "KIND")]
    pub generate: Option<Generated>,

    #[command(flatten)]
    pub bulk: BulkArgs,

    #[command(flatten)]
    pub build: BuildArgs,
}

impl Args {
    pub fn request(&self) -> Request {
        Request {
            mode: match (self.fix, self.diff) {
                (true, _) => Mode::Fix,
                (_, true) => Mode::Diff,
                _ => Mode::Lint,
            },
            paths: self.paths.clone(),
            root: self.root.clone(),
            shard: self.bulk.shard,
            config: self.config.clone(),
            isolated: self.isolated,
            exclude: self.exclude.clone(),
            force_exclude: self.force_exclude,
            select: self.select.clone(),
            ignore: self.ignore.clone(),
            baseline: self.baseline.clone(),
            ignores_baselines: self.no_baseline || self.write_baseline,
            verify: self.verify,
            cmake_minimum: self.cmake_minimum,
            style: self.style,
            cuda_version: self.cuda_version,
            migrate: self.no_migrate.then_some(false),
            unsafe_fixes: (self.unsafe_fixes || self.no_unsafe_fixes).then_some(self.unsafe_fixes),
            only: self.only.clone(),
            partial: self.partial,
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Many projects")]
pub struct BulkArgs {
    /// Take only the K-th of N stable shares of the projects
    #[arg(long, value_name = "K/N", conflicts_with = "write_baseline")]
    pub shard: Option<Shard>,

    /// Put one patch and one summary for each project in this folder, and none on stdout
    #[arg(long, value_name = "FOLDER", requires = "migrate")]
    pub patches: Option<PathBuf>,

    /// Where verdicts are kept [default: cumigrate in your folder for caches]
    #[arg(long, value_name = "FOLDER", env = "CUMIGRATE_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,

    /// Neither use nor keep verdicts of other runs
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Say why a rule exists, or how to get past a refusal, with code before and after
    Explain {
        /// The name of a rule or a refusal; without it, every rule is explained
        #[arg(value_parser = explained_name(), hide_possible_values = true)]
        name: Option<String>,
    },
    /// Compare the builds of two folders or git revisions, whoever migrated them
    Verify(Box<VerifyArgs>),
    /// Join the JSON reports of all shards into that of one run, in any format for programs
    Merge {
        /// What each shard printed with --format json
        #[arg(value_name = "REPORT", required = true)]
        reports: Vec<PathBuf>,
        /// How to print the report
        #[arg(long, default_value = "json", value_parser = format_for_programs())]
        format: Format,
    },
    /// Serve findings, fixes and hovers to an editor, by the Language Server Protocol on stdio
    Server {
        /// Changes nothing; some editors pass it unasked
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Generated {
    /// The manual page
    Man,
    /// The JSON schema of cumigrate.toml
    Schema,
    CompleteBash,
    CompleteZsh,
    CompleteFish,
    CompletePowershell,
    CompleteElvish,
}

/// A report does not hold the source lines that the others show.
fn format_for_programs() -> impl TypedValueParser<Value = Format> {
    let formats = Format::value_variants().iter().filter(|format| !format.is_for_people());
    PossibleValuesParser::new(formats.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

fn rule_name() -> impl TypedValueParser<Value = &'static Rule> {
    let names = cumigrate_rules::rules().iter().map(|rule| rule.name.as_str());
    PossibleValuesParser::new(names)
        .try_map(|name| cumigrate_rules::rule(&name).ok_or("no such rule"))
}

fn explained_name() -> PossibleValuesParser {
    let rules = cumigrate_rules::rules().iter().map(|rule| rule.name.as_str());
    let blockers = cumigrate_rules::blockers::blockers().iter().map(|it| it.name.as_str());
    PossibleValuesParser::new(rules.chain(blockers))
}
