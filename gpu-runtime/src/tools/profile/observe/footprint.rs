//! Which lines each block read and wrote, for the model of L2.
//!
//! A cache behaves much the same for a fixed random share of its lines. So once the record grows
//! too long, it keeps only the lines whose hash starts with some number of zeros: its level. The
//! final level is the lowest at which the whole record fits, in whatever order blocks ran.

use rustc_hash::FxHashMap;

use super::sectors::Touch;

const MOST_VISITS: usize = 1 << 18;

/// A warp's requests are grouped by this many, to tell early visits of a line from late ones.
const EPOCH: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub epoch: u64,
    pub block: usize,
    pub line: u64,
    /// Masks of sectors. Those that it wrote before it read them do not count as read.
    pub read: u8,
    pub written: u8,
    /// Those that it touched only with one store to a part of them.
    pub patched: u8,
}

#[derive(Debug, Default)]
pub struct Footprint {
    pub level: u32,
    pub visits: Vec<Visit>,
}

/// The visits of the block that is running.
#[derive(Debug, Default)]
pub(super) struct Visits {
    pub level: u32,
    /// In the order in which they began.
    visits: Vec<Visit>,
    /// Their places, by line and epoch.
    places: FxHashMap<(u64, u64), usize>,
}

#[inline]
fn is_kept(line: u64, level: u32) -> bool {
    let mixed = line.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).leading_zeros() >= level
}

impl Visits {
    /// `request` counts the requests of the warp.
    #[inline]
    pub fn add(&mut self, touch: Touch, request: u64, reads: bool, writes: bool) {
        if !is_kept(touch.line, self.level) {
            return;
        }
        let (line, epoch) = (touch.line, request / EPOCH);
        let place = *self.places.entry((line, epoch)).or_insert_with(|| {
            self.visits.push(Visit { epoch, block: 0, line, read: 0, written: 0, patched: 0 });
            self.visits.len() - 1
        });
        let Visit { read, written, patched, .. } = &mut self.visits[place];
        *patched &= !touch.sectors;
        *patched |= if reads { 0 } else { touch.partial & !(*read | *written) };
        *read |= if reads { touch.sectors & !*written } else { 0 };
        *written |= if writes { touch.sectors } else { 0 };
        while self.visits.len() > MOST_VISITS {
            self.level += 1;
            self.visits.retain(|visit| is_kept(visit.line, self.level));
            self.places = self.visits.iter().map(|it| (it.line, it.epoch)).zip(0..).collect();
        }
    }
}

impl Footprint {
    /// Empties `block`, and tells it the level to go on with.
    pub(super) fn absorb(&mut self, index: usize, block: &mut Visits) {
        self.raise(block.level);
        block.places.clear();
        let kept = block.visits.drain(..).filter(|visit| is_kept(visit.line, self.level));
        self.visits.extend(kept.map(|visit| Visit { block: index, ..visit }));
        while self.visits.len() > MOST_VISITS {
            self.raise(self.level + 1);
        }
        block.level = self.level;
    }

    fn raise(&mut self, level: u32) {
        if level > self.level {
            self.level = level;
            self.visits.retain(|visit| is_kept(visit.line, level));
        }
    }
}
