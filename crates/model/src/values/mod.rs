//! Values and conditions, which hold one another: text stands under conditions, and a condition
//! asks about text.

pub(crate) mod condition;
pub(crate) mod shared;
pub(crate) mod value;
pub(crate) mod views;
