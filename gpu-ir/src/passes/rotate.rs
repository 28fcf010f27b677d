//! Moves what only a loop's first iteration does differently to before the loop.
//!
//! `step_by` and `skip` keep a value that has one meaning the first time and another ever after. An
//! operation on it at the top of the body can be done where the value is handed over instead: once
//! before the loop, and once at the end of the body. In both places it then folds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::renaming::Renaming;
use crate::analysis::{Guard, assigned_in};
use crate::ir::{Body, Carried, Head, Inst, Kernel, Op, Operand, Reg, Stmt, walk};

/// The most operations that move in one loop.
const MOST_MOVED: usize = 32;

/// For SSA form. Gives the number of loops that have changed.
pub fn rotate(kernel: &mut Kernel) -> usize {
    let mut body = std::mem::take(&mut kernel.body);
    let count = visit(kernel, &mut body);
    kernel.body = body;
    count
}

fn visit(kernel: &mut Kernel, body: &mut Body) -> usize {
    let bodies = body.iter_mut().flat_map(|inst| inst.stmt.bodies_mut());
    let mut count = bodies.map(|inner| visit(kernel, inner)).sum();
    if let Some(Inst { stmt: Stmt::Loop { head, body: inner, .. }, .. }) = body.last_mut()
        && let Some(moved) = movable(kernel, head, inner)
    {
        let before = translate(kernel, head, inner, &moved);
        body.splice(body.len() - 1..body.len() - 1, before);
        count += 1;
    }
    count
}

/// The results of the operations to move, if that leaves no use of some value that settles.
fn movable(kernel: &Kernel, head: &Head, body: &[Inst]) -> Option<FxHashSet<Reg>> {
    let inside = assigned_in(body);
    let is_carried = |reg: &Reg| head.carried.iter().any(|carried| carried.reg == *reg);
    let settles = |carried: &&Carried| {
        carried.next.as_reg().is_none_or(|reg| !inside.contains(&reg) && !is_carried(&reg))
    };
    let mut settling: FxHashSet<Reg> =
        head.carried.iter().filter(settles).map(|it| it.reg).collect();
    if settling.is_empty() {
        return None;
    }

    // The operations that could be done at the very start of an iteration.
    let mut early: FxHashMap<Reg, &Op> = FxHashMap::default();
    for inst in body {
        let mut is_early = inst.stmt.is_cheap(&kernel.regs);
        inst.stmt.reads(|reg| is_early &= !inside.contains(&reg) || early.contains_key(&reg));
        match &inst.stmt {
            Stmt::Assign { dst, op } if is_early => _ = early.insert(*dst, op),
            _ => walk(std::slice::from_ref(inst), &mut |it| {
                it.stmt.reads(|reg| _ = settling.remove(&reg))
            }),
        }
    }

    let (mut affected, mut pending) = (settling.clone(), Vec::new());
    for inst in body {
        if let Stmt::Assign { dst, .. } = inst.stmt
            && early.contains_key(&dst)
        {
            inst.stmt.reads(|reg| {
                pending.extend(settling.contains(&reg).then_some(dst));
                affected.extend(affected.contains(&reg).then_some(dst));
            });
        } else if let Some(Guard { cond, .. }) = Guard::of(&inst.stmt) {
            // What a guard compares is to become the loop's counter. Any other test can be threaded.
            let tested = match cond.as_reg().and_then(|reg| early.get(&reg)) {
                Some(&&Op::Compare(_, a, b)) => [a, b],
                _ => [cond; 2],
            };
            let regs = tested.into_iter().filter_map(Operand::as_reg);
            pending.extend(regs.filter(|reg| affected.contains(reg)));
        }
    }
    let mut moved = FxHashSet::default();
    while let Some(reg) = pending.pop() {
        if let Some(op) = early.get(&reg).filter(|_| moved.insert(reg)) {
            op.operands(|operand| pending.extend(operand.as_reg()));
        }
    }
    (1..=MOST_MOVED).contains(&moved.len()).then_some(moved)
}

/// Makes the results of some operations carried values. Gives the code for their first ones.
fn translate(
    kernel: &mut Kernel,
    head: &mut Head,
    body: &mut Body,
    moved: &FxHashSet<Reg>,
) -> Body {
    let is_moved = |inst: &mut Inst| inst.stmt.dsts().any(|dst| moved.contains(dst));
    let code: Body = body.extract_if(.., is_moved).collect();
    let handed = |value: fn(&Carried) -> Operand| -> Renaming {
        head.carried.iter().map(|carried| (carried.reg, value(carried))).collect()
    };
    let (mut entering, mut repeating) = (handed(|it| it.first), handed(|it| it.next));
    let before = entering.copy(kernel, &code);
    body.extend(repeating.copy(kernel, &code));
    for &reg in code.iter().flat_map(|inst| inst.stmt.dsts()) {
        let (first, next) = (entering.get(reg.into()), repeating.get(reg.into()));
        head.carried.push(Carried { reg, first, next });
    }
    before
}
