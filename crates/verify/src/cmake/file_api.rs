//! Reads targets and scripts from CMake's file API.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::scratch::Folders;

const FOLDER: &str = ".cmake/api/v1";

pub struct Codemodel {
    /// As the project left it, which need not be what was asked for.
    pub build_type: String,
    pub targets: Vec<Target>,
    /// The scripts of the tree that CMake read.
    pub scripts: Vec<PathBuf>,
    /// Those that are neither the project's nor CMake's own.
    pub package_scripts: Vec<PathBuf>,
}

pub struct Target {
    pub name: String,
    /// Such as `EXECUTABLE` or `MODULE_LIBRARY`.
    pub kind: String,
    pub artifacts: Vec<PathBuf>,
    /// The build folder of the directory that it belongs to.
    pub folder: PathBuf,
    /// The script of the tree that makes it, and the line.
    pub made_at: Option<(PathBuf, usize)>,
}

/// Has the next configure write what [`Codemodel::read`] needs.
pub fn ask(build: &Path) -> Result<()> {
    let queries = build.join(FOLDER).join("query");
    files::write(&queries.join("codemodel-v2"), "")?;
    files::write(&queries.join("cmakeFiles-v1"), "")
}

impl Codemodel {
    pub fn read(folders: &Folders) -> Result<Self> {
        let replies = folders.build.join(FOLDER).join("reply");
        let in_tree = |path: &Path| {
            Some(files::absolute(&folders.site.project, path))
                .filter(|path| path.starts_with(&folders.site.tree))
        };
        let inputs: InputsReply = parse(&reply(&replies, "cmakeFiles-v1")?)?;
        let model: ModelReply = parse(&reply(&replies, "codemodel-v2")?)?;
        let configuration = model.configurations.into_iter().next().unwrap_or_default();

        let mut targets = Vec::new();
        for entry in configuration.targets {
            let target: TargetReply = parse(&replies.join(entry.json_file))?;
            let graph = &target.backtrace_graph;
            let node = |index: Option<usize>| graph.nodes.get(index?);
            let made_at = std::iter::successors(node(target.backtrace), |call| node(call.parent))
                .find_map(|call| Some((in_tree(graph.files.get(call.file)?)?, call.line?)));
            let artifacts = target.artifacts.iter();
            targets.push(Target {
                artifacts: artifacts.map(|it| files::absolute(&folders.build, &it.path)).collect(),
                folder: files::absolute(&folders.build, &target.paths.build),
                name: target.name,
                kind: target.r#type,
                made_at,
            });
        }
        Ok(Self {
            package_scripts: (inputs.inputs.iter())
                .filter(|input| !input.is_cmake && in_tree(&input.path).is_none())
                .map(|input| input.path.clone())
                .collect(),
            build_type: configuration.name,
            targets,
            scripts: inputs.inputs.iter().filter_map(|it| in_tree(&it.path)).collect(),
        })
    }

    /// The target that links this file, which may carry a version after the artifact's name.
    pub fn target_of(&self, file: &Path) -> Option<&Target> {
        let making = |path: &Path| {
            let mut targets = self.targets.iter();
            targets.find(|target| target.artifacts.iter().any(|artifact| artifact == path))
        };
        let shorter = |path: &PathBuf| path.extension().map(|_| path.with_extension(""));
        std::iter::successors(Some(file.to_owned()), shorter).find_map(|path| making(&path))
    }
}

/// CMake removes the replies of earlier runs, so there is one of each kind.
fn reply(replies: &Path, kind: &str) -> Result<PathBuf> {
    let entries = fs::read_dir(replies).at(replies)?.flatten();
    entries.map(|entry| entry.path()).find(|path| files::name(path).starts_with(kind)).ok_or_else(
        || Error::Tool {
            tool: "cmake".to_owned(),
            message: format!("its file API gave no {kind}"),
        },
    )
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&files::read_text(path)?).at(path)
}

#[derive(Deserialize)]
struct InputsReply {
    inputs: Vec<Input>,
}

#[derive(Deserialize)]
struct Input {
    path: PathBuf,
    #[serde(default, rename = "isCMake")]
    is_cmake: bool,
}

#[derive(Deserialize)]
struct PathEntry {
    path: PathBuf,
}

#[derive(Deserialize)]
struct ModelReply {
    configurations: Vec<Configuration>,
}

#[derive(Default, Deserialize)]
struct Configuration {
    name: String,
    targets: Vec<TargetEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetEntry {
    json_file: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetReply {
    name: String,
    r#type: String,
    #[serde(default)]
    artifacts: Vec<PathEntry>,
    paths: Paths,
    backtrace: Option<usize>,
    backtrace_graph: BacktraceGraph,
}

#[derive(Deserialize)]
struct Paths {
    build: PathBuf,
}

#[derive(Deserialize)]
struct BacktraceGraph {
    files: Vec<PathBuf>,
    nodes: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    file: usize,
    line: Option<usize>,
    parent: Option<usize>,
}
