//! The matrix product of Parboil and llm.c, in which a thread keeps 8 by 8 sums in registers.

use super::prelude::*;

/// A block makes `TILE` by `TILE` elements, from panels that are `DEPTH` deep.
const TILE: usize = 128;
const DEPTH: usize = 8;
/// A thread makes `PATCH` by `PATCH` of them.
const PATCH: usize = 8;
const SIDE: usize = TILE / PATCH;

kernels!(
    /// `c = a * b`, row-major, where `b` is `k` by `n`. The sizes are multiples of the tile's.
    pub fn sgemm(n: usize, k: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        #[shared]
        let mut panel_a: [[f32; TILE]; DEPTH];
        #[shared]
        let mut panel_b: [[f32; TILE]; DEPTH];
        let t = threadIdx.y * SIDE + threadIdx.x;
        let (top, left) = (blockIdx.y * TILE, blockIdx.x * TILE);
        let (row, col) = (threadIdx.y * PATCH, threadIdx.x * PATCH);

        let mut sums = [[0.0_f32; PATCH]; PATCH];
        for base in (0..k).step_by(DEPTH) {
            for i in (t..TILE * DEPTH).step_by(SIDE * SIDE) {
                panel_a[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * k + base + i % DEPTH];
                panel_b[i / TILE][i % TILE] = b[(base + i / TILE) * n + left + i % TILE];
            }
            syncthreads();
            #[unroll]
            for d in 0..DEPTH {
                let from_a: [f32; PATCH] = std::array::from_fn(|i| panel_a[d][row + i]);
                let from_b: [f32; PATCH] = std::array::from_fn(|j| panel_b[d][col + j]);
                #[unroll]
                for i in 0..PATCH {
                    #[unroll]
                    for j in 0..PATCH {
                        sums[i][j] += from_a[i] * from_b[j];
                    }
                }
            }
            syncthreads();
        }
        #[unroll]
        for i in 0..PATCH {
            #[unroll]
            for j in 0..PATCH {
                c[(top + row + i) * n + left + col + j] = sums[i][j];
            }
        }
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "sgemm", sizes: Sizes { test: 256, cpu: 1024, gpu: Some(4096) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (m, k) = (n / 2, n / 8);
    job!(gpu, sgemm[(n / TILE, m / TILE), (SIDE, SIDE)](
        n, k; a = unit(m * k, 1), b = unit(k * n, 2); c = zeros(m * n)
    ), reference = reference)
}

fn reference(n: usize, k: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    for (c, a) in c.chunks_mut(n).zip(a.chunks(k)) {
        c.fill(0.0);
        for (a, b) in a.iter().zip(b.chunks(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    }
}
