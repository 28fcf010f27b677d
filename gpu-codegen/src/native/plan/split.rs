//! Sorts a kernel's statements into phases, and the uniform control flow around them.
//!
//! Control flow that holds a barrier but may differ between threads is made uniform: a thread that
//! leaves it early notes in a register, `parked`, which label it waits at, and sits out every phase
//! until there. Threads vote through atomics on a few hidden cells of shared memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::block_loads::{self, loads_from_buffer};
use super::{DIVERGENCE, Notes, Plan, live_values};
use crate::ir::analysis::Liveness;
use crate::ir::analysis::Uniformity;
use crate::ir::{
    Axis, BarrierOp, Binary, Body, Builtin, Compare, Element, FaultKind, Inst, Kernel, Label, Op,
    Operand, Reach, Reg, Region, RegionId, RegionKind, Scalar, SiteId, Space, Stmt, walk, walk_mut,
};

/// More than any thread's number.
const THREADS: u64 = 1 << 20;

pub(super) fn split(kernel: &Kernel, rematerialised: FxHashMap<Reg, Op>) -> Plan {
    let alike = Uniformity::of(kernel, None);
    let block_loads = block_loads::choose(kernel, &rematerialised, &alike);
    let uniformity = Uniformity::of(kernel, Some(&block_loads));
    let notes = Notes::of(&kernel.body);
    let (liveness, _) = live_values(kernel, &rematerialised, &uniformity.regs);
    let (uniform, phases) = (uniformity.regs.clone(), FxHashSet::default());
    let mut plan =
        Plan { kernel: kernel.clone(), phases, uniform, scalar: alike.regs, rematerialised };
    let cells = RegionId(kernel.regions.len() as u32);
    plan.kernel.regions.push(Region {
        name: "votes".to_owned(),
        space: Space::Shared,
        kind: RegionKind::Ordinary,
        element: Element::Array(Box::new(Element::Scalar(Scalar::U32)), 2),
        align: 4,
        site: kernel.site,
    });
    let barriers = kernel.body.iter().any(|inst| notes.get(inst).barrier);
    let site = kernel.site;
    let mut splitter =
        Splitter { plan, uniformity, notes, liveness, barriers, cells, parked: None, site };
    let mut body = splitter.body(&kernel.body, None);
    let is_phase = |inst: &Inst| splitter.plan.phase(inst).is_some();
    if let Some(last) = body.iter().rposition(is_phase).filter(|_| !barriers) {
        // Nothing reads the replay.
        body.truncate(last + 1);
    }
    if let Some(parked) = splitter.parked {
        let start = splitter.assign(parked, Op::Copy(word(0)));
        body.insert(0, splitter.phase(vec![start]));
    }
    splitter.plan.kernel.body = body;
    splitter.plan
}

pub(super) fn word(value: u64) -> Operand {
    Operand::constant(Scalar::U32, value)
}

/// What `parked` holds in a thread that waits at the end of a label. It is 0 in a running one.
pub(super) fn waiting_at(label: Label) -> Operand {
    word(u64::from(label.0) + 1)
}

pub(super) struct Splitter<'a> {
    pub plan: Plan,
    uniformity: Uniformity<'a>,
    notes: Notes,
    liveness: Liveness,
    barriers: bool,
    /// Two words that are zero between votes.
    pub cells: RegionId,
    pub parked: Option<Reg>,
    /// For the statements that are made here.
    pub site: SiteId,
}

/// A body that is being sorted.
#[derive(Default)]
struct Sorted {
    done: Body,
    /// The statements for the next phase.
    run: Body,
    /// What those do to uniform registers.
    replay: Body,
    /// Threads may be parked when the run starts.
    guarded: bool,
    /// The run does more than its replay.
    needed: bool,
}

impl Splitter<'_> {
    /// `block` is the label of the block that ends where this body does.
    fn body(&mut self, body: &[Inst], block: Option<Label>) -> Body {
        let mut sorted = Sorted::default();
        for inst in body {
            let divergent = self.uniformity.is_divergent(inst);
            if self.barriers && self.ends_phase(inst) {
                self.outer(inst, divergent, &mut sorted);
                continue;
            }
            sorted.guarded |= divergent && sorted.run.is_empty();
            let replay = self.replay(inst);
            let rematerialised = matches!(&inst.stmt, Stmt::Assign { dst, .. }
                if self.plan.rematerialised.contains_key(dst));
            sorted.needed |= !rematerialised && replay.as_ref() != Some(inst);
            sorted.run.push(inst.clone());
            sorted.replay.extend(replay);
        }
        self.flush(&mut sorted, block);
        sorted.done
    }

    fn ends_phase(&self, inst: &Inst) -> bool {
        let mut loads_for_block = false;
        walk(std::slice::from_ref(inst), &mut |inner| loads_for_block |= self.is_block_load(inner));
        self.notes.get(inst).barrier || loads_for_block || self.jumps(inst, &mut Vec::new())
    }

    fn is_block_load(&self, inst: &Inst) -> bool {
        loads_from_buffer(&self.plan.kernel, inst)
            && inst.stmt.dsts().any(|dst| self.uniformity.regs[dst.index()])
    }

    /// Whether all threads together can leave this statement by a `Break` or a `Return`.
    fn jumps(&self, inst: &Inst, inner: &mut Vec<Label>) -> bool {
        if !self.notes.get(inst).escapes || self.uniformity.is_divergent(inst) {
            return false;
        }
        match &inst.stmt {
            Stmt::Return => return true,
            Stmt::Break(label, _) => return !inner.contains(label),
            Stmt::Loop { label, .. } | Stmt::Block { label, .. } => inner.push(*label),
            _ => {}
        }
        inst.stmt.bodies().flatten().any(|inst| self.jumps(inst, inner))
    }

    /// The part of a statement that is uniform and has no effect but on registers. It gives what the
    /// phase has computed and checked, since the only loads that it can hold are from tables.
    fn replay(&self, inst: &Inst) -> Option<Inst> {
        let is_uniform = |reg: &Reg| self.uniformity.regs[reg.index()];
        let each = |body: &Body| body.iter().filter_map(|inst| self.replay(inst)).collect::<Body>();
        let stmt = match &inst.stmt {
            _ if self.uniformity.is_divergent(inst) => return None,
            Stmt::If { cond, then, otherwise } if self.uniformity.operand(*cond) => {
                Stmt::If { cond: *cond, then: each(then), otherwise: each(otherwise) }
            }
            Stmt::Block { label, body, .. } => Stmt::block(*label, each(body)),
            Stmt::Loop { label, head, body } if !self.uniformity.is_ragged(*label) => {
                let mut matters = self.notes.get(inst).escapes;
                walk(body, &mut |inner| {
                    let live = |reg| self.liveness.after(inst).contains(reg);
                    matters |= inner.stmt.dsts().any(|reg| is_uniform(reg) && live(reg));
                });
                matters.then(|| Stmt::Loop {
                    label: *label,
                    head: head.clone(),
                    body: each(body),
                })?
            }
            stmt @ Stmt::Break(..) => stmt.clone(),
            stmt @ (Stmt::Assign { .. } | Stmt::Load { .. }) if stmt.dsts().all(is_uniform) => {
                stmt.clone()
            }
            _ => return None,
        };
        Some(Inst { site: inst.site, stmt })
    }

    /// Makes a phase of the run. A `Break` to the label `end` only has to leave the phase.
    fn flush(&mut self, sorted: &mut Sorted, end: Option<Label>) {
        let (mut run, mut replay) =
            (std::mem::take(&mut sorted.run), std::mem::take(&mut sorted.replay));
        let guarded = std::mem::take(&mut sorted.guarded);
        if std::mem::take(&mut sorted.needed) {
            let exit = self.label();
            if self.park(&mut run, &mut Vec::new(), exit, end) {
                run = vec![self.inst(Stmt::block(exit, run))];
            }
            if guarded {
                run = self.when_running(run, Vec::new());
            }
            sorted.done.push(self.phase(run));
            self.relabel(&mut replay);
        }
        sorted.done.append(&mut replay);
    }

    /// Turns each `Break` out of a run into parking and a `Break` to `exit`, and says if any was.
    fn park(
        &mut self,
        body: &mut Body,
        inner: &mut Vec<Label>,
        exit: Label,
        end: Option<Label>,
    ) -> bool {
        let mut any = false;
        for inst in body.iter_mut() {
            if let Stmt::Loop { label, .. } | Stmt::Block { label, .. } = inst.stmt {
                inner.push(label);
            }
            inst.stmt.bodies_mut().for_each(|body| any |= self.park(body, inner, exit, end));
        }
        if let Some(&Inst { stmt: Stmt::Break(label, _), .. }) = body.last()
            && !inner.contains(&label)
        {
            body.pop();
            if end != Some(label) {
                body.push(self.set_parked(waiting_at(label)));
            }
            body.push(self.inst(Stmt::leave(exit)));
            any = true;
        }
        any
    }

    /// Gives a copy of statements labels of its own.
    fn relabel(&mut self, body: &mut Body) {
        let mut fresh = FxHashMap::default();
        walk_mut(body, &mut |inst| match &mut inst.stmt {
            Stmt::Loop { label, .. } | Stmt::Block { label, .. } => {
                let own = self.label();
                fresh.insert(std::mem::replace(label, own), own);
            }
            Stmt::Break(label, _) => *label = *fresh.get(label).unwrap_or(label),
            _ => {}
        });
    }

    /// A statement that the block runs as a whole.
    fn outer(&mut self, inst: &Inst, divergent: bool, sorted: &mut Sorted) {
        self.site = inst.site;
        match inst.stmt {
            Stmt::Barrier { reach: Reach::Block, vote } => {
                return self.barrier(vote, divergent, sorted);
            }
            Stmt::Barrier { .. } => return self.team_barrier(inst, divergent, sorted),
            _ => {}
        }
        self.flush(sorted, None);
        let stmt = match &inst.stmt {
            Stmt::If { cond, then, otherwise } if self.uniformity.operand(*cond) => {
                let (then, otherwise) = (self.body(then, None), self.body(otherwise, None));
                Stmt::If { cond: *cond, then, otherwise }
            }
            Stmt::If { cond, then, otherwise } => {
                return self.both_arms(*cond, then, otherwise, &mut sorted.done);
            }
            &Stmt::Block { label, ref body, .. } => {
                Stmt::block(label, self.body(body, Some(label)))
            }
            &Stmt::Loop { label, ref head, ref body } => {
                let ragged = divergent || self.uniformity.is_ragged(label);
                let mut all = if ragged { self.leave_when_empty(label) } else { Vec::new() };
                all.extend(self.body(body, None));
                Stmt::Loop { label, head: head.clone(), body: all }
            }
            other => other.clone(),
        };
        let mut awaited = None;
        if let Stmt::Loop { label, body, .. } | Stmt::Block { label, body, .. } = &stmt {
            let parks =
                self.parked.map(|dst| Stmt::Assign { dst, op: Op::Copy(waiting_at(*label)) });
            walk(body, &mut |inst| {
                awaited = awaited.or((Some(&inst.stmt) == parks.as_ref()).then_some(*label));
            });
        }
        sorted.done.push(Inst { site: inst.site, stmt });
        if let Some(label) = awaited {
            let resume = self.resume(label);
            sorted.done.push(self.phase(resume));
        }
    }

    /// An `If` that holds a barrier, although threads may disagree on its condition.
    fn both_arms(&mut self, cond: Operand, then: &Body, otherwise: &Body, done: &mut Body) {
        let (second, end) = (self.label(), self.label());
        let skip = vec![self.set_parked(waiting_at(second))];
        let decide = self.inst(Stmt::If { cond, then: Vec::new(), otherwise: skip });
        let decide = self.when_running(vec![decide], Vec::new());
        done.push(self.phase(decide));
        done.extend(self.body(then, None));
        let finished = vec![self.set_parked(waiting_at(end))];
        let mut swap = self.when_running(finished, Vec::new());
        swap.extend(self.resume(second));
        done.push(self.phase(swap));
        done.extend(self.body(otherwise, None));
        let resume = self.resume(end);
        done.push(self.phase(resume));
    }

    fn leave_when_empty(&mut self, label: Label) -> Body {
        let count = vec![self.tally(0, Binary::Add, word(1))];
        let count = self.when_running(count, Vec::new());
        let mut body = vec![self.phase(count)];
        let running = self.collect(0, &mut body);
        let none =
            self.compute(Scalar::Bool, Op::Compare(Compare::Eq, running, word(0)), &mut body);
        let then = vec![self.inst(Stmt::leave(label))];
        body.push(self.inst(Stmt::If { cond: none, then, otherwise: Vec::new() }));
        body
    }

    fn barrier(
        &mut self,
        vote: Option<(Reg, BarrierOp, Operand)>,
        divergent: bool,
        sorted: &mut Sorted,
    ) {
        if divergent {
            self.flush(sorted, None);
            self.roll_call(&mut sorted.done);
            sorted.guarded = vote.is_some();
        }
        let Some((dst, op, predicate)) = vote else { return self.flush(sorted, None) };
        let (yes, no) = if op == BarrierOp::And { (0, 1) } else { (1, 0) };
        let ballot = Op::Select(predicate, word(yes), word(no));
        let ballot = self.compute(Scalar::U32, ballot, &mut sorted.run);
        sorted.run.push(self.tally(0, Binary::Add, ballot));
        sorted.needed = true;
        self.flush(sorted, None);
        let count = self.collect(0, &mut sorted.done);
        let result = self.assign(
            dst,
            match op {
                BarrierOp::Count => Op::Copy(count),
                BarrierOp::And => Op::Compare(Compare::Eq, count, word(0)),
                BarrierOp::Or => Op::Compare(Compare::Ne, count, word(0)),
            },
        );
        if self.plan.uniform[dst.index()] {
            sorted.done.push(result);
        } else {
            (sorted.guarded, sorted.needed) = (divergent, true);
            sorted.run.push(result);
        }
    }

    /// It stays, for the block as a whole.
    fn team_barrier(&mut self, inst: &Inst, divergent: bool, sorted: &mut Sorted) {
        self.flush(sorted, None);
        if !divergent {
            return sorted.done.push(inst.clone());
        }
        let present = self.roll_call(&mut sorted.done);
        let cond = self.compute(
            Scalar::Bool,
            Op::Compare(Compare::Ne, present, word(0)),
            &mut sorted.done,
        );
        sorted.done.push(self.inst(Stmt::If {
            cond,
            then: vec![inst.clone()],
            otherwise: Vec::new(),
        }));
    }

    /// Faults if some threads are running while others are parked. Gives 0 if none is running.
    fn roll_call(&mut self, done: &mut Body) -> Operand {
        let mut call = Vec::new();
        let mut thread = Operand::usize(0);
        for axis in [Axis::Z, Axis::Y, Axis::X] {
            let mut compute = |op| self.compute(Scalar::U64, op, &mut call);
            let size = compute(Op::Builtin(Builtin::BlockDim(axis)));
            let position = compute(Op::Builtin(Builtin::ThreadIdx(axis)));
            let rows = compute(Op::Binary(Binary::Mul, thread, size));
            thread = compute(Op::Binary(Binary::Add, rows, position));
        }
        // Counting down makes the lowest thread win a maximum, and leaves zero for none.
        let countdown = |thread| Op::Binary(Binary::Sub, word(THREADS), thread);
        let thread = self.compute(Scalar::U32, Op::Cast(thread), &mut call);
        let rank = self.compute(Scalar::U32, countdown(thread), &mut call);
        let [present, absent] = [0, 1].map(|cell| vec![self.tally(cell, Binary::Max, rank)]);
        call.extend(self.when_running(present, absent));
        done.push(self.phase(call));
        let ranks = [0, 1].map(|cell| self.collect(cell, done));
        let lesser = self.compute(Scalar::U32, Op::Binary(Binary::Min, ranks[0], ranks[1]), done);
        let both = self.compute(Scalar::Bool, Op::Compare(Compare::Ne, lesser, word(0)), done);
        let values = ranks.map(|rank| self.compute(Scalar::U32, countdown(rank), done)).to_vec();
        let fault = self.inst(Stmt::Fault { kind: FaultKind::Panic, message: DIVERGENCE, values });
        done.push(self.inst(Stmt::If { cond: both, then: vec![fault], otherwise: Vec::new() }));
        ranks[0]
    }
}
