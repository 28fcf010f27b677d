//! Operators and casts, with the checks that Rust makes.

use super::state::{Flow, Lowerer, Place, Val};
use super::wide::is_wide;
use crate::frontend::form::{Describe, Kind, Node, Ty};
use crate::ir::{
    Binary, Compare, Const, FaultKind, Operand, Overflow, Scalar, Stmt, Unary, cannot_overflow,
};

fn is_scalar(ty: &Ty) -> bool {
    ty.peeled().1.scalar().is_some()
}

fn is_number(ty: &Ty) -> bool {
    is_scalar(ty) || is_wide(ty)
}

impl Lowerer {
    pub(super) fn unary(&mut self, op: Unary, operand: Node, callee: Describe) -> Flow<Val> {
        let value = self.eval(operand)?;
        if is_wide(&value.ty) {
            return self.wide_unary(op, value, true);
        }
        if !is_scalar(&value.ty) {
            return self.call(callee, vec![value], None);
        }
        let (ty, a) = (value.ty.peeled().1.clone(), self.scalar(value)?);
        if op == Unary::Neg {
            self.check_overflow(Overflow::Neg, a, a);
        }
        Ok(Val { ty, parts: vec![self.ir.unary(op, a)] })
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: Node,
        right: Node,
        callee: Describe,
    ) -> Flow<Val> {
        let left = self.eval(left)?;
        let right = self.holding(std::slice::from_ref(&left), |this| this.eval(right))?;
        if is_wide(&left.ty) && is_number(&right.ty) {
            return self.wide_arithmetic(op, left, right);
        }
        let right = self.narrow_amount(&left.ty, right)?;
        if !is_scalar(&left.ty) || !is_scalar(&right.ty) {
            return self.call(callee, vec![left, right], None);
        }
        let ty = left.ty.peeled().1.clone();
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        Ok(Val { ty, ..self.arithmetic(op, a, b)? })
    }

    pub(super) fn compare(
        &mut self,
        op: Compare,
        left: Node,
        right: Node,
        callee: Describe,
    ) -> Flow<Val> {
        let (left, right) = (self.compared(left)?, self.compared(right)?);
        if is_wide(&left.ty) && is_wide(&right.ty) {
            return Ok(Val::scalar(Scalar::Bool, self.wide_compare(op, left, right)?));
        }
        if !is_scalar(&left.ty) || !is_scalar(&right.ty) {
            let mut by_reference = |value: Val| match value.ty {
                Ty::Scalar(..) => self.borrow(Place::Value(value), false),
                _ => Ok(value),
            };
            let arguments = vec![by_reference(left)?, by_reference(right)?];
            return self.call(callee, arguments, None);
        }
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        Ok(Val::scalar(Scalar::Bool, self.ir.compare(op, a, b)))
    }

    /// An operand of a comparison: a scalar's value, or a reference to anything else.
    fn compared(&mut self, node: Node) -> Flow<Val> {
        let place = self.place(node, false)?;
        if place.ty().scalar().is_some() {
            let (site, _) = self.frame.function.expr(node);
            self.at(site, |this| this.read(place))
        } else if is_scalar(place.ty()) {
            self.read(place)
        } else {
            self.borrow(place, false)
        }
    }

    /// As in Rust, the right side is evaluated first if both are primitive before type parameters
    /// are filled in, and else the left.
    pub(super) fn update(
        &mut self,
        op: Binary,
        target: Node,
        value: Node,
        callee: Describe,
        are_named: bool,
    ) -> Flow<Val> {
        let is_primitive = are_named
            && self.input_type(callee, 0).is_some_and(|ty| is_number(&ty))
            && self.input_type(callee, 1).is_some_and(|ty| is_number(&ty) && ty.peeled().0 == 0);
        let (value, place) = if is_primitive {
            (self.eval(value)?, self.place(target, true)?)
        } else {
            let place = self.place(target, true)?;
            (self.eval(value)?, place)
        };
        if place.ty().wide_sign().is_some() && is_number(&value.ty) {
            let old = self.read(place.clone())?;
            let result = self.wide_arithmetic(op, old, value)?;
            return self.write(place, result).map(|()| Val::unit());
        }
        let value = self.narrow_amount(place.ty(), value)?;
        if place.ty().scalar().is_none() || !is_scalar(&value.ty) {
            let place = self.borrow(place, true)?;
            return self.call(callee, vec![place, value], None);
        }
        let (site, _) = self.frame.function.expr(target);
        let (b, a) = (self.scalar(value)?, self.at(site, |this| this.read(place.clone()))?);
        let result = self.arithmetic(op, a.parts[0], b)?;
        self.at(site, |this| {
            let result = Val { ty: place.ty().clone(), ..result };
            this.write(place, result.clone())?;
            this.step_assigned(&result);
            Ok(Val::unit())
        })
    }

    fn arithmetic(&mut self, op: Binary, a: Operand, mut b: Operand) -> Flow<Val> {
        let ty = self.ir.ty(a);
        match op {
            Binary::Add => self.check_overflow(Overflow::Add, a, b),
            Binary::Sub => self.check_overflow(Overflow::Sub, a, b),
            Binary::Mul => self.check_overflow(Overflow::Mul, a, b),
            Binary::Shl | Binary::Shr => {
                self.check_overflow(Overflow::Shift, a, b);
                b = self.ir.cast(b, ty);
            }
            Binary::Div | Binary::Rem if ty.is_integer() => self.check_divisor(op, a, b)?,
            _ => {}
        }
        Ok(Val::scalar(ty, self.ir.binary(op, a, b)))
    }

    fn check_overflow(&mut self, op: Overflow, a: Operand, b: Operand) {
        let ty = self.ir.ty(a);
        if self.flavor.is_checked() && ty.is_integer() && !cannot_overflow(op, ty, a, b) {
            self.ir.push(Stmt::CheckOverflow { op, a, b });
        }
    }

    fn check_divisor(&mut self, op: Binary, a: Operand, b: Operand) -> Flow {
        let ty = self.ir.ty(a);
        let sign = if op == Binary::Div { '/' } else { '%' };
        let fault = |this: &mut Self, cond, kind, reason: &'static str| {
            this.when(cond, |this| {
                let message =
                    this.ir.message(format!("{reason}: {{}} {sign} {{}}"), move |values| {
                        let [a, b] = [0, 1].map(|at| Const::new(ty, values[at]));
                        format!("{reason}: {a} {sign} {b}")
                    });
                this.fault(kind, message, vec![a, b])
            })
        };
        let is_zero = self.ir.is(b, 0);
        fault(self, is_zero, FaultKind::DivideByZero, "division by zero")?;
        if ty.is_signed() {
            let (is_least, is_minus_one) =
                (self.ir.is(a, ty.range().0 as u64), self.ir.is(b, u64::MAX));
            let overflows = self.ir.binary(Binary::And, is_least, is_minus_one);
            fault(self, overflows, FaultKind::Overflow, "the quotient overflows")?;
        }
        Ok(())
    }

    pub(super) fn cast(&mut self, node: Node, to: &Ty) -> Flow<Val> {
        let value = self.eval(node)?;
        if value.ty.wide_sign().is_some() {
            return self.wide_cast(value, to);
        }
        if to.wide_sign().is_some() {
            return match value.ty.adt().cloned() {
                Some(adt) => self.wide_discriminant(&adt, &value, to),
                None => self.wide_cast(value, to),
            };
        }

        let Some(scalar) = to.scalar() else { return self.coerce(value, to) };
        if value.ty.kind().is_some_and(|kind| *kind != Kind::Data) {
            return self.unsupported(
                "a function has no address in device code",
                "use an enum to tell functions apart",
            );
        }
        let Some(adt) = value.ty.adt() else {
            let a = self.scalar(value)?;
            return Ok(Val::scalar(scalar, self.ir.cast(a, scalar)));
        };
        // An enum's tag numbers its variants.
        let tag = self.expect(value.parts.first().copied())?;
        let mut result = self.ir.cast(tag, scalar);
        for (index, variant) in adt.variants.iter().enumerate() {
            if variant.discriminant != index as i128 {
                let is_it = self.ir.is(tag, index as u64);
                result = self.ir.select(
                    is_it,
                    Operand::constant(scalar, variant.discriminant as u64),
                    result,
                );
            }
        }
        Ok(Val::scalar(scalar, result))
    }
}
