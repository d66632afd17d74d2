//! The commands and variables of FindCUDA, each with its modern form.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// The source file property that sends a file to nvcc whatever its extension.
pub const SOURCE_FORMAT_PROPERTY: &str = "CUDA_SOURCE_PROPERTY_FORMAT";
/// Follows a target's name in the variable that lists its relocatable objects.
pub const SEPARABLE_OBJECTS_SUFFIX: &str = "_SEPARABLE_COMPILATION_OBJECTS";

/// Which module gives a name its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Module {
    #[default]
    Stock,
    /// A project's own module that defines `WRAP_CUDA`.
    HomeGrown,
    Both,
}

impl Module {
    pub fn covers(self, loaded: Self) -> bool {
        self == loaded || self == Self::Both
    }
}

/// What a command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Library,
    Executable,
    Compile,
    CompilePtx,
    CompileCubin,
    CompileFatbin,
    WrapSources,
    WrapCuda,
    IncludeDirectories,
    LinkCublas,
    LinkCufft,
    CleanTarget,
    SelectArchitectures,
    DetectGpus,
    NameDeviceLink,
    DeviceLink,
    FindLibrary,
    Other,
}

impl Role {
    pub fn makes_target(self) -> bool {
        matches!(self, Self::Library | Self::Executable)
    }

    /// The argument that names the variable for the generated files.
    pub fn result_position(self) -> Option<usize> {
        match self {
            Self::Compile | Self::CompilePtx | Self::CompileCubin | Self::CompileFatbin => Some(0),
            Self::WrapSources => Some(2),
            _ => None,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub role: Role,
    pub modern: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub default: Option<String>,
    pub modern: String,
    pub why: Option<String>,
    #[serde(default)]
    pub module: Module,
    #[serde(default)]
    pub inert: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Output {
    pub modern: String,
    pub why: Option<String>,
    #[serde(default)]
    pub module: Module,
    #[serde(default)]
    pub cached: bool,
    #[serde(default)]
    pub steers: bool,
    /// The module seldom finds it, so projects that use it look for it themselves.
    #[serde(default)]
    pub own_lookup: bool,
    pub variable: Option<String>,
    pub libraries: Option<Vec<String>>,
    pub value: Option<String>,
}

/// The module's own variables. `data/inventory.toml` explains each field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Private {
    pub set_by_load: Vec<String>,
    pub set_by_cross_load: Vec<String>,
    pub set_by_commands: Vec<String>,
    pub obeyed: BTreeMap<String, Vec<Role>>,
    local: Vec<String>,
}

/// What the module brought with it from CMake's other modules.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Borrowed {
    pub variables: Vec<String>,
    pub target: String,
    /// Each with the module that defines it.
    pub commands: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inventory {
    circumstances: Vec<String>,
    private: Private,
    borrowed: Borrowed,
    shared: BTreeMap<String, String>,
    commands: BTreeMap<String, Command>,
    inputs: BTreeMap<String, Input>,
    outputs: BTreeMap<String, Output>,
}

static INVENTORY: LazyLock<Inventory> =
    LazyLock::new(|| crate::table(include_str!("data/inventory.toml")));

/// Commands by lower-case name.
pub fn commands() -> &'static BTreeMap<String, Command> {
    &INVENTORY.commands
}

pub fn inputs() -> &'static BTreeMap<String, Input> {
    &INVENTORY.inputs
}

pub fn outputs() -> &'static BTreeMap<String, Output> {
    &INVENTORY.outputs
}

pub fn private() -> &'static Private {
    &INVENTORY.private
}

pub fn borrowed() -> &'static Borrowed {
    &INVENTORY.borrowed
}

/// Whether any part of the inventory has an entry for a variable.
pub fn has_variable(name: &str) -> bool {
    let Inventory { circumstances, private, shared, inputs, outputs, .. } = &*INVENTORY;
    let Private { set_by_load, set_by_cross_load, set_by_commands, local, .. } = private;
    let lists = [circumstances, set_by_load, set_by_cross_load, set_by_commands, local];
    let keys = shared.keys().chain(inputs.keys()).chain(outputs.keys());
    keys.chain(lists.into_iter().flatten()).any(|known| known == name)
}
