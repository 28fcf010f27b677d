//! Kernels of many fields, as users write them.

use std::array::from_fn;
use std::f32::consts::TAU;

use gpu_runtime::prelude::*;

use crate::case::{index, position};

/// For suppressing detections: which of a tile's 64 boxes overlap this thread's.
#[kernel]
pub fn overlaps(boxes: &[Float4], masks: &mut [u64]) {
    #[shared]
    let mut tile: [Float4; 64];
    tile[threadIdx.x] = boxes[blockIdx.y * 64 + threadIdx.x];
    syncthreads();
    let (a, mut mask) = (boxes[index()], 0);
    for (bit, b) in tile.iter().enumerate() {
        let width = ((a.x + a.z).min(b.x + b.z) - a.x.max(b.x)).max(0.0);
        let height = ((a.y + a.w).min(b.y + b.w) - a.y.max(b.y)).max(0.0);
        if width * height > 0.5 * (a.z * a.w + b.z * b.w - width * height) {
            mask |= 1 << bit;
        }
    }
    masks[index() * gridDim.y + blockIdx.y] = mask;
}

/// Each token goes to the best two of 16 experts.
#[kernel]
pub fn route_tokens(logits: &[f32], experts: &mut [u32], weights: &mut [f32]) {
    let row = &logits[index() * 16..][..16];
    let (mut first, mut second, mut total) = ((0.0, 0), (0.0, 0), 0.0);
    for (expert, logit) in row.iter().enumerate() {
        let weight = logit.exp();
        total += weight;
        if weight > first.0 {
            (first, second) = ((weight, expert as u32), first);
        } else if weight > second.0 {
            second = (weight, expert as u32);
        }
    }
    (experts[2 * index()], experts[2 * index() + 1]) = (first.1, second.1);
    (weights[2 * index()], weights[2 * index() + 1]) = (first.0 / total, second.0 / total);
}

/// Winograd's transform of overlapping tiles of 4 × 4.
#[kernel]
pub fn winograd(image: &[f32], out: &mut [f32], n: usize) {
    let (x, y) = position();
    let at = |i: usize, j: usize| image[(2 * y + i).min(n - 1) * n + (2 * x + j).min(n - 1)];
    let mixed = |d: [f32; 4]| [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]];
    let rows: [[f32; 4]; 4] = from_fn(|i| mixed(from_fn(|j| at(i, j))));
    for j in 0..4 {
        for (i, value) in mixed(from_fn(|i| rows[i][j])).into_iter().enumerate() {
            out[((4 * i + j) * (n / 2) + y) * (n / 2) + x] = value;
        }
    }
}

/// The gradient of a bias behind a ReLU. A block sums 128 rows of 32 columns.
#[kernel]
pub fn bias_gradient(gradients: &[f32], outputs: &[f32], sums: &mut [f32]) {
    #[shared]
    let mut parts: [[f32; 32]; 8];
    let mut sum = 0.0;
    for row in (blockIdx.y * 128 + threadIdx.y..(blockIdx.y + 1) * 128).step_by(8) {
        let at = row * sums.len() + index();
        if outputs[at] > 0.5 {
            sum += gradients[at];
        }
    }
    parts[threadIdx.y][threadIdx.x] = sum;
    syncthreads();
    if threadIdx.y == 0 {
        atomic_add(&mut sums[index()], parts.iter().map(|part| part[threadIdx.x]).sum());
    }
}

#[kernel]
pub fn embedding_gradient(tokens: &[u32], gradients: &[f32], table: &mut [f32], width: usize) {
    let row = tokens[blockIdx.x] as usize;
    for column in (threadIdx.x..width).step_by(blockDim.x) {
        atomic_add(&mut table[row * width + column], gradients[blockIdx.x * width + column]);
    }
}

/// Bilinear, from Bayer's pattern.
#[kernel]
pub fn demosaic(raw: &[u8], out: &mut [u32], width: usize, height: usize) {
    let (x, y) = position();
    if x == 0 || y == 0 || x >= width - 1 || y >= height - 1 {
        return;
    }
    let at = |dx: usize, dy: usize| raw[(y + dy - 1) * width + x + dx - 1] as u32;
    let (across, down) = ((at(0, 1) + at(2, 1)) / 2, (at(1, 0) + at(1, 2)) / 2);
    let corners = || (at(0, 0) + at(2, 0) + at(0, 2) + at(2, 2)) / 4;
    let [r, g, b] = match (x % 2, y % 2) {
        (0, 0) => [at(1, 1), (across + down) / 2, corners()],
        (1, 1) => [corners(), (across + down) / 2, at(1, 1)],
        (1, _) => [across, at(1, 1), down],
        _ => [down, at(1, 1), across],
    };
    out[y * width + x] = r | g << 8 | b << 16;
}

#[kernel]
pub fn erode(image: &[u8], out: &mut [u8], n: usize, radius: usize) {
    let (x, y) = position();
    let mut least = u8::MAX;
    for row in y.saturating_sub(radius)..(y + radius + 1).min(n) {
        for column in x.saturating_sub(radius)..(x + radius + 1).min(n) {
            least = least.min(image[row * n + column]);
        }
    }
    out[y * n + x] = least;
}

/// One step of jump flooding: each pixel takes the nearest seed that its far neighbours know.
#[kernel]
pub fn jump_flood(seeds: &[u32], out: &mut [u32], n: i32, step: i32) {
    let (x, y) = (position().0 as i32, position().1 as i32);
    let mut best = (i32::MAX, 0);
    for dy in -1..=1 {
        for dx in -1..=1 {
            let (u, v) = (x + dx * step, y + dy * step);
            if u >= 0 && v >= 0 && u < n && v < n {
                let seed = seeds[(v * n + u) as usize];
                let (across, down) = (seed as i32 % n - x, seed as i32 / n - y);
                if across * across + down * down < best.0 {
                    best = (across * across + down * down, seed);
                }
            }
        }
    }
    out[(y * n + x) as usize] = best.1;
}

/// Non-local means, with patches of 3 × 3 in a window of 7 × 7.
#[kernel]
pub fn denoise(image: &[f32], out: &mut [f32], n: usize) {
    let (x, y) = position();
    if x < 4 || y < 4 || x + 4 >= n || y + 4 >= n {
        return;
    }
    let (mut sum, mut total) = (0.0, 0.0);
    for v in y - 3..y + 4 {
        for u in x - 3..x + 4 {
            let mut distance = 0.0;
            for k in 0..9 {
                let near = |x: usize, y: usize| image[(y + k / 3 - 1) * n + x + k % 3 - 1];
                distance += (near(x, y) - near(u, v)).powi(2);
            }
            let weight = (-2.0 * distance).exp();
            (sum, total) = (sum + weight * image[v * n + u], total + weight);
        }
    }
    out[y * n + x] = sum / total;
}

/// A thread for each packet.
#[kernel]
pub fn packet_crc(bytes: &[u8], table: &[u32], out: &mut [u32], length: usize) {
    #[shared]
    let mut near: [u32; 256];
    near[threadIdx.x] = table[threadIdx.x];
    syncthreads();
    let packet = &bytes[index() * length..][..length];
    let step = |crc: u32, &byte: &u8| crc >> 8 ^ near[(crc as u8 ^ byte) as usize];
    out[index()] = !packet.iter().fold(u32::MAX, step);
}

/// The least hash of a document's words, for each of the block's hash functions.
#[kernel]
pub fn min_hash(words: &[u32], out: &mut [u64], length: usize) {
    let salt = (threadIdx.x as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mut least = u64::MAX;
    for &word in &words[blockIdx.x * length..][..length] {
        let hash = (word as u64 ^ salt).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        least = least.min((hash ^ hash >> 27).wrapping_mul(0x94D0_49BB_1331_11EB));
    }
    out[index()] = least;
}

/// Numbers the runs of equal values in each block.
#[kernel]
pub fn number_runs(values: &[u32], out: &mut [u32]) {
    #[shared]
    let mut totals: [u32; 16];
    let (i, warp) = (index(), threadIdx.x / WARP_SIZE);
    let mut count = u32::from(i == 0 || values[i] != values[i - 1]);
    for delta in [1, 2, 4, 8, 16] {
        let before = shfl_up_sync(FULL_MASK, count, delta);
        if lane_id() >= delta {
            count += before;
        }
    }
    if lane_id() == 31 {
        totals[warp] = count;
    }
    syncthreads();
    out[i] = count + totals[..warp].iter().sum::<u32>();
}

/// Dynamic time warping of each thread's 24 samples against one query.
#[kernel]
pub fn time_warp(series: &[f32], query: &[f32], out: &mut [f32]) {
    let own: [f32; 24] = from_fn(|k| series[index() + k]);
    let mut costs = [f32::MAX; 24];
    for (i, wanted) in query.iter().enumerate() {
        let (mut diagonal, mut left) = (if i == 0 { 0.0 } else { f32::MAX }, f32::MAX);
        for k in 0..24 {
            left = (own[k] - wanted).abs() + left.min(diagonal).min(costs[k]);
            (diagonal, costs[k]) = (costs[k], left);
        }
    }
    out[index()] = costs[23];
}

/// Gray and Scott's reaction, on a torus.
#[kernel]
pub fn reaction(old: &[Float2], new: &mut [Float2], n: usize, feed: f32) {
    let (x, y) = position();
    let at = |dx: usize, dy: usize| old[(y + dy + n - 1) % n * n + (x + dx + n - 1) % n];
    let (own, around) = (at(1, 1), at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2));
    let rate = own.x * own.y * own.y;
    new[y * n + x] = Float2::new(
        own.x + 0.2 * (around.x - 4.0 * own.x) - rate + feed * (1.0 - own.x),
        own.y + 0.1 * (around.y - 4.0 * own.y) + rate - (feed + 0.06) * own.y,
    );
}

/// A step of Lax and Friedrichs. The planes hold depth and the two momenta.
#[kernel]
pub fn shallow_water(old: &[f64], new: &mut [f64], n: usize) {
    let (x, y) = position();
    if x == 0 || y == 0 || x == n - 1 || y == n - 1 {
        return;
    }
    let cell = |at: usize| [old[at] + 1.0, old[n * n + at], old[2 * n * n + at]];
    let along = |[h, p, q]: [f64; 3]| [p, p * p / h + 4.9 * h * h, p * q / h];
    let down = |[h, p, q]: [f64; 3]| [q, p * q / h, q * q / h + 4.9 * h * h];
    let at = y * n + x;
    let [west, east, north, south] = [at - 1, at + 1, at - n, at + n].map(cell);
    let fluxes = [along(west), along(east), down(north), down(south)];
    for k in 0..3 {
        let change = fluxes[1][k] - fluxes[0][k] + fluxes[3][k] - fluxes[2][k];
        new[k * n * n + at] = 0.25 * (west[k] + east[k] + north[k] + south[k]) - 0.01 * change;
    }
}

/// Applies the stiffness matrix of linear triangles, without storing it.
#[kernel]
pub fn stiffness(corners: &[u32], places: &[f64], field: &[f64], out: &mut [f64]) {
    let count = corners.len() / 3;
    let nodes: [usize; 3] = from_fn(|k| corners[k * count + index()] as usize);
    let (xs, ys) = (nodes.map(|at| places[2 * at]), nodes.map(|at| places[2 * at + 1]));
    let b: [f64; 3] = from_fn(|k| ys[(k + 1) % 3] - ys[(k + 2) % 3]);
    let c: [f64; 3] = from_fn(|k| xs[(k + 2) % 3] - xs[(k + 1) % 3]);
    let scale = 0.5 / ((b[0] * c[1] - b[1] * c[0]).abs() + 1e-3);
    for i in 0..3 {
        let sum: f64 = (0..3).map(|j| (b[i] * b[j] + c[i] * c[j]) * field[nodes[j]]).sum();
        atomic_add(&mut out[nodes[i]], scale * sum);
    }
}

/// Moves tracers through a field of velocities, by the midpoint rule.
#[kernel]
pub fn advect(tracers: &[Float4], field: &[f32], out: &mut [Float4], n: usize) {
    let velocity = |x: f32, y: f32| -> [f32; 2] {
        let [u, v] = [x, y].map(|at| at.clamp(0.0, 1.0) * (n - 2) as f32);
        let (cell, s, t) = (v as usize * n + u as usize, u.fract(), v.fract());
        from_fn(|axis| {
            let row = |at: usize| field[2 * at + axis] * (1.0 - s) + field[2 * at + 2 + axis] * s;
            row(cell) * (1.0 - t) + row(cell + n) * t
        })
    };
    let p = tracers[index()];
    let [u, v] = velocity(p.x, p.y);
    let [u, v] = velocity(p.x + 0.0005 * u, p.y + 0.0005 * v);
    out[index()] = Float4::new(p.x + 0.001 * u, p.y + 0.001 * v, u, v);
}

/// The first pass of marching cubes: how many vertices each cell gets.
#[kernel]
pub fn classify_cubes(field: &[f32], table: &[u32], counts: &mut [u32], n: usize, level: f32) {
    let (x, y, z) = (index() % n, index() / n % n, index() / (n * n));
    let mut case = 0;
    for corner in 0..8 {
        let near = |at: usize, bit: usize| (at + (corner >> bit & 1)).min(n - 1);
        if field[(near(z, 2) * n + near(y, 1)) * n + near(x, 0)] < level {
            case |= 1 << corner;
        }
    }
    counts[index()] = table[case];
}

/// Möller and Trumbore's test of each ray against all triangles.
#[kernel]
pub fn cast_rays(triangles: &[f32], depths: &mut [f32], n: usize) {
    let cross = |a: [f32; 3], b: [f32; 3]| -> [f32; 3] {
        from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
    };
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let (x, y) = position();
    let (ray, mut nearest) = ([x as f32 / n as f32, y as f32 / n as f32, 1.0], f32::MAX);
    for t in triangles.chunks_exact(9) {
        let from = [-t[0], -t[1], -1.0 - t[2]];
        let [first, second] = [3, 6].map(|at| [t[at] - 0.5, t[at + 1] - 0.5, t[at + 2] - 0.5]);
        let normal = cross(ray, second);
        let inverse = 1.0 / dot(first, normal);
        let u = dot(from, normal) * inverse;
        if !(0.0..=1.0).contains(&u) {
            continue;
        }
        let across = cross(from, first);
        let v = dot(ray, across) * inverse;
        if v >= 0.0 && u + v <= 1.0 {
            nearest = nearest.min(dot(second, across) * inverse);
        }
    }
    depths[y * n + x] = nearest;
}

/// The lower half of a matrix times its transpose, in tiles.
#[kernel]
#[allow(clippy::needless_range_loop)]
pub fn gram(a: &[f64], out: &mut [f64], n: usize, depth: usize) {
    #[shared]
    let mut tiles: [[[f64; 17]; 16]; 2];
    if blockIdx.x > blockIdx.y {
        return;
    }
    let (tx, ty, mut sum) = (threadIdx.x, threadIdx.y, 0.0);
    for first in (0..depth).step_by(16) {
        tiles[0][ty][tx] = a[(blockIdx.y * 16 + ty) * depth + first + tx];
        tiles[1][ty][tx] = a[(blockIdx.x * 16 + ty) * depth + first + tx];
        syncthreads();
        for k in 0..16 {
            sum += tiles[0][ty][k] * tiles[1][tx][k];
        }
        syncthreads();
    }
    out[position().1 * n + index()] = sum;
}

/// The yield of each bond, by Newton's method.
#[kernel]
pub fn bond_yield(bonds: &[Float4], yields: &mut [f32]) {
    let bond = bonds[index()];
    let (coupon, price, years) =
        (1.0 + 5.0 * bond.x, 80.0 + 30.0 * bond.y, 2 + (bond.z * 28.0) as u32);
    let mut rate = 0.05;
    for _ in 0..20 {
        let (mut value, mut slope, mut discount) = (-price, 0.0, 1.0);
        for year in 1..=years {
            discount /= 1.0 + rate;
            let payment = if year == years { coupon + 100.0 } else { coupon };
            value += payment * discount;
            slope -= year as f32 * payment * discount;
        }
        rate -= value * (1.0 + rate) / slope;
        if value.abs() < 1e-2 {
            break;
        }
    }
    yields[index()] = rate;
}

/// A warp for each rating: the product of its user's factors and its item's.
#[kernel]
pub fn ratings(items: &[u32], users: &[f32], factors: &[f32], out: &mut [f32], rank: usize) {
    let rating = index() / WARP_SIZE;
    let (user, item) = (&users[rating / 32 * rank..], &factors[items[rating] as usize * rank..]);
    let mut sum: f32 = (lane_id()..rank).step_by(WARP_SIZE).map(|k| user[k] * item[k]).sum();
    for flip in [16, 8, 4, 2, 1] {
        sum += shfl_xor_sync(FULL_MASK, sum, flip);
    }
    if lane_id() == 0 {
        out[rating] = sum;
    }
}

/// Each node takes the first colour that none of its 12 neighbours has.
#[kernel]
pub fn recolour(edges: &[u32], old: &[u32], new: &mut [u32]) {
    let mut taken = 0_u32;
    for &other in &edges[index() * 12..(index() + 1) * 12] {
        taken |= 1 << old[other as usize];
    }
    new[index()] = taken.trailing_ones();
}

/// A periodogram of unevenly spaced samples, with a thread for each frequency.
#[kernel]
pub fn periodogram(times: &[f32], values: &[f32], power: &mut [f32]) {
    let (frequency, mut sums) = (TAU * 0.002 * (index() + 1) as f32, [0.0; 3]);
    for (time, value) in times.iter().zip(values) {
        let (sin, cos) = (frequency * time).sin_cos();
        sums = [sums[0] + value * cos, sums[1] + value * sin, sums[2] + cos * cos];
    }
    power[index()] = sums[0].powi(2) / sums[2] + sums[1].powi(2) / (times.len() as f32 - sums[2]);
}

/// Distances to vectors that are coded as 16 bytes.
#[kernel]
pub fn coded_distances(codes: &[u32], table: &[f32], out: &mut [f32]) {
    #[shared]
    let mut near: [f32; 4096];
    for at in (threadIdx.x..4096).step_by(blockDim.x) {
        near[at] = table[at];
    }
    syncthreads();
    for vector in grid_stride(out.len()) {
        let mut sum = 0.0;
        for word in 0..4 {
            for (part, code) in codes[vector * 4 + word].to_le_bytes().into_iter().enumerate() {
                sum += near[(word * 4 + part) * 256 + code as usize];
            }
        }
        out[vector] = sum;
    }
}

/// A state-space model's scan, with a thread for each channel and eight states.
#[kernel]
pub fn selective_scan(x: &[f32], gates: &[f32], out: &mut [f32], steps: usize, width: usize) {
    let mut states = [0.0_f32; 8];
    for step in blockIdx.y * steps..(blockIdx.y + 1) * steps {
        let (value, gate) = (x[step * width + index()], &gates[step * 16..][..16]);
        let mut sum = 0.0;
        for (k, state) in states.iter_mut().enumerate() {
            *state = *state * (1.0 - 0.1 * value * (k + 1) as f32) + gate[k] * value;
            sum += *state * gate[8 + k];
        }
        out[step * width + index()] = sum;
    }
}

/// Counts the 6-mers of a genome.
#[kernel]
pub fn count_kmers(bases: &[u8], counts: &mut [u32]) {
    #[shared]
    let mut near: [u32; 4096];
    for at in (threadIdx.x..4096).step_by(blockDim.x) {
        near[at] = 0;
    }
    syncthreads();
    for at in grid_stride(bases.len() - 5) {
        let kmer = bases[at..at + 6].iter().fold(0, |kmer, &base| kmer << 2 | base as usize & 3);
        atomic_add(&mut near[kmer], 1);
    }
    syncthreads();
    for at in (threadIdx.x..4096).step_by(blockDim.x) {
        atomic_add(&mut counts[at], near[at]);
    }
}

/// Whether each point is inside a polygon, by the crossings of a ray.
#[kernel]
pub fn in_polygon(points: &[Float4], corners: &[f32], inside: &mut [u8]) {
    let (p, count, mut is_inside) = (points[index()], corners.len() / 2, false);
    for i in 0..count {
        let j = (i + 1) % count;
        let (a, b) = ([corners[2 * i], corners[2 * i + 1]], [corners[2 * j], corners[2 * j + 1]]);
        if (a[1] > p.y) != (b[1] > p.y) && p.x < a[0] + (b[0] - a[0]) * (p.y - a[1]) / (b[1] - a[1])
        {
            is_inside = !is_inside;
        }
    }
    inside[index()] = is_inside.into();
}
