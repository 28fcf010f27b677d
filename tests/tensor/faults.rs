//! Faults beside instructions that a card defines only while all threads are there.
//!
//! Each wait in these kernels is one that the generated code gives up after a fault, and the
//! launches that do not fault are correct, so none can hang a card.

use gpu_runtime::ErrorKind::OutOfBounds;
use gpu_runtime::prelude::*;
use gpu_runtime::tensor::*;

use crate::support::{assert_error, checked, each_engine};

/// Each round multiplies twice. `steps` decides which thread fails, and in which round.
#[kernel]
fn chain(steps: &[u32], rounds: usize, out: &mut [f32]) {
    #[shared]
    let mut tile: [f16; 256];
    for at in (threadIdx.x..256).step_by(64) {
        tile[at] = f16::ONE;
    }
    syncthreads();
    let mut sums = Accumulator::fill(0.0);
    for round in 0..rounds {
        let step = steps[round * 64 + threadIdx.x];
        let (a, b) = (MatrixA::<f16, 16, 16>::load(&tile, 16), MatrixB::load(&tile, 16));
        sums = mma_sync(a, b, mma_sync(a, b, sums));
        sums.elements[0] += step as f32;
        syncthreads();
    }
    sums.store(&mut out[(blockIdx.x * 2 + threadIdx.x / 32) * 256..], 16);
}

#[test]
fn a_lane_that_fails_between_products_is_reported_and_the_device_goes_on() {
    each_engine(|gpu| {
        let mut out = gpu.zeros(6 * 256).unwrap();
        for len in [1, 31, 32, 64 + 45, 3 * 64 - 1] {
            let failed = gpu.launch(3, 64, chain(&gpu.zeros(len).unwrap(), 3, &mut out));
            let (thread, index) = (format!("thread ({}, 0, 0)", len % 64), format!("index {len}"));
            assert_error(failed, OutOfBounds, &["block (0, 0, 0)", &thread, &index, "steps["]);
        }
        gpu.launch(3, 64, chain(&gpu.zeros(3 * 64).unwrap(), 3, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [96.0; 6 * 256]);
    });
}

#[kernel]
fn infallible(out: &mut [f32]) {
    let (a, b) = (MatrixA::<f16, 16, 16>::fill(f16::ONE), MatrixB::fill(f16::ONE));
    let sums = mma_sync(a, b, Accumulator::fill(0.0));
    out[threadIdx.x] = sums.elements[0];
}

/// Between its loads, only the alignment of a tile is tested.
#[kernel]
fn two_tiles(start: usize, out: &mut [f32]) {
    #[shared]
    let mut tiles: [f16; 1024];
    let both = &tiles[start..][..512];
    let (a, b) = (MatrixA::<f16, 16, 16>::load(both, 16), MatrixB::load(&both[256..], 16));
    out[threadIdx.x] = mma_sync(a, b, Accumulator::fill(0.0)).elements[0];
}

#[test]
fn a_warp_votes_between_a_check_and_the_next_matrix_instruction_and_nowhere_else() {
    let (steps, mut out) = (checked().zeros(0).unwrap(), checked().zeros(0).unwrap());
    let source = chain(&steps, 0, &mut out).cuda_source();
    let (mut in_doubt, mut products) = (false, 0);
    for line in source.split_once("__global__").unwrap().1.lines() {
        if line.contains("CHECK_INDEX") || line.contains("FAIL") {
            in_doubt = true;
        } else if line.contains("__ballot_sync") {
            assert!(std::mem::take(&mut in_doubt) && line.ends_with("return;"), "{source}");
        } else if ["mma_f16(", "load_tile(", "load_transposed("].iter().any(|it| line.contains(it))
        {
            assert!(!in_doubt, "{source}");
            products += 1;
        }
    }
    // The loop has a copy without its check, and so without a vote.
    assert_eq!((products, source.matches("__ballot_sync").count()), (8, 1), "{source}");
    assert!(!infallible(&mut out).cuda_source().contains("__ballot_sync"));
    let source = two_tiles(0, &mut out).cuda_source();
    assert_eq!(source.matches("__ballot_sync").count(), 1, "{source}");
}

#[kernel]
fn small_copies(input: &[u32], offsets: &[usize], out: &mut [u32]) {
    #[shared]
    let mut tile: [u32; 64];
    let t = threadIdx.x;
    memcpy_async(&mut tile[t], &input[t]);
    pipeline_commit();
    let offset = offsets[t];
    pipeline_wait_prior::<0>();
    out[blockIdx.x * 64 + t] = tile[t] + offset as u32;
}

#[test]
fn a_thread_that_fails_during_its_copy_is_reported_and_the_device_goes_on() {
    each_engine(|gpu| {
        let (input, mut out) = (gpu.upload(&[5; 64]).unwrap(), gpu.zeros(40 * 64).unwrap());
        let (short, whole) = (gpu.zeros(3).unwrap(), gpu.zeros(64).unwrap());
        assert!(small_copies(&input, &short, &mut out).cuda_source().contains("wait_all"));
        let failed = Device::launch(gpu, 40, 64, small_copies(&input, &short, &mut out));
        assert_error(failed, OutOfBounds, &["block (0, 0, 0)", "thread (3, 0, 0)", "offsets[t]"]);
        Device::launch(gpu, 40, 64, small_copies(&input, &whole, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [5; 40 * 64]);
    });
}

/// Thread 0 starts the copy and does not wait for it.
#[kernel]
fn bulk_copy(input: &[u32], before_arrival: &[u32], before_wait: &[u32], out: &mut [u32]) {
    #[shared]
    let mut tile: [u32; 4096];
    #[shared]
    let mut full: AsyncBarrier;
    let t = threadIdx.x;
    if t == 0 {
        full.init(1);
    }
    syncthreads();
    if t == 0 {
        memcpy_bulk(&mut tile, input, &mut full);
        out[blockIdx.x * 64] = before_arrival[0];
        full.arrive();
    } else {
        let extra = before_wait[t];
        full.wait(0);
        out[blockIdx.x * 64 + t] = tile[t * 64] + extra;
    }
}

#[test]
fn a_block_that_fails_during_a_bulk_copy_is_reported_and_the_device_goes_on() {
    each_engine(|gpu| {
        // On a card, later blocks take the place of those that fail.
        let (gpu, blocks) = (gpu.needing_interpreter(), if gpu.is_simulated() { 2 } else { 8000 });
        let (mut input, mut out) = (gpu.pinned(4096).unwrap(), gpu.zeros(blocks * 64).unwrap());
        input.fill(7).unwrap();
        let (seven, none) = (gpu.upload(&[7]).unwrap(), gpu.zeros(0).unwrap());
        let zeros = gpu.zeros(64).unwrap();
        let failed = gpu.launch(blocks, 64, bulk_copy(&input, &none, &zeros, &mut out));
        assert_error(failed, OutOfBounds, &["block (0, 0, 0)", "thread (0, 0, 0)", "arrival[0]"]);
        let failed = gpu.launch(blocks, 64, bulk_copy(&input, &seven, &none, &mut out));
        assert_error(failed, OutOfBounds, &["block (0, 0, 0)", "thread (1, 0, 0)", "wait[t]"]);
        gpu.launch(blocks, 64, bulk_copy(&input, &seven, &zeros, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), vec![7; blocks * 64]);
    });
}

/// Every lane has just stored to the other block when some fail, and a product follows.
#[kernel]
fn in_a_cluster(steps: &[u32], out: &mut [f32]) {
    #[shared]
    let mut inbox: [u32; 32];
    let t = threadIdx.x;
    cluster_sync();
    map_shared_rank_mut(&mut inbox, 1 - cluster_rank())[t] = 2;
    let step = steps[blockIdx.x * 32 + t];
    let (a, b) = (MatrixA::<f16, 16, 16>::fill(f16::ONE), MatrixB::fill(f16::ONE));
    let sums = mma_sync(a, b, Accumulator::fill(0.0));
    cluster_sync();
    out[blockIdx.x * 32 + t] = sums.elements[0] + (inbox[t] + step) as f32;
}

#[test]
fn a_warp_that_fails_while_its_cluster_goes_on_is_reported_and_the_device_goes_on() {
    each_engine(|gpu| {
        let mut out = gpu.zeros(4 * 32).unwrap();
        let failed = gpu.launch(4, 32, in_a_cluster(&gpu.zeros(50).unwrap(), &mut out).cluster(2));
        assert_error(failed, OutOfBounds, &["block (1, 0, 0)", "thread (18, 0, 0)", "index 50"]);
        gpu.launch(4, 32, in_a_cluster(&gpu.zeros(128).unwrap(), &mut out).cluster(2)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [18.0; 128]);
    });
}
