//! The intermediate form of `gpu-runtime`, and the optimiser that all its engines share.
//!
//! This is no stable interface: depend on `gpu-runtime`.
//!
//! [`pipeline::prepare`] turns what the lowering emits into the program as it was written, which the
//! interpreter and its tools run. [`pipeline::optimise`] makes that fast for a [`Target`], given what
//! is [assumed](Assumptions) of the launch.

pub mod analysis;
mod assumptions;
mod ir;
pub mod passes;
pub mod pipeline;
#[cfg(feature = "testing")]
pub mod random;
mod verify;

pub use assumptions::{Assumption, Assumptions, Input};
pub use ir::*;
pub use pipeline::Target;
pub use verify::{Form, verify};
