//! Drives CMake for one side of one configuration.

mod cache;
mod detection;
mod file_api;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::bytes::regex;

use crate::error::{AtPath, Result};
use crate::failures;
use crate::files;
use crate::process::{Run, Runner};
use crate::report::{Failure, Side, Step};
use crate::request::{Request, value_of};
use crate::scratch::Folders;
use crate::scripts::literal;
use crate::stand_ins::StandIns;
use crate::tools::Tools;

pub use cache::{Cache, Compilers};
pub use file_api::Codemodel;

const OLD_MINIMUM_ERROR: &str = "Compatibility with CMake < 3.5 has been removed";

/// Under CMP0146 `find_package` skips only CMake's own copy of the module.
const MODULE_FORWARDER: &str = "cmake_policy(SET CMP0146 OLD)
include(\"${CMAKE_ROOT}/Modules/FindCUDA.cmake\")
";

/// Names a script that runs before each `project()`.
const HOOK: &str = "CMAKE_PROJECT_INCLUDE_BEFORE";

#[derive(Clone)]
pub struct Cmake<'a> {
    pub side: Side,
    pub folders: Folders,
    pub request: &'a Request,
    pub tools: &'a Tools,
    pub runner: &'a Runner,
    /// Tells the logs of this configuration from those of the others.
    pub number: usize,
    pub traced: Traced<'a>,
}

/// Which commands go into the [traces](Cmake::traces).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traced<'a> {
    Scripts(&'a [PathBuf]),
    /// Those of packages too, with their arguments expanded.
    Everything,
}

impl Traced<'_> {
    pub const NOTHING: Self = Self::Scripts(&[]);
}

/// How a configure went.
pub struct Configured {
    pub run: Run,
    pub crutches: Crutches,
    /// The words of commands that the second of its two runs changed.
    pub unsettled: BTreeSet<String>,
}

/// What an old project may need in order to configure here at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Crutches {
    pub policy_minimum: bool,
    pub find_cuda: bool,
    /// FindCUDA finds the driver's library only on a machine that has a driver.
    pub driver_stub: bool,
}

impl Crutches {
    pub fn describe(self, side: Side) -> impl Iterator<Item = String> {
        let crutches = [
            (self.policy_minimum, "CMAKE_POLICY_VERSION_MINIMUM=3.5"),
            (self.find_cuda, "CMP0146 set to OLD"),
            (self.driver_stub, "the toolkit's stub for the driver's library"),
        ];
        crutches.into_iter().filter(|(used, _)| *used).map(move |(_, crutch)| {
            format!("the {} side only configures with {crutch}, and got that", side.name())
        })
    }
}

impl Cmake<'_> {
    pub fn command(&self) -> Command {
        self.runner.command(&self.tools.cmake)
    }

    pub fn log(&self, name: &str) -> PathBuf {
        let name = format!("{}-{}-{name}.log", self.number, self.side.name());
        self.request.logs.join(name)
    }

    pub fn failure(&self, step: Step, run: &Run) -> Option<Failure> {
        (!run.succeeded()).then(|| failures::failure(self.side, step, run, &self.folders))
    }

    /// Configures a fresh build folder twice, since FindCUDA obeys settings made before it only
    /// from the second run on. `words` reads the commands after each run.
    pub fn configure(
        &self,
        settings: &[String],
        stand_ins: &StandIns,
        may_restore_module: bool,
        words: impl Fn() -> Result<BTreeSet<(PathBuf, String)>>,
    ) -> Result<Configured> {
        let first = self.configure_once(settings, stand_ins, may_restore_module)?;
        if !first.run.succeeded() {
            return Ok(first);
        }
        let first_words = words()?;
        let mut command = self.configure_command(settings, first.crutches)?;
        self.add_hook(&mut command, settings, stand_ins)?;
        let run = self.run_traced(&mut command, "reconfigure")?;
        let second_words = if run.succeeded() { words()? } else { first_words.clone() };
        let changed = first_words.symmetric_difference(&second_words);
        Ok(Configured {
            run,
            unsettled: changed.map(|(_, word)| self.folders.neutral(word)).collect(),
            ..first
        })
    }

    /// Configures a fresh build folder, taking up such crutches as it needs.
    pub fn configure_once(
        &self,
        settings: &[String],
        stand_ins: &StandIns,
        may_restore_module: bool,
    ) -> Result<Configured> {
        let Folders { site, build } = &self.folders;
        let mut crutches = Crutches::default();
        loop {
            if build.exists() {
                fs::remove_dir_all(build).at(build)?;
            }
            // A run that fails leaves no second trace, and an earlier one must not pass for it.
            if self.traced != Traced::NOTHING {
                files::write(&self.trace("reconfigure"), "")?;
            }
            file_api::ask(build)?;
            let mut command = self.configure_command(settings, crutches)?;
            self.add_hook(&mut command, settings, stand_ins)?;
            detection::recall(&mut command, site);
            let run = self.run_traced(&mut command, "configure")?;
            detection::remember(&self.folders)?;
            let old_minimum = run.output.contains(OLD_MINIMUM_ERROR);
            // With no module to load, `find_package(CUDA)` looks for a package file.
            let no_module = Cache::read(build).get("CUDA_DIR").is_some();
            let needed = Crutches {
                policy_minimum: crutches.policy_minimum || old_minimum,
                find_cuda: crutches.find_cuda || no_module && may_restore_module,
                driver_stub: crutches.driver_stub
                    || !run.succeeded() && run.output.contains("CUDA_CUDA_LIBRARY"),
            };
            if needed == crutches {
                return Ok(Configured { run, crutches, unsettled: BTreeSet::new() });
            }
            crutches = needed;
        }
    }

    /// The hook is the user's where the settings name it, and may be where a preset is used.
    fn add_hook(
        &self,
        command: &mut Command,
        settings: &[String],
        stand_ins: &StandIns,
    ) -> Result<()> {
        let users = value_of(settings, HOOK);
        if stand_ins.is_empty() && (users.is_some() || self.request.preset.is_some()) {
            return Ok(());
        }
        let site = &self.folders.site;
        let users = users.map(|file| format!("include({})\n", literal(&site.redirect(file))));
        // CMake gives the hook no policy scope of its own.
        let script = format!(
            "{}include_guard(GLOBAL)\ncmake_policy(PUSH)\ncmake_policy(VERSION 3.18)\n{}{}cmake_policy(POP)\n",
            users.unwrap_or_default(),
            detection::SCRIPT,
            stand_ins.script()
        );
        let hook = site.root.join("hook.cmake");
        files::write(&hook, script)?;
        command.arg(format!("-D{HOOK}={}", hook.display()));
        Ok(())
    }

    fn configure_command(&self, settings: &[String], crutches: Crutches) -> Result<Command> {
        let Folders { site, build } = &self.folders;
        let mut command = self.command();
        command.arg("-S").arg(&site.project).arg("-B").arg(build);
        command.args(["--no-warn-unused-cli", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]);
        if self.tools.hides_gpus {
            command.env("CUDA_VISIBLE_DEVICES", "");
        }
        if let Some(preset) = &self.request.preset {
            command.arg(format!("--preset={preset}"));
        }
        if let Some(generator) = &self.tools.generator {
            command.args(["-G", generator]);
        }
        let mut define = |name: &str, value: &str| {
            command.arg(format!("-D{name}={value}"));
        };
        if let Some(file) = &self.request.toolchain_file {
            let file = fs::canonicalize(file).at(file)?;
            define("CMAKE_TOOLCHAIN_FILE", &site.redirect(&file.to_string_lossy()));
        }
        if let Some(launcher) = &self.tools.launcher {
            define("CMAKE_C_COMPILER_LAUNCHER", &launcher.to_string_lossy());
            define("CMAKE_CXX_COMPILER_LAUNCHER", &launcher.to_string_lossy());
        }
        if crutches.policy_minimum {
            define("CMAKE_POLICY_VERSION_MINIMUM", "3.5");
        }
        if crutches.find_cuda {
            let modules = site.root.join("modules");
            files::write(&modules.join("FindCUDA.cmake"), MODULE_FORWARDER)?;
            define("CMAKE_MODULE_PATH", &modules.to_string_lossy());
        }
        for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
            define(name, &site.redirect(value));
        }
        let libraries = &self.tools.toolkit.library_folders;
        if crutches.driver_stub
            && let Some(stubs) = libraries.iter().find(|folder| folder.ends_with("stubs"))
        {
            command.env("CUDA_LIB_PATH", stubs);
        }
        Ok(command)
    }

    fn run_traced(&self, command: &mut Command, name: &str) -> Result<Run> {
        if self.traced != Traced::NOTHING {
            command.arg("--trace-format=json-v1");
            command.arg(format!("--trace-redirect={}", self.trace(name).display()));
            match self.traced {
                Traced::Scripts(scripts) => command
                    .args(scripts.iter().map(|it| format!("--trace-source={}", files::name(it)))),
                Traced::Everything => command.arg("--trace-expand"),
            };
        }
        self.runner.run(command.current_dir(&self.folders.site.project), self.log(name))
    }

    fn trace(&self, name: &str) -> PathBuf {
        self.folders.site.root.join(format!("{name}.json"))
    }

    /// Those of the latest configure, each with one JSON object for a command that ran.
    pub fn traces(&self) -> Vec<PathBuf> {
        vec![self.trace("configure"), self.trace("reconfigure")]
    }

    /// Builds as much as it can, so that the errors do not depend on which came first.
    pub fn build(&self, ninja: bool, jobs: usize, advanced: impl Fn(u64, u64)) -> Result<Run> {
        let mut command = self.command();
        command.arg("--build").arg(&self.folders.build);
        command.args(["--parallel", &jobs.to_string()]);
        for target in &self.request.targets {
            command.args(["--target", target]);
        }
        command.args(["--", "-k"]).args(ninja.then_some("0"));
        // With these, ccache takes the two sides' paths for the same.
        command.env("CCACHE_BASEDIR", &self.folders.site.root);
        command.env("CCACHE_NOHASHDIR", "1");
        // sccache's direct mode would put the scratch folder's path into the key.
        command.env("SCCACHE_DIRECT", "false");
        self.runner.watch(&mut command, self.log("build"), |log| {
            if let Some((done, total)) = last_progress(log) {
                advanced(done, total);
            }
        })
    }
}

/// Reads Ninja's `[3/20]` or make's `[ 15%]` from the end of a log.
fn last_progress(log: &Path) -> Option<(u64, u64)> {
    const TAIL_BYTES: u64 = 4096;
    let status_pattern = regex!(r"\n\[ *(\d+)(?:%|/(\d+))\]");

    let mut file = File::open(log).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail).ok()?;
    let status = status_pattern.captures_iter(&tail).last()?;
    let number = |group| str::from_utf8(status.get(group)?.as_bytes()).ok()?.parse().ok();
    Some((number(1)?, number(2).unwrap_or(100)))
}
