//! A refusal gives the resource, the request, the limit and what would fit.

use gpu_runtime::ErrorKind::{InvalidConfiguration, OutOfResources};
use gpu_runtime::Limiter;
use gpu_runtime::prelude::*;

use crate::support::{assert_error, each_engine};

#[kernel]
fn count(threads: &mut u32) {
    atomic_add(threads, 1);
}

/// Keeps `N` values alive across a barrier.
#[device]
fn hold<const N: usize>(data: &mut [f32]) {
    let mut held = [0.0; N];
    #[unroll]
    for k in 0..N {
        held[k] = data[threadIdx.x * N + k];
    }
    syncthreads();
    #[unroll]
    for k in 0..N {
        data[threadIdx.x * N + k] = held[N - 1 - k];
    }
}

#[kernel]
fn hungry(data: &mut [f32]) {
    hold::<100>(data);
}

#[kernel(max_threads = 1024)]
fn bounded(data: &mut [f32]) {
    hold::<100>(data);
}

#[kernel(max_threads = 256, min_blocks = 6)]
fn six_blocks(data: &mut [f32]) {
    hold::<100>(data);
}

fn h100() -> Device {
    Device::open("h100").unwrap()
}

#[test]
fn bad_dimensions_are_refused_before_anything_runs() {
    each_engine(|gpu| {
        let mut threads = gpu.zeros(1).unwrap();
        let cases = [
            ((0, 1, 1), (1, 1, 1), &["grid is empty", "0 blocks in x"][..]),
            ((1, 1, 1), (8, 0, 1), &["block is empty", "0 threads in y"]),
            ((1, 65536, 1), (1, 1, 1), &["65536 blocks in y", "1 to 65535"]),
            ((1, 1, 1), (1, 1, 65), &["65 threads in z", "1 to 64"]),
            ((1, 1, 1), (32, 33, 1), &["1056 threads", "1024 threads per block"]),
            ((usize::MAX, 1, 1), (1, 1, 1), &["grid is too large"]),
            ((1, 1, 1), (usize::MAX, usize::MAX, 2), &["too many threads"]),
        ];
        for (grid, block, parts) in cases {
            assert_error(gpu.launch(grid, block, count(&mut threads)), InvalidConfiguration, parts);
        }
        gpu.launch((2, 3, 2), (5, 3, 7), count(&mut threads)).unwrap();
        assert_eq!(threads.to_vec().unwrap(), [12 * 105]);
    });
}

#[test]
fn each_card_has_its_own_limits() {
    let verdict = |name, grid: (usize, usize, usize), block: usize| {
        #[kernel]
        fn nothing() {}
        Device::open(name).unwrap().validate(grid, block, &nothing()).is_ok()
    };
    assert!(verdict("8800gtx", (1, 1, 1), 512) && !verdict("8800gtx", (1, 1, 1), 513));
    assert!(verdict("gtx480", (1, 1, 2), 1024) && !verdict("8800gtx", (1, 1, 2), 1));
    assert!(verdict("gtx680", (65536, 1, 1), 1) && !verdict("gtx480", (65536, 1, 1), 1));
}

#[test]
fn shared_memory_past_48_kib_needs_the_opt_in() {
    #[kernel]
    fn last_byte(out: &mut usize) {
        #[shared]
        let mut fixed: [u32; 4];
        #[shared]
        let mut bytes: [u8];
        fixed[threadIdx.x] = 1;
        bytes[bytes.len() - 1] = 7;
        *out = bytes.len() + bytes[bytes.len() - 1] as usize + fixed[0] as usize;
    }
    each_engine(|gpu| {
        let mut out = gpu.zeros(1).unwrap();
        let most = gpu.properties().shared_per_block_opt_in - 16;
        let refused = gpu.launch(1, 1, last_byte(&mut out).shared_bytes(50_000));
        let parts = ["50016 bytes", "49152", "at most 49136", "add `.large_shared()`"];
        assert_error(refused, OutOfResources, &parts);
        for bytes in [most + 1, usize::MAX] {
            let refused = gpu.launch(1, 1, last_byte(&mut out).shared_bytes(bytes).large_shared());
            assert_error(refused, OutOfResources, &[&format!("at most {most}")]);
        }
        gpu.launch(1, 1, last_byte(&mut out).shared_bytes(most).large_shared()).unwrap();
        assert_eq!(out.to_vec().unwrap(), [most + 8]);
    });
}

#[test]
fn too_many_stated_registers_name_the_largest_block_that_fits() {
    #[kernel(registers = 162)]
    fn stated() {}
    let parts = ["512 threads with 162 registers", "86016", "65536", "fits has 384", "at 128"];
    let error = assert_error(h100().validate(1, 512, &stated()), OutOfResources, &parts);
    assert!(!error.to_string().contains("estimate"));
    assert_eq!(h100().suggest_block_size(&stated()), Ok(384));
}

#[test]
fn a_refusal_that_rests_on_the_estimate_says_so_and_its_advice_works() {
    each_engine(|gpu| {
        let values: Vec<f32> = (0..102_400).map(|i| i as f32).collect();
        let mut data = gpu.upload(&values).unwrap();
        if gpu.is_simulated() {
            let refused = gpu.launch(1, 1024, hungry(&mut data));
            assert_error(refused, OutOfResources, &["is an estimate", "max_threads = 1024"]);
        }

        let report = gpu.launch(1, 1024, bounded(&mut data)).unwrap();
        assert!(report.resources().registers <= 64);
        assert_eq!(data.to_vec().unwrap()[102_300], 102_399.0);
    });
}

#[test]
fn a_stated_count_decides_on_the_simulator_and_the_compilers_on_a_card() {
    #[kernel(registers = 200)]
    fn modest(out: &mut [u32]) {
        out[threadIdx.x] = 1;
    }
    each_engine(|gpu| {
        let mut out = gpu.zeros(1024).unwrap();
        let (card, call) = (gpu.properties(), modest(&mut out).cooperative());
        let registers = if gpu.is_simulated() {
            200
        } else {
            let capability = card.capability;
            call.compiled_registers(&format!("sm_{}{}", capability.major, capability.minor))
                .unwrap()
        };
        assert_eq!(gpu.resources(&call).unwrap().registers, registers);
        assert_eq!(gpu.occupancy(256, &call), Ok(card.occupancy(256, registers, 0)));
        assert_eq!(gpu.validate(1, 1024, &call).is_ok(), !gpu.is_simulated());
        assert_eq!(gpu.suggest_block_size(&call).unwrap() > 256, !gpu.is_simulated());
        let blocks = card.occupancy(256, registers, 0).blocks_per_sm * card.multiprocessors;
        assert_eq!(gpu.resident_blocks(256, &call), Ok(blocks));
        assert_eq!(gpu.validate(blocks, 256, &call), Ok(()));
        assert_error(gpu.validate(blocks + 1, 256, &call), OutOfResources, &["cooperative"]);
    });
}

#[test]
fn no_estimate_refuses_a_launch_on_a_card() {
    each_engine(|gpu| {
        let mut data = gpu.upload(&Vec::from_iter((0..102_400).map(|i| i as f32))).unwrap();
        let is_estimated = gpu.resources(&hungry(&mut data)).unwrap().registers_are_estimated;
        assert_eq!(is_estimated, gpu.is_simulated());
        let launched = gpu.launch(1, 1024, hungry(&mut data));
        assert_eq!(launched.is_err(), is_estimated);
        if let Ok(report) = launched {
            assert!(report.resources().registers <= 64);
            assert_eq!(data.to_vec().unwrap()[102_300], 102_399.0);
        }
    });
}

#[test]
fn launch_bounds_limit_the_block_and_cap_the_registers() {
    let gpu = h100();
    let mut data = gpu.zeros(0).unwrap();
    assert!((100..=130).contains(&gpu.resources(&hungry(&mut data)).unwrap().registers));
    let call = six_blocks(&mut data);
    assert_eq!(gpu.resources(&call).unwrap().registers, 40);
    let occupancy = gpu.occupancy(256, &call).unwrap();
    assert_eq!((occupancy.blocks_per_sm, occupancy.limited_by), (6, Limiter::Registers));
    assert_eq!(gpu.suggest_block_size(&call), Ok(256));
    let parts = ["257 threads", "`max_threads = 256`"];
    assert_error(gpu.validate(1, 257, &call), InvalidConfiguration, &parts);
}

#[test]
fn an_old_card_spills_what_its_threads_cannot_hold() {
    let gpu = Device::open("gtx480").unwrap();
    assert_eq!(gpu.resources(&hungry(&mut gpu.zeros(0).unwrap())).unwrap().registers, 63);
}

#[test]
fn parameters_are_limited_by_the_card() {
    #[kernel]
    fn large(table: [u64; 40], out: &mut u64) {
        *out = table[39];
    }
    let verdict = |name| {
        let gpu = Device::open(name).unwrap();
        gpu.validate(1, 1, &large([0; 40], &mut gpu.zeros(1).unwrap()))
    };
    assert_error(verdict("8800gtx"), OutOfResources, &["parameters", "336 bytes", "248 bytes"]);
    assert_eq!(verdict("gtx480"), Ok(()));
}
