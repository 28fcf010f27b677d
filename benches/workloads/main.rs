//! Times each workload on the native engine, with and without `fast_math`, beside its floor.
//!
//! `cargo bench --bench workloads -- [MODE] [--held-out] [NAME...]`, where the mode is `--json`,
//! `--times`, `--scaling` or `--export=FOLDER [--small]`. `docs/performance.md` describes them, and
//! `../peers/compare.py` adds the peers.

#[allow(dead_code)]
#[macro_use]
mod suite;

mod applications;
mod export;
mod floors;
mod sets;
#[path = "../shared/mod.rs"]
mod shared;

use std::path::Path;
use std::time::Instant;

use gpu_runtime::Engine;
use gpu_runtime::prelude::*;
use sets::Set;
use shared::median;
use suite::inputs::checksum;
use suite::numbers::Numbers;
use suite::{Math, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const REPEATS: usize = 15;
const SCALING_ROUNDS: usize = 9;

/// What the peers get, whose outputs `../peers/run.py` checks against NumPy.
fn reference(name: &str) -> f64 {
    match name {
        "saxpy" => 925_218_634.35,
        "convolve" => 264_350_635.91,
        "reduce" | "warp_reduce" => 263_461_825.50,
        "scan" => 8_659_254_868_536.0,
        "matmul" | "naive_matmul" => 4_218_017_505.40,
        "transpose" => 264_300_773.66,
        "histogram" => 518_572_163.0,
        "mandelbrot" => 6_284_790_514.0,
        "nbody" => 2_635_618_462.06,
        "black_scholes" => 3_511_932_690.90,
        "bitonic" => 69_161_398_966_666.0,
        "stencil" => 263_820_614.27,
        "spmv" => 128_022_522.54,
        "particles" => 432_091_110.84,
        "blur" => 252_108_536.27,
        _ => 0.0,
    }
}

/// Rounding and fused multiply-add can move a sum of floats, and a few of Mandelbrot's counts.
fn verify(name: &str, checksum: f64) {
    let tolerance = match name {
        "scan" | "histogram" | "bitonic" => 0.0,
        "mandelbrot" => 1e-4,
        _ => 1e-6,
    };
    let expected = reference(name);
    assert!(
        (checksum - expected).abs() <= tolerance * expected,
        "{name}: {checksum} != {expected}"
    );
}

/// Launches once, checks the outputs, and gives their checksum.
fn verified_checksum(gpu: &Device, workload: &Workload, math: Math) -> Result<f64> {
    let (name, mut job) = (workload.name, workload.prepare(gpu, workload.sizes.cpu)?);
    let expected = job.arguments.expected().transpose()?;
    let sum = job.checksum(math)?;
    match (expected, math) {
        (None, _) => verify(name, sum),
        (Some(expected), Math::Exact) => {
            assert!(job.arguments.outputs()? == expected, "{name} differs from its reference");
        }
        (Some(expected), Math::Fast) => {
            let expected = checksum(expected.iter().flat_map(Numbers::values));
            assert!((sum - expected).abs() <= 1e-4 * expected, "{name}: {sum} != {expected}");
        }
    }
    Ok(sum)
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64() * 1e3)
}

struct Timing {
    checksum: f64,
    engine: Engine,
    /// It includes lowering and compiling the kernel.
    first_ms: f64,
    min_ms: f64,
}

fn measure(gpu: &Device, workload: &Workload, math: Math) -> Result<Timing> {
    let mut job = workload.prepare(gpu, workload.sizes.cpu)?;
    let (report, first_ms) = milliseconds(|| job.launch(math));
    let mut min_ms = f64::INFINITY;
    for _ in 0..REPEATS {
        let (report, ms) = milliseconds(|| job.launch(math));
        min_ms = report.map(|_| min_ms.min(ms))?;
    }
    let checksum = verified_checksum(gpu, workload, math)?;
    Ok(Timing { checksum, engine: report?.engine(), first_ms, min_ms })
}

fn floor_ms(workload: &Workload) -> Option<f64> {
    let mut floor = floors::of(workload.name, workload.sizes.cpu)?;
    if let Some(checksum) = floor.checksum() {
        verify(workload.name, checksum);
    }
    (0..REPEATS).map(|_| milliseconds(|| floor.run()).1).reduce(f64::min)
}

/// One core and all of them take turns, for the workload and for its floor.
fn scaling(gpu: &Device, chosen: &[(Set, &Workload)]) -> Result<()> {
    let one_worker = Device::builder().checks(false).workers(1).build()?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    println!("| workload | 1 core, ms | all cores, ms | speed-up | rayon's speed-up |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for (_, workload) in chosen {
        let mut times = [const { Vec::new() }; 4];
        for _ in 0..SCALING_ROUNDS {
            times[0].push(measure(&one_worker, workload, Math::Exact)?.min_ms);
            times[1].push(measure(gpu, workload, Math::Exact)?.min_ms);
            times[2].push(one_thread.install(|| floor_ms(workload)).unwrap_or(f64::NAN));
            times[3].push(floor_ms(workload).unwrap_or(f64::NAN));
        }
        let [one, all, floor_one, floor_all] = times.map(median);
        let (name, ours, theirs) = (workload.name, one / all, floor_one / floor_all);
        let theirs = if theirs.is_nan() { String::new() } else { format!("{theirs:.1}") };
        println!("| {name} | {one:.2} | {all:.3} | {ours:.1} | {theirs} |");
    }
    Ok(())
}

fn table(gpu: &Device, chosen: &[(Set, &Workload)], json: bool) -> Result<()> {
    if !json {
        println!("workload              ms  fast_math      floor  first run  engine");
    }
    for (set, workload) in chosen {
        let name = workload.name;
        let Timing { checksum, engine, first_ms, min_ms } = measure(gpu, workload, Math::Exact)?;
        let fast_math_ms = measure(gpu, workload, Math::Fast)?.min_ms;
        // Without optimisation, plain Rust is no floor.
        let floor_ms = (!cfg!(debug_assertions)).then(|| floor_ms(workload)).flatten();
        if json {
            let group = match set {
                Set::Ten => Some("ten"),
                Set::Added => Some("added"),
                Set::Others => None,
                Set::Applications => Some("applications"),
                Set::HeldOut => Some("held out"),
            };
            let row = serde_json::json!({
                "kernel": name, "group": group, "checksum": checksum,
                "min_ms": min_ms, "fast_math_ms": fast_math_ms, "floor_ms": floor_ms,
            });
            println!("{row}");
        } else {
            let floor = floor_ms.map(|ms| format!("{ms:.4}")).unwrap_or_default();
            println!(
                "{name:14}{min_ms:10.4} {fast_math_ms:10.4} {floor:>10} {first_ms:10.1}  {engine}"
            );
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let has = |flag: &str| flags.iter().any(|it| it == flag);
    let chosen = sets::chosen(&names, has("--held-out"))?;
    let gpu = Device::builder().checks(false).build()?;
    if let Some(folder) = flags.iter().find_map(|flag| flag.strip_prefix("--export=")) {
        for (_, workload) in chosen {
            let n = if has("--small") { workload.sizes.test } else { workload.sizes.cpu };
            export::write(&gpu, workload, n, Path::new(folder))?;
        }
        Ok(())
    } else if has("--times") {
        for (_, workload) in chosen {
            println!("{} {}", workload.name, measure(&gpu, workload, Math::Exact)?.min_ms);
        }
        Ok(())
    } else if has("--scaling") {
        scaling(&gpu, &chosen)
    } else {
        table(&gpu, &chosen, has("--json"))
    }
}
