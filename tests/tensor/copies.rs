//! `memcpy_async`, with its commits and waits.

use gpu_runtime::prelude::*;

use crate::support::{assert_error, checked, each_engine, simulator};

const TILE: usize = 64;

/// Reverses each tile, while the next is on its way. `PENDING` is 1 if that is done right.
#[kernel]
fn reverse_tiles<T: DeviceCopy, const PENDING: usize>(input: &[T], output: &mut [T]) {
    #[shared]
    let mut stages: [[T; TILE]; 2];
    let (t, tiles) = (threadIdx.x, input.len() / TILE);
    memcpy_async(&mut stages[0][t], &input[t]);
    pipeline_commit();
    for tile in 0..tiles {
        if tile + 1 < tiles {
            memcpy_async(&mut stages[(tile + 1) % 2][t], &input[(tile + 1) * TILE + t]);
        }
        pipeline_commit();
        pipeline_wait_prior::<PENDING>();
        syncthreads();
        output[tile * TILE + t] = stages[tile % 2][TILE - 1 - t];
        syncthreads();
    }
}

fn check_reversed<T: DeviceCopy + PartialEq + std::fmt::Debug>(element: fn(u32) -> T) {
    let input = Vec::from_iter((0..5 * TILE as u32).map(element));
    let expected = Vec::from_iter(input.chunks(TILE).flat_map(|tile| tile.iter().rev().copied()));
    each_engine(|gpu| {
        let (input, mut output) = (gpu.upload(&input).unwrap(), gpu.uninit(input.len()).unwrap());
        gpu.launch(1, TILE, reverse_tiles::<T, 1>(&input, &mut output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected);
    });
}

#[test]
fn a_pipeline_copies_values_of_any_width() {
    check_reversed(|i| i);
    check_reversed(f64::from);
    check_reversed(|i| Uint4::new(i, i + 1, i + 2, i + 3));
    check_reversed(|i| ([i; 3], i % 2 == 0));
}

#[test]
fn a_wait_that_leaves_the_group_pending_is_a_finding() {
    let gpu = checked();
    let (input, mut output) = (gpu.zeros::<u32>(3 * TILE).unwrap(), gpu.zeros(3 * TILE).unwrap());
    let result = gpu.launch(1, TILE, reverse_tiles::<u32, 2>(&input, &mut output));
    let parts = ["`stages[0][63]` during an asynchronous copy", "before the wait", "memcpy_async"];
    assert_error(result, ErrorKind::DataRace, &parts);
}

const COMMIT: u8 = 1;
const WAIT: u8 = 2;
const BARRIER: u8 = 3;
const READ_OWN: u8 = 4;
const READ_OTHER: u8 = 5;
const WRITE_OWN: u8 = 6;
const WRITE_SOURCE: u8 = 7;
const READ_FIRST: u8 = 8;

#[kernel]
fn scripted(script: &[u8], data: &mut [u32], out: &mut [u32]) {
    #[shared]
    let mut tile: [u32; TILE];
    let t = threadIdx.x;
    memcpy_async(&mut tile[t], &data[t]);
    for &step in script {
        match step {
            COMMIT => pipeline_commit(),
            WAIT => pipeline_wait_prior::<0>(),
            BARRIER => syncthreads(),
            READ_OWN => out[t] = tile[t],
            READ_OTHER => out[t] = tile[TILE - 1 - t],
            READ_FIRST => out[t] = tile[0],
            WRITE_OWN => tile[t] = 1,
            _ => data[t] = 1,
        }
    }
}

#[test]
fn memory_is_free_only_after_a_commit_a_wait_and_for_other_threads_a_barrier() {
    let gpu = checked();
    let run = |script: &[u8]| {
        let (script, mut data, mut out) = (gpu.upload(script)?, gpu.zeros(TILE)?, gpu.zeros(TILE)?);
        gpu.launch(1, TILE, scripted(&script, &mut data, &mut out))
    };
    run(&[COMMIT, WAIT, READ_OWN, WRITE_OWN, WRITE_SOURCE]).unwrap();
    run(&[COMMIT, BARRIER, WAIT, BARRIER, READ_OTHER]).unwrap();
    for (script, part) in [
        (&[COMMIT, READ_OWN, WAIT][..], "may still be writing"),
        (&[WAIT, READ_OWN], "may still be writing"),
        (&[COMMIT, WRITE_OWN, WAIT], "written by"),
        (&[COMMIT, WRITE_SOURCE, WAIT], "may still be reading"),
        (&[COMMIT, BARRIER, READ_OTHER, BARRIER, WAIT], "may still be writing"),
        (&[COMMIT, WAIT, READ_OTHER], "the copy lasts"),
        (&[COMMIT, BARRIER, WAIT, READ_FIRST], "the copy lasts"),
    ] {
        assert_error(run(script), ErrorKind::DataRace, &[part]);
    }
}

#[test]
fn an_undefined_value_stays_undefined_through_a_copy() {
    let gpu = checked();
    let (mut data, mut out) = (gpu.uninit(TILE).unwrap(), gpu.zeros(TILE).unwrap());
    let mut run = |script| gpu.launch(1, TILE, scripted(&gpu.upload(script)?, &mut data, &mut out));
    run(&[COMMIT, WAIT]).unwrap();
    assert_error(
        run(&[COMMIT, WAIT, READ_OWN]),
        ErrorKind::UninitializedRead,
        &["global `data[0]`"],
    );
}

#[kernel]
fn either_way(backwards: bool, data: &mut [u32]) {
    #[shared]
    let mut cell: u32;
    let (to, from) = if backwards { (&mut data[0], &cell) } else { (&mut cell, &data[0]) };
    memcpy_async(to, from);
    pipeline_commit();
    pipeline_wait_prior::<0>();
    data[1] = cell;
}

#[test]
fn a_copy_in_another_direction_or_of_bytes_is_refused() {
    each_engine(|gpu| {
        let mut data = gpu.upload(&[7, 0]).unwrap();
        assert_error(
            gpu.launch(1, 1, either_way(true, &mut data)),
            ErrorKind::Panic,
            &["own shared memory"],
        );
        gpu.launch(1, 1, either_way(false, &mut data)).unwrap();
        assert_eq!(data.to_vec().unwrap(), [7, 7]);

        let (input, mut output) = (gpu.zeros::<u8>(TILE).unwrap(), gpu.zeros(TILE).unwrap());
        let bytes = gpu.launch(1, TILE, reverse_tiles::<u8, 1>(&input, &mut output));
        assert_error(bytes, ErrorKind::Unsupported, &["aligned to 4 bytes", "cast"]);
    });
}

#[test]
fn copies_need_ampere_and_count_as_loads_and_stores() {
    let launch = |name| {
        let gpu = simulator().name(name).profile(true).build()?;
        let (input, mut output) = (gpu.zeros::<Uint4>(TILE)?, gpu.zeros(TILE)?);
        gpu.launch(1, TILE, reverse_tiles::<Uint4, 1>(&input, &mut output))
    };
    assert_error(
        launch("t4"),
        ErrorKind::Unsupported,
        &["asynchronous copy needs compute capability 8.0"],
    );
    let report = launch("a100").unwrap();
    let profile = report.profile().unwrap();
    assert_eq!((profile.global_loads.requests, profile.global_loads.sectors), (2, 32));
    assert_eq!((profile.shared_stores.requests, profile.shared_stores.wavefronts), (2, 8));
}

/// Copies one value twice, and overwrites it when all but `PENDING` of the copies have ended.
#[kernel]
fn copy_twice<const PENDING: usize>(value: &mut u32) {
    #[shared]
    let mut cells: [u32; 2];
    for cell in &mut cells {
        memcpy_async(cell, value);
        pipeline_commit();
    }
    pipeline_wait_prior::<PENDING>();
    *value = 1;
    pipeline_wait_prior::<0>();
}

#[test]
fn a_source_is_in_use_until_the_last_copy_of_it_ends() {
    each_engine(|gpu| _ = gpu.launch(1, 1, copy_twice::<0>(&mut gpu.zeros(1).unwrap())).unwrap());
    let (gpu, part) = (checked(), ["may still be reading"]);
    let mut value = gpu.zeros(1).unwrap();
    assert_error(gpu.launch(1, 1, copy_twice::<1>(&mut value)), ErrorKind::DataRace, &part);
    let endless = gpu.launch(1, 1, copy_twice::<{ usize::MAX }>(&mut value));
    assert_error(endless, ErrorKind::DataRace, &part);
}
