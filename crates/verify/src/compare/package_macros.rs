//! Another package's targets may pass macros as compile options, which FindCUDA kept from nvcc.
//! A project cannot hold those back, so they are allowed where they provably change nothing.

use itertools::Itertools;

use super::Context;
use crate::error::{AtPath, Result};
use crate::files;
use crate::meaning::NvccLine;

impl Context<'_> {
    /// Whether a package that the later side loaded spells out `-Dname`.
    pub(super) fn package_passes(&self, name: &str) -> bool {
        let option = format!("-D{name}");
        let mut scripts = self.plans.after.model.package_scripts.iter();
        scripts.any(|script| files::read_text(script).is_ok_and(|text| text.contains(&option)))
    }

    /// Whether each of nvcc's passes, for the host and for every GPU, reads the same without them.
    pub(super) fn preprocesses_alike(&self, line: &NvccLine, macros: &[String]) -> Result<bool> {
        let mut dry_run = self.runner.command(&line.program);
        dry_run.current_dir(&line.folder).args(&line.arguments).arg("--dryrun");
        let steps = dry_run.output().at(&line.program)?.stderr;
        let steps = String::from_utf8_lossy(&steps);
        let passes = steps.lines().filter_map(|step| shlex::split(step.strip_prefix("#$ ")?));
        let passes = passes.filter(|words| words.iter().any(|word| word == "-E")).collect_vec();

        for pass in &passes {
            // Each ends in `-o file`.
            let [program, arguments @ .., _, _] = pass.as_slice() else {
                return Ok(false);
            };
            let text = |without: &[String]| -> Result<Option<Vec<u8>>> {
                let mut command = self.runner.command(program);
                command.current_dir(&line.folder).args(arguments).arg("-P");
                command.args(without.iter().map(|name| format!("-U{name}")));
                let output = command.output().at(program)?;
                Ok(output.status.success().then_some(output.stdout))
            };
            let with = text(&[])?;
            if with.is_none() || with != text(macros)? {
                return Ok(false);
            }
        }
        Ok(!passes.is_empty())
    }
}
