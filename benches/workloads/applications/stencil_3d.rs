//! PolyBench's 3-D convolution, with all 27 points, signed offsets and clamped edges.

use super::prelude::*;

/// The place `offset` away from `at`, or the nearest one below `size`.
#[device]
fn clamped(at: usize, offset: i32, size: usize) -> usize {
    (at as i32 + offset).clamp(0, size as i32 - 1) as usize
}

kernels!(
    /// `weights` are those of the centre, a face, an edge and a corner.
    pub fn stencil_3d(
        nx: usize,
        ny: usize,
        nz: usize,
        weights: [f32; 4],
        input: &[f32],
        out: &mut [f32],
    ) {
        let x = blockIdx.x * blockDim.x + threadIdx.x;
        let y = blockIdx.y * blockDim.y + threadIdx.y;
        let z = blockIdx.z;
        if x >= nx || y >= ny {
            return;
        }
        let mut sum = 0.0;
        for dz in -1..=1_i32 {
            for dy in -1..=1_i32 {
                for dx in -1..=1_i32 {
                    let row = clamped(z, dz, nz) * ny + clamped(y, dy, ny);
                    let weight = weights[(dx.abs() + dy.abs() + dz.abs()) as usize];
                    sum += weight * input[row * nx + clamped(x, dx, nx)];
                }
            }
        }
        out[(z * ny + y) * nx + x] = sum;
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "stencil_3d", sizes: Sizes { test: 35, cpu: 160, gpu: Some(500) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (nx, ny, nz) = (n, n / 2, n / 3);
    job!(gpu, stencil_3d[(nx.div_ceil(32), ny.div_ceil(8), nz), (32, 8)](
        nx, ny, nz, [0.3_f32, 0.06, 0.02, 0.0125];
        input = unit(nx * ny * nz, 1);
        out = zeros(nx * ny * nz)
    ), reference = reference)
}

fn reference(nx: usize, ny: usize, nz: usize, weights: [f32; 4], input: &[f32], out: &mut [f32]) {
    // The three places along one axis, each with its distance from the middle one.
    let around =
        |at: usize, size: usize| [(at.max(1) - 1, 1), (at, 0), ((at + 1).min(size - 1), 1)];
    for (i, out) in out.iter_mut().enumerate() {
        *out = 0.0;
        for (z, dz) in around(i / (nx * ny), nz) {
            for (y, dy) in around(i / nx % ny, ny) {
                for (x, dx) in around(i % nx, nx) {
                    *out += weights[dx + dy + dz] * input[(z * ny + y) * nx + x];
                }
            }
        }
    }
}
