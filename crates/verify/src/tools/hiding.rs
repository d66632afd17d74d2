//! Makes this machine look like one that has nvcc off `PATH`, or no toolkit at all.

use std::path::{Path, PathBuf};
use std::{env, fs};

use itertools::Itertools;

use super::Tools;
use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::Runner;

/// The variables by which CMake and its modules find a toolkit.
const POINTERS: [&str; 9] = [
    "CUDACXX",
    "CUDAToolkit_ROOT",
    "CUDA_BIN_PATH",
    "CUDA_HOME",
    "CUDA_INC_PATH",
    "CUDA_LIB_PATH",
    "CUDA_NVCC_EXECUTABLE",
    "CUDA_PATH",
    "CUDA_TOOLKIT_ROOT",
];

pub struct Hidden {
    pub runner: Runner,
    pub settings: Vec<String>,
}

/// Whether a setting, as `NAME=VALUE`, says where the toolkit is.
pub fn names_toolkit(setting: &str) -> bool {
    let name = setting.split([':', '=']).next().unwrap_or_default();
    POINTERS.contains(&name) || ["CMAKE_CUDA_COMPILER", "CUDA_TOOLKIT_ROOT_DIR"].contains(&name)
}

impl Tools {
    /// The toolkit is where both find modules are told to look, and nowhere else.
    pub fn with_only_a_root(&self, scratch: &Path) -> Result<Hidden> {
        let root = self.toolkit.nvcc.ancestors().nth(2).unwrap_or(Path::new("/")).display();
        let settings =
            ["CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"].map(|it| format!("{it}={root}"));
        Ok(Hidden { runner: self.without_nvcc(scratch)?, settings: settings.into() })
    }

    pub fn without_toolkit(&self, scratch: &Path) -> Result<Hidden> {
        let mut runner = self.without_nvcc(scratch)?;
        let settings = if ["/usr/bin/nvcc", "/usr/local/bin/nvcc"]
            .iter()
            .any(|it| Path::new(it).exists())
        {
            // CMake looks there whatever PATH says, and needs the other programs of that folder.
            runner.set("CUDACXX", scratch.join("no-nvcc"));
            ["CUDA", "CUDAToolkit"].map(|it| format!("CMAKE_DISABLE_FIND_PACKAGE_{it}=ON")).into()
        } else {
            let installed =
                ["/usr/local", "/opt"].iter().flat_map(fs::read_dir).flatten().flatten();
            let roots = (installed.map(|entry| entry.path()))
                .filter(|root| files::name(root).starts_with("cuda"))
                .chain(self.toolkit.nvcc.ancestors().nth(2).map(Path::to_owned));
            let mut folders = roots.cartesian_product(["", "/bin", "/include", "/lib64"]);
            let folders =
                folders.by_ref().map(|(root, inner)| format!("{}{inner}", root.display()));
            vec![format!("CMAKE_IGNORE_PATH={}", folders.format(";"))]
        };
        Ok(Hidden { runner, settings })
    }

    /// A folder of `PATH` that has nvcc gives way to one with links to its other programs.
    fn without_nvcc(&self, scratch: &Path) -> Result<Runner> {
        let mut runner = self.runner.clone();
        for name in POINTERS {
            runner.unset(name);
        }
        let path = runner.get("PATH").unwrap_or_default();
        let shadow = |(index, folder): (usize, PathBuf)| -> Result<PathBuf> {
            let copy = scratch.join(format!("path-{index}"));
            if !folder.join("nvcc").exists() {
                return Ok(folder);
            }
            if fs::create_dir(&copy).is_ok() {
                let programs = fs::read_dir(&folder).at(&folder)?.flatten();
                for program in programs.filter(|it| it.file_name() != "nvcc") {
                    files::symlink(&program.path(), &copy.join(program.file_name()))?;
                }
            }
            Ok(copy)
        };
        let folders: Vec<_> = env::split_paths(&path).enumerate().map(shadow).try_collect()?;
        let path = env::join_paths(folders).map_err(|cause| Error::Request(cause.to_string()))?;
        runner.set("PATH", path);
        Ok(runner)
    }
}
