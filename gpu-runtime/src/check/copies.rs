//! Memory that is used while an asynchronous copy may still be moving it.
//!
//! The interpreter copies at once. This keeps each copy *in flight* until the wait that would end
//! it on a card, and finds the accesses in between.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Effect;
use super::checker::Case;
use super::log::Key;
use super::race::{ClusterRaces, Detector, Moment};
use crate::engine::interpreter::{Instruction, Lanes, Pc, Transfer, lanes_of, lanes_where};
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
    words: FxHashMap<(RegionId, usize), Side>,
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

    pub fn barrier(&mut self) {
        self.bulks.retain(|bulk| bulk.waits.is_empty());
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
            UnitOp::Wait => batches.retain_mut(|batch| {
                let Batch { pc, region, ref offsets, width, .. } = *batch;
                let is_old = |lane: usize| made[lane] - batch.groups[lane] > value(0, lane);
                let ended = lanes_where(batch.lanes & lanes, is_old);
                for lane in lanes_of(ended) {
                    words(offsets[lane], width)
                        .for_each(|word| _ = self.words.remove(&(region, word)));
                }
                // As far as other threads know, the copy happens as late as now.
                races.record(
                    case,
                    cluster,
                    (pc, warp, ended),
                    &Transfer { region, offsets, width, stored: 0 },
                );
                batch.lanes &= !ended;
                batch.lanes != 0
            }),
            UnitOp::BarrierPassed => {
                for bulk in &mut self.bulks {
                    let (address, phase) = bulk.barrier;
                    let saw = |lane| value(0, lane) == address && value(1, lane) >= phase;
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
        races: &Detector<'_>,
        instruction: &Instruction<'_>,
        transfer: &Transfer<'_>,
    ) {
        let Some(stmt) = instruction.step.stmt() else { return };
        let is_idle = self.words.is_empty() && self.bulks.is_empty();
        if is_idle && !matches!(stmt, Stmt::Unit(_)) {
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
        if let Stmt::Unit(call @ UnitCall { op: UnitOp::Source { .. } | UnitOp::Copy { .. }, .. }) =
            stmt
        {
            self.begin(instruction, transfer, call, effect.writes());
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
        let small = |word| Some((*self.words.get(&(region, word))?, start.max(word * WORD)));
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
                self.words.extend(words(start, width).map(|word| ((region, word), side)));
                continue;
            }
            let bytes = start as usize..start as usize + width;
            let barrier = [1, 2].map(|index| at.value(call.values[index]).at(lane)).into();
            // Whatever conflicts with the old copy of these bytes conflicts with the new one.
            let covered = |old: &Bulk| bytes.start <= old.bytes.start && old.bytes.end <= bytes.end;
            self.bulks.retain(|old| !(writes && old.region == region && covered(old)));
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
        let (element, space) = (region.path(offset), if copy.writes { "shared" } else { "global" });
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
