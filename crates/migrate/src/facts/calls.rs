//! The calls that hand sources to nvcc, with their arguments sorted as FindCUDA sorts them.

use std::path::PathBuf;

use cumigrate_model::{Condition, Item, Property, Site, Step, Symbol, Target, Value};
use cumigrate_rules::inventory::{Role, SOURCE_FORMAT_PROPERTY};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Code, Facts};

/// FindCUDA takes these for the target's type wherever they stand.
pub(crate) const TYPE_KEYWORDS: [&str; 6] =
    ["STATIC", "SHARED", "MODULE", "WIN32", "MACOSX_BUNDLE", "EXCLUDE_FROM_ALL"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Object,
    Ptx,
    Cubin,
    Fatbin,
}

impl Format {
    /// The first CMake that compiles to cubin and fatbin files.
    pub const FIRST_WITH_RULES: cumigrate_model::Version = (3, 27);

    pub fn extension(self) -> &'static str {
        match self {
            Self::Object => "o",
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
        }
    }
}

/// One visit to a compiling command.
pub(crate) struct Call<'p> {
    pub step: &'p Step,
    /// `None` if the format is not known.
    pub format: Option<Format>,
    pub keywords: Vec<&'p Item>,
    pub sources: Vec<&'p Item>,
    /// `OPTIONS`, each with the build type of its section.
    pub options: Vec<(Option<String>, &'p Item)>,
    /// Where it certainly has a source for nvcc.
    pub has_cuda: Condition,
    pub has_unknown_sources: bool,
}

impl Call<'_> {
    pub fn is_for_shared_library(&self) -> bool {
        self.keywords.iter().any(|keyword| keyword.is("SHARED") || keyword.is("MODULE"))
    }
}

/// One written compiling command, with all its visits.
pub(crate) struct CallSite<'p> {
    pub site: Site,
    pub role: Role,
    pub calls: Vec<Call<'p>>,
}

impl<'p> CallSite<'p> {
    pub fn compiles(&self) -> bool {
        self.calls.iter().any(|call| call.has_cuda != Condition::NEVER || call.has_unknown_sources)
    }

    pub fn format(&self) -> Format {
        self.calls[0].format.unwrap_or(Format::Object)
    }

    pub fn steps(&self) -> impl Iterator<Item = &'p Step> {
        self.calls.iter().map(|call| call.step)
    }

    /// The position of the first argument that can be a source.
    pub fn first_source(&self) -> usize {
        first_source(self.role)
    }

    /// What all visits agree on.
    pub fn agreed<T: PartialEq>(&self, question: impl Fn(&Call<'p>) -> T) -> Option<T> {
        self.calls.iter().map(question).all_equal_value().ok()
    }
}

fn first_source(role: Role) -> usize {
    role.result_position().unwrap_or(0) + 1
}

pub(super) fn sites<'p>(facts: &Facts<'p>) -> Vec<CallSite<'p>> {
    let mut sites: Vec<CallSite> = Vec::new();
    let mut positions = FxHashMap::default();
    for step in facts.project.steps() {
        let compiles = |role: &Role| {
            role.makes_target() || role.result_position().is_some() || *role == Role::WrapCuda
        };
        let Some(role) = step.role().filter(compiles) else {
            continue;
        };
        let call = sort_arguments(facts, step, role);
        let position = *positions.entry(step.site).or_insert_with(|| {
            sites.push(CallSite { site: step.site, role, calls: Vec::new() });
            sites.len() - 1
        });
        sites[position].calls.push(call);
    }
    sites
}

fn sort_arguments<'p>(facts: &Facts<'p>, step: &'p Step, role: Role) -> Call<'p> {
    let format = match (role, step.word(1).as_deref()) {
        (Role::CompilePtx, _) | (Role::WrapSources, Some("PTX")) => Some(Format::Ptx),
        (Role::CompileCubin, _) | (Role::WrapSources, Some("CUBIN")) => Some(Format::Cubin),
        (Role::CompileFatbin, _) | (Role::WrapSources, Some("FATBIN")) => Some(Format::Fatbin),
        (Role::WrapSources, word) if word != Some("OBJ") => None,
        _ => Some(Format::Object),
    };
    let (mut keywords, mut sources, mut options) = (Vec::new(), Vec::new(), Vec::new());
    let mut section = None;
    for item in step.items_from(first_source(role)) {
        let is_keyword = |text: &String| TYPE_KEYWORDS.contains(&text.as_str());
        let forms =
            facts.settled(&item.value.with_defaults(facts.logic)).texts(step.when, facts.logic);
        let texts = forms.into_iter().flatten().map(|(_, text)| text);
        let texts = texts.filter(|text| !text.is_empty()).collect_vec();
        match (item.text(), &section) {
            _ if !texts.is_empty() && texts.iter().all(is_keyword) => keywords.push(item),
            (Some(word), _) if word == "OPTIONS" => section = section.or(Some(None)),
            (Some(word), Some(_)) if facts.configs.contains(&word) => section = Some(Some(word)),
            (_, Some(config)) => options.push((config.clone(), item)),
            (_, None) => sources.push(item),
        }
    }
    let has_cuda = facts.logic.any(sources.iter().map(|source| facts.goes_to_nvcc(step, source)));
    let has_unknown_sources = sources.iter().any(|source| facts.is_unknown_source(&source.value));
    Call { step, format, keywords, sources, options, has_cuda, has_unknown_sources }
}

impl<'p> Facts<'p> {
    /// Where a source's name ends in one of the extensions.
    pub fn has_extension(&self, step: &Step, source: &Item, extensions: &[&str]) -> Condition {
        let forms = source
            .value
            .forms(self.logic.and(step.when, source.when), self.logic)
            .unwrap_or_default();
        let matching = forms.iter().filter(|form| {
            form.outline().rsplit_once('.').is_some_and(|(_, end)| extensions.contains(&end))
        });
        self.logic.given(self.logic.any(matching.map(|form| form.when)), step.when)
    }

    /// Where FindCUDA would hand a source to nvcc.
    pub fn goes_to_nvcc(&self, step: &Step, source: &Item) -> Condition {
        if self.source_property(step, source, "HEADER_FILE_ONLY") {
            return Condition::NEVER;
        }
        if self.source_property(step, source, SOURCE_FORMAT_PROPERTY) {
            return source.when;
        }
        self.has_extension(step, source, &["cu"])
    }

    /// Whether a source may be one for the host compiler.
    pub fn is_host_source(&self, step: &Step, source: &Item) -> bool {
        self.has_extension(step, source, &Code::HOST_SOURCES) != Condition::NEVER
            && self.goes_to_nvcc(step, source) == Condition::NEVER
    }

    pub fn may_be_cu_file(&self, step: &Step, source: &Item) -> bool {
        self.has_extension(step, source, &["cu"]) != Condition::NEVER
    }

    pub fn is_unknown_source(&self, source: &Value) -> bool {
        let settled = self.settled(source);
        let last = settled.pieces.last().and_then(|piece| piece.content.symbol());
        last.is_some_and(|symbol| !matches!(symbol, Symbol::Generated(_)))
    }

    /// Where a source lies; unknown parts of its name read as `?`.
    pub fn path_of(&self, step: &Step, source: &Item) -> PathBuf {
        cumigrate_model::normalize(
            &self.project[step.directory].source.join(source.value.outline()),
        )
    }

    /// The properties that any directory sets on a source.
    pub fn properties_of(&self, step: &Step, source: &Item) -> impl Iterator<Item = &Property<'p>> {
        let positions = self.index.source_properties.get(&self.path_of(step, source));
        positions.into_iter().flatten().map(|&position| &self.targets.properties[position])
    }

    pub fn source_property(&self, step: &Step, source: &Item, name: &str) -> bool {
        self.properties_of(step, source).any(|property| {
            property.step.directory == step.directory
                && property.name.is(name)
                && (name != SOURCE_FORMAT_PROPERTY || property.step.id < step.id)
                && property.values.iter().any(|it| cumigrate_model::is_true(&it.value.outline()))
        })
    }

    /// The target that a `cuda_add_library` or `cuda_add_executable` makes.
    pub fn target_of(&self, call: &Call) -> Option<&Target<'p>> {
        call.step.role().filter(|role| role.makes_target())?;
        let target = self.targets.subject_of(call.step);
        target.filter(|target| !target.definitions.is_empty())
    }

    /// The targets that list the files which a call generates.
    pub fn users_of(&self, call: &Call) -> Vec<&Target<'p>> {
        let names = self.index.users.get(&call.step.id).into_iter().flatten();
        names.filter_map(|name| self.targets.get(name)).collect()
    }

    /// The targets that a call's objects go into.
    pub fn holders_of(&self, call: &Call) -> impl Iterator<Item = &Target<'p>> {
        self.target_of(call).into_iter().chain(self.users_of(call))
    }

    /// The targets whose own settings will apply to a call's CUDA sources.
    pub fn owners_of(&self, call: &Call) -> Vec<&Target<'p>> {
        match call.step.role() {
            Some(Role::WrapCuda) => self.users_of(call),
            _ => self.target_of(call).into_iter().collect(),
        }
    }
}
