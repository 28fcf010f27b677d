//! The passes. None changes what a thread computes, or which fault it meets with which values.
//!
//! Each takes time in proportion to the kernel's length times its depth. [`pipeline`](crate::pipeline)
//! puts them in order.

mod best_so_far;
mod coalesce;
mod common_loads;
mod compact;
mod dead;
mod decide;
mod displace;
mod divide;
mod enter_ssa;
mod fits;
mod flatten;
mod hoist;
mod induction;
mod invariants;
mod lanes;
mod late_exits;
mod leave_ssa;
mod narrow;
mod number;
mod parameters;
mod promote;
mod renaming;
mod resolve;
mod rotate;
mod selections;
mod simplify;
mod sink;
mod small_arrays;
mod specialise;
mod unroll;
mod widen;

pub use best_so_far::carry_best_values;
pub use coalesce::coalesce;
pub use common_loads::hoist_common_loads;
pub use compact::compact;
pub use dead::{Loads, remove_dead};
pub use decide::decide;
pub use displace::displace;
pub use divide::{Divisor, multiply_by_reciprocals};
pub use enter_ssa::enter_ssa;
pub use fits::note_fits;
pub use flatten::flatten;
pub use hoist::hoist_checks;
pub use induction::normalise_inductions;
pub use invariants::hoist_invariants;
pub use lanes::{drop_unread_shuffles, tabulate_lanes};
pub use late_exits::drop_late_exits;
pub use leave_ssa::leave_ssa;
pub use narrow::narrow;
pub use number::number_values;
pub use parameters::load_parameters;
pub use promote::promote;
pub use resolve::{Ambiguous, resolve};
pub use rotate::rotate;
pub use selections::resolve_selections;
pub use simplify::{Branches, simplify};
pub use sink::sink_stores;
pub use small_arrays::mark_loops_over_small_arrays;
pub use specialise::specialise;
pub use unroll::{MOST_STATEMENTS, TooLong, trip_count, unroll};
pub use widen::widen;

use crate::ir::{Inst, Stmt};

/// What it costs to keep a value across a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barriers {
    /// Nothing more than anywhere else, as on a GPU.
    KeepRegisters,
    /// A store and a load in each thread, as on a CPU. So no pass makes a value cross one.
    Spill,
}

/// Whether no thread runs off the end of a body in SSA form.
pub(crate) fn diverges(body: &[Inst]) -> bool {
    body.last().is_some_and(|last| match &last.stmt {
        Stmt::Break(..) | Stmt::Return | Stmt::Fault { .. } | Stmt::Loop { .. } => true,
        Stmt::If { then, otherwise, .. } => diverges(then) && diverges(otherwise),
        _ => false,
    })
}

/// Whether an arm does nothing that others could notice before it leaves. Threads take `then`
/// first, so that one may only move past such an `otherwise`.
fn only_leaves(arm: &[Inst]) -> bool {
    arm.split_last().is_some_and(|(last, work)| {
        matches!(last.stmt, Stmt::Break(..) | Stmt::Return | Stmt::Fault { .. })
            && work.iter().all(|inst| matches!(inst.stmt, Stmt::Assign { .. }))
    })
}
