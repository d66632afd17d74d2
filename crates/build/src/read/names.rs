//! Decides which variables a builder may give, and what those from outside the project hold.

use cumigrate_model::{Condition, Destination, Project, Version, parse_version};
use cumigrate_rules::inventory::{self, Role};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::surroundings::{BUILD_TYPE, DEFAULT_FLAGS, OF_THREADS};
use crate::space::{Space, When};
use crate::text::Text;

/// The name of the choice among CMake's releases.
pub const CMAKE_RELEASE: &str = "CMake's version";
/// The usual one first, and then those that changed something about CUDA.
const CMAKE_RELEASES: [Version; 7] = [(3, 31), (3, 18), (3, 20), (3, 22), (3, 24), (3, 27), (4, 0)];

pub struct Names {
    pub build_types: Vec<String>,
    cmake_releases: Vec<String>,
    /// The libraries that `find_cuda_helper_libs` looks for.
    helper_libraries: Vec<String>,
    /// The cache entries that both sides declare, and whether each is a switch.
    pub settings: FxHashMap<String, bool>,
    /// What the old side reads, and others may have set.
    read_before: FxHashSet<String>,
    /// What the new side reads, and leaves for others to set.
    awaited_after: FxHashSet<String>,
}

fn declared(project: &Project) -> FxHashMap<String, bool> {
    let steps = project.steps_named(&["set", "option", "cmake_dependent_option"]);
    let entries = steps.flat_map(|step| {
        let writes = step.writes.iter().filter(|it| it.destination == Destination::CacheDefault);
        writes.map(|it| (it.name.to_string(), project.name(step) != "set" || step.has("BOOL")))
    });
    entries.collect()
}

fn read(project: &Project) -> FxHashSet<&str> {
    project.steps().iter().flat_map(|step| &step.reads).map(|read| &*read.name).collect()
}

/// Those that the project sets, and neither tests nor shares with CMake or a package.
fn own_variables(project: &Project) -> FxHashSet<&str> {
    let tests = project.steps_named(&["if", "elseif", "while"]).flat_map(|step| &step.reads);
    let tested: FxHashSet<&str> = tests.map(|read| &*read.name).collect();
    let packages = project.steps_named(&["find_package"]).filter(|step| !project.is_entered(step));
    let prefixes = packages.filter_map(|step| Some(step.word(0)?.to_uppercase() + "_"));
    let prefixes = prefixes.chain(["CMAKE_".to_owned()]).collect_vec();
    let written = project.steps().iter().flat_map(|step| &step.writes).map(|write| &*write.name);
    let is_shared = |name: &str| {
        let upper = name.to_uppercase();
        project.may_be_set_unseen(name) || prefixes.iter().any(|it| upper.starts_with(it))
    };
    written.unique().filter(|name| !tested.contains(name) && !is_shared(name)).collect()
}

impl Names {
    pub fn of([old, new]: [&Project; 2], build_types: Vec<String>, oldest_cmake: Version) -> Self {
        let (mut settings, kept) = (declared(old), declared(new));
        settings.retain(|name, _| kept.contains_key(name) && !name.starts_with("CMAKE_"));
        let writes = new.steps().iter().flat_map(|step| &step.writes);
        let written: FxHashSet<&str> = writes.map(|write| &*write.name).collect();
        let own = own_variables(old);
        let releases = CMAKE_RELEASES.iter().map(|&it| it.max(oldest_cmake)).unique();
        Self {
            build_types,
            cmake_releases: releases.map(|(major, minor)| format!("{major}.{minor}")).collect(),
            helper_libraries: old
                .steps_with(&[Role::FindLibrary])
                .filter_map(|it| it.word(0))
                .collect(),
            settings,
            read_before: read(old).difference(&own).map(|&it| it.to_owned()).collect(),
            awaited_after: read(new).difference(&written).map(|&it| it.to_owned()).collect(),
        }
    }

    pub fn is_cmake_before(&self, version: Version, space: &Space) -> Condition {
        let releases = space.choice(CMAKE_RELEASE, &self.cmake_releases);
        space.wherever(&releases, |it| parse_version(it).is_some_and(|it| it < version))
    }

    /// What a variable holds that the project has not set.
    pub fn outside(&self, name: &str, space: &Space) -> Text {
        let cmake = |part: fn(&str) -> String| {
            let releases = space.choice(CMAKE_RELEASE, &self.cmake_releases).into_iter();
            Text(space.joined(releases.map(|it| When::new(it.when, part(&it.value)))))
        };
        if let Some(flags) =
            regex::regex!(r"^CMAKE_(C|CXX|CUDA|[A-Z]+_LINKER)_FLAGS(_\w*)?$").captures(name)
        {
            let suffix = flags.get(2).map_or("", |it| it.as_str());
            let default =
                DEFAULT_FLAGS.iter().find(|it| it.0 == suffix && ["C", "CXX"].contains(&&flags[1]));
            return default.map_or("", |it| it.1).into();
        }
        if let Some(library) =
            self.helper_libraries.iter().find(|it| name == format!("CUDA_{it}_LIBRARY"))
            && !space.is_on_new_side.get()
        {
            return crate::toolkit::found_library(library, space);
        }
        match name {
            BUILD_TYPE => Text(space.choice(BUILD_TYPE, &self.build_types)),
            "CMAKE_VERSION" => cmake(|it| format!("{it}.4")),
            "CMAKE_MAJOR_VERSION" => cmake(|it| it.split('.').take(1).collect()),
            "CMAKE_MINOR_VERSION" => cmake(|it| it.split('.').skip(1).collect()),
            "CMAKE_C_STANDARD_LIBRARIES" | "CMAKE_CXX_STANDARD_LIBRARIES" => Text::default(),
            "CMAKE_DL_LIBS" => "dl".into(),
            "OpenMP_C_FLAGS" | "OpenMP_CXX_FLAGS" => "-fopenmp".into(),
            _ if name.starts_with(OF_THREADS) => {
                space.named_unknown(&format!("${{{}}}", &name[OF_THREADS.len()..])).into()
            }
            _ if self.is_unset(name) => Text::default(),
            _ => space.named_unknown(&format!("${{{name}}}")).into(),
        }
    }

    /// Builders change how they pass these, or nothing suggests that anyone sets them.
    fn is_unset(&self, name: &str) -> bool {
        let is_findcudas = inventory::inputs().contains_key(name)
            || inventory::outputs().get(name).is_some_and(|it| !it.own_lookup)
            || name.starts_with("CUDA_NVCC_FLAGS");
        let is_awaited = self.awaited_after.contains(name) && !name.starts_with("CMAKE_CUDA_")
            || name == "CMAKE_CUDA_ARCHITECTURES_NATIVE" && self.awaited_after.contains(name);
        is_findcudas
            || inventory::borrowed().variables.iter().any(|it| it == name)
            || name.starts_with("CUDAToolkit_")
            || name == "ENV{CUDAARCHS}"
            || ["CMAKE_CONFIGURATION_TYPES", "CMAKE_CUDA_COMPILER", "CMAKE_CUDA_COMPILER_LOADED"]
                .contains(&name)
            || !self.read_before.contains(name)
                && !is_awaited
                && !["BUILD_SHARED_LIBS", "CMAKE_C_COMPILER"].contains(&name)
    }
}
