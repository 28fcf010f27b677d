//! Memory that is used while an asynchronous copy may still be moving it.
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
use super::log::Key;
use super::phases::Barriers;
use super::race::{ClusterRaces, Detector, Moment};
use crate::backend::interpreter::{Instruction, Lanes, Pc, Transfer, lanes_of, lanes_where};
use crate::error::ErrorKind;
use crate::ir::{RegionId, Space, Stmt, UnitCall, UnitOp};

/// The bytes that small copies come in multiples of.
const WORD: usize = 4;

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    pc: Pc,
    thread: usize,
    writes: bool,
}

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
        Transfer { region: self.region, offsets: &self.offsets, width: self.width, stored: 0 }
    }
}

struct Bulk {
    side: Side,
    region: RegionId,
    bytes: Range<usize>,
    /// The address of its barrier, and the phase that it ends with.
    barrier: (u64, u64),
    /// When threads saw that phase end. It is over for whoever knows of one of these.
    waits: Vec<Moment>,
}

#[derive(Default)]
pub(super) struct InFlight {
    /// For each warp, its batches, and how many groups each lane has made.
    warps: Vec<(Vec<Batch>, [u64; 32])>,
    /// The latest small copy of each word, and how many are in flight.
    words: FxHashMap<(RegionId, usize), (Side, usize)>,
    bulks: Vec<Bulk>,
}

fn words(offset: u64, width: usize) -> Range<usize> {
    offset as usize / WORD..(offset as usize + width).div_ceil(WORD)
}

impl InFlight {
    pub fn start(&mut self, warps: usize) {
        self.warps.clear();
        self.warps.resize_with(warps, Default::default);
        self.words.clear();
        self.bulks.clear();
    }

    pub fn bytes(&self) -> usize {
        let batches: usize = self.warps.iter().map(|(batches, _)| vec_bytes(batches)).sum();
        let waits: usize = self.bulks.iter().map(|bulk| vec_bytes(&bulk.waits)).sum();
        batches + table_bytes(&self.words) + vec_bytes(&self.bulks) + waits
    }

    pub fn barrier(&mut self) {
        self.bulks.retain(|bulk| bulk.waits.is_empty());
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
        for &Bulk { side: Side { pc, thread, .. }, region, ref bytes, .. } in &self.bulks {
            let offsets = &[bytes.start as u64; 32];
            let transfer = Transfer { region, offsets, width: bytes.len(), stored: 0 };
            races.still_copying(case, cluster, (pc, thread / 32, 1 << (thread % 32)), &transfer);
        }
        // Within the block, this checker alone says when a copy has ended.
        if !self.is_idle() {
            races.barrier();
        }
    }

    /// The block ends.
    pub fn exit(&self, case: &mut Case<'_>) {
        let abandoned = self.bulks.iter().filter(|bulk| bulk.side.writes && bulk.waits.is_empty());
        abandoned.for_each(|bulk| report_abandoned(case, bulk));
    }

    fn is_idle(&self) -> bool {
        self.words.is_empty() && self.bulks.is_empty()
    }

    /// Sees a commit or a wait.
    pub fn execute(
        &mut self,
        case: &mut Case<'_>,
        (races, cluster): (&mut Detector<'_>, Option<&ClusterRaces>),
        instruction: &Instruction<'_>,
        call: &UnitCall,
    ) {
        let (warp, lanes) = (instruction.warp, instruction.lanes);
        let value = |index: usize, lane| instruction.value(call.values[index]).at(lane);
        let (batches, made) = &mut self.warps[warp];
        match call.op {
            UnitOp::Commit => lanes_of(lanes).for_each(|lane| made[lane] += 1),
            UnitOp::Wait => {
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
                    batch.lanes &= !ended;
                    has_emptied |= batch.lanes == 0;
                }
                if has_emptied {
                    batches.retain(|batch| batch.lanes != 0);
                }
            }
            UnitOp::BarrierPassed => {
                for bulk in &mut self.bulks {
                    let saw = |lane| (value(0, lane), value(1, lane)) == bulk.barrier;
                    let lanes = lanes_where(lanes, saw);
                    bulk.waits.extend((lanes != 0).then(|| races.moment(warp, lanes)));
                }
            }
            _ => {}
        }
    }

    pub fn access(
        &mut self,
        case: &mut Case<'_>,
        (races, barriers): (&Detector<'_>, &Barriers),
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let Some(stmt) = instruction.step.stmt() else { return };
        if self.is_idle() && !matches!(stmt, Stmt::Unit(_)) {
            return;
        }
        let Some((effect, _)) = Effect::of(stmt) else { return };
        let space = &case.scene.kernel.region(transfer.region).space;
        if !space.is_shared() && !matches!(space, Space::Global { writable: true, .. }) {
            return;
        }
        for lane in lanes_of(instruction.lanes) {
            if let Some((side, at)) =
                self.conflict(races, (instruction.warp, lane), transfer, effect)
            {
                let access = (instruction.pc, instruction.thread(lane), effect);
                report(case, (transfer.region, at), access, side);
            }
        }
        if let Stmt::Unit(call) = stmt
            && call.op.is_copy()
        {
            self.begin(barriers, instruction, transfer, call, effect.writes());
        }
    }

    /// A copy in flight that one lane's access conflicts with, and the first byte of that.
    fn conflict(
        &self,
        races: &Detector<'_>,
        (warp, lane): (usize, usize),
        transfer: &Transfer<'_>,
        effect: Effect,
    ) -> Option<(Side, usize)> {
        let (region, start) = (transfer.region, transfer.offsets[lane] as usize);
        let conflicts = |side: &Side| side.writes || effect.writes();
        let small = |word| Some((self.words.get(&(region, word))?.0, start.max(word * WORD)));
        let words = words(start as u64, transfer.width).take_while(|_| !self.words.is_empty());
        let bulks = self.bulks.iter().filter(|bulk| {
            bulk.region == region
                && bulk.bytes.start < start + transfer.width
                && start < bulk.bytes.end
                && !bulk.waits.iter().any(|&wait| races.knows((warp, lane), wait))
        });
        let bulks = bulks.map(|bulk| (bulk.side, start.max(bulk.bytes.start)));
        words.filter_map(small).chain(bulks).find(|(side, _)| conflicts(side))
    }

    fn begin(
        &mut self,
        barriers: &Barriers,
        at: &Instruction<'_>,
        transfer: &Transfer<'_>,
        call: &UnitCall,
        writes: bool,
    ) {
        let Transfer { region, offsets, width, .. } = *transfer;
        for lane in lanes_of(at.lanes) {
            let (side, start) =
                (Side { pc: at.pc, thread: at.thread(lane), writes }, offsets[lane]);
            if !call.op.is_bulk() {
                for word in words(start, width) {
                    let entry = self.words.entry((region, word)).or_insert((side, 0));
                    *entry = (side, entry.1 + 1);
                }
                continue;
            }
            let bytes = start as usize..start as usize + width;
            let address = at.value(call.values[1]).at(lane);
            let barrier = (address, barriers.phase(address));
            // Whatever conflicts with the old copy of these bytes conflicts with the new one.
            // Of two reads, that holds if one barrier ends both.
            let covered = |old: &Bulk| bytes.start <= old.bytes.start && old.bytes.end <= bytes.end;
            let outlasted = |old: &Bulk| writes || old.barrier.0 == address;
            self.bulks.retain(|old| !(old.region == region && covered(old) && outlasted(old)));
            self.bulks.push(Bulk { side, region, bytes, barrier, waits: Vec::new() });
        }
        if !call.op.is_bulk() {
            let (batches, groups) = &mut self.warps[at.warp];
            let (pc, lanes, offsets, groups) = (at.pc, at.lanes, *offsets, *groups);
            batches.push(Batch { pc, lanes, region, offsets, width, groups });
        }
    }
}

#[cold]
fn report(
    case: &mut Case<'_>,
    (region, offset): (RegionId, usize),
    (pc, thread, effect): (Pc, usize, Effect),
    copy: Side,
) {
    let (scene, block, steps) = (case.scene, case.block, &case.program.steps);
    let (used, started) = (steps[pc].site, steps[copy.pc].site);
    let is_bulk = matches!(steps[copy.pc].stmt(), Some(Stmt::Unit(call)) if call.op.is_bulk());
    case.log.record(Key::InFlight { started, used }, block, 1, || {
        let region = scene.kernel.region(region);
        let (element, space) =
            (case.launch.path(region, offset), if copy.writes { "shared" } else { "global" });
        let verb = if copy.writes { "writing" } else { "reading" };
        let cause = format!(
            "{} started this copy, which may still be {verb} it",
            scene.thread(copy.thread)
        );
        let label = format!("{} by {} before the wait", effect.participle(), scene.thread(thread));
        let what = format!("use of {space} `{element}` during an asynchronous copy");
        let mut finding = scene
            .finding(ErrorKind::DataRace, &what, block)
            .at(scene.place(used, block, thread, label))
            .at(scene.place(started, block, copy.thread, cause))
            .help(if is_bulk {
                "first `wait` on the copy's barrier, for the phase that it was started in"
            } else {
                "the thread that copies must call `pipeline_commit()` and then \
                 `pipeline_wait_prior()`; other threads need a barrier after that"
            });
        finding.element = Some(element);
        finding
    });
}

#[cold]
fn report_abandoned(case: &mut Case<'_>, bulk: &Bulk) {
    let (scene, block, Side { pc, thread, .. }) = (case.scene, case.block, bulk.side);
    let site = case.program.steps[pc].site;
    case.log.record(Key::Abandoned(site), block, 1, || {
        let element = scene.kernel.region(bulk.region).path(bulk.bytes.start);
        let label = format!("{} started this copy, and nobody waits for it", scene.thread(thread));
        let mut finding = scene
            .finding(ErrorKind::DataRace, &format!("exit during a bulk copy to `{element}`"), block)
            .at(scene.place(site, block, thread, label))
            .note("on a card, another block may have that shared memory by the time it is written")
            .help("`wait` on the copy's barrier before the last thread leaves");
        finding.element = Some(element);
        finding
    });
}
