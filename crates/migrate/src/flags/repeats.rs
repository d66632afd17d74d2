//! Flags that undo earlier ones, so that their order and their repeats have to stay. From compile
//! options such as `-O3 -O1 -O3`, CMake would drop the last.

use cumigrate_model::{Item, Value};
use cumigrate_options::{Effect, Flag, HostOption, split_list};
use cumigrate_rules::nvcc::{self, Takes};
use itertools::Itertools;

use crate::facts::{Call, Facts};
use crate::given::flags::{evaluated, flags_of, is_opaque, variable};

/// Whether a call's flags mean something else without their repeats, in some build type.
pub(super) fn repeats_matter(facts: &Facts, call: &Call) -> bool {
    let general = flags_of(facts, call, None);
    facts.configs.iter().any(|config| {
        let own = flags_of(facts, call, Some(config));
        let spelled = general.iter().chain(&own).flat_map(|flag| {
            subjects(flag).into_iter().map(move |subject| (subject, (flag.long, &flag.value)))
        });
        spelled.into_group_map().into_values().any(|flags| !flags.into_iter().dedup().all_unique())
    })
}

/// Whether a build type's variable sets something anew that the `OPTIONS` of some call set.
pub(super) fn overrides_options(facts: &Facts, config: &str) -> bool {
    overrides(facts, config, |call| {
        let general = call.options.iter().filter(|(section, _)| section.is_none());
        Value::from_items(general.map(|(_, option)| *option), facts.logic)
    })
}

/// The same for what the general variable sets.
pub(super) fn overrides_general(facts: &Facts, config: &str) -> bool {
    overrides(facts, config, |call| facts.value_at(&variable(None), call.step))
}

fn overrides(facts: &Facts, config: &str, earlier: impl Fn(&Call) -> Value) -> bool {
    let name = variable(Some(config));
    facts.is_written(&name)
        && facts.compile_calls().any(|call| {
            let values = [earlier(call), facts.value_at(&name, call.step)];
            let [earlier, later] = values.map(|value| evaluated(facts, &value, call.step));
            earlier.iter().cartesian_product(&later).any(|(a, b)| {
                let may_set = |flag| is_opaque(flag) || !subjects(flag).is_empty();
                (is_opaque(a) || is_opaque(b)) && may_set(a) && may_set(b)
                    || (a.long, &a.value) != (b.long, &b.value)
                        && subjects(a).iter().any(|subject| subjects(b).contains(subject))
            })
        })
}

/// What a flag sets, and a later one can set again.
fn subjects(flag: &Flag<Item>) -> Vec<String> {
    let (Some(long), Some(value)) = (flag.long, &flag.value) else { return Vec::new() };
    let name = |item: &String| item.split('=').next().unwrap_or_default().to_owned();
    match long {
        "--define-macro" | "--undefine-macro" => split_list(value).iter().map(name).collect(),
        "--compiler-options" => {
            let options = HostOption::read_all(split_list(value));
            let set = options.iter().filter_map(|option| match option.effect() {
                Effect::Sets(subject, _) | Effect::Macro(subject, _) => Some(subject),
                Effect::Joins(family, _) => Some(family.to_owned()),
                Effect::Dialect(_) => Some("--std".to_owned()),
                _ => None,
            });
            set.collect()
        }
        "--ptxas-options" if value.contains("-O") => vec![long.to_owned()],
        _ if nvcc::option(long).is_some_and(|it| it.takes == Takes::One) => vec![long.to_owned()],
        _ => Vec::new(),
    }
}
