//! Reads the commands of CMake scripts, and quotes text for those that are generated here.

use std::fs;
use std::path::Path;

use itertools::Itertools;

/// A command of a script.
#[derive(Clone)]
pub struct Command {
    pub first_line: usize,
    pub last_line: usize,
    pub name: String,
    pub arguments: Vec<String>,
}

/// The commands of a script, or none if there is no such file.
pub fn commands(script: &Path) -> Vec<Command> {
    let source = fs::read(script).unwrap_or_default();
    let breaks = source.iter().positions(|&byte| byte == b'\n').collect_vec();
    let line = |offset| breaks.partition_point(|&at| at < offset) + 1;
    let commands = cumigrate_syntax::parse(&source).commands.into_iter().map(|command| {
        let arguments = command.arguments.iter().map(|it| &source[it.content.range()]);
        Command {
            first_line: line(command.span.start),
            last_line: line(command.span.end - 1),
            arguments: arguments.map(|it| String::from_utf8_lossy(it).into_owned()).collect(),
            name: command.name,
        }
    });
    commands.collect()
}

/// A bracket argument, in which nothing is expanded.
pub fn literal(text: &str) -> String {
    let fence = "=".repeat(text.matches('=').count() + 1);
    format!("[{fence}[\n{text}]{fence}]")
}
