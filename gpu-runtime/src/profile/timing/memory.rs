//! The memory system as one SM sees it: its own L1, and its share of L2 and of DRAM.

use fastrand::Rng;

use super::schedule::{Kind, Op};
use crate::profile::hardware::{CLUSTER_LATENCY, DRAM_LATENCY, L1_LATENCY, L2_LATENCY, LINE};
use crate::profile::observe::{Effect, Route, Touch, allocation_of};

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
}

/// What this SM's share of the card takes for each sector, and how many reach DRAM.
#[derive(Clone, Debug)]
pub(super) struct Rates {
    pub l2_sector: f64,
    pub l2_update: f64,
    pub dram_sector: f64,
    /// For each allocation, the sectors that L2 fetches for each one that it is asked for.
    pub fetched: Vec<f64>,
    /// The sectors that L2 writes back for each one that is stored.
    pub written: f64,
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
    pub l1: Unit,
    pub l2: Unit,
    pub dram: Unit,
    /// Sectors that were loaded, and those of them that L1 lacked.
    pub loaded: u64,
    pub missed: u64,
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
            l2: Unit::default(),
            dram: Unit::default(),
            loaded: 0,
            missed: 0,
        }
    }

    /// When there is room for another request.
    pub fn admits(&self, op: &Op) -> f64 {
        let behind = match op.kind {
            Kind::Memory(Route::Global, Effect::Store | Effect::Atomic) => {
                self.l2.free.max(self.dram.free) - L2_QUEUE
            }
            _ => 0.0,
        };
        behind.max(self.l1.free - L1_QUEUE)
    }

    /// Gives the time at which a request ends. `warp` tells local memories apart.
    pub fn request(&mut self, now: f64, op: &Op, touches: &[Touch], warp: u64) -> f64 {
        let passes = f64::from(op.passes);
        let sent = self.l1.serve(now, passes) + passes;
        let near = sent + f64::from(L1_LATENCY);
        let Kind::Memory(route, effect) = op.kind else { return near };
        if route == Route::Cluster {
            return near + CLUSTER_LATENCY;
        }
        let local = route == Route::Local;
        let line = |touch: &Touch| if local { !(warp << 24 | touch.line) - 1 } else { touch.line };
        let mut end = near;
        match effect {
            Effect::Load => {
                // The sectors of one request travel together.
                let mut delay = None;
                for touch in touches {
                    let touch = Touch { line: line(touch), ..*touch };
                    end = end.max(self.load(sent, touch, local, &mut delay));
                }
            }
            _ if local => touches.iter().for_each(|it| self.way(line(it)).arrival = [sent; 4]),
            _ if route == Route::Shared => {}
            _ => {
                let sectors: u32 = touches.iter().map(|touch| touch.sectors.count_ones()).sum();
                let (sectors, updates) = (f64::from(sectors), f64::from(op.updates));
                let Rates { l2_sector, l2_update, dram_sector, written, .. } = self.rates;
                let cycles = updates * l2_update + (sectors - updates).max(0.0) * l2_sector;
                end = self.l2.serve(sent, cycles) + cycles + L2_LATENCY;
                self.dram.serve(sent, sectors * written * dram_sector);
                if effect == Effect::Atomic {
                    for touch in touches {
                        let due = self.due(touch.line, touch.sectors.count_ones());
                        self.dram.serve(sent, due * dram_sector);
                    }
                }
            }
        }
        end
    }

    fn load(&mut self, now: f64, touch: Touch, local: bool, delay: &mut Option<f64>) -> f64 {
        let wanted = || (0..4).filter(move |sector| touch.sectors >> sector & 1 == 1);
        let mut arrival = self.way(touch.line).arrival;
        let missing = wanted().filter(|&sector| arrival[sector].is_infinite()).count() as u32;
        self.loaded += u64::from(touch.sectors.count_ones());
        if missing > 0 {
            self.missed += u64::from(missing);
            // Writing them into L1 takes a pass too.
            self.l1.serve(now, 1.0);
            let cycles = f64::from(missing) * self.rates.l2_sector;
            let mut end = self.l2.serve(now, cycles) + cycles + L2_LATENCY;
            let due = if local { 0.0 } else { self.due(touch.line, missing) };
            if due > 0.0 {
                let (least, mean) = DRAM_LATENCY;
                let delay =
                    delay.get_or_insert_with(|| least - mean * libm::log(1.0 - self.random.f64()));
                let cycles = due * self.rates.dram_sector;
                end = end.max(self.dram.serve(now, cycles) + cycles + L2_LATENCY) + *delay;
            }
            for sector in wanted() {
                if arrival[sector].is_infinite() {
                    arrival[sector] = end;
                }
            }
            self.way(touch.line).arrival = arrival;
        }
        wanted().map(|sector| arrival[sector]).fold(0.0, f64::max)
    }

    /// The whole sectors that DRAM must deliver for this many that L2 is asked for.
    fn due(&mut self, line: u64, sectors: u32) -> f64 {
        let allocation = allocation_of(line);
        let owed = &mut self.owed[allocation];
        *owed += f64::from(sectors) * self.rates.fetched[allocation];
        let due = owed.floor();
        *owed -= due;
        due
    }

    /// Finds a line in L1, or makes room for it.
    fn way(&mut self, line: u64) -> &mut Way {
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let index = ((hash * self.sets.len() as u64) >> 32) as usize;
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
