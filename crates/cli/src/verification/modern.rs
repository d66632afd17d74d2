//! Holds the modern style's changes to the list that the user is shown.

use cumigrate_migrate::{Accident, Modernisation};
use cumigrate_verify::{Aspect, Difference, Report};

/// Whether a comparison of the plain result with the modern one found nothing that is not listed.
pub fn is_as_listed(modernisation: &Modernisation, report: &Report) -> bool {
    let is_listed = |difference| modernisation.dropped.iter().any(|&it| explains(it, difference));
    report.differences.iter().all(is_listed)
}

fn explains(accident: Accident, difference: &Difference) -> bool {
    let all = |fits: fn(&str) -> bool| {
        difference.before.iter().chain(&difference.after).all(|it| fits(it))
    };
    match (accident, difference.aspect) {
        (Accident::BuildTypeFlags, Aspect::Macro) => all(|it| it.contains("NDEBUG")),
        (Accident::BuildTypeFlags, Aspect::HostOption) => all(|it| it.starts_with("-O") || it.starts_with("-g")),
        (Accident::Dialect, Aspect::Dialect)
        | (Accident::GpuSelection, Aspect::Architecture | Aspect::DeviceLink | Aspect::CacheEntry)
        | (Accident::Linker | Accident::Policy, Aspect::Library | Aspect::LinkOption | Aspect::NeededLibrary)
        | (Accident::Linker, Aspect::Compiler)
        | (Accident::Policy, Aspect::CacheEntry)
        // What other options for a compile lead to.
        | (
            Accident::BuildTypeFlags | Accident::Dialect | Accident::GpuSelection,
            Aspect::DeviceCode
            | Aspect::DeviceData
            | Aspect::DeviceFile
            | Aspect::BuiltFile
            | Aspect::Object
            | Aspect::ExportedSymbol
            | Aspect::NeededLibrary,
        )
        | (Accident::BuildTypeFlags | Accident::Dialect, Aspect::Header | Aspect::SourceText) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gained(aspect: Aspect, text: &str) -> Difference {
        let (places, configurations, origins) = Default::default();
        Difference {
            aspect,
            before: None,
            after: Some(text.to_owned()),
            places,
            configurations,
            origins,
        }
    }

    #[test]
    fn an_accident_explains_only_its_own_differences() {
        assert!(explains(Accident::BuildTypeFlags, &gained(Aspect::Macro, "-DNDEBUG")));
        assert!(explains(Accident::BuildTypeFlags, &gained(Aspect::HostOption, "-O3")));
        assert!(!explains(Accident::BuildTypeFlags, &gained(Aspect::Macro, "-DFAST")));
        assert!(!explains(Accident::BuildTypeFlags, &gained(Aspect::Architecture, "sm_80")));
        assert!(!explains(Accident::Linker, &gained(Aspect::DeviceCode, "sm_80")));
    }
}
