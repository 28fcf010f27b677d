//! Parboil's two-point angular correlation: a histogram of the angles between two sets of stars.

use super::prelude::*;

const BLOCK: usize = 128;
const BINS: usize = 32;

#[device]
fn cosine(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

kernels!(
    /// Each block counts the pairs of one tile. `edges` are the rising cosines between the bins.
    pub fn tpacf(observed: &[[f32; 3]], random: &[[f32; 3]], edges: &[f32], out: &mut [u32]) {
        #[shared]
        let mut tile: [[f32; 3]; BLOCK];
        #[shared]
        let mut counts: [u32; BINS];
        let t = threadIdx.x;
        let first = blockIdx.y * BLOCK;
        let len = (random.len() - first).min(BLOCK);
        if t < len {
            tile[t] = random[first + t];
        }
        if t < BINS {
            counts[t] = 0;
        }
        syncthreads();

        if let Some(&star) = observed.get(blockIdx.x * BLOCK + t) {
            for &other in &tile[..len] {
                let angle = cosine(star, other);
                let (mut low, mut high) = (0, edges.len());
                while low < high {
                    let middle = (low + high) / 2;
                    if edges[middle] <= angle {
                        low = middle + 1;
                    } else {
                        high = middle;
                    }
                }
                atomic_add(&mut counts[low], 1);
            }
        }
        syncthreads();
        if t < BINS {
            out[(blockIdx.y * gridDim.x + blockIdx.x) * BINS + t] = counts[t];
        }
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "tpacf", sizes: Sizes { test: 150, cpu: 1400, gpu: Some(10_000) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let direction = |point: [f32; 3]| {
        let point = point.map(|c| c - 0.5);
        point.map(|c| c / cosine(point, point).sqrt())
    };
    let stars = |stream| Vec::from_iter(points(n, stream).into_iter().map(direction));
    // The bins narrow towards small angles.
    let edge = |i: usize| 1.0 - 2.0 * ((BINS - 1 - i).pow(2) as f32 / BINS.pow(2) as f32);
    let tiles = n.div_ceil(BLOCK);
    job!(gpu, tpacf[(tiles, tiles), BLOCK](
        ; observed = stars(1), random = stars(2), edges = tabulated(BINS - 1, &edge);
        out = zeros(tiles * tiles * BINS)
    ), lengths = [n, n, BINS - 1], reference = reference)
}

fn reference(observed: &[[f32; 3]], random: &[[f32; 3]], edges: &[f32], out: &mut [u32]) {
    out.fill(0);
    for (j, &other) in random.iter().enumerate() {
        for (i, &star) in observed.iter().enumerate() {
            let tile = j / BLOCK * observed.len().div_ceil(BLOCK) + i / BLOCK;
            let angle = cosine(star, other);
            out[tile * BINS + edges.partition_point(|&edge| edge <= angle)] += 1;
        }
    }
}
