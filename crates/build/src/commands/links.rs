//! The links of programs and shared libraries, and the device links that CMake makes.

use cumigrate_model::Condition;
use cumigrate_options::{HostOption, reaches_link};

use super::Generator;
use super::lines::{Job, option_words, paired, shell_words};
use super::settings::{Aspect, Settings};
use super::usage::Linked;
use crate::read::surroundings::is_new;
use crate::space::{When, Words, is_lone_unknown};
use crate::state::{Kind, TargetId};
use crate::text::{Purpose, Text};
use crate::toolkit;

impl Generator<'_, '_> {
    /// The target, and the static libraries whose objects its link takes.
    pub(super) fn with_archives(
        &self,
        id: TargetId,
        linked: &[When<Linked>],
    ) -> Vec<When<TargetId>> {
        let archives = linked.iter().filter_map(|it| match it.value {
            Linked::Own(other) if self.state.targets[other].kind == Kind::Static => {
                Some(When::new(it.when, other))
            }
            _ => None,
        });
        std::iter::once(When::always(id)).chain(archives).collect()
    }

    fn has_language(&self, targets: &[When<TargetId>], language: &str) -> Condition {
        let space = self.space;
        space.any(targets.iter().map(|it| {
            space.and(
                it.when,
                space.wherever(&self.objects(it.value), |object| object.language == language),
            )
        }))
    }

    pub(super) fn link(&self, id: TargetId) -> Settings {
        let (space, target) = (self.space, &self.state.targets[id]);
        let linked = self.providers(id, "");
        let parts = self.with_archives(id, &linked);
        let knows_cuda = self.state.directories[&target.step.directory].languages[2];
        let has_cuda = space.and(knows_cuda, self.has_language(&parts, "CUDA"));
        let (mut libraries, mut flags) =
            (Words::new(), self.link_flags(id, self.has_language(&parts, "CXX"), has_cuda));
        let is_searched = |it: &Linked| match it {
            Linked::Plain(item) | Linked::Foreign(item) => may_be_in_toolkit(item),
            Linked::Own(_) => false,
        };
        let may_search_toolkit = Some(space.or(
            space.wherever(&linked, is_searched),
            space.wherever(&flags, |it| may_be_in_toolkit(it)),
        ));
        for When { when, value } in linked {
            match value {
                Linked::Own(other)
                    if matches!(self.state.targets[other].kind, Kind::Interface | Kind::Object) => {
                }
                Linked::Own(other) => {
                    libraries.push(When::new(when, self.state.targets[other].name.clone()));
                }
                Linked::Plain(item) if item.starts_with('-') && !item.starts_with("-l") => {
                    flags.extend(shell_words(&Text::under(when, &item), space));
                }
                Linked::Plain(item) | Linked::Foreign(item) => {
                    libraries.extend(library_name(&item).map(|it| When::new(when, it)));
                }
            }
        }
        let runtimes =
            target.properties.get("CUDA_RUNTIME_LIBRARY").forms(has_cuda, space).into_iter();
        libraries.extend(runtimes.filter_map(|it| match it.value.to_ascii_lowercase().as_str() {
            "none" => None,
            "shared" => Some(When::new(it.when, "cudart".to_owned())),
            _ => Some(When::new(it.when, "cudart_static".to_owned())),
        }));
        libraries.push(When::new(has_cuda, "cudadevrt".to_owned()));
        let mut settings = Settings { may_search_toolkit, ..Settings::default() };
        for When { when, value } in paired(&flags, HostOption::takes_a_word, space) {
            match HostOption::read_all(value).pop() {
                Some(HostOption::Valued(name, library)) if name == "-l" => {
                    libraries.push(When::new(when, library));
                }
                Some(HostOption::Flag(flag)) if flag == "-pthread" => {
                    libraries.push(When::new(when, "pthread".to_owned()));
                }
                Some(HostOption::Valued(name, value)) if reaches_link(&name) => {
                    settings.add(Aspect::LinkOption, &format!("{name} {value}"), when, space);
                }
                Some(HostOption::Flag(flag)) if reaches_link(&flag) => {
                    settings.add(Aspect::LinkOption, &flag, when, space);
                }
                Some(HostOption::Input(word)) if is_lone_unknown(&word) => settings.add(
                    Aspect::LinkOption,
                    &word,
                    space.and(when, space.is_true(&word)),
                    space,
                ),
                _ => {}
            }
        }
        let (runtimes, libraries): (Words, Words) =
            libraries.into_iter().partition(|it| toolkit::RUNTIMES.contains(&it.value.as_str()));
        // Of two runtimes the first counts.
        runtimes
            .iter()
            .rev()
            .for_each(|it| settings.set((Aspect::Runtime, ""), Some(&it.value), it.when, space));
        settings.add_in_order(Aspect::Library, libraries, space);
        settings
    }

    /// Where nvcc's host compiler links, it gets no language's flags.
    fn link_flags(&self, id: TargetId, has_cxx: Condition, has_cuda: Condition) -> Words {
        let (space, target) = (self.space, &self.state.targets[id]);
        let languages = space.cases(Condition::ALWAYS, |case| {
            match target.properties.get("LINKER_LANGUAGE").pick(case) {
                asked if !asked.is_empty() => asked,
                _ if case.holds(has_cxx) => "CXX".to_owned(),
                _ if case.holds(has_cuda) => "CUDA".to_owned(),
                _ => "C".to_owned(),
            }
        });
        let languages = languages.iter().filter(|it| it.value != "CUDA");
        let mut flags: Words = languages
            .flat_map(|it| {
                let libraries =
                    self.final_value(id, &format!("CMAKE_{}_STANDARD_LIBRARIES", it.value));
                let flags = self.final_flags(id, &format!("CMAKE_{}_FLAGS", it.value));
                space.only(&[flags, shell_words(&libraries, space)].concat(), it.when)
            })
            .collect();
        let kind = match target.kind {
            Kind::Executable => "EXE",
            Kind::Module => "MODULE",
            _ => "SHARED",
        };
        flags.extend(self.final_flags(id, &format!("CMAKE_{kind}_LINKER_FLAGS")));
        flags.extend(shell_words(target.properties.get("LINK_FLAGS"), space));
        let options = option_words(&self.gathered(id, "LINK_OPTIONS", Purpose::Link), space);
        flags.extend(
            options
                .into_iter()
                .map(|it| When::new(it.when, it.value.replacen("LINKER:", "-Wl,", 1))),
        );
        let folders =
            self.gathered(id, "LINK_DIRECTORIES", Purpose::Link).elements(space).into_iter();
        flags.extend(folders.map(|it| When::new(it.when, format!("-L{}", it.value))));
        flags
    }

    /// Where CMake links a target's relocatable code, and how.
    pub(super) fn device_link(&self, id: TargetId) -> When<Settings> {
        let (space, target) = (self.space, &self.state.targets[id]);
        let none = || When::new(Condition::NEVER, Settings::default());
        let resolves = |id| self.is_on(id, "CUDA_RESOLVE_DEVICE_SYMBOLS");
        let is_separable = |id| self.is_on(id, "CUDA_SEPARABLE_COMPILATION");
        let is_decided = space
            .any(target.properties.get("CUDA_RESOLVE_DEVICE_SYMBOLS").0.iter().map(|it| it.when));
        if self.state.has_language == Condition::NEVER
            || !target.kind.is_linked() && resolves(id) == Condition::NEVER
            || target.kind == Kind::Object
        {
            return none();
        }
        let mut parts = self.with_archives(id, &self.providers(id, ""));
        parts
            .iter_mut()
            .skip(1)
            .for_each(|part| part.when = space.unless(part.when, resolves(part.value)));
        let is_needed =
            space.any(parts.iter().map(|part| space.and(part.when, is_separable(part.value))));
        let when = space.choose(
            is_decided,
            resolves(id),
            space.and(is_needed, Condition::constant(target.kind.is_linked())),
        );
        if when == Condition::NEVER {
            return none();
        }
        let knows_options = self.state.reader.condition(is_new(
            self.state.reader.project,
            target.step,
            "CMP0105",
            (3, 18),
        ));
        let options = option_words(&self.gathered(id, "LINK_OPTIONS", Purpose::DeviceLink), space);
        let words = [
            self.final_flags(id, "CMAKE_CUDA_FLAGS"),
            self.architecture_flags(id),
            space.only(&options, knows_options),
        ];
        let mut settings = Settings::of_nvcc(&words.concat(), Job::DeviceLink, space);
        for part in parts {
            for object in space.only(&self.objects(part.value), part.when) {
                let is_relocatable = space.any(
                    object
                        .value
                        .settings
                        .get(Aspect::NvccOption, cumigrate_options::RELOCATABLE)
                        .iter()
                        .map(|it| it.when),
                );
                let is_open = space
                    .unless(is_relocatable, Condition::constant(object.value.is_device_linked));
                settings.add(
                    Aspect::RelocatableCode,
                    &object.value.source,
                    space.and(object.when, is_open),
                    space,
                );
            }
        }
        When::new(space.and(when, settings.has_any(Aspect::RelocatableCode, space)), settings)
    }
}

/// Whether a word of a link may name one of the toolkit's libraries without its folder.
fn may_be_in_toolkit(word: &str) -> bool {
    is_lone_unknown(word) || toolkit::is_library(word.trim().trim_start_matches("-l"))
}

/// One name for a library, whether it is linked by name, by its path in the toolkit or as a target.
fn library_name(item: &str) -> Option<String> {
    let name = match item.strip_prefix("CUDA::") {
        Some("toolkit") => return None,
        Some(target) => toolkit::library_of_target(target),
        None if item == "Threads::Threads" => "pthread",
        None => toolkit::library_at(item).or(item.strip_prefix("-l")).unwrap_or(item),
    };
    Some(name.trim().to_owned())
}
