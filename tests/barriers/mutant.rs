//! Runs the program with a missing barrier that `MUTANT` names, or else lists them all.

use std::process::{ExitCode, Termination};

/// Runs a workload at its size for tests.
macro_rules! workload {
    ($suite:ident, $name:literal) => {{
        let workload = $suite::all().find(|workload| workload.name == $name).unwrap();
        let gpu = gpu_runtime::Device::new().unwrap();
        let mut job = workload.prepare(&gpu, workload.sizes.test).unwrap();
        job.launch($suite::Math::Exact).map(drop).report()
    }};
}

/// A name, and the program.
type Mutant = (&'static str, fn() -> ExitCode);

include!(concat!(env!("OUT_DIR"), "/mutants.rs"));

fn main() -> ExitCode {
    let Ok(wanted) = std::env::var("MUTANT") else {
        MUTANTS.iter().for_each(|(name, _)| println!("{name}"));
        return ExitCode::SUCCESS;
    };
    MUTANTS.iter().find(|(name, _)| *name == wanted).expect("no such mutant").1()
}
