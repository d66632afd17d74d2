//! Everything that FindCUDA put on nvcc's command line from the project's flags.

use std::collections::BTreeSet;

use cumigrate_model::{Condition, Item, Place, ReadForm, Step, Value, target_key};
use cumigrate_rules::inventory::{Module, Role};
use itertools::Itertools;

use crate::edit::Lines;
use crate::facts::{Call, Facts, Format};
use crate::inputs;
use crate::plan::{Plan, Planned, Spot};
use crate::spread::Spread;
use levels::{overridden_host_levels, yield_to_host_level};
use options::Options;
use variables::{Form, Taken, Variable};
use words::Flag;

mod architectures;
mod build_types;
mod dialect;
mod host;
mod levels;
mod options;
pub(crate) mod selection;
mod variables;
mod words;
mod writes;

const GENERAL: &str = "CUDA_NVCC_FLAGS";

/// The flags that a value holds, each word under its own condition.
fn evaluated(facts: &Facts, value: &Value, step: &Step) -> Vec<Flag<Item>> {
    // A word with several forms is several words.
    let words = facts.settled(value).words(step.when, facts.logic).into_iter().flat_map(|word| {
        let forms = word
            .value
            .forms(facts.logic.and(word.when, step.when), facts.logic)
            .unwrap_or_default();
        let starts_differ = forms
            .iter()
            .map(|form| form.outline().split(['=', '_']).next().map(str::to_owned))
            .unique()
            .count()
            > 1
            || word.value.outline().matches("-std").count() > 1;
        if !starts_differ {
            return vec![word];
        }
        let alone = |form: &cumigrate_model::Form| Item {
            value: word.value.given(form.when, facts.logic),
            when: form.when,
            argument: 0,
        };
        forms.iter().filter(|form| !form.contents.is_empty()).map(alone).collect()
    });
    words::group(words.collect(), |word| word.value.outline())
}

/// What a call gave nvcc from the variable and `OPTIONS`, for all build types or for one.
fn flags_of(facts: &Facts, call: &Call, config: Option<&str>) -> Vec<Flag<Item>> {
    if config.is_some() && call.format != Some(Format::Object) {
        return Vec::new();
    }
    let name = config.map_or_else(|| GENERAL.to_owned(), |config| format!("{GENERAL}_{config}"));
    let options = call
        .options
        .iter()
        .filter(|(section, _)| section.as_deref() == config)
        .map(|(_, option)| *option);
    let values = [facts.value_at(&name, call.step), Value::from_items(options, facts.logic)];
    values.iter().flat_map(|value| evaluated(facts, value, call.step)).collect()
}

/// What a call gave nvcc in any build type.
fn all_flags(facts: &Facts, call: &Call) -> Vec<Flag<Item>> {
    let configs = std::iter::once(None).chain(facts.configs.iter().map(|it| Some(it.as_str())));
    configs.flat_map(|config| flags_of(facts, call, config)).collect()
}

/// An architecture flag as a call gets it, with cache entries at their defaults.
pub(crate) struct ArchitectureFlag {
    pub text: String,
    pub when: Condition,
    pub origins: Vec<Place>,
}

pub(crate) fn architecture_flags(facts: &Facts, call: &Call) -> Vec<ArchitectureFlag> {
    let words = all_flags(facts, call).into_iter().flat_map(|flag| flag.words);
    let line = Value::from_items(&words.collect_vec(), facts.logic).with_defaults(facts.logic);
    let flags =
        evaluated(facts, &line, call.step).into_iter().filter(architectures::is_architecture);
    let describe = |flag: Flag<Item>| ArchitectureFlag {
        text: flag.words.iter().map(|word| word.value.outline()).join(" "),
        when: flag.words[0].when,
        origins: flag
            .words
            .iter()
            .flat_map(|word| &word.value.pieces)
            .filter_map(|it| it.origin)
            .collect(),
    };
    flags.map(describe).collect()
}

/// Whether a call gave nvcc all of these flags anyway.
pub(crate) fn includes(facts: &Facts, call: &Call, flags: &Value) -> bool {
    let given = flags_of(facts, call, None);
    evaluated(facts, flags, call.step).iter().all(|flag| {
        given.iter().any(|other| {
            let is_same = |(a, b): (&Item, &Item)| target_key(&a.value) == target_key(&b.value);
            flag.words.len() == other.words.len()
                && flag.words.iter().zip(&other.words).all(is_same)
                && facts.logic.implies(flag.words[0].when, other.words[0].when)
        })
    })
}

/// Whether a word may be any flags at all.
fn is_opaque(flag: &Flag<Item>) -> bool {
    let first = flag.words[0].value.pieces.first().and_then(|piece| piece.content.symbol());
    first.is_some_and(|symbol| !Facts::is_single_word(symbol))
}

fn is_removed<W>(flag: &Flag<W>) -> bool {
    flag.is("--host-compilation") || flag.is("--device-emulation")
}

fn matters_to_device_link(flag: &Flag<Item>, plan: &Plan) -> bool {
    let linking = [
        "--device-debug",
        "--nvlink-options",
        "--maxrregcount",
        "--dlink-time-opt",
        "--compiler-bindir",
        "--library",
        "--library-path",
    ];
    is_opaque(flag)
        || architectures::is_architecture(flag) && !plan.names_architectures
        || linking.iter().any(|long| flag.is(long))
}

/// Whether any of a call's flags would have to reach its device link.
pub(crate) fn steer_device_link(facts: &Facts, call: &Call, plan: &Plan) -> bool {
    all_flags(facts, call).iter().any(|flag| matters_to_device_link(flag, plan))
}

fn add_device_link_options(plan: &mut Plan, spot: Spot, config: Option<&str>, options: &str) {
    let Spot::Target(site) = spot else { return };
    // `DEVICE_LINK` would split its argument at commas; a conditional expression does not.
    let condition = config.map_or_else(
        || "1".to_owned(),
        |config| format!("$<CONFIG:{}>", crate::plan::config_name(config)),
    );
    let options = if config.is_some() || options.contains([',', '$']) {
        format!("$<{condition}:{options}>")
    } else {
        options.to_owned()
    };
    let line = format!(
        "target_link_options({} PRIVATE \"$<DEVICE_LINK:{options}>\")",
        plan.target(site).name
    );
    plan.add(spot, vec![line]);
    plan.device_link_sites.push(site);
}

pub(crate) fn rewrite<'p>(spread: &Spread<'_, 'p>, plan: &mut Plan<'p>) -> Planned {
    let facts = spread.facts;
    let configs = std::iter::once(None).chain(facts.configs.iter().cloned().map(Some));
    let names = configs
        .map(|config| {
            (
                config
                    .as_ref()
                    .map_or_else(|| GENERAL.to_owned(), |config| format!("{GENERAL}_{config}")),
                config,
            )
        })
        .collect_vec();
    if facts.compiling().next().is_none() {
        for name in names
            .iter()
            .map(|(name, _)| name.as_str())
            .chain([inputs::PROPAGATE.name, "CUDA_HOST_COMPILER"])
        {
            inputs::retire(facts, plan, name);
        }
        return selection::rewrite(facts, &BTreeSet::new(), plan);
    }
    if facts.module == Module::HomeGrown {
        keep_module_options(spread, plan)?;
    }
    host::forward(spread, plan)?;
    let overwritten = build_types::replaced_configs(facts);
    let has_rival_level = build_types::may_keep_defaults(facts)
        || crate::facts::STANDARD_CONFIGS[1..].iter().any(|config| !overwritten.contains(config));
    let variables = names.into_iter().map(|(name, config)| Variable {
        writes: writes::simple_writes(facts, &plan.editor, &name),
        name,
        config,
        has_rival_level,
    });
    let variables = variables.collect_vec();
    let all_options =
        |plan: &Plan| facts.compiling().map(|site| Options::of(facts, plan, site)).collect_vec();
    let extraction =
        architectures::extract(spread, plan, variables[0].writes.as_deref(), &all_options(plan));
    plan.names_architectures = extraction.is_some();
    architectures::apply(spread, extraction.as_ref(), plan);
    let named = extraction.as_ref().map(|it| it.selections.clone()).unwrap_or_default();
    selection::rewrite(facts, &named, plan)?;
    let mirrors_dialect = variables[0].can_mirror_dialect(facts);
    dialect::apply(spread, mirrors_dialect, plan)?;

    let replaced = if build_types::early_blanking_spot(spread).is_some() {
        Vec::new()
    } else {
        overwritten.clone()
    };
    let mut host_levels = overridden_host_levels(facts);
    // One computed name cannot stand for CMake's variables and the project's own.
    let is_computed = |variable: &Variable| {
        let mut reads = facts.reads(&variable.name).iter();
        variable.config.is_some() && reads.any(|(_, read)| read.form == ReadForm::Uncertain)
    };
    let has_computed_names = variables.iter().any(is_computed);
    let may_be_global = host_levels.is_empty();
    host_levels.retain(|config| !overwritten.contains(config));
    yield_to_host_level(spread, &host_levels, plan);
    let mut general_is_global = true;
    let mut own = Vec::new();
    for variable in variables.iter().filter(|variable| variable.is_used(facts)) {
        let taken = Taken {
            architectures: extraction.as_ref(),
            dialect: mirrors_dialect && variable.config.is_none(),
        };
        let may_be_global = may_be_global
            && variable.config.as_deref().is_none_or(|config| {
                general_is_global
                    && !has_computed_names
                    && !replaced.contains(&config)
                    && !is_overridden(facts, config, has_rival_level)
            });
        let form = variable.form(spread, &taken, may_be_global);
        let is_left = variable.rewrite(facts, &taken, form, plan)?;
        plan.changes.extend(is_left.then(|| variable.change(facts, form)));
        general_is_global &= variable.config.is_some() || form == Form::Global || !is_left;
        own.extend((form != Form::Global && is_left).then_some((variable, taken, form)));
    }
    for (variable, taken, form) in own {
        variable.apply(spread, &taken, form, plan);
    }
    for options in all_options(plan) {
        options.apply(facts, extraction.as_ref(), plan);
    }

    keep_nvcc_macro(spread, plan);
    note_empty_build_type(facts, plan);
    note_host_compiler_flag(facts, plan);
    Ok(())
}

/// Whether options that now come last name something that a build type's flags used to override.
fn is_overridden(facts: &Facts, config: &str, has_rival_level: bool) -> bool {
    facts.compile_calls().any(|call| {
        let general = flags_of(facts, call, None);
        let clashes = |flag: &Flag<Item>| {
            flag.is("--optimize")
                || flag.is("--std")
                || flag.long.is_some()
                    && !call.options.is_empty()
                    && general.iter().any(|other| {
                        other.long == flag.long
                            && other.value != flag.value
                            && !flag.is("--define-macro")
                    })
        };
        flags_of(facts, call, Some(config)).iter().any(|flag| {
            clashes(flag)
                && (!flag.is("--optimize")
                    || has_rival_level && general.iter().any(|other| other.is("--optimize")))
        })
    })
}

fn keep_nvcc_macro<'p>(spread: &Spread<'_, 'p>, plan: &mut Plan<'p>) {
    if spread.facts.module == Module::Stock && spread.facts.code.tests_macro("NVCC") {
        for group in spread.groups(&[], |_| ()) {
            plan.add_options(group.spot, Vec::new(), None, "-DNVCC");
        }
    }
}

/// The options that a home-grown module gave nvcc, without those that nvcc no longer has.
fn keep_module_options<'p>(spread: &Spread<'_, 'p>, plan: &mut Plan<'p>) -> Planned {
    const OPTIONS: &str = "CUDA_OPTIONS";
    let facts = spread.facts;
    let wanted = |call: &Call| {
        let flags = evaluated(facts, &facts.value_at(OPTIONS, call.step), call.step);
        let words = flags.iter().filter(|flag| !is_removed(flag)).flat_map(|flag| &flag.words);
        words
            .map(|word| word.text().filter(|_| word.when == Condition::ALWAYS))
            .collect::<Option<Vec<_>>>()
    };
    for group in spread.groups(&[], |site| site.agreed(wanted)) {
        let site = group.sites[0];
        let Some(words) = site
            .agreed(wanted)
            .flatten()
            .filter(|_| site.role == Role::WrapCuda && matches!(group.spot, Spot::Directory(_)))
        else {
            return facts.refuse(
                site.site,
                "the module's options for nvcc differ by call or configuration",
                "set CUDA_OPTIONS once",
            );
        };
        if !words.is_empty() {
            plan.add(
                group.spot,
                vec![format!(
                    "string(APPEND CMAKE_CUDA_FLAGS \" {}\")",
                    crate::edit::escape(&words.join(" "))
                )],
            );
        }
    }
    inputs::retire(facts, plan, OPTIONS);
    Ok(())
}

fn note_empty_build_type(facts: &Facts, plan: &mut Plan) {
    let has_default = !facts.writes("CMAKE_BUILD_TYPE").is_empty();
    if let Some(call) = facts
        .compile_calls()
        .find(|call| !has_default && !flags_of(facts, call, Some("DEBUG")).is_empty())
    {
        plan.note(
            facts,
            call.step.site,
            "a build without a build type no longer gives nvcc the Debug flags",
        );
    }
}

fn note_host_compiler_flag(facts: &Facts, plan: &mut Plan) {
    let names_one =
        |call: &&Call| flags_of(facts, call, None).iter().any(|flag| flag.is("--compiler-bindir"));
    if let Some(call) =
        facts.compile_calls().find(names_one).filter(|_| host_compiler(facts).is_none())
    {
        let message = "-ccbin stays a flag, so CMake tests nvcc and picks its default dialect with \
                       the usual host compiler; builders can name the other in CUDAHOSTCXX";
        plan.note(facts, call.step.site, message);
    }
}

/// The compiler that every call names with `-ccbin`, as an argument.
pub(crate) fn host_compiler(facts: &Facts) -> Option<String> {
    let named = |call: &Call| {
        let flag =
            flags_of(facts, call, None).into_iter().rfind(|flag| flag.is("--compiler-bindir"))?;
        let last = flag.words.last().filter(|word| word.when == Condition::ALWAYS)?;
        let is_written = last.value.pieces.iter().all(|piece| piece.origin.is_some());
        flag.value.filter(|_| is_written && last.text().is_some())
    };
    let mut names = facts.compile_calls().map(named);
    names.next()?.filter(|first| names.all(|name| name.as_ref() == Some(first)))
}

/// Lines that turn flags, split by spaces and semicolons alike, into text for `SHELL:`.
fn as_command_line(variable: &str, flags: &str, mut values: impl Iterator<Item = Value>) -> Lines {
    let mut lines = vec![format!(r#"string(REPLACE ";" " " {variable} "{flags}")"#)];
    if values.any(|value| value.outline().contains("=\"")) {
        lines.push("# Quotes within a flag are part of its value.".to_owned());
        lines.push(format!(
            r#"string(REGEX REPLACE "=(\"[^\"]*\")" "='\\1'" {variable} "${{{variable}}}")"#
        ));
    }
    lines
}
