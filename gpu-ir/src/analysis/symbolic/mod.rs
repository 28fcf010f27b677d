//! Proofs about what one thread does.
//!
//! [`Execution`] runs statements on [`Terms`] instead of numbers, and collects what must hold for a
//! thread to get where it is. [`Prover`] shows that some claims cannot hold together.

mod execution;
mod inequalities;
mod memory;
mod operations;
mod prover;
mod terms;

pub(super) use execution::{Execution, Iteration, Variable};
pub(super) use prover::Prover;
pub(super) use terms::{Node, Term, Terms};

use crate::ir::Reg;

/// What a launch fixes for all of its threads.
#[derive(Clone, Debug)]
pub struct LaunchValues {
    pub grid: [usize; 3],
    pub block: [usize; 3],
    /// The bits of the parameters' registers.
    pub params: Vec<(Reg, u64)>,
}
