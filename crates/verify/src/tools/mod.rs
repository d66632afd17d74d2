//! Finds CMake and the CUDA toolkit, and sets up the environment that both sides get.

mod compilers;
mod conda;
mod hiding;
mod launcher;
mod machine;
mod toolkit;

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::{Runner, output_of};
use crate::report::{Level, Versions};
use crate::request::{Extras, Request, value_of};

pub use compilers::HostCompilers;
pub use hiding::{Hidden, names_toolkit};
pub use machine::describe_machine;
pub use toolkit::Toolkit;

pub const NINJA: &str = "Ninja";
pub const MAKEFILES: &str = "Unix Makefiles";

const GET_TOOLKIT: &str = "install the CUDA toolkit from \
    https://developer.nvidia.com/cuda-downloads, or the packages cuda-nvcc, cuda-cudart-dev and \
    cuda-cuobjdump from conda-forge; no GPU is needed";
const GET_CMAKE: &str = "install 3.18 or newer with your package manager or `pip install cmake`";

pub struct Tools {
    pub cmake: PathBuf,
    pub ctest: PathBuf,
    pub cuobjdump: PathBuf,
    /// ccache, or the launcher that the user chose for host compilers.
    pub launcher: Option<PathBuf>,
    pub toolkit: Toolkit,
    pub compilers: HostCompilers,
    /// `None` leaves the choice to a preset.
    pub generator: Option<String>,
    pub versions: Versions,
    pub runner: Runner,
    /// The user's own environment, if CMake would have to find nvcc by itself there.
    pub without_nvcc_on_path: Option<Runner>,
    /// FindCUDA takes every GPU from 9.0 on for 8.6, and CMake does not. Configured without one,
    /// both sides have to fall back on the same list.
    pub hides_gpus: bool,
    pub caveats: Vec<String>,
}

impl Tools {
    pub fn find(
        request: &Request,
        extras: &Extras,
        scratch: &Path,
        mut runner: Runner,
    ) -> Result<Self> {
        let missing = |what: &str, how: &str| Error::MissingTool(format!("{what}; {how}"));
        let cmake =
            which::which("cmake").map_err(|_| missing("cmake is not on PATH", GET_CMAKE))?;
        let cmake_version = cmake_version(&cmake, request, extras, &runner)?;
        let generator = generator(request)?;
        let mut caveats = isolate(&mut runner, scratch)?;

        let (found, named) = find_nvcc(&request.settings).ok_or_else(|| {
            let how = format!("put it on PATH or in CUDACXX, or {GET_TOOLKIT}");
            missing("nvcc was not found", &how)
        })?;
        let nvcc = match conda::prefix_of(&found) {
            Some(prefix) => {
                caveats.push(format!(
                    "FindCUDA cannot use conda's layout, so both sides got a view of {} that is \
                     laid out as NVIDIA's installer would",
                    prefix.display()
                ));
                conda::stock_view(&prefix, &scratch.join("toolkit"))?
            }
            None => found.clone(),
        };
        let on_path = which::which("nvcc").is_ok_and(|first| first == found);
        if !on_path {
            caveats.push(format!("{} was put on PATH for both sides", found.display()));
        }
        let without_nvcc_on_path = (!on_path && !named && nvcc == found).then(|| runner.clone());
        let bin = nvcc.with_file_name("");
        if !on_path || nvcc != found {
            runner.set("PATH", path_with(&bin)?);
        }
        runner.unset("CUDACXX");

        let cuobjdump = which::which(files::real(&nvcc).with_file_name("cuobjdump"))
            .or_else(|_| which::which("cuobjdump"));
        if request.level > Level::Configure && cuobjdump.is_err() {
            let how = format!("pass --verify=configure, or {GET_TOOLKIT}");
            return Err(missing("cuobjdump is neither beside nvcc nor on PATH", &how));
        }
        let toolkit = Toolkit::probe(&nvcc, None, &runner)?;
        Ok(Self {
            ctest: files::real(&cmake).with_file_name("ctest"),
            cuobjdump: cuobjdump.unwrap_or_default(),
            launcher: launcher::choose(request),
            versions: Versions { cmake: cmake_version, nvcc: toolkit.version()? },
            cmake,
            toolkit,
            compilers: HostCompilers::new(runner.clone()),
            generator,
            runner,
            without_nvcc_on_path,
            hides_gpus: false,
            caveats,
        })
    }
}

fn cmake_version(
    cmake: &Path,
    request: &Request,
    extras: &Extras,
    runner: &Runner,
) -> Result<String> {
    let output = output_of(runner.command(cmake).arg("--version"))?;
    let version = output.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers < vec![3, 18] {
        return Err(Error::MissingTool(format!("CMake {version} is too old; {GET_CMAKE}")));
    }
    if request.preset.is_some() && numbers < vec![3, 19] {
        return Err(Error::MissingTool(format!(
            "CMake {version} has no presets; install 3.19 or newer"
        )));
    }
    if extras.stand_ins && numbers < vec![3, 24] {
        return Err(Error::MissingTool(format!(
            "CMake {version} cannot take stand-ins for packages; install 3.24 or newer"
        )));
    }
    Ok(version.to_owned())
}

fn generator(request: &Request) -> Result<Option<String>> {
    let has = |program| which::which(program).is_ok();
    let (generator, program) = match request.generator.as_deref() {
        None if request.preset.is_some() => return Ok(None),
        None if !has("ninja") && has("make") => (MAKEFILES, "make"),
        Some(MAKEFILES) => (MAKEFILES, "make"),
        None | Some(NINJA) => (NINJA, "ninja"),
        Some(other) => return Err(unsupported_generator(other)),
    };
    if !has(program) {
        return Err(Error::MissingTool(format!(
            "{program} is not on PATH; install it with your package manager"
        )));
    }
    Ok(Some(generator.to_owned()))
}

pub fn unsupported_generator(name: &str) -> Error {
    Error::Request(format!(
        "cannot verify with the generator `{name}`; pass --generator Ninja or \"Unix Makefiles\""
    ))
}

/// Takes out of the environment what would make the sides differ or write elsewhere.
fn isolate(runner: &mut Runner, scratch: &Path) -> Result<Vec<String>> {
    let mut caveats = Vec::new();
    for name in ["CXXFLAGS", "CUDAFLAGS", "CUDAARCHS"] {
        if env::var_os(name).is_some_and(|value| !value.is_empty()) {
            caveats.push(format!(
                "{name} was left out of the environment, since nvcc gets it in only one of the \
                 two kinds of build"
            ));
        }
        runner.unset(name);
    }
    for name in ["CLICOLOR_FORCE", "DESTDIR", "MAKEFLAGS", "NINJA_STATUS", "VERBOSE"] {
        runner.unset(name);
    }
    // Errors are recognised by their English wording.
    runner.set("LANGUAGE", "en");
    // Both sides see one clock, in `string(TIMESTAMP)` and `__TIME__`.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    runner.set("SOURCE_DATE_EPOCH", now.as_secs().to_string());
    // A compiler that is ended leaves its temporary files behind.
    let temporary = scratch.join("tmp");
    fs::create_dir(&temporary).at(&temporary)?;
    runner.set("TMPDIR", temporary);
    if env::var_os("CCACHE_DIR").is_none() {
        runner.set("CCACHE_DIR", scratch.join("ccache"));
    }
    Ok(caveats)
}

/// Finds nvcc, and says whether the user named it.
fn find_nvcc(settings: &[String]) -> Option<(PathBuf, bool)> {
    let setting = |name| value_of(settings, name).map(PathBuf::from);
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let inside = |root: Option<PathBuf>| root.map(|root| root.join("bin/nvcc"));
    let named = [
        setting("CMAKE_CUDA_COMPILER"),
        inside(setting("CUDA_TOOLKIT_ROOT_DIR")),
        inside(setting("CUDAToolkit_ROOT")),
        variable("CUDACXX"),
    ];
    let usual = [
        Some(PathBuf::from("nvcc")),
        inside(variable("CUDA_PATH")),
        inside(variable("CUDA_HOME")),
        variable("CUDA_BIN_PATH").map(|bin| bin.join("nvcc")),
        inside(variable("CUDA_BIN_PATH")),
        inside(variable("CONDA_PREFIX")),
        inside(Some("/usr/local/cuda".into())),
        inside(Some("/opt/cuda".into())),
    ];
    let first =
        |paths: &[Option<PathBuf>]| paths.iter().flatten().find_map(|path| which::which(path).ok());
    first(&named).map(|nvcc| (nvcc, true)).or_else(|| Some((first(&usual)?, false)))
}

fn path_with(first: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(first.to_owned()).chain(env::split_paths(&path));
    env::join_paths(folders)
        .map_err(|cause| Error::Request(format!("cannot put {} on PATH: {cause}", first.display())))
}
