//! Keeps `find_package(OpenMP)` from failing over an architecture.

use cumigrate_rules::toolkits::{self, Release};
use regex::regex;

use crate::facts::Facts;
use crate::given::flags::architecture_flags;
use crate::plan::Plan;

/// From CMake 3.31 on, `FindOpenMP` also tries nvcc. If that rejects an architecture, OpenMP counts
/// as missing for C and C++ too, and targets that would still build lose it in silence.
pub(crate) fn keep_to_host_languages(facts: &Facts, plan: &mut Plan) {
    let mut flags = facts.compile_calls().flat_map(|call| architecture_flags(facts, call));
    let finds = facts.project.steps_named(&["find_package"]).filter(|find| {
        find.word(0).as_deref() == Some("OpenMP")
            && find.items_from(1).iter().all(|word| word.is("REQUIRED") || word.is("QUIET"))
            && facts.flag_writes().any(|write| facts.is_seen_from(write, find))
    });
    let finds: Vec<_> = finds.collect();
    if finds.is_empty()
        || !facts.modern.is_empty()
        || !flags.any(|flag| names_retired_architecture(&flag.text))
    {
        return;
    }
    let languages = if facts.enables_c() { "C CXX" } else { "CXX" };
    for find in finds {
        let last = find.arguments.len() - 1;
        plan.editor.append_to_argument(find.site, last, &format!(" COMPONENTS {languages}"));
    }
}

fn names_retired_architecture(flag: &str) -> bool {
    let numbers = regex!(r"_(\d+)").captures_iter(flag).filter_map(|found| found[1].parse().ok());
    let mut known = numbers.filter_map(|number| toolkits::architectures().get(&number));
    known.any(|architecture| architecture.is_gone_in(Release(12, 0)))
}
