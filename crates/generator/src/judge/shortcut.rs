//! Makes a verification several times cheaper, and less exact: it tries one configuration, with
//! compilers that were detected before. What is found this way has to be confirmed.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

const DETECTING_PROJECT: &str = "cmake_minimum_required(VERSION 3.18)\nproject(tools C CXX CUDA)\n";

pub struct Shortcut {
    folder: TempDir,
}

impl Shortcut {
    pub fn prepare() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("CMakeLists.txt"), DETECTING_PROJECT)?;
        fs::write(folder.path().join("shortcut.cmake"), include_str!("shortcut.cmake"))?;
        let mut cmake = Command::new("cmake");
        let run = cmake.args(["-S.", "-Bdetected"]).current_dir(&folder).output();
        let run = run.context("cannot run cmake")?;
        ensure!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        Ok(Self { folder })
    }

    /// The program's options for the configuration with these settings.
    pub fn options(&self, settings: &[String]) -> Vec<String> {
        let hook = self.folder.path().join("shortcut.cmake");
        let mut options = vec![
            "--verify=configure".to_owned(),
            format!("-DCMAKE_PROJECT_INCLUDE_BEFORE={}", hook.display()),
        ];
        // The verifier would choose Release.
        if !settings.iter().any(|setting| setting.starts_with("CMAKE_BUILD_TYPE=")) {
            options.push("-DCMAKE_BUILD_TYPE=".to_owned());
        }
        options.extend(settings.iter().map(|setting| format!("-D{setting}")));
        options
    }
}
