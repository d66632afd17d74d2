//! What loading FindCUDA and calling its commands does to a project's variables.

use std::path::Path;

use cumigrate_rules::inventory::{self, Module, Role};
use cumigrate_rules::toolkits::Release;
use cumigrate_syntax::Script;

use super::Walker;
use crate::condition::Condition;
use crate::trace::{Destination, FileId, FileKind, Load, Meaning, StepId};
use crate::value::{Symbol, Value};

/// Whether a file is a FindCUDA module, or one of the scripts in the folder beside it.
pub(super) fn is_vendored(path: &Path, script: &Script, bytes: &[u8]) -> bool {
    let named_for_cuda = path.file_name().is_some_and(|name| {
        let name = name.to_string_lossy().to_ascii_lowercase();
        name.contains("cuda") && path.extension().is_some_and(|end| end == "cmake")
    });
    let is_helper = path.parent().is_some_and(|folder| folder.ends_with("FindCUDA"))
        && !path.ends_with("CMakeLists.txt");
    is_helper || named_for_cuda && module_of(script, bytes).is_some()
}

fn module_of(script: &Script, bytes: &[u8]) -> Option<Module> {
    let defines = |name: &str| {
        let definitions = script
            .commands
            .iter()
            .filter(|command| matches!(command.name.as_str(), "macro" | "function"));
        let mut names = definitions.filter_map(|command| command.arguments.first());
        names.any(|first| bytes[first.content.range()].eq_ignore_ascii_case(name.as_bytes()))
    };
    if defines("cuda_wrap_srcs") && defines("cuda_add_library") {
        return Some(Module::Stock);
    }
    defines("wrap_cuda").then_some(Module::HomeGrown)
}

/// The variables that reach nvcc and that a partly unknown name may stand for.
pub(super) fn settings_like(outline: &str) -> Vec<String> {
    let host = super::files::CXX_FLAGS_SUFFIXES.map(|suffix| format!("CMAKE_CXX_FLAGS{suffix}"));
    let names = inventory::inputs().keys().cloned().chain(host);
    names
        .filter(|name| {
            outline.contains("_FLAGS")
                && !outline.starts_with('?')
                && crate::value::fits(outline, name)
        })
        .collect()
}

impl Walker<'_> {
    pub(super) fn load_findcuda(&mut self, step: StepId, vendored: Option<FileId>) {
        let file = vendored.map(|file| &self.project[file]);
        if file.is_some_and(|file| file.path.ends_with("select_compute_arch.cmake")) {
            return self.load_architecture_helpers(step);
        }
        let module = file.map_or(Some(Module::Stock), |file| module_of(&file.script, &file.bytes));
        let required = self.project[step].has("REQUIRED");
        if !matches!(self.project[step].meaning, Meaning::Load(_)) {
            self.project.loads.push(step);
        }
        self.project.steps[step.0].meaning = Meaning::Load(Load { module, vendored, required });
        // A home-grown module's own lines say which options it gives nvcc.
        if let Some(file) = vendored.filter(|_| module != Some(Module::Stock)) {
            self.project.files[file.0].kind = FileKind::Vendored;
            let running =
                self.project.ancestry(&self.project[step]).any(|caller| caller.site.file == file);
            if !running {
                self.nested(step, self.when, |walker| walker.run_file(file));
            }
        }
        let Some(module) = module else { return };
        // Where no load has run, CUDA has not been found.
        let Self { project, at, .. } = self;
        let decided =
            project.variables.binding("CUDA_FOUND", project.variables.now(at.scope)).decided;
        project.variables.write(
            (at.scope, "CUDA_FOUND"),
            None,
            project.logic.not(decided),
            None,
            &project.logic,
        );
        for name in inventory::commands().keys() {
            self.undefine(name);
        }
        for (name, output) in
            inventory::outputs().iter().filter(|(_, output)| output.module.covers(module))
        {
            if output.own_lookup {
                continue;
            }
            let value = Value::from(Symbol::Toolkit {
                name: name.as_str().into(),
                certain: required && name == "CUDA_FOUND",
            });
            if !output.cached {
                self.assign_quietly(name, Some(&value), Some(step));
            } else if module == Module::HomeGrown {
                let Self { project, when, .. } = self;
                project.variables.write(
                    (crate::variables::CACHE, name),
                    Some(&value),
                    *when,
                    Some(step),
                    &project.logic,
                );
            } else {
                self.declare_entry(name, &value, Some(step));
            }
        }
        if let Some(release @ Release(major, minor)) = self.toolkit {
            let parts = [
                ("", release.to_string()),
                ("_STRING", release.to_string()),
                ("_MAJOR", major.to_string()),
                ("_MINOR", minor.to_string()),
            ];
            for (part, text) in parts {
                self.assign_quietly(
                    &format!("CUDA_VERSION{part}"),
                    Some(&text.as_str().into()),
                    Some(step),
                );
            }
        }
        self.assign_quietly("CUDA_NVCC_INCLUDE_DIRS_USER", Some(&Value::default()), None);
        for name in inventory::inputs()
            .iter()
            .filter(|(_, input)| input.module == Module::Stock)
            .map(|(name, _)| name)
        {
            self.declare_entry(name, &Symbol::Outside(name.as_str().into()).into(), None);
        }
    }

    /// The part of FindCUDA that picks architectures can be included alone.
    pub(super) fn load_architecture_helpers(&mut self, step: StepId) {
        let meaning = &mut self.project.steps[step.0].meaning;
        if !matches!(meaning, Meaning::Load(_)) {
            *meaning = Meaning::LoadHelpers;
        }
    }

    pub(super) fn legacy_command(&mut self, step: StepId, role: Role) {
        self.project.steps[step.0].meaning = Meaning::Legacy(role);
        let items = self.items(step);
        if let Some(target) = role.result_position().and_then(|position| items.get(position)) {
            return self.assign(
                step,
                target,
                Destination::Scope,
                Some(&Symbol::Generated(step).into()),
            );
        }
        let Some((first, rest)) = items.split_first() else {
            return;
        };
        let name = first.value.outline();
        match role {
            Role::WrapCuda => {
                let mut list =
                    self.read_bare(step, first.argument, &name).items(self.when, self.logic());
                list.push(crate::Item {
                    value: Symbol::Generated(step).into(),
                    when: Condition::ALWAYS,
                    argument: 0,
                });
                self.assign(
                    step,
                    first,
                    Destination::Scope,
                    Some(&Value::from_items(&list, self.logic())),
                );
            }
            Role::IncludeDirectories => {
                let name = "CUDA_NVCC_INCLUDE_DIRS_USER";
                let known = self.binding(name).value.items(self.when, self.logic());
                let value =
                    Value::from_items(known.iter().chain([first]).chain(rest), self.logic());
                self.assign_quietly(name, Some(&value), Some(step));
            }
            Role::SelectArchitectures => {
                let flags = self.selected_flags(step, &name, rest);
                self.assign(step, first, Destination::Scope, Some(&flags));
                let readable = format!("{name}_readable");
                self.assign_quietly(&readable, Some(&self.computed(step, &readable)), Some(step));
            }
            Role::DetectGpus | Role::NameDeviceLink => {
                self.assign_unknown(step, first, Destination::Scope);
            }
            _ => {}
        }
    }

    /// The flags that `cuda_select_nvcc_arch_flags` gives; where they are unknown, their shape.
    fn selected_flags(&self, step: StepId, name: &str, words: &[crate::Item]) -> Value {
        let words = Value::from_items(words, self.logic()).text();
        if let Some(gpus) = words.and_then(|words| cumigrate_rules::gpus::select(&words)) {
            let flags = gpus.into_iter().map(|gpu| format!("-gencode;{}", gpu.gencode()));
            return flags.collect::<Vec<_>>().join(";").as_str().into();
        }
        let number = self.computed(step, name);
        let parts = ["-gencode;arch=compute_".into(), number.clone(), ",code=sm_".into(), number];
        Value { pieces: parts.map(|part| part.pieces).concat() }
    }
}
