//! Where CUDA is enabled and the toolkit found, and with which CMake.

pub(crate) mod borrowed;
pub(crate) mod host_compiler;
pub(crate) mod language;
pub(crate) mod loads;
pub(crate) mod minimum;
pub(crate) mod old_policies;
pub(crate) mod policies;
pub(crate) mod toolkit_search;
