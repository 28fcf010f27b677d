//! The verdicts of a real H100.

use gpu_runtime::Call;
use gpu_runtime::prelude::*;

use crate::support::{Row, rows};

#[kernel(registers = REGISTERS)]
fn with_registers<const REGISTERS: usize>(out: &mut [u8]) {
    out[0] = 1;
}

#[kernel(max_threads = THREADS)]
fn with_bounds<const THREADS: usize>(out: &mut [u8]) {
    out[0] = 1;
}

#[kernel]
fn with_shared<const BYTES: usize>(out: &mut [u8]) {
    #[shared]
    let mut bytes: [u8; BYTES];
    bytes[threadIdx.x] = 1;
    syncthreads();
    out[0] = bytes[0];
}

fn kernel_of<'a>(row: &Row, out: &'a mut Buffer<u8>) -> Call<'a> {
    match ["launch_bounds", "static_shared", "registers"].map(|column| row.number(column)) {
        [100, ..] => with_bounds::<100>(out),
        [256, ..] => with_bounds::<256>(out),
        [0, 100, _] => with_shared::<100>(out),
        [0, 16384, _] => with_shared::<16384>(out),
        [0, 49152, _] => with_shared::<49152>(out),
        [0, 0, 8] => with_registers::<8>(out),
        [0, 0, 64] => with_registers::<64>(out),
        [0, 0, 65] => with_registers::<65>(out),
        [0, 0, 72] => with_registers::<72>(out),
        [0, 0, 80] => with_registers::<80>(out),
        [0, 0, 96] => with_registers::<96>(out),
        [0, 0, 128] => with_registers::<128>(out),
        [0, 0, 129] => with_registers::<129>(out),
        [0, 0, 168] => with_registers::<168>(out),
        [0, 0, 169] => with_registers::<169>(out),
        [0, 0, 255] => with_registers::<255>(out),
        _ => panic!("no kernel for {row:?}"),
    }
}

#[test]
fn a_launch_is_accepted_exactly_when_the_real_h100_accepted_it() {
    let gpu = Device::open("h100").unwrap();
    let mut out = gpu.zeros(1).unwrap();
    let mut compared = 0;
    for row in rows("launch.csv") {
        let (dynamic, opt_in) = (row.number("dynamic_shared"), row.text("opt_in").parse().ok());
        // `large_shared` always asks for the card's limit, never for less.
        let refused_by_own_limit = opt_in.is_some_and(|limit: usize| limit < dynamic.min(232_448));
        if refused_by_own_limit {
            continue;
        }
        let call = kernel_of(&row, &mut out).shared_bytes(dynamic);
        let call = if opt_in.is_some() { call.large_shared() } else { call };
        let size = |what| ["x", "y", "z"].map(|axis| row.number(&format!("{what}_{axis}"))).into();
        let [grid, block, cluster]: [(usize, usize, usize); 3] =
            ["grid", "block", "cluster"].map(size);
        let call = if cluster.0 > 0 { call.cluster(cluster) } else { call };
        let call =
            if row.number("non_portable_cluster") == 1 { call.large_cluster() } else { call };
        let call = if row.number("cooperative") == 1 { call.cooperative() } else { call };

        let verdict = gpu.validate(grid, block, &call);
        assert_eq!(verdict.is_ok(), row.number("ran") == 1, "{row:?}\n{verdict:?}");
        if row.text("error").ends_with("LaunchOutOfResources")
            || row.text("error").ends_with("TooLarge")
        {
            assert_eq!(verdict.unwrap_err().kind(), ErrorKind::OutOfResources);
        }
        compared += 1;
    }
    assert_eq!(compared, 117);
}
