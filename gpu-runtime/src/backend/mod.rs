//! The three engines. None imports another.

pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod interpreter;
pub(crate) mod native;
