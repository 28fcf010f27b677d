//! Accesses of any width, made of accesses to whole words.
//!
//! Byte `n` of a word is its bits `8n..8n + 8`, as on the device and every little-endian host.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Bytes that racing workers share. A scalar must be aligned to its size, and `mask` has its bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cells<'a>(pub(super) &'a [AtomicU64]);

impl Cells<'_> {
    #[inline]
    pub fn load(self, offset: usize, mask: u64) -> u64 {
        self.0[offset / 8].load(Relaxed) >> (offset % 8 * 8) & mask
    }

    /// The words from the one with this index on.
    #[inline]
    pub fn words(self, first: usize) -> impl Iterator<Item = u64> {
        self.0[first..].iter().map(|word| word.load(Relaxed))
    }

    #[inline]
    pub fn store(self, offset: usize, mask: u64, value: u64) {
        let shift = offset % 8 * 8;
        merge(&self.0[offset / 8], mask << shift, value << shift);
    }

    /// Replaces a scalar indivisibly, and gives its old value. This orders the worker's other
    /// accesses too, so a kernel's fence has nothing left to do.
    #[inline]
    pub fn update(self, offset: usize, mask: u64, new: impl Fn(u64) -> u64) -> u64 {
        let shift = offset % 8 * 8;
        let (Ok(word) | Err(word)) = self.0[offset / 8].fetch_update(SeqCst, SeqCst, |word| {
            let changed = word & !(mask << shift) | new(word >> shift & mask) << shift;
            (changed != word).then_some(changed)
        });
        word >> shift & mask
    }

    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        let (head, rest) = bytes.split_at_mut((offset.wrapping_neg() % 8).min(bytes.len()));
        let (whole, tail) = rest.as_chunks_mut::<8>();
        let start = offset + head.len();
        for (bytes, word) in whole.iter_mut().zip(&self.0[start / 8..]) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        for (part, start) in [(head, offset), (tail, start + whole.len() * 8)] {
            for (index, byte) in part.iter_mut().enumerate() {
                *byte = self.load(start + index, 0xff) as u8;
            }
        }
    }

    pub fn write(self, offset: usize, bytes: &[u8]) {
        let (head, rest) = bytes.split_at((offset.wrapping_neg() % 8).min(bytes.len()));
        let (whole, tail) = rest.as_chunks::<8>();
        let start = offset + head.len();
        for (bytes, word) in whole.iter().zip(&self.0[start / 8..]) {
            word.store(u64::from_le_bytes(*bytes), Relaxed);
        }
        for (part, start) in [(head, offset), (tail, start + whole.len() * 8)] {
            if !part.is_empty() {
                let value = part.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
                self.store(start, (1 << (part.len() * 8)) - 1, value);
            }
        }
    }
}

/// Sets the bits of `mask` as in `value`, and loses no racing write to the others.
#[inline]
pub(super) fn merge(word: &AtomicU64, mask: u64, value: u64) {
    if mask == u64::MAX {
        word.store(value, Relaxed);
    } else {
        let _ = word.fetch_update(Relaxed, Relaxed, |old| {
            (old & mask != value & mask).then_some(old & !mask | value & mask)
        });
    }
}
