//! `usize::MAX` in every size and index of the functions that kernels call.

use gpu_runtime::ErrorKind::{Misaligned, OutOfBounds, Panic};
use gpu_runtime::prelude::*;
use gpu_runtime::tensor::{Accumulator, MatrixA, MatrixB, SparseA};

use crate::support::{assert_error, each_engine, each_simulated};

const MAX: usize = usize::MAX;

/// On the host too, where a panic stands for an error.
#[device]
fn with_size(how: usize, values: &mut [u32], n: usize) -> usize {
    match how {
        0 => values[n] as usize,
        1 => values[n..].len(),
        2 => values[..=n].len(),
        3 => values[n..n].len(),
        4 => values.get(n).map_or(1, |_| 2) + values.get(..=n).map_or(10, |_| 20),
        5 => values.split_at(n).0.len(),
        6 => values.chunks(n).count() + values.chunks_exact(n).count() * 10,
        7 => values.windows(n).count(),
        8 => values.iter().skip(n).count() + values.iter().take(n).count() * 10,
        9 => values.iter().step_by(n).count() + values.iter().copied().nth(n).map_or(10, |_| 20),
        10 => (1..n).step_by(n - 2).count() + (n - 1..=n).count() * 10,
        11 => (0..n).nth(n).unwrap_or(1) + (0..=n).rev().step_by(n).count() * 10,
        12 => {
            values.swap(0, n);
            0
        }
        13 => {
            values.rotate_left(n);
            0
        }
        _ => [1, 2, 3][n],
    }
}

#[test]
fn in_slices_and_iterators() {
    #[kernel]
    fn run(how: usize, values: &mut [u32], n: usize, out: &mut usize) {
        *out = with_size(how, values, n);
    }
    each_engine(|gpu| {
        let (mut values, mut out) = (gpu.zeros(3).unwrap(), gpu.zeros(1).unwrap());
        for how in 0..15 {
            let expected = std::panic::catch_unwind(|| with_size(how, &mut [0; 3], MAX)).ok();
            match (gpu.launch(1, 1, run(how, &mut values, MAX, &mut out)), expected) {
                (Ok(_), _) => assert_eq!(Some(out.to_vec().unwrap()[0]), expected, "case {how}"),
                (Err(error), None) => {
                    assert!([OutOfBounds, Panic].contains(&error.kind()))
                }
                (Err(error), Some(_)) => panic!("case {how}: {error}"),
            }
        }
    });
}

#[test]
fn in_intrinsics() {
    #[kernel]
    fn run(rows: &Slice2D<u8>, n: usize, how: u8, out: &mut [usize]) {
        let t = threadIdx.x;
        out[t] = match how {
            0 => grid_stride(n).nth(1).unwrap() - 32,
            1 => shfl_sync(FULL_MASK, t, n) - 31 + t,
            2 => shfl_down_sync(FULL_MASK, t, n).min(t),
            3 => shfl_up_sync(FULL_MASK, t, n).max(t),
            4 => shfl_xor_sync(FULL_MASK, t, n) ^ 31,
            5 => shfl_sync_width(FULL_MASK, t, 0, n),
            6 => rows[n][0].into(),
            _ => rows[0][n].into(),
        };
    }
    each_engine(|gpu| {
        let (rows, mut out) = (gpu.zeros_pitched([1, 1]).unwrap(), gpu.zeros(32).unwrap());
        for how in 0..5 {
            gpu.launch(1, 32, run(&rows, MAX, how, &mut out)).unwrap();
            assert_eq!(out.to_vec().unwrap(), Vec::from_iter(0..32), "case {how}");
        }
        for (how, kind) in [(5, Panic), (6, OutOfBounds), (7, OutOfBounds)] {
            assert_error(gpu.launch(1, 32, run(&rows, MAX, how, &mut out)), kind, &[]);
        }
    });
}

#[test]
fn in_the_stride_of_a_tile() {
    #[kernel]
    fn run(factors: &[f16], sums: &mut [f32], positions: &[u16], stride: usize, how: u8) {
        type Sums = Accumulator<f32, 16, 16>;
        match how {
            0 => _ = MatrixA::<f16, 16, 16>::load(factors, stride),
            1 => _ = MatrixB::<f16, 16, 16>::load(factors, stride),
            2 => _ = Sums::load(sums, stride),
            3 => _ = Sums::load_column_major(sums, stride),
            4 => Sums::fill(1.0).store(sums, stride),
            5 => Sums::fill(1.0).store_column_major(sums, stride),
            _ => _ = SparseA::new(MatrixA::<f16, 16, 16>::fill(f16::ONE), positions, stride),
        }
    }
    each_simulated(|gpu| {
        let (factors, mut sums) = (gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
        let positions = gpu.zeros(256).unwrap();
        // The second is aligned, and fifteen times the third wraps round to 104.
        for stride in [MAX, MAX - 15, MAX / 15 + 7] {
            for how in 0..7 {
                let call = run(&factors, &mut sums, &positions, stride, how);
                let error = gpu.launch(1, 32, call).unwrap_err();
                assert!([OutOfBounds, Misaligned].contains(&error.kind()), "{error}");
            }
        }
        assert_eq!(sums.to_vec().unwrap(), [0.0; 256]);
    });
}

#[test]
fn in_clusters_and_asynchronous_copies() {
    #[kernel]
    fn run(n: usize, how: u8) {
        #[shared]
        let mut barrier: AsyncBarrier;
        barrier.init(if how == 0 { n } else { 1 });
        pipeline_wait_prior::<MAX>();
        if how == 1 { barrier.wait(n) } else { _ = map_shared_rank(&barrier, n) }
    }
    each_simulated(|gpu| {
        for (how, kind) in [(0, Panic), (1, Panic), (2, OutOfBounds)] {
            assert_error(gpu.launch(1, 1, run(MAX, how)), kind, &[&MAX.to_string()]);
        }
    });
}
