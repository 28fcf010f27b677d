//! Drops the guard at the end of an iteration where the one at the start of the next does as well.
//!
//! `step_by` and `..=` have such a guard to keep their counter from wrapping, which it mostly cannot.
//! This is apart from [`decide`](super::decide), which may prove either guard from the other.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::ranges::{Facts, walk_ranges};
use crate::analysis::{Counter, Definitions, Guard};
use crate::assumptions::Assumptions;
use crate::ir::{
    Binary, Head, Inst, InstId, Kernel, Op, Operand, Stmt, Unary, contains, walk, walk_mut,
};

/// How many cases of a condition are told apart.
const DEEPEST_CASE: u32 = 3;

/// For SSA form, after [`normalise_inductions`](super::normalise_inductions). It leaves constant tests.
pub fn drop_late_exits(kernel: &mut Kernel, assumptions: &Assumptions) {
    let (definitions, mut candidates) = (Definitions::of(kernel), FxHashMap::default());
    walk(&kernel.body, &mut |inst| {
        if let Stmt::Loop { head, body, .. } = &inst.stmt {
            candidates.extend(late_exit(kernel, &definitions, head, body));
        }
    });
    if candidates.is_empty() {
        return;
    }
    let mut needless = FxHashSet::default();
    walk_ranges(kernel, &definitions, assumptions, &mut |inst, facts| {
        if let Some((counter, guard)) = candidates.get(&inst.id()).zip(Guard::of(&inst.stmt))
            && ends_anyway(facts, &definitions, counter, (guard.cond, guard.leaves_if), 0)
        {
            needless.insert(inst.id());
        }
    });
    walk_mut(&mut kernel.body, &mut |inst| {
        if needless.contains(&inst.id())
            && let Stmt::If { cond, then, .. } = &mut inst.stmt
        {
            *cond = Operand::bool(then.is_empty());
        }
    });
}

/// The guard that ends an iteration and leaves just as the first guard of the next one would, with
/// the counter that this tests.
fn late_exit(
    kernel: &Kernel,
    definitions: &Definitions,
    head: &Head,
    body: &[Inst],
) -> Option<(InstId, Counter)> {
    let matters = |inst: &Inst| !inst.stmt.effects(&kernel.regs).is_empty();
    let (first, last) = (body.iter().position(matters)?, body.iter().rposition(matters)?);
    let counters = Counter::all(head, body, definitions);
    let counter = counters.into_iter().find(|it| it.guard == first && first < last)?;
    let (early, late) = (Guard::of(&body[first].stmt)?, Guard::of(&body[last].stmt)?);
    let next_time = |&value: &Operand| {
        let carried = head.carried.iter().find(|carried| value == carried.reg.into());
        let is_from_outside =
            !contains(&body[..first], &|it| it.dsts().any(|&dst| value == dst.into()));
        carried.map(|carried| carried.next).or(is_from_outside.then_some(value))
    };
    let is_alike = early.label == late.label
        && early.values.iter().map(next_time).eq(late.values.iter().copied().map(Some));
    is_alike.then_some((body[last].id(), counter))
}

/// Whether the counter's next value fails its test whenever a condition has a value.
fn ends_anyway(
    facts: &mut Facts<'_>,
    definitions: &Definitions,
    counter: &Counter,
    (cond, holds): (Operand, bool),
    depth: u32,
) -> bool {
    match definitions.op(cond).filter(|_| depth < DEEPEST_CASE) {
        Some(&Op::Unary(Unary::Not, a)) => {
            ends_anyway(facts, definitions, counter, (a, !holds), depth + 1)
        }
        Some(&Op::Binary(op @ (Binary::And | Binary::Or), a, b)) if holds == (op == Binary::Or) => {
            [a, b]
                .into_iter()
                .all(|it| ends_anyway(facts, definitions, counter, (it, holds), depth + 1))
        }
        _ => facts.scoped(|facts| {
            facts.assume(cond, holds);
            let Counter { carried, advance, step, compare, bound, .. } = *counter;
            facts.foresee(carried.next, &Op::Binary(advance, carried.reg.into(), step));
            facts.compare(compare, carried.next, bound) == Some(false)
        }),
    }
}
