//! Every command that a configured build would run, sorted by what it does.

mod find_cuda;
mod graph;
mod link;
mod makefiles;
mod ninja;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::regex;

use crate::cmake::{Cache, Cmake, Codemodel, Compilers};
use crate::error::Result;
use crate::files;
use crate::meaning::{Format, HostLine, Mode, NvccLine};
use crate::process::Run;
use crate::scratch::Folders;
use crate::shell::Invocation;
use crate::tools::{MAKEFILES, NINJA, unsupported_generator};

pub use graph::{Graph, Rule};
pub use link::{LinkSettings, run_path};

/// Stands where a rule links, among the commands that the project runs before and after that.
pub const THE_LINK: &str = "<link>";

/// One side of one configuration, configured.
pub struct Plan {
    pub folders: Folders,
    pub generator: String,
    pub model: Codemodel,
    pub cache: Cache,
    pub compilers: Compilers,
    pub compiles: Vec<Compile>,
    pub device_links: Vec<DeviceLink>,
    pub links: Vec<Link>,
    /// Its rules keep only the commands that are none of the three kinds above.
    pub graph: Graph,
}

pub struct Compile {
    /// Its place among the rules of the graph.
    pub rule: usize,
    pub source: PathBuf,
    pub output: PathBuf,
    pub line: Line,
}

pub enum Line {
    Host(HostLine),
    Nvcc(Box<NvccCompile>),
}

pub struct NvccCompile {
    pub line: NvccLine,
    pub format: Format,
    /// The command that FindCUDA would run if it did not take an empty build type for Debug.
    pub without_debug: Option<NvccLine>,
    /// The host compile that turns the output of `nvcc -cuda` into an object.
    pub second_stage: Option<HostLine>,
}

pub struct DeviceLink {
    pub rule: usize,
    pub output: PathBuf,
    pub line: NvccLine,
}

/// Makes an executable or a library.
pub struct Link {
    pub rule: usize,
    pub output: PathBuf,
    pub inputs: Vec<PathBuf>,
    /// `None` for a static library.
    pub line: Option<HostLine>,
}

impl Compile {
    pub fn nvcc(&self) -> Option<&NvccCompile> {
        match &self.line {
            Line::Host(_) => None,
            Line::Nvcc(nvcc) => Some(nvcc),
        }
    }

    pub fn format(&self) -> Format {
        self.nvcc().map_or(Format::Object, |nvcc| nvcc.format)
    }
}

impl Graph {
    pub fn read(build: &Path) -> Result<Self> {
        match Cache::read(build).get("CMAKE_GENERATOR").unwrap_or_default() {
            NINJA => ninja::read(build),
            MAKEFILES => makefiles::read(build),
            other => Err(unsupported_generator(other)),
        }
    }
}

impl Plan {
    /// Gives the run of the tool that cannot read what was generated, if there is one.
    pub fn read(cmake: &Cmake) -> Result<std::result::Result<Self, Run>> {
        let build = &cmake.folders.build;
        let cache = Cache::read(build);
        let generator = cache.get("CMAKE_GENERATOR").unwrap_or_default().to_owned();
        if generator == NINJA {
            let mut ninja =
                cmake.runner.command(cache.get("CMAKE_MAKE_PROGRAM").unwrap_or("ninja"));
            let run = cmake
                .runner
                .run(ninja.current_dir(build).args(["-t", "targets"]), cmake.log("read"))?;
            if !run.succeeded() {
                return Ok(Err(run));
            }
        }
        let mut plan = Self {
            folders: cmake.folders.clone(),
            generator,
            model: Codemodel::read(&cmake.folders)?,
            cache,
            compilers: Compilers::read(build),
            compiles: Vec::new(),
            device_links: Vec::new(),
            links: Vec::new(),
            graph: Graph::read(build)?,
        };
        let mut scripts = Vec::new();
        for rule in 0..plan.graph.rules.len() {
            for invocation in std::mem::take(&mut plan.graph.rules[rule].commands) {
                if find_cuda::runs_script(&invocation) {
                    scripts.push((rule, invocation));
                } else {
                    plan.add(rule, invocation);
                }
            }
        }
        let (rules, scripts): (Vec<_>, Vec<_>) = scripts.into_iter().unzip();
        let recorded = match find_cuda::record(cmake, &scripts)? {
            Ok(recorded) => recorded,
            Err(run) => return Ok(Err(run)),
        };
        for (rule, recorded) in rules.into_iter().zip(recorded) {
            let without_debug = recorded.without_debug.as_ref().map(NvccLine::parse);
            plan.add_nvcc(rule, recorded.invocation, without_debug.as_ref());
        }
        plan.join_stages();
        Ok(Ok(plan))
    }

    fn add(&mut self, rule: usize, mut invocation: Invocation) {
        let host_compiler =
            regex!(r"(^|-)(g?cc|[cg]\+\+|clang(\+\+)?|mpi(cc|cxx|c\+\+))(-[\d.]+)?$");
        let archiver = regex!(r"(^|-)ar(-[\d.]+)?$");

        let name = |word: &str| files::name(Path::new(word)).to_owned();
        let compiler = invocation.words.iter().position(|word| {
            name(word) == "nvcc"
                || self.compilers.is_driver(word)
                || !word.starts_with('-') && host_compiler.is_match(&name(word))
        });
        let has_output = |start: usize| invocation.words[start..].iter().any(|word| word == "-o");
        match compiler {
            Some(start) if start == 0 || has_output(start) => {
                // What comes before it is a launcher, such as ccache.
                invocation.words.drain(..start);
                let program = &invocation.words[0];
                if name(program) == "nvcc"
                    || self.compilers.get("CUDA", "COMPILER") == Some(program)
                {
                    self.add_nvcc(rule, invocation, None);
                } else {
                    self.add_host(rule, invocation);
                }
            }
            _ if invocation.words.first().is_some_and(|it| archiver.is_match(&name(it))) => {
                self.add_archive(rule, invocation);
            }
            _ => self.keep(rule, invocation),
        }
    }

    fn keep(&mut self, rule: usize, invocation: Invocation) {
        // CMake's own way to hand a `DEPFILE` to Ninja.
        if invocation.tool_of_cmake() != Some("cmake_transform_depfile") {
            self.graph.rules[rule].commands.push(invocation);
        }
    }

    fn add_link(&mut self, link: Link) {
        let folder = self.folders.build.clone();
        self.keep(link.rule, Invocation { folder, words: vec![THE_LINK.to_owned()] });
        self.links.push(link);
    }

    fn add_nvcc(&mut self, rule: usize, invocation: Invocation, without_debug: Option<&NvccLine>) {
        let line = NvccLine::parse(&invocation);
        match (line.mode(), line.output()) {
            (Mode::Compile(format), output) if !line.inputs.is_empty() => {
                for source in &line.inputs {
                    let default = line.folder.join(files::name(source));
                    let default = default.with_extension(format.extension());
                    self.compiles.push(Compile {
                        rule,
                        source: source.clone(),
                        output: output.clone().unwrap_or(default),
                        line: Line::Nvcc(Box::new(NvccCompile {
                            line: line.clone(),
                            format,
                            without_debug: without_debug.cloned(),
                            second_stage: None,
                        })),
                    });
                }
            }
            (Mode::DeviceLink, Some(output)) => {
                self.device_links.push(DeviceLink { rule, output, line });
            }
            (Mode::Dependencies, _) => {}
            _ => self.keep(rule, invocation),
        }
    }

    fn add_host(&mut self, rule: usize, invocation: Invocation) {
        let line = HostLine::parse(&invocation);
        let inputs = line.inputs();
        match (line.output(), inputs.as_slice()) {
            _ if line.has("-E") || line.has("-S") => self.keep(rule, invocation),
            (Some(output), [source]) if line.has("-c") => self.compiles.push(Compile {
                rule,
                source: source.clone(),
                output,
                line: Line::Host(line),
            }),
            (Some(output), _) if !line.has("-c") => {
                self.add_link(Link { rule, output, inputs, line: Some(line) });
            }
            _ => self.keep(rule, invocation),
        }
    }

    /// A long list of objects takes several calls of `ar`.
    fn add_archive(&mut self, rule: usize, invocation: Invocation) {
        let path = |word| files::absolute(&invocation.folder, word);
        let (output, inputs) = match invocation.words.as_slice() {
            [_, operation, output, inputs @ ..] if operation.contains(['q', 'r']) => {
                (path(output), inputs.iter().map(path).collect())
            }
            _ => return self.keep(rule, invocation),
        };
        match self.links.iter_mut().find(|link| link.output == output) {
            Some(archive) => archive.inputs.extend(inputs),
            None => self.add_link(Link { rule, output, inputs, line: None }),
        }
    }

    /// Makes one compile of `nvcc -cuda` and the host compile of what it writes.
    fn join_stages(&mut self) {
        let (first_stages, mut rest): (Vec<_>, Vec<_>) = std::mem::take(&mut self.compiles)
            .into_iter()
            .partition(|compile| compile.format() == Format::HostCode);
        for first in first_stages {
            let mut joined = false;
            for second in rest.iter_mut().filter(|second| second.source == first.output) {
                let (Some(nvcc), Line::Host(host)) = (first.nvcc(), &second.line) else {
                    continue;
                };
                second.line = Line::Nvcc(Box::new(NvccCompile {
                    line: nvcc.line.clone(),
                    format: Format::Object,
                    without_debug: None,
                    second_stage: Some(host.clone()),
                }));
                second.source.clone_from(&first.source);
                second.rule = first.rule;
                joined = true;
            }
            if !joined {
                rest.push(first);
            }
        }
        self.compiles = rest;
    }

    /// The commands that neither compile nor link.
    pub fn others(&self) -> impl Iterator<Item = &Invocation> {
        self.graph.rules.iter().flat_map(|rule| &rule.commands)
    }

    /// Whether the build itself will make this folder.
    pub fn makes_something_in(&self, folder: &Path) -> bool {
        self.graph.rules.iter().flat_map(|rule| &rule.outputs).any(|file| file.starts_with(folder))
    }

    pub fn is_ninja(&self) -> bool {
        self.generator == NINJA
    }

    pub fn nvcc_compiles(&self) -> impl Iterator<Item = &Compile> {
        self.compiles.iter().filter(|compile| compile.nvcc().is_some())
    }

    pub fn made_objects(&self) -> impl Iterator<Item = &Path> {
        let compiled = self.compiles.iter().map(|compile| compile.output.as_path());
        compiled.chain(self.device_links.iter().map(|link| link.output.as_path()))
    }

    /// For each file, the links that take it.
    pub fn consumers(&self) -> HashMap<&Path, Vec<&Link>> {
        let mut consumers: HashMap<&Path, Vec<&Link>> = HashMap::new();
        for link in &self.links {
            for input in &link.inputs {
                consumers.entry(input).or_default().push(link);
            }
        }
        consumers
    }

    pub fn target_name(&self, link: &Link) -> String {
        let target = self.model.target_of(&link.output);
        target.map_or_else(|| self.folders.label(&link.output), |it| it.name.clone())
    }
}
