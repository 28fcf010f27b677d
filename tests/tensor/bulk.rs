//! `memcpy_bulk` and its barrier.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Report};

use crate::support::{Gpu, assert_error, checked, each_engine, each_simulated, simulator};

const TILE: usize = 256;

/// The first warp fills two stages in turn, and the other two add them up. Only the barriers of
/// each stage order them.
#[kernel]
fn column_sums(input: &[u32], waits_for_room: bool, sums: &mut [u32]) {
    #[shared]
    let mut stages: [[u32; TILE]; 2];
    #[shared]
    let mut full: [AsyncBarrier; 2];
    #[shared]
    let mut empty: [AsyncBarrier; 2];
    let t = threadIdx.x;
    if t < 2 {
        full[t].init(1);
        empty[t].init(64);
    }
    syncthreads();
    let mut sum = 0;
    for (round, tile) in input.chunks_exact(TILE).enumerate() {
        let (stage, phase) = (round % 2, round / 2);
        if t == 0 {
            if phase > 0 && waits_for_room {
                empty[stage].wait(phase - 1);
            }
            memcpy_bulk(&mut stages[stage], tile, &mut full[stage]);
            full[stage].arrive();
        } else if t >= 32 {
            full[stage].wait(phase);
            sum += stages[stage].iter().skip(t - 32).step_by(64).sum::<u32>();
            empty[stage].arrive();
        }
    }
    if t >= 32 {
        sums[blockIdx.x * 64 + t - 32] = sum;
    }
}

fn sums_of(gpu: &Device, input: &[u32], waits_for_room: bool) -> Result<(Vec<u32>, Report), Error> {
    let (input, mut sums) = (gpu.upload(input)?, gpu.uninit(3 * 64)?);
    let report = gpu.launch(3, 96, column_sums(&input, waits_for_room, &mut sums))?;
    Ok((sums.to_vec()?, report))
}

#[test]
fn a_producer_and_its_consumers_hand_stages_back_and_forth() {
    let input = Vec::from_iter(0..7 * TILE as u32);
    let expected =
        Vec::from_iter((0..3 * 64).map(|t| input.iter().skip(t % 64).step_by(64).sum::<u32>()));
    each_engine(|gpu| assert_eq!(sums_of(gpu, &input, true).unwrap().0, expected));
    for seed in 0..8 {
        let gpu = simulator().checks(true).seed(seed).build().unwrap();
        assert_eq!(sums_of(&gpu, &input, true).unwrap().0, expected);
    }
}

#[test]
fn a_producer_that_does_not_wait_for_room_is_reported() {
    let error = sums_of(&checked(), &[0; 4 * TILE], false).unwrap_err();
    assert!(
        error.findings().iter().any(|finding| finding.kind() == ErrorKind::DataRace),
        "{error}"
    );
}

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
enum Wait {
    All,
    OneThenBarrier,
    OnlyOne,
    OnlyBarrier,
    ArrivesFirst,
    NeverArrives,
    FuturePhase,
}

#[kernel]
fn one_copy(input: &[u32], start: usize, len: usize, wait: Wait, out: &mut [u32]) {
    #[shared]
    let mut tile: [u32; 64];
    #[shared]
    let mut barrier: AsyncBarrier;
    let t = threadIdx.x;
    if t == 0 {
        barrier.init(1);
    }
    syncthreads();
    if t == 0 {
        if wait == Wait::ArrivesFirst {
            barrier.arrive();
        }
        memcpy_bulk(&mut tile[..len], &input[start..][..len], &mut barrier);
        if !matches!(wait, Wait::ArrivesFirst | Wait::NeverArrives) {
            barrier.arrive();
        }
    }
    if matches!(wait, Wait::OnlyOne | Wait::ArrivesFirst) {
        syncthreads();
    }
    match wait {
        Wait::OnlyBarrier => {}
        Wait::OneThenBarrier | Wait::OnlyOne if t != 1 => {}
        _ => barrier.wait(if wait == Wait::FuturePhase { 2 } else { 0 }),
    }
    if matches!(wait, Wait::OneThenBarrier | Wait::OnlyBarrier) {
        syncthreads();
    }
    if t < len {
        out[t] = tile[t];
    }
}

fn copied(gpu: &Gpu, start: usize, len: usize, wait: Wait) -> Result<Vec<u32>, Error> {
    let (input, mut out) = (gpu.upload(&Vec::from_iter(0..100))?, gpu.zeros(len)?);
    gpu.needing_interpreter().launch(1, 64, one_copy(&input, start, len, wait, &mut out))?;
    out.to_vec()
}

#[test]
fn a_copy_has_ended_for_those_who_wait_and_for_those_who_meet_them() {
    each_engine(|gpu| {
        assert_eq!(copied(gpu, 8, 64, Wait::All).unwrap(), Vec::from_iter(8..72));
        assert_eq!(copied(gpu, 4, 12, Wait::OneThenBarrier).unwrap(), Vec::from_iter(4..16));
        assert_eq!(copied(gpu, 3, 0, Wait::All).unwrap(), []);
    });
}

#[test]
fn reading_before_the_wait_is_a_finding() {
    for wait in [Wait::OnlyOne, Wait::OnlyBarrier, Wait::ArrivesFirst] {
        let parts = ["during an asynchronous copy", "memcpy_bulk", "`wait` on the copy's barrier"];
        assert_error(copied(&checked(), 0, 64, wait), ErrorKind::DataRace, &parts);
    }
}

#[test]
fn a_misaligned_copy_is_an_error_for_which_nobody_waits() {
    each_engine(|gpu| {
        assert_error(
            copied(gpu, 1, 64, Wait::All),
            ErrorKind::Misaligned,
            &["start at a multiple of 16"],
        );
        assert_error(copied(gpu, 0, 6, Wait::All), ErrorKind::Misaligned, &["not 24"]);
    });
}

#[test]
fn a_wait_that_cannot_end_or_that_a_card_would_mistake_is_reported() {
    each_simulated(|gpu| {
        assert_error(
            copied(gpu, 0, 64, Wait::NeverArrives),
            ErrorKind::Deadlock,
            &["barrier.wait"],
        );
        assert_error(
            copied(gpu, 0, 64, Wait::FuturePhase),
            ErrorKind::Panic,
            &["waits for phase 2"],
        );
    });
}

#[test]
fn bulk_copies_need_hopper_and_count_their_bytes() {
    let launch =
        |name| sums_of(&simulator().name(name).profile(true).build()?, &[0; 2 * TILE], true);
    assert_error(launch("rtx4090"), ErrorKind::Unsupported, &["needs compute capability 9.0"]);
    let (_, report) = launch("h100").unwrap();
    let loads = report.profile().unwrap().global_loads;
    assert_eq!((loads.requests, loads.sectors), (3 * 4, 3 * 64));
}

#[test]
fn a_wait_of_the_whole_block_needs_no_interpreter_even_if_it_cannot_end() {
    #[kernel]
    fn together(arrivals: usize, out: &mut [u32]) {
        #[shared]
        let mut barrier: AsyncBarrier;
        if threadIdx.x == 0 {
            barrier.init(arrivals);
        }
        syncthreads();
        barrier.arrive();
        barrier.wait(0);
        out[threadIdx.x] = 1;
    }

    each_simulated(|gpu| {
        let mut out = gpu.zeros(64).unwrap();
        gpu.launch(1, 64, together(64, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1; 64]);
        let stuck = gpu.launch(1, 64, together(65, &mut out));
        assert_error(stuck, ErrorKind::Deadlock, &["barrier.wait"]);
    });
}
