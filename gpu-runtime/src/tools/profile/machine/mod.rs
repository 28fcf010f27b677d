//! The machine code that a card would run for a launch.
//!
//! It starts from the optimised IR that the CUDA writer gets, so it has that code's widths, checks
//! and hoisting. This module adds only what NVIDIA's compiler does after that: `unroll` inlines and
//! unrolls, `select` chooses and fuses instructions, `accesses` forms addresses and merges loads,
//! and `control` turns short branches into predicates.

mod accesses;
mod control;
mod cost;
mod linear;
mod routines;
mod select;
mod steering;
mod unroll;
mod uses;

use std::sync::Arc;

pub(super) use control::faults;
pub(super) use cost::{Class, Cost, of_statement};
pub(super) use routines::{flops_of_routine, is_approximated};

use crate::ir::{Kernel, Reg, SiteId};
use crate::launch::cache;
use steering::Steering;

/// The position of a statement in a walk through the kernel.
pub(super) type Id = usize;

#[derive(Debug)]
pub(super) struct Machine {
    /// In SSA form.
    pub kernel: Kernel,
    /// For each statement.
    pub code: Vec<Code>,
    pub steering: Steering,
}

/// The instructions of one statement.
#[derive(Clone, Copy, Debug)]
pub(super) struct Code {
    pub site: SiteId,
    pub kind: Kind,
    pub cost: Cost,
    pub rate: Rate,
    pub role: Role,
    /// The statement after this one and those that it holds.
    pub after: Id,
    /// For an `If`, the first statement of its second arm.
    pub otherwise: Id,
    /// For an access that serves its neighbours too, the bytes that each lane then moves.
    pub widened: Option<u8>,
}

/// What tells the statements of one place in the source apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Read,
    Write,
    Other,
}

/// In which iterations of its innermost loop a statement issues its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rate {
    /// The loop is unrolled, and one copy of the statement serves this many iterations.
    Every(u8),
    /// It has left the loop.
    Once,
}

impl Rate {
    pub const ALWAYS: Self = Self::Every(1);

    pub fn is_due(self, iteration: u64) -> bool {
        match self {
            Self::Every(count) => count == 1 || iteration.is_multiple_of(count.into()),
            Self::Once => iteration == 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It has its cost. If that is nothing, its result is ready as soon as its operands are.
    Plain,
    /// An access without an instruction: its value, if it loads one, comes with this register's.
    Repeats(Option<Reg>),
    /// A store that has left its loop. The load of this register gets its value.
    Feeds(Reg),
    /// An `If` or a `Block` without branches. A warp issues all of it, whichever lanes take part.
    Predicated,
    /// It is or holds a branch, so no instruction moves across it.
    Boundary,
    /// An `If` that only leads to a fault. It is a boundary too.
    Check,
}

impl Machine {
    /// `optimised` is a variant for a GPU. This recurses as deep as it nests.
    pub fn of(optimised: &Arc<Kernel>) -> Arc<Self> {
        #[derive(PartialEq)]
        struct Key;
        cache::get(optimised, Key, || {
            let kernel = unroll::unrolled(optimised);
            let code = select::select(&kernel);
            Arc::new(Self { steering: Steering::of(&kernel), kernel, code })
        })
    }
}
