//! Compares two builds of a project. The only crate that runs programs.
