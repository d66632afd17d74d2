//! What FindCUDA's commands do to targets, and the compiles that they set up.

use cumigrate_model::{Condition, Load, Step};
use cumigrate_options::Format;
use cumigrate_rules::inventory::{Module, Role, SOURCE_FORMAT_PROPERTY};

use super::arguments::{Sections, has, split_first, without, words};
use super::properties::Change;
use super::targets::SWITCHES;
use super::{Call, Kind, State};
use crate::read::Arguments;
use crate::space::{When, Words, has_unknown, is_unknown};
use crate::text::{Text, is_cu_file};
use crate::toolkit;

const LIBRARY_KINDS: [&str; 3] = ["STATIC", "SHARED", "MODULE"];

/// One call that hands sources to nvcc.
pub struct Wrapping<'p> {
    pub step: &'p Step,
    pub when: Condition,
    /// The target whose definitions and folders it takes; else those of the directory at the call.
    pub target: Option<String>,
    pub definitions: Text,
    pub folders: Text,
    pub sources: Vec<When<(String, Format)>>,
    /// What follows `OPTIONS`.
    pub options: Words,
    pub is_shared: Condition,
    /// Whether the command also links relocatable code.
    pub makes_target: bool,
}

fn format_named(name: &str) -> Format {
    match name {
        "PTX" => Format::Ptx,
        "CUBIN" => Format::Cubin,
        "FATBIN" => Format::Fatbin,
        _ => Format::Object,
    }
}

impl<'p> State<'p> {
    pub(super) fn load_findcuda(&mut self, call: &Call<'p>, load: Load) {
        self.need_toolkit(call);
        if load.module != Some(Module::Stock) {
            self.doubt(
                call.step,
                call.when,
                "the project's own CUDA module puts nvcc's command together",
            );
        } else if load.vendored.is_some() {
            self.doubt(
                call.step,
                call.when,
                "the project's copy of FindCUDA may differ from CMake's",
            );
        }
    }

    pub(super) fn legacy_command(&mut self, call: &Call<'p>, role: Role) {
        let space = self.space;
        for When { when, value: (first, rest) } in split_first(&call.arguments, call.when, space) {
            let call = &Call { step: call.step, when, arguments: rest };
            match role {
                Role::Library => self.add_cuda_target(call, &first, None),
                Role::Executable => self.add_cuda_target(call, &first, Some(Kind::Executable)),
                Role::Compile => drop(self.wrap(call, None, Format::Object)),
                Role::CompilePtx => drop(self.wrap(call, None, Format::Ptx)),
                Role::CompileCubin => drop(self.wrap(call, None, Format::Cubin)),
                Role::CompileFatbin => drop(self.wrap(call, None, Format::Fatbin)),
                Role::WrapSources => {
                    for When { when, value: (format, rest) } in
                        split_first(&call.arguments, when, space)
                    {
                        let call = Call {
                            step: call.step,
                            when,
                            arguments: rest.get(1..).unwrap_or_default().to_vec(),
                        };
                        self.wrap(&call, Some(first.clone()), format_named(&format));
                    }
                }
                Role::LinkCublas => {
                    self.link_results(call, &first, &[("CUDA_cublas_LIBRARY", Condition::ALWAYS)]);
                }
                Role::LinkCufft => {
                    self.link_results(call, &first, &[("CUDA_cufft_LIBRARY", Condition::ALWAYS)]);
                }
                Role::IncludeDirectories
                | Role::SelectArchitectures
                | Role::DetectGpus
                | Role::FindLibrary
                | Role::CleanTarget => {}
                Role::WrapCuda | Role::NameDeviceLink | Role::DeviceLink | Role::Other => {
                    let cause = format!(
                        "the model does not follow `{}`",
                        self.reader.project.name(call.step)
                    );
                    self.doubt(call.step, when, &cause);
                }
            }
        }
    }

    fn add_cuda_target(&mut self, call: &Call<'p>, name: &str, kind: Option<Kind>) {
        let space = self.space;
        let headers = self.reader.variable_at("CUDA_INCLUDE_DIRS", call.step);
        let has_them = self.directory(call.step).has_toolkit_headers;
        self.add_folders(
            call,
            "INCLUDE_DIRECTORIES",
            Change::Append,
            &headers,
            space.not(has_them),
        );
        self.directory(call.step).has_toolkit_headers = space.or(has_them, call.when);
        let mut sources = Text::list(&self.wrap(call, Some(name.to_owned()), Format::Object));
        let generated = self.reader.generated(call.step.id);
        sources.add_element(&generated.as_str().into(), Condition::ALWAYS, space);
        let mut is_shared = Condition::NEVER;
        for id in
            self.make_targets(call, &When::new(call.when, name.to_owned()), kind, &call.arguments)
        {
            let target = &mut self.targets[id];
            is_shared = space.or(
                is_shared,
                space.and(target.when, Condition::constant(target.kind.is_loaded())),
            );
            target.properties.change("SOURCES", Change::Append, &sources, Condition::ALWAYS, space);
            let is_cxx = self.reader.is_on_at("CUDA_HOST_COMPILATION_CPP", call.step);
            let language = Text::choose(is_cxx, &"CXX".into(), &"C".into(), space);
            target.properties.change(
                "LINKER_LANGUAGE",
                Change::Replace,
                &language,
                Condition::ALWAYS,
                space,
            );
        }
        if let Some(wrapping) = self.wrappings.get_mut(&generated).and_then(|it| it.last_mut()) {
            (wrapping.is_shared, wrapping.makes_target) = (is_shared, true);
        }
        let is_separable = self.reader.is_on_at("CUDA_SEPARABLE_COMPILATION", call.step);
        let needs_device_runtime = space.and(is_separable, Condition::constant(kind.is_none()));
        let results = [
            ("CUDA_LIBRARIES", Condition::ALWAYS),
            ("CUDA_cudadevrt_LIBRARY", needs_device_runtime),
        ];
        self.link_results(call, name, &results);
    }

    fn link_results(&mut self, call: &Call<'p>, target: &str, results: &[(&str, Condition)]) {
        let listed = |name: &str, when| {
            let words = self
                .space
                .only(&self.reader.variable_at(name, call.step).elements(self.space), when);
            words.into_iter().map(|it| When::new(it.when, Text::from(it.value)))
        };
        let arguments = std::iter::once(When::always(target.into()))
            .chain(listed("CUDA_LINK_LIBRARIES_KEYWORD", Condition::ALWAYS))
            .chain(results.iter().flat_map(|&(name, when)| listed(name, when)));
        let arguments: Arguments = arguments.collect();
        self.link_libraries(&Call { step: call.step, when: call.when, arguments });
    }

    /// Gives the files that nvcc does not get.
    fn wrap(&mut self, call: &Call<'p>, target: Option<String>, format: Format) -> Words {
        let (space, step) = (self.space, call.step);
        let arguments: Arguments = words(&call.arguments, space)
            .into_iter()
            .map(|it| When::new(it.when, it.value.into()))
            .collect();
        let sections = Sections::of(
            &without(&without(&arguments, &LIBRARY_KINDS), &SWITCHES),
            &["OPTIONS"],
            space,
        );
        let [fixed, shared, module] = LIBRARY_KINDS.map(|it| has(&arguments, it, space));
        let directory = &self.directories[&step.directory];
        let is_attached = self.reader.is_on_at("CUDA_ATTACH_VS_BUILD_RULE_TO_CUDA_FILE", step);
        let (mut sources, mut others) = (Vec::new(), Words::new());
        for When { when, value } in space.present(words(&sections.behind(&[""]), space)) {
            let path = self.absolute(&value, step.directory);
            let property = |name| {
                directory.sources.get(&path).map(|it| it.get(name).clone()).unwrap_or_default()
            };
            let formats = space.cases(space.and(when, call.when), |case| {
                let asked = property(SOURCE_FORMAT_PROPERTY).pick(case);
                let is_cuda = !asked.is_empty() || case.holds(self.is_cuda_file(&path, true));
                let is_compiled =
                    is_cuda && !case.holds(property("HEADER_FILE_ONLY").is_true(space));
                is_compiled.then(|| if asked.is_empty() { format } else { format_named(&asked) })
            });
            for When { when, value: format } in formats {
                sources.extend(format.map(|it| When::new(when, (path.clone(), it))));
                // Only the rule that is attached to a C++ file keeps CMake from compiling it too.
                let is_taken = match format {
                    Some(_) => space.or(is_attached, self.is_cuda_file(&path, true)),
                    None => Condition::NEVER,
                };
                let when = space.unless(space.given(when, call.when), is_taken);
                others.extend((when != Condition::NEVER).then(|| When::new(when, path.clone())));
            }
        }
        let wrapping = Wrapping {
            step,
            when: call.when,
            target,
            definitions: directory.properties.get("COMPILE_DEFINITIONS").clone(),
            folders: directory.properties.get("INCLUDE_DIRECTORIES").clone(),
            sources,
            options: words(&sections.behind(&["OPTIONS"]), space),
            is_shared: space.unless(space.or(shared, module), fixed),
            makes_target: false,
        };
        let compiles = space.any(wrapping.sources.iter().map(|it| it.when));
        self.stop(
            step,
            space.unless(compiles, space.found()),
            &format!("there is no {}/bin/nvcc", toolkit::ROOT),
        );
        if self.reader.project.loads().next().is_none() {
            self.doubt(step, compiles, "a package or a parent loads FindCUDA");
        }
        for unusual in ["CUDA_BUILD_EMULATION", "CUDA_BUILD_CUBIN", "CUDA_TARGET_CPU_ARCH"] {
            let when = space.and(compiles, self.reader.is_on_at(unusual, step));
            self.doubt(step, when, &format!("the model does not follow `{unusual}`"));
        }
        self.wrappings.entry(self.reader.generated(step.id)).or_default().push(wrapping);
        others
    }

    /// A file whose ending is unknown may be one if the old side hands it to FindCUDA.
    pub fn is_cuda_file(&self, path: &str, is_wrapped: bool) -> Condition {
        let name = path.rsplit(['/', '.']).next().unwrap_or_default();
        if !has_unknown(name) || !name.ends_with(is_unknown) {
            return Condition::constant(is_cu_file(path));
        }
        let question =
            crate::space::Question::Test("MATCHES", vec![path.to_owned(), "\\.cu$".to_owned()]);
        if is_wrapped || self.space.has_asked(&question) {
            self.space.ask(question)
        } else {
            Condition::NEVER
        }
    }
}
