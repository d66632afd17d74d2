//! The objects of a target: those of its own sources, and those that it takes from elsewhere.

use std::rc::Rc;

use cumigrate_model::{Condition, Step};
use cumigrate_options::Format;
use rustc_hash::FxHashMap;

use super::settings::Settings;
use super::usage::Linked;
use super::{Generator, Objects};
use crate::space::{Case, When, is_unknown};
use crate::state::{Kind, LANGUAGES, Properties, TargetId};
use crate::text::{OBJECTS_OF, Purpose};

#[derive(Clone)]
pub struct Object<'p> {
    pub source: String,
    pub format: Format,
    /// Empty for what FindCUDA compiles, of which CMake knows nothing.
    pub language: &'static str,
    pub settings: Rc<Settings>,
    pub step: &'p Step,
    /// Whether the command that compiles it also links its relocatable code.
    pub is_device_linked: bool,
}

const OWN_FLAGS: [&str; 4] =
    ["COMPILE_DEFINITIONS", "COMPILE_FLAGS", "COMPILE_OPTIONS", "INCLUDE_DIRECTORIES"];
const DEVICE_FORMATS: [(&str, Format); 4] = [
    ("CUDA_PTX_COMPILATION", Format::Ptx),
    ("CUDA_CUBIN_COMPILATION", Format::Cubin),
    ("CUDA_FATBIN_COMPILATION", Format::Fatbin),
    ("CUDA_OPTIX_COMPILATION", Format::OptixIr),
];

impl<'p> Generator<'_, 'p> {
    pub(super) fn objects(&self, id: TargetId) -> Objects<'p> {
        if let Some(known) = self.objects.borrow().get(&id) {
            return Rc::clone(known);
        }
        self.objects.borrow_mut().insert(id, Objects::default());
        let (space, target) = (self.space, &self.state.targets[id]);
        let mut sources = self.gathered(id, "SOURCES", Purpose::Usage).elements(space);
        for link in self
            .links(id, "LINK_LIBRARIES", Purpose::Link)
            .iter()
            .filter(|_| target.kind != Kind::Object)
        {
            if let Linked::Own(other) = link.value
                && self.state.targets[other].kind == Kind::Object
            {
                sources.push(When::new(
                    link.when,
                    format!("{OBJECTS_OF}{}", self.state.targets[other].name),
                ));
            }
        }
        for it in &mut sources {
            it.value = self.state.absolute(&it.value, target.step.directory);
        }
        let (mut objects, mut shared) = (Vec::new(), FxHashMap::default());
        for When { when, value: path } in space.first_mentions(sources) {
            if let Some(library) = path.strip_prefix(OBJECTS_OF) {
                for other in space.only(self.state.named(library), when) {
                    self.consume(
                        &self.state.targets[other.value].name,
                        space.and(other.when, target.when),
                    );
                    objects.extend(space.only(&self.objects(other.value), other.when));
                }
            } else if self.state.wrappings.contains_key(&path) {
                self.consume(&path, space.and(when, target.when));
                objects.extend(space.only(&self.wrapped_objects(&path), when));
            } else {
                objects.extend(self.own_objects(id, &When::new(when, &path), &mut shared));
            }
        }
        let objects: Objects = objects.into();
        self.objects.borrow_mut().insert(id, Rc::clone(&objects));
        objects
    }

    fn consume(&self, name: &str, when: Condition) {
        let mut consumed = self.consumed.borrow_mut();
        let known = consumed.entry(name.to_owned()).or_insert(Condition::NEVER);
        *known = self.space.or(*known, when);
    }

    /// `shared` keeps the settings of the sources that have none of their own.
    fn own_objects(
        &self,
        id: TargetId,
        path: &When<&str>,
        shared: &mut FxHashMap<(&'static str, Format), Rc<Settings>>,
    ) -> Vec<When<Object<'p>>> {
        let (space, target) = (self.space, &self.state.targets[id]);
        let (directory, none) =
            (&self.state.directories[&target.step.directory], Properties::default());
        let properties = directory.sources.get(path.value).unwrap_or(&none);
        let kinds = space.cases(space.and(path.when, target.when), |case| {
            let is_inert = ["HEADER_FILE_ONLY", "EXTERNAL_OBJECT"]
                .iter()
                .any(|it| case.holds(properties.get(it).is_true(space)));
            let asked = properties.get("LANGUAGE").pick(case);
            let language =
                if asked.is_empty() { self.language_of(path.value, case)? } else { &asked };
            let index = LANGUAGES.iter().position(|it| *it == language)?;
            let formats = DEVICE_FORMATS.iter().filter(|_| language == "CUDA");
            let format = formats
                .into_iter()
                .find(|it| case.holds(self.is_on(id, it.0)))
                .map_or(Format::Object, |it| it.1);
            (!is_inert && case.holds(directory.languages[index]))
                .then_some((LANGUAGES[index], format))
        });
        let objects = kinds.into_iter().filter_map(|When { when, value }| {
            let (language, format) = value?;
            let compile = || Rc::new(self.compile(id, language, format, properties));
            let is_plain =
                !properties.0.keys().any(|it| OWN_FLAGS.iter().any(|own| it.starts_with(own)));
            let settings = if is_plain {
                Rc::clone(shared.entry((language, format)).or_insert_with(compile))
            } else {
                compile()
            };
            let (source, step) = (path.value.to_owned(), target.step);
            Some(When::new(
                when,
                Object { source, format, language, settings, step, is_device_linked: false },
            ))
        });
        objects.collect()
    }

    /// A file whose ending is unknown is taken for C++, unless the old side gave it to FindCUDA.
    fn language_of(&self, path: &str, case: &mut Case) -> Option<&'static str> {
        match path.rsplit_once('.').map_or("", |(_, ending)| ending) {
            _ if case.holds(self.state.is_cuda_file(path, false)) => Some("CUDA"),
            "c" => Some("C"),
            "C" | "c++" | "cc" | "cpp" | "cxx" | "CPP" | "mm" => Some("CXX"),
            _ => path.ends_with(is_unknown).then_some("CXX"),
        }
    }

    /// By the stand-in for the files that a call of FindCUDA's generates.
    pub(super) fn wrapped_objects(&self, generated: &str) -> Objects<'p> {
        if let Some(known) = self.wrapped.borrow().get(generated) {
            return Rc::clone(known);
        }
        let mut objects = Vec::new();
        for wrapping in &self.state.wrappings[generated] {
            let mut shared = FxHashMap::default();
            for When { when, value: (source, format) } in
                self.space.first_mentions(wrapping.sources.clone())
            {
                let settings = Rc::clone(
                    shared
                        .entry(format)
                        .or_insert_with(|| Rc::new(self.wrapped_compile(wrapping, format))),
                );
                let (step, is_device_linked) = (wrapping.step, wrapping.makes_target);
                objects.push(When::new(
                    when,
                    Object { source, format, language: "", settings, step, is_device_linked },
                ));
            }
        }
        let objects: Objects = objects.into();
        self.wrapped.borrow_mut().insert(generated.to_owned(), Rc::clone(&objects));
        objects
    }
}
