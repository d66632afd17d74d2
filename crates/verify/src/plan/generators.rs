//! Reads the commands out of what CMake generated for Ninja or make.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::{Captures, regex};
use serde::Deserialize;

use super::Invocation;
use crate::cmake::Cmake;
use crate::error::{AtPath, Result};
use crate::files;
use crate::process::output_of;

#[derive(Deserialize)]
struct Edge {
    command: String,
}

pub fn ninja(cmake: &Cmake, program: Option<&str>) -> Result<Vec<Invocation>> {
    let build = &cmake.folders.build;
    let mut command = cmake.runner.command(program.unwrap_or("ninja"));
    let database = output_of(command.current_dir(build).args(["-t", "compdb", "-x"]))?;
    let edges: Vec<Edge> = serde_json::from_str(&database).at(build.join("build.ninja"))?;
    let commands = edges.iter().map(|edge| &edge.command).unique();
    Ok(commands.flat_map(|line| split(line, build)).unique().collect())
}

/// Reads the recipes, since `make -n` stops at the first library that is not built yet.
pub fn makefiles(build: &Path) -> Result<Vec<Invocation>> {
    let mut invocations = Vec::new();
    let folders = files::read_text(&build.join("CMakeFiles/TargetDirectories.txt"))?;
    for folder in folders.lines().map(Path::new) {
        let scripts = ["flags.make", "build.make"].map(|name| folder.join(name));
        let scripts = scripts.iter().filter(|script| script.is_file());
        let text: String = scripts.map(|script| files::read_text(script)).try_collect()?;
        for line in recipes(&text) {
            for invocation in split(&line, build) {
                invocations.extend(follow_link_script(invocation)?);
            }
        }
    }
    Ok(invocations.into_iter().unique().collect())
}

/// The recipe lines of a makefile that CMake wrote, with its variables filled in.
fn recipes(makefile: &str) -> Vec<String> {
    let reference_pattern = regex!(r"\$\$|\$\((\w+)\)");

    let mut variables: HashMap<&str, String> = HashMap::new();
    let mut recipes = Vec::new();
    let mut is_helper = false;
    for line in makefile.lines() {
        let expand = |text: &str| {
            let value = |reference: &Captures| match reference.get(1) {
                Some(name) => variables.get(name.as_str()).cloned().unwrap_or_default(),
                None => "$".to_owned(),
            };
            reference_pattern.replace_all(text, value).into_owned()
        };
        if let Some(recipe) = line.strip_prefix('\t') {
            if !is_helper {
                recipes.push(expand(recipe.trim_start_matches(['@', '-', '+'])));
            }
        } else if let Some((name, value)) = line.split_once(" = ") {
            let value = expand(&value.replace("\\#", "#"));
            variables.insert(name, value);
        } else {
            // Rules for `make file.i` and `make file.s`, which no build runs.
            is_helper = line.ends_with(": cmake_force");
        }
    }
    recipes
}

fn follow_link_script(invocation: Invocation) -> Result<Vec<Invocation>> {
    match invocation.words.as_slice() {
        [_, _, tool, script, ..] if tool == "cmake_link_script" => {
            if script.ends_with("relink.txt") {
                return Ok(Vec::new());
            }
            let script = files::read_text(&invocation.folder.join(script))?;
            let lines = script.lines();
            Ok(lines.flat_map(|line| split(line, &invocation.folder)).collect())
        }
        _ => Ok(vec![invocation]),
    }
}

/// Takes `cd folder && a && b` apart, and fills in `@file` arguments.
fn split(line: &str, start: &Path) -> Vec<Invocation> {
    let words = shlex::split(line).unwrap_or_else(|| vec![line.to_owned()]);
    let mut folder = PathBuf::from(start);
    let mut invocations = Vec::new();
    for words in words.split(|word| word == "&&") {
        match words {
            [] => {}
            [only] if only == ":" => {}
            [cd, target] if cd == "cd" => folder = files::absolute(&folder, target),
            _ => invocations.push(Invocation {
                words: words.iter().flat_map(|word| expand_file(word, &folder)).collect(),
                folder: folder.clone(),
            }),
        }
    }
    invocations
}

fn expand_file(word: &str, folder: &Path) -> Vec<String> {
    let contents = word.strip_prefix('@').map(|file| files::read_text(&folder.join(file)));
    let words = contents.and_then(|text| shlex::split(&text.ok()?));
    words.unwrap_or_else(|| vec![word.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recipes_keep_quotes_dollars_and_hashes() {
        let makefile = "DEFINES = -DA=\\\"\\#1\\\"\nx.o: x.c\n\t@cd \"a b\" && cc $(DEFINES) '$$B'\n\
                        x.i: cmake_force\n\tcc -E x.c\n";
        let commands = recipes(makefile);
        assert_eq!(commands.len(), 1);
        let expected = Invocation {
            folder: PathBuf::from("/build/a b"),
            words: ["cc", "-DA=\"#1\"", "$B"].map(str::to_owned).into(),
        };
        assert_eq!(split(&commands[0], Path::new("/build")), [expected]);
    }
}
