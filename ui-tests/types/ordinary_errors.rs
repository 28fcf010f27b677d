use gpu_runtime::prelude::*;

#[kernel]
fn mismatch(x: &[f32], out: &mut [f32]) {
    let i = threadIdx.x;
    let half = x[i] * 0.5;
    let count: u32 = i; //~
    out[i] = half + count as f32;
}

#[device]
fn operands(x: u8, n: bool) -> u8 {
    x * n //~
}

#[device]
fn method(x: f32) -> f32 {
    x.sqr() //~
}

#[kernel]
fn name(out: &mut [f32]) {
    out[0] = missing; //~
}

#[kernel]
fn immutable(out: &mut [f32]) {
    let sum = 0.0;
    sum += 1.0; //~
    out[0] = sum;
}

fn main() {}
