//! NVRTC never finishes a long chain of remainders that it can see through.

use gpu_runtime::prelude::*;

use crate::ptx;
use crate::support::{checked, each_engine};

#[device]
fn powers(base: u32, modulus: u32) -> [u64; 6] {
    let (mut narrow, mut wide, mut by_hand, mut unrolled) = (base, base as u64, base, base);
    let (mut signed, mut small) = (base as i32 & 1023, base as u16);
    for _ in 0..64 {
        narrow = narrow.wrapping_mul(base) % modulus;
        wide = wide * base as u64 % 1_000_003;
        let product = by_hand.wrapping_mul(base);
        by_hand = product - product / 1_000_003 * 1_000_003;
        signed = signed * (base as i32 % 2048 - 1024) % 1009;
        small = small.wrapping_mul(base as u16) % 251;
    }
    #[unroll]
    for _ in 0..64 {
        unrolled = unrolled.wrapping_mul(base) % 1_000_003;
    }
    [narrow as u64, wide, by_hand as u64, unrolled as u64, signed as u64, small as u64]
}

#[kernel]
fn chains(bases: &mut [u32], modulus: u32, out: &mut [[u64; 6]]) {
    let base = bases[threadIdx.x];
    out[threadIdx.x] = powers(base, modulus);
    for _ in 0..64 {
        bases[threadIdx.x] = bases[threadIdx.x].wrapping_mul(base) % 1_000_003;
    }
}

#[test]
fn long_chains_of_remainders_are_cut_and_compile() {
    let bases = Vec::from_iter((1..=32_u32).map(|i| i.wrapping_mul(0x9E37_79B9) >> 1));
    let expected = Vec::from_iter(bases.iter().map(|&base| powers(base, 1_000_003)));
    each_engine(|gpu| {
        let (mut bases, mut out) = (gpu.upload(&bases).unwrap(), gpu.zeros(32).unwrap());
        let call = chains(&mut bases, 1_000_003, &mut out);
        let source = call.cuda_source();
        let entry = source.split("extern \"C\"").last().unwrap();
        // Six in loops, and the unrolled ones but for the first eight.
        assert_eq!(entry.matches("opaque(").count(), 6 + 56, "{source}");
        ptx(&call);
        gpu.launch(1, 32, call).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
        let in_memory = bases.to_vec().unwrap().into_iter().map(u64::from);
        assert!(in_memory.eq(expected.iter().map(|powers| powers[3])));
    });
}

#[test]
fn index_arithmetic_stays_visible_to_the_compiler() {
    #[kernel]
    fn indices(data: &mut [u32], n: usize) {
        let (mut stage, mut hash) = (0, threadIdx.x);
        for i in threadIdx.x..n {
            data[(i / n * 7 + i % 7) % 5 + stage] += 1;
            data[hash] += 1;
            stage = (stage + 1) % 3;
            hash = (hash * 5 + i) % 32;
        }
    }
    let source = indices(&mut checked().zeros(32).unwrap(), 9).cuda_source();
    assert!(source.contains("% 3") && !source.contains("opaque"), "{source}");
}
