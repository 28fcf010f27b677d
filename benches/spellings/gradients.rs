//! Conjugate gradients on a line of points: as one kernel with grid barriers, and as separate launches.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::block_reduce;
use gpu_runtime::{Error, Stream};

const STEPS: usize = 20;
const BLOCK: usize = 256;

#[device]
fn dot(a: &[f64], b: &[f64], total: &mut f64) {
    let sum = block_reduce(grid_stride(a.len()).map(|i| a[i] * b[i]).sum::<f64>(), |a, b| a + b);
    if threadIdx.x == 0 {
        atomic_add(total, sum);
    }
}

/// `dots` has the residual's square before each step, and between those the direction's.
#[device]
fn apply(step: usize, p: &[f64], ap: &mut [f64], dots: &mut [f64]) {
    for i in grid_stride(p.len()) {
        let before = if i > 0 { p[i - 1] } else { 0.0 };
        ap[i] = 2.5 * p[i] - before - p.get(i + 1).copied().unwrap_or(0.0);
    }
    dot(p, ap, &mut dots[2 * step + 1]);
}

#[device]
fn descend(step: usize, r: &mut [f64], ap: &[f64], dots: &mut [f64]) {
    let length = dots[2 * step] / dots[2 * step + 1];
    grid_stride(r.len()).for_each(|i| r[i] -= length * ap[i]);
    dot(r, r, &mut dots[2 * step + 2]);
}

#[device]
fn turn(step: usize, r: &[f64], p: &mut [f64], dots: &[f64]) {
    let share = dots[2 * step + 2] / dots[2 * step];
    grid_stride(r.len()).for_each(|i| p[i] = r[i] + share * p[i]);
}

#[kernel]
fn together(r: &mut [f64], p: &mut [f64], ap: &mut [f64], dots: &mut [f64]) {
    dot(r, r, &mut dots[0]);
    for step in 0..STEPS {
        apply(step, p, ap, dots);
        grid_sync();
        descend(step, r, ap, dots);
        grid_sync();
        turn(step, r, p, dots);
        grid_sync();
    }
}

#[kernel]
fn apart<const STAGE: u8>(
    step: usize,
    r: &mut [f64],
    p: &mut [f64],
    ap: &mut [f64],
    dots: &mut [f64],
) {
    match STAGE {
        0 => dot(r, r, &mut dots[0]),
        1 => apply(step, p, ap, dots),
        2 => descend(step, r, ap, dots),
        _ => turn(step, r, p, dots),
    }
}

pub struct Problem {
    blocks: usize,
    start: Buffer<f64>,
    buffers: [Buffer<f64>; 4],
}

impl Problem {
    pub fn new(gpu: &Device, points: usize, blocks: usize) -> Result<Self, Error> {
        let start = gpu.upload(&Vec::from_iter((0..points).map(|i| (i as f64).sin())))?;
        let zeros = |len| gpu.zeros(len);
        let buffers = [zeros(points)?, zeros(points)?, zeros(points)?, zeros(2 * STEPS + 1)?];
        Ok(Self { blocks, start, buffers })
    }

    pub fn solve(&mut self, stream: &Stream, cooperates: bool) -> Result<(), Error> {
        let Self { blocks, ref start, buffers: [ref mut r, ref mut p, ref mut ap, ref mut dots] } =
            *self;
        stream.copy(r, start)?;
        stream.copy(p, start)?;
        stream.fill(dots, 0.0)?;
        if cooperates {
            return stream.launch(blocks, BLOCK, together(r, p, ap, dots).cooperative());
        }
        stream.launch(blocks, BLOCK, apart::<0>(0, r, p, ap, dots))?;
        (0..STEPS).try_for_each(|step| {
            stream.launch(blocks, BLOCK, apart::<1>(step, r, p, ap, dots))?;
            stream.launch(blocks, BLOCK, apart::<2>(step, r, p, ap, dots))?;
            stream.launch(blocks, BLOCK, apart::<3>(step, r, p, ap, dots))
        })
    }

    /// The square of the last residual.
    pub fn residual(&self) -> Result<f64, Error> {
        Ok(self.buffers[3].to_vec()?[2 * STEPS])
    }
}
