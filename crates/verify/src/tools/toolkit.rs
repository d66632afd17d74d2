//! Asks nvcc what it does when no option says.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use regex::regex;

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::process::{Runner, output_of};

pub struct Toolkit {
    pub nvcc: PathBuf,
    /// The folders that nvcc searches by itself, without symbolic links.
    pub include_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
    /// What it runs where no option names a host compiler.
    pub host_compiler: String,
    runner: Runner,
    defaults: Mutex<HashMap<Vec<String>, Defaults>>,
}

/// What nvcc chooses, given some options.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// Such as `c++17`.
    pub dialect: String,
    /// Such as `sm_52` and `compute_52`.
    pub architectures: BTreeSet<String>,
}

impl Toolkit {
    /// The folders are those for the machine that `cross_compiler` builds for, if nvcc takes it.
    pub fn probe(nvcc: &Path, cross_compiler: Option<&str>, runner: &Runner) -> Result<Self> {
        let plain = dry_run(nvcc, &[], runner)?;
        let cross = cross_compiler.map(|it| dry_run(nvcc, &[format!("-ccbin={it}")], runner));
        let cross = cross.transpose()?.filter(|steps| steps.contains("#$ LIBRARIES="));
        let steps = cross.as_ref().unwrap_or(&plain);
        let folders = |variable: &str, option: &str| -> Vec<PathBuf> {
            let prefix = format!("#$ {variable}=");
            let values = steps.lines().filter_map(|line| line.strip_prefix(&prefix));
            let words = values.filter_map(shlex::split).flatten();
            words
                .map(|word| word.strip_prefix(option).unwrap_or(&word).to_owned())
                .filter(|folder| !folder.is_empty())
                .map(|folder| files::real(Path::new(&folder)))
                .collect()
        };
        Ok(Self {
            nvcc: nvcc.to_owned(),
            include_folders: [folders("INCLUDES", "-I"), folders("SYSTEM_INCLUDES", "-isystem")]
                .concat(),
            library_folders: folders("LIBRARIES", "-L"),
            host_compiler: host_compiler(&plain).unwrap_or_else(|| "gcc".to_owned()),
            runner: runner.clone(),
            defaults: Mutex::default(),
        })
    }

    pub fn version(&self) -> Result<String> {
        let output = output_of(self.runner.command(&self.nvcc).arg("--version"))?;
        let version = output.split_once(", V").and_then(|(_, rest)| rest.lines().next());
        version.map(str::to_owned).ok_or_else(|| Error::Tool {
            tool: self.nvcc.display().to_string(),
            message: "--version does not name a version of nvcc".to_owned(),
        })
    }

    pub fn holds_header(&self, path: &Path) -> bool {
        let mut folders = self.include_folders.iter();
        folders.any(|folder| path.starts_with(folder))
    }

    /// Takes a name such as `cublas`.
    pub fn holds_library(&self, name: &str) -> bool {
        // A distribution's toolkit shares its folder with the system's libraries.
        let is_nvidias = ["cu", "np", "nv"].iter().any(|start| name.starts_with(start));
        let has =
            |folder: &PathBuf, extension| folder.join(format!("lib{name}.{extension}")).exists();
        is_nvidias && self.library_folders.iter().any(|it| has(it, "so") || has(it, "a"))
    }

    /// Whether this release of nvcc turns the compiler down for its version.
    pub fn rejects(&self, host_compiler: &str) -> bool {
        let mut command = self.runner.command(&self.nvcc);
        command.args(["-ccbin", host_compiler, "-E", "-x", "cu", "/dev/null"]);
        command.output().is_ok_and(|output| {
            regex!(r"unsupported \w+ version").is_match(&String::from_utf8_lossy(&output.stderr))
        })
    }

    /// Empty where nvcc rejects the options; the build then shows why.
    pub fn defaults(&self, options: &[String]) -> Defaults {
        let dialect_pattern = regex!(r"cudafe\+\+.* --(c\+\+\d+)");
        let image_pattern = regex!(r"kind=(elf|ptx),sm=(\w+)");

        let mut known = self.defaults.lock().unwrap_or_else(PoisonError::into_inner);
        let defaults = known.entry(options.to_vec()).or_insert_with(|| {
            let steps = dry_run(&self.nvcc, options, &self.runner).unwrap_or_default();
            let images = image_pattern.captures_iter(&steps).map(|image| match &image[1] {
                "elf" => format!("sm_{}", &image[2]),
                _ => format!("compute_{}", &image[2]),
            });
            Defaults {
                dialect: dialect_pattern
                    .captures(&steps)
                    .map(|it| it[1].to_owned())
                    .unwrap_or_default(),
                architectures: images.collect(),
            }
        });
        defaults.clone()
    }
}

/// A distribution's nvcc puts a folder with an older `gcc` on its own `PATH`.
fn host_compiler(dry_run: &str) -> Option<String> {
    let steps = || dry_run.lines().filter_map(|line| line.strip_prefix("#$ "));
    let program = shlex::split(steps().find(|step| step.contains(" -E "))?)?.into_iter().next()?;
    let path = steps().rev().find_map(|step| step.strip_prefix("PATH="));
    Some(which::which_in(&program, path, ".").map_or(program, |it| it.display().to_string()))
}

fn dry_run(nvcc: &Path, options: &[String], runner: &Runner) -> Result<String> {
    let mut command = runner.command(nvcc);
    command.args(["--dryrun", "-c", "probe.cu"]).args(options);
    let output = command.output().at(nvcc)?;
    Ok(String::from_utf8_lossy(&output.stderr).into_owned())
}
