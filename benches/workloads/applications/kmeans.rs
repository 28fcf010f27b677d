//! The assignment step of Rodinia's k-means. A block copies its points to shared memory with
//! coalesced loads, and then each thread walks its own row there.

use super::prelude::*;

const BLOCK: usize = 128;
const FEATURES: usize = 34;

#[device]
fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

kernels!(
    pub fn kmeans(points: &[f32], centres: &[f32], labels: &mut [u32]) {
        // An odd length puts each row's start in a bank of its own.
        #[shared]
        let mut rows: [[f32; FEATURES + 1]; BLOCK];
        let t = threadIdx.x;
        let first = blockIdx.x * BLOCK;
        let count = BLOCK.min(labels.len() - first);
        for i in (t..count * FEATURES).step_by(BLOCK) {
            rows[i / FEATURES][i % FEATURES] = points[first * FEATURES + i];
        }
        syncthreads();

        if t < count {
            let mut least = f32::INFINITY;
            let mut label = 0;
            for (cluster, centre) in centres.chunks_exact(FEATURES).enumerate() {
                let distance = squared_distance(&rows[t][..FEATURES], centre);
                if distance < least {
                    least = distance;
                    label = cluster;
                }
            }
            labels[first + t] = label as u32;
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "kmeans",
    sizes: Sizes { test: 200, cpu: 30_000, gpu: Some(1_500_000) },
    prepare,
};

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let clusters = 16;
    job!(gpu, kmeans[n.div_ceil(BLOCK), BLOCK](
        ; points = unit(n * FEATURES, 1), centres = unit(clusters * FEATURES, 2); labels = zeros(n)
    ), lengths = [n, clusters], reference = reference)
}

fn reference(points: &[f32], centres: &[f32], labels: &mut [u32]) {
    for (label, point) in labels.iter_mut().zip(points.chunks(FEATURES)) {
        let distances = centres.chunks(FEATURES).map(|centre| squared_distance(point, centre));
        *label = (0..).zip(distances).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
    }
}
