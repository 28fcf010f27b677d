//! What watching a launch leaves behind. None of it depends on the order in which blocks ran.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use super::history::History;
use super::log::Log;
use crate::backend::interpreter::{Lanes, Pc};

/// The counts of one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub runs: u64,
    pub lanes: u64,
    /// For a branch, how often lanes went both ways.
    pub divergent: u64,
    /// Those of them that another order of the block's threads could avoid.
    pub interleaved: u64,
    /// For an access, its sectors or wavefronts, and the fewest possible.
    pub cost: u64,
    pub ideal: u64,
    /// For an atomic, the lanes that came second to a cell.
    pub collisions: u64,
}

impl Tally {
    pub fn merge(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) {
        let pairs = [
            (&mut self.runs, other.runs),
            (&mut self.lanes, other.lanes),
            (&mut self.divergent, other.divergent),
            (&mut self.interleaved, other.interleaved),
            (&mut self.cost, other.cost),
            (&mut self.ideal, other.ideal),
            (&mut self.collisions, other.collisions),
        ];
        pairs.into_iter().for_each(|(own, other)| *own = combine(*own, other));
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

/// A block that the model of time replays.
#[derive(Debug)]
pub struct Trace {
    pub block: usize,
    /// Each warp's log, and the live steps that it ran until that was cut.
    pub warps: Vec<(Log, u64)>,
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
    pub traces: Vec<Trace>,
    /// For each step, how often traced warps ran it before their logs were cut.
    pub traced_runs: Vec<u64>,
    pub footprint: Footprint,
    /// Of the warps that were followed, the block, the number and the history of the most eventful.
    pub history: Option<((usize, usize), History)>,
}

impl Record {
    pub(super) fn new(steps: usize) -> Self {
        let (tallies, traced_runs) = (vec![Tally::default(); steps], vec![0; steps]);
        Self { tallies, traced_runs, ..Self::default() }
    }

    pub(super) fn offer(&mut self, place: (usize, usize), history: History) {
        let rank = |place, history: &History| (history.spells.len(), Reverse(place));
        if self.history.as_ref().is_none_or(|own| rank(own.0, &own.1) < rank(place, &history)) {
            self.history = Some((place, history));
        }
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
        if let Some((place, history)) = other.history {
            self.offer(place, history);
        }
        self.blocks += other.blocks;
        self.steps += other.steps;
        self.longest_block = self.longest_block.max(other.longest_block);
        self.longest_warp = self.longest_warp.max(other.longest_warp);
        self.updates.resize(self.updates.len().max(other.updates.len()), 0);
        self.updates.iter_mut().zip(other.updates).for_each(|(own, more)| *own += more);
        self.traces.extend(other.traces);
        self.traced_runs.iter_mut().zip(other.traced_runs).for_each(|(own, more)| *own += more);
    }
}
