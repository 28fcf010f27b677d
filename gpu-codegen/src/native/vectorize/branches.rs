//! `If`: as a selection, as a jump, or with the lanes split between the arms.

use std::rc::Rc;

use super::scopes::{Edge, Parked, Scope};
use super::serial::Work;
use super::value::{Hint, Val};
use super::{AMPLE, Emitter};
use crate::ir::{Inst, Stmt};
use crate::native::lir::{BlockId, Int, Odds, Op, Value};

/// The most statements that run for all lanes to save a jump: with a uniform condition, and with
/// one that is not.
const SELECTED: [u32; 2] = [4, 8];
/// The most statements that get a second version, and how deep such versions nest.
const VERSIONED: u32 = 3000;
const VERSION_DEPTH: u32 = 5;

pub(super) struct Branch<'a> {
    pub inst: &'a Inst,
    pub cond: Val,
    pub then: &'a [Inst],
    pub otherwise: &'a [Inst],
}

/// How much was built, and whether any lane can reach the end of that.
pub(super) enum Built {
    Statement(bool),
    /// The statements after the `If` as well.
    Rest(bool),
}

impl Branch<'_> {
    fn odds(&self) -> Odds {
        let faults =
            |arm: &[Inst]| matches!(arm.last(), Some(Inst { stmt: Stmt::Fault { .. }, .. }));
        match (faults(self.then), faults(self.otherwise)) {
            (true, false) => Odds::Seldom,
            (false, true) => Odds::Mostly,
            _ => Odds::Even,
        }
    }
}

fn leaves(arm: &[Inst]) -> bool {
    matches!(arm, [Inst { stmt: Stmt::Break(..) | Stmt::Fault { .. }, .. }])
}

impl Emitter<'_> {
    pub fn branch(&mut self, branch: &Branch<'_>, rest: &[Inst]) -> Built {
        let (b, note) = (self.b, self.notes.get(branch.inst));
        let uniform = branch.cond.as_uniform();
        if let Some(holds) = uniform.and_then(|cond| b.decided(cond)) {
            return Built::Statement(self.body(if holds { branch.then } else { branch.otherwise }));
        }
        if note.pure && note.size <= SELECTED[usize::from(uniform.is_none())] {
            self.both_arms(branch);
            return Built::Statement(true);
        }
        if let Some(cond) = uniform {
            let targets = b.fork(cond, branch.odds());
            return Built::Statement(self.one_arm(branch, targets));
        }
        // Lanes that leave would make the mask of all that follows a run-time value.
        let rest = if note.escapes { rest } else { &[] };
        let size = rest.iter().fold(note.size, |size, inst| size + self.notes.get(inst).size);
        match (branch.cond.hint, self.versions) {
            (Hint::Agree { all, none }, Some(depth @ ..VERSION_DEPTH))
                if size <= VERSIONED && b.size() < AMPLE =>
            {
                let reached = self.versions(branch, [all, none], rest, depth);
                if rest.is_empty() { Built::Statement(reached) } else { Built::Rest(reached) }
            }
            _ => Built::Statement(self.split(branch)),
        }
    }

    /// Computes both arms in all active lanes, and selects.
    fn both_arms(&mut self, branch: &Branch<'_>) {
        let before = self.state.env.clone();
        self.body(branch.then);
        let then = std::mem::replace(&mut self.state.env, before);
        self.body(branch.otherwise);
        let live = self.liveness.after(branch.inst);
        for (reg, val) in then.into_iter().filter(|(reg, _)| live.contains(reg)) {
            let val = match self.state.env.get(&reg) {
                Some(other) if *other != val => self.select(&branch.cond, &val, other),
                _ => val,
            };
            self.set(reg, val);
        }
    }

    /// All active lanes take the arm that starts at one of the `targets`.
    fn one_arm(&mut self, branch: &Branch<'_>, targets: [Option<BlockId>; 2]) -> bool {
        let (before, live) = (self.state.clone(), self.liveness.after(branch.inst));
        let mut edges = Vec::new();
        for (target, arm) in targets.into_iter().zip([branch.then, branch.otherwise]) {
            let Some(target) = target else { continue };
            self.b.switch(target);
            self.state = before.clone();
            if self.body(arm) {
                edges.push(self.edge(live));
            }
        }
        self.merge(edges)
    }

    /// A fast version for a gang whose lanes all agree, and a general one.
    fn versions(
        &mut self,
        branch: &Branch<'_>,
        [all, none]: [Value; 2],
        rest: &[Inst],
        depth: u32,
    ) -> bool {
        let (b, before) = (self.b, self.state.clone());
        let live = self.liveness.after(rest.last().unwrap_or(branch.inst));
        let mut general = Vec::new();
        if b.op(before.mask) == Op::Param {
            // Lanes may have left this loop, but mostly none has.
            let [whole, reduced] = b.fork(b.equals(before.mask, self.gang.full), Odds::Mostly);
            general.extend(reduced);
            b.join(whole.as_slice());
            self.state.mask = b.constant(self.gang.full);
        }
        let rarely_none = if b.decided(none) == Some(false) { Odds::Mostly } else { Odds::Even };
        let [then, undecided] = b.fork(all, rarely_none);
        let mut otherwise = None;
        if let Some(undecided) = undecided {
            b.switch(undecided);
            let [agreed, mixed] = b.fork(none, Odds::Mostly);
            otherwise = agreed;
            general.extend(mixed);
        }
        let mut edges: Vec<Edge> = Vec::new();
        self.versions = Some(depth + 1);
        if self.one_arm(branch, [then, otherwise]) && self.body(rest) {
            edges.push(self.edge(live));
        }
        if !general.is_empty() {
            b.join(&general);
            (self.state, self.versions) = (before.clone(), None);
            if self.split(branch) && self.body(rest) {
                edges.push(self.edge(live));
            }
        }
        self.versions = Some(depth);
        if !self.notes.get(branch.inst).escapes {
            edges.iter_mut().for_each(|(_, state)| state.mask = before.mask);
        }
        self.merge(edges)
    }

    /// Those in which the condition holds. At the guard of a loop, scalars mostly show that all stay.
    fn lanes_that_take(&self, branch: &Branch<'_>) -> Value {
        let (b, [all, none]) = (self.b, self.agreement(&branch.cond));
        let each = || vec![self.bits(&self.vectors(&branch.cond))];
        let ends_loop =
            |arm: &[Inst]| matches!(arm.last(), Some(Inst { stmt: Stmt::Break(..), .. }));
        match (ends_loop(branch.then), ends_loop(branch.otherwise)) {
            _ if b.op(self.state.mask) != Op::Param => each()[0],
            (true, false) => b.either(none, || vec![b.constant(0)], each)[0],
            (false, true) => b.either(all, || vec![b.constant(self.gang.full)], each)[0],
            _ => each()[0],
        }
    }

    /// Runs each arm for the lanes that take it, if there are any.
    fn split(&mut self, branch: &Branch<'_>) -> bool {
        let (b, mask) = (self.b, self.state.mask);
        let taken = b.and(mask, self.lanes_that_take(branch));
        let others = b.int(Int::Xor, mask, taken);
        let (mut arms, mut lanes) = ([branch.then, branch.otherwise], [taken, others]);
        let mut odds = branch.odds();
        if branch.then.is_empty() {
            arms.reverse();
            lanes.reverse();
            odds = if odds == Odds::Mostly { Odds::Seldom } else { Odds::Even };
        }
        if b.as_constant(lanes[1]) == Some(0) {
            return self.body(arms[0]);
        }
        if !b.is_cold() && !arms.into_iter().any(leaves) {
            self.work.update(Work::with_split);
        }
        self.open_scope(branch.inst, None);
        let end = self.scopes.len() - 1;
        if !arms[1].is_empty() {
            self.push_scope(Scope { label: None, live: None, entered: None, edges: Vec::new() });
        }
        let second = self.scopes.len() - 1;
        let env = Rc::new(self.state.env.clone());
        self.state.parked[second] = Some(Parked { mask: lanes[1], env });
        let odds = if odds == Odds::Seldom { odds } else { Odds::Even };
        let [some, nobody] = b.fork(b.not(b.equals(lanes[0], 0)), odds);
        if let Some(nobody) = nobody {
            b.switch(nobody);
            self.arrive(second, false);
        }
        if let Some(some) = some {
            b.switch(some);
            self.state.mask = lanes[0];
            if self.body(arms[0]) {
                self.leave_to(end);
            }
        }
        let reached = second != end && self.close_scope(false) && self.body(arms[1]);
        self.close_scope(reached)
    }
}
