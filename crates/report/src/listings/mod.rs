//! From the findings of the libraries to the records of the report.

mod listing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cumigrate_lint::{Edit, Finding};
use cumigrate_workspace::checks::Sources;
use cumigrate_workspace::paths;

use crate::record::{EditRecord, FindingRecord, FixRecord};
use listing::Listing;

/// The files of one project, each made into text when it is first needed.
pub struct Listings<'project> {
    sources: &'project Sources,
    working_folder: &'project Path,
    made: HashMap<PathBuf, Listing<'project>>,
}

impl<'project> Listings<'project> {
    pub fn new(sources: &'project Sources, working_folder: &'project Path) -> Self {
        Self { sources, working_folder, made: HashMap::new() }
    }

    pub fn of(&mut self, path: &Path) -> &Listing<'project> {
        self.made.entry(path.to_owned()).or_insert_with(|| {
            let bytes = self.sources.get(path).map_or(&[][..], Vec::as_slice);
            Listing::new(&paths::show(path, self.working_folder), bytes)
        })
    }

    pub fn describe(&mut self, finding: &Finding) -> FindingRecord {
        let fix = finding.fix.as_ref().map(|fix| FixRecord {
            safe: fix.is_safe,
            edits: fix.edits.iter().map(|edit| self.describe_edit(edit)).collect(),
        });
        let path = paths::relative(&finding.path, self.working_folder);
        let listing = self.of(&finding.path);
        FindingRecord {
            path,
            start: listing.position(finding.span.start),
            end: listing.position(finding.span.end),
            rule: finding.rule.name.clone(),
            message: finding.message.clone(),
            severity: finding.severity,
            reason: finding.reason.clone(),
            help: finding.help.clone(),
            code: listing.code(finding.span),
            fix,
            blocker: finding.blocker.map(|blocker| blocker.name.clone()),
        }
    }

    fn describe_edit(&mut self, edit: &Edit) -> EditRecord {
        let path = paths::relative(&edit.path, self.working_folder);
        let listing = self.of(&edit.path);
        EditRecord {
            path,
            start: listing.position(edit.span.start),
            end: listing.position(edit.span.end),
            text: String::from_utf8_lossy(&edit.text).into_owned(),
        }
    }
}
