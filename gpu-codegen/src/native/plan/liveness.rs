//! Which of the registers that the engine keeps hold a value that is still to be read.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::analysis::{Liveness, Regs, assigned_in};
use crate::ir::{Binary, Inst, Kernel, Op, Operand, Reg, Scalar, Stmt, walk};

/// Where counting live values stops, since more make no difference to the size of a gang.
const MANY: usize = 40;

/// What is live after each atomic and barrier and at the end of each body, and the most registers
/// that are live at once and need vectors. One that is never assigned, or is rematerialised, never is.
pub(in crate::native) fn live_values(
    kernel: &Kernel,
    rematerialised: &FxHashMap<Reg, Op>,
    uniform: &[bool],
) -> (Liveness, usize) {
    let assigned = assigned_in(&kernel.body);
    let mut ends = FxHashSet::from_iter(kernel.body.last().map(Inst::id));
    walk(&kernel.body, &mut |inst| {
        ends.extend(inst.stmt.bodies().filter_map(|body| body.last()).map(Inst::id));
    });
    let (mut peak, counters) = (0, counters(kernel, rematerialised, uniform));
    let is_kept = |reg| assigned.contains(&reg) && !rematerialised.contains_key(&reg);
    let liveness = Liveness::of(&kernel.body, &is_kept, &mut |inst: &Inst, live: &Regs| {
        let varying = live.iter().filter(|reg| !uniform[reg.index()] && !counters.contains(reg));
        let varying = varying.take(MANY);
        peak =
            peak.max(varying.map(|&reg| if kernel.ty(reg) == Scalar::F64 { 2 } else { 1 }).sum());
        ends.contains(&inst.id()) || matches!(inst.stmt, Stmt::Atomic { .. } | Stmt::Barrier { .. })
    });
    (liveness, peak)
}

/// The registers that start from the thread's position or a constant, and move by steps that all
/// lanes share. They are mostly lines, even in a loop that lanes may leave one by one.
fn counters(
    kernel: &Kernel,
    rematerialised: &FxHashMap<Reg, Op>,
    uniform: &[bool],
) -> FxHashSet<Reg> {
    let is_shared = |value: Operand| value.as_reg().is_none_or(|reg| uniform[reg.index()]);
    let (mut counters, mut others) = (FxHashSet::default(), FxHashSet::default());
    walk(&kernel.body, &mut |inst| match inst.stmt {
        Stmt::Assign { dst, op: Op::Binary(Binary::Add | Binary::Sub, from, step) }
            if from == dst.into() && is_shared(step) && kernel.ty(dst).is_integer() =>
        {
            counters.insert(dst);
        }
        Stmt::Assign { op: Op::Copy(first), .. }
            if is_shared(first)
                || first.as_reg().is_some_and(|it| rematerialised.contains_key(&it)) => {}
        ref stmt => others.extend(stmt.dsts().copied()),
    });
    &counters - &others
}
