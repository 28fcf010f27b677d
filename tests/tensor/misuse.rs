//! What is reported of a wrong use of tensor cores.

use gpu_runtime::prelude::*;
use gpu_runtime::tensor::*;
use gpu_runtime::{Error, Report};

use crate::products::sparse_product;
use crate::support::{Gpu, assert_error, checked, each_engine, each_simulated};

#[kernel]
fn square(data: &[f16], start: usize, stride: usize, step: usize, lanes: usize, out: &mut [f32]) {
    if threadIdx.x < lanes {
        let tile = &data[start + threadIdx.x * step..];
        let (a, b) = (MatrixA::<f16, 16, 16>::load(tile, stride), MatrixB::load(tile, stride));
        mma_sync(a, b, Accumulator::fill(0.0)).store(out, 16);
    }
}

fn launch(
    gpu: &Gpu,
    threads: usize,
    [start, stride, step, lanes]: [usize; 4],
) -> Result<Report, Error> {
    let (data, mut out) = (gpu.zeros(512)?, gpu.zeros(256)?);
    gpu.launch(1, threads, square(&data, start, stride, step, lanes, &mut out))
}

#[test]
fn a_tile_that_is_misaligned_or_out_of_bounds_is_an_error() {
    each_engine(|gpu| {
        let with = |start, stride| launch(gpu, 32, [start, stride, 0, 32]);
        assert_error(
            with(4, 16),
            ErrorKind::Misaligned,
            &["must start at a multiple of 16", "MatrixA"],
        );
        assert_error(with(0, 20), ErrorKind::Misaligned, &["stride", "not 40"]);
        assert_error(with(264, 16), ErrorKind::OutOfBounds, &["16 × 16", "length is 248"]);
        assert_error(with(0, usize::MAX / 15 + 7), ErrorKind::OutOfBounds, &["stride"]);
        with(256, 16).unwrap();
    });
}

#[test]
fn a_call_from_part_of_a_warp_is_reported() {
    each_simulated(|gpu| {
        let parts = ["part of a warp", "20 of 32 lanes", "lane 20", "MatrixA"];
        assert_error(launch(gpu, 32, [0, 16, 0, 20]), ErrorKind::InvalidWarpMask, &parts);
        assert_error(launch(gpu, 20, [0, 16, 0, 32]), ErrorKind::InvalidWarpMask, &parts);
        // The lanes of the second warp make no call.
        launch(gpu, 50, [0, 16, 0, 32]).unwrap();
    });
}

#[test]
fn lanes_that_give_different_tiles_are_reported() {
    each_simulated(|gpu| {
        assert_error(
            launch(gpu, 32, [0, 16, 8, 32]),
            ErrorKind::InvalidWarpMask,
            &["several tiles", "lane 1"],
        );
    });
}

#[kernel]
fn after_a_fault(data: &[f16], out: &mut [f32]) {
    #[shared]
    let mut tile: [f16; 256];
    for at in (threadIdx.x..256).step_by(32) {
        tile[at] = data[at];
    }
    syncthreads();
    let (a, b) = (MatrixA::<f16, 16, 16>::load(&tile, 16), MatrixB::load(&tile, 16));
    mma_sync(a, b, Accumulator::fill(0.0)).store(out, 16);
}

#[test]
fn a_fault_in_some_lanes_before_a_product_leaves_the_device_usable() {
    each_engine(|gpu| {
        let mut out = gpu.zeros(256).unwrap();
        let data = gpu.upload(&[f16::ONE; 256]).unwrap();
        let short = gpu.launch(1, 32, after_a_fault(&gpu.zeros(250).unwrap(), &mut out));
        assert_error(short, ErrorKind::OutOfBounds, &["index 250"]);
        gpu.launch(1, 32, after_a_fault(&data, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [16.0; 256]);
    });
}

#[test]
fn positions_that_do_not_rise_are_an_error() {
    each_engine(|gpu| {
        let (values, mut sums) = (gpu.zeros::<f16>(512).unwrap(), gpu.zeros(256).unwrap());
        for wrong in [0x4544, 0x1444] {
            let positions = gpu.upload(&[wrong; 32]).unwrap();
            let call = sparse_product::<f16, 16>(&values, &positions, &values, &mut sums);
            assert_error(gpu.launch(1, 32, call), ErrorKind::Panic, &["must rise"]);
        }
    });
}

/// Only 5 rows of `A` and 7 columns of `B` are written.
#[kernel]
fn ragged(used: (usize, usize), barrier: bool, out: &mut [f32]) {
    #[shared]
    let mut tiles: [[f16; 256]; 2];
    for at in (threadIdx.x..256).step_by(32) {
        if at / 16 < 5 {
            tiles[0][at] = f16::ONE;
        }
        if at % 16 < 7 {
            tiles[1][at] = f16::ONE;
        }
    }
    if barrier {
        syncthreads();
    }
    let (a, b) = (MatrixA::<f16, 16, 16>::load(&tiles[0], 16), MatrixB::load(&tiles[1], 16));
    mma_sync(a, b, Accumulator::fill(0.0)).for_each(|row, column, sum| {
        if row < used.0 && column < used.1 {
            out[row * 16 + column] = sum;
        }
    });
}

#[test]
fn the_checker_follows_undefined_values_through_a_product_and_sees_its_loads() {
    let gpu = checked();
    let mut out = gpu.zeros(256).unwrap();
    let mut launch = |used, barrier| gpu.launch(1, 32, ragged(used, barrier, &mut out));
    launch((5, 7), true).unwrap();
    assert_error(launch((6, 7), true), ErrorKind::UninitializedRead, &["tiles[0]["]);
    assert_error(launch((5, 8), true), ErrorKind::UninitializedRead, &["tiles[1]["]);
    assert_error(launch((5, 7), false), ErrorKind::DataRace, &["MatrixA"]);
}

/// The lower half of the warp multiplies in the first round, and the upper half in `late`.
#[kernel]
fn by_halves(late: usize, out: &mut [f32]) {
    let (a, b) = (MatrixA::<f16, 16, 16>::fill(f16::ONE), MatrixB::fill(f16::ONE));
    let mut sums = Accumulator::fill(0.0);
    for round in 0..=late {
        if round == lane_id() / 16 * late {
            sums = mma_sync(a, b, sums);
        }
    }
    sums.store(out, 16);
}

#[test]
fn lanes_that_make_a_call_in_different_iterations_are_reported() {
    each_simulated(|gpu| {
        let mut out = gpu.zeros(256).unwrap();
        gpu.launch(1, 32, by_halves(0, &mut out)).unwrap();
        let parts = ["part of a warp", "16 of 32 lanes", "mma_sync"];
        assert_error(gpu.launch(1, 32, by_halves(1, &mut out)), ErrorKind::InvalidWarpMask, &parts);
    });
}
