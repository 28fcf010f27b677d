//! Value numbering, in SSA form: an operation that has been done already is not done again.
//!
//! Loads are never merged, since another stream may write a buffer at any time.

use rustc_hash::FxHashMap;

use super::Barriers;
use crate::ir::{Effects, Inst, Kernel, Op, Operand, Reg, RegInfo, Scalar, Stmt};

/// Leaves copies, for [`simplify`](super::simplify) to carry forward.
pub fn number_values(kernel: &mut Kernel, barriers: Barriers) {
    let Kernel { regs, body, .. } = kernel;
    let (done, order, same) = Default::default();
    Numbering { regs, barriers, done, order, same, epoch: 0 }.body(body);
}

type Key = (Op, Scalar);

struct Numbering<'a> {
    regs: &'a [RegInfo],
    barriers: Barriers,
    /// The operations whose results are in scope, each with the epoch in which it was done.
    done: FxHashMap<Key, (Reg, u32)>,
    order: Vec<Key>,
    /// The earlier result that a later one repeats.
    same: FxHashMap<Reg, Reg>,
    /// Grows at each barrier that a value should not cross.
    epoch: u32,
}

impl Numbering<'_> {
    fn body(&mut self, body: &mut [Inst]) {
        let mark = self.order.len();
        for Inst { stmt, .. } in body {
            if let Stmt::Assign { dst, op } = stmt {
                self.assign(*dst, op);
            } else if self.barriers == Barriers::Spill {
                let effects = match &*stmt {
                    Stmt::Loop { body, .. } => Effects::of(body, self.regs),
                    other => other.effects(self.regs),
                };
                self.epoch += u32::from(effects.contains(Effects::MEETS_BLOCK));
            }
            stmt.bodies_mut().for_each(|inner| self.body(inner));
        }
        self.order.drain(mark..).for_each(|key| _ = self.done.remove(&key));
    }

    fn assign(&mut self, dst: Reg, op: &mut Op) {
        op.operands_mut(|operand| {
            if let Some(&earlier) = operand.as_reg().and_then(|reg| self.same.get(&reg)) {
                *operand = earlier.into();
            }
        });
        let key = (self.canonical(op), self.regs[dst.index()].ty);
        match self.done.get(&key) {
            Some(&(earlier, epoch)) if epoch == self.epoch => {
                self.same.insert(dst, earlier);
                *op = Op::Copy(earlier.into());
            }
            _ => {
                self.done.insert(key.clone(), (dst, self.epoch));
                self.order.push(key);
            }
        }
    }

    /// One of the ways to say an operation. The order of floats decides which NaN comes out.
    fn canonical(&self, op: &Op) -> Op {
        let rank = |value: Operand| value.as_reg().map_or(u32::MAX, |reg| reg.0);
        let is_reversed = |a: Operand, b| rank(a) > rank(b) && !a.ty(self.regs).is_float();
        match *op {
            Op::Binary(op, a, b) if op.commutes() && is_reversed(a, b) => Op::Binary(op, b, a),
            Op::Exact(op, a, b) if op.commutes() && is_reversed(a, b) => Op::Exact(op, b, a),
            Op::Compare(op, a, b) if is_reversed(a, b) => Op::Compare(op.mirrored(), b, a),
            _ => op.clone(),
        }
    }
}
