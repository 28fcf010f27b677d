//! Inlines and unrolls as NVIDIA's compiler does unasked, with the optimiser's own passes.

use std::collections::BTreeSet;

use super::rewrite::{count_from_zero, fold_lengths, share_loads};
use super::routines::is_instruction;
use crate::ir::passes::{self, Barriers, Branches, Loads};
use crate::ir::{
    Body, Inst, Kernel, Op, Operand, Reg, RegInfo, SiteId, Space, Stmt, contains, size, walk,
    walk_mut,
};

/// The most statements that a loop may have once it is unrolled in full.
const LARGEST: usize = 500;
/// The same for a loop that indexes a local array, which could then live in registers.
const LARGEST_WITH_ARRAY: usize = 2400;
/// What unrolling may add to a kernel.
const MOST_GROWTH: usize = 20_000;
/// Each round unrolls one level of a nest.
const MOST_ROUNDS: usize = 8;
/// The most loads, each with its address from the last, that are found to be repeats.
const LONGEST_CHAIN: usize = 3;

/// Gives SSA form.
pub(super) fn unrolled(optimised: &Kernel) -> Kernel {
    let mut kernel = optimised.clone();
    let mut body = std::mem::take(&mut kernel.body);
    inline_routines(&mut kernel, &mut body);
    kernel.body = body;
    passes::enter_ssa(&mut kernel);
    fold_lengths(&mut kernel);
    simplify(&mut kernel);
    empty_exits(&kernel.regs, &mut kernel.body);

    let most = size(&kernel.body) + MOST_GROWTH;
    for _ in 0..MOST_ROUNDS {
        count_from_zero(&mut kernel);
        if !mark_short_loops(&mut kernel) {
            break;
        }
        let rolled = kernel.clone();
        if passes::unroll(&mut kernel, most).is_err() {
            kernel = rolled;
            break;
        }
        simplify(&mut kernel);
        passes::leave_ssa(&mut kernel);
        passes::promote(&mut kernel, &BTreeSet::new());
        passes::enter_ssa(&mut kernel);
        simplify(&mut kernel);
    }
    passes::hoist_invariants(&mut kernel, Barriers::KeepRegisters);
    for _ in 0..LONGEST_CHAIN {
        passes::number_values(&mut kernel, Barriers::KeepRegisters);
        simplify(&mut kernel);
        if !share_loads(&mut kernel) {
            break;
        }
        simplify(&mut kernel);
    }
    kernel
}

fn simplify(kernel: &mut Kernel) {
    for _ in 0..2 {
        // `control` decides which of the branches that are left become predicates.
        passes::simplify(kernel, Branches::Keep);
        passes::remove_dead(kernel, Loads::Drop);
    }
}

/// Moves copies and casts from before a `Break` to before its `If`. They cost nothing, and would
/// hide the guard of a loop.
fn empty_exits(regs: &[RegInfo], body: &mut Body) {
    for mut inst in std::mem::take(body) {
        let is_branch = matches!(inst.stmt, Stmt::If { .. });
        for inner in inst.stmt.bodies_mut() {
            match &inner[..] {
                [before @ .., Inst { stmt: Stmt::Break(..), .. }]
                    if is_branch && before.iter().all(|it| is_free(regs, it)) =>
                {
                    body.extend(inner.drain(..inner.len() - 1));
                }
                _ => empty_exits(regs, inner),
            }
        }
        body.push(inst);
    }
}

fn is_free(regs: &[RegInfo], inst: &Inst) -> bool {
    match inst.stmt {
        Stmt::Assign { op: Op::Copy(_) | Op::Bitcast(_), .. } => true,
        Stmt::Assign { dst, op: Op::Cast(from) } => {
            regs[dst.index()].ty.is_integer() && from.ty(regs).is_integer()
        }
        _ => false,
    }
}

/// Marks the innermost loops that constants make short. If there are none, it marks short loops that
/// hold others, whose lengths may then become constants. Gives whether it has marked any.
fn mark_short_loops(kernel: &mut Kernel) -> bool {
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    walk(&kernel.body, &mut |inst| {
        let Stmt::Loop { label, head, body } = &inst.stmt else { return };
        let indexes_array = |stmt: &Stmt| {
            stmt.access().is_some_and(|it| kernel.region(it.address.region).space == Space::Local)
        };
        let largest = if contains(body, &indexes_array) { LARGEST_WITH_ARRAY } else { LARGEST };
        let (marked, largest) = match contains(body, &|stmt| matches!(stmt, Stmt::Loop { .. })) {
            true => (&mut outer, largest / 2),
            false => (&mut inner, largest),
        };
        if passes::trip_count(kernel, head, body)
            .is_some_and(|it| it * work(kernel, body) <= largest)
        {
            marked.push(*label);
        }
    });
    let short = if inner.is_empty() { outer } else { inner };
    walk_mut(&mut kernel.body, &mut |inst| {
        if let Stmt::Loop { label, head, .. } = &mut inst.stmt {
            head.unroll = short.contains(label);
        }
    });
    !short.is_empty()
}

/// The statements of a loop's body that cost something, less its counter, its test and its exit.
pub(super) fn work(kernel: &Kernel, body: &[Inst]) -> usize {
    let mut count: usize = 0;
    walk(body, &mut |inst| count += usize::from(!is_free(&kernel.regs, inst)));
    count.saturating_sub(4).max(1)
}

/// Leaves the calls that are instructions of the card.
fn inline_routines(kernel: &mut Kernel, body: &mut Body) {
    for mut inst in std::mem::take(body) {
        match &inst.stmt {
            Stmt::Assign { dst, op: Op::Call(routine, arguments) }
                if !is_instruction(kernel, *routine, arguments) =>
            {
                let mut copy = instance(kernel, routine.0 as usize, arguments, *dst, inst.site);
                inline_routines(kernel, &mut copy);
                body.extend(copy);
            }
            _ => {
                inst.stmt.bodies_mut().for_each(|inner| inline_routines(kernel, inner));
                body.push(inst);
            }
        }
    }
}

/// The body of a routine, with registers and labels of the kernel.
fn instance(
    kernel: &mut Kernel,
    routine: usize,
    arguments: &[Operand],
    dst: Reg,
    site: SiteId,
) -> Body {
    let mut routine = kernel.routines[routine].clone();
    let (first_reg, first_label) = (kernel.regs.len() as u32, kernel.labels);
    kernel.regs.extend(routine.regs.iter().map(|reg| RegInfo::new(reg.ty)));
    let moved = |reg: Reg| Reg(reg.0 + first_reg);
    let operand = |operand: Operand| operand.as_reg().map_or(operand, |reg| moved(reg).into());
    walk_mut(&mut routine.body, &mut |inst| {
        inst.site = site;
        inst.stmt.operands_mut(|it| *it = operand(*it));
        inst.stmt.dsts_mut().for_each(|it| *it = moved(*it));
        if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } | Stmt::Break(label, _) =
            &mut inst.stmt
        {
            label.0 += first_label;
            kernel.labels = kernel.labels.max(label.0 + 1);
        }
    });
    let copy = |dst, from| Inst { site, stmt: Stmt::Assign { dst, op: Op::Copy(from) } };
    let inputs = routine.params.iter().zip(arguments).map(|(&reg, &from)| copy(moved(reg), from));
    inputs.chain(routine.body).chain([copy(dst, operand(routine.result))]).collect()
}
