//! The Markdown of hovers: a rule's prose, and what nvcc gets for a target.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cumigrate_build::{Caveat, Compile, Description, Line, Original, Setting, describe};
use cumigrate_rules::Rule;
use cumigrate_workspace::disk::Repository;
use cumigrate_workspace::observations::{Observations, Observing};
use cumigrate_workspace::text::list;
use itertools::Itertools;

use crate::findings::Project;
use crate::givers::{self, Givers};
use crate::snapshot::Snapshot;

const MOST_CAVEATS: usize = 5;
const MOST_COMMANDS: usize = 12;
const LONGEST_COMMAND: usize = 120;
const PREMISE: &str = "Read from the scripts without running CMake, for GCC and a builder who passes \
    no flags. What has no line comes from CMake, FindCUDA or a line that could not be told.";

pub fn prose(rule: &Rule) -> String {
    let Rule { name, summary, why, fix, before, after, .. } = rule;
    let fixes = fix.iter().flat_map(|fix| fix.lines()).map(|line| format!("- {line}")).join("\n");
    let fixes = if fixes.is_empty() { fixes } else { format!("Fix:\n{fixes}\n\n") };
    let code = format!("Before:\n```cmake\n{before}```\n\nAfter:\n```cmake\n{after}```");
    format!("**{name}**: {summary}\n\n{why}\n{fixes}{code}")
}

/// The projects as they were walked for one snapshot, by entry.
#[derive(Default)]
pub struct Walks {
    for_build: BTreeMap<PathBuf, Original>,
    /// Those for which the model of the build has given up, as the linter walks them.
    plain: BTreeMap<PathBuf, cumigrate_model::Project>,
}

impl Walks {
    /// One text for each target that the argument at this byte of the project's script names.
    pub fn targets(
        &mut self,
        snapshot: &Snapshot,
        project: &Project,
        offset: usize,
    ) -> Vec<String> {
        let Project { entry, top, script, .. } = project;
        let disk = Repository { top: top.clone(), unsaved: snapshot.unsaved.clone() };
        let unobserved = Observations::default();
        let tree = Observing::new(&disk, &unobserved);
        let walked = self.for_build.entry(entry.clone());
        let walked = walked.or_insert_with(|| Original::walk(&tree, entry, &[]));
        let limit = match describe(walked, script, offset) {
            Ok(all) => return all.iter().map(|it| target(it, snapshot)).collect(),
            Err(limit) => limit,
        };
        let plain = self.plain.entry(entry.clone());
        let plain = plain.or_insert_with(|| cumigrate_model::Project::load(&tree, entry));
        let excuse = format!("The project is too intricate to work out what nvcc gets: {limit}.");
        let all = givers::at(plain, script, offset);
        if all.is_empty() && plain.limit_passed.is_some() {
            return vec![excuse];
        }
        all.iter().map(|it| commands(it, &excuse, snapshot)).collect()
    }
}

fn commands(Givers { target, groups }: &Givers, excuse: &str, snapshot: &Snapshot) -> String {
    let row = |(text, line): &(String, Line)| {
        let cut = text.char_indices().nth(LONGEST_COMMAND).map(|it| format!("{}…", &text[..it.0]));
        format!("- {} — {}", code(cut.as_ref().unwrap_or(text)), link(line, snapshot))
    };
    let groups = groups.iter().map(|(heading, all)| {
        // The last are the nearest to the target, and override the others.
        let (earlier, last) = all.split_at(all.len().saturating_sub(MOST_COMMANDS));
        let earlier = (!earlier.is_empty()).then(|| format!("- {} earlier", earlier.len()));
        format!("{heading}:\n{}", earlier.into_iter().chain(last.iter().map(row)).join("\n"))
    });
    format!(
        "**Where nvcc's settings for {} may come from**\n\n{excuse} These commands are shown as \
         they are written, and some run only in certain configurations.\n\n{}",
        code(target),
        { groups }.join("\n\n")
    )
}

fn target(Description { target, compiles, caveats }: &Description, snapshot: &Snapshot) -> String {
    let name = code(target);
    let mut parts = if compiles.is_empty() {
        vec![format!("No source of {name} is seen to reach nvcc.")]
    } else {
        let each = compiles.iter().map(|it| compile(it, snapshot));
        std::iter::once(format!("**What nvcc gets for {name}**")).chain(each).collect()
    };
    if !caveats.is_empty() {
        let caveat = |Caveat { what, line }: &Caveat| {
            format!(
                "- {what}{}",
                line.iter().map(|it| format!(": {}", link(it, snapshot))).join("")
            )
        };
        let more = caveats.len().checked_sub(MOST_CAVEATS).filter(|&more| more > 0);
        let lines = caveats.iter().take(MOST_CAVEATS).map(caveat);
        let mut lines = lines.chain(more.map(|more| format!("- and {more} more")));
        parts.push(format!("This may be incomplete:\n{}", lines.join("\n")));
    }
    parts.extend((!compiles.is_empty()).then(|| PREMISE.to_owned()));
    parts.join("\n\n")
}

fn compile(compile: &Compile, snapshot: &Snapshot) -> String {
    let sources = list(compile.sources.iter().map(|it| code(it)).collect());
    let by = if compile.by_findcuda { ", through FindCUDA" } else { "" };
    let condition = compile.condition.iter().map(|it| format!(", {it}")).join("");
    let sections = compile.settings.chunk_by(|one, next| one.heading == next.heading).map(|all| {
        // Such as the code and the PTX of one architecture.
        let alike = all.chunk_by(|one, next| {
            (&one.condition, &one.lines, one.is_known)
                == (&next.condition, &next.lines, next.is_known)
        });
        let rows = alike.map(|it| row(it, snapshot)).collect_vec();
        match rows.as_slice() {
            [only] => format!("- {}: {only}", all[0].heading),
            _ => format!("- {}:\n  - {}", all[0].heading, rows.join("\n  - ")),
        }
    });
    format!("For {sources}{by}{condition}:\n{}", { sections }.join("\n"))
}

fn row(alike: &[Setting], snapshot: &Snapshot) -> String {
    let Setting { is_known, condition, lines, .. } = &alike[0];
    let value =
        |it: &Setting| it.value.as_deref().map_or_else(|| "nvcc's default".to_owned(), code);
    let parts = [
        Some(alike.iter().map(value).unique().join(" ")),
        (!is_known).then(|| "(only a configure knows)".to_owned()),
        condition.clone(),
        (!lines.is_empty())
            .then(|| format!("— {}", list(lines.iter().map(|it| link(it, snapshot)).collect()))),
    ];
    parts.into_iter().flatten().join(" ")
}

fn link(Line { path, number }: &Line, snapshot: &Snapshot) -> String {
    let address = snapshot.uri(path).as_str().replace('(', "%28").replace(')', "%29");
    format!("[{}]({address}#L{number})", code(&format!("{}:{number}", snapshot.show(path))))
}

/// The user's text stays text, whatever backticks it has.
fn code(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text.replace(['\r', '\n'], " "))
}
