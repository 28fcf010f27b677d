//! How long the last of a million threads takes to reach a conditional breakpoint, beside a checked
//! run: `cargo bench --bench debugging`.

#[path = "../../tests/support/terminal.rs"]
mod terminal;

use std::env;
use std::process::Command;
use std::time::Instant;

use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use terminal::Terminal;

const THREADS: usize = 1 << 20;
const ROUNDS: usize = 5;

#[kernel]
fn saxpy(x: &[f32], y: &mut [f32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    if i < y.len() {
        y[i] += 2.0 * x[i]; // saxpy
    }
}

#[kernel]
fn reduce(x: &[f32], y: &mut [f32]) {
    #[shared]
    let mut sums: [f32; 256];
    let (t, i) = (threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);
    sums[t] = x[i];
    for level in (0..8).rev() {
        syncthreads(); // reduce
        if t < 1 << level {
            sums[t] += sums[t + (1 << level)];
        }
    }
    if t == 0 {
        y[blockIdx.x] = sums[0];
    }
}

/// In milliseconds.
fn run(name: &str, builder: gpu_runtime::DeviceBuilder) -> Result<f64, Error> {
    let gpu = builder.name("h100").checks(true).build()?;
    let (x, mut y) = (gpu.upload(&vec![1.0; THREADS])?, gpu.upload(&vec![1.0; THREADS])?);
    let kernel = if name == "saxpy" { saxpy } else { reduce };
    let start = Instant::now();
    gpu.launch(THREADS / 256, 256, kernel(&x, &mut y))?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The times to the breakpoint, and of two steps back from there.
fn debug(name: &str) -> [f64; 3] {
    let mark = format!("// {name}");
    let line = include_str!("main.rs").lines().position(|line| line.ends_with(&mark));
    let mut command = Command::new(env::current_exe().expect("a program has a path"));
    command.arg(format!("run={name}"));
    let mut terminal = Terminal::of(command);
    terminal.say(&format!("break {} if i == {}", line.expect("it is marked") + 1, THREADS - 1));
    let times = ["continue", "reverse-next", "reverse-next"].map(|command| {
        let start = Instant::now();
        terminal.expect(command, &[" | "]);
        start.elapsed().as_secs_f64() * 1e3
    });
    assert!(terminal.close().status.success());
    times
}

fn main() -> Result<(), Error> {
    if let Some(name) = env::args().find_map(|it| it.strip_prefix("run=").map(str::to_owned)) {
        return run(&name, Device::builder()).map(drop);
    }
    println!(
        "| kernel | checked | checked, one worker | to the breakpoint | first step back | next |"
    );
    println!("| --- | --: | --: | --: | --: | --: |");
    for name in ["saxpy", "reduce"] {
        let mut best = [f64::INFINITY; 5];
        for _ in 0..ROUNDS {
            let checked = [run(name, Device::builder())?, run(name, Device::builder().workers(1))?];
            for (best, time) in best.iter_mut().zip(checked.into_iter().chain(debug(name))) {
                *best = best.min(time);
            }
        }
        println!("| {name} | {} |", best.map(|time| format!("{time:.0} ms")).join(" | "));
    }
    Ok(())
}
