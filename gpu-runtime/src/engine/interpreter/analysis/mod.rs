//! What scheduling needs to know about a program before it runs.

mod divergence;
mod lockstep;
mod slice;
mod waiting;

pub(super) use lockstep::{obstacle, pairs};
pub(super) use slice::LoopState;
pub(super) use waiting::{order_matters, spins, waits};
