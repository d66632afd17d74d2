//! Writes a project out as files.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::project::{Command, Project, Statement, names_in};

const LISTS_FILE: &str = "CMakeLists.txt";
const LINE_WIDTH: usize = 90;

impl Project {
    /// The text of each file, by its path from the project's folder.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        Script::write(self, &mut files, "", LISTS_FILE, &self.statements);
        files
    }

    /// The top `CMakeLists.txt`, then each other file after a line `-- path --`, as in the cases of
    /// the tests.
    pub fn fixture(&self) -> String {
        let mut files = self.files();
        let top = files.remove(LISTS_FILE).unwrap_or_default();
        top + &files.iter().map(|(path, text)| format!("-- {path} --\n{text}")).join("")
    }
}

struct Script<'a> {
    project: &'a Project,
    files: &'a mut BTreeMap<String, String>,
    /// The current source folder: empty, or ending in `/`.
    folder: &'a str,
    text: String,
    depth: usize,
}

impl<'a> Script<'a> {
    fn write(
        project: &'a Project,
        files: &'a mut BTreeMap<String, String>,
        folder: &'a str,
        name: &str,
        statements: &[Statement],
    ) {
        let mut script = Self { project, files, folder, text: String::new(), depth: 0 };
        for statement in statements {
            script.statement(statement);
        }
        let Self { files, text, .. } = script;
        for file in &project.stock {
            if names_in(&file.path).next().is_some_and(|name| names_in(&text).contains(&name)) {
                files.insert(format!("{folder}{}", file.path), file.text.clone());
            }
        }
        files.insert(format!("{folder}{name}"), text);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Command(command) => self.command(command),
            Statement::If { test, then, otherwise } => {
                let echo = if self.project.spelling.echoes { test.as_str() } else { "" };
                self.block("if", test, then);
                if !otherwise.is_empty() {
                    self.block("else", echo, otherwise);
                }
                self.line("endif", echo);
            }
            Statement::Foreach { variable, items, body } => {
                self.block("foreach", &format!("{variable} {}", items.join(" ")), body);
                self.line("endforeach", "");
            }
            Statement::Helper { is_macro, name, parameters, body } => {
                let kind = if *is_macro { "macro" } else { "function" };
                self.block(kind, format!("{name} {parameters}").trim_end(), body);
                self.line(&format!("end{kind}"), "");
            }
            Statement::Subdirectory { name, body } => {
                self.line("add_subdirectory", name);
                let folder = format!("{}{name}/", self.folder);
                Script::write(self.project, self.files, &folder, LISTS_FILE, body);
            }
            Statement::Include { name, body } => {
                let path = format!("cmake/{name}.cmake");
                self.line("include", &path);
                Script::write(self.project, self.files, self.folder, &path, body);
            }
        }
    }

    fn block(&mut self, name: &str, arguments: &str, body: &[Statement]) {
        self.line(name, arguments);
        self.depth += 1;
        for statement in body {
            self.statement(statement);
        }
        self.depth -= 1;
    }

    fn command(&mut self, command: &Command) {
        let Command { name, head, items, tail, .. } = command;
        let parts = [head].into_iter().chain(items).chain([tail]).filter(|it| !it.is_empty());
        let on_one_line = parts.clone().join(" ");
        if on_one_line.len() > LINE_WIDTH {
            self.line(name, &{ parts }.join(&format!("\n{}", self.margin(self.depth + 1))));
        } else {
            self.line(name, &on_one_line);
        }
    }

    fn line(&mut self, name: &str, arguments: &str) {
        let name = if self.project.spelling.upper_case { &name.to_uppercase() } else { name };
        self.text.extend([&self.margin(self.depth), name, "(", arguments, ")\n"]);
    }

    fn margin(&self, depth: usize) -> String {
        if self.project.spelling.tabs { "\t" } else { "  " }.repeat(depth)
    }
}
