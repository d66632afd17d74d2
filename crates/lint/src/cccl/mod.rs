//! Thrust, CUB and libcu++, which a newer toolkit keeps in another folder and for a newer dialect.

mod dialect;
mod folder;

use cumigrate_model::{Condition, Entry, Step, Target};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits::{self, Release};

use crate::Finding;
use crate::build::{self, CudaTarget};
use crate::context::Context;
use crate::includes::Includes;
use crate::removed::{Guard, Guards};

struct Headers<'c, 'p> {
    context: &'c Context<'p>,
    toolkit: Release,
    guards: Guards<'c, 'p>,
    includes: Includes<'c, 'p>,
}

/// Sources are read only for a release that the user names.
pub(crate) fn check(context: &Context, targets: &[CudaTarget], toolkit: Release) -> Vec<Finding> {
    if toolkit < toolkits::cccl().since || has_own_copy(context) {
        return Vec::new();
    }
    let includes = Includes::new(context, |name| toolkits::cccl().header.is_match(name));
    let headers = Headers { context, toolkit, guards: Guards::new(context), includes };
    [headers.old_dialects(targets), headers.lost_folders()].concat()
}

/// Whether the project finds, fetches or carries the libraries, in a version of its own choice.
fn has_own_copy(context: &Context) -> bool {
    let project = context.project;
    let brings = |step: &Step| match project.name(step) {
        "find_package" | "add_subdirectory" => !project.is_entered(step),
        "fetchcontent_declare" | "externalproject_add" | "cpmaddpackage" | "cpmfindpackage" => true,
        command => command.ends_with("include_directories"),
    };
    let names_one =
        |text: &str| text.split(['/', ':', '@', '#']).any(toolkits::names_header_library);
    project.steps().iter().any(|step| {
        let mut texts = step.items.iter().map(|item| crate::conditions::spelled_out(&item.value));
        project.name(step).rsplit('_').next().is_some_and(toolkits::names_header_library)
            || brings(step)
                && texts.any(|text| {
                    let text = text.replace(&*context.top().to_string_lossy(), "/");
                    !folder::is_toolkits_own(&text) && names_one(&text.replace(['$', '{', '}'], ""))
                })
    })
}

impl<'p> Headers<'_, 'p> {
    /// The first of some sources that includes one of the libraries where `when` holds.
    fn user(&self, sources: &[(Entry, Condition)], when: Condition) -> Option<(String, Condition)> {
        let logic = self.context.logic;
        let mut listed = sources.iter().filter(|(_, listed)| logic.overlap(*listed, when));
        listed.find_map(|(source, listed)| {
            Some((self.includes.of_source(source.step, source.item)?, logic.and(*listed, when)))
        })
    }

    /// The sources that the C++ compiler gets.
    fn host_sources(&self, target: &Target<'p>) -> Vec<(Entry<'p>, Condition)> {
        let context = self.context;
        let sources = target.sources.iter().filter(|source| {
            let properties = ["LANGUAGE", "HEADER_FILE_ONLY", "CUDA_SOURCE_PROPERTY_FORMAT"];
            source.applies_to_owner()
                && MODERN.cxx_source.is_match(&source.item.value.outline())
                && properties
                    .iter()
                    .all(|name| context.source_property(source.item, name).is_empty())
        });
        sources.map(|&it| (it, context.logic.and(it.step.when, it.item.when))).collect()
    }

    /// Whether a target links another package's, which may bring folders and compile features.
    fn links_stranger(&self, target: &Target<'p>) -> bool {
        build::usage_links(self.context, target).iter().any(|link| {
            let text = crate::conditions::spelled_out(&link.item.value);
            let package =
                text.trim_start_matches("${").split([':', '_']).next().unwrap_or_default();
            let is_own = self
                .context
                .targets
                .get(&link.item.value)
                .is_some_and(|it| !it.definitions.is_empty());
            (text.contains("::")
                || text.contains("${")
                || MODERN.enabling_package.is_match(package))
                && !is_own
                && package != "CUDA"
                && !MODERN.independent_package.is_match(package)
        })
    }

    /// The finding, unless a test of the version keeps the release from that code.
    fn unless_guarded(&self, finding: Finding, when: Condition, is_sure: bool) -> Option<Finding> {
        match self.guards.of(when, self.toolkit) {
            Guard::Certain => None,
            Guard::Absent if is_sure => Some(finding),
            _ => Some(finding.at_most(Severity::Note)),
        }
    }
}
