//! What scheduling needs to know about a program before it runs.

mod detours;
mod divergence;
mod lockstep;
mod loops;
mod order;
mod steering;
mod tiles;

pub(crate) use lockstep::Obstacle;
pub(super) use lockstep::{obstacle, pairs};
pub(super) use loops::{LoopState, spins};
pub(super) use order::order_matters;
pub(crate) use steering::Steering;
