//! The commands of one version in one configuration, to hold the model to real CMake.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cumigrate_model::{Condition, Meaning, Project, Tree, decide, is_true};
use rustc_hash::FxHashMap;

use crate::commands::{Aspect, Settings, Subject};
use crate::read::surroundings::{BUILD_TYPE, Cmake};
use crate::read::{CMAKE_RELEASE, Names};
use crate::space::{Question, Space, When, has_unknown, is_unknown};
use crate::toolkit;

/// A machine, and a builder who changes none of the project's cache entries.
pub struct Configuration<'a> {
    pub build_type: &'a str,
    /// Each as major and minor number, such as `12.4`.
    pub cmake: &'a str,
    pub toolkit: &'a str,
    pub finds_toolkit: bool,
    /// What a variable holds that the project does not set.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Debug, Default)]
pub struct Listed {
    /// By command, its settings. Those that the configuration does not settle are left out.
    pub commands: BTreeMap<String, BTreeSet<(String, String)>>,
    /// The commands that the model is not sure of, each with the aspect; that is empty if it is
    /// not even sure that there is such a command.
    pub unsure: BTreeSet<(String, String)>,
    /// The commands that are as listed if they are there at all.
    pub optional: BTreeSet<String>,
    /// Whether the scripts do something here that the model does not follow.
    pub is_in_doubt: bool,
    /// Whether the configure fails.
    pub stops: Option<bool>,
}

impl Configuration<'_> {
    fn resolve(&self, text: &str, space: &Space) -> Option<String> {
        let each = text.chars().map(|it| {
            if !is_unknown(it) {
                return Some(it.to_string());
            }
            (self.variable)(space.spell(&it.to_string()).strip_prefix("${")?.strip_suffix('}')?)
        });
        each.collect()
    }

    fn answer(&self, question: &Question, space: &Space) -> Option<bool> {
        match question {
            Question::ToolkitFound => Some(self.finds_toolkit),
            Question::HasLibrary(_) | Question::Undecided(_) => None,
            Question::Changed(..) => Some(false),
            Question::Chosen(name, value) => Some(match *name {
                BUILD_TYPE => value == self.build_type,
                CMAKE_RELEASE => {
                    value == self.cmake || value == "4.0" && self.cmake.starts_with("4.")
                }
                toolkit::RELEASE => {
                    value == self.toolkit || value == "13.0" && self.toolkit.starts_with("13.")
                }
                _ => return None,
            }),
            Question::Test(operator, operands) => {
                let texts: Vec<_> =
                    operands.iter().map(|it| self.resolve(it, space)).collect::<Option<_>>()?;
                match (*operator, texts.as_slice()) {
                    ("", [text]) => Some(is_true(text)),
                    ("DEFINED", [text]) => Some(!text.is_empty()),
                    (_, [left, right]) => decide(operator, left, right),
                    _ => None,
                }
            }
        }
    }
}

fn title(subject: &Subject) -> Option<String> {
    match subject {
        Subject::Compile { source, target, format, .. } => Some(format!(
            "compile {source} to {} for {}",
            format.extension(),
            target.as_deref().unwrap_or("nothing")
        )),
        Subject::DeviceLink(target) => Some(format!("device link {target}")),
        Subject::Link(target) => Some(format!("link {target}")),
        Subject::Target(_) => None,
    }
}

pub fn list(tree: &dyn Tree, entry: &Path, configuration: &Configuration) -> Listed {
    let build_types = crate::with_standard_types(&[configuration.build_type.to_owned()]);
    let project = Project::load_within(tree, entry, &Cmake { build_types: &build_types });
    let (space, names) = (
        Space::for_steps(project.steps().len()),
        Names::of([&project; 2], build_types.clone(), (3, 18)),
    );
    let build = crate::build_of(&project, &space, &names);
    let answer = |question: &Question| match question {
        Question::HasLibrary(name) => {
            (configuration.variable)(&format!("CUDA::{name}")).map(|it| is_true(&it))
        }
        _ => configuration.answer(question, &space),
    };
    let mut known = FxHashMap::default();
    let mut holds = |condition| space.holds(condition, &answer, &mut known);
    let mut listed = Listed {
        stops: holds(space.any(build.stops.iter().map(|it| it.when))),
        ..Listed::default()
    };
    listed.is_in_doubt = holds(space.any(build.doubts.iter().map(|it| it.when))) != Some(false)
        || space.is_cut_short()
        || project.limit_passed.is_some();
    let commands =
        build.commands.iter().flat_map(|(subject, all)| all.iter().map(move |it| (subject, it)));
    for (subject, command) in commands {
        let Some(title) = title(subject) else { continue };
        // FindCUDA's rule for such a file exists only if some custom command wants it.
        let may_go_unused = matches!(subject, Subject::Compile { target: None, .. })
            && matches!(command.value.step.meaning, Meaning::Legacy(_));
        if may_go_unused {
            listed.optional.insert(title.clone());
        }
        match holds(command.when) {
            Some(false) => {}
            Some(true) if !has_unknown(&title) => {
                listed.add(&title, &command.value.settings, &mut holds);
            }
            _ => listed.unsure.extend([(space.spell(&title), String::new())]),
        }
    }
    listed
}

impl Listed {
    fn add(
        &mut self,
        title: &str,
        settings: &Settings,
        holds: &mut impl FnMut(Condition) -> Option<bool>,
    ) {
        let known = self.commands.entry(title.to_owned()).or_default();
        for ((aspect, _), values) in
            settings.values.iter().filter(|it| it.0.0 != Aspect::Precedence)
        {
            for When { when, value } in values {
                let is_a_packages_target = *aspect == Aspect::Library && value.contains("::");
                match holds(*when) {
                    Some(false) => {}
                    Some(true) if !has_unknown(value) && !is_a_packages_target => {
                        known.extend([(format!("{aspect:?}"), value.clone())]);
                    }
                    _ => self.unsure.extend([(title.to_owned(), format!("{aspect:?}"))]),
                }
            }
        }
    }
}
