//! Thrust, CUB and libcu++, which a newer toolkit keeps in another folder and for a newer dialect.

mod dialect;
mod folder;
mod includes;
mod preprocessor;

use std::path::Path;

use cumigrate_model::{Condition, Step, Target, normalize};
use cumigrate_rules::Severity;
use cumigrate_rules::modern::MODERN;
use cumigrate_rules::toolkits::{self, Release};
use itertools::Itertools;

use crate::Finding;
use crate::build::expressions::Language;
use crate::build::{self, CudaTarget, Source, Usage, words};
use crate::conditions::spelled_out;
use crate::context::Context;
use crate::removed::{Guard, Guards};
use includes::{Compile, Includes, Inclusion};
use preprocessor::Macros;

struct Headers<'c, 'p> {
    context: &'c Context<'p>,
    toolkit: Release,
    guards: Guards<'c, 'p>,
    includes: Includes<'c, 'p>,
    folders: Usage<'c, 'p>,
    macros: Usage<'c, 'p>,
    /// Whether the project finds the libraries as a package, which need not be the toolkit's.
    finds_package: bool,
}

/// Sources are read only for a release that the user names.
pub(crate) fn check<'p>(
    context: &Context<'p>,
    targets: &[CudaTarget<'_, 'p>],
    toolkit: Release,
) -> Vec<Finding> {
    if toolkit < toolkits::cccl().since || has_own_copy(context) {
        return Vec::new();
    }
    let mut finds = context.project.steps_named(&["find_package"]);
    let headers = Headers {
        context,
        toolkit,
        guards: Guards::new(context),
        includes: Includes::new(context),
        folders: Usage::folders(context),
        macros: Usage::macros(context),
        finds_package: finds
            .any(|it| it.word(0).is_some_and(|it| toolkits::names_header_library(&it))),
    };
    [headers.old_dialects(targets), headers.lost_folders()].concat()
}

/// Whether the project fetches or carries the libraries, in a version of its own choice.
fn has_own_copy(context: &Context) -> bool {
    let project = context.project;
    // The first argument that may name one.
    let brought = |step: &Step| match project.name(step) {
        "add_subdirectory" if !context.is_followed(step) => 0,
        "fetchcontent_declare"
        | "externalproject_add"
        | "cpmaddpackage"
        | "cpmfindpackage"
        | "include_directories" => 0,
        "target_include_directories" => 1,
        _ => usize::MAX,
    };
    let names_one =
        |text: &str| text.split(['/', ':', '@', '#']).any(toolkits::names_header_library);
    project.steps().iter().any(|step| {
        let mut texts = step.items_from(brought(step)).iter().map(|it| spelled_out(&it.value));
        project.name(step).rsplit('_').next().is_some_and(toolkits::names_header_library)
            || texts.any(|text| {
                let inner = text.replace(&*context.top().to_string_lossy(), "/");
                !folder::is_toolkits_own(&inner)
                    && names_one(&inner.replace(['$', '{', '}'], ""))
                    && !holds_other_code(context, &project[step.directory].source.join(text))
            })
    })
}

/// Whether a folder is there, and only named like one of the libraries.
fn holds_other_code(context: &Context, folder: &Path) -> bool {
    let folder = normalize(folder);
    let entries = context.tree.kind(&folder).map(|_| context.tree.list(&folder));
    let entries = entries.unwrap_or_default();
    let paths = entries.iter().map(|(path, _)| path).chain([&folder]);
    let mut names = paths.filter_map(|path| path.file_name()?.to_str());
    !entries.is_empty() && !names.any(|name| name == "cuda" || toolkits::is_header_entry(name))
}

impl<'p> Headers<'_, 'p> {
    /// The first of a target's sources that includes one of the libraries where `when` holds, as
    /// the start of a message.
    fn user(
        &self,
        (target, language): (Option<&Target<'p>>, Language),
        sources: &[Source],
        when: Condition,
    ) -> Option<(String, Inclusion)> {
        let (project, logic) = (self.context.project, self.context.logic);
        let compile = self.compile(target, language);
        let mut unsure = None;
        for source in sources.iter().filter(|source| logic.overlap(source.when, when)) {
            let path = normalize(&project[source.entry.step.directory].source.join(&source.path));
            let found = self.includes.of_source(&path, &compile, logic.and(source.when, when));
            let Some(found) = found else { continue };
            let user = format!("{} includes <{}>", source.name(), found.header);
            if found.is_sure {
                return Some((user, found));
            }
            unsure.get_or_insert((user, found));
        }
        unsure
    }

    fn compile(&self, target: Option<&Target<'p>>, language: Language) -> Compile {
        let (context, cccl) = (self.context, toolkits::cccl());
        let (logic, Release(major, minor)) = (context.logic, self.toolkit);
        let (mut macros, is_nvcc) =
            (Macros::default(), Condition::constant(language == Language::Cuda));
        cccl.foreign_macros.iter().for_each(|name| macros.define(name, Condition::NEVER));
        cccl.nvcc_macros.iter().for_each(|name| macros.define(name, is_nvcc));
        macros.define("__cplusplus=?", Condition::ALWAYS);
        macros.define(&format!("__CUDACC_VER_MAJOR__={major}"), is_nvcc);
        macros.define(&format!("__CUDACC_VER_MINOR__={minor}"), is_nvcc);
        // A source that tests one of these has included the header that defines it.
        for name in ["CUDA_VERSION", "CUDART_VERSION"] {
            let version = u64::from(major) * 1000 + u64::from(minor) * 10;
            macros.define(&format!("{name}={version}"), Condition::ALWAYS);
        }
        let Some(target) = target else { return Compile { language, macros, folders: Vec::new() } };

        let made = target.definitions[0];
        for (_, word) in words::of_entries(&self.macros.of(target), language, logic) {
            macros.define(word.text.trim_start_matches("-D"), word.when);
        }
        let options = build::compile_options::of_target(context, target, made);
        let options = options.into_iter().map(|(option, _)| option).collect_vec();
        let options = words::of_entries(&options, language, logic).into_iter();
        let name = if language == Language::Cuda { "CMAKE_CUDA_FLAGS" } else { "CMAKE_CXX_FLAGS" };
        let flags = context.project.variable(name, context.project[made.directory].end, made.when);
        let flags = words::of_command_line(&flags.value, made.when, logic);
        for word in options.flat_map(|(_, word)| word.split()).chain(flags) {
            word.text.strip_prefix("-D").inspect(|text| macros.define(text, word.when));
        }
        let folders = words::of_entries(&self.folders.of(target), language, logic).into_iter();
        let folders =
            folders.map(|(it, word)| context.project[it.step.directory].source.join(word.text));
        Compile { language, macros, folders: folders.collect() }
    }

    /// Whether a target links another package's, which may bring folders and compile features.
    fn links_stranger(&self, target: &Target<'p>) -> bool {
        build::usage_links(self.context, target).iter().any(|link| {
            let text = spelled_out(&link.item.value);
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
    fn unless_guarded(
        &self,
        finding: Finding,
        found: &Inclusion,
        is_sure: bool,
    ) -> Option<Finding> {
        match self.guards.of(found.when, self.toolkit) {
            Guard::Certain => None,
            Guard::Absent if is_sure && found.is_sure && !self.finds_package => Some(finding),
            _ => Some(finding.at_most(Severity::Note)),
        }
    }
}
