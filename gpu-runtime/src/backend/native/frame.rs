//! The frame of a worker, or of a block in a team: the memory, other than buffers and tables, that generated code touches.
//!
//! It starts with the cells named here and the kernel's inputs. Then come whatever the compiler
//! reserves (shared and local memory, values that cross barriers, spills, constants), and last
//! the dynamic shared memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::backend::cpu::memory::Words;
use crate::ir::Scalar;

/// The first argument of the function at [`SERVE`].
pub(super) const CONTEXT: usize = 0;
pub(super) const SERVE: usize = 8;
/// The blocks to run lie in one row of the grid: from this position up to `x` = [`END_X`].
pub(super) const FIRST_BLOCK: [usize; 3] = [16, 24, 32];
pub(super) const END_X: usize = 40;
pub(super) const GRID: [usize; 3] = [48, 56, 64];
pub(super) const DYNAMIC_SHARED: usize = 72;
pub(super) const DYNAMIC_BYTES: usize = 80;
/// The `x` of the block that is running.
pub(super) const BLOCK_X: usize = 88;
/// For a service: the thread in lane 0, and the lanes to serve.
pub(super) const FIRST_THREAD: usize = 96;
pub(super) const LANES: usize = 104;
/// Not zero once a thread of this block has faulted.
pub(super) const FAULTED: usize = 112;
/// How many of the block's threads have not returned, if the kernel needs to know.
pub(super) const LIVING: usize = 120;
/// The number of the barrier at which the code of a team's block has returned, or 0.
pub(super) const RESUME: usize = 128;
pub(super) const CLUSTER: [usize; 3] = [136, 144, 152];
/// The address of the frame of the cluster's first block, and the distance to the next one's.
pub(super) const FIRST_FRAME: usize = 160;
pub(super) const FRAME_STRIDE: usize = 168;
/// One cell for each [`Input`].
pub(super) const INPUTS: usize = 176;

/// So any offset into the frames of a cluster fits 31 bits.
pub(super) const MOST_CLUSTER_FRAME_BYTES: usize = 1 << 25;

/// A gang may read this far on either side of an active lane's element, and in the frame write
/// back what it read.
pub(super) const OVERHANG: usize = 256;
/// In the frame it may read this far, if [`Frames`] is told.
pub(super) const FARTHEST_OVERHANG: usize = 1 << 14;

/// The widest vector, and so the frame's alignment.
pub(super) const ALIGN: usize = 64;

/// Something of the parameter with this number.
#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    /// The scalar at a byte offset, extended as its sign asks.
    Scalar(usize, usize, Scalar),
    Start(usize),
    Len(usize),
    Present(usize),
}

/// Hands out the frame's bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub size: usize,
}

impl Layout {
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let offset = self.size.next_multiple_of(ALIGN);
        // A frame of half this size is refused.
        self.size = offset.saturating_add(bytes).min(1 << 30);
        offset
    }
}

/// Where and how the lanes of a value lie in the frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub ty: Scalar,
    pub offset: usize,
    pub packing: Packing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    /// Eight bytes for lane 0; each further lane has this much more.
    Line(i64),
    /// A bit for each lane.
    Bits,
    /// Four bytes for each lane, extended as the type's sign asks.
    Words,
    /// The low words of all lanes, and [`HIGH_WORDS`] bytes on, the high ones.
    Pairs,
    Doubles,
}

pub(super) const HIGH_WORDS: usize = 128;
/// The most that a [`Slot`] takes.
pub(super) const PLACE_BYTES: usize = 256;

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
