//! The migration as it is being put together.

pub(crate) mod candidates;
pub(crate) mod folding;
mod refusals;
pub(crate) mod separation;

use std::collections::{BTreeMap, BTreeSet};

use cumigrate_lint::Finding;
use cumigrate_model::{DirectoryId, FileId, Place, Site, Step, Version};
use itertools::Itertools;

use crate::edit::{Editor, Lines, Rank, quote};
use crate::facts::Facts;
use crate::style::Accident;
use candidates::{Candidate, Choices};

pub(crate) use refusals::{CheckEach, Planned, Stops};

/// FindCUDA's `CUDA_VERSION`, which has no third number.
pub(crate) const VERSION: &str = "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}";

/// Longer commands are broken into one line for each part.
const LINE_WIDTH: usize = 100;

/// What follows the command that makes a target.
#[derive(Default)]
pub(crate) struct TargetCode {
    /// The argument that names the target.
    pub name: String,
    pub properties: Vec<(&'static str, String)>,
    /// A comment behind the properties.
    pub remark: Option<&'static str>,
    /// Properties to set unless `properties` has them.
    pub fallbacks: Vec<(&'static str, &'static str)>,
    /// Lines that compute what the options use.
    pub preparation: Lines,
    /// Lists of options for nvcc, each for one build type or all.
    pub options: Vec<(Option<String>, String)>,
    /// Whether all its sources are CUDA, so that options need no guard.
    pub is_cuda_only: bool,
    pub rest: Lines,
}

impl TargetCode {
    pub fn lines(&self) -> Lines {
        let set = self.properties.iter().map(|(name, value)| (*name, value.as_str()));
        let all = set.chain(self.fallbacks.iter().copied()).unique_by(|(name, _)| *name);
        let properties = all.map(|(name, value)| format!("{name} {value}")).collect_vec();
        let name = &self.name;
        let properties =
            command("set_target_properties", &format!("{name} PROPERTIES"), &properties)
                .map(|line| line + self.remark.unwrap_or_default());
        let lists = self.options.chunk_by(|a, b| a.0 == b.0).flat_map(|lists| {
            let options = lists.iter().map(|(_, list)| list).join(";");
            match lists[0].0.as_deref() {
                None if self.is_cuda_only && !options.contains("$<") => {
                    options.split(';').map(quote).collect()
                }
                config => vec![for_nvcc(config, &options)],
            }
        });
        let options =
            command("target_compile_options", &format!("{name} PRIVATE"), &lists.collect_vec());
        properties
            .into_iter()
            .chain(self.preparation.clone())
            .chain(options)
            .chain(self.rest.clone())
            .collect()
    }
}

/// A command with a head and parts, on as many lines as it needs; nothing without parts.
pub(crate) fn command(name: &str, head: &str, parts: &[String]) -> Option<String> {
    let fits = name.len() + head.len() + parts.iter().map(|part| part.len() + 1).sum::<usize>()
        < LINE_WIDTH;
    let glue = if fits { " " } else { "\n" };
    let lead = if head.is_empty() && (fits || parts.len() == 1) { "" } else { glue };
    (!parts.is_empty()).then(|| format!("{name}({head}{lead}{})", parts.join(glue)))
}

/// An argument that gives options to nvcc alone, in one build type or in all.
pub(crate) fn for_nvcc(config: Option<&str>, options: &str) -> String {
    match config {
        Some(config) => format!(
            "\"$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<CONFIG:{}>>:{options}>\"",
            config_name(config)
        ),
        None => format!("\"$<$<COMPILE_LANGUAGE:CUDA>:{options}>\""),
    }
}

pub(crate) fn config_name(upper: &str) -> &str {
    let usual = ["Debug", "Release", "RelWithDebInfo", "MinSizeRel"];
    usual.into_iter().find(|name| name.eq_ignore_ascii_case(upper)).unwrap_or(upper)
}

/// Where a setting goes.
#[derive(Clone, Copy)]
pub(crate) enum Placement<'p> {
    /// Before this statement, for every CUDA target made after it.
    Directory(&'p Step),
    /// On the target that this command makes.
    Target(Site),
}

impl Placement<'_> {
    pub fn site(self) -> Site {
        match self {
            Self::Directory(anchor) => anchor.site,
            Self::Target(site) => site,
        }
    }
}

/// A step that needs `find_package(CUDAToolkit)` before it, and perhaps lines that follow the find.
pub(crate) struct ToolkitNeed<'p> {
    pub step: &'p Step,
    pub definition: Lines,
}

/// The project's architectures, which are set before the language so that builders can replace them.
#[derive(Default)]
pub(crate) struct DefaultArchitectures<'p> {
    /// The arguments of the `set`, for each directory that can be configured alone.
    pub lists: BTreeMap<DirectoryId, String>,
    /// The steps that compute them.
    pub inputs: Vec<&'p Step>,
    /// Whether they are set after the language all the same.
    pub are_fixed: bool,
    /// Whether some configuration leaves the choice to nvcc.
    pub may_be_empty: bool,
}

#[expect(clippy::struct_excessive_bools, reason = "each is one pass's word to a later one")]
pub(crate) struct Plan<'p> {
    pub editor: Editor<'p>,
    choices: &'p Choices,
    pub notes: Vec<Finding>,
    /// What the modern style changes on purpose.
    pub accidents: Vec<(Accident, Finding)>,
    /// The reads of FindCUDA's results that have gone with their argument.
    pub dropped_reads: BTreeSet<Place>,
    pub default_architectures: Option<DefaultArchitectures<'p>>,
    /// Whether some CUDA sources are left to take the C++ standard.
    pub follows_cxx_standard: bool,
    pub targets: BTreeMap<Site, TargetCode>,
    pub toolkit_needs: Vec<ToolkitNeed<'p>>,
    /// The CMake that the new code needs, and the command that needs it.
    pub cmake_needed: (Version, Option<Site>),
    /// Whether a target is left with CMake's default architectures.
    pub uses_default_architectures: bool,
    /// Whether the architectures have left the flags for `CUDA_ARCHITECTURES`.
    pub names_architectures: bool,
    /// The targets with options for their device link.
    pub device_link_sites: Vec<Site>,
    pub finds_toolkit: bool,
    /// The files in which a comment already explains the mark for host options.
    pub explains_mark: BTreeSet<FileId>,
    /// Sentences for the [`Overview`](crate::Overview).
    pub changes: Vec<String>,
}

impl<'p> Plan<'p> {
    pub fn new(facts: &Facts<'p>, choices: &'p Choices) -> Self {
        Self {
            editor: Editor::new(facts.project),
            choices,
            notes: Vec::new(),
            accidents: Vec::new(),
            dropped_reads: BTreeSet::new(),
            default_architectures: None,
            follows_cxx_standard: false,
            targets: BTreeMap::new(),
            toolkit_needs: Vec::new(),
            cmake_needed: (facts.base_cmake(), None),
            uses_default_architectures: false,
            names_architectures: false,
            device_link_sites: Vec::new(),
            finds_toolkit: false,
            explains_mark: BTreeSet::new(),
            changes: Vec::new(),
        }
    }

    pub fn note(&mut self, facts: &Facts, site: Site, message: impl Into<String>) {
        let note = difference(facts, site, message.into());
        if !self.notes.iter().any(|known| known.message == note.message) {
            self.notes.push(note);
        }
    }

    /// Offers a cleaner form to the search, and says whether to write it.
    pub fn offer(&self, candidate: Candidate) -> bool {
        self.choices.offer(candidate)
    }

    pub fn takes(&self, candidate: &Candidate) -> bool {
        self.choices.taken.contains(candidate)
    }

    /// Says whether to leave out what only keeps an accident. `change` is what that does.
    pub fn drops(&mut self, accident: Accident, facts: &Facts, site: Site, change: &str) -> bool {
        if self.choices.drops_accidents && !self.accidents.iter().any(|it| it.1.message == change) {
            self.accidents.push((accident, difference(facts, site, change.to_owned())));
        }
        self.choices.drops_accidents
    }

    pub fn need_toolkit(&mut self, step: &'p Step) {
        self.toolkit_needs.push(ToolkitNeed { step, definition: Vec::new() });
    }

    /// Has the toolkit found, and these lines run behind the find, before each of the steps.
    pub fn define_for(&mut self, steps: impl IntoIterator<Item = &'p Step>, definition: &Lines) {
        let need = |step| ToolkitNeed { step, definition: definition.clone() };
        self.toolkit_needs.extend(steps.into_iter().map(need));
    }

    pub fn target(&mut self, site: Site) -> &mut TargetCode {
        self.targets.entry(site).or_default()
    }

    pub fn add(&mut self, placement: Placement, lines: Lines) {
        match placement {
            Placement::Directory(anchor) => {
                self.editor.insert_before(anchor.site, Rank::Settings, lines);
            }
            Placement::Target(site) => self.target(site).rest.extend(lines),
        }
    }

    /// The command that sets a property which CMake takes from the `CMAKE_` variable of its name.
    pub fn property_line(&mut self, placement: Placement, name: &str, value: &str) -> String {
        match placement {
            Placement::Directory(_) => format!("set(CMAKE_{name} {value})"),
            Placement::Target(site) => format!(
                "set_target_properties({} PROPERTIES {name} {value})",
                self.target(site).name
            ),
        }
    }

    pub fn set_property(&mut self, placement: Placement, name: &'static str, value: &str) {
        if let Placement::Target(site) = placement {
            self.target(site).properties.push((name, quote(value)));
        } else {
            let line = self.property_line(placement, name, &quote(value));
            self.add(placement, vec![line]);
        }
    }

    pub fn options_line(
        &mut self,
        placement: Placement,
        config: Option<&str>,
        options: &str,
    ) -> String {
        let options = for_nvcc(config, options);
        match placement {
            Placement::Directory(_) => format!("add_compile_options({options})"),
            Placement::Target(site) => {
                format!("target_compile_options({} PRIVATE {options})", self.target(site).name)
            }
        }
    }

    /// Adds a list of options for nvcc, after the lines that compute it.
    pub fn add_options(
        &mut self,
        placement: Placement,
        mut preparation: Lines,
        config: Option<&str>,
        options: &str,
    ) {
        if let Placement::Target(site) = placement {
            let target = self.target(site);
            target.preparation.extend(preparation);
            target.options.push((config.map(str::to_owned), options.to_owned()));
        } else {
            preparation.push(self.options_line(placement, config, options));
            self.add(placement, preparation);
        }
    }
}

fn difference(facts: &Facts, site: Site, message: String) -> Finding {
    Finding::new("intended-difference", facts.project, facts.project.place(site), message)
}

pub(crate) fn find_library(variable: &str, library: &str) -> String {
    // That is how builders without a driver led FindCUDA to the stub.
    let stub = if library == "cuda" { " ENV CUDA_LIB_PATH" } else { "" };
    format!("find_library({variable} {library} HINTS ${{CUDAToolkit_LIBRARY_DIR}}{stub})")
}
