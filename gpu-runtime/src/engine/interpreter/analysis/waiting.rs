//! Tells loops that wait for another thread from those that end by themselves.
//!
//! A loop waits if an atomic decides whether it goes on, unless it has one of three shapes that
//! need nobody's help. Calling a loop waiting that is not costs only speed.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::slice::{Slice, polls};
use crate::engine::interpreter::program::{Action, Pc, Program, Step};
use crate::ir::{
    Access, AtomicOp, Binary, Compare, Op, Operand, Reg, RegionId, Scalar, Space, Stmt, Unary,
};

pub(crate) fn waits(program: &Program, index: usize) -> bool {
    let steps = program.loops[index].steps.clone();
    if !steps.clone().any(|pc| polls(program, pc)) {
        return false;
    }
    let shape = Shape { program, steps };
    let mut decisive = Slice::of(program, index, |_| false).steps;
    decisive.retain(|&pc| polls(program, pc));
    !decisive.iter().any(|&pc| shape.retries(pc))
        && !decisive.iter().all(|&pc| shape.draws_tickets(pc) || shape.probes(pc))
}

/// Whether a load is all that keeps a loop going which does nothing else to memory.
pub(crate) fn spins(program: &Program, load: Pc) -> bool {
    let Some(access) = program.steps[load].stmt().and_then(Stmt::access) else { return false };
    program.loops_around(load).next().is_some_and(|index| {
        let shape = Shape { program, steps: program.loops[index].steps.clone() };
        let mut indices = access.address.terms.iter().filter_map(|term| term.index.as_reg());
        shape.body().iter().filter_map(Step::stmt).filter_map(Stmt::access).count() == 1
            && !indices.any(|index| shape.advances(index))
            && Slice::of(program, index, |_| false).steps.contains(&load)
    })
}

/// Whether the order of blocks can show in global memory, in a kernel without a data race.
pub(crate) fn order_matters(program: &Program) -> bool {
    let mut updates = FxHashMap::default();
    program.steps.iter().any(|step| {
        let Some(access) = step.stmt().and_then(Stmt::access) else { return false };
        let region = access.address.region;
        matches!(program.kernel.region(region).space, Space::Global { writable: true, .. })
            && match step.action {
                Action::Do(Stmt::Atomic { dst, op: AtomicOp::Update(op), .. }) => {
                    let op = if op == Binary::Sub { Binary::Add } else { op };
                    let commutes = *updates.entry(region).or_insert(op) == op;
                    !commutes || step.ty.is_float() || program.is_read(dst)
                }
                Action::Do(Stmt::Atomic { .. }) => true,
                _ => access.allow_race,
            }
    })
}

struct Shape<'a> {
    program: &'a Program,
    steps: Range<Pc>,
}

/// The operation, value and expected value of an atomic.
fn atomic(step: &Step) -> Option<(AtomicOp, Operand, Operand, &Access)> {
    match step.stmt()? {
        Stmt::Atomic { op, value, expected, access, .. } => Some((*op, *value, *expected, access)),
        _ => None,
    }
}

impl Shape<'_> {
    fn atomic_writes(
        &self,
        steps: &[Step],
        region: RegionId,
    ) -> impl Iterator<Item = (AtomicOp, Operand, Operand)> {
        let kernel = &self.program.kernel;
        let writes = steps.iter().filter_map(atomic).filter(move |(op, .., access)| {
            *op != AtomicOp::Load && kernel.behind(access.address.region) == kernel.behind(region)
        });
        writes.map(|(op, value, expected, _)| (op, value, expected))
    }

    fn body(&self) -> &[Step] {
        &self.program.steps[self.steps.clone()]
    }

    fn assignments(&self, reg: Reg) -> impl Iterator<Item = &Step> {
        self.body().iter().filter(move |step| step.writes().any(|dst| dst == reg))
    }

    /// A work queue: the loop moves a counter on, and never gives anything back.
    fn draws_tickets(&self, pc: Pc) -> bool {
        let Some((op, value, _, access)) = atomic(&self.program.steps[pc]) else { return false };
        matches!(op, AtomicOp::Update(Binary::Add | Binary::Sub))
            && !self.may_be_zero(value, 0)
            && self
                .atomic_writes(self.body(), access.address.region)
                .all(|other| (other.0, other.1) == (op, value))
    }

    /// Adding 0 is how CUDA programs poll. An amount that is a choice with 0 in it, or that comes
    /// from memory, may be doing that; one from parameters and indices is the size of a task.
    fn may_be_zero(&self, amount: Operand, depth: usize) -> bool {
        let Some(reg) = amount.as_reg() else { return amount.as_bits() == Some(0) };
        let zero = |operand| self.may_be_zero(operand, depth + 1);
        let mut sources = self.program.steps.iter().filter(|it| it.writes().any(|dst| dst == reg));
        depth == 8
            || self.program.kernel.ty(reg) == Scalar::Bool
            || sources.any(|step| match step.stmt() {
                Some(Stmt::Assign { op, .. }) => match *op {
                    Op::Copy(from) | Op::Cast(from) | Op::Bitcast(from) => zero(from),
                    Op::Select(_, one, other) => zero(one) || zero(other),
                    _ => false,
                },
                _ => true,
            })
    }

    /// Insertion into a hash table: the loop tries one cell after another, and nothing in the
    /// kernel frees a cell again.
    fn probes(&self, pc: Pc) -> bool {
        let Some((op, _, empty, access)) = atomic(&self.program.steps[pc]) else { return false };
        let mut indices = access.address.terms.iter().filter_map(|term| term.index.as_reg());
        op == AtomicOp::CompareExchange
            && empty.as_reg().is_none_or(|reg| self.assignments(reg).next().is_none())
            && indices.any(|index| self.advances(index))
            && self
                .atomic_writes(&self.program.steps, access.address.region)
                .all(|other| (other.0, other.2) == (op, empty))
    }

    /// Whether a register is computed from a value that one iteration hands to the next.
    fn advances(&self, reg: Reg) -> bool {
        let (mut pending, mut seen) = (vec![reg], FxHashSet::default());
        while let Some(reg) = pending.pop() {
            if seen.insert(reg) {
                for step in self.assignments(reg) {
                    if self.program.slots.life(reg).start < self.steps.start {
                        return true;
                    }
                    step.reads(|operand| pending.push(operand));
                }
            }
        }
        false
    }

    /// A compare-and-swap that every iteration tries with the value last seen in the cell, and
    /// whose success ends the loop. It only fails when another thread has got on.
    fn retries(&self, pc: Pc) -> bool {
        let step = &self.program.steps[pc];
        let Some((AtomicOp::CompareExchange, _, expected, access)) = atomic(step) else {
            return false;
        };
        let old = step.writes().next();
        self.avoids(self.steps.end - 1, self.steps.start, Facts::default(), Some(pc))
            && self.is_last_seen(expected, access.address.region, 0)
            && old.is_some_and(|old| self.success_leaves(pc, old, expected))
    }

    fn is_last_seen(&self, operand: Operand, region: RegionId, depth: usize) -> bool {
        let Some(reg) = operand.as_reg().filter(|_| depth < 8) else { return false };
        let seen = |step: &Step| match step.stmt() {
            Some(Stmt::Assign { op: Op::Copy(from) | Op::Bitcast(from), .. }) => {
                self.is_last_seen(*from, region, depth + 1)
            }
            stmt => stmt.and_then(Stmt::access).is_some_and(|read| read.address.region == region),
        };
        self.assignments(reg).next().is_some() && self.assignments(reg).all(seen)
    }

    /// Whether no way on from a swap that has succeeded comes back to it.
    fn success_leaves(&self, swap: Pc, old: Reg, expected: Operand) -> bool {
        let mut facts = Facts::default();
        // Copies that were made on the straight way to the swap.
        let plain = |&pc: &Pc| {
            self.program.steps[pc].stmt().is_some()
                && self.body().iter().all(|step| step.target() != Some(pc + 1))
        };
        let first = (self.steps.start..swap).rev().take_while(plain).last().unwrap_or(swap);
        (first..swap).for_each(|pc| facts.learn(&self.program.steps[pc]));
        let value = facts.of(expected);
        facts.known.insert(old, value);

        self.avoids(swap, swap + 1, facts, None)
    }

    /// Whether every way from `start` leaves the loop, or gets to `stop`, before it gets to `bad`.
    fn avoids(&self, bad: Pc, start: Pc, facts: Facts, stop: Option<Pc>) -> bool {
        let mut pending = vec![(start, facts)];
        for _ in 0..16 * self.steps.len() {
            let Some((pc, mut facts)) = pending.pop() else { return true };
            if pc == bad {
                return false;
            }
            if !self.steps.contains(&pc) || Some(pc) == stop {
                continue;
            }
            let step = &self.program.steps[pc];
            facts.learn(step);
            if let Action::Branch { cond, otherwise, .. } = step.action
                && let Fact::Bits(bits) = facts.of(cond)
            {
                pending.push((if bits == 0 { otherwise } else { pc + 1 }, facts));
            } else {
                pending.extend(self.program.successors(pc).map(|next| (next, facts.clone())));
            }
        }
        false
    }
}

/// Which registers are known to hold the same bits.
#[derive(Clone, Default)]
struct Facts {
    known: FxHashMap<Reg, Fact>,
    symbols: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Bits(u64),
    Symbol(usize),
}

impl Facts {
    fn fresh(&mut self) -> Fact {
        self.symbols += 1;
        Fact::Symbol(self.symbols)
    }

    fn of(&mut self, operand: Operand) -> Fact {
        let fresh = self.fresh();
        match operand {
            Operand::Reg(reg) => *self.known.entry(reg).or_insert(fresh),
            Operand::Const(value) => Fact::Bits(value.bits),
        }
    }

    fn learn(&mut self, step: &Step) {
        let fact = match step.stmt() {
            Some(Stmt::Assign { op, .. }) => match *op {
                Op::Copy(a) | Op::Bitcast(a) => Some(self.of(a)),
                Op::Compare(op @ (Compare::Eq | Compare::Ne), a, b) => {
                    (self.of(a) == self.of(b)).then_some(Fact::Bits((op == Compare::Eq).into()))
                }
                Op::Unary(Unary::Not, a) => match self.of(a) {
                    Fact::Bits(bits) => Some(Fact::Bits(!bits & step.ty.mask())),
                    Fact::Symbol(_) => None,
                },
                _ => None,
            },
            _ => None,
        };
        for dst in step.writes() {
            let fact = fact.unwrap_or_else(|| self.fresh());
            self.known.insert(dst, fact);
        }
    }
}
