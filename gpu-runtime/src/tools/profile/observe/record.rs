//! What watching a launch leaves behind. None of it depends on the order in which blocks ran.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use super::sectors::Touch;
use crate::backend::interpreter::{Lanes, Pc};

/// The counts of one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub runs: u64,
    pub lanes: u64,
    /// For a branch, how often no lane took its first arm, and its second.
    pub skipped: [u64; 2],
    /// For an access, its sectors or wavefronts, and the fewest possible.
    pub cost: u64,
    pub ideal: u64,
    /// For an atomic, the lanes that came second to a cell.
    pub collisions: u64,
}

impl Tally {
    pub fn merge(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) {
        let [first, second] = &mut self.skipped;
        let pairs = [
            (&mut self.runs, other.runs),
            (&mut self.lanes, other.lanes),
            (first, other.skipped[0]),
            (second, other.skipped[1]),
            (&mut self.cost, other.cost),
            (&mut self.ideal, other.ideal),
            (&mut self.collisions, other.collisions),
        ];
        pairs.into_iter().for_each(|(own, other)| *own = combine(*own, other));
    }

    pub fn divergent(&self) -> u64 {
        self.runs.saturating_sub(self.skipped[0] + self.skipped[1])
    }
}

/// The worst request of an access.
#[derive(Clone, Debug)]
pub struct Example {
    pub block: usize,
    pub warp: usize,
    pub lanes: u32,
    /// From the start of the region.
    pub offsets: Lanes,
    pub width: usize,
    /// As in [`Tally`].
    pub cost: (u32, u32),
}

impl Example {
    /// `place` is the block and the warp.
    pub(super) fn rank(cost: (u32, u32), place: (usize, usize)) -> impl Ord + use<> {
        (cost.0 - cost.1, cost.0, Reverse(place))
    }
}

/// The first steps of one warp, for the model of time.
#[derive(Debug, Default)]
pub struct Trace {
    /// Each with the arms of a branch that no lane took.
    pub steps: Vec<(u32, [bool; 2])>,
    /// One for each of those steps that is a live access.
    pub requests: Vec<Request>,
    /// The lines of all those requests, one after the other.
    pub touches: Vec<Touch>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// The first lane's offset, and a hash of where the others are from there.
    pub place: (u64, u32),
    pub width: u8,
    /// The passes through L1 or shared memory.
    pub passes: u8,
    /// For a shared load that is aligned to 16 bytes, the passes of one that is so wide.
    pub wide_passes: u8,
    pub touches: u8,
    /// For an atomic, how often L2 must read, change and write a sector.
    pub updates: u8,
}

#[derive(Debug, Default)]
pub struct Record {
    /// For each step.
    pub tallies: Vec<Tally>,
    pub examples: FxHashMap<Pc, Example>,
    pub blocks: usize,
    /// The live steps of all warps, of the block with the most, and of the warp with the most.
    pub steps: u64,
    pub longest_block: u64,
    pub longest_warp: u64,
    /// Atomic updates, by a hash of the stretch of memory that they fall in. Empty without any.
    pub updates: Vec<u64>,
    /// The warps of each traced block, by its place among those.
    pub traces: Vec<(usize, Vec<Trace>)>,
    pub footprint: Footprint,
}

impl Record {
    pub(super) fn new(steps: usize) -> Self {
        Self { tallies: vec![Tally::default(); steps], ..Self::default() }
    }

    /// Keeps the model of time from taking longer than a launch of few, long blocks itself.
    pub fn shorten_traces(&mut self, blocks: usize) {
        const SHARE: f64 = 1.0 / 64.0;
        const LEAST_STEPS: usize = 2048;
        let steps = self.steps as f64 * blocks as f64 / self.blocks.max(1) as f64;
        let warps = self.traces.iter().map(|block| block.1.len()).sum::<usize>().max(1);
        let most = ((steps * SHARE) as usize / warps).max(LEAST_STEPS);
        self.traces.iter_mut().flat_map(|it| &mut it.1).for_each(|it| it.steps.truncate(most));
    }

    /// Adds all but the footprint, which blocks hand in as they end.
    pub(super) fn absorb(&mut self, other: Self) {
        for (own, other) in self.tallies.iter_mut().zip(&other.tallies) {
            own.merge(other, u64::saturating_add);
        }
        for (pc, example) in other.examples {
            let rank =
                |example: &Example| Example::rank(example.cost, (example.block, example.warp));
            if self.examples.get(&pc).is_none_or(|own| rank(own) < rank(&example)) {
                self.examples.insert(pc, example);
            }
        }
        self.blocks += other.blocks;
        self.steps += other.steps;
        self.longest_block = self.longest_block.max(other.longest_block);
        self.longest_warp = self.longest_warp.max(other.longest_warp);
        self.updates.resize(self.updates.len().max(other.updates.len()), 0);
        self.updates.iter_mut().zip(other.updates).for_each(|(own, more)| *own += more);
        self.traces.extend(other.traces);
    }
}
