//! Tables that answer the passes' most frequent questions without a search.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;

use cumigrate_model::{
    Condition, DirectoryId, FileKind, Place, Project, Site, Step, StepId, Symbol, Targets, Value,
    normalize,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::CallSite;

pub(super) struct Index<'p> {
    /// The first `project` and `cmake_minimum_required` of each directory.
    pub declarations: FxHashMap<(DirectoryId, &'p str), &'p Step>,
    /// The directories that can be configured alone, FindCUDA included.
    pub homes: FxHashSet<DirectoryId>,
    /// The steps that receive what was read at a place.
    pub sinks: FxHashMap<Place, Vec<&'p Step>>,
    /// The names of the targets that list the files which a step generates.
    pub users: FxHashMap<StepId, Vec<&'p Value>>,
    /// The positions in `Targets::properties` that concern a source.
    pub source_properties: FxHashMap<PathBuf, Vec<usize>>,
    /// The positions in `Facts::sites`: of a site, and of those in or below a directory.
    pub sites: FxHashMap<Site, usize>,
    pub sites_below: FxHashMap<DirectoryId, Vec<usize>>,
    pub words: OnceCell<FxHashSet<Vec<u8>>>,
    pub unset: RefCell<FxHashMap<String, bool>>,
    pub used: OnceCell<Condition>,
    pub submodules: OnceCell<Vec<PathBuf>>,
    pub torch: OnceCell<Vec<StepId>>,
    pub forces_includes: OnceCell<bool>,
    pub may_be_subdirectory: OnceCell<bool>,
}

impl<'p> Index<'p> {
    pub fn new(project: &'p Project, targets: &Targets<'p>) -> Self {
        let commands = ["project", "cmake_minimum_required"];
        let mut declarations = FxHashMap::default();
        for step in project.steps().iter().filter(|step| commands.contains(&project.name(step))) {
            declarations.entry((step.directory, project.name(step))).or_insert(step);
        }
        let loading = project.loads().flat_map(|load| project.directories_around(load.directory));
        let is_declared = |&directory: &DirectoryId| {
            commands.iter().all(|command| declarations.contains_key(&(directory, command)))
        };
        Self {
            homes: loading.filter(is_declared).collect(),
            declarations,
            sinks: sinks(project),
            users: users(targets),
            source_properties: source_properties(project, targets),
            sites: FxHashMap::default(),
            sites_below: FxHashMap::default(),
            words: OnceCell::new(),
            unset: RefCell::default(),
            used: OnceCell::new(),
            submodules: OnceCell::new(),
            torch: OnceCell::new(),
            forces_includes: OnceCell::new(),
            may_be_subdirectory: OnceCell::new(),
        }
    }

    pub fn add_sites(&mut self, project: &Project, sites: &[CallSite]) {
        for (position, site) in sites.iter().enumerate() {
            self.sites.insert(site.site, position);
            let around = site.steps().flat_map(|step| project.directories_around(step.directory));
            for directory in around.unique() {
                self.sites_below.entry(directory).or_default().push(position);
            }
        }
    }

    /// Every word of the project's own scripts.
    pub fn words(&self, project: &Project) -> &FxHashSet<Vec<u8>> {
        self.words.get_or_init(|| {
            let scripts = project.files().iter().filter(|file| file.kind != FileKind::Vendored);
            let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
            scripts.flat_map(|file| file.bytes.split(is_gap)).map(<[u8]>::to_vec).collect()
        })
    }
}

/// Only FindCUDA's results are followed, which carry the place where they were first read.
fn sinks(project: &Project) -> FxHashMap<Place, Vec<&Step>> {
    let mut sinks = FxHashMap::<_, Vec<_>>::default();
    for step in project.steps() {
        let results = step.reads.iter().flat_map(|read| read.value.unknown_pieces());
        for place in results.filter_map(|piece| piece.origin).unique() {
            sinks.entry(place).or_default().push(step);
        }
    }
    sinks
}

fn users<'p>(targets: &Targets<'p>) -> FxHashMap<StepId, Vec<&'p Value>> {
    let mut users = FxHashMap::<_, Vec<_>>::default();
    for target in targets.all() {
        let symbols = target.sources.iter().flat_map(|source| source.item.value.symbols());
        for symbol in symbols.unique() {
            if let Symbol::Generated(step) = symbol {
                users.entry(*step).or_default().push(&target.definitions[0].items[0].value);
            }
        }
    }
    users
}

fn source_properties(project: &Project, targets: &Targets) -> FxHashMap<PathBuf, Vec<usize>> {
    let mut positions = FxHashMap::<_, Vec<_>>::default();
    let properties = targets.properties.iter().enumerate();
    for (position, property) in properties.filter(|(_, property)| property.kind == "SOURCE") {
        let folder = &project[property.step.directory].source;
        for owner in property.owners {
            let path = normalize(&folder.join(owner.value.outline()));
            positions.entry(path).or_default().push(position);
        }
    }
    positions
}
