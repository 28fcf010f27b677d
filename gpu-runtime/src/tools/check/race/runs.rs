//! A warp's access to rising addresses, as one entry in place of a record for each cell.
//!
//! Most kernels give each element of a buffer to one thread. A page keeps such accesses as runs, and
//! turns them into the records that they stand for as soon as a cell of theirs gets any other
//! access. So the findings are those of the records alone.

use super::record::Record;
use super::shadow::PAGE_CELLS;
use crate::backend::interpreter::{Transfer, lanes_of};

/// Fewer cells take less memory with a record each.
const FEWEST_CELLS: u32 = 4;

/// Some cells of a page, which some lanes share out evenly and in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Share {
    pub cells: u64,
    pub lanes: u32,
}

/// The only access that its cells have to remember.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub share: Share,
    /// The record of its first lane.
    pub record: Record,
}

impl Run {
    /// Each cell with its record.
    pub fn records(self) -> impl Iterator<Item = (usize, Record)> {
        let Share { mut cells, lanes } = self.share;
        let each = (cells.count_ones() / lanes.count_ones()) as usize;
        lanes_of(lanes).flat_map(move |lane| std::iter::repeat_n(lane, each)).map(move |lane| {
            let cell = cells.trailing_zeros() as usize;
            cells &= cells - 1;
            (cell, self.record.with_lanes(lane, lane))
        })
    }
}

impl Share {
    /// The page of the first of some lanes, and the share of those that rise from there within it.
    /// It leaves out a lane that has the same address as the next, since those have one record.
    #[inline(always)]
    pub fn first(transfer: &Transfer<'_>, lanes: u32, shift: u32) -> (usize, Self) {
        let cell_of = |lane: usize| transfer.offsets[lane % 32] as usize >> shift;
        let (page, each) =
            (cell_of(lanes.trailing_zeros() as usize) / PAGE_CELLS, transfer.width >> shift);
        // A row of a tensor copy can be a page wide, or wider.
        let own = u64::MAX.unbounded_shr(PAGE_CELLS.saturating_sub(each) as u32);
        let start = page * PAGE_CELLS;
        if each == 1
            && let Some(bytes) = transfer.one_range(lanes)
        {
            let first = (bytes.start >> shift) - start;
            let ones = u64::MAX >> (64 - (lanes.count_ones() as usize).min(PAGE_CELLS - first));
            let lanes = (ones as u32) << lanes.trailing_zeros();
            return (page, Self { cells: ones << first, lanes });
        }
        let (mut share, mut free, mut left) = (Self { cells: 0, lanes: 0 }, start, lanes);
        while left != 0 {
            let cell = cell_of(left.trailing_zeros() as usize);
            if cell < free || cell + each > start + PAGE_CELLS {
                if share.lanes != 0 && cell + each == free {
                    share.cells ^= own << (cell - start);
                    share.lanes ^= 1 << share.lanes.ilog2();
                }
                break;
            }
            share.cells |= own << (cell - start);
            free = cell + each;
            left &= left - 1;
            share.lanes = lanes ^ left;
        }
        (page, share)
    }

    #[inline]
    pub fn is_worth_a_run(self) -> bool {
        self.cells.count_ones() >= FEWEST_CELLS
    }
}
