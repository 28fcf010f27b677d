//! The profiler: its counters, estimates, advice, timelines and files.

mod advice;
mod counters;
mod estimates;
mod files;
mod kernels;
mod page;
mod shares;
#[path = "../support/mod.rs"]
mod support;
mod timeline;

use gpu_runtime::{Call, Device, Dim3, Profile};

/// A simulated H100 that profiles and does not check.
fn profiling() -> Device {
    support::simulator().checks(false).profile(true).build().unwrap()
}

fn profile(gpu: &Device, grid: impl Into<Dim3>, block: impl Into<Dim3>, call: Call<'_>) -> Profile {
    gpu.launch(grid, block, call).unwrap().profile().unwrap().clone()
}
