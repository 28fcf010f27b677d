//! Atomics on another block's shared memory, where the lanes of both blocks contend for each cell.

use std::any::type_name;

use gpu_runtime::Call;
use gpu_runtime::prelude::*;

use crate::support::each_engine;

/// Each of the two blocks has the `cells`, and gets the updates of half of the lanes of both.
#[device]
fn contend<T: Atomic, const N: usize>(out: &mut [[T; N]], update: impl Fn(&mut [T; N], usize)) {
    #[shared]
    let mut cells: [T; N];
    if threadIdx.x == 0 {
        cells = out[blockIdx.x];
    }
    cluster_sync();
    update(map_shared_rank_mut(&mut cells, lane_id() % 2), blockIdx.x * 16 + lane_id() / 2);
    cluster_sync();
    if threadIdx.x == 0 {
        out[blockIdx.x] = cells;
    }
}

fn assert_cells<T: Atomic, const N: usize>(
    kernel: fn(&mut Buffer<[T; N]>) -> Call<'_>,
    [before, after]: [[i64; N]; 2],
) {
    each_engine(|gpu| {
        let (stream, mut out) = (gpu.stream().unwrap(), gpu.uninit(2).unwrap());
        stream.fill(&mut out, before.map(i64::cast)).unwrap();
        stream.launch(2, 32, kernel(&mut out).cluster(2)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [after.map(i64::cast); 2], "{}", type_name::<T>());
    });
}

#[test]
fn arithmetic_loses_no_update_of_any_type() {
    #[kernel]
    fn run<T: Atomic>(out: &mut [[T; 6]]) {
        contend(out, |[sum, rest, least, most, tickets, swapped], thread| {
            atomic_add(sum, T::ONE);
            atomic_sub(rest, T::ONE);
            atomic_min(least, (40 - thread).cast());
            atomic_max(most, thread.cast());
            // Only one thread can find the first value in each of these.
            let won = atomic_cas(tickets, T::ZERO, T::ONE) == T::ZERO;
            let first = atomic_exch(swapped, T::ONE) == T::ZERO;
            atomic_add(sum, (100 * u32::from(won) + 1000 * u32::from(first)).cast());
        });
    }
    let cells = [[0, 40, 99, 0, 0, 0], [1132, 8, 9, 31, 1, 1]];
    assert_cells(run::<i32>, cells);
    assert_cells(run::<u32>, cells);
    assert_cells(run::<i64>, cells);
    assert_cells(run::<u64>, cells);
    assert_cells(run::<f32>, cells);
    assert_cells(run::<f64>, cells);
}

#[test]
fn bit_operations_and_counters_lose_no_update() {
    #[kernel]
    fn run<T: AtomicUnsigned>(out: &mut [[T; 5]]) {
        contend(out, |[cleared, set, flipped, up, down], thread| {
            let bit = 1_u32 << thread;
            atomic_and(cleared, (!bit).cast());
            atomic_or(set, bit.cast());
            atomic_xor(flipped, bit.cast());
            atomic_inc(up, 99_u32.cast());
            atomic_dec(down, 99_u32.cast());
        });
    }
    let all = u32::MAX.into();
    let cells = [[all, 0, 1, 0, 0], [0, all, all - 1, 32, 68]];
    assert_cells(run::<u32>, cells);
    assert_cells(run::<u64>, cells);
}
