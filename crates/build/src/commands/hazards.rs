//! What makes CMake fail as it generates the build, and what other packages may do to it.

use cumigrate_model::{Condition, Step};
use cumigrate_rules::conventions::CONVENTIONS;
use cumigrate_rules::toolkits;

use super::usage::Linked;
use super::{Build, Generator};
use crate::read::surroundings::is_new;
use crate::space::When;
use crate::state::{Kind, Stop, TargetId};
use crate::text::Purpose;
use crate::text::is_cu_file;
use crate::toolkit;

impl<'p> Generator<'_, 'p> {
    pub(super) fn add_hazards(&self, build: &mut Build<'p>) {
        let (space, state) = (self.space, self.state);
        for (id, target) in state.targets.iter().enumerate().filter(|(_, it)| it.kind.is_compiled())
        {
            let here = |found: When<String>| {
                let when = space.and(found.when, target.when);
                let cause =
                    format!("`{}` {}", space.spell(&target.name), space.spell(&found.value));
                (when != Condition::NEVER).then_some(Stop { when, step: target.step, cause })
            };
            build.stops.extend(self.errors(id).into_iter().filter_map(here));
            build.doubts.extend(self.foreign_options(id).into_iter().filter_map(here));
        }
        for effect in &state.effects {
            let words = || effect.arguments.iter().filter_map(|it| it.value.constant());
            if effect.command == "export"
                || effect.command == "install" && words().any(|it| it == "EXPORT")
            {
                let exported = words().flat_map(|name| space.only(state.named(name), effect.when));
                build
                    .doubts
                    .extend(exported.filter_map(|it| self.changed_export(&it, effect.step)));
            }
        }
        for (id, Stop { when, step, cause }) in &state.handed_out {
            let when = space.and(*when, self.compiles_cuda(*id));
            build.doubts.extend((when != Condition::NEVER).then(|| Stop {
                when,
                step,
                cause: cause.clone(),
            }));
        }
    }

    /// Whether the package finds what the export names is for a real configure to show.
    fn changed_export(&self, target: &When<TargetId>, step: &'p Step) -> Option<Stop<'p>> {
        let links = self.property(target.value, "INTERFACE_LINK_LIBRARIES", Purpose::Link);
        let when =
            self.space.and(target.when, self.space.wherever(&links, |it| it.starts_with("CUDA::")));
        let name = self.space.spell(&self.state.targets[target.value].name);
        let cause =
            format!("the export of `{name}` names `CUDA::` targets, which its users have to find");
        (when != Condition::NEVER).then_some(Stop { when, step, cause })
    }

    fn compiles_cuda(&self, id: TargetId) -> Condition {
        let step = self.state.targets[id].step;
        self.space.wherever(&self.objects(id), |it| it.language == "CUDA" && it.step.id == step.id)
    }

    fn errors(&self, id: TargetId) -> Vec<When<String>> {
        let (space, target) = (self.space, &self.state.targets[id]);
        let directory = &self.state.directories[&target.step.directory];
        let mut errors = Vec::new();
        let folders = self.property(id, "INCLUDE_DIRECTORIES", Purpose::Usage);
        for When { when, value } in
            [folders, self.property(id, "LINK_LIBRARIES", Purpose::Link)].concat()
        {
            if value.ends_with("-NOTFOUND") {
                errors.push(When::new(when, format!("uses `{value}`")));
            } else if let Some(library) =
                value.strip_prefix("CUDA::").filter(|_| self.state.named(&value).is_empty())
            {
                let exists = space.and(
                    directory.sees_toolkit,
                    toolkit::has_library(toolkit::library_of_target(library), space),
                );
                errors.push(When::new(
                    space.unless(when, exists),
                    format!("links `{value}`, which has not been found"),
                ));
            } else if let Some(library) = self.searched_library(&value) {
                let lacks_it = space.unless(space.found(), toolkit::has_library(library, space));
                errors.push(When::new(space.and(when, lacks_it), format!("cannot link `{value}`")));
            }
        }
        let reader = &self.state.reader;
        let must_name_one = space.and(
            self.compiles_cuda(id),
            reader.condition(is_new(reader.project, target.step, "CMP0104", (3, 18))),
        );
        let names_one = space.any(
            self.state.targets[id]
                .properties
                .get("CUDA_ARCHITECTURES")
                .0
                .iter()
                .filter(|it| it.value != ";")
                .map(|it| it.when),
        );
        let had_default = reader.project.value_at("CMAKE_CUDA_ARCHITECTURES", target.step);
        let is_enabled_later = space.unless(
            self.final_value(id, "CMAKE_CUDA_ARCHITECTURES").is_true(space),
            reader.text(&had_default).is_true(space),
        );
        let lacks_one = space.unless(must_name_one, space.or(names_one, is_enabled_later));
        errors.push(When::new(lacks_one, "has an empty `CUDA_ARCHITECTURES`".to_owned()));
        if target.kind != Kind::Object && target.properties.get("LINKER_LANGUAGE").0.is_empty() {
            let sources = self.gathered(id, "SOURCES", Purpose::Usage).elements(space);
            let only_cuda = space.unless(
                space.wherever(&sources, |it| is_cu_file(it)),
                space.wherever(&sources, |it| !is_cu_file(it)),
            );
            errors.push(When::new(
                space.unless(only_cuda, directory.languages[2]),
                "has no source in a language that is on".to_owned(),
            ));
        }
        errors
    }

    /// The library of the toolkit that an item of a link names without its folder.
    fn searched_library<'i>(&self, item: &'i str) -> Option<&'i str> {
        let name = item.trim_start_matches("-l");
        let mut libraries = toolkits::targets().map(|(it, _)| toolkit::library_of_target(it));
        (toolkit::is_library(name)
            && self.state.named(item).is_empty()
            && libraries.any(|it| it == name))
        .then_some(name)
    }

    /// FindCUDA kept the options of linked targets from nvcc, and the language does not.
    fn foreign_options(&self, id: TargetId) -> Vec<When<String>> {
        let (space, compiles_cuda) = (self.space, self.compiles_cuda(id));
        if compiles_cuda == Condition::NEVER {
            return Vec::new();
        }
        let providers = space.only(&self.providers(id, "INTERFACE_COMPILE_OPTIONS"), compiles_cuda);
        let foreign = providers.into_iter().filter_map(|When { when, value }| {
            let Linked::Foreign(name) = value else { return None };
            let is_harmless = CONVENTIONS.passes_no_options.is_match(&space.spell(&name));
            (!is_harmless).then(|| {
                When::new(when, format!("links `{name}`, whose options may now reach nvcc"))
            })
        });
        foreign.collect()
    }
}
