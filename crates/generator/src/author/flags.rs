//! nvcc's flags and architectures, in the many ways that people give them.

use super::Author;
use crate::project::{Statement, command};

pub(super) const NVCC_FLAGS: &str = "CUDA_NVCC_FLAGS";

const FLAGS: &[&str] = &[
    "-O2",
    "-O3",
    "--use_fast_math",
    "-lineinfo",
    "--expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "-Xcompiler -fPIC",
    "-Xcompiler -Wall",
    "-Xcompiler=-fopenmp",
    "--compiler-options -fno-strict-aliasing",
    "-Xcompiler -Wextra,-Wno-unused-parameter",
    "-Xptxas -v",
    "--ptxas-options=-v",
    "-maxrregcount=64",
    "--default-stream per-thread",
    "-Xcudafe --diag_suppress=177",
    "-Wno-deprecated-gpu-targets",
    "--fmad=false",
    "-ftz=true",
    "-std=c++14",
    "-std=c++17",
    "-D_FORCE_INLINES",
    "-DBLOCK_SIZE=256",
    "-w",
];

const ARCHITECTURES: &[&str] = &["75", "80", "86", "89", "90"];

impl Author {
    pub(super) fn nvcc_flags(&mut self) -> Vec<String> {
        self.some(3, FLAGS)
    }

    pub(super) fn nvcc_setting(&mut self) -> Vec<Statement> {
        let mut flags = self.nvcc_flags();
        match self.roll(20) {
            0..2 => {
                let flags = self.some(2, &["-g", "-G", "-O0", "-DGPU_CHECKS"]);
                vec![self.append("CUDA_NVCC_FLAGS_DEBUG", flags)]
            }
            2..4 => vec![self.append("CUDA_NVCC_FLAGS_RELEASE", flags)],
            4 => vec![command("set", NVCC_FLAGS).items(flags).into()],
            5 => {
                flags
                    .push(self.pick(&["$<$<CONFIG:Debug>:-G>", "$<$<CONFIG:Release>:-O3>"]).into());
                vec![command("list", format!("APPEND {NVCC_FLAGS}")).items(flags).into()]
            }
            6 => {
                let size = self.cache_value("TILE", "32");
                vec![self.append(NVCC_FLAGS, vec![format!("-DTILE=${{{size}}}")])]
            }
            7 => {
                let default = self.pick(&["", "-lineinfo", "-lineinfo;-ftz=true"]);
                let extra = self.cache_value("EXTRA_GPU_FLAGS", default);
                vec![self.append(NVCC_FLAGS, vec![format!("${{{extra}}}")])]
            }
            8..10 => {
                let own = self.name("GPU_FLAGS");
                let set = command("set", &own).items(flags).making(&own);
                vec![set.into(), self.append(NVCC_FLAGS, vec![format!("${{{own}}}")])]
            }
            10..12 => vec![command(&self.flags_helper(), "").items(flags).into()],
            12 => {
                let body = vec![self.append(NVCC_FLAGS, vec!["-Xcompiler ${flag}".to_owned()])];
                let items = self.some(3, &["-Wall", "-fPIC", "-fno-strict-aliasing", "-pthread"]);
                vec![Statement::Foreach { variable: "flag".to_owned(), items, body }]
            }
            _ => vec![self.append(NVCC_FLAGS, flags)],
        }
    }

    /// Adds flags to a list of nvcc's, which FindCUDA also takes as a string.
    fn append(&mut self, variable: &str, flags: Vec<String>) -> Statement {
        let old = format!("${{{variable}}}");
        let may_be_string = !self.habits.is_separable;
        let command = match self.roll(10) {
            0..3 if may_be_string => {
                command("set", format!("{variable} \"{old} {}\"", flags.join(" ")))
            }
            3 if may_be_string => command("list", format!("APPEND {variable}"))
                .items(flags.iter().map(|flag| format!("\"{flag}\""))),
            4 => command("set", format!("{variable} {old};{}", flags.join(";").replace(' ', ";"))),
            5..7 => command("set", format!("{variable} {old}")).items(flags),
            _ => command("list", format!("APPEND {variable}")).items(flags),
        };
        command.into()
    }

    pub(super) fn architectures(&mut self) -> Vec<Statement> {
        if self.chance(15) {
            return Vec::new();
        }
        let mut statements = self.architecture_flags();
        if self.chance(20) {
            let newest = vec![self.append(NVCC_FLAGS, vec![gencode("90", "compute")])];
            let test =
                self.pick(&["CUDA_VERSION VERSION_GREATER 11.7", "CUDA_VERSION_MAJOR GREATER 11"]);
            let test = if self.chance(40) { self.switch() } else { test.to_owned() };
            statements.push(Statement::when(test, newest));
        }
        statements
    }

    fn architecture_flags(&mut self) -> Vec<Statement> {
        let (several, one) = (self.some(3, ARCHITECTURES), self.pick(ARCHITECTURES));
        match self.roll(10) {
            0..2 => {
                let flag = self.pick(&["-arch=sm_", "-arch sm_", "--gpu-architecture=compute_"]);
                vec![self.append(NVCC_FLAGS, vec![format!("{flag}{one}")])]
            }
            2 => {
                let chosen = self.cache_value("GPU_ARCH", one);
                vec![self.append(NVCC_FLAGS, vec![format!("-arch=sm_${{{chosen}}}")])]
            }
            3..6 => {
                let items = if self.chance(60) {
                    vec![format!("${{{}}}", self.cache_value("GPU_ARCHS", &several.join(";")))]
                } else {
                    several
                };
                let body = vec![self.append(NVCC_FLAGS, vec![gencode("${arch}", "sm")])];
                vec![Statement::Foreach { variable: "arch".to_owned(), items, body }]
            }
            6 => {
                let mut words = self.some(2, &["Turing", "7.5", "8.0", "8.6+PTX"]);
                if self.chance(40) {
                    words = vec![format!("${{{}}}", self.cache_value("GPUS", &words.join(";")))];
                }
                let result = self.name("ARCH_FLAGS");
                let select = command("cuda_select_nvcc_arch_flags", &result).items(words);
                let flags = vec![format!("${{{result}}}")];
                vec![select.making(&result).into(), self.append(NVCC_FLAGS, flags)]
            }
            _ => {
                let mut flags: Vec<_> = several.iter().map(|it| gencode(it, "sm")).collect();
                flags.extend(
                    several.last().filter(|_| self.chance(40)).map(|it| gencode(it, "compute")),
                );
                if self.chance(30) {
                    flags = flags.iter().map(|flag| flag.replace(' ', "=")).collect();
                }
                vec![self.append(NVCC_FLAGS, flags)]
            }
        }
    }

    /// What follows the sources of a call: nothing, or `OPTIONS` and its sections.
    pub(super) fn call_options(&mut self) -> Option<String> {
        if !self.chance(20) {
            return None;
        }
        let sections = self.pick(&["", "", "", " DEBUG -G", " DEBUG -g RELEASE --use_fast_math"]);
        let flags = match self.roll(5) {
            0 => gencode(self.pick(ARCHITECTURES), "sm"),
            _ => self.nvcc_flags().join(" "),
        };
        Some(format!("OPTIONS {flags}{sections}"))
    }
}

fn gencode(architecture: &str, code: &str) -> String {
    format!("-gencode arch=compute_{architecture},code={code}_{architecture}")
}
