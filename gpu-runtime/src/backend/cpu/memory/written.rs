//! Which bytes of an allocation something has written.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Words;
use super::cells::merge;

#[derive(Debug)]
pub(crate) struct Written {
    len: usize,
    /// Every byte is written, whatever `bits` says.
    complete: AtomicBool,
    /// A bit for each byte. Most allocations start complete, and never need it.
    bits: OnceLock<Words>,
}

impl Written {
    pub(super) fn new(len: usize, complete: bool) -> Option<Self> {
        let bits = if complete { OnceLock::new() } else { Words::zeroed(len.div_ceil(64))?.into() };
        Some(Self { len, complete: complete.into(), bits })
    }

    pub fn is_complete(&self) -> bool {
        self.complete.load(Relaxed)
    }

    fn partial(&self) -> Option<&[AtomicU64]> {
        self.bits.get().filter(|_| !self.is_complete()).map(|bits| &**bits)
    }

    /// Whether every byte of the range is written.
    #[inline]
    pub fn covers(&self, range: Range<usize>) -> bool {
        self.partial()
            .is_none_or(|bits| spans(range).all(|(at, mask)| bits[at].load(Relaxed) & mask == mask))
    }

    /// The first stretch of a range that nothing has written.
    pub fn first_gap(&self, range: Range<usize>) -> Option<Range<usize>> {
        let bits = self.partial()?;
        let find = |range, flip: u64| {
            spans(range).find_map(|(at, mask)| {
                let found = (bits[at].load(Relaxed) ^ flip) & mask;
                (found != 0).then(|| at * 64 + found.trailing_zeros() as usize)
            })
        };
        let start = find(range.clone(), u64::MAX)?;
        Some(start..find(start..range.end, 0).unwrap_or(range.end))
    }

    #[inline]
    pub fn mark(&self, range: Range<usize>) {
        if range.len() == self.len {
            self.complete.store(true, Relaxed);
        } else if let Some(bits) = self.partial() {
            spans(range).for_each(|(at, mask)| merge(&bits[at], mask, mask));
        }
    }

    pub(super) fn forget(&self, range: Range<usize>) {
        if let Some(bits) = self.reopen() {
            spans(range).for_each(|(at, mask)| merge(&bits[at], mask, 0));
        }
    }

    /// Makes `range` what the same number of bytes from `start` are in `source`.
    pub(super) fn copy(&self, range: Range<usize>, source: &Self, start: usize) {
        let theirs = source.partial().filter(|_| !source.covers(start..start + range.len()));
        // Without room for the record, the checker misses a bug rather than inventing one.
        let Some((theirs, ours)) = theirs.and_then(|theirs| Some((theirs, self.reopen()?))) else {
            return self.mark(range);
        };
        let word = |at: usize| theirs.get(at).map_or(0, |word| u128::from(word.load(Relaxed)));
        let copied = spans(range.clone()).map(|(at, mask)| {
            let skipped = mask.trailing_zeros() as usize;
            let from = start + (at * 64 + skipped - range.start);
            let bits = (word(from / 64 + 1) << 64 | word(from / 64)) >> (from % 64);
            (at, mask, (bits as u64) << skipped)
        });
        let store = |(at, mask, bits): (usize, u64, u64)| merge(&ours[at], mask, bits);
        if range.start > start { copied.rev().for_each(store) } else { copied.for_each(store) }
    }

    /// Makes `bits` the record again.
    fn reopen(&self) -> Option<&[AtomicU64]> {
        if self.bits.get().is_none() {
            let _ = self.bits.set(Words::zeroed(self.len.div_ceil(64))?);
        }
        let bits = self.bits.get()?;
        if self.is_complete() {
            bits.iter().for_each(|word| word.store(u64::MAX, Relaxed));
            self.complete.store(false, Relaxed);
        }
        Some(bits)
    }
}

/// The words that hold a range of bits, each with the mask of its share.
#[inline]
pub(crate) fn spans(range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    words.map(move |at| {
        let below = range.start.saturating_sub(at * 64);
        let above = (at * 64 + 64).saturating_sub(range.end);
        (at, u64::MAX << below & u64::MAX >> above)
    })
}
