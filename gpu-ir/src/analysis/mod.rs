//! What can be known of a kernel without running it. Nothing here changes one.

mod definitions;
mod induction;
mod liveness;
mod overlap;
pub mod ranges;
mod slice;
mod symbolic;
mod termination;
mod uniformity;
mod waiting;

pub use definitions::{Definitions, Sharing, assigned_in};
pub use induction::{Counter, Guard, Induction};
pub use liveness::{Liveness, Regs, walk_live};
pub use overlap::overlapped_counts;
pub use slice::Slice;
pub use symbolic::LaunchValues;
pub use termination::{counted_loops, finite_loops};
pub use uniformity::Uniformity;
pub use waiting::Polls;
