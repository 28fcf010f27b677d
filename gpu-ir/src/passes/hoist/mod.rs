//! Moves checks out of loops.
//!
//! A check between the loads of a loop keeps a compiler from overlapping them. Where the extremes of
//! an index can be worked out before a nest of loops, one test there covers every iteration. If it
//! passes, a copy of the nest without those checks runs. Otherwise the nest runs as it was, and fails
//! or not exactly as it would have.

mod spans;

use self::spans::{Order, Spans};
use super::renaming::Renaming;
use super::{Barriers, diverges};
use crate::analysis::ranges::{Interval, at_definitions};
use crate::analysis::{Counter, Definitions, assigned_in};
use crate::assumptions::Assumptions;
use crate::ir::{
    Binary, Body, Builder, Compare, Effects, Inst, Kernel, Op, Operand, Stmt, Unary, contains, size,
};

/// A longer nest is not copied.
const LONGEST: usize = 600;
/// The copy of a nest may have one more inside it, for indices that the outer loop loads.
const MOST_LEVELS: u32 = 2;

/// For SSA form, after [`hoist_invariants`](super::hoist_invariants). Gives the number of nests that
/// have got a copy.
///
/// Threads that took different copies would no longer meet. So where a nest has a barrier or a warp
/// operation, the test covers the whole block and all its threads get the same answer. With
/// [`Barriers::Spill`] that holds for every nest: lanes run in lockstep, and must meet faults in order.
pub fn hoist_checks(kernel: &mut Kernel, assumptions: &Assumptions, barriers: Barriers) -> usize {
    let has_checks =
        |stmt: &Stmt| matches!(stmt, Stmt::Loop { body, .. } if contains(body, &can_fail));
    if !contains(&kernel.body, &has_checks) {
        return 0;
    }
    let definitions = Definitions::of(kernel);
    let ranges = at_definitions(kernel, &definitions, assumptions);
    let mut body = std::mem::take(&mut kernel.body);
    let mut hoister =
        Hoister { kernel, definitions: &definitions, ranges: &ranges, barriers, copied: 0 };
    hoister.body(&mut Path::default(), &mut body, &[], 0);
    hoister.kernel.body = body;
    hoister.copied
}

fn can_fail(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Bounds { .. } | Stmt::Fault { .. })
}

/// What every thread at some point has passed.
#[derive(Clone, Debug, Default)]
struct Path {
    orders: Vec<Order>,
    counters: Vec<Counter>,
}

impl Path {
    /// Calls `visit` for each body of a statement, with what holds at the start of that. Afterwards
    /// this has what holds after the statement. `counter` is the one whose guard it is.
    fn enter(
        &mut self,
        stmt: &mut Stmt,
        counter: Option<&Counter>,
        definitions: &Definitions,
        visit: &mut dyn FnMut(&mut Self, &mut Body, &[Counter]),
    ) {
        let (cond, counters) = match &*stmt {
            Stmt::If { cond, .. } => (Some(*cond), Vec::new()),
            Stmt::Loop { head, body, .. } => (None, Counter::all(head, body, definitions)),
            _ => (None, Vec::new()),
        };
        for (at, body) in stmt.bodies_mut().enumerate() {
            let lengths = (self.orders.len(), self.counters.len());
            self.orders.extend(cond.into_iter().flat_map(|it| orders(definitions, it, at == 0).0));
            visit(self, body, &counters);
            self.orders.truncate(lengths.0);
            self.counters.truncate(lengths.1);
        }
        match (counter, &*stmt) {
            (Some(&counter), _) => self.counters.push(counter),
            (_, Stmt::If { cond, then, otherwise }) if diverges(then) != diverges(otherwise) => {
                self.orders.extend(orders(definitions, *cond, diverges(otherwise)).0);
            }
            _ => {}
        }
    }
}

/// The orders of integers that follow from a value of a condition, and whether it follows from them.
fn orders(definitions: &Definitions, cond: Operand, holds: bool) -> (Vec<Order>, bool) {
    let (mut orders, mut is_complete) = (Vec::new(), true);
    let mut pending = vec![(cond, holds)];
    for _ in 0..16 {
        let Some((cond, holds)) = pending.pop() else { break };
        match definitions.op(cond) {
            Some(&Op::Unary(Unary::Not, a)) => pending.push((a, !holds)),
            Some(&Op::Binary(op @ (Binary::And | Binary::Or), a, b))
                if holds == (op == Binary::And) =>
            {
                pending.extend([(a, holds), (b, holds)]);
            }
            Some(&Op::Compare(op, a, b)) => match if holds { op } else { op.opposite() } {
                Compare::Lt => orders.push(Order { low: a, high: b, gap: 1 }),
                Compare::Le => orders.push(Order { low: a, high: b, gap: 0 }),
                Compare::Gt => orders.push(Order { low: b, high: a, gap: 1 }),
                Compare::Ge => orders.push(Order { low: b, high: a, gap: 0 }),
                Compare::Eq | Compare::Ne => is_complete = false,
            },
            _ => is_complete = false,
        }
    }
    (orders, is_complete && pending.is_empty())
}

/// For an `If` that does nothing but fault: its condition, and the value that passes.
fn fault_guard(stmt: &Stmt) -> Option<(Operand, bool)> {
    let Stmt::If { cond, then, otherwise } = stmt else { return None };
    let faults = |arm: &Body| {
        matches!(arm.split_last(), Some((Inst { stmt: Stmt::Fault { .. }, .. }, work))
            if work.iter().all(|inst| matches!(inst.stmt, Stmt::Assign { .. })))
    };
    match (faults(then), faults(otherwise)) {
        (true, false) if otherwise.is_empty() => Some((*cond, false)),
        (false, true) if then.is_empty() => Some((*cond, true)),
        _ => None,
    }
}

fn is_worth_trying(inst: &Inst, level: u32) -> bool {
    matches!(&inst.stmt, Stmt::Loop { body, .. }
            if level < MOST_LEVELS && size(body) <= LONGEST && contains(body, &can_fail))
}

struct Hoister<'a> {
    kernel: &'a mut Kernel,
    definitions: &'a Definitions,
    ranges: &'a [Interval],
    barriers: Barriers,
    copied: usize,
}

impl Hoister<'_> {
    /// `counters` are those of the loop whose body it is.
    fn body(&mut self, path: &mut Path, body: &mut Body, counters: &[Counter], level: u32) {
        for (position, mut inst) in std::mem::take(body).into_iter().enumerate() {
            let original = is_worth_trying(&inst, level).then(|| inst.clone());
            let test = original.as_ref().and_then(|_| self.remove_checks(path, &mut inst, body));
            let level = level + u32::from(test.is_some());
            let counter = counters.iter().find(|counter| counter.guard == position);
            path.enter(&mut inst.stmt, counter, self.definitions, &mut |path, inner, counters| {
                self.body(path, inner, counters, level);
            });
            body.push(match test.zip(original) {
                Some((cond, original)) => {
                    self.copied += 1;
                    let (site, otherwise) =
                        (inst.site, Renaming::default().copy(self.kernel, &[original]));
                    Inst { site, stmt: Stmt::If { cond, then: vec![inst], otherwise } }
                }
                None => inst,
            });
        }
    }

    /// Takes the checks out of a nest that a test can stand for, and appends that test to `before`.
    fn remove_checks(
        &mut self,
        path: &mut Path,
        nest: &mut Inst,
        before: &mut Body,
    ) -> Option<Operand> {
        let whole = std::slice::from_ref(&*nest);
        let meets = Effects::of(whole, &self.kernel.regs).intersects(Effects::MEETS);
        let (inside, definitions) = (assigned_in(whole), self.definitions);
        let builder = Builder { regs: &mut self.kernel.regs, body: before, site: nest.site };
        let is_for_block = meets || self.barriers == Barriers::Spill;
        let mut spans = Spans::new(builder, definitions, self.ranges, &inside, is_for_block);
        path.enter(&mut nest.stmt, None, definitions, &mut |path, body, counters| {
            remove(&mut spans, path, body, counters);
        });
        spans.finish()
    }
}

/// A check that is removed leaves a constant test, so that no statement changes its position.
fn remove(spans: &mut Spans<'_>, path: &mut Path, body: &mut Body, counters: &[Counter]) {
    let definitions = spans.definitions;
    for (position, Inst { stmt, .. }) in body.iter_mut().enumerate() {
        match (fault_guard(stmt), &mut *stmt) {
            (_, Stmt::Bounds { index, len, .. }) => {
                let order = Order { low: *index, high: *len, gap: 1 };
                if index.as_reg().or(len.as_reg()).is_some() && spans.cover(path, &[order]) {
                    (*index, *len) = (Operand::usize(0), Operand::usize(1));
                }
            }
            (Some((tested, passes)), Stmt::If { cond, .. }) => {
                let (orders, is_complete) = orders(definitions, tested, passes);
                if is_complete && spans.cover(path, &orders) {
                    *cond = Operand::bool(passes);
                }
            }
            _ => {
                let counter = counters.iter().find(|counter| counter.guard == position);
                path.enter(stmt, counter, definitions, &mut |path, inner, counters| {
                    remove(spans, path, inner, counters);
                });
            }
        }
    }
}
