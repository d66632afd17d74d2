//! Reads the `build.ninja` that CMake wrote.
//!
//! Ninja's own tools do not serve: `-t compdb` leaves out rules without inputs, and none gives the
//! commands together with what they wait for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::{Captures, regex};

use super::graph::{Graph, Rule};
use crate::error::Result;
use crate::files;
use crate::shell;

/// Rules that keep the build folder itself in order.
const UPKEEP: [&str; 5] = ["CLEAN", "CLEAN_ADDITIONAL", "HELP", "RERUN_CMAKE", "VERIFY_GLOBS"];
/// The targets that CMake gives every folder. The scripts that they run are compared as files.
const STANDARD_TARGETS: [&str; 8] = [
    "edit_cache.util",
    "install.util",
    "install/local.util",
    "install/strip.util",
    "package.util",
    "package_source.util",
    "rebuild_cache.util",
    "test.util",
];

type Variables = HashMap<String, String>;

#[derive(Default)]
struct Reader {
    build: PathBuf,
    globals: Variables,
    /// Ninja's `rule`s, with their variables unexpanded.
    recipes: HashMap<String, Variables>,
    graph: Graph,
}

pub fn read(build: &Path) -> Result<Graph> {
    let mut reader = Reader { build: build.to_owned(), ..Reader::default() };
    reader.read(&files::read_text(&build.join("build.ninja"))?)?;
    Ok(reader.graph)
}

impl Reader {
    fn read(&mut self, text: &str) -> Result<()> {
        let mut lines = text.lines().filter(|line| !line.starts_with('#')).peekable();
        while let Some(line) = lines.next() {
            let indented = lines.peeking_take_while(|line| line.starts_with(' '));
            let variables: Variables = indented.filter_map(assignment).collect();
            match line.split_once(' ') {
                Some(("rule", name)) => drop(self.recipes.insert(name.to_owned(), variables)),
                Some(("build", statement)) => self.add(statement, &variables),
                Some(("include", file)) => {
                    self.read(&files::read_text(&self.build.join(self.expand(file)))?)?;
                }
                _ => {
                    let global = assignment(line).map(|(name, text)| (name, self.expand(&text)));
                    self.globals.extend(global);
                }
            }
        }
        Ok(())
    }

    fn expand(&self, text: &str) -> String {
        expand(text, &|name| self.globals.get(name).cloned())
    }

    /// Takes `outputs | more: recipe inputs | more || earlier`.
    fn add(&mut self, statement: &str, variables: &Variables) {
        let words = regex!(r"(?:\$.|[^ :])+|:").find_iter(statement).map(|word| word.as_str());
        let words = words.collect_vec();
        let Some((outputs, [_, recipe, rest @ ..])) =
            words.iter().position(|word| *word == ":").map(|colon| words.split_at(colon))
        else {
            return;
        };
        let is_standard = |output: &&str| {
            output.split_once("CMakeFiles/").is_some_and(|(_, it)| STANDARD_TARGETS.contains(&it))
        };
        if UPKEEP.contains(recipe) || outputs.iter().any(is_standard) {
            return;
        }
        let (inputs, earlier) = rest.split_at(rest.iter().take_while(|it| **it != "||").count());

        let own = |name: &str| match name {
            "in" | "in_newline" => Some(self.for_the_shell(inputs)),
            "out" => Some(self.for_the_shell(outputs)),
            _ => variables.get(name).map(|it| self.expand(it)).or(self.globals.get(name).cloned()),
        };
        let of_recipe = |name| Some(expand(self.recipes.get(*recipe)?.get(name)?, &own));
        let mut line = of_recipe("command").unwrap_or_default();
        if let (Some(file), Some(contents)) = (of_recipe("rspfile"), of_recipe("rspfile_content")) {
            line = line.replace(&format!("@{file}"), &contents);
        }
        let paths = |words: &[&str]| {
            let words = words.iter().filter(|word| !word.starts_with('|'));
            words.map(|word| files::absolute(&self.build, self.expand(word))).unique().collect()
        };
        self.graph.add(Rule {
            outputs: paths(outputs),
            inputs: paths(inputs),
            waits_for: paths(earlier),
            commands: shell::split(&line, &self.build),
        });
    }

    /// What `$in` or `$out` stands for: the files before the first `|`.
    fn for_the_shell(&self, words: &[&str]) -> String {
        let explicit = words.iter().take_while(|word| **word != "|").map(|it| self.expand(it));
        explicit.map(|path| shlex::try_quote(&path).unwrap_or_default().into_owned()).join(" ")
    }
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    Some((name.trim().to_owned(), value.trim_start().to_owned()))
}

fn expand(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
    let reference = regex!(r"(?-u)\$(?:([ :$])|\{([\w.-]+)\}|([\w-]+))");
    let value = |found: &Captures| match (found.get(1), found.get(2).or(found.get(3))) {
        (_, Some(name)) => value_of(name.as_str()).unwrap_or_default(),
        (escaped, None) => escaped.map_or("", |it| it.as_str()).to_owned(),
    };
    reference.replace_all(text, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_gives_its_files_and_its_command() {
        let mut reader = Reader { build: "/b".into(), ..Reader::default() };
        let text = "top = /b/\nrule cc\n  command = cc $FLAGS @$RSP -o $out\n  rspfile = $RSP\n  \
                    rspfile_content = $in\n\nbuild a$ b | ${top}a$ b: cc /s/x$:.c | x.map || gen\n  \
                    FLAGS = -DA=\\$$\n  RSP = a.rsp\n";
        reader.read(text).unwrap();
        let [rule] = reader.graph.rules.as_slice() else { panic!("one rule") };
        assert_eq!(rule.outputs, [Path::new("/b/a b")]);
        assert_eq!(rule.inputs, ["/s/x:.c", "/b/x.map"].map(Path::new));
        assert_eq!(rule.waits_for, [Path::new("/b/gen")]);
        assert_eq!(rule.commands[0].words, ["cc", "-DA=$", "/s/x:.c", "-o", "a b"]);
    }
}
