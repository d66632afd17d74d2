//! What refuses a migration: before it is planned, and once its result is known.

pub(crate) mod comparison;
pub(crate) mod hazards;
pub(crate) mod obstacles;
pub(crate) mod recheck;
pub(crate) mod unseen;
