//! Loops: unrolled if their course is known and short, and otherwise built on a guess at what
//! changes from one iteration to the next, which is widened until it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::scopes::{Env, Parked, State};
use super::serial::Work;
use super::value::{Form, Shape, Val};
use super::{AMPLE, Emitter};
use crate::ir::analysis::Regs;
use crate::ir::{Binary, Inst, Label, Op, Operand, Reg, Scalar, Stmt, walk};
use crate::native::lir::{BlockId, Value};

const UNROLLED_ITERATIONS: i64 = 64;
/// How far a gang looks ahead. For a loop around phases, one iteration takes long enough.
const PREFETCHED_ITERATIONS: i64 = 7;
/// The most instructions made for an unrolled loop: inside a phase, and around phases.
const UNROLLED_SIZE: [usize; 2] = [5000, 40_000];
/// From this depth on, a loop starts from what it carried when it was last built. Each attempt at
/// an outer loop builds the inner ones again, which would otherwise take exponential time.
const REMEMBERED_DEPTH: usize = 3;

/// The active lanes, or those that are parked at a label.
type Group = Option<Label>;

/// What differs between iterations.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Carried {
    masks: BTreeSet<Group>,
    regs: BTreeMap<(Group, Reg), Shape>,
}

/// All that is needed to forget an attempt.
pub(super) struct Checkpoint {
    block: BlockId,
    state: State,
    edges: Vec<usize>,
    exits: usize,
    streams: usize,
    work: Work,
}

impl Emitter<'_> {
    pub fn repeat(&mut self, inst: &Inst, label: Label, body: &[Inst]) -> bool {
        let live = self.liveness.at_start(label);
        self.state.env.retain(|reg, _| live.contains(reg));
        self.open_scope(inst, Some(label));
        let may_unroll = !self.discoveries.rolled.contains(&label) && self.b.size() < AMPLE;
        if !(may_unroll && self.unroll(inst, body)) {
            self.discoveries.rolled.insert(label);
            let outer = self.suspects.len();
            self.note_entry(inst, label);
            self.roll(inst, label, body);
            self.suspects.truncate(outer);
        }
        self.close_scope(false)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let block = self.b.current();
        self.b.join(&[block]);
        let edges = self.scopes.iter().map(|scope| scope.edges.len()).collect();
        let (exits, streams) = (self.exits.len(), self.streams.borrow().len());
        Checkpoint {
            block,
            state: self.state.clone(),
            edges,
            exits,
            streams,
            work: self.work.get(),
        }
    }

    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.b.switch(checkpoint.block);
        self.state = checkpoint.state;
        self.scopes.iter_mut().zip(checkpoint.edges).for_each(|(scope, n)| scope.edges.truncate(n));
        self.exits.truncate(checkpoint.exits);
        self.work.set(checkpoint.work);
        self.streams.get_mut().truncate(checkpoint.streams);
    }

    fn iteration(&mut self, inst: &Inst, number: Value, body: &[Inst]) -> bool {
        self.iterations.push((self.notes.get(inst).position, number));
        let reached = self.body(body);
        self.iterations.pop();
        reached
    }

    fn unroll(&mut self, inst: &Inst, body: &[Inst]) -> bool {
        let (b, checkpoint, own) = (self.b, self.checkpoint(), self.scopes.len() - 1);
        let limit = b.size() + UNROLLED_SIZE[usize::from(self.gang.floor.is_none())];
        for number in 0..=UNROLLED_ITERATIONS {
            if !self.iteration(inst, b.constant(number), body) {
                return true;
            }
            let may_have_left =
                !self.scopes[own].edges.is_empty() || self.state.parked[own].is_some();
            if may_have_left || b.size() > limit {
                break;
            }
        }
        self.roll_back(checkpoint);
        false
    }

    fn roll(&mut self, inst: &Inst, label: Label, body: &[Inst]) {
        let b = self.b;
        let mut assigned = Regs::new();
        walk(body, &mut |inner| assigned.extend(inner.stmt.dsts()));
        let remembered = self.discoveries.carried.remove(&label);
        let deep = self.iterations.len() >= REMEMBERED_DEPTH;
        let mut carried = remembered.filter(|_| deep).unwrap_or_default();
        let abreast = self.abreast(body, &assigned);
        for (reg, ..) in &abreast {
            self.state.env.remove(reg);
            carried.regs.remove(&(None, *reg));
        }
        for (&reg, val) in self.state.env.iter().filter(|(reg, _)| assigned.contains(reg)) {
            carried.regs.entry((None, reg)).or_insert_with(|| self.widen(None, val));
        }
        loop {
            let checkpoint = self.checkpoint();
            let params = self.enter(&mut carried);
            let number = params[0];
            let header = self.state.clone();
            self.forget_reads(None);
            for (reg, first, step) in &abreast {
                let count = self.cast(&Val::uniform(Scalar::U64, number), first.ty);
                let gone = self.binary(Binary::Mul, &count, step);
                self.set(*reg, self.binary(Binary::Add, first, &gone));
            }
            let again = self.iteration(inst, number, body);
            let live = self.liveness.at_start(label);
            self.state
                .env
                .retain(|reg, _| live.contains(reg) && abreast.iter().all(|it| it.0 != *reg));
            let holds = !again || self.confirm(&mut carried, &header, &assigned);
            if again && holds {
                let next = self.carry(&carried, b.offset(number, 1));
                let moves: Vec<_> = params.iter().copied().zip(next.iter().copied()).collect();
                let ahead = if self.gang.floor.is_some() { PREFETCHED_ITERATIONS } else { 1 };
                self.prefetch(checkpoint.streams, &moves, ahead);
                self.go_round(inst, body, &next);
            }
            b.close_loop();
            if holds {
                self.work.update(|work| work.with_loop(carried.masks.contains(&None)));
                self.discoveries.carried.insert(label, carried);
                return;
            }
            self.roll_back(checkpoint);
        }
    }

    /// The counters whose lanes start anywhere and then all take the same steps, with their first value
    /// and their step. Saying so keeps the distances between the lanes in sight.
    fn abreast(&self, body: &[Inst], assigned: &Regs) -> Vec<(Reg, Val, Val)> {
        let mut assignments = BTreeMap::new();
        walk(body, &mut |inst| {
            inst.stmt.dsts().for_each(|&dst| *assignments.entry(dst).or_insert(0) += 1)
        });
        let counter = |inst: &Inst| {
            let Stmt::Assign { dst, op: Op::Binary(Binary::Add, from, step) } = inst.stmt else {
                return None;
            };
            let is_fixed = step.as_reg().is_none_or(|reg| !assigned.contains(&reg));
            let counts = from == Operand::Reg(dst) && is_fixed && assignments[&dst] == 1;
            let first = self.state.env.get(&dst).filter(|it| counts && it.ty.is_integer())?;
            let step = Some(self.operand(step)).filter(|step| step.as_uniform().is_some())?;
            matches!(first.form, Form::Lanes(_)).then(|| (dst, first.clone(), step))
        };
        body.iter().filter_map(counter).collect()
    }

    fn depth_of(&self, label: Label) -> usize {
        self.scopes.iter().rposition(|scope| scope.label == Some(label)).expect("a label is open")
    }

    /// The lanes of a group, and their registers.
    fn group<'s>(&self, state: &'s State, group: Group) -> Option<(Value, &'s Env)> {
        let Some(label) = group else { return Some((state.mask, &state.env)) };
        state.parked[self.depth_of(label)].as_ref().map(|parked| (parked.mask, &*parked.env))
    }

    fn group_mut(&mut self, group: Group) -> (&mut Value, &mut Env) {
        let Some(label) = group else { return (&mut self.state.mask, &mut self.state.env) };
        let (depth, mask) = (self.depth_of(label), self.b.constant(0));
        let State { env, parked, .. } = &mut self.state;
        let parked = parked[depth].get_or_insert_with(|| {
            // Lanes that are parked later will agree on whatever the loop leaves alone.
            let mut env = env.clone();
            env.retain(|&reg, _| self.scopes[depth].needs(reg));
            Parked { mask, env: Rc::new(env) }
        });
        (&mut parked.mask, Rc::make_mut(&mut parked.env))
    }

    /// What the current state brings to the loop's header.
    fn carry(&self, carried: &Carried, number: Value) -> Vec<Value> {
        let of = |group| self.group(&self.state, group);
        let mut values = vec![number];
        let mask = |&group| of(group).map_or(self.b.constant(0), |(mask, _)| mask);
        values.extend(carried.masks.iter().map(mask));
        for (&(group, reg), &shape) in &carried.regs {
            let val = of(group).and_then(|(_, env)| env.get(&reg));
            values.extend(self.components(self.ty(reg), val, shape));
        }
        values
    }

    /// Opens the loop, and gives its parameters. The first is the number of the iteration.
    fn enter(&mut self, carried: &mut Carried) -> Vec<Value> {
        carried.masks.iter().for_each(|&group| _ = self.group_mut(group));
        for (&(group, reg), shape) in &mut carried.regs {
            if let Some(val) = self.group(&self.state, group).and_then(|(_, env)| env.get(&reg)) {
                *shape = self.widen(Some(self.widen(Some(*shape), val)), val);
            }
        }
        let params = self.b.open_loop(&self.carry(carried, self.b.constant(0)));
        let (masks, mut rest) = params[1..].split_at(carried.masks.len());
        for (&group, &mask) in carried.masks.iter().zip(masks) {
            *self.group_mut(group).0 = mask;
        }
        for (&(group, reg), &shape) in &carried.regs {
            let own;
            (own, rest) = rest.split_at(self.components(self.ty(reg), None, shape).len());
            let val = self.assemble(self.ty(reg), shape, own);
            self.group_mut(group).1.insert(reg, val);
        }
        params
    }

    /// Whether `carried` covers how the end of an iteration differs from its start. If not, it is
    /// widened.
    fn confirm(&self, carried: &mut Carried, header: &State, assigned: &Regs) -> bool {
        let before = carried.clone();
        let labels = self.scopes.iter().filter_map(|scope| scope.label).map(Some);
        for group in [None].into_iter().chain(labels) {
            let Some((mask, env)) = self.group(&self.state, group) else { continue };
            let start = self.group(header, group);
            if start.is_none_or(|(start, _)| start != mask) {
                carried.masks.insert(group);
            }
            for (&reg, val) in env {
                let mut shape = carried.regs.get(&(group, reg)).copied();
                let changed = match start {
                    Some((_, start)) => start.get(&reg).is_none_or(|start| start.form != val.form),
                    None => assigned.contains(&reg),
                };
                if changed && start.is_none() {
                    // Lanes will be parked in different iterations, so no line will fit them.
                    shape = shape.or(Some(Shape::Line(i64::MAX)));
                }
                if changed {
                    carried.regs.insert((group, reg), self.widen(shape, val));
                }
            }
        }
        *carried == before
    }
}
