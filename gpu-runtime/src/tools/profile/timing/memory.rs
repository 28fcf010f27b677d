//! The memory system as one SM sees it: its own L1, its links to L2, and its share of DRAM.

use rustc_hash::FxHashMap;

use super::channel::Channel;
use super::l1::Lines;
use super::schedule::{Kind, Request};
use super::unit::Unit;
use crate::backend::interpreter::lanes_of;
use crate::tools::profile::dram::{Moved, halves};
use crate::tools::profile::hardware::{
    CLUSTER_LATENCY, CONSTANT_CACHE, CONSTANT_MISS, CONSTANT_PASS, DRAIN_LATENCY, DRAM_UPDATE,
    FILL_PASS, L1_LATENCY, L2_LATENCY, LINE, SECTOR, SHARED_LATENCY, SHUFFLE_PASS, SPREAD_UPDATE,
    SWAP_ROUND,
};
use crate::tools::profile::observe::{Effect, Route, Touch, allocation_of};

/// How much work may be queued for L1, and for what lies behind it, before warps are held back.
const L1_QUEUE: f64 = 128.0;
const L2_QUEUE: f64 = 1000.0;

/// The packets that a store of one whole sector is worth, since L2 takes it no faster.
const LEAST_PACKETS: f64 = 1.7;

/// A request goes to DRAM once this share of its sectors is due from there. The others hit in L2.
const MOSTLY_MISSED: f64 = 0.9;

/// L1 gathers stores that follow each other to the same lines, as those to a struct's fields do. It has
/// room for about this many lines.
const MERGED_LINES: usize = 7;
/// What is left of the packets of such a store: if its line was loaded before, and if not.
const MERGED: (f64, f64) = (0.1, 0.3);

/// What this SM's share of the card takes for each sector, and how many reach DRAM.
#[derive(Clone, Debug)]
pub(super) struct Rates {
    pub outbound_packet: f64,
    pub inbound_sector: f64,
    /// Those of L2 that are its share.
    pub slices: f64,
    /// For each allocation, the [effort](Moved::effort) of DRAM for each sector that L2 is asked for.
    pub fetched: Vec<f64>,
    /// The same for each sector that is stored.
    pub written: f64,
    /// The share of the card's local memory that L2 cannot keep.
    pub local_past_l2: f64,
}

/// When a request has its result, and when its warp may end.
#[derive(Clone, Copy)]
pub(super) struct Served {
    pub result: f64,
    pub drained: f64,
}

impl Served {
    pub fn at(result: f64) -> Self {
        Self { result, drained: 0.0 }
    }
}

pub(super) struct Memory {
    rates: Rates,
    lines: Lines,
    constant_lines: Lines,
    /// For each allocation, the part of a sector that is due from DRAM.
    owed: Vec<f64>,
    l1: Unit,
    constants: Unit,
    outbound: Unit,
    inbound: Unit,
    dram: Channel,
    /// Sectors that were loaded, and those of them that L1 lacked.
    pub loaded: u64,
    pub missed: u64,
    /// What DRAM delivers of local memory, and what it takes in.
    pub overflow: [Moved; 2],
    /// For each sector that atomics add floats to, how often they do.
    pub float_sums: FxHashMap<u64, f64>,
}

impl Memory {
    pub fn new(rates: Rates, l1_bytes: usize, dram: Channel) -> Self {
        Self {
            lines: Lines::new(l1_bytes),
            constant_lines: Lines::new(CONSTANT_CACHE),
            owed: vec![0.5; rates.fetched.len()],
            rates,
            l1: Unit::default(),
            constants: Unit::default(),
            outbound: Unit::default(),
            inbound: Unit::default(),
            dram,
            loaded: 0,
            missed: 0,
            overflow: Default::default(),
            float_sums: FxHashMap::default(),
        }
    }

    /// When there is room for another request.
    pub fn admits(&self, kind: Kind) -> f64 {
        let behind = match kind {
            Kind::Memory(Request { route: Route::Constant, .. }) => {
                return self.constants.free() - L1_QUEUE;
            }
            Kind::Memory(
                Request { effect: Effect::Load, .. } | Request { route: Route::Shared, .. },
            )
            | Kind::Shuffle => 0.0,
            _ => self.outbound.free().max(self.dram.queue.free()) - L2_QUEUE,
        };
        behind.max(self.l1.free() - L1_QUEUE)
    }

    /// The cycles that L1 or the cache of constant memory has been busy for, whichever are more.
    pub fn l1_busy(&self) -> f64 {
        self.l1.busy.max(self.constants.busy)
    }

    /// The same for the two links to L2.
    pub fn l2_busy(&self) -> f64 {
        self.outbound.busy.max(self.inbound.busy)
    }

    /// The cycles that DRAM, L2 and L1 have worked for.
    pub fn work(&self) -> [f64; 3] {
        let l2 = self.outbound.busy + self.inbound.busy;
        [self.dram.queue.busy, l2, self.l1.busy + self.constants.busy]
    }

    /// Gives the time at which this many shuffles end.
    pub fn shuffle(&mut self, now: f64, count: u16) -> f64 {
        self.l1.finish(now, f64::from(count) * SHUFFLE_PASS) + f64::from(SHARED_LATENCY)
    }

    /// An access that no lane takes part in still goes through L1.
    pub fn pass_idly(&mut self, now: f64) {
        self.l1.serve(now, 1.0);
    }

    /// Gives the time at which a barrier has counted a warp.
    pub fn arrive(&mut self, now: f64) -> f64 {
        self.constants.finish(now, CONSTANT_PASS)
    }

    /// For the copy engine, which moves some lines of the allocation of `line`.
    pub fn bulk(&mut self, now: f64, effect: Effect, line: u64, lines: u32) -> Served {
        let sectors = f64::from(lines) * (LINE / SECTOR) as f64;
        let (effort, sent) = match effect {
            Effect::Load => {
                let arrived = self.inbound.finish(now, sectors * self.rates.inbound_sector);
                (self.due(line, sectors), arrived)
            }
            _ => (sectors * self.rates.written, self.send(now, sectors)),
        };
        self.dram.transfer(now, effort);
        Served { result: sent + L2_LATENCY, drained: sent + L2_LATENCY }
    }

    /// `warp` tells local memories apart.
    pub fn request(&mut self, now: f64, request: Request, touches: &[Touch], warp: u64) -> Served {
        let Request { route, effect, .. } = request;
        let passes = f64::from(request.passes);
        match route {
            Route::Constant => {
                let misses: f64 = touches.iter().map(|&touch| self.constant_misses(touch)).sum();
                let cycles = passes * CONSTANT_PASS + misses * (CONSTANT_MISS - CONSTANT_PASS);
                let served = self.constants.finish(now, cycles);
                return Served::at(served + f64::from(SHARED_LATENCY));
            }
            // In each round, a lane of each bank gets through, and the others try again.
            Route::Shared if request.rounds > 0 => {
                let (rounds, (_, each, latency)) = (f64::from(request.rounds), SWAP_ROUND);
                let served = self.l1.finish(now, rounds * (each + rounds / 4.0));
                return Served::at(served.max(now + rounds * latency));
            }
            Route::Shared => {
                return Served::at(self.l1.finish(now, passes) + f64::from(SHARED_LATENCY));
            }
            Route::Cluster => return Served::at(self.l1.finish(now, passes) + CLUSTER_LATENCY),
            Route::Global | Route::Texture | Route::Local => {}
        }
        let now = self.l1.finish(now, passes);
        let (near, local) = (now + f64::from(L1_LATENCY), route == Route::Local);
        let own = touches.iter().map(|&touch| match local {
            true => Touch { line: !(warp << 24 | touch.line) - 1, ..touch },
            false => touch,
        });
        match effect {
            Effect::Load => {
                // Neighbouring lines come from the same place in DRAM.
                let mut latency = None;
                Served::at(
                    own.map(|it| self.load(now, it, local, &mut latency)).fold(near, f64::max),
                )
            }
            _ if local => {
                own.for_each(|touch| self.store_locally(now, touch));
                Served::at(near)
            }
            Effect::Store => {
                for touch in own {
                    let kept = match request.merges {
                        false => 1.0,
                        true if self.lines.holds(touch.line) && touches.len() <= MERGED_LINES => {
                            MERGED.0
                        }
                        true if touches.len() <= MERGED_LINES => MERGED.1,
                        true => (touches.len() as f64 / (2 * MERGED_LINES) as f64).min(1.0),
                    };
                    self.dram.transfer(now, f64::from(count(touch)) * self.rates.written);
                    self.send(now, packets(touch) * kept);
                }
                Served { result: near, drained: self.outbound.free() + DRAIN_LATENCY }
            }
            Effect::Atomic => self.update(now, request, touches),
        }
    }

    /// The cache of constant memory fetches half of a line at a time.
    fn constant_misses(&mut self, touch: Touch) -> f64 {
        let arrivals = self.constant_lines.arrivals(touch.line);
        let is_missing = |&sector: &usize| std::mem::take(&mut arrivals[sector]).is_infinite();
        sectors_in(halves(touch.sectors)).filter(is_missing).count() as f64 / 2.0
    }

    /// Gives the time at which some packets have left for L2.
    fn send(&mut self, now: f64, packets: f64) -> f64 {
        self.outbound.finish(now, packets * self.rates.outbound_packet)
    }

    fn update(&mut self, now: f64, request: Request, touches: &[Touch]) -> Served {
        let (updates, mut fetched) = (f64::from(request.updates), 0.0);
        let sectors: f64 = touches.iter().map(|&touch| f64::from(count(touch))).sum();
        for &touch in touches {
            fetched += self.due(touch.line, count(touch).into());
            for sector in sectors_in(touch.sectors).filter(|_| request.is_float) {
                *self.float_sums.entry(touch.line * 4 + sector as u64).or_default() +=
                    updates / sectors;
            }
        }
        let excess = if sectors > touches.len() as f64 { DRAM_UPDATE } else { 1.0 };
        let stored = self.dram.transfer(now, (fetched + sectors * self.rates.written) * excess);
        let each = if request.is_answered { SPREAD_UPDATE.1 } else { SPREAD_UPDATE.0 };
        let cycles = updates * (each / self.rates.slices).max(self.rates.outbound_packet);
        let sent = self.outbound.finish(now, cycles);
        let answered = if fetched > 0.0 { sent.max(stored) + self.dram.latency() } else { sent };
        Served { result: answered + L2_LATENCY, drained: sent + DRAIN_LATENCY }
    }

    /// L1 writes through.
    fn store_locally(&mut self, now: f64, touch: Touch) {
        let (moved, share) = (Moved::written(touch.sectors), self.rates.local_past_l2);
        self.overflow[1].add(moved, share);
        self.dram.transfer(now, moved.effort * share);
        self.send(now, packets(touch));
        let arrivals = self.lines.arrivals(touch.line);
        sectors_in(touch.sectors & !touch.partial).for_each(|sector| arrivals[sector] = now);
    }

    /// A load that finds a sector on its way hits, and still waits for it.
    fn load(
        &mut self,
        now: f64,
        touch: Touch,
        local: bool,
        latency: &mut Option<(u64, f64)>,
    ) -> f64 {
        let mut arrivals = *self.lines.arrivals(touch.line);
        let missing = sectors_in(touch.sectors).filter(|&sector| arrivals[sector].is_infinite());
        let missing = missing.fold(0_u8, |all, sector| all | 1 << sector);
        self.loaded += u64::from(count(touch));
        if missing != 0 {
            let sectors = f64::from(missing.count_ones());
            self.missed += u64::from(missing.count_ones());
            self.l1.serve(now, sectors * FILL_PASS);
            let asked = self.send(now, 1.0);
            let mut end = self.inbound.finish(asked, sectors * self.rates.inbound_sector);
            let due = if local {
                let (moved, share) = (Moved::read(halves(missing)), self.rates.local_past_l2);
                self.overflow[0].add(moved, share);
                moved.effort * share
            } else {
                self.due(touch.line, sectors)
            };
            if due > 0.0 {
                let fetched = self.dram.transfer(now, due);
                let place = touch.line / 4;
                let own = latency
                    .filter(|it| it.0 == place)
                    .map_or_else(|| self.dram.latency(), |it| it.1);
                *latency = Some((place, own));
                end = end.max(fetched + own);
            }
            sectors_in(missing).for_each(|sector| arrivals[sector] = end + L2_LATENCY);
            *self.lines.arrivals(touch.line) = arrivals;
        }
        sectors_in(touch.sectors).map(|sector| arrivals[sector]).fold(0.0, f64::max)
    }

    /// The effort of DRAM for this many sectors that L2 is asked for. It comes in whole requests.
    fn due(&mut self, line: u64, sectors: f64) -> f64 {
        let allocation = allocation_of(line);
        let Some(owed) = self.owed.get_mut(allocation) else { return 0.0 };
        *owed += sectors * self.rates.fetched[allocation];
        if *owed < sectors * MOSTLY_MISSED { 0.0 } else { std::mem::take(owed) }
    }
}

/// What a store to one line sends: its sectors, and a mask unless it fills them.
fn packets(touch: Touch) -> f64 {
    f64::from(count(touch) + u32::from(touch.partial != 0)).max(LEAST_PACKETS)
}

fn count(touch: Touch) -> u32 {
    touch.sectors.count_ones()
}

fn sectors_in(mask: u8) -> impl Iterator<Item = usize> {
    lanes_of(mask.into())
}
