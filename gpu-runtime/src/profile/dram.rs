//! What reaches DRAM: the blocks' visits to lines, replayed through a model of L2.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::hardware::{LINE, SECTOR};
use super::observe::sample::Patch;
use super::observe::{Footprint, Visit, allocation_of};

/// Sectors, for the whole grid.
#[derive(Debug)]
pub(super) struct Dram {
    /// For each allocation.
    pub reads: Vec<Reads>,
    pub written: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reads {
    /// What blocks ask of L2, if each one's L1 spares it repeats.
    pub asked: f64,
    /// What L2 fetches.
    pub fetched: f64,
}

/// A fully associative cache that evicts the line that has gone unused for longest.
#[derive(Default)]
struct Cache {
    capacity: usize,
    lines: FxHashMap<u64, Held>,
    /// Each use in order, as a line and a time. Only a line's last use counts.
    uses: VecDeque<(u64, usize)>,
    time: usize,
}

#[derive(Clone, Copy, Default)]
struct Held {
    valid: u8,
    dirty: u8,
    used: usize,
}

impl Cache {
    /// Gives the sectors that the visit fetched, and those that it made dirty.
    fn visit(&mut self, visit: &Visit) -> (u32, u32) {
        self.time += 1;
        let held = self.lines.entry(visit.line).or_default();
        // DRAM delivers 64 bytes at a time.
        let missing = visit.read & !held.valid;
        let fetched = (missing | (missing & 0b0101) << 1 | (missing & 0b1010) >> 1) & !held.valid;
        let dirtied = visit.written & !held.dirty;
        let (valid, dirty) = (held.valid | fetched | visit.written, held.dirty | dirtied);
        *held = Held { valid, dirty, used: self.time };
        self.uses.push_back((visit.line, self.time));
        while self.lines.len() > self.capacity
            && let Some((line, used)) = self.uses.pop_front()
        {
            if self.lines.get(&line).is_some_and(|held| held.used == used) {
                self.lines.remove(&line);
            }
        }
        (fetched.count_ones(), dirtied.count_ones())
    }
}

/// `sizes` has the bytes of each allocation, and `wave` is how many blocks run side by side.
/// If only `patches` ran, each has the cache to itself.
pub(super) fn replay(
    footprint: Footprint,
    patches: &[Patch],
    sizes: &[usize],
    l2_bytes: usize,
    wave: usize,
) -> Dram {
    let Footprint { level, mut visits } = footprint;
    let mut places = FxHashMap::default();
    for (index, patch) in patches.iter().enumerate() {
        let weight = |alike: f64| alike / patches.len() as f64;
        places.extend(patch.blocks.iter().map(|&(block, alike)| (block, (index, weight(alike)))));
    }
    let place = |visit: &Visit| places.get(&visit.block).copied().unwrap_or((0, 1.0));
    match patches {
        [] => visits.sort_by_key(|visit| (visit.block / wave, visit.epoch, visit.block)),
        _ => visits.sort_by_key(|visit| (place(visit).0, visit.epoch, visit.block)),
    }

    let (mut reads, mut written) = (vec![Reads::default(); sizes.len()], vec![0.0; sizes.len()]);
    let capacity = (l2_bytes / LINE as usize).checked_shr(level).unwrap_or(0);
    for patch in visits.chunk_by(|a, b| place(a).0 == place(b).0) {
        let mut cache = Cache { capacity, ..Cache::default() };
        cache.lines.reserve(patch.len().min(capacity));
        let share = f64::from(level).exp2();
        for visit in patch {
            let (fetched, dirtied) = cache.visit(visit);
            let weight = place(visit).1 * share;
            let allocation = allocation_of(visit.line);
            reads[allocation].asked += f64::from(visit.read.count_ones()) * weight;
            reads[allocation].fetched += f64::from(fetched) * weight;
            written[allocation] += f64::from(dirtied) * weight;
        }
    }
    if !patches.is_empty() {
        // Patches cannot see that distant blocks share a table, which stays in L2 if it fits.
        for (allocation, &size) in sizes.iter().enumerate().filter(|it| *it.1 <= l2_bytes) {
            let most = size.next_multiple_of(2 * SECTOR as usize) as f64 / SECTOR as f64;
            reads[allocation].fetched = reads[allocation].fetched.min(most);
            written[allocation] = written[allocation].min(most);
        }
    }

    // At the end, dirty sectors still hold their share of the cache.
    let (fetched, written): (f64, f64) =
        (reads.iter().map(|it| it.fetched).sum(), written.iter().sum());
    let kept = (l2_bytes as f64 / SECTOR as f64 / (fetched + written).max(1.0)).min(1.0);
    Dram { reads, written: written * (1.0 - kept) }
}

impl Dram {
    pub fn fetched(&self) -> f64 {
        self.reads.iter().map(|reads| reads.fetched).sum()
    }
}
