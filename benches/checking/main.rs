//! The cost of checking: `cargo bench --bench checking -- [oclgrind] [scaling] [million]`.
//!
//! `oclgrind` needs that program, and the Python that `benches/peers/setup.sh` installs for PoCL.

#[allow(dead_code)]
#[path = "../workloads/suite.rs"]
mod suite;

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use gpu_runtime::prelude::*;
use suite::{Math, TEN, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LAUNCHES: u32 = 50;

fn checked() -> Result<Device> {
    Ok(Device::builder().name("h100").checks(true).build()?)
}

fn milliseconds<T>(
    launch: impl FnOnce() -> std::result::Result<T, gpu_runtime::Error>,
) -> Result<f64> {
    let start = Instant::now();
    launch()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(
            format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The time of one launch after a warm-up, and the checksum.
fn under_oclgrind(workload: &Workload, divisor: usize) -> Result<(f64, f64)> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let json = output(
        Command::new("oclgrind")
            .args(["--data-races", "--uninitialized"])
            .arg(cache.ok_or("no home directory")?.join("kernel-peers/pocl/bin/python"))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/run.py"))
            .args([
                "--repeats",
                "1",
                "--kernels",
                workload.name,
                "--divisor",
                &divisor.to_string(),
            ]),
    )?;
    let json: serde_json::Value = serde_json::from_str(&json)?;
    json["min_ms"]
        .as_f64()
        .zip(json["checksum"].as_f64())
        .ok_or_else(|| format!("unexpected {json}").into())
}

fn against_oclgrind() -> Result<()> {
    println!(
        "| kernel | n | Oclgrind, ms | checked, ms | ratio |\n| --- | --: | --: | --: | --: |"
    );
    let (gpu, mut logs) = (checked()?, 0.0);
    for workload in TEN {
        // Sizes at which Oclgrind takes a second or two at most.
        let divisor = match workload.name {
            "matmul" | "transpose" | "mandelbrot" | "nbody" => 16,
            _ => 256,
        };
        let n = workload.sizes.cpu / divisor;
        let mut job = workload.prepare(&gpu, n)?;
        let checksum = job.checksum(Math::Exact)?;
        let (theirs, expected) = under_oclgrind(workload, divisor)?;
        assert!((checksum / expected - 1.0).abs() < 1e-3, "{checksum} is not {expected}");
        // A mean over many launches suffers from a busy machine as much as one long launch does.
        let launches = || (0..LAUNCHES).try_for_each(|_| job.launch(Math::Exact).map(drop));
        let ours = milliseconds(launches)? / f64::from(LAUNCHES);
        let (name, ratio) = (workload.name, theirs / ours);
        println!("| {name} | {n} | {theirs:.0} | {ours:.2} | {ratio:.0}× |");
        logs += ratio.ln();
    }
    println!("geometric mean: {:.0}×\n", (logs / TEN.len() as f64).exp());
    Ok(())
}

/// Gives each element a long history: a write, and then reads by two other warps.
#[kernel]
fn smooth(data: &mut [f32], out: &mut [f32]) {
    let (start, t) = (blockIdx.x * 256, threadIdx.x);
    data[start + t] += 1.0;
    syncthreads();
    out[start + t] = data[start + (t + 32) % 256] + data[start + (t + 64) % 256];
}

fn peak_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

/// Runs in a process of its own, so that the peak of its memory is that of this launch.
fn one_size(threads: usize) -> Result<()> {
    let gpu = checked()?;
    let (mut data, mut out) = (gpu.zeros(threads)?, gpu.zeros(threads)?);
    data.fill(1.0)?;
    out.fill(1.0)?;
    gpu.launch(1, 256, smooth(&mut data, &mut out))?;
    let before = peak_bytes()?;
    let time = milliseconds(|| gpu.launch(threads / 256, 256, smooth(&mut data, &mut out)))?;
    let (each, ratio) =
        (time * 1e6 / threads as f64, (peak_bytes()? - before) / (8 * threads) as f64);
    println!("| {threads} | {time:.0} | {each:.0} | {ratio:.1}× |");
    Ok(())
}

fn scaling() -> Result<()> {
    println!("| threads | ms | ns a thread | shadow ÷ bytes touched |\n| --: | --: | --: | --: |");
    for threads in [1 << 20, 1 << 22, 1 << 24] {
        print!("{}", output(Command::new(env::current_exe()?).arg(format!("threads={threads}")))?);
    }
    Ok(())
}

fn million() -> Result<()> {
    let gpu = checked()?;
    let reduce = TEN.iter().find(|workload| workload.name == "reduce").ok_or("no `reduce`")?;
    let mut job = reduce.prepare(&gpu, 1 << 20)?;
    println!(
        "a checked reduction over 2^20 threads: {:.0} ms",
        milliseconds(|| job.launch(Math::Exact))?
    );
    Ok(())
}

fn main() -> Result<()> {
    let mut parts: Vec<String> =
        env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if parts.is_empty() {
        parts = vec!["scaling".to_owned(), "million".to_owned()];
    }
    parts.iter().try_for_each(|part| match (part.as_str(), part.strip_prefix("threads=")) {
        ("oclgrind", _) => against_oclgrind(),
        ("scaling", _) => scaling(),
        ("million", _) => million(),
        (_, Some(threads)) => one_size(threads.parse()?),
        _ => Err(format!("`{part}` is none of `oclgrind`, `scaling` and `million`").into()),
    })
}
