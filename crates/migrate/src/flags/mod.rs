//! Everything that FindCUDA put on nvcc's command line from the project's flags.

mod architectures;
mod beside;
mod build_types;
mod default_list;
mod device_link;
mod dialect;
mod extraction;
mod forms;
mod home_grown;
mod host;
mod in_place;
mod layout;
mod levels;
mod notes;
pub(crate) mod openmp;
mod options;
mod repeats;
pub(crate) mod selection;
mod taken;
mod torch;
mod variables;
mod words;
mod writes;

use std::collections::BTreeSet;

use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;

use crate::facts::{Facts, STANDARD_CONFIGS};
use crate::given;
use crate::given::flags::{is_architecture, sections};
use crate::given::settings::PROPAGATE;
use crate::inputs;
use crate::placer::Placer;
use crate::plan::candidates::Candidate;
use crate::plan::{Plan, Planned};
use extraction::{Extraction, Reach};
use forms::Form;
use options::Options;
use taken::Taken;
use variables::Variable;
use writes::Order;

pub(crate) use device_link::steer_device_link;
pub(crate) use dialect::dialect_follows_build_type;

/// The architectures that have left the flags before the language's place is chosen.
#[derive(Default)]
pub(crate) struct Early(Option<Extraction>);

pub(crate) fn default_architectures<'p>(facts: &Facts<'p>, plan: &mut Plan<'p>) -> Planned<Early> {
    let names_some = |call| given::flags::all_flags(facts, call).iter().any(is_architecture);
    let selects = facts.project.steps_with(&[Role::SelectArchitectures]).next().is_some();
    let is_enabled = !facts.modern.is_empty() || !facts.torch().is_empty();
    if is_enabled
        || facts.keeps_module
        || !facts.compile_calls().any(|call| selects || names_some(call))
    {
        return Ok(Early(None));
    }
    let are_fixed = !plan.offer(Candidate::DefaultArchitectures);
    if are_fixed && !plan.takes(&Candidate::FixedArchitectures) {
        return Ok(Early(None));
    }
    let Some((extraction, default)) = default_list::extract(facts, plan, are_fixed) else {
        return Err(Vec::new());
    };
    plan.default_architectures = Some(default);
    Ok(Early(Some(extraction)))
}

pub(crate) fn rewrite<'p>(placer: &Placer<'_, 'p>, early: Early, plan: &mut Plan<'p>) -> Planned {
    let facts = placer.facts;
    notes::dropped_options(facts, plan);
    if !facts.runs_nvcc() {
        notes::dropped_settings(facts, plan);
        retire_inputs(facts, plan);
        return selection::rewrite(facts, &BTreeSet::new(), plan);
    }
    if facts.module == Module::HomeGrown {
        home_grown::keep_options(placer, plan)?;
    }
    layout::check_brackets(facts)?;
    torch::keep_its_flags(facts, plan)?;
    let overwritten = host::forward(placer, plan)?;
    let variables = gather_variables(facts, &overwritten, plan);
    let general = &variables[0];
    let extraction = name_architectures(placer, general, early, plan)?;
    let taken =
        Taken { architectures: extraction.as_ref(), dialect: general.can_mirror_dialect(facts) };
    dialect::apply(placer, taken.dialect, plan)?;
    let own = rewrite_variables(placer, &variables, &overwritten, &taken, plan)?;
    let (late, early): (Vec<_>, Vec<_>) = own.into_iter().partition(|it| it.0.follows_options);
    for (variable, taken, form) in early {
        variable.apply(placer, &taken, form, plan);
    }
    for options in Options::all(facts, plan) {
        options.apply(facts, extraction.as_ref(), taken.dialect, plan);
    }
    for (variable, taken, form) in late {
        variable.apply(placer, &taken, form, plan);
    }

    keep_nvcc_macro(placer, plan);
    notes::empty_build_type(facts, plan);
    notes::host_compiler_flag(facts, plan);
    Ok(())
}

fn retire_inputs(facts: &Facts, plan: &mut Plan) {
    for config in sections(facts) {
        inputs::retire(facts, plan, &given::flags::variable(config));
    }
    inputs::retire(facts, plan, PROPAGATE.name);
    inputs::retire(facts, plan, "CUDA_HOST_COMPILER");
}

/// The general variable, and then that of each build type.
fn gather_variables<'p>(facts: &Facts<'p>, overwritten: &[&str], plan: &Plan) -> Vec<Variable<'p>> {
    let has_rival_level = build_types::may_keep_defaults(facts)
        || STANDARD_CONFIGS[1..].iter().any(|config| !overwritten.contains(config));
    let variable = |config: Option<&str>| {
        let name = given::flags::variable(config);
        let judged = [
            Candidate::DefaultArchitectures,
            Candidate::FixedArchitectures,
            Candidate::NamedArchitectures,
            Candidate::FlagsInPlace(config.map(str::to_owned)),
        ];
        let order =
            if judged.iter().any(|it| plan.takes(it)) { Order::Judged } else { Order::Kept };
        // In a step the writes stay, for FindCUDA, and the moved targets read the variable.
        let writes = writes::simple_writes(facts, &plan.editor, &name, order)
            .filter(|_| !facts.keeps_module);
        let follows_options = config.is_some_and(|it| repeats::overrides_options(facts, it));
        Variable {
            config: config.map(str::to_owned),
            name,
            has_rival_level,
            follows_options,
            writes,
        }
    };
    sections(facts).map(variable).collect()
}

/// Moves the architectures to `CUDA_ARCHITECTURES`, if all of them can go.
fn name_architectures<'p>(
    placer: &Placer<'_, 'p>,
    general: &Variable<'p>,
    early: Early,
    plan: &mut Plan<'p>,
) -> Planned<Option<Extraction>> {
    let (facts, writes) = (placer.facts, general.writes.as_deref());
    let may_leave = !facts.keeps_module && !torch::would_discard_architectures(facts);
    let extract = |reach| may_leave.then(|| extraction::extract(facts, plan, writes, reach))?;
    let judged =
        || plan.offer(Candidate::NamedArchitectures).then(|| extract(Reach::Judged)).flatten();
    let extraction = early.0.or_else(|| extract(Reach::Certain(placer.enabling))).or_else(judged);
    if extraction.is_none() && facts.modern.is_empty() {
        plan.offer(Candidate::FixedArchitectures);
    }
    plan.names_architectures = extraction.is_some();
    architectures::apply(placer, extraction.as_ref(), plan);
    let named = extraction.as_ref().map(|it| it.selections.clone()).unwrap_or_default();
    selection::rewrite(placer.facts, &named, plan)?;
    Ok(extraction)
}

/// Gives each variable its new form, and returns those that are now the project's own. `taken` is
/// what leaves the general one.
fn rewrite_variables<'v, 'p>(
    placer: &Placer<'_, 'p>,
    variables: &'v [Variable<'p>],
    overwritten: &[&str],
    taken: &Taken<'v>,
    plan: &mut Plan<'p>,
) -> Planned<Vec<(&'v Variable<'p>, Taken<'v>, Form)>> {
    let facts = placer.facts;
    let replaced =
        if build_types::early_blanking_anchor(placer).is_some() { &[] } else { overwritten };
    // One computed name cannot stand for CMake's variables and the project's own.
    let has_computed_names = variables.iter().any(|variable| variable.has_computed_name(facts));
    let host_levels = levels::overridden_host_levels(facts);
    let yielding = host_levels.iter().copied().filter(|config| !overwritten.contains(config));
    levels::yield_to_host_level(placer, &yielding.collect_vec(), plan);

    let mut general_is_global = true;
    let mut own = Vec::new();
    for variable in variables.iter().filter(|variable| variable.is_used(facts)) {
        let is_general = variable.config.is_none();
        let taken = Taken {
            architectures: taken.architectures.filter(|it| is_general && it.covers_variable),
            dialect: taken.dialect && is_general,
        };
        let may_be_global = host_levels.is_empty()
            && !variable.follows_options
            && variable.config.as_deref().is_none_or(|config| {
                general_is_global
                    && !has_computed_names
                    && !replaced.contains(&config)
                    && !forms::is_overridden(facts, config, variable.has_rival_level)
            });
        let form = variable.form(placer, &taken, may_be_global);
        let is_offered = !has_computed_names
            && variable.could_be_cleaner(facts, &taken, form)
            && plan.offer(Candidate::FlagsInPlace(variable.config.clone()));
        if is_offered {
            let is_replaced = variable.config.as_deref().is_some_and(|it| replaced.contains(&it));
            match variable.rewrite_in_place(placer, &taken, is_replaced, plan) {
                Some(()) => continue,
                None => return Err(Vec::new()),
            }
        }
        let is_left = variable.rewrite(facts, &taken, form, plan)?;
        plan.changes.extend(is_left.then(|| variable.change(facts, form)));
        if is_left && form != Form::Global {
            general_is_global &= variable.config.is_some();
            own.push((variable, taken, form));
        }
    }
    Ok(own)
}

fn keep_nvcc_macro<'p>(placer: &Placer<'_, 'p>, plan: &mut Plan<'p>) {
    if placer.facts.module == Module::Stock && placer.facts.code.tests_macro("NVCC") {
        for group in placer.groups(&[], |_| ()) {
            plan.add_options(group.placement, Vec::new(), None, "-DNVCC");
        }
    }
}
