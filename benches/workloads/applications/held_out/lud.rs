//! Rodinia's LU decomposition of a diagonal block, without pivoting, for a batch of `f64` matrices.

use super::prelude::*;

const SIZE: usize = 32;

kernels!(
    /// A block takes one matrix. Step `k` finishes row `k` of U, and then column `k` of L.
    pub fn lud(matrices: &[f64], out: &mut [f64]) {
        #[shared]
        let mut m: [[f64; SIZE + 1]; SIZE];
        let t = threadIdx.x;
        let start = blockIdx.x * SIZE * SIZE;
        for row in 0..SIZE {
            m[row][t] = matrices[start + row * SIZE + t];
        }
        syncthreads();

        for k in 0..SIZE {
            if t >= k {
                let mut value = m[k][t];
                for j in 0..k {
                    value -= m[k][j] * m[j][t];
                }
                m[k][t] = value;
            }
            syncthreads();
            if t > k {
                let mut value = m[t][k];
                for j in 0..k {
                    value -= m[t][j] * m[j][k];
                }
                m[t][k] = value / m[k][k];
            }
            syncthreads();
        }
        for row in 0..SIZE {
            out[start + row * SIZE + t] = m[row][t];
        }
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "lud", sizes: Sizes { test: 3, cpu: 512, gpu: Some(16_384) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    // A dominant diagonal needs no pivoting.
    let element = |i: usize| {
        let on_diagonal = i % SIZE == i / SIZE % SIZE;
        f64::from(fraction(hash(i, 1))) + if on_diagonal { SIZE as f64 } else { 0.0 }
    };
    job!(gpu, lud[n, SIZE](
        ; matrices = tabulated(n * SIZE * SIZE, &element); out = zeros(n * SIZE * SIZE)
    ), reference = reference)
}

/// Gaussian elimination, which subtracts the same products in the same order.
fn reference(matrices: &[f64], out: &mut [f64]) {
    out.copy_from_slice(matrices);
    for m in out.as_chunks_mut::<SIZE>().0.chunks_mut(SIZE) {
        for k in 0..SIZE {
            let pivot = m[k];
            for row in &mut m[k + 1..] {
                row[k] /= pivot[k];
                for col in k + 1..SIZE {
                    row[col] -= row[k] * pivot[col];
                }
            }
        }
    }
}
