//! What never ends is an error, not a hang. None of this runs on a real GPU.

use std::time::Duration;

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceBuilder, Engine};

use crate::support::{
    assert_error, checked, each_simulated, each_simulated_with, simulator, unchecked,
};

fn impatient() -> DeviceBuilder {
    simulator().timeout(Duration::from_millis(30))
}

/// Ends if `goal` is even.
#[kernel]
fn count_in_twos(goal: u64, out: &mut [u64]) {
    let (mut number, mut steps) = (0u64, 0u64);
    while number != goal && threadIdx.x >= 5 {
        number = number.wrapping_add(2);
        steps = steps.wrapping_mul(3).wrapping_add(1);
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = steps;
}

#[test]
fn a_wall_clock_limit_names_the_loop_and_leaves_the_device_working() {
    each_simulated_with(&impatient(), |gpu| {
        let mut out = gpu.zeros(4 * 64).unwrap();
        let parts = ["`count_in_twos`", "thread (5, 0, 0)", "while number != goal", "30ms"];
        assert_error(gpu.launch(4, 64, count_in_twos(1, &mut out)), ErrorKind::Timeout, &parts);
        assert_eq!(out.to_vec().unwrap().len(), 256);
    });
}

#[test]
fn a_wall_clock_limit_stops_a_huge_grid_without_loops() {
    #[kernel]
    fn nothing() {}
    each_simulated_with(&impatient(), |gpu| {
        assert_error(gpu.launch((1 << 30, 60_000), 1, nothing()), ErrorKind::Timeout, &["30ms"]);
    });
}

#[test]
#[allow(clippy::while_immutable_condition)]
fn the_interpreter_sees_at_once_that_a_loop_cannot_end() {
    #[kernel]
    fn forgetful(flag: &[u32], barrier: bool, out: &mut [u32]) {
        let mut tries = 0u32;
        while flag[0] == 0 {
            tries = tries.wrapping_add(1);
            if barrier {
                syncthreads();
            }
        }
        out[threadIdx.x] = tries;
    }
    for gpu in [checked(), unchecked(Engine::Interpreter)] {
        for barrier in [false, true] {
            let (flag, mut out) = (gpu.zeros(1).unwrap(), gpu.zeros(96).unwrap());
            let result = gpu.launch(5000, 96, forgetful(&flag, barrier, &mut out));
            let parts = ["block (0, 0, 0)", "while flag[0] == 0", "may never end", "can never end"];
            assert_error(result, ErrorKind::Timeout, &parts);
        }
    }
}

#[test]
fn a_long_loop_that_changes_no_memory_is_left_to_finish() {
    each_simulated(|gpu| {
        let mut out = gpu.zeros(40).unwrap();
        gpu.launch(1, 40, count_in_twos(40_000, &mut out)).unwrap();
        let steps = (0..20_000).fold(0u64, |steps, _| steps.wrapping_mul(3).wrapping_add(1));
        assert_eq!(out.to_vec().unwrap()[39], steps);
    });
}

#[test]
fn a_fault_cancels_a_higher_block_that_would_never_end() {
    #[kernel]
    fn fault_first(step: u64) {
        assert!(blockIdx.x != 0);
        let mut number = 0u64;
        while number != 1 {
            number = number.wrapping_add(step);
        }
    }
    each_simulated(|gpu| {
        assert_error(gpu.launch(8, 32, fault_first(2)), ErrorKind::Panic, &["block (0, 0, 0)"]);
    });
}
