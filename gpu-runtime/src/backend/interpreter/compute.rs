//! Pure operations, for a warp at a time.

use super::execute::Turn;
use super::lanes::{Lanes, Value, lanes_of};
use super::registers::Write;
use crate::ir::{self, Binary, Meaning, Op, Reg, Scalar, Unary};

/// Applies a meaning to the operands of a warp. It gives the result if that is the same for all
/// lanes, and otherwise leaves it in `result`.
struct Lanewise<'a> {
    operands: [Value<'a>; 2],
    scratch: &'a mut Lanes,
    result: &'a mut Lanes,
    /// Computes only these lanes, one by one. With all set, the compiler vectorises the loop.
    lanes: u32,
}

impl Meaning for Lanewise<'_> {
    type Output = Option<u64>;

    #[inline]
    fn with(self, function: impl Fn(u64, u64) -> u64) -> Option<u64> {
        let (a, b) = match self.operands {
            [Value::Same(a), Value::Same(b)] => return Some(function(a, b)),
            [Value::Each(a), b] => (a, b.spread(self.scratch)),
            [a, Value::Each(b)] => (a.spread(self.scratch), b),
        };
        if self.lanes == u32::MAX {
            every_lane(self.result, a, b, function);
        } else {
            some_lanes(self.lanes, self.result, a, b, &function);
        }
        None
    }
}

/// A function of its own, so that the compiler knows that the result overlaps no operand.
#[inline(never)]
fn every_lane(result: &mut Lanes, a: &Lanes, b: &Lanes, function: impl Fn(u64, u64) -> u64) {
    // Without optimisation, an iterator would cost several calls for each lane.
    let mut lane = 0;
    while lane < 32 {
        result[lane] = function(a[lane], b[lane]);
        lane += 1;
    }
}

#[inline(never)]
fn some_lanes(
    lanes: u32,
    result: &mut Lanes,
    a: &Lanes,
    b: &Lanes,
    function: &dyn Fn(u64, u64) -> u64,
) {
    lanes_of(lanes).for_each(|lane| result[lane] = function(a[lane], b[lane]));
}

impl Turn<'_, '_> {
    /// `ty` is the type of the first operand.
    #[inline]
    pub(super) fn assign(&mut self, dst: Reg, op: &Op, ty: Scalar, write: Write) {
        let regs = &self.warp.regs;
        let result = &mut *self.block.scratch.result;
        let [scratch, second, third] = &mut self.block.scratch.operands;
        let lanes = if is_slow(op) { write.lanes } else { u32::MAX };
        let same = match *op {
            Op::Copy(a) | Op::Bitcast(a) => copy(regs.get(a), result),
            Op::Builtin(builtin) => {
                copy(self.setup.builtin(builtin, self.block.position, self.warp.index), result)
            }
            Op::Unary(op, a) => {
                let operands = [regs.get(a); 2];
                well_typed(op.meaning(ty, Lanewise { operands, scratch, result, lanes }))
            }
            Op::Cast(a) => {
                let (to, operands) = (self.setup.kernel.ty(dst), [regs.get(a); 2]);
                well_typed(ir::cast(ty, to, Lanewise { operands, scratch, result, lanes }))
            }
            Op::Binary(op, a, b) | Op::Exact(op, a, b) => {
                let operands = [regs.get(a), regs.get(b)];
                well_typed(op.meaning(ty, Lanewise { operands, scratch, result, lanes }))
            }
            Op::Compare(op, a, b) => {
                let operands = [regs.get(a), regs.get(b)];
                well_typed(op.meaning(ty, Lanewise { operands, scratch, result, lanes }))
            }
            Op::MulAdd(a, b, c) => match [regs.get(a), regs.get(b), regs.get(c)] {
                [Value::Same(a), Value::Same(b), Value::Same(c)] => Some(ir::mul_add(ty, a, b, c)),
                [a, b, c] => {
                    let (a, b, c) = (a.spread(scratch), b.spread(second), c.spread(third));
                    for lane in lanes_of(write.lanes) {
                        result[lane] = ir::mul_add(ty, a[lane], b[lane], c[lane]);
                    }
                    None
                }
            },
            Op::Select(cond, a, b) => match regs.get(cond) {
                Value::Same(cond) => copy(regs.get(if cond == 0 { b } else { a }), result),
                Value::Each(cond) => {
                    select(result, cond, regs.get(a).spread(second), regs.get(b).spread(third));
                    None
                }
            },
            Op::Call(..) => unreachable!("routines are inlined for the CPU"),
        };
        self.set(dst, write, same);
    }

    /// Assigns one value to all lanes, or else the result that is in the scratch space.
    #[inline]
    pub(super) fn set(&mut self, dst: Reg, write: Write, same: Option<u64>) {
        let regs = &mut self.warp.regs;
        match same {
            Some(bits) => regs.set_same(regs.slot(dst), write, bits),
            None => regs.set_each(regs.slot(dst), write, &mut self.block.scratch.result),
        }
    }
}

#[inline]
fn well_typed<T>(result: Option<T>) -> T {
    result.expect("the IR gives each operation the types that it takes")
}

#[inline]
fn copy(value: Value<'_>, result: &mut Lanes) -> Option<u64> {
    match value {
        Value::Same(bits) => return Some(bits),
        Value::Each(lanes) => *result = *lanes,
    }
    None
}

#[inline(never)]
fn select(result: &mut Lanes, cond: &Lanes, a: &Lanes, b: &Lanes) {
    for lane in 0..32 {
        result[lane] = b[lane] ^ (a[lane] ^ b[lane]) & (cond[lane] & 1).wrapping_neg();
    }
}

/// Whether an operation may call a library function, which is too dear for inactive lanes.
#[inline]
fn is_slow(op: &Op) -> bool {
    match op {
        Op::Unary(op, _) => !matches!(op, Unary::Neg | Unary::Not | Unary::Abs | Unary::Sqrt),
        Op::Binary(op, ..) => {
            matches!(op, Binary::Rem | Binary::Pow | Binary::Atan2 | Binary::Hypot)
        }
        _ => false,
    }
}
