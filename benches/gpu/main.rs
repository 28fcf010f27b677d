//! The workloads on a real GPU, beside the same algorithms written in CUDA C++.
//!
//! `cargo bench --bench gpu -- [fast_math] [--held-out] [--untimed] [NAME...]`. `docs/cuda.md` has
//! the options and the method.

#[allow(dead_code)]
#[macro_use]
#[path = "../workloads/suite.rs"]
mod suite;

#[path = "../workloads/applications/mod.rs"]
mod applications;
mod peer;
#[path = "../workloads/sets.rs"]
mod sets;
#[path = "../shared/mod.rs"]
mod shared;

use gpu_runtime::prelude::*;
use peer::Peer;
use sets::Set;
use shared::median;
use suite::numbers::Numbers;
use suite::{Job, Math};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 9;
const LAUNCHES: usize = 10;

/// The sets that have a mean, under its title.
const MEANS: [(&str, &[Set]); 4] = [
    ("textbook", &[Set::Ten, Set::Added]),
    ("applications", &[Set::Applications]),
    ("both", &[Set::Ten, Set::Added, Set::Applications]),
    ("held out", &[Set::HeldOut]),
];

/// One workload, ready on both sides.
struct Pair {
    name: &'static str,
    math: Math,
    ours: Job,
    theirs: peer::Job,
}

struct Row {
    name: &'static str,
    set: Set,
    ratio: f64,
}

impl Pair {
    /// Launches each side once, and compares the outputs.
    fn verify(&mut self) -> Result<()> {
        self.ours.launch(self.math)?;
        self.theirs.launch()?;
        // Each side has its own `exp` and `ln`, and with `fast_math` fuses as it likes.
        let approximate = self.math == Math::Fast || self.name == "black_scholes";
        for (got, expected) in self.ours.arguments.outputs()?.iter().zip(self.theirs.outputs()?) {
            if got != expected && !(approximate && nearly_equal(got, expected)) {
                return Err(format!("the results of `{}` differ", self.name).into());
            }
        }
        Ok(())
    }

    /// The microseconds of a launch: ours, and the peer's.
    fn time(&mut self) -> Result<[f64; 2]> {
        let Job { gpu, grid, block, arguments, .. } = &mut self.ours;
        let stream = gpu.stream()?;
        let mut launch = || stream.launch(*grid, *block, arguments.call(self.math));
        let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            launch()?;
            let start = stream.record()?;
            (0..LAUNCHES).try_for_each(|_| launch())?;
            let end = stream.record()?;
            stream.synchronize()?;
            our_times.push(end.elapsed_since(&start)?.as_secs_f64());
            their_times.push(self.theirs.time(LAUNCHES)?);
        }
        Ok([our_times, their_times].map(|times| median(times) * 1e6 / LAUNCHES as f64))
    }

    /// Verifies, times, and prints a line.
    fn measure(&mut self, set: Set) -> Result<Row> {
        self.verify()?;
        let [time, peer] = self.time()?;
        let registers = self.ours.launch(self.math)?.resources().registers;
        let (name, ratio, peer_registers) = (self.name, time / peer, self.theirs.registers()?);
        println!("{name:14} {time:9.1} {peer:9.1} {ratio:6.2} {registers:9} {peer_registers:9}");
        Ok(Row { name, set, ratio })
    }
}

/// Whether at most one value in a thousand is off: a float by more than a thousandth, or an integer
/// at all.
fn nearly_equal(got: &Numbers, expected: &Numbers) -> bool {
    let tolerance = if matches!(expected, Numbers::F32(_) | Numbers::F64(_)) { 1e-3 } else { 0.0 };
    let (mut count, mut off) = (0, 0);
    for (a, b) in got.values().zip(expected.values()) {
        let is_close = (a - b).abs() <= tolerance * b.abs().max(1.0);
        count += 1;
        off += usize::from(!is_close);
    }
    off <= count / 1000
}

fn print_means(rows: &[Row]) {
    for (title, sets) in MEANS {
        let rows: Vec<_> = rows.iter().filter(|row| sets.contains(&row.set)).collect();
        let Some(worst) = rows.iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio)) else { continue };
        let count = rows.len();
        let mean = rows.iter().map(|row| row.ratio).product::<f64>().powf(1.0 / count as f64);
        println!(
            "{title} ({count}): geometric mean {mean:.3}, worst {:.3} ({})",
            worst.ratio, worst.name
        );
    }
}

fn main() -> Result<()> {
    let (flags, mut names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    let has = |flag: &str| flags.iter().any(|it| it == flag);
    let fast_math = names.extract_if(.., |arg| arg == "fast_math").count() > 0;
    let math = if fast_math { Math::Fast } else { Math::Exact };
    let chosen = sets::chosen(&names, has("--held-out"))?;
    if Device::real_gpus()?.is_empty() {
        println!("skipped: this benchmark needs an NVIDIA GPU");
        return Ok(());
    }
    let gpu = Device::open("cuda")?;
    let capability = gpu.properties().capability;
    let peer = Peer::build(&format!("sm_{}{}", capability.major, capability.minor), math)?;
    println!("{}, fast_math {fast_math}", gpu.properties().name);
    if !has("--untimed") {
        println!("                    microseconds                registers");
        println!("kernel              Rust       C++  ratio      Rust       C++");
    }

    let mut rows = Vec::new();
    for (set, workload) in chosen {
        let name = workload.name;
        let Some(n) = workload.sizes.gpu else {
            if names.is_empty() {
                continue;
            }
            return Err(format!("`{name}` has no version in CUDA C++").into());
        };
        let ours = workload.prepare(&gpu, n)?;
        let mut pair = Pair { name, math, theirs: peer.job(name, &ours)?, ours };
        if has("--untimed") {
            pair.verify()?;
            println!("{name:14} agrees");
        } else {
            rows.push(pair.measure(set)?);
        }
    }
    print_means(&rows);
    Ok(())
}
