//! On a card, a thread that fails leaves and the others go on. That must not show in the error.

use std::thread;
use std::time::Duration;

use gpu_runtime::prelude::*;

use crate::support::{assert_error, each_engine};

/// Bounds every wait, so that a mistake cannot hang a real card.
pub const PATIENCE: u32 = 1 << 22;

#[kernel]
fn copy(input: &[u32], out: &mut [u32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = input[i];
}

#[test]
fn of_many_faults_the_lowest_block_and_thread_is_reported_and_the_device_goes_on() {
    each_engine(|gpu| {
        let (input, mut out) = (gpu.upload(&[9; 1000]).unwrap(), gpu.zeros(1 << 20).unwrap());
        let failed = gpu.launch(4096, 256, copy(&input, &mut out));
        let parts = ["block (3, 0, 0)", "thread (232, 0, 0)", "1000", "out[i] = input[i]"];
        assert_error(failed, ErrorKind::OutOfBounds, &parts);
        gpu.launch(10, 100, copy(&input, &mut out)).unwrap();
        assert_eq!(out.view(..1000).unwrap().to_vec().unwrap(), [9; 1000]);
    });
}

#[kernel]
fn through_shared(input: &[u32], out: &mut [u32]) {
    #[shared]
    let mut divisors: [u32; 64];
    let t = threadIdx.x;
    divisors[t] = 0;
    divisors[t] = input[t];
    syncthreads();
    out[t] = 100 / divisors[63 - t];
}

#[kernel]
fn through_shuffle(input: &[u32], out: &mut [u32]) {
    let t = threadIdx.x;
    out[t] = 100 / shfl_xor_sync(FULL_MASK, input[t], 31);
}

#[kernel]
fn through_votes(input: &[u32], out: &mut [u32]) {
    let value = input[threadIdx.x];
    let mut rounds = 0;
    while !syncthreads_or(threadIdx.x == 63) && rounds < PATIENCE {
        rounds += 1;
    }
    out[threadIdx.x] = value;
}

#[test]
fn what_follows_from_a_missing_thread_does_not_hide_its_fault() {
    each_engine(|gpu| {
        let (input, mut out) = (gpu.upload(&[1; 63]).unwrap(), gpu.zeros(64).unwrap());
        for kernel in [through_shared, through_shuffle, through_votes] {
            let failed = gpu.launch(1, 64, kernel(&input, &mut out));
            assert_error(failed, ErrorKind::OutOfBounds, &["thread (63, 0, 0)"]);
        }
    });
}

#[kernel]
fn never_signals(flag: &mut u32, data: &mut [u32]) {
    if threadIdx.x == 63 {
        data[1] = 7;
        atomic_store(flag, 1);
    }
    let mut rounds = 0;
    while atomic_load(flag) == 0 {
        rounds += 1;
        assert!(rounds < PATIENCE, "waited in vain");
    }
}

#[test]
fn threads_stop_waiting_for_one_that_has_failed() {
    each_engine(|gpu| {
        let (mut flag, mut data) = (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
        let failed = gpu.launch(1, 64, never_signals(&mut flag, &mut data));
        assert_error(failed, ErrorKind::OutOfBounds, &["data[1] = 7"]);
    });
}

#[test]
fn a_waiting_kernel_that_runs_out_of_time_leaves_the_device_usable() {
    let gpu = Device::builder().timeout(Duration::from_millis(100)).build().unwrap();
    let (mut flag, mut data) = (gpu.zeros(1).unwrap(), gpu.zeros(2).unwrap());
    let failed = gpu.launch(1, 32, never_signals(&mut flag, &mut data));
    assert_error(failed, ErrorKind::Timeout, &["never_signals"]);
    data.fill(3).unwrap();
    assert_eq!(data.to_vec().unwrap(), [3, 3]);
}

/// To free memory, the driver waits for every kernel, and holds up other threads meanwhile.
#[test]
fn a_kernel_runs_out_of_time_while_another_thread_frees_memory() {
    let gpu = Device::builder().timeout(Duration::from_millis(100)).build().unwrap();
    let (mut flag, mut data) = (gpu.zeros(1).unwrap(), gpu.zeros(2).unwrap());
    thread::scope(|scope| {
        let launch = scope.spawn(|| gpu.launch(1, 32, never_signals(&mut flag, &mut data)));
        while !launch.is_finished() {
            drop((gpu.zeros::<u8>(1 << 22).unwrap(), gpu.pinned::<u8>(64).unwrap()));
            thread::sleep(Duration::from_millis(1));
        }
        assert_error(launch.join().unwrap(), ErrorKind::Timeout, &["never_signals"]);
    });
}

#[kernel]
fn with_values(a: i8, b: f32, c: f64, d: bool, e: i64) {
    assert!(threadIdx.y < 2, "{a} {b} {c} {d} {e}");
}

#[test]
fn a_panic_brings_back_values_of_every_type() {
    each_engine(|gpu| {
        let failed = gpu.launch((1, 2), (3, 3), with_values(-3, 0.5, -1e-3, true, i64::MIN));
        let parts = ["-3 0.5 -0.001 true -9223372036854775808", "thread (0, 2, 0)"];
        assert_error(failed, ErrorKind::Panic, &parts);
    });
}
