//! Ways to visit statements and their parts without naming every kind.

use super::{Access, Body, Inst, Op, Operand, Reg, Stmt, UnitCall, WarpOp};

/// Visits every statement in program order, each before those that it holds.
pub fn walk<'a>(body: &'a [Inst], visit: &mut impl FnMut(&'a Inst)) {
    for inst in body {
        visit(inst);
        inst.stmt.bodies().for_each(|inner| walk(inner, visit));
    }
}

/// As [`walk`], with the right to change them.
pub fn walk_mut(body: &mut [Inst], visit: &mut impl FnMut(&mut Inst)) {
    for inst in body {
        visit(inst);
        inst.stmt.bodies_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

/// Defines the accessors once for shared and once for mutable references.
macro_rules! parts {
    ($bodies:ident, $access:ident, $operands:ident, $dsts:ident $(, $mut:tt)?) => {
        impl Op {
            #[inline]
            pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Operand)) {
                match self {
                    Self::Builtin(_) => {}
                    Self::Copy(a) | Self::Unary(_, a) | Self::Cast(a) | Self::Bitcast(a) => visit(a),
                    Self::Binary(_, a, b) | Self::Compare(_, a, b) => {
                        [a, b].into_iter().for_each(visit);
                    }
                    Self::MulAdd(a, b, c) | Self::Select(a, b, c) => {
                        [a, b, c].into_iter().for_each(visit);
                    }
                    Self::Call(_, arguments) => arguments.into_iter().for_each(visit),
                }
            }
        }

        impl Stmt {
            /// The bodies directly inside this statement.
            #[inline]
            pub fn $bodies(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Body> {
                let (first, second) = match self {
                    Self::If { then, otherwise, .. } => (Some(then), Some(otherwise)),
                    Self::Loop { body, .. } | Self::Block { body, .. } => (Some(body), None),
                    _ => (None, None),
                };
                first.into_iter().chain(second)
            }

            #[inline]
            pub fn $access(&$($mut)? self) -> Option<&$($mut)? Access> {
                match self {
                    Self::Load { access, .. }
                    | Self::Store { access, .. }
                    | Self::Atomic { access, .. } => Some(access),
                    Self::Unit(UnitCall { access, .. }) => access.into(),
                    _ => None,
                }
            }

            /// Visits what this statement itself reads, the indices of its address included.
            #[inline]
            pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Operand)) {
                if let Some(access) = self.$access() {
                    for term in &$($mut)? access.address.terms {
                        visit(&$($mut)? term.index);
                    }
                }
                match self {
                    Self::Assign { op, .. } => op.$operands(visit),
                    Self::Store { values, .. } | Self::Unit(UnitCall { values, .. }) => {
                        values.into_iter().for_each(visit);
                    }
                    Self::Fault { values, .. }
                    | Self::Print { values, .. }
                    | Self::Step { values, .. } => values.into_iter().for_each(visit),
                    Self::Atomic { value: a, expected: b, .. }
                    | Self::Bounds { index: a, len: b, .. }
                    | Self::CheckOverflow { a, b, .. } => [a, b].into_iter().for_each(visit),
                    Self::If { cond: a, .. } | Self::Barrier { vote: Some((_, _, a)), .. } => visit(a),
                    Self::Warp { op: WarpOp::Shuffle { lane, width, .. }, mask, value, .. } => {
                        [mask, value, lane, width].into_iter().for_each(visit);
                    }
                    Self::Warp { mask, value, .. } => [mask, value].into_iter().for_each(visit),
                    Self::Load { .. }
                    | Self::Fence(_)
                    | Self::Loop { .. }
                    | Self::Block { .. }
                    | Self::Break(..)
                    | Self::Return
                    | Self::Barrier { vote: None, .. } => {}
                }
            }

            /// The registers that this statement itself assigns.
            #[inline]
            pub fn $dsts(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Reg> {
                let (one, many) = match self {
                    Self::Assign { dst, .. }
                    | Self::Atomic { dst, .. }
                    | Self::Warp { dst, .. }
                    | Self::Barrier { vote: Some((dst, _, _)), .. } => (Some(dst), None),
                    Self::Load { dsts, .. } | Self::Unit(UnitCall { dsts, .. }) => (None, Some(dsts)),
                    _ => (None, None),
                };
                one.into_iter().chain(many.into_iter().flatten())
            }
        }
    };
}

parts!(bodies, access, operands, dsts);
parts!(bodies_mut, access_mut, operands_mut, dsts_mut, mut);
