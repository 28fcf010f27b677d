//! Every method of `std` that kernels have gives what `std`'s gives, on every engine: the same
//! value or a panic, after the same calls of the user's closures and methods.

// The rows are written to call each method by name, not to be idiomatic.
#![allow(
    clippy::style,
    clippy::complexity,
    clippy::perf,
    clippy::forget_non_drop,
    clippy::cast_nan_to_int,
    dropping_references,
    dropping_copy_types
)]

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod table;
mod log;
mod spy;

mod comparisons;
mod coverage;
mod floats;
mod integers;
mod iterators;
mod options;
mod slices;
mod text;
mod wrappers;
