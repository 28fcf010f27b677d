//! The cost of checking: `cargo bench --bench checking -- [PART...] [--held-out] [KERNEL...]`.
//!
//! The parts are `oclgrind`, `times`, `scaling` and `million`. `oclgrind` needs that program, and
//! the Python that `benches/peers/setup.sh` installs for PoCL. `times` is our side of it alone.

#[allow(dead_code)]
#[macro_use]
#[path = "../workloads/suite.rs"]
mod suite;

#[path = "../workloads/applications/mod.rs"]
mod applications;
mod exploration;
#[path = "../workloads/export.rs"]
mod export;
mod oclgrind;
#[path = "../workloads/sets.rs"]
mod sets;

use std::env;
use std::process::Command;
use std::time::Instant;

use gpu_runtime::prelude::*;
use suite::{Math, TEN};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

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
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    if let Some(threads) = arguments.first().and_then(|it| it.strip_prefix("threads=")) {
        return one_size(threads.parse()?);
    }
    let held_out = arguments.iter().any(|it| it == "--held-out");
    let is_part = |it: &String| {
        ["oclgrind", "times", "scaling", "million", "exploration"].contains(&it.as_str())
    };
    let (mut parts, names): (Vec<_>, Vec<_>) =
        arguments.into_iter().filter(|it| it != "--held-out").partition(is_part);
    let workloads = sets::chosen(&names, held_out)?;
    if parts.is_empty() {
        parts = vec!["scaling".to_owned(), "million".to_owned()];
    }
    parts.iter().try_for_each(|part| match part.as_str() {
        "oclgrind" => oclgrind::compare(&workloads),
        "times" => oclgrind::our_times(&workloads),
        "scaling" => scaling(),
        "exploration" => exploration::run(),
        _ => million(),
    })
}
