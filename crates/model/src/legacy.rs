//! Which names in a project are FindCUDA's, and not the project's own.

use std::collections::BTreeMap;

use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Module, Output};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::places::{Place, Site};
use crate::project::Project;
use crate::targets::Targets;
use crate::trace::{FileKind, Meaning, Read, ReadForm, Step, Write};

/// One way in which a project depends on FindCUDA.
#[derive(Clone, Copy)]
pub enum Use<'p> {
    /// A load, or a call of one of its commands.
    Command(&'p Step),
    /// One of its commands in code that can never run.
    Unreachable(Site),
    Write(&'p Step, &'p Write),
    Read(&'p Step, &'p Read),
    SourceProperty(&'p Step),
}

impl Project {
    /// The module that the project relies on, whether or not it loads it itself.
    pub fn legacy_module(&self) -> Option<Module> {
        self.steps().iter().find_map(|step| match step.meaning {
            Meaning::Load(load) => Some(load.module.unwrap_or(Module::Stock)),
            Meaning::Legacy(inventory::Role::WrapCuda) => Some(Module::HomeGrown),
            Meaning::Legacy(_) | Meaning::LoadHelpers | Meaning::Computed => Some(Module::Stock),
            _ => None,
        })
    }

    /// The finds of PyTorch. It loads FindCUDA with the shared runtime, enables the language, and
    /// gives both its flags and architectures.
    pub fn torch_finds(&self) -> Vec<&Step> {
        let is_torch = |it: &&Step| it.word(0).is_some_and(|it| CONVENTIONS.pytorch.is_match(&it));
        // A walk asks before it has seen the later scripts, so those do not count.
        let is_for_lua = |find: &&Step| {
            let files = self
                .steps()
                .iter()
                .take_while(|it| it.id <= find.id)
                .map(|step| step.site.file)
                .unique();
            let mut texts = files.map(|file| String::from_utf8_lossy(&self[file].bytes));
            texts.any(|text| CONVENTIONS.lua_torch.is_match(&text))
        };
        let finds: Vec<_> = self.steps_named(&["find_package"]).filter(is_torch).collect();
        if finds.first().is_some_and(is_for_lua) { Vec::new() } else { finds }
    }

    /// Every use outside vendored modules, in the order of the walk.
    pub fn legacy_uses(&self) -> Vec<Use<'_>> {
        let mut uses = self.unreachable_commands();
        let Some(module) = self.legacy_module() else {
            return uses;
        };
        let names = Names::of(self, module);
        for step in self.script_steps() {
            if !matches!(step.meaning, Meaning::Ordinary | Meaning::OwnFunction | Meaning::OwnMacro)
            {
                uses.push(Use::Command(step));
            }
            let writes = step.writes.iter().filter(|write| names.steers_module(write));
            uses.extend(writes.map(|write| Use::Write(step, write)));
            let reads = step.reads.iter().filter(|read| names.relies_on_module(read));
            uses.extend(reads.map(|read| Use::Read(step, read)));
        }
        let properties = Targets::of(self).properties;
        let formats = properties
            .iter()
            .filter(|property| property.name.is(inventory::SOURCE_FORMAT_PROPERTY));
        uses.extend(formats.map(|property| Use::SourceProperty(property.step)));
        uses
    }

    fn unreachable_commands(&self) -> Vec<Use<'_>> {
        let own: Vec<String> = self
            .steps_named(&["function", "macro"])
            .filter_map(|definition| Some(definition.word(0)?.to_ascii_lowercase()))
            .collect();
        let scripts = self.file_ids().filter(|&file| self[file].kind == FileKind::Script);
        let sites = scripts.flat_map(|file| {
            (0..self[file].script.commands.len()).map(move |command| Site { file, command })
        });
        let is_legacy = |site: &Site| {
            inventory::commands().contains_key(&self[*site].name)
                && !own.contains(&self[*site].name)
        };
        sites
            .filter(is_legacy)
            .filter(|site| !self.visits.contains_key(site))
            .map(Use::Unreachable)
            .collect()
    }

    /// The uses by the bytes they stand at, each written one once.
    pub fn legacy_places(&self) -> BTreeMap<Place, Use<'_>> {
        let mut places = BTreeMap::new();
        for used in self.legacy_uses() {
            let within = |site: Site, span| Place { file: site.file, span };
            let place = match used {
                Use::Command(&Step { site, .. }) | Use::Unreachable(site) => {
                    within(site, self[site].name_span)
                }
                Use::SourceProperty(step) => self.place(step.site),
                Use::Write(step, write) => {
                    within(step.site, write.spelled.unwrap_or(self[step.site].span))
                }
                // `set(x ${x} …)` is one use of `x`.
                Use::Read(step, read)
                    if step.writes_to(&read.name)
                        && inventory::inputs().contains_key(&*read.name) =>
                {
                    continue;
                }
                Use::Read(_, read) => read.place,
            };
            places.entry(place).or_insert(used);
        }
        places
    }
}

/// Tells a module's variables from the project's own of the same name.
struct Names<'p> {
    module: Module,
    /// Whether the project leaves loading the module to another.
    is_open: bool,
    /// The variables that are read other than to build on them.
    read: FxHashSet<&'p str>,
    written: FxHashSet<&'p str>,
}

impl<'p> Names<'p> {
    fn of(project: &'p Project, module: Module) -> Self {
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        for step in project.steps() {
            read.extend(step.reads.iter().map(|it| &*it.name).filter(|name| !step.writes_to(name)));
            written.extend(step.writes.iter().map(|write| &*write.name));
        }
        Self { module, is_open: project.loads().next().is_none(), read, written }
    }

    fn is_input(&self, name: &str) -> bool {
        inventory::inputs().get(name).is_some_and(|input| input.module.covers(self.module))
    }

    fn output(&self, name: &str) -> Option<&'static Output> {
        inventory::outputs().get(name).filter(|output| output.module.covers(self.module))
    }

    fn steers_module(&self, write: &Write) -> bool {
        let name = &*write.name;
        let is_for_own_build_type =
            name.starts_with("CUDA_NVCC_FLAGS_") && !self.read.contains(name);
        self.is_input(name)
            || is_for_own_build_type
            || self.output(name).is_some_and(|output| output.steers)
    }

    fn relies_on_module(&self, read: &Read) -> bool {
        self.is_input(&read.name) && read.form != ReadForm::Parameter
            || self.sees_result(read)
            || read.name.ends_with(inventory::SEPARABLE_OBJECTS_SUFFIX)
    }

    fn sees_result(&self, read: &Read) -> bool {
        let name = &*read.name;
        let Some(output) = self.output(name) else { return false };
        // Cached results show from the second configure on, even above the find.
        let comes_from_outside =
            self.is_open || output.cached && !(output.own_lookup && self.written.contains(name));
        read.value.symbols().any(|symbol| {
            symbol.toolkit_name() == Some(name) || comes_from_outside && symbol.is_outside(name)
        })
    }
}
