//! Lanes that reach a part of a loop in different iterations each keep their own count there.

use gpu_runtime::prelude::*;

use crate::support::each_engine;

#[device]
fn mix(state: u32, value: u32) -> u32 {
    (state.rotate_left(5) ^ value).wrapping_mul(0x9E37_79B9).wrapping_add(1)
}

#[device]
fn from_both_ends(input: &[u32]) -> u32 {
    let (mut outer, mut inner) = (0, 0);
    let firsts = input.iter().cloned().flat_map(|v| {
        outer = mix(outer, v);
        (0..v % 3).map(move |w| v ^ w)
    });
    let mut items = firsts.fuse().fuse().flat_map(|v| {
        inner = mix(inner, v);
        (0..v % 3).map(move |w| v ^ w)
    });
    let mut sum = mix(0, items.next().unwrap_or(9));
    sum = mix(sum, items.next_back().unwrap_or(9));
    for v in items {
        sum = mix(sum, v);
    }
    mix(mix(sum, outer), inner)
}

#[device]
fn one_after_another(input: &[u32], own: usize, common: usize) -> u32 {
    let (mut first, mut second, mut sum) = (0, 0, 0);
    loop {
        let at = if first < own {
            first += 1;
            first
        } else if second < common {
            second += 1;
            second
        } else {
            return sum;
        };
        sum = mix(sum, input[at]);
    }
}

#[kernel]
fn counts(input: &[u32], common: usize, out: &mut [[u32; 2]]) {
    let own = mix(input[30], threadIdx.x as u32) as usize / 256 % 8;
    out[threadIdx.x] = [from_both_ends(&input[..own]), one_after_another(input, own, common)];
}

#[test]
fn a_counter_that_lanes_step_in_different_iterations_is_each_lanes_own() {
    let input: Vec<_> = (0..64_u32).map(|i| i.wrapping_mul(0x9E37_79B9) >> (i % 5 * 7)).collect();
    let expected = Vec::from_iter((0..64).map(|thread| {
        let own = mix(input[30], thread) as usize / 256 % 8;
        [from_both_ends(&input[..own]), one_after_another(&input, own, 5)]
    }));
    each_engine(|gpu| {
        let (input, mut out) = (gpu.upload(&input).unwrap(), gpu.zeros(64).unwrap());
        let call = counts(&input, 5, &mut out);
        assert!(call.cuda_source().contains("lane_id() < 32"), "{}", call.cuda_source());
        gpu.launch(1, 64, call).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    });
}
