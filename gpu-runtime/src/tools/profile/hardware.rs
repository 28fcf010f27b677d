//! The speeds of a card: its published figures, and a few constants that all cards share.
//!
//! The constants are calibrated on an H100. Times are cycles of an SM unless their name says more.

use crate::model::{Properties, WARP};

pub(super) const SECTOR: u64 = 32;
pub(super) const LINE: u64 = 128;

/// What a launch adds to the time of a stream that has work queued, besides that of its blocks.
pub(super) const LAUNCH_SECONDS: f64 = 2.05e-6;
/// The whole card starts one block in this time.
pub(super) const BLOCK_START_SECONDS: f64 = 0.6e-9;
/// From the end of a block to the first instruction of the next in its place.
pub(super) const BLOCK_TURNAROUND: f64 = 270.0;
/// From the start of one warp of a block to that of the next.
pub(super) const WARP_START: f64 = 4.0;
/// How long a warp stays once its last store has left the SM.
pub(super) const DRAIN_LATENCY: f64 = 70.0;

/// What an instruction takes of its scheduler. The excess is for clashes at the register file.
pub(super) const ISSUE: f64 = 1.1;
/// How many instructions one on `f64` is worth to the scheduler, and one with a wide product.
pub(super) const DOUBLE_ISSUE: f64 = 1.65;
pub(super) const WIDE_ISSUE: f64 = 3.5;

pub(super) const FLOAT_LATENCY: u16 = 4;
pub(super) const INTEGER_LATENCY: u16 = 5;
pub(super) const DOUBLE_LATENCY: u16 = 8;
pub(super) const SPECIAL_LATENCY: u16 = 20;
pub(super) const BRANCH_LATENCY: u16 = 20;
/// Of a block, a cluster and the grid. The last is a few trips to L2.
pub(super) const BARRIER_LATENCY: [u16; 3] = [12, 200, 2000];
/// Of another block's shared memory.
pub(super) const CLUSTER_LATENCY: f64 = 200.0;
/// Of shared memory and shuffles.
pub(super) const SHARED_LATENCY: u16 = 24;
/// Of a hit in L1.
pub(super) const L1_LATENCY: u16 = 30;
/// What a shuffle takes of L1.
pub(super) const SHUFFLE_PASS: f64 = 1.0;
/// What an address of constant memory, or a warp's arrival at a barrier, takes of the one unit that
/// serves both.
pub(super) const CONSTANT_PASS: f64 = 2.1;
/// The bytes that the cache of constant memory holds, and what an address takes that it lacks.
pub(super) const CONSTANT_CACHE: usize = 2048;
pub(super) const CONSTANT_MISS: f64 = 13.3;
/// What a sector that arrives from L2 takes of L1.
pub(super) const FILL_PASS: f64 = 0.25;
/// A round of a loop around a compare-and-swap in shared memory: its instructions, its passes if no
/// other lane waits, and its latency.
pub(super) const SWAP_ROUND: (f64, f64, f64) = (6.0, 4.5, 125.0);

/// What a packet takes of an SM's link to L2: a request, or a sector that is stored. The first figure
/// holds while the other SMs are idle, and the second if all send.
pub(super) const OUTBOUND_PACKET: (f64, f64) = (1.0, 2.04);
/// The same for a sector that comes back.
pub(super) const INBOUND_SECTOR: (f64, f64) = (0.45, 1.03);
/// The slices of L2 for each SM: an H100 has 80.
const SLICES_PER_SM: f64 = 80.0 / 132.0;
/// What a slice takes to read, change and write a sector for an atomic, if it alone is busy.
pub(super) const SLICE_UPDATE: f64 = 1.5;
/// The same if all are: for an atomic that gets no answer, and for one that does.
pub(super) const SPREAD_UPDATE: (f64, f64) = (1.75, 2.35);
/// From one sum of floats in a sector to the next.
pub(super) const FLOAT_UPDATE: f64 = 3.5;
/// The neighbouring bytes that one slice serves.
pub(super) const SLICE_STRETCH: u64 = 512;
pub(super) const L2_LATENCY: f64 = 270.0;

/// The least and the most that a miss in L2 adds while DRAM is idle. It depends on the address.
pub(super) const DRAM_LATENCY: (f64, f64) = (270.0, 520.0);
/// The mean wait for a DRAM that is busy half of the time: with reads only, and with as many writes.
pub(super) const DRAM_WAIT: (f64, f64) = (80.0, 270.0);
/// The share of its peak bandwidth that DRAM sustains, in the same two cases.
pub(super) const DRAM_EFFICIENCY: (f64, f64) = (0.955, 0.89);
/// What a run of atomics takes of DRAM, over the loads and the stores of a copy.
pub(super) const DRAM_UPDATE: f64 = 1.3;
/// What half of a line takes of DRAM if the other half is not wanted, over what it takes in a run: to
/// read it, and to write it.
pub(super) const DRAM_SCATTER: (f64, f64) = (1.55, 1.9);

/// One card's speeds. A user's model may leave figures at zero, which count as the least possible.
#[derive(Clone, Copy, Debug)]
pub(super) struct Speeds {
    pub hertz: f64,
    pub schedulers: usize,
    pub peak_bytes_per_second: f64,
    pub slices: f64,
    /// The L2 bytes that hold different data.
    pub l2_bytes: usize,
    /// What one scheduler's units take for a warp instruction.
    pub float32: f64,
    pub float64: f64,
    /// Each of the two units for integers: that of logic, and that of products.
    pub integer: f64,
    pub special: f64,
    /// For 16 × 8 sums over 32 bytes of each factor.
    pub tensor: f64,
    /// The same as a part of a warpgroup's product.
    pub product: f64,
}

impl Speeds {
    pub fn of(card: &Properties) -> Self {
        // A partition with more than a warp of lanes issues several instructions a cycle.
        let schedulers = card.partitions_per_sm.max(card.f32_lanes_per_sm / WARP).clamp(1, 64);
        let cycles = |lanes: usize| (WARP * schedulers) as f64 / lanes.max(1) as f64;
        let float32 = cycles(card.f32_lanes_per_sm);
        // The large chips since the A100 have two halves, and each caches what its own SMs read.
        let halved = card.capability.major >= 8 && card.f64_lanes_per_sm >= WARP;
        let product = match card.capability.major {
            9 | 10 => 4.0,
            _ if halved => 8.0,
            _ => 16.0,
        };
        Self {
            hertz: card.clock_mhz.max(1) as f64 * 1e6,
            schedulers,
            peak_bytes_per_second: card.memory_gb_per_second.max(1e-3) * 1e9,
            slices: card.multiprocessors as f64 * SLICES_PER_SM,
            l2_bytes: if halved { card.l2_cache / 2 } else { card.l2_cache },
            float32,
            float64: cycles(card.f64_lanes_per_sm),
            integer: float32.max(cycles(64)),
            special: cycles(card.f32_lanes_per_sm.min(16)),
            // Only `wgmma` reaches the published rate of these, and `mma` about 60% of it.
            tensor: if matches!(card.capability.major, 9 | 10) { product / 0.6 } else { product },
            product,
        }
    }

    /// What the card's DRAM takes for a sector, at this efficiency.
    pub fn dram_sector(&self, efficiency: f64) -> f64 {
        SECTOR as f64 * self.hertz / (self.peak_bytes_per_second * efficiency)
    }
}

/// The figure that lies this far from the first to the second.
pub(super) fn between((first, second): (f64, f64), share: f64) -> f64 {
    first + (second - first) * share
}

/// The share of some data that L2 still holds once it has seen this many times its size.
pub(super) fn survival(traffic: f64) -> f64 {
    const ALL_UNTIL: f64 = 0.62;
    const NONE_FROM: f64 = 0.82;
    ((NONE_FROM - traffic) / (NONE_FROM - ALL_UNTIL)).clamp(0.0, 1.0)
}

/// The bytes of an SM that serve as shared memory if its blocks need `wanted`. The rest is L1.
pub(super) fn shared_carveout(card: &Properties, wanted: usize) -> usize {
    let steps: &[usize] = match (card.capability.major, card.capability.minor) {
        (7, 5) => &[32],
        (7, _) => &[0, 8, 16, 32, 64],
        (8.., _) => &[0, 8, 16, 32, 64, 100, 132, 164, 196],
        _ => &[],
    };
    let step = steps.iter().map(|kib| kib << 10).find(|&bytes| bytes >= wanted);
    step.unwrap_or(usize::MAX).min(card.shared_per_sm)
}
