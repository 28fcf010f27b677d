//! The help of a race names its cause, and offers nothing that would hide it or leave it.

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3};

use crate::schedules;
use crate::support::assert_error;

/// Asserts that each finding has each of `parts` and none of `absent`, on every schedule.
#[track_caller]
fn advised(
    (grid, block): (impl Into<Dim3>, impl Into<Dim3>),
    call: impl Fn(&mut Buffer<usize>) -> Call<'_>,
    parts: &[&str],
    absent: &[&str],
) {
    let (grid, block) = (grid.into(), block.into());
    for gpu in schedules() {
        let result = gpu.launch(grid, block, call(&mut gpu.zeros(1024).unwrap()));
        for finding in assert_error(result, ErrorKind::DataRace, &[]).findings() {
            let remarks = Vec::from_iter(finding.helps().chain(finding.notes())).join("\n");
            for part in parts {
                assert!(remarks.contains(part), "`{part}` is missing from:\n{finding}");
            }
            for part in absent.iter().chain(&["allow_race"]) {
                assert!(!remarks.contains(part), "`{part}` is in:\n{finding}");
            }
        }
    }
}

#[test]
fn a_forgotten_block_index_is_named() {
    #[kernel]
    fn guarded(out: &mut [usize]) {
        if blockIdx.x * blockDim.x + threadIdx.x < out.len() {
            out[threadIdx.x] = 1;
        }
    }
    #[kernel]
    fn strided(out: &mut [usize]) {
        for i in (threadIdx.x..out.len()).step_by(blockDim.x) {
            let old = out[i];
            out[i] = old + 1;
        }
    }
    #[kernel]
    fn totals(out: &mut [usize]) {
        if threadIdx.x == 0 {
            out[0] = blockIdx.x;
        }
    }
    let parts = ["not depend on `blockIdx.x`", "`blockIdx.x * blockDim.x + threadIdx.x`"];
    advised((2, 64), guarded, &parts, &["atomic", "`threadIdx.x`", "== 0"]);
    advised((2, 64), strided, &parts, &["grid_sync", "atomic"]);
    advised((2, 64), totals, &["put `blockIdx.x` in the index"], &["atomic"]);
}

#[test]
fn only_the_axes_that_are_forgotten_are_named() {
    #[kernel]
    fn no_block_y(out: &mut [usize]) {
        out[threadIdx.y * 32 + blockIdx.x * 8 + threadIdx.x] = 1;
    }
    #[kernel]
    fn no_thread_z(out: &mut [usize]) {
        out[blockIdx.x * 64 + threadIdx.y * 8 + threadIdx.x] = 1;
    }
    #[kernel]
    fn nothing(out: &mut [usize]) {
        out[3] = threadIdx.x;
    }
    advised(((2, 2), (8, 8)), no_block_y, &["on `blockIdx.y`,"], &["blockIdx.x"]);
    advised((2, (8, 8, 2)), no_thread_z, &["on `threadIdx.z`,"], &["blockIdx"]);
    advised((2, 64), nothing, &["on `blockIdx.x`", "on `threadIdx.x`"], &[]);
}

#[test]
fn an_index_that_is_there_is_not_called_forgotten() {
    #[kernel]
    fn overlapping(out: &mut [usize]) {
        out[blockIdx.x + threadIdx.x] = 1;
    }
    #[kernel]
    fn counted(out: &mut [usize]) {
        let mut steps = 0;
        while steps * steps < blockIdx.x {
            steps += 1;
        }
        out[steps * 32 + threadIdx.x] = 1;
    }
    #[kernel]
    fn histogram(out: &mut [usize]) {
        let bin = out[512 + blockIdx.x * 32 + threadIdx.x];
        out[bin] += 1;
    }
    advised((2, 32), overlapping, &["the same index"], &["not depend", "atomic"]);
    advised((4, 32), counted, &["the same index"], &["not depend"]);
    advised((2, 32), histogram, &["`atomic_add`"], &["not depend"]);
}

#[test]
fn the_barrier_that_is_offered_spans_all_threads_that_race() {
    #[kernel]
    fn spread(out: &mut [usize]) {
        #[shared]
        let mut value: usize;
        for round in 0..2 {
            if threadIdx.x == 0 {
                value = round;
            }
            syncthreads();
            out[threadIdx.x] += value;
        }
    }
    #[kernel]
    fn shift(out: &mut [usize]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = out[i + 1];
    }
    advised((1, 128), spread, &["`syncthreads()` at the end"], &["syncwarp"]);
    advised((1, 32), spread, &["`syncwarp` is enough"], &[]);
    advised((2, 32), shift, &["another buffer"], &["syncwarp", "call `syncth", "atomic"]);
}

#[test]
fn an_atomic_is_offered_for_a_flag_but_not_in_place_of_a_barrier() {
    #[kernel]
    fn unset(out: &mut [usize]) {
        if threadIdx.x == 0 {
            out[0] = 0;
        }
        atomic_add(&mut out[0], 1);
    }
    #[kernel]
    fn set_by_all(out: &mut [usize]) {
        #[shared]
        let mut count: usize;
        count = 0;
        atomic_add(&mut count, 1);
        syncthreads();
        out[threadIdx.x] = count;
    }
    #[kernel]
    fn peek(out: &mut [usize]) {
        if out[0] <= threadIdx.x {
            atomic_max(&mut out[0], threadIdx.x);
        }
    }
    #[kernel]
    fn visited(out: &mut [usize]) {
        out[out[512 + threadIdx.x]] = 1;
    }
    advised((1, 64), unset, &["`syncthreads()`"], &["atomic_store"]);
    advised((1, 64), set_by_all, &["`syncthreads()`"], &["atomic_store"]);
    advised((1, 64), peek, &["`atomic_load`"], &[]);
    advised((1, 64), visited, &["`atomic_store`"], &[]);
}
