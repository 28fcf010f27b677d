//! What a warp does at the steps that a director minds.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::Director;
use super::stale::{Cell, Effect, Visit};
use crate::backend::interpreter::access::stores;
use crate::backend::interpreter::execute::Turn;
use crate::backend::interpreter::lanes::lanes_of;
use crate::backend::interpreter::observer::AtomicTrace;
use crate::backend::interpreter::program::Pc;
use crate::backend::interpreter::registers::Write;
use crate::backend::interpreter::setup::Home;
use crate::backend::interpreter::warp::{State, Warp};
use crate::ir::{Access, AtomicOp, Operand, Reg, Stmt};

/// The most polls of one wait at which a lane is held.
const MOST_POLLS: usize = 32;

/// What a warp keeps about its held lanes.
#[derive(Default)]
pub(in crate::backend::interpreter) struct Holds {
    /// No lane runs while some are held.
    pub stops_warp: bool,
    /// Lanes that pass the switch point at which they are.
    released: u32,
    /// Each step and cell of a waiting loop at which lanes have been held since they last changed
    /// memory. They are not held there again, or they could never be proved to have stalled.
    polls: SmallVec<[(Pc, u64, u32); 2]>,
}

impl Holds {
    fn polled(&self, pc: Pc, offset: u64) -> u32 {
        let same = self.polls.iter().filter(|poll| (poll.0, poll.1) == (pc, offset));
        if self.polls.len() < MOST_POLLS {
            same.fold(0, |all, poll| all | poll.2)
        } else {
            u32::MAX
        }
    }

    fn note_poll(&mut self, pc: Pc, offset: u64, lanes: u32) {
        match self.polls.iter_mut().find(|poll| (poll.0, poll.1) == (pc, offset)) {
            Some(poll) => poll.2 |= lanes,
            None => self.polls.push((pc, offset, lanes)),
        }
    }

    fn note_change(&mut self, lanes: u32) {
        self.polls.retain(|poll| {
            poll.2 &= !lanes;
            poll.2 != 0
        });
    }
}

impl Warp<'_> {
    /// Lets some lanes of one held path go on.
    pub(in crate::backend::interpreter) fn release(&mut self, lanes: u32) {
        let Some(at) = self.paths.iter().position(|path| path.lanes & lanes != 0) else { return };
        let path = self.paths.remove(at);
        if path.lanes != lanes {
            self.park(path.pc, path.lanes & !lanes, State::Held);
        }
        self.park(path.pc, lanes, State::Ready);
        self.scattered |= self.paths.len() > 1;
        self.holds.stops_warp = false;
        self.holds.released |= lanes;
    }
}

impl<'t> Turn<'t, '_> {
    fn director(&self) -> MutexGuard<'t, Director> {
        self.setup.director().expect("only a directed run gets here")
    }

    /// For before each step. Holds some of the lanes, perhaps, and gives those that run it.
    pub(in crate::backend::interpreter) fn direct(&mut self, pc: Pc, lanes: u32) -> u32 {
        match self.setup.program.steps[pc].stmt() {
            Some(Stmt::Atomic { .. }) => self.switch(pc, lanes),
            Some(&Stmt::Fence(scope)) => {
                let lanes = self.switch(pc, lanes);
                let mut director = self.director();
                if director.keeps_history() {
                    for thread in lanes_of(lanes).map(|lane| self.warp.index * 32 + lane) {
                        self.block.views.fence(thread, scope, &mut director.writes.fenced);
                    }
                }
                lanes
            }
            Some(Stmt::Unit(_)) => {
                self.director().writes.settle();
                lanes
            }
            _ => lanes,
        }
    }

    fn switch(&mut self, pc: Pc, lanes: u32) -> u32 {
        let (setup, program) = (self.setup, self.setup.program);
        let Some(point) = program.steering().point(pc) else { return lanes };
        let mut director = self.director();
        let released = self.warp.holds.released & lanes;
        self.warp.holds.released &= !lanes;
        if released != 0 && !director.lanes_part {
            return lanes;
        }
        let waits = program.loops_around(pc).any(|index| setup.yielding[index].load(Relaxed));
        let poll = waits.then(|| {
            program.steps[pc].stmt().and_then(Stmt::access).map_or(0, |access| {
                self.locate(access);
                self.block.scratch.operands[0][lanes.trailing_zeros() as usize]
            })
        });
        let polled = poll.map_or(0, |offset| self.warp.holds.polled(pc, offset));
        let candidates = lanes & !released & !polled;
        let held = if candidates == 0 { 0 } else { director.hold(point, candidates) };
        if held == 0 {
            return lanes;
        }
        let held = if director.lanes_part { held } else { lanes };
        if let Some(offset) = poll {
            self.warp.holds.note_poll(pc, offset, held);
        }
        self.warp.holds.stops_warp = !director.lanes_part;
        self.warp.park(pc, held, State::Held);
        self.warp.scattered |= held != lanes;
        self.block.held += held.count_ones();
        lanes & !held
    }

    /// As [`Self::atomic`], with the lanes in the director's order, and with stale values.
    pub(in crate::backend::interpreter) fn directed_atomic(
        &mut self,
        pc: Pc,
        (dst, op): (Reg, AtomicOp),
        operands: [Operand; 2],
        access: &Access,
        write: Write,
    ) {
        let (program, region) = (self.setup.program, access.address.region);
        let (steering, mut director) = (program.steering(), self.director());
        let Some(point) = steering.point(pc) else {
            if steering.is_read[region.index()] {
                director.writes.settle();
            }
            drop(director);
            let changes = (self.block.changes, self.block.global_changes);
            self.atomic(pc, dst, op, operands, access, write);
            // What no thread reads cannot end a wait.
            if steering.is_ignored.get(region.index()) == Some(&true) {
                (self.block.changes, self.block.global_changes) = changes;
            }
            return;
        };
        let has_history = director.keeps_history() && steering.may_be_stale[region.index()];
        if !has_history && steering.is_read[region.index()] {
            director.writes.settle();
        }
        self.locate(access);
        let (home, ty) = (self.setup.homes[region.index()], self.setup.kernel.ty(dst));
        let is_global = matches!(home, Home::Global { .. });
        let order = director.lane_order();
        let mut trace = AtomicTrace { order, ..AtomicTrace::default() };
        let (mut stored, mut changed, mut stale) = (0, 0, false);
        let mut writes = std::mem::take(&mut director.writes);
        for lane in order.lanes(write.lanes) {
            let offset = self.block.scratch.operands[0][lane] as usize;
            let [value, expected] = operands.map(|operand| self.warp.regs.get(operand).at(lane));
            let (block, thread) = (self.block.index, self.warp.index * 32 + lane);
            let apply = |old| op.apply(ty, old, value, expected);
            let current = self.block.update(home, (thread, offset), ty, |old| old);
            let effect = if has_history {
                let cell = Cell {
                    region,
                    block: (!is_global).then_some(block),
                    offset,
                    width: ty.bytes(),
                };
                writes.settle_overlaps(cell, steering.widths[region.index()]);
                let acquires = op != AtomicOp::Store && program.is_read(dst);
                let visit = Visit { cell, block, thread, op, acquires, current };
                writes
                    .visit(&mut self.block.views, visit, apply, |most| director.missed(point, most))
            } else {
                Effect { old: current, current: apply(current), missed: 0, is_logged: false }
            };
            if effect.current != current && director.atomics_write() {
                self.block.update(home, (thread, offset), ty, |_| effect.current);
                changed |= 1 << lane;
            }
            stored |= u32::from(stores(op, effect.old, expected)) << lane;
            stale |= effect.missed > 0;
            (trace.old[lane], trace.new[lane]) = (effect.old, apply(effect.old));
            trace.missed[lane] = effect.missed as u8;
            trace.logged |= u32::from(effect.is_logged) << lane;
        }
        director.writes = writes;
        drop(director);
        // The next look may see more, so a stale one is no sign of a stall.
        self.block.changes += u64::from(changed != 0 || stale);
        self.block.global_changes += u64::from(changed != 0 && is_global);
        self.warp.holds.note_change(changed);
        *self.block.scratch.result = trace.old;
        self.set(dst, write, None);
        self.report(pc, write.lanes, access, (ty.bytes(), stored), Some(&trace));
    }
}
