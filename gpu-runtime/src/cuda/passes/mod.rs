//! What is worked out on the IR before it is written as CUDA.

mod affine;
mod carried;
mod hoist;
mod indexing;
mod prelude;
mod ranges;
mod sink;
#[cfg(test)]
mod tests;
mod waiting;

pub(super) use carried::carried;
pub(super) use indexing::indexing_regions;
pub(super) use waiting::Waiting;

use crate::ir::{Inst, Kernel, Reg, Stmt, walk};

/// Makes range checks cheap. The kernel fails for the same threads, at the same checks.
pub(super) fn lighten_checks(kernel: &mut Kernel) {
    ranges::drop_proven_checks(kernel);
    hoist::hoist_checks(kernel);
    sink::sink_stores(kernel);
}

/// Visits each register that a statement itself reads.
fn reads(stmt: &Stmt, mut visit: impl FnMut(Reg)) {
    stmt.operands(|operand| operand.as_reg().into_iter().for_each(&mut visit));
}

/// Visits each register that is read or assigned in a body, once for each time.
fn mentions(body: &[Inst], mut visit: impl FnMut(Reg)) {
    walk(body, &mut |inst| {
        reads(&inst.stmt, &mut visit);
        inst.stmt.dsts().copied().for_each(&mut visit);
    });
}

/// Whether any statement of a body, however deep, passes a test.
fn contains(body: &[Inst], test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(body, &mut |inst| found |= test(&inst.stmt));
    found
}
