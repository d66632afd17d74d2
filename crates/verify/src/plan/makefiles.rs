//! Reads the makefiles that CMake wrote, since `make -n` stops at the first library that is not
//! built yet.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::{Captures, regex};

use super::graph::{Graph, Rule};
use crate::error::Result;
use crate::files;
use crate::shell::{self, Invocation};

/// Commands of `cmake -E` with which the makefiles keep their own books.
const UPKEEP: [&str; 4] =
    ["cmake_depends", "cmake_echo_color", "cmake_progress_report", "touch_nocreate"];

pub fn read(build: &Path) -> Result<Graph> {
    let mut graph = Graph::default();
    let order = rules(&files::read_text(&build.join("CMakeFiles/Makefile2"))?, build);
    let mut order = (order.into_iter().filter(|rule| rule.outputs[0].ends_with("all")))
        .flat_map(|rule| rule.inputs.into_iter().map(move |it| (rule.outputs[0].clone(), it)))
        .into_group_map();

    let folders = files::read_text(&build.join("CMakeFiles/TargetDirectories.txt"))?;
    for folder in folders.lines().map(Path::new) {
        let scripts = ["flags.make", "build.make"].map(|name| folder.join(name));
        let scripts = scripts.iter().filter(|script| script.is_file());
        let text: String = scripts.map(|script| files::read_text(script)).try_collect()?;
        // A target waits for those it depends on, then generates its sources, and then builds.
        let [all, generating, building] = ["all", "depend", "build"].map(|it| folder.join(it));
        let earlier = order.remove(&all).unwrap_or_default();
        let rules = rules(&text, build);
        let generated = rules.iter().filter(|rule| rule.outputs[0] == generating);
        let generated = generated.flat_map(|rule| rule.inputs.clone()).collect_vec();
        for mut rule in rules {
            rule.commands = rule.commands.into_iter().map(resolve).flatten_ok().try_collect()?;
            rule.waits_for.clone_from(&earlier);
            let output = &rule.outputs[0];
            if output.starts_with(folder) && *output != generating && !generated.contains(output) {
                rule.waits_for.push(generating.clone());
            }
            graph.add(rule);
        }
        let waits_for = [earlier, vec![generating, building]].concat();
        graph.add(Rule { outputs: vec![all], waits_for, ..Rule::default() });
    }
    for (name, waits_for) in order.into_iter().sorted() {
        graph.add(Rule { outputs: vec![name], waits_for, ..Rule::default() });
    }
    Ok(graph)
}

/// One rule for each line that names a prerequisite, with the variables of its recipe filled in.
fn rules(makefile: &str, build: &Path) -> Vec<Rule> {
    let reference = regex!(r"\$\$|\$\((\w+)\)");
    let heading = regex!(r"^((?:\\.|[^:#\\])+):(.*)");
    let path = |text: &str| -> PathBuf {
        let name = text.trim().replace('\\', "").replace("$(EQUALS)", "=");
        files::absolute(build, name)
    };

    let mut variables: HashMap<&str, String> = HashMap::new();
    let mut rules: Vec<Rule> = Vec::new();
    for line in makefile.lines() {
        let expand = |text: &str| {
            let value = |found: &Captures| match found.get(1) {
                Some(name) => variables.get(name.as_str()).cloned().unwrap_or_default(),
                None => "$".to_owned(),
            };
            reference.replace_all(text, value).into_owned()
        };
        if let (Some(recipe), Some(rule)) = (line.strip_prefix('\t'), rules.last_mut()) {
            let recipe = expand(recipe.trim_start_matches(['@', '-', '+']));
            rule.commands.extend(shell::split(&recipe, build));
        } else if let Some((name, value)) = line.split_once(" = ") {
            let value = expand(&value.replace("\\#", "#"));
            variables.insert(name, value);
        } else if let Some(found) = heading.captures(line) {
            let input = Some(&found[2]).filter(|it| !it.trim().is_empty());
            let (outputs, inputs) = (vec![path(&found[1])], input.map(path).into_iter().collect());
            rules.push(Rule { outputs, inputs, ..Rule::default() });
        }
    }
    // Rules for `make file.i`, and for taking the build apart.
    rules.retain(|rule| {
        let output = &rule.outputs[0];
        !rule.inputs.iter().any(|it| it.ends_with("cmake_force"))
            && !output.ends_with(".PHONY")
            && !output.to_string_lossy().ends_with(".dir/clean")
    });
    rules
}

/// What a command of a recipe stands for.
fn resolve(invocation: Invocation) -> Result<Vec<Invocation>> {
    match (invocation.tool_of_cmake(), invocation.words.get(3)) {
        (Some("cmake_link_script"), Some(script)) if !script.ends_with("relink.txt") => {
            let script = files::read_text(&invocation.folder.join(script))?;
            Ok(script.lines().flat_map(|line| shell::split(line, &invocation.folder)).collect())
        }
        (Some(tool), _) if tool == "cmake_link_script" || UPKEEP.contains(&tool) => Ok(Vec::new()),
        _ if invocation.words.iter().any(|it| it.ends_with("/cmake_clean_target.cmake")) => {
            Ok(Vec::new())
        }
        _ => Ok(vec![invocation]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recipes_keep_quotes_dollars_and_hashes() {
        let makefile = "DEFINES = -DA=\\\"\\#1\\\"\nx.o: my\\ x.c\n\t@cd \"a b\" && cc $(DEFINES) '$$B'\n\
                        x.i: cmake_force\n\tcc -E x.c\n";
        let rules = rules(makefile, Path::new("/build"));
        let [rule] = rules.as_slice() else { panic!("one rule") };
        assert_eq!(rule.inputs, [Path::new("/build/my x.c")]);
        let expected = Invocation {
            folder: PathBuf::from("/build/a b"),
            words: ["cc", "-DA=\"#1\"", "$B"].map(str::to_owned).into(),
        };
        assert_eq!(rule.commands, [expected]);
    }
}
