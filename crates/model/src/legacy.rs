//! Which names in a project are FindCUDA's, and not the project's own.

use std::collections::BTreeMap;

use cumigrate_rules::inventory::{self, Module};
use rustc_hash::FxHashSet;

use crate::project::Project;
use crate::targets::Targets;
use crate::trace::{FileKind, Meaning, Place, Read, Site, Step, Write};
use crate::value::Symbol;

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

    /// Every use outside vendored modules, in the order of the walk.
    pub fn legacy_uses(&self) -> Vec<Use<'_>> {
        let mut uses = self.unreachable_commands();
        let Some(module) = self.legacy_module() else {
            return uses;
        };
        let is_open = self.loads().next().is_none();
        let is_input = |name: &str| {
            inventory::inputs().get(name).is_some_and(|input| input.module.covers(module))
        };
        let is_rewritten =
            |step: &Step, read: &Read| step.writes.iter().any(|it| it.name == read.name);
        let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
        for step in self.steps() {
            read.extend(step.reads.iter().filter(|it| !is_rewritten(step, it)).map(|it| &*it.name));
            written.extend(step.writes.iter().map(|write| &*write.name));
        }
        let is_for_own_build_type =
            |name: &str| name.starts_with("CUDA_NVCC_FLAGS_") && !read.contains(name);
        let is_written = |name: &str| written.contains(name);
        let output = |name: &str| {
            inventory::outputs().get(name).filter(|output| output.module.covers(module))
        };
        for step in self.steps().iter().filter(|step| self[step.site.file].kind == FileKind::Script)
        {
            if !matches!(step.meaning, Meaning::Ordinary | Meaning::OwnFunction | Meaning::OwnMacro)
            {
                uses.push(Use::Command(step));
            }
            let writes = step.writes.iter().filter(|write| {
                is_input(&write.name)
                    || is_for_own_build_type(&write.name)
                    || output(&write.name).is_some_and(|output| output.steers)
            });
            uses.extend(writes.map(|write| Use::Write(step, write)));
            let reads = step.reads.iter().filter(|read| {
                let is_modules = |symbol: &Symbol| match symbol {
                    Symbol::Toolkit { name, .. } => *name == read.name,
                    // Cached results show from the second configure on, even above the find.
                    Symbol::Outside(name) if *name == read.name => {
                        output(name).is_some_and(|output| {
                            is_open || output.cached && !(output.own_lookup && is_written(name))
                        })
                    }
                    _ => false,
                };
                is_input(&read.name) && read.form != crate::ReadForm::Parameter
                    || output(&read.name).is_some() && read.value.symbols().any(is_modules)
                    || read.name.ends_with(inventory::SEPARABLE_OBJECTS_SUFFIX)
            });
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
                    if step.writes.iter().any(|write| write.name == read.name)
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
