//! Gives control flow and assignments the plainest shape, for engines and for readers of CUDA.

use super::{Counts, diverges};
use crate::ir::{Binary, Body, Inst, Kernel, Label, Op, Operand, Reg, RegInfo, Scalar, Stmt, walk};

/// Early returns become `else` branches up to this depth.
const MOST_NESTED_RETURNS: usize = 8;
/// The right side of `&&` or `||` runs for all lanes if it is no longer than this.
const MOST_SPECULATED: usize = 8;

/// Turns `temporary = op; variable = temporary` into `variable = op`.
pub(super) fn coalesce(kernel: &mut Kernel, kept: &[Operand]) {
    fn visit(body: &mut Body, counts: &Counts, regs: &mut [RegInfo]) {
        for mut inst in std::mem::take(body) {
            inst.stmt.bodies_mut().for_each(|inner| visit(inner, counts, regs));
            if let Stmt::Assign { dst, op: Op::Copy(Operand::Reg(temporary)) } = inst.stmt
                && (counts.assigned[temporary.index()], counts.read[temporary.index()]) == (1, 1)
                && let Some(last) = body.last_mut()
                && matches!(last.stmt, Stmt::Assign { .. } | Stmt::Load { .. })
                && last.stmt.dsts().eq([&temporary])
            {
                last.stmt.dsts_mut().for_each(|own| *own = dst);
                if regs[dst.index()].name.is_none() {
                    regs[dst.index()].name = regs[temporary.index()].name.take();
                }
            } else {
                body.push(inst);
            }
        }
    }
    let counts = Counts::of(kernel, kept);
    visit(&mut kernel.body, &counts, &mut kernel.regs);
}

pub(super) fn tidy(kernel: &mut Kernel, kept: &[Operand]) {
    let counts = Counts::of(kernel, kept);
    tidy_body(&mut kernel.body, &counts, &mut kernel.regs);
}

fn tidy_body(body: &mut Body, counts: &Counts, regs: &mut Vec<RegInfo>) {
    for mut inst in std::mem::take(body) {
        if let Stmt::Block { label, body, .. } = &mut inst.stmt {
            drop_final_breaks(body, *label, MOST_NESTED_RETURNS);
        }
        inst.stmt.bodies_mut().for_each(|inner| tidy_body(inner, counts, regs));
        match &mut inst.stmt {
            Stmt::Block { label, body: inner, .. } if !jumps_to(inner, *label) => {
                body.append(inner)
            }
            Stmt::If { cond, then, otherwise } => {
                if let Some((dst, op, right)) = short_circuit(then, otherwise, counts) {
                    regs.push(RegInfo { ty: Scalar::Bool, name: None });
                    let value = Reg(regs.len() as u32 - 1);
                    right
                        .last_mut()
                        .into_iter()
                        .flat_map(|last| last.stmt.dsts_mut())
                        .for_each(|own| *own = value);
                    body.append(right);
                    let op = Op::Binary(op, *cond, value.into());
                    body.push(Inst { site: inst.site, stmt: Stmt::Assign { dst, op } });
                    continue;
                }
                // What follows a guard needs no branch around it.
                let rest = match (is_exit(then), is_exit(otherwise)) {
                    (true, false) => std::mem::take(otherwise),
                    (false, true) => std::mem::take(then),
                    _ => Vec::new(),
                };
                body.push(inst);
                body.extend(rest);
            }
            _ => body.push(inst),
        }
        if diverges(body) {
            break;
        }
    }
}

fn is_exit(body: &[Inst]) -> bool {
    matches!(body, [_]) && diverges(body)
}

fn jumps_to(body: &[Inst], label: Label) -> bool {
    let mut found = false;
    walk(body, &mut |inst| found |= inst.stmt == Stmt::leave(label));
    found
}

/// Removes the jumps to the end of `body`, where the block `label` ends too.
fn drop_final_breaks(body: &mut Body, label: Label, depth: usize) {
    let leaves = |arm: &Body| arm.last().is_some_and(|last| last.stmt == Stmt::leave(label));
    let first = body.iter().position(|inst| matches!(&inst.stmt, Stmt::If { then, otherwise, .. } if leaves(then) != leaves(otherwise)));
    if let Some(at) = first.filter(|_| depth > 0) {
        let rest = body.split_off(at + 1);
        if let Stmt::If { then, otherwise, .. } = &mut body[at].stmt {
            let arm = if leaves(then) { otherwise } else { then };
            if !diverges(arm) {
                arm.extend(rest);
            }
        }
    }
    if leaves(body) {
        body.pop();
    }
    if let Some(Inst { stmt: Stmt::If { then, otherwise, .. }, .. }) = body.last_mut() {
        [then, otherwise]
            .into_iter()
            .for_each(|arm| drop_final_breaks(arm, label, depth.saturating_sub(1)));
    }
}

/// Recognises `&&` and `||` with a cheap right side that has no effect. Gives the result's
/// register, the operator, and the right side.
fn short_circuit<'a>(
    then: &'a mut Body,
    otherwise: &'a mut Body,
    counts: &Counts,
) -> Option<(Reg, Binary, &'a mut Body)> {
    let decided = |arm: &Body, value| match arm[..] {
        [Inst { stmt: Stmt::Assign { dst, op: Op::Copy(constant) }, .. }]
            if constant == Operand::bool(value) =>
        {
            Some(dst)
        }
        _ => None,
    };
    let (result, op, right) = match (decided(otherwise, false), decided(then, true)) {
        (Some(result), _) => (result, Binary::And, then),
        (_, Some(result)) => (result, Binary::Or, otherwise),
        _ => return None,
    };
    let is_cheap = |inst: &Inst| match inst.stmt {
        Stmt::Assign { op: Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Call(..), .. } => false,
        Stmt::Assign { dst, .. } => dst == result || counts.assigned.get(dst.index()) == Some(&1),
        _ => false,
    };
    let (last, earlier) = right.split_last()?;
    let sets_result = |inst: &Inst| inst.stmt.dsts().eq([&result]);
    let is_simple = right.len() <= MOST_SPECULATED && right.iter().all(is_cheap);
    if !is_simple || !sets_result(last) || earlier.iter().any(sets_result) {
        return None;
    }
    // A variable that is assigned only here may be read in a later iteration of a loop.
    let mut reads = vec![0; earlier.len()];
    for inst in right.iter() {
        inst.stmt.operands(|operand| {
            let at = earlier
                .iter()
                .position(|own| own.stmt.dsts().any(|&dst| Operand::from(dst) == *operand));
            at.into_iter().for_each(|at| reads[at] += 1);
        });
    }
    let stays_inside =
        |(inst, reads): (&Inst, u32)| inst.stmt.dsts().all(|dst| counts.read[dst.index()] == reads);
    earlier.iter().zip(reads).all(stays_inside).then_some((result, op, right))
}
