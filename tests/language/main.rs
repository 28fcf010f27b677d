//! Kernels mean what Rust means, on every engine.
//!
//! Most tests are written with [`same_as_rust!`]: one `#[device]` function runs in every thread of
//! a kernel and, as plain Rust, on the host.

// Kernels here are written to exercise syntax, not to be idiomatic.
#![allow(clippy::style, clippy::complexity, clippy::manual_contains, clippy::mut_range_bound)]

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod harness;

mod abstraction;
mod arguments;
mod atomics;
mod captures;
mod closures;
mod control;
mod data;
mod derives;
mod destructors;
mod functions;
mod hiding;
mod impls;
mod iterators;
mod limits;
mod long_arrays;
mod macros;
mod memory;
mod names;
mod numbers;
mod output;
mod patterns;
mod pitfalls;
mod recursion;
mod references;
mod results;
mod scalars;
mod spelling;
