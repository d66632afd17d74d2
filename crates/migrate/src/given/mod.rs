//! What the old project gave FindCUDA, and what FindCUDA gave nvcc. Nothing here edits.

pub(crate) mod arguments;
pub(crate) mod expressions;
pub(crate) mod flags;
pub(crate) mod gpus;
pub(crate) mod host_flags;
pub(crate) mod macros;
pub(crate) mod settings;
pub(crate) mod usage;
