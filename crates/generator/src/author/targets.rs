//! Programs and libraries, with their settings and links.

use super::{Author, Kind, Library};
use crate::project::{Command, Statement, command};

impl Kind {
    fn keyword(self) -> &'static str {
        match self {
            Self::Program | Self::Library => "",
            Self::Static => " STATIC",
            Self::Shared => " SHARED",
            Self::Interface => " INTERFACE",
        }
    }

    pub(super) fn command(self, prefix: &str, name: &str) -> Command {
        let what = if self == Self::Program { "executable" } else { "library" };
        command(&format!("{prefix}add_{what}"), format!("{name}{}", self.keyword()))
    }

    /// A shared library cannot take code that is not position independent.
    fn may_link(self, library: Self) -> bool {
        matches!(self, Self::Program | Self::Static)
            || matches!(library, Self::Shared | Self::Interface)
            || (self, library) == (Self::Library, Self::Library)
    }
}

impl Author {
    /// A target with all that belongs to it. The last of a folder is mostly a program.
    pub(super) fn target(&mut self, is_last: bool) -> Vec<Statement> {
        let kind = if self.chance(if is_last { 60 } else { 15 }) {
            Kind::Program
        } else {
            self.pick(&[Kind::Static, Kind::Static, Kind::Shared, Kind::Library])
        };
        let mut statements = if self.chance(12) { self.interface_library() } else { Vec::new() };
        let name = self.name(if kind == Kind::Program { "app" } else { "core" });
        let call = match self.roll(20) {
            0..4 if self.libraries.iter().any(|it| it.kind != Kind::Interface) => {
                kind.command("", &name).items([self.host_source(kind, false)])
            }
            4..6 if !self.habits.is_separable => {
                self.target_of_objects(&name, kind, &mut statements)
            }
            6..10 => {
                let sources = self.sources(kind, &mut statements);
                command(&self.target_helper(kind), &name).items(sources)
            }
            10 => {
                let sources = self.sources(kind, &mut statements);
                self.call_with_keywords(&name, kind, sources)
            }
            _ => {
                let sources = self.sources(kind, &mut statements);
                self.cuda_target(&name, kind, sources)
            }
        };
        let needs_runtime = call.items.iter().any(|item| item.contains("OBJECTS"));
        statements.extend(self.around_call(call.making(&name)));
        if needs_runtime {
            statements.push(self.link(&name, vec!["${CUDA_LIBRARIES}".to_owned()]));
        }
        statements.extend(self.target_settings(&name, kind));
        statements.extend(self.after_call(&name, kind));
        statements.extend(self.links(&name, kind));
        statements.extend(self.publish(name, kind));
        statements
    }

    pub(super) fn cuda_target(&mut self, name: &str, kind: Kind, sources: Vec<String>) -> Command {
        kind.command("cuda_", name).items(sources.into_iter().chain(self.call_options()))
    }

    /// The arguments that name a target's sources. What they need is added to `statements`.
    fn sources(&mut self, kind: Kind, statements: &mut Vec<Statement>) -> Vec<String> {
        let mut files = if self.chance(45) {
            vec![self.host_source(kind, true), self.kernel(Kind::Static)]
        } else {
            vec![self.kernel(kind)]
        };
        files.extend(self.chance(15).then(|| self.header()));
        let variable = self.name("SOURCES");
        match self.roll(10) {
            0..2 => {
                statements.push(command("set", &variable).items(files).making(&variable).into());
                if self.chance(40) {
                    let more = command("list", format!("APPEND {variable}"));
                    let more = more.items([self.kernel(Kind::Static)]);
                    statements.push(Statement::when(self.switch(), vec![more.into()]));
                }
                vec![format!("${{{variable}}}")]
            }
            2 => {
                let folder = self.name("kernels");
                self.kernel_at(format!("{folder}/found.cu"), Kind::Static);
                let glob = command("file", format!("GLOB {variable} {folder}/*.cu"));
                statements.push(glob.making(&variable).into());
                [files, vec![format!("${{{variable}}}")]].concat()
            }
            _ => files,
        }
    }

    fn target_of_objects(
        &mut self,
        name: &str,
        kind: Kind,
        statements: &mut Vec<Statement>,
    ) -> Command {
        let objects = self.name("OBJECTS");
        let mut arguments = vec![self.kernel(Kind::Static)];
        if matches!(kind, Kind::Shared | Kind::Library) {
            arguments.push("SHARED".to_owned());
        }
        arguments.extend(self.call_options());
        let compile = if self.chance(25) {
            command("cuda_wrap_srcs", format!("{name} OBJ {objects}"))
        } else {
            command("cuda_compile", &objects)
        };
        statements.push(compile.items(arguments).making(&objects).into());
        kind.command("", name).items([self.host_source(kind, false), format!("${{{objects}}}")])
    }

    fn interface_library(&mut self) -> Vec<Statement> {
        let name = self.name("common");
        let mut statements = vec![Kind::Interface.command("", &name).making(&name).into()];
        for _ in 0..=self.roll(2) {
            statements.push(self.usage_requirement(&name, "INTERFACE"));
        }
        statements.extend(self.publish(name, Kind::Interface));
        statements
    }

    pub(super) fn target_settings(&mut self, target: &str, kind: Kind) -> Vec<Statement> {
        let scopes: &[_] =
            if kind == Kind::Program { &["PRIVATE"] } else { &["PRIVATE", "PUBLIC"] };
        let setting = |author: &mut Self| {
            let scope = author.pick(scopes);
            vec![match author.roll(10) {
                0 => {
                    let property = author.pick(&[
                        "POSITION_INDEPENDENT_CODE ON",
                        "CXX_STANDARD 14",
                        "DEBUG_POSTFIX d",
                        "COMPILE_FLAGS -Wshadow",
                        "COMPILE_DEFINITIONS FROM_PROPERTY",
                        "CXX_VISIBILITY_PRESET hidden",
                    ]);
                    command("set_target_properties", format!("{target} PROPERTIES {property}"))
                        .into()
                }
                _ => author.usage_requirement(target, scope),
            }]
        };
        (0..self.pick(&[0, 0, 1, 1, 2])).flat_map(|_| self.perhaps_under_test(setting)).collect()
    }

    fn usage_requirement(&mut self, target: &str, scope: &str) -> Statement {
        let (name, items) = match self.roll(10) {
            0..4 => ("target_compile_definitions", self.definitions()),
            4..6 => ("target_compile_options", self.compile_options()),
            6 => (
                "target_compile_features",
                self.some(1, &["cxx_std_11", "cxx_std_14", "cxx_std_17"]),
            ),
            _ => {
                let mut folder = format!("${{CMAKE_CURRENT_SOURCE_DIR}}/{}", self.include_folder());
                if self.habits.exports || self.chance(20) {
                    folder = format!("$<BUILD_INTERFACE:{folder}>");
                }
                let toolkit = self.chance(25).then(|| "${CUDA_INCLUDE_DIRS}".to_owned());
                ("target_include_directories", [folder].into_iter().chain(toolkit).collect())
            }
        };
        command(name, format!("{target} {scope}")).items(items).into()
    }

    /// Links libraries that were made before, and others.
    pub(super) fn links(&mut self, target: &str, kind: Kind) -> Vec<Statement> {
        let (mut items, mut statements) = (Vec::new(), Vec::new());
        for Library { name, kind: its_kind, guard } in self.libraries.clone() {
            if !kind.may_link(its_kind) || !self.chance(60) {
                continue;
            }
            match guard.filter(|guard| Some(guard) != self.guard.as_ref()) {
                None => items.push(name),
                Some(guard) => {
                    let test = if self.chance(30) { format!("TARGET {name}") } else { guard };
                    statements.push(Statement::when(test, vec![self.link(target, vec![name])]));
                }
            }
        }
        if self.chance(35) {
            let others =
                ["${CUDA_LIBRARIES}", "${CUDA_curand_LIBRARY}", "m", "$<$<CONFIG:Debug>:dl>"];
            items.extend(self.some(2, &others));
        }
        if !items.is_empty() {
            statements.insert(0, self.link(target, items));
        }
        statements
    }

    fn link(&mut self, target: &str, items: Vec<String>) -> Statement {
        let keyword =
            if self.habits.links_with_keywords { self.pick(&[" PRIVATE", " PUBLIC"]) } else { "" };
        command("target_link_libraries", format!("{target}{keyword}")).items(items).into()
    }

    /// Lets later targets link a library, and installs some targets.
    fn publish(&mut self, name: String, kind: Kind) -> Option<Statement> {
        let install = command("install", format!("TARGETS {name}"));
        if kind == Kind::Program {
            return self.chance(15).then(|| install.tail("DESTINATION bin").into());
        }
        self.libraries.push(Library { name, kind, guard: self.guard.clone() });
        self.habits.exports.then(|| install.tail("EXPORT demo_targets DESTINATION lib").into())
    }
}
