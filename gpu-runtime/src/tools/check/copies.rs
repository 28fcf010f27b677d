//! Memory that is used while a `memcpy_async` may still be moving it.
//!
//! The interpreter copies at once. This keeps each copy *in flight* until the wait that would end
//! it on a card, and finds its own block's accesses in between. Those of other blocks are left to
//! the race detector, which sees the copy again after each barrier with them.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Effect;
use super::budget::{table_bytes, vec_bytes};
use super::case::Case;
use super::leases::{Side, report};
use super::proxy::Unfenced;
use super::race::{ClusterRaces, Detector};
use crate::backend::interpreter::{Instruction, Lanes, Pc, Transfer, lanes_of, lanes_where};
use crate::ir::{Pipeline, RegionId, Stmt, UnitCall, UnitOp};

/// The bytes that small copies come in multiples of.
const WORD: usize = 4;

/// One side of the small copies that some lanes started together.
struct Batch {
    pc: Pc,
    /// Those whose copy is still in flight.
    lanes: u32,
    region: RegionId,
    offsets: Lanes,
    width: usize,
    /// For each lane, the groups that it had made before.
    groups: [u64; 32],
}

impl Batch {
    fn transfer(&self) -> Transfer<'_> {
        Transfer {
            region: self.region,
            offsets: &self.offsets,
            width: self.width,
            stored: 0,
            trace: None,
        }
    }
}

#[derive(Default)]
pub(super) struct InFlight {
    /// For each warp, its batches, and how many groups each lane has made.
    warps: Vec<(Vec<Batch>, [u64; 32])>,
    /// The latest small copy of each word, and how many are in flight.
    words: FxHashMap<(RegionId, usize), (Side, usize)>,
}

fn words(offset: u64, width: usize) -> Range<usize> {
    offset as usize / WORD..(offset as usize + width).div_ceil(WORD)
}

impl InFlight {
    pub fn start(&mut self, warps: usize) {
        self.warps.clear();
        self.warps.resize_with(warps, Default::default);
        self.words.clear();
    }

    pub fn bytes(&self) -> usize {
        let batches: usize = self.warps.iter().map(|(batches, _)| vec_bytes(batches)).sum();
        batches + table_bytes(&self.words)
    }

    /// The block has passed a barrier with others, and the copies in flight go on beyond it.
    pub fn outlast(
        &self,
        case: &mut Case<'_>,
        (races, cluster): (&mut Detector<'_>, Option<&ClusterRaces>),
    ) {
        for (warp, (batches, _)) in self.warps.iter().enumerate() {
            for batch in batches {
                races.still_copying(
                    case,
                    cluster,
                    (batch.pc, warp, batch.lanes),
                    &batch.transfer(),
                );
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.words.is_empty()
    }

    /// Sees a commit or a wait.
    pub fn execute(
        &mut self,
        case: &mut Case<'_>,
        (races, cluster): (&mut Detector<'_>, Option<&ClusterRaces>),
        unfenced: &mut [&mut Unfenced],
        instruction: &Instruction<'_>,
        call: &UnitCall,
    ) {
        let (warp, lanes) = (instruction.warp, instruction.lanes);
        let value = |index: usize, lane| instruction.value(call.values[index]).at(lane);
        let (batches, made) = &mut self.warps[warp];
        match call.op {
            UnitOp::Commit(Pipeline::Copies) => lanes_of(lanes).for_each(|lane| made[lane] += 1),
            UnitOp::Wait(Pipeline::Copies) => {
                // A lane's groups end in order, so it need not look past the first that goes on.
                let (mut looking, mut has_emptied) = (lanes, false);
                for batch in &mut *batches {
                    if looking == 0 {
                        break;
                    }
                    let Batch { pc, region, ref offsets, width, .. } = *batch;
                    let is_old = |lane: usize| made[lane] - batch.groups[lane] > value(0, lane);
                    let ended = lanes_where(batch.lanes & looking, is_old);
                    looking = lanes_where(looking, is_old);
                    for word in lanes_of(ended).flat_map(|lane| words(offsets[lane], width)) {
                        match self.words.entry((region, word)) {
                            Entry::Occupied(last) if last.get().1 == 1 => _ = last.remove(),
                            entry => _ = entry.and_modify(|(_, copies)| *copies -= 1),
                        }
                    }
                    races.still_copying(case, cluster, (pc, warp, ended), &batch.transfer());
                    for writes in &mut *unfenced {
                        writes.write(races, (pc, warp, ended), &batch.transfer());
                    }
                    batch.lanes &= !ended;
                    has_emptied |= batch.lanes == 0;
                }
                if has_emptied {
                    batches.retain(|batch| batch.lanes != 0);
                }
            }
            _ => {}
        }
    }

    pub fn access(
        &mut self,
        case: &mut Case<'_>,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
        effect: Effect,
    ) {
        let Transfer { region, offsets, width, .. } = *transfer;
        for lane in lanes_of(at.lanes).filter(|_| !self.is_idle()) {
            let copy_of = |word| Some((self.words.get(&(region, word))?.0, word * WORD));
            let mut copies = words(offsets[lane], width).filter_map(copy_of);
            if let Some((copy, start)) = copies.find(|(copy, _)| copy.writes || effect.writes()) {
                let first = start.max(offsets[lane] as usize);
                report(case, (region, first), (at.pc, at.thread(lane), effect), copy);
            }
        }
        if !matches!(at.step.stmt(), Some(Stmt::Unit(call)) if call.op.is_copy() && !call.op.is_bulk())
        {
            return;
        }
        for lane in lanes_of(at.lanes) {
            let (block, thread) = (case.block, at.thread(lane));
            let side = Side { pc: at.pc, block, thread, writes: effect.writes() };
            for word in words(offsets[lane], width) {
                let entry = self.words.entry((region, word)).or_insert((side, 0));
                *entry = (side, entry.1 + 1);
            }
        }
        let (batches, groups) = &mut self.warps[at.warp];
        let (pc, lanes, offsets, groups) = (at.pc, at.lanes, *offsets, *groups);
        batches.push(Batch { pc, lanes, region, offsets, width, groups });
    }
}
