//! FindCUDA hides each nvcc command in a generated script. This runs those scripts with
//! `execute_process` replaced by a recorder, which yields the exact words and compiles nothing.

use itertools::Itertools;

use crate::cmake::Cmake;
use crate::error::{Error, Result};
use crate::files;
use crate::process::Run;
use crate::scripts::literal;
use crate::shell::Invocation;

const RECORDER: &str = include_str!("record_nvcc.cmake");
const SCRIPT_SEPARATOR: char = '\u{1d}';
const COMMAND_SEPARATOR: char = '\u{1e}';
const WORD_SEPARATOR: char = '\u{1f}';

/// No project has flags for a build type of this name.
const NO_BUILD_TYPE: &str = "build_configuration=CumigrateNone";

pub struct Recorded {
    pub invocation: Invocation,
    /// For an empty build type, which FindCUDA takes for Debug: the command without that.
    pub without_debug: Option<Invocation>,
}

pub fn runs_script(invocation: &Invocation) -> bool {
    let has = |start: &str| invocation.words.iter().any(|word| word.starts_with(start));
    has("-P") && has("generated_file:STRING=")
}

/// Gives the run instead if a script fails, as it then would in a build.
pub fn record(
    cmake: &Cmake,
    scripts: &[Invocation],
) -> Result<std::result::Result<Vec<Recorded>, Run>> {
    if scripts.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let has_no_type =
        |script: &Invocation| script.words.iter().any(|word| word == "build_configuration:STRING=");
    let mut driver = RECORDER.to_owned();
    for script in scripts {
        driver += &call(script, None);
        if has_no_type(script) {
            driver += &call(script, Some(NO_BUILD_TYPE));
        }
    }
    let path = cmake.folders.build.join("CMakeFiles/cumigrate/record.cmake");
    let recording = path.with_extension("txt");
    files::write(&path, driver)?;
    files::write(&recording, "")?;
    let mut command = cmake.command();
    command.current_dir(path.with_file_name("")).arg("-P").arg(&path);
    let run = cmake.runner.run(&mut command, cmake.log("record"))?;
    if !run.succeeded() {
        return Ok(Err(run));
    }

    let recording = files::read_text(&recording)?;
    let mut sections = recording.split(SCRIPT_SEPARATOR);
    let mut next = |script: &Invocation| {
        let words = compile_command(sections.next()?)?;
        let folder = script.folder.clone();
        Some(Invocation { folder, words })
    };
    let recorded = scripts.iter().map(|script| {
        let invocation = next(script).ok_or_else(|| Error::Tool {
            tool: script.words.last().cloned().unwrap_or_default(),
            message: "this script of FindCUDA does not run nvcc".to_owned(),
        })?;
        let without_debug = has_no_type(script).then(|| next(script)).flatten();
        Ok(Recorded { invocation, without_debug })
    });
    recorded.try_collect().map(Ok)
}

/// The first command that writes a file and is neither CMake's nor the scan for dependencies.
fn compile_command(section: &str) -> Option<Vec<String>> {
    let commands = section.split_terminator(COMMAND_SEPARATOR);
    commands
        .map(|command| command.split_terminator(WORD_SEPARATOR).collect::<Vec<_>>())
        .find(|words| words.contains(&"-o") && !words.contains(&"-M"))
        .map(|words| words.into_iter().map(str::to_owned).collect())
}

/// CMake code that does what `cmake -D name=value ... -P script` would.
fn call(script: &Invocation, last_setting: Option<&str>) -> String {
    let after = |option: &'static str| {
        let pairs = script.words.windows(2);
        pairs.filter(move |pair| pair[0] == option).map(|pair| pair[1].as_str())
    };
    let settings = after("-D").chain(last_setting).filter_map(|it| it.split_once('='));
    let sets = settings.chain([("verbose", "OFF")]).map(|(name, value)| {
        let name = name.split(':').next().unwrap_or(name);
        format!("  set({} {})\n", literal(name), literal(value))
    });
    let includes = after("-P").map(|file| {
        let file = files::absolute(&script.folder, file);
        format!("  include({})\n", literal(&file.to_string_lossy()))
    });
    let body = sets.chain(includes).join("");
    format!(
        "function(_cumigrate_run)\n{body}endfunction()\n_cumigrate_run()\n_cumigrate_end_script()\n"
    )
}
