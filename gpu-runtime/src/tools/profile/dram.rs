//! What reaches DRAM: the blocks' visits to lines, replayed through a model of L2.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::hardware::{DRAM_SCATTER, LINE, SECTOR};
use super::observe::sample::Patch;
use super::observe::{Footprint, Visit, allocation_of};

/// Blocks that fetch less than this share of what they ask for have the rest from their neighbours.
const MOSTLY_OWN: f64 = 0.9;

/// For the whole grid.
#[derive(Debug)]
pub(super) struct Dram {
    /// For each allocation.
    pub reads: Vec<Reads>,
    /// What is made dirty, of each allocation.
    pub dirtied: Vec<Moved>,
    /// The bytes of each that are touched at all.
    pub touched: Vec<f64>,
    /// The bytes from the first to the last that are touched. Unlike `touched`, it is not scaled up
    /// from a sample of blocks, so it holds for a part that they all share.
    pub spanned: Vec<f64>,
    l2_bytes: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reads {
    /// The sectors that blocks ask of L2, if each one's L1 spares it repeats.
    pub asked: f64,
    /// What L2 fetches.
    pub fetched: Moved,
}

/// Traffic to or from DRAM.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moved {
    pub sectors: f64,
    /// How many sectors of a long run would take as much time.
    pub effort: f64,
}

impl Moved {
    /// A read of these sectors of one line.
    pub fn read(sectors: u8) -> Self {
        Self::of(sectors, DRAM_SCATTER.0)
    }

    pub fn written(sectors: u8) -> Self {
        Self::of(sectors, DRAM_SCATTER.1)
    }

    fn of(sectors: u8, scatter: f64) -> Self {
        let moved = halves(sectors).count_ones();
        let effort = f64::from(moved) * if moved == 2 { scatter } else { 1.0 };
        Self { sectors: sectors.count_ones().into(), effort }
    }

    /// What more sectors of a line add to those that it has. They may make a run of those.
    fn joining(of: fn(u8) -> Self, old: u8, new: u8) -> Self {
        let effort = of(old | new).effort - of(old).effort;
        Self { sectors: (new & !old).count_ones().into(), effort }
    }

    pub fn add(&mut self, more: Self, times: f64) {
        self.sectors += more.sectors * times;
        self.effort += more.effort * times;
    }

    fn total(all: impl Iterator<Item = Self>, times: f64) -> Self {
        let mut total = Self::default();
        all.for_each(|moved| total.add(moved, times));
        total
    }

    /// Sectors beyond those of a whole allocation move for a second time, and L2 spares a share of
    /// them. If it spares all, the allocation moves once and in a run.
    fn less_repeats(self, sectors: f64, spared: f64) -> Self {
        if self.sectors <= sectors {
            return self;
        }
        let mut left = Self::total([self].into_iter(), 1.0 - spared);
        left.add(Self { sectors, effort: sectors }, spared);
        left
    }
}

/// DRAM moves 64 bytes at a time, so these sectors come with their partners.
pub(super) fn halves(sectors: u8) -> u8 {
    sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1
}

/// A fully associative cache that evicts the line that has gone unused for longest.
#[derive(Default)]
struct Cache {
    capacity: usize,
    lines: FxHashMap<u64, Held>,
    /// Each use in order, as a line and a time. Only a line's last use counts.
    uses: VecDeque<(u64, usize)>,
    time: usize,
    /// How many lines have come in.
    arrivals: usize,
    /// How many may come in before a block finds its own line gone. For a patch that is fewer than the
    /// capacity, since the blocks that run beside it bring in as many.
    patience: usize,
}

#[derive(Clone, Copy, Default)]
struct Held {
    valid: u8,
    dirty: u8,
    /// The time of its last use, the block that made that, and the arrivals by then.
    used: usize,
    block: usize,
    arrivals: usize,
}

impl Cache {
    /// Gives what the visit fetched, and what it made dirty.
    fn visit(&mut self, visit: &Visit) -> [Moved; 2] {
        self.time += 1;
        let held = self.lines.entry(visit.line).or_default();
        if held.block == visit.block && self.arrivals - held.arrivals > self.patience {
            *held = Held::default();
        }
        self.arrivals += usize::from(held.valid == 0);
        let fetched = halves(visit.read & !held.valid) & !held.valid;
        let mut dirtied = Moved::joining(Moved::written, held.dirty, visit.written);
        // The rest of a sector must be read before it can be written back.
        dirtied.effort += Moved::read(visit.patched & !held.valid).effort;
        let moved = [Moved::joining(Moved::read, held.valid, fetched), dirtied];
        let (valid, dirty) = (held.valid | fetched | visit.written, held.dirty | visit.written);
        *held = Held { valid, dirty, used: self.time, block: visit.block, arrivals: self.arrivals };
        self.uses.push_back((visit.line, self.time));
        while self.lines.len() > self.capacity
            && let Some((line, used)) = self.uses.pop_front()
        {
            if self.lines.get(&line).is_some_and(|held| held.used == used) {
                self.lines.remove(&line);
            }
        }
        moved
    }
}

/// `sizes` has the bytes of each allocation, and `wave` is how many blocks run side by side.
/// If only `patches` ran, each has a cache of its own.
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

    let (mut reads, mut written) =
        (vec![Reads::default(); sizes.len()], vec![Moved::default(); sizes.len()]);
    let capacity = (l2_bytes / LINE as usize).checked_shr(level).unwrap_or(0);
    let patience = patches.first().map_or(usize::MAX, |Patch { blocks }| {
        let grid: f64 = blocks.iter().map(|block| block.1).sum();
        capacity * blocks.len() / wave.min(grid as usize).max(1)
    });
    for patch in visits.chunk_by(|a, b| place(a).0 == place(b).0) {
        let mut cache = Cache { capacity, patience, ..Cache::default() };
        cache.lines.reserve(patch.len().min(capacity));
        let share = f64::from(level).exp2();
        for visit in patch {
            let [fetched, dirtied] = cache.visit(visit);
            let weight = place(visit).1 * share;
            let allocation = allocation_of(visit.line);
            reads[allocation].asked += f64::from(visit.read.count_ones()) * weight;
            reads[allocation].fetched.add(fetched, weight);
            written[allocation].add(dirtied, weight);
        }
    }
    if !patches.is_empty() {
        // Patches cannot see that distant blocks share a table, which stays in L2 as far as it fits.
        // Nor do they hold all the neighbours that have fetched a part of a block's halo.
        for ((reads, written), &size) in reads.iter_mut().zip(&mut written).zip(sizes) {
            let all = size.next_multiple_of(2 * SECTOR as usize) as f64 / SECTOR as f64;
            let fitting = (l2_bytes as f64 / size.max(1) as f64).min(1.0);
            let has_halos = reads.fetched.sectors < MOSTLY_OWN * reads.asked;
            reads.fetched = reads.fetched.less_repeats(all, if has_halos { 1.0 } else { fitting });
            *written = written.less_repeats(all, fitting);
        }
    }

    let touched = (0..sizes.len()).map(|allocation| {
        let sectors = reads[allocation].fetched.sectors.max(written[allocation].sectors);
        (sectors * SECTOR as f64).min(sizes[allocation] as f64)
    });
    let spanned = spans(&visits, sizes.len(), level);
    Dram { touched: touched.collect(), spanned, reads, dirtied: written, l2_bytes }
}

fn spans(visits: &[Visit], allocations: usize, level: u32) -> Vec<f64> {
    let mut ends = vec![(u64::MAX, 0); allocations];
    for visit in visits {
        let (start, sectors) = (visit.line * LINE, visit.read | visit.written);
        let (low, high) = &mut ends[allocation_of(visit.line)];
        *low = (*low).min(start + u64::from(sectors.trailing_zeros()) * SECTOR);
        *high = (*high).max(start + u64::from(u8::BITS - sectors.leading_zeros()) * SECTOR);
    }
    // At each end, this many lines are missing from the record on average.
    let missing = f64::from(level).exp2() - 1.0;
    let span =
        |(low, high): (u64, u64)| high.saturating_sub(low) as f64 + 2.0 * missing * LINE as f64;
    ends.into_iter().map(span).collect()
}

impl Dram {
    pub fn fetched(&self) -> Moved {
        Moved::total(self.reads.iter().map(|reads| reads.fetched), 1.0)
    }

    /// What reaches DRAM before the end of a launch that starts with an empty L2.
    pub fn written(&self) -> Moved {
        let dirtied = Moved::total(self.dirtied.iter().copied(), 1.0);
        // At the end, dirty sectors still hold their share of the cache.
        let all = (self.fetched().sectors + dirtied.sectors).max(1.0);
        let kept = (self.l2_bytes as f64 / SECTOR as f64 / all).min(1.0);
        Moved::total([dirtied].into_iter(), 1.0 - kept)
    }

    /// The [effort](Moved::effort) of each allocation's reads, and of all writes, if L2 holds these
    /// shares of the allocations at the start. As much is dirty then as at the end.
    pub fn efforts(&self, held: &[f64]) -> (Vec<f64>, f64) {
        let reads = self.reads.iter().zip(held).map(|it| it.0.fetched.effort * (1.0 - it.1));
        let writes = self.dirtied.iter().zip(held).map(|it| it.0.effort * (1.0 - it.1));
        (reads.collect(), writes.sum())
    }
}
