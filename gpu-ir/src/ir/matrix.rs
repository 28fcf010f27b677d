//! The operands of a tensor core: which lane holds what.
//!
//! A product is `D = A × B + C`, where `C` and `D` are 16 × 16. `A` has 16 rows and `B` has 16
//! columns, called *lines*, of 32 bytes each. A lane holds four `U32` words of either, and eight
//! elements of `C`. The operands of a `Multiply` are the words of `A`, those of `B`, and `C`. If it
//! is sparse, a second `B` and a word of positions come before `C`.
//!
//! The layouts are those of PTX's `mma.sync`, for two instructions side by side.

/// The bits below the largest term's exponent that an H100 keeps of each term.
pub const KEPT_BITS: i16 = 25;

/// The type of the elements of `A` and `B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixFormat {
    F16,
    Bf16,
    Tf32,
    F64,
    I8,
    U8,
    E4m3,
    E5m2,
    /// These two round as a warpgroup does. Only on the simulator.
    GroupE4m3,
    GroupE5m2,
    /// In the rest, an element is a byte that holds several neighbours along `k`.
    I4x2,
    U4x2,
    /// Eight bits, whose products are their `and` or their `xor`.
    BitsAnd,
    BitsXor,
}

impl MatrixFormat {
    pub const ALL: [Self; 14] = {
        use MatrixFormat::*;
        [
            F16, Bf16, Tf32, F64, I8, U8, E4m3, E5m2, GroupE4m3, GroupE5m2, I4x2, U4x2, BitsAnd,
            BitsXor,
        ]
    };

    /// The numbers in one element.
    #[inline]
    pub fn packing(self) -> usize {
        match self {
            Self::I4x2 | Self::U4x2 => 2,
            Self::BitsAnd | Self::BitsXor => 8,
            _ => 1,
        }
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::Tf32 => 4,
            Self::F16 | Self::Bf16 => 2,
            _ => 1,
        }
    }

    /// The elements of a line.
    #[inline]
    pub fn depth(self) -> usize {
        32 / self.bytes()
    }
}

/// The line that a word of a lane's `A` or `B` is part of.
#[inline]
pub fn line_of(lane: usize, word: usize) -> usize {
    lane / 4 + word % 2 * 8
}

/// The row and the column of an element of a lane's `C`.
#[inline]
pub fn position_of(lane: usize, element: usize) -> (usize, usize) {
    (lane / 4 + element / 2 % 2 * 8, element / 4 * 8 + lane % 4 * 2 + element % 2)
}

/// Where a `LoadTile` takes one half of a lane's word from: the lane that read those two bytes,
/// and their offset among its sixteen.
#[inline]
pub fn tile_source(transposed: bool, lane: usize, word: usize, half: usize) -> (usize, usize) {
    let (row, column) = (lane / 4, lane % 4 * 2 + half);
    let (row, column) = if transposed { (column, row) } else { (row, column) };
    (word * 8 + row, column * 2)
}

/// The column of a sparse `A` that holds a kept element of a row.
#[inline]
pub fn column_of(format: MatrixFormat, positions: &[u64; 32], row: usize, kept: usize) -> usize {
    let (lane, field) = match format.bytes() {
        2 => (kept / 8, row / 8 * 8 + kept % 8),
        _ => (kept / 16 * 2 + row / 8, kept % 16),
    };
    kept / 2 * 4 + (positions[row % 8 * 4 + lane] >> (2 * field) & 3) as usize
}
