//! Keeps a thread's counters out of its warp's uniform registers.
//!
//! `ptxas` 13.0 and 13.5 take a variable for the same in all lanes if only uniform values flow into
//! it, and the block that updates it lies on every way out of its loop. Lanes may pass that block in
//! different iterations, and then count on from each other's values. A first value that seems to
//! depend on the lane prevents that.

use rustc_hash::FxHashMap;

use crate::ir::analysis::{Liveness, Regs, Uniformity};
use crate::ir::{
    Body, Builtin, Compare, Inst, Kernel, Label, Op, Operand, Reg, Scalar, Stmt, Unary, walk,
};

pub(in crate::cuda) fn tie_counters_to_lanes(kernel: &mut Kernel) {
    let counters = counters_of_loops(kernel);
    let mut body = std::mem::take(&mut kernel.body);
    tie(kernel, &mut body, &counters);
    kernel.body = body;
}

/// The variables of each loop that differ between lanes only by when they were assigned.
fn counters_of_loops(kernel: &Kernel) -> FxHashMap<Label, Regs> {
    let (uniformity, by_data) = (Uniformity::of(kernel, None), varying_by_data(kernel));
    let is_suspect = |reg: Reg| !by_data[reg.index()] && !uniformity.operand(reg.into());
    let liveness = Liveness::of(&kernel.body, &is_suspect, &mut |_, _| false);
    let mut counters = FxHashMap::default();
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Loop { label, body, .. } = &inst.stmt {
            let mut search = Search { uniformity: &uniformity, inner: vec![], found: Regs::new() };
            search.visit(body, false);
            counters.insert(*label, &search.found & liveness.at_start(*label));
        }
    });
    counters
}

/// For each register, whether a thread's index or an atomic's result flows into it.
fn varying_by_data(kernel: &Kernel) -> Vec<bool> {
    let (mut varies, mut changed) = (vec![false; kernel.regs.len()], true);
    while std::mem::take(&mut changed) {
        walk(&kernel.body, &mut |inst| {
            let mut is_varying = match &inst.stmt {
                Stmt::Assign { op: Op::Builtin(builtin), .. } => {
                    matches!(builtin, Builtin::ThreadIdx(_) | Builtin::LaneId)
                }
                Stmt::Atomic { .. } | Stmt::Unit(_) => true,
                // A vote or a broadcast is uniform whatever it is given.
                Stmt::Warp { .. } | Stmt::Barrier { .. } => return,
                _ => false,
            };
            inst.stmt.reads(|reg| is_varying |= varies[reg.index()]);
            for dst in inst.stmt.dsts().filter(|_| is_varying) {
                changed |= !std::mem::replace(&mut varies[dst.index()], true);
            }
        });
    }
    varies
}

/// Finds what only some lanes assign in an iteration that others go on from.
struct Search<'a> {
    uniformity: &'a Uniformity<'a>,
    /// The blocks and loops inside the loop.
    inner: Vec<Label>,
    found: Regs,
}

impl Search<'_> {
    fn visit(&mut self, body: &[Inst], is_skipped: bool) {
        let leaves_loop = match body.last().map(|last| &last.stmt) {
            Some(Stmt::Break(label, _)) => !self.inner.contains(label),
            last => matches!(last, Some(Stmt::Return | Stmt::Fault { .. })),
        };
        let is_straight = body.iter().all(|inst| inst.stmt.bodies().next().is_none());
        if leaves_loop && is_straight {
            return;
        }
        for inst in body {
            let is_skipped = match &inst.stmt {
                Stmt::If { cond, .. } => is_skipped || !self.uniformity.operand(*cond),
                Stmt::Block { label, .. } => {
                    self.inner.push(*label);
                    true
                }
                Stmt::Loop { label, .. } => {
                    self.inner.push(*label);
                    is_skipped
                }
                stmt => {
                    self.found.extend(stmt.dsts().filter(|_| is_skipped));
                    continue;
                }
            };
            inst.stmt.bodies().for_each(|inner| self.visit(inner, is_skipped));
        }
    }
}

fn tie(kernel: &mut Kernel, body: &mut Body, counters: &FxHashMap<Label, Regs>) {
    for mut inst in std::mem::take(body) {
        inst.stmt.bodies_mut().for_each(|inner| tie(kernel, inner, counters));
        if let Stmt::Loop { label, .. } = &inst.stmt
            && !counters[label].is_empty()
        {
            let ties = ties(kernel, &counters[label]).into_iter();
            body.extend(
                ties.map(|(dst, op)| Inst { site: inst.site, stmt: Stmt::Assign { dst, op } }),
            );
        }
        body.push(inst);
    }
}

/// `counter = lane < 32 ? counter : another value`, for each.
fn ties(kernel: &mut Kernel, counters: &Regs) -> Vec<(Reg, Op)> {
    let (lane, is_lane) = (kernel.new_reg(Scalar::U64), kernel.new_reg(Scalar::Bool));
    let mut assignments = vec![
        (lane, Op::Builtin(Builtin::LaneId)),
        (is_lane, Op::Compare(Compare::Lt, lane.into(), Operand::usize(32))),
    ];
    for &counter in counters {
        let ty = kernel.ty(counter);
        let (other, flip) =
            (kernel.new_reg(ty), if ty.is_float() { Unary::Neg } else { Unary::Not });
        assignments.push((other, Op::Unary(flip, counter.into())));
        assignments.push((counter, Op::Select(is_lane.into(), counter.into(), other.into())));
    }
    assignments
}
