//! What a kernel's IR says: what it asks of a card, and which of its loops end or wait.

mod features;
mod liveness;
mod registers;
mod slice;
mod symbolic;
mod termination;
#[cfg(test)]
mod tests;
mod waiting;

pub(crate) use features::Feature;
use registers::Estimate;
pub(crate) use slice::Slice;
pub(crate) use symbolic::LaunchValues;
pub(crate) use termination::{counted_loops, finite_loops};
pub(crate) use waiting::Polls;

use crate::ir::{Kernel, ParamKind, SiteId, Space};

/// The demands of one kernel that no launch changes.
#[derive(Debug)]
pub(crate) struct Needs {
    pub registers: Estimate,
    pub static_shared: usize,
    /// The bytes of each thread's arrays that cannot live in registers.
    pub local: usize,
    pub parameter_bytes: usize,
    /// The feature that needs the latest compute capability, if any needs more than the first.
    pub feature: Option<Feature>,
    pub grid_barrier: Option<SiteId>,
}

impl Needs {
    /// `kernel` should keep its mathematical functions as routines: a card has its own ways to
    /// compute those, so what they use inside is no demand of the user's.
    pub fn of(kernel: &Kernel) -> Self {
        Self {
            registers: Estimate::of(kernel),
            static_shared: kernel.static_shared_bytes(),
            local: kernel.layout(&Space::Local).1,
            parameter_bytes: parameter_bytes(kernel),
            feature: features::latest(kernel),
            grid_barrier: kernel.grid_barrier(),
        }
    }
}

/// A slice travels as an address and a length, with a flag as well if it is optional.
fn parameter_bytes(kernel: &Kernel) -> usize {
    let end = kernel.params.iter().fold(0_usize, |end, param| {
        let (size, align) = match param.kind {
            ParamKind::Value { size, align, .. } => (size, align),
            ParamKind::Buffer { present, .. } => (if present.is_some() { 24 } else { 16 }, 8),
        };
        end.next_multiple_of(align.max(1)) + size
    });
    end.next_multiple_of(8)
}
