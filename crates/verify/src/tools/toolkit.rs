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
    pub fn probe(nvcc: &Path, runner: &Runner) -> Result<Self> {
        let steps = dry_run(nvcc, &[], runner)?;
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

fn dry_run(nvcc: &Path, options: &[String], runner: &Runner) -> Result<String> {
    let mut command = runner.command(nvcc);
    command.args(["--dryrun", "-c", "probe.cu"]).args(options);
    let output = command.output().at(nvcc)?;
    Ok(String::from_utf8_lossy(&output.stderr).into_owned())
}
