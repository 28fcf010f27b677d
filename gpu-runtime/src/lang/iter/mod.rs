//! Iterators. Typed code has the models in this module where the plain body has those of `std`.

mod adaptors;
mod cloning;
mod ranges;
mod sequences;
mod traits;

pub(super) use adaptors::{Successors, Zip};
pub use cloning::CloneMethod;
pub use ranges::{GridStride, InclusiveRangeMethods, RangeMethods, grid_stride};
pub(super) use sequences::{Chunks, Items};
pub use traits::{DoubleEndedIterator, ExactSizeIterator, IntoIterator, Iterator};
