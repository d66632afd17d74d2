//! The commands that CMake itself gives a compiler, nvcc among them.

use cumigrate_model::{Condition, Version};
use cumigrate_options::Format;

use super::Generator;
use super::lines::{Job, option_words, shell_words};
use super::settings::Settings;
use super::usage::Linked;
use crate::read::surroundings::{DEFAULT, is_new};
use crate::space::{When, Words};
use crate::state::{Kind, Properties, TargetId};
use crate::text::{Purpose, Quoting, Text};

/// From this CMake on, a `-std` among the compile options wins over the one that CMake adds.
pub const STANDARD_BEFORE_OPTIONS: Version = (3, 26);

impl Generator<'_, '_> {
    /// A variable as it is when the target's directory ends.
    pub(super) fn final_value(&self, id: TargetId, name: &str) -> Text {
        let (reader, step) = (&self.state.reader, self.state.targets[id].step);
        let value = reader.variable(name, reader.project[step.directory].end, step.when);
        value.given(self.state.targets[id].when, self.space)
    }

    /// The words of a variable such as `CMAKE_CXX_FLAGS`, and then those for the build type.
    pub(super) fn final_flags(&self, id: TargetId, name: &str) -> Words {
        let own = self.for_build_type(|suffix| self.final_value(id, &format!("{name}{suffix}")));
        shell_words(&Text::join([&self.final_value(id, name), &own], " "), self.space)
    }

    pub(super) fn compile(
        &self,
        id: TargetId,
        language: &'static str,
        format: Format,
        source: &Properties,
    ) -> Settings {
        let (space, target, purpose) =
            (self.space, &self.state.targets[id], Purpose::Compile(language));
        let of_source = |name: &str| self.evaluate(source.get(name), Some(id), purpose);
        let with_prefix = |prefix: &str, words: Words| {
            words
                .into_iter()
                .map(|it| When::new(it.when, format!("{prefix}{}", it.value)))
                .collect::<Words>()
        };
        let mut definitions = Text::join(
            [&self.gathered(id, "COMPILE_DEFINITIONS", purpose), &of_source("COMPILE_DEFINITIONS")],
            ";",
        )
        .elements(space);
        definitions.extend(self.export_macro(id));
        definitions.extend(self.definitions_for_build_type(id, source).elements(space));
        let mut definitions = space.first_mentions(definitions);
        definitions.sort_by(|one, other| one.value.cmp(&other.value));
        let loose = self.state.directories[&target.step.directory]
            .properties
            .get("DEFINITIONS")
            .elements(space);
        let loose = Text(with_prefix(" ", loose));
        let standard = self.standard(id, language);
        let has_standard_last = self.state.reader.is_cmake_before(STANDARD_BEFORE_OPTIONS);
        let words = [
            with_prefix("-D", definitions),
            self.folders(id, purpose, &of_source("INCLUDE_DIRECTORIES")),
            self.final_flags(id, &format!("CMAKE_{language}_FLAGS")),
            space.only(&standard, space.not(has_standard_last)),
            self.feature_flags(id, language),
            shell_words(&Text::join([&loose, target.properties.get("COMPILE_FLAGS")], " "), space),
            option_words(&self.gathered(id, "COMPILE_OPTIONS", purpose), space),
            space.only(&standard, has_standard_last),
            shell_words(&of_source("COMPILE_FLAGS"), space),
            of_source("COMPILE_OPTIONS").split(Quoting::List, space),
        ];
        if language != "CUDA" {
            let mut settings = Settings::default();
            settings.read_host(&words.concat(), space);
            return settings;
        }
        let compiler = with_prefix("-ccbin=", self.state.host_compiler.elements(space));
        let relocatable =
            When::new(self.is_on(id, "CUDA_SEPARABLE_COMPILATION"), "-rdc=true".to_owned());
        let words = [compiler, words.concat(), vec![relocatable]].concat();
        let is_named = |word: &String| word.trim_start_matches('-').starts_with("std");
        let has_own = space.or(
            target.properties.get("CUDA_STANDARD").is_true(space),
            space.wherever(&self.gathered(id, "COMPILE_FEATURES", Purpose::Usage).0, |it| {
                it.contains("cuda_std_")
            }),
        );
        let is_added = |word: &String| standard.iter().any(|it| it.value == *word);
        let by_flag = words.iter().filter(|it| is_named(&it.value) && !is_added(&it.value));
        let follows_cxx = Some(space.not(space.any(by_flag.map(|it| it.when).chain([has_own]))));
        Settings { follows_cxx, ..Settings::of_nvcc(&words, Job::Compile(format), space) }
    }

    /// Policy CMP0043 ends those of targets and directories, and not those of sources.
    fn definitions_for_build_type(&self, id: TargetId, source: &Properties) -> Text {
        let (reader, target) = (&self.state.reader, &self.state.targets[id]);
        let directory = &self.state.directories[&target.step.directory].properties;
        let are_ignored = reader.condition(is_new(reader.project, target.step, "CMP0043", (3, 0)));
        self.for_build_type(|suffix| {
            let name = format!("COMPILE_DEFINITIONS{suffix}");
            let shared = Text::join([directory.get(&name), target.properties.get(&name)], ";");
            let mut all = shared.only(self.space.not(are_ignored), self.space);
            all.add_element(source.get(&name), Condition::ALWAYS, self.space);
            all
        })
    }

    fn export_macro(&self, id: TargetId) -> Words {
        let (space, target) = (self.space, &self.state.targets[id]);
        let exports = match target.kind {
            Kind::Executable => self.is_on(id, "ENABLE_EXPORTS"),
            kind => Condition::constant(kind.is_loaded()),
        };
        let symbols = target.properties.get("DEFINE_SYMBOL").forms(exports, space).into_iter();
        let usual = || {
            regex::regex!(r"[[:ascii:]&&\W]")
                .replace_all(&format!("{}_EXPORTS", target.name), "_")
                .into_owned()
        };
        symbols
            .map(|it| {
                When::new(
                    it.when,
                    if it.value.is_empty() { usual() } else { it.value.replace(';', "") },
                )
            })
            .filter(|it| !it.value.is_empty())
            .collect()
    }

    fn folders(&self, id: TargetId, purpose: Purpose, of_source: &Text) -> Words {
        let (space, directory) = (self.space, self.state.targets[id].step.directory);
        let is_first = self.final_value(id, "CMAKE_INCLUDE_CURRENT_DIR").is_true(space);
        let current = ["CMAKE_CURRENT_BINARY_DIR", "CMAKE_CURRENT_SOURCE_DIR"]
            .map(|it| self.final_value(id, it).only(is_first, space));
        let all = Text::join(
            [
                of_source,
                &current[0],
                &current[1],
                &self.gathered(id, "INCLUDE_DIRECTORIES", purpose),
            ],
            ";",
        );
        let mut system = self.gathered(id, "SYSTEM_INCLUDE_DIRECTORIES", purpose).elements(space);
        for provider in self.providers(id, "INTERFACE_INCLUDE_DIRECTORIES") {
            if let Linked::Own(other) = provider.value
                && self.state.targets[other].kind == Kind::Imported
            {
                system.extend(space.only(
                    &self.property(other, "INTERFACE_INCLUDE_DIRECTORIES", purpose),
                    provider.when,
                ));
            }
        }
        let options = all.elements(space).into_iter().flat_map(|When { when, value }| {
            let is_system = space.wherever(&system, |it| *it == value);
            let path = self.state.absolute(&value, directory);
            [(space.unless(when, is_system), "-I"), (space.and(when, is_system), "-isystem")].map(
                |(when, option)| {
                    [When::new(when, option.to_owned()), When::new(when, path.clone())]
                },
            )
        });
        options.flatten().filter(|it| it.when != Condition::NEVER).collect()
    }

    /// What CMake adds for the target's properties.
    fn feature_flags(&self, id: TargetId, language: &'static str) -> Words {
        let (space, target) = (self.space, &self.state.targets[id]);
        let mut is_independent = self.is_on(id, "POSITION_INDEPENDENT_CODE");
        for provider in self.providers(id, "INTERFACE_POSITION_INDEPENDENT_CODE") {
            if let Linked::Own(other) = provider.value {
                is_independent = space.or(
                    is_independent,
                    space.and(
                        provider.when,
                        self.is_on(other, "INTERFACE_POSITION_INDEPENDENT_CODE"),
                    ),
                );
            }
        }
        let mut host = vec![When::new(
            is_independent,
            if target.kind == Kind::Executable { "-fPIE" } else { "-fPIC" }.to_owned(),
        )];
        if target.kind.is_loaded() || target.step.policies >= (3, 3) {
            let presets =
                self.property(id, &format!("{language}_VISIBILITY_PRESET"), Purpose::Usage);
            host.extend(
                presets
                    .into_iter()
                    .map(|it| When::new(it.when, format!("-fvisibility={}", it.value))),
            );
            let hides_inlines = space.and(
                self.is_on(id, "VISIBILITY_INLINES_HIDDEN"),
                Condition::constant(language == "CXX"),
            );
            host.push(When::new(hides_inlines, "-fvisibility-inlines-hidden".to_owned()));
        }
        let prefix = if language == "CUDA" { "-Xcompiler=" } else { "" };
        let mut words: Words = host
            .into_iter()
            .map(|it| When::new(it.when, format!("{prefix}{}", it.value)))
            .collect();
        if language == "CUDA" {
            words.extend(self.architecture_flags(id));
        }
        words
    }

    pub(super) fn architecture_flags(&self, id: TargetId) -> Words {
        let list = self.state.targets[id].properties.get("CUDA_ARCHITECTURES");
        self.flags_for_architectures(list, Some(id))
    }

    pub(super) fn flags_for_architectures(&self, list: &Text, head: Option<TargetId>) -> Words {
        let space = self.space;
        // An unknown number stood in a flag before, where it could not be empty.
        let is_a_list =
            |it: &When<String>| space.spell(&it.value).contains("CMAKE_CUDA_ARCHITECTURES");
        let (lists, numbers): (Words, Words) = self
            .evaluate(list, head, Purpose::Usage)
            .split(Quoting::List, space)
            .into_iter()
            .partition(is_a_list);
        let architectures = space.present(lists).into_iter().chain(numbers);
        let flags = architectures.filter(|it| cumigrate_model::is_true(&it.value)).map(
            |When { when, value }| {
                let (number, kind) = value.split_once('-').unwrap_or((&value, ""));
                let codes = match kind {
                    _ if ["all", "native"].contains(&number) => {
                        return When::new(when, format!("-arch={value}"));
                    }
                    "real" => format!("sm_{number}"),
                    "virtual" => format!("compute_{number}"),
                    _ => format!("[compute_{number},sm_{number}]"),
                };
                When::new(when, format!("--generate-code=arch=compute_{number},code={codes}"))
            },
        );
        flags.collect()
    }

    /// The `-std` for the target's standard and features. CUDA has that of C++ unless it has its own.
    fn standard(&self, id: TargetId, language: &str) -> Words {
        let (space, target) = (self.space, &self.state.targets[id]);
        let features = space
            .first_mentions(self.gathered(id, "COMPILE_FEATURES", Purpose::Usage).elements(space));
        let has_cxx = self.state.directories[&target.step.directory].languages[1];
        let omits_default = self.state.reader.condition(is_new(
            self.state.reader.project,
            target.step,
            "CMP0128",
            (3, 22),
        ));
        let flags = space.cases(Condition::ALWAYS, |case| {
            let mut level_of = |language: &str| {
                let set = target.properties.get(&format!("{language}_STANDARD")).pick(case);
                let prefix = format!("{}_std_", language.to_ascii_lowercase());
                let asked = features
                    .iter()
                    .filter_map(|it| Some((it.when, it.value.strip_prefix(&prefix)?)));
                // Every compiler that CMake 3.18 is used with has C++14 by default.
                let rank = |level: &str| {
                    level.parse().map_or(14, |year: u32| if year > 80 { 0 } else { year })
                };
                asked.fold(set, |level, (when, asked)| {
                    if rank(asked) > rank(&level) && case.holds(when) {
                        asked.to_owned()
                    } else {
                        level
                    }
                })
            };
            let mut level = level_of(language);
            if language != "CUDA" {
                let extensions =
                    target.properties.get(&format!("{language}_EXTENSIONS")).pick(case);
                let is_strict = !extensions.is_empty() && !cumigrate_model::is_true(&extensions);
                let family = match (is_strict, language) {
                    (true, "C") => "c",
                    (true, _) => "c++",
                    (_, "C") => "gnu",
                    _ => "gnu++",
                };
                return (!level.is_empty()).then(|| format!("-std={family}{level}"));
            }
            if level.is_empty() {
                level = level_of("CXX");
            }
            if level.is_empty() && case.holds(has_cxx) {
                DEFAULT.clone_into(&mut level);
            }
            let is_left_out = level.is_empty() || level == DEFAULT && case.holds(omits_default);
            (!is_left_out).then(|| format!("-std=c++{level}"))
        });
        flags.into_iter().filter_map(|it| Some(When::new(it.when, it.value?))).collect()
    }
}
