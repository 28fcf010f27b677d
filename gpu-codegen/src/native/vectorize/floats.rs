//! Floating-point arithmetic. A uniform value is computed in all lanes of one vector.

use super::Emitter;
use super::value::Val;
use crate::ir::{Binary, Scalar, Unary};
use crate::native::lir::{Convert, Float, Fused, Op, Relation, Value, Width, Word};
use crate::native::services::Computation;

impl Emitter<'_> {
    pub fn single(&self, value: f32) -> Value {
        self.b.all(value.to_bits())
    }

    pub fn double(&self, value: f64) -> Value {
        self.b.splat(Width::Double, self.b.constant(value.to_bits() as i64))
    }

    /// The sign bit of each element, or all the others.
    fn sign(&self, ty: Scalar, sign: bool) -> Value {
        let bit = 1_i64 << (ty.bits() - 1);
        self.b.splat(Width::of(ty), self.b.constant(if sign { bit } else { !bit }))
    }

    pub fn float_unary(&self, op: Unary, x: &Val) -> Val {
        let (b, ty) = (self.b, op.result(x.ty));
        let each =
            |make: &dyn Fn(Value) -> Value| Val::lanes(ty, self.vectors(x).into_iter().map(make));
        let float = |op| each(&|vector| b.float(op, Width::of(ty), &[vector]));
        match op {
            Unary::Neg => each(&|vector| b.word(Word::Xor, vector, self.sign(ty, true))),
            Unary::Abs => each(&|vector| b.word(Word::And, vector, self.sign(ty, false))),
            Unary::Sqrt => float(Float::Sqrt),
            Unary::Floor => float(Float::Floor),
            Unary::Ceil => float(Float::Ceil),
            Unary::Trunc => float(Float::Trunc),
            Unary::RoundEven => float(Float::RoundEven),
            Unary::FromHalf => each(&|vector| b.convert(Convert::HalfToSingle, &[vector])),
            Unary::ToHalf => each(&|vector| b.convert(Convert::SingleToHalf, &[vector])),
            _ => self.compute(Computation::Unary(op), &[x], ty),
        }
    }

    pub fn float_binary(&self, op: Binary, x: &Val, y: &Val) -> Val {
        let (b, ty, width) = (self.b, x.ty, Width::of(x.ty));
        let each = |make: &dyn Fn(Value, Value) -> Value| {
            Val::lanes(
                ty,
                self.vectors(x).into_iter().zip(self.vectors(y)).map(|(x, y)| make(x, y)),
            )
        };
        match op {
            Binary::Add => each(&|x, y| self.float_sum(Float::Add, width, x, y)),
            Binary::Sub => each(&|x, y| self.float_sum(Float::Sub, width, x, y)),
            Binary::Mul => each(&|x, y| b.float(Float::Mul, width, &[x, y])),
            Binary::Div => each(&|x, y| b.float(Float::Div, width, &[x, y])),
            Binary::CopySign => each(&|x, y| {
                let magnitude = b.word(Word::And, x, self.sign(ty, false));
                b.word(Word::Or, magnitude, b.word(Word::And, y, self.sign(ty, true)))
            }),
            Binary::Min | Binary::Max => {
                let (plain_x, plain_y) = (self.wins_ties(op, x), self.wins_ties(op, y));
                each(&|x, y| {
                    let (x, y) = if plain_x { (y, x) } else { (x, y) };
                    self.extreme(op, width, x, y, plain_x || plain_y)
                })
            }
            _ => self.compute(Computation::Binary(op), &[x, y], ty),
        }
    }

    fn float_sum(&self, op: Float, width: Width, x: Value, y: Value) -> Value {
        let b = self.b;
        let product = |value| {
            b.pair(value, Op::Float(Float::Mul, width))
                .filter(|_| self.plan.kernel.options.fast_math)
        };
        let adds = op == Float::Add;
        match (product(x), product(y)) {
            (_, Some((p, q))) => {
                b.fused(if adds { Fused::Add } else { Fused::SubFrom }, width, [p, q, x])
            }
            (Some((p, q)), _) => {
                b.fused(if adds { Fused::Add } else { Fused::Sub }, width, [p, q, y])
            }
            _ => b.float(op, width, &[x, y]),
        }
    }

    /// Whether this is a constant that `Min` or `Max` gives unless the other operand beats it.
    fn wins_ties(&self, op: Binary, val: &Val) -> bool {
        self.as_constant(val).is_some_and(|bits| {
            let value = match val.ty {
                Scalar::F32 => f32::from_bits(bits as u32).into(),
                _ => f64::from_bits(bits as u64),
            };
            !value.is_nan() && (value != 0.0 || value.is_sign_negative() == (op == Binary::Min))
        })
    }

    fn extreme(&self, op: Binary, width: Width, x: Value, y: Value, y_wins_ties: bool) -> Value {
        let b = self.b;
        let ([low, high], zeros) =
            if op == Binary::Min { ([x, y], Word::Or) } else { ([y, x], Word::And) };
        let strict = b.select(width, b.compare(Relation::FloatLess(width), low, high), x, y);
        if y_wins_ties {
            return strict;
        }
        let equal = |x, y| b.compare(Relation::FloatEqual(width), x, y);
        let ordered = b.select(width, equal(x, y), b.word(zeros, x, y), strict);
        b.select(width, equal(y, y), ordered, x)
    }

    pub fn mul_add(&self, operands: [&Val; 3]) -> Val {
        let (ty, [x, y, z]) = (operands[0].ty, operands.map(|val| self.vectors(val)));
        let each = |at: usize| self.b.fused(Fused::Add, Width::of(ty), [x[at], y[at], z[at]]);
        Val::lanes(ty, (0..x.len()).map(each))
    }
}
