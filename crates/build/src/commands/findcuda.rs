//! The commands that FindCUDA gives nvcc.

use cumigrate_model::{Condition, Step};
use cumigrate_options::Format;

use super::Generator;
use super::lines::{Job, unmarked};
use super::settings::{Aspect, Settings};
use crate::read::surroundings::KNOWN_BUILD_TYPES;
use crate::space::{When, Words, has_unknown};
use crate::state::Wrapping;
use crate::text::{Purpose, Quoting, Text};

/// FindCUDA's script is generated for each language that is on, and has to come out the same.
const PURPOSE: Purpose = Purpose::Compile("CXX");

impl Generator<'_, '_> {
    fn for_known_type(&self, step: &Step, text_of: impl Fn(&str) -> Text) -> Text {
        let known =
            self.state.reader.variable_at(KNOWN_BUILD_TYPES, step).split(Quoting::List, self.space);
        self.for_build_type(|suffix| {
            let is_known = self.space.wherever(&known, |it| it.eq_ignore_ascii_case(&suffix[1..]));
            text_of(suffix).only(is_known, self.space)
        })
    }

    /// A variable for all build types, and the one for the build type.
    fn flags_at(&self, name: &str, step: &Step) -> [Text; 2] {
        let read = |name: &str| self.state.reader.variable_at(name, step);
        [read(name), self.for_known_type(step, |suffix| read(&format!("{name}{suffix}")))]
    }

    /// FindCUDA pastes flags into a script, so they are read as arguments once more.
    pub(super) fn script_words(&self, text: &Text) -> Words {
        let text = self.evaluate(text, None, PURPOSE).with_gaps(Quoting::Script, self.space);
        unmarked(text.with_single_host_options(self.space).words(self.space))
    }

    /// The `OPTIONS` for all build types, and those for the build type.
    fn options(&self, wrapping: &Wrapping) -> [Text; 2] {
        let sections =
            self.space.scan(&wrapping.options, String::new(), |section, word, _, out| {
                let Some(word) = word else { return };
                let is_type = |it: &String| it.to_ascii_uppercase() == *word;
                if ["DEBUG", "RELEASE", "RELWITHDEBINFO", "MINSIZEREL"].contains(&word.as_str())
                    || self.build_types.iter().map(|it| &it.value).any(is_type)
                {
                    *section = format!("_{word}");
                } else if has_unknown(word) || cumigrate_model::is_true(word) {
                    out.push((section.clone(), word.clone()));
                }
            });
        let section = |suffix: &str| {
            let words = sections.iter().filter(|it| it.value.0 == suffix);
            Text::list(&words.map(|it| When::new(it.when, it.value.1.clone())).collect::<Words>())
        };
        [section(""), self.for_known_type(wrapping.step, section)]
    }

    pub(super) fn wrapped_compile(&self, wrapping: &Wrapping, format: Format) -> Settings {
        let (space, reader, step) = (self.space, &self.state.reader, wrapping.step);
        let is_object = Condition::constant(!format.is_device_only());
        let mut words = Words::new();
        let mut add = |word: &str, when| words.push(When::new(when, word.to_owned()));
        let compiler = reader.variable_at("CUDA_HOST_COMPILER", step).elements(space);
        for it in &compiler {
            add(&format!("-ccbin={}", it.value), it.when);
        }
        add("-m32", space.not(reader.is_on_at("CUDA_64_BIT_DEVICE_CODE", step)));
        add("-rdc=true", space.and(is_object, reader.is_on_at("CUDA_SEPARABLE_COMPILATION", step)));
        let (host, needs_cxx11) = self.host_flags(wrapping);
        add("-std=c++11", needs_cxx11);
        add(
            &format!("-D{}_EXPORTS", wrapping.target.as_deref().unwrap_or("cuda_compile")),
            wrapping.is_shared,
        );
        let (definitions, folders) = self.wrapped_usage(wrapping);
        space
            .first_mentions(definitions)
            .iter()
            .for_each(|it| add(&format!("-D{}", it.value), it.when));
        space
            .only(&host, is_object)
            .iter()
            .for_each(|it| add(&format!("-Xcompiler=\"{}\"", it.value), it.when));
        let ([flags, own_flags], [options, own_options]) =
            (self.flags_at("CUDA_NVCC_FLAGS", step), self.options(wrapping));
        let own = Text::join([&own_flags, &own_options], ";").only(is_object, space);
        words.extend(self.script_words(&Text::join([&flags, &options, &own], ";")));
        words.push(When::always("-DNVCC".to_owned()));
        words.extend(folders.into_iter().map(|it| When::new(it.when, format!("-I{}", it.value))));
        Settings::of_nvcc(&words, Job::Compile(format), space)
    }

    /// The host compiler's flags, and where FindCUDA has turned their `-std=c++11` into nvcc's.
    fn host_flags(&self, wrapping: &Wrapping) -> (Words, Condition) {
        let (space, reader, step) = (self.space, &self.state.reader, wrapping.step);
        let is_cxx = reader.is_on_at("CUDA_HOST_COMPILATION_CPP", step);
        let propagates = reader.is_on_at("CUDA_PROPAGATE_HOST_FLAGS", step);
        let read = |suffix: &str| {
            let [cxx, c] = ["CXX", "C"]
                .map(|it| reader.variable_at(&format!("CMAKE_{it}_FLAGS{suffix}"), step));
            Text::choose(is_cxx, &cxx, &c, space).only(propagates, space)
        };
        let all = Text::join(
            [
                &read(""),
                &Text::under(wrapping.is_shared, "-fPIC"),
                &self.for_known_type(step, read),
            ],
            " ",
        );
        let mut words = all.split(Quoting::Script, space);
        let is_cxx11 = |word: &String| word.trim_start_matches('-') == "std=c++11";
        let of_any_type = ["", "_DEBUG", "_RELEASE", "_RELWITHDEBINFO", "_MINSIZEREL"]
            .map(|it| read(it).split(Quoting::Script, space));
        let needs_cxx11 = space
            .or(space.wherever(&words, is_cxx11), space.wherever(&of_any_type.concat(), is_cxx11));
        words.retain(|it| !is_cxx11(&it.value));
        (words, needs_cxx11)
    }

    /// The definitions and the include folders.
    fn wrapped_usage(&self, wrapping: &Wrapping) -> (Words, Words) {
        let (space, reader) = (self.space, &self.state.reader);
        let list = |name: &str, of_directory: &Text| match &wrapping.target {
            Some(target) => {
                let mut all = Text::default();
                for target in self
                    .state
                    .named(target)
                    .iter()
                    .filter(|it| space.overlap(it.when, wrapping.when))
                {
                    all.add_element(
                        &self.gathered(target.value, name, PURPOSE),
                        space.given(target.when, wrapping.when),
                        space,
                    );
                }
                all
            }
            None => self.evaluate(of_directory, None, PURPOSE),
        };
        let [own, toolkit] = ["CUDA_NVCC_INCLUDE_DIRS_USER", "CUDA_INCLUDE_DIRS"]
            .map(|it| self.evaluate(&reader.variable_at(it, wrapping.step), None, PURPOSE));
        let folders =
            Text::join([&own, &toolkit, &list("INCLUDE_DIRECTORIES", &wrapping.folders)], ";");
        (
            list("COMPILE_DEFINITIONS", &wrapping.definitions).elements(space),
            folders.elements(space),
        )
    }

    /// Where a call links its relocatable code, and how.
    pub(super) fn wrapped_device_link(&self, wrapping: &Wrapping) -> When<Settings> {
        let space = self.space;
        let is_separable = self.state.reader.is_on_at("CUDA_SEPARABLE_COMPILATION", wrapping.step);
        let sources = space.only(
            &wrapping.sources,
            space.and(is_separable, Condition::constant(wrapping.makes_target)),
        );
        let when = space.wherever(&sources, |(_, format)| *format == Format::Object);
        if when == Condition::NEVER {
            return When::new(when, Settings::default());
        }
        let [flags, own_flags] = self.flags_at("CUDA_NVCC_FLAGS", wrapping.step);
        let words =
            self.script_words(&Text::join([&flags, &own_flags, &self.options(wrapping)[0]], ";"));
        let mut settings = Settings::of_nvcc(&words, Job::DeviceLink, space);
        for source in sources.iter().filter(|it| it.value.1 == Format::Object) {
            settings.add(Aspect::RelocatableCode, &source.value.0, source.when, space);
        }
        When::new(when, settings)
    }
}
