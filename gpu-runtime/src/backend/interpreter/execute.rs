//! Runs the steps of one warp.

use std::sync::atomic::{Ordering, fence};

use smallvec::SmallVec;

use super::block::{Common, Halt};
use super::hurry::Cursor;
use super::lanes::{Value, lanes_of};
use super::limits::surely_inside;
use super::program::{Action, Pc, Step};
use super::setup::Setup;
use super::stall;
use super::warp::{State, Warp};
use crate::backend::cpu::Stop;
use crate::ir::{FaultKind, MessageId, Operand, Stmt};
use crate::launch::Fault;

/// The cost of the steps between two looks at the clock, the budget and the block's progress.
const SLICE: u64 = 1 << 12;

/// The iterations of a waiting loop after which its lanes let others run.
const SPINS: u32 = 4;

/// A warp, with all that it needs to run.
pub(super) struct Turn<'t, 'a> {
    pub setup: &'t Setup<'a>,
    pub block: &'t mut Common<'a>,
    pub warp: &'t mut Warp<'a>,
}

impl Turn<'_, '_> {
    /// Runs until all lanes wait or have ended, or until a seed picks another warp.
    pub fn run(&mut self) -> Result<(), Halt> {
        while !self.warp.is_stopped(self.setup.schedule.independent_threads) {
            let Some((path, limit)) = self.warp.next_path() else { break };
            self.follow(path.pc, path.lanes, limit)?;
            if std::mem::take(&mut self.block.preempted) {
                break;
            }
        }
        Ok(())
    }

    /// Runs lanes until they wait or end, or get to `limit`.
    fn follow(&mut self, mut pc: Pc, mut lanes: u32, mut limit: Pc) -> Result<(), Halt> {
        let program = self.setup.program;
        loop {
            // This comes first: it stops before any step at which another thread may get a turn.
            if self.may_hurry() {
                let Some(left) = self.hurry(Cursor { pc, lanes, limit }) else { return Ok(()) };
                Cursor { pc, lanes, limit } = left;
            }
            if self.setup.is_directed() {
                lanes = self.direct(pc, lanes);
                if lanes == 0 {
                    return Ok(());
                }
            }
            let step = &program.steps[pc];
            self.block.time += u64::from(step.cost);
            if !self.block.skimming {
                let instruction = self.warp.instruction(
                    program,
                    pc,
                    lanes,
                    (&self.block.own, &self.block.others),
                );
                self.block.watchers.iter_mut().for_each(|watcher| watcher.execute(&instruction));
            } else if let Some(first) = step.ends_stretch {
                let last = self.warp.instruction(
                    program,
                    pc,
                    lanes,
                    (&self.block.own, &self.block.others),
                );
                self.block.watchers.iter_mut().for_each(|watcher| watcher.stretch(first, &last));
            }
            pc = match step.action {
                Action::Do(Stmt::Assign { .. }) => {
                    self.assign(pc, lanes);
                    pc + 1
                }
                Action::Do(Stmt::CheckOverflow { .. } | Stmt::Step { .. }) => pc + 1,
                Action::Do(Stmt::Barrier { .. }) => {
                    self.warp.park(pc, lanes, State::AtBarrier);
                    return Ok(());
                }
                Action::Do(Stmt::Warp { .. }) => {
                    if !self.arrive(pc, lanes) {
                        return Ok(());
                    }
                    pc + 1
                }
                Action::Do(Stmt::Unit(ref call))
                    if call.op.needs_whole_warp() && lanes != u32::MAX =>
                {
                    self.warp.gather(pc, lanes);
                    return Ok(());
                }
                Action::Do(ref stmt) => {
                    self.effect(pc, step, stmt, lanes)?;
                    // A plan must give the same run whether or not the lanes hurry.
                    let may_switch =
                        !self.setup.is_directed() || matches!(stmt, Stmt::Atomic { .. });
                    if may_switch && self.block.coin(4) {
                        (self.block.preempted, limit) = (true, 0);
                    }
                    pc + 1
                }
                Action::Branch { cond, otherwise, join } => {
                    let then = self.warp.regs.get(cond).truth() & lanes;
                    if then == lanes {
                        pc + 1
                    } else if then == 0 {
                        otherwise
                    } else if otherwise < join && self.else_first(then, lanes) {
                        self.warp.park(pc + 1, then, State::Deferred { join });
                        self.warp.park(otherwise, lanes & !then, State::Ready);
                        return Ok(());
                    } else {
                        self.warp.park(otherwise, lanes & !then, State::Ready);
                        (lanes, limit) = (then, limit.min(otherwise));
                        pc + 1
                    }
                }
                Action::Jump { to, .. } => to,
                Action::Enter(index) => {
                    self.count_iteration(index, lanes, true);
                    self.block.account.enter(self.setup, index);
                    pc + 1
                }
                Action::Repeat(index) => {
                    let start = program.loops[index].steps.start;
                    if self.repeat(index, lanes)? {
                        self.warp.park(start, lanes, State::Yielded(index));
                        return Ok(());
                    }
                    start
                }
                Action::Return | Action::End => {
                    self.exit(pc, lanes);
                    return Ok(());
                }
            };
            if pc >= limit {
                self.warp.park(pc, lanes, State::Ready);
                return Ok(());
            }
        }
    }

    /// Before Volta, the order of a branch's arms is fixed, and can decide a deadlock.
    fn else_first(&mut self, then: u32, lanes: u32) -> bool {
        self.setup.schedule.independent_threads
            && match self.setup.director() {
                Some(mut director) => director.leader(lanes) & then == 0,
                None => self.block.coin(2),
            }
    }

    fn effect(&mut self, pc: Pc, step: &Step, stmt: &Stmt, lanes: u32) -> Result<(), Halt> {
        let write = self.warp.write(lanes, step.exclusive);
        match *stmt {
            Stmt::Load { ref dsts, ref access } => {
                self.read(dsts, access, step.ty, write);
                self.transferred(pc, lanes, access, dsts.len() * step.ty.bytes(), 0);
            }
            Stmt::Store { ref values, ref access } => {
                self.write(values, access, step.ty, lanes);
                self.transferred(pc, lanes, access, values.len() * step.ty.bytes(), lanes);
            }
            Stmt::Atomic { dst, op, value, expected, ref access, .. }
                if self.setup.is_directed() =>
            {
                self.directed_atomic(pc, (dst, op), [value, expected], access, write);
            }
            Stmt::Atomic { dst, op, value, expected, ref access, .. } => {
                self.atomic(pc, dst, op, [value, expected], access, write);
            }
            Stmt::Unit(ref call) => self.unit(pc, call, lanes)?,
            Stmt::Fence(_) => fence(Ordering::SeqCst),
            Stmt::Bounds { index, len, message } => {
                let regs = &self.warp.regs;
                if let Some(lane) = first_out_of_bounds(regs.get(index), regs.get(len), lanes) {
                    let kind = FaultKind::OutOfBounds;
                    return Err(self.raise(step, 1 << lane, kind, message, &[index, len]));
                }
            }
            Stmt::Fault { kind, message, ref values } => {
                return Err(self.raise(step, lanes, kind, message, values));
            }
            Stmt::Print { message, ref values, to_stderr } => {
                for lane in lanes_of(lanes) {
                    let (thread, values) = (self.warp.thread(1 << lane), self.values(values, lane));
                    self.setup.launch.output.push(
                        self.block.index,
                        thread,
                        message,
                        &values,
                        to_stderr,
                    );
                }
            }
            _ => unreachable!("`follow` runs the other statements"),
        }
        Ok(())
    }

    fn values(&self, operands: &[Operand], lane: usize) -> SmallVec<[u64; 4]> {
        operands.iter().map(|&operand| self.warp.regs.get(operand).at(lane)).collect()
    }

    #[cold]
    fn raise(
        &self,
        step: &Step,
        lanes: u32,
        kind: FaultKind,
        message: MessageId,
        values: &[Operand],
    ) -> Halt {
        let thread = self.warp.thread(lanes);
        let values = self.values(values, thread % 32).into_vec();
        Fault::Raised { site: step.site, thread, kind, message, values }.into()
    }

    fn exit(&mut self, pc: Pc, lanes: u32) {
        let program = self.setup.program;
        self.warp.alive &= !lanes;
        if matches!(program.steps[pc].action, Action::End) {
            self.warp.finished |= lanes;
        } else if program.has_barrier {
            self.block.returns.push(self.warp.furthest(program, pc, lanes));
        }
        self.hold_meetings();
    }

    #[inline]
    pub(super) fn end_iteration(&mut self, index: usize, lanes: u32, time: u64) {
        self.count_iteration(index, lanes, false);
        self.warp.repeated_at[self.setup.program.loops[index].depth] = time;
    }

    /// Whether a loop's last step, if it ran now, would do nothing but end the iteration.
    #[inline]
    pub(super) fn repeats_at_once(&self, index: usize) -> bool {
        self.block.time + 1 - self.block.paused_at < SLICE
            && !self.setup.yielding[index].load(Ordering::Relaxed)
    }

    /// Ends an iteration. Says whether the lanes should let others run.
    #[inline]
    fn repeat(&mut self, index: usize, lanes: u32) -> Result<bool, Halt> {
        self.end_iteration(index, lanes, self.block.time);
        let yielding = &self.setup.yielding[index];
        if self.block.time - self.block.paused_at >= SLICE && self.pause(index, lanes)? {
            yielding.store(true, Ordering::Relaxed);
        }
        if !yielding.load(Ordering::Relaxed) {
            return Ok(false);
        }
        self.warp.spins = (self.warp.spins + 1) % SPINS;
        // Held threads make waits long, so under a plan they take as few looks as they can.
        Ok(self.warp.spins == 0 || self.setup.is_directed())
    }

    /// Says whether the warp has been here before, with the same memory and the same values.
    #[cold]
    fn pause(&mut self, index: usize, lanes: u32) -> Result<bool, Halt> {
        let repeat = &self.setup.program.loops[index];
        self.block.paused_at = self.block.time;
        self.block.pause(false)?;
        let thread = self.warp.thread(lanes);
        self.setup.queue.poll(self.block.leader).map_err(|stop| match stop {
            Stop::Cancelled => Halt::Cancelled,
            Stop::Timeout(limit) => Fault::Timeout { site: repeat.site, thread, limit }.into(),
        })?;
        if let Some(culprit) = self.block.account.charge(self.setup, index) {
            let site = self.setup.program.loops[culprit].site;
            return Err(Fault::Endless { site, thread }.into());
        }
        let mut cycle = self.warp.cycle;
        let running = Some((repeat.steps.start, lanes));
        let stuck = cycle.closes(self.block.changes, self.block.time, |since| {
            stall::fingerprint(self.setup.program, self.warp, running, since)
        });
        self.warp.cycle = cycle;
        Ok(stuck)
    }
}

#[inline]
fn first_out_of_bounds(index: Value<'_>, len: Value<'_>, lanes: u32) -> Option<usize> {
    if surely_inside(index, len, lanes) {
        return None;
    }
    lanes_of(lanes).find(|&lane| index.at(lane) >= len.at(lane))
}
