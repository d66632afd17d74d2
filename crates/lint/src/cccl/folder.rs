//! `moved-headers`: a C++ source that looks for the libraries in the toolkit's plain include folder.

use cumigrate_model::{Condition, Entry, Place, Step, StepId, Symbol, Target, entries};
use cumigrate_rules::toolkits;
use cumigrate_syntax::Span;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Headers;
use crate::conditions::{self, spelled_out};
use crate::directories::Inherited;
use crate::{Finding, Fix, build, fix};

/// Through how many commands a path is followed back.
const PATH_STEPS: usize = 3;

/// Whether a path is the folder to which the toolkit has moved the libraries.
pub(super) fn is_toolkits_own(path: &str) -> bool {
    path.trim_end_matches(['/', '>']).ends_with(&format!("/{}", toolkits::cccl().folder))
        && cumigrate_model::mentions_cuda(path.as_bytes())
}

fn in_findcudas_terms() -> String {
    format!("${{CUDA_TOOLKIT_ROOT_DIR}}/include/{}", toolkits::cccl().folder)
}

/// The include folders that commands give to directories and targets.
struct Folders<'p> {
    of_directories: Inherited<'p>,
    /// By the target's first definition.
    of_targets: FxHashMap<StepId, Vec<Entry<'p>>>,
}

impl<'p> Headers<'_, 'p> {
    pub(super) fn lost_folders(&self) -> Vec<Finding> {
        let (context, project) = (self.context, self.context.project);
        let mut folders = Folders {
            of_directories: Inherited::new(project, project.steps_named(&["include_directories"])),
            of_targets: FxHashMap::default(),
        };
        for step in project.steps_named(&["target_include_directories"]) {
            if let Some(made) =
                context.targets.subject_of(step).and_then(|it| it.definitions.first())
            {
                folders.of_targets.entry(made.id).or_default().extend(entries(step, 1));
            }
        }
        let built = context.targets.all().filter(|target| target.is_built());
        built.filter_map(|target| self.lost_folder(target, &folders)).collect()
    }

    fn folders_of(&self, target: &Target<'p>, folders: &Folders<'p>) -> Vec<Entry<'p>> {
        let context = self.context;
        let made = target.definitions[0];
        // A folder also reaches the targets that its directory has made already.
        let steps = folders.of_directories.around(made.directory);
        let steps = steps.filter(|step| step.id < made.id || step.directory == made.directory);
        let of = |owner: &Target, property: &str| {
            let given = owner.definitions.first().and_then(|it| folders.of_targets.get(&it.id));
            let set = context.target_property(owner, property).into_iter().flat_map(|it| {
                it.values.iter().map(|item| Entry { step: it.step, item, scope: None })
            });
            given.into_iter().flatten().copied().chain(set).collect_vec()
        };
        let own = of(target, "INCLUDE_DIRECTORIES").into_iter().filter(Entry::applies_to_owner);
        let providers = context.targets.providers(target).into_iter();
        let provided = providers.flat_map(|it| of(it, "INTERFACE_INCLUDE_DIRECTORIES"));
        let inherited = steps.flat_map(|step| entries(step, 0));
        own.chain(inherited).chain(provided.filter(Entry::applies_to_consumers)).collect()
    }

    fn lost_folder(&self, target: &Target<'p>, folders: &Folders<'p>) -> Option<Finding> {
        let (context, cccl) = (self.context, toolkits::cccl());
        let (project, logic, made) = (context.project, context.logic, target.definitions[0]);
        let sources = Some(self.host_sources(target)).filter(|sources| !sources.is_empty())?;
        let folders = self.folders_of(target, folders);
        let text = |entry: &Entry| spelled_out(&entry.item.value.with_defaults(logic));
        let options = build::compile_options::of_target(context, target, made);
        let flagged =
            options.iter().map(|(option, _)| option).filter(|it| text(it).starts_with("-I"));
        let plain = folders.iter().chain(flagged).find(|it| self.is_plain(it));
        // FindCUDA's commands add the folder by themselves.
        if plain.is_none() && made.role().is_none() {
            return None;
        }

        let flags = project.variable("CMAKE_CXX_FLAGS", project[made.directory].end, made.when);
        let links = build::usage_links(context, target);
        let others = folders.iter().chain(options.iter().map(|(option, _)| option)).chain(&links);
        let mut others = others.map(text).chain([flags.value.outline()]);
        if others.any(|text| cccl.finds_headers.is_match(&text)) {
            return None;
        }
        let given = plain.map_or(Condition::ALWAYS, |it| logic.and(it.step.when, it.item.when));
        let (user, when) = self.user(&sources, logic.and(made.when, given))?;
        let (place, fix) = match plain {
            Some(plain) => {
                (context.argument(plain.step.site, plain.item.argument), self.beside(plain))
            }
            None => (context.argument(made.site, 0), self.below(made)),
        };
        let message = format!("{user}, which CUDA {} has in include/{}", self.toolkit, cccl.folder);
        let finding = context
            .finding("moved-headers", place, message)
            .because("the C++ compiler gets only the toolkit's plain include folder")
            .with_help("link a CUDA:: target, or use CUDAToolkit_INCLUDE_DIRS")
            .with_fix(fix);
        self.unless_guarded(finding, when, !self.links_stranger(target))
    }

    /// Whether a path is the toolkit's include folder, as the project spells, computes or finds it.
    fn is_plain(&self, folder: &Entry) -> bool {
        let (context, cccl) = (self.context, toolkits::cccl());
        let value = &folder.item.value;
        let text = spelled_out(&value.with_defaults(context.logic));
        let mut makers =
            value.symbols().filter_map(conditions::name).flat_map(|it| context.writes(it));
        is_findcudas(folder)
            || cccl.plain_folder.is_match(&text)
            || makers.any(|(step, _)| match context.project.name(step) {
                "find_path" => {
                    step.has("cuda.h")
                        || step.has("cuda_runtime.h")
                        || step.has("cuda_runtime_api.h")
                }
                _ => {
                    text.trim_end_matches('/').ends_with("/include")
                        && self.starts_from_nvcc(step, PATH_STEPS)
                }
            })
    }

    /// Whether a command takes a part of nvcc's path, or of what was made from that.
    fn starts_from_nvcc(&self, step: &Step, depth: usize) -> bool {
        let project = self.context.project;
        let names = [
            "CMAKE_CUDA_COMPILER",
            "CUDAToolkit_NVCC_EXECUTABLE",
            "CUDAToolkit_BIN_DIR",
            "CUDAToolkit_LIBRARY_DIR",
        ];
        matches!(project.name(step), "get_filename_component" | "cmake_path" | "set")
            && step.reads.iter().any(|read| {
                let mut writers = read.writers.iter().map(|&writer| &project[writer]);
                names.contains(&&*read.name)
                    || depth > 0 && writers.any(|it| self.starts_from_nvcc(it, depth - 1))
            })
    }

    /// Adds the new folder behind the old. With an older toolkit it is not there, and does no harm.
    fn beside(&self, plain: &Entry) -> Option<Fix> {
        let (project, site) = (self.context.project, plain.step.site);
        let argument = &project[site].arguments[plain.item.argument];
        let place = |span| Place { file: site.file, span };
        let written = str::from_utf8(self.context.bytes(place(argument.content))).ok()?;
        let folder = if is_findcudas(plain) {
            in_findcudas_terms()
        } else {
            let mut items = plain.step.items.iter().filter(|it| it.argument == plain.item.argument);
            let is_one_path =
                items.nth(1).is_none() && !plain.item.value.outline().contains(['<', ';']);
            is_one_path
                .then(|| format!("{}/{}", written.trim_end_matches('/'), toolkits::cccl().folder))?
        };
        let quote = if argument.span == argument.content { "" } else { "\"" };
        let end = place(Span::new(argument.span.end, argument.span.end));
        Some(Fix::changing([fix::replace(project, end, format!(" {quote}{folder}{quote}"))]))
    }

    fn below(&self, made: &Step) -> Option<Fix> {
        let context = self.context;
        let name = str::from_utf8(context.bytes(context.argument(made.site, 0))).ok()?;
        let line = format!("target_include_directories({name} PRIVATE {})", in_findcudas_terms());
        let is_spelled = made.items.iter().filter(|item| item.argument == 0).count() == 1;
        is_spelled.then(|| Fix::changing([fix::insert_after(context.project, made.site, &line)]))
    }
}

fn is_findcudas(folder: &Entry) -> bool {
    let name = folder.item.value.only_symbol().and_then(Symbol::toolkit_name);
    matches!(name, Some("CUDA_INCLUDE_DIRS" | "CUDA_TOOLKIT_INCLUDE"))
}
