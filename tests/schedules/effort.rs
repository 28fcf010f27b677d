//! Which launches are explored, and how much.

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Coverage, ErrorKind, Exploration};

use crate::locks::{philosophers, spin_lock};
use crate::support::{assert_error, simulator};
use crate::{CORRECT, Case, case};

fn coverage(case: Case, exploration: Exploration) -> Coverage {
    case.launch(simulator().explore(exploration)).unwrap().coverage().unwrap()
}

#[test]
fn a_kernel_that_atomics_do_not_steer_runs_once() {
    #[kernel]
    fn histogram(bins: &mut [u32], out: &mut [u32]) {
        #[shared]
        let mut own: [u32; 4];
        if threadIdx.x < 4 {
            own[threadIdx.x] = 0;
        }
        syncthreads();
        atomic_add(&mut own[threadIdx.x % 4], 1);
        syncthreads();
        if threadIdx.x < 4 && own[threadIdx.x] > 0 {
            out[blockIdx.x * 4 + threadIdx.x] =
                atomic_add(&mut bins[threadIdx.x], own[threadIdx.x]);
        }
    }
    #[kernel]
    fn through_memory(next: &mut [u32], out: &mut [u32]) {
        #[shared]
        let mut base: u32;
        if threadIdx.x == 0 {
            base = atomic_add(&mut next[0], 4);
        }
        syncthreads();
        out[base as usize + threadIdx.x] = 1;
    }
    let gpu = simulator().checks(true).build().unwrap();
    let [mut first, mut second] = [(); 2].map(|()| gpu.zeros(64).unwrap());
    let explores = |call: Call<'_>| gpu.launch(2, 4, call).unwrap().coverage().is_some();
    assert!(!explores(histogram(&mut first, &mut second)));
    assert!(explores(through_memory(&mut first, &mut second)));
}

#[test]
fn a_small_grid_can_be_covered_whole_and_a_large_one_says_that_it_was_not() {
    let small = case!(philosophers<<<2, 1>>>(CORRECT));
    assert!(!coverage(small, Exploration::Default).is_complete());
    let report = small.launch(simulator().explore(Exploration::All)).unwrap();
    assert!(report.coverage().unwrap().is_complete());
    assert!(report.to_string().ends_with("which covers all"), "{report}");

    let large = case!(spin_lock<<<40, 1>>>(CORRECT));
    let [usual, more] = [Exploration::Default, Exploration::Times(3)].map(|it| coverage(large, it));
    assert!(more.schedules() > 2 * usual.schedules() && !more.is_complete(), "{usual}; {more}");
}

#[test]
fn all_schedules_include_one_order_in_a_thousand() {
    /// Fails only if the tickets alternate in one of 924 ways.
    #[kernel]
    fn one_order(_flaw: u32, sync: &mut [u32], _data: &mut [u32]) {
        let mut drawn = 0;
        for _ in 0..6 {
            drawn |= 1 << atomic_add(&mut sync[0], 1);
        }
        assert_ne!(drawn, 0b1001_1101_0100_u32);
    }
    let result = case!(one_order<<<2, 1>>>(CORRECT)).launch(simulator().explore(Exploration::All));
    let seed = assert_error(result, ErrorKind::Panic, &[]).findings()[0].seed().unwrap();
    let replaying = simulator().seed(seed).explore(Exploration::Off);
    assert_error(case!(one_order<<<2, 1>>>(CORRECT)).launch(replaying), ErrorKind::Panic, &[]);
}

#[test]
fn a_kernel_that_is_clean_again_and_again_gets_less_each_time() {
    let gpu = simulator().checks(true).build().unwrap();
    let [mut sync, mut data] = [(); 2].map(|()| gpu.zeros(1).unwrap());
    let mut launch = || gpu.launch(20, 1, spin_lock(CORRECT, &mut sync, &mut data)).unwrap();
    let counts = Vec::from_iter((0..64).map(|_| launch().coverage().unwrap().schedules()));
    assert!(counts[0] == counts[15] && counts[63] < counts[15] && counts[63] > 2, "{counts:?}");
}

#[test]
fn exploring_zero_times_as_much_is_refused() {
    let result = simulator().explore(Exploration::Times(0)).build();
    assert_error(result, ErrorKind::InvalidConfiguration, &["Exploration::Off"]);
}
