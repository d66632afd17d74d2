//! What the passes need to know of a project, gathered once.

mod calls;
mod code;
mod flow;
mod headers;
mod index;
mod loads;
mod native;
mod scope;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use cumigrate_model::{
    Condition, Destination, DirectoryId, Logic, Project, Read, ReadForm, Step, Symbol, Targets,
    Tree, Value, Version, Write,
};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Module, Output};
use cumigrate_rules::policies::policies;
use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::brief::Brief;
use crate::style::Style;

pub(crate) use calls::{Call, CallSite, Format, TYPE_KEYWORDS};
pub(crate) use code::{Code, bytes_pattern};
pub(crate) use headers::is_toolkit_folder;

pub(crate) const STANDARD_CONFIGS: [&str; 4] = ["DEBUG", "RELEASE", "RELWITHDEBINFO", "MINSIZEREL"];

pub(crate) struct Facts<'p> {
    pub project: &'p Project,
    pub logic: &'p Logic,
    pub targets: Targets<'p>,
    pub module: Module,
    pub code: Code<'p>,
    /// Every written call of a command that can compile, whether or not it has CUDA sources.
    pub sites: Vec<CallSite<'p>>,
    /// The commands with which the project enables the CUDA language already.
    pub modern: Vec<&'p Step>,
    /// What the CUDA language builds already.
    pub native: Vec<native::Native<'p>>,
    /// Whether a parent that cannot be seen may hand flags in.
    pub has_unseen_parent: bool,
    /// Whether this is one step of a migration, after which FindCUDA is still loaded. `sites` then
    /// holds only the calls that move.
    pub keeps_module: bool,
    pub style: Style,
    /// The newest CMake that the result may ask for.
    pub allowed_cmake: Option<Version>,
    /// The differences that the maintainer accepts, as the comparison words them.
    pub accepted: &'p [String],
    /// Whether a build without CUDA is to keep working with the CMake that it needed before.
    pub keeps_old_cmake: bool,
    /// The build types that have flags, in upper case.
    pub configs: Vec<String>,
    pub policies: PolicyAnswers,
    /// Whether every target can link the runtime as a `CUDA::` target.
    pub all_name_runtime: OnceCell<bool>,
    /// Whether any command has a `-std` among its arguments.
    pub names_a_dialect: OnceCell<bool>,
    /// The project as the model of the build sees it.
    pub original: OnceCell<cumigrate_build::Original>,
    vendored_headers: OnceCell<Option<(cumigrate_model::StepId, String)>>,
    index: index::Index<'p>,
    writes: FxHashMap<&'p str, Vec<(&'p Step, &'p Write)>>,
    reads: FxHashMap<&'p str, Vec<(&'p Step, &'p Read)>>,
}

/// What has been found out about CMake's policies so far.
pub(crate) struct PolicyAnswers {
    /// The project's commands, as the triggers' patterns read them.
    pub commands: OnceCell<Vec<String>>,
    /// Whether each entry of the table touches the project.
    pub answers: Vec<OnceCell<bool>>,
}

/// A pattern from the tables in `rules/`, all of which the tests use. Each is compiled once.
pub(crate) fn pattern(text: &str) -> Rc<Regex> {
    thread_local! {
        static COMPILED: RefCell<FxHashMap<String, Rc<Regex>>> = RefCell::default();
    }
    let compile = || Rc::new(Regex::new(text).expect("the tables hold valid patterns"));
    COMPILED.with_borrow_mut(|compiled| {
        Rc::clone(compiled.entry(text.to_owned()).or_insert_with(compile))
    })
}

fn enables_cuda(project: &Project, step: &Step) -> bool {
    let may_be_cuda = |language: &Value| {
        let texts = || language.texts(step.when, &project.logic).unwrap_or_default();
        language.outline().contains("CUDA") && texts().iter().any(|(_, text)| text == "CUDA")
    };
    let languages = step.items_from(usize::from(project.name(step) == "project"));
    languages.iter().any(|item| may_be_cuda(&item.value))
}

impl<'p> Facts<'p> {
    pub fn of(project: &'p Project, tree: &'p dyn Tree) -> Self {
        Self::gather(project, tree, project.legacy_module().unwrap_or_default())
    }

    pub fn gather(project: &'p Project, tree: &'p dyn Tree, module: Module) -> Self {
        let enables = |step: &&Step| enables_cuda(project, step);
        let targets = Targets::of(project);
        let mut facts = Self {
            project,
            logic: &project.logic,
            index: index::Index::new(project, &targets),
            targets,
            module,
            code: Code::new(tree, &project[project.top()].source),
            sites: Vec::new(),
            modern: project.steps_named(&["project", "enable_language"]).filter(enables).collect(),
            native: Vec::new(),
            has_unseen_parent: false,
            keeps_module: false,
            style: Style::default(),
            allowed_cmake: None,
            accepted: &[],
            keeps_old_cmake: false,
            configs: Vec::new(),
            policies: PolicyAnswers {
                commands: OnceCell::new(),
                answers: vec![OnceCell::new(); policies().len()],
            },
            all_name_runtime: OnceCell::new(),
            names_a_dialect: OnceCell::new(),
            original: OnceCell::new(),
            vendored_headers: OnceCell::new(),
            writes: FxHashMap::default(),
            reads: FxHashMap::default(),
        };
        for step in project.script_steps() {
            for write in &step.writes {
                facts.writes.entry(&write.name).or_default().push((step, write));
            }
            for read in &step.reads {
                facts.reads.entry(&read.name).or_default().push((step, read));
            }
        }
        facts.configs = facts.find_configs();
        facts.sites = calls::sites(&facts);
        facts.index.add_sites(project, &facts.sites);
        if !facts.modern.is_empty() {
            facts.native = facts.find_native();
        }
        facts
    }

    pub fn briefed(self, brief: &'p Brief) -> Self {
        let (style, allowed_cmake) = (brief.manner.style, brief.options.cmake_minimum);
        let is_too_old = allowed_cmake.is_some_and(|allowed| allowed < self.base_cmake());
        let keeps_old_cmake = style == Style::Compatible || is_too_old;
        Self { style, allowed_cmake, accepted: &brief.accepted, keeps_old_cmake, ..self }
    }

    /// The facts of the same project in other words.
    pub fn for_restated<'r>(&self, project: &'r Project, tree: &'r dyn Tree) -> Facts<'r> {
        let Self { has_unseen_parent, style, allowed_cmake, keeps_old_cmake, .. } = *self;
        Facts {
            has_unseen_parent,
            style,
            allowed_cmake,
            keeps_old_cmake,
            ..Facts::gather(project, tree, self.module)
        }
    }

    /// The facts of a step in which only some calls move.
    pub fn for_step(mut self, moves: impl Fn(&CallSite) -> bool) -> Self {
        self.sites.retain(moves);
        self.index = index::Index::new(self.project, &self.targets);
        self.index.add_sites(self.project, &self.sites);
        Self { keeps_module: true, ..self }
    }

    /// The CMake that any result needs.
    pub fn base_cmake(&self) -> Version {
        if self.runs_nvcc() { (3, 18) } else { (3, 17) }
    }

    fn find_configs(&self) -> Vec<String> {
        let settings = ["CMAKE_BUILD_TYPE", "CMAKE_CONFIGURATION_TYPES"];
        let mentions =
            self.project.steps().iter().filter(|step| {
                step.items.iter().any(|item| settings.iter().any(|name| item.is(name)))
            });
        let named = mentions
            .flat_map(|step| &step.items)
            .map(|item| item.value.outline().to_ascii_uppercase())
            .join(";");
        let is_named = |config: &&str| named.split([';', ' ']).contains(config);
        // Flags that nothing reads, and that are no mere copy, can only be meant for a build type.
        let own = self.writes.keys().filter_map(|name| {
            let config =
                name.strip_prefix("CUDA_NVCC_FLAGS_").or(name.strip_prefix("CMAKE_CXX_FLAGS_"))?;
            let is_copy = |(step, _): &(&Step, _)| {
                let written = self.project[step.site].arguments.iter().skip(1).exactly_one();
                written.is_ok_and(|it| step.reads.iter().any(|read| read.place.span == it.content))
                    && step.reads.iter().all(|read| read.name.contains("_FLAGS"))
            };
            let is_unread = self.real_reads(name).next().is_none()
                && !self.writes(name).iter().all(is_copy)
                && config.chars().all(|c| c.is_ascii_uppercase())
                && config != "INIT";
            (is_unread || is_named(&config)).then_some(config)
        });
        STANDARD_CONFIGS.into_iter().chain(own.sorted()).unique().map(str::to_owned).collect()
    }

    pub fn writes(&self, name: &str) -> &[(&'p Step, &'p Write)] {
        self.writes.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_written(&self, name: &str) -> bool {
        self.writes.contains_key(name)
    }

    /// Whether the project overwrites the variable's cache entry.
    pub fn is_forced(&self, name: &str) -> bool {
        self.writes(name).iter().any(|(_, write)| write.destination == Destination::CacheForced)
    }

    pub fn reads(&self, name: &str) -> &[(&'p Step, &'p Read)] {
        self.reads.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn written_names(&self) -> impl Iterator<Item = &'p str> {
        self.writes.keys().copied().sorted()
    }

    /// The steps that write `CUDA_NVCC_FLAGS`, for any build type.
    pub fn flag_writes(&self) -> impl Iterator<Item = &'p Step> {
        let names = self.written_names().filter(|name| name.starts_with("CUDA_NVCC_FLAGS"));
        names.flat_map(|name| self.writes(name)).map(|(step, _)| *step)
    }

    /// The result of that name, if loading the project's module sets it.
    pub fn result_named(&self, name: &str) -> Option<&'static Output> {
        inventory::outputs().get(name).filter(|it| it.module.covers(self.module) && !it.own_lookup)
    }

    /// The reads of a variable, apart from those that only build on it or tidy the cache.
    pub fn real_reads(&self, name: &str) -> impl Iterator<Item = (&'p Step, &'p Read)> {
        self.reads(name).iter().copied().filter(|(step, read)| {
            self.project.name(step) != "mark_as_advanced" && !step.writes_to(&read.name)
        })
    }

    /// Whether C is among the project's languages, as it is by default.
    pub fn enables_c(&self) -> bool {
        let mut declarations = self.project.steps_named(&["project", "enable_language"]).peekable();
        declarations.peek().is_none() || declarations.any(|step| step.has("C") || !step.has("CXX"))
    }

    /// The written call that a step is a visit to.
    pub fn site_of(&self, step: &Step) -> Option<&CallSite<'p>> {
        self.index.sites.get(&step.site).map(|&position| &self.sites[position])
    }

    /// The calls that run nvcc in or below a directory.
    pub fn compiling_below(&self, directory: DirectoryId) -> impl Iterator<Item = &CallSite<'p>> {
        let positions = self.index.sites_below.get(&directory).into_iter().flatten();
        positions.map(|&position| &self.sites[position]).filter(|site| site.compiles())
    }

    /// The calls that run nvcc.
    pub fn compiling(&self) -> impl Iterator<Item = &CallSite<'p>> {
        self.sites.iter().filter(|site| site.compiles())
    }

    pub fn runs_nvcc(&self) -> bool {
        self.compiling().next().is_some()
    }

    /// The calls of `cuda_add_library` and `cuda_add_executable`.
    pub fn target_sites(&self) -> impl Iterator<Item = &CallSite<'p>> {
        self.sites.iter().filter(|site| site.role.makes_target())
    }

    pub fn compile_calls(&self) -> impl Iterator<Item = &Call<'p>> {
        self.compiling().flat_map(|site| &site.calls)
    }

    pub fn compile_steps(&self) -> impl Iterator<Item = &'p Step> {
        self.compile_calls().map(|call| call.step)
    }

    /// Whether the project offers the variable to its builders, as an option or a described entry.
    pub fn declares(&self, name: &str) -> bool {
        self.writes(name).iter().any(|(step, write)| {
            let described = self.project.name(step) != "set"
                || step.items.last().is_some_and(|text| !text.value.is_empty());
            write.destination == Destination::CacheDefault && described
        })
    }

    /// Whether the project's instructions pass the variable, or a project around it does, or its
    /// own code looks at what came from outside.
    pub fn is_handed_in(&self, name: &str) -> bool {
        let looks_outside = |(step, read): (&Step, &Read)| {
            self.project.name(step) != "message"
                && read.value.symbols().contains(&Symbol::Outside(name.into()))
        };
        let habits = ["CUDA_TOOLKIT_ROOT_DIR", "CUDA_HOST_COMPILER", "CUDA_NVCC_FLAGS"];
        self.style == Style::Compatible && self.module == Module::Stock && habits.contains(&name)
            || self.code.passes(name)
            || self.code.is_passed_from_above(name)
            || name == "CUDA_NVCC_FLAGS"
                && (self.has_unseen_parent || self.real_reads(name).any(looks_outside))
    }

    /// Whether builders are meant to pass the variable, so that its name has to keep working.
    pub fn is_builders(&self, name: &str) -> bool {
        self.declares(name) || self.is_handed_in(name)
    }

    /// Whether a symbol stands for a variable that is simply not set on this path.
    pub fn is_unset(&self, symbol: &Symbol) -> bool {
        let Symbol::Outside(name) = symbol else {
            return false;
        };
        let known = self.index.unset.borrow().get(&**name).copied();
        known.unwrap_or_else(|| {
            let is_unset = self.has_no_outside_value(name);
            self.index.unset.borrow_mut().insert(name.to_string(), is_unset);
            is_unset
        })
    }

    fn has_no_outside_value(&self, name: &str) -> bool {
        if name.starts_with("CUDA_NVCC_FLAGS")
            || inventory::inputs().get(name).is_some_and(|input| input.default.is_none())
        {
            return !self.is_handed_in(name);
        }
        let tested = |(step, read): &(&Step, &Read)| {
            read.form == ReadForm::Bare && self.project.name(step).ends_with("if")
        };
        !name.starts_with("CMAKE_")
            && !inventory::inputs().contains_key(name)
            && self.is_written(name)
            && !self.declares(name)
            && !self.project.may_be_set_unseen(name)
            && !self.reads(name).iter().any(tested)
    }

    /// The value without variables that are not set.
    pub fn settled(&self, value: &Value) -> Value {
        let mut value = value.clone();
        value
            .pieces
            .retain(|piece| !piece.content.symbol().is_some_and(|symbol| self.is_unset(symbol)));
        value
    }

    pub fn value_at(&self, name: &str, step: &Step) -> Value {
        self.settled(&self.project.value_at(name, step))
    }

    /// Where one of FindCUDA's switches is on at a step, as that step sees it.
    pub fn switch(&self, name: &str, default: bool, step: &Step) -> Condition {
        let mut value = self.project.value_at(name, step);
        if !self.is_builders(name) {
            let own = value.pieces.into_iter().flat_map(|piece| {
                let settled = match piece.content.symbol() {
                    Some(symbol) if symbol.is_outside(name) => {
                        Value::from(if default { "ON" } else { "OFF" })
                    }
                    Some(Symbol::Cache { name: own, default }) if **own == *name => default.clone(),
                    _ => return vec![piece].into(),
                };
                settled.only_when(piece.when, self.logic).pieces
            });
            value = Value { pieces: own.collect() };
        }
        // A call that compiles can only work where the toolkit was found.
        let found = self.logic.and(step.when, self.project.toolkit_found());
        let context =
            if step.role().is_some() && found != Condition::NEVER { found } else { step.when };
        self.logic.given(self.project.truth(&value, step.when), context)
    }

    /// Whether the value, unknown as it may be, holds no `;`.
    pub fn is_never_a_list(value: &Value) -> bool {
        value.pieces.iter().all(|piece| match piece.content.symbol() {
            Some(Symbol::Outside(name)) if pattern(&CONVENTIONS.command_line).is_match(name) => {
                true
            }
            Some(symbol) => Self::is_single_word(symbol),
            None => !piece.content.separates(),
        })
    }

    pub fn is_single_word(symbol: &Symbol) -> bool {
        match symbol {
            Symbol::Outside(name) | Symbol::Environment(name) | Symbol::Cache { name, .. } => {
                pattern(&CONVENTIONS.single_word).is_match(name)
            }
            Symbol::Toolkit { .. } => true,
            _ => false,
        }
    }

    /// A name that no script of the project uses.
    pub fn unused_name(&self, wish: &str) -> String {
        let is_used = |name: &String| self.index.words(self.project).contains(name.as_bytes());
        let prefix = if wish.starts_with(char::is_uppercase) { "GPU" } else { "gpu" };
        let numbered = (2..).map(|number| format!("{wish}_{number}"));
        let mut names = [wish.to_owned(), format!("{prefix}_{wish}")].into_iter().chain(numbered);
        names.find(|name| !is_used(name)).unwrap_or_default()
    }
}
