//! Ordinary kernels stay on the native engine, and those that could wait leave it.
//! `Gpu::launch` asserts which engine ran.

use gpu_runtime::prelude::*;

use crate::support::{each_engine, each_simulated};

#[test]
fn compare_and_swap_retries_stay_native() {
    #[kernel]
    fn retries(cells: &mut [u32], product: &mut f32) {
        let t = threadIdx.x as u32;
        let mut old = atomic_load(&cells[0]);
        loop {
            let assumed = old;
            old = atomic_cas(&mut cells[0], assumed, assumed + t);
            if old == assumed {
                break;
            }
        }
        loop {
            let seen = atomic_load(&cells[1]);
            if seen >= t || atomic_cas(&mut cells[1], seen, t) == seen {
                break;
            }
        }
        let mut seen = atomic_load(&cells[2]);
        let mut assumed = !seen;
        while seen != assumed {
            assumed = seen;
            seen = atomic_cas(&mut cells[2], assumed, assumed + 2);
        }
        loop {
            let seen = atomic_load(product);
            if atomic_cas(product, seen, seen * 2.0).to_bits() == seen.to_bits() {
                return;
            }
        }
    }
    each_engine(|gpu| {
        let (mut cells, mut product) = (gpu.zeros(3).unwrap(), gpu.upload(&[1.0]).unwrap());
        gpu.launch(2, 40, retries(&mut cells, &mut product)).unwrap();
        assert_eq!(cells.to_vec().unwrap(), [39 * 40, 39, 160]);
        assert_eq!(product.to_vec().unwrap(), [(1u128 << 80) as f32]);
    });
}

#[test]
fn work_queues_and_hash_tables_stay_native() {
    #[kernel]
    fn insert_all(next: &mut usize, keys: usize, table: &mut [usize]) {
        loop {
            let key = atomic_add(next, 1) + 1;
            if key > keys {
                break;
            }
            let mut slot = key * key % table.len();
            while atomic_cas(&mut table[slot], 0, key) != 0 {
                slot = (slot + 1) % table.len();
            }
        }
    }
    each_engine(|gpu| {
        let mut table = gpu.zeros(300).unwrap();
        gpu.launch(2, 48, insert_all(&mut gpu.zeros(1).unwrap(), 300, &mut table)).unwrap();
        let mut keys = table.to_vec().unwrap();
        keys.sort_unstable();
        assert!(keys.into_iter().eq(1..=300));
    });
}

#[test]
fn polling_by_adding_an_amount_that_may_be_zero_is_not_taken_for_a_queue() {
    #[kernel]
    fn chosen(count: &mut u32) {
        let mut first = true;
        while atomic_add(count, if first { 1 } else { 0 }) < 63 {
            first = false;
        }
    }
    #[kernel]
    fn loaded(amounts: &[u32], count: &mut u32) {
        while atomic_add(count, amounts[threadIdx.x / 63]) < 63 {}
    }
    #[kernel]
    fn in_chunks(chunk: u32, count: &mut u32) {
        while atomic_add(count, chunk) < 64 {}
    }
    each_simulated(|gpu| {
        let (amounts, waiting) = (gpu.upload(&[0, 1]).unwrap(), gpu.needing_interpreter());
        let [mut a, mut b, mut c] = [(); 3].map(|()| gpu.zeros(1).unwrap());
        waiting.launch(1, 64, chosen(&mut a)).unwrap();
        waiting.launch(1, 64, loaded(&amounts, &mut b)).unwrap();
        gpu.launch(1, 1, in_chunks(8, &mut c)).unwrap();
        assert_eq!([a, b, c].map(|count| count.to_vec().unwrap()[0]), [64, 64, 72]);
    });
}

#[test]
fn a_semaphore_is_not_taken_for_a_retry_or_a_queue() {
    #[kernel]
    fn by_swap(free: &mut i32) {
        loop {
            let seen = atomic_load(free);
            if seen > 0 && atomic_cas(free, seen, seen - 1) == seen {
                break;
            }
        }
        atomic_add(free, 1);
    }
    #[kernel]
    fn by_addition(free: &mut i32) {
        while atomic_add(free, -1) <= 0 {
            atomic_add(free, 1);
        }
        atomic_add(free, 1);
    }
    #[kernel]
    fn any_lock(locks: &mut [i32]) {
        let mut lock = 0;
        while atomic_cas(&mut locks[lock], 0, 1) != 0 {
            lock = (lock + 1) % locks.len();
        }
        atomic_exch(&mut locks[lock], 0);
    }
    each_simulated(|gpu| {
        let (gpu, mut free) = (gpu.needing_interpreter(), gpu.upload(&[2]).unwrap());
        gpu.launch(1, 40, by_swap(&mut free)).unwrap();
        gpu.launch(1, 8, by_addition(&mut free)).unwrap();
        gpu.launch(1, 40, any_lock(&mut gpu.zeros(3).unwrap())).unwrap();
        assert_eq!(free.to_vec().unwrap(), [2]);
    });
}

#[device]
fn warp_sum(mut value: usize) -> usize {
    let mut distance = 16;
    while distance > 0 {
        value += shfl_xor_sync(FULL_MASK, value, distance);
        distance /= 2;
    }
    value
}

#[test]
fn shuffles_under_conditions_that_a_whole_warp_shares_stay_native() {
    #[kernel]
    fn by_warps(rounds: usize, out: &mut [usize]) {
        let t = threadIdx.x;
        let i = blockIdx.x * blockDim.x + t;
        if i >= out.len() {
            return;
        }
        for round in 0..rounds {
            if t < 32 {
                out[i] += warp_sum(1);
            } else if i / WARP_SIZE == round {
                out[i] += warp_sum(2);
            }
            out[i] += warp_sum(100);
        }
    }
    each_engine(|gpu| {
        let mut out = gpu.zeros(96).unwrap();
        gpu.launch(1, 128, by_warps(2, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [[6464; 32], [6464; 32], [6400; 32]].concat());
    });
}

#[test]
fn shuffles_among_the_lanes_that_take_a_branch_stay_native() {
    #[kernel]
    fn ragged(len: usize, sums: &mut [u32]) {
        for start in (0..len).step_by(32) {
            let inside = start + threadIdx.x < len;
            let mask = ballot_sync(FULL_MASK, inside);
            if inside {
                atomic_add(&mut sums[0], shfl_sync(mask, 1, 0));
                atomic_add(&mut sums[1], shfl_sync(mask, 2, 0));
            }
        }
        for i in (threadIdx.x..len).step_by(32) {
            if i % 3 == 0 {
                let mask = activemask();

                atomic_add(&mut sums[2], shfl_up_sync(mask, 1, 0));
            }
        }
    }
    each_engine(|gpu| {
        let mut sums = gpu.zeros(3).unwrap();
        gpu.launch(1, 32, ragged(75, &mut sums)).unwrap();
        assert_eq!(sums.to_vec().unwrap(), [75, 150, 25]);
    });
}

#[test]
fn a_search_that_a_flag_may_end_early_stays_native() {
    #[kernel]
    fn search(values: &[u32], found: &mut u32) {
        for i in grid_stride(values.len()) {
            if atomic_load(found) != 0 {
                break;
            }
            if values[i] == 77 {
                atomic_store(found, i as u32);
            }
        }
    }
    each_engine(|gpu| {
        let (values, mut found) =
            (gpu.upload(&Vec::from_iter((0..1000).rev())).unwrap(), gpu.zeros(1).unwrap());
        gpu.launch(2, 64, search(&values, &mut found)).unwrap();
        assert_eq!(found.to_vec().unwrap(), [922]);
    });
}
