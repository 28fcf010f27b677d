//! A matrix product on tensor cores. As in `matmul`, a block loads one tile of each factor into
//! shared memory. Each of its four warps then multiplies 16 × 16 fragments of them.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{Gemm, gemm};
use gpu_runtime::tensor::{Accumulator, MatrixA, MatrixB, mma_sync};

const TILE: usize = 32;
/// With 16 bytes of padding, the rows of a fragment are in different banks.
const STRIDE: usize = TILE + 8;

/// `c = a × b`, all `n` by `n` and stored by rows. `n` is a multiple of `TILE`.
#[kernel]
fn matmul(a: &[f16], b: &[f16], c: &mut [f32], n: usize) {
    #[shared]
    let mut a_tile: [f16; TILE * STRIDE];
    #[shared]
    let mut b_tile: [f16; TILE * STRIDE];
    let (lane, warp) = (threadIdx.x, threadIdx.y);
    let (top, left) = (blockIdx.y * TILE, blockIdx.x * TILE);
    let (y, x) = (warp / 2 * 16, warp % 2 * 16);

    let mut sums = Accumulator::fill(0.0);
    for start in (0..n).step_by(TILE) {
        for row in (warp..TILE).step_by(blockDim.y) {
            a_tile[row * STRIDE + lane] = a[(top + row) * n + start + lane];
            b_tile[row * STRIDE + lane] = b[(start + row) * n + left + lane];
        }
        syncthreads(); // The tiles are complete.
        for k in (0..TILE).step_by(16) {
            let of_a = MatrixA::<f16, 16, 16>::load(&a_tile[y * STRIDE + k..], STRIDE);
            let of_b = MatrixB::<f16, 16, 16>::load(&b_tile[k * STRIDE + x..], STRIDE);
            sums = mma_sync(of_a, of_b, sums);
        }
        syncthreads(); // Everyone has finished with them.
    }
    sums.store(&mut c[(top + y) * n + left + x..], n);
}

fn main() -> Result<(), gpu_runtime::Error> {
    const N: usize = 96;
    let a: Vec<_> = (0..N * N).map(|i| f16::from_f32((i % 7) as f32 - 3.0)).collect();
    let b: Vec<_> = (0..N * N).map(|i| f16::from_f32((i % 5) as f32 * 0.25)).collect();
    let dot = |row: usize, column: usize| {
        (0..N).map(|k| (a[row * N + k] * b[k * N + column]).to_f32()).sum()
    };
    let expected: Vec<f32> = (0..N * N).map(|i| dot(i / N, i % N)).collect();

    let gpu = Device::new()?;
    let (a, b, mut c) = (gpu.upload(&a)?, gpu.upload(&b)?, gpu.uninit(N * N)?);
    gpu.launch((N / TILE, N / TILE), (WARP_SIZE, 4), matmul(&a, &b, &mut c, N))?;
    assert!(c.to_vec()? == expected, "the kernel's product is wrong");

    // The library's version takes any size.
    let mut c = gpu.uninit::<f32>(N * N)?;
    gemm(&gpu, &a, &b, &mut c, Gemm::new(N, N, N))?;
    assert!(c.to_vec()? == expected, "the library's product is wrong");
    println!("both {N} × {N} products are right");
    Ok(())
}
