//! Observers of the interpreter.

pub(crate) mod check;
pub(crate) mod profile;
