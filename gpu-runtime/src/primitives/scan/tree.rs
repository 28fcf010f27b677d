//! How the totals of many tiles are grouped.
//!
//! They are the lowest level of a tree, in which a node is the total of a group of [`FAN`] nodes
//! below it, from left to right. A tile starts from what comes before each of its ancestors in
//! that ancestor's group, combined from the lowest level up.

use crate::error::Error;
use crate::host::sequence::Sequence;
use crate::prelude::*;
use crate::primitives::Operator;
use crate::primitives::tile::{block_number, grid};

pub const FAN: usize = WARP_SIZE;
/// Enough for 2⁴⁰ tiles.
pub const MOST_LEVELS: usize = 8;

/// The lengths of the levels below the root, the lowest first. They are stored in this order.
fn levels(tiles: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(tiles), |len| Some(len.div_ceil(FAN))).take_while(|&len| len > 1)
}

pub fn nodes(tiles: usize) -> usize {
    levels(tiles).sum::<usize>() + 1
}

/// `nodes` starts with a level of `len`. Each thread scans one group, and gives its parent the total.
#[kernel]
fn scan_groups<T: DeviceCopy, O: Operator<T>>(nodes: &mut [T], len: usize, op: O) {
    let group = block_number() * blockDim.x + threadIdx.x;
    if group * FAN < len {
        let mut total = op.identity();
        for node in &mut nodes[group * FAN..len.min((group + 1) * FAN)] {
            (*node, total) = (total, op.combine(total, *node));
        }
        nodes[len + group] = total;
    }
}

/// `nodes` starts with the tiles' totals. Each node becomes the total of those before it in its group.
#[track_caller]
pub fn scan<T: DeviceCopy>(
    sequence: &Sequence<'_>,
    nodes: &mut Buffer<T>,
    tiles: usize,
    op: impl Operator<T>,
) -> Result<(), Error> {
    let mut first = 0;
    for len in levels(tiles) {
        let grid = grid(sequence.card(), len.div_ceil(FAN * WARP_SIZE));
        sequence.launch(grid, WARP_SIZE, scan_groups(&mut *nodes.view_mut(first..)?, len, op))?;
        first += len;
    }
    Ok(())
}

/// One of the nodes between a tile and the root.
#[device]
#[derive(Clone, Copy)]
pub struct Ancestor {
    /// Where its level starts among the nodes.
    level: usize,
    len: usize,
    /// Its number in its level.
    pub number: usize,
}

#[device]
impl Ancestor {
    pub fn tile(number: usize, tiles: usize) -> Self {
        Self { level: 0, len: tiles, number }
    }

    pub fn parent(self) -> Self {
        let (level, len) = (self.level + self.len, self.len.div_ceil(FAN));
        Self { level, len, number: self.number / FAN }
    }

    pub fn place(self) -> usize {
        self.level + self.number
    }

    /// What a tile starts from. `before` is given each ancestor that matters and its height, and
    /// gives the total of the nodes before it in its group.
    pub fn start<T: DeviceCopy>(
        mut self,
        op: impl Operator<T>,
        mut before: impl FnMut(Self, usize) -> T,
    ) -> T {
        let mut start = op.identity();
        #[unroll]
        for height in 0..MOST_LEVELS {
            if self.number == 0 {
                break;
            }
            start = op.combine(before(self, height), start);
            self = self.parent();
        }
        start
    }
}
