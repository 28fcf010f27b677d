//! Chooses the loads that run once for the whole block.
//!
//! Another stream may write even a read-only buffer, so two loads from one address need not agree.
//! A loaded value is therefore uniform over a block only if the block loads it once, between two
//! phases. Any other load is each gang's own, and so are the checks on its value.

use rustc_hash::{FxHashMap, FxHashSet};

use super::live_values;
use crate::ir::InstId;
use crate::ir::analysis::Uniformity;
use crate::ir::analysis::{Regs, Slice};
use crate::ir::{Inst, Kernel, Op, Reg, Space, Stmt, walk};

/// Those that are worth the end of a phase. `alike` is what would be uniform if all were chosen.
pub(super) fn choose(
    kernel: &Kernel,
    rematerialised: &FxHashMap<Reg, Op>,
    alike: &Uniformity<'_>,
) -> FxHashSet<InstId> {
    let is_barrier = |inst: &Inst| matches!(inst.stmt, Stmt::Barrier { .. });
    let mut barriers = Vec::new();
    walk(&kernel.body, &mut |inst| barriers.extend(is_barrier(inst).then_some(inst)));
    if barriers.is_empty() {
        return FxHashSet::default();
    }
    let is_alike = |inst: &Inst| {
        let mut all = !alike.is_divergent(inst) && !is_barrier(inst);
        inst.stmt.operands(|&operand| all &= alike.operand(operand));
        all && inst.stmt.dsts().all(|dst| alike.regs[dst.index()])
    };
    let loads_behind = |is_root: &dyn Fn(&Inst) -> bool| {
        let mut insts = Slice::of(kernel, &kernel.body, is_root, &is_alike).insts;
        insts.retain(|inst| is_alike(inst) && loads_from_buffer(kernel, inst));
        insts.into_iter().map(Inst::id)
    };
    // Without these, the threads would have to vote on the way around the barriers.
    let mut chosen: FxHashSet<InstId> = loads_behind(&is_barrier).collect();

    // An integer that stays in a register across barriers keeps its known range.
    let (liveness, _) = live_values(kernel, rematerialised, &alike.regs);
    let kept: Regs = barriers.iter().flat_map(|it| liveness.after(it).iter().copied()).collect();
    let is_kept = |dst: &Reg| kept.contains(dst) && !kernel.ty(*dst).is_float();
    let mut outside_loops = FxHashSet::default();
    note_outside_loops(&kernel.body, &mut outside_loops);
    let sources = loads_behind(&|inst| is_alike(inst) && inst.stmt.dsts().any(is_kept));
    chosen.extend(sources.filter(|load| outside_loops.contains(load)));
    chosen
}

pub(super) fn loads_from_buffer(kernel: &Kernel, inst: &Inst) -> bool {
    matches!(&inst.stmt, Stmt::Load { access, .. }
        if matches!(kernel.region(access.address.region).space, Space::Global { .. }))
}

fn note_outside_loops(body: &[Inst], found: &mut FxHashSet<InstId>) {
    for inst in body.iter().filter(|inst| !matches!(inst.stmt, Stmt::Loop { .. })) {
        found.insert(inst.id());
        inst.stmt.bodies().for_each(|inner| note_outside_loops(inner, found));
    }
}
