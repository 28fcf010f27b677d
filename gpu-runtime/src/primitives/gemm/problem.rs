//! The sizes and the scales of a product, and what both kernels do with them.

use crate::prelude::*;
use crate::primitives::tile::block_number;
use crate::primitives::{Operator, Product, Sum};

/// What [`gemm()`](super::gemm()) is to compute. `S` is the type in which it adds.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[must_use]
pub struct Gemm<S> {
    pub(super) m: usize,
    pub(super) n: usize,
    pub(super) k: usize,
    alpha: S,
    beta: S,
}

impl<S: Number> Gemm<S> {
    /// `c = a × b`, where `a` has `m` rows of `k` elements, `b` has `k` of `n`, and `c` has `m` of `n`.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self { m, n, k, alpha: S::ONE, beta: S::ZERO }
    }

    /// Multiplies the product by `alpha`, which is otherwise 1.
    pub fn alpha(self, alpha: S) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `beta` times what `c` held before. If that is 0, as it otherwise is, `c` is not read.
    pub fn beta(self, beta: S) -> Self {
        Self { beta, ..self }
    }

    /// How many tiles of this size cover `c`.
    pub(super) fn tiles(self, rows: usize, columns: usize) -> usize {
        self.m.div_ceil(rows) * self.n.div_ceil(columns)
    }
}

/// The rows of tiles that are worked on together, so that their blocks share `b` in the L2 cache.
const BAND: usize = 8;

/// The first row and column of this block's tile, unless the block is one too many.
#[device]
pub fn corner<S>(problem: &Gemm<S>, rows: usize, columns: usize) -> Option<(usize, usize)> {
    let (down, across) = (problem.m.div_ceil(rows), problem.n.div_ceil(columns));
    let number = block_number();
    if number >= down * across {
        return None;
    }
    let top = number / (BAND * across) * BAND;
    let (height, within) = (BAND.min(down - top), number - top * across);
    Some(((top + within % height) * rows, within / height * columns))
}

/// Gives an element of `c` its result, unless it is past an edge.
#[device]
pub fn finish<S: Number, C: Number>(
    problem: &Gemm<S>,
    c: &mut [C],
    (row, column): (usize, usize),
    sum: S,
) {
    if column < problem.n
        && let Some(element) = c.get_mut(row * problem.n + column)
    {
        let mut result = Product.combine(problem.alpha, sum);
        if problem.beta != S::ZERO {
            result = Sum.combine(result, Product.combine(problem.beta, element.cast()));
        }
        *element = result.cast();
    }
}
