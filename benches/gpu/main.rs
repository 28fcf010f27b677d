//! The textbook kernels on a real GPU, beside the same algorithms written in CUDA C++.
//! `docs/cuda.md` has the method. Name kernels to run only those, and `fast_math` for that option.

#[allow(dead_code)]
#[path = "../workloads/inputs.rs"]
mod inputs;
#[allow(dead_code)]
#[path = "../workloads/kernels.rs"]
mod kernels;
mod peer;
#[path = "../shared/mod.rs"]
mod shared;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3};
use inputs::{byte, scaled, unit};
use kernels::{BINS, BLOCK, CONVOLVE_BLOCK};
use peer::Peer;
use shared::median;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 9;
const LAUNCHES: usize = 10;

/// A value as the 32 bits that the peer takes.
trait Word: Copy {
    fn word(self) -> u32;
}

impl Word for f32 {
    fn word(self) -> u32 {
        self.to_bits()
    }
}

impl Word for u32 {
    fn word(self) -> u32 {
        self
    }
}

impl Word for usize {
    fn word(self) -> u32 {
        self.try_into().unwrap()
    }
}

fn words(values: &[impl Word]) -> Vec<u32> {
    values.iter().map(|value| value.word()).collect()
}

/// Our side of one comparison.
trait Ours {
    fn call(&mut self) -> Call<'_>;
    fn outputs(&self) -> Result<Vec<u32>>;
}

impl<B, C, O> Ours for (B, C, O)
where
    C: Fn(&mut B) -> Call<'_>,
    O: Fn(&B) -> Result<Vec<u32>>,
{
    fn call(&mut self) -> Call<'_> {
        self.1(&mut self.0)
    }

    fn outputs(&self) -> Result<Vec<u32>> {
        self.2(&self.0)
    }
}

/// Gives the closures their signatures.
fn ours<B>(
    buffers: B,
    call: impl Fn(&mut B) -> Call<'_>,
    outputs: impl Fn(&B) -> Result<Vec<u32>>,
) -> impl Ours {
    (buffers, call, outputs)
}

struct Bench {
    gpu: Device,
    peer: Peer,
    fast_math: bool,
    chosen: Vec<String>,
    ratios: Vec<f64>,
    register_errors: Vec<f64>,
}

/// `compare!(bench, kernel<grid, block>(scalars; inputs; outputs))`.
macro_rules! compare {
    ($bench:ident, $name:ident[$grid:expr, $block:expr](
        $($scalar:expr),*; $($input:ident = $from:expr),*; $($output:ident = $start:expr),*
    )) => {
        let name = stringify!($name);
        if $bench.chosen.is_empty() || $bench.chosen.iter().any(|chosen| chosen == name) {
            let ($($input,)* $($output,)*) = ($($from,)* $($start,)*);
            let (shape, fast_math) = ((Dim3::from($grid), Dim3::from($block)), $bench.fast_math);
            let buffers = [$(words(&$input),)* $(words(&$output),)*];
            let theirs = $bench.peer.job(name, shape, vec![$($scalar.word()),*], &buffers)?;
            let ours = ours(
                (($($bench.gpu.upload(&$input)?,)*), ($($bench.gpu.upload(&$output)?,)*)),
                |(($($input,)*), ($($output,)*))| if fast_math {
                    kernels::fast_math::$name($($scalar,)* $($input,)* $($output,)*)
                } else {
                    kernels::exact::$name($($scalar,)* $($input,)* $($output,)*)
                },
                |(_, ($($output,)*))| Ok([$(words(&$output.to_vec()?)),*].concat()),
            );
            let inputs: &[&str] = &[$(stringify!($input)),*];
            $bench.compare(name, shape, ours, theirs, inputs.len())?;
        }
    };
}

impl Bench {
    fn compare(
        &mut self,
        name: &str,
        (grid, block): (Dim3, Dim3),
        mut ours: impl Ours,
        mut theirs: peer::Job,
        inputs: usize,
    ) -> Result<()> {
        let estimate = self.gpu.resources(&ours.call())?.registers;
        let registers = self.gpu.launch(grid, block, ours.call())?.resources().registers;
        theirs.launch()?;
        let (got, expected) = (ours.outputs()?, theirs.buffers_from(inputs)?);
        // Each side has its own `exp` and `ln`, and with `fast_math` fuses as it likes.
        let approximate = self.fast_math || name == "black_scholes";
        if got != expected && !(approximate && nearly_equal(&got, &expected)) {
            return Err(format!("the results of `{name}` differ").into());
        }

        let stream = self.gpu.stream()?;
        let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            stream.launch(grid, block, ours.call())?;
            let start = stream.record()?;
            (0..LAUNCHES).try_for_each(|_| stream.launch(grid, block, ours.call()))?;
            let end = stream.record()?;
            stream.synchronize()?;
            our_times.push(end.elapsed_since(&start)?.as_secs_f64());
            their_times.push(theirs.time(LAUNCHES)?);
        }
        let [time, peer] =
            [our_times, their_times].map(|times| median(times) * 1e6 / LAUNCHES as f64);
        let (ratio, peer_registers) = (time / peer, theirs.registers()?);
        println!(
            "{name:14} {time:9.1} {peer:9.1} {ratio:6.2} {estimate:9} {registers:9} {peer_registers:9}"
        );
        self.ratios.push(ratio);
        self.register_errors.push(estimate.abs_diff(registers) as f64 / registers as f64);
        Ok(())
    }
}

/// Whether at most one value in a thousand is off by more than a thousandth. Integers that are
/// read as floats are tiny, and must be equal.
fn nearly_equal(got: &[u32], expected: &[u32]) -> bool {
    let close =
        |a: f32, b: f32| (a - b).abs() <= 1e-3 * if b.is_normal() { b.abs().max(1.0) } else { 0.0 };
    let pairs = got.iter().zip(expected);
    let off = pairs.filter(|&(&a, &b)| !close(f32::from_bits(a), f32::from_bits(b)));
    got.len() == expected.len() && off.count() <= got.len() / 1000
}

fn workloads(b: &mut Bench) -> Result<()> {
    let zeros = |n| vec![0.0_f32; n];
    let n: usize = 1 << 26;
    compare!(b, saxpy[n / BLOCK, BLOCK](n, 2.5_f32; x = unit(n, 1); y = unit(n, 2)));
    compare!(b, convolve[n / CONVOLVE_BLOCK, CONVOLVE_BLOCK](n; x = unit(n, 1); out = zeros(n)));
    compare!(b, reduce[n / BLOCK, BLOCK](n; x = unit(n, 1); out = zeros(n / BLOCK)));
    compare!(b, scan[n / BLOCK, BLOCK](n; x = byte(n, 1); out = vec![0_u32; n]));
    compare!(b, histogram[2048, BINS](n; x = byte(n, 1); bins = [0_u32; BINS]));
    let n: usize = 1 << 24;
    compare!(b, black_scholes[n / BLOCK, BLOCK](
        n, 0.02_f32, 0.3_f32;
        s = scaled(n, 1, 16.0, 64.0), k = scaled(n, 2, 16.0, 64.0), t = scaled(n, 3, 0.25, 4.0);
        call = zeros(n), put = zeros(n)
    ));
    let n: usize = 8192;
    compare!(b, transpose[(n / 32, n / 32), (32, 8)](n; x = unit(n * n, 1); out = zeros(n * n)));
    let n: usize = 4096;
    compare!(b, mandelbrot[(n / 16, n / 16), (16, 16)](n, 3.0 / n as f32;; out = vec![0_u32; n * n]));
    let n: usize = 2048;
    compare!(b, matmul[(n / 16, n / 16), (16, 16)](
        n; x = unit(n * n, 1), y = unit(n * n, 2); out = zeros(n * n)
    ));
    compare!(b, naive_matmul[(n / 16, n / 16), (16, 16)](
        n; x = unit(n * n, 1), y = unit(n * n, 2); out = zeros(n * n)
    ));
    let n = b.gpu.properties().multiprocessors * 4 * BLOCK;
    compare!(b, nbody[n / BLOCK, BLOCK](
        n; x = unit(n, 1), y = unit(n, 2), z = unit(n, 3), mass = unit(n, 4);
        ax = zeros(n), ay = zeros(n), az = zeros(n)
    ));
    Ok(())
}

fn main() -> Result<()> {
    if Device::real_gpus()?.is_empty() {
        println!("skipped: this benchmark needs an NVIDIA GPU");
        return Ok(());
    }
    let mut chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let fast_math = chosen.extract_if(.., |arg| arg == "fast_math").count() > 0;
    let gpu = Device::open("cuda")?;
    let capability = gpu.properties().capability;
    let peer = Peer::build(&format!("sm_{}{}", capability.major, capability.minor), fast_math)?;
    println!("{}, fast_math {fast_math}; microseconds, and registers", gpu.properties().name);
    println!("kernel              Rust       C++  ratio  estimate  compiled       C++");
    let (ratios, register_errors) = Default::default();
    let mut bench = Bench { gpu, peer, fast_math, chosen, ratios, register_errors };
    workloads(&mut bench)?;

    let Bench { ratios, register_errors, .. } = bench;
    let worst = ratios.iter().copied().reduce(f64::max).ok_or("no kernel has that name")?;
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("time: geometric mean {mean:.3}, worst {worst:.3}");
    println!("register estimate: median error {:.0}%", median(register_errors) * 100.0);
    Ok(())
}
