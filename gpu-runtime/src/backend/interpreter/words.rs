//! Moves a warp's scalars between its lanes and memory that is made of words.

use bytemuck::Pod;

use super::lanes::{Lanes, consecutive, lanes_of};
use super::setup::Home;
use super::simd::vectorised;
use crate::backend::cpu::memory::Cells;
use crate::ir::Scalar;
use crate::launch::from_bytes;

/// Some lanes, each at the byte `start + lane × stride + index × scale`.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub lanes: u32,
    pub start: u64,
    pub stride: u64,
    pub indices: &'a Lanes,
    pub scale: u64,
}

impl Places<'_> {
    /// The first byte, if a whole warp's scalars of 4 bytes follow each other from there.
    #[inline(always)]
    fn one_range(self) -> Option<usize> {
        let first = match (self.lanes, self.stride, self.scale) {
            (u32::MAX, 0, 1) => consecutive(self.indices, u32::MAX, 4),
            (u32::MAX, 0, 4) => consecutive(self.indices, u32::MAX, 1),
            _ => None,
        };
        Some(self.start.wrapping_add(first?.wrapping_mul(self.scale)) as usize)
    }

    #[inline(always)]
    fn gather(self, result: &mut Lanes, load: impl Fn(usize) -> u64) {
        let Self { mut lanes, start, stride, indices, scale } = self;
        let at = |start: u64, lane: usize| start.wrapping_add(indices[lane].wrapping_mul(scale));
        if lanes == u32::MAX && stride == 0 {
            let mut lane = 0;
            while lane < 32 {
                result[lane] = load(at(start, lane) as usize);
                lane += 1;
            }
            return;
        }
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % 32;
            result[lane] = load(at(start.wrapping_add(lane as u64 * stride), lane) as usize);
            lanes &= lanes - 1;
        }
    }
}

/// The bits of a scalar as memory holds them. A `Bool` takes a whole byte there.
#[inline(always)]
pub(super) fn width_mask(ty: Scalar) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

#[inline(always)]
fn in_words(words: &[u64], at: usize, mask: u64) -> u64 {
    words[at / 8] >> (at % 8 * 8) & mask
}

impl Home<'_> {
    /// The scalar at an offset of a region that all threads of the block see alike, if this is one.
    /// `own` is the block's memory.
    #[inline(always)]
    pub(super) fn load_one(self, own: &[u64], at: usize, ty: Scalar) -> Option<u64> {
        match self {
            Self::Global { cells, start } => Some(cells.load(start + at, width_mask(ty))),
            Self::Own { start, stride: 0 } => Some(in_words(own, start + at, width_mask(ty))),
            Self::Table(bytes) => Some(from_bytes(&bytes[at..], ty)),
            Self::Own { .. } | Self::Remote { .. } => None,
        }
    }

    /// Loads for some lanes of a warp, from a region that is not remote.
    #[inline(never)]
    pub(super) fn load_each(
        self,
        (own, warp): (&[u64], usize),
        places: Places<'_>,
        ty: Scalar,
        result: &mut Lanes,
    ) {
        let (mask, from) = (width_mask(ty), |start: usize, stride: usize| Places {
            start: places.start.wrapping_add((start + warp * 32 * stride) as u64),
            stride: stride as u64,
            ..places
        });
        match self {
            Self::Global { cells, start } => vectorised(
                #[inline(always)]
                move || load_global(cells, from(start, 0), mask, result),
            ),
            Self::Own { start, stride } => vectorised(
                #[inline(always)]
                move || load_own(own, from(start, stride), mask, result),
            ),
            Self::Table(bytes) => places.gather(result, |at| from_bytes(&bytes[at..], ty)),
            Self::Remote { .. } => unreachable!("only a block reaches the memory of others"),
        }
    }
}

#[inline(always)]
fn load_global(cells: Cells<'_>, places: Places<'_>, mask: u64, result: &mut Lanes) {
    if mask == u64::from(u32::MAX)
        && let Some(first) = places.one_range()
    {
        // If the range starts in the middle of a word, each pair of lanes straddles two.
        let is_shifted = first % 8 != 0;
        if is_shifted {
            (result[0], result[31]) = (cells.load(first, mask), cells.load(first + 124, mask));
        }
        let pairs = result[usize::from(is_shifted)..].as_chunks_mut().0;
        for (pair, word) in pairs.iter_mut().zip(cells.words(first.div_ceil(8))) {
            *pair = [word & mask, word >> 32];
        }
        return;
    }
    places.gather(result, |at| cells.load(at, mask));
}

#[inline(always)]
fn load_own(words: &[u64], places: Places<'_>, mask: u64, result: &mut Lanes) {
    if mask != u64::from(u32::MAX) {
        return places.gather(result, |at| in_words(words, at, mask));
    }
    let halves: &[u32] = bytemuck::cast_slice(words);
    let Some(first) = places.one_range() else {
        return places.gather(result, |at| halves[at / 4].into());
    };
    for (lane, &half) in result.iter_mut().zip(&halves[first / 4..][..32]) {
        *lane = half.into();
    }
}

/// Stores scalars of `size` bytes at `start + lane × stride` plus their offsets. Says whether memory changed.
#[inline(always)]
pub(super) fn scatter(
    words: &mut [u64],
    layout: (usize, usize),
    lanes: (&Lanes, u32),
    size: usize,
    values: &Lanes,
) -> bool {
    match size {
        1 => scatter_as(words, layout, lanes, values, |bits| bits as u8),
        2 => scatter_as(words, layout, lanes, values, |bits| bits as u16),
        4 => scatter_as(words, layout, lanes, values, |bits| bits as u32),
        _ => scatter_as(words, layout, lanes, values, |bits| bits),
    }
}

#[inline(always)]
fn scatter_as<T: Pod + Into<u64>>(
    words: &mut [u64],
    (start, stride): (usize, usize),
    (offsets, lanes): (&Lanes, u32),
    values: &Lanes,
    narrow: impl Fn(u64) -> T,
) -> bool {
    let (cells, size): (&mut [T], _) = (bytemuck::cast_slice_mut(words), size_of::<T>());
    let mut changes = 0;
    let mut store = |cell: &mut T, bits: u64| {
        changes |= std::mem::replace(cell, narrow(bits)).into() ^ bits;
    };
    if stride == 0
        && lanes == u32::MAX
        && let Some(first) = consecutive(offsets, u32::MAX, size as u64)
    {
        for (cell, &bits) in cells[(start + first as usize) / size..][..32].iter_mut().zip(values) {
            store(cell, bits);
        }
    } else {
        for lane in lanes_of(lanes).map(|lane| lane % 32) {
            store(
                &mut cells[(start + lane * stride + offsets[lane] as usize) / size],
                values[lane],
            );
        }
    }
    changes != 0
}

/// The first of 16 words, if each is the scalars of two lanes in their order.
#[inline(always)]
pub(super) fn pairs(start: usize, (offsets, lanes): (&Lanes, u32), mask: u64) -> Option<usize> {
    if lanes != u32::MAX || mask != u64::from(u32::MAX) {
        return None;
    }
    let first = start + consecutive(offsets, u32::MAX, 4)? as usize;
    first.is_multiple_of(8).then_some(first / 8)
}

/// The word that holds the scalars of one of the [`pairs`].
#[inline(always)]
pub(super) fn pair(values: &Lanes, pair: usize) -> u64 {
    values[2 * pair] & 0xffff_ffff | values[2 * pair + 1] << 32
}
