//! The outline of a project: its start, how it finds CUDA, its folders, and its package.

use super::{Author, Kind};
use crate::project::{Statement, StockFile, command};

const MOST_FOLDER_DEPTH: u32 = 2;

impl Author {
    pub(super) fn top_script(&mut self) -> Vec<Statement> {
        let minimum = self.pick(&["2.8.12", "3.5", "3.8", "3.10", "3.12", "3.16", "3.18", "3.22"]);
        let languages = self.pick(&["", " C CXX", " CXX", " CXX", " LANGUAGES CXX"]);
        let start = vec![
            command("cmake_minimum_required", format!("VERSION {minimum}")).essential().into(),
            command("project", format!("demo{languages}")).essential().into(),
        ];
        let early = self.host_settings();
        let mut setup = self.module_settings();
        setup.extend(self.architectures());
        setup.extend(self.settings(3));
        let mut targets = self.folder(0);
        targets.extend(self.package());

        let mut helpers = std::mem::take(&mut self.helpers);
        if !helpers.is_empty() && self.chance(40) {
            helpers = vec![Statement::Include { name: "Helpers".to_owned(), body: helpers }];
        }
        let cuda = self.with_cuda(setup, targets);
        [start, std::mem::take(&mut self.declarations), early, helpers, cuda].concat()
    }

    /// Finds CUDA for the statements, which set it up and use it.
    fn with_cuda(&mut self, setup: Vec<Statement>, targets: Vec<Statement>) -> Vec<Statement> {
        let find = |how: &str| {
            vec![command("find_package", format!("CUDA {how}").trim_end()).essential().into()]
        };
        let required = find(self.pick(&["REQUIRED", "REQUIRED", "9.0 REQUIRED", "QUIET REQUIRED"]));
        let optional = find(self.pick(&["", "QUIET", "10.0"]));
        let unless_found = |then| vec![Statement::when("NOT CUDA_FOUND", then)];
        let mut if_else_on_cpu = |test: &str, then| {
            let (name, source) = (self.name("on_cpu"), self.host_source(Kind::Program, false));
            let fallback = command("add_executable", name).items([source]).into();
            let otherwise = if self.chance(50) { vec![fallback] } else { Vec::new() };
            Statement::If { test: test.to_owned(), then, otherwise }
        };
        let if_found = if_else_on_cpu("CUDA_FOUND", [&setup[..], &targets].concat());
        let if_wanted = if_else_on_cpu("USE_CUDA", [&required[..], &setup, &targets].concat());
        match self.roll(20) {
            0..3 => [optional, vec![if_found]].concat(),
            3..5 => {
                let option = format!("USE_CUDA \"Use the GPU\" {}", self.pick(&["ON", "OFF"]));
                vec![command("option", option).into(), if_wanted]
            }
            5 => {
                let stop = command("message", "FATAL_ERROR \"CUDA is needed\"").into();
                [optional, unless_found(vec![stop]), setup, targets].concat()
            }
            6 => {
                let skip = command("message", "STATUS \"Skipping the GPU code\"").into();
                let leave = vec![skip, command("return", "").into()];
                [optional, unless_found(leave), setup, targets].concat()
            }
            7..10 => {
                let body = [required, setup].concat();
                [vec![Statement::Include { name: "Gpu".to_owned(), body }], targets].concat()
            }
            _ => [required, setup, targets].concat(),
        }
    }

    /// Targets and folders, with settings between them and after them.
    fn folder(&mut self, depth: u32) -> Vec<Statement> {
        let mut statements = Vec::new();
        let parts = if depth == 0 { 1 + self.roll(3) } else { 1 + self.roll(2) };
        for part in 0..parts {
            let is_guarded = part > 0 && self.guard.is_none() && self.chance(25);
            if is_guarded {
                self.guard = Some(self.switch());
            }
            let body = match self.roll(10) {
                0..3 if depth < MOST_FOLDER_DEPTH => vec![self.subdirectory(depth + 1)],
                3 => vec![self.programs_in_a_loop()],
                _ => self.target(part + 1 == parts),
            };
            match self.guard.take_if(|_| is_guarded) {
                Some(test) => statements.push(Statement::when(test, body)),
                None => statements.extend(body),
            }
            if self.chance(if part + 1 == parts { 8 } else { 30 }) {
                statements.extend(self.setting());
            }
        }
        statements
    }

    fn subdirectory(&mut self, depth: u32) -> Statement {
        let mut body = Vec::new();
        if self.chance(15) {
            body.push(command("find_package", "CUDA REQUIRED").into());
        }
        body.extend(self.settings(2));
        body.extend(self.folder(depth));
        Statement::Subdirectory { name: self.name("part"), body }
    }

    /// An export with no target in it is an error.
    fn package(&mut self) -> Vec<Statement> {
        if !self.habits.exports || self.libraries.iter().all(|library| library.guard.is_some()) {
            return Vec::new();
        }
        let destination = "DESTINATION lib/cmake/demo";
        let export = |file: &str| {
            let arguments = format!("EXPORT demo_targets NAMESPACE demo:: FILE {file}");
            command("install", arguments).tail(destination).into()
        };
        if self.chance(25) {
            return vec![export("demoConfig.cmake")];
        }
        let template = format!("{}.cmake.in", self.name("config"));
        let find = self.pick(&[
            "",
            "find_package(CUDA REQUIRED)\n",
            "include(CMakeFindDependencyMacro)\nfind_dependency(CUDA)\n",
        ]);
        let text = format!("{find}include(\"${{CMAKE_CURRENT_LIST_DIR}}/demoTargets.cmake\")\n");
        self.stock.push(StockFile { path: template.clone(), text });
        let configure = command("configure_file", format!("{template} demoConfig.cmake @ONLY"));
        vec![
            export("demoTargets.cmake"),
            configure.making("demoConfig").into(),
            command("install", "FILES ${CMAKE_CURRENT_BINARY_DIR}/demoConfig.cmake")
                .tail(destination)
                .into(),
        ]
    }
}
