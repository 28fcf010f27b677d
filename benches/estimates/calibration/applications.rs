//! Kernels after those of well-known applications, at sizes of which many fit L2.

use std::array::from_fn;
use std::f32::consts::TAU;

use gpu_runtime::prelude::*;

use crate::case::{index, mix, position};

/// One level of a breadth-first search. A node has up to eight edges.
#[kernel]
pub fn frontier(levels: &[u32], edges: &[u32], next: &mut [u32], level: u32) {
    let node = index();
    if levels[node] == level {
        for &other in &edges[node * 8..][..1 + mix(node as u32) as usize % 8] {
            if levels[other as usize] > level {
                atomic_store(&mut next[other as usize], 1);
            }
        }
    }
}

#[kernel]
pub fn backprop(input: &[f32], weights: &[f32], partial: &mut [f32]) {
    #[shared]
    let mut nodes: [f32; 16];
    #[shared]
    let mut products: [[f32; 16]; 16];
    let (x, y, row) = (threadIdx.x, threadIdx.y, blockIdx.y * 16 + threadIdx.y);
    if x == 0 {
        nodes[y] = input[row];
    }
    syncthreads();
    products[y][x] = weights[row * 16 + x] * nodes[y];
    syncthreads();
    for step in [1, 2, 4, 8] {
        if y % (2 * step) == 0 {
            products[y][x] += products[y + step][x];
        }
        syncthreads();
    }
    if x == 0 {
        partial[row] = products[0][y];
    }
}

/// One step of Gaussian elimination, with threads down the columns.
#[kernel]
pub fn eliminate(a: &[f32], out: &mut [f32], n: usize, pivot: usize) {
    let (row, column) = position();
    if row > pivot && row < n && column >= pivot && column < n {
        out[row * n + column] = a[row * n + column] - a[row * n + pivot] * a[pivot * n + column];
    }
}

#[kernel]
pub fn distances(places: &[[f32; 2]], out: &mut [f32], latitude: f32, longitude: f32) {
    if let Some(&[north, east]) = places.get(index()) {
        out[index()] = ((north - latitude).powi(2) + (east - longitude).powi(2)).sqrt();
    }
}

#[kernel]
pub fn fdtd(ex: &[f32], ey: &[f32], hz: &mut [f32], n: usize) {
    let (x, y) = position();
    if x + 1 < n && y + 1 < n {
        let at = y * n + x;
        hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + n] - ey[at]);
    }
}

/// Parboil's MRI-Q.
#[kernel(fast_math)]
pub fn mri_q(voxels: &[Float4], #[constant] samples: &[Float4], out: &mut [[f32; 2]]) {
    let (p, mut sum) = (voxels[index()], [0.0; 2]);
    for k in samples {
        let angle = TAU * (k.x * p.x + k.y * p.y + k.z * p.z);
        sum = [sum[0] + k.w * angle.cos(), sum[1] + k.w * angle.sin()];
    }
    out[index()] = sum;
}

#[kernel]
pub fn spheres(all: &[Float4], image: &mut [u32], width: usize) {
    let (x, y) = position();
    let (u, v) = (x as f32 / width as f32, y as f32 / width as f32);
    let (mut nearest, mut shade) = (f32::MIN, 0.0);
    for sphere in all {
        let (dx, dy, radius) = (u - sphere.x, v - sphere.y, sphere.w * 0.2);
        let left = radius * radius - dx * dx - dy * dy;
        if left > 0.0 && left.sqrt() + sphere.z > nearest {
            nearest = left.sqrt() + sphere.z;
            shade = left.sqrt() / radius;
        }
    }
    image[y * width + x] = (shade * 255.0) as u32 * 0x01_0101;
}

#[kernel]
pub fn sobel(image: &[u8], out: &mut [u8], width: usize, height: usize) {
    let (x, y) = position();
    if x == 0 || y == 0 || x + 1 >= width || y + 1 >= height {
        return;
    }
    let at = |dx: usize, dy: usize| image[(y + dy - 1) * width + x + dx - 1] as i32;
    let across = at(2, 0) + 2 * at(2, 1) + at(2, 2) - at(0, 0) - 2 * at(0, 1) - at(0, 2);
    let down = at(0, 2) + 2 * at(1, 2) + at(2, 2) - at(0, 0) - 2 * at(1, 0) - at(2, 0);
    out[y * width + x] = (across.abs() + down.abs()).min(255) as u8;
}

#[kernel]
pub fn median(image: &[f32], out: &mut [f32], n: usize) {
    let (x, y) = position();
    let near = |at: usize, by: usize| (at + by).clamp(1, n) - 1;
    let mut window: [f32; 9] = from_fn(|i| image[near(y, i / 3) * n + near(x, i % 3)]);
    for i in 0..5 {
        for j in i + 1..9 {
            (window[i], window[j]) = (window[i].min(window[j]), window[i].max(window[j]));
        }
    }
    out[y * n + x] = window[4];
}

/// A Fourier transform of 512 points in each block.
#[kernel]
pub fn stockham(input: &[Float2], out: &mut [Float2]) {
    #[shared]
    let mut data: [Float2; 512];
    let (t, first) = (threadIdx.x, blockIdx.x * 512);
    let (mut a, mut b) = (input[first + t], input[first + t + 256]);
    for stage in 0..9 {
        let (span, within) = (1 << stage, t % (1 << stage));
        let (sin, cos) = (-TAU * within as f32 / (2 * span) as f32).sin_cos();
        let turned = Float2::new(b.x * cos - b.y * sin, b.x * sin + b.y * cos);
        data[2 * t - within] = a + turned;
        data[2 * t - within + span] = a - turned;
        syncthreads();
        (a, b) = (data[t], data[t + 256]);
        syncthreads();
    }
    (out[first + t], out[first + t + 256]) = (a, b);
}

#[kernel]
pub fn floyd(from: &[u32], to: &mut [u32], n: usize, via: usize) {
    let (x, y) = position();
    to[y * n + x] = from[y * n + x].min(from[y * n + via] + from[via * n + x]);
}

/// A block prices one option on a tree of 256 steps.
#[kernel]
pub fn binomial(spots: &[f32], prices: &mut [f32]) {
    const STEPS: usize = 256;
    #[shared]
    let mut values: [[f32; STEPS + 1]; 2];
    for leaf in (threadIdx.x..=STEPS).step_by(blockDim.x) {
        values[0][leaf] = (spots[blockIdx.x] * (0.01 * leaf as f32 - 1.28).exp() - 0.5).max(0.0);
    }
    for step in 0..STEPS {
        syncthreads();
        for node in (threadIdx.x..STEPS - step).step_by(blockDim.x) {
            let old = &values[step % 2];
            values[1 - step % 2][node] = 0.51 * old[node + 1] + 0.48 * old[node];
        }
    }
    if threadIdx.x == 0 {
        prices[blockIdx.x] = values[0][0];
    }
}

/// A warp for each row.
#[kernel]
pub fn rms_norm(input: &[f32], weights: &[f32], out: &mut [f32], width: usize) {
    let first = index() / WARP_SIZE * width;
    let columns = || (lane_id()..width).step_by(WARP_SIZE);
    let mut sum: f32 = columns().map(|column| input[first + column].powi(2)).sum();
    for flip in [16, 8, 4, 2, 1] {
        sum += shfl_xor_sync(FULL_MASK, sum, flip);
    }
    let scale = 1.0 / (sum / width as f32 + 1e-5).sqrt();
    for column in columns() {
        out[first + column] = input[first + column] * scale * weights[column];
    }
}

#[kernel]
pub fn gelu(input: &[f32], bias: &[f32], out: &mut [f32]) {
    let x = input[index()] + bias[index() % bias.len()];
    out[index()] = 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
}

#[kernel]
pub fn adam(
    gradients: &[f32],
    weights: &mut [f32],
    means: &mut [f32],
    squares: &mut [f32],
    rate: f32,
) {
    let (i, gradient) = (index(), gradients[index()]);
    means[i] = 0.9 * means[i] + 0.1 * gradient;
    squares[i] = 0.999 * squares[i] + 0.001 * gradient * gradient;
    weights[i] -= rate * means[i] / (squares[i].sqrt() + 1e-8);
}

#[kernel]
pub fn im2col(planes: &[f32], out: &mut [f32], side: usize, window: usize) {
    let (x, y, row) = (index() % side, index() / side % side, index() / (side * side));
    let (dx, dy, plane) = (row % window, row / window % window, row / (window * window));
    let (x, y) = ((x + dx).wrapping_sub(window / 2), (y + dy).wrapping_sub(window / 2));
    out[index()] = if x < side && y < side { planes[(plane * side + y) * side + x] } else { 0.0 };
}

#[kernel]
pub fn bloom(keys: &[u32], bits: &[u32], found: &mut [u8]) {
    let mut state = keys[index()] as u64;
    let is_set = |_| {
        state = (state ^ state >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd).wrapping_add(1);
        let bit = (state >> 32) as usize % (bits.len() * 32);
        bits[bit / 32] >> (bit % 32) & 1 == 1
    };
    found[index()] = (0..7).all(is_set).into();
}

#[kernel]
pub fn jacobi(old: &[f64], source: &[f64], new: &mut [f64], n: usize) {
    let (x, y) = position();
    if (1..n - 1).contains(&x) && (1..n - 1).contains(&y) {
        let at = y * n + x;
        new[at] = (old[at - 1] + old[at + 1] + old[at - n] + old[at + n] - source[at]) / 4.1;
    }
}

#[kernel]
pub fn ellpack(columns: &[u32], values: &[f64], x: &[f64], y: &mut [f64]) {
    let entries = (index()..values.len()).step_by(y.len());
    y[index()] = entries.map(|at| values[at] * x[columns[at] as usize]).sum();
}

/// A thread for each query, with a running softmax. The keys serve as values too.
#[kernel]
pub fn attention(queries: &[f32], keys: &[f32], out: &mut [f32]) {
    const DEPTH: usize = 32;
    let query: [f32; DEPTH] = from_fn(|d| queries[index() * DEPTH + d]);
    let (mut sums, mut most, mut total) = ([0.0; DEPTH], f32::MIN, 0.0);
    for key in keys.chunks_exact(DEPTH) {
        let score: f32 = (0..DEPTH).map(|d| query[d] * key[d]).sum();
        let (fade, weight) = ((most - most.max(score)).exp(), (score - most.max(score)).exp());
        sums = from_fn(|d| sums[d] * fade + weight * key[d]);
        (most, total) = (most.max(score), total * fade + weight);
    }
    for (d, sum) in sums.into_iter().enumerate() {
        out[index() * DEPTH + d] = sum / total;
    }
}

/// Appends the large values to a ring.
#[kernel]
pub fn compact(input: &[f32], ring: &mut [f32], count: &mut u32) {
    let value = input[index()];
    if value > 0.75 {
        ring[atomic_add(count, 1) as usize % ring.len()] = value;
    }
}
