//! Conda spreads the toolkit over folders where FindCUDA does not look.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{AtPath, Error, Result};
use crate::files;

/// The programs that nvcc and build scripts expect beside it.
const NEIGHBOURS: &[&str] = &[
    "__nvcc_device_query",
    "bin2c",
    "crt",
    "cudafe++",
    "cuobjdump",
    "fatbinary",
    "nvdisasm",
    "nvlink",
    "ptxas",
];

const PROFILE: &str = r#"TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib"
"#;

/// From CUDA 13 on, Thrust and CUB have a folder of their own.
const CCCL_PROFILE: &str = r#"SYSTEM_INCLUDES += "-isystem" "$(TOP)/$(_TARGET_DIR_)/include/cccl" $(_SPACE_)
"#;

/// The conda environment that this nvcc belongs to, if it has the split layout.
pub fn prefix_of(nvcc: &Path) -> Option<PathBuf> {
    let prefix = files::real(nvcc).parent()?.parent()?.to_owned();
    (prefix.join("conda-meta").is_dir() && target_of(&prefix).is_some()).then_some(prefix)
}

fn target_of(prefix: &Path) -> Option<PathBuf> {
    let targets = fs::read_dir(prefix.join("targets")).ok()?.flatten();
    targets
        .map(|entry| entry.path())
        .filter(|target| target.join("include/cuda_runtime.h").is_file())
        .max_by_key(|target| files::name(target).starts_with(std::env::consts::ARCH))
}

/// Lays the toolkit out under `view` as NVIDIA's installer would, and returns its nvcc.
pub fn stock_view(prefix: &Path, view: &Path) -> Result<PathBuf> {
    let target = target_of(prefix).ok_or_else(|| {
        Error::MissingTool("the toolkit has no headers; install cuda-cudart-dev".to_owned())
    })?;
    let bin = view.join("bin");
    let has_cccl = target.join("include/cccl").is_dir();
    let profile = [PROFILE, if has_cccl { CCCL_PROFILE } else { "" }].concat();
    files::write(&bin.join("nvcc.profile"), profile)?;

    files::symlink(&prefix.join("targets"), &view.join("targets"))?;
    files::symlink(&prefix.join("nvvm"), &view.join("nvvm"))?;
    files::symlink(&target.join("include"), &view.join("include"))?;
    files::symlink(&target.join("lib"), &view.join("lib64"))?;
    for name in NEIGHBOURS {
        let program = prefix.join("bin").join(name);
        if program.exists() {
            files::symlink(&program, &bin.join(name))?;
        }
    }
    // CMake follows a link to nvcc, and would be back in conda's layout.
    let nvcc = bin.join("nvcc");
    fs::copy(prefix.join("bin/nvcc"), &nvcc).at(&nvcc)?;
    Ok(nvcc)
}
