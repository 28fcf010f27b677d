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

use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Instruction, Observer, Program, Transfer, Watcher, lanes_of};
use crate::error::{Error, ErrorKind};
use crate::ir::Stmt;
use crate::sync::{lock, unpoisoned};

const PER_RUN: u64 = 600;
/// For each warp: to make room for its block, to start it, and at each pause.
const PER_NEW_WARP: u64 = 120;
const PER_STARTED_WARP: u64 = 10;
const PER_PAUSED_WARP: u64 = 2;
/// For each block, likewise.
const PER_NEW_BLOCK: u64 = 300;
const PER_PAUSE: u64 = 30;
/// For each lane of an access, and of an atomic or a fence at a switch point.
const PER_ACCESS: u64 = 2;
const PER_SWITCH: u64 = 12;
/// More for each of those, if the kernel has fences: the race detector then joins clocks.
const PER_HAND_OVER: u64 = 30;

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
    per_switch: u64,
    most_work: u64,
    work: AtomicU64,
    survey: Mutex<Survey>,
}

impl<'a> Meter<'a> {
    pub fn new(program: &'a Program, launch: &Launch<'_>, most_work: u64) -> Self {
        let is_fence = |&pc: &usize| matches!(program.steps[pc].stmt(), Some(Stmt::Fence(_)));
        let hands_over = program.steering().points.iter().any(is_fence);
        Self {
            program,
            warps: launch.block.count().div_ceil(32) as u64,
            per_switch: PER_SWITCH + if hands_over { PER_HAND_OVER } else { 0 },
            most_work,
            work: AtomicU64::new(PER_RUN + program.steps.len() as u64),
            survey: Survey { reached: vec![None; program.steps.len()], ..Survey::default() }.into(),
        }
    }

    pub fn finish(self) -> Survey {
        let mut survey = unpoisoned(self.survey.into_inner());
        survey.blocks.sort_unstable();
        Survey { work: self.work.into_inner(), ..survey }
    }
}

impl Observer for Meter<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        // How many rooms a launch's own run takes depends on its workers, which must not show.
        let is_limited = self.most_work < u64::MAX;
        let work = if is_limited { PER_NEW_BLOCK + PER_NEW_WARP * self.warps } else { 0 };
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
        self.own.work += PER_STARTED_WARP * self.meter.warps;
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        let Some(stmt) = at.step.stmt() else { return };
        if matches!(stmt, Stmt::Assign { .. } | Stmt::Bounds { .. } | Stmt::CheckOverflow { .. }) {
            return;
        }
        let reached = &mut self.own.reached[at.pc];
        if reached.is_none_or(|(block, _)| block > self.block) {
            *reached = Some((self.block, at.thread(at.lanes.trailing_zeros() as usize)));
        }
        let lanes = u64::from(at.lanes.count_ones());
        let is_switch = matches!(stmt, Stmt::Atomic { .. } | Stmt::Fence(_))
            && self.meter.program.steering().point(at.pc).is_some();
        if !is_switch {
            self.own.work += PER_ACCESS * lanes;
            return;
        }
        self.own.work += self.meter.per_switch * lanes;
        if matches!(stmt, Stmt::Atomic { .. }) {
            self.own.lanes[at.warp] |= at.lanes;
            if self.own.blocks.last() != Some(&self.block) {
                self.own.blocks.push(self.block);
            }
        }
    }

    fn access(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let Some(trace) = transfer.trace else { return };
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
        self.meter.work.fetch_add(self.own.work, Relaxed);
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
