//! Asks host compilers who they are, and what options do to them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use regex::regex;

use crate::files;
use crate::process::Runner;

/// Each question is put once.
pub struct HostCompilers {
    runner: Runner,
    answers: Mutex<HashMap<Vec<String>, Option<String>>>,
}

pub struct Identity {
    /// The installation, whether it is called as `cc`, `g++` or through a link, with its version
    /// and target.
    pub description: String,
    /// Its version and target, and the options that it passes on unasked. `None` if it does not run.
    pub answers: Option<[String; 3]>,
}

impl HostCompilers {
    pub fn new(runner: Runner) -> Self {
        Self { runner, answers: Mutex::default() }
    }

    /// `program` may be a folder, as for nvcc's `-ccbin`.
    pub fn identify(&self, program: &str) -> Identity {
        let path = Path::new(program);
        let path = if path.is_dir() { path.join("gcc") } else { path.to_owned() };
        let real = files::real(&which::which(&path).unwrap_or_else(|_| path.clone()));
        let name = files::name(&real).replace("clang++", "clang").replace("g++", "gcc");
        let installation = real.with_file_name(name.replace("c++", "cc")).display().to_string();

        let program = path.to_string_lossy();
        let answers = || {
            let version = self.ask(&program, &[], "--version")?;
            // GCC begins with the name that it was called by.
            let version = regex!(r"^\S+ \(").replace(version.lines().next()?, "GCC (").into_owned();
            Some([version, self.machine(&program)?, self.inner_command(&program, &[])?.join(" ")])
        };
        let answers = answers();
        let description = match &answers {
            Some([version, machine, _]) => format!("{installation} [{version}, for {machine}]"),
            None => installation,
        };
        Identity { description, answers }
    }

    /// Such as `x86_64-linux-gnu`.
    pub fn machine(&self, program: &str) -> Option<String> {
        Some(self.ask(program, &[], "-dumpmachine")?.trim().to_owned())
    }

    /// All that the compiler tells of its state under these options. `None` if it rejects them.
    pub fn effect(&self, program: &str, options: &[String]) -> Option<String> {
        // With an output, GCC would list the temporary file's name too.
        const STATE: &str = "-fsyntax-only -Q --help=target --help=optimizers --help=common \
                             --help=warnings --help=params --help=c++";
        let macros = self.ask(program, options, "-dM -E -x c++ /dev/null")?;
        let state = self.ask(program, options, STATE).or_else(|| {
            // Clang has no such list, and resolves all but warnings before it runs its front end.
            let words = self.inner_command(program, options)?;
            let has_order = words.iter().any(|word| word.starts_with("-Wno-"));
            let in_order = words.iter().filter(|word| has_order && word.starts_with("-W"));
            Some(words.iter().sorted().chain(in_order).join(" "))
        });
        let mut lines = macros.lines().sorted().chain(state.iter().flat_map(|state| state.lines()));
        Some(lines.join("\n"))
    }

    /// The arguments with which the driver runs the compiler proper.
    fn inner_command(&self, program: &str, options: &[String]) -> Option<Vec<String>> {
        let steps = self.ask(program, options, "-### -E -x c++ /dev/null")?;
        let command = steps.lines().rfind(|line| line.starts_with(' ')).and_then(shlex::split);
        Some(command.unwrap_or_default().into_iter().skip(1).collect())
    }

    fn ask(&self, program: &str, options: &[String], question: &str) -> Option<String> {
        let words = [program].into_iter().chain(options.iter().map(String::as_str));
        let words = words.chain(question.split_whitespace()).map(str::to_owned).collect_vec();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = answers.entry(words).or_insert_with_key(|words| {
            let output = self.runner.command(program).args(&words[1..]).output().ok()?;
            let text = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
            output.status.success().then(|| String::from_utf8_lossy(text).into_owned())
        });
        answer.clone()
    }
}
