//! What the users of an installed package need.

pub(crate) mod exports;
pub(crate) mod templates;
