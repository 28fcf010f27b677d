//! Which of the registers that the engine keeps hold a value that is still to be read.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::analysis::{Liveness, Regs, assigned_in};
use crate::ir::{Inst, Kernel, Op, Reg, Stmt, walk};

/// Where counting live values stops, since more make no difference to the size of a gang.
const MANY: usize = 32;

/// What is live after each atomic and barrier and at the end of each body, and the most registers
/// that are live at once and not `uniform`. One that is never assigned, or is rematerialised, never is.
pub(in crate::backend::native) fn live_values(
    kernel: &Kernel,
    rematerialised: &FxHashMap<Reg, Op>,
    uniform: &[bool],
) -> (Liveness, usize) {
    let assigned = assigned_in(&kernel.body);
    let mut ends = FxHashSet::from_iter(kernel.body.last().map(Inst::id));
    walk(&kernel.body, &mut |inst| {
        ends.extend(inst.stmt.bodies().filter_map(|body| body.last()).map(Inst::id));
    });
    let mut peak = 0;
    let is_kept = |reg| assigned.contains(&reg) && !rematerialised.contains_key(&reg);
    let liveness = Liveness::of(&kernel.body, &is_kept, &mut |inst: &Inst, live: &Regs| {
        peak = peak.max(live.iter().filter(|reg| !uniform[reg.index()]).take(MANY).count());
        ends.contains(&inst.id()) || matches!(inst.stmt, Stmt::Atomic { .. } | Stmt::Barrier { .. })
    });
    (liveness, peak)
}
