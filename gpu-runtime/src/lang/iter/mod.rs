//! Iterators. Typed code has the models in this module where the plain body has those of `std`.

mod adaptors;
mod cloning;
mod ranges;
mod sequences;
pub mod sources;
mod stateful;
mod traits;

pub use cloning::{CloneMethod, Duplicable};
pub(super) use ranges::is_exhausted;
pub use ranges::{GridStride, InclusiveRangeMethods, RangeMethods, grid_stride};
pub(super) use sequences::{Chunks, Items, Owned};
pub use traits::{DoubleEndedIterator, ExactSizeIterator, IntoIterator, Iterator};
