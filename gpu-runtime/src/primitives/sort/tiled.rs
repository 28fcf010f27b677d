//! A pass with one block for each tile.
//!
//! The block sorts its tile in shared memory, so that it writes runs of keys. Blocks that run at the
//! same time have neighbouring tiles, so the cache joins their runs.

use std::array::from_fn;

use super::digit::{Digit, RADIX};
use crate::prelude::*;
use crate::primitives::Sum;
use crate::primitives::tile::{block_number, scan_threads};

/// One for each value of a digit.
pub const THREADS: usize = RADIX;
const WARPS: usize = THREADS / WARP_SIZE;
/// The keys that a thread has of each tile.
const ROWS: usize = 16;
pub const TILE: usize = THREADS * ROWS;

/// Larger values go straight to their places, where each fills much of a memory sector.
const LARGEST_STAGED: usize = 8;

/// The dynamic shared memory of [`move_keys`], which holds a tile's keys and then its values.
pub fn shared_bytes<K: Number, V: DeviceCopy>() -> usize {
    TILE * K::SIZE.max(if V::SIZE <= LARGEST_STAGED { V::SIZE } else { 0 })
}

/// The remainder tells the compilers its range.
#[device]
fn thread() -> usize {
    threadIdx.x % THREADS
}

/// Visits this thread's row and position in a tile of `len` keys, for each key that it has. Whole
/// tiles get a copy of the code without tests.
#[device]
fn each_row(len: usize, mut visit: impl FnMut(usize, usize)) {
    #[unroll]
    for whole in [true, false] {
        if whole == (len >= TILE) {
            #[unroll]
            for row in 0..ROWS {
                let at = row * THREADS + thread();
                if whole || at < len {
                    visit(row, at);
                }
            }
        }
    }
}

/// A block counts a segment of `tiles` tiles. For each tile and digit, `earlier` gets the count of
/// the segment's tiles before it.
#[kernel(max_threads = THREADS)]
pub fn count_digits<K: Number>(
    keys: &[K],
    tiles: usize,
    digit: Digit,
    counts: &mut [usize],
    earlier: &mut [[u32; RADIX]],
) {
    #[shared]
    let mut own: [u32; RADIX];
    let (segment, segments) = (block_number(), counts.len() / RADIX);
    if segment >= segments {
        return;
    }
    own[thread()] = 0;
    for tile in segment * tiles..earlier.len().min((segment + 1) * tiles) {
        let rest = &keys[tile * TILE..];
        let batch = load(rest, K::ZERO, |row| row * THREADS + thread());
        earlier[tile][thread()] = own[thread()];
        syncthreads();
        each_row(rest.len(), |row, _| _ = atomic_add(&mut own[digit.of(batch[row])], 1));
        syncthreads();
    }
    counts[thread() * segments + segment] = own[thread()] as usize;
}

/// For each row, the element at its `position` in a tile, or `padding` if there is none.
#[device]
fn load<T: DeviceCopy>(tile: &[T], padding: T, position: impl Fn(usize) -> usize) -> [T; ROWS] {
    if tile.len() >= TILE {
        from_fn(|row| tile[position(row)])
    } else {
        from_fn(|row| if position(row) < tile.len() { tile[position(row)] } else { padding })
    }
}

/// How many keys with this digit the warp has had before this lane's, which it adds to `counts`.
#[device]
fn rank(digit: usize, counts: &mut [u16; RADIX]) -> u32 {
    // The lanes that have this digit too: `match_any_sync`, which is slower on random digits.
    let mut peers = FULL_MASK;
    #[unroll]
    for bit in 0..const { RADIX.ilog2() } {
        let at_top = ((digit as u32) << (31 - bit)) as i32;
        peers &= !(ballot_sync(FULL_MASK, at_top < 0) ^ (at_top >> 31) as u32);
    }
    let rank = u32::from(counts[digit]) + (peers & ((1_u32 << lane_id()) - 1)).count_ones();
    syncwarp(FULL_MASK);
    if peers >> lane_id() == 1 {
        counts[digit] = (rank + 1) as u16;
    }
    syncwarp(FULL_MASK);
    rank
}

/// Where each of the thread's keys is in the sorted tile, and where the keys start whose digit is
/// the thread's number. Equal digits are in the order of warp, row and lane.
#[device]
fn places(digits: [usize; ROWS]) -> ([usize; ROWS], usize) {
    // For each warp and digit: the number of keys, and then the place of the first.
    #[shared]
    let mut counts: [[u16; RADIX]; WARPS];
    #[shared]
    let mut partials: [u32; THREADS];
    let warp = thread() / WARP_SIZE;
    #[unroll]
    for of_warp in &mut counts {
        of_warp[thread()] = 0;
    }
    syncthreads();
    let ranks = digits.map(|digit| rank(digit, &mut counts[warp]));
    syncthreads();

    let mut total = 0;
    let before: [u32; WARPS] = from_fn(|warp| {
        let before = total;
        total += u32::from(counts[warp][thread()]);
        before
    });
    let (start, _) = scan_threads(&mut partials, total, Sum);
    #[unroll]
    for warp in 0..WARPS {
        counts[warp][thread()] = (start + before[warp]) as u16;
    }
    syncthreads();
    let place = |row: usize| (u32::from(counts[warp][digits[row]]) + ranks[row]) as usize % TILE;
    (from_fn(place), start as usize)
}

/// `starts` is the scan of the `counts` from [`count_digits`]. More blocks on an SM than the
/// bound asks for are slower on an H100.
#[kernel(max_threads = THREADS, min_blocks = if K::SIZE + V::SIZE <= 4 { 3 } else { 2 })]
pub fn move_keys<K: Number, V: DeviceCopy>(
    keys: &[K],
    values: Option<&[V]>,
    tiles: usize,
    digit: Digit,
    starts: &[usize],
    earlier: &[[u32; RADIX]],
    moved_keys: &mut [K],
    moved_values: Option<&mut [V]>,
) {
    #[shared]
    let mut sorted: [K];
    #[shared]
    let mut staged: [V];
    // For each digit: what turns a place in the sorted tile into one in the output.
    #[shared]
    let mut offsets: [usize; RADIX];
    let tile = block_number();
    let Some(earlier) = earlier.get(tile) else { return };
    let (keys, sorted) = (&keys[tile * TILE..], &mut sorted[..TILE]);
    let first = starts[thread() * (starts.len() / RADIX) + tile / tiles];
    let first = first + earlier[thread()] as usize;

    // A warp has consecutive keys. Padding has the last digit, so it ends up behind them all.
    let source = |row| (thread() / WARP_SIZE * ROWS + row) * WARP_SIZE + thread() % WARP_SIZE;
    let own = load(keys, digit.last::<K>(), source);
    let (places, start) = places(own.map(|key| digit.of(key)));
    offsets[thread()] = first.wrapping_sub(start);
    #[unroll]
    for row in 0..ROWS {
        sorted[places[row]] = own[row];
    }
    syncthreads();
    let mut digits = [0; ROWS];
    each_row(keys.len(), |row, at| {
        digits[row] = digit.of(sorted[at]) as u8;
        moved_keys[offsets[usize::from(digits[row])].wrapping_add(at)] = sorted[at];
    });

    let (1.., Some(values), Some(moved)) = (V::SIZE, values, moved_values) else { return };
    let values = &values[tile * TILE..];
    if V::SIZE <= LARGEST_STAGED {
        let (own, staged) = (load(values, values[0], source), &mut staged[..TILE]);
        syncthreads();
        #[unroll]
        for row in 0..ROWS {
            staged[places[row]] = own[row];
        }
        syncthreads();
        each_row(values.len(), |row, at| {
            moved[offsets[usize::from(digits[row])].wrapping_add(at)] = staged[at];
        });
    } else {
        for (row, place) in places.into_iter().enumerate() {
            if let Some(&value) = values.get(source(row)) {
                moved[offsets[digit.of(sorted[place])].wrapping_add(place)] = value;
            }
        }
    }
}
