//! Cooperative launches, and the barrier of the whole grid.

use std::time::Duration;

use gpu_runtime::Error;
use gpu_runtime::prelude::*;

use crate::support::{
    assert_error, checked, each_engine, each_simulated, each_simulated_with, simulator,
};

/// A scan by doubling, which takes a barrier of the grid for each step.
#[kernel]
fn prefix_sums(meets: bool, even: &mut [u32], odd: &mut [u32]) {
    let (mut from, mut to, mut distance) = (even, odd, 1);
    while distance < from.len() {
        for i in grid_stride(from.len()) {
            to[i] = from[i] + if i >= distance { from[i - distance] } else { 0 };
        }
        if meets {
            grid_sync();
        } else {
            syncthreads();
        }
        std::mem::swap(&mut from, &mut to);
        distance *= 2;
    }
}

fn scanned(gpu: &Device, blocks: usize, threads: usize, meets: bool) -> Result<Vec<u32>, Error> {
    let (mut even, mut odd) = (gpu.upload(&[1; 1000])?, gpu.uninit(1000)?);
    gpu.launch(blocks, threads, prefix_sums(meets, &mut even, &mut odd).cooperative())?;
    even.to_vec()
}

#[test]
fn the_whole_grid_meets_between_steps() {
    let expected = Vec::from_iter(1..=1000);
    each_engine(|gpu| {
        assert_eq!(scanned(gpu, 1, 7, true).unwrap(), expected);
        assert_eq!(scanned(gpu, 13, 50, true).unwrap(), expected);
    });
    for seed in 0..4 {
        let gpu = simulator().checks(true).seed(seed).build().unwrap();
        assert_eq!(scanned(&gpu, 5, 64, true).unwrap(), expected);
    }
    assert_error(scanned(&checked(), 13, 50, false), ErrorKind::DataRace, &["grid_sync()"]);
}

/// The threads from the first of `staying` to the second count the rounds. A thread whose number
/// is `failing` divides by zero.
#[kernel]
fn count_rounds(staying: [usize; 2], failing: usize, totals: &mut [usize], seen: &mut [usize]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    for total in totals {
        atomic_add(total, 1 / i.abs_diff(failing).min(1));
        if !(staying[0]..staying[1]).contains(&i) {
            return;
        }
        grid_sync();
        seen[i] += *total;
    }
}

#[test]
fn a_grid_that_fills_the_card_meets_and_one_block_more_is_refused() {
    each_engine(|gpu| {
        let (mut totals, mut seen) = (gpu.zeros(2).unwrap(), gpu.zeros(1 << 19).unwrap());
        let mut call = |blocks: Option<usize>| {
            let call =
                count_rounds([0, usize::MAX], usize::MAX, &mut totals, &mut seen).cooperative();
            let most = gpu.resident_blocks(32, &call)?;
            gpu.launch(blocks.unwrap_or(most), 32, call).map(|_| most)
        };
        let most = call(None).unwrap();
        let parts =
            ["too many blocks", &format!("allows {most} of these at once"), "resident_blocks"];
        assert_error(call(Some(most + 1)), ErrorKind::OutOfResources, &parts);
        assert!(seen.to_vec().unwrap()[..most * 32].iter().all(|&seen| seen == 2 * most * 32));
    });
}

#[test]
fn threads_that_return_are_excused_and_one_that_fails_strands_nobody() {
    each_engine(|gpu| {
        let run = |failing| {
            let (mut totals, mut seen) = (gpu.zeros(3)?, gpu.zeros(400)?);
            gpu.launch(
                8,
                50,
                count_rounds([70, 260], failing, &mut totals, &mut seen).cooperative(),
            )?;
            seen.to_vec()
        };
        assert_error(run(120), ErrorKind::DivideByZero, &["block (2, 0, 0), thread (20, 0, 0)"]);
        let expected = (0..400).map(|i| if (70..260).contains(&i) { 400 + 2 * 190 } else { 0 });
        assert_eq!(run(usize::MAX).unwrap(), Vec::from_iter(expected));
    });
}

#[kernel(registers = 32)]
fn greedy(data: &mut [f32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = i as f32;
    grid_sync();
}

/// Its values are many, but the simulator's estimate may still be below the compiler's count.
#[kernel]
fn hungry(data: &mut [f64]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    let x = data[i];
    grid_sync();
    data[i] = x.powf(x + 1.0) + x.tan();
}

#[test]
fn as_many_blocks_as_the_card_says_are_accepted_whatever_the_compiler_does() {
    each_engine(|gpu| {
        let (mut singles, mut doubles) = (gpu.zeros(1 << 19).unwrap(), gpu.zeros(1 << 19).unwrap());
        for call in [greedy(&mut singles).cooperative(), hungry(&mut doubles).cooperative()] {
            let blocks = gpu.resident_blocks(96, &call).unwrap();
            gpu.launch(blocks, 96, call).unwrap();
        }
    });
}

#[kernel]
fn rounds_by_block(rounds: &[usize]) {
    for _ in 0..rounds[blockIdx.x] {
        grid_sync();
    }
}

#[test]
fn blocks_that_disagree_on_the_barriers_are_reported() {
    each_simulated(|gpu| {
        let rounds = gpu.upload(&[2, 2, 1, 2]).unwrap();
        let parts = ["of block (2, 0, 0) went around", "all blocks of the grid"];
        assert_error(
            gpu.launch(4, 8, rounds_by_block(&rounds).cooperative()),
            ErrorKind::BarrierDivergence,
            &parts,
        );
    });
}

#[kernel]
fn wait_before_barrier(flag: &mut u32) {
    while blockIdx.x == 1 && atomic_load(flag) == 0 {}
    grid_sync();
    atomic_store(flag, 1);
}

#[test]
fn a_grid_that_cannot_go_on_or_never_ends_does_not_hang() {
    each_simulated_with(&simulator().timeout(Duration::from_millis(300)), |gpu| {
        let stuck = gpu.launch(3, 8, wait_before_barrier(&mut gpu.zeros(1).unwrap()).cooperative());
        assert_error(stuck, ErrorKind::Deadlock, &["wait in this loop", "wait at this barrier"]);
        let rounds = gpu.upload(&[usize::MAX; 3]).unwrap();
        assert_error(
            gpu.launch(3, 8, rounds_by_block(&rounds).cooperative()),
            ErrorKind::Timeout,
            &[],
        );
    });
}

#[test]
fn a_grid_barrier_needs_a_cooperative_launch_on_a_card_that_has_them() {
    let launch = |name, more: fn(gpu_runtime::Call<'_>) -> gpu_runtime::Call<'_>| {
        let gpu = simulator().name(name).profile(true).build()?;
        gpu.launch(2, 8, more(rounds_by_block(&gpu.upload(&[3; 2])?)))
    };
    let parts = ["not cooperative", "grid_sync();", "`.cooperative()`"];
    assert_error(launch("h100", |call| call), ErrorKind::InvalidConfiguration, &parts);
    assert_error(
        launch("gtx960", |call| call.cooperative()),
        ErrorKind::Unsupported,
        &["capability 6.0"],
    );
    assert_error(
        launch("h100", |call| call.cooperative().cluster(2)),
        ErrorKind::Unsupported,
        &["clusters"],
    );
    assert_eq!(launch("p100", |call| call.cooperative()).unwrap().profile().unwrap().barriers, 6);
}

#[test]
fn cooperative_launches_follow_each_other_in_a_stream() {
    each_engine(|gpu| {
        let stream = gpu.stream().unwrap();
        let (mut even, mut odd) = (gpu.upload(&[1; 16]).unwrap(), gpu.uninit(16).unwrap());
        for _ in 0..2 {
            stream.launch(4, 3, prefix_sums(true, &mut even, &mut odd).cooperative()).unwrap();
        }
        stream.synchronize().unwrap();
        assert_eq!(even.to_vec().unwrap(), Vec::from_iter((1..=16).map(|n| n * (n + 1) / 2)));
    });
}

#[test]
fn a_grid_that_meets_until_a_flag_stays_down_needs_no_interpreter() {
    #[kernel]
    fn until_quiet(flags: &mut [u32], rounds: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        for (round, flag) in flags.iter_mut().enumerate() {
            if i % 5 > round {
                atomic_or(flag, 1);
            }
            grid_sync();
            if atomic_load(flag) == 0 {
                break;
            }
            rounds[i] += 1;
        }
    }

    each_engine(|gpu| {
        let (mut flags, mut rounds) = (gpu.zeros(9).unwrap(), gpu.zeros(96).unwrap());
        gpu.launch(3, 32, until_quiet(&mut flags, &mut rounds).cooperative()).unwrap();
        assert_eq!(rounds.to_vec().unwrap(), [4; 96]);
    });
}

#[test]
fn a_thread_that_returned_early_is_not_blamed_for_those_that_went_around() {
    #[kernel(runtime_barriers)]
    fn mixed(early: usize, out: &mut [u32]) {
        if blockIdx.x == 2 && threadIdx.x / 64 == early {
            return;
        }
        if blockIdx.x != 2 {
            grid_sync();
        }
        if out.len() > 1 {
            return;
        }
        out[0] = 1;
    }

    each_simulated(|gpu| {
        for (early, thread) in [(0, "thread (64, 0, 0)"), (1, "thread (0, 0, 0)")] {
            let failed = gpu.launch(4, 128, mixed(early, &mut gpu.zeros(2).unwrap()).cooperative());
            assert_error(failed, ErrorKind::BarrierDivergence, &["block (2, 0, 0)", thread]);
        }
    });
}
