//! The machine code that a card would run for a launch.
//!
//! It starts from the optimised IR that the CUDA writer gets, so it has that code's widths, checks
//! and hoisting. This module adds only what NVIDIA's compiler does after that: `unroll` inlines and
//! unrolls with the help of `rewrite`, `select` chooses and fuses instructions, `accesses` forms addresses and merges loads,
//! and `control` turns short branches into predicates.

mod accesses;
mod control;
mod cost;
mod linear;
mod rewrite;
mod routines;
mod select;
mod steering;
mod unroll;
mod uses;

use std::sync::Arc;

pub(super) use control::faults;
pub(super) use cost::{Class, Cost, of_statement};
pub(super) use routines::{flops_of_routine, is_approximated};

use crate::backend::cuda::indexing_regions;
use crate::ir::analysis::Counter;
use crate::ir::{Kernel, Reg, RegionId, SiteId, Space};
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
    /// For each region, whether it is a buffer that, for all the compiler knows, a store to any other
    /// may change.
    pub may_alias: Vec<bool>,
    /// Some statement is a [`Role::Check`].
    pub has_checks: bool,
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
    /// For a loop that is unrolled in part, and whose length is known only when it starts.
    pub remainder: Option<Remainder>,
}

/// The iterations that do not fill a group come first, one at a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Remainder {
    pub counter: Counter,
    pub group: u8,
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
    /// A multiple of every count.
    pub const LONGEST: u8 = 16;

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
    /// A branch that only leads to a fault. No access moves across it.
    Check,
}

impl Machine {
    /// `optimised` is a variant for a GPU. This recurses as deep as it nests.
    pub fn of(optimised: &Arc<Kernel>) -> Arc<Self> {
        #[derive(PartialEq)]
        struct Key;
        cache::get(optimised, Key, || {
            let kernel = unroll::unrolled(optimised);
            let may_alias = unrestricted(optimised, &kernel);
            let code = select::select(&kernel, &may_alias);
            let has_checks = code.iter().any(|code| code.role == Role::Check);
            Arc::new(Self { steering: Steering::of(&kernel), kernel, code, may_alias, has_checks })
        })
    }
}

/// For each region of `unrolled`, whether the CUDA writer makes it a pointer without `__restrict__`.
fn unrestricted(optimised: &Kernel, unrolled: &Kernel) -> Vec<bool> {
    let param = |region: &RegionId| match optimised.region(*region).space {
        Space::Global { param, .. } => Some(param),
        _ => None,
    };
    let indexing: Vec<usize> = indexing_regions(optimised).iter().filter_map(param).collect();
    let is_plain = |space: &Space| matches!(space, Space::Global { param, writable } if *writable || indexing.contains(param));
    unrolled.regions.iter().map(|region| is_plain(&region.space)).collect()
}
