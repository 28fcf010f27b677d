//! Parboil's lattice Boltzmann method, in two dimensions: one step of streaming and collision, with
//! nine velocities, edges that wrap, and obstacles.

use super::prelude::*;

const Q: usize = 9;
const VELOCITIES: [(isize, isize); Q] =
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const OPPOSITE: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const AXIS: f32 = 1.0 / 9.0;
const DIAGONAL: f32 = 1.0 / 36.0;
const WEIGHTS: [f32; Q] =
    [4.0 / 9.0, AXIS, AXIS, AXIS, AXIS, DIAGONAL, DIAGONAL, DIAGONAL, DIAGONAL];

/// Moves a cell's populations towards their equilibrium.
#[device]
fn collide(cell: &mut [f32; Q], omega: f32) {
    let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
    for (&f, (cx, cy)) in cell.iter().zip(VELOCITIES) {
        density += f;
        ux += f * cx as f32;
        uy += f * cy as f32;
    }
    ux /= density;
    uy /= density;
    let base = 1.0 - 1.5 * (ux * ux + uy * uy);
    for (q, f) in cell.iter_mut().enumerate() {
        let (cx, cy) = VELOCITIES[q];
        let along = cx as f32 * ux + cy as f32 * uy;
        let equilibrium = WEIGHTS[q] * density * (base + along * (3.0 + 4.5 * along));
        *f += omega * (equilibrium - *f);
    }
}

/// Where something that moves by one `step` or none came from, on a ring of `size` places.
#[device]
fn upstream(at: usize, step: isize, size: usize) -> usize {
    match step {
        1 if at == 0 => size - 1,
        -1 if at == size - 1 => 0,
        _ => (at as isize - step) as usize,
    }
}

kernels!(
    /// `from` and `to` have one plane for each velocity.
    pub fn lbm(
        width: usize,
        height: usize,
        omega: f32,
        solid: &[u8],
        from: &[f32],
        to: &mut [f32],
    ) {
        let x = blockIdx.x * blockDim.x + threadIdx.x;
        let y = blockIdx.y * blockDim.y + threadIdx.y;
        if x >= width || y >= height {
            return;
        }
        let mut cell = [0.0; Q];
        for q in 0..Q {
            let (cx, cy) = VELOCITIES[q];
            cell[q] = from[(q * height + upstream(y, cy, height)) * width + upstream(x, cx, width)];
        }
        let bounces = solid[y * width + x] != 0;
        if !bounces {
            collide(&mut cell, omega);
        }
        for q in 0..Q {
            to[(q * height + y) * width + x] = if bounces { cell[OPPOSITE[q]] } else { cell[q] };
        }
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "lbm", sizes: Sizes { test: 38, cpu: 700, gpu: Some(4000) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (width, height) = (n, n / 2);
    let cells = width * height;
    job!(gpu, lbm[(width.div_ceil(32), height.div_ceil(8)), (32, 8)](
        width, height, 1.7_f32;
        solid = generated(cells, 1, |h| u8::from(h % 50 == 0)),
        from = scaled(Q * cells, 2, 0.1, 0.02);
        to = zeros(Q * cells)
    ), reference = reference)
}

fn reference(width: usize, height: usize, omega: f32, solid: &[u8], from: &[f32], to: &mut [f32]) {
    let back = |at: usize, step: isize, size: usize| {
        (at as isize - step).rem_euclid(size as isize) as usize
    };
    for (i, &solid) in solid.iter().enumerate() {
        let mut cell = std::array::from_fn(|q| {
            let (cx, cy) = VELOCITIES[q];
            from[(q * height + back(i / width, cy, height)) * width + back(i % width, cx, width)]
        });
        if solid == 0 {
            collide(&mut cell, omega);
        } else {
            cell = OPPOSITE.map(|q| cell[q]);
        }
        to.chunks_mut(width * height).zip(cell).for_each(|(plane, f)| plane[i] = f);
    }
}
