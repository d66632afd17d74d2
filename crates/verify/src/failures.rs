//! Picks out of a log why a step failed.

use std::path::PathBuf;

use itertools::Itertools;
use regex::{Regex, regex};

use crate::process::{Ending, Run};
use crate::report::{Failure, Side, Step};
use crate::scratch::Folders;

/// How many lines stand in for errors where none is recognised.
const TAIL_LINES: usize = 6;

/// How lines begin that are no part of the error before them.
const OTHER_OUTPUT: [&str; 4] = ["-- ", "CMake ", "Not searching for unused", "Put cmake in trace"];

/// An error of a compiler, linker or shell. The group is its message without its place.
fn error_pattern() -> &'static Regex {
    regex!(
        r"(?x)
        (?: \berror | \bfatal ) (?: \ \#[\w-]+ )? \ * : \ + (.+)
        | ( undefined\ reference\ to .+ | multiple\ definition\ of\ \S+ | cannot\ find\ -l\S+ )
        | ( \S+:\ (?:command\ )?not\ found$ | No\ rule\ to\ make\ target\ \S+ )"
    )
}

pub fn failure(side: Side, step: Step, run: &Run, folders: &Folders) -> Failure {
    let output = folders.neutral(&run.output).replace("<source>/", "");
    let mut errors = match step {
        Step::Configure | Step::Install => cmake_errors(&output),
        Step::Consume => [cmake_errors(&output), compiler_errors(&output)].concat(),
        _ => compiler_errors(&output),
    };
    if errors.is_empty() {
        errors = output.lines().tail(TAIL_LINES).map(str::to_owned).collect();
    }
    Failure {
        side,
        step,
        timed_out: run.ending == Ending::TimedOut,
        errors,
        log: run.log.clone(),
        cure: None,
    }
}

/// One of CMake's errors.
pub struct CmakeError {
    /// Such as ` at CMakeLists.txt:3 (find_package):`.
    heading: String,
    /// On one line.
    pub message: String,
    /// The script and line of the command, then those of each call that led to it.
    pub places: Vec<(PathBuf, usize)>,
}

impl CmakeError {
    pub fn all_in(output: &str) -> Vec<Self> {
        let place = regex!(r"^(?: at|  ) ?(\S.*):(\d+) \(\w+\):?$");
        let blocks = output.split("CMake Error").skip(1).map(|block| {
            let mut lines = block.lines();
            let heading = lines.next().unwrap_or_default();
            let mut rest =
                lines.take_while(|line| !OTHER_OUTPUT.iter().any(|it| line.starts_with(it)));
            let body = rest.by_ref().take_while(|line| !line.starts_with("Call Stack"));
            // An error without a place has its text on the first line.
            let (heading, start) =
                heading.strip_prefix(": ").map_or((heading, ""), |text| (":", text));
            let message = [start].into_iter().chain(body).flat_map(str::split_whitespace).join(" ");
            let places = [heading].into_iter().chain(rest).filter_map(|line| place.captures(line));
            let places = places.filter_map(|it| Some((PathBuf::from(&it[1]), it[2].parse().ok()?)));
            Self { heading: heading.to_owned(), message, places: places.collect() }
        });
        blocks.collect()
    }

    /// Whole, since CMake puts the remedy last.
    pub fn text(&self) -> String {
        format!("CMake Error{} {}", self.heading, self.message).trim_end().to_owned()
    }
}

fn cmake_errors(output: &str) -> Vec<String> {
    CmakeError::all_in(output).iter().map(CmakeError::text).unique().collect()
}

fn compiler_errors(output: &str) -> Vec<String> {
    // This one only repeats that the linker failed.
    let lines = output.lines().filter(|line| !line.contains("ld returned"));
    let errors = lines.filter(|line| error_pattern().is_match(line));
    errors.map(|line| line.trim().to_owned()).unique().collect()
}

/// Whether two builds have an error in common.
///
/// The later one may show more, since FindCUDA's failure also holds back its target's host sources.
pub fn same_cause(before: &Failure, after: &Failure) -> bool {
    let known = causes(before);
    before.errors == after.errors || causes(after).iter().any(|cause| known.contains(cause))
}

fn causes(failure: &Failure) -> Vec<&str> {
    let errors = failure.errors.iter().filter_map(|line| error_pattern().captures(line));
    let messages = errors.filter_map(|error| Some(error.iter().skip(1).flatten().next()?.as_str()));
    // nvcc words this by whether the architecture came from `-arch` or from `-gencode`.
    let is_architecture = |message: &str| {
        ["gpu architecture", "gpu-architecture", "gpu-code"].iter().any(|it| message.contains(it))
    };
    messages.map(|it| if is_architecture(it) { "unknown architecture" } else { it }).collect()
}
