//! The C++ flags that FindCUDA handed to nvcc's host compiler.

use cumigrate_model::Value;

use super::flags::sections;
use crate::facts::{Call, Facts};

pub(crate) const CXX_FLAGS: &str = "CMAKE_CXX_FLAGS";

pub(crate) fn variable(config: Option<&str>) -> String {
    config.map_or_else(|| CXX_FLAGS.to_owned(), |config| format!("{CXX_FLAGS}_{config}"))
}

/// The C++ flags at a call, for all build types.
pub(crate) fn host_values_of(facts: &Facts, call: &Call) -> Vec<Value> {
    sections(facts).map(|config| facts.value_at(&variable(config), call.step)).collect()
}
