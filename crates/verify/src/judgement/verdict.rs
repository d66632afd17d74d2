//! Sums up the verdicts of all configurations.

use itertools::Itertools;

use crate::report::{Comparison, Level, Side, Verdict};
use crate::request::Request;
use crate::stand_ins::StandIn;

const MOST_MISSING: usize = 6;

/// What the earlier side lacked when it first failed to configure.
#[derive(Default)]
pub struct Lack {
    pub missing: Vec<StandIn>,
    pub had_stand_ins: bool,
}

/// The verdict, and what stood in the way if it is `unverified`. `level` is how far the
/// verification could go.
pub fn sum_up(
    comparisons: &[Comparison],
    request: &Request,
    level: Level,
    lack: &Lack,
) -> (Verdict, Option<String>) {
    let unverified = |obstacle: String| (Verdict::Unverified, Some(obstacle));
    let worst = comparisons.iter().map(|comparison| comparison.verdict).max();
    if let Some(rejected @ (Verdict::Differs | Verdict::Broken)) = worst {
        return (rejected, None);
    }
    if let Some(slow) = comparisons.iter().flat_map(|it| &it.failures).find(|it| it.timed_out) {
        return unverified(format!(
            "the {} step took longer than {} s; raise --time-limit, or build less with --target",
            slow.step.name(),
            request.time_limit.as_secs()
        ));
    }
    let mut asked_for = comparisons.iter().skip(1).take(request.configurations.len());
    if let Some(failed) = asked_for.find(|it| it.verdict == Verdict::Unverified) {
        return unverified(
            lack.explain(&format!("`{}` could not be configured for comparison", failed.name)),
        );
    }
    // The others only confirm the commands of those that went furthest.
    let with_cuda =
        comparisons.iter().filter(|it| it.reached_cuda && it.verdict != Verdict::Unverified);
    let furthest = with_cuda.filter(|comparison| comparison.level >= level);
    if let Some(verdict) = furthest.map(|comparison| comparison.verdict).max() {
        return (verdict, None);
    }
    let failed = comparisons.iter().find(|it| !it.failures.is_empty());
    let failing = |side| failed.is_some_and(|it| it.failures.iter().any(|it| it.side == side));
    let mut errors = failed.into_iter().flat_map(|it| &it.failures).flat_map(|it| &it.errors);
    let is_for_make = errors.any(|error| error.contains("bad $-escape"));
    unverified(match (failing(Side::Before), failing(Side::After)) {
        (true, _) if is_for_make => "Ninja cannot read the before side's build file, as where a \
            command uses $(MAKE); pass --generator \"Unix Makefiles\""
            .to_owned(),
        (true, true) => lack.explain("neither side configures"),
        (true, false) => {
            lack.explain("the before side does not configure, so it has no commands to compare")
        }
        _ => "no configuration reached the CUDA code; pass the options that turn it on with -D"
            .to_owned(),
    })
}

impl Lack {
    fn explain(&self, cause: &str) -> String {
        if self.missing.is_empty() || self.had_stand_ins {
            return format!(
                "{cause}; install what the project needs, or pass its settings with -D"
            );
        }
        format!(
            "{cause}, for want of {}; provide that, or pass --stand-ins to compare the commands without it",
            self.missing.iter().take(MOST_MISSING).format(", ")
        )
    }
}
