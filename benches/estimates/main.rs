//! Compares the profiler with what a real H100 measured, and its speed with the checker's.
//!
//! `cargo bench --bench estimates [-- MODE] [FILTER]`, where the mode is one of:
//!
//! - `calibration`, the default: the launches that shaped the model, against
//!   `tests/data/calibration.csv`.
//! - `held-out`: those that did not, against `tests/data/held_out.csv`.
//! - `record`, with either of those: measures the set on a real GPU, and prints its file.
//! - `textbook`: the ports of the CUDA C++ kernels of `tests/data/timings.csv`.
//! - `counters`: every row of `tests/data/counters.csv`, with all of its blocks.
//! - `speed`: the time to profile a launch, over the time to check it.

#[macro_use]
mod case;
#[allow(dead_code)]
#[macro_use]
#[path = "../workloads/suite.rs"]
mod suite;

#[path = "../workloads/applications/mod.rs"]
mod applications;
mod calibration;
mod held_out;
#[path = "../../tests/profile/kernels/mod.rs"]
mod kernels;
#[path = "../shared/queued.rs"]
mod queued;
#[path = "../shared/mod.rs"]
mod shared;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Duration;

use case::{Case, Tour};
use gpu_runtime::{Device, Error, Profile};
use kernels::{Bench, parameter};
use shared::median;
use support::{Row, rows, simulator};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Goes through the launches of a set.
type Set = fn(&mut Tour<'_>) -> Result<(), Error>;

const MODES: [&str; 6] = ["calibration", "held-out", "record", "textbook", "counters", "speed"];

/// The elements of the largest input.
const LARGEST: usize = 1 << 26;

fn main() -> Result<ExitCode> {
    let words: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    let (modes, filters): (Vec<_>, Vec<_>) =
        words.iter().map(String::as_str).partition(|word| MODES.contains(word));
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let chosen = |file| {
        let is_kernel = |row: &Row| !row.text("registers").is_empty();
        rows(file).into_iter().filter(is_kernel).filter(|row| is_chosen(&name(row)))
    };
    let (set, file): (Set, _) = match modes.contains(&"held-out") {
        true => (held_out::each, "held_out.csv"),
        false => (calibration::each, "calibration.csv"),
    };
    let passed = match modes.first().copied() {
        _ if modes.contains(&"record") => record(set, &is_chosen).map(|()| true)?,
        Some("counters") => counters(chosen("counters.csv")),
        Some("speed") => speed(chosen("counters.csv")),
        Some("textbook") => textbook(chosen("timings.csv").filter(|row| measured(row) > 10.0)),
        _ => times(set, file, &is_chosen)?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn name(row: &Row) -> String {
    format!("{} {}", row.text("kernel"), row.text("params")).trim().to_owned()
}

fn measured(row: &Row) -> f64 {
    row.text("median_us").parse().unwrap()
}

const HEADING: &str =
    "| kernel | measured µs | estimated µs | error | bound |\n| --- | --: | --: | --: | --- |";

/// Prints a row under [`HEADING`], and gives the estimate in microseconds.
fn compare(name: &str, measured: f64, profile: &Profile) -> f64 {
    let estimated = profile.estimated_time.as_secs_f64() * 1e6;
    let (error, bound) = ((estimated / measured - 1.0) * 100.0, profile.estimate.bound);
    println!("| {name} | {measured:.1} | {estimated:.1} | {error:+.0}% | {bound} |");
    estimated
}

/// Says whether estimates that are these multiples of the measured times are near enough.
fn judge(ratios: &[f64]) -> bool {
    let error = median(ratios.iter().map(|ratio| (ratio - 1.0).abs()).collect());
    let worst = ratios.iter().map(|ratio| ratio.max(ratio.recip())).fold(1.0, f64::max);
    println!("\nmedian error {:.1}%, worst {worst:.2}×", error * 100.0);
    error <= 0.12 && worst <= 1.5
}

/// Says whether the estimates of a set meet their targets.
fn times(set: Set, file: &str, chosen: &dyn Fn(&str) -> bool) -> Result<bool> {
    let (rows, mut ratios) = (rows(file), Vec::new());
    let gpu = &simulator().checks(false).build()?;
    println!("{HEADING}");
    let row = |name: &str| rows.iter().find(|row| row.text("kernel") == name);
    let chosen = &|name: &str| {
        if chosen(name) && row(name).is_none() {
            eprintln!("`{name}` has no recorded time");
        }
        chosen(name) && row(name).is_some()
    };
    let visit = &mut |case: Case<'_>| {
        let measured = row(case.name).map_or(f64::NAN, measured);
        let profile = gpu.estimate(case.grid, case.block, case.call.call())?;
        ratios.push(compare(case.name, measured, &profile) / measured);
        Ok(())
    };
    set(&mut Tour { gpu, chosen, visit })?;
    Ok(judge(&ratios))
}

/// Each time is the median of nine rounds of ten launches, once the code has settled.
fn record(set: Set, chosen: &dyn Fn(&str) -> bool) -> Result<()> {
    const SETTLING: usize = 140;
    let gpu = &Device::open("cuda")?;
    let stream = gpu.stream()?;
    println!("kernel,registers,median_us");
    let visit = &mut |Case { name, grid, block, call }: Case<'_>| {
        for _ in 0..SETTLING {
            stream.launch(grid, block, call.call())?;
        }
        let registers = gpu.launch(grid, block, call.call())?.resources().registers;
        let round = |_| queued::time(&stream, || Ok(stream.launch(grid, block, call.call())?));
        match (0..9).map(round).collect() {
            Ok(times) => println!("{name},{registers},{:.2}", median(times)),
            Err(error) => eprintln!("{name}: {error}"),
        }
        Ok(())
    };
    Ok(set(&mut Tour { gpu, chosen, visit })?)
}

/// Says whether the variants of each algorithm are in the right order. The times are those of C++ that
/// does not know the size of its blocks, so they say less of single estimates.
fn textbook(rows: impl Iterator<Item = Row>) -> bool {
    let gpu = simulator().build().unwrap();
    let bench = Bench::new(&gpu, LARGEST);
    println!("{HEADING}");
    let mut results = Vec::new();
    for row in rows {
        let profile =
            bench.with(&row, |grid, block, call| gpu.estimate(grid, block, call).unwrap());
        let measured = measured(&row);
        let estimated = compare(&name(&row), measured, &profile);
        results.push((row, measured, estimated));
    }

    judge(&Vec::from_iter(results.iter().map(|it| it.2 / it.1)));
    let algorithm =
        |row: &Row| (row.text("kernel").split('_').next().map(str::to_owned), parameter(row, "n"));
    let (mut pairs, mut wrong) = (0, 0);
    for (slow, fast) in results.iter().flat_map(|slow| results.iter().map(move |fast| (slow, fast)))
    {
        if algorithm(&slow.0) == algorithm(&fast.0) && slow.1 > 1.25 * fast.1 {
            pairs += 1;
            if slow.2 <= fast.2 {
                wrong += 1;
                println!("in the wrong order: {} and {}", name(&slow.0), name(&fast.0));
            }
        }
    }
    println!("{} of {pairs} pairs of variants that differ by over 25% are in order", pairs - wrong);
    wrong == 0
}

/// Says whether all exact counters agree. The others are shown as a ratio to the card's.
fn counters(rows: impl Iterator<Item = Row>) -> bool {
    let gpu = simulator().checks(false).profile(true).build().unwrap();
    let (bench, mut passed) = (Bench::new(&gpu, LARGEST), true);
    println!("| kernel | exact counters | instructions | DRAM read | occupancy |");
    println!("| --- | --- | --: | --: | --: |");
    for row in rows {
        let report = bench.with(&row, |grid, block, call| gpu.launch(grid, block, call).unwrap());
        let profile = report.profile().unwrap();
        let differences = kernels::differences(&row, profile);
        let verdict = if differences.is_empty() { "equal".into() } else { differences.join(", ") };
        print!("| {} | {verdict} |", name(&row));
        for (own, column) in [
            (profile.instructions.total() as f64, "warp_instructions"),
            (profile.caches.dram_read_bytes as f64, "dram_read_bytes"),
            (profile.residency.achieved_occupancy * 100.0, "achieved_occupancy_pct"),
        ] {
            print!(" {:.2} |", own / row.text(column).parse::<f64>().unwrap());
        }
        println!();
        passed &= differences.is_empty();
    }
    passed
}

/// Says whether profiling is no slower than checking, by the median over the kernels.
fn speed(rows: impl Iterator<Item = Row>) -> bool {
    let devices = [simulator().checks(true), simulator().checks(false).profile(true)];
    let devices = devices.map(|builder| builder.workers(1).build().unwrap());
    let benches = devices.each_ref().map(|gpu| (gpu, Bench::new(gpu, 1 << 17)));
    println!("| kernel | checking ms | profiling ms | ratio |\n| --- | --: | --: | --: |");
    let mut ratios = Vec::new();
    let smallest = |row: &Row| match row.text("kernel").starts_with("nbody") {
        true => parameter(row, "n") == Some(1024),
        false => matches!(parameter(row, "n"), Some(128 | 256 | 65536)),
    };
    for row in rows.filter(smallest) {
        let mut best = [Duration::MAX; 2];
        for _ in 0..9 {
            for (best, (gpu, bench)) in best.iter_mut().zip(&benches) {
                let report = bench.with(&row, |grid, block, call| gpu.launch(grid, block, call));
                *best = report.unwrap().elapsed().min(*best);
            }
        }
        let [checking, profiling] = best.map(|time| time.as_secs_f64() * 1e3);
        let ratio = profiling / checking;
        println!("| {} | {checking:.2} | {profiling:.2} | {ratio:.2} |", name(&row));
        ratios.push(ratio);
    }
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    let median = median(ratios);
    println!("\nmedian ratio {median:.2}, worst {worst:.2}");
    median <= 1.0
}
