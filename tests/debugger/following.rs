//! The trace of followed threads.

use gpu_runtime::prelude::*;

use crate::support::{in_own_process, simulator};

#[device]
fn mirrored(i: usize, n: usize) -> usize {
    n - 1 - i
}

#[kernel]
fn gather(input: &[f16], out: &mut [f32], count: &mut u32) {
    let t = threadIdx.y * blockDim.x + threadIdx.x;
    let mut sum = 0.0;
    for k in 0..t % 3 {
        sum += input[mirrored(t + k, input.len())].to_f32();
    }
    if t == 0 {
        sum = -1.0;
    }
    out[blockIdx.x * 40 + t] = sum;
    atomic_add(count, 1);
}

/// Asserts that what `child` traces holds these parts in this order. Gives the trace.
fn traces(
    variables: &[(&str, &str)],
    builder: gpu_runtime::DeviceBuilder,
    parts: &[&str],
) -> Option<String> {
    let child = || {
        let gpu = builder.workers(1).build().unwrap();
        let input = gpu.upload(&Vec::from_iter((0..50_u8).map(f16::from))).unwrap();
        for blocks in [2, 1] {
            let (mut out, mut count) = (gpu.zeros(80).unwrap(), gpu.zeros(1).unwrap());
            gpu.launch(blocks, (8, 5), gather(&input, &mut out, &mut count)).unwrap();
        }
    };
    let trace = String::from_utf8(in_own_process(variables, child)?.stderr).unwrap();
    let mut rest = trace.as_str();
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in order in:\n{trace}")).1;
    }
    Some(trace)
}

#[test]
fn a_thread_shows_its_reads_conditions_results_and_writes() {
    let parts = [
        "following thread (3, 1, 0) of block (1, 0, 0) in kernel `gather`",
        "let t = threadIdx.y * blockDim.x + threadIdx.x;  => t = 11\n",
        "for k in 0..t % 3 {  => k = 0\n",
        "=> i = 11, n = 50\n",
        "=> `mirrored` returns 38, input[38] is 38.0, sum = 38.0\n",
        "=> `mirrored` returns 37, input[37] is 37.0, sum = 75.0\n",
        "if t == 0 {  => t == 0 is false\n",
        "=> out[51] = 75.0\n",
        "=> count[0] was 51\n",
        "has no thread (3, 1, 0) in a block (1, 0, 0)",
    ];
    let Some(trace) = traces(&[], simulator().follow([1], [3, 1]), &parts) else { return };
    assert!(!trace.contains("sum = -1.0"), "{trace}");
}

#[test]
fn a_warp_shows_its_active_lanes_and_the_values_of_each() {
    let parts = [
        "following threads 0-31 of block (0, 0, 0)",
        "[0-31]",
        "=> t = {0, 1, ..., 31}\n",
        "[2,5,8,11,14,17,20,23,26,29]",
        "input[{46, 43, ..., 19}] is {46.0, 43.0, 40.0,",
        "=> t == 0 is {true, false (31 times)}\n",
        "[0] ",
        "sum = -1.0;",
        "=> out[{0, 1, ..., 31}] = {-1.0, 48.0, 93.0, 0.0,",
    ];
    traces(&[("GPU_FOLLOW", "0:0-31")], simulator(), &parts);
}

#[test]
fn a_range_of_threads_ends_with_its_block() {
    let parts = ["following threads 36-39 of block (1, 0, 0)", "t = {36, 37, 38, 39}"];
    traces(&[], simulator().follow_threads([1], 36..64), &parts);
}
