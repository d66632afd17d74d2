//! What only some projects do, each in a few lines.

use super::flags::NVCC_FLAGS;
use super::{Author, Kind};
use crate::project::{Command, Statement, StockFile, command};

impl Author {
    /// The call that makes a target, now and then with settings for it alone.
    pub(super) fn around_call(&mut self, mut call: Command) -> Vec<Statement> {
        let is_cuda = call.name.starts_with("cuda_");
        match self.roll(25) {
            0 | 1 => {
                let saved = self.name("SAVED_FLAGS");
                let save = command("set", format!("{saved} ${{{NVCC_FLAGS}}}")).making(&saved);
                let restore = command("set", format!("{NVCC_FLAGS} ${{{saved}}}"));
                [vec![save.into()], self.nvcc_setting(), vec![call.into(), restore.into()]].concat()
            }
            2..8 if self.habits.is_separable => {
                let set = |to| command("set", format!("CUDA_SEPARABLE_COMPILATION {to}")).into();
                vec![set("OFF"), call.into(), set("ON")]
            }
            8 if is_cuda => {
                let source = self.host_source(Kind::Static, true);
                let for_nvcc = command("set_source_files_properties", &source)
                    .tail("PROPERTIES CUDA_SOURCE_PROPERTY_FORMAT OBJ");
                call.items.insert(0, source);
                vec![for_nvcc.into(), call.into()]
            }
            9 => {
                let (objects, source) =
                    (self.name("objects"), self.host_source(Kind::Static, false));
                let library = command("add_library", format!("{objects} OBJECT {source}"));
                let movable = format!("TARGET {objects} PROPERTY POSITION_INDEPENDENT_CODE ON");
                call.items.insert(0, format!("$<TARGET_OBJECTS:{objects}>"));
                let library = library.making(&objects);
                vec![library.into(), command("set_property", movable).into(), call.into()]
            }
            _ => vec![call.into()],
        }
    }

    /// Now and then, something more for a target that has been made.
    pub(super) fn after_call(&mut self, target: &str, kind: Kind) -> Vec<Statement> {
        let append = |property: &str, value: &str| {
            command("set_property", format!("TARGET {target} APPEND PROPERTY {property} {value}"))
        };
        let commands = match self.roll(25) {
            0 | 1 if kind == Kind::Program => vec![
                command("enable_testing", ""),
                command("add_test", format!("NAME runs_{target} COMMAND {target}")),
            ],
            2 => vec![append("COMPILE_DEFINITIONS", "APPENDED=1")],
            3 => vec![append("COMPILE_OPTIONS", "-Wshadow")],
            4 => {
                let source = self.host_source(Kind::Static, false);
                vec![command("target_sources", format!("{target} PRIVATE {source}"))]
            }
            5 => {
                let step = self.name("generate");
                let touch = format!("{step} COMMAND ${{CMAKE_COMMAND}} -E touch {step}.h");
                vec![
                    command("add_custom_target", touch).making(&step),
                    command("add_dependencies", format!("{target} {step}")),
                ]
            }
            6 if kind != Kind::Static => {
                let flags = format!("{target} PROPERTIES LINK_FLAGS -Wl,--as-needed");
                vec![command("set_target_properties", flags)]
            }
            _ => Vec::new(),
        };
        commands.into_iter().map(Statement::from).collect()
    }

    pub(super) fn rare_setting(&mut self) -> Vec<Statement> {
        let commands = match self.roll(9) {
            0 => {
                let flag = self.pick(&["-O3", "--use_fast_math", "-lineinfo"]);
                vec![command("list", format!("REMOVE_ITEM {NVCC_FLAGS} {flag}"))]
            }
            1 => {
                let release = "CMAKE_CXX_FLAGS_RELEASE";
                let swap = self.pick(&["\"-O3\" \"-O2\"", "\"-DNDEBUG\" \"\""]);
                vec![command("string", format!("REPLACE {swap} {release} \"${{{release}}}\""))]
            }
            2 => vec![command("remove_definitions", "-DUSE_GPU")],
            3 => vec![command("add_definitions", "-DTOOLKIT_MAJOR=${CUDA_VERSION_MAJOR}")],
            4 => vec![command("link_directories", "${CUDA_TOOLKIT_ROOT_DIR}/lib64")],
            5 => vec![command("link_libraries", self.pick(&["m", "${CUDA_LIBRARIES}"]))],
            6 => self.configured_header(),
            7 => vec![command("message", format!("STATUS \"nvcc gets ${{{NVCC_FLAGS}}}\""))],
            _ => {
                let (files, source) = (self.name("PTX_FILES"), self.kernel(Kind::Static));
                let goal = format!("{} ALL DEPENDS ${{{files}}}", self.name("ptx"));
                vec![
                    command("cuda_compile_ptx", format!("{files} {source}")).making(&files),
                    command("add_custom_target", goal),
                ]
            }
        };
        commands.into_iter().map(Statement::from).collect()
    }

    fn configured_header(&mut self) -> Vec<Command> {
        let name = self.name("config");
        let text =
            self.pick(&["#cmakedefine CUDA_FOUND\n", "#define TOOLKIT \"@CUDA_VERSION@\"\n"]);
        self.stock.push(StockFile { path: format!("{name}.h.in"), text: text.to_owned() });
        vec![
            command("configure_file", format!("{name}.h.in tuning.h")),
            command("include_directories", "${CMAKE_CURRENT_BINARY_DIR}"),
        ]
    }

    /// A call of a new helper that takes its sources and nvcc's options after keywords.
    pub(super) fn call_with_keywords(
        &mut self,
        target: &str,
        kind: Kind,
        sources: Vec<String>,
    ) -> Command {
        let name = self.name("add_gpu_target");
        let parse = command("cmake_parse_arguments", "ARG \"\" \"\" \"SOURCES;FLAGS\" ${ARGN}");
        let call =
            kind.command("cuda_", "${name}").items(["${ARG_SOURCES}", "OPTIONS ${ARG_FLAGS}"]);
        self.define(false, &name, "name", vec![parse.making("ARG_SOURCES").into(), call.into()]);
        let flags = self.chance(70).then(|| format!("FLAGS {}", self.nvcc_flags().join(" ")));
        command(&name, format!("{target} SOURCES")).items(sources.into_iter().chain(flags))
    }
}
