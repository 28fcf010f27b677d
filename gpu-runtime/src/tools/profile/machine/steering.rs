//! The values that decide where a thread goes and what it accesses. A replay computes only those.

use rustc_hash::FxHashMap;

use super::control::faults;
use crate::ir::{Inst, Kernel, Operand, Reg, Space, Stmt, UnitOp, walk};

#[derive(Debug)]
pub struct Steering {
    /// For each register that steers, its number among those.
    pub slots: Vec<Option<u32>>,
    pub count: usize,
    /// For each region, whether its contents do.
    pub regions: Vec<bool>,
}

impl Steering {
    /// For SSA form.
    pub(super) fn of(kernel: &Kernel) -> Self {
        // Registers come first, and then regions.
        let regs = kernel.regs.len();
        let mut inputs = vec![Vec::new(); regs + kernel.regions.len()];
        let (mut pending, mut results) = (Vec::new(), FxHashMap::default());
        let index = |operand: &Operand| operand.as_reg().map(Reg::index);
        walk(&kernel.body, &mut |Inst { stmt, .. }| {
            let region = stmt.access().map(|access| {
                pending.extend(access.address.terms.iter().filter_map(|term| index(&term.index)));
                kernel.behind(access.address.region).index()
            });
            match stmt {
                Stmt::If { cond, then, otherwise } if !faults(then) && !faults(otherwise) => {
                    pending.extend(index(cond));
                }
                Stmt::Loop { head, .. } => {
                    for it in &head.carried {
                        inputs[it.reg.index()].extend([it.first, it.next].iter().filter_map(index));
                    }
                }
                Stmt::Block { label, results: own, .. } => _ = results.insert(*label, own),
                Stmt::Break(label, values) => {
                    for (reg, value) in
                        results.get(label).copied().into_iter().flatten().zip(values)
                    {
                        inputs[reg.index()].extend(index(value));
                    }
                }
                // What threads have stored anywhere else is recorded as they load it.
                Stmt::Store { values, access }
                    if kernel.region(access.address.region).space == Space::Local =>
                {
                    let local = &mut inputs[regs + access.address.region.index()];
                    local.extend(values.iter().filter_map(index));
                }
                Stmt::Load { .. } | Stmt::Atomic { .. } => {
                    for dst in stmt.dsts() {
                        inputs[dst.index()].extend(region.map(|region| regs + region));
                    }
                }
                Stmt::Unit(call) if call.op == (UnitOp::Source { bulk: true }) => {
                    pending.extend(index(&call.values[0]));
                }
                Stmt::Assign { dst, .. } | Stmt::Warp { dst, .. } => {
                    stmt.reads(|reg| inputs[dst.index()].push(reg.index()));
                }
                _ => {}
            }
        });
        let mut steers = vec![false; inputs.len()];
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut steers[next], true) {
                pending.extend(&inputs[next]);
            }
        }
        let (regions, mut count) = (steers.split_off(regs), 0);
        let slot = |steers: bool| {
            count += u32::from(steers);
            steers.then(|| count - 1)
        };
        let slots = steers.into_iter().map(slot).collect();
        Self { slots, count: count as usize, regions }
    }
}
