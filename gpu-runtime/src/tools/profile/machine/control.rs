//! Branches that become predicates, and loops that are unrolled in part.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cost::{Class, Cost};
use super::linear::Terms;
use super::select::Values;
use super::unroll::work;
use super::{Code, Id, Rate, Remainder, Role};
use crate::ir::analysis::{Counter, Guard, Induction, assigned_in};
use crate::ir::{Head, Inst, Label, Reg, Space, Stmt, contains, size, walk};
use crate::tools::profile::hardware::BRANCH_LATENCY;

/// The most instructions that a branch may hold and still become a predicate.
const LONGEST_PREDICATED: u32 = 9;
/// The most statements, for those that cost nothing. It keeps nested branches from taking long.
const LARGEST_PREDICATED: usize = 64;

/// The most statements of a loop, and how many times it is then unrolled.
const UNROLLED: [(usize, u8); 3] = [(13, Rate::LONGEST), (52, 4), (80, 2)];

/// How a sum changes from one iteration of a loop to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Motion {
    By(i64),
    /// By the same amount each time, which is no constant.
    Evenly,
}

/// A loop whose instructions are being chosen.
pub(super) struct Nest {
    pub id: Id,
    /// The iterations that share one test and one branch.
    pub factor: u8,
    varying: FxHashSet<Reg>,
    inductions: FxHashMap<Reg, Motion>,
    /// The values that only serve to count iterations.
    counting: Vec<Reg>,
    /// The condition of the counter's guard.
    test: Option<Reg>,
    /// What each unrolled iteration takes to step its addresses.
    pub stepping: Cost,
    /// The statements of its body that come before the first exit, other than the counter's.
    pub certain: usize,
    /// `None` if it has no counter, or a fixed length.
    open_counter: Option<Counter>,
}

impl Nest {
    pub fn new(values: &Values<'_>, id: Id, head: &Head, body: &[Inst]) -> Self {
        let Values { kernel, definitions, sums, uses } = values;
        let mut varying = assigned_in(body);
        varying.extend(head.carried.iter().map(|carried| carried.reg));
        let counter = Counter::all(head, body, definitions).into_iter().next();
        let test = counter.and_then(|it| Guard::of(&body[it.guard].stmt)?.cond.as_reg());

        let (mut inductions, mut counting) = (FxHashMap::default(), Vec::from_iter(test));
        for Induction { carried, .. } in Induction::all(head, body, definitions) {
            let next = sums.value(carried.next);
            let motion =
                if next.terms.len() == 1 { Motion::By(next.constant) } else { Motion::Evenly };
            inductions.insert(carried.reg, motion);
            let is_tested = counter.is_some_and(|it| it.carried == carried);
            if uses.as_data[carried.reg.index()] <= 1 + u32::from(is_tested) {
                counting.extend(carried.next.as_reg());
            }
        }

        let guard = counter.map(|counter| counter.guard);
        let is_exit = |&(at, inst): &(usize, &Inst)| {
            Some(at) != guard && !stays_within(std::slice::from_ref(inst), None)
        };
        let first_exit = body.iter().enumerate().find(is_exit).map(|exit| exit.0);
        let holds_loop = contains(body, &|stmt| matches!(stmt, Stmt::Loop { .. }));
        let open_counter =
            counter.filter(|it| it.bound.as_bits().and(it.carried.first.as_bits()).is_none());
        // The compiler counts the address of an access to a buffer too.
        let mut work = work(kernel, body);
        walk(body, &mut |inst| {
            let space = inst.stmt.access().map(|it| &kernel.region(it.address.region).space);
            work += usize::from(matches!(space, Some(Space::Global { .. })));
        });
        let factor = match first_exit {
            _ if counter.is_none() || holds_loop => 1,
            Some(exit) if open_counter.is_some() || Some(exit) < guard => 1,
            _ => UNROLLED.into_iter().find(|it| work <= it.0).map_or(1, |it| it.1),
        };
        // Each way round a loop that stays as it is, some of its values must change registers.
        let moves = if factor == 1 { head.carried.len().min(6) as u16 / 2 } else { 0 };
        Self {
            id,
            factor,
            varying,
            inductions,
            counting,
            test,
            stepping: Cost::of(Class::Add, moves),
            certain: size(&body[..first_exit.unwrap_or(body.len())]),
            open_counter,
        }
    }

    /// Takes a value out of the loop.
    pub fn hoist(&mut self, reg: Reg) {
        self.varying.remove(&reg);
    }

    pub fn is_invariant(&self, reg: Reg) -> bool {
        !self.varying.contains(&reg)
    }

    /// `None` if the sum changes freely.
    pub fn motion(&self, terms: &Terms) -> Option<Motion> {
        let mut moving = terms.iter().filter(|term| !self.is_invariant(term.0));
        moving.try_fold(Motion::By(0), |sum, &(reg, factor)| {
            Some(match (sum, self.inductions.get(&reg)?) {
                (Motion::By(sum), Motion::By(step)) => {
                    Motion::By(sum.wrapping_add(step.wrapping_mul(factor)))
                }
                _ => Motion::Evenly,
            })
        })
    }

    pub fn rate_of(&self, reg: Reg) -> Rate {
        if self.counting.contains(&reg) { Rate::Every(self.factor) } else { Rate::ALWAYS }
    }

    /// Charges the loop for what it does before its first iteration, and in each unrolled one.
    pub fn finish(self, code: &mut [Code]) {
        if let Some(counter) = self.open_counter.filter(|_| self.factor > 1) {
            code[self.id].cost = Cost::of(Class::Logic, 4)
                .and(Class::Add, 2)
                .and(Class::Control, 4)
                .taking(3 * BRANCH_LATENCY);
            code[self.id].remainder = Some(Remainder { counter, group: self.factor.min(4) });
        }
        // The test that leaves a loop moves to its end, and is then the branch that repeats it.
        let is_test = |code: &&mut Code| code.role == Role::Boundary && code.otherwise != 0;
        if let Some(test) = code[self.id + 1..].iter_mut().find(is_test) {
            test.cost += self.stepping.taking(0);
        }
    }
}

/// Whether no thread leaves a body for anywhere but its end, or the end of the block `own`.
fn stays_within(body: &[Inst], own: Option<Label>) -> bool {
    let (mut labels, mut stays) = (Vec::from_iter(own), true);
    walk(body, &mut |inst| match inst.stmt {
        Stmt::Block { label, .. } | Stmt::Loop { label, .. } => labels.push(label),
        Stmt::Break(label, _) => stays &= labels.contains(&label),
        Stmt::Return | Stmt::Bounds { .. } | Stmt::Fault { .. } => stays = false,
        _ => {}
    });
    stays
}

/// Whether an arm of an `If` ends the launch.
pub fn faults(arm: &[Inst]) -> bool {
    matches!(arm.last(), Some(Inst { stmt: Stmt::Fault { .. }, .. }))
        && !contains(arm, &|stmt| matches!(stmt, Stmt::Break(..) | Stmt::Return))
}

fn leaves(arm: &[Inst]) -> bool {
    matches!(arm.last(), Some(Inst { stmt: Stmt::Break(..) | Stmt::Return, .. }))
}

/// Settles an `If`. `code` is its own, and then that of all that it holds.
pub(super) fn branch(stmt: &Stmt, code: &mut [Code], nest: Option<&Nest>) {
    let Stmt::If { cond, then, otherwise } = stmt else { return };
    if faults(then) || faults(otherwise) {
        code[0].role = Role::Check;
    } else if let Some(nest) = nest.filter(|nest| nest.test.is_some() && nest.test == cond.as_reg())
    {
        code[0].rate = Rate::Every(nest.factor);
    } else if !predicate(stmt, None, code) && !leaves(then) && !leaves(otherwise) {
        // The lanes must meet again afterwards.
        let jumps = if then.is_empty() || otherwise.is_empty() { 2 } else { 3 };
        code[0].cost = Cost::of(Class::Control, jumps).taking(code[0].cost.latency);
    }
}

/// The same for a `Block`, whose `Break`s give it its results.
pub(super) fn block(stmt: &Stmt, code: &mut [Code]) {
    let Stmt::Block { label, body, .. } = stmt else { return };
    if predicate(stmt, Some(*label), code) || contains(body, &|it| matches!(it, Stmt::Loop { .. }))
    {
        return;
    }
    // The lanes that leave it early must meet the others again.
    let is_exit = |code: &&mut Code| code.role == Role::Boundary && code.otherwise != 0;
    if let Some(exit) = code.iter_mut().find(is_exit).filter(|it| it.cost.total() == 1) {
        exit.cost += Cost::of(Class::Control, 2).taking(0);
    }
}

/// Gives whether the statement was short and straight enough.
fn predicate(stmt: &Stmt, own: Option<Label>, code: &mut [Code]) -> bool {
    if code.len() > LARGEST_PREDICATED
        || stmt.bodies().any(|body| {
            !stays_within(body, own) || contains(body, &|it| matches!(it, Stmt::Loop { .. }))
        })
    {
        return false;
    }
    let is_branch = |code: &Code| code.otherwise != 0;
    let others = || code.iter().filter(|code| !is_branch(code));
    if others().any(|code| code.role == Role::Boundary)
        || others().map(|code| code.cost.total()).sum::<u32>() > LONGEST_PREDICATED
    {
        return false;
    }
    code[0].role = Role::Predicated;
    for code in code.iter_mut().filter(|code| is_branch(code)) {
        (code.cost, code.role) = (Cost::FREE, Role::Predicated);
    }
    true
}
