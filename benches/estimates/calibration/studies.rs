//! Kernels from science, imaging and learning, most of them with loops or several phases.

use std::array::from_fn;
use std::f32::consts::{PI, TAU};

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::block_reduce;

use crate::case::{fraction, index, mix, position};

#[kernel]
pub fn bilateral(image: &[f32], out: &mut [f32], width: i32, height: i32, radius: i32) {
    let (x, y) = (position().0 as i32, position().1 as i32);
    let at =
        |x: i32, y: i32| image[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize];
    let (centre, mut sum, mut weights) = (at(x, y), 0.0, 0.0);
    for dy in -radius..=radius {
        for dx in -radius..=radius {
            let value = at(x + dx, y + dy);
            let weight = (-0.1 * (dx * dx + dy * dy) as f32 - 8.0 * (value - centre).powi(2)).exp();
            sum += weight * value;
            weights += weight;
        }
    }
    out[(y * width + x) as usize] = sum / weights;
}

#[kernel]
pub fn rotate(image: &[f32], out: &mut [f32], n: usize, sin: f32, cos: f32) {
    let ((x, y), middle) = (position(), n as f32 / 2.0);
    let (dx, dy) = (x as f32 - middle, y as f32 - middle);
    let (u, v) = (middle + dx * cos - dy * sin, middle + dx * sin + dy * cos);
    let mut value = 0.0;
    if u >= 0.0 && v >= 0.0 && u < (n - 1) as f32 && v < (n - 1) as f32 {
        let (at, a, b) = (v as usize * n + u as usize, u.fract(), v.fract());
        let along = |at: usize| image[at] * (1.0 - a) + image[at + 1] * a;
        value = along(at) * (1.0 - b) + along(at + n) * b;
    }
    out[y * n + x] = value;
}

/// The flux through the four faces of each cell of a mesh, as in Rodinia's CFD.
#[kernel]
pub fn euler_flux(neighbours: &[u32], normals: &[f32], state: &[f32], out: &mut [f32], n: usize) {
    let cell = |at: usize| {
        let own: [f32; 4] = from_fn(|part| state[part * n + at] + 1.0);
        let speed = (own[1] * own[1] + own[2] * own[2]) / (own[0] * own[0]);
        let pressure = 0.4 * (own[3] + 9.0 - 0.5 * own[0] * speed);
        (own, pressure, speed.sqrt() + (1.4 * pressure / own[0]).sqrt())
    };
    let ((own, pressure, wave), mut flux) = (cell(index()), [0.0; 4]);
    for face in 0..4 {
        let (other, other_pressure, other_wave) = cell(neighbours[face * n + index()] as usize);
        let normal = [0, 1].map(|axis| normals[(2 * face + axis) * n + index()]);
        let through = normal[0] * (own[1] + other[1]) + normal[1] * (own[2] + other[2]);
        let damping = 0.1 * (wave + other_wave);
        flux =
            from_fn(|part| flux[part] + damping * (other[part] - own[part]) + through * own[part]);
        flux[1] += normal[0] * (pressure + other_pressure);
        flux[2] += normal[1] * (pressure + other_pressure);
    }
    for (part, value) in flux.into_iter().enumerate() {
        out[part * n + index()] = value;
    }
}

#[kernel]
pub fn edit_distance(words: &[u8], query: &[u8], out: &mut [u32]) {
    const LETTERS: usize = 24;
    let word = &words[index() * LETTERS..][..LETTERS];
    let mut row: [u32; LETTERS + 1] = from_fn(|at| at as u32);
    for &letter in query {
        let mut diagonal = row[0];
        row[0] += 1;
        for at in 0..LETTERS {
            let best = (diagonal + u32::from(word[at] != letter)).min(row[at].min(row[at + 1]) + 1);
            diagonal = row[at + 1];
            row[at + 1] = best;
        }
    }
    out[index()] = row[LETTERS];
}

/// A block for each row of logits.
#[kernel]
pub fn cross_entropy(logits: &[f32], labels: &[u32], losses: &mut [f32], classes: usize) {
    let row = &logits[blockIdx.x * classes..][..classes];
    let own = || (threadIdx.x..classes).step_by(blockDim.x).map(|class| row[class]);
    let most = block_reduce(own().fold(f32::MIN, f32::max), f32::max);
    let total = block_reduce(own().map(|x| (x - most).exp()).sum::<f32>(), |a, b| a + b);
    if threadIdx.x == 0 {
        losses[blockIdx.x] = total.ln() + most - row[labels[blockIdx.x] as usize];
    }
}

#[kernel(fast_math)]
pub fn rotary(input: &[f32], out: &mut [f32], heads: usize, depth: usize) {
    let (pair, head) = (index() % (depth / 2), index() / (depth / 2));
    let angle = (head / heads) as f32 * 10_000_f32.powf(-2.0 * pair as f32 / depth as f32);
    let (low, high) = (head * depth + pair, head * depth + pair + depth / 2);
    out[low] = input[low] * angle.cos() - input[high] * angle.sin();
    out[high] = input[low] * angle.sin() + input[high] * angle.cos();
}

/// A block sums one channel over a batch.
#[kernel]
pub fn channel_moments(input: &[f32], out: &mut [[f32; 2]], batch: usize, area: usize) {
    #[shared]
    let mut sums: [[f32; 256]; 2];
    let (t, mut sum, mut squares) = (threadIdx.x, 0.0, 0.0);
    for image in 0..batch {
        for at in (t..area).step_by(256) {
            let value = input[(image * gridDim.x + blockIdx.x) * area + at];
            sum += value;
            squares += value * value;
        }
    }
    (sums[0][t], sums[1][t]) = (sum, squares);
    let mut half = 128;
    while half > 0 {
        syncthreads();
        if t < half {
            sums[0][t] += sums[0][t + half];
            sums[1][t] += sums[1][t + half];
        }
        half /= 2;
    }
    if t == 0 {
        out[blockIdx.x] = [sums[0][0], sums[1][0]];
    }
}

#[device]
fn quarter_round(state: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    for [left, right] in [[16, 12], [8, 7]] {
        state[a] = state[a].wrapping_add(state[b]);
        state[d] = (state[d] ^ state[a]).rotate_left(left);
        state[c] = state[c].wrapping_add(state[d]);
        state[b] = (state[b] ^ state[c]).rotate_left(right);
    }
}

#[kernel]
pub fn chacha(key: &[u32], stream: &mut [u32]) {
    let start: [u32; 16] = from_fn(|at| if at == 12 { index() as u32 } else { key[at] });
    let mut state = start;
    for _ in 0..10 {
        for shift in 0..2 {
            for i in 0..4 {
                quarter_round(&mut state, from_fn(|row| 4 * row + (i + row * shift) % 4));
            }
        }
    }
    for at in 0..16 {
        stream[at * (stream.len() / 16) + index()] = state[at].wrapping_add(start[at]);
    }
}

/// Cloud-in-cell: each particle adds its charge to four nodes.
#[kernel]
pub fn deposit(particles: &[Float4], grid: &mut [f32], n: usize) {
    let particle = particles[index()];
    let (x, y) = (particle.x * (n - 1) as f32, particle.y * (n - 1) as f32);
    for (dy, up) in [1.0 - y.fract(), y.fract()].into_iter().enumerate() {
        for (dx, along) in [1.0 - x.fract(), x.fract()].into_iter().enumerate() {
            atomic_add(&mut grid[(y as usize + dy) * n + x as usize + dx], particle.w * up * along);
        }
    }
}

/// A step of the wave equation, of eighth order in space.
#[kernel]
pub fn seismic(now: &[f32], speed: &[f32], before: &mut [f32], n: usize) {
    const WEIGHTS: [f32; 4] = [1.6, -0.2, 0.025, -0.002];
    let ((x, y), z) = (position(), blockIdx.z);
    if [x, y, z].iter().all(|&along| along >= 4 && along < n - 4) {
        let at = (z * n + y) * n + x;
        let mut laplacian = -8.5 * now[at];
        for (away, weight) in (1..).zip(WEIGHTS) {
            let both = |step: usize| now[at - away * step] + now[at + away * step];
            laplacian += weight * (both(1) + both(n) + both(n * n));
        }
        before[at] = 2.0 * now[at] - before[at] + speed[at] * laplacian;
    }
}

/// A warp for each page, which has up to 64 links.
#[kernel]
pub fn page_rank(counts: &[u32], links: &[u32], ranks: &[f32], out: &mut [f32]) {
    let (page, mut sum) = (index() / WARP_SIZE, 0.0);
    for link in (lane_id()..counts[page] as usize).step_by(WARP_SIZE) {
        let from = links[page * 64 + link] as usize;
        sum += ranks[from] / (counts[from] + 1) as f32;
    }
    for delta in [16, 8, 4, 2, 1] {
        sum += shfl_down_sync(FULL_MASK, sum, delta);
    }
    if lane_id() == 0 {
        out[page] = 0.15 + 0.85 * sum;
    }
}

/// Solves Kepler's equation for each orbit by Newton's method.
#[kernel]
pub fn kepler(eccentricities: &[f64], out: &mut [f64], time: f64) {
    let (e, mean) = (0.9 * eccentricities[index()], time * (index() % 1000) as f64);
    let mut anomaly = mean + 0.5 * e;
    for _ in 0..20 {
        let step = (anomaly - e * anomaly.sin() - mean) / (1.0 - e * anomaly.cos());
        anomaly -= step;
        if step.abs() < 1e-12 {
            break;
        }
    }
    out[index()] = anomaly;
}

/// A Metropolis step for the spins of one colour.
#[kernel]
pub fn ising(others: &[u8], own: &[u8], out: &mut [u8], n: usize, beta: f32) {
    let (x, y) = position();
    let side = if y % 2 == 0 { (x + n - 1) % n } else { (x + 1) % n };
    let around = [y * n + x, y * n + side, (y + 1) % n * n + x, (y + n - 1) % n * n + x];
    let field: i32 = around.iter().map(|&at| 2 * others[at] as i32 - 1).sum();
    let spin = own[y * n + x];
    let chance = (-2.0 * beta * (field * (2 * spin as i32 - 1)) as f32).exp();
    out[y * n + x] = spin ^ u8::from(fraction(mix((y * n + x) as u32)) < chance);
}

/// Linear probing. A slot that is a multiple of four is empty.
#[kernel]
pub fn hash_join(keys: &[u32], slots: &[u32], out: &mut [u32]) {
    let key = keys[index()];
    let mut at = mix(key) as usize % slots.len();
    for _ in 0..64 {
        if slots[at] == key || slots[at] & 3 == 0 {
            break;
        }
        at = (at + 1) % slots.len();
    }
    out[index()] = at as u32;
}

/// The first pass of a radix sort: each block counts the digits of 4,096 keys.
#[kernel]
pub fn digit_counts(keys: &[u32], out: &mut [u32], shift: u32) {
    #[shared]
    let mut counts: [u32; 256];
    counts[threadIdx.x] = 0;
    syncthreads();
    for part in 0..16 {
        let key = keys[(blockIdx.x * 16 + part) * 256 + threadIdx.x];
        atomic_add(&mut counts[(key >> shift) as usize % 256], 1);
    }
    syncthreads();
    out[threadIdx.x * gridDim.x + blockIdx.x] = counts[threadIdx.x];
}

/// Thomas's algorithm, for one tridiagonal system in each thread.
#[kernel]
pub fn tridiagonal(diagonal: &[f32], right: &[f32], upper: &mut [f32], x: &mut [f32], rows: usize) {
    let at = |row: usize| row * (x.len() / rows) + index();
    let (stride, mut last_upper, mut last) = (at(1) - at(0), 0.0, 0.0);
    for row in 0..rows {
        let at = row * stride + index();
        let pivot = 1.0 / (diagonal[at] + 3.0 - last_upper);
        (last_upper, last) = (pivot, (right[at] - last) * pivot);
        (upper[at], x[at]) = (last_upper, last);
    }
    for row in (0..rows - 1).rev() {
        let at = row * stride + index();
        last = x[at] - upper[at] * last;
        x[at] = last;
    }
}

/// The nearest of some binary descriptors of 256 bits.
#[kernel]
pub fn hamming(queries: &[u32], known: &[u32], out: &mut [u32]) {
    let query: [u32; 8] = from_fn(|word| queries[index() * 8 + word]);
    let mut best = (u32::MAX, 0);
    for (number, other) in known.chunks_exact(8).enumerate() {
        let distance = query.iter().zip(other).map(|(a, b)| (a ^ b).count_ones()).sum();
        if distance < best.0 {
            best = (distance, number as u32);
        }
    }
    out[index()] = best.1;
}

#[kernel]
pub fn covariance(data: &[f64], out: &mut [f64], columns: usize) {
    let (i, j) = position();
    if i >= j {
        let products = data.chunks_exact(columns).map(|row| row[i] * row[j]);
        out[j * columns + i] = products.sum::<f64>() / (data.len() / columns - 1) as f64;
    }
}

#[kernel]
pub fn haar(image: &[f32], out: &mut [f32], n: usize) {
    let (x, y) = position();
    let [a, b, c, d] = [0, 1, n, n + 1].map(|offset| image[2 * (y * n + x) + offset]);
    out[y * n + x] = (a + b + c + d) * 0.5;
    out[y * n + n / 2 + x] = (a - b + c - d) * 0.5;
    out[(n / 2 + y) * n + x] = (a + b - c - d) * 0.5;
    out[(n / 2 + y) * n + n / 2 + x] = (a - b - c + d) * 0.5;
}

/// Tomography: each pixel sums its place in every projection.
#[kernel]
pub fn backproject(sinogram: &[f32], image: &mut [f32], n: usize) {
    #[shared]
    let mut directions: [[f32; 2]; 256];
    let thread = threadIdx.y * blockDim.x + threadIdx.x;
    let (sin, cos) = (thread as f32 * PI / 256.0).sin_cos();
    directions[thread] = [cos, sin];
    syncthreads();
    let (x, y) = position();
    let (u, v, mut sum) = (x as f32 - n as f32 / 2.0, y as f32 - n as f32 / 2.0, 0.0);
    for (angle, [cos, sin]) in directions.iter().enumerate() {
        let place = u * cos + v * sin + n as f32;
        let at = angle * 2 * n + place as usize;
        sum += sinogram[at] + (sinogram[at + 1] - sinogram[at]) * place.fract();
    }
    image[y * n + x] = sum;
}

/// A convolution of 5 × 5 for each channel, with the channels innermost.
#[kernel]
pub fn depthwise(input: &[f32], weights: &[f32], out: &mut [f32], side: usize, channels: usize) {
    let (channel, x, row) = (threadIdx.x, blockIdx.x, blockIdx.y);
    let (y, mut sum) = (row % side, 0.0);
    for dy in 0..5 {
        for dx in 0..5 {
            if (2..side + 2).contains(&(x + dx)) && (2..side + 2).contains(&(y + dy)) {
                let pixel = (row + dy - 2) * side + x + dx - 2;
                sum +=
                    input[pixel * channels + channel] * weights[(dy * 5 + dx) * channels + channel];
            }
        }
    }
    out[(row * side + x) * channels + channel] = sum.clamp(0.0, 6.0);
}

#[kernel]
pub fn asian_option(payoffs: &mut [f32], steps: u32, drift: f32, volatility: f32) {
    let (mut state, mut price, mut sum) = (mix(index() as u32 + 1), 100.0, 0.0);
    let mut uniform = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        1.0 - fraction(state)
    };
    for _ in 0..steps {
        let normal = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
        price *= (drift + volatility * normal).exp();
        sum += price;
    }
    payoffs[index()] = (sum / steps as f32 - 100.0).max(0.0);
}

#[kernel]
pub fn find_motif(genome: &[u8], motif: &[u8], matches: &mut u32) {
    for start in grid_stride(genome.len() - motif.len()) {
        if motif.iter().zip(&genome[start..]).all(|(a, b)| a == b) {
            atomic_add(matches, 1);
        }
    }
}

#[kernel]
pub fn yuv_to_rgb(luma: &[u8], chroma: &[u8], out: &mut [[u8; 3]], width: usize) {
    let (x, y) = position();
    let light = 298 * (luma[y * width + x] as i32 - 16) + 128;
    let [u, v] = [0, 1].map(|part| chroma[y / 2 * width + x / 2 * 2 + part] as i32 - 128);
    let colours = [light + 409 * v, light - 100 * u - 208 * v, light + 516 * u];
    out[y * width + x] = colours.map(|colour| (colour >> 8).clamp(0, 255) as u8);
}

/// Each warp scales 128 values to bytes by their largest.
#[kernel]
pub fn quantise(input: &[Float4], out: &mut [u32], scales: &mut [f32]) {
    let own = input[index()];
    let values = [own.x, own.y, own.z, own.w];
    let mut most = values.iter().fold(1e-9, |most, value| value.abs().max(most));
    for flip in [16, 8, 4, 2, 1] {
        most = most.max(shfl_xor_sync(FULL_MASK, most, flip));
    }
    let bytes = values.map(|value| (value * (127.0 / most)).round() as i8 as u8 as u32);
    out[index()] = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24;
    if lane_id() == 0 {
        scales[index() / WARP_SIZE] = most / 127.0;
    }
}

/// Marches a ray through a lattice of balls above a plane.
#[kernel]
pub fn ray_march(depths: &mut [f32], width: usize) {
    let (x, y) = position();
    let ray = [x as f32 / width as f32 - 0.5, y as f32 / width as f32 - 0.3, 0.8];
    let mut depth = 0.0;
    for _ in 0..64 {
        let point = ray.map(|along| along * depth);
        let within = point.map(|along| along - 2.0 * (along * 0.5).floor() - 1.0);
        let ball = within.iter().map(|along| along * along).sum::<f32>().sqrt() - 0.6;
        let distance = ball.min(point[1] + 1.5);
        depth += distance;
        if distance < 1e-3 || depth > 40.0 {
            break;
        }
    }
    depths[y * width + x] = depth;
}
