//! The frame of a worker, or of a block in a team: the memory, other than buffers and tables, that generated code touches.
//!
//! It starts with the cells named here and the kernel's inputs. Then come whatever the compiler
//! reserves (shared and local memory, values that cross barriers, spills, constants), and last
//! the dynamic shared memory.

use crate::ir::Scalar;

/// The first argument of the function at [`SERVE`].
pub const CONTEXT: usize = 0;
pub const SERVE: usize = 8;
/// The blocks to run lie in one row of the grid: from this position up to `x` = [`END_X`].
pub const FIRST_BLOCK: [usize; 3] = [16, 24, 32];
pub const END_X: usize = 40;
pub const GRID: [usize; 3] = [48, 56, 64];
pub const DYNAMIC_SHARED: usize = 72;
pub const DYNAMIC_BYTES: usize = 80;
/// The `x` of the block that is running.
pub const BLOCK_X: usize = 88;
/// For a service: the thread in lane 0, and the lanes to serve.
pub const FIRST_THREAD: usize = 96;
pub const LANES: usize = 104;
/// Not zero once a thread of this block has faulted.
pub const FAULTED: usize = 112;
/// How many of the block's threads have not returned, if the kernel needs to know.
pub const LIVING: usize = 120;
/// The number of the barrier at which the code of a team's block has returned, or 0.
pub const RESUME: usize = 128;
pub const CLUSTER: [usize; 3] = [136, 144, 152];
/// The address of the frame of the cluster's first block, and the distance to the next one's.
pub const FIRST_FRAME: usize = 160;
pub const FRAME_STRIDE: usize = 168;
/// One cell for each [`Input`].
pub const INPUTS: usize = 176;

/// So any offset into the frames of a cluster fits 31 bits.
pub const MOST_CLUSTER_FRAME_BYTES: usize = 1 << 25;

/// A gang may read this far on either side of an active lane's element, and in the frame write
/// back what it read.
pub const OVERHANG: usize = 256;
/// In the frame it may read this far, if it says so in its `overhang`.
pub const FARTHEST_OVERHANG: usize = 1 << 14;

/// The widest vector, and so the frame's alignment.
pub const ALIGN: usize = 64;

/// Something of the parameter with this number.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// The scalar at a byte offset, extended as its sign asks.
    Scalar(usize, usize, Scalar),
    Start(usize),
    Len(usize),
    Present(usize),
}

/// Hands out the frame's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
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
pub struct Slot {
    pub ty: Scalar,
    pub offset: usize,
    pub packing: Packing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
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

pub const HIGH_WORDS: usize = 128;
/// The most that a [`Slot`] takes.
pub const PLACE_BYTES: usize = 256;
