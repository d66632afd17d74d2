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

impl Command {
    /// The arguments that follow a keyword.
    pub fn after<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a String> + Clone {
        self.arguments.iter().skip_while(move |word| *word != keyword).skip(1)
    }

    pub fn text(&self) -> String {
        format!("{}({})", self.name, words(&self.arguments))
    }
}

/// Words in a row, so that `"a b"` does not read as `a b`.
pub fn words(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let spell = |word: &str| {
        if word.contains(char::is_whitespace) { format!("\"{word}\"") } else { word.to_owned() }
    };
    all.into_iter().map(|word| spell(word.as_ref())).join(" ")
}

/// The commands of a script, or none if there is no such file.
pub fn commands(script: &Path) -> Vec<Command> {
    parse(&fs::read(script).unwrap_or_default())
}

pub fn parse(source: &[u8]) -> Vec<Command> {
    let breaks = source.iter().positions(|&byte| byte == b'\n').collect_vec();
    let line = |offset| breaks.partition_point(|&at| at < offset) + 1;
    let commands = cumigrate_syntax::parse(source).commands.into_iter().map(|command| {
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

/// Each command but those that open, divide or end a block, with the heads of the blocks around it.
pub fn in_blocks(commands: &[Command]) -> Vec<(Vec<&Command>, &Command)> {
    let mut around: Vec<Vec<&Command>> = Vec::new();
    let mut found = Vec::new();
    for command in commands {
        match command.name.as_str() {
            "if" | "foreach" | "while" | "function" | "macro" | "block" => {
                around.push(vec![command]);
            }
            "elseif" | "else" => {
                around.last_mut().into_iter().for_each(|heads| heads.push(command));
            }
            "endif" | "endforeach" | "endwhile" | "endfunction" | "endmacro" | "endblock" => {
                around.pop();
            }
            _ => found.push((around.concat(), command)),
        }
    }
    found
}

/// A bracket argument, in which nothing is expanded.
pub fn literal(text: &str) -> String {
    let fence = "=".repeat(text.matches('=').count() + 1);
    format!("[{fence}[\n{text}]{fence}]")
}
