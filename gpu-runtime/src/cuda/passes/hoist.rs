//! Moves range checks out of innermost loops.
//!
//! A check between the loads of a loop keeps the compiler from overlapping them. Where an index
//! moves in a straight line with the loop's counter, one test before the loop covers every
//! iteration. If it passes, a copy of the loop without those checks runs. Otherwise the loop runs
//! as it was, and fails or not exactly as it would have.

use std::mem;

use rustc_hash::FxHashMap;

use super::affine::{Analysis, Guard};
use super::{carried, contains, mentions};
use crate::ir::{Body, Inst, Kernel, Label, Op, Operand, Reg, Stmt, walk, walk_mut};

pub(super) fn hoist_checks(kernel: &mut Kernel) {
    let mut counts = vec![0; kernel.regs.len()];
    mentions(&kernel.body, |reg| counts[reg.index()] += 1);
    let body = mem::take(&mut kernel.body);
    kernel.body = rewrite(kernel, &counts, body);
}

fn rewrite(kernel: &mut Kernel, counts: &[usize], body: Body) -> Body {
    let mut result = Body::new();
    for mut inst in body {
        for inner in inst.stmt.bodies_mut() {
            *inner = rewrite(kernel, counts, mem::take(inner));
        }
        let start = match result.last().map(|inst| &inst.stmt) {
            Some(&Stmt::Assign { dst, op: Op::Copy(value) }) => Some((dst, value)),
            _ => None,
        };
        let Some((guard, fast)) = without_checks(kernel, &inst, start) else {
            result.push(inst);
            continue;
        };
        if guard.test == Operand::bool(true) {
            result.push(fast);
            continue;
        }
        // With its counter's first assignment, each copy can be written as a `for`.
        let (site, start) = (inst.site, result.pop_if(|_| guard.covers_start));
        let [mut then, otherwise] =
            [fast, inst].map(|it| start.iter().cloned().chain([it]).collect::<Body>());
        rename(kernel, counts, &otherwise, &mut then);
        result.extend(guard.prelude);
        result.push(Inst { site, stmt: Stmt::If { cond: guard.test, then, otherwise } });
    }
    result
}

/// For a loop that has checks to hoist: their test, and the loop that may run if it holds.
/// `start` is a copy that comes just before the loop.
fn without_checks(
    kernel: &mut Kernel,
    inst: &Inst,
    start: Option<(Reg, Operand)>,
) -> Option<(Guard, Inst)> {
    let Stmt::Loop { label, body, .. } = &inst.stmt else { return None };
    // Threads that took different copies would no longer meet.
    let unsuitable = |stmt: &Stmt| match stmt {
        Stmt::Unit(call) => call.op.needs_whole_warp(),
        _ => matches!(stmt, Stmt::Loop { .. } | Stmt::Barrier { .. } | Stmt::Warp { .. }),
    };
    if contains(body, unsuitable) || !contains(body, |stmt| matches!(stmt, Stmt::Bounds { .. })) {
        return None;
    }
    let mut analysis = Analysis::new(&mut kernel.regs, inst.site, *label, body, start)?;

    // A check under a condition may be out of range just where the condition spares it. That
    // would send every thread to the slow loop, so such checks come only if there are no others.
    let mut pieces: Vec<Body> = body.iter().map(|inst| vec![inst.clone()]).collect();
    let mut tests = Vec::new();
    for conditional in [false, true] {
        for (position, piece) in pieces.iter_mut().enumerate() {
            remove(piece, conditional, &mut |index, len| {
                analysis.always_below(index, len, position).map(|test| tests.push(test)).is_some()
            });
        }
        if tests.iter().any(|&test| test != Operand::bool(true)) {
            break;
        }
    }
    let fast = pieces.concat();
    Some((analysis.finish(&tests)?, Inst { site: inst.site, stmt: Stmt::repeat(*label, fast) }))
}

/// Drops the checks that `covered` accepts, also under an `If` if `conditional`.
fn remove(body: &mut Body, conditional: bool, covered: &mut impl FnMut(Operand, Operand) -> bool) {
    body.retain_mut(|inst| match inst.stmt {
        Stmt::Bounds { index, len, .. } => !covered(index, len),
        Stmt::If { .. } if !conditional => true,
        _ => {
            inst.stmt.bodies_mut().for_each(|inner| remove(inner, conditional, covered));
            true
        }
    });
}

/// Gives the copy its own labels, and its own registers where nothing else needs their values.
fn rename(kernel: &mut Kernel, counts: &[usize], original: &[Inst], copy: &mut [Inst]) {
    let mut inside = FxHashMap::<Reg, usize>::default();
    mentions(original, |reg| *inside.entry(reg).or_default() += 1);
    let carried = carried(original);

    let (mut regs, mut labels) = (FxHashMap::default(), FxHashMap::default());
    walk(original, &mut |inst| {
        for &reg in inst.stmt.dsts() {
            if inside[&reg] == counts[reg.index()] && !carried.contains(&reg) {
                regs.entry(reg).or_insert_with(|| {
                    kernel.regs.push(kernel.regs[reg.index()].clone());
                    Reg(kernel.regs.len() as u32 - 1)
                });
            }
        }
        if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } = inst.stmt {
            labels.insert(label, Label(kernel.labels));
            kernel.labels += 1;
        }
    });
    let replace = |reg: &mut Reg| *reg = *regs.get(reg).unwrap_or(reg);
    walk_mut(copy, &mut |inst| {
        inst.stmt.dsts_mut().for_each(replace);
        inst.stmt.operands_mut(|operand| {
            if let Operand::Reg(reg) = operand {
                replace(reg);
            }
        });
        if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } | Stmt::Break(label, _) =
            &mut inst.stmt
        {
            *label = *labels.get(label).unwrap_or(label);
        }
    });
}
