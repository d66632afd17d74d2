//! Scripts that lie in a project which does not use them: fragments, and parts of bundled libraries.
//!
//! They are migrated where they can be. Where not, that is said, and decides nothing about the run.

use std::path::Path;

use cumigrate_migrate::Outcome;
use cumigrate_rules::Severity;
use cumigrate_rules::cmake::CMAKE;

use crate::analysis::Analysis;
use crate::settings::Settings;

pub fn set_aside(projects: &mut [Analysis], settings: &Settings) {
    let hosts =
        projects.iter().filter(|it| it.stands_alone && it.uses_findcuda && it.is_wanted(settings));
    let hosts: Vec<_> = hosts
        .map(|host| (host.folder().to_owned(), matches!(host.outcome, Outcome::Refused(_))))
        .collect();
    for project in projects {
        let folder = project.entry.parent().unwrap_or(&project.entry);
        let is_bundled = |inside: &Path| {
            inside.iter().any(|it| CMAKE.third_party_folder.is_match(&it.to_string_lossy()))
        };
        let lies_in = |host: &Path| {
            let is_named = settings.paths.iter().any(|path| {
                path != host && path.starts_with(host) && project.entry.starts_with(path)
            });
            !is_named
                && folder
                    .strip_prefix(host)
                    .is_ok_and(|inside| !project.stands_alone || is_bundled(inside))
        };
        let Some(&(_, is_host_refused)) = hosts.iter().find(|(host, _)| lies_in(host)) else {
            continue;
        };
        project.is_bystander = true;
        // What kept the host from being followed may also hide that it uses the script.
        if is_host_refused && !project.stands_alone {
            (project.outcome, project.findings, project.wants_trace) =
                (Outcome::NothingToDo, Vec::new(), false);
        }
        if let Outcome::Refused(reasons) = &mut project.outcome {
            project.findings = std::mem::take(reasons);
            for reason in &mut project.findings {
                reason.message = format!(
                    "no project is seen to use this script, and it stays as it is: {}",
                    reason.message
                );
            }
            project.outcome = Outcome::NothingToDo;
        }
        if matches!(project.outcome, Outcome::NothingToDo) {
            project.findings.iter_mut().for_each(|finding| finding.severity = Severity::Note);
        }
    }
}
