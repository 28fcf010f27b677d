//! What the two CPU engines share.

mod launch;
pub(crate) mod memory;
#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
pub(crate) mod pool;
pub(crate) mod product;
mod queue;
#[cfg(test)]
pub(crate) mod sample;
#[cfg(test)]
mod tests;

pub(crate) use launch::{Argument, Delay, Launch};
pub(crate) use queue::{Queue, Stop};
