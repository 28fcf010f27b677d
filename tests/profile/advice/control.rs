//! Branches, loops and slow arithmetic.

use gpu_runtime::primitives::block_reduce;

use super::*;
use crate::kernels::micro;
use crate::kernels::textbook::*;

#[test]
fn each_step_of_a_reduction_gets_the_advice_for_the_next() {
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(N).unwrap(), gpu.zeros(N / 256).unwrap());
    let divergent = of_all(&gpu, reduce_divergent(&input, &mut out));
    let strided = of_all(&gpu, reduce_strided(&input, &mut out));
    let sequential = of_all(&gpu, reduce_sequential(&input, &mut out));
    assert_helps("let whole warps go the same way", &divergent, &sequential);
    assert!(first_line(&divergent).contains("t % (2 * d)"), "{divergent}");
    // The card's code is unrolled, and so has no division.
    assert_lacks("dividing", &divergent);
    assert_helps("8-way bank conflict on `s`: let neighbouring lanes", &strided, &sequential);
    assert_lacks("divergence", &sequential);
    assert_lacks("divergence", &of_all(&gpu, reduce_shuffle(&input, &mut out)));
    assert_lacks("divergence", &of_all(&gpu, scan_shuffle(&input, &mut gpu.zeros(N).unwrap())));
}

#[test]
fn gaps_that_a_branch_leaves_in_sectors_are_blamed_on_the_branch() {
    #[kernel]
    fn in_arms(o: &mut [f32]) {
        let t = index();
        if t.is_multiple_of(2) {
            o[t] = o[t] * 2.0 + 1.0;
        } else {
            o[t] -= 3.0;
        }
    }
    #[kernel]
    fn outside(o: &mut [f32]) {
        let (t, old) = (index(), o[index()]);
        o[t] = if t.is_multiple_of(2) { old * 2.0 + 1.0 } else { old - 3.0 };
    }
    let gpu = h100();
    let mut values = gpu.zeros(N).unwrap();
    let before = estimate(&gpu, 1024, 1024, in_arms(&mut values));
    assert_helps("outside the `if`", &before, &estimate(&gpu, 1024, 1024, outside(&mut values)));
    for profile in [before, estimate(&gpu, 1024, 256, in_arms(&mut values))] {
        assert!(profile.advice[0].problem.starts_with("divergence"), "{profile}");
        assert_lacks("neighbouring elements", &profile);
    }
}

#[device]
fn churn(value: f32, rounds: u32) -> f32 {
    (0..rounds).fold(value, |value, _| value * value + 0.125)
}

#[test]
fn data_that_splits_warps_or_their_loops_is_sorted() {
    #[kernel]
    fn chosen(kinds: &[u32], out: &mut [f32]) {
        if kinds[index()] >= 16 {
            return;
        }
        out[index()] = churn(index() as f32, 200);
    }
    #[kernel]
    fn uneven(kinds: &[u32], out: &mut [f32]) {
        out[index()] = churn(index() as f32, 8 * kinds[index()]);
    }
    let (gpu, mut kinds) = (h100(), random(N, 64));
    let (mixed, mut out) = (gpu.upload(&kinds).unwrap(), gpu.zeros(N).unwrap());
    kinds.chunks_mut(256).for_each(<[u32]>::sort_unstable);
    let sorted = gpu.upload(&kinds).unwrap();
    let [before, after] = [&mixed, &sorted].map(|kinds| of_all(&gpu, chosen(kinds, &mut out)));
    assert_helps("sort or group the data", &before, &after);
    assert_lacks("iterations", &before);
    let [before, after] = [&mixed, &sorted].map(|kinds| of_all(&gpu, uneven(kinds, &mut out)));
    assert_helps("about as many iterations", &before, &after);
    assert!(before.advice[0].problem.contains("in the call on line"), "{before}");
}

#[test]
fn a_loop_whose_length_nobody_knows_takes_several_items() {
    #[kernel]
    fn wander(out: &mut [u32], items: u32) {
        let (mut state, mut left, mut work) = (index() as u32, items, 1.0);
        loop {
            state = state.wrapping_mul(0x9E37_79B9).wrapping_add(1);
            work = churn(work, 8);
            left -= u32::from(state >> 28 == 0);
            if left == 0 {
                break;
            }
        }
        out[index()] = work as u32;
    }
    let gpu = h100();
    let mut out = gpu.zeros(N).unwrap();
    let [one, many] =
        [1, 4].map(|items| estimate(&gpu, N / 128 / items, 128, wander(&mut out, items as u32)));
    assert_helps("let it start its next within this loop", &one, &many);
    assert_lacks("as many iterations", &one);
}

#[test]
fn the_lowest_threads_and_those_within_an_edge_are_not_told_to_regroup() {
    #[kernel]
    fn lowest(out: &mut [f32]) {
        if threadIdx.x < 8 {
            out[index()] = churn(index() as f32, 200);
        }
    }
    #[kernel]
    fn within(out: &mut [f32], width: usize) {
        if index() < width {
            out[(blockIdx.y * 8 + threadIdx.y) * width + index()] = churn(index() as f32, 200);
        }
    }
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(N).unwrap(), gpu.zeros(N).unwrap());
    assert_lacks("divergence", &estimate(&gpu, 4096, 64, lowest(&mut out)));
    assert_lacks("divergence", &estimate(&gpu, (1, 64), (32, 8), within(&mut out, 20)));
    let [halves, warps] =
        [4, 5].map(|bit| of_all(&gpu, micro::branch_loops(&input, &mut out, bit, 64)));
    assert_helps("for example the lowest threads", &halves, &warps);
}

#[test]
fn a_loop_of_one_thread_is_shared_among_the_block() {
    #[kernel]
    fn sum(input: &[f32], out: &mut [f32], is_shared: bool) {
        #[shared]
        let mut cells: [f32; 256];
        cells[threadIdx.x] = input[index()];
        syncthreads();
        let all = if is_shared { block_reduce(cells[threadIdx.x], |a, b| a + b) } else { 0.0 };
        if threadIdx.x == 0 {
            out[blockIdx.x] = if is_shared { all } else { cells.iter().sum() };
        }
    }
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(N).unwrap(), gpu.zeros(N / 256).unwrap());
    let [alone, shared] = [false, true].map(|it| of_all(&gpu, sum(&input, &mut out, it)));
    assert_helps("one thread of 256 runs this loop", &alone, &shared);
    assert_lacks("divergence", &alone);

    #[kernel]
    fn recur(input: &[f32], out: &mut [f32]) {
        #[shared]
        let mut cells: [f32; 256];
        cells[threadIdx.x] = input[index()];
        syncthreads();
        if threadIdx.x == 0 {
            out[blockIdx.x] = cells.iter().fold(0.0, |state, x| (state * 0.7 + x).max(0.0));
        }
    }
    assert_lacks("runs this loop", &of_all(&gpu, recur(&input, &mut out)));
}

#[test]
fn a_division_has_a_fix_only_by_a_common_divisor_or_a_power_of_two() {
    #[kernel]
    fn divide<const BY: u8>(values: &mut [u32], loaded: &u32, passed: u32) {
        let value = &mut values[index()];
        let own = *value | 1;
        *value = (0..1000).fold(own, |x, round| match BY {
            0 => !x % *loaded,
            1 => !x % passed,
            2 => !x % (1 << (round % 8)),
            3 => !x & ((1 << (round % 8)) - 1),
            _ => !x % (own + round),
        });
    }
    let gpu = h100();
    let (values, loaded) = (&mut gpu.zeros(256).unwrap(), &gpu.upload(&[1000]).unwrap());
    let run = |call: Call<'_>| estimate(&gpu, 1, 256, call);
    let common = run(divide::<0>(values, loaded, 0));
    assert_helps("pass it as a parameter", &common, &run(divide::<1>(values, loaded, 1000)));
    let power = run(divide::<2>(values, loaded, 0));
    assert_helps("use a mask or a shift", &power, &run(divide::<3>(values, loaded, 0)));
    assert_lacks("dividing", &run(divide::<4>(values, loaded, 0)));
}

#[test]
fn doubles_are_pointed_out_only_on_a_card_that_is_slow_at_them() {
    #[kernel]
    fn doubles(out: &mut [f32]) {
        out[index()] = (0..50).fold(index() as f64, |value, _| value * value + 0.125) as f32;
    }
    #[kernel]
    fn singles(out: &mut [f32]) {
        out[index()] = churn(index() as f32, 50);
    }
    let gpu = Device::builder().name("rtx3090").build().unwrap();
    let mut out = gpu.zeros(N).unwrap();
    assert_helps("use `f32`", &of_all(&gpu, doubles(&mut out)), &of_all(&gpu, singles(&mut out)));
    let gpu = h100();
    assert_lacks("f64", &of_all(&gpu, doubles(&mut gpu.zeros(N).unwrap())));
}
