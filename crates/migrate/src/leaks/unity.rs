//! Unity builds, which never took in the sources that FindCUDA compiled.

use cumigrate_model::is_true;
use itertools::Itertools;

use crate::edit::quote;
use crate::facts::{CallSite, Facts};
use crate::plan::{Placement, Plan, command};

pub(crate) fn keep_sources_apart(facts: &Facts, plan: &mut Plan) {
    let may_be_on = |text: String| is_true(&text);
    let mut variables = facts.writes("CMAKE_UNITY_BUILD").iter().map(|(_, write)| &write.value);
    let properties = facts.targets.properties.iter().filter(|it| it.name.is("UNITY_BUILD"));
    let mut properties = properties.flat_map(|it| it.values).map(|item| &item.value);
    if !variables.any(|it| may_be_on(it.outline())) && !properties.any(|it| may_be_on(it.outline()))
    {
        return;
    }
    for site in facts.compiling() {
        let named = known_sources(facts, site).map(|names| Vec::from_iter(skip(&names)));
        let lines = named.unwrap_or_else(|| {
            let (list, target) = (facts.unused_name("cuda_sources"), &plan.target(site.site).name);
            let filter = [
                format!("get_target_property({list} {target} SOURCES)"),
                format!("list(FILTER {list} INCLUDE REGEX \"\\\\.cu$\")"),
            ];
            filter.into_iter().chain(skip(&[format!("${{{list}}}")])).collect()
        });
        plan.add(Placement::Target(site.site), lines);
    }
}

fn skip(files: &[String]) -> Option<String> {
    let words = [files, &["PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON".to_owned()]].concat();
    command("set_source_files_properties", "", &words)
}

/// The files for nvcc, if they are few and named in the call itself.
fn known_sources(facts: &Facts, site: &CallSite) -> Option<Vec<String>> {
    let call = site.calls.iter().exactly_one().ok().filter(|it| !it.has_unknown_sources)?;
    let sources = call.sources.iter().filter(|it| facts.may_be_cu_file(call.step, it));
    let is_spelled = call.step.reads.is_empty();
    sources.map(|it| it.text().filter(|_| is_spelled).map(|name| quote(&name))).collect()
}
