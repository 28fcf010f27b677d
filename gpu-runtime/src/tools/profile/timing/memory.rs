//! The memory system as one SM sees it: its own L1, and its share of L2 and of DRAM.

use fastrand::Rng;

use super::schedule::{Kind, Request};
use crate::backend::interpreter::lanes_of;
use crate::tools::profile::dram::{Moved, halves};
use crate::tools::profile::hardware::{
    CLUSTER_LATENCY, CONSTANT_PASS, DRAM_DELAY, DRAM_LATENCY, L1_LATENCY, L2_LATENCY, LINE, SECTOR,
    SHUFFLE_PASS,
};
use crate::tools::profile::observe::{Effect, Route, Touch, allocation_of};

const WAYS: usize = 8;

/// How much work may be queued for L1, and for what lies behind it, before warps are held back.
const L1_QUEUE: f64 = 128.0;
const L2_QUEUE: f64 = 2000.0;

/// Something that serves one request after another.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unit {
    free: f64,
    pub busy: f64,
}

impl Unit {
    /// Gives the time at which the service starts.
    #[inline]
    pub fn serve(&mut self, arrival: f64, cycles: f64) -> f64 {
        let start = arrival.max(self.free);
        self.free = start + cycles;
        self.busy += cycles;
        start
    }

    pub fn free(&self) -> f64 {
        self.free
    }
}

/// What this SM's share of the card takes for each sector, and how many reach DRAM.
#[derive(Clone, Debug)]
pub(super) struct Rates {
    pub l2_sector: f64,
    pub l2_update: f64,
    pub dram_sector: f64,
    /// For each allocation, the [effort](Moved::effort) of DRAM for each sector that L2 is asked for.
    pub fetched: Vec<f64>,
    /// The same for each sector that is stored.
    pub written: f64,
    /// The share of the card's local memory that L2 cannot keep.
    pub local_past_l2: f64,
}

#[derive(Clone, Copy)]
struct Way {
    line: u64,
    used: u64,
    /// When each sector arrives. A load that finds one on its way hits, and still waits.
    arrival: [f64; 4],
}

const EMPTY: Way = Way { line: u64::MAX, used: 0, arrival: [f64::INFINITY; 4] };

pub(super) struct Memory {
    rates: Rates,
    /// Each set gets its ways when it is first used.
    sets: Vec<Vec<Way>>,
    uses: u64,
    /// For each allocation, the part of a sector that is due from DRAM.
    owed: Vec<f64>,
    random: Rng,
    l1: Unit,
    constants: Unit,
    pub l2: Unit,
    pub dram: Unit,
    /// Sectors that were loaded, and those of them that L1 lacked.
    pub loaded: u64,
    pub missed: u64,
    /// What DRAM delivers of local memory, and what it takes in.
    pub overflow: [Moved; 2],
}

impl Memory {
    pub fn new(rates: Rates, l1_bytes: usize) -> Self {
        Self {
            sets: vec![Vec::new(); (l1_bytes / LINE as usize / WAYS).clamp(1, 1 << 12)],
            uses: 0,
            owed: vec![0.5; rates.fetched.len()],
            rates,
            random: Rng::with_seed(0),
            l1: Unit::default(),
            constants: Unit::default(),
            l2: Unit::default(),
            dram: Unit::default(),
            loaded: 0,
            missed: 0,
            overflow: Default::default(),
        }
    }

    /// When there is room for another request.
    pub fn admits(&self, kind: Kind) -> f64 {
        let behind = match kind {
            Kind::Memory(Request { route: Route::Constant, .. }) => {
                return self.constants.free - L1_QUEUE;
            }
            Kind::Memory(
                Request { effect: Effect::Load, .. } | Request { route: Route::Shared, .. },
            )
            | Kind::Shuffle => 0.0,
            _ => self.l2.free.max(self.dram.free) - L2_QUEUE,
        };
        behind.max(self.l1.free - L1_QUEUE)
    }

    /// The cycles that L1 or the cache of constant memory has been busy for, whichever are more.
    pub fn l1_busy(&self) -> f64 {
        self.l1.busy.max(self.constants.busy)
    }

    /// The cycles that DRAM, L2 and L1 have been busy for.
    pub fn busy(&self) -> [f64; 3] {
        [self.dram.busy, self.l2.busy, self.l1.busy + self.constants.busy]
    }

    /// Gives the time at which this many shuffles end.
    pub fn shuffle(&mut self, now: f64, count: u16) -> f64 {
        let cycles = f64::from(count) * SHUFFLE_PASS;
        self.l1.serve(now, cycles) + cycles + f64::from(L1_LATENCY)
    }

    /// Gives the time at which the copy engine has moved some lines of the allocation of `line`.
    pub fn bulk(&mut self, now: f64, effect: Effect, line: u64, lines: u32) -> f64 {
        let sectors = lines * (LINE / SECTOR) as u32;
        let effort = match effect {
            Effect::Load => self.due(line, sectors),
            _ => f64::from(sectors) * self.rates.written,
        };
        self.dram.serve(now, effort * self.rates.dram_sector);
        self.through_l2(now, f64::from(sectors) * self.rates.l2_sector)
    }

    /// Gives the time at which a request ends. `warp` tells local memories apart.
    pub fn request(&mut self, now: f64, request: Request, touches: &[Touch], warp: u64) -> f64 {
        let Request { route, effect, rounds, .. } = request;
        let passes = f64::from(request.passes);
        if route == Route::Constant {
            let cycles = passes * CONSTANT_PASS;
            return self.constants.serve(now, cycles) + cycles + f64::from(L1_LATENCY);
        }
        // In each round, a lane of each cell gets through.
        let rounds = f64::from(rounds);
        let passes = if rounds > 0.0 { rounds * (rounds + 3.0) } else { passes };
        let sent = self.l1.serve(now, passes) + passes;
        let near = sent + f64::from(L1_LATENCY) * (3.0 * rounds).max(1.0);
        if route == Route::Cluster {
            return near + CLUSTER_LATENCY;
        }
        let local = route == Route::Local;
        let touches = touches.iter().map(|&touch| match local {
            true => Touch { line: !(warp << 24 | touch.line) - 1, ..touch },
            false => touch,
        });
        match effect {
            Effect::Load => {
                // The sectors of one request travel together.
                let mut delay = None;
                // A line that is missing takes a whole pass of its own, and then one to be written.
                let fill = 2.0 - (passes / touches.len().max(1) as f64).min(1.0);
                touches
                    .map(|touch| self.load(sent, touch, local, fill, &mut delay))
                    .fold(near, f64::max)
            }
            _ if route == Route::Shared => near,
            _ if local => {
                touches.for_each(|touch| self.store_locally(sent, touch));
                near
            }
            Effect::Store => touches.map(|touch| self.store(sent, touch)).fold(near, f64::max),
            Effect::Atomic => {
                let Rates { l2_update, dram_sector, written, .. } = self.rates;
                for Touch { line, sectors, .. } in touches {
                    let due = self.due(line, sectors.count_ones());
                    let written = f64::from(sectors.count_ones()) * written;
                    self.dram.serve(sent, (due + written) * dram_sector);
                }
                self.through_l2(sent, f64::from(request.updates) * l2_update)
            }
        }
    }

    /// Gives the time at which the answer is back.
    fn through_l2(&mut self, now: f64, cycles: f64) -> f64 {
        self.l2.serve(now, cycles) + cycles + L2_LATENCY
    }

    /// L1 writes through. Gives the time at which L2 has acknowledged the sectors of one line.
    fn write(&mut self, now: f64, sectors: u8, partial: bool, effort: f64) -> f64 {
        let Rates { l2_sector, l2_update, dram_sector, .. } = self.rates;
        self.dram.serve(now, effort * dram_sector);
        let first = if partial { l2_update } else { l2_sector };
        self.through_l2(now, first + f64::from(sectors.count_ones() - 1) * l2_sector)
    }

    /// Stores to parts of sectors that were just loaded, as to a struct's fields, cost no update.
    fn store(&mut self, now: f64, touch: Touch) -> f64 {
        let held = || self.sets[self.set_of(touch.line)].iter().find(|way| way.line == touch.line);
        let is_missing = |sector: usize| held().is_none_or(|way| way.arrival[sector].is_infinite());
        let effort = f64::from(touch.sectors.count_ones()) * self.rates.written;
        self.write(now, touch.sectors, sectors_in(touch.partial).any(is_missing), effort)
    }

    fn store_locally(&mut self, now: f64, touch: Touch) {
        let (moved, share) = (Moved::of(touch.sectors), self.rates.local_past_l2);
        self.overflow[1].add(moved, share);
        self.write(now, touch.sectors, touch.partial != 0, moved.effort * share);
        let way = self.way(touch.line);
        sectors_in(touch.sectors & !touch.partial).for_each(|sector| way.arrival[sector] = now);
    }

    fn load(
        &mut self,
        now: f64,
        touch: Touch,
        local: bool,
        fill: f64,
        delay: &mut Option<f64>,
    ) -> f64 {
        let mut arrival = self.way(touch.line).arrival;
        let missing = sectors_in(touch.sectors).filter(|&sector| arrival[sector].is_infinite());
        let missing = missing.fold(0_u8, |all, sector| all | 1 << sector);
        self.loaded += u64::from(touch.sectors.count_ones());
        if missing != 0 {
            self.missed += u64::from(missing.count_ones());
            self.l1.serve(now, fill);
            let cycles = f64::from(missing.count_ones()) * self.rates.l2_sector;
            let mut end = self.through_l2(now, cycles);
            let due = if local {
                let (moved, share) = (Moved::of(halves(missing)), self.rates.local_past_l2);
                self.overflow[0].add(moved, share);
                moved.effort * share
            } else {
                self.due(touch.line, missing.count_ones())
            };
            if due > 0.0 {
                let cycles = due * self.rates.dram_sector;
                let (idle, saturated) = DRAM_DELAY;
                let load = (self.dram.busy / now.max(L2_QUEUE)).min(1.0);
                let mean = idle + (saturated - idle) * load * load;
                let delay = delay.get_or_insert_with(|| {
                    DRAM_LATENCY - mean * libm::log(1.0 - self.random.f64())
                });
                end = end.max(self.dram.serve(now, cycles) + cycles + L2_LATENCY) + *delay;
            }
            sectors_in(missing).for_each(|sector| arrival[sector] = end);
            self.way(touch.line).arrival = arrival;
        }
        sectors_in(touch.sectors).map(|sector| arrival[sector]).fold(0.0, f64::max)
    }

    /// The whole sectors that DRAM must deliver for this many that L2 is asked for.
    fn due(&mut self, line: u64, sectors: u32) -> f64 {
        let allocation = allocation_of(line);
        let Some(owed) = self.owed.get_mut(allocation) else { return 0.0 };
        *owed += f64::from(sectors) * self.rates.fetched[allocation];
        let due = owed.floor();
        *owed -= due;
        due
    }

    fn set_of(&self, line: u64) -> usize {
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        ((hash * self.sets.len() as u64) >> 32) as usize
    }

    /// Finds a line in L1, or makes room for it.
    fn way(&mut self, line: u64) -> &mut Way {
        let index = self.set_of(line);
        let set = &mut self.sets[index];
        set.resize(WAYS, EMPTY);
        let at = set.iter().position(|way| way.line == line).unwrap_or_else(|| {
            let oldest = (0..WAYS).min_by_key(|&way| set[way].used).unwrap_or(0);
            set[oldest] = Way { line, ..EMPTY };
            oldest
        });
        self.uses += 1;
        set[at].used = self.uses;
        &mut set[at]
    }
}

fn sectors_in(mask: u8) -> impl Iterator<Item = usize> {
    lanes_of(mask.into())
}
