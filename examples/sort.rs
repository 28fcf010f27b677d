//! Sorts points by their distance from the origin: a kernel makes the keys, and one call of the
//! library's radix sort does the rest.
//!
//! Usage: `sort [POINTS]`

mod shared;

use std::process::ExitCode;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives;

#[device]
fn distance([x, y]: [f32; 2]) -> f32 {
    (x * x + y * y).sqrt()
}

#[kernel]
fn measure(points: &[[f32; 2]], distances: &mut [f32]) {
    for i in grid_stride(points.len()) {
        distances[i] = distance(points[i]);
    }
}

fn run() -> Result<(), shared::Failure> {
    let count = shared::number(1, "POINTS", 10_000)?;
    // On a grid, many points are equally far away, which shows that the sort is stable.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut expected: Vec<[f32; 2]> =
        (0..count).map(|_| [rng.i8(..).into(), rng.i8(..).into()]).collect();

    let gpu = Device::new()?;
    let mut points = gpu.upload(&expected)?;
    let mut distances = gpu.uninit(count)?;
    gpu.launch(64, 256, measure(&points, &mut distances))?;
    primitives::sort_by_key(&gpu, &mut distances, &mut points)?;

    let points = points.to_vec()?;
    expected.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    assert!(points == expected, "the order is not that of the host's stable sort");
    println!("{count} points are in order, from {:?} to {:?}", points[0], points[count - 1]);
    Ok(())
}

fn main() -> ExitCode {
    shared::exit(run())
}
