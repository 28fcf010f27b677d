//! Runs traced blocks through a model of one SM, an instruction at a time.
//!
//! Each warp issues in order, once its operands are there. Schedulers, arithmetic units and the
//! memory system serve whoever comes first, and a block starts when another has made room.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::blame::Blame;
use super::memory::{Memory, Served};
use super::schedule::{Kind, Listing, Op, Request};
use super::unit::Unit;
use crate::tools::profile::data::Stall;
use crate::tools::profile::hardware::{
    BLOCK_TURNAROUND, DOUBLE_ISSUE, ISSUE, L1_LATENCY, SWAP_ROUND, Speeds, WARP_START, WIDE_ISSUE,
};
use crate::tools::profile::machine::{Class, Code, Cost};
use crate::tools::profile::observe::{Effect, Route, Touch};

struct Warp<'a> {
    ops: &'a [Op],
    touches: &'a [Touch],
    block: usize,
    next: usize,
    started: f64,
    /// For each instruction by number: when its result is there, its statement, and what it is to wait.
    results: Vec<(f64, u32, Stall)>,
    /// When its last store has left, and the statement of that store.
    drained: (f64, u32),
    /// The loads from beyond the SM that it has not waited for: the end of each, its statement, and
    /// its sectors.
    in_flight: Vec<(f64, u32, f64)>,
}

#[derive(Default)]
struct Block {
    alive: usize,
    /// The warps at its barrier, each with the time at which it came.
    waiting: Vec<(usize, f64)>,
    end: f64,
}

/// A scheduler, and its units for the first six classes of instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Partition {
    pub scheduler: Unit,
    pub units: [Unit; 6],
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
    /// For each statement.
    pub blames: Vec<Blame>,
}

pub(super) struct Sm<'a> {
    code: &'a [Code],
    speeds: Speeds,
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
    pub fn new(speeds: &Speeds, memory: Memory, start_interval: f64, code: &'a [Code]) -> Self {
        Self {
            code,
            speeds: *speeds,
            partitions: vec![Partition::default(); speeds.schedulers],
            memory,
            start_interval,
            starter: Unit::default(),
            warps: Vec::new(),
            blocks: Vec::new(),
            ready: BinaryHeap::new(),
            run: Run { blames: vec![Blame::default(); code.len()], ..Run::default() },
        }
    }

    pub fn run(&mut self, blocks: &'a [Vec<Listing>], resident: usize) {
        let mut blocks = blocks.iter();
        blocks.by_ref().take(resident).for_each(|block| self.start(block, 0.0));
        while let Some(Reverse((time, index))) = self.ready.pop() {
            let now = f64::from_bits(time);
            if self.warps[index].next < self.warps[index].ops.len() {
                self.issue(index, now);
            } else if let Some(end) = self.exit(index, now) {
                self.run.end = self.run.end.max(end);
                if let Some(block) = blocks.next() {
                    self.start(block, end + BLOCK_TURNAROUND);
                }
            }
        }
    }

    fn start(&mut self, warps: &'a [Listing], room: f64) {
        let (started, block) = (self.starter.serve(room, self.start_interval), self.blocks.len());
        self.run.starts.push((room, self.run.instructions));
        self.blocks.push(Block { alive: warps.len(), ..Block::default() });
        for (place, Listing { ops, touches }) in warps.iter().enumerate() {
            let started = started + place as f64 * WARP_START;
            let results = vec![(0.0, 0, Stall::Dependency); ops.len() + 1];
            let (drained, in_flight) = ((0.0, 0), Vec::new());
            self.warps.push(Warp {
                ops,
                touches,
                block,
                next: 0,
                started,
                results,
                drained,
                in_flight,
            });
            self.resume(self.warps.len() - 1, started);
        }
    }

    fn stall(&mut self, cause: Stall, id: u32, cycles: f64) {
        self.run.stalls[cause as usize] += cycles;
        self.run.blames[id as usize].waits += cycles;
    }

    /// A wait for one load hides that for the others on their way, so they share the blame.
    fn wait_for_memory(&mut self, index: usize, id: u32, now: f64, until: f64) {
        let in_flight = &mut self.warps[index].in_flight;
        in_flight.retain(|load| load.0 > now);
        let all: f64 = in_flight.iter().map(|load| load.2).sum();
        if all == 0.0 {
            return self.stall(Stall::GlobalMemory, id, until - now);
        }
        self.run.stalls[Stall::GlobalMemory as usize] += until - now;
        for &(_, id, sectors) in in_flight.iter() {
            self.run.blames[id as usize].waits += (until - now) * sectors / all;
        }
    }

    /// Queues a warp for the time at which its next instruction has its operands.
    fn resume(&mut self, index: usize, mut now: f64) {
        let warp = &self.warps[index];
        let (time, id, cause) = match warp.ops.get(warp.next) {
            Some(op) => {
                let [a, b, c] = op.sources.map(|source| warp.results[source as usize]);
                [b, c].into_iter().fold(a, |last, next| if next.0 > last.0 { next } else { last })
            }
            None => (warp.drained.0, warp.drained.1, Stall::GlobalMemory),
        };
        if time > now {
            match cause {
                Stall::GlobalMemory => self.wait_for_memory(index, id, now, time),
                _ => self.stall(cause, id, time - now),
            }
            now = time;
        }
        self.ready.push(Reverse((now.to_bits(), index)));
    }

    /// Gives the times at which the scheduler and then the units take some instructions, and the
    /// time for which the busiest of them is taken.
    fn arithmetic(&mut self, index: usize, now: f64, cost: &Cost) -> (f64, f64, f64) {
        let (partitions, speeds) = (self.partitions.len(), &self.speeds);
        let Partition { scheduler, units } = &mut self.partitions[index % partitions];
        let excess = |class, worth: f64| f64::from(cost.count(class)) * (worth - 1.0);
        let excess = excess(Class::Float64, DOUBLE_ISSUE) + excess(Class::Wide, WIDE_ISSUE);
        let mut longest = (f64::from(cost.total()) + excess) * ISSUE;
        let selected = scheduler.serve(now, longest);
        let is_logic_freer =
            units[Class::Logic as usize].free() < units[Class::Multiply as usize].free();
        let mut start = selected;
        for (class, unit, each) in [
            (Class::Float32, Class::Float32, speeds.float32),
            (Class::Float64, Class::Float64, speeds.float64),
            (Class::Logic, Class::Logic, speeds.integer),
            (Class::Multiply, Class::Multiply, speeds.integer),
            (Class::Half, Class::Multiply, speeds.integer),
            (Class::Wide, Class::Multiply, 2.0 * speeds.integer),
            (Class::Wide, Class::Logic, 2.0 * speeds.integer),
            (
                Class::Add,
                if is_logic_freer { Class::Logic } else { Class::Multiply },
                speeds.integer,
            ),
            (Class::Special, Class::Special, speeds.special),
            (Class::Tensor, Class::Tensor, speeds.tensor),
        ] {
            if cost.count(class) > 0 {
                let cycles = f64::from(cost.count(class)) * each;
                start = start.max(units[unit as usize].serve(selected, cycles));
                longest = longest.max(cycles);
            }
        }
        (selected, start, longest)
    }

    /// Gives the time at which a request that the memory system has admitted ends.
    fn request(&mut self, index: usize, now: f64, op: &Op, cost: &Cost) -> (f64, Stall) {
        let (warp, before) = (&mut self.warps[index], self.memory.work());
        let touches = &warp.touches[op.touches.start as usize..op.touches.end as usize];
        let Served { result: end, drained } = match op.kind {
            Kind::Memory(request) => self.memory.request(now, request, touches, index as u64),
            Kind::Bulk(effect, lines) => self.memory.bulk(now, effect, touches[0].line, lines),
            _ => Served::at(self.memory.shuffle(now, cost.count(Class::Warp))),
        };
        let uses = self.run.blames[op.id as usize].uses.iter_mut();
        for (own, (after, before)) in uses.zip(self.memory.work().into_iter().zip(before)) {
            *own += after - before;
        }
        match op.kind {
            Kind::Shuffle
            | Kind::Memory(Request {
                route: Route::Shared | Route::Cluster | Route::Constant,
                ..
            }) => return (end, Stall::SharedMemory),
            Kind::Memory(Request { effect: Effect::Load, .. }) => {
                let sectors = touches.iter().map(|touch| touch.sectors.count_ones()).sum::<u32>();
                warp.in_flight.retain(|load| load.0 > now);
                warp.in_flight.push((end, op.id, sectors.into()));
            }
            _ if drained > warp.drained.0 => warp.drained = (drained, op.id),
            _ => {}
        }
        (end, Stall::GlobalMemory)
    }

    fn issue(&mut self, index: usize, now: f64) {
        let (ops, code) = (self.warps[index].ops, self.code);
        let op = &ops[self.warps[index].next];
        self.warps[index].next += 1;
        let cost = &code[op.id as usize].cost;
        let count = f64::from(cost.total());
        let (selected, mut start, mut taken) = self.arithmetic(index, now, cost);
        self.stall(Stall::NotSelected, op.id, selected - now);
        self.stall(Stall::BusyUnit, op.id, start - selected);
        self.run.instructions += count;

        let (mut end, mut cause) = (start + f64::from(cost.latency), Stall::Dependency);
        if cost.count(Class::Product) > 0 {
            // The warp goes on while the tensor core works.
            taken = f64::from(cost.count(Class::Product)) * self.speeds.product;
            let partitions = self.partitions.len();
            let unit = &mut self.partitions[index % partitions].units[Class::Tensor as usize];
            end = unit.serve(start, taken) + taken;
        } else if matches!(op.kind, Kind::Memory(..) | Kind::Bulk(..) | Kind::Shuffle) {
            let admitted = start.max(self.memory.admits(op.kind));
            self.stall(Stall::MemoryQueue, op.id, admitted - start);
            // Its address comes first.
            let addressing = f64::from(cost.latency.saturating_sub(L1_LATENCY));
            (end, cause) = self.request(index, start, op, cost);
            (start, end) = (admitted, end + addressing);
        } else if cost.count(Class::Memory) > 0 {
            self.memory.pass_idly(start);
        }
        let blame = &mut self.run.blames[op.id as usize];
        blame.uses[3] += taken;
        blame.waits += count * ISSUE;
        self.warps[index].results[op.number as usize] = (end, op.id, cause);
        let next = start + count * ISSUE;
        match op.kind {
            Kind::Barrier => {
                let (block, counted) = (self.warps[index].block, self.memory.arrive(next));
                self.stall(Stall::Barrier, op.id, counted - next);
                self.blocks[block].waiting.push((index, counted));
                self.release(block, counted);
            }
            // The warp goes round a loop until all its lanes have got through.
            Kind::Memory(Request { rounds: rounds @ 1.., .. }) => {
                let partitions = self.partitions.len();
                let cycles = f64::from(rounds) * SWAP_ROUND.0 * ISSUE;
                self.partitions[index % partitions].scheduler.serve(now, cycles);
                self.stall(Stall::SharedMemory, op.id, (end - next).max(0.0));
                self.resume(index, end.max(next));
            }
            Kind::Branch if end > next => {
                self.stall(Stall::Branch, op.id, end - next);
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
            let Warp { ops, next, .. } = self.warps[index];
            let barrier = &ops[next - 1];
            let passed = last + f64::from(self.code[barrier.id as usize].cost.latency);
            self.stall(Stall::Barrier, barrier.id, passed - came);
            self.resume(index, passed);
        }
    }

    /// Gives the end of the warp's block, if this was its last warp.
    fn exit(&mut self, index: usize, now: f64) -> Option<f64> {
        let warp = &mut self.warps[index];
        warp.results = Vec::new();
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
