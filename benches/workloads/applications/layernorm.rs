//! The forward layer norm of llm.c, with one block for each row.

use super::prelude::*;

const BLOCK: usize = 128;
const EPSILON: f32 = 1e-5;

/// Gives every thread of the block the sum of their values.
#[device]
fn block_sum(scratch: &mut [f32; BLOCK], value: f32) -> f32 {
    let t = threadIdx.x;
    scratch[t] = value;
    syncthreads();
    let mut stride = BLOCK / 2;
    while stride > 0 {
        if t < stride {
            scratch[t] += scratch[t + stride];
        }
        syncthreads();
        stride /= 2;
    }
    let sum = scratch[0];
    syncthreads();
    sum
}

kernels!(
    pub fn layernorm(channels: usize, input: &[f32], gain: &[f32], bias: &[f32], out: &mut [f32]) {
        #[shared]
        let mut scratch: [f32; BLOCK];
        let start = blockIdx.x * channels;
        let row = &input[start..start + channels];
        let out = &mut out[start..start + channels];
        let t = threadIdx.x;

        let sum = (t..channels).step_by(BLOCK).map(|c| row[c]).sum();
        let mean = block_sum(&mut scratch, sum) / channels as f32;
        let mut squares = 0.0;
        for c in (t..channels).step_by(BLOCK) {
            squares += (row[c] - mean) * (row[c] - mean);
        }
        let variance = block_sum(&mut scratch, squares) / channels as f32;
        let scale = 1.0 / (variance + EPSILON).sqrt();
        for c in (t..channels).step_by(BLOCK) {
            out[c] = (row[c] - mean) * scale * gain[c] + bias[c];
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "layernorm",
    sizes: Sizes { test: 5, cpu: 4096, gpu: Some(1 << 16) },
    prepare,
};

fn prepare(gpu: &Device, rows: usize) -> Result<Job, Error> {
    let channels = 768;
    job!(gpu, layernorm[rows, BLOCK](
        channels;
        input = scaled(rows * channels, 1, -1.0, 3.0),
        gain = scaled(channels, 2, 0.5, 1.0),
        bias = unit(channels, 3);
        out = zeros(rows * channels)
    ), reference = reference)
}

/// Adds in the kernel's order.
fn mean(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = vec![0.0; BLOCK];
    for (c, &value) in row.iter().enumerate() {
        sums[c % BLOCK] += term(value);
    }
    while sums.len() > 1 {
        let upper = sums.split_off(sums.len() / 2);
        sums.iter_mut().zip(upper).for_each(|(lower, upper)| *lower += upper);
    }
    sums[0] / row.len() as f32
}

fn reference(channels: usize, input: &[f32], gain: &[f32], bias: &[f32], out: &mut [f32]) {
    for (out, row) in out.chunks_mut(channels).zip(input.chunks(channels)) {
        let centre = mean(row, |x| x);
        let scale = 1.0 / (mean(row, |x| (x - centre) * (x - centre)) + EPSILON).sqrt();
        for (c, out) in out.iter_mut().enumerate() {
            *out = (row[c] - centre) * scale * gain[c] + bias[c];
        }
    }
}
