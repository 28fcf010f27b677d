//! Observers of the interpreter.

pub(crate) mod check;
pub(crate) mod debug;
pub(crate) mod profile;
