//! Plainer ways to say an operation or an address, given how its operands were made.

use super::Simplifier;
use crate::ir::{
    Address, Binary, Compare, Op, Operand, ParamKind, Reg, RegionId, Scalar, Space, Term, Unary,
    fold,
};

/// How many sums and products of a byte offset are taken apart.
const MOST_PARTS: usize = 16;

/// When a comparison holds. The bits, from the lowest, are for less, equal, greater and unordered.
fn outcomes(op: Compare) -> u8 {
    match op {
        Compare::Lt => 0b0001,
        Compare::Eq => 0b0010,
        Compare::Le => 0b0011,
        Compare::Gt => 0b0100,
        Compare::Ge => 0b0110,
        Compare::Ne => 0b1101,
    }
}

impl Simplifier<'_> {
    /// An operation that gives the same value of type `ty`. A `Copy` says that it is known.
    pub(super) fn reduce(&self, mut op: Op, ty: Scalar) -> Op {
        loop {
            if let Some(value) = fold(&self.kernel.regs, ty, &op) {
                return Op::Copy(self.resolve(value));
            }
            match self.rewrite(&op, ty) {
                Some(plainer) => op = plainer,
                None => return op,
            }
        }
    }

    fn rewrite(&self, op: &Op, ty: Scalar) -> Option<Op> {
        let (yes, no) = (Operand::bool(true), Operand::bool(false));
        Some(match *op {
            Op::Unary(Unary::Not, a) => match *self.op(a)? {
                Op::Unary(Unary::Not, inner) => Op::Copy(inner),
                _ => return None,
            },
            Op::Select(cond, a, b) if (a, b) == (no, yes) => Op::Unary(Unary::Not, cond),
            Op::Select(cond, a, b) if b == no => Op::Binary(Binary::And, cond, a),
            Op::Select(cond, a, b) if a == yes => Op::Binary(Binary::Or, cond, b),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if ty == Scalar::Bool => {
                self.joined_comparisons(op, a, b)?
            }
            // Operands that are put in order for an operation that needs none.
            Op::Binary(op, a, b) if op.commutes() && !ty.is_float() => {
                match (self.op(a)?, self.op(b)?) {
                    (&Op::Select(cond, x, y), other) if *other == Op::Select(cond, y, x) => {
                        Op::Binary(op, x, y)
                    }
                    _ => return None,
                }
            }
            Op::Cast(a) => match *self.op(a)? {
                Op::Cast(inner) if self.is_lost_on(inner, self.kernel.ty(a), ty) => Op::Cast(inner),
                _ => return None,
            },
            // The tag of an enum, or the handle of a reference, that was chosen between two.
            Op::Compare(op @ (Compare::Eq | Compare::Ne), a, tag @ Operand::Const(value))
                if !value.ty.is_float() =>
            {
                let Op::Select(cond, x @ Operand::Const(_), y @ Operand::Const(_)) = *self.op(a)?
                else {
                    return None;
                };
                let [x, y] = [x, y].map(|it| Operand::bool((it == tag) == (op == Compare::Eq)));
                Op::Select(cond, x, y)
            }
            _ => return None,
        })
    }

    /// The two values that a condition compares, and the [`outcomes`] for which it holds.
    fn comparison(&self, cond: Operand) -> Option<(Operand, Operand, u8)> {
        match *self.op(cond)? {
            Op::Compare(op, a, b) => Some((a, b, outcomes(op))),
            Op::Unary(Unary::Not, inner) => match *self.op(inner)? {
                Op::Compare(op, a, b) => Some((a, b, !outcomes(op))),
                _ => None,
            },
            _ => None,
        }
    }

    /// One comparison for two of the same values, as testing an `Ordering` gives.
    fn joined_comparisons(&self, op: Binary, first: Operand, second: Operand) -> Option<Op> {
        use Compare::{Eq, Ge, Gt, Le, Lt, Ne};
        let ((a, b, x), (c, d, y)) = (self.comparison(first)?, self.comparison(second)?);
        let possible = if self.kernel.ty(a).is_float() { 0b1111 } else { 0b0111 };
        match possible & if op == Binary::And { x & y } else { x | y } {
            _ if (a, b) != (c, d) => None,
            0 => Some(Op::Copy(Operand::bool(false))),
            all if all == possible => Some(Op::Copy(Operand::bool(true))),
            some => [Eq, Ne, Lt, Le, Gt, Ge]
                .into_iter()
                .find(|&it| outcomes(it) & possible == some)
                .map(|it| Op::Compare(it, a, b)),
        }
    }

    /// Whether a cast of an integer to `between` makes no difference to a further one to `to`.
    fn is_lost_on(&self, value: Operand, between: Scalar, to: Scalar) -> bool {
        let from = self.kernel.ty(value);
        let keeps_value =
            between.range().0 <= from.range().0 && from.range().1 <= between.range().1;
        let are_whole = !from.is_float() && between.is_integer() && to.is_integer();
        are_whole && (keeps_value || to.bits() <= between.bits())
    }

    /// Takes the byte offset of a reference apart again, into indices and strides. In a buffer of
    /// bytes it is the index already.
    pub(super) fn fold_address(&self, address: &mut Address) {
        let region = self.kernel.regions.get(address.region.index());
        let has_bytes = region
            .is_some_and(|it| matches!(it.space, Space::Global { .. }) && it.element.size() == 1);
        let most_parts = if has_bytes { 0 } else { MOST_PARTS };
        let handles = usize::from(address.region == RegionId::UNRESOLVED);
        let mut pending: Vec<_> = address.terms.drain(handles..).rev().collect();
        let mut parts = 0;
        while let Some(Term { index, stride }) = pending.pop() {
            parts += 1;
            let index = self.resolve(index);
            match (index, self.op(index).filter(|_| stride == 1 && parts < most_parts)) {
                (Operand::Const(value), _) => {
                    address.offset = address.offset.wrapping_add(value.bits.wrapping_mul(stride));
                }
                (_, Some(&Op::Binary(Binary::Add, a, b))) => {
                    pending.extend([a, b].map(|index| Term { index, stride }));
                }
                (_, Some(&Op::Binary(Binary::Mul, index, Operand::Const(scale)))) => {
                    pending.push(Term { index, stride: scale.bits });
                }
                _ => address.terms.push(Term { index, stride }),
            }
        }
    }

    /// What a load gives, if it reads a known place of a table or a parameter.
    pub(super) fn known_entries(&self, dsts: &[Reg], address: &Address) -> Option<Vec<Operand>> {
        let region = self.kernel.regions.get(address.region.index())?;
        let offset = address.offset as usize;
        match &region.space {
            _ if !address.terms.is_empty() => None,
            Space::Table(table) => Some(self.table_entries(dsts, table, offset)),
            &Space::Parameter { param } => self.parameter_entries(dsts, param, offset),
            _ => None,
        }
    }

    fn parameter_entries(&self, dsts: &[Reg], param: usize, offset: usize) -> Option<Vec<Operand>> {
        let ParamKind::Value { scalars, .. } = &self.kernel.params[param].kind else { return None };
        let entry = |(number, &dst): (usize, &Reg)| {
            let ty = self.kernel.ty(dst);
            let at =
                scalars.binary_search_by_key(&(offset + number * ty.bytes()), |it| it.0).ok()?;
            (self.kernel.ty(scalars[at].1) == ty).then_some(scalars[at].1.into())
        };
        dsts.iter().enumerate().map(entry).collect()
    }

    fn table_entries(&self, dsts: &[Reg], table: &[u8], offset: usize) -> Vec<Operand> {
        let mut bytes = table.iter().skip(offset);
        let entry = |&dst: &Reg| {
            let ty = self.kernel.ty(dst);
            let own = bytes.by_ref().take(ty.bytes()).enumerate();
            let bits = own.fold(0, |bits, (at, &byte)| bits | u64::from(byte) << (8 * at));
            Operand::constant(ty, if ty == Scalar::Bool { (bits != 0).into() } else { bits })
        };
        dsts.iter().map(entry).collect()
    }
}
