//! Threads meet at the same barrier, through the same calls and iterations, or have returned.
//! The kernels that do not could hang a real GPU, and never run on one.

use gpu_runtime::Call;
use gpu_runtime::prelude::*;

use crate::support::{Gpu, assert_error, each_engine, each_simulated};

#[track_caller]
fn diverges(gpu: &Gpu, call: Call<'_>, parts: &[&str]) {
    assert_error(gpu.launch(2, 64, call), ErrorKind::BarrierDivergence, parts);
}

#[test]
fn a_thread_that_goes_around_a_barrier_is_reported() {
    #[kernel(runtime_barriers)]
    fn some(count: usize) {
        if threadIdx.x < count {
            syncthreads();
        }
    }
    each_simulated(|gpu| {
        for count in [1, 16, 32, 63] {
            let absent = format!("thread ({count}, 0, 0) went around");
            diverges(gpu, some(count), &["`some`", "block (0, 0, 0)", "syncthreads()", &absent]);
        }
        gpu.launch(2, 64, some(0)).unwrap();
        gpu.launch(2, 64, some(64)).unwrap();
    });
}

#[test]
fn barriers_in_two_arms_or_two_calls_are_different_barriers() {
    #[device]
    fn wait() {
        syncthreads();
    }
    #[kernel(runtime_barriers)]
    fn arms(count: usize, out: &mut [u32]) {
        if threadIdx.x < count {
            wait();
            atomic_add(&mut out[0], 1);
        } else {
            wait();
        }
    }
    each_simulated(|gpu| {
        for count in [5, 32] {
            diverges(gpu, arms(count, &mut gpu.zeros(1).unwrap()), &["in `wait`, called at"]);
        }
    });
}

#[test]
fn both_barriers_are_named() {
    #[device]
    fn finish() {
        syncthreads(); // in the callee
    }
    #[kernel(runtime_barriers)]
    fn three_ways(ways: &[u32], out: &mut [u32]) {
        let way = ways[blockIdx.x * 64 + threadIdx.x];
        if way == 1 {
            finish();
        } else if way == 2 {
            out[threadIdx.x] = 2;
            syncthreads(); // in the arm
        }
        syncthreads(); // at the end
    }
    /// Running the block again takes every thread the same way.
    #[kernel(runtime_barriers)]
    fn consuming(ways: &mut [u32]) {
        let way = std::mem::replace(&mut ways[blockIdx.x * 64 + threadIdx.x], 0);
        if way == 1 {
            finish();
        }
        syncthreads(); // at the end
    }
    each_simulated(|gpu| {
        let ways = |first: u32, rest: u32| {
            gpu.upload(&[&[0; 64][..], &[first; 40], &[rest; 24]].concat()).unwrap()
        };
        let (callee, arm, end) = ("// in the callee", "// in the arm", "// at the end");
        for (first, rest, parts) in
            [(1, 0, [callee, end]), (2, 1, [callee, arm]), (0, 2, [arm, end])]
        {
            let parts = [parts[0], parts[1], "block (1, 0, 0)", "thread (40, 0, 0) waits here"];
            diverges(gpu, three_ways(&ways(first, rest), &mut gpu.zeros(64).unwrap()), &parts);
        }
        diverges(gpu, consuming(&mut ways(1, 0)), &[callee, end, "thread (40, 0, 0) waits here"]);
    });
}

#[test]
fn the_same_barrier_in_another_iteration_is_a_different_one() {
    #[kernel(runtime_barriers)]
    fn by_turns(group: usize, rounds: usize) {
        for round in 0..rounds {
            if threadIdx.x / group % 2 == round {
                syncthreads();
            }
        }
    }
    #[kernel(runtime_barriers)]
    fn ragged(group: usize) {
        for _ in 0..=threadIdx.x / group {
            syncthreads();
        }
    }
    each_simulated(|gpu| {
        for group in [1, 32] {
            diverges(gpu, by_turns(group, 2), &[]);
            diverges(gpu, ragged(group), &[]);
        }
    });
}

#[test]
fn a_return_excuses_no_barrier_that_the_thread_has_already_gone_around() {
    #[kernel(runtime_barriers)]
    fn afterwards(count: usize, out: &mut [u32]) {
        if threadIdx.x < count {
            syncthreads();
        }
        if threadIdx.x >= count {
            return;
        }
        atomic_add(&mut out[0], 1);
    }
    #[kernel(runtime_barriers)]
    fn next_iteration(count: usize, rounds: usize) {
        for round in 0..rounds {
            if threadIdx.x >= count && round == 1 {
                return;
            }
            if threadIdx.x < count {
                syncthreads();
            }
        }
    }
    each_simulated(|gpu| {
        for count in [7, 32] {
            diverges(gpu, afterwards(count, &mut gpu.zeros(1).unwrap()), &[]);
            diverges(gpu, next_iteration(count, 2), &[]);
        }
    });
}

#[test]
fn the_return_of_a_helper_excuses_nothing() {
    #[device]
    fn wait_if(waits: bool) {
        if !waits {
            return;
        }
        syncthreads();
    }
    #[kernel(runtime_barriers)]
    fn helped(count: usize) {
        wait_if(threadIdx.x < count);
    }
    each_simulated(|gpu| diverges(gpu, helped(40), &["thread (40, 0, 0)"]));
}

#[test]
fn threads_may_return_before_a_barrier_and_their_writes_are_seen() {
    #[kernel]
    fn halving(out: &mut [u32]) {
        #[shared]
        let mut sums: [u32; 128];
        let t = threadIdx.x;
        sums[t] = t as u32;
        let mut alive = 64;
        while alive > 0 {
            if t >= alive {
                return;
            }
            syncthreads();
            sums[t] += sums[t + alive];
            alive /= 2;
        }
        out[blockIdx.x] = sums[0];
    }
    each_engine(|gpu| {
        let mut out = gpu.zeros(3).unwrap();
        gpu.launch(3, 128, halving(&mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [127 * 64; 3]);
    });
}

#[test]
fn threads_may_return_in_the_arm_after_the_one_with_the_barrier() {
    #[kernel(runtime_barriers)]
    fn other_arm(count: usize, out: &mut [usize]) {
        #[shared]
        let mut seen: [usize; 64];
        let t = threadIdx.x;
        if t < count {
            syncthreads();
        } else {
            seen[t - count] = t;
            return;
        }
        out[t] = seen[t];
    }
    each_simulated(|gpu| {
        for count in [10, 32] {
            let mut out = gpu.zeros(count).unwrap();
            gpu.needing_interpreter().launch(1, 64, other_arm(count, &mut out)).unwrap();
            assert!(out.to_vec().unwrap().into_iter().eq(count..2 * count));
        }
    });
}

#[test]
fn barriers_under_conditions_that_a_whole_block_shares_are_fine() {
    #[kernel]
    fn nested(rows: usize, columns: usize, count: &mut u32) {
        for row in 0..rows {
            for _ in 0..columns {
                if (row + blockIdx.x).is_multiple_of(2) {
                    syncthreads();
                } else if syncthreads_or(threadIdx.x == 200) {
                    return;
                }
                atomic_add(count, 1);
            }
        }
    }
    each_engine(|gpu| {
        let mut count = gpu.zeros(1).unwrap();
        gpu.launch(2, 96, nested(3, 2, &mut count)).unwrap();
        assert_eq!(count.to_vec().unwrap(), [2 * 576]);
    });
}
