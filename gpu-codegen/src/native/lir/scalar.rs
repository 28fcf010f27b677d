//! Builds scalar instructions, simplified. Sums keep their constant outermost, where an address
//! or a comparison can take it.

use super::known::Known;
use super::{Builder, Class, Cond, Count, Int, Op, Shift, Value};
use crate::ir::Scalar;

fn evaluate(op: Int, a: i64, b: i64) -> i64 {
    match op {
        Int::Add => a.wrapping_add(b),
        Int::Sub => a.wrapping_sub(b),
        Int::Mul => a.wrapping_mul(b),
        Int::Div => (a as u64).checked_div(b as u64).unwrap_or(0) as i64,
        Int::And => a & b,
        Int::Or => a | b,
        Int::Xor => a ^ b,
        Int::Shift(Shift::Left) => a.wrapping_shl(b as u32),
        Int::Shift(Shift::Right) => (a as u64).wrapping_shr(b as u32) as i64,
        Int::Shift(Shift::Signed) => a.wrapping_shr(b as u32),
    }
}

impl Builder {
    pub fn int(&self, op: Int, a: Value, b: Value) -> Value {
        match (self.as_constant(a), self.as_constant(b)) {
            (_, Some(b)) => self.int_by(op, a, b),
            (Some(a), None) if Op::Int(op).commutes() => self.int_by(op, b, a),
            _ => match op {
                Int::Add | Int::Sub => self.sum(op, a, b),
                Int::And | Int::Or if a == b => a,
                Int::Xor if a == b => self.constant(0),
                _ => self.plain(op, a, b),
            },
        }
    }

    /// An operation whose second operand is a constant.
    pub fn int_by(&self, op: Int, a: Value, b: i64) -> Value {
        if let Some(a) = self.as_constant(a) {
            return self.constant(evaluate(op, a, b));
        }
        let (term, offset) = self.split(a);
        let inner = self.pair(a, Op::Int(op)).and_then(|(x, k)| Some((x, self.as_constant(k)?)));
        let is_low_mask = b >= 0 && (b as u64 + 1).is_power_of_two();
        match (op, b, inner) {
            (Int::Sub, ..) => self.offset(a, b.wrapping_neg()),
            (Int::Add | Int::Or | Int::Xor | Int::Shift(_), 0, _) => a,
            (Int::Mul | Int::Div, 1, _) | (Int::And, -1, _) => a,
            (Int::Mul | Int::And, 0, _) => self.constant(0),
            (Int::And, ..) if is_low_mask && self.known(a).is_within(Known::between(0, b)) => a,
            (Int::And, 0xFFFF_FFFF, _) => self.extend(Scalar::U32, a),

            (Int::Add | Int::Mul | Int::And | Int::Or | Int::Xor, _, Some((x, k))) => {
                self.int_by(op, x, evaluate(op, k, b))
            }
            (Int::Shift(_), _, Some((x, k))) if k + b < 64 => self.int_by(op, x, k + b),
            (Int::Mul | Int::Shift(Shift::Left), ..) if offset != 0 => {
                self.offset(self.int_by(op, term, b), evaluate(op, offset, b))
            }
            (Int::Mul | Int::Div, ..) if (b as u64).is_power_of_two() => {
                let shift = if op == Int::Mul { Shift::Left } else { Shift::Right };
                self.int_by(Int::Shift(shift), a, b.trailing_zeros().into())
            }
            _ => self.plain(op, a, self.constant(b)),
        }
    }

    fn plain(&self, op: Int, a: Value, b: Value) -> Value {
        let value = self.pure(Op::Int(op), Class::Int, &[a, b]);
        let known = self.known(value);
        if known.least == known.most { self.constant(known.least) } else { value }
    }

    /// `a + b` or `a - b`, grouped so that what does not change in a loop is added outside it.
    fn sum(&self, op: Int, a: Value, b: Value) -> Value {
        let ((a, first), (b, second)) = (self.split(a), self.split(b));
        let regrouped = |sum: Value, other: Value| {
            let (x, y) = self.pair(sum, Op::Int(Int::Add)).filter(|_| op == Int::Add)?;
            let (inner, outer) = if self.level(x) > self.level(y) { (x, y) } else { (y, x) };
            (self.level(inner) > self.level(outer).max(self.level(other)))
                .then(|| self.plain(op, inner, self.plain(op, outer, other)))
        };
        let value = match regrouped(a, b).or_else(|| regrouped(b, a)) {
            Some(value) => value,
            None if op == Int::Sub && a == b => self.constant(0),
            None => self.plain(op, a, b),
        };
        self.offset(value, evaluate(op, first, second))
    }

    /// A value as the sum of a term and a constant.
    pub fn split(&self, value: Value) -> (Value, i64) {
        let sum = self.pair(value, Op::Int(Int::Add));
        sum.and_then(|(term, k)| Some((term, self.as_constant(k)?))).unwrap_or((value, 0))
    }

    pub fn add(&self, a: Value, b: Value) -> Value {
        self.int(Int::Add, a, b)
    }

    pub fn offset(&self, a: Value, b: i64) -> Value {
        self.int_by(Int::Add, a, b)
    }

    pub fn scale(&self, a: Value, b: i64) -> Value {
        self.int_by(Int::Mul, a, b)
    }

    pub fn and(&self, a: Value, b: Value) -> Value {
        self.int(Int::And, a, b)
    }

    pub fn or(&self, a: Value, b: Value) -> Value {
        // A branch takes conjunctions apart.
        if self.is_flag(a) && self.is_flag(b) {
            return self.not(self.and(self.not(a), self.not(b)));
        }
        self.int(Int::Or, a, b)
    }

    /// Of a value that is 0 or 1.
    pub fn not(&self, a: Value) -> Value {
        self.int_by(Int::Xor, a, 1)
    }

    /// The condition that this one is the opposite of.
    pub(super) fn negated(&self, condition: Value) -> Option<Value> {
        let (opposite, one) = self.pair(condition, Op::Int(Int::Xor))?;
        (self.as_constant(one) == Some(1)).then_some(opposite)
    }

    pub fn count(&self, count: Count, a: Value) -> Value {
        match (count, self.as_constant(a)) {
            (Count::Ones, Some(a)) => self.constant(a.count_ones().into()),
            (Count::LeadingZeros, Some(a)) => self.constant(a.leading_zeros().into()),
            (Count::TrailingZeros, Some(a)) => self.constant(a.trailing_zeros().into()),
            (_, None) => self.pure(Op::Count(count), Class::Int, &[a]),
        }
    }

    /// The value of an integer type that has the low bits of `a`.
    pub fn extend(&self, ty: Scalar, a: Value) -> Value {
        if let Some(a) = self.as_constant(a) {
            self.constant(ty.integer(a as u64 & ty.mask()) as i64)
        } else if self.here(a).is_within(Known::of(ty)) {
            a
        } else {
            self.pure(Op::Extend(ty), Class::Int, &[a])
        }
    }

    /// 1 if the condition holds, else 0.
    pub fn test(&self, cond: Cond, a: Value, b: Value) -> Value {
        let same = (a == b).then_some(cond == Cond::Equal);
        if let Some(holds) = same.or_else(|| Known::decide(cond, self.here(a), self.here(b))) {
            return self.constant(holds.into());
        }
        let greatest = if cond == Cond::Less { i64::MAX } else { -1 };
        let test = match (cond, self.as_constant(a)) {
            (Cond::Less | Cond::Below, Some(a)) if a != greatest => {
                return self.not(self.test(cond, b, self.constant(a.wrapping_add(1))));
            }
            _ => self.pure(Op::Test(cond), Class::Int, &[a, b]),
        };
        self.decided(test).map_or(test, |holds| self.constant(holds.into()))
    }

    pub fn equals(&self, a: Value, b: i64) -> Value {
        self.test(Cond::Equal, a, self.constant(b))
    }

    /// `a` if `condition`, which is 0 or 1, holds; else `b`.
    pub fn pick(&self, condition: Value, a: Value, b: Value) -> Value {
        if let Some(holds) = self.decided(condition).or((a == b).then_some(true)) {
            return if holds { a } else { b };
        }
        if let Some(opposite) = self.negated(condition) {
            return self.pick(opposite, b, a);
        }
        let (cond, [x, y]) = self.as_test(condition);
        self.pure(Op::Pick(cond), Class::Int, &[x, y, a, b])
    }
}
