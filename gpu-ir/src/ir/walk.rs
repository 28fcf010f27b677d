//! Ways to visit statements and their parts without naming every kind.

use std::slice;

use super::{
    Access, Body, Carried, Inst, Label, MessageId, Op, Operand, Reg, Stmt, UnitCall, WarpOp,
};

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

/// Whether any statement of a body, however deep, passes a test.
pub fn contains(body: &[Inst], test: &impl Fn(&Stmt) -> bool) -> bool {
    let holds = |stmt: &Stmt| test(stmt) || stmt.bodies().any(|inner| contains(inner, test));
    body.iter().any(|inst| holds(&inst.stmt))
}

/// Whether a body has a `Break` with this label.
pub fn jumps_to(body: &[Inst], label: Label) -> bool {
    contains(body, &|stmt| matches!(stmt, Stmt::Break(target, _) if *target == label))
}

/// The number of statements in a body, however deep.
pub fn size(body: &[Inst]) -> usize {
    body.iter().map(|inst| 1 + inst.stmt.bodies().map(|inner| size(inner)).sum::<usize>()).sum()
}

/// How deep branches, blocks and loops nest in a body.
pub fn depth(body: &[Inst]) -> usize {
    let inner = body.iter().flat_map(|inst| inst.stmt.bodies());
    inner.map(|body| 1 + depth(body)).max().unwrap_or(0)
}

/// Identifies a statement for as long as it stays where it is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstId(usize);

impl Inst {
    #[inline]
    pub fn id(&self) -> InstId {
        InstId(std::ptr::from_ref(self).addr())
    }
}

impl Stmt {
    /// Visits each register that this statement itself reads.
    #[inline]
    pub fn reads(&self, mut visit: impl FnMut(Reg)) {
        self.operands(|operand| {
            if let Operand::Reg(reg) = *operand {
                visit(reg);
            }
        });
    }
}

/// Defines the accessors once for shared and once for mutable references.
macro_rules! parts {
    ($bodies:ident, $access:ident, $message:ident, $operands:ident, $dsts:ident, $slice_of:ident $(, $mut:tt)?) => {
        impl Op {
            #[inline]
            pub fn $operands(&$($mut)? self, mut visit: impl FnMut(&$($mut)? Operand)) {
                match self {
                    Self::Builtin(_) => {}
                    Self::Copy(a) | Self::Unary(_, a) | Self::Cast(a) | Self::Bitcast(a) => visit(a),
                    Self::Binary(_, a, b) | Self::Exact(_, a, b) | Self::Compare(_, a, b) => {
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

            pub fn $message(&$($mut)? self) -> Option<&$($mut)? MessageId> {
                match self {
                    Self::Bounds { message, .. }
                    | Self::Fault { message, .. }
                    | Self::Print { message, .. } => Some(message),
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
                    | Self::Step { values, .. }
                    | Self::Break(_, values) => values.into_iter().for_each(visit),
                    Self::Atomic { value: a, expected: b, .. }
                    | Self::Bounds { index: a, len: b, .. }
                    | Self::CheckOverflow { a, b, .. } => [a, b].into_iter().for_each(visit),
                    Self::If { cond: a, .. } | Self::Barrier { vote: Some((_, _, a)), .. } => visit(a),
                    Self::Warp { op: WarpOp::Shuffle { lane, width, .. }, mask, value, .. } => {
                        [mask, value, lane, width].into_iter().for_each(visit);
                    }
                    Self::Warp { mask, value, .. } => [mask, value].into_iter().for_each(visit),
                    Self::Loop { head, .. } => {
                        for Carried { first, next, .. } in &$($mut)? head.carried {
                            visit(first);
                            visit(next);
                        }
                    }
                    Self::Load { .. }
                    | Self::Fence(_)
                    | Self::Block { .. }
                    | Self::Return
                    | Self::Barrier { vote: None, .. } => {}
                }
            }

            /// The registers that this statement itself assigns.
            #[inline]
            pub fn $dsts(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Reg> {
                let (regs, carried): (&$($mut)? [Reg], &$($mut)? [Carried]) = match self {
                    Self::Assign { dst, .. }
                    | Self::Atomic { dst, .. }
                    | Self::Warp { dst, .. }
                    | Self::Barrier { vote: Some((dst, _, _)), .. } => {
                        (slice::$slice_of(dst), &$($mut)? [])
                    }
                    Self::Load { dsts, .. } | Self::Unit(UnitCall { dsts, .. }) => (dsts, &$($mut)? []),
                    Self::Block { results, .. } => (results, &$($mut)? []),
                    Self::Loop { head, .. } => (&$($mut)? [], &$($mut)? head.carried),
                    _ => (&$($mut)? [], &$($mut)? []),
                };
                regs.into_iter().chain(carried.into_iter().map(|Carried { reg, .. }| reg))
            }
        }
    };
}

parts!(bodies, access, message, operands, dsts, from_ref);
parts!(bodies_mut, access_mut, message_mut, operands_mut, dsts_mut, from_mut, mut);
