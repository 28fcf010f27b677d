//! Users can find out which lines keep a kernel from running at SIMD speed.

use gpu_runtime::prelude::*;
use gpu_runtime::{Engine, Place};

use crate::support::{in_own_process, simulated_engines, simulator, unchecked};

const SCATTER: u32 = line!() + 4;
#[kernel]
fn scatter(places: &[u32], out: &mut [u32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    out[places[i] as usize] = 1;
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

const WAIT: u32 = line!() + 4;
#[kernel]
fn hand_over(flag: &mut u32) {
    if threadIdx.x == 0 {
        while atomic_load(flag) == 0 {}
    } else {
        atomic_store(flag, 1);
    }
}

const N: usize = 1 << 12;

fn places(gpu: &Device) -> Buffer<u32> {
    gpu.upload(&Vec::from_iter((0..N as u32).map(|i| i * 77 % N as u32))).unwrap()
}

fn native_engines() -> impl Iterator<Item = Engine> {
    simulated_engines().into_iter().skip(1)
}

#[track_caller]
fn assert_names(lines: &[Place], line: u32, reason: &str) {
    let [only] = lines else { panic!("one line should be slow: {lines:?}") };
    assert_eq!((only.file(), only.line()), (file!(), line));
    assert!(only.label().contains(reason), "{only:?}");
}

#[test]
fn a_report_names_the_line_whose_threads_are_served_one_by_one() {
    for gpu in native_engines().map(unchecked) {
        let mut out = gpu.zeros(N).unwrap();
        let report = gpu.launch(N / 256, 256, scatter(&places(&gpu), &mut out)).unwrap();
        assert_names(&report.slow_lines(), SCATTER, "each is written by itself");
        assert!(gpu.launch(N / 256, 256, fill(&mut out)).unwrap().slow_lines().is_empty());
    }
}

#[test]
fn a_report_names_the_line_that_needs_the_interpreter() {
    for gpu in native_engines().map(|engine| unchecked(engine).needing_interpreter()) {
        let report = gpu.launch(1, 64, hand_over(&mut gpu.zeros(1).unwrap())).unwrap();
        assert_names(&report.slow_lines(), WAIT, "runs on the interpreter");
    }
}

#[test]
fn a_stream_has_the_report_of_each_kernels_latest_launch() {
    for gpu in native_engines().map(unchecked) {
        let (stream, places, mut out) =
            (gpu.stream().unwrap(), places(&gpu), gpu.zeros(N).unwrap());
        stream.launch(1, 256, scatter(&places, &mut out)).unwrap();
        stream.launch(N / 256, 256, fill(&mut out)).unwrap();
        stream.launch(N / 256, 256, scatter(&places, &mut out)).unwrap();
        let reports = stream.reports().unwrap();
        assert_eq!(Vec::from_iter(reports.iter().map(|it| it.kernel())), ["scatter", "fill"]);
        assert!(reports[0].to_string().contains("ran (16, 1, 1) blocks"), "{}", reports[0]);
        assert_eq!(reports[0].engine(), gpu.engine());
        assert_names(&reports[0].slow_lines(), SCATTER, "each is written by itself");
    }
}

#[test]
fn one_setting_prints_them_once() {
    let Some(engine) = native_engines().next() else { return };
    let child = || {
        let gpu = simulator().checks(false).engine(engine).build().unwrap();
        let (places, mut out) = (places(&gpu), gpu.zeros(N).unwrap());
        for _ in 0..3 {
            gpu.launch(N / 256, 256, scatter(&places, &mut out)).unwrap();
        }
        gpu.stream().unwrap().launch(1, 64, hand_over(&mut gpu.zeros(1).unwrap())).unwrap();
    };
    let Some(output) = in_own_process(&[("GPU_EXPLAIN", "1")], child) else { return };
    let said = String::from_utf8_lossy(&output.stderr);
    for (kernel, line) in [("scatter", SCATTER), ("hand_over", WAIT)] {
        let note = format!("note: kernel `{kernel}`, {}:{line}:", file!());
        assert_eq!(said.matches(&note).count(), 1, "{said}");
    }
}
