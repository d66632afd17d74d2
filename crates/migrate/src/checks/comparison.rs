//! Has the model compare the migrated project's build with the old one.

use std::path::{Path, PathBuf};

use cumigrate_build::{Answer, Observation, Rival, Sources, Versions};
use cumigrate_lint::Finding;
use cumigrate_model::{Tree, Version};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_syntax::Span;
use itertools::Itertools;

use crate::facts::{Facts, pattern};

/// What the model of the build says about a migration. One that it finds to differ is refused.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Where it cannot tell whether the build is the same. Without any, it is.
    pub doubts: Vec<Finding>,
    /// For the doubts that take cache entries to show, those entries as `NAME=VALUE`.
    pub configurations: Vec<Vec<String>>,
}

impl Sources for Facts<'_> {
    fn tests_macro(&self, name: Option<&str>) -> bool {
        name.map_or_else(|| self.code.tests_an_export_macro(), |name| self.code.tests_macro(name))
    }

    fn may_include_toolkit(&self, source: &Path) -> bool {
        self.code.may_include_toolkit(source)
    }

    fn adds_no_header(&self, folder: &Path) -> bool {
        let (tree, optional) = (self.code.tree(), self.code.optional_headers());
        !tree.list(folder).is_empty()
            && optional.iter().all(|it| tree.kind(&folder.join(it)).is_none())
    }

    fn share_a_header(&self, folder: &Path, other: Rival) -> bool {
        let below = self.code.files().iter().filter_map(|file| file.strip_prefix(folder).ok());
        let mut headers = below.filter(|name| !is_text(name));
        let is_named = |names: &str, name: &Path| pattern(names).is_match(&name.to_string_lossy());
        headers.any(|name| match other {
            Rival::Folder(other) => self.code.tree().kind(&other.join(name)).is_some(),
            Rival::Toolkit => is_named(&CONVENTIONS.toolkit_header, name),
            Rival::System => is_named(&CONVENTIONS.system_header, name),
        })
    }
}

fn is_text(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "md" || it == "txt" || it == "cmake")
}

pub(crate) fn compare(
    facts: &Facts,
    migrated: &dyn Tree,
    cmake: Version,
) -> Result<Comparison, Vec<Finding>> {
    let project = facts.project;
    let versions = Versions {
        trees: [facts.code.tree(), migrated],
        entry: &project.files()[0].path,
        build_types: &project.named_build_types(),
        cmake,
        sources: facts,
    };
    let first_use = project.loads().next().map(|it| project.place(it.site));
    let first_use = first_use.or_else(|| project.legacy_places().into_keys().next());
    let finding = |rule: &str, it: &Observation, message: String| {
        let (path, span): (PathBuf, Span) = match (&it.place, first_use) {
            (Some((path, bytes)), _) => (path.clone(), Span::new(bytes.start, bytes.end)),
            (None, Some(place)) => (project[place.file].path.clone(), place.span),
            (None, None) => (versions.entry.to_owned(), Span::default()),
        };
        Finding::in_file(rule, &path, span, message)
    };
    match cumigrate_build::compare(&versions) {
        Answer::Same => Ok(Comparison::default()),
        Answer::Unknown(doubts) => {
            let configurations = doubts.iter().map(|it| it.example.settings.clone());
            // Build types are tried anyway.
            let is_new = |settings: &Vec<String>| {
                settings.iter().any(|it| !it.starts_with("CMAKE_BUILD_TYPE="))
            };
            let configurations = configurations.filter(is_new).unique().collect();
            let doubts = doubts.iter().map(|it| finding("unproven", it, it.to_string()));
            Ok(Comparison { doubts: doubts.collect(), configurations })
        }
        Answer::Differs(differences) => {
            let help = "migrate this part by hand, and check it with `cumigrate verify`";
            let refusal = |it| {
                finding("cannot-migrate", it, format!("the build would change: {it}"))
                    .with_help(help)
            };
            Err(differences.iter().map(refusal).collect())
        }
    }
}
