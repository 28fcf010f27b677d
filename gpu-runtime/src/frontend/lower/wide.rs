//! 128-bit integers, which are two halves. The library does their arithmetic.

use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::{Adt, Bound, Describe, Ty, Value};
use crate::ir::{Binary, Compare, Operand, Scalar, Unary};
use crate::lang::wide::{self, Operation};

/// Whether it is such an integer, or refers to one.
pub(super) fn is_wide(ty: &Ty) -> bool {
    ty.peeled().1.wide_sign().is_some()
}

impl Lowerer {
    fn behind_references(&mut self, value: Val) -> Flow<Val> {
        let place = self.peel(Place::Value(value))?;
        self.read(place)
    }

    /// What an operator gives, with the checks that Rust makes.
    pub(super) fn wide_arithmetic(&mut self, op: Binary, a: Val, b: Val) -> Flow<Val> {
        let (a, b) = (self.behind_references(a)?, self.behind_references(b)?);
        if self.flavor.is_checked() || matches!(op, Binary::Div | Binary::Rem) {
            self.wide_call(wide::CHECK, op, a.clone(), b.clone())?;
        }
        self.wide_binary(op, a, b)
    }

    /// It wraps.
    pub(super) fn wide_binary(&mut self, op: Binary, a: Val, b: Val) -> Flow<Val> {
        self.wide_call(wide::OPERATE, op, a, b)
    }

    fn wide_call(&mut self, callees: [Describe; 2], op: Binary, a: Val, b: Val) -> Flow<Val> {
        let is_signed = self.expect(a.ty.wide_sign())?;
        let operation = self.expect(Operation::of(op))?;
        let arguments = vec![
            self.constant(Operation::ty(), &operation.constant())?,
            a.clone(),
            self.wide_cast(b, &a.ty)?,
        ];
        self.call(callees[usize::from(is_signed)], arguments, None)
    }

    pub(super) fn wide_unary(&mut self, op: Unary, a: Val, is_checked: bool) -> Flow<Val> {
        let a = self.behind_references(a)?;
        match op {
            Unary::Neg if is_checked => {
                self.wide_arithmetic(Binary::Sub, Val::zero(a.ty.clone()), a)
            }
            Unary::Neg => self.wide_binary(Binary::Sub, Val::zero(a.ty.clone()), a),
            _ => Ok(Val {
                parts: a.parts.iter().map(|&half| self.ir.unary(op, half)).collect(),
                ..a
            }),
        }
    }

    pub(super) fn wide_compare(&mut self, op: Compare, a: Val, b: Val) -> Flow<Operand> {
        let (a, b) = (self.behind_references(a)?, self.behind_references(b)?);
        let high = if a.ty.wide_sign() == Some(true) { Scalar::I64 } else { Scalar::U64 };
        let (a_high, b_high) = (self.ir.cast(a.parts[1], high), self.ir.cast(b.parts[1], high));
        let is_tie = self.ir.compare(Compare::Eq, a_high, b_high);
        let (by_low, by_high) =
            (self.ir.compare(op, a.parts[0], b.parts[0]), self.ir.compare(op, a_high, b_high));
        Ok(self.ir.select(is_tie, by_low, by_high))
    }

    /// The right operand for a `left` one. A wide amount of a shift is made a scalar that is out of
    /// range if it is, with the same low bits.
    pub(super) fn narrow_amount(&mut self, left: &Ty, right: Val) -> Flow<Val> {
        if left.peeled().1.scalar().is_none() || !is_wide(&right.ty) {
            return Ok(right);
        }
        let parts = self.behind_references(right)?.parts;
        let (is_small, large) = (
            self.ir.is(parts[1], 0),
            self.ir.binary(Binary::Or, parts[0], Operand::usize(1 << 63)),
        );
        Ok(Val::scalar(Scalar::U64, self.ir.select(is_small, parts[0], large)))
    }

    /// `as`, of an enum without fields.
    pub(super) fn wide_discriminant(&mut self, adt: &Adt, value: &Val, to: &Ty) -> Flow<Val> {
        let mut result = Val::zero(to.clone());
        for (index, variant) in adt.variants.iter().enumerate() {
            let is_it = self.ir.is(self.expect(value.parts.first().copied())?, index as u64);
            let own = self.constant(to.clone(), &variant.discriminant.constant())?;
            for (part, own) in result.parts.iter_mut().zip(own.parts) {
                *part = self.ir.select(is_it, own, *part);
            }
        }
        Ok(result)
    }

    /// What a pattern compares a value of type `ty` with.
    pub(super) fn wide_bound(&mut self, bound: Bound, ty: &Ty) -> Flow<Val> {
        match bound {
            Bound::Integer(integer) => self.constant(ty.clone(), &integer.constant()),
            Bound::Constant(node) => self.eval(node),
            Bound::Float(..) => self.mismatch(),
        }
    }

    /// `as`, where either type is wide.
    pub(super) fn wide_cast(&mut self, value: Val, to: &Ty) -> Flow<Val> {
        let is_signed = usize::from(value.ty.wide_sign().or(to.wide_sign()) == Some(true));
        match (value.ty.scalar(), to.scalar()) {
            (Some(from), _) if from.is_float() => {
                let double = Val::scalar(Scalar::F64, self.ir.cast(value.parts[0], Scalar::F64));
                self.call(wide::FROM_DOUBLE[is_signed], vec![double], None)
            }
            (Some(from), _) => {
                let low = self.ir.cast(value.parts[0], Scalar::U64);
                let mut high = Operand::usize(0);
                if from.is_signed() {
                    let signed = self.ir.cast(low, Scalar::I64);
                    let sign =
                        self.ir.binary(Binary::Shr, signed, Operand::constant(Scalar::I64, 63));
                    high = self.ir.cast(sign, Scalar::U64);
                }
                Ok(Val { ty: to.clone(), parts: vec![low, high] })
            }
            (_, Some(Scalar::F32)) => self.call(wide::TO_SINGLE[is_signed], vec![value], None),
            (_, Some(Scalar::F64)) => self.call(wide::TO_DOUBLE[is_signed], vec![value], None),
            (_, Some(narrow)) => Ok(Val::scalar(narrow, self.ir.cast(value.parts[0], narrow))),
            (None, None) => Ok(Val { ty: to.clone(), ..value }),
        }
    }
}
