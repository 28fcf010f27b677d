//! The interpreter's schedule is the same every time, and a seed shuffles it.

use std::collections::BTreeSet;

use gpu_runtime::DeviceBuilder;
use gpu_runtime::prelude::*;

use crate::support::simulator;

#[kernel]
fn draw_tickets(next: &mut u32, tickets: &mut [u32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    if threadIdx.x % 32 < 16 {
        tickets[i] = atomic_add(next, 1);
    } else {
        let ticket = atomic_add(next, 1);
        tickets[i] = ticket;
    }
}

fn tickets(builder: DeviceBuilder) -> Vec<u32> {
    let gpu = builder.checks(true).build().unwrap();
    let mut tickets = gpu.zeros(40 * 64).unwrap();
    gpu.launch(40, 64, draw_tickets(&mut gpu.zeros(1).unwrap(), &mut tickets)).unwrap();
    tickets.to_vec().unwrap()
}

#[test]
fn by_default_blocks_warps_and_arms_run_in_order_at_any_worker_count() {
    for workers in [1, 4] {
        assert!(tickets(simulator().workers(workers)).into_iter().eq(0..40 * 64));
    }
}

#[test]
fn a_seed_shuffles_blocks_warps_and_arms_reproducibly() {
    let schedules: BTreeSet<_> =
        (0..4).map(|seed| tickets(simulator().seed(seed).workers(1))).collect();
    assert_eq!(schedules.len(), 4);
    assert!(schedules.contains(&tickets(simulator().seed(2).workers(4))));
    for tickets in &schedules {
        let both_orders = |distance: usize| {
            let orders = (0..39).map(|block| tickets[block * 64] < tickets[block * 64 + distance]);
            orders.collect::<BTreeSet<_>>().len() == 2
        };
        assert!(both_orders(16) && both_orders(32) && both_orders(64));
    }
}

#[test]
fn a_correct_kernel_gives_one_result_under_every_seed() {
    #[kernel]
    fn collatz(out: &mut [u32]) {
        #[shared]
        let mut steps: [u32; 70];
        let t = threadIdx.x;
        let (mut n, mut count) = (t + 1, 0);
        while n != 1 {
            if n.is_multiple_of(2) {
                n /= 2;
            } else if n == 5 {
                count += 5;
                break;
            } else {
                n = 3 * n + 1;
            }
            count += 1;
        }
        steps[t] = count;
        syncthreads();
        out[blockIdx.x * 70 + t] = steps[69 - t] * activemask().count_ones();
    }
    let steps = |n: u32| {
        std::iter::successors(Some(n), |&n| (n != 1).then_some([n / 2, 3 * n + 1][n as usize % 2]))
            .count() as u32
            - 1
    };
    let expected: Vec<_> =
        (0..140).map(|i| steps(70 - i % 70) * if i % 70 < 64 { 32 } else { 6 }).collect();
    for seed in 0..8 {
        let gpu = simulator().seed(seed).build().unwrap();
        let mut out = gpu.zeros(140).unwrap();
        gpu.launch(2, 70, collatz(&mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

#[test]
fn a_seed_finds_the_lowest_faulting_block_of_a_huge_grid_and_runs_each_lower_one_once() {
    #[kernel]
    fn count(runs: &mut [u32]) {
        runs[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] += 1;
    }
    for (seed, grid) in (0..4).flat_map(|it| [(it, (50, 1, 1)), (it, (1 << 30, 65535, 65535))]) {
        let gpu = simulator().seed(seed).build().unwrap();
        let mut runs = gpu.zeros(40).unwrap();
        let error = gpu.launch(grid, 1, count(&mut runs)).unwrap_err();
        assert_eq!(error.findings()[0].places()[0].block(), Some((40, 0, 0).into()));
        assert_eq!(runs.to_vec().unwrap(), [1; 40]);
    }
}
