//! Where lanes wait for each other.
//!
//! Lanes that leave for the end of a scope while others stay are *parked* there, with the values
//! that they need afterwards. So the registers of the lanes that stay can be overwritten freely,
//! and what is uniform among those stays a scalar.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Emitter;
use super::value::{Form, Hint, Val};
use crate::ir::analysis::Regs;
use crate::ir::{Fit, Inst, Label, Reg, Scalar};
use crate::native::lir::{BlockId, Odds, Value};

/// A register that is missing holds nothing that matters.
pub(super) type Env = BTreeMap<Reg, Val>;

#[derive(Clone, Debug)]
pub(super) struct State {
    /// A bit for each active lane.
    pub mask: Value,
    pub env: Env,
    /// For each open scope.
    pub parked: Vec<Option<Parked>>,
}

impl State {
    pub fn new(mask: Value) -> Self {
        Self { mask, env: Env::new(), parked: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Parked {
    /// It may be empty.
    pub mask: Value,
    pub env: Rc<Env>,
}

/// A way to some point, from the end of a block.
pub(super) type Edge = (BlockId, State);

#[derive(Debug)]
pub(super) struct Scope {
    pub label: Option<Label>,
    /// At its end. `None` stands for all registers.
    pub live: Option<Rc<Regs>>,
    /// The lanes that entered, if all of them must come to its end.
    pub entered: Option<Value>,
    pub edges: Vec<Edge>,
}

impl Scope {
    pub fn needs(&self, reg: Reg) -> bool {
        self.live.as_ref().is_none_or(|live| live.contains(&reg))
    }
}

impl Emitter<'_> {
    /// Opens the scope that ends where a statement does.
    pub fn open_scope(&mut self, inst: &Inst, label: Option<Label>) {
        let live = Some(Rc::clone(self.liveness.after(inst)));
        let entered = (!self.notes.get(inst).escapes).then_some(self.state.mask);
        self.push_scope(Scope { label, live, entered, edges: Vec::new() });
    }

    pub fn push_scope(&mut self, scope: Scope) {
        self.scopes.push(scope);
        self.state.parked.resize(self.scopes.len(), None);
    }

    /// Goes on after the innermost scope, with the active lanes if its end was `reached`.
    pub fn close_scope(&mut self, reached: bool) -> bool {
        if reached {
            self.arrive(self.scopes.len() - 1, true);
        }
        let scope = self.scopes.pop().expect("a scope is open");
        self.state.parked.truncate(self.scopes.len());
        self.merge(scope.edges)
    }

    /// The lanes parked at a scope, together with the active ones if those count.
    fn gathered(&self, depth: usize, with_active: bool) -> Parked {
        let (State { mask, env, parked }, scope) = (&self.state, &self.scopes[depth]);
        let own = parked[depth].iter().flat_map(|parked| parked.env.iter());
        let needed = |&(&reg, _): &(&Reg, &Val)| scope.needs(reg);
        let mut all: Env = own.filter(needed).map(|(&reg, val)| (reg, val.clone())).collect();
        let mut lanes = parked[depth].as_ref().map_or(self.b.constant(0), |parked| parked.mask);
        if with_active {
            lanes = self.b.or(lanes, *mask);
            for (&reg, val) in env.iter().filter(needed) {
                let val = match all.get(&reg) {
                    Some(other) if other.form == val.form && other.hint != val.hint => {
                        Val { hint: Hint::None, ..val.clone() }
                    }
                    Some(other) if other.form != val.form => {
                        self.select(&Val::lanes(Scalar::Bool, self.masks(*mask)), val, other)
                    }
                    _ => val.clone(),
                };
                all.insert(reg, val);
            }
        }
        Parked { mask: lanes, env: Rc::new(all) }
    }

    /// Ends the current block with a jump to the end of a scope.
    pub fn arrive(&mut self, depth: usize, with_active: bool) {
        let Parked { mask, env } = self.gathered(depth, with_active);
        let scope = &mut self.scopes[depth];
        let (mask, parked) = (scope.entered.unwrap_or(mask), self.state.parked[..depth].to_vec());
        scope.edges.push((self.b.current(), State { mask, env: Rc::unwrap_or_clone(env), parked }));
    }

    /// The active lanes go to the end of the scope with this label.
    pub fn leave_for(&mut self, label: Label) -> bool {
        let depth = self.scopes.iter().rposition(|scope| scope.label == Some(label));
        self.leave_to(depth.expect("a label is open"))
    }

    pub fn leave_to(&mut self, depth: usize) -> bool {
        if self.state.parked[depth + 1..].iter().all(Option::is_none) {
            self.arrive(depth, true);
            return false;
        }
        self.state.parked[depth] = Some(self.gathered(depth, true));
        self.leave()
    }

    /// No lane is active any more: goes on at the nearest scope where some are parked.
    pub fn leave(&mut self) -> bool {
        let b = self.b;
        for depth in (self.gang.floor.unwrap_or(0)..self.scopes.len()).rev() {
            let Some(Parked { mask, .. }) = self.state.parked[depth] else { continue };
            if self.scopes[depth].entered.is_some() {
                self.arrive(depth, false);
                return false;
            }
            let [empty, waiting] = b.fork(b.equals(mask, 0), Odds::Even);
            if let Some(waiting) = waiting {
                b.switch(waiting);
                self.arrive(depth, false);
            }
            let Some(empty) = empty else { return false };
            b.switch(empty);
        }
        self.finish()
    }

    /// The gang, or outside a phase the block, has nothing more to do.
    pub fn finish(&mut self) -> bool {
        self.exits.push(self.b.current());
        false
    }

    /// The way from here, with only the registers in `live`.
    pub fn edge(&self, live: &Regs) -> Edge {
        let mut state = self.state.clone();
        state.env.retain(|reg, _| live.contains(reg));
        (self.b.current(), state)
    }

    /// Goes on where the edges meet, if there are any.
    pub fn merge(&mut self, edges: Vec<Edge>) -> bool {
        let b = self.b;
        let (from, states): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
        if from.is_empty() {
            return false;
        }
        b.join(&from);
        let masks: Vec<_> = states.iter().map(|state| state.mask).collect();
        let envs: Vec<_> = states.iter().map(|state| Some(&state.env)).collect();
        let parked = |depth: usize| {
            let all = states.iter().map(|state| state.parked[depth].as_ref());
            let first = all.clone().flatten().next()?;
            let masks = all.clone().map(|parked| parked.map_or(b.constant(0), |it| it.mask));
            let mask = b.phi(&from, &masks.collect::<Vec<_>>());
            if all.clone().all(|parked| parked.is_some_and(|it| Rc::ptr_eq(&it.env, &first.env))) {
                return Some(Parked { mask, env: Rc::clone(&first.env) });
            }
            let envs: Vec<_> = all.map(|parked| parked.map(|it| &*it.env)).collect();
            Some(Parked { mask, env: Rc::new(self.merge_envs(&from, &envs)) })
        };
        let parked = (0..self.scopes.len()).map(parked).collect();
        self.state =
            State { mask: b.phi(&from, &masks), env: self.merge_envs(&from, &envs), parked };
        true
    }

    fn merge_envs(&self, from: &[BlockId], envs: &[Option<&Env>]) -> Env {
        let regs: Regs = envs.iter().flatten().flat_map(|env| env.keys().copied()).collect();
        let merged = |reg| {
            let vals: Vec<_> = envs.iter().map(|env| env.and_then(|env| env.get(&reg))).collect();
            (reg, self.merge_vals(from, &vals))
        };
        regs.into_iter().map(merged).collect()
    }

    /// In the block where `from` were joined, the value that each of them brings.
    pub fn merge_vals(&self, from: &[BlockId], vals: &[Option<&Val>]) -> Val {
        let (b, present) = (self.b, || vals.iter().flatten());
        let first = *present().next().expect("some edge has a value");
        if vals.iter().all(|&val| val == Some(first)) {
            return first.clone();
        }
        let everywhere = match &first.form {
            Form::Line(line) => b.reaches(line.base),
            Form::Lanes(vectors) => vectors.iter().all(|&vector| b.reaches(vector)),
        };
        if everywhere && present().all(|val| val.form == first.form) {
            return Val { hint: Hint::None, fit: Fit::Unknown, ..first.clone() };
        }
        let (here, mut shape) = (b.current(), None);
        let edges = || from.iter().zip(vals).inspect(|&(&block, _)| b.switch(block));
        for (_, val) in edges().chain(edges()) {
            shape = val.map(|val| self.widen(shape, val)).or(shape);
        }
        let shape = shape.expect("some edge has a value");
        let brought: Vec<_> =
            edges().map(|(_, &val)| self.components(first.ty, val, shape)).collect();
        b.switch(here);
        let phi = |at: usize| b.phi(from, &brought.iter().map(|all| all[at]).collect::<Vec<_>>());
        self.assemble(first.ty, shape, &(0..brought[0].len()).map(phi).collect::<Vec<_>>())
    }
}
