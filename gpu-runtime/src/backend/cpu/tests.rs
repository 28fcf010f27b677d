//! The default limit, on every engine, with a budget that a test can afford.

use std::time::Duration;

use crate::backend::cpu::{Launch, Queue};
use crate::frontend::lower::Flavor;
use crate::launch::budget::{TEST_BUDGET, cpu_time};
use crate::launch::{Limit, Output};
use crate::prelude::*;
use crate::{Engine, Error, InstructionSet};

const BUDGET: Duration = Duration::from_millis(40);

/// With one worker, all of a launch runs on this thread.
fn each_of(engines: impl IntoIterator<Item = Engine>, mut test: impl FnMut(&Device)) {
    TEST_BUDGET.set(BUDGET);
    let unchecked = engines.into_iter().map(|engine| (engine, false));
    for (engine, checks) in unchecked.chain([(Engine::Interpreter, true)]) {
        let builder = Device::builder().name("h100").workers(1).engine(engine).checks(checks);
        println!("{engine}, checks: {checks}");
        test(&builder.build().unwrap());
    }
}

fn each_engine(test: impl FnMut(&Device)) {
    let native = InstructionSet::available().into_iter().map(Engine::Native);
    each_of(native.chain([Engine::Interpreter]), test);
}

fn each_interpreter(test: impl FnMut(&Device)) {
    each_of([Engine::Interpreter], test);
}

/// Doubles a launch's rounds until it has taken several budgets.
fn assert_outlasts_budget(mut launch: impl FnMut(u64) -> Result<Report, Error>) {
    launch(1).unwrap();
    let outlasts = |doublings: u32| {
        let start = cpu_time();
        launch(1 << doublings).unwrap_or_else(|error| panic!("{error}"));
        cpu_time() - start > 2 * BUDGET
    };
    assert!((4..40).any(outlasts));
}

#[track_caller]
fn assert_accused(result: Result<Report, Error>, line: &str) {
    let error = result.unwrap_err();
    let report = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Timeout, "{report}");
    for part in ["block (0, 0, 0)", line, "may never end", "default limit", "GPU_TIMEOUT"] {
        assert!(report.contains(part), "`{part}` is missing from:\n{report}");
    }
}

#[device]
fn mix(x: u64) -> u64 {
    x.wrapping_mul(x) ^ (x >> 7) ^ 0x9E37
}

/// It ends, but nobody knows that it does.
#[device]
fn collatz_steps(mut x: u64) -> u64 {
    let mut steps = 0;
    while x > 1 {
        x = if x.is_multiple_of(2) { x / 2 } else { 3 * x + 1 };
        steps += 1;
    }
    steps
}

#[test]
fn a_finite_loop_is_never_charged() {
    #[kernel]
    fn strided(rounds: u64, step: u64, out: &mut [u64]) {
        let (mut i, mut x) = (0, out[threadIdx.x]);
        while i < rounds {
            x = mix(x);
            i += step;
        }
        out[threadIdx.x] = x;
    }
    #[kernel]
    fn filtered(rounds: u64, out: &mut u64) {
        *out = (0..=rounds).filter(|i| i & 3 != 0).fold(0, |x, i| mix(x) ^ i);
    }
    #[kernel]
    fn adapted(rounds: u64, step: usize, out: &mut u64) {
        for i in (0..=rounds).rev().step_by(step).flat_map(|_| (0..3).flat_map(|j| 0..j)) {
            *out = mix(*out) ^ i;
        }
    }
    each_engine(|gpu| {
        let (mut out, mut one) = (gpu.zeros(8).unwrap(), gpu.zeros(1).unwrap());
        assert_outlasts_budget(|rounds| gpu.launch(1, 8, strided(rounds, 3, &mut out)));
        assert_outlasts_budget(|rounds| gpu.launch(1, 1, filtered(rounds, &mut one)));
        assert_outlasts_budget(|rounds| gpu.launch(1, 1, adapted(rounds, 2, &mut one)));
        let error = gpu.launch(1, 8, strided(1, 0, &mut out)).unwrap_err();
        assert!(error.to_string().contains("may never end"), "{error}");
    });
}

#[test]
fn a_short_loop_has_a_new_budget_each_time_that_it_is_entered() {
    #[kernel]
    fn in_a_loop(rounds: u64, out: &mut u64) {
        *out = (0..rounds).map(|i| collatz_steps(27 + i % 999)).sum();
    }
    #[kernel]
    fn in_each_block(out: &mut u64) {
        atomic_add(out, collatz_steps(27 + blockIdx.x as u64 % 999));
    }
    each_engine(|gpu| {
        let mut out = gpu.zeros(1).unwrap();
        assert_outlasts_budget(|rounds| gpu.launch(1, 1, in_a_loop(rounds, &mut out)));
        assert_outlasts_budget(|blocks| gpu.launch(blocks as usize, 1, in_each_block(&mut out)));
    });
}

#[test]
fn an_endless_loop_in_every_block_is_charged_for_all_that_it_holds() {
    #[kernel]
    fn endless<const WORK: u8>(data: &mut [u64]) {
        let (at, mut odd) = (blockIdx.x * blockDim.x + threadIdx.x, 1u64);
        while odd != 0 {
            odd = odd.wrapping_add(2);
            match WORK {
                0 => data[at] = (odd as f64).sin().to_bits(),
                1 => data[at] = (0..data.len() as u64).fold(odd, |x, i| mix(x) ^ i),
                2 => data[at] = collatz_steps(odd % 999),
                _ => syncthreads(),
            }
        }
    }
    each_engine(|gpu| {
        let mut data = gpu.zeros(500 * 64).unwrap();
        assert_accused(gpu.launch(500, 64, endless::<0>(&mut data)), "while odd != 0");
        assert_accused(gpu.launch(500, 64, endless::<1>(&mut data)), "while odd != 0");
        assert_accused(gpu.launch(500, 64, endless::<2>(&mut data)), "while odd != 0");
        assert_accused(gpu.launch(500, 64, endless::<3>(&mut data)), "while odd != 0");
    });
}

#[test]
fn the_inner_loop_is_named_if_that_is_the_endless_one() {
    #[kernel]
    fn nested(out: &mut u64) {
        while *out != 7 {
            let mut odd = *out | 1;
            while odd != 0 {
                odd = odd.wrapping_add(2);
            }
            *out += 1;
        }
    }
    each_engine(|gpu| {
        assert_accused(gpu.launch(1, 1, nested(&mut gpu.zeros(1).unwrap())), "while odd != 0");
    });
}

#[device]
fn meet(arrived: &mut u64, round: u64) {
    atomic_add(arrived, 1);
    while atomic_load(arrived) < (round + 1) * gridDim.x as u64 {}
}

#[test]
fn a_waiting_block_is_not_charged_for_the_work_of_others() {
    #[kernel]
    fn work_and_meet(rounds: u64, arrived: &mut u64, out: &mut [u64]) {
        for phase in 0..3 {
            out[blockIdx.x] = (0..rounds).fold(phase, |x, i| mix(x) ^ i);
            meet(arrived, phase);
        }
    }
    /// Blocks 1 and 2 take turns, while the others wait for the end and count their attempts.
    #[kernel]
    fn rally(rounds: u64, turn: &mut u64, attempts: &mut [u64]) {
        let player = blockIdx.x as u64;
        if player == 1 || player == 2 {
            for round in 0..rounds {
                while atomic_load(turn) != 2 * round + player - 1 {}
                atomic_add(turn, 1);
            }
        }
        while atomic_load(turn) != 2 * rounds {
            attempts[blockIdx.x] += 1;
        }
    }
    each_interpreter(|gpu| {
        let (mut out, zero) = (gpu.zeros(40).unwrap(), || gpu.zeros(1).unwrap());
        assert_outlasts_budget(|n| gpu.launch(40, 1, work_and_meet(n, &mut zero(), &mut out)));
        assert_outlasts_budget(|n| gpu.launch(3, 1, rally(n, &mut zero(), &mut out)));
    });
}

#[test]
fn blocks_that_take_turns_for_ever_share_their_budgets() {
    #[kernel]
    fn restless(flag: &mut u32, attempts: &mut [u64]) {
        while atomic_load(flag) == 0 {
            attempts[blockIdx.x] += 1;
        }
    }
    #[kernel]
    fn in_step(attempts: &mut [u64]) {
        while attempts[blockIdx.x] != u64::MAX {
            attempts[blockIdx.x] += 2;
            grid_sync();
        }
    }
    each_interpreter(|gpu| {
        let (mut flag, mut attempts) = (gpu.zeros(1).unwrap(), gpu.zeros(400).unwrap());
        // Each has a budget of its own too, so a launch that waited for those would not use so little.
        let start = cpu_time();
        assert_accused(gpu.launch(400, 1, restless(&mut flag, &mut attempts)), "while atomic_load");
        attempts.fill(0).unwrap();
        assert_accused(gpu.launch(400, 1, in_step(&mut attempts).cooperative()), "while attempts");
        assert!(cpu_time() - start < 200 * BUDGET);
    });
}

#[test]
fn a_long_launch_tells_a_terminal_once_how_far_it_has_got() {
    #[kernel]
    fn slow() {}
    let (kernel, output) = (slow().ir(Flavor::Plain), &Output::default());
    let (grid, block, cluster, limit) = (9.into(), 1.into(), 1.into(), Limit::default());
    let launch = Launch {
        grid,
        block,
        cluster,
        dynamic_shared: 0,
        arguments: &[],
        workers: 1,
        limit,
        delay: Default::default(),
        output,
    };
    let (queue, mut terminal) = (Queue::new(&kernel, &launch), Vec::new());
    for seconds in 8..13 {
        queue.count_finished(1);
        queue.tell_if_long(Duration::from_secs(seconds), || Some(&mut terminal));
    }
    let expected = "note: kernel `slow` is still running after 10 s; 3 of 9 blocks have finished\n";
    assert_eq!(String::from_utf8(terminal).unwrap(), expected);
}
