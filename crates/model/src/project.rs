//! The walked project, and the questions it answers.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use cumigrate_rules::inventory::{self, Role};
use cumigrate_syntax::Command;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::observed::Observed;
use crate::opened::Opened;
use crate::places::{DirectoryId, FileId, Place, Site, StepId};
use crate::trace::{Directory, FileKind, Meaning, Recipe, SourceFile, Step, Subproject};
use crate::tree::Tree;
use crate::unseen::Unseen;
use crate::values::condition::{Atom, Condition, Logic};
use crate::values::value::{Content, Piece, Symbol, Value, is_true};
use crate::variables::{Binding, Moment, Variables};

#[derive(Default)]
pub struct Project {
    pub logic: Logic,
    pub(crate) files: Vec<SourceFile>,
    pub(crate) directories: Vec<Directory>,
    pub(crate) steps: Vec<Step>,
    pub(crate) visits: BTreeMap<Site, Vec<StepId>>,
    pub(crate) by_name: FxHashMap<String, Vec<StepId>>,
    pub(crate) loads: Vec<StepId>,
    pub(crate) variables: Variables,
    pub(crate) opened: Opened,
    pub(crate) recipes: FxHashMap<StepId, Recipe>,
    /// `include` and `add_subdirectory` calls whose path only a real configure knows.
    pub unresolved: Vec<StepId>,
    /// Those of them that were taken to add each folder with CUDA code that fits their path.
    pub guessed: Vec<StepId>,
    /// Those that were followed to where a trace has led.
    pub traced: Vec<StepId>,
    /// All that the walk could not follow, in the order of the walk.
    pub unseen: Vec<Unseen>,
    /// The words that unseen commands were given before the project set a variable of that name.
    pub(crate) named_to_unseen: FxHashSet<Arc<str>>,
    pub subprojects: Vec<Subproject>,
    /// Each template, with a step that configures or installs it.
    pub templates: Vec<(FileId, StepId)>,
    /// Where the walk gave up, and which limit it passed.
    pub limit_passed: Option<(Place, &'static str)>,
}

impl Project {
    /// How a step of [`Project::load_within`] computes a result that the walk left as a symbol.
    #[doc(hidden)]
    pub fn recipe(&self, step: StepId) -> Option<&Recipe> {
        self.recipes.get(&step)
    }

    /// Every script and template that the walk reached, the entry first.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len()).map(FileId)
    }

    pub fn top(&self) -> DirectoryId {
        DirectoryId(0)
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The steps in the project's own scripts, without those in vendored modules.
    pub fn script_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| self[step.site.file].kind == FileKind::Script)
    }

    /// The steps that run one of CMake's commands with one of these names.
    pub fn steps_named<'p>(&'p self, names: &[&str]) -> impl Iterator<Item = &'p Step> {
        let ids = names.iter().filter_map(|name| self.by_name.get(*name)).kmerge();
        ids.map(|&id| &self[id]).filter(|step| step.meaning == Meaning::Ordinary)
    }

    /// The steps that run one of FindCUDA's commands with one of these roles.
    pub fn steps_with<'p>(&'p self, roles: &[Role]) -> impl Iterator<Item = &'p Step> {
        let commands = inventory::commands().iter().filter(|(_, it)| roles.contains(&it.role));
        let ids = commands.filter_map(|(name, _)| self.by_name.get(name)).kmerge();
        ids.map(|&id| &self[id]).filter(|step| step.role().is_some())
    }

    /// The steps that load FindCUDA.
    pub fn loads(&self) -> impl Iterator<Item = &Step> {
        self.loads.iter().map(|&id| &self[id])
    }

    /// Whether the walk got into the folder, file or body that a step names.
    pub fn is_entered(&self, step: &Step) -> bool {
        self.steps.get(step.id.0 + 1).is_some_and(|next| next.parent == Some(step.id))
    }

    /// Whether a command that the model cannot see may have given the variable its first value.
    pub fn may_be_set_unseen(&self, name: &str) -> bool {
        self.named_to_unseen.contains(name)
    }

    pub fn visits(&self, site: Site) -> impl Iterator<Item = &Step> {
        self.visits.get(&site).into_iter().flatten().map(|&id| &self[id])
    }

    pub fn name(&self, step: &Step) -> &str {
        &self[step.site].name
    }

    pub fn place(&self, site: Site) -> Place {
        Place { file: site.file, span: self[site].span }
    }

    /// What a trace has shown of a command.
    pub fn observed(&self, tree: &dyn Tree, site: Site) -> Vec<Observed> {
        let file = &self[site.file];
        tree.observed(&file.path, &file.bytes[self[site].span.range()])
    }

    /// The step, then each step that led to it, innermost first.
    pub fn ancestry<'p>(&'p self, step: &'p Step) -> impl Iterator<Item = &'p Step> {
        std::iter::successors(Some(step), |step| step.parent.map(|id| &self[id]))
    }

    /// Whether `inner` is `outer` or was added from it, directly or not.
    pub fn is_within(&self, inner: DirectoryId, outer: DirectoryId) -> bool {
        self.directories_around(inner).any(|id| id == outer)
    }

    /// The directory, then each that it was added from, innermost first.
    pub fn directories_around(&self, inner: DirectoryId) -> impl Iterator<Item = DirectoryId> {
        std::iter::successors(Some(inner), |&id| self[id].parent)
    }

    /// What `${name}` gives at a moment, in the configurations of `context`.
    pub fn variable(&self, name: &str, moment: Moment, context: Condition) -> Binding {
        self.variables.read(name, moment, context, &self.logic)
    }

    /// What `${name}` would give in the arguments of `step`.
    pub fn value_at(&self, name: &str, step: &Step) -> Value {
        self.variable(name, step.moment, step.when).value
    }

    /// Where a variable with this value counts as true.
    pub fn truth(&self, value: &Value, context: Condition) -> Condition {
        let logic = &self.logic;
        let Some(forms) = value.forms(context, logic) else {
            let counts = |piece: &Piece| match &piece.content {
                Content::Boundary => Condition::NEVER,
                Content::Symbol(symbol) if matches!(**symbol, Symbol::Outside(_)) => {
                    logic.atom(Atom::IsTrue(vec![piece.content.clone()]))
                }
                _ => Condition::ALWAYS,
            };
            return logic.any(value.pieces.iter().map(|it| logic.and(it.when, counts(it))));
        };
        logic.any(forms.into_iter().map(|form| {
            let symbol = form.contents.iter().exactly_one().ok().and_then(Content::symbol);
            let holds = match (form.text(), symbol) {
                (Some(text), _) => Condition::constant(is_true(&text)),
                (_, Some(Symbol::Toolkit { certain: true, .. })) => Condition::ALWAYS,
                // `if(NOT CUDA_FOUND)` around the find only saves a second search.
                (_, Some(Symbol::Outside(name))) if &**name == "CUDA_FOUND" => Condition::NEVER,
                _ => logic.atom(Atom::IsTrue(form.contents)),
            };
            logic.and(form.when, holds)
        }))
    }

    /// Where a `find_package(CUDA)` that may fail succeeds.
    pub fn toolkit_found(&self) -> Condition {
        let found = Symbol::Toolkit { name: "CUDA_FOUND".into(), certain: false };
        self.logic.atom(Atom::IsTrue(vec![Content::Symbol(Arc::new(found))]))
    }
}

impl Index<FileId> for Project {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0]
    }
}

impl Index<DirectoryId> for Project {
    type Output = Directory;

    fn index(&self, id: DirectoryId) -> &Directory {
        &self.directories[id.0]
    }
}

impl Index<StepId> for Project {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id.0]
    }
}

impl Index<Site> for Project {
    type Output = Command;

    fn index(&self, site: Site) -> &Command {
        &self[site.file].script.commands[site.command]
    }
}
