//! Pure operations, for a warp at a time.

use super::execute::Turn;
use super::lanes::{Lanes, Value};
use super::program::{Decoded, Function, Kind, Pc, Rare};
use super::registers::{Registers, Row, Write};
use super::simd::vectorised;
use crate::ir::{self, Reg, Scalar};

/// Runs a step that applies a function. `result` is room for the lanes.
#[inline(always)]
pub(super) fn apply(
    regs: &mut Registers<'_>,
    result: &mut Row,
    (step, function): (&Decoded, &Function),
    write: Write,
) {
    match (regs.read(step.inputs[0]), regs.read(step.inputs[1])) {
        (Value::Same(a), Value::Same(b)) => {
            regs.set_same(step.output as usize, write, (function.one_lane)(a, b));
        }
        (a, b) => {
            function.apply(result, a, b, write.lanes);
            regs.set_each(step.output as usize, write, result);
        }
    }
}

impl Turn<'_, '_> {
    /// Runs the assignment at one step.
    #[inline(never)]
    pub(super) fn assign(&mut self, pc: Pc, lanes: u32) {
        let step = &self.setup.program.decoded[pc];
        let write = self.warp.write(lanes, step.exclusive);
        let (regs, result) = (&mut self.warp.regs, &mut self.block.scratch.result);
        let rare = match step.kind {
            Kind::Apply(ref function) => return apply(regs, result, (step, function), write),
            Kind::Rare(rare) => rare,
            _ => unreachable!("the step is an assignment"),
        };
        let (a, b) = (regs.read(step.inputs[0]), regs.read(step.inputs[1]));
        let same = match rare {
            Rare::Builtin(builtin) => {
                copy(self.setup.builtin(builtin, self.block.position, self.warp.index), result)
            }
            Rare::MulAdd(ty, c) => vectorised(
                #[inline(always)]
                || mul_add(result, ty, [a, b, regs.read(c)]),
            ),
            Rare::Select(cond) => vectorised(
                #[inline(always)]
                || select(result, regs.read(cond), a, b),
            ),
        };
        self.set_slot(step.output as usize, write, same);
    }

    /// Assigns one value to all lanes, or else the result that is in the scratch space.
    #[inline(always)]
    pub(super) fn set(&mut self, dst: Reg, write: Write, same: Option<u64>) {
        self.set_slot(self.warp.regs.slot(dst), write, same);
    }

    #[inline(always)]
    pub(super) fn set_slot(&mut self, slot: usize, write: Write, same: Option<u64>) {
        match same {
            Some(bits) => self.warp.regs.set_same(slot, write, bits),
            None => self.warp.regs.set_each(slot, write, &mut self.block.scratch.result),
        }
    }
}

// Each of these gives the result if it is the same for all lanes, and else leaves it in `result`.

#[inline(always)]
fn copy(value: Value<'_>, result: &mut Lanes) -> Option<u64> {
    match value {
        Value::Same(bits) => return Some(bits),
        Value::Each(lanes) => *result = *lanes,
    }
    None
}

#[inline(always)]
fn select(result: &mut Lanes, cond: Value<'_>, a: Value<'_>, b: Value<'_>) -> Option<u64> {
    let cond = match cond {
        Value::Same(cond) => return copy(if cond == 0 { b } else { a }, result),
        Value::Each(cond) => cond,
    };
    let (mut first, mut second) = (None, None);
    let (a, b) = (a.row(&mut first), b.row(&mut second));
    for lane in 0..32 {
        result[lane] = b[lane] ^ (a[lane] ^ b[lane]) & (cond[lane] & 1).wrapping_neg();
    }
    None
}

#[inline(always)]
fn mul_add(result: &mut Lanes, ty: Scalar, operands: [Value<'_>; 3]) -> Option<u64> {
    if let [Value::Same(a), Value::Same(b), Value::Same(c)] = operands {
        return Some(ir::mul_add(ty, a, b, c));
    }
    let ([a, b, c], [first, second, third]) = (operands, &mut [None; 3]);
    let (a, b, c) = (a.row(first), b.row(second), c.row(third));
    for lane in 0..32 {
        result[lane] = ir::mul_add(ty, a[lane], b[lane], c[lane]);
    }
    None
}
