//! The memory of [frames](gpu_codegen::native::frame), and how Rust reads and writes it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpu_codegen::native::frame::{ALIGN, HIGH_WORDS, Packing, Slot};

use crate::backend::cpu::memory::Words;

/// Zeroed storage for frames that lie one after the other.
pub(super) struct Frames {
    storage: Words,
    /// In cells.
    first: usize,
    stride: usize,
    count: usize,
}

impl Frames {
    /// `None` if the host lacks the memory. Code may read `overhang` bytes around the frames.
    pub fn new(bytes: usize, count: usize, overhang: usize) -> Option<Self> {
        let (stride, margin) =
            (bytes.checked_next_multiple_of(ALIGN)?, overhang.next_multiple_of(ALIGN));
        let storage =
            Words::zeroed(stride.checked_mul(count)?.checked_add(2 * margin + ALIGN)? / 8)?;
        let first = margin + storage.as_ptr().addr().wrapping_neg() % ALIGN;
        Some(Self { storage, first: first / 8, stride: stride / 8, count })
    }

    pub fn get(&self, number: usize) -> Frame<'_> {
        // So that the code of one block may reach into the frames of the others.
        self.storage.as_ptr().expose_provenance();
        Frame(&self.storage[self.first + number * self.stride..][..self.stride])
    }

    /// In bytes.
    pub fn stride(&self) -> usize {
        8 * self.stride
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

/// A frame as Rust sees it.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a>(pub &'a [AtomicU64]);

impl Frame<'_> {
    pub fn address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    pub fn get(self, offset: usize) -> u64 {
        self.0[offset / 8].load(Relaxed)
    }

    pub fn set(self, offset: usize, value: u64) {
        self.0[offset / 8].store(value, Relaxed);
    }

    fn word(self, offset: usize) -> u64 {
        self.get(offset) >> (offset % 8 * 8) & 0xFFFF_FFFF
    }

    /// Changes some `bits` of the cell that holds a byte.
    fn set_bits(self, offset: usize, bits: u64, value: u64) {
        self.set(offset, self.get(offset) & !bits | value & bits);
    }

    pub fn set_word(self, offset: usize, word: u64) {
        self.set_bits(offset, 0xFFFF_FFFF << (offset % 8 * 8), word << (offset % 8 * 8));
    }

    /// The bits of one lane's value.
    pub fn lane(self, Slot { ty, offset, packing }: Slot, lane: usize) -> u64 {
        let word = offset + 4 * lane;
        ty.mask()
            & match packing {
                Packing::Line(stride) => self.get(offset).wrapping_add_signed(stride * lane as i64),
                Packing::Bits => self.get(offset) >> lane,
                Packing::Words => self.word(word),
                Packing::Pairs => self.word(word) | self.word(word + HIGH_WORDS) << 32,
                Packing::Doubles => self.get(offset + 8 * lane),
            }
    }

    pub fn set_lane(self, Slot { ty, offset, packing }: Slot, lane: usize, bits: u64) {
        let (word, extended) = (offset + 4 * lane, ty.integer(bits) as u64);
        match packing {
            Packing::Line(_) => self.set(offset, extended),
            Packing::Bits => self.set_bits(offset, 1 << lane, bits << lane),
            Packing::Words => self.set_word(word, extended),
            Packing::Pairs => {
                self.set_word(word, bits);
                self.set_word(word + HIGH_WORDS, bits >> 32);
            }
            Packing::Doubles => self.set(offset + 8 * lane, bits),
        }
    }
}
