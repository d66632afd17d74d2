//! What loading FindCUDA and calling its commands does to a project's variables.

use std::path::Path;

use super::Walker;
use super::projects::cxx_flags_variables;
use crate::places::{FileId, StepId};
use crate::project::Project;
use crate::trace::{Destination, FileKind, Load, Meaning};
use crate::values::value::{Item, Symbol, Value};
use crate::variables::CACHE;
use cumigrate_rules::inventory::{self, Module, Role};
use cumigrate_rules::toolkits::Release;
use cumigrate_syntax::Script;

/// Where `cuda_include_directories` collects its folders.
const NVCC_FOLDERS: &str = "CUDA_NVCC_INCLUDE_DIRS_USER";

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
    if !outline.contains("_FLAGS") || outline.starts_with('?') {
        return Vec::new();
    }
    let names = inventory::inputs().keys().cloned().chain(cxx_flags_variables());
    names.filter(|name| crate::values::value::fits(outline, name)).collect()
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
        self.unset_found_elsewhere();
        for name in inventory::commands().keys() {
            self.undefine(name);
        }
        self.set_results(step, module, required);
        if let Some(release) = self.toolkit {
            self.set_version(step, release);
        }
        self.declare_inputs();
    }

    /// Where no load has run, CUDA has not been found.
    fn unset_found_elsewhere(&mut self) {
        let Project { variables, logic, .. } = &mut self.project;
        let decided = variables.binding("CUDA_FOUND", variables.now(self.at.scope)).decided;
        variables.write((self.at.scope, "CUDA_FOUND"), None, logic.not(decided), None, logic);
    }

    fn set_results(&mut self, step: StepId, module: Module, required: bool) {
        for (name, output) in inventory::outputs() {
            if !output.module.covers(module) || output.own_lookup {
                continue;
            }
            let certain = required && name == "CUDA_FOUND";
            let value = Value::from(Symbol::Toolkit { name: name.as_str().into(), certain });
            if !output.cached {
                self.assign_quietly(name, Some(&value), Some(step));
            } else if module == Module::HomeGrown {
                let Project { variables, logic, .. } = &mut self.project;
                variables.write((CACHE, name), Some(&value), self.when, Some(step), logic);
            } else {
                self.declare_entry(name, &value, Some(step));
            }
        }
    }

    fn set_version(&mut self, step: StepId, release @ Release(major, minor): Release) {
        let parts = [
            ("CUDA_VERSION", release.to_string()),
            ("CUDA_VERSION_STRING", release.to_string()),
            ("CUDA_VERSION_MAJOR", major.to_string()),
            ("CUDA_VERSION_MINOR", minor.to_string()),
        ];
        for (name, text) in parts {
            self.assign_quietly(name, Some(&text.as_str().into()), Some(step));
        }
    }

    fn declare_inputs(&mut self) {
        self.assign_quietly(NVCC_FOLDERS, Some(&Value::default()), None);
        for (name, input) in inventory::inputs() {
            if input.module == Module::Stock && self.surroundings.is_none() {
                self.declare_entry(name, &Symbol::Outside(name.as_str().into()).into(), None);
            }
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
                list.push(Item::always(Symbol::Generated(step).into()));
                self.assign_list(step, first, &list);
            }
            Role::IncludeDirectories => {
                let value = self.binding(NVCC_FOLDERS).value.with_elements(&items, self.logic());
                self.assign_quietly(NVCC_FOLDERS, Some(&value), Some(step));
            }
            Role::SelectArchitectures => {
                let flags = self.selected_flags(step, &name, rest);
                self.assign(step, first, Destination::Scope, Some(&flags));
                let readable = format!("{name}_readable");
                self.assign_quietly(&readable, Some(&Value::computed(step, &readable)), Some(step));
            }
            Role::DetectGpus | Role::NameDeviceLink => {
                self.assign_unknown(step, first, Destination::Scope);
            }
            _ => {}
        }
    }

    /// The flags that `cuda_select_nvcc_arch_flags` gives; where they are unknown, their shape.
    fn selected_flags(&self, step: StepId, name: &str, words: &[Item]) -> Value {
        let words = Value::from_items(words, self.logic()).text();
        if let Some(gpus) = words.and_then(|words| cumigrate_rules::gpus::select(&words)) {
            let flags = gpus.into_iter().map(|gpu| format!("-gencode;{}", gpu.gencode()));
            return flags.collect::<Vec<_>>().join(";").as_str().into();
        }
        let number = Value::computed(step, name);
        let parts = ["-gencode;arch=compute_".into(), number.clone(), ",code=sm_".into(), number];
        Value { pieces: parts.into_iter().flat_map(|part| part.pieces).collect() }
    }
}
