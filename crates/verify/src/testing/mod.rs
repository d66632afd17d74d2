//! Runs a build's tests, and tries its installation as a user would.

mod consumer;

use std::collections::BTreeMap;
use std::sync::Mutex;

use regex::regex;

use crate::cmake::Cmake;
use crate::error::Result;
use crate::process::{Ending, Run};

pub use consumer::{Installation, exports_targets};

pub const PASSED: &str = "Passed";

/// Each test's result by its name, or the run if it did not end in time.
pub fn ctest(cmake: &Cmake) -> Result<std::result::Result<BTreeMap<String, String>, Run>> {
    // Projects are verified side by side, but tests may want the whole GPU or a fixed port.
    static TESTING: Mutex<()> = Mutex::new(());
    let _alone = TESTING.lock();
    let mut command = cmake.runner.command(&cmake.tools.ctest);
    command.current_dir(&cmake.folders.build).arg("--output-on-failure");
    let run = cmake.runner.run(&mut command, cmake.log("test"))?;
    Ok(match run.ending {
        Ending::TimedOut => Err(run),
        _ => Ok(results(&run.output)),
    })
}

fn results(output: &str) -> BTreeMap<String, String> {
    let result_pattern =
        regex!(r"(?m)^ *\d+/\d+ Test +#\d+: (.+?) \.*(?:\*\*\*|   )(.+?) +[\d.]+ sec$");
    let results = result_pattern.captures_iter(output);
    results.map(|it| (it[1].to_owned(), it[2].trim().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_each_kind_of_result() {
        let output = " 1/10 Test  #1: adds up ..........   Passed    0.01 sec\n\
                      \x202/10 Test  #2: crashes ..........***Exception: SegFault  0.20 sec\n\
                      10/10 Test #10: gone .............***Not Run   0.00 sec\n";
        let results: Vec<_> = super::results(output).into_iter().collect();
        let expected =
            [("adds up", "Passed"), ("crashes", "Exception: SegFault"), ("gone", "Not Run")];
        assert_eq!(results, expected.map(|(name, result)| (name.to_owned(), result.to_owned())));
    }
}
