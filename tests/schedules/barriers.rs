//! Barriers across a grid, and other ways for its blocks to finish together.

use gpu_runtime::prelude::*;

use crate::{CORRECT, cases, fence_unless};

const RESETS_LATE: u32 = 1;
const NO_FENCE: u32 = 2;

const ROUNDS: usize = 2;

#[device]
fn exchange_with_neighbour(round: usize, data: &mut [u32]) {
    let blocks = gridDim.x;
    if threadIdx.x == 0 {
        data[(round + 1) * blocks + blockIdx.x] =
            data[round * blocks + (blockIdx.x + 1) % blocks] + 1;
    }
}

/// The central barrier with a generation, as Mellor-Crummey and Scott describe it (1991).
#[kernel]
fn central_barrier(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    for round in 0..ROUNDS {
        exchange_with_neighbour(round, data);
        syncthreads();
        if threadIdx.x == 0 {
            threadfence();
            if atomic_add(&mut sync[0], 1) as usize == gridDim.x - 1 {
                if flaw != RESETS_LATE {
                    atomic_store(&mut sync[0], 0);
                }
                fence_unless(flaw == NO_FENCE);
                atomic_add(&mut sync[1], 1);
                if flaw == RESETS_LATE {
                    atomic_store(&mut sync[0], 0);
                }
            }
            while atomic_load(&sync[1]) as usize == round {}
        }
        syncthreads();
    }
}

/// The first of Xiao and Feng's barriers (2010): one counter that only grows.
#[kernel]
fn counting_barrier(_flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    for round in 0..ROUNDS {
        exchange_with_neighbour(round, data);
        syncthreads();
        if threadIdx.x == 0 {
            threadfence();
            atomic_add(&mut sync[0], 1);
            let goal = ((round + 1) * gridDim.x) as u32;
            while atomic_load(&sync[0]) < goal {}
        }
        syncthreads();
    }
}

/// Their second, with a flag in and a flag out for each block. It was published without the fence.
#[kernel]
fn flag_barrier(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    let (block, blocks, t) = (blockIdx.x, gridDim.x, threadIdx.x);
    if t == 0 {
        atomic_store(&mut data[block], 5);
        fence_unless(flaw == NO_FENCE);
        atomic_store(&mut sync[block], 1);
    }
    if block == 0 {
        while t < blocks && atomic_load(&sync[t]) == 0 {}
        syncthreads();
        if t < blocks {
            atomic_store(&mut sync[blocks + t], 1);
        }
    }
    while t == 0 && atomic_load(&sync[blocks + block]) == 0 {}
    syncthreads();
    assert_eq!(atomic_load(&data[t % blocks]), 5);
}

/// CUDA's sample `threadFenceReduction`, with its partial sums added up atomically.
#[kernel]
fn last_block_reads_total(flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    atomic_add(&mut data[0], 1);
    fence_unless(flaw == NO_FENCE);
    syncthreads();
    if threadIdx.x == 0 && atomic_inc(&mut sync[0], u32::MAX) as usize == gridDim.x - 1 {
        assert_eq!(atomic_load(&data[0]) as usize, gridDim.x * blockDim.x);
    }
}

/// Merrill and Garland's look-back (2016), which relies on blocks starting by their numbers.
#[kernel]
fn look_back(_flaw: u32, sync: &mut [u32], data: &mut [u32]) {
    if threadIdx.x == 0 {
        let block = blockIdx.x;
        while block > 0 && atomic_load(&sync[block - 1]) == 0 {}
        data[block + 1] = data[block] + 1;
        threadfence();
        atomic_store(&mut sync[block], 1);
    }
}

cases! {
    a_central_barrier_is_clean: central_barrier<<<4, 64>>>(CORRECT);
    the_count_is_reset_before_anybody_leaves: central_barrier<<<3, 1>>>(RESETS_LATE) => Deadlock;
    the_reset_is_fenced_before_anybody_leaves: central_barrier<<<3, 1>>>(NO_FENCE) => Deadlock;

    a_counting_barrier_is_clean: counting_barrier<<<4, 64>>>(CORRECT);

    a_barrier_of_flags_is_clean: flag_barrier<<<4, 64>>>(CORRECT);
    a_barrier_of_flags_needs_a_fence: flag_barrier<<<4, 64>>>(NO_FENCE) => Panic;

    the_last_block_sees_a_fenced_total: last_block_reads_total<<<6, 64>>>(CORRECT);
    the_last_block_may_miss_an_unfenced_sum: last_block_reads_total<<<6, 64>>>(NO_FENCE) => Panic;

    looking_back_is_clean: look_back<<<20, 32>>>(CORRECT);
}

#[test]
fn a_block_may_wait_for_an_earlier_one_in_a_grid_that_the_card_cannot_hold() {
    let mut model = gpu_runtime::Properties::named("h100").unwrap();
    model.multiprocessors = 1;
    let report =
        crate::case!(look_back<<<9, 1024>>>(CORRECT)).launch(Device::builder().model(model));
    assert!(report.unwrap().coverage().unwrap().partial() > 0);
}
