//! Stops at faults and findings.

use std::time::Duration;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, ErrorKind};

use crate::gpu;
use crate::terminal::Terminal;

/// The launch fails as it would without the debugger.
fn fails(kind: ErrorKind, grid: usize, block: usize, call: fn(&mut Buffer<u32>) -> Call<'_>) {
    let gpu = gpu();
    let error = gpu.launch(grid, block, call(&mut gpu.zeros(grid * block).unwrap())).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
}

#[test]
fn a_race_stops_at_its_second_access_and_either_can_be_visited() {
    #[kernel]
    fn mirror(data: &mut [u32]) {
        #[shared]
        let mut tile: [u32; 128];
        let t = threadIdx.x;
        for row in 0..2 {
            tile[row * 64 + t] = 1; // write
        }
        syncthreads();
        for row in 0..2 {
            data[t] += tile[row * 64 + 63 - t]; // read
        }
        tile[t] = 2; // overwrite
    }
    let program = || fails(ErrorKind::DataRace, 1, 64, mirror);
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.expect("access", &["error: there has been no fault or finding"]);
    terminal.expect("continue", &["data race on shared `tile[", "`access` goes to the other"]);
    let mut elements = Vec::new();
    for _ in 0..4 {
        let is_read = terminal.say("access").contains(&at!("read"));
        if is_read {
            terminal.shows("row", "usize = 0");
        }
        let element = terminal.say(if is_read { "print 63 - t" } else { "print t" });
        elements.push((is_read, element.rsplit(' ').next().unwrap().to_owned()));
    }
    assert!(elements[0].0 != elements[1].0 && elements[..2] == elements[2..], "{elements:?}");
    assert_eq!(elements[0].1, elements[1].1);
    terminal.expect("info findings", &["1: data race"]);
    terminal.passes();
}

#[test]
fn a_race_between_blocks_leads_to_both_blocks() {
    #[kernel]
    fn collide(data: &mut [u32]) {
        if threadIdx.x == 3 && blockIdx.x % 290 == 5 {
            data[7] = blockIdx.x as u32;
        }
    }
    let program = || fails(ErrorKind::DataRace, 300, 32, collide);
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.expect(
        "continue",
        &["data race on global `data[7]`", "block (295, 0, 0), thread (3, 0, 0), in"],
    );
    terminal.shows("data[7]", "u32 = 295");
    terminal.expect("access", &["block (5, 0, 0), thread (3, 0, 0), in"]);
    terminal.shows("data[7]", "u32 = 5");
    terminal.expect("continue", &["data race", "block (295, 0, 0), thread (3, 0, 0), in"]);
    terminal.passes();
}

#[test]
fn a_finding_and_then_a_fault_stop_in_the_iteration_that_has_them() {
    #[device]
    fn fetch(data: &[u32], at: usize) -> u32 {
        data[at] // fetch
    }
    #[kernel]
    fn faulty(data: &mut [u32]) {
        let (mut small, last) = (if blockIdx.x == 150 { 250_u8 } else { 0 }, blockIdx.x == 199);
        for k in 0..9_u8 {
            small += 1; // overflow
            if last && threadIdx.x == 33 {
                fetch(data, data.len() - 7 + k as usize);
            }
        }
        data[blockIdx.x * 40 + threadIdx.x] = small.into();
    }
    let program = || fails(ErrorKind::OutOfBounds, 200, 40, faulty);
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.expect(
        "continue",
        &["overflow", "block (150, 0, 0), thread (0, 0, 0), in `faulty`", &at!("overflow")],
    );
    terminal.expect("info locals", &["small: u8 = 255", "k: u8 = 5"]);
    let fault =
        ["index out of bounds", "block (199, 0, 0), thread (33, 0, 0), in `fetch`", &at!("fetch")];
    terminal.expect("continue", &fault);
    terminal.shows("at", "usize = 8000");
    terminal.say("reverse-next");
    terminal.shows("k", "u8 = 7");
    terminal.expect("next", &fault);
    terminal.expect("finding 1", &[&at!("overflow")]);
    terminal.passes();
}

#[test]
fn a_divergent_barrier_and_a_deadlock_show_where_threads_wait() {
    #[kernel(runtime_barriers)]
    fn divergent(_data: &mut [u32]) {
        if threadIdx.x < 40 {
            syncthreads();
        }
    }
    #[kernel]
    fn waiting(data: &mut [u32]) {
        while atomic_load(&data[0]) == 0 {} // spin
    }
    let program = || {
        fails(ErrorKind::BarrierDivergence, 1, 64, divergent);
        fails(ErrorKind::Deadlock, 2, 32, waiting);
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.expect("continue", &["barrier"]);
    terminal.expect(
        "info threads",
        &["threads 0-39", "waiting at the barrier", "threads 40-63", "finished"],
    );
    terminal.expect("continue", &["deadlock", "in `waiting` at", &at!("spin")]);
    terminal.passes();
}

#[test]
fn time_spent_stopped_counts_against_no_timeout() {
    #[kernel]
    fn long(data: &mut [u32]) {
        for round in 0..3000 {
            data[0] += round & 1;
        }
    }
    let program = || {
        let gpu = gpu();
        gpu.launch(2, 1, long(&mut gpu.zeros(1).unwrap())).unwrap();
    };
    let variables = [("GPU_TIMEOUT", "2s"), ("GPU_CHECK", "0")];
    let Some(mut terminal) = Terminal::of_test(&variables, program) else { return };
    std::thread::sleep(Duration::from_millis(2100));
    terminal.expect("finish", &["Kernel `long` has ended."]);
    terminal.passes();
}

#[test]
fn the_seed_of_a_report_leads_the_debugger_to_that_finding() {
    #[kernel]
    fn ticket(data: &mut [u32]) {
        let drawn = atomic_add(&mut data[0], 1);
        let is_in_order = drawn as usize == blockIdx.x;
        assert!(is_in_order); // order
    }
    let launch = |builder: gpu_runtime::DeviceBuilder| {
        let gpu = builder.checks(true).build().unwrap();
        gpu.launch(4, 1, ticket(&mut gpu.zeros(1).unwrap())).unwrap_err()
    };
    let error = launch(crate::support::simulator().debug(false));
    let finding = &error.findings()[0];
    let seed = finding.seed().map(|seed| seed.to_string()).unwrap_or_default();
    let program = || _ = launch(Device::builder());
    let Some(mut terminal) = Terminal::of_test(&[("GPU_SEED", &seed)], program) else { return };
    terminal.expect("continue", &[finding.title(), "in `ticket` at", &at!("order")]);
    let drawn = terminal.say("print drawn");
    terminal.expect("reverse-next 2", &["let is_in_order"]);
    assert_eq!(terminal.say("print drawn"), drawn);
    terminal.shows("drawn as usize == blockIdx.x", "bool = false");
    terminal.passes();
}
