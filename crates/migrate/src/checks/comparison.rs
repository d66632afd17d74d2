//! Has the model compare the migrated project's build with the old one.

use std::path::{Path, PathBuf};

use cumigrate_build::{Answer, Examination, Observation, Original, Rival, Sources};
use cumigrate_lint::Finding;
use cumigrate_model::{Tree, Version};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_syntax::Span;
use itertools::Itertools;
use regex::bytes::regex;

use crate::edit::decode;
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
    fn wants_every_difference(&self) -> bool {
        !self.accepted.is_empty()
    }

    fn tests_macro(&self, name: Option<&str>) -> bool {
        name.map_or_else(|| self.code.tests_an_export_macro(), |name| self.code.tests_macro(name))
    }

    fn may_include_toolkit(&self, source: &Path) -> bool {
        self.forces_includes() || self.code.may_include_toolkit(source)
    }

    fn adds_no_header(&self, folder: &Path) -> bool {
        let (tree, optional) = (self.code.tree(), self.code.optional_headers());
        !tree.list(folder).is_empty()
            && optional.iter().all(|it| tree.kind(&folder.join(it)).is_none())
    }

    fn includes_a_namesake(&self, source: &Path, folders: [&Path; 2]) -> bool {
        let tree = self.code.tree();
        let include = regex!(r#"(?m-u)^\s*#\s*include\s*(["<])([^">\n]*)"#);
        let text = tree.read(source).unwrap_or_default();
        include.captures_iter(&text).any(|found| {
            let name = decode(&found[2]);
            let is_beside =
                &found[1] == b"\"" && tree.kind(&source.with_file_name(&*name)).is_some();
            let [one, other] = folders.map(|folder| tree.read(&folder.join(&*name)).ok());
            !is_beside && one.zip(other).is_some_and(|(one, other)| one != other)
        })
    }

    fn share_a_header(&self, folder: &Path, other: Rival) -> bool {
        let below = self.code.files().iter().filter_map(|file| file.strip_prefix(folder).ok());
        let mut headers = below.filter(|name| !is_text(name));
        let is_named = |names: &str, name: &Path| {
            pattern(names).is_match(&name.to_string_lossy().replace('\\', "/"))
        };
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

pub(crate) fn examine(facts: &Facts, migrated: &dyn Tree, cmake: Version) -> Examination {
    let (project, tree) = (facts.project, facts.code.tree());
    let walk = || Original::walk(tree, &project.files()[0].path, &project.named_build_types());
    let mut examination =
        cumigrate_build::compare(facts.original.get_or_init(walk), migrated, cmake, facts);
    if let Answer::Differs(differences) = &mut examination.answer {
        let accepted = differences.extract_if(.., |it| facts.accepted.contains(&it.what));
        let accepted = accepted
            .map(|it| Observation { what: format!("{}, which is accepted", it.what), ..it })
            .collect_vec();
        if differences.is_empty() {
            examination.answer = Answer::Unknown(accepted);
        }
    }
    examination
}

fn finding(facts: &Facts, rule: &str, observation: &Observation, message: String) -> Finding {
    let project = facts.project;
    let first_use = || {
        let load = project.loads().next().map(|it| project.place(it.site));
        let place = load.or_else(|| project.legacy_places().into_keys().next())?;
        Some((project[place.file].path.clone(), place.span))
    };
    let own = observation.place.clone().map(|(path, it)| (path, Span::new(it.start, it.end)));
    let (path, span): (PathBuf, Span) = own
        .or_else(first_use)
        .unwrap_or_else(|| (project.files()[0].path.clone(), Span::default()));
    Finding::in_file(rule, &path, span, message)
}

pub(crate) fn refusals(facts: &Facts, differences: &[Observation]) -> Vec<Finding> {
    let refusal = |it: &Observation| {
        finding(facts, "cannot-migrate", it, format!("the build would change: {it}"))
            .because(format!("its name under [[verify.accept]] is \"{}\"", it.what))
            .blocked_by("changed-build")
    };
    differences.iter().map(refusal).collect()
}

pub(crate) fn weigh(facts: &Facts, answer: Answer) -> Result<Comparison, Vec<Finding>> {
    match answer {
        Answer::Same => Ok(Comparison::default()),
        Answer::Unknown(doubts) => {
            let configurations = doubts.iter().map(|it| it.example.settings.clone());
            // Build types are tried anyway.
            let is_new = |settings: &Vec<String>| {
                settings.iter().any(|it| !it.starts_with("CMAKE_BUILD_TYPE="))
            };
            let configurations = configurations.filter(is_new).unique().collect();
            let doubts = doubts.iter().map(|it| finding(facts, "unproven", it, it.to_string()));
            Ok(Comparison { doubts: doubts.collect(), configurations })
        }
        Answer::Differs(differences) => Err(refusals(facts, &differences)),
    }
}
