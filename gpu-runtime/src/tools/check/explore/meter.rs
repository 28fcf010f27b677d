//! Counts what a run costs, ends it at a limit, and notes who did what.
//!
//! The unit is that of the interpreter's own costs, one addition. The weights here stand for what
//! those leave out, and were set so that the time follows the count: `cargo bench --bench checking --
//! exploration` shows how well.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;

use super::sandbox::interest_in_buffers;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{
    Instruction, Interest, Observer, Program, Transfer, Watcher, lanes_of,
};
use crate::error::{Error, ErrorKind};
use crate::ir::{RegionId, Stmt};
use crate::sync::{lock, unpoisoned};

const PER_RUN: u64 = 400;
const PER_STEP_OF_KERNEL: u64 = 8;
/// To make room for a block and for each of its warps, and the bytes of its registers for one unit.
const PER_NEW_BLOCK: u64 = 900;
const PER_NEW_WARP: u64 = 200;
const REGISTER_BYTES_PER_UNIT: u64 = 128;
/// To start a block: for each warp, and the bytes of its shared and local memory for one unit.
const PER_STARTED_WARP: u64 = 110;
const OWN_BYTES_PER_UNIT: u64 = 10;
const PER_PAUSE: u64 = 50;
const PER_PAUSED_WARP: u64 = 30;
/// For a step with an effect, and for each of its lanes.
const PER_EFFECT: u64 = 120;
const PER_LANE: u64 = 1;
/// For each lane of a switch point; more if it follows a plan; more if its write may be missed.
const PER_SWITCH: u64 = 8;
const PER_PLANNED_SWITCH: u64 = 6;
const PER_LOGGED_WRITE: u64 = 20;
/// More if the kernel has fences, since the race detector then joins clocks. Those grow with the grid.
const PER_HAND_OVER: u64 = 30;
const PER_BLOCK_IN_CLOCK: u64 = 1;
const SMALL_CLOCK: usize = 32;
const LARGE_CLOCK: usize = 512;

/// What one run did.
#[derive(Default)]
pub(super) struct Survey {
    pub work: u64,
    /// The blocks that came to a switch point, and for each warp the lanes that did in any of them.
    pub blocks: Vec<usize>,
    pub lanes: [u32; 32],
    /// For each step with an effect, the lowest block that ran it, and its first thread to do so.
    pub reached: Vec<Option<(usize, usize)>>,
    /// A hash of the values that atomics read, apart from idle polls.
    pub behaviour: u64,
}

impl Survey {
    pub fn threads(&self) -> impl Iterator<Item = usize> {
        (0..32).flat_map(|warp| lanes_of(self.lanes[warp]).map(move |lane| warp * 32 + lane))
    }

    /// At least as many as the threads that came to a switch point.
    pub fn contenders(&self) -> usize {
        self.blocks.len() * self.threads().count()
    }
}

pub(super) struct Meter<'a> {
    program: &'a Program,
    warps: u64,
    per_new_block: u64,
    per_start: u64,
    per_switch: u64,
    most_work: u64,
    work: AtomicU64,
    survey: Mutex<Survey>,
}

impl<'a> Meter<'a> {
    pub fn new(program: &'a Program, launch: &Launch<'_>, most_work: u64) -> Self {
        let is_fence = |&pc: &usize| matches!(program.steps[pc].stmt(), Some(Stmt::Fence(_)));
        let hands_over = program.steering().points.iter().any(is_fence);
        let clock = (launch.grid.count().clamp(SMALL_CLOCK, LARGE_CLOCK) - SMALL_CLOCK) as u64;
        let per_hand_over = if hands_over { PER_HAND_OVER + PER_BLOCK_IN_CLOCK * clock } else { 0 };
        let warps = launch.block.count().div_ceil(32) as u64;
        let registers = (program.register_bytes() * launch.block.count()) as u64;
        let own =
            program.own_bytes(launch.block.count()).saturating_add(launch.dynamic_shared) as u64;
        Self {
            program,
            warps,
            per_new_block: PER_NEW_BLOCK
                + PER_NEW_WARP * warps
                + registers / REGISTER_BYTES_PER_UNIT,
            per_start: PER_STARTED_WARP * warps + own / OWN_BYTES_PER_UNIT,
            per_switch: PER_SWITCH + per_hand_over,
            most_work,
            work: AtomicU64::new(PER_RUN + PER_STEP_OF_KERNEL * program.steps.len() as u64),
            survey: Survey { reached: vec![None; program.steps.len()], ..Survey::default() }.into(),
        }
    }

    pub fn add(&self, work: u64) {
        self.work.fetch_add(work, Relaxed);
    }

    pub fn finish(self) -> Survey {
        let mut survey = unpoisoned(self.survey.into_inner());
        tiny_sort::stable::sort(&mut survey.blocks);
        Survey { work: self.work.into_inner(), ..survey }
    }
}

impl Observer for Meter<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        // How many rooms a launch's own run takes depends on its workers, which must not show.
        let is_limited = self.most_work < u64::MAX;
        let work = if is_limited { self.per_new_block } else { 0 };
        let own =
            Survey { work, reached: vec![None; self.program.steps.len()], ..Survey::default() };
        Box::new(BlockMeter { meter: self, block: 0, own })
    }
}

struct BlockMeter<'m, 'a> {
    meter: &'m Meter<'a>,
    block: usize,
    /// What the meter does not have yet.
    own: Survey,
}

impl Watcher for BlockMeter<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        self.block = block;
        self.own.work += self.meter.per_start;
        true
    }

    fn needs_every_step(&self, _warp: usize) -> bool {
        false
    }

    fn interest(&self, region: RegionId) -> Interest {
        interest_in_buffers(self.meter.program, region)
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        // Only steps that always come here may count, whatever other watchers ask for.
        let Some(stmt) = at.step.stmt() else { return };
        match stmt {
            Stmt::Load { access, .. } | Stmt::Store { access, .. }
                if self.interest(access.address.region) == Interest::Nothing =>
            {
                return;
            }
            Stmt::Assign { .. }
            | Stmt::Bounds { .. }
            | Stmt::CheckOverflow { .. }
            | Stmt::Step { .. } => return,
            _ => {}
        }
        let reached = &mut self.own.reached[at.pc];
        if reached.is_none_or(|(block, _)| block > self.block) {
            *reached = Some((self.block, at.thread(at.lanes.trailing_zeros() as usize)));
        }
        let lanes = u64::from(at.lanes.count_ones());
        let is_switch = matches!(stmt, Stmt::Atomic { .. } | Stmt::Fence(_))
            && self.meter.program.steering().point(at.pc).is_some();
        if !is_switch {
            self.own.work += PER_EFFECT + PER_LANE * lanes;
            return;
        }
        self.own.work += PER_EFFECT + self.meter.per_switch * lanes;
        if matches!(stmt, Stmt::Atomic { .. }) {
            self.own.lanes[at.warp] |= at.lanes;
            if self.own.blocks.last() != Some(&self.block) {
                self.own.blocks.push(self.block);
            }
        }
    }

    fn access(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let Some(trace) = transfer.trace else { return };
        self.own.work += PER_PLANNED_SWITCH * u64::from(at.lanes.count_ones())
            + PER_LOGGED_WRITE * u64::from(trace.logged.count_ones());
        let may_poll = self.meter.program.repeats(at.pc);
        for lane in
            lanes_of(at.lanes).filter(|&lane| !may_poll || trace.old[lane] != trace.new[lane])
        {
            let hash =
                FxBuildHasher.hash_one((self.block, at.thread(lane), at.pc, trace.old[lane]));
            // Fx alone is linear, so two threads that swap their values would give the same sum.
            self.own.behaviour = self.own.behaviour.wrapping_add(hash.wrapping_mul(hash >> 29 | 1));
        }
    }

    fn worked(&mut self, cost: u64) {
        self.own.work += cost;
    }

    fn pause(&mut self, _finished: bool) -> Result<(), Error> {
        let work =
            std::mem::take(&mut self.own.work) + PER_PAUSE + PER_PAUSED_WARP * self.meter.warps;
        if self.meter.work.fetch_add(work, Relaxed) + work > self.meter.most_work {
            return Err(Error::new(ErrorKind::WorkLimit, "this schedule was given up"));
        }
        Ok(())
    }
}

impl Drop for BlockMeter<'_, '_> {
    fn drop(&mut self) {
        self.meter.add(self.own.work);
        let mut all = lock(&self.meter.survey);
        all.blocks.append(&mut self.own.blocks);
        all.behaviour = all.behaviour.wrapping_add(self.own.behaviour);
        for (all, own) in all.lanes.iter_mut().zip(self.own.lanes) {
            *all |= own;
        }
        for (all, &own) in all.reached.iter_mut().zip(&self.own.reached) {
            *all = all.iter().chain(&own).min().copied();
        }
    }
}
