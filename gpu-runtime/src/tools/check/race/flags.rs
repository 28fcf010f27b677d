//! What threads hand to each other through atomics.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Detector;
use super::clock::Clock;
use crate::backend::interpreter::{Instruction, Transfer, lanes_of};
use crate::ir::{AtomicOp, RegionId, Scope};
use crate::sync::lock;
use crate::tools::check::budget::{Account, Charge, table_bytes};

/// A cell that atomics access: its region, its offset, and for a remote region its cluster.
pub(super) type Flag = (RegionId, u64, usize);

/// What an atomic hands to any thread of the grid that reads its cell.
pub(super) struct Released {
    clocks: FxHashMap<Flag, Clock>,
    charge: Charge,
}

impl Released {
    pub fn new(account: &Arc<Account>) -> Self {
        Self { clocks: FxHashMap::default(), charge: Charge::new(account, 0) }
    }

    fn add(&mut self, flag: Flag, clock: &Clock) {
        self.clocks.entry(flag).or_default().absorb(clock);
        self.charge.set(table_bytes(&self.clocks));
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
        let grid_wide = scope == Scope::Device && plan.regions[transfer.region.index()].is_global;
        let mut grid = grid_wide.then(|| lock(&self.races.released));
        let mut block = (!grid_wide || plan.has_block_scope).then_some(&mut self.released);
        for lane in lanes_of(instruction.lanes) {
            let flag = (transfer.region, transfer.offsets[lane], cluster);
            if acquires {
                if let Some(clock) = grid.as_ref().and_then(|grid| grid.clocks.get(&flag)) {
                    self.order.acquire(instruction.warp, lane, [clock; 2]);
                }
                if let Some(clocks) = block.as_ref().and_then(|block| block.get(&flag)) {
                    self.order.acquire(instruction.warp, lane, clocks.each_ref());
                }
            }
            if transfer.stored >> lane & 1 == 0 {
                continue;
            }
            // A store starts afresh, and any other write adds to what the cell hands over.
            if op == AtomicOp::Store {
                grid.iter_mut().for_each(|grid| _ = grid.clocks.remove(&flag));
                block.iter_mut().for_each(|block| _ = block.remove(&flag));
            }
            let clocks = self.order.release(instruction.warp, lane, recorded, block.is_some());
            if let Some(grid) = grid.as_mut().filter(|_| !clocks[1].is_empty()) {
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
