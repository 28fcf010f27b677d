//! One SM's share of DRAM.
//!
//! The other SMs are taken to ask for as much as this one has lately. So its requests wait for theirs,
//! the longer the busier DRAM is, and for its own only once it has run well ahead of its share.

use fastrand::Rng;

use super::unit::Unit;
use crate::tools::profile::hardware::{DRAM_EFFICIENCY, DRAM_LATENCY, DRAM_WAIT, Speeds, between};

/// The cycles over which the load is averaged.
const MEMORY: f64 = 2000.0;
/// Beyond this load, it is the queue that grows.
const HIGHEST_LOAD: f64 = 0.72;
/// The cycles by which an SM may run ahead of its share, since the others' bursts come at other times.
const LEAD: f64 = 500.0;

pub(super) struct Channel {
    pub queue: Unit,
    /// What a sector takes.
    sector: f64,
    /// The same if DRAM only read.
    fastest_sector: f64,
    /// The mean wait at half load.
    wait: f64,
    /// The share of the time that DRAM has been busy for, and when that was.
    load: (f64, f64),
    random: Rng,
}

impl Channel {
    /// `writes` is the part of all traffic that goes to DRAM.
    pub fn new(speeds: &Speeds, share: f64, writes: f64) -> Self {
        Self {
            queue: Unit::default(),
            sector: speeds.dram_sector(efficiency(writes)) / share,
            fastest_sector: speeds.dram_sector(efficiency(0.0)) / share,
            wait: between(DRAM_WAIT, (2.0 * writes).min(1.0)),
            load: (0.0, 0.0),
            random: Rng::with_seed(0),
        }
    }

    /// Gives the time at which this [effort](crate::tools::profile::dram::Moved::effort) is made, but
    /// for the [`Self::latency`].
    pub fn transfer(&mut self, now: f64, effort: f64) -> f64 {
        if effort == 0.0 {
            return now;
        }
        let (load, then) = self.load;
        let faded = load / (1.0 + (now - then).max(0.0) / MEMORY);
        self.load = (faded + effort * self.fastest_sector / MEMORY, now.max(then));
        (self.queue.finish(now, effort * self.sector) - LEAD).max(now)
    }

    /// What a miss in L2 adds to one request.
    pub fn latency(&mut self) -> f64 {
        let load = self.load.0.min(HIGHEST_LOAD);
        // Waits are spread like the mean of two exponential times.
        let spread = -libm::log((1.0 - self.random.f64()) * (1.0 - self.random.f64())) / 2.0;
        between(DRAM_LATENCY, self.random.f64()) + self.wait * load / (1.0 - load) * spread
    }
}

/// DRAM loses time whenever it turns from reads to writes.
pub(super) fn efficiency(writes: f64) -> f64 {
    between(DRAM_EFFICIENCY, 4.0 * writes * (1.0 - writes))
}
