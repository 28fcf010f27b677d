//! What graders and CI need: findings as data, a strict device, and a limit that is a count.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{self, Sum};
use gpu_runtime::{DeviceBuilder, Error};
use serde_json::json;

use crate::support::{assert_error, checked, in_own_process, simulated_engines, simulator};

#[device]
fn put(out: &mut [u32]) {
    out[threadIdx.x] = 1;
}

#[kernel]
fn hushed(#[allow_race] out: &mut [u32]) {
    put(out);
}

#[test]
fn findings_serialise_in_format_1() {
    #[kernel]
    fn wrong(out: &mut [u32]) {
        put(out);
    }
    let (gpu, line) = (checked(), line!());
    let error = gpu.launch(2, 1, wrong(&mut gpu.zeros(2).unwrap())).unwrap_err();
    let (finding, file) = (&error.findings()[0], file!());
    let place = |at: usize, block: usize| {
        json!({
            "file": file, "line": 12, "column": 5, "label": finding.places()[at].label(),
            "block": [block, 0, 0], "thread": [0, 0, 0],
            "calls": [{ "function": "put", "file": file, "line": line - 2, "column": 9 }],
        })
    };
    let expected = json!([{
        "formatVersion": 1, "severity": "error", "kind": "DataRace", "title": finding.title(),
        "element": "out[0]", "ranges": [], "count": 1, "launches": 1, "seed": null,
        "places": [place(0, 1), place(1, 0)], "steps": [],
        "help": Vec::from_iter(finding.helps()), "notes": Vec::from_iter(finding.notes()),
        "launchedAt": { "function": null, "file": file, "line": line + 1, "column": 21 },
        "text": error.to_string(),
    }]);
    let mut actual = serde_json::to_value(&error).unwrap();
    // With several workers, either block may have been first.
    if actual[0]["places"][0]["block"][0] == 0 {
        (actual[0]["places"][0]["block"][0], actual[0]["places"][1]["block"][0]) =
            (json!(1), json!(0));
    }
    assert_eq!(actual, expected);

    gpu.uninit::<u8>(5).unwrap().to_vec().unwrap();
    let warning = &serde_json::to_value(gpu.warnings()).unwrap()[0];
    assert_eq!((&warning["severity"], &warning["ranges"]), (&json!("warning"), &json!([[0, 5]])));
}

#[test]
fn a_strict_device_ignores_every_allowance() {
    #[kernel]
    fn statement(out: &mut [u32]) {
        #[allow_race]
        put(out);
    }
    #[kernel]
    fn variable(out: &mut [u32]) {
        #[shared]
        #[allow_race]
        let mut cell: usize;
        cell = threadIdx.x;
        out[blockIdx.x * 2 + threadIdx.x] = cell as u32;
    }
    for is_strict in [false, true, false] {
        let gpu = simulator().checks(true).strict(is_strict).build().unwrap();
        let mut out = gpu.zeros(4).unwrap();
        let [one, other] = [(); 2].map(|()| gpu.stream().unwrap());
        one.launch(1, 1, hushed(&mut out)).unwrap();
        other.launch(1, 1, hushed(&mut out)).unwrap();
        assert_eq!(gpu.synchronize().is_err(), is_strict);
        for result in [
            gpu.launch(2, 2, hushed(&mut out)),
            gpu.launch(2, 2, statement(&mut out)),
            gpu.launch(2, 2, variable(&mut out)),
        ] {
            if is_strict {
                assert_error(result, ErrorKind::DataRace, &["`#[allow_race]` has no effect"]);
            } else {
                result.unwrap();
            }
        }
    }
}

#[test]
fn strict_turns_the_checks_on_and_primitives_stay_clean() {
    for engine in simulated_engines() {
        let gpu = simulator().strict(true).engine(engine).build().unwrap();
        assert!(gpu.launch(1, 2, hushed(&mut gpu.zeros(2).unwrap())).unwrap().checked());
    }
    let gpu = simulator().strict(true).build().unwrap();
    let mut x = gpu.upload(&Vec::from_iter((0..5000_u32).rev())).unwrap();
    let mut sums = gpu.uninit(5000).unwrap();
    primitives::sort(&gpu, &mut x).unwrap();
    primitives::inclusive_scan(&gpu, &x, &mut sums, Sum).unwrap();
    assert_eq!(sums.to_vec().unwrap()[4999], primitives::reduce(&gpu, &x, Sum).unwrap());
    let contradiction = simulator().strict(true).checks(false).build();
    assert_error(contradiction, ErrorKind::InvalidConfiguration, &["strict"]);
}

#[kernel]
fn collatz(starts: &[u64], lengths: &mut [u32]) {
    let i = blockIdx.x * blockDim.x + threadIdx.x;
    let (mut n, mut length) = (starts[i], 0_u32);
    while n != 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        length = length.wrapping_add(1);
        lengths[i] = length;
    }
}

fn run_collatz(builder: DeviceBuilder, first: u64) -> Result<Report, Error> {
    let gpu = builder.build()?;
    let starts = gpu.upload(&Vec::from_iter(first..first + 400))?;
    gpu.launch(10, 40, collatz(&starts, &mut gpu.zeros(400)?))
}

#[test]
fn the_work_of_a_launch_is_the_least_limit_that_it_passes_with_any_settings() {
    assert_eq!(run_collatz(simulator(), 1).unwrap().work(), None);
    let work = run_collatz(simulator().work_limit(u64::MAX), 1).unwrap().work().unwrap();
    // The 400 sequences have over 20,000 members.
    assert!((100_000..1_000_000).contains(&work), "{work}");
    let engines = simulated_engines().into_iter().map(|engine| simulator().engine(engine));
    let others = [
        simulator().checks(true).workers(4),
        simulator().checks(false).workers(1),
        simulator().seed(5),
        simulator().profile(true),
        simulator().check_nans(true),
        simulator().name("t4").strict(true),
    ];
    for builder in engines.chain(others) {
        assert_eq!(run_collatz(builder.clone().work_limit(work), 1).unwrap().work(), Some(work));
        let limit = format!("{} steps", work - 1);
        assert_error(run_collatz(builder.work_limit(work - 1), 1), ErrorKind::WorkLimit, &[&limit]);
    }
}

#[test]
fn the_limit_ends_an_endless_loop_and_a_huge_grid() {
    let limited = simulator().work_limit(100_000);
    let parts = ["while n != 1", "thread (0, 0, 0) was in this loop"];
    assert_error(run_collatz(limited.clone(), 0), ErrorKind::WorkLimit, &parts);
    #[kernel]
    fn idle() {}
    let result = limited.build().unwrap().launch((1 << 30, 1000), 1024, idle());
    assert_error(result, ErrorKind::WorkLimit, &["`idle`"]);
}

#[test]
fn a_device_adds_up_the_work_of_streams_graphs_and_primitives() {
    let gpu = simulator().work_limit(1 << 40).build().unwrap();
    let (stream, mut out) = (gpu.stream().unwrap(), gpu.zeros(8).unwrap());
    let once = gpu.launch(1, 8, hushed(&mut out)).unwrap().work().unwrap();
    let mut graph = stream.capture(|| stream.launch(1, 8, hushed(&mut out))).unwrap();
    stream.replay(&mut graph).unwrap();
    stream.launch(1, 8, hushed(&mut out)).unwrap();
    assert_eq!(stream.reports().unwrap()[0].work(), Some(once));
    assert_eq!(gpu.work(), Some(3 * once));
    primitives::reduce(&gpu, &out, Sum).unwrap();
    assert!(gpu.work() > Some(3 * once));
}

#[test]
fn the_variables_reach_a_program_that_sets_nothing() {
    let variables = [("GPU_STRICT", "On"), ("GPU_WORK_LIMIT", "1e6"), ("GPU_CHECK_NANS", "1")];
    in_own_process(&variables, || {
        #[kernel]
        fn ratio(x: &mut f32) {
            *x /= *x;
        }
        let gpu = simulator().build().unwrap();
        let result = gpu.launch(2, 1, hushed(&mut gpu.zeros(1).unwrap()));
        assert_error(result, ErrorKind::DataRace, &[]);
        let result = gpu.launch(1, 1, ratio(&mut gpu.zeros(1).unwrap()));
        assert_error(result, ErrorKind::NotFinite, &[]);
        assert_error(run_collatz(simulator(), 0), ErrorKind::WorkLimit, &["1000000 steps"]);
    });
}

#[test]
fn a_real_gpu_refuses_these_settings_by_name() {
    let card = || Device::builder().name("cuda");
    for (builder, name) in [
        (card().strict(true), "GPU_STRICT"),
        (card().check_nans(true), "GPU_CHECK_NANS"),
        (card().work_limit(1), "GPU_WORK_LIMIT"),
    ] {
        assert_error(builder.build(), ErrorKind::Unsupported, &[name]);
    }
}
