//! Runs programs under a time limit, and ends them with all their children.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;
use wait_timeout::ChildExt;

use crate::error::{AtPath, Error, Result};
use crate::files;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Runner {
    /// Changes to the environment; `None` removes a variable.
    environment: BTreeMap<&'static str, Option<OsString>>,
    time_limit: Duration,
    interrupt: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed,
    TimedOut,
}

/// A program that has run.
pub struct Run {
    pub ending: Ending,
    pub output: String,
    pub log: PathBuf,
}

impl Run {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Succeeded
    }
}

impl Runner {
    pub fn new(time_limit: Duration, interrupt: Arc<AtomicBool>) -> Self {
        let mut runner = Self { environment: BTreeMap::new(), time_limit, interrupt };
        // Inside a git hook these would aim a project's git commands at the user's repository.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            runner.unset(name);
        }
        runner
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.insert(name, Some(value.into()));
    }

    pub fn unset(&mut self, name: &'static str) {
        self.environment.insert(name, None);
    }

    /// What a program gets for a variable.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.environment.get(name).cloned().unwrap_or_else(|| std::env::var_os(name))
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// Runs something that a project has a say in, with all its output going to `log`.
    pub fn run(&self, command: &mut Command, log: PathBuf) -> Result<Run> {
        self.watch(command, log, |_| {})
    }

    /// Like [`Self::run`], and now and then shows the log's path to `watcher`.
    pub fn watch(
        &self,
        command: &mut Command,
        log: PathBuf,
        watcher: impl Fn(&Path),
    ) -> Result<Run> {
        self.check_interrupt()?;
        let mut file = File::create(&log).at(&log)?;
        writeln!(file, "$ {}", spelled_out(command)).at(&log)?;
        command.stdout(file.try_clone().at(&log)?).stderr(file);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);

        let mut child = command.spawn().at(command.get_program())?;
        let start = Instant::now();
        let ending = loop {
            match child.wait_timeout(POLL_INTERVAL).at(command.get_program())? {
                Some(status) if status.success() => break Ending::Succeeded,
                Some(_) => break Ending::Failed,
                None if self.check_interrupt().is_err() || start.elapsed() > self.time_limit => {
                    end(&mut child);
                    self.check_interrupt()?;
                    break Ending::TimedOut;
                }
                None => watcher(&log),
            }
        };
        let text = files::read_text(&log)?;
        let output = text.split_once('\n').unwrap_or_default().1.to_owned();
        Ok(Run { ending, output, log })
    }
}

/// The standard output of a quick tool that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().at(command.get_program())?;
    if !output.status.success() {
        return Err(Error::Tool {
            tool: spelled_out(command),
            message: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn spelled_out(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(OsStr::to_string_lossy).join(" ")
}

/// Ninja gives each compiler a process group of its own, and only ends them if asked politely.
#[cfg(unix)]
fn end(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    const GRACE: Duration = Duration::from_secs(5);
    let group = Pid::from_child(child);
    // Each of these calls fails only if the processes are gone already.
    let _ = kill_process_group(group, Signal::TERM);
    let start = Instant::now();
    let _ = child.wait_timeout(GRACE);
    while test_kill_process_group(group).is_ok() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(20));
    }
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait();
}

#[cfg(not(unix))]
fn end(child: &mut Child) {
    // Each of these calls fails only if the processes are gone already.
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    let _ = child.kill();
    let _ = child.wait();
}
