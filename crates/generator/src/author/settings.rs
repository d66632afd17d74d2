//! What a folder sets for all its targets.

use super::Author;
use crate::project::{Statement, command};

const HOST_FLAGS: &[&str] = &[
    "-Wall",
    "-Wextra",
    "-O2",
    "-fPIC",
    "-fopenmp",
    "-pthread",
    "-ffast-math",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
    "-Werror=return-type",
    "-DHOST_FLAG=1",
];

const DEFINITIONS: &[&str] =
    &["USE_GPU", "REAL=float", "LEVEL=2", "_USE_MATH_DEFINES", "LABEL=\"demo\"", "NO_EXCEPTIONS"];

impl Author {
    /// Up to `most` settings of any kind.
    pub(super) fn settings(&mut self, most: u32) -> Vec<Statement> {
        (0..self.roll(most + 1)).flat_map(|_| self.setting()).collect()
    }

    pub(super) fn setting(&mut self) -> Vec<Statement> {
        match self.roll(12) {
            0..5 => self.perhaps_under_test(Self::nvcc_setting),
            5..7 => self.perhaps_under_test(Self::host_flags),
            7 => self.perhaps_under_test(Self::directory_definitions),
            8..10 => self.directory_includes(),
            _ => self.rare_setting(),
        }
    }

    /// What a project sets before it looks for CUDA.
    pub(super) fn host_settings(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        if self.chance(20) {
            let set = self.pick(&["", " CACHE STRING \"The build type\" FORCE"]);
            let set = command("set", format!("CMAKE_BUILD_TYPE Release{set}"));
            statements.push(Statement::when("NOT CMAKE_BUILD_TYPE", vec![set.into()]));
        }
        let dialect = self.pick(&[
            "CMAKE_CXX_STANDARD 11",
            "CMAKE_CXX_STANDARD 14",
            "CMAKE_CXX_STANDARD 17",
            "CMAKE_CXX_FLAGS \"${CMAKE_CXX_FLAGS} -std=c++11\"",
            "CMAKE_CXX_FLAGS \"${CMAKE_CXX_FLAGS} -std=c++17\"",
        ]);
        for (percent, name, arguments) in [
            (50, "set", dialect),
            (12, "set", "CMAKE_POSITION_INDEPENDENT_CODE ON"),
            (10, "set", "CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin"),
            (6, "option", "BUILD_SHARED_LIBS \"Build shared libraries\" ON"),
        ] {
            statements.extend(self.chance(percent).then(|| command(name, arguments).into()));
        }
        if self.chance(40) {
            statements.extend(self.host_flags());
        }
        statements
    }

    /// FindCUDA's own switches, which stand right after the find.
    pub(super) fn module_settings(&mut self) -> Vec<Statement> {
        let settings = [
            (self.habits.links_with_keywords, "CUDA_LINK_LIBRARIES_KEYWORD PUBLIC"),
            (self.habits.is_separable, "CUDA_SEPARABLE_COMPILATION ON"),
            (self.chance(20), "CUDA_PROPAGATE_HOST_FLAGS OFF"),
            (self.chance(8), "CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER}"),
            (self.chance(5), "CUDA_VERBOSE_BUILD ON"),
            (self.chance(5), "CUDA_ATTACH_VS_BUILD_RULE_TO_CUDA_FILE OFF"),
        ];
        let chosen = settings.into_iter().filter(|(is_chosen, _)| *is_chosen);
        let mut statements: Vec<_> = chosen.map(|(_, it)| command("set", it).into()).collect();
        if self.chance(15) {
            let text = "STATUS \"CUDA ${CUDA_VERSION} in ${CUDA_TOOLKIT_ROOT_DIR}\"";
            statements.push(command("message", text).into());
        }
        if self.chance(8) {
            let choice = "CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE BOOL \"The static runtime\"";
            self.declarations.push(command("set", choice).into());
        }
        statements
    }

    fn host_flags(&mut self) -> Vec<Statement> {
        let (flags, suffix) = (self.some(3, HOST_FLAGS), self.pick(&["_RELEASE", "_DEBUG"]));
        let line = flags.join(" ");
        let append = |name: &str| command("set", format!("{name} \"${{{name}}} {line}\""));
        let command = match self.roll(10) {
            0..4 => append("CMAKE_CXX_FLAGS"),
            4 => append(&format!("CMAKE_CXX_FLAGS{suffix}")),
            5 => command("set", format!("CMAKE_CXX_FLAGS{suffix} \"{line}\"")),
            6 => command("string", format!("APPEND CMAKE_CXX_FLAGS \" {line}\"")),
            7 => command("add_definitions", "").items(flags),
            _ => command("add_compile_options", "").items(self.compile_options()),
        };
        vec![command.into()]
    }

    pub(super) fn compile_options(&mut self) -> Vec<String> {
        let mut options = self.some(2, HOST_FLAGS);
        if self.chance(30) {
            let test = self.pick(&["CONFIG:Debug", "COMPILE_LANGUAGE:CXX", "CXX_COMPILER_ID:GNU"]);
            options[0] = format!("$<$<{test}>:{}>", options[0]);
        }
        options
    }

    pub(super) fn definitions(&mut self) -> Vec<String> {
        let mut definitions = self.some(2, DEFINITIONS);
        match self.roll(10) {
            0 => definitions.push("$<$<CONFIG:Debug>:WITH_CHECKS>".to_owned()),
            1 => definitions.push(format!("$<$<BOOL:${{{}}}>:WITH_SWITCH>", self.switch())),
            2 => definitions.push(format!("DEPTH=${{{}}}", self.cache_value("DEPTH", "4"))),
            _ => {}
        }
        definitions
    }

    fn directory_definitions(&mut self) -> Vec<Statement> {
        let command = if self.chance(25) {
            command("add_compile_definitions", "").items(self.definitions())
        } else {
            let definitions = self.some(2, DEFINITIONS);
            command("add_definitions", "").items(definitions.iter().map(|it| format!("-D{it}")))
        };
        vec![command.into()]
    }

    fn directory_includes(&mut self) -> Vec<Statement> {
        let folder = self.include_folder();
        let absolute = format!("${{CMAKE_CURRENT_SOURCE_DIR}}/{folder}");
        let how = self.pick(&["", "", "", "SYSTEM", "BEFORE"]);
        let command = match self.roll(10) {
            0..3 => command("include_directories", how).items(["${CUDA_INCLUDE_DIRS}"]),
            3 => command("include_directories", how).items([&folder, "${CUDA_INCLUDE_DIRS}"]),
            4..6 => command("cuda_include_directories", "").items([absolute]),
            _ => command("include_directories", how).items([self.pick(&[folder, absolute])]),
        };
        vec![command.into()]
    }
}
