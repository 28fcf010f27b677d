//! Loop-invariant code motion, in SSA form.

use super::Barriers;
use crate::ir::{Body, Effects, Kernel, RegInfo, Stmt};

/// Moves each cheap operation out of all the loops that change none of its operands, also from
/// under a condition.
pub fn hoist_invariants(kernel: &mut Kernel, barriers: Barriers) {
    let Kernel { regs, body, .. } = kernel;
    let depths = vec![0; regs.len()];
    Motion { regs, barriers, depths, preheaders: Vec::new(), floor: 0 }.body(body);
}

struct Motion<'a> {
    regs: &'a [RegInfo],
    barriers: Barriers,
    /// For each register, the number of loops around its assignment.
    depths: Vec<usize>,
    /// For each open loop, what is to go just before it.
    preheaders: Vec<Body>,
    /// Nothing leaves this many of the outermost loops.
    floor: usize,
}

impl Motion<'_> {
    fn body(&mut self, body: &mut Body) {
        for mut inst in std::mem::take(body) {
            let mut depth = self.preheaders.len();
            if let Stmt::Loop { head, body: inner, .. } = &mut inst.stmt {
                head.carried
                    .iter()
                    .for_each(|carried| self.depths[carried.reg.index()] = depth + 1);
                let outer_floor = self.floor;
                if self.barriers == Barriers::Spill
                    && Effects::of(inner, self.regs).contains(Effects::MEETS_BLOCK)
                {
                    self.floor = depth + 1;
                }
                self.preheaders.push(Body::new());
                self.body(inner);
                self.floor = outer_floor;
                body.extend(self.preheaders.pop().unwrap_or_default());
                body.push(inst);
                continue;
            }
            inst.stmt.bodies_mut().for_each(|inner| self.body(inner));
            if inst.stmt.is_cheap(self.regs) {
                depth = self.floor;
                inst.stmt.reads(|reg| depth = depth.max(self.depths[reg.index()]));
            }
            inst.stmt.dsts().for_each(|dst| self.depths[dst.index()] = depth);
            self.preheaders.get_mut(depth).unwrap_or(body).push(inst);
        }
    }
}
