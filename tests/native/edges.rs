//! Indices that almost follow the lanes, and stores that almost fill a vector.

use gpu_runtime::prelude::*;

use crate::support::{each_engine, each_simulated, each_simulated_with, simulator};

#[test]
fn blocks_that_own_alternate_elements_keep_each_others_stores() {
    const LEN: usize = 64;
    const ROUNDS: u32 = 2000;

    #[kernel]
    fn count(words: &mut [u32], bytes: &mut [u8]) {
        let i = threadIdx.x;
        for _ in 0..ROUNDS {
            if i % gridDim.x == blockIdx.x {
                words[i] += 1;
                bytes[i] = bytes[i].wrapping_add(1);
            }
        }
    }

    each_simulated_with(&simulator().workers(2), |gpu| {
        let (mut words, mut bytes) = (gpu.zeros(LEN).unwrap(), gpu.zeros(LEN).unwrap());
        gpu.launch(2, LEN, count(&mut words, &mut bytes)).unwrap();
        assert_eq!(words.to_vec().unwrap(), [ROUNDS; LEN]);
        assert_eq!(bytes.to_vec().unwrap(), [ROUNDS as u8; LEN]);
    });
}

#[test]
fn an_index_that_wraps_or_is_clamped_inside_a_warp_reads_the_right_elements() {
    #[kernel]
    fn read(start: u8, n: usize, input: &[u32], out: &mut [[u32; 4]]) {
        let t = threadIdx.x;
        let wrapped = start.wrapping_add(t as u8) as usize;
        out[t] = [input[wrapped], input[t.min(n)], input[(t + 7) % n], input[t ^ n]];
    }

    each_simulated(|gpu| {
        let input = gpu.upload(&(0..256).collect::<Vec<u32>>()).unwrap();
        for (start, n) in [(0, 128), (250, 45), (200, 3), (224, 32)] {
            let mut out = gpu.zeros(100).unwrap();
            gpu.launch(1, 100, read(start, n as usize, &input, &mut out)).unwrap();
            let expected = |t: u32| [(u32::from(start) + t) % 256, t.min(n), (t + 7) % n, t ^ n];
            assert_eq!(out.to_vec().unwrap(), (0..100).map(expected).collect::<Vec<_>>());
        }
    });
}

#[test]
fn a_buffer_of_more_than_four_gibibytes_is_reached_at_any_index() {
    const STEP: usize = 1 << 27;

    #[kernel]
    fn mark(bytes: &mut [u8], out: &mut [u8]) {
        let t = threadIdx.x;
        bytes[(t * t % 41) * STEP] = 1;
        syncthreads();
        out[t] = bytes[(t * 3 % 41) * STEP];
    }

    // The host only provides the pages that are touched.
    for engine in crate::support::simulated_engines() {
        let gpu = crate::support::unchecked(engine);
        let (mut bytes, mut out) = (gpu.zeros(41 * STEP).unwrap(), gpu.zeros(20).unwrap());
        gpu.launch(1, 20, mark(&mut bytes, &mut out)).unwrap();
        let marked = |t: usize| u8::from((0..20).any(|other| other * other % 41 == t * 3 % 41));
        assert_eq!(out.to_vec().unwrap(), (0..20).map(marked).collect::<Vec<_>>());
    }
}

#[test]
fn deeply_nested_divergent_loops_compile() {
    macro_rules! nested {
        ($t:ident $sum:ident [$bit:literal $($rest:literal)*] $($body:tt)*) => {
            nested!($t $sum [$($rest)*] for _ in 0..1 + ($t >> $bit & 1) { $($body)* });
        };
        ($t:ident $sum:ident [] $($body:tt)*) => {
            #[kernel]
            fn count(out: &mut [u32]) {
                let ($t, mut $sum) = (threadIdx.x, 0);
                $($body)*
                out[$t] = $sum;
            }
        };
    }
    nested!(t sum [0 1 2 3 4 5 6 7 8 9 10 11 12 13] sum += 1;);

    each_simulated(|gpu| {
        let mut out = gpu.zeros(40).unwrap();
        gpu.launch(1, 40, count(&mut out)).unwrap();
        let expected: Vec<u32> = (0..40_u32).map(|t| 1 << t.count_ones()).collect();
        assert_eq!(out.to_vec().unwrap(), expected);
    });
}

#[test]
fn a_value_that_is_small_in_one_arm_keeps_its_high_word_in_the_other() {
    #[kernel]
    fn by_lane(x: &[u64], log: &mut [i64], out: &mut [i64]) {
        let (t, value) = (threadIdx.x, x[threadIdx.x]);
        out[t] = if value < 1000 {
            log[t] = value as i64;
            value as i64
        } else {
            log[32 + t] = value as i64;
            value as i64
        };
    }

    #[kernel]
    fn by_warp(x: &[u64], log: &mut [i64], out: &mut [i64]) {
        let (t, base) = (threadIdx.x, x[1]);
        out[t] = if base < 1000 {
            let sum = (base + t as u64) as i64;
            log[t] = sum;
            sum
        } else {
            let sum = (base + t as u64) as i64;
            log[32 + t] = sum;
            sum
        };
    }

    each_engine(|gpu| {
        let x = gpu.upload(&Vec::from_iter((0..32).map(|t| t + ((t % 2) << 32)))).unwrap();
        let (mut log, mut out) = (gpu.zeros(64).unwrap(), gpu.zeros(32).unwrap());
        gpu.launch(1, 32, by_lane(&x, &mut log, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..32).map(|t| t + ((t % 2) << 32))));
        gpu.launch(1, 32, by_warp(&x, &mut log, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..32).map(|t| t + 1 + (1 << 32))));
    });
}
