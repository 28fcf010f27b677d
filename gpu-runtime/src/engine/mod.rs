//! The two CPU engines, and what they share.

mod budget;
mod fault;
pub(crate) mod interpreter;
mod launch;
pub(crate) mod memory;
pub(crate) mod native;
mod output;
pub(crate) mod pool;
mod queue;
#[cfg(test)]
mod tests;

pub(crate) use budget::Limit;
pub(crate) use fault::{Fault, Scene};
pub(crate) use launch::{Argument, Delay, Launch, Window};
pub(crate) use output::Output;
pub(crate) use queue::{Queue, Stop};
