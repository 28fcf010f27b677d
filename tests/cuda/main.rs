//! The generated CUDA C++, and what it must compute. Only the source and the compiler are looked
//! at without a card; with `GPU_DEVICE=cuda` the behaviour tests run on one.

#[path = "../support/mod.rs"]
mod support;

mod compiler;
mod divergence;
mod faults;
mod hoisting;
mod indices;
mod names;
mod operations;
mod remainders;
mod saved;
mod scalar;
mod sizes;
mod snapshots;

use support::ptx;
