//! The passes that turn what the lowering emits into the IR that engines expect.
//!
//! The lowering keeps every mutable variable in memory, and lets a reference say at run time
//! which region it points into. These passes undo both wherever they can. Each is linear in the
//! kernel's length times its depth.

mod compact;
mod dead;
mod fold;
mod promote;
mod propagate;
mod regions;
mod shape;

pub(super) use compact::compact;
pub(super) use fold::{cannot_overflow, fold};
pub(super) use regions::{DYNAMIC, handle, region_of};

use crate::ir::{Inst, Kernel, Operand, Stmt, walk};

/// Each round frees one more level of references to references. Stopping early costs only speed.
const MOST_ROUNDS: usize = 16;

/// `kept` are operands that something outside the body reads.
pub(super) fn simplify(kernel: &mut Kernel, keep_loads: bool, kept: &[Operand]) {
    let round = |kernel: &mut Kernel| {
        let before = kernel.body.clone();
        let targets = regions::resolve(kernel, false);
        promote::promote(kernel, &targets);
        shape::coalesce(kernel, kept);
        propagate::propagate(kernel);
        dead::remove(kernel, keep_loads, kept);
        shape::tidy(kernel, kept);
        kernel.body != before
    };
    for branch_on_region in [true, false] {
        (0..MOST_ROUNDS).take_while(|_| round(kernel)).for_each(drop);
        if branch_on_region {
            regions::resolve(kernel, true);
        }
    }
}

pub(super) fn depth(body: &[Inst]) -> usize {
    let inner = body.iter().flat_map(|inst| inst.stmt.bodies());
    inner.map(|body| 1 + depth(body)).max().unwrap_or(0)
}

/// Whether no thread runs off the end of `body`.
fn diverges(body: &[Inst]) -> bool {
    body.last().is_some_and(|last| match &last.stmt {
        Stmt::Break(..) | Stmt::Return | Stmt::Fault { .. } => true,
        Stmt::If { then, otherwise, .. } => diverges(then) && diverges(otherwise),
        _ => false,
    })
}

/// How often each register is assigned and read. One that is kept counts as read twice more.
struct Counts {
    assigned: Vec<u32>,
    read: Vec<u32>,
}

impl Counts {
    fn of(kernel: &Kernel, kept: &[Operand]) -> Self {
        let (mut assigned, mut read) = (vec![0; kernel.regs.len()], vec![0; kernel.regs.len()]);
        kept.iter().filter_map(|operand| operand.as_reg()).for_each(|reg| read[reg.index()] += 2);
        walk(&kernel.body, &mut |inst| {
            inst.stmt.dsts().for_each(|dst| assigned[dst.index()] += 1);
            inst.stmt.operands(|operand| {
                operand.as_reg().into_iter().for_each(|reg| read[reg.index()] += 1)
            });
        });
        Self { assigned, read }
    }
}
