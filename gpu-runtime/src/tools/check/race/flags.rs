//! What threads hand to each other through atomics.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Detector;
use super::clock::Clock;
use crate::backend::interpreter::{Instruction, Transfer, WINDOW};
use crate::ir::{AtomicOp, RegionId, Scope};
use crate::sync::lock;
use crate::tools::check::budget::{Account, Charge, table_bytes};

/// A cell that atomics access: its region, its offset, and for a remote region its cluster.
pub(super) type Flag = (RegionId, u64, usize);

/// What an atomic hands to any thread of the grid that reads its cell.
pub(super) struct Released {
    clocks: FxHashMap<Flag, Clock>,
    /// For each of the latest writes that an atomic may miss, the oldest first.
    replaced: VecDeque<Replaced>,
    charge: Charge,
}

/// What a cell handed over just before a write.
struct Replaced {
    flag: Flag,
    block: usize,
    to_grid: Clock,
    /// To threads of the writer's block.
    to_block: [Clock; 2],
}

impl Released {
    pub fn new(account: &Arc<Account>) -> Self {
        let (clocks, replaced) = Default::default();
        Self { clocks, replaced, charge: Charge::new(account, 0) }
    }

    fn add(&mut self, flag: Flag, clock: &Clock) {
        self.clocks.entry(flag).or_default().absorb(clock);
        self.charge.set(table_bytes(&self.clocks));
    }

    fn log(&mut self, flag: Flag, block: usize, to_block: [Clock; 2]) {
        if self.replaced.len() == WINDOW {
            self.replaced.pop_front();
        }
        let to_grid = self.clocks.get(&flag).cloned().unwrap_or_default();
        self.replaced.push_back(Replaced { flag, block, to_grid, to_block });
    }
}

impl Detector<'_> {
    /// Lets an atomic acquire what earlier ones released through its cell, and release in turn.
    pub(super) fn hand_over(
        &mut self,
        instruction: &Instruction<'_>,
        (transfer, cluster): (&Transfer<'_>, usize),
        (op, scope): (AtomicOp, Scope),
        acquires: bool,
        recorded: bool,
    ) {
        let plan = &self.races.plan;
        let is_global = plan.regions[transfer.region.index()].is_global;
        let grid_wide = scope == Scope::Device && is_global;
        let mut grid = (grid_wide || transfer.trace.is_some()).then(|| lock(&self.races.released));
        let mut block = (!grid_wide || plan.has_block_scope).then_some(&mut self.released);
        let (order, logged) =
            transfer.trace.map_or_else(Default::default, |it| (it.order, it.logged));
        let own = self.order.block;
        for lane in order.lanes(instruction.lanes) {
            let flag = (transfer.region, transfer.offsets[lane], cluster);
            let missed = transfer.trace.map_or(0, |trace| trace.missed[lane]).into();
            if acquires {
                let mut to_grid = grid.as_ref().and_then(|grid| grid.clocks.get(&flag));
                let mut to_block = block.as_ref().and_then(|block| block.get(&flag));
                let writes = grid.iter().flat_map(|grid| grid.replaced.iter().rev());
                let writes = writes.filter(|it| it.flag == flag && (is_global || it.block == own));
                for write in writes.take(missed) {
                    to_grid = Some(&write.to_grid);
                    to_block = if write.block == own { Some(&write.to_block) } else { to_block };
                }
                if let Some(clock) = to_grid.filter(|_| grid_wide) {
                    self.order.acquire(instruction.warp, lane, [clock; 2]);
                }
                if let Some(clocks) = to_block {
                    self.order.acquire(instruction.warp, lane, clocks.each_ref());
                }
            }
            if let Some(grid) = grid.as_mut().filter(|_| logged >> lane & 1 == 1) {
                let to_block = block.as_ref().and_then(|block| block.get(&flag));
                grid.log(flag, own, to_block.cloned().unwrap_or_default());
            }
            if transfer.stored >> lane & 1 == 0 {
                continue;
            }
            let mut grid = grid.as_mut().filter(|_| grid_wide);
            // A store starts afresh, and any other write adds to what the cell hands over.
            if op == AtomicOp::Store && missed == 0 {
                grid.iter_mut().for_each(|grid| _ = grid.clocks.remove(&flag));
                block.iter_mut().for_each(|block| _ = block.remove(&flag));
            }
            let clocks = self.order.release(instruction.warp, lane, recorded, block.is_some());
            if let Some(grid) = grid.filter(|_| !clocks[1].is_empty()) {
                grid.add(flag, &clocks[1]);
            }
            if let Some(block) = block.as_mut().filter(|_| !clocks[0].is_empty()) {
                block
                    .entry(flag)
                    .or_default()
                    .iter_mut()
                    .zip(&clocks)
                    .for_each(|(held, new)| held.absorb(new));
            }
        }
    }
}
