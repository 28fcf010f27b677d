//! Runs statements on terms, each once. Where paths meet, their values are selected.
//!
//! A loop's body runs on fresh unknowns for all that it assigns. They stand for the values at the
//! start of some iteration: after the loop, of the last one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::memory::{Cell, Memory};
use super::{LaunchValues, Term, Terms};
use crate::ir::{
    Address, AtomicOp, Compare, Const, Inst, Kernel, Label, Op, Operand, ParamKind, Reg, Scalar,
    Space, Stmt, walk,
};

/// No buffer has more elements.
const LONGEST_BUFFER: i128 = (1 << 48) - 1;
/// How many facts back a proof may look.
const RECENT_FACTS: usize = 1024;

/// What holds in a thread that has got somewhere: a fact, and the path before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(usize);

/// One iteration of a loop that can be repeated.
#[derive(Debug)]
pub(crate) struct Iteration {
    pub label: Label,
    /// True if the thread has entered the loop. No term before this one depends on the iteration.
    pub entered: Term,
    /// To the loop, and to the end of this iteration.
    pub entry: Path,
    pub repeat: Path,
    pub variables: Vec<Variable>,
}

/// A register or a cell that one iteration hands to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    /// Before the loop, at the start of this iteration, and at its end.
    pub start: Term,
    pub now: Term,
    pub next: Term,
}

#[derive(Clone)]
struct State {
    path: Path,
    /// A register that is missing may hold anything.
    values: FxHashMap<Reg, Term>,
    memory: Memory,
}

pub(crate) struct Execution<'a> {
    kernel: &'a Kernel,
    launch: Option<&'a LaunchValues>,
    /// No other thread runs meanwhile. Otherwise only the thread's locals keep their values.
    is_alone: bool,
    pub terms: Terms,
    facts: Vec<(Term, Path)>,
    /// Inner loops come first.
    pub iterations: Vec<Iteration>,
    /// The way to each access that is followed, and the first value that it read.
    pub reads: FxHashMap<*const Inst, (Path, Term)>,
    /// The threads that have left for each label.
    exits: FxHashMap<Label, State>,
    /// The number of the current statement, and of the last one that needs each register.
    position: usize,
    last_uses: FxHashMap<Reg, usize>,
}

impl<'a> Execution<'a> {
    fn new(kernel: &'a Kernel, launch: Option<&'a LaunchValues>, is_alone: bool) -> (Self, State) {
        let (iterations, reads, exits, position, last_uses) = Default::default();
        let (terms, facts) = (Terms::new(), vec![(Terms::TRUE, Path(0))]);
        let this = Self {
            kernel,
            launch,
            is_alone,
            terms,
            facts,
            iterations,
            reads,
            exits,
            position,
            last_uses,
        };
        (this, State { path: Path(0), values: FxHashMap::default(), memory: Memory::default() })
    }

    /// Any thread of a kernel, whatever the others and the buffers do.
    pub fn of_kernel(kernel: &'a Kernel, launch: Option<&'a LaunchValues>) -> Self {
        let (mut this, mut state) = Self::new(kernel, launch, false);
        for &(reg, bits) in launch.iter().flat_map(|it| &it.params) {
            state.values.insert(reg, this.terms.constant(Const::new(kernel.ty(reg), bits)));
        }
        for param in &kernel.params {
            match &param.kind {
                ParamKind::Value { scalars, .. } => {
                    scalars.iter().for_each(|&(_, reg)| _ = this.read(&mut state, reg.into()));
                }
                ParamKind::Buffer { len, present, .. } => {
                    let any = this.terms.input((0, LONGEST_BUFFER), &[]);
                    state.values.entry(*len).or_insert(any);
                    present.iter().for_each(|&reg| _ = this.read(&mut state, reg.into()));
                }
            }
        }
        this.last_uses = last_uses(&kernel.body, state.values.keys().copied());
        this.body(&kernel.body, state);
        this
    }

    /// Some iterations of a loop, from any state, while no other thread runs. Gives the way to the
    /// end of the last, if there is one, and the value that `watched` had at the start.
    pub fn of_thread_alone(
        kernel: &'a Kernel,
        body: &[Inst],
        iterations: usize,
        watched: Operand,
    ) -> (Self, Option<Path>, Term) {
        let (mut this, mut state) = Self::new(kernel, None, true);
        walk(body, &mut |inst| inst.stmt.operands(|&operand| _ = this.read(&mut state, operand)));
        let watched = this.read(&mut state, watched);
        let end = (0..iterations).try_fold(state, |state, _| this.body(body, state));
        (this, end.map(|state| state.path), watched)
    }

    /// The latest facts of a path, the earliest of them first.
    pub fn facts(&self, path: Path) -> Vec<Term> {
        let mut facts = Vec::from_iter(self.backwards(path, Path(0)).take(RECENT_FACTS));
        facts.reverse();
        facts
    }

    /// All facts that a path has gained since `start`, in order.
    pub fn facts_since(&self, start: Path, path: Path) -> Vec<Term> {
        let mut facts = Vec::from_iter(self.backwards(path, start));
        facts.reverse();
        facts
    }

    fn backwards(&self, from: Path, to: Path) -> impl Iterator<Item = Term> {
        let paths = std::iter::successors(Some(from), |path| Some(self.facts[path.0].1));
        paths.take_while(move |&path| path > to).map(|path| self.facts[path.0].0)
    }

    fn assume(&mut self, mut state: State, fact: Term) -> Option<State> {
        if self.terms.as_number(fact).is_none() {
            self.facts.push((fact, state.path));
            state.path = Path(self.facts.len() - 1);
        }
        (fact != Terms::FALSE).then_some(state)
    }

    fn any(&mut self, reg: Reg) -> Term {
        self.terms.input(self.kernel.ty(reg).range(), &[])
    }

    fn read(&mut self, state: &mut State, operand: Operand) -> Term {
        match operand {
            Operand::Const(value) => self.terms.constant(value),
            Operand::Reg(reg) => *state.values.entry(reg).or_insert_with(|| self.any(reg)),
        }
    }

    /// Gives the state at the end, if a thread can get there.
    fn body(&mut self, body: &[Inst], state: State) -> Option<State> {
        self.body_if_reached(body, Some(state))
    }

    fn body_if_reached(&mut self, body: &[Inst], mut state: Option<State>) -> Option<State> {
        for inst in body {
            match state {
                Some(before) => state = self.statement(inst, before),
                None => walk(std::slice::from_ref(inst), &mut |_| self.position += 1),
            }
        }
        state
    }

    fn statement(&mut self, inst: &Inst, mut state: State) -> Option<State> {
        self.position += 1;
        if inst.stmt.bodies().next().is_some() && !self.is_alone {
            // States are copied here, so they must not grow with the kernel's length.
            state.values.retain(|reg, _| self.last_uses.get(reg) >= Some(&self.position));
        }
        match &inst.stmt {
            Stmt::Assign { dst, op } => {
                let value = self.evaluate(&mut state, op, self.kernel.ty(*dst));
                state.values.insert(*dst, value);
            }
            &Stmt::Bounds { index, len, .. } if !self.is_alone => {
                let [index, len] = [index, len].map(|operand| self.read(&mut state, operand));
                let inside = self.terms.less(index, len);
                return self.assume(state, inside);
            }
            Stmt::If { cond, then, otherwise } => {
                let holds = self.read(&mut state, *cond);
                let fails = self.terms.not(holds);
                let [first, second] = [(holds, then), (fails, otherwise)].map(|(fact, arm)| {
                    let state = self.assume(state.clone(), fact);
                    self.body_if_reached(arm, state)
                });
                return self.join(first, second);
            }
            Stmt::Block { label, body, .. } => {
                let end = self.body(body, state);
                let left = self.exits.remove(label);
                return self.join(left, end);
            }
            Stmt::Loop { label, body, .. } => return self.repeat(*label, body, state),
            Stmt::Break(label, _) => {
                let earlier = self.exits.remove(label);
                let all = self.join(earlier, Some(state))?;
                self.exits.insert(*label, all);
                return None;
            }
            Stmt::Return | Stmt::Fault { .. } => return None,
            stmt => {
                let read = self.access(&mut state, stmt);
                if let Some(value) = read {
                    self.reads.entry(inst).or_insert((state.path, value));
                }
                for &dst in stmt.dsts() {
                    state.values.insert(dst, read.unwrap_or_else(|| self.any(dst)));
                }
            }
        }
        Some(state)
    }

    fn evaluate(&mut self, state: &mut State, op: &Op, ty: Scalar) -> Term {
        let mut args = SmallVec::<[Term; 3]>::new();
        op.operands(|&operand| args.push(self.read(state, operand)));
        match *op {
            // Of floats this is untrue for NaNs and zeros, but those are no reason to wait.
            Op::Compare(op @ (Compare::Eq | Compare::Ne), ..) if self.is_alone => {
                self.terms.compare(op, args[0], args[1])
            }
            _ => self.terms.evaluate((op, ty), &args, &self.kernel.regs, self.launch),
        }
    }

    fn repeat(&mut self, label: Label, body: &[Inst], mut state: State) -> Option<State> {
        let (entry, entered) = (state.path, self.terms.input((0, 1), &[]));
        let (mut regs, mut cells) = (Vec::new(), Vec::new());
        walk(body, &mut |inst| {
            for &dst in inst.stmt.dsts() {
                regs.extend(state.values.remove(&dst).map(|start| (dst, start)));
            }
            cells.extend(state.memory.forget_written(&inst.stmt, self.is_alone));
        });
        let mut variables = Vec::new();
        let mut vary = |start, range| {
            let now = self.terms.input(range, &[start]);
            variables.push(Variable { start, now, next: now });
            now
        };
        for &(reg, start) in &regs {
            state.values.insert(reg, vary(start, self.kernel.ty(reg).range()));
        }
        for (cell, start) in &cells {
            state.memory.remember(cell.clone(), vary(*start, cell.range));
        }
        let state = self.assume(state, entered);
        if let Some(mut end) = self.body_if_reached(body, state) {
            let mut next = Vec::from_iter(regs.iter().map(|it| self.read(&mut end, it.0.into())));
            next.extend(cells.iter().map(|it| end.memory.read(&it.0, &mut self.terms)));
            variables.iter_mut().zip(next).for_each(|(variable, next)| variable.next = next);
            self.iterations.push(Iteration { label, entered, entry, repeat: end.path, variables });
        } else {
            // There is only a first iteration.
            for Variable { start, now, .. } in variables {
                let is_first = self.terms.equal(now, start);
                self.terms.add_axiom(now, is_first);
            }
        }
        self.exits.remove(&label)
    }

    fn join(&mut self, one: Option<State>, other: Option<State>) -> Option<State> {
        let (mut one, other) = match (one, other) {
            (Some(one), Some(other)) => (one, other),
            (one, other) => return one.or(other),
        };
        // Each side's facts since they parted. No thread can take both ways.
        let (mut paths, mut ways) = ([one.path, other.path], [Terms::TRUE; 2]);
        while paths[0] != paths[1] {
            let later = usize::from(paths[1] > paths[0]);
            let (fact, before) = self.facts[paths[later].0];
            ways[later] = self.terms.and(fact, ways[later]);
            paths[later] = before;
        }
        let terms = &mut self.terms;
        let is_first = match terms[ways[0]].size <= terms[ways[1]].size {
            true => ways[0],
            false => terms.not(ways[1]),
        };
        let mut select = |own: &mut Term, theirs: Option<&Term>| {
            theirs.map(|&theirs| *own = terms.select(is_first, *own, theirs)).is_some()
        };
        one.values.retain(|reg, own| select(own, other.values.get(reg)));
        one.memory.retain(|cell, own| select(own, other.memory.get(cell)));
        one.path = paths[0];
        let either = terms.or(ways[0], ways[1]);
        self.assume(one, either)
    }

    /// Gives the value that a load or an atomic of one scalar reads, if its cell is followed.
    fn access(&mut self, state: &mut State, stmt: &Stmt) -> Option<Term> {
        let Some(cell) = self.cell(state, stmt) else {
            state.memory.forget_written(stmt, self.is_alone);
            return None;
        };
        if let Stmt::Store { values, .. } = stmt {
            let value = self.read(state, values[0]);
            state.memory.write(cell, value);
            return None;
        }
        let old = state.memory.read(&cell, &mut self.terms);
        if let Stmt::Atomic { dst, op, value, expected, .. } = *stmt {
            let [value, expected] = [value, expected].map(|it| self.read(state, it));
            let new = match op {
                AtomicOp::Load => return Some(old),
                AtomicOp::Store | AtomicOp::Exchange => value,
                AtomicOp::CompareExchange => {
                    let succeeds = self.terms.equal(old, expected);
                    self.terms.select(succeeds, value, old)
                }
                _ => self.any(dst),
            };
            state.memory.write(cell, new);
        }
        Some(old)
    }

    fn cell(&mut self, state: &mut State, stmt: &Stmt) -> Option<Cell> {
        let ty = match stmt {
            Stmt::Load { dsts, .. } if dsts.len() == 1 => self.kernel.ty(dsts[0]),
            Stmt::Store { values, .. } if values.len() == 1 => self.kernel.ty(values[0]),
            Stmt::Atomic { dst, .. } => self.kernel.ty(*dst),
            _ => return None,
        };
        let Address { region, ref terms, offset } = stmt.access()?.address;
        let is_field = self.kernel.region(region).space == Space::Local && terms.is_empty();
        (self.is_alone || (is_field && !ty.is_float())).then(|| {
            let indices = terms.iter().map(|it| (self.read(state, it.index), it.stride)).collect();
            Cell { region, indices, offset, bytes: ty.bytes(), range: ty.range() }
        })
    }
}

/// For each register, the number of the last statement that mentions it, or of the last one in a
/// loop that does if the register is older than that loop. Statements count from 1.
fn last_uses(body: &[Inst], params: impl Iterator<Item = Reg>) -> FxHashMap<Reg, usize> {
    let mut spans: FxHashMap<_, _> = params.map(|reg| (reg, (0, 0))).collect();
    let (mut position, mut loops) = (0, Vec::<(usize, usize)>::new());
    walk(body, &mut |inst| {
        position += 1;
        loops.retain(|&(_, last)| last >= position);
        if let Stmt::Loop { body, .. } = &inst.stmt {
            let mut last = position;
            walk(body, &mut |_| last += 1);
            loops.push((position, last));
        }
        let mut mention = |reg: Reg| {
            let (first, last) = spans.entry(reg).or_insert((position, position));
            let around = loops.iter().find(|(start, _)| start > first);
            // It must still be there when the loop's last statement has run.
            *last = around.map_or(position, |&(_, end)| end + 1).max(*last);
        };
        inst.stmt.operands(|operand| operand.as_reg().into_iter().for_each(&mut mention));
        inst.stmt.dsts().copied().for_each(mention);
    });
    spans.into_iter().map(|(reg, (_, last))| (reg, last)).collect()
}
