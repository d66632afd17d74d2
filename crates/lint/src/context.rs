//! What all rules need to know of a project, gathered once.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cumigrate_model::{
    Atom, Condition, Content, FileId, FileKind, Logic, Meaning, Place, Project, Property, Read,
    Site, Step, StepId, Symbol, Target, Targets, Tree, Value, Write, is_true,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::conditions::assuming;
use crate::directories::{Inherited, is_for_directory};
use crate::policies::Policies;
use crate::properties::PropertyIndex;
use crate::{Finding, fix};

pub(crate) struct Context<'p> {
    pub project: &'p Project,
    pub logic: &'p Logic,
    pub tree: &'p dyn Tree,
    pub targets: Targets<'p>,
    pub properties: PropertyIndex,
    pub policies: Policies<'p>,
    /// The commands that enable the CUDA language, each with the configurations in which it does.
    pub enablings: Vec<(&'p Step, Condition)>,
    /// The commands that change the options of all targets of a directory.
    pub directory_options: Inherited<'p>,
    pub uses_findcuda: bool,
    static_libraries: FxHashSet<StepId>,
    scripts: FxHashMap<&'p Path, FileId>,
    /// The configurations that each `message(FATAL_ERROR)` turns away.
    refusals: Vec<Condition>,
    writes: FxHashMap<&'p str, Vec<(&'p Step, &'p Write)>>,
    reads: FxHashMap<&'p str, Vec<(&'p Step, &'p Read)>>,
    files: OnceCell<Vec<PathBuf>>,
}

impl<'p> Context<'p> {
    pub fn new(project: &'p Project, tree: &'p dyn Tree) -> Self {
        let errors = project.steps_named(&["message"]).filter(|step| step.has("FATAL_ERROR"));
        let refusals = errors.map(|step| step.when).filter(|&when| when != Condition::ALWAYS);
        let targets = Targets::of(project);
        let options = project.steps().iter().filter(|step| {
            step.meaning == Meaning::Ordinary && is_for_directory(project.name(step), step)
        });
        let mut context = Self {
            project,
            logic: &project.logic,
            tree,
            properties: PropertyIndex::of(&targets),
            targets,
            enablings: enablings(project).collect(),
            directory_options: Inherited::new(project, options),
            uses_findcuda: project.legacy_module().is_some(),
            static_libraries: project
                .steps_named(&["add_library"])
                .filter(|step| makes_static_library(project, step))
                .map(|step| step.id)
                .collect(),
            policies: Policies::of(project),
            scripts: project.file_ids().map(|file| (&*project[file].path, file)).collect(),
            refusals: refusals.unique().collect(),
            writes: FxHashMap::default(),
            reads: FxHashMap::default(),
            files: OnceCell::new(),
        };
        for step in project.steps() {
            for write in &step.writes {
                context.writes.entry(&write.name).or_default().push((step, write));
            }
            for read in &step.reads {
                context.reads.entry(&read.name).or_default().push((step, read));
            }
        }
        context
    }

    /// Whether the entry is a project, and not a script or folder whose parent is out of sight.
    pub fn is_whole(&self) -> bool {
        let mut declarations = self.project.steps_named(&["project"]);
        self.project.files()[0].path.ends_with("CMakeLists.txt")
            && declarations.any(|step| step.directory == self.project.top())
    }

    pub fn top(&self) -> &'p Path {
        &self.project[self.project.top()].source
    }

    /// Every file below the top folder. Listing them is slow, so rules ask last.
    pub fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| self.tree.files_below(self.top()))
    }

    pub fn writes(&self, name: &str) -> &[(&'p Step, &'p Write)] {
        self.writes.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn reads(&self, name: &str) -> &[(&'p Step, &'p Read)] {
        self.reads.get(name).map_or(&[], Vec::as_slice)
    }

    /// The reads that put a variable to use, and do not just build on it, print it or hide it.
    pub fn uses(&self, name: &str) -> impl Iterator<Item = (&'p Step, &'p Read)> {
        self.reads(name).iter().copied().filter(|(step, read)| {
            !matches!(self.project.name(step), "message" | "mark_as_advanced")
                && !step.writes.iter().any(|write| write.name == read.name)
        })
    }

    /// The settings of a target's property, in their order.
    pub fn target_property(&self, target: &Target, name: &str) -> Vec<&Property<'p>> {
        self.properties
            .of_target(target, name)
            .iter()
            .map(|&at| &self.targets.properties[at])
            .collect()
    }

    pub fn source_property(&self, source: &str, name: &str) -> Vec<&Property<'p>> {
        self.properties
            .of_source(source, name)
            .iter()
            .map(|&at| &self.targets.properties[at])
            .collect()
    }

    pub fn toolkit_finds(&self) -> impl Iterator<Item = &'p Step> {
        let finds = self.project.steps_named(&["find_package", "include"]);
        finds.filter(|step| {
            step.word(0).is_some_and(|name| name.trim_start_matches("Find") == "CUDAToolkit")
        })
    }

    /// The variables that hold the result of a `check_…` command.
    pub fn probes(&self) -> FxHashSet<String> {
        let project = self.project;
        let checks = project.steps().iter().filter(|step| project.name(step).starts_with("check_"));
        checks.filter_map(|step| step.items.last()?.text()).collect()
    }

    /// Whether a library is static unless the builder says otherwise.
    pub fn is_static(&self, target: &Target) -> bool {
        target.definitions.iter().all(|step| self.static_libraries.contains(&step.id))
            && !target.definitions.is_empty()
    }

    /// Whether the walk has read the script or folder that a step names, which may be empty.
    pub fn is_followed(&self, step: &Step) -> bool {
        let project = self.project;
        let names_file = match project.name(step) {
            "include" => step.word(0).is_some_and(|name| !name.starts_with("Find")),
            command => command == "add_subdirectory",
        };
        project.is_entered(step) || names_file && project.unseen.iter().all(|it| it.step != step.id)
    }

    /// Whether a step lies in a function that the walk tried although nothing calls it.
    pub fn is_uncalled(&self, step: &Step) -> bool {
        let project = self.project;
        project.ancestry(step).any(|outer| matches!(project.name(outer), "function" | "macro"))
    }

    /// Whether a finding lies below `if(FALSE)`, where the walk goes only to find FindCUDA.
    pub fn is_switched_off(&self, finding: &Finding) -> bool {
        let project = self.project;
        let file = self.scripts.get(&*finding.path).copied();
        let site = file.and_then(|file| fix::site_at(project, Place { file, span: finding.span }));
        let visit = site.and_then(|site| project.visits(site).next());
        visit.into_iter().flat_map(|step| project.ancestry(step).skip(1)).any(|clause| {
            let is_constant =
                self.is_test(clause) && clause.reads.is_empty() && clause.items.len() == 1;
            is_constant && clause.word(0).is_some_and(|word| !is_true(&word))
        })
    }

    /// Whether the project accepts a configuration that meets `when` and gives these answers.
    pub fn accepts(&self, when: Condition, answer: impl Fn(&Atom) -> Option<bool>) -> bool {
        let mut refusals = self.refusals.iter().chain([&Condition::NEVER]);
        refusals.all(|&refused| {
            assuming(self.logic, self.logic.unless(when, refused), &answer) != Condition::NEVER
        })
    }

    pub fn is_test(&self, step: &Step) -> bool {
        matches!(self.project.name(step), "if" | "elseif" | "while")
    }

    /// The steps in the project's own scripts, without vendored modules.
    pub fn own_steps(&self) -> impl Iterator<Item = &'p Step> {
        let project = self.project;
        project.steps().iter().filter(|step| project[step.site.file].kind == FileKind::Script)
    }

    /// The clauses whose tests decide whether a step runs.
    pub fn tests_above(&self, step: &'p Step) -> impl Iterator<Item = &'p Step> {
        let project = self.project;
        let clauses = project.ancestry(step).skip(1);
        clauses.flat_map(|clause| [clause, &project[clause.opener]]).filter(|at| self.is_test(at))
    }

    pub fn bytes(&self, place: Place) -> &'p [u8] {
        &self.project[place.file].bytes[place.span.range()]
    }

    pub fn argument(&self, site: Site, position: usize) -> Place {
        Place { file: site.file, span: self.project[site].arguments[position].content }
    }

    /// The variable's name in a write, or the whole command if the name is computed.
    pub fn name_of(&self, step: &Step, write: &Write) -> Place {
        Place { file: step.site.file, span: write.spelled.unwrap_or(self.project[step.site].span) }
    }

    pub fn finding(&self, rule: &str, place: Place, message: impl Into<String>) -> Finding {
        Finding::new(rule, self.project, place, message)
    }
}

pub(crate) fn enablings(project: &Project) -> impl Iterator<Item = (&Step, Condition)> {
    let declarations = project.steps_named(&["project", "enable_language"]);
    let enablings = declarations.map(|step| (step, where_cuda_is_named(project, step)));
    enablings.filter(|&(_, when)| when != Condition::NEVER)
}

fn where_cuda_is_named(project: &Project, step: &Step) -> Condition {
    let logic = &project.logic;
    let description = step.position("DESCRIPTION").map(|at| at + 1);
    let arguments =
        step.items.iter().enumerate().skip(usize::from(project.name(step) == "project"));
    let texts = arguments
        .filter(|&(at, _)| Some(at) != description)
        .map(|(_, language)| language)
        .filter_map(|language| language.value.texts(logic.and(step.when, language.when), logic));
    logic.any(texts.flatten().filter(|(_, text)| text == "CUDA").map(|(when, _)| when))
}

fn makes_static_library(project: &Project, step: &Step) -> bool {
    let has_type = ["SHARED", "MODULE", "OBJECT", "INTERFACE", "IMPORTED"]
        .iter()
        .any(|keyword| step.has(keyword));
    // What may be a keyword or a source tells nothing.
    let is_unknown = step.items.get(1).is_some_and(|second| second.value.only_symbol().is_some());
    let shared = project.value_at("BUILD_SHARED_LIBS", step).with_defaults(&project.logic);
    let is_shared = shared
        .pieces
        .iter()
        .any(|piece| matches!(&piece.content, Content::Text(text) if is_true(text)));
    !has_type && (step.has("STATIC") || !is_unknown && !is_shared)
}

/// Whether a symbol is what the variable `name` held before the project touched it.
pub(crate) fn is_outside(symbol: &Symbol, name: &str) -> bool {
    matches!(symbol, Symbol::Outside(own) if **own == *name)
}

pub(crate) fn is_untouched(value: &Value, name: &str) -> bool {
    value.only_symbol().is_some_and(|symbol| is_outside(symbol, name))
}

pub(crate) fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.contains_str(text)
}
