//! Iterators. Typed code has the models in this module where the plain body has those of `std`.
//!
//! A model does more than give the same items. A closure may have effects, an iterator may go on
//! after a `None`, and a user's `nth` or `fold` may do anything. So each method of a model calls
//! the methods of the inner iterator that `std`'s calls, and leaves the same state.
//! `tests/std_methods` compares the two.

mod attempts;
mod counting;
mod flatten;
mod itemwise;
mod joined;
mod markers;
mod models;
mod ranges;
mod sequences;
pub mod sources;
mod splits;
mod stateful;
mod traits;
mod walks;

pub use attempts::ControlFlowMethods;
pub(super) use ranges::is_exhausted;
pub use ranges::{
    GridStride, InclusiveRangeMethods, RangeFromMethods, RangeMethods, RangeToInclusiveMethods,
    RangeToMethods, grid_stride,
};
pub(super) use sequences::{ArrayWindows, Chunks, Items, Owned};
pub(super) use splits::{ChunkBy, Split};
pub use traits::{DoubleEndedIterator, ExactSizeIterator, IntoIterator, Iterator};
