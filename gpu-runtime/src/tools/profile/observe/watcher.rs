//! Counts the events of one block after another.

use super::banks;
use super::clock::Clocks;
use super::footprint::Visits;
use super::history::History;
use super::log::{Log, Origin};
use super::record::{Example, Record, Trace};
use super::sectors::Coalescer;
use super::{Access, Counter, Effect, Route};
use crate::backend::interpreter::{Action, Instruction, Lanes, Pc, Transfer, Watcher, lanes_of};
use crate::error::Error;
use crate::ir::{Pipeline, Stmt, UnitOp};
use crate::sync::lock;
use crate::tools::profile::hardware::SLICE_STRETCH;

/// The counters of atomic updates. With this many, only a real hot spot stands out.
const UPDATE_BUCKETS: usize = 4093;

pub(super) struct BlockCounter<'a> {
    counter: &'a Counter<'a>,
    record: Record,
    block: usize,
    warps: Vec<Progress>,
    /// For each step, how many more runs and lanes it has had than the one before it, wrapping.
    rises: Vec<(u64, u64)>,
    /// For each step, how many of those before it are live.
    live_before: Vec<u64>,
    /// Empty unless this block is traced.
    logs: Vec<(Log, u64)>,
    longest_log: usize,
    /// For each warp. Empty unless this block is traced, or is the first or the last.
    histories: Vec<History>,
    /// For each branch, the block and the warp that it has last split.
    splits: Vec<Option<(usize, usize)>>,
    /// The threads at the barrier that say yes, and all that vote.
    votes: [u32; 2],
    /// For each step, the cost, the block and the warp of its example.
    worst: Vec<((u32, u32), (usize, usize))>,
    visits: Visits,
    coalescer: Coalescer,
    clocks: Option<Clocks<'a>>,
    /// The running step is counted, and no part of a bulk copy has used that count yet.
    announced: bool,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    steps: u64,
    requests: u64,
}

impl<'a> BlockCounter<'a> {
    pub fn new(counter: &'a Counter<'a>) -> Self {
        let steps = counter.program.steps.len();
        let live_before = counter
            .steps
            .live
            .iter()
            .chain([&false])
            .scan(0, |count, &live| Some(std::mem::replace(count, *count + u64::from(live))));
        Self {
            rises: vec![(0, 0); steps + 1],
            live_before: live_before.collect(),
            counter,
            record: Record::new(steps),
            block: 0,
            warps: vec![Progress::default(); counter.warps],
            logs: Vec::new(),
            longest_log: counter.longest_log(),
            histories: Vec::new(),
            splits: vec![None; steps],
            votes: [0; 2],
            worst: vec![((0, 0), (0, 0)); steps],
            visits: Visits::default(),
            coalescer: Coalescer::default(),
            clocks: counter.latencies.as_deref().map(|it| Clocks::new(it, counter.warps)),
            announced: false,
        }
    }

    /// Notes the lines of a request to global memory that has just been coalesced.
    fn visit(&mut self, at: &Instruction<'_>, offsets: &Lanes, access: Access) {
        let progress = &mut self.warps[at.warp];
        progress.requests += 1;
        let (reads, writes) = (access.effect != Effect::Store, access.effect != Effect::Load);
        for touch in self.coalescer.touches() {
            self.visits.add(touch, progress.requests, reads, writes);
        }
        if access.effect == Effect::Atomic {
            let buckets = &mut self.record.updates;
            buckets.resize(UPDATE_BUCKETS, 0);
            let repeated = access.updates(&self.coalescer, offsets, at.lanes, &mut |at, count| {
                buckets[(at / SLICE_STRETCH % UPDATE_BUCKETS as u64) as usize] += u64::from(count);
            });
            self.record.tallies[at.pc].collisions += u64::from(repeated.count_ones());
        }
    }

    fn request(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let Some(access) = self.counter.accesses[at.pc] else { return };
        let &Transfer { offsets, width, .. } = transfer;
        let cost = access.cost(&mut self.coalescer, offsets, at.lanes, width);
        if matches!(access.route, Route::Global | Route::Texture) {
            self.visit(at, offsets, access);
        }
        if let Some(clocks) = &mut self.clocks {
            clocks.request(at.warp, access, access.passes(&self.coalescer, cost.0, width));
        }
        let tally = &mut self.record.tallies[at.pc];
        tally.cost += u64::from(cost.0);
        tally.ideal += u64::from(cost.1);
        if (access.route, access.effect) == (Route::Shared, Effect::Atomic) {
            tally.collisions +=
                u64::from(banks::repeats(offsets, at.lanes, |_, _| {}).count_ones());
        }
        let (worst, block) = (&mut self.worst[at.pc], self.block);
        if Example::rank(worst.0, worst.1) < Example::rank(cost, (block, at.warp)) {
            *worst = (cost, (block, at.warp));
            let (warp, lanes) = (at.warp, at.lanes);
            let example = Example { block, warp, lanes, offsets: *offsets, width, cost };
            self.record.examples.insert(at.pc, example);
        }
        if !self.logs.is_empty() {
            self.log(at, transfer);
        }
    }

    /// Keeps what a load or an atomic of a traced warp has given, if a replay needs that.
    fn log(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let Some(origin) = self.counter.logged[transfer.region.index()] else { return };
        let log = &mut self.logs[at.warp].0;
        if log.is_cut || matches!(at.step.stmt(), Some(Stmt::Unit(_))) {
            return;
        }
        let dsts = at.step.writes().enumerate();
        for (part, dst) in dsts.filter(|&(_, dst)| self.counter.program.is_read(dst)) {
            let (value, skip) = (at.value(dst.into()), (part * at.step.ty.bytes()) as u64);
            for lane in lanes_of(at.lanes) {
                log.push(lane, origin, transfer.offsets[lane] + skip, value.at(lane));
            }
        }
        log.is_cut = log.longest() >= self.longest_log;
    }

    /// Counts a branch that only some lanes take. If threads are in the best order, it cuts one warp
    /// of the block in two.
    fn split(&mut self, at: &Instruction<'_>, taken: u32) {
        let others = at.lanes & !taken;
        let is_one_cut = taken.max(others).trailing_zeros() > taken.min(others).ilog2();
        let last = self.splits[at.pc].replace((self.block, at.warp));
        let is_only_warp = last.is_none_or(|(block, warp)| block != self.block || warp == at.warp);
        let tally = &mut self.record.tallies[at.pc];
        tally.divergent += 1;
        tally.interleaved += u64::from(!(is_one_cut && is_only_warp));
    }

    /// Notes that a traced warp has run the steps from `first` on.
    fn trace(&mut self, first: Pc, at: &Instruction<'_>, steps: u64) {
        let (log, covered) = &mut self.logs[at.warp];
        if !log.is_cut {
            *covered += steps;
            self.record.traced_runs[first..=at.pc].iter_mut().for_each(|runs| *runs += 1);
        }
        if let Some(&Stmt::Barrier { vote: Some((_, _, vote)), .. }) = at.step.stmt() {
            self.votes[0] += (at.value(vote).truth() & at.lanes).count_ones();
            self.votes[1] += at.lanes.count_ones();
        }
    }
}

impl Watcher for BlockCounter<'_> {
    fn start(&mut self, block: usize) -> bool {
        self.block = block;
        self.warps.fill(Progress::default());
        if let Some(clocks) = &mut self.clocks {
            clocks.cycles.fill(0);
        }
        self.logs.clear();
        if self.counter.traced.contains(&block) {
            self.logs.resize_with(self.warps.len(), Default::default);
        }
        self.histories.clear();
        if !self.logs.is_empty() || block == 0 || block == self.counter.last_block {
            self.histories.resize_with(self.warps.len(), Default::default);
        }
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        self.stretch(at.pc, at);
    }

    fn skims(&self) -> bool {
        self.clocks.is_none()
    }

    fn cycles(&self, warp: usize) -> Option<u64> {
        self.clocks.as_ref().map(|clocks| clocks.cycles[warp])
    }

    fn barrier(&mut self, _: Pc) {
        if let Some(clocks) = &mut self.clocks {
            clocks.meet();
        }
        let [yes, all] = std::mem::take(&mut self.votes).map(u64::from);
        for (log, _) in self.logs.iter_mut().filter(|it| all > 0 && !it.0.is_cut) {
            log.push(0, Origin::VOTES, 0, all << 32 | yes);
            log.is_cut = log.longest() >= self.longest_log;
        }
    }

    fn stretch(&mut self, first: Pc, at: &Instruction<'_>) {
        self.announced = true;
        if let Some(clocks) = &mut self.clocks {
            clocks.run(at.warp, first, at.pc);
        }
        let lanes = if at.lanes == u32::MAX { 32 } else { u64::from(at.lanes.count_ones()) };
        let rise = &mut self.rises[first];
        *rise = (rise.0.wrapping_add(1), rise.1.wrapping_add(lanes));
        let fall = &mut self.rises[at.pc + 1];
        *fall = (fall.0.wrapping_sub(1), fall.1.wrapping_sub(lanes));
        if let Action::Branch { cond, .. } = at.step.action
            && self.counter.steps.live[at.pc]
        {
            let taken = at.value(cond).truth() & at.lanes;
            if taken != 0 && taken != at.lanes {
                self.split(at, taken);
            }
        }
        let steps = self.live_before[at.pc + 1] - self.live_before[first];
        self.warps[at.warp].steps += steps;
        if !self.logs.is_empty() {
            self.trace(first, at, steps);
        }
        if let Some(history) = self.histories.get_mut(at.warp) {
            // Lanes that only jump away take no time that is worth showing.
            let works = matches!(at.step.action, Action::Do(_) | Action::Branch { .. });
            if steps > u64::from(!works) {
                history.add(at.lanes, (first, at.pc));
            }
        }
    }

    fn access(&mut self, at: &Instruction<'_>, transfer: &Transfer<'_>) {
        let op = match at.step.stmt() {
            Some(Stmt::Unit(call)) if call.op.is_bulk() => call.op,
            _ => return self.request(at, transfer),
        };
        let (mut start, mut bytes) =
            (transfer.offsets[at.lanes.trailing_zeros() as usize], transfer.width);
        if let UnitOp::Lease { until: Some(Pipeline::Products), .. } = op {
            // A warpgroup reads each factor once between its four warps.
            bytes /= 4;
            start += (at.warp % 4 * bytes) as u64;
        }
        // A bulk copy counts as the requests of a warp whose lanes move 16 bytes each.
        for done in (0..bytes).step_by(32 * 16) {
            if !self.announced {
                self.stretch(at.pc, at);
            }
            self.announced = false;
            let offsets = &std::array::from_fn(|lane| start + (done + lane * 16) as u64);
            let lanes = u32::MAX >> (32 - (bytes - done).div_ceil(16).min(32));
            self.request(&at.with_lanes(lanes), &Transfer { offsets, width: 16, ..*transfer });
        }
    }

    fn pause(&mut self, finished: bool) -> Result<(), Error> {
        if finished {
            let (record, steps) = (&mut self.record, self.warps.iter().map(|warp| warp.steps));
            record.blocks += 1;
            record.steps += steps.clone().sum::<u64>();
            record.longest_block = record.longest_block.max(steps.clone().sum());
            record.longest_warp = steps.fold(record.longest_warp, u64::max);
            if !self.logs.is_empty() {
                let warps = std::mem::take(&mut self.logs);
                record.traces.push(Trace { block: self.block, warps });
            }
            for (warp, history) in self.histories.drain(..).enumerate() {
                record.offer((self.block, warp), history);
            }
            lock(&self.counter.record).footprint.absorb(self.block, &mut self.visits);
        }
        Ok(())
    }
}

impl Drop for BlockCounter<'_> {
    fn drop(&mut self) {
        let (mut runs, mut lanes) = (0_u64, 0_u64);
        for (pc, tally) in self.record.tallies.iter_mut().enumerate() {
            (runs, lanes) =
                (runs.wrapping_add(self.rises[pc].0), lanes.wrapping_add(self.rises[pc].1));
            if self.counter.steps.live[pc] {
                (tally.runs, tally.lanes) = (runs, lanes);
            }
        }
        lock(&self.counter.record).absorb(std::mem::take(&mut self.record));
    }
}
