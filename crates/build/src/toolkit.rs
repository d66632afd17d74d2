//! The toolkit, under one set of names whichever module finds it.

use cumigrate_model::Condition;
use cumigrate_rules::{inventory, toolkits};
use itertools::Itertools;

use crate::space::{Question, Space, When, Words};
use crate::text::Text;

/// Stands for the folder that the toolkit is installed in.
pub const ROOT: &str = "/‹toolkit›";
pub const HEADERS: &str = "/‹toolkit›/include";
pub const RUNTIMES: [&str; 2] = ["cudart", "cudart_static"];
/// The name of the choice among releases.
pub const RELEASE: &str = "the toolkit's version";

/// The usual release, and then each at which the toolkit gained or lost something.
pub fn releases(space: &Space) -> Words {
    let architectures = toolkits::architectures().values().flat_map(|it| [Some(it.since), it.gone]);
    let libraries = toolkits::removed_libraries().values().map(|it| it.gone);
    let all = architectures.flatten().chain(libraries).filter(|it| it.0 >= 8).sorted().rev();
    let all = std::iter::once(toolkits::Release(12, 4)).chain(all).unique();
    space.choice(RELEASE, &all.map(|it| it.to_string()).collect_vec())
}

/// Whether a name looks like that of one of the toolkit's libraries.
pub fn is_library(name: &str) -> bool {
    regex::regex!(r"^(cu(da|blas|fft|rand|sparse|solver|pti|libos|dnn|tensor|file)|npp|nccl|nv[A-Za-z]|OpenCL$)")
        .is_match(name)
}

/// Where the release is a 12, and the list has an architecture that it lacks. CMake's test of nvcc
/// then fails, where FindCUDA's build did.
pub fn lacks_architecture(list: &Words, space: &Space) -> Condition {
    let is_gone = |entry: &String| {
        let numbers = space.members(entry.split('-').next().unwrap_or_default());
        let mut known =
            numbers.iter().filter_map(|it| toolkits::architectures().get(&it.parse().ok()?));
        known.any(|it| it.is_gone_in(toolkits::Release(12, 0)))
    };
    match space.wherever(list, is_gone) {
        Condition::NEVER => Condition::NEVER,
        named => space.and(named, space.wherever(&releases(space), |it| it.starts_with("12."))),
    }
}

pub fn library_path(name: &str) -> String {
    format!("{ROOT}/lib64/lib{name}.so")
}

pub fn library_at(path: &str) -> Option<&str> {
    let file = path.strip_prefix(ROOT)?.rsplit('/').next()?.strip_prefix("lib")?;
    file.strip_suffix(".so").or(file.strip_suffix(".a"))
}

/// The library behind `CUDA::<name>`.
pub fn library_of_target(name: &str) -> &str {
    if name == "cuda_driver" { "cuda" } else { name }
}

pub fn has_library(name: &str, space: &Space) -> Condition {
    if RUNTIMES.contains(&name) || ["toolkit", "cudadevrt"].contains(&name) {
        return space.found();
    }
    space.and(space.found(), space.ask(Question::HasLibrary(name.to_owned())))
}

/// What a search for one of the toolkit's libraries leaves in a variable.
pub fn found_library(name: &str, space: &Space) -> Text {
    let path = library_path(name).into();
    Text::choose(has_library(name, space), &path, &format!("{name}-NOTFOUND").into(), space)
}

/// A result of FindCUDA or of FindCUDAToolkit.
pub fn result(name: &str, space: &Space) -> Text {
    let found = space.found();
    let version = |part: fn(&str) -> String| {
        let releases = space.only(&releases(space), found).into_iter();
        Text(space.joined(releases.map(|it| When::new(it.when, part(&it.value)))))
    };
    let path = |below: &str| {
        let missing = if name.starts_with("CUDAToolkit_") {
            String::new()
        } else {
            format!("{name}-NOTFOUND")
        };
        Text::choose(found, &format!("{ROOT}{below}").into(), &missing.into(), space)
    };
    let output = inventory::outputs().get(name);
    let short = name.trim_start_matches("CUDAToolkit_").trim_start_matches("CUDA_");
    match short {
        "FOUND" => Text::choose(found, &"TRUE".into(), &"FALSE".into(), space),
        "VERSION" if output.is_none() => version(|it| format!("{it}.1")),
        "VERSION" | "VERSION_STRING" => version(str::to_owned),
        "VERSION_MAJOR" => version(|it| it.split('.').take(1).collect()),
        "VERSION_MINOR" => version(|it| it.split('.').skip(1).collect()),
        "INCLUDE_DIRS" | "TOOLKIT_INCLUDE" | "INCLUDE_PATH" => path("/include"),
        "TOOLKIT_ROOT_DIR" | "TOOLKIT_TARGET_DIR" | "TARGET_DIR" | "LIBRARY_ROOT" => path(""),
        "NVCC_EXECUTABLE" | "COMPILER" => path("/bin/nvcc"),
        "BIN_DIR" => path("/bin"),
        "LIBRARY_DIR" => path("/lib64"),
        "cudadevrt_LIBRARY" => found_library("cudadevrt", space),
        "rt_LIBRARY" => "rt".into(),
        // It depends on the release of CMake as well as on that of the toolkit.
        "LIMIT_GPU_ARCHITECTURE" => {
            space.derived(space.named_unknown(&format!("${{{name}}}"))).into()
        }
        _ => match output.map(|it| (&it.libraries, &it.value)) {
            Some((Some(libraries), _)) => {
                let each = libraries.iter().map(|it| found_library(library_of_target(it), space));
                Text::join(&each.collect_vec(), ";")
            }
            Some((_, Some(value))) => value.as_str().into(),
            _ => space.named_unknown(&format!("${{{name}}}")).into(),
        },
    }
}
