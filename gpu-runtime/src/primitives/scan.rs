//! Running totals: those of the tiles first, and then those within each.
//!
//! This reads the input twice. In return no block waits for another, and the grouping is fixed.

use super::reduce::total_tiles;
use super::tile::{MOST_THREADS, Tile, block_number, grid};
use super::{Operator, Queue, require_same_length};
use crate::error::Error;
use crate::host::sequence::Sequence;
use crate::prelude::*;

/// Without an `input` it scans `output` in place. `starts` has what comes before each tile, unless
/// there is only one.
#[kernel(max_threads = MOST_THREADS)]
fn scan_tiles<T: DeviceCopy, O: Operator<T>>(
    input: Option<&[T]>,
    starts: Option<&[T]>,
    output: &mut [T],
    inclusive: bool,
    op: O,
) {
    #[shared]
    let mut shared: [T];
    // Last to first, since the end of the input is what the cache still has.
    let tiles = starts.map_or(1, |starts| starts.len());
    let Some(number) = tiles.checked_sub(block_number() + 1) else { return };
    let start = starts.map_or(op.identity(), |starts| starts[number]);
    let first = number * Tile::<T>::LEN;
    let output = &mut output[first..];

    let mut tile = Tile::new(&mut shared);
    match input {
        Some(input) => tile.load(&input[first..], op.identity(), |element| element),
        None => tile.load(output, op.identity(), |element| element),
    }
    tile.scan(start, inclusive, op);
    Tile::<T>::visit(output.len(), |at| output[at] = tile.elements[at]);
}

/// Without an `input` it scans `output` in place.
#[track_caller]
pub(super) fn scan_levels<T: DeviceCopy>(
    sequence: &mut Sequence<'_>,
    input: Option<&Buffer<T>>,
    output: &mut Buffer<T>,
    inclusive: bool,
    op: impl Operator<T>,
) -> Result<(), Error> {
    let tiles = output.len().div_ceil(Tile::<T>::LEN);
    let mut starts = match tiles {
        0 => return Ok(()),
        1 => None,
        _ => Some(sequence.scratch(tiles)?),
    };
    if let Some(starts) = &mut starts {
        total_tiles(sequence, input.unwrap_or(output), starts, op)?;
        scan_levels(sequence, None, starts, false, op)?;
    }
    let call = scan_tiles(input, starts.as_ref(), output, inclusive, op);
    let grid = grid(sequence.card(), tiles);
    sequence.launch(grid, Tile::<T>::THREADS, call.shared_bytes(Tile::<T>::BYTES))
}

#[track_caller]
fn scan<T: DeviceCopy>(
    mut sequence: Sequence<'_>,
    input: &Buffer<T>,
    output: &mut Buffer<T>,
    inclusive: bool,
    op: impl Operator<T>,
) -> Result<(), Error> {
    sequence.require_own("input", input)?;
    sequence.require_own("output", output)?;
    require_same_length(&sequence, ("input", input.len()), ("output", output.len()))?;
    scan_levels(&mut sequence, Some(input), output, inclusive, op)
}

/// Sets `output[i]` to the elements of `input[..=i]`, combined in their order.
///
/// # Errors
///
/// As for [`reduce()`](super::reduce()), and `InvalidConfiguration` if the lengths differ.
#[track_caller]
pub fn inclusive_scan<T: DeviceCopy>(
    queue: &impl Queue,
    input: &Buffer<T>,
    output: &mut Buffer<T>,
    op: impl Operator<T>,
) -> Result<(), Error> {
    scan(queue.begin("inclusive_scan"), input, output, true, op)
}

/// Sets `output[i]` to the elements of `input[..i]`, combined in their order. The first is the
/// operator's identity.
///
/// # Errors
///
/// As for [`inclusive_scan()`].
#[track_caller]
pub fn exclusive_scan<T: DeviceCopy>(
    queue: &impl Queue,
    input: &Buffer<T>,
    output: &mut Buffer<T>,
    op: impl Operator<T>,
) -> Result<(), Error> {
    scan(queue.begin("exclusive_scan"), input, output, false, op)
}
