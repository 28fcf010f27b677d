//! Past each limit of `docs/limits.md` there is a clear refusal, and no extreme input is a panic.

#[path = "../support/mod.rs"]
mod support;

mod code;
mod empty;
mod environment;
mod extremes;
mod extremes_in_kernels;
mod memory;
mod races;
mod reports;

use gpu_runtime::prelude::*;

#[kernel]
fn increment(values: &mut [u32]) {
    for i in grid_stride(values.len()) {
        values[i] += 1;
    }
}
