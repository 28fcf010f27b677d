//! What the threads of a traced warp read from memory that others can write.
//!
//! With that, a warp can be replayed alone, and in another form of its kernel.

use crate::ir::{Kernel, RegionId, Space};

/// How many entries a search looks at. The optimiser drops some loads, but never reorders many.
const REACH: usize = 256;

/// A region's number in every form of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(u16);

impl Origin {
    /// Stands for the votes at barriers.
    pub const VOTES: Self = Self(u16::MAX);

    /// `None` for a region that a replay can read for itself.
    pub fn of(kernel: &Kernel, region: RegionId) -> Option<Self> {
        let region = kernel.behind(region);
        let number = match kernel.region(region).space {
            Space::Global { param, writable: true } => param,
            Space::Shared | Space::DynamicShared => {
                let before = kernel.regions[..region.index()].iter();
                kernel.params.len() + before.filter(|it| it.space.is_own_shared()).count()
            }
            _ => return None,
        };
        Some(Self(number as u16))
    }

    fn place(self, offset: u64) -> u64 {
        u64::from(self.0) << 48 ^ offset
    }
}

#[derive(Debug, Default)]
pub struct Log {
    /// For each lane, places and values in the order of their loads.
    lanes: [Vec<(u64, u64)>; 32],
    /// The warp went on after the log had no more room.
    pub is_cut: bool,
}

impl Log {
    pub fn push(&mut self, lane: usize, origin: Origin, offset: u64, value: u64) {
        self.lanes[lane].push((origin.place(offset), value));
    }

    pub fn longest(&self) -> usize {
        self.lanes.iter().map(Vec::len).max().unwrap_or(0)
    }
}

/// Reads a log from its start.
pub struct Reader<'a> {
    log: &'a Log,
    next: [usize; 32],
}

impl<'a> Reader<'a> {
    pub fn new(log: &'a Log) -> Self {
        Self { log, next: [0; 32] }
    }

    /// What a lane gets from its next load of a place, or `None` if the log was cut before that.
    pub fn read(&mut self, lane: usize, origin: Origin, offset: u64) -> Option<u64> {
        let (earlier, later) = self.log.lanes[lane].split_at(self.next[lane]);
        let is_it = |entry: &(u64, u64)| entry.0 == origin.place(offset);
        if let Some(skipped) = later.iter().take(REACH).position(is_it) {
            self.next[lane] += skipped + 1;
            return Some(later[skipped].1);
        }
        if self.log.is_cut && later.len() <= REACH {
            return None;
        }
        let last = earlier.iter().rev().take(REACH).find(|entry| is_it(entry));
        Some(last.map_or(0, |entry| entry.1))
    }
}
