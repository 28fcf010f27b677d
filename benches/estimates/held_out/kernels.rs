//! Kernels from learning, vision, simulation, databases and search.

use std::array::from_fn;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::block_reduce;

use crate::case::{fraction, index, mix, position};

#[kernel]
pub fn swiglu(both: &[f32], out: &mut [f32], width: usize) {
    let row = &both[blockIdx.y * 2 * width..];
    let (gate, value) = (row[index()], row[width + index()]);
    out[blockIdx.y * width + index()] = value * gate / (1.0 + (-gate).exp());
}

/// A block for each group.
#[kernel]
pub fn group_norm(input: &[f32], scales: &[f32], out: &mut [f32], size: usize) {
    let (first, mut sum, mut squares) = (blockIdx.x * size, 0.0, 0.0);
    for at in (threadIdx.x..size).step_by(blockDim.x) {
        sum += input[first + at];
        squares += input[first + at] * input[first + at];
    }
    let mean = block_reduce(sum, |a: f32, b| a + b) / size as f32;
    let variance = block_reduce(squares, |a: f32, b| a + b) / size as f32 - mean * mean;
    let scale = scales[blockIdx.x % 32] / (variance + 1e-5).sqrt();
    for at in (threadIdx.x..size).step_by(blockDim.x) {
        out[first + at] = (input[first + at] - mean) * scale;
    }
}

/// One query of each head against its cached keys, with a thread for each key.
#[kernel]
pub fn decode_scores(queries: &[f32], keys: &[f32], scores: &mut [f32]) {
    #[shared]
    let mut query: [f32; 64];
    if threadIdx.x < 64 {
        query[threadIdx.x] = queries[blockIdx.y * 64 + threadIdx.x];
    }
    syncthreads();
    let key = blockIdx.y * 2048 + index();
    scores[key] = 0.125 * (0..64).map(|d| query[d] * keys[key * 64 + d]).sum::<f32>();
}

/// A warp for each row of 4-bit weights, which have a scale for each 128.
#[kernel]
pub fn nibble_gemv(weights: &[u32], scales: &[f32], x: &[f32], y: &mut [f32]) {
    let (row, words, mut sum) = (index() / WARP_SIZE, x.len() / 8, 0.0);
    for at in (lane_id()..words).step_by(WARP_SIZE) {
        let (word, scale) = (weights[row * words + at], scales[(row * words + at) / 16]);
        for k in 0..8 {
            sum += ((word >> (4 * k) & 15) as f32 - 8.0) * scale * x[8 * at + k];
        }
    }
    for delta in [16, 8, 4, 2, 1] {
        sum += shfl_down_sync(FULL_MASK, sum, delta);
    }
    if lane_id() == 0 {
        y[row] = sum;
    }
}

/// Pools each region into 7 × 7 bins, with four bilinear samples in each.
#[kernel]
pub fn roi_align(planes: &[f32], regions: &[Float4], out: &mut [f32], n: usize) {
    let (column, row, channel) = (index() % 7, index() / 7 % 7, index() / 49 % 128);
    let (region, half) = (regions[index() / (49 * 128)], (n - 2) as f32 / 2.0);
    let (plane, mut sum) = (&planes[channel * n * n..], 0.0);
    for sample in 0..4 {
        let u =
            half * (region.x + region.z * (column as f32 + 0.25 + 0.5 * (sample % 2) as f32) / 7.0);
        let v =
            half * (region.y + region.w * (row as f32 + 0.25 + 0.5 * (sample / 2) as f32) / 7.0);
        let (at, s, t) = (v as usize * n + u as usize, u - u.floor(), v - v.floor());
        sum += (1.0 - t) * ((1.0 - s) * plane[at] + s * plane[at + 1])
            + t * ((1.0 - s) * plane[at + n] + s * plane[at + n + 1]);
    }
    out[index()] = sum / 4.0;
}

#[kernel]
pub fn dropout(input: &[f32], out: &mut [f32], masks: &mut [u32], seed: u32, rate: f32) {
    let is_kept = fraction(mix(mix(index() as u32) ^ seed)) >= rate;
    out[index()] = if is_kept { input[index()] / (1.0 - rate) } else { 0.0 };
    let mask = ballot_sync(FULL_MASK, is_kept);
    if lane_id() == 0 {
        masks[index() / WARP_SIZE] = mask;
    }
}

/// Canny's suppression of gradients that are not the largest along their direction.
#[kernel]
pub fn thin_edges(sizes: &[f32], angles: &[f32], out: &mut [u8], width: usize, height: usize) {
    let (x, y) = position();
    if x < 1 || y < 1 || x + 1 >= width || y + 1 >= height {
        return;
    }
    let at = y * width + x;
    let step = match (angles[at] * 4.0) as u32 {
        0 => 1,
        1 => width + 1,
        2 => width,
        _ => width - 1,
    };
    let is_peak = sizes[at] > sizes[at - step] && sizes[at] >= sizes[at + step];
    out[at] = if !is_peak {
        0
    } else if sizes[at] > 0.8 {
        255
    } else {
        128
    };
}

#[kernel]
pub fn undistort(image: &[u32], out: &mut [u32], width: usize, height: usize) {
    let (x, y) = position();
    let centre = [width as f32 / 2.0, height as f32 / 2.0];
    let (u, v) = ((x as f32 - centre[0]) / 1400.0, (y as f32 - centre[1]) / 1400.0);
    let square = u * u + v * v;
    let scale = 1400.0 * (1.0 + square * (0.12 - 0.03 * square));
    let (column, row) = ((u * scale + centre[0]) as i32, (v * scale + centre[1]) as i32);
    let is_inside = (0..width as i32).contains(&column) && (0..height as i32).contains(&row);
    out[y * width + x] = if is_inside { image[row as usize * width + column as usize] } else { 0 };
}

/// A histogram of local binary patterns for each tile.
#[kernel]
pub fn binary_patterns(image: &[u8], out: &mut [u32], n: usize) {
    #[shared]
    let mut counts: [u32; 256];
    let ((x, y), own) = (position(), threadIdx.y * 16 + threadIdx.x);
    counts[own] = 0;
    syncthreads();
    if x > 0 && y > 0 && x < n - 1 && y < n - 1 {
        let (at, mut pattern) = (y * n + x, 0);
        for near in [at - n - 1, at - n, at - n + 1, at + 1, at + n + 1, at + n, at + n - 1, at - 1]
        {
            pattern = pattern << 1 | usize::from(image[near] >= image[at]);
        }
        atomic_add(&mut counts[pattern], 1);
    }
    syncthreads();
    out[(blockIdx.y * gridDim.x + blockIdx.x) * 256 + own] = counts[own];
}

/// Adds a depth image to a volume of signed distances.
#[kernel]
pub fn fuse_depth(depths: &[f32], distances: &mut [f32], weights: &mut [f32], n: usize) {
    let ((x, y), z) = (position(), 1.0 + blockIdx.z as f32 / 128.0);
    let [u, v] = [x, y].map(|at| 525.0 * (2.0 * at as f32 / n as f32 - 1.0) / z);
    let (column, row) = (u + 320.0, v + 240.0);
    if column < 0.0 || row < 0.0 || column >= 640.0 || row >= 480.0 {
        return;
    }
    let gap = 1.5 + 0.1 * depths[row as usize * 640 + column as usize] - z;
    if gap > -0.05 {
        let at = (blockIdx.z * n + y) * n + x;
        distances[at] = (distances[at] * weights[at] + (gap * 20.0).min(1.0)) / (weights[at] + 1.0);
        weights[at] = (weights[at] + 1.0).min(64.0);
    }
}

/// The forces of eight springs on each point of a sheet.
#[kernel]
pub fn cloth(points: &[Float4], forces: &mut [Float4], width: i32, height: i32) {
    let (x, y) = (position().0 as i32, position().1 as i32);
    let (own, mut sum) = (points[(y * width + x) as usize], [0.0, -9.8, 0.0]);
    for (dx, dy) in [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)] {
        if x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height {
            let other = points[((y + dy) * width + x + dx) as usize];
            let gap = [other.x - own.x, other.y - own.y, other.z - own.z];
            let length = gap.iter().map(|part| part * part).sum::<f32>().sqrt();
            let rest = if dx != 0 && dy != 0 { 0.14 } else { 0.1 };
            sum = from_fn(|k| sum[k] + 50.0 * (1.0 - rest / length) * gap[k]);
        }
    }
    forces[(y * width + x) as usize] = Float4::new(sum[0], sum[1], sum[2], 0.0);
}

/// Of a periodic field whose three components are planes.
#[kernel]
pub fn curl(field: &[f32], out: &mut [f32], n: usize) {
    let (place, cells) = ([position().0, position().1, blockIdx.z], n * n * n);
    let at = |part: usize, axis: usize, by: usize| {
        let [x, y, z] = from_fn(|k| if k == axis { (place[k] + by) % n } else { place[k] });
        field[part * cells + (z * n + y) * n + x]
    };
    let slope = |part, axis| at(part, axis, 1) - at(part, axis, n - 1);
    let own = (place[2] * n + place[1]) * n + place[0];
    out[own] = slope(2, 1) - slope(1, 2);
    out[cells + own] = slope(0, 2) - slope(2, 0);
    out[2 * cells + own] = slope(1, 0) - slope(0, 1);
}

/// Multigrid's full weighting, from a grid with a side of 2n + 1.
#[kernel]
pub fn restrict(fine: &[f64], coarse: &mut [f64], n: usize) {
    let (x, y) = position();
    let row = |dy: usize| {
        let at = (2 * y + dy) * (2 * n + 1) + 2 * x;
        fine[at] + 2.0 * fine[at + 1] + fine[at + 2]
    };
    coarse[y * n + x] = (row(0) + 2.0 * row(1) + row(2)) / 16.0;
}

/// Four steps of Hodgkin and Huxley's equations.
#[kernel]
pub fn neurons(old: &[Float4], currents: &[f32], new: &mut [Float4], dt: f32) {
    let cell = old[index()];
    let (mut v, mut m, mut h, mut n) = (cell.x * 20.0 - 75.0, cell.y, cell.z, cell.w);
    for _ in 0..4 {
        let rate = |shift: f32| (v + shift) / (1.0 - (-(v + shift) / 10.0).exp());
        let decay = |by: f32| (-(v + 65.0) / by).exp();
        m += dt * (0.1 * rate(40.0) * (1.0 - m) - 4.0 * decay(18.0) * m);
        h += dt * (0.07 * decay(20.0) * (1.0 - h) - h / (1.0 + (-(v + 35.0) / 10.0).exp()));
        n += dt * (0.01 * rate(55.0) * (1.0 - n) - 0.125 * decay(80.0) * n);
        let ions = 120.0 * m.powi(3) * h * (v - 50.0) + 36.0 * n.powi(4) * (v + 77.0);
        v += dt * (10.0 * currents[index()] - ions - 0.3 * (v + 54.4));
    }
    new[index()] = Float4::new(v, m, h, n);
}

/// The velocity that point vortices give each probe.
#[kernel]
pub fn vortices(all: &[f64], probes: &[f64], out: &mut [f64]) {
    let (x, y, mut u, mut v) = (probes[2 * index()], probes[2 * index() + 1], 0.0, 0.0);
    for vortex in all.chunks_exact(3) {
        let (dx, dy) = (x - vortex[0], y - vortex[1]);
        let strength = vortex[2] / (dx * dx + dy * dy + 1e-4);
        (u, v) = (u - dy * strength, v + dx * strength);
    }
    (out[2 * index()], out[2 * index() + 1]) = (u, v);
}

/// Each particle scatters through a slab until it is absorbed or leaves.
#[kernel]
pub fn transport(sections: &[f32], absorbed: &mut [u32]) {
    let mut state = mix(index() as u32 + 1);
    let mut uniform = || {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        fraction(mix(state)).max(1e-7)
    };
    let (mut depth, mut direction, mut energy) = (0.0, 1.0, 1023.0_f32);
    for _ in 0..100 {
        depth -= direction * uniform().ln() / (1.0 + sections[energy as usize]);
        if !(0.0..16.0).contains(&depth) {
            break;
        }
        if uniform() < 0.08 {
            atomic_add(&mut absorbed[(depth * 4.0) as usize * 1024 + energy as usize], 1);
            break;
        }
        direction = 2.0 * uniform() - 1.0;
        energy *= 0.7 + 0.3 * uniform();
    }
}

/// A filter of position and speed for each track. The tracks are interleaved.
#[kernel]
pub fn kalman(readings: &[f32], out: &mut [f32], tracks: usize) {
    let (mut place, mut speed, mut p) = (0.0, 0.0, [1.0, 0.0, 1.0]);
    for at in (index()..readings.len()).step_by(tracks) {
        place += speed;
        p = [p[0] + 2.0 * p[1] + p[2] + 0.01, p[1] + p[2], p[2] + 0.01];
        let (gain, surprise) = ([p[0], p[1]].map(|part| part / (p[0] + 0.5)), readings[at] - place);
        (place, speed) = (place + gain[0] * surprise, speed + gain[1] * surprise);
        p = [(1.0 - gain[0]) * p[0], (1.0 - gain[0]) * p[1], p[2] - gain[1] * p[1]];
        out[at] = place;
    }
}

/// How many standard deviations each price is from its window's mean.
#[kernel]
pub fn moving_average(prices: &[f32], out: &mut [f32], window: usize) {
    let own = &prices[index()..index() + window];
    let mean = own.iter().sum::<f32>() / window as f32;
    let variance = own.iter().map(|price| (price - mean).powi(2)).sum::<f32>() / window as f32;
    out[index()] = (own[window - 1] - mean) / variance.sqrt();
}

/// A filtered sum over columns, after TPC-H's sixth query.
#[kernel]
pub fn query(dates: &[u32], amounts: &[u32], prices: &[f32], total: &mut f32) {
    let mut sum = 0.0;
    for row in grid_stride(dates.len()) {
        if dates[row] >= 730 && dates[row] < 1095 && amounts[row] < 24 {
            sum += prices[row] * amounts[row] as f32;
        }
    }
    let sum = block_reduce(sum, |a: f32, b| a + b);
    if threadIdx.x == 0 {
        atomic_add(total, sum);
    }
}

/// Each field has up to 12 digits, and 15 ends it.
#[kernel]
pub fn parse_numbers(text: &[u8], out: &mut [u64]) {
    let mut number = 0;
    for &symbol in &text[index() * 12..][..12] {
        if symbol == 15 {
            break;
        }
        if symbol < 10 {
            number = number * 10 + symbol as u64;
        }
    }
    out[index()] = number;
}

#[kernel]
pub fn morton(points: &[f32], codes: &mut [u64]) {
    let spread = |axis: usize| {
        let mut bits = (points[3 * index() + axis] * 2_097_151.0) as u64;
        bits = (bits | bits << 32) & 0x001F_0000_0000_FFFF;
        bits = (bits | bits << 16) & 0x001F_0000_FF00_00FF;
        bits = (bits | bits << 8) & 0x100F_00F0_0F00_F00F;
        bits = (bits | bits << 4) & 0x10C3_0C30_C30C_30C3;
        (bits | bits << 2) & 0x1249_2492_4924_9249
    };
    codes[index()] = spread(0) | spread(1) << 1 | spread(2) << 2;
}

/// Follows each node of a forest to its root. A link says how far back the parent is.
#[kernel]
pub fn find_roots(links: &[u32], roots: &mut [u32]) {
    let mut node = index();
    while node > 0 && links[node] >> 30 != 0 {
        node = node.saturating_sub(1 + links[node] as usize % 4096);
    }
    roots[index()] = node as u32;
}

/// A layer of a graph network: the mean of the neighbours' features, with a block for each node.
#[kernel]
pub fn aggregate(edges: &[u32], features: &[f32], out: &mut [f32], degree: usize) {
    let mut sum = features[index()];
    for edge in blockIdx.x * degree..(blockIdx.x + 1) * degree {
        sum += features[edges[edge] as usize * blockDim.x + threadIdx.x];
    }
    out[index()] = sum / (degree + 1) as f32;
}

/// A block for each problem of 64 items, with capacities up to 1,023.
#[kernel]
pub fn knapsack(weights: &[u32], values: &[u32], best: &mut [u32]) {
    #[shared]
    let mut rows: [[u32; 1024]; 2];
    for room in (threadIdx.x..1024).step_by(256) {
        rows[0][room] = 0;
    }
    for item in 0..64 {
        syncthreads();
        let (weight, value) =
            (weights[blockIdx.x * 64 + item] as usize, values[blockIdx.x * 64 + item]);
        for room in (threadIdx.x..1024).step_by(256) {
            let mut most = rows[item % 2][room];
            if weight <= room {
                most = most.max(rows[item % 2][room - weight] + value);
            }
            rows[1 - item % 2][room] = most;
        }
    }
    if threadIdx.x == 255 {
        best[blockIdx.x] = rows[0][1023];
    }
}

/// The greatest gain of any 2-opt move on a tour.
#[kernel]
pub fn tour_moves(cities: &[f32], best: &mut u32) {
    let (i, j) = position();
    let way = |a: usize, b: usize| {
        ((cities[2 * a] - cities[2 * b]).powi(2) + (cities[2 * a + 1] - cities[2 * b + 1]).powi(2))
            .sqrt()
    };
    if i > j + 1 {
        let gain = way(i, i + 1) + way(j, j + 1) - way(i, j) - way(i + 1, j + 1);
        if gain > 1.2 {
            atomic_max(best, gain.to_bits());
        }
    }
}

/// The log-likelihood of points of 16 dimensions under 32 Gaussians.
#[kernel]
pub fn mixture(points: &[f32], means: &[f32], precisions: &[f32], out: &mut [f32]) {
    let point: [f32; 16] = from_fn(|d| points[d * out.len() + index()]);
    let mut total = 0.0;
    for part in 0..32 {
        let mut distance = 0.0;
        for (d, x) in point.into_iter().enumerate() {
            distance += (x - means[part * 16 + d]).powi(2) * precisions[part * 16 + d];
        }
        total += (-0.5 * distance).exp();
    }
    out[index()] = (total / 32.0).ln();
}
