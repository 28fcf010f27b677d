//! A tiled matrix product with a wrong index that is in bounds and has no race, so no check finds it.
//! `docs/debugging.md` finds it with `GPU_DEBUG=1 cargo run --example wrong_index`.

use gpu_runtime::prelude::*;

const T: usize = 16;

#[device]
fn at(row: usize, col: usize, n: usize) -> usize {
    row * n + col
}

#[kernel]
fn matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    #[shared]
    let mut sa: [[f32; T]; T];
    #[shared]
    let mut sb: [[f32; T]; T];
    let (tx, ty) = (threadIdx.x, threadIdx.y);
    let (row, col) = (blockIdx.y * T + ty, blockIdx.x * T + tx);
    let mut sum = 0.0;
    for m in 0..n / T {
        sa[ty][tx] = a[at(row, m * T + tx, n)];
        sb[ty][tx] = b[at(m * T + tx, col, n)];
        syncthreads();
        for k in 0..T {
            sum += sa[ty][k] * sb[k][tx];
        }
        syncthreads();
    }
    c[at(row, col, n)] = sum;
}

fn main() -> Result<(), gpu_runtime::Error> {
    let (gpu, n) = (Device::new()?, 32);
    // `a` is the identity and `b[i]` is `i`, so `c[i]` should be `i` too.
    let a = Vec::from_iter((0..n * n).map(|i| f32::from(i / n == i % n)));
    let b = Vec::from_iter((0..n * n).map(|i| i as f32));
    let (a, b, mut c) = (gpu.upload(&a)?, gpu.upload(&b)?, gpu.zeros(n * n)?);
    gpu.launch((n / T, n / T), (T, T), matmul(&a, &b, &mut c, n))?;
    println!("c[17] is {}, and should be 17", c.to_vec()?[17]);
    Ok(())
}
