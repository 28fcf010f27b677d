//! Drops the checks that cannot fail, and settles the tests whose answer the ranges give.

use rustc_hash::FxHashSet;

use crate::analysis::ranges::{Facts, Interval, walk_ranges};
use crate::analysis::{Definitions, Sharing};
use crate::assumptions::Assumptions;
use crate::ir::{Binary, Inst, Kernel, Op, Operand, Scalar, Stmt};

enum Decision {
    Drop,
    Becomes(Op),
    Takes(bool),
}

/// For SSA form. No value of the launch gets into the code, only answers, so that launches which
/// get the same answers can share it. [`simplify`](super::simplify) does the rest.
///
/// Gives whether it has settled what a loop hands to its next iteration, as for a counter that cannot
/// saturate. The ranges then know more of that loop.
pub fn decide(kernel: &mut Kernel, assumptions: &Assumptions) -> bool {
    let definitions = Definitions::of(kernel);
    let (mut decisions, mut handed, mut has_settled) = (Vec::new(), FxHashSet::default(), false);
    walk_ranges(kernel, &definitions, assumptions, &mut |inst, facts| {
        if let Stmt::Loop { head, .. } = &inst.stmt {
            handed.extend(head.carried.iter().filter_map(|it| it.next.as_reg()));
        }
        let decision = decision(&inst.stmt, &definitions, facts);
        has_settled |= decision.is_some() && inst.stmt.dsts().any(|dst| handed.contains(dst));
        decisions.push(decision);
    });
    apply(&mut kernel.body, &mut decisions.into_iter());
    has_settled
}

fn decision(stmt: &Stmt, definitions: &Definitions, facts: &mut Facts<'_>) -> Option<Decision> {
    match *stmt {
        Stmt::Bounds { index, len, .. } => {
            (facts.difference(index, len).high < 0).then_some(Decision::Drop)
        }
        Stmt::If { cond, .. } => facts.truth(cond).map(Decision::Takes),
        // A value that fits a short type is the same after a cast to that.
        Stmt::Assign { dst, op: Op::Cast(short) }
            if facts.ty(dst.into()).is_integer() && facts.ty(short).is_integer() =>
        {
            let &Op::Cast(value) = definitions.op(short)? else { return None };
            let ty = facts.ty(short);
            let fits =
                ty.bits() < 32 && facts.ty(value).is_integer() && facts.range(value).fits(ty);
            fits.then_some(Decision::Becomes(Op::Cast(value)))
        }
        // A count of steps that is the same for all threads, though they start apart.
        Stmt::Assign { dst, op: Op::Binary(Binary::Div, ..) }
            if facts.ty(dst.into()).is_integer()
                && definitions.sharing(dst.into()) == Sharing::None =>
        {
            let (ty, only) = (facts.ty(dst.into()), facts.range(dst.into()).as_point()?);
            Some(Decision::Becomes(Op::Copy(Operand::constant(ty, only as u64 & ty.mask()))))
        }
        Stmt::Assign { dst, ref op } => {
            let known = match facts.ty(dst.into()) {
                Scalar::Bool => facts.truth(dst.into()).map(Operand::bool),
                ty => chosen_operand(op, ty, facts),
            };
            known.map(|value| Decision::Becomes(Op::Copy(value)))
        }
        _ => None,
    }
}

/// The operand that an operation gives back.
fn chosen_operand(op: &Op, ty: Scalar, facts: &mut Facts<'_>) -> Option<Operand> {
    match *op {
        Op::Select(cond, a, b) => Some(if facts.truth(cond)? { a } else { b }),
        _ if !ty.is_integer() => None,
        Op::Binary(op @ (Binary::Min | Binary::Max), a, b) => {
            Some(if facts.is_at_most(a, b)? == (op == Binary::Min) { a } else { b })
        }
        Op::Binary(Binary::Rem, a, b) => {
            (facts.range(a).low >= 0 && facts.difference(a, b).high < 0).then_some(a)
        }
        Op::Binary(Binary::And, a, Operand::Const(mask)) => {
            let low_ones = (1_i128 << mask.bits.trailing_ones()) - 1;
            facts.range(a).is_within(Interval::new(0, low_ones)).then_some(a)
        }
        _ => None,
    }
}

fn apply(body: &mut Vec<Inst>, decisions: &mut impl Iterator<Item = Option<Decision>>) {
    body.retain_mut(|inst| {
        let decision = decisions.next().flatten();
        inst.stmt.bodies_mut().for_each(|inner| apply(inner, decisions));
        match (decision, &mut inst.stmt) {
            (Some(Decision::Drop), _) => return false,
            (Some(Decision::Becomes(new)), Stmt::Assign { op, .. }) => *op = new,
            (Some(Decision::Takes(arm)), Stmt::If { cond, .. }) => *cond = Operand::bool(arm),
            _ => {}
        }
        true
    });
}
