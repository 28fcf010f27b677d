//! Writes to shared memory that a tensor copy or a warpgroup's product uses with no proxy fence.
//!
//! Those units go their own way to shared memory. They see a thread's write only if a
//! `proxy_fence()` comes between the two in happens-before order, made by the writer or by another.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::budget::{table_bytes, vec_bytes};
use super::case::Case;
use super::log::Key;
use super::race::{Detector, Moment};
use crate::backend::interpreter::{Instruction, Lanes, Pc, Transfer, lanes_of, lanes_where};
use crate::error::ErrorKind;
use crate::ir::{Kernel, RegionId, Stmt, UnitOp, walk};

/// What some lanes wrote together.
struct Write {
    moment: Moment,
    offsets: Lanes,
    width: usize,
    span: Range<usize>,
    /// When these lanes fenced themselves.
    own_fences: Vec<Moment>,
    /// Each other fence, with the lanes whose write it came after.
    fences: Vec<(Moment, u32)>,
}

/// The latest write at each step, by the lanes of each block's warps, to each place.
type Writes = FxHashMap<(RegionId, Pc, [usize; 2], u32, u64), Write>;

/// A cluster has one for its remote regions, and each block one for the others.
#[derive(Default)]
pub(super) struct Unfenced {
    /// For each region, whether those units use it.
    is_watched: Vec<bool>,
    writes: Writes,
}

impl Write {
    fn unfenced_by_itself(&self) -> u32 {
        self.own_fences.iter().fold(self.moment.lanes, |lanes, fence| lanes & !fence.lanes)
    }

    /// The lanes whose write a thread knows of no fence after.
    fn unfenced(&self, races: &Detector<'_>, thread: (usize, usize)) -> u32 {
        let own = self.own_fences.iter().map(|&it| it.lanes & !races.unknown(thread, it));
        let others = self.fences.iter().filter(|it| races.knows(thread, it.0)).map(|it| it.1);
        own.chain(others).fold(self.moment.lanes, |lanes, fenced| lanes & !fenced)
    }
}

impl Unfenced {
    pub fn new(kernel: &Kernel, of_cluster: bool) -> Self {
        let mut is_watched = vec![false; kernel.regions.len()];
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Unit(call) = &inst.stmt
                && let (UnitOp::Lease { .. }, Some(access)) = (call.op, &call.access)
            {
                let (own, remote) = (access.address.region, kernel.remote(access.address.region));
                is_watched[remote.unwrap_or(own).index()] =
                    kernel.region(own).space.is_shared() && remote.is_some() == of_cluster;
            }
        });
        Self { is_watched, writes: Writes::default() }
    }

    pub fn start(&mut self) {
        self.writes.clear();
    }

    pub fn bytes(&self) -> usize {
        let fences =
            self.writes.values().map(|it| vec_bytes(&it.own_fences) + vec_bytes(&it.fences));
        table_bytes(&self.writes) + fences.sum::<usize>()
    }

    /// All who can touch these regions now know of every fence.
    pub fn barrier(&mut self) {
        self.writes.retain(|_, write| {
            write.fences.iter().fold(write.unfenced_by_itself(), |lanes, it| lanes & !it.1) != 0
        });
    }

    /// Some lanes of a warp write at a step.
    pub fn write(
        &mut self,
        races: &Detector<'_>,
        (pc, warp, lanes): (Pc, usize, u32),
        transfer: &Transfer<'_>,
    ) {
        if !self.is_watched[transfer.region.index()] {
            return;
        }
        let Transfer { region, offsets, width, .. } = *transfer;
        let starts = || lanes_of(lanes).map(|lane| offsets[lane] as usize);
        let Some((first, last)) = starts().min().zip(starts().max()) else { return };
        let place = starts().fold(0_u64, |hash, at| hash.wrapping_mul(1 << 21 | 1) ^ at as u64);
        let (moment, span) = (races.moment(warp, lanes), first..last + width);
        let (own_fences, fences) = Default::default();
        let write = Write { moment, offsets: *offsets, width, span, own_fences, fences };
        self.writes.insert((region, pc, [moment.block, warp], lanes, place), write);
    }

    pub fn fence(&mut self, races: &Detector<'_>, at: &Instruction<'_>) {
        let (first, fence) = (at.lanes.trailing_zeros() as usize, races.moment(at.warp, at.lanes));
        let is_own = |moment: Moment| (moment.block, moment.warp) == (fence.block, fence.warp);
        for write in self.writes.values_mut() {
            if is_own(write.moment) && write.unfenced_by_itself() & at.lanes != 0 {
                write.own_fences.push(races.moment(at.warp, write.unfenced_by_itself() & at.lanes));
            }
            // An earlier fence of the same lanes serves all who know of this one.
            let is_alike = |it: &&(Moment, u32)| is_own(it.0) && it.0.lanes == at.lanes;
            let earlier = write.fences.iter().filter(is_alike).fold(0, |lanes, it| lanes | it.1);
            let known = write.moment.lanes & !races.unknown((at.warp, first), write.moment);
            let own = if is_own(write.moment) { 1 << first } else { 0 };
            if known & !earlier & !own != 0 {
                write.fences.push((fence, known & !own));
            }
        }
    }

    /// A unit starts to use some bytes, for one lane.
    pub fn lease(
        &mut self,
        case: &mut Case<'_>,
        races: &Detector<'_>,
        (at, transfer): (&Instruction<'_>, &Transfer<'_>),
    ) {
        let lane = at.lanes.trailing_zeros() as usize;
        let start = transfer.offsets[lane] as usize;
        let end = start + transfer.width;
        let mut first: Option<(usize, Pc, [usize; 2])> = None;
        for (&(region, pc, [block, warp], ..), write) in &self.writes {
            if region != transfer.region || write.span.end <= start || end <= write.span.start {
                continue;
            }
            let overlaps = |lane: usize| {
                let offset = write.offsets[lane] as usize;
                start < offset + write.width && offset < end
            };
            // A write that the thread does not know of at all is a race of the usual kind.
            let known = !races.unknown((at.warp, lane), write.moment);
            let lanes = lanes_where(write.unfenced(races, (at.warp, lane)) & known, overlaps);
            if let Some(lane) = lanes_of(lanes).next() {
                let found = (write.offsets[lane] as usize, pc, [block, warp * 32 + lane]);
                first = Some(first.map_or(found, |other| other.min(found)));
            }
        }
        if let Some((offset, pc, writer)) = first {
            report(case, (transfer.region, offset), (pc, writer), (at.pc, at.thread(lane)));
        }
        if transfer.stored != 0 {
            self.writes.retain(|key, write| {
                key.0 != transfer.region || write.span.start < start || end < write.span.end
            });
        }
    }
}

#[cold]
fn report(
    case: &mut Case<'_>,
    (region, offset): (RegionId, usize),
    (write, [writers_block, writer]): (Pc, [usize; 2]),
    (lease, user): (Pc, usize),
) {
    let (scene, block, steps) = (case.scene, case.block, &case.program.steps);
    let (written, used) = (steps[write].site, steps[lease].site);
    case.log.record(Key::Unfenced { written, used }, block, 1, || {
        let element = scene.kernel.region(region).path(offset);
        let what = format!("missing proxy fence for shared `{element}`");
        let (writing, using) = (
            format!(
                "written by {}{}",
                scene.thread(writer),
                if writers_block == block { "" } else { " of another block" }
            ),
            format!("{} starts this, which may not see the write", scene.thread(user)),
        );
        let mut finding = scene
            .finding(ErrorKind::DataRace, &what, block)
            .at(scene.place(used, block, user, using))
            .at(scene.place(written, writers_block, writer, writing))
            .help(
                "call `proxy_fence()` after the write, before the barrier that hands the tile on",
            );
        finding.element = Some(element);
        finding
    });
}
