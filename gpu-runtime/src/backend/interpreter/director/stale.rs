//! Older values that an atomic may read.
//!
//! This follows the memory model of NVIDIA's PTX manual, for which Lustig, Sahasrabuddhe and Giroux
//! give the axioms in "A Formal Analysis of the NVIDIA PTX Memory Consistency Model" (ASPLOS 2019).
//! Atomics are relaxed, one whose result is used acquires, and a fence is `fence.sc`.
//!
//! The writes to a cell are ordered as they ran, and so are the fences. Each thread has a *view*: the
//! writes that come before it in causality order. A load may read any write from the latest one of
//! its view on. Any other atomic reads the latest write, or *overtakes* it: it takes effect just
//! before a write that would have done the same anyway.
//!
//! Wherever it departs from the model, it orders more, so it never gives an outcome that is forbidden:
//!
//! - A load never reads a write that has yet to run, so there is no load buffering.
//! - Only the latest [`WINDOW`] writes of a launch can be missed, [`DEPTH`] of them in one cell, and
//!   each at most twice by one thread, which is what lets a wait end.
//! - Every warp operation orders its lanes. A barrier of a cluster or a grid, a unit's work, and an
//!   atomic on memory without a history, or on part of a cell with one, make all writes visible to everybody.
//! - What the race detector counts as ordered is ordered here too.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::views::{BlockViews, View};
use crate::ir::{AtomicOp, RegionId, Scope};

pub(crate) const WINDOW: usize = 128;
const DEPTH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub region: RegionId,
    /// For shared memory.
    pub block: Option<usize>,
    pub offset: usize,
    pub width: usize,
}

/// One lane's atomic.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub cell: Cell,
    pub block: usize,
    pub thread: usize,
    pub op: AtomicOp,
    /// Its result is used.
    pub acquires: bool,
    /// What memory holds.
    pub current: u64,
}

/// What an atomic has read, and what memory holds afterwards.
pub(super) struct Effect {
    pub old: u64,
    pub current: u64,
    /// How many of the cell's latest writes it did not see.
    pub missed: usize,
    /// It is now the cell's latest write.
    pub is_logged: bool,
}

struct Write {
    cell: Cell,
    block: usize,
    op: AtomicOp,
    before: u64,
    after: u64,
    /// The write that it replaced.
    previous: Option<u64>,
    /// Its own result is used.
    acquires: bool,
    /// What it hands to its writer's block, and what it and the updates before it hand to the device.
    released: [View; 2],
    /// A later atomic has read it.
    is_read: bool,
    /// Another has overtaken it, so what came before is no longer on record.
    is_overtaken: bool,
}

/// The recent writes of a launch, which are numbered as they happen.
#[derive(Default)]
pub(in crate::backend::interpreter) struct Writes {
    window: VecDeque<Write>,
    /// The number of the first of them.
    first: u64,
    latest: FxHashMap<Cell, u64>,
    /// What the fences with the scope of the device have seen.
    pub(super) fenced: View,
}

impl Writes {
    /// Makes all writes visible to every thread.
    pub fn settle(&mut self) {
        self.first = self.next();
        self.window.clear();
        self.latest.clear();
    }

    /// Settles if a cell shares bytes with one of another of these `widths` that has a history.
    pub(super) fn settle_overlaps(&mut self, cell: Cell, widths: usize) {
        let mut others = [2, 4, 8].into_iter().filter(|width| width & widths & !cell.width != 0);
        let overlaps = others.any(|width| {
            let mut offsets =
                (cell.offset / width * width..cell.offset + cell.width).step_by(width);
            offsets.any(|offset| self.latest.contains_key(&Cell { offset, width, ..cell }))
        });
        if overlaps {
            self.settle();
        }
    }

    fn next(&self) -> u64 {
        self.first + self.window.len() as u64
    }

    fn get(&self, number: u64) -> Option<&Write> {
        self.window.get(number.checked_sub(self.first)? as usize)
    }

    fn get_mut(&mut self, number: Option<u64>) -> Option<&mut Write> {
        self.window.get_mut(number?.checked_sub(self.first)? as usize)
    }

    /// A write and those before it in its cell, the latest first.
    fn history(&self, number: Option<u64>) -> impl Iterator<Item = (u64, &Write)> {
        let entry = |number: Option<u64>| Some((number?, self.get(number?)?));
        std::iter::successors(entry(number), move |(_, write)| entry(write.previous))
    }

    /// `apply` gives what the atomic makes of a value. `choose` says how many writes it misses, given
    /// how many it may.
    pub(super) fn visit(
        &mut self,
        views: &mut BlockViews,
        visit: Visit,
        apply: impl Fn(u64) -> u64,
        choose: impl FnOnce(usize) -> usize,
    ) -> Effect {
        let Visit { cell, thread, op, current, .. } = visit;
        // A plain write in between has ended the history. Whoever may read it comes after it.
        let latest = self.history(self.latest.get(&cell).copied()).next();
        let latest = latest.filter(|(_, write)| write.after == current).map(|(number, _)| number);
        let released =
            if op == AtomicOp::Load { Default::default() } else { views.release(thread) };

        let inevitable = views.inevitable(thread);
        let missable = (self.history(latest).take(DEPTH))
            .take_while(|&(number, write)| !write.is_overtaken && !inevitable.has(number));
        let most = if op == AtomicOp::Load {
            missable.count()
        } else {
            let is_passed =
                |(_, it): &(u64, &Write)| self.may_overtake(it, released, apply(it.before));
            missable.take(1).filter(is_passed).count()
        };
        let missed = choose(most);

        let (mut old, mut source) = (current, latest);
        for (number, write) in self.history(latest).take(missed) {
            views.thread(thread).miss(number);
            (old, source) = (write.before, write.previous);
        }
        if visit.acquires {
            views.thread(thread).acquire(self.handed_over(source, visit.block));
        }
        if let Some(number) = source {
            views.thread(thread).see(number);
        }
        if let Some(write) = self.get_mut(source) {
            write.is_read = true;
        }
        let unchanged = Effect { old, current, missed, is_logged: false };
        if op == AtomicOp::Load {
            return unchanged;
        }
        if let Some(write) = self.get_mut(latest).filter(|_| missed > 0) {
            write.is_overtaken = true;
            if write.op != AtomicOp::Store {
                write.released[Scope::Device as usize].add(released[Scope::Device as usize]);
            }
            return unchanged;
        }
        let after = apply(old);
        if after == old && self.adds_nothing(latest, visit.block, released) {
            return unchanged;
        }
        views.thread(thread).see(self.log(visit, (latest, after), released));
        Effect { current: after, is_logged: true, ..unchanged }
    }

    /// Whether an atomic that would leave `after` can take effect just before a write, without
    /// changing anything that has happened since.
    fn may_overtake(&self, write: &Write, [of_block, of_device]: [View; 2], after: u64) -> bool {
        let does_the_same = write.op == AtomicOp::Exchange || after == write.before;
        // An update passes on what came before it, which its readers so far would have acquired.
        let passed_on = if write.is_read { View::default() } else { of_device };
        write.op == AtomicOp::Store
            || !write.acquires
                && does_the_same
                && passed_on.covers(of_block.with(of_device), self.next())
    }

    /// What a thread of a block acquires from a write, for each scope.
    fn handed_over(&self, number: Option<u64>, block: usize) -> [View; 2] {
        let Some((_, latest)) = self.history(number).next() else { return Default::default() };
        let mut of_block = View::default();
        for (_, write) in self.history(number) {
            if write.block == block {
                of_block.add(write.released[Scope::Block as usize]);
                break;
            }
            if write.op == AtomicOp::Store {
                break;
            }
        }
        [of_block, latest.released[Scope::Device as usize]]
    }

    /// Whether a cell already hands over all that a thread would release through it.
    fn adds_nothing(&self, latest: Option<u64>, block: usize, released: [View; 2]) -> bool {
        let [of_block, of_device] = self.handed_over(latest, block);
        let mut pairs = [of_block.with(of_device), of_device].into_iter().zip(released);
        pairs.all(|(held, new)| held.covers(new, self.next()))
    }

    /// Gives the number of the new write.
    fn log(
        &mut self,
        visit: Visit,
        (previous, after): (Option<u64>, u64),
        mut released: [View; 2],
    ) -> u64 {
        let Visit { cell, block, op, acquires, current: before, .. } = visit;
        if op != AtomicOp::Store {
            for (view, earlier) in released.iter_mut().zip(self.handed_over(previous, block)) {
                view.add(earlier);
            }
        }
        if self.window.len() == WINDOW
            && let Some(oldest) = self.window.pop_front()
        {
            if self.latest.get(&oldest.cell) == Some(&self.first) {
                self.latest.remove(&oldest.cell);
            }
            self.first += 1;
        }
        let number = self.next();
        self.latest.insert(cell, number);
        self.window.push_back(Write {
            cell,
            block,
            op,
            before,
            after,
            previous,
            acquires,
            released,
            is_read: false,
            is_overtaken: false,
        });
        number
    }
}
