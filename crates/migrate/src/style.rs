//! How much of FindCUDA's behaviour a migration carries over.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// Keeps the build, and the ways in which builders steered FindCUDA.
    Compatible,
    /// Keeps the build. Builders use CMake's names.
    #[default]
    Plain,
    /// Takes CMake's own behaviour in place of FindCUDA's accidents.
    Modern,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    pub style: Style,
    /// Whether to try no cleaner forms, which depend on all of a project and not on one file of it.
    pub stays_literal: bool,
}

/// A habit of FindCUDA's that the modern style does not keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accident {
    /// Which of a build type's flags reach nvcc.
    BuildTypeFlags,
    Dialect,
    Linker,
    GpuSelection,
    Policy,
}
