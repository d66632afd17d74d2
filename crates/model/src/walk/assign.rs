//! Commands that set variables and cache entries.

use cumigrate_rules::inventory;
use cumigrate_syntax::Span;

use super::Walker;
use crate::places::StepId;
use crate::project::Project;
use crate::trace::{Destination, Step, Write};
use crate::unseen::Cause;
use crate::values::condition::Condition;
use crate::values::value::{Item, Symbol, Value, fits};
use crate::variables::CACHE;

impl Walker<'_> {
    /// Writes to the variable that `target` names; `None` unsets it.
    pub(super) fn assign(
        &mut self,
        step: StepId,
        target: &Item,
        destination: Destination,
        value: Option<&Value>,
    ) {
        let outer = self.when;
        let Some(names) = target.value.texts(outer, self.logic()) else {
            return self.assign_through_unknown_name(step, target, destination);
        };
        for (when, name) in names {
            self.when = when;
            let value = value.map(|value| self.without_empty_start(&name, value));
            self.store(step, &name, destination, value.as_ref());
            let spelled = self.spelling(step, target.argument, &name);
            let write =
                Write { name: name.into(), destination, spelled, value: value.unwrap_or_default() };
            self.project.steps[step.0].writes.push(write);
        }
        self.when = outer;
    }

    /// Runs `change` for each variable that `target` can name, under the condition of that name.
    pub(super) fn change_named(
        &mut self,
        step: StepId,
        target: &Item,
        change: impl Fn(&mut Self, &str),
    ) {
        let outer = self.when;
        let Some(names) = target.value.texts(outer, self.logic()) else {
            return self.assign_through_unknown_name(step, target, Destination::Scope);
        };
        for (when, name) in names {
            self.when = when;
            change(self, &name);
        }
        self.when = outer;
    }

    pub(super) fn assign_list(&mut self, step: StepId, target: &Item, elements: &[Item]) {
        let list = Value::from_items(elements, self.logic());
        self.assign(step, target, Destination::Scope, Some(&list));
    }

    /// `set(CMAKE_CXX_FLAGS_${type} …)` may set any variable that reaches nvcc and fits the name.
    fn assign_through_unknown_name(
        &mut self,
        step: StepId,
        target: &Item,
        destination: Destination,
    ) {
        let (outer, outline) = (self.when, target.value.outline());
        let settings = super::findcuda::settings_like(&outline);
        // `set(ENV{…})` writes no variable, and a name that is all unknown would fit every one.
        if !outline.starts_with("ENV{") {
            self.note_unseen(step, Cause::ComputedName);
        }
        if destination != Destination::ParentScope && outline.contains(char::is_alphanumeric) {
            let is_own = |name: &str| !name.starts_with("CUDA_") && !name.starts_with("CMAKE_");
            for name in self.names_like(|name| fits(&outline, name) && is_own(name)) {
                self.doubt(step, &name);
            }
        }
        for name in settings {
            self.when = self.logic().and(outer, self.logic().undecided(step));
            let named = Item { value: name.as_str().into(), ..target.clone() };
            self.assign_unknown(step, &named, destination);
        }
        self.when = outer;
    }

    /// `set(x ${x} more)` on a variable of the project's own starts from nothing.
    fn without_empty_start(&self, name: &str, value: &Value) -> Value {
        if value.symbols().any(|symbol| symbol.is_outside(name)) && self.starts_empty(name) {
            return value.without(|symbol| symbol.is_outside(name), self.logic());
        }
        value.clone()
    }

    fn starts_empty(&self, name: &str) -> bool {
        let upper = name.to_ascii_uppercase();
        let comes_from_outside = name.starts_with("CMAKE_") && name != "CMAKE_MODULE_PATH"
            || name.starts_with("CUDA_NVCC_FLAGS")
            || inventory::outputs().contains_key(name)
            || self.tested.contains(name)
            || self.project.may_be_set_unseen(name)
            || self.package_prefixes.iter().any(|prefix| upper.starts_with(prefix));
        !comes_from_outside
    }

    fn store(&mut self, step: StepId, name: &str, destination: Destination, value: Option<&Value>) {
        let Self { project, at, when, .. } = self;
        let (variables, logic) = (&mut project.variables, &project.logic);
        let entry;
        let (scope, value, reached) = match destination {
            Destination::Scope => (Some(at.scope), value, *when),
            Destination::ParentScope => (variables.parent(at.scope), value, *when),
            Destination::CacheForced => (Some(CACHE), value, *when),
            Destination::CacheDefault => {
                let default = value.cloned().unwrap_or_default();
                entry = Value::from(Symbol::Cache { name: name.into(), default });
                let existing = variables.binding(name, variables.now(CACHE)).defined;
                (Some(CACHE), Some(&entry), logic.unless(*when, existing))
            }
        };
        let Some(scope) = scope else { return };
        let old = variables.binding(name, variables.now(scope));
        let is_built_up = old.value.pieces.is_long() && old.decided != Condition::ALWAYS;
        variables.write((scope, name), value, reached, Some(step), logic);
        let hides_entry =
            variables.binding(name, variables.now(at.scope)).defined != Condition::NEVER;
        if scope == CACHE && value.is_some() && hides_entry && at.policies < (3, 21) {
            variables.write((at.scope, name), None, reached, None, logic);
        }
        // Each further read would copy the list, to put the empty start in front of it.
        if is_built_up && self.starts_empty(name) {
            self.project.variables.shut_out_outside((scope, name));
        }
    }

    /// A write that the script does not spell out, such as a function's parameter.
    pub(super) fn assign_quietly(
        &mut self,
        name: &str,
        value: Option<&Value>,
        writer: Option<StepId>,
    ) {
        let Self { project, at, when, .. } = self;
        project.variables.write((at.scope, name), value, *when, writer, &project.logic);
    }

    /// A write for the extent of one construct, outside which no configuration sees it.
    pub(super) fn assign_everywhere(&mut self, name: &str, value: &Value, writer: Option<StepId>) {
        let Project { variables, logic, .. } = &mut self.project;
        variables.write((self.at.scope, name), Some(value), Condition::ALWAYS, writer, logic);
    }

    /// Creates a cache entry of CMake's or FindCUDA's, where there is none yet.
    pub(super) fn declare_entry(&mut self, name: &str, value: &Value, writer: Option<StepId>) {
        let Self { project, when, .. } = self;
        let existing = project.variables.binding(name, project.variables.now(CACHE)).defined;
        let missing = project.logic.unless(*when, existing);
        project.variables.write((CACHE, name), Some(value), missing, writer, &project.logic);
    }

    pub(super) fn assign_unknown(&mut self, step: StepId, target: &Item, destination: Destination) {
        let value = Value::computed(step, &target.value.outline());
        self.assign(step, target, destination, Some(&value));
    }

    pub(super) fn set(&mut self, step: StepId) {
        let items = self.items(step);
        let Some((target, rest)) = items.split_first() else {
            return;
        };
        let cache =
            rest.iter().rposition(|item| item.is("CACHE")).filter(|at| rest.len() - at <= 4);
        let (values, destination) = match (cache, rest.split_last()) {
            (Some(at), _)
                if rest[at..].iter().any(|item| item.is("FORCE") || item.is("INTERNAL")) =>
            {
                (&rest[..at], Destination::CacheForced)
            }
            (Some(at), _) => (&rest[..at], Destination::CacheDefault),
            (None, Some((last, values))) if last.is("PARENT_SCOPE") => {
                (values, Destination::ParentScope)
            }
            _ => (rest, Destination::Scope),
        };
        let value = Value::from_items(values, self.logic());
        self.assign(
            step,
            target,
            destination,
            (cache.is_some() || !values.is_empty()).then_some(&value),
        );
    }

    pub(super) fn unset(&mut self, step: StepId) {
        let destination = match self.project[step].word(1).as_deref() {
            Some("CACHE") => Destination::CacheForced,
            Some("PARENT_SCOPE") => Destination::ParentScope,
            _ => Destination::Scope,
        };
        if let Some(target) = self.items(step).first() {
            self.assign(step, target, destination, None);
        }
    }

    pub(super) fn option(&mut self, step: StepId) {
        let items = self.items(step);
        let Some(target) = items.first() else { return };
        let default = items.get(2).map_or_else(|| "OFF".into(), |item| item.value.clone());
        let name = target.value.outline();
        let outer = self.when;
        if self.at.policies >= (3, 13) {
            let set = self.project.variables.binding(&name, self.project[step].moment).defined;
            self.when = self.logic().unless(outer, set);
        }
        self.assign(step, target, Destination::CacheDefault, Some(&default));
        self.when = outer;
        // The conditions of a dependent option are `if` expressions in a string.
        self.read_conditions(step, 3);
    }

    /// Reads the variables that an argument tests, as `if` would.
    fn read_conditions(&mut self, step: StepId, position: usize) {
        let Some(conditions) = self.project[step].items.get(position).cloned() else { return };
        for word in conditions.value.words(self.when, self.logic()).iter().filter_map(Item::text) {
            self.read_word_of(step, conditions.argument, &word);
        }
    }

    fn read_word_of(&mut self, step: StepId, argument: usize, name: &str) {
        self.read_bare(step, argument, name);
        let project = &mut self.project;
        let Some(read) = project.steps[step.0].reads.last_mut() else {
            return;
        };
        let written = &project.files[read.place.file.0].bytes[read.place.span.range()];
        let mut found =
            written.windows(name.len()).enumerate().filter(|(_, word)| *word == name.as_bytes());
        if let (Some((offset, _)), None) = (found.next(), found.next()) {
            let start = read.place.span.start + offset;
            read.place.span = Span::new(start, start + name.len());
            read.spelled = Some(read.place.span);
        }
    }

    /// Makes the variables unknown that a command computes in a way the model does not follow.
    pub(super) fn opaque_results(&mut self, step: StepId, command: &str) {
        let visit = &self.project[step];
        let keyed = |suffix: &str| -> Vec<usize> {
            let keyword =
                |item: &Item| item.value.known_text().is_some_and(|word| word.ends_with(suffix));
            (1..visit.items.len()).filter(|&at| keyword(&visit.items[at - 1])).collect()
        };
        let last = visit.items.len().saturating_sub(1);
        let (positions, destination) = match command {
            "find_library" | "find_path" | "find_program" | "find_file" => {
                (vec![0], Destination::CacheDefault)
            }
            "math" => (vec![1], Destination::Scope),
            "execute_process" | "exec_program" => (keyed("_VARIABLE"), Destination::Scope),
            "try_compile" => ([vec![0], keyed("_VARIABLE")].concat(), Destination::Scope),
            "try_run" => ([vec![0, 1], keyed("_VARIABLE")].concat(), Destination::Scope),
            "cmake_path" => (path_results(visit), Destination::Scope),
            "add_feature_info" => return self.read_conditions(step, 1),
            "mark_as_advanced" => return self.read_all_bare(step, 0),
            "find_package_handle_standard_args" => return self.read_all_bare(step, 1),
            "get_cmake_property"
            | "get_directory_property"
            | "get_filename_component"
            | "get_property"
            | "get_source_file_property"
            | "get_target_property"
            | "site_name" => (vec![0], Destination::Scope),
            "get_test_property" => (vec![last], Destination::Scope),
            _ if command.starts_with("check_") && command.ends_with("_flag") => {
                (vec![last], Destination::CacheDefault)
            }
            _ => return self.other_command(step, command),
        };
        let items = self.items(step);
        for target in positions.into_iter().filter_map(|position| items.get(position)) {
            self.assign_unknown(step, target, destination);
        }
    }

    fn read_all_bare(&mut self, step: StepId, from: usize) {
        for item in self.items(step).iter().skip(from) {
            if let Some(name) = item.text() {
                self.read_bare(step, item.argument, &name);
            }
        }
    }
}

/// `cmake_path` changes a path in place, or puts an answer into its last argument.
fn path_results(step: &Step) -> Vec<usize> {
    let operation = step.word(0).unwrap_or_default();
    let changes = ["SET", "APPEND", "RE", "NORMAL_PATH", "ABSOLUTE_PATH"];
    let is_change = changes.iter().any(|start| operation.starts_with(start));
    if is_change && !step.has("OUTPUT_VARIABLE") {
        vec![1]
    } else if operation == "CONVERT" {
        vec![3]
    } else {
        vec![step.items.len().saturating_sub(1)]
    }
}
