//! Runs traced blocks through a model of one SM, an instruction at a time.
//!
//! Each warp issues in order, once its operands are there. Schedulers, arithmetic units and the
//! memory system serve whoever comes first, and a block starts when another has made room.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::memory::{Memory, Unit};
use super::schedule::{Kind, Op};
use crate::tools::profile::data::Stall;
use crate::tools::profile::hardware::{BLOCK_TURNAROUND, ISSUE, Speeds};
use crate::tools::profile::observe::{Effect, Route, Touch};

/// The instructions of one warp, and the lines that they touch.
pub(super) type Listing<'a> = (Vec<Op>, &'a [Touch]);

struct Warp<'a> {
    ops: Vec<Op>,
    touches: &'a [Touch],
    block: usize,
    next: usize,
    started: f64,
    /// For each instruction by number: when its result is there, its step, and what it is to wait.
    results: Vec<(f64, u32, Stall)>,
    /// When its last store is acknowledged, and the step of that store.
    drained: (f64, u32),
}

#[derive(Default)]
struct Block {
    alive: usize,
    /// The warps at its barrier, each with the time at which it came.
    waiting: Vec<(usize, f64)>,
    end: f64,
}

/// A scheduler, and its units for the first five classes of instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Partition {
    pub scheduler: Unit,
    pub units: [Unit; 5],
}

/// Times are cycles.
#[derive(Default)]
pub(super) struct Run {
    pub end: f64,
    pub instructions: f64,
    /// For each block, when it had room to start, and the instructions issued by then.
    pub starts: Vec<(f64, f64)>,
    /// The lives of all warps together.
    pub warp_cycles: f64,
    pub stalls: [f64; Stall::ALL.len()],
    /// The warp cycles that each step is to blame for.
    pub by_step: Vec<f64>,
}

pub(super) struct Sm<'a> {
    unit_cycles: [f64; 5],
    pub partitions: Vec<Partition>,
    pub memory: Memory,
    /// The least time between the starts of two blocks.
    start_interval: f64,
    starter: Unit,
    warps: Vec<Warp<'a>>,
    blocks: Vec<Block>,
    /// Warps by the time at which they can issue. Such floats sort as their bits do.
    ready: BinaryHeap<Reverse<(u64, usize)>>,
    pub run: Run,
}

impl<'a> Sm<'a> {
    pub fn new(speeds: &Speeds, memory: Memory, start_interval: f64, steps: usize) -> Self {
        Self {
            unit_cycles: [
                speeds.float32,
                speeds.float64,
                speeds.integer,
                speeds.special,
                speeds.tensor,
            ],
            partitions: vec![Partition::default(); speeds.schedulers],
            memory,
            start_interval,
            starter: Unit::default(),
            warps: Vec::new(),
            blocks: Vec::new(),
            ready: BinaryHeap::new(),
            run: Run { by_step: vec![0.0; steps], ..Run::default() },
        }
    }

    pub fn run(&mut self, mut blocks: impl Iterator<Item = Vec<Listing<'a>>>, resident: usize) {
        blocks.by_ref().take(resident).for_each(|block| self.start(block, 0.0));
        while let Some(Reverse((time, index))) = self.ready.pop() {
            let now = f64::from_bits(time);
            if self.warps[index].next < self.warps[index].ops.len() {
                self.issue(index, now);
            } else if let Some(end) = self.exit(index, now) {
                self.run.end = self.run.end.max(end);
                blocks.next().into_iter().for_each(|it| self.start(it, end + BLOCK_TURNAROUND));
            }
        }
    }

    fn start(&mut self, warps: Vec<Listing<'a>>, room: f64) {
        let (started, block) = (self.starter.serve(room, self.start_interval), self.blocks.len());
        self.run.starts.push((room, self.run.instructions));
        self.blocks.push(Block { alive: warps.len(), ..Block::default() });
        for (ops, touches) in warps {
            let results = vec![(0.0, 0, Stall::Dependency); ops.len() + 1];
            let drained = (0.0, 0);
            self.warps.push(Warp { ops, touches, block, next: 0, started, results, drained });
            self.resume(self.warps.len() - 1, started);
        }
    }

    fn stall(&mut self, cause: Stall, pc: u32, cycles: f64) {
        self.run.stalls[cause as usize] += cycles;
        self.run.by_step[pc as usize] += cycles;
    }

    /// Queues a warp for the time at which its next instruction has its operands.
    fn resume(&mut self, index: usize, mut now: f64) {
        let warp = &self.warps[index];
        let (time, pc, cause) = match warp.ops.get(warp.next) {
            Some(op) => {
                let [a, b, c] = op.sources.map(|source| warp.results[source as usize]);
                [b, c].into_iter().fold(a, |last, next| if next.0 > last.0 { next } else { last })
            }
            None => (warp.drained.0, warp.drained.1, Stall::GlobalMemory),
        };
        if time > now {
            self.stall(cause, pc, time - now);
            now = time;
        }
        self.ready.push(Reverse((now.to_bits(), index)));
    }

    fn issue(&mut self, index: usize, now: f64) {
        let op = self.warps[index].ops[self.warps[index].next].clone();
        self.warps[index].next += 1;
        let (count, partitions) = (f64::from(op.cost.total()), self.partitions.len());
        let partition = &mut self.partitions[index % partitions];
        let selected = partition.scheduler.serve(now, count * ISSUE);
        let mut start = selected;
        for (class, unit) in partition.units.iter_mut().enumerate() {
            if op.cost.counts[class] > 0 {
                let cycles = f64::from(op.cost.counts[class]) * self.unit_cycles[class];
                start = start.max(unit.serve(selected, cycles));
            }
        }
        self.stall(Stall::NotSelected, op.pc, selected - now);
        self.stall(Stall::BusyUnit, op.pc, start - selected);
        self.run.instructions += count;
        self.run.by_step[op.pc as usize] += count * ISSUE;

        let (mut end, mut cause) = (start + f64::from(op.cost.latency), Stall::Dependency);
        if matches!(op.kind, Kind::Memory(..) | Kind::Shuffle) {
            let admitted = start.max(self.memory.admits(&op));
            self.stall(Stall::MemoryQueue, op.pc, admitted - start);
            let warp = &mut self.warps[index];
            let touches = &warp.touches[op.touches.start as usize..op.touches.end as usize];
            (start, end) = (admitted, self.memory.request(start, &op, touches, index as u64));
            cause = if touches.is_empty() { Stall::SharedMemory } else { Stall::GlobalMemory };
            if matches!(op.kind, Kind::Memory(Route::Global, Effect::Store | Effect::Atomic)) {
                warp.drained = (end, op.pc);
            }
        }
        self.warps[index].results[op.number as usize] = (end, op.pc, cause);
        let next = start + count * ISSUE;
        match op.kind {
            Kind::Barrier => {
                let block = self.warps[index].block;
                self.blocks[block].waiting.push((index, next));
                self.release(block, next);
            }
            Kind::Branch if end > next => {
                self.stall(Stall::Branch, op.pc, end - next);
                self.resume(index, end);
            }
            _ => self.resume(index, next),
        }
    }

    /// Lets a block pass its barrier, if all its warps are there.
    fn release(&mut self, block: usize, now: f64) {
        let Block { alive, waiting, .. } = &mut self.blocks[block];
        if waiting.len() < *alive {
            return;
        }
        let last = waiting.iter().map(|it| it.1).fold(now, f64::max);
        for (index, came) in std::mem::take(waiting) {
            let barrier = &self.warps[index].ops[self.warps[index].next - 1];
            let (pc, passed) = (barrier.pc, last + f64::from(barrier.cost.latency));
            self.stall(Stall::Barrier, pc, passed - came);
            self.resume(index, passed);
        }
    }

    /// Gives the end of the warp's block, if this was its last warp.
    fn exit(&mut self, index: usize, now: f64) -> Option<f64> {
        let warp = &mut self.warps[index];
        (warp.ops, warp.results) = (Vec::new(), Vec::new());
        self.run.warp_cycles += now - warp.started;
        let index = warp.block;
        let block = &mut self.blocks[index];
        block.alive -= 1;
        block.end = block.end.max(now);
        let end = (block.alive == 0).then_some(block.end);
        self.release(index, now);
        end
    }
}
