//! Removes or renames the variables with which a project steered FindCUDA.

use bstr::ByteSlice;
use cumigrate_model::{Condition, Content, Destination, Meaning, Read, Site, Step};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::inventory::{self, Module};
use cumigrate_syntax::Span;
use itertools::Itertools;

use crate::checks::hazards::is_gpu_selection;
use crate::edit::Rank;
use crate::facts::{Facts, pattern};
use crate::given::settings::{STATIC_RUNTIME, Switch, TOOLKIT_ROOT, initial_flags, is_overridden};
use crate::plan::{Plan, Planned, Stops};

pub(crate) fn rename(facts: &Facts, plan: &mut Plan, old: &str, new: &str) -> Planned {
    if facts.keeps_module {
        return Ok(());
    }
    let writes =
        facts.writes(old).iter().map(|(step, write)| (*step, step.site.file, write.spelled));
    let reads = facts.reads(old).iter().map(|(step, read)| (*step, read.place.file, read.spelled));
    let is_hiding = |step: &Step| facts.project.name(step) == "mark_as_advanced";
    for (step, file, spelled) in writes.chain(reads) {
        match spelled {
            Some(span) => plan.editor.replace(file, span, new),
            None if is_hiding(step) => {}
            None => rename_computed(facts, plan, step, old, new)?,
        }
    }
    Ok(())
}

/// A computed name is spelled somewhere: as the argument of a call, or the start of a longer name.
fn rename_computed(facts: &Facts, plan: &mut Plan, step: &Step, old: &str, new: &str) -> Planned {
    let values = step.arguments.iter().chain(step.reads.iter().map(|read| &read.value));
    let pieces = values
        .flat_map(|value| &value.pieces)
        .filter(|piece| matches!(&piece.content, Content::Text(text) if **text == *old));
    let places = pieces.filter_map(|piece| piece.origin).collect_vec();
    let stems = old.rsplit_once('_').zip(new.rsplit_once('_')).filter(|(old, new)| old.1 == new.1);
    if let Some(((old, _), (new, _))) = stems {
        let stem = format!("{old}_${{");
        for Site { file, command } in facts.project.ancestry(step).map(|outer| outer.site) {
            let span = facts.project[Site { file, command }].span;
            let starts = facts.project[file].bytes[span.range()].find_iter(&stem);
            let starts = starts.map(|offset| span.start + offset).collect_vec();
            for &start in &starts {
                plan.editor.replace(file, Span::new(start, start + old.len()), new);
            }
            if !starts.is_empty() {
                return Ok(());
            }
        }
    }
    if places.is_empty() {
        return facts.refuse(
            step.site,
            format!("the name `{old}` is computed here"),
            "computed-setting",
        );
    }
    for place in places {
        plan.editor.replace(place.file, place.span, new);
    }
    Ok(())
}

/// Removes a setting whose meaning now stands in the code, unless the project reads it too.
pub(crate) fn retire(facts: &Facts, plan: &mut Plan, name: &str) {
    let runs_findcuda = |find: &Step| {
        find.word(0).is_some_and(|package| pattern(&CONVENTIONS.runs_findcuda).is_match(&package))
    };
    let is_for_packages = name == STATIC_RUNTIME.name
        && facts.project.steps_named(&["find_package"]).any(runs_findcuda);
    if facts.keeps_module || facts.real_reads(name).next().is_some() || is_for_packages {
        return;
    }
    let removable = ["set", "unset", "option", "list", "string"];
    for (step, write) in facts.writes(name) {
        if write.spelled.is_some() && removable.contains(&facts.project.name(step)) {
            plan.editor.remove_command(step.site);
        }
        if write.destination == Destination::CacheDefault
            && !is_overridden(facts, step)
            && inventory::inputs().get(name).is_some_and(|input| !input.inert)
        {
            plan.note(
                facts,
                step.site,
                format!("{name} is no longer a cache entry: the value given here always applies"),
            );
        }
    }
    stop_hiding(facts, plan, name);
}

/// Takes a cache entry that is gone out of `mark_as_advanced`.
pub(crate) fn stop_hiding(facts: &Facts, plan: &mut Plan, name: &str) {
    for (step, read) in
        facts.reads(name).iter().filter(|(step, _)| facts.project.name(step) == "mark_as_advanced")
    {
        let arguments = &facts.project[step.site].arguments;
        arguments
            .iter()
            .positions(|argument| argument.content == read.place.span)
            .for_each(|at| plan.editor.remove_argument(step.site, at));
        let is_keyword =
            |&at: &usize| matches!(plan.editor.argument(step.site, at).as_str(), "CLEAR" | "FORCE");
        if plan.editor.remaining_arguments(step.site).iter().all(is_keyword) {
            plan.editor.remove_command(step.site);
        }
    }
}

impl Switch {
    /// Keeps the variable as the project's own, and returns the `if` expression for it.
    pub fn keep(&self, facts: &Facts, plan: &mut Plan) -> Planned<String> {
        let loads = facts.project.loads().filter(|_| self.name == STATIC_RUNTIME.name);
        let readers = facts.compile_steps().chain(loads);
        let mut name = self.name.to_owned();
        if facts.keeps_module {
            return Ok(name);
        }
        if !facts.is_builders(self.name) {
            name = facts.unused_name(&self.name.replacen("CUDA", "NVCC", 1).replace("_CUDA_", "_"));
            rename(facts, plan, self.name, &name)?;
        }
        let has_default = facts.writes(self.name).iter().any(|(step, write)| {
            write.destination == Destination::CacheDefault && !is_overridden(facts, step)
        });
        if !self.default || facts.declares(self.name) && has_default {
            return Ok(name);
        }
        let writes = facts.writes(self.name).iter().map(|(step, _)| *step).collect_vec();
        let anchor = facts.anchor(&writes.iter().copied().chain(readers).collect_vec());
        // A plain default would hide a cache entry.
        let may_default = !facts.is_builders(self.name) && !facts.is_forced(self.name);
        match anchor.filter(|_| may_default) {
            Some(anchor) if writes.iter().any(|write| write.id == anchor.id) => {}
            Some(anchor) => plan.editor.insert_before(
                anchor.site,
                Rank::Toolkit,
                vec![format!("set({name} ON)")],
            ),
            None => return Ok(format!("{name} OR NOT DEFINED {name}")),
        }
        Ok(name)
    }
}

fn remove_overridden_defaults(facts: &Facts, plan: &mut Plan) -> Planned {
    if facts.module != Module::Stock {
        return Ok(());
    }
    let stock = inventory::inputs().iter().filter(|(_, input)| input.module == Module::Stock);
    for name in stock.map(|(name, _)| name.as_str()).chain([TOOLKIT_ROOT]) {
        for (step, write) in facts.writes(name) {
            if write.destination == Destination::CacheDefault && is_overridden(facts, step) {
                remove_write(facts, plan, step, name)?;
                let message = format!(
                    "this default for {name} never applied, as FindCUDA had made the entry, and \
                     is removed"
                );
                plan.note(facts, step.site, message);
            }
        }
    }
    Ok(())
}

/// Removes the command that sets a variable, unless it sets others in other calls or rounds.
pub(crate) fn remove_write(facts: &Facts, plan: &mut Plan, step: &Step, name: &str) -> Planned {
    let mut writes = facts.project.visits(step.site).flat_map(|visit| &visit.writes);
    if writes.any(|write| *write.name != *name) {
        let message = format!("this sets {name}, which has to go, and other variables too");
        return facts.refuse(step.site, message, "shared-setter");
    }
    plan.editor.remove_command(step.site);
    Ok(())
}

/// Switches that only work at their default, each with that default.
const OBSOLETE: [(&str, bool); 3] = [
    ("CUDA_BUILD_EMULATION", false),
    ("CUDA_HOST_COMPILATION_CPP", true),
    ("CUDA_64_BIT_DEVICE_CODE", true),
];

pub(crate) fn check_obsolete(facts: &Facts) -> Planned {
    let mut stops = Stops::default();
    for (name, default) in OBSOLETE {
        let differs =
            |step: &&Step| facts.switch(name, default, step) == Condition::constant(!default);
        for step in facts.compile_steps().filter(differs) {
            let message = format!("this is built with `{name}` changed, which has no modern form");
            stops.note::<()>(facts.refuse(step.site, message, "obsolete-switch"));
        }
    }
    for (step, _) in facts.writes("CUDA_NVCC_EXECUTABLE") {
        let message = "the project replaces the nvcc that FindCUDA runs";
        stops.note::<()>(facts.refuse(step.site, message, "replaced-nvcc"));
    }
    stops.end()
}

/// Deals with the inputs that have no counterpart.
pub(crate) fn retire_obsolete(facts: &Facts, plan: &mut Plan) -> Planned {
    for (name, _) in OBSOLETE {
        retire(facts, plan, name);
    }
    remove_overridden_defaults(facts, plan)?;
    let inert = inventory::inputs()
        .iter()
        .filter(|(_, input)| input.inert && input.module.covers(facts.module));
    for name in
        inert.map(|(name, _)| name.as_str()).chain(["CUDA_BUILD_CUBIN", "CUDA_TARGET_CPU_ARCH"])
    {
        retire(facts, plan, name);
    }
    for name in initial_flags().filter(|name| facts.real_reads(name).next().is_none()) {
        if let Some((step, _)) = facts.writes(name).first() {
            let message = format!("{name} came too late or was overridden, and is removed");
            plan.note(facts, step.site, message);
        }
        retire(facts, plan, name);
    }
    remove_module_policy(facts, plan);
    Ok(())
}

/// Refuses a project that relies on the module's own variables.
pub(crate) fn check_private(facts: &Facts) -> Planned {
    let (project, private) = (facts.project, inventory::private());
    if facts.module != Module::Stock {
        return Ok(());
    }
    let may_cross = !facts.reads("CMAKE_CROSSCOMPILING").is_empty();
    let of_cross = private.set_by_cross_load.iter().filter(|_| may_cross);
    let of_load = private.set_by_load.iter().chain(of_cross).map(|name| (name, true));
    let names = of_load.chain(private.set_by_commands.iter().map(|name| (name, false)));
    for (name, is_of_load) in names.filter(|(name, _)| !facts.is_written(name)) {
        for (reader, _) in facts.real_reads(name).filter(|(it, _)| project.name(it) != "message") {
            let mut setters = project.steps().iter().filter(|step| match step.meaning {
                Meaning::Load(_) => is_of_load,
                _ => !is_of_load && step.role().is_some(),
            });
            if setters.any(|setter| facts.is_seen_from(setter, reader)) {
                let message = format!("this reads {name}, a private variable of FindCUDA");
                return facts.refuse(reader.site, message, "private-variable");
            }
        }
    }
    for (name, roles) in &private.obeyed {
        if let Some((write, _)) = facts.writes(name).first()
            && !is_gpu_selection(facts, write)
            && project
                .steps_with(roles)
                .any(|call| write.id < call.id && facts.logic.overlap(write.when, call.when))
        {
            let message = format!("this steers FindCUDA through its private variable {name}");
            return facts.refuse(write.site, message, "private-variable");
        }
    }
    Ok(())
}

/// The policy that keeps FindCUDA goes, from a loop over several policies too.
fn remove_module_policy(facts: &Facts, plan: &mut Plan) {
    const POLICY: &str = "CMP0146";
    let project = facts.project;
    let sets_it = |step: &Step| step.has("SET") && step.has(POLICY);
    for step in project.steps_named(&["cmake_policy"]).filter(|step| sets_it(step)) {
        if project.visits(step.site).all(sets_it) {
            plan.editor.remove_command(step.site);
            continue;
        }
        for list in project.steps_named(&["foreach", "set", "list"]) {
            let arguments = plan.editor.arguments(list.site).into_iter();
            for position in arguments.positions(|it| it == POLICY).collect_vec() {
                plan.editor.remove_argument(list.site, position);
            }
        }
    }
}

/// Defines the defaults of FindCUDA's inputs that the project's own code reads.
pub(crate) fn keep_read_defaults<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) {
    for (name, input) in inventory::inputs() {
        let Some(default) = &input.default else { continue };
        let sees_default =
            |(_, read): &(&Step, &Read)| read.value.symbols().any(|symbol| symbol.is_outside(name));
        for (step, read) in facts.real_reads(name).filter(sees_default) {
            let is_renamed =
                read.spelled.is_some_and(|span| plan.editor.text(read.place.file, span) != *name);
            if !is_renamed && facts.project.loads().any(|load| load.id < step.id) {
                let definition = vec![format!("set({name} {default} CACHE STRING \"\")")];
                plan.define_for([step], &definition);
            }
        }
    }
}
