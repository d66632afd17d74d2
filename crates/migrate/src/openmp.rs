//! Keeps `find_package(OpenMP)` from failing over an architecture.

use cumigrate_rules::toolkits::{self, Release};

use crate::facts::{Facts, pattern};
use crate::flags::architecture_flags;
use crate::plan::Plan;

/// From CMake 3.31 on, `FindOpenMP` also tries nvcc. If that rejects an architecture, OpenMP counts
/// as missing for C and C++ too, and targets that would still build lose it in silence.
pub(crate) fn keep_to_host_languages(facts: &Facts, plan: &mut Plan) {
    let is_retired = |text: &str| {
        pattern(r"_(\d+)").captures_iter(text).filter_map(|found| found[1].parse().ok()).any(
            |number| {
                toolkits::architectures()
                    .get(&number)
                    .is_some_and(|it| it.is_gone_in(Release(12, 0)))
            },
        )
    };
    let mut flags = facts.compile_calls().flat_map(|call| architecture_flags(facts, call));
    let finds = facts.project.steps_named(&["find_package"]).filter(|find| {
        find.word(0).as_deref() == Some("OpenMP")
            && find.items_from(1).iter().all(|word| word.is("REQUIRED") || word.is("QUIET"))
            && facts.flag_writes().any(|write| facts.is_seen_from(write, find))
    });
    let finds: Vec<_> = finds.collect();
    if finds.is_empty() || !facts.modern.is_empty() || !flags.any(|flag| is_retired(&flag.text)) {
        return;
    }
    let languages = if facts.enables_c() { "C CXX" } else { "CXX" };
    for find in finds {
        let last = find.arguments.len() - 1;
        plan.editor.append_to_argument(find.site, last, &format!(" COMPONENTS {languages}"));
    }
}
