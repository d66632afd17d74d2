//! What a migration tells its reviewers.

pub(crate) mod explanations;
pub(crate) mod overview;
pub(crate) mod unkept;
