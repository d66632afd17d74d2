//! What the rest of a run needs to know about one project, once its model is dropped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cumigrate_lint::Finding;
use cumigrate_migrate::{FileChange, Migration, Outcome};
use cumigrate_model::Project;
use cumigrate_rules::{Group, Severity};

use crate::checks;
use crate::config::Level;
use crate::disk::{LISTS_FILE, Repository, behind_links};
use crate::fixes::{self, Fixes};
use crate::footprint::Footprint;
use crate::observations::{Observations, Observing};
use crate::paths;
use crate::settings::{Mode, ProjectOptions, Settings};

/// The model recurses as deep as a project's calls and blocks nest.
pub const ANALYSIS_STACK_BYTES: usize = 64 << 20;

#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Analysis {
    /// The top `CMakeLists.txt`, or a script that no project reaches.
    pub entry: PathBuf,
    pub repository: Repository,
    /// Every script and template that the project reaches, and where links among them lead.
    pub files: Vec<PathBuf>,
    /// The top scripts of the projects that it configures with `try_compile` or `ExternalProject_Add`.
    pub subprojects: Vec<PathBuf>,
    /// Whether the entry calls `project()`, and so is meant to be configured on its own.
    pub stands_alone: bool,
    /// Whether or not the findings about that are silenced.
    pub uses_findcuda: bool,
    pub findings: Vec<Finding>,
    /// How many more would be reported without the baseline.
    pub baselined: usize,
    /// When linting, always `NothingToDo`. The fixes of rules count as a migration.
    pub outcome: Outcome,
    pub fixes: Fixes,
    /// The files as they were read, where there is anything to report.
    pub sources: BTreeMap<PathBuf, Vec<u8>>,
    /// Only known for a project that is to be verified.
    pub footprint: Footprint,
    /// Whether it is to be verified, and a trace would show what its scripts do not.
    pub wants_trace: bool,
    pub observations: Observations,
    /// Whether it lies in another project, which does not use it.
    pub is_bystander: bool,
}

impl Analysis {
    pub fn new(entry: &Path, repository: Repository, settings: &Settings) -> Self {
        let options = settings.for_project(entry);
        Self::with_options(entry, (repository, Observations::default()), settings, &options)
    }

    /// The same project, with what a trace has shown of it.
    pub fn with_trace(&self, observations: Observations, settings: &Settings) -> Self {
        let options = settings.for_project(&self.entry);
        Self::with_options(&self.entry, (self.repository.clone(), observations), settings, &options)
    }

    /// The same project, migrated without the forms that suit it alone.
    pub fn literal(&self, settings: &Settings) -> Self {
        let mut options = settings.for_project(&self.entry);
        options.brief.manner.stays_literal = true;
        let files = (self.repository.clone(), self.observations.clone());
        Self::with_options(&self.entry, files, settings, &options)
    }

    fn with_options(
        entry: &Path,
        (repository, observations): (Repository, Observations),
        settings: &Settings,
        options: &ProjectOptions,
    ) -> Self {
        let tree = Observing::new(&repository, &observations);
        let project = Project::load(&tree, entry);
        let checked = checks::check(&project, &tree, options, settings);
        let (outcome, fixes) = match settings.mode {
            Mode::Lint => (Outcome::NothingToDo, Fixes::default()),
            Mode::Diff | Mode::Fix => fixes::plan(&project, &tree, &checked, options, settings),
        };
        let mut findings = checked.findings;
        if options.brief.allows_a_step() {
            findings.retain(|finding| finding.rule.group != Group::Findcuda);
        }
        let wants_trace = options.level != Level::None
            && !matches!(outcome, Outcome::NothingToDo)
            && entry.ends_with(LISTS_FILE)
            && cumigrate_migrate::would_learn_from_trace(&project, &tree);
        let files = project.files();
        let is_quiet = findings.is_empty() && matches!(outcome, Outcome::NothingToDo);
        let mut sources = checked.sources;
        let read = files.iter().filter(|_| !is_quiet);
        sources.extend(read.map(|file| (file.path.clone(), file.bytes.clone())));
        let paths =
            files.iter().flat_map(|file| [Some(file.path.clone()), behind_links(&file.path)]);
        let mut entry_commands = files.iter().take(1).flat_map(|file| &file.script.commands);
        Self {
            footprint: match outcome {
                _ if wants_trace => Footprint::of(&project, &repository.top),
                Outcome::Migrated(_) if options.level != Level::None => {
                    Footprint::of(&project, &repository.top)
                }
                _ if settings.mode != Mode::Lint && !project.subprojects.is_empty() => {
                    Footprint::of(&project, &repository.top)
                }
                _ => Footprint::default(),
            },
            uses_findcuda: !project.legacy_uses().is_empty(),
            sources,
            findings,
            baselined: checked.baselined.iter().filter(|it| settings.reports(it)).count(),
            outcome,
            fixes,
            entry: entry.to_owned(),
            wants_trace,
            is_bystander: false,
            repository,
            observations,
            files: paths.flatten().collect(),
            subprojects: project.subprojects.iter().map(|it| it.source.join(LISTS_FILE)).collect(),
            stands_alone: entry_commands.any(|command| command.name == "project"),
        }
    }

    /// The folder to configure. For a script on its own, that of the nearest `CMakeLists.txt`.
    pub fn folder(&self) -> &Path {
        let own = self.entry.parent().unwrap_or(&self.entry);
        if !self.is_loose_script() {
            return own;
        }
        let nearest = own.ancestors().find(|folder| folder.join(LISTS_FILE).exists());
        nearest.filter(|folder| folder.starts_with(&self.repository.top)).unwrap_or(own)
    }

    /// What messages call the project: its folder, or the script that stands on its own.
    pub fn name(&self, settings: &Settings) -> String {
        if self.is_loose_script() {
            settings.show(&self.entry)
        } else if self.folder() == settings.working_folder {
            "this project".to_owned()
        } else {
            settings.show(self.folder())
        }
    }

    /// The same in the reports for programs.
    pub fn path(&self, settings: &Settings) -> String {
        let place = if self.is_loose_script() { &self.entry } else { self.folder() };
        paths::relative(place, &settings.working_folder)
    }

    pub fn is_loose_script(&self) -> bool {
        !self.entry.ends_with(LISTS_FILE)
    }

    /// Whether the project reaches, or has a finding in, a file that the user asked about.
    pub fn is_wanted(&self, settings: &Settings) -> bool {
        let others = self.findings.iter().map(|finding| &finding.path);
        self.files.iter().chain([&self.entry]).chain(others).any(|file| settings.covers(file))
    }

    /// Whether another project's migration of a shared file could break this one.
    pub fn minds_migration(&self) -> bool {
        self.uses_findcuda
            || self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    pub fn changes(&self) -> &[FileChange] {
        self.migration().map_or(&[], |migration| &migration.changes)
    }

    pub fn migration(&self) -> Option<&Migration> {
        match &self.outcome {
            Outcome::Migrated(migration) => Some(migration),
            Outcome::NothingToDo | Outcome::Refused(_) => None,
        }
    }
}
