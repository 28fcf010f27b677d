//! Times computations in two spellings each, which should cost the same.
//!
//! `cargo bench --bench spellings -- [NAME...]`, on the device that `GPU_DEVICE` names.
//! `docs/performance.md` has the method.

mod gradients;
mod pairs;
#[path = "../shared/mod.rs"]
mod shared;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{Gemm, gemm};
use gpu_runtime::{Error, Stream};
use gradients::Problem;
use pairs::Data;
use shared::median;

const ROUNDS: usize = 15;
/// So many launches make a kernel's values constants, as in a program that runs for a while.
const WARM_UP: usize = 40;

/// Lets two sides take turns, prints their times, and gives the first one's over the second one's.
fn compare(
    name: &str,
    stream: &Stream,
    repeats: usize,
    mut queue: impl FnMut(usize) -> Result<(), Error>,
) -> Result<f64, Error> {
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..ROUNDS).flat_map(|_| [0, 1]) {
        queue(side)?;
        let start = stream.record()?;
        (0..repeats).try_for_each(|_| queue(side))?;
        let end = stream.record()?;
        stream.synchronize()?;
        times[side].push(end.elapsed_since(&start)?.as_secs_f64() * 1e6 / repeats as f64);
    }
    let ratio = median(times[0].iter().zip(&times[1]).map(|(a, b)| a / b).collect());
    let [first, second] = times.map(median);
    println!("{name:20} {first:10.1} {second:10.1} {ratio:6.2}");
    Ok(ratio)
}

fn main() -> Result<(), Error> {
    let names: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let gpu = Device::builder().checks(false).build()?;
    let (stream, scale) = (&gpu.stream()?, if gpu.is_simulated() { 1 } else { 32 });
    println!("{:20} {:>10} {:>10} {:>6}", "µs", "idiomatic", "plain", "ratio");

    let (mut data, mut ratios) = (Data::new(&gpu, 1024 * scale, 1024)?, Vec::new());
    for pair in pairs::all().filter(|pair| is_wanted(pair.name)) {
        let queue = |data: &mut Data, side| {
            let (grid, block, call) = data.launch(pair, side);
            stream.launch(grid, block, call)
        };
        let [idiomatic, plain] = [0, 1].map(|side| {
            (0..WARM_UP).try_for_each(|_| queue(&mut data, side))?;
            data.out.to_vec()
        });
        assert!(idiomatic? == plain?, "the spellings of `{}` differ", pair.name);
        ratios.push(compare(pair.name, stream, 5, |side| queue(&mut data, side))?);
    }
    if let Some(worst) = ratios.iter().copied().reduce(f64::max) {
        let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        println!("{} pairs: geometric mean {mean:.2}, worst {worst:.2}", ratios.len());
    }

    if is_wanted("grid_sync") {
        let blocks = if gpu.is_simulated() { 32 } else { 2 * gpu.properties().multiprocessors };
        let mut problem = Problem::new(&gpu, scale << 17, blocks)?;
        let [together, apart] = [true, false]
            .map(|cooperates| problem.solve(stream, cooperates).and_then(|()| problem.residual()));
        let (together, apart) = (together?, apart?);
        assert!((together - apart).abs() < 1e-6 * apart, "{together} is not {apart}");
        compare("grid_sync", stream, 1, |side| problem.solve(stream, side == 0))?;
    }
    if is_wanted("gemm_f16") {
        let n = if gpu.is_simulated() { 512 } else { 2048 };
        let values = Vec::from_iter((0..n * n).map(|i| (i % 61) as f32 / 16.0));
        let halves = gpu.upload(&Vec::from_iter(values.iter().map(|&it| f16::from_f32(it))))?;
        let (singles, mut c) = (gpu.upload(&values)?, gpu.zeros::<f32>(n * n)?);
        compare("gemm_f16", stream, 1, |side| match side {
            0 => gemm(stream, &halves, &halves, &mut c, Gemm::new(n, n, n)),
            _ => gemm(stream, &singles, &singles, &mut c, Gemm::new(n, n, n)),
        })?;
    }
    Ok(())
}
