//! Flags that are given again to undo another, as in `-O3 -O1 -O3`. CMake would drop the repeat
//! from a list of compile options.

use cumigrate_model::Item;
use cumigrate_options::{Effect, Flag, HostOption, split_list};
use cumigrate_rules::nvcc::{self, Takes};
use itertools::Itertools;

use super::given::flags_of;
use crate::facts::{Call, Facts};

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
