//! Holds the changes that revive a project to the list that the user is shown.

use cumigrate_migrate::Revival;
use cumigrate_verify::{Aspect, Difference, Report, Verdict};

/// Takes the listed changes out of a comparison of the project with its revived scripts.
pub fn expect(revival: &Revival, report: &mut Report) {
    report.differences.retain(|difference| !is_listed(revival, difference));
    if report.verdict == Verdict::Differs && report.differences.is_empty() {
        report.verdict = Verdict::SameCommands;
    }
}

fn is_listed(revival: &Revival, difference: &Difference) -> bool {
    let names = |text: &Option<String>, listed: &[String]| {
        text.as_ref().is_none_or(|text| {
            let mut words =
                text.split([' ', '/', '.', '=']).map(|word| word.trim_start_matches('-'));
            words.any(|word| listed.iter().any(|it| it == word.trim_start_matches("lib")))
        })
    };
    let is_revived_entry = |text: &Option<String>| {
        let name = text.as_ref().and_then(|text| text.split(':').next());
        revival.cache_entries.iter().any(|entry| Some(entry.as_str()) == name)
    };
    if difference.aspect == Aspect::CacheEntry {
        return is_revived_entry(&difference.before) && is_revived_entry(&difference.after);
    }
    matches!(
        difference.aspect,
        Aspect::Architecture
            | Aspect::DeviceLink
            | Aspect::Dialect
            | Aspect::IncludeFolder
            | Aspect::NvccOption
            | Aspect::HostOption
            | Aspect::Library
    ) && names(&difference.before, &revival.lost)
        && names(&difference.after, &revival.gained)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use cumigrate_rules::toolkits::Release;

    use super::*;

    #[test]
    fn only_what_is_listed_may_come_or_go() {
        let revival = Revival {
            toolkit: Release(12, 4),
            changes: Vec::new(),
            notes: Vec::new(),
            lost: vec!["sm_35".to_owned()],
            gained: vec!["sm_50".to_owned()],
            cache_entries: vec!["OLDEST".to_owned()],
        };
        let is_expected = |aspect, before: Option<&str>, after: Option<&str>| {
            let difference = Difference {
                aspect,
                before: before.map(str::to_owned),
                after: after.map(str::to_owned),
                places: BTreeSet::new(),
                configurations: Vec::new(),
                origins: BTreeSet::new(),
            };
            is_listed(&revival, &difference)
        };
        assert!(is_expected(Aspect::Architecture, Some("sm_35 from compute_30"), None));
        assert!(is_expected(Aspect::Architecture, None, Some("sm_50")));
        assert!(is_expected(Aspect::DeviceLink, Some("sm_35"), None));
        assert!(!is_expected(Aspect::DeviceLink, Some("kernels.cu"), None));
        assert!(!is_expected(Aspect::Architecture, Some("sm_50"), None));
        assert!(!is_expected(Aspect::Architecture, None, Some("sm_52")));
        assert!(is_expected(
            Aspect::CacheEntry,
            Some("OLDEST:STRING=35"),
            Some("OLDEST:STRING=50")
        ));
        assert!(!is_expected(Aspect::CacheEntry, Some("OLDEST:STRING=35"), None));
        assert!(!is_expected(Aspect::CacheEntry, Some("SIZE:STRING=35"), Some("SIZE:STRING=50")));
        assert!(!is_expected(Aspect::Macro, Some("sm_35"), None));
    }
}
