//! A report for programs. `docs/verification.md` describes the fields.

use std::path::Path;

use cumigrate_verify::{Comparison, Difference, Failure, Level, Lines, Report};
use serde_json::{Value, json};

/// Rises when a field changes its meaning or goes.
const FORMAT_VERSION: u32 = 1;

pub fn report(report: &Report, logs: Option<&Path>) -> Value {
    json!({
        "version": FORMAT_VERSION,
        "verdict": report.verdict.name(),
        "obstacle": report.obstacle,
        "tools": report.versions.as_ref().map(|it| json!({ "cmake": it.cmake, "nvcc": it.nvcc })),
        "configurations": report.comparisons.iter().map(configuration).collect::<Value>(),
        "differences": report.differences.iter().map(difference).collect::<Value>(),
        "accepted": report.accepted.iter().map(accepted).collect::<Value>(),
        "intended": report.intended.iter().map(|it| it.description()).collect::<Value>(),
        "notes": report.caveats,
        "unreached": report.unreached.iter().map(lines).collect::<Value>(),
        "edited_lines": report.edited_lines.map(|it| json!({ "ran": it.ran, "total": it.total })),
        "stand_ins": report.stand_ins,
        "logs": logs.map(Path::to_string_lossy),
    })
}

fn configuration(comparison: &Comparison) -> Value {
    let counts = comparison.counts;
    json!({
        "name": comparison.name,
        "settings": comparison.settings,
        "generator": comparison.generator,
        "level": level_name(comparison.level),
        "verdict": comparison.verdict.name(),
        "reached_cuda": comparison.reached_cuda,
        "compared": {
            "nvcc_commands": counts.nvcc_commands,
            "host_commands": counts.host_commands,
            "links": counts.links,
            "artifacts": counts.artifacts,
            "device_functions": counts.device_functions,
            "tests": counts.tests,
            "consumers": counts.consumers,
        },
        "failures": comparison.failures.iter().map(failure).collect::<Value>(),
    })
}

fn failure(failure: &Failure) -> Value {
    json!({
        "side": failure.side.name(),
        "step": failure.step.name(),
        "timed_out": failure.timed_out,
        "errors": failure.errors,
        "cure": failure.cure,
        "log": failure.log.to_string_lossy(),
    })
}

fn difference(difference: &Difference) -> Value {
    let places = difference.places.iter();
    let places =
        places.map(|it| json!({ "target": it.target, "source": it.source, "symbol": it.symbol }));
    json!({
        "name": difference.name(),
        "aspect": difference.aspect.name(),
        "level": level_name(difference.aspect.level()),
        "before": difference.before,
        "after": difference.after,
        "places": places.collect::<Value>(),
        "cure": difference.aspect.cure(),
        "configurations": difference.configurations,
        "origins": difference.origins.iter().map(lines).collect::<Value>(),
    })
}

fn accepted((what, reason): &(Difference, String)) -> Value {
    json!({ "difference": difference(what), "reason": reason })
}

fn lines(lines: &Lines) -> Value {
    json!({
        "side": lines.side.name(),
        "path": lines.path.to_string_lossy(),
        "line": lines.first,
        "last_line": lines.last,
    })
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Configure => "configure",
        Level::Build => "build",
        Level::Test => "test",
    }
}
