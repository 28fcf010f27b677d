//! Short kernels, each with one pattern of accesses or of arithmetic.

use std::array::from_fn;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::block_reduce;
use gpu_runtime::tensor::{Accumulator, MatrixA, MatrixB, mma_sync};

use crate::case::index;

pub const CELL: usize = 9;
pub const ROW: usize = 1024;
pub const SIDE: usize = 8192;

#[kernel]
pub fn gather(places: &[u32], table: &[f32], out: &mut [f32]) {
    out[index()] = table[places[index()] as usize & (table.len() - 1)];
}

#[kernel]
pub fn scatter_add(places: &[u32], counts: &mut [u32]) {
    let at = places[index()] as usize & (counts.len() - 1);
    atomic_add(&mut counts[at], 1);
}

#[kernel]
pub fn strided_copy(input: &[f32], out: &mut [f32], stride: usize) {
    out[index()] = input[index() * stride];
}

#[kernel]
pub fn brighten(pixels: &mut [u8]) {
    pixels[index()] = pixels[index()].saturating_add(3);
}

#[kernel]
pub fn gemv_by_thread(matrix: &[f32], x: &[f32], y: &mut [f32]) {
    let row = &matrix[index() * ROW..][..ROW];
    y[index()] = row.iter().zip(x).map(|(a, b)| a * b).sum();
}

#[kernel]
pub fn gemv_by_warp(matrix: &[f32], x: &[f32], y: &mut [f32]) {
    let row = index() / WARP_SIZE;
    let mut sum = 0.0;
    for column in (lane_id()..ROW).step_by(WARP_SIZE) {
        sum += matrix[row * ROW + column] * x[column];
    }
    for flip in [16, 8, 4, 2, 1] {
        sum += shfl_xor_sync(FULL_MASK, sum, flip);
    }
    if lane_id() == 0 {
        y[row] = sum;
    }
}

/// A block of 256 threads for each row.
#[kernel]
pub fn softmax(input: &[f32], out: &mut [f32]) {
    let at = |part: usize| blockIdx.x * ROW + part * 256 + threadIdx.x;
    let own: [f32; ROW / 256] = from_fn(|part| input[at(part)]);
    let most = block_reduce(own.into_iter().fold(f32::MIN, f32::max), f32::max);
    let weights = own.map(|x| (x - most).exp());
    let total = block_reduce(weights.iter().sum::<f32>(), |a, b| a + b);
    for (part, weight) in weights.into_iter().enumerate() {
        out[at(part)] = weight / total;
    }
}

#[device]
fn relaxed(cell: [f32; CELL]) -> [f32; CELL] {
    let mean = cell.iter().sum::<f32>() / CELL as f32;
    cell.map(|part| part + 0.6 * (mean - part))
}

#[kernel]
pub fn cells_as_structs(from: &[[f32; CELL]], to: &mut [[f32; CELL]]) {
    to[index()] = relaxed(from[index()]);
}

#[kernel]
pub fn cells_as_planes(from: &[f32], to: &mut [f32], n: usize) {
    let cell = relaxed(from_fn(|part| from[part * n + index()]));
    #[unroll]
    for part in 0..CELL {
        to[part * n + index()] = cell[part];
    }
}

#[kernel]
pub fn seven_points(from: &[f32], to: &mut [f32], n: usize) {
    let (x, y, z) = (index(), blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z);
    if x.min(y).min(z) > 0 && x.max(y).max(z) < n - 1 {
        let at = (z * n + y) * n + x;
        let across = |step: usize| from[at - step] + from[at + step];
        to[at] = (across(1) + across(n) + across(n * n)) * 0.125 + from[at] * 0.25;
    }
}

#[kernel]
pub fn binary_search(sorted: &[u32], keys: &[u32], out: &mut [u32]) {
    let (key, mut low, mut high) = (keys[index()], 0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < key { low = middle + 1 } else { high = middle }
    }
    out[index()] = low as u32;
}

#[kernel]
pub fn collatz(steps: &mut [u32]) {
    let (mut x, mut count) = (index() as u64 + 1, 0);
    while x != 1 && count < 1000 {
        x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
        count += 1;
    }
    steps[index()] = count;
}

#[kernel]
pub fn monte_carlo(hits: &mut [u32]) {
    let mut state = index() as u32 + 1;
    let mut next = || {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        (state >> 8) as f32 / (1 << 24) as f32
    };
    let mut inside = 0;
    for _ in 0..256 {
        let (x, y) = (next(), next());
        inside += u32::from(x * x + y * y < 1.0);
    }
    hits[index()] = inside;
}

#[kernel]
pub fn logistic_map(out: &mut [f64], rate: f64) {
    let mut x = (index() + 1) as f64 * 1e-7;
    for _ in 0..512 {
        x = rate * x * (1.0 - x);
    }
    out[index()] = x;
}

#[kernel]
pub fn waves(input: &[f32], out: &mut [f32]) {
    let x = input[index()];
    out[index()] = (1..9).map(|k| (x * k as f32).sin() / k as f32).sum();
}

#[kernel]
pub fn nearest_centre(points: &[Float4], centres: &[Float4], labels: &mut [u32]) {
    let (p, mut best) = (points[index()], (f32::MAX, 0));
    for (label, c) in centres.iter().enumerate() {
        let offsets = [p.x - c.x, p.y - c.y, p.z - c.z, p.w - c.w];
        let distance = offsets.map(|offset| offset * offset).iter().sum();
        if distance < best.0 {
            best = (distance, label as u32);
        }
    }
    labels[index()] = best.1;
}

/// Counts in an array that its run-time index keeps in local memory.
#[kernel]
pub fn most_frequent(values: &[u32], out: &mut [u32]) {
    let mut counts = [0_u32; 64];
    for round in 0..32 {
        counts[values[round * out.len() + index()] as usize % 64] += 1;
    }
    out[index()] = counts.into_iter().fold(0, u32::max);
}

/// A warp for each tile, straight from global memory.
#[kernel]
pub fn tensor_matmul(a: &[f16], b: &[f16], c: &mut [f32], n: usize) {
    let (row, column) = ((blockIdx.y * blockDim.y + threadIdx.y) * 16, blockIdx.x * 16);
    let mut sums = Accumulator::fill(0.0);
    for k in (0..n).step_by(16) {
        let left = MatrixA::<f16, 16, 16>::load(&a[row * n + k..], n);
        sums = mma_sync(left, MatrixB::<f16, 16, 16>::load(&b[k * n + column..], n), sums);
    }
    sums.store(&mut c[row * n + column..], n);
}

#[kernel]
pub fn game_of_life(from: &[u8], to: &mut [u8]) {
    let (x, y) = (index(), blockIdx.y * blockDim.y + threadIdx.y);
    let at = |dx: usize, dy: usize| from[(y + dy) % SIDE * SIDE + (x + dx) % SIDE];
    let column = |dx| at(dx, SIDE - 1) + at(dx, 0) + at(dx, 1);
    let all = column(SIDE - 1) + column(0) + column(1);
    to[y * SIDE + x] = u8::from(all == 3 || (all == 4 && at(0, 0) == 1));
}

#[kernel]
pub fn grey(colours: &[[u8; 3]], out: &mut [u8]) {
    let [r, g, b] = colours[index()].map(u32::from);
    out[index()] = ((77 * r + 150 * g + 29 * b) >> 8) as u8;
}

#[kernel]
pub fn scatter(places: &[u32], out: &mut [u32]) {
    let at = places[index()] as usize & (out.len() - 1);
    atomic_store(&mut out[at], 1);
}

#[kernel]
pub fn column_sums(matrix: &[f32], sums: &mut [f32]) {
    sums[index()] = (0..ROW).map(|row| matrix[row * sums.len() + index()]).sum();
}

#[kernel]
pub fn dot(a: &[f64], b: &[f64], total: &mut f64) {
    let mut sum: f64 = grid_stride(a.len()).map(|i| a[i] * b[i]).sum();
    for delta in [16, 8, 4, 2, 1] {
        sum += shfl_down_sync(FULL_MASK, sum, delta);
    }
    if lane_id() == 0 {
        atomic_add(total, sum);
    }
}

#[kernel]
pub fn embedding(tokens: &[u32], table: &[Float4], out: &mut [Float4]) {
    let row = tokens[index() / 64] as usize % (1 << 18);
    out[index()] = table[row * 64 + index() % 64];
}

#[kernel]
pub fn linked_list(next: &[u32], ends: &mut [u32]) {
    let mut at = index() as u32;
    for _ in 0..16 {
        at = next[at as usize & (next.len() - 1)];
    }
    ends[index()] = at;
}

#[kernel]
pub fn checksum(words: &[u32], out: &mut [u32]) {
    let mut crc = words[index()];
    for _ in 0..128 {
        crc = crc >> 1 ^ 0xEDB8_8320 & (crc & 1).wrapping_neg();
    }
    out[index()] = crc;
}

#[kernel]
pub fn filter(input: &[f32], #[constant] taps: &[f32], out: &mut [f32]) {
    out[index()] = taps.iter().zip(&input[index()..]).map(|(tap, x)| tap * x).sum();
}

#[kernel]
pub fn newton(input: &[f32], roots: &mut [f32]) {
    let (square, mut root) = (input[index()] + 1.0, 1.0);
    for _ in 0..16 {
        root = 0.5 * (root + square / root);
    }
    roots[index()] = root;
}

#[kernel]
pub fn insertion_sort(words: &[u32], medians: &mut [u32]) {
    let mut own = [0_u32; 16];
    for count in 0..16 {
        let (word, mut at) = (words[count * medians.len() + index()], count);
        while at > 0 && own[at - 1] > word {
            own[at] = own[at - 1];
            at -= 1;
        }
        own[at] = word;
    }
    medians[index()] = own[8];
}

/// Each of 16 × 16 threads has 4 × 4 sums.
#[kernel]
pub fn register_matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    #[shared]
    let mut tiles: [[[f32; 64]; 16]; 2];
    let (x, y, top, left) = (threadIdx.x, threadIdx.y, blockIdx.y * 64, blockIdx.x * 64);
    let mut sums = [[0.0; 4]; 4];
    for k in (0..n).step_by(16) {
        #[unroll]
        for part in 0..4 {
            tiles[0][y][part * 16 + x] = a[(k + y) * n + top + part * 16 + x];
            tiles[1][y][part * 16 + x] = b[(k + y) * n + left + part * 16 + x];
        }
        syncthreads();
        for (lefts, rights) in tiles[0].iter().zip(&tiles[1]) {
            let add = |i: usize, j: usize| lefts[4 * y + i].mul_add(rights[4 * x + j], sums[i][j]);
            sums = from_fn(|i| from_fn(|j| add(i, j)));
        }
        syncthreads();
    }
    #[unroll]
    for at in 0..16 {
        c[(top + 4 * y + at / 4) * n + left + 4 * x + at % 4] = sums[at / 4][at % 4];
    }
}
