//! The checker against Oclgrind, kernel by kernel.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::sets::Set;
use crate::suite::{Math, Workload};
use crate::{Result, checked, export, output};

/// A mean over many launches suffers from a busy machine as much as one long launch does.
const MEASURED_FOR: Duration = Duration::from_millis(300);

const SETS: [(Set, &str); 3] =
    [(Set::Ten, "textbook"), (Set::Applications, "applications"), (Set::HeldOut, "held out")];

/// One launch after a warm-up.
struct Timing {
    wall_ms: f64,
    cpu_ms: f64,
    checksum: f64,
}

/// A size at which Oclgrind takes a few seconds at most.
fn size(set: Set, workload: &Workload) -> usize {
    match (set, workload.name) {
        (Set::Ten, "matmul" | "transpose" | "mandelbrot" | "nbody") => workload.sizes.cpu / 16,
        (Set::Ten, _) => workload.sizes.cpu / 256,
        _ => workload.sizes.test,
    }
}

fn under_checker(workload: &Workload, n: usize) -> Result<Timing> {
    let mut job = workload.prepare(&checked()?, n)?;
    let checksum = job.checksum(Math::Exact)?;
    let (wall, cpu, mut launches) = (Instant::now(), ProcessTime::now(), 0.0);
    while wall.elapsed() < MEASURED_FOR {
        job.launch(Math::Exact)?;
        launches += 1.0;
    }
    let each = |time: Duration| time.as_secs_f64() * 1e3 / launches;
    Ok(Timing { wall_ms: each(wall.elapsed()), cpu_ms: each(cpu.elapsed()), checksum })
}

fn under_oclgrind(set: Set, workload: &Workload, n: usize, checks: &[&str]) -> Result<Timing> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let mut command = Command::new("oclgrind");
    command
        .args(checks)
        .arg(cache.ok_or("no home directory")?.join("kernel-peers/pocl/bin/python"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/run.py"))
        .args(["--repeats", "1"]);
    let folder = tempfile::tempdir()?;
    if set == Set::Ten {
        let divisor = workload.sizes.cpu / n;
        command.args(["--kernels", workload.name, "--divisor", &divisor.to_string()]);
    } else {
        export::write(&checked()?, workload, n, folder.path())?;
        command.arg("--applications").arg(folder.path());
    }
    let json: serde_json::Value = serde_json::from_str(&output(&mut command)?)?;
    let number = |name: &str| json[name].as_f64().ok_or_else(|| format!("no {name} in {json}"));
    Ok(Timing {
        wall_ms: number("min_ms")?,
        cpu_ms: number("cpu_ms")?,
        checksum: number("checksum")?,
    })
}

fn members(
    workloads: &[(Set, &'static Workload)],
    set: Set,
) -> impl Iterator<Item = &'static Workload> {
    workloads.iter().filter(move |it| it.0 == set).map(|it| it.1)
}

pub fn compare(workloads: &[(Set, &'static Workload)]) -> Result<()> {
    println!("| kernel | n | Oclgrind, ms | checked, ms | ratio | of CPU times |");
    println!("| --- | --: | --: | --: | --: | --: |");
    for (set, title) in SETS {
        let mut ratios = Vec::new();
        // Oclgrind lacks the instruction that LLVM makes of a rotation.
        for workload in members(workloads, set).filter(|it| it.name != "sha256") {
            let (name, n) = (workload.name, size(set, workload));
            // Its check of undefined values stops at some of LLVM's instructions, such as `freeze`.
            let (theirs, note) =
                match under_oclgrind(set, workload, n, &["--data-races", "--uninitialized"]) {
                    Ok(timing) => (timing, ""),
                    Err(_) => (under_oclgrind(set, workload, n, &["--data-races"])?, "†"),
                };
            let ours = under_checker(workload, n)?;
            let (checksum, expected) = (ours.checksum, theirs.checksum);
            assert!((checksum / expected - 1.0).abs() < 1e-3, "{checksum} is not {expected}");
            let [wall, cpu] = [theirs.wall_ms / ours.wall_ms, theirs.cpu_ms / ours.cpu_ms];
            let (theirs, ours) = (theirs.wall_ms, ours.wall_ms);
            println!("| {name} | {n} | {theirs:.0}{note} | {ours:.3} | {wall:.0}× | {cpu:.0}× |");
            ratios.push([wall, cpu]);
        }
        if !ratios.is_empty() {
            let logs = |at: usize| ratios.iter().map(|ratio| ratio[at].ln()).sum::<f64>();
            let [wall, cpu] = [0, 1].map(|at| (logs(at) / ratios.len() as f64).exp());
            println!("| **{title}**, geometric mean | | | | {wall:.0}× | {cpu:.0}× |");
        }
    }
    println!("\n† without `--uninitialized`, with which Oclgrind fails on this kernel");
    Ok(())
}

pub fn our_times(workloads: &[(Set, &'static Workload)]) -> Result<()> {
    println!("| kernel | n | checked, ms | CPU time, ms |\n| --- | --: | --: | --: |");
    for (set, _) in SETS {
        for workload in members(workloads, set) {
            let n = size(set, workload);
            let Timing { wall_ms, cpu_ms, .. } = under_checker(workload, n)?;
            println!("| {} | {n} | {wall_ms:.3} | {cpu_ms:.3} |", workload.name);
        }
    }
    Ok(())
}
