//! The kernels of the calibration set whose estimates `tests/profile` holds to their times. They
//! depend on nothing else here, so that the test compiles only these.

use std::array::from_fn;

use gpu_runtime::prelude::*;

#[kernel]
pub fn mark(out: &mut [u8]) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

/// Rodinia's SRAD: the diffusion coefficient of each pixel.
#[kernel]
pub fn srad(image: &[f32], out: &mut [f32], n: usize, q0: f32) {
    let (x, y) = (blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
    let at = |x: usize, y: usize| image[y.min(n - 1) * n + x.min(n - 1)] + 1.0;
    let centre = at(x, y);
    let around =
        [at(x.saturating_sub(1), y), at(x + 1, y), at(x, y.saturating_sub(1)), at(x, y + 1)];
    let slopes = around.map(|value| value - centre);
    let gradient = slopes.iter().map(|slope| slope * slope).sum::<f32>() / (centre * centre);
    let laplacian = slopes.iter().sum::<f32>() / centre;
    let q = (0.5 * gradient - laplacian * laplacian / 16.0) / (1.0 + 0.25 * laplacian).powi(2);
    out[y * n + x] = (1.0 / (1.0 + (q - q0) / (q0 * (1.0 + q0)))).clamp(0.0, 1.0);
}

#[kernel]
pub fn dct(image: &[f32], #[constant] basis: &[f32], out: &mut [f32], n: usize) {
    #[shared]
    let mut tiles: [[[f32; 8]; 8]; 2];
    let (tx, ty) = (threadIdx.x, threadIdx.y);
    let (x, y) = (blockIdx.x * blockDim.x + tx, blockIdx.y * blockDim.y + ty);
    tiles[0][ty][tx] = image[y * n + x];
    syncthreads();
    tiles[1][ty][tx] = (0..8).map(|k| basis[k * 8 + ty] * tiles[0][k][tx]).sum();
    syncthreads();
    out[y * n + x] = (0..8).map(|k| tiles[1][ty][k] * basis[k * 8 + tx]).sum();
}

#[kernel]
pub fn max_pool(planes: &[f32], out: &mut [f32], side: usize) {
    let own = blockIdx.x * blockDim.x + threadIdx.x;
    let (x, row) = (own % (side / 2), own / (side / 2));
    let at = |dx: usize, dy: usize| planes[(2 * row + dy) * side + 2 * x + dx];
    out[own] = at(0, 0).max(at(1, 0)).max(at(0, 1).max(at(1, 1)));
}

#[kernel]
pub fn invert(matrices: &[f32], out: &mut [f32]) {
    let own = blockIdx.x * blockDim.x + threadIdx.x;
    let m: [f32; 9] = from_fn(|at| matrices[own * 9 + at]);
    let at = |i: usize, j: usize| m[i % 3 * 3 + j % 3];
    let minor = |i: usize, j: usize| {
        at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1)
    };
    let determinant: f32 = (0..3).map(|j| at(0, j) * minor(0, j)).sum();
    for place in 0..9 {
        out[own * 9 + place] = minor(place % 3, place / 3) / determinant;
    }
}

#[kernel]
pub fn tone_curve(image: &[u8], curve: &[f32], out: &mut [u8]) {
    for at in grid_stride(image.len()) {
        out[at] = (curve[image[at] as usize] * 255.0) as u8;
    }
}
