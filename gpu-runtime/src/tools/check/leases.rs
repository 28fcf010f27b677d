//! Memory that is used while the copy engine or a warpgroup's product may still be using it.
//!
//! The interpreter does their work at once. This keeps a *lease* on the bytes, which is over for
//! whoever knows of a wait that would end the work on a card.

use std::ops::Range;

use super::Effect;
use super::budget::vec_bytes;
use super::case::Case;
use super::log::Key;
use super::phases::Barriers;
use super::race::{ClusterRaces, Detector, Moment};
use crate::backend::interpreter::{Instruction, Pc, Transfer, lanes_of, lanes_where};
use crate::error::ErrorKind;
use crate::ir::{Pipeline, RANK_STRIDE, RegionId, Stmt, UnitCall, UnitOp};

/// The reading or the writing of some work, and who started it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Side {
    pub pc: Pc,
    pub block: usize,
    pub thread: usize,
    pub writes: bool,
}

/// What the work ends with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// The address of a barrier, and one of its phases.
    Phase(u64, u64),
    /// The group that the thread makes after this many.
    Group(Pipeline, u64),
}

struct Lease {
    side: Side,
    region: RegionId,
    first_row: Range<usize>,
    rows: usize,
    stride: usize,
    end: End,
    /// It is over for whoever knows of one of these.
    waits: Vec<Moment>,
}

/// How many groups of stores and of products each thread of a block has made.
#[derive(Default)]
pub(super) struct Groups(Vec<[u64; 2]>);

/// Those on the regions of one block, or on the remote regions of a cluster.
#[derive(Default)]
pub(super) struct Leases(Vec<Lease>);

impl Groups {
    pub fn start(&mut self, threads: usize) {
        self.0.clear();
        self.0.resize(threads, [0; 2]);
    }

    pub fn made(&self, thread: usize, pipeline: Pipeline) -> u64 {
        self.0[thread][usize::from(pipeline == Pipeline::Products)]
    }

    pub fn execute(&mut self, at: &Instruction<'_>, op: UnitOp) {
        if let UnitOp::Commit(pipeline @ (Pipeline::Stores | Pipeline::Products)) = op {
            for lane in lanes_of(at.lanes) {
                self.0[at.thread(lane)][usize::from(pipeline == Pipeline::Products)] += 1;
            }
        }
    }
}

impl Lease {
    fn span(&self) -> Range<usize> {
        self.first_row.start..self.first_row.end + (self.rows - 1) * self.stride
    }

    /// The first of some bytes that it has.
    fn first_of(&self, bytes: &Range<usize>) -> Option<usize> {
        let past = (bytes.start + 1).saturating_sub(self.first_row.end);
        let row = past.div_ceil(self.stride.max(1));
        let start = self.first_row.start + row * self.stride;
        (row < self.rows && start < bytes.end).then(|| start.max(bytes.start))
    }

    /// Shows the race detector that the work may be going on as late as now.
    fn record_again(
        &self,
        case: &mut Case<'_>,
        races: &mut Detector<'_>,
        cluster: Option<&ClusterRaces>,
    ) {
        let Side { pc, thread, .. } = self.side;
        races.as_tensor_copy(thread, |races| {
            for row in 0..self.rows {
                let offsets = &[(self.first_row.start + row * self.stride) as u64; 32];
                let (region, width) = (self.region, self.first_row.len());
                let transfer = Transfer { region, offsets, width, stored: 0, trace: None };
                races.still_copying(
                    case,
                    cluster,
                    (pc, thread / 32, 1 << (thread % 32)),
                    &transfer,
                );
            }
        });
    }

    /// Whether it is the writing of a tensor store, which other blocks could come upon.
    fn writes_buffer(&self) -> bool {
        self.side.writes && matches!(self.end, End::Group(..))
    }
}

impl Leases {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.0) + self.0.iter().map(|lease| vec_bytes(&lease.waits)).sum::<usize>()
    }

    /// All who can touch these regions have passed a barrier, so they know of every wait.
    pub fn barrier(&mut self) {
        self.0.retain(|lease| lease.waits.is_empty());
    }

    /// The block has passed a barrier with others, and its work goes on beyond it.
    pub fn outlast(&self, case: &mut Case<'_>, races: &mut Detector<'_>) {
        for lease in &self.0 {
            lease.record_again(case, races, None);
        }
    }

    /// The block of this rank ends. `None` stands for any, in the leases of one block.
    pub fn exit(&self, case: &mut Case<'_>, races: &mut Detector<'_>, rank: Option<usize>) {
        for lease in self.0.iter().filter(|lease| lease.waits.is_empty()) {
            let is_its_own = case.scene.kernel.region(lease.region).space.is_shared()
                && rank.is_none_or(|rank| lease.first_row.start / RANK_STRIDE == rank);
            match lease.end {
                _ if lease.writes_buffer() => lease.record_again(case, races, None),
                End::Group(Pipeline::Products, _) => {}
                _ if is_its_own => report_abandoned(case, lease),
                _ => {}
            }
        }
    }

    /// Sees the waits.
    pub fn execute(
        &mut self,
        case: &mut Case<'_>,
        (races, groups): (&mut Detector<'_>, &Groups),
        at: &Instruction<'_>,
        call: &UnitCall,
    ) {
        let value = |index: usize, lane| at.value(call.values[index]).at(lane);
        let (pipeline, has_written) = match call.op {
            UnitOp::BarrierPassed => {
                for lease in &mut self.0 {
                    let saw = |lane| End::Phase(value(0, lane), value(1, lane)) == lease.end;
                    let lanes = lanes_where(at.lanes, saw);
                    lease.waits.extend((lanes != 0).then(|| races.moment(at.warp, lanes)));
                }
                return;
            }
            UnitOp::BarrierInit => {
                for (lane, lease) in
                    lanes_of(at.lanes).flat_map(|lane| self.0.iter().map(move |it| (lane, it)))
                {
                    if matches!(lease.end, End::Phase(barrier, _) if barrier == value(0, lane))
                        && !lease.waits.iter().any(|&wait| races.knows((at.warp, lane), wait))
                    {
                        report_restarted(case, (at.pc, at.thread(lane)), lease.side);
                    }
                }
                return;
            }
            UnitOp::Wait(pipeline) => (pipeline, true),
            UnitOp::WaitForReads => (Pipeline::Stores, false),
            _ => return,
        };
        for lease in self.0.iter_mut().filter(|lease| lease.waits.is_empty()) {
            let Side { block, thread, writes, .. } = lease.side;
            let End::Group(own, before) = lease.end else { continue };
            let is_waiting =
                (block, thread / 32) == (case.block, at.warp) && at.lanes >> (thread % 32) & 1 == 1;
            if is_waiting
                && own == pipeline
                && groups.made(thread, own) - before > call.constant(0) as u64
                && (has_written || !writes)
            {
                if writes {
                    lease.record_again(case, races, None);
                }
                lease.waits.push(races.moment(at.warp, 1 << (thread % 32)));
            }
        }
    }

    pub fn access(
        &mut self,
        case: &mut Case<'_>,
        races: &Detector<'_>,
        (at, transfer): (&Instruction<'_>, &Transfer<'_>),
        effect: Effect,
    ) {
        let rivals = self.0.iter().filter(|lease| {
            lease.region == transfer.region && (lease.side.writes || effect.writes())
        });
        let mut left = at.lanes;
        for lease in rivals {
            for lane in lanes_of(left) {
                let start = transfer.offsets[lane] as usize;
                if let Some(first) = lease.first_of(&(start..start + transfer.width))
                    && !lease.waits.iter().rev().any(|&wait| races.knows((at.warp, lane), wait))
                {
                    let access = (at.pc, at.thread(lane), effect);
                    report(case, (transfer.region, first), access, lease.side);
                    left &= !(1 << lane);
                }
            }
        }
    }

    /// For one row of a bulk copy or of a `Lease`.
    pub fn begin(
        &mut self,
        block: usize,
        (barriers, groups): (&Barriers, &Groups),
        (at, transfer): (&Instruction<'_>, &Transfer<'_>),
        call: &UnitCall,
    ) {
        let lane = at.lanes.trailing_zeros() as usize;
        let value = |index: usize| at.value(call.values[index]).at(lane);
        let phase_of = |barrier| End::Phase(barrier, barriers.phase(barrier));
        let side = Side { pc: at.pc, block, thread: at.thread(lane), writes: call.op.writes() };
        let (end, rows, stride) = match call.op {
            UnitOp::Lease { until: Some(pipeline), .. } => {
                (End::Group(pipeline, groups.made(side.thread, pipeline)), value(1), value(2))
            }
            UnitOp::Lease { until: None, .. } => (phase_of(value(3)), value(1), value(2)),
            _ => (phase_of(value(1)), 1, 0),
        };
        let (start, rows, stride) =
            (transfer.offsets[lane] as usize, rows as usize, stride as usize);
        if let Some(last) = self.0.last_mut()
            && (last.side, last.end) == (side, end)
            && last.rows < rows
            && start == last.first_row.start + last.rows * stride
        {
            last.rows += 1;
            return;
        }
        // Whatever conflicts with an old lease of these bytes conflicts with the new one. Of two
        // that read, that holds if the new one cannot end first.
        let (region, first_row) = (transfer.region, start..start + transfer.width);
        self.0.retain(|old| {
            let is_covered = start <= old.span().start && old.span().end <= first_row.end;
            let is_repeated =
                (&old.first_row, old.stride) == (&first_row, stride) && old.rows <= rows;
            let is_outlasted = match (old.end, end) {
                (End::Phase(barrier, _), End::Phase(other, _)) => barrier == other,
                (End::Group(pipeline, _), End::Group(other, _)) => {
                    (pipeline, old.side.block, old.side.thread) == (other, block, side.thread)
                }
                _ => false,
            };
            let is_needless = side.writes || is_outlasted && !old.side.writes;
            !(old.region == region && (is_covered || is_repeated) && is_needless)
        });
        self.0.push(Lease { side, region, first_row, rows: 1, stride, end, waits: Vec::new() });
    }
}

/// The name of the work that a step starts, and how to wait for it.
fn work(stmt: Option<&Stmt>) -> (&'static str, &'static str, &'static str) {
    let copy = |help| ("an asynchronous copy", "copy", help);
    match stmt {
        Some(Stmt::Unit(call)) if call.op.is_bulk() => match call.op {
            UnitOp::Lease { until: Some(Pipeline::Products), .. } => (
                "a warpgroup's product",
                "product",
                "each warp must call `warpgroup_commit()` and then `warpgroup_wait()`, before it \
                 arrives at the barrier that frees the tile",
            ),
            UnitOp::Lease { until: Some(_), writes: false } => copy(
                "the thread that stores must call `store_commit()` and then `store_wait_read()`; \
                 other threads need a barrier after that",
            ),
            UnitOp::Lease { until: Some(_), writes: true } => copy(
                "the thread that stores must call `store_commit()` and then `store_wait()`; other \
                 threads need a barrier after that",
            ),
            _ => copy("first `wait` on the copy's barrier, for the phase that it was started in"),
        },
        _ => copy(
            "the thread that copies must call `pipeline_commit()` and then \
             `pipeline_wait_prior()`; other threads need a barrier after that",
        ),
    }
}

/// Reports an access to a byte that some work may still be using.
#[cold]
pub(super) fn report(
    case: &mut Case<'_>,
    (region, offset): (RegionId, usize),
    (pc, thread, effect): (Pc, usize, Effect),
    side: Side,
) {
    let (scene, block, steps) = (case.scene, case.block, &case.program.steps);
    let (used, started) = (steps[pc].site, steps[side.pc].site);
    let (name, noun, help) = work(steps[side.pc].stmt());
    case.log.record(Key::InFlight { started, used }, block, 1, || {
        let region = scene.kernel.region(region);
        let element = case.launch.path(region, offset);
        let space = if region.space.is_shared() { "shared" } else { "global" };
        let verb = if side.writes { "writing" } else { "reading" };
        let mut starter = scene.thread(side.thread);
        if side.block != block {
            starter += &format!(" of block {}", scene.grid.position(side.block));
        }
        let cause = format!("{starter} started this {noun}, which may still be {verb} it");
        let label = format!("{} by {} before the wait", effect.participle(), scene.thread(thread));
        let what = format!("use of {space} `{element}` during {name}");
        let mut finding = scene
            .finding(ErrorKind::DataRace, &what, block)
            .at(scene.place(used, block, thread, label))
            .at(scene.place(started, side.block, side.thread, cause))
            .help(help);
        finding.element = Some(element);
        finding
    });
}

#[cold]
fn report_abandoned(case: &mut Case<'_>, lease: &Lease) {
    let (scene, block, side) = (case.scene, case.block, lease.side);
    let site = case.program.steps[side.pc].site;
    let (direction, verb, help) = if side.writes {
        ("to", "written", "`wait` on the copy's barrier before the last thread leaves")
    } else {
        ("from", "read", "call `store_commit()` and `store_wait_read::<0>()` before leaving")
    };
    case.log.record(Key::Abandoned(site), block, 1, || {
        let element = scene.kernel.region(lease.region).path(lease.first_row.start);
        let what = format!("exit during a bulk copy {direction} `{element}`");
        let label =
            format!("{} started this copy, and nobody waits for it", scene.thread(side.thread));
        let mut finding = scene
            .finding(ErrorKind::DataRace, &what, block)
            .at(scene.place(site, side.block, side.thread, label))
            .note(format!(
                "on a card, another block may have that shared memory by the time it is {verb}"
            ))
            .help(help);
        finding.element = Some(element);
        finding
    });
}

#[cold]
fn report_restarted(case: &mut Case<'_>, (pc, thread): (Pc, usize), copy: Side) {
    let (scene, block, steps) = (case.scene, case.block, &case.program.steps);
    let (started, used) = (steps[copy.pc].site, steps[pc].site);
    case.log.record(Key::InFlight { started, used }, block, 1, || {
        let label = format!("{} starts the barrier anew", scene.thread(thread));
        scene
            .finding(ErrorKind::DataRace, "`init` of a barrier during a copy that uses it", block)
            .at(scene.place(used, block, thread, label))
            .at(scene.place(
                started,
                copy.block,
                copy.thread,
                "this copy may not have ended".to_owned(),
            ))
            .help("first `wait` for the phase that the copy was started in")
    });
}
