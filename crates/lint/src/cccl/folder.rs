//! `moved-headers`: a C++ source that looks for the libraries in the toolkit's plain include folder.

use cumigrate_model::{Entry, Item, Place, Step, Symbol, Target};
use cumigrate_rules::toolkits;
use cumigrate_syntax::Span;

use super::Headers;
use crate::build::expressions::Language;
use crate::build::{sources, words};
use crate::conditions::{self, spelled_out};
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

impl<'p> Headers<'_, 'p> {
    pub(super) fn lost_folders(&self) -> Vec<Finding> {
        // The package's targets bring the folder.
        let built = self.context.targets.all().filter(|it| it.is_built() && !self.finds_package);
        built.filter_map(|target| self.lost_folder(target)).collect()
    }

    fn lost_folder(&self, target: &Target<'p>) -> Option<Finding> {
        let (context, cccl) = (self.context, toolkits::cccl());
        let (project, logic, made) = (context.project, context.logic, target.definitions[0]);
        let sources = Some(sources::for_cxx(context, target)).filter(|it| !it.is_empty())?;
        let options = build::compile_options::of_target(context, target, made);
        let mut given = self.folders.of(target);
        given.extend(options.iter().map(|&(option, _)| option));
        let flags = project.variable("CMAKE_CXX_FLAGS", project[made.directory].end, made.when);
        let mut flags = flags.value.words(made.when, logic);
        let standard = project.value_at("CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES", made);
        flags.extend(standard.items(made.when, logic));
        let is_for_cxx = |it: &Entry| !words::of_entries(&[*it], Language::Cxx, logic).is_empty();
        let in_flags = || {
            let flag = flags.iter().find(|flag| self.is_plain(flag))?;
            Some((
                flag.value.pieces.iter().filter_map(|it| it.origin).next_back()?,
                flag.when,
                None,
            ))
        };
        // FindCUDA's commands add the folder by themselves.
        let by_findcuda =
            || made.role().map(|_| (context.argument(made.site, 0), made.when, self.below(made)));
        let plain = given.iter().find(|it| self.is_plain(it.item) && is_for_cxx(it)).map(|it| {
            let place = context.argument(it.step.site, it.item.argument);
            (place, logic.and(it.step.when, it.item.when), self.beside(it))
        });
        let (place, when, fix) = plain.or_else(in_flags).or_else(by_findcuda)?;

        let links = build::usage_links(context, target);
        let mut others = given.iter().chain(&links).map(|it| it.item).chain(&flags);
        if others
            .any(|it| cccl.finds_headers.is_match(&spelled_out(&it.value.with_defaults(logic))))
        {
            return None;
        }
        let compile = (Some(target), Language::Cxx);
        let (user, found) = self.user(compile, &sources, logic.and(made.when, when))?;
        let message = format!("{user}, which CUDA {} has in include/{}", self.toolkit, cccl.folder);
        let finding = context
            .finding("moved-headers", place, message)
            .because("the C++ compiler gets only the toolkit's plain include folder")
            .with_help("link a CUDA:: target, or use CUDAToolkit_INCLUDE_DIRS")
            .with_fix(fix);
        self.unless_guarded(finding, &found, !self.links_stranger(target))
    }

    /// Whether a path is the toolkit's include folder, as the project spells, computes or finds it.
    fn is_plain(&self, folder: &Item) -> bool {
        let (context, cccl) = (self.context, toolkits::cccl());
        let value = &folder.value;
        let text = spelled_out(&value.with_defaults(context.logic));
        let mut makers =
            value.symbols().filter_map(conditions::name).flat_map(|it| context.writes(it));
        is_findcudas(folder)
            || text.split(';').any(|path| cccl.plain_folder.is_match(path))
            || makers.any(|(step, _)| match context.project.name(step) {
                "find_path" => {
                    step.has("cuda.h")
                        || step.has("cuda_runtime.h")
                        || step.has("cuda_runtime_api.h")
                }
                "get_filename_component" | "file" if value.only_symbol().is_some() => {
                    let mut paths = step.items.iter().map(|it| spelled_out(&it.value));
                    ["ABSOLUTE", "REALPATH", "REAL_PATH"].iter().any(|it| step.has(it))
                        && paths.any(|path| cccl.plain_folder.is_match(&path))
                }
                // The new folder is the second of the list.
                "list" => step.has("GET") && step.has("CUDAToolkit_INCLUDE_DIRS") && step.has("0"),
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
            && (names.iter().any(|name| step.has(name))
                || step.reads.iter().any(|read| {
                    let mut writers = read.writers.iter().map(|&writer| &project[writer]);
                    names.contains(&&*read.name)
                        || depth > 0 && writers.any(|it| self.starts_from_nvcc(it, depth - 1))
                }))
    }

    /// Adds the new folder behind the old. With an older toolkit it is not there, and does no harm.
    fn beside(&self, plain: &Entry) -> Option<Fix> {
        let (project, site) = (self.context.project, plain.step.site);
        let argument = &project[site].arguments[plain.item.argument];
        let place = |span| Place { file: site.file, span };
        let written = str::from_utf8(self.context.bytes(place(argument.content))).ok()?;
        let folder = if !project.name(plain.step).ends_with("include_directories")
            && (plain.step.has("PROPERTIES") || !written.starts_with("-I"))
        {
            // It is one of a pair, with a property's name or with `-isystem`.
            return None;
        } else if is_findcudas(plain.item) {
            in_findcudas_terms()
        } else {
            let mut items = plain.step.items.iter().filter(|it| it.argument == plain.item.argument);
            let is_one_path = items.nth(1).is_none()
                && !plain
                    .item
                    .value
                    .with_defaults(&project.logic)
                    .outline()
                    .contains(['<', '>', ';'])
                && !written.contains(" -");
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

fn is_findcudas(folder: &Item) -> bool {
    let name = folder.value.only_symbol().and_then(Symbol::toolkit_name);
    matches!(name, Some("CUDA_INCLUDE_DIRS" | "CUDA_TOOLKIT_INCLUDE"))
}
