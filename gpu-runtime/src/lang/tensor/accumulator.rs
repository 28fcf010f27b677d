//! The tile that products are added to.

use std::array::from_fn;

use super::tile::check;
use super::{StoredSum, Summand};
use crate::lang::builtins::lane_id;
use crate::lang::primitives::{element, part};
use crate::{DeviceCopy, device};

/// A tile of sums: `M` rows of `N` elements.
#[device(__model)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Accumulator<T, const M: usize, const N: usize> {
    /// The lane's own part. [`Self::position`] says where each element is in the tile.
    pub elements: [T; 8],
}

/// Neighbours in a row, which move as one access.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(8))]
struct Pair<T> {
    elements: [T; 2],
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(4))]
struct HalfPair<T> {
    elements: [T; 2],
}

/// Where the lane's elements `index` and `index + 1` are.
#[device(__model)]
fn pair<'a, T: Summand<M, N>, const M: usize, const N: usize>(
    tile: &[T],
    stride: usize,
    index: usize,
) -> &'a mut Pair<T> {
    let (row, column) = Accumulator::<T, M, N>::position(index);
    element(part(tile, row * stride + column, 1), 0)
}

// A bound on the `impl` would hide the trait's own message.
#[device(__model)]
impl<T, const M: usize, const N: usize> Accumulator<T, M, N> {
    /// The row and the column of this lane's `elements[index]`.
    ///
    /// Lane `l` has the rows `l / 4` and `l / 4 + 8`, so four neighbouring lanes share a row.
    #[must_use]
    pub fn position(index: usize) -> (usize, usize)
    where
        T: Summand<M, N>,
    {
        (lane_id() / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane_id() % 4 * 2 + index % 2)
    }

    /// The tile with one value throughout.
    pub fn fill(value: T) -> Self
    where
        T: Summand<M, N>,
    {
        Self { elements: [value; 8] }
    }

    /// The tile of `element(row, column)`, which each lane calls for its own part.
    pub fn from_fn(mut element: impl FnMut(usize, usize) -> T) -> Self
    where
        T: Summand<M, N>,
    {
        let elements = from_fn(|index| {
            let (row, column) = Self::position(index);
            element(row, column)
        });
        Self { elements }
    }

    /// Calls `visit(row, column, element)` for the lane's own part. This serves the edges of a
    /// matrix, and results of another type.
    pub fn for_each(self, mut visit: impl FnMut(usize, usize, T))
    where
        T: Summand<M, N>,
    {
        #[unroll]
        for index in 0..8 {
            let (row, column) = Self::position(index);
            visit(row, column, self.elements[index]);
        }
    }

    /// The tile whose element `(row, column)` is `tile[row * stride + column]`.
    pub fn load(tile: &[T], stride: usize) -> Self
    where
        T: Summand<M, N>,
    {
        check(tile, stride, M, N);
        let pairs: [Pair<T>; 4] = from_fn(|at| *pair::<T, M, N>(tile, stride, 2 * at));
        Self { elements: from_fn(|index| pairs[index / 2].elements[index % 2]) }
    }

    /// The tile whose element `(row, column)` is `tile[column * stride + row]`.
    pub fn load_column_major(tile: &[T], stride: usize) -> Self
    where
        T: Summand<M, N>,
    {
        check(tile, stride, N, M);
        Self::from_fn(|row, column| *element(tile, column * stride + row))
    }

    /// Writes the element `(row, column)` to `tile[row * stride + column]`, rounded if that is a
    /// half type.
    pub fn store<U: StoredSum<T>>(self, tile: &mut [U], stride: usize)
    where
        T: Summand<M, N>,
    {
        check(tile, stride, M, N);
        #[unroll]
        for at in 0..4 {
            let elements =
                [self.elements[2 * at].cast::<U>(), self.elements[2 * at + 1].cast::<U>()];
            let (row, column) = Self::position(2 * at);
            if U::SIZE == 2 {
                *element(part(tile, row * stride + column, 1), 0) = HalfPair { elements };
            } else {
                *element(part(tile, row * stride + column, 1), 0) = Pair { elements };
            }
        }
    }

    /// Writes the element `(row, column)` to `tile[column * stride + row]`.
    pub fn store_column_major<U: StoredSum<T>>(self, tile: &mut [U], stride: usize)
    where
        T: Summand<M, N>,
    {
        check(tile, stride, N, M);
        self.for_each(|row, column, value| {
            *element(tile, column * stride + row) = value.cast::<U>()
        });
    }
}
