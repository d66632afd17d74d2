//! Both sides are configured twice, since FindCUDA needs that. Builders configure once, so the later
//! side has to give its build at the first run wherever the earlier one does.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::judgement::findings::Findings;
use crate::report::{Aspect, Place};
use crate::request::Sides;

const MOST_WORDS: usize = 8;

/// Takes the words of each side's commands that its second configure changed.
pub fn compare(unsettled: Sides<&BTreeSet<String>>, findings: &mut Findings) {
    if unsettled.before.is_empty() && !unsettled.after.is_empty() {
        let words = unsettled.after.iter().take(MOST_WORDS).join(" ");
        let what = format!("whose commands a second one changes, in {words}");
        findings.gained(Aspect::FirstConfigure, &Place::default(), &what);
    }
}
