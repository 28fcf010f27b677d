//! How the lanes of a request are spread over memory.

use crate::backend::interpreter::lanes_of;
use crate::model::WARP;
use crate::tools::profile::observe::Example;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// `threadIdx.x` steps through neighbouring elements, or stays at one.
    Neighbouring,
    /// The same, but a branch has taken lanes from between the others.
    Gapped,
    /// A step of `threadIdx.x` moves this many bytes.
    Strided(u64),
    /// The addresses rise by uneven steps.
    Sorted,
    Scattered,
    /// No two lanes are in one row of the block, as at the side of a tile.
    Column,
}

impl Pattern {
    /// `row` is `blockDim.x`.
    pub fn of(example: &Example, row: usize) -> Self {
        let row_of = |lane: usize| (example.warp * WARP + lane) / row;
        let lanes: Vec<usize> = lanes_of(example.lanes).collect();
        let (mut strides, mut gaps, mut rises) = (Vec::new(), 0, true);
        for pair in lanes.windows(2).filter(|it| row == 1 || row_of(it[0]) == row_of(it[1])) {
            let (from, to) = (example.offsets[pair[0]], example.offsets[pair[1]]);
            let (bytes, distance) = (from.abs_diff(to), (pair[1] - pair[0]) as u64);
            // Lanes that have each taken the next free element are neighbours too.
            let is_next = bytes <= example.width as u64;
            strides.push(if is_next { bytes } else { bytes.div_ceil(distance) });
            gaps += usize::from(distance > 1 && !is_next);
            rises &= from <= to;
        }
        let is_usual = |count: usize| count * 4 >= strides.len() * 3;
        let times = |stride: u64| strides.iter().filter(|&&other| other == stride).count();
        if strides.is_empty() {
            Self::Column
        } else if is_usual(strides.iter().filter(|&&it| it <= example.width as u64).count()) {
            if gaps > 0 { Self::Gapped } else { Self::Neighbouring }
        } else if let Some(&stride) = strides.iter().find(|&&stride| is_usual(times(stride))) {
            Self::Strided(stride)
        } else if rises {
            Self::Sorted
        } else {
            Self::Scattered
        }
    }
}
