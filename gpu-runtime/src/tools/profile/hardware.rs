//! The speeds of a card: its published figures, and a few constants that all cards share.
//!
//! The constants are calibrated on an H100. Times are cycles of an SM unless their name says more.

use crate::model::{Properties, WARP};

pub(super) const SECTOR: u64 = 32;
pub(super) const LINE: u64 = 128;

/// From queuing an empty kernel to its end.
pub(super) const LAUNCH_SECONDS: f64 = 3.2e-6;
/// The whole card starts one block in this time.
pub(super) const BLOCK_START_SECONDS: f64 = 0.6e-9;
/// From the end of a block to the first instruction of the next in its place.
pub(super) const BLOCK_TURNAROUND: f64 = 300.0;

/// What an instruction takes of its scheduler. The excess is for clashes at the register file.
pub(super) const ISSUE: f64 = 1.1;

pub(super) const ARITHMETIC_LATENCY: u16 = 5;
pub(super) const DOUBLE_LATENCY: u16 = 10;
pub(super) const SPECIAL_LATENCY: u16 = 20;
pub(super) const BRANCH_LATENCY: u16 = 16;
/// Of a block, a cluster and the grid. The last is a few trips to L2.
pub(super) const BARRIER_LATENCY: [u16; 3] = [30, 200, 2000];
/// Of another block's shared memory.
pub(super) const CLUSTER_LATENCY: f64 = 200.0;
/// Of shared memory, shuffles and hits in L1.
pub(super) const L1_LATENCY: u16 = 30;
/// The lines that L1 looks up in one pass, for a scattered load.
pub(super) const LINES_AT_ONCE: u8 = 4;
/// What a shuffle takes of L1, and an address of the cache of constant memory.
pub(super) const SHUFFLE_PASS: f64 = 1.0;
pub(super) const CONSTANT_PASS: f64 = 2.0;
pub(super) const L2_LATENCY: f64 = 270.0;
/// What a miss in L2 adds at least.
pub(super) const DRAM_LATENCY: f64 = 230.0;
/// The mean of what it adds at random: if DRAM is idle, and if it is never so.
pub(super) const DRAM_DELAY: (f64, f64) = (70.0, 270.0);

/// The share of its peak bandwidth that DRAM sustains.
pub(super) const DRAM_EFFICIENCY: f64 = 0.91;
/// What half of a line takes of DRAM if the other half is not wanted, over what it takes in a run.
pub(super) const DRAM_SCATTER: f64 = 1.4;
/// The slices of L2 for each SM: an H100 has 80.
const SLICES_PER_SM: f64 = 80.0 / 132.0;
/// What a slice takes to read or write a sector.
pub(super) const SLICE_SECTOR: f64 = 0.8;
/// What it takes to read, change and write one: for an atomic, or the first in a line of which
/// a store leaves some bytes out.
pub(super) const SLICE_UPDATE: f64 = 2.9;
/// The neighbouring bytes that one slice serves.
pub(super) const SLICE_STRETCH: u64 = 256;
/// What an SM's own link to L2 takes for a sector.
pub(super) const LINK_SECTOR: f64 = 0.5;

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

    /// What the card's DRAM takes for a sector.
    pub fn dram_sector(&self) -> f64 {
        SECTOR as f64 * self.hertz / (self.peak_bytes_per_second * DRAM_EFFICIENCY)
    }
}

/// The share of some data that L2 still holds once it has seen this many times its size.
pub(super) fn survival(traffic: f64) -> f64 {
    const ALL_UNTIL: f64 = 0.65;
    const NONE_FROM: f64 = 1.1;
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
