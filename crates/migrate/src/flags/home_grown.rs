//! The options that a home-grown module gave nvcc.

use cumigrate_model::Condition;
use cumigrate_rules::inventory::Role;

use crate::edit::escape;
use crate::facts::Call;
use crate::given::flags::evaluated;
use crate::inputs;
use crate::placer::Placer;
use crate::plan::{Placement, Plan, Planned};

pub(super) const OPTIONS: &str = "CUDA_OPTIONS";

/// Keeps the options, without those that nvcc no longer has.
pub(super) fn keep_options<'p>(placer: &Placer<'_, 'p>, plan: &mut Plan<'p>) -> Planned {
    let facts = placer.facts;
    let wanted = |call: &Call| {
        let flags = evaluated(facts, &facts.value_at(OPTIONS, call.step), call.step);
        let words = flags.iter().filter(|flag| !flag.is_removed()).flat_map(|flag| &flag.words);
        words
            .map(|word| word.text().filter(|_| word.when == Condition::ALWAYS))
            .collect::<Option<Vec<_>>>()
    };
    for group in placer.groups(&[], |site| site.agreed(wanted)) {
        let site = group.sites[0];
        let Some(words) = site.agreed(wanted).flatten().filter(|_| {
            site.role == Role::WrapCuda && matches!(group.placement, Placement::Directory(_))
        }) else {
            return facts.refuse(
                site.site,
                "the module's options for nvcc differ by call or configuration",
                "home-grown-options",
            );
        };
        if !words.is_empty() {
            let options = escape(&words.join(" "));
            plan.add(
                group.placement,
                vec![format!("string(APPEND CMAKE_CUDA_FLAGS \" {options}\")")],
            );
        }
    }
    inputs::retire(facts, plan, OPTIONS);
    Ok(())
}
