//! A command of nvcc, as it runs in a folder.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use cumigrate_options::{NvccOptions, group, split_list};

use super::HostLine;
use crate::files;
use crate::shell::Invocation;

/// Option files may name further ones, but not without end.
const DEEPEST_OPTION_FILE: usize = 16;

#[derive(Clone, Debug)]
pub struct NvccLine {
    pub folder: PathBuf,
    pub program: String,
    pub arguments: Vec<String>,
    pub inputs: Vec<PathBuf>,
    options: NvccOptions,
}

impl Deref for NvccLine {
    type Target = NvccOptions;

    fn deref(&self) -> &NvccOptions {
        &self.options
    }
}

impl NvccLine {
    pub fn parse(invocation: &Invocation) -> Self {
        let arguments = invocation.words.get(1..).unwrap_or_default();
        let mut line = Self {
            folder: invocation.folder.clone(),
            program: invocation.words.first().cloned().unwrap_or_default(),
            arguments: arguments.to_vec(),
            inputs: Vec::new(),
            options: NvccOptions::default(),
        };
        line.read(arguments.to_vec(), 0);
        line
    }

    fn read(&mut self, words: Vec<String>, depth: usize) {
        for flag in group(words, String::clone) {
            if flag.is("--options-file")
                && depth < DEEPEST_OPTION_FILE
                && let Some(words) = flag.value.as_ref().and_then(|it| self.words_of_files(it))
            {
                self.read(words, depth + 1);
            } else if let Some(input) = self.input(&flag.words[0]) {
                self.inputs.push(input);
            } else {
                self.options.add(&flag);
            }
        }
    }

    fn input(&self, word: &str) -> Option<PathBuf> {
        let path = (!word.starts_with('-')).then(|| files::absolute(&self.folder, word))?;
        let is_file = files::is_code(&path) || files::has_extension(&path, &["a", "o", "obj"]);
        (is_file || path.is_file()).then_some(path)
    }

    fn words_of_files(&self, list: &str) -> Option<Vec<String>> {
        let read = |file: &String| shlex::split(&files::read_text(&self.folder.join(file)).ok()?);
        let lists: Option<Vec<_>> = split_list(list).iter().map(read).collect();
        Some(lists?.concat())
    }

    pub fn output(&self) -> Option<PathBuf> {
        Some(files::absolute(&self.folder, self.last("--output-file")?))
    }

    pub fn host_line(&self) -> HostLine {
        let program = self.host_compiler().unwrap_or("gcc").to_owned();
        HostLine { folder: self.folder.clone(), program, words: self.host_options() }
    }

    pub fn real_program(&self) -> PathBuf {
        let found = which::which(&self.program).ok();
        files::real(found.as_deref().unwrap_or(Path::new(&self.program)))
    }
}
