//! A quick test that spares shared memory its histories, for as long as no race is possible.
//!
//! Since the last barrier, each cell notes which kinds of access it has had, and whether they came
//! from more than one thread. A race needs two threads and two kinds that conflict. Until a cell has
//! both, accesses are only listed. Then the list goes into the histories, in its order, and so does
//! every later access up to the next barrier. So the findings are those of the histories alone.

use crate::backend::interpreter::{Lanes, Pc, Transfer, lanes_of, vectorised};
use crate::tools::check::Effect;
use crate::tools::check::budget::vec_bytes;

/// The longest list of one region.
const MOST_DEFERRED: usize = 2048;

// A tag has, from the top: its interval, these flags, and the first thread.
const THREAD: u32 = (1 << 10) - 1;
const SEVERAL_THREADS: u32 = 1 << 10;
const READ: u32 = 1 << 11;
const WRITTEN: u32 = 1 << 12;
const UPDATED: u32 = 1 << 13;
const INTERVAL: u32 = 1 << 14;

/// An access that no history has seen.
pub(super) struct Deferred {
    pub pc: Pc,
    pub warp: usize,
    pub lanes: u32,
    pub width: usize,
    offsets: [u32; 32],
}

impl Deferred {
    pub fn offsets(&self) -> Lanes {
        self.offsets.map(u64::from)
    }
}

/// The screen of one shared region.
pub(super) struct Screen {
    cells: usize,
    /// For each cell, from the first access on.
    tags: Vec<u32>,
    /// The lowest tag of the present interval between barriers.
    interval: u32,
    deferred: Vec<Deferred>,
    /// The histories have taken over until the next barrier.
    is_lifted: bool,
}

impl Screen {
    pub fn new(cells: usize) -> Self {
        Self { cells, tags: Vec::new(), interval: INTERVAL, deferred: Vec::new(), is_lifted: false }
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.tags) + vec_bytes(&self.deferred)
    }

    /// A block starts, or passes a barrier.
    #[inline]
    pub fn reset(&mut self) {
        if self.deferred.is_empty() && !self.is_lifted {
            return;
        }
        self.deferred.clear();
        self.is_lifted = false;
        self.interval = self.interval.checked_add(INTERVAL).unwrap_or_else(|| {
            self.tags.fill(0);
            INTERVAL
        });
    }

    /// Lists an access, unless the histories must see it. A cell has `1 << shift` bytes.
    pub fn defers(
        &mut self,
        (pc, warp, lanes): (Pc, usize, u32),
        transfer: &Transfer<'_>,
        effect: Effect,
        shift: u32,
    ) -> bool {
        if self.is_lifted || self.deferred.len() == MOST_DEFERRED {
            return false;
        }
        self.tags.resize(self.cells, 0);
        let flag = match effect {
            Effect::Read => READ,
            Effect::Write => WRITTEN,
            Effect::AtomicRead => 0,
            Effect::AtomicWrite => UPDATED,
        };
        let parts = transfer.width >> shift;
        vectorised(
            #[inline(always)]
            move || {
                let (tags, interval, mut contested) = (&mut self.tags[..], self.interval, 0);
                let mut note = |tag: &mut u32, thread: usize| {
                    let own = interval | thread as u32;
                    let old = if *tag < interval { own } else { *tag };
                    // Adding `THREAD` carries into the next bit unless the threads are equal.
                    let is_other = (((old ^ own) & THREAD) + THREAD) & SEVERAL_THREADS;
                    *tag = old | flag | is_other;
                    // This moves `WRITTEN`, or `READ` with `UPDATED`, onto `SEVERAL_THREADS`.
                    contested |= *tag & (*tag >> 2 | *tag >> 1 & *tag >> 3);
                };
                if let Some(bytes) = transfer.one_range(lanes).filter(|_| parts == 1) {
                    let first = warp * 32 + lanes.trailing_zeros() as usize;
                    let tags = &mut tags[bytes.start >> shift..bytes.end >> shift];
                    for (at, tag) in tags.iter_mut().enumerate() {
                        note(tag, first + at);
                    }
                } else {
                    for part in 0..parts {
                        for lane in lanes_of(lanes) {
                            let cell = (transfer.offsets[lane % 32] >> shift) as usize + part;
                            note(&mut tags[cell], warp * 32 + lane);
                        }
                    }
                }
                if contested & SEVERAL_THREADS != 0 {
                    return false;
                }
                let mut offsets = [0; 32];
                for (narrow, &offset) in offsets.iter_mut().zip(transfer.offsets) {
                    *narrow = offset as u32;
                }
                self.deferred.push(Deferred { pc, warp, lanes, width: transfer.width, offsets });
                true
            },
        )
    }

    /// Hands over to the histories until the next barrier, and gives what they have missed.
    pub fn lift(&mut self) -> Vec<Deferred> {
        if std::mem::replace(&mut self.is_lifted, true) {
            return Vec::new();
        }
        self.deferred.drain(..).collect()
    }
}
