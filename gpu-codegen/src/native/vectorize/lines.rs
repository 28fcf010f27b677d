//! Integer arithmetic in scalars: on uniform values, and on lines for as long as they stay lines.

use super::Emitter;
use super::value::{Form, Guess, Hint, Line, Val};
use crate::ir::{Binary, Scalar};
use crate::native::lir::{Cond, Int, Shift, Value};

/// Keeps every product of a stride and a lane far from overflowing.
const LONGEST_STRIDE: u64 = 1 << 40;

impl Emitter<'_> {
    pub fn guess(&self, val: &Val) -> Option<Guess> {
        match (&val.form, val.hint) {
            (&Form::Line(line), _) => Some(Guess { holds: self.b.constant(1), line }),
            (_, Hint::Guess(guess)) => Some(guess),
            _ => None,
        }
    }

    /// The first and the last lane that could be active.
    pub fn extremes(&self) -> (i64, i64) {
        let lanes = self.b.as_constant(self.state.mask).unwrap_or(self.gang.full).max(1);
        (lanes.trailing_zeros().into(), lanes.ilog2().into())
    }

    /// Scalar `a < b`.
    pub fn less(&self, ty: Scalar, a: Value, b: Value) -> Value {
        self.b.test(if ty == Scalar::U64 { Cond::Below } else { Cond::Less }, a, b)
    }

    /// A line's values in two lanes, after whether it gets from one to the other without wrapping.
    pub fn ends(&self, ty: Scalar, line: Line, (first, last): (i64, i64)) -> (Value, [Value; 2]) {
        let b = self.b;
        let start = b.extend(ty, b.offset(line.base, line.stride * first));
        let (span, (least, most)) = (i128::from(line.stride * (last - first)), ty.range());
        let straight = match span {
            0 => b.constant(1),
            1.. => self.less(ty, start, b.constant((most - span + 1) as i64)),
            _ => b.not(self.less(ty, start, b.constant((least - span) as i64))),
        };
        (straight, [start, b.offset(start, span as i64)])
    }

    pub fn on_lines(&self, op: Binary, ty: Scalar, x: Guess, y: Guess) -> Option<Guess> {
        let b = self.b;
        let commutes =
            !matches!(op, Binary::Sub | Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr);
        let holds = b.and(x.holds, y.holds);
        let (x, y) =
            if commutes && x.line.stride == 0 { (y.line, x.line) } else { (x.line, y.line) };
        let constant = b.as_constant(y.base).filter(|_| y.stride == 0);
        let amount = constant.map(|k| k as u32 % ty.bits());
        let (also, stride) = match op {
            _ if x.stride == 0 && y.stride == 0 => (b.constant(1), 0),
            Binary::Add => (b.constant(1), x.stride + y.stride),
            Binary::Sub => (b.constant(1), x.stride - y.stride),
            Binary::Mul => (b.constant(1), x.stride.checked_mul(constant?)?),
            Binary::Shl => (b.constant(1), x.stride.checked_mul(1_i64.checked_shl(amount?)?)?),
            _ if y.stride != 0 => return None,
            Binary::Min | Binary::Max => {
                // The line wins if it does at both ends.
                let (straight, ends) = self.ends(ty, x, (0, self.extremes().1));
                let [low, high] = if x.stride > 0 { ends } else { [ends[1], ends[0]] };
                let loses = if op == Binary::Min {
                    self.less(ty, y.base, high)
                } else {
                    self.less(ty, low, y.base)
                };
                return Some(Guess { holds: b.and(holds, b.and(straight, b.not(loses))), line: x });
            }
            _ if x.stride < 0 => return None,
            Binary::Div | Binary::Rem => {
                let stride = if op == Binary::Rem { x.stride } else { 0 };
                (self.one_quotient(ty, x, y.base), stride)
            }
            Binary::Shr => (self.no_carry_past(ty, x, (1_i64 << amount?).wrapping_sub(1))?, 0),
            Binary::And if constant.is_some_and(|k| k > 0 && (k as u64 + 1).is_power_of_two()) => {
                (self.no_carry_past(ty, x, constant?)?, x.stride)
            }
            Binary::And | Binary::Or | Binary::Xor => {
                // The lanes differ in the low bits only, and the other operand has none of those.
                let low =
                    ((x.stride * self.extremes().1 + 1) as u64).next_power_of_two() as i64 - 1;
                let apart = b.equals(b.int_by(Int::And, y.base, low), 0);
                let stride = if op == Binary::And { 0 } else { x.stride };
                (b.and(self.no_carry_past(ty, x, low)?, apart), stride)
            }
            _ => return None,
        };
        let line = Line { base: self.on_scalars(op, ty, x.base, y.base)?, stride };
        (stride.unsigned_abs() < LONGEST_STRIDE).then(|| Guess { holds: b.and(holds, also), line })
    }

    /// Whether the lanes of a rising line all agree outside the bits `low`.
    fn no_carry_past(&self, ty: Scalar, line: Line, low: i64) -> Option<Value> {
        let b = self.b;
        let room = low.checked_sub(line.stride * self.extremes().1).filter(|&room| room >= 0)?;
        let fits = low as u64 <= ty.range().1 as u64;
        fits.then(|| {
            b.not(b.test(Cond::Below, b.constant(room), b.int_by(Int::And, line.base, low)))
        })
    }

    /// Whether the lanes of a rising line are not negative, and share their quotient.
    fn one_quotient(&self, ty: Scalar, line: Line, divisor: Value) -> Value {
        let (b, zero) = (self.b, self.b.constant(0));
        let span = line.stride * self.extremes().1;
        let (straight, _) = self.ends(ty, line, (0, self.extremes().1));
        let positive =
            b.and(b.not(self.less(ty, line.base, zero)), self.less(ty, b.constant(span), divisor));
        let rest = self.on_scalars(Binary::Rem, ty, line.base, divisor).expect("a remainder");
        b.and(b.and(straight, positive), b.test(Cond::Below, rest, b.offset(divisor, -span)))
    }

    fn on_scalars(&self, op: Binary, ty: Scalar, x: Value, y: Value) -> Option<Value> {
        let b = self.b;
        let shift =
            |shift| b.int(Int::Shift(shift), x, b.int_by(Int::And, y, i64::from(ty.bits()) - 1));
        let value = match op {
            Binary::Add => b.add(x, y),
            Binary::Sub => b.int(Int::Sub, x, y),
            Binary::Mul => b.int(Int::Mul, x, y),
            Binary::Div => self.quotient(ty, x, y),
            Binary::Rem => b.int(Int::Sub, x, b.int(Int::Mul, self.quotient(ty, x, y), y)),
            Binary::And => return Some(b.and(x, y)),
            Binary::Or => return Some(b.or(x, y)),
            Binary::Xor => return Some(b.int(Int::Xor, x, y)),
            Binary::Shl => shift(Shift::Left),
            Binary::Shr => {
                return Some(shift(if ty.is_signed() { Shift::Signed } else { Shift::Right }));
            }
            Binary::Min => return Some(b.pick(self.less(ty, x, y), x, y)),
            Binary::Max => return Some(b.pick(self.less(ty, x, y), y, x)),
            _ => return None,
        };
        Some(b.extend(ty, value))
    }

    fn quotient(&self, ty: Scalar, x: Value, y: Value) -> Value {
        let b = self.b;
        if !ty.is_signed() {
            return b.int(Int::Div, x, y);
        }
        let [sign_x, sign_y] = [x, y].map(|value| b.int_by(Int::Shift(Shift::Signed), value, 63));
        let negate_if = |value, sign| b.int(Int::Sub, b.int(Int::Xor, value, sign), sign);
        let magnitude = b.int(Int::Div, negate_if(x, sign_x), negate_if(y, sign_y));
        negate_if(magnitude, b.int(Int::Xor, sign_x, sign_y))
    }
}
