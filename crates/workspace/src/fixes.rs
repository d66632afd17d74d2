//! What `--fix` changes in a project: its migration, then the safe fixes of the rules, then with
//! `--unsafe-fixes` the others.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cumigrate_edit::{Batch, Edit};
use cumigrate_lint::Finding;
use cumigrate_migrate::{FileChange, Migration, Modernisation, Outcome, Overlay, Revival};
use cumigrate_model::{Place, Project, Tree};
use cumigrate_rules::{Group, Rule, Severity};
use cumigrate_syntax::Span;

use crate::checks::{self, Checked, SUPPRESSION_RULE, Sources};
use crate::paths;
use crate::settings::{ProjectOptions, Settings};

/// Each pass mends at least one finding, so only fixes that undo each other come this far.
const MOST_PASSES: usize = 200;

/// What the changes of an `Outcome::Migrated` are made of.
#[derive(Default)]
pub struct Fixes {
    /// Whether they hold a migration from FindCUDA.
    pub migrates: bool,
    pub applied: Vec<AppliedFix>,
    /// The files that those edit.
    pub files: BTreeSet<PathBuf>,
    /// If there are unsafe fixes, the changes as they stood before the first.
    pub before_unsafe: Option<Vec<FileChange>>,
    /// Whether an unsafe one mends an error, so that there was no working build to keep the same.
    repairs: bool,
    /// The warnings and errors of the result, and the text that they lie in.
    pub remaining: Vec<Finding>,
    pub sources: Sources,
}

/// A finding that the changes mend.
pub struct AppliedFix {
    /// From the current folder.
    pub path: String,
    pub rule: String,
    pub message: String,
    pub safe: bool,
}

/// Two states of a project whose builds are to be compared, each as changes to what is on disk.
#[derive(Clone, Copy, Default)]
pub struct Stage<'plan> {
    pub before: &'plan [FileChange],
    pub after: &'plan [FileChange],
    /// Unsafe fixes are meant to change the build. They must only not break it.
    pub may_differ: bool,
    /// The changes that `after` is to differ by, and no others.
    pub revival: Option<&'plan Revival>,
    /// The same for the modern style, whose result is also built.
    pub modernisation: Option<&'plan Modernisation>,
}

impl Fixes {
    /// What to verify. Changes to comments alone need nothing.
    pub fn stages<'plan>(&'plan self, migration: &'plan Migration) -> Vec<Stage<'plan>> {
        let all = migration.changes.as_slice();
        if self.repairs && !self.migrates {
            return vec![Stage { after: all, may_differ: true, ..Stage::default() }];
        }
        let safe = self.before_unsafe.as_deref();
        let touches_code = self.migrates
            || self.applied.iter().any(|fix| fix.safe && fix.rule != SUPPRESSION_RULE);
        let revival = migration.revival.as_ref();
        let revived = revival.map_or(&[][..], |it| &it.changes);
        let reviving = revival.map(|_| Stage { after: revived, revival, ..Stage::default() });
        let (modernisation, fixed) = (migration.modernisation.as_ref(), safe.unwrap_or(all));
        let plain = modernisation.map_or(fixed, |it| &it.plain);
        let same = Stage { before: revived, after: plain, ..Stage::default() };
        let same = (touches_code && !plain.is_empty()).then_some(same);
        let modern = modernisation.map(|_| Stage {
            before: plain,
            after: fixed,
            modernisation,
            ..Stage::default()
        });
        let other =
            safe.map(|before| Stage { before, after: all, may_differ: true, ..Stage::default() });
        reviving.into_iter().chain(same).chain(modern).chain(other).collect()
    }
}

pub fn plan(
    project: &Project,
    tree: &dyn Tree,
    checked: &Checked,
    options: &ProjectOptions,
    settings: &Settings,
) -> (Outcome, Fixes) {
    let job = Job { project, tree, options, settings };
    let (migration, migrates) = match job.migrate(checked) {
        // What a step leaves is not its to mend, and a fix within its marks would spoil them.
        Outcome::Migrated(step) if step.step.is_some() => {
            return (Outcome::Migrated(step), Fixes { migrates: true, ..Fixes::default() });
        }
        Outcome::Migrated(migration) => (migration, true),
        Outcome::NothingToDo if !options.brief.allows_a_step() && job.has_fixes(checked) => {
            (Migration::default(), false)
        }
        other => return (other, Fixes::default()),
    };
    job.fix(migration, Fixes { migrates, ..Fixes::default() }).unwrap_or_else(|cause| {
        let places = project.file_ids().take(1).map(|file| Place { file, span: Span::default() });
        let help = "this is a bug in cumigrate; --ignore the rule to apply the other fixes";
        let refusals = places
            .map(|place| Finding::new("cannot-migrate", project, place, &cause).with_help(help));
        (Outcome::Refused(refusals.collect()), Fixes::default())
    })
}

struct Job<'run> {
    project: &'run Project,
    tree: &'run dyn Tree,
    options: &'run ProjectOptions,
    settings: &'run Settings,
}

impl Job<'_> {
    fn migrate(&self, checked: &Checked) -> Outcome {
        let Self { project, tree, options, .. } = *self;
        if !self.wants_migration(checked) {
            return Outcome::NothingToDo;
        }
        cumigrate_migrate::plan_briefed(project, tree, &options.brief)
    }

    /// A migration is whole or none. It is left out if the user has set all of it aside.
    fn wants_migration(&self, checked: &Checked) -> bool {
        let is_set_aside = |leftover: &Finding| {
            let mut silenced = checked.suppressed.iter().chain(&checked.baselined);
            self.settings.excludes(&leftover.path)
                || silenced.any(|it| it.span == leftover.span && it.path == leftover.path)
        };
        let mut leftovers = cumigrate_lint::check(self.project);
        leftovers.retain(|finding| finding.severity > Severity::Note);
        let is_selected = self.project.files().iter().take(1).any(|entry| {
            let mut rules = cumigrate_rules::rules().iter().filter(|rule| is_about_migration(rule));
            rules.any(|rule| self.settings.selects_in(&entry.path, &rule.name))
        });
        self.options.migrate && is_selected && !leftovers.iter().all(is_set_aside)
    }

    /// Rules that have seen only part of a project are not trusted to edit it.
    fn has_fixes(&self, checked: &Checked) -> bool {
        checked.findings.iter().any(|it| self.may_fix(it, self.options.unsafe_fixes))
            && cumigrate_lint::bad_input(self.project).is_empty()
    }

    fn may_fix(&self, finding: &Finding, also_unsafe: bool) -> bool {
        finding.fix.as_ref().is_some_and(|fix| {
            (fix.is_safe || also_unsafe)
                && self.settings.reports(finding)
                && !fix.edits.iter().any(|edit| self.settings.excludes(&edit.path))
        })
    }

    /// Lints and fixes until nothing is left to fix.
    fn fix(&self, mut migration: Migration, mut fixes: Fixes) -> Result<(Outcome, Fixes), String> {
        let last_rule = |fixes: &Fixes| fixes.applied.last().map(|fix| fix.rule.clone());
        for _ in 0..MOST_PASSES {
            let tree = Overlay::new(self.tree).with(migration.changes.clone());
            let result = self.project.reload(&tree);
            if let Some((rule, bad)) =
                last_rule(&fixes).zip(cumigrate_lint::bad_input(&result).pop())
            {
                return Err(format!(
                    "fixing `{rule}` and others would leave an error: {}",
                    bad.message
                ));
            }
            let Checked { mut findings, sources, .. } =
                checks::check(&result, &tree, self.options, self.settings);
            // A fix that is not taken waits for the next pass, which finds it again if it is needed.
            let mut batch = Batch::new(&sources);
            let mut choose = |also_unsafe| -> Vec<_> {
                let fixable = findings.iter().filter(|it| self.may_fix(it, also_unsafe));
                fixable.filter(|finding| batch.take(edits(finding))).collect()
            };
            let mut chosen = choose(false);
            if chosen.is_empty() && self.options.unsafe_fixes {
                chosen = choose(true);
                fixes.repairs |= chosen.iter().any(|finding| finding.severity == Severity::Error);
                if !chosen.is_empty() && fixes.before_unsafe.is_none() {
                    fixes.before_unsafe = Some(migration.changes.clone());
                }
            }
            if chosen.is_empty() {
                findings.retain(|it| it.severity > Severity::Note && self.settings.reports(it));
                fixes.sources = sources;
                fixes.remaining = findings;
                if migration.changes.is_empty() {
                    return Ok((Outcome::NothingToDo, Fixes::default()));
                }
                return Ok((Outcome::Migrated(migration), fixes));
            }
            let edited = batch.apply().map_err(|_| "the edits of a fix overlap")?;
            migration.changes = tree.with_edits(edited).changes();
            fixes.files.extend(chosen.iter().flat_map(|it| edits(it)).map(|it| it.path.clone()));
            fixes.applied.extend(chosen.iter().map(|finding| self.describe(finding)));
        }
        Err(format!("fixing `{}` never comes to an end", last_rule(&fixes).unwrap_or_default()))
    }

    fn describe(&self, finding: &Finding) -> AppliedFix {
        AppliedFix {
            path: paths::relative(&finding.path, &self.settings.working_folder),
            rule: finding.rule.name.clone(),
            message: finding.message.clone(),
            safe: finding.fix.as_ref().is_some_and(|fix| fix.is_safe),
        }
    }
}

fn edits(finding: &Finding) -> &[Edit] {
    finding.fix.as_ref().map_or(&[], |fix| &fix.edits)
}

/// A selection that has none of these rules asks for the fixes of the others alone.
fn is_about_migration(rule: &Rule) -> bool {
    rule.group == Group::Findcuda || matches!(&*rule.name, "cannot-migrate" | "intended-difference")
}
