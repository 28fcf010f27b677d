//! Kernels from imaging, graphs, learning, cryptography and simulation, as users write them.

use std::array::from_fn;

use gpu_runtime::intrinsics::dp4a;
use gpu_runtime::prelude::*;

use crate::case::{fraction, index, mix, position};

/// A warp for each row, in two passes.
#[kernel]
pub fn online_softmax(input: &[f32], out: &mut [f32], width: usize) {
    let first = index() / WARP_SIZE * width;
    let (mut most, mut total) = (f32::MIN, 0.0);
    for column in (lane_id()..width).step_by(WARP_SIZE) {
        let x = input[first + column];
        total = total * (most - most.max(x)).exp() + (x - most.max(x)).exp();
        most = most.max(x);
    }
    for flip in [16, 8, 4, 2, 1] {
        let other = shfl_xor_sync(FULL_MASK, most, flip);
        total *= (most - most.max(other)).exp();
        total += shfl_xor_sync(FULL_MASK, total, flip);
        most = most.max(other);
    }
    for column in (lane_id()..width).step_by(WARP_SIZE) {
        out[first + column] = (input[first + column] - most).exp() / total;
    }
}

/// Bilinear, with three bytes for each pixel of a square image.
#[kernel]
pub fn resize(image: &[u8], out: &mut [u8], from: usize, to: usize) {
    let (x, y) = position();
    let [u, v] = [x, y].map(|at| at as f32 * (from - 1) as f32 / to as f32);
    let (left, top, du, dv) = (u as usize, v as usize, u.fract(), v.fract());
    for colour in 0..3 {
        let at = |dx: usize, dy: usize| image[((top + dy) * from + left + dx) * 3 + colour] as f32;
        let row = |dy| at(0, dy) * (1.0 - du) + at(1, dy) * du;
        out[(y * to + x) * 3 + colour] = (row(0) * (1.0 - dv) + row(1) * dv) as u8;
    }
}

#[kernel]
pub fn column_filter(image: &[f32], #[constant] taps: &[f32], out: &mut [f32], n: usize) {
    #[shared]
    let mut tile: [[f32; 17]; 80];
    let (x, top) = (index(), blockIdx.y * 64);
    for row in (threadIdx.y..80).step_by(8) {
        let y = (top + row).wrapping_sub(8);
        tile[row][threadIdx.x] = if y < n { image[y * n + x] } else { 0.0 };
    }
    syncthreads();
    for row in (threadIdx.y..64).step_by(8) {
        out[(top + row) * n + x] = (0..16).map(|k| taps[k] * tile[row + k][threadIdx.x]).sum();
    }
}

/// Each thread finds its place on the merge path of two runs, and merges eight keys.
#[kernel]
pub fn merge_runs(keys: &[u32], out: &mut [u32], run: usize) {
    let (first, diagonal) = (index() * 8 / (2 * run) * 2 * run, index() * 8 % (2 * run));
    let (a, b) = (&keys[first..][..run], &keys[first + run..][..run]);
    let (mut low, mut high) = (diagonal.saturating_sub(run), diagonal.min(run));
    while low < high {
        let middle = (low + high) / 2;
        if a[middle] <= b[diagonal - 1 - middle] { low = middle + 1 } else { high = middle }
    }
    let (mut i, mut j) = (low, diagonal - low);
    for place in 0..8 {
        if j >= run || (i < run && a[i] <= b[j]) {
            out[index() * 8 + place] = a[i];
            i += 1;
        } else {
            out[index() * 8 + place] = b[j];
            j += 1;
        }
    }
}

/// Splits each block's keys by one bit.
#[kernel]
pub fn split(keys: &[u32], out: &mut [u32], bit: u32) {
    #[shared]
    let mut counts: [u32; 8];
    let (key, warp) = (keys[index()], threadIdx.x / WARP_SIZE);
    let is_set = key >> bit & 1 == 1;
    let votes = ballot_sync(FULL_MASK, is_set);
    if lane_id() == 0 {
        counts[warp] = votes.count_ones();
    }
    syncthreads();
    let before = counts[..warp].iter().sum::<u32>() + (votes & ((1 << lane_id()) - 1)).count_ones();
    let all: u32 = counts.iter().sum();
    let place = if is_set { 256 - all + before } else { threadIdx.x as u32 - before };
    out[blockIdx.x * 256 + place as usize] = key;
}

/// A warp for each sparse row. Most rows are short.
#[kernel]
pub fn sparse_warps(columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let row = index() / WARP_SIZE;
    let length = 4 + (fraction(mix(row as u32)).powi(3) * 124.0) as usize;
    let mut sum = 0.0;
    for at in (row * 128 + lane_id()..row * 128 + length).step_by(WARP_SIZE) {
        sum += values[at] * x[columns[at] as usize];
    }
    for delta in [16, 8, 4, 2, 1] {
        sum += shfl_down_sync(FULL_MASK, sum, delta);
    }
    if lane_id() == 0 {
        y[row] = sum;
    }
}

/// Smoothed particles, eight to a cell.
#[kernel]
pub fn density(particles: &[Float4], out: &mut [f32], side: usize) {
    let (own, cell) = (particles[index()], index() / 8);
    let mut sum = 0.0;
    for near in 0..27 {
        let step = [near % 3, near / 3 % 3, near / 9];
        let x = (cell + step[0] + side - 1) % side;
        let y = (cell / side + step[1] + side - 1) % side;
        let z = (cell / (side * side) + step[2] + side - 1) % side;
        for other in &particles[((z * side + y) * side + x) * 8..][..8] {
            let dx = other.x - own.x + step[0] as f32 - 1.0;
            let dy = other.y - own.y + step[1] as f32 - 1.0;
            let dz = other.z - own.z + step[2] as f32 - 1.0;
            let left = 1.0 - (dx * dx + dy * dy + dz * dz);
            if left > 0.0 {
                sum += other.w * left * left * left;
            }
        }
    }
    out[index()] = sum;
}

/// The rounds of AES in counter mode, with its tables in shared memory.
#[kernel]
pub fn table_cipher(tables: &[u32], #[constant] keys: &[u32], out: &mut [[u32; 4]]) {
    #[shared]
    let mut near: [[u32; 256]; 4];
    for table in 0..4 {
        near[table][threadIdx.x] = tables[table * 256 + threadIdx.x];
    }
    syncthreads();
    let mut state = [index() as u32, keys[0], keys[1], keys[2]];
    for round in 1..11 {
        let look = |i: usize, t: usize| near[t][(state[(i + t) % 4] >> (8 * t)) as usize & 255];
        state = from_fn(|i| (0..4).fold(keys[4 * round + i], |word, t| word ^ look(i, t)));
    }
    out[index()] = state;
}

#[kernel]
pub fn heston(out: &mut [f64], steps: u32) {
    let (mut state, mut price, mut variance) = (index() as u64 * 2 + 1, 0.0_f64, 0.04_f64);
    let mut uniform = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((state >> 11) + 1) as f64 / (1_u64 << 53) as f64
    };
    for _ in 0..steps {
        let radius = (-2.0 * uniform().ln()).sqrt();
        let (sin, cos) = (std::f64::consts::TAU * uniform()).sin_cos();
        let spread = (variance.max(1e-6) * 0.01).sqrt() * radius;
        price += (0.03 - 0.5 * variance) * 0.01 + spread * cos;
        variance += 0.02 * (0.04 - variance) + 0.3 * spread * (0.7 * sin - 0.7 * cos);
    }
    out[index()] = (price.exp() - 1.0).max(0.0);
}

#[kernel]
pub fn eight_nearest(queries: &[Float4], points: &[Float4], out: &mut [f32]) {
    let (q, mut best) = (queries[index()], [f32::MAX; 8]);
    for p in points {
        let mut distance = (p.x - q.x).powi(2) + (p.y - q.y).powi(2) + (p.z - q.z).powi(2);
        if distance < best[7] {
            for slot in &mut best {
                (*slot, distance) = (slot.min(distance), slot.max(distance));
            }
        }
    }
    out[index()] = best.iter().sum();
}

/// A block for each sequence, and a thread for each of 64 states.
#[kernel]
pub fn viterbi(moves: &[f32], emissions: &[f32], seen: &[u8], back: &mut [u8], steps: usize) {
    #[shared]
    let mut scores: [f32; 64];
    let (state, mut own) = (threadIdx.x, 0.0);
    for step in blockIdx.x * steps..(blockIdx.x + 1) * steps {
        scores[state] = own;
        syncthreads();
        let (mut best, mut from) = (f32::MIN, 0);
        for earlier in 0..64 {
            let score = scores[earlier] + moves[earlier * 64 + state];
            if score > best {
                (best, from) = (score, earlier);
            }
        }
        own = best + emissions[seen[step] as usize * 64 + state];
        back[step * 64 + state] = from as u8;
        syncthreads();
    }
}

#[kernel]
pub fn hough(edges: &[u8], #[constant] turns: &[f32], votes: &mut [u32], n: usize) {
    let (x, y) = position();
    if edges[y * n + x] < 8 {
        for angle in 0..turns.len() / 2 {
            let distance = x as f32 * turns[2 * angle] + y as f32 * turns[2 * angle + 1];
            atomic_add(&mut votes[angle * 2 * n + distance as usize], 1);
        }
    }
}

/// Lucas and Kanade's, over a window of 5 × 5.
#[kernel]
pub fn optical_flow(old: &[f32], new: &[f32], flow: &mut [Float2], n: usize) {
    let (x, y) = position();
    if x < 3 || y < 3 || x + 3 >= n || y + 3 >= n {
        return;
    }
    let [mut xx, mut xy, mut yy, mut xt, mut yt] = [0.0_f32; 5];
    for row in y - 2..=y + 2 {
        for at in row * n + x - 2..=row * n + x + 2 {
            let (dx, dy) = (old[at + 1] - old[at - 1], old[at + n] - old[at - n]);
            let dt = new[at] - old[at];
            (xx, xy, yy) = (xx + dx * dx, xy + dx * dy, yy + dy * dy);
            (xt, yt) = (xt + dx * dt, yt + dy * dt);
        }
    }
    let determinant = xx * yy - xy * xy + 1e-3;
    flow[y * n + x] =
        Float2::new((xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant);
}

/// Complete trees of nine levels, over 32 features.
#[kernel]
pub fn forest(samples: &[f32], features: &[u32], thresholds: &[f32], out: &mut [f32]) {
    let (sample, mut sum) = (&samples[index() * 32..][..32], 0.0);
    for tree in (0..features.len()).step_by(1024) {
        let mut node = 1;
        while node < 512 {
            let value = sample[features[tree + node] as usize];
            node = 2 * node + usize::from(value > thresholds[tree + node]);
        }
        sum += thresholds[tree + node];
    }
    out[index()] = sum;
}

/// A block for each row of bytes, four to a word.
#[kernel]
pub fn byte_gemv(weights: &[u32], x: &[u32], y: &mut [u32]) {
    #[shared]
    let mut sums: [u32; 128];
    let (t, mut sum) = (threadIdx.x, 0_u32);
    for at in (t..x.len()).step_by(128) {
        sum = dp4a(weights[blockIdx.x * x.len() + at], x[at], sum);
    }
    sums[t] = sum;
    let mut half = 64;
    while half > 0 {
        syncthreads();
        if t < half {
            sums[t] += sums[t + half];
        }
        half /= 2;
    }
    if t == 0 {
        y[blockIdx.x] = sums[0];
    }
}

/// A thread for each matrix of 6 × 6. The matrices are interleaved.
#[kernel]
pub fn cholesky(matrices: &[f64], out: &mut [f64], count: usize) {
    let mut low = [[0.0_f64; 6]; 6];
    for i in 0..6 {
        for j in 0..=i {
            let at = (i * 6 + j) * count + index();
            let rest = matrices[at] - (0..j).map(|k| low[i][k] * low[j][k]).sum::<f64>();
            low[i][j] = if i == j { (rest + 8.0).sqrt() } else { rest / low[j][j] };
            out[at] = low[i][j];
        }
    }
}

/// The value at a cell's face, by the WENO scheme of order 5.
#[kernel]
pub fn weno(cells: &[f64], faces: &mut [f64]) {
    let [a, b, c, d, e] = from_fn(|k| cells[(index() + k).min(cells.len() - 1)]);
    let rough = |curve: f64, slope: f64| 1e-6 + 13.0 / 12.0 * curve * curve + 0.25 * slope * slope;
    let first = 0.1 / rough(a - 2.0 * b + c, a - 4.0 * b + 3.0 * c).powi(2);
    let second = 0.6 / rough(b - 2.0 * c + d, b - d).powi(2);
    let third = 0.3 / rough(c - 2.0 * d + e, 3.0 * c - 4.0 * d + e).powi(2);
    let sum = first * (2.0 * a - 7.0 * b + 11.0 * c)
        + second * (5.0 * c - b + 2.0 * d)
        + third * (2.0 * c + 5.0 * d - e);
    faces[index()] = sum / (6.0 * (first + second + third));
}

/// A thread for each edge intersects the lists of its ends. Each node has 16 neighbours.
#[kernel]
pub fn triangles(edges: &[u32], counts: &mut [u32]) {
    let a = &edges[index() / 16 * 16..][..16];
    let b = &edges[edges[index()] as usize * 16..][..16];
    let (mut i, mut j, mut count) = (0, 0, 0);
    while i < 16 && j < 16 {
        let (left, right) = (a[i] % 64 + 64 * i as u32, b[j] % 64 + 64 * j as u32);
        count += u32::from(left == right);
        i += usize::from(left <= right);
        j += usize::from(right <= left);
    }
    counts[index()] = count;
}

/// One round of Bellman and Ford's shortest paths, with a thread for each edge.
#[kernel]
pub fn relax(ends: &[u32], weights: &[u32], old: &[u32], new: &mut [u32]) {
    let (to, distance) = (ends[index()] as usize, old[index() / 8] + weights[index()]);
    if distance < old[to] {
        atomic_min(&mut new[to], distance);
    }
}

#[kernel]
pub fn base64(bytes: &[u8], out: &mut [u8]) {
    const DIGITS: [u8; 64] = *b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let word = (0..3).fold(0, |word, k| word << 8 | bytes[3 * index() + k] as usize);
    for k in 0..4 {
        out[4 * index() + k] = DIGITS[word >> (18 - 6 * k) & 63];
    }
}

/// Newton's method for z³ = 1.
#[kernel]
pub fn basins(out: &mut [u8], n: usize) {
    let (column, row) = position();
    let [mut x, mut y] = [column, row].map(|at| (at as f32 + 0.5) / n as f32 * 4.0 - 2.0);
    let mut steps = 0;
    while steps < 64 {
        let (re, im) = (x * x - y * y, 2.0 * x * y);
        let size = 3.0 * (re * re + im * im);
        let (dx, dy) = (re / size - x / 3.0, -im / size - y / 3.0);
        (x, y, steps) = (x + dx, y + dy, steps + 1);
        if dx.abs() + dy.abs() < 1e-4 {
            break;
        }
    }
    out[row * n + column] = steps;
}

/// Six octaves of value noise.
#[kernel]
pub fn noise(order: &[u32], out: &mut [f32], n: usize) {
    let ((x, y), mut sum, mut scale) = (position(), 0.0, 1.0 / 128.0);
    for octave in 0..6 {
        let (u, v) = (x as f32 * scale, y as f32 * scale);
        let corner = |dx: usize, dy: usize| {
            order[(order[(u as usize + dx) & 255] as usize + v as usize + dy) & 255] as f32
        };
        let [s, t] = [u, v].map(|at| at - at.floor()).map(|t| t * t * (3.0 - 2.0 * t));
        let row = |dy| corner(0, dy) + s * (corner(1, dy) - corner(0, dy));
        sum += (row(0) + t * (row(1) - row(0))) / (1 << octave) as f32;
        scale *= 2.0;
    }
    out[y * n + x] = sum;
}

#[kernel]
pub fn channels_last(planes: &[f32], out: &mut [f32], channels: usize, pixels: usize) {
    let (channel, pixel) = (index() % channels, index() / channels % pixels);
    out[index()] = planes[(index() / (channels * pixels) * channels + channel) * pixels + pixel];
}

#[kernel]
pub fn group_by(keys: &[u32], values: &[f32], sums: &mut [f32], counts: &mut [u32]) {
    let (key, value) = (keys[index()] as usize, values[index()]);
    if value > 0.2 {
        atomic_add(&mut sums[key], value);
        atomic_add(&mut counts[key], 1);
    }
}

#[kernel]
pub fn lstm_cell(gates: &[f32], old: &[f32], cells: &mut [f32], out: &mut [f32], width: usize) {
    let gate = |which: usize| gates[(index() / width * 4 + which) * width + index() % width];
    let sigmoid = |x: f32| 1.0 / (1.0 + (-x).exp());
    let cell = sigmoid(gate(1)) * old[index()] + sigmoid(gate(0)) * gate(2).tanh();
    cells[index()] = cell;
    out[index()] = sigmoid(gate(3)) * cell.tanh();
}

/// Trilinear samples along parallel rays, until each is opaque.
#[kernel]
pub fn volume(voxels: &[u8], image: &mut [f32], side: usize, n: usize) {
    let (x, y) = position();
    let [u, v] = [x, y].map(|at| at as f32 / n as f32 * 0.7 * side as f32);
    let (mut light, mut clear) = (0.0, 1.0);
    for step in 0..side - 2 {
        let point = [u + 0.25 * step as f32, v + 0.125 * step as f32, 0.9 * step as f32];
        let ([i, j, k], [s, t, w]) = (point.map(|at| at as usize), point.map(f32::fract));
        let at = |dx: usize, dy: usize, dz: usize| {
            voxels[((k + dz) * side + j + dy) * side + i + dx] as f32
        };
        let row = |dy, dz| at(0, dy, dz) * (1.0 - s) + at(1, dy, dz) * s;
        let plane = |dz| row(0, dz) * (1.0 - t) + row(1, dz) * t;
        let opacity = (plane(0) * (1.0 - w) + plane(1) * w) / 2048.0;
        light += clear * opacity;
        clear *= 1.0 - opacity;
        if clear < 0.02 {
            break;
        }
    }
    image[y * n + x] = light;
}

/// A number-theoretic transform of 1,024 residues in each block.
#[kernel]
pub fn residues(input: &[u32], roots: &[u32], out: &mut [u32], prime: u64) {
    #[shared]
    let mut data: [u32; 1024];
    let (t, first) = (threadIdx.x, blockIdx.x * 1024);
    (data[t], data[t + 512]) = (input[first + t], input[first + t + 512]);
    for stage in 0..10 {
        syncthreads();
        let (span, within) = (1 << stage, t & ((1 << stage) - 1));
        let at = 2 * t - within;
        let (a, b) =
            (data[at] as u64, data[at + span] as u64 * roots[span + within] as u64 % prime);
        data[at] = ((a + b) % prime) as u32;
        data[at + span] = ((a + prime - b) % prime) as u32;
    }
    syncthreads();
    (out[first + t], out[first + t + 512]) = (data[t], data[t + 512]);
}

/// A recursive filter, with a thread for each row.
#[kernel]
pub fn smooth_rows(image: &[f32], out: &mut [f32], width: usize) {
    let mut value = 0.0;
    for at in index() * width..(index() + 1) * width {
        value = 0.75 * value + 0.25 * image[at];
        out[at] = value;
    }
}

/// Sums down the columns, in place.
#[kernel]
pub fn integral(image: &mut [u32], width: usize) {
    for at in (index() + width..image.len()).step_by(width) {
        image[at] = image[at].wrapping_add(image[at - width]);
    }
}

#[kernel]
pub fn haversine(north: &[f64], east: &[f64], out: &mut [f64], from: [f64; 2]) {
    let (up, along) = (north[index()] - from[0], east[index()] - from[1]);
    let chord = (up / 2.0).sin().powi(2)
        + from[0].cos() * north[index()].cos() * (along / 2.0).sin().powi(2);
    out[index()] = 12_742.0 * chord.sqrt().atan2((1.0 - chord).sqrt());
}

/// Over-relaxation of the cells of one colour.
#[kernel]
pub fn red_black(grid: &mut [f32], source: &[f32], n: usize) {
    let (half, y) = position();
    let x = 2 * half + y % 2;
    if x > 0 && y > 0 && x < n - 1 && y < n - 1 {
        let at = y * n + x;
        let around = grid[at - 1] + grid[at + 1] + grid[at - n] + grid[at + n];
        grid[at] += 1.5 * (0.25 * (around - source[at]) - grid[at]);
    }
}

/// A dense layer whose weights have a row for each output.
#[kernel]
pub fn dense(x: &[f32], weights: &[f32], out: &mut [f32], depth: usize, width: usize) {
    let (column, row) = position();
    let sum: f32 = (0..depth).map(|k| x[row * depth + k] * weights[column * depth + k]).sum();
    out[row * width + column] = sum.max(0.0);
}

/// Each vertex follows four bones.
#[kernel]
pub fn skinning(points: &[Float4], joints: &[u32], bones: &[Float4], out: &mut [Float4]) {
    let (p, mut moved) = (points[index()], [0.0; 3]);
    for joint in joints[index()].to_le_bytes() {
        for (axis, row) in bones[joint as usize * 3..][..3].iter().enumerate() {
            moved[axis] += p.w * (row.x * p.x + row.y * p.y + row.z * p.z + row.w);
        }
    }
    out[index()] = Float4::new(moved[0], moved[1], moved[2], 1.0);
}

/// The shift of the best match of a window of 5 × 5, among 16.
#[kernel]
pub fn disparity(left: &[u8], right: &[u8], out: &mut [u8], n: usize) {
    let (x, y) = position();
    if x < 18 || y < 2 || x + 2 >= n || y + 2 >= n {
        return;
    }
    let mut best = (u32::MAX, 0);
    for shift in 0..16 {
        let mut cost = 0;
        for dy in 0..5 {
            for dx in 0..5 {
                let at = (y + dy - 2) * n + x + dx - 2;
                cost += left[at].abs_diff(right[at - shift]) as u32;
            }
        }
        if cost < best.0 {
            best = (cost, shift as u8);
        }
    }
    out[y * n + x] = best.1;
}

/// The Lorenz system, by the classical method of Runge and Kutta.
#[kernel]
pub fn lorenz(starts: &[Float4], out: &mut [f32], steps: u32, dt: f32) {
    let slope = |[x, y, z]: [f32; 3]| [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z];
    let start = starts[index()];
    let mut p = [start.x, start.y, start.z];
    for _ in 0..steps {
        let ahead = |k: [f32; 3], by: f32| slope(from_fn(|i| p[i] + by * k[i]));
        let first = slope(p);
        let second = ahead(first, dt / 2.0);
        let third = ahead(second, dt / 2.0);
        let fourth = ahead(third, dt);
        p = from_fn(|i| p[i] + dt / 6.0 * (first[i] + 2.0 * (second[i] + third[i]) + fourth[i]));
    }
    out[index()] = p[0];
}

/// Trial division, with the primes counted by atomics in shared memory.
#[kernel]
pub fn primes(total: &mut u32, from: u32) {
    #[shared]
    let mut count: u32;
    if threadIdx.x == 0 {
        count = 0;
    }
    syncthreads();
    let (number, mut divisor) = (from + 2 * index() as u32, 3);
    while divisor * divisor <= number && !number.is_multiple_of(divisor) {
        divisor += 2;
    }
    if divisor * divisor > number {
        atomic_add(&mut count, 1);
    }
    syncthreads();
    if threadIdx.x == 0 {
        atomic_add(total, count);
    }
}

#[kernel]
pub fn colour_grade(image: &[Float4], out: &mut [u32], gamma: f32) {
    let pixel = image[index()];
    let light = (0.3 * pixel.x + 0.6 * pixel.y + 0.1 * pixel.z + 1.0).ln();
    let byte = |part: f32| ((part / (1.0 + light)).powf(gamma) * 255.0).round() as u32;
    out[index()] = byte(pixel.x) | byte(pixel.y) << 8 | byte(pixel.z) << 16;
}
