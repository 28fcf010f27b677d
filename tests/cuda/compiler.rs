//! NVRTC, its cache, and what is said when a part is missing.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use gpu_runtime::prelude::*;

use crate::faults::PATIENCE;
use crate::ptx;
use crate::support::{assert_error, checked, each_engine};

macro_rules! formula {
    ($name:ident $($option:ident)?) => {
        #[kernel($($option)?)]
        fn $name(x: &mut [f32]) {
            x[0] = x[1] * x[2] + x[3];
            x[4] = x[4].exp();
        }
    };
}

formula!(exact);
formula!(fast fast_math);

#[test]
fn only_fast_math_fuses_and_approximates() {
    let mut x = checked().zeros(5).unwrap();
    assert!(fast(&mut x).cuda_source().contains("__expf(x[4])"));
    assert!(!exact(&mut x).cuda_source().contains("__expf"));
    let (Some(exact), Some(fast)) = (ptx(&exact(&mut x)), ptx(&fast(&mut x))) else { return };
    // Without `.rn`, the assembler would be free to fuse.
    assert!(exact.contains("mul.rn.f32") && !exact.contains("mul.f32"), "{exact}");
    assert!(fast.contains("fma.rn.f32") && fast.contains("ex2.approx"), "{fast}");
}

#[kernel]
fn handshake(flag: &mut u32, data: &mut [u32]) {
    if blockIdx.x == 0 {
        data[0] = 7;
        threadfence();
        atomic_store(flag, 1);
    } else {
        let mut rounds = 0;
        while atomic_load(flag) == 0 && rounds < PATIENCE {
            rounds += 1;
        }
        data[1] = data[0];
    }
}

#[test]
fn a_flag_is_read_afresh_and_acquires_what_it_announces() {
    each_engine(|gpu| {
        let (mut flag, mut data) = (gpu.zeros(1).unwrap(), gpu.zeros(2).unwrap());
        let source = handshake(&mut flag, &mut data).cuda_source();
        assert!(source.contains("acquire(*(volatile u32*)&flag[0]) == 0"), "{source}");
        gpu.needing_interpreter().launch(2, 1, handshake(&mut flag, &mut data)).unwrap();
        assert_eq!(data.to_vec().unwrap(), [7, 7]);
    });
}

#[test]
fn line_information_points_at_the_rust_source() {
    let (mut flag, mut data) = (checked().zeros(1).unwrap(), checked().zeros(2).unwrap());
    let Some(ptx) = ptx(&handshake(&mut flag, &mut data)) else { return };
    let file = ptx.lines().find(|line| line.contains(".file") && line.contains("compiler.rs"));
    let number = file.expect(&ptx).split_whitespace().nth(1).unwrap();
    let line = include_str!("compiler.rs").lines().position(|it| it.ends_with("data[0] = 7;"));
    assert!(ptx.contains(&format!(".loc\t{number} {} ", line.unwrap() + 1)), "{ptx}");
}

#[test]
fn ptx_is_for_the_chosen_architecture() {
    let mut x = checked().zeros(5).unwrap();
    if ptx(&exact(&mut x)).is_some() {
        assert!(exact(&mut x).ptx("sm_80").unwrap().contains(".target sm_80"));
        assert_error(exact(&mut x).ptx("sm_20"), ErrorKind::Unsupported, &["sm_20", "sm_90"]);
    }
}

/// Keeps far more values alive than 1024 threads have registers for, but only once the compiler
/// has unrolled its loops.
#[device]
fn churn(seed: u32, rounds: u32) -> u32 {
    let mut values = [seed; 96];
    for _ in 0..rounds {
        for k in 0..95 {
            values[k] = values[k].wrapping_mul(values[k + 1] | 1).wrapping_add(k as u32);
        }
        values[95] ^= values[0];
    }
    values[0]
}

#[kernel]
fn hungry(rounds: u32, out: &mut [u32]) {
    out[threadIdx.x] = churn(threadIdx.x as u32, rounds);
}

#[kernel(registers = 40, max_threads = 128)]
fn capped(rounds: u32, out: &mut [u32]) {
    out[0] = churn(out[0], rounds);
}

#[kernel(max_threads = 256, min_blocks = 5)]
fn bounded(rounds: u32, out: &mut [u32]) {
    out[0] = churn(out[0], rounds);
}

#[test]
fn the_options_cap_the_compilers_registers() {
    let mut out = checked().zeros(1).unwrap();
    if ptx(&capped(2, &mut out)).is_some() {
        assert_eq!(capped(2, &mut out).compiled_registers("sm_90").unwrap(), 40);
        assert_eq!(bounded(2, &mut out).compiled_registers("sm_90").unwrap(), 48);
    }
}

#[test]
fn a_launch_that_the_simulator_accepts_fits_the_compilers_registers() {
    each_engine(|gpu| {
        let mut out = gpu.zeros(1024).unwrap();
        if ptx(&hungry(2, &mut out)).is_some() {
            assert!(hungry(2, &mut out).compiled_registers("sm_90").unwrap() > 64);
        }
        let report = gpu.launch(1, 1024, hungry(2, &mut out)).unwrap();
        assert!(report.resources().registers <= 64);
        assert_eq!(out.to_vec().unwrap()[5], churn(5, 2));
    });
}

#[test]
fn a_card_that_is_not_there_is_an_error_that_says_what_to_do() {
    assert_error(Device::open("cuda:999"), ErrorKind::DeviceUnavailable, &["help: "]);
}

/// Settings are read once a process, so the tests below run this in one of its own.
#[test]
#[ignore = "run by other tests"]
fn child() {
    match exact(&mut checked().zeros(5).unwrap()).compiled_registers("sm_90") {
        Ok(registers) => println!("registers: {registers};"),
        Err(error) => println!("{:?} {error}", error.kind()),
    }
}

fn run_child(variable: &str, value: &Path) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "compiler::child", "--nocapture"]).env(variable, value);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_missing_or_broken_nvrtc_is_an_error_that_says_how_to_get_one() {
    let folder = tempfile::tempdir().unwrap();
    let broken = folder.path().join("broken");
    fs::write(&broken, "not a library").unwrap();
    for path in [folder.path(), &broken] {
        let output = run_child("GPU_NVRTC", path);
        for part in ["DeviceUnavailable", "pip install nvidia-cuda-nvrtc", path.to_str().unwrap()] {
            assert!(output.contains(part), "{output}");
        }
    }
}

#[test]
fn a_later_run_uses_the_cache_and_mends_it() {
    let mut x = checked().zeros(5).unwrap();
    if ptx(&exact(&mut x)).is_none() {
        return;
    }
    let expected = format!("registers: {};", exact(&mut x).compiled_registers("sm_90").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let run = |cache: &Path| assert!(run_child("GPU_CACHE", cache).contains(&expected));
    run(folder.path());
    let entry = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let (whole, link) = (fs::read(&entry).unwrap(), folder.path().join("link"));
    fs::hard_link(&entry, &link).unwrap();

    run(folder.path());
    // This damages the entry unless a new file has replaced it.
    fs::write(&link, &whole[..whole.len() / 2]).unwrap();
    assert_eq!(fs::read(&entry).unwrap().len(), whole.len() / 2, "the kernel was compiled again");
    run(folder.path());
    assert_eq!(fs::read(&entry).unwrap().len(), whole.len());
    // A folder that cannot be made costs only time.
    run(&entry.join("below a file"));
}
