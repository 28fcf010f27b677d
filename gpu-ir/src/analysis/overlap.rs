//! The loops whose count NVIDIA's compiler had better not know.
//!
//! If it does not, it unrolls a short loop four times, and starts the loads of all four iterations
//! before the first barrier. If it does, a load under a condition stays behind a branch, and each
//! iteration waits for its own. On an H100 that takes half as long again.

use super::{Regs, Slice};
use crate::ir::{Effects, Inst, Kernel, Space, Stmt, contains, size, walk};

/// It unrolls no longer loop.
const MOST_STATEMENTS: usize = 64;

/// The registers that decide how often such loops go round.
pub fn overlapped_counts(kernel: &Kernel) -> Regs {
    let reads_buffer = |stmt: &Stmt| match stmt {
        Stmt::Load { access, .. } => {
            matches!(kernel.region(access.address.region).space, Space::Global { .. })
        }
        _ => false,
    };
    let may_read = |inst: &Inst| inst.stmt.bodies().any(|arm| contains(arm, &reads_buffer));
    let mut regs = Regs::new();
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Loop { body, .. } = &inst.stmt
            && size(body) <= MOST_STATEMENTS
            && body.iter().any(may_read)
            && let effects = Effects::of(body, &kernel.regs)
            && effects.contains(Effects::MEETS_BLOCK)
            && !effects.contains(Effects::REPEATS)
        {
            regs.extend(Slice::of_loop(kernel, body, |_| false).regs);
        }
    });
    if !regs.is_empty() {
        let gives_count = |inst: &Inst| inst.stmt.dsts().any(|dst| regs.contains(dst));
        let is_operation = |inst: &Inst| matches!(inst.stmt, Stmt::Assign { .. });
        let sources = Slice::of(kernel, &kernel.body, &gives_count, &is_operation).regs;
        regs.extend(sources);
    }
    regs
}
