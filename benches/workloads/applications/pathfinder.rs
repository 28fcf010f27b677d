//! Rodinia's PathFinder: the cheapest path down a wall, by dynamic programming over its rows.

use super::prelude::*;

const BLOCK: usize = 256;

kernels!(
    /// A block's right answers narrow by one column on each side with every row, so blocks overlap.
    pub fn pathfinder(cols: usize, rows: usize, wall: &[i32], start: &[i32], out: &mut [i32]) {
        #[shared]
        let mut costs: [i32; BLOCK];
        let t = threadIdx.x;
        let x = (blockIdx.x * (BLOCK - 2 * rows) + t) as isize - rows as isize;
        let inside = x >= 0 && x < cols as isize;
        let west = if x > 0 { t.saturating_sub(1) } else { t };
        let east = if x + 1 < cols as isize { (t + 1).min(BLOCK - 1) } else { t };
        if inside {
            costs[t] = start[x as usize];
        }
        syncthreads();

        let mut cost = 0;
        for row in 0..rows {
            let active = inside && t > row && t < BLOCK - 1 - row;
            if active {
                cost = costs[west].min(costs[t]).min(costs[east]) + wall[row * cols + x as usize];
            }
            syncthreads();
            if active {
                costs[t] = cost;
            }
            syncthreads();
        }
        if inside && t >= rows && t < BLOCK - rows {
            out[x as usize] = cost;
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "pathfinder",
    sizes: Sizes { test: 500, cpu: 200_000, gpu: Some(4_000_000) },
    prepare,
};

fn prepare(gpu: &Device, cols: usize) -> Result<Job, Error> {
    let rows = 20;
    let digits = |n, stream| generated(n, stream, |h| (h % 10) as i32);
    job!(gpu, pathfinder[cols.div_ceil(BLOCK - 2 * rows), BLOCK](
        cols, rows; wall = digits(rows * cols, 1), start = digits(cols, 2); out = zeros(cols)
    ), reference = reference)
}

fn reference(cols: usize, rows: usize, wall: &[i32], start: &[i32], out: &mut [i32]) {
    out.copy_from_slice(start);
    for row in wall.chunks(cols).take(rows) {
        let above = out.to_vec();
        for (x, out) in out.iter_mut().enumerate() {
            *out = row[x] + above[x.saturating_sub(1)..cols.min(x + 2)].iter().min().unwrap();
        }
    }
}
