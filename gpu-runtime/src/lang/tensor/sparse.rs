//! Left factors with at most two values in each four neighbours.

use half::{bf16, f16};

use super::tile::check_extent;
use super::{Accumulator, F8E4M3, F8E5M2, Factor, MatrixA, MatrixB};
use crate::error::{Error, ErrorKind};
use crate::lang::builtins::lane_id;
use crate::lang::primitives::element;
use crate::{Number, Plain, device};

/// The part of [`SparseFactor`] that only this crate sees.
#[device(__model)]
pub trait SparseFormat {
    fn multiply_sparse<S: Number>(a: [u32; 4], b: [[u32; 4]; 2], at: u32, c: [S; 8]) -> [S; 8];
}

/// A type that can be in a [`SparseA`]: any factor of 8 or 16 bits.
#[diagnostic::on_unimplemented(
    message = "tensor cores have no 2:4 sparse factor of `{Self}`",
    note = "they have for `f16`, `bf16`, `i8`, `u8`, `F8E4M3` and `F8E5M2`"
)]
pub trait SparseFactor: SparseFormat + Plain + Default + PartialEq {}

macro_rules! formats {
    ($($ty:ty: $format:ident),*) => {$(
        impl SparseFactor for $ty {}

        #[device(__model)]
        impl SparseFormat for $ty {
            fn multiply_sparse<S: Number>(a: [u32; 4], b: [[u32; 4]; 2], at: u32, c: [S; 8]) -> [S; 8] {
                intrinsic!(Unit(__gpu::UnitOp::Multiply {
                    format: __gpu::MatrixFormat::$format,
                    sparse: true
                }))
            }
        }
    )*};
}

formats!(f16: F16, bf16: Bf16, i8: I8, u8: U8, F8E4M3: E4m3, F8E5M2: E5m2);

/// A left factor of `M` rows and `2 × K` columns, of which each row keeps `K`: two in every four.
/// The rest are zero. A product with it takes as long as one with a [`MatrixA`].
#[device(__model)]
#[derive(Clone, Copy, Debug)]
pub struct SparseA<T, const M: usize, const K: usize> {
    kept: MatrixA<T, M, K>,
    positions: u32,
}

#[device(__model)]
impl<T, const M: usize, const K: usize> SparseA<T, M, K> {
    /// Joins a tile of the values that [`compress()`] keeps with their positions. Those of a row
    /// are the `K / 8` elements from `positions[row * stride]`.
    ///
    /// # Panics
    ///
    /// Unless the second position of each pair is greater than the first.
    pub fn new(kept: MatrixA<T, M, K>, positions: &[u16], stride: usize) -> Self
    where
        T: SparseFactor + Factor<M, K>,
    {
        check_extent(positions, stride, M, K / 8);
        let (row, lane) = (lane_id() / 4, lane_id() % 4);
        let (low, to_high) = if K == 16 {
            (row * stride + lane % 2, 8 * stride)
        } else {
            ((row + lane % 2 * 8) * stride + lane / 2 * 2, 1)
        };
        let positions =
            *element(positions, low) as u32 | (*element(positions, low + to_high) as u32) << 16;
        // Each group of four bits keeps its third if `second - first - 1` borrows nothing.
        let (first, second) = (positions & 0x3333_3333, positions >> 2 & 0x3333_3333);
        assert!(
            ((second | 0x4444_4444) - first - 0x1111_1111) & 0x4444_4444 == 0x4444_4444,
            "the two positions in each four columns of a sparse tile must rise"
        );
        Self { kept, positions }
    }
}

/// `a × b + c`, where `b` is the upper and the lower half of a tile of `2 × K` rows.
#[device(__model)]
#[must_use]
pub fn mma_sparse_sync<T: SparseFactor + Factor<16, K>, const K: usize>(
    a: SparseA<T, 16, K>,
    b: [MatrixB<T, K, 16>; 2],
    c: Accumulator<T::Sum, 16, 16>,
) -> Accumulator<T::Sum, 16, 16> {
    let b = [b[0].words, b[1].words];
    Accumulator { elements: T::multiply_sparse(a.kept.words, b, a.positions, c.elements) }
}

/// On the host, turns the rows of a matrix into what [`SparseA::new`] takes: two values of each
/// four, and a `u16` for each sixteen, with two bits for the position of each value that is kept.
///
/// # Errors
///
/// `InvalidConfiguration` if the length is no multiple of 16, or if more than two of four
/// neighbours are not zero.
pub fn compress<T: SparseFactor>(dense: &[T]) -> Result<(Vec<T>, Vec<u16>), Error> {
    let refuse = |title: String| Err(Error::new(ErrorKind::InvalidConfiguration, title));
    if !dense.len().is_multiple_of(16) {
        return refuse(format!(
            "a sparse matrix has a multiple of 16 elements, not {}",
            dense.len()
        ));
    }
    let (mut kept, mut positions) = (Vec::new(), vec![0; dense.len() / 16]);
    for (index, four) in dense.chunks_exact(4).enumerate() {
        let mut order = [0, 1, 2, 3];
        order.sort_by_key(|&at| four[at] == T::default());
        if four[order[2]] != T::default() {
            let (first, last) = (index * 4, index * 4 + 3);
            return refuse(format!("more than two of the elements {first} to {last} are not zero"));
        }
        let [first, second] = [order[0].min(order[1]), order[0].max(order[1])];
        kept.extend([four[first], four[second]]);
        positions[index / 4] |= ((first | second << 2) as u16) << (index % 4 * 4);
    }
    Ok((kept, positions))
}
