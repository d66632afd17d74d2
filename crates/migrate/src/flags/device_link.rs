//! The flags that have to reach a target's device link as well as its compiles.

use cumigrate_model::{Item, Site};
use cumigrate_options::Flag;

use crate::facts::{Call, Facts};
use crate::given::flags::{all_flags, is_architecture, is_opaque, within_expression};
use crate::plan::{Placement, Plan, config_name};

pub(super) fn matters_to_device_link(flag: &Flag<Item>, plan: &Plan) -> bool {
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
        || is_architecture(flag) && !plan.names_architectures
        || linking.iter().any(|long| flag.is(long))
        || within_expression(flag).iter().any(|inner| linking.iter().any(|long| inner.is(long)))
}

/// Whether any of a call's flags would have to reach its device link.
pub(crate) fn steer_device_link(facts: &Facts, call: &Call, plan: &Plan) -> bool {
    all_flags(facts, call).iter().any(|flag| matters_to_device_link(flag, plan))
}

pub(super) fn add_device_link_options(
    plan: &mut Plan,
    site: Site,
    config: Option<&str>,
    options: &str,
) {
    // `DEVICE_LINK` would split its argument at commas; a conditional expression does not.
    let condition = config
        .map_or_else(|| "1".to_owned(), |config| format!("$<CONFIG:{}>", config_name(config)));
    let options = if config.is_some() || options.contains([',', '$']) {
        format!("$<{condition}:{options}>")
    } else {
        options.to_owned()
    };
    let line = format!(
        "target_link_options({} PRIVATE \"$<DEVICE_LINK:{options}>\")",
        plan.target(site).name
    );
    plan.add(Placement::Target(site), vec![line]);
    plan.device_link_sites.push(site);
}
