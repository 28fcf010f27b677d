//! Random kernels give on every engine what the same source gives as plain Rust.

#![cfg(test)]

#[path = "../../support/mod.rs"]
mod support;
#[path = "../../support/terminal.rs"]
mod terminal;

mod debugged;
mod fixtures;
mod reference;
mod shapes;

/// What `generator/` wrote.
#[allow(warnings, unused, clippy::all)]
mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use gpu_runtime::{Buffer, Call, Dim3};

type Kernel =
    for<'a> fn(usize, &'a Buffer<u32>, &'a mut Buffer<u64>, &'a mut Buffer<u32>) -> Call<'a>;

/// The value of every kernel's scalar parameter.
const N: usize = 37;

/// Small and large values both.
fn input() -> Vec<u32> {
    (0..1024_u32).map(|i| i.wrapping_mul(0x9E37_79B9) >> (i % 5 * 7)).collect()
}

fn compare(blocks: usize, block: Dim3, kernel: Kernel, plain: reference::Plain) {
    let input = input();
    let reference::Outcome { results, totals, .. } = reference::run(blocks, block, &input, plain);
    let expected = (results, totals);
    support::each_engine(|gpu| {
        let (mut out, mut counters) = (gpu.zeros(expected.0.len()).unwrap(), gpu.zeros(8).unwrap());
        let input = gpu.upload(&input).unwrap();
        gpu.launch(blocks, block, kernel(N, &input, &mut out, &mut counters)).unwrap();
        assert_eq!((out.to_vec().unwrap(), counters.to_vec().unwrap()), expected);
    });
}
