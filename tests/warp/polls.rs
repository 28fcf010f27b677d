//! A poll finishes, whichever atomic it is made of and however much it looks like other work.
//! Kernels that spin never run on a real GPU.

use gpu_runtime::prelude::*;

use crate::support::{each_engine, each_simulated_with, simulator};

/// Every thread but the grid's last one runs `wait`, which only that one's `signal` can end.
macro_rules! polls {
    (|$cells:ident, $zero:ident| $($name:ident: $start:expr, $signal:expr, $wait:expr;)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            #[allow(unused_variables)]
            fn poll($cells: &mut [u32], $zero: u32, passed: &mut u32) {
                if blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1 {
                    $signal;
                } else {
                    $wait;
                }
                atomic_add(passed, 1);
            }
            each_simulated_with(&simulator().workers(1), |gpu| {
                for (grid, block) in [(3, 1), (1, 40)] {
                    let (mut cells, mut passed) = (gpu.upload(&$start).unwrap(), gpu.zeros(1).unwrap());
                    gpu.needing_interpreter().launch(grid, block, poll(&mut cells, 0, &mut passed)).unwrap();
                    assert_eq!(passed.to_vec().unwrap(), [(grid * block) as u32]);
                }
            });
        }
    )*};
}

polls! { |cells, zero|
    adding_a_parameter: [0], atomic_store(&mut cells[0], 1),
        while atomic_add(&mut cells[0], zero) == 0 {};
    adding_a_computed_zero: [0], atomic_add(&mut cells[0], 1),
        while atomic_add(&mut cells[0], zero * 7 + threadIdx.x as u32 / 64) < 1 {};
    adding_to_the_bits_above_the_flag: [0], atomic_add(&mut cells[0], 1),
        while atomic_add(&mut cells[0], 2) & 1 == 0 {};
    counting_attempts_below_the_flag: [0], atomic_add(&mut cells[0], 1 << 31),
        while atomic_add(&mut cells[0], 1) < 1 << 31 {};
    subtracting_a_parameter: [1], atomic_sub(&mut cells[0], 1),
        while atomic_sub(&mut cells[0], zero) > 0 {};
    oring: [0], atomic_or(&mut cells[0], 1), while atomic_or(&mut cells[0], 2) & 1 == 0 {};
    taking_a_minimum: [9], atomic_min(&mut cells[0], 1), while atomic_min(&mut cells[0], 5) > 1 {};
    exchanging: [0], atomic_exch(&mut cells[0], 1), {
        while atomic_exch(&mut cells[0], zero) == 0 {}
        atomic_exch(&mut cells[0], 1)
    };
    swapping_in_any_of_several_cells: [0, 0], atomic_cas(&mut cells[1], 0, 1), {
        let mut at = 0;
        while atomic_cas(&mut cells[at], 0, zero) == 0 {
            at ^= 1;
        }
    };
    swapping_with_what_another_cell_holds: [0, 1], atomic_store(&mut cells[0], 1), loop {
        let goal = atomic_load(&cells[1]);
        if atomic_cas(&mut cells[0], goal, goal) == goal {
            break;
        }
    };
}

#[test]
fn the_values_of_a_launch_tell_a_work_queue_from_a_poll() {
    #[kernel]
    fn draw(size: u32, last_size: u32, next: &mut u32) {
        if blockIdx.x == gridDim.x - 1 {
            atomic_add(next, last_size);
        }
        while atomic_add(next, size * blockDim.x as u32) < 100 {}
    }
    each_simulated_with(&simulator().workers(1), |gpu| {
        let mut next = gpu.zeros(1).unwrap();
        gpu.launch(2, 1, draw(25, 1, &mut next)).unwrap();
        assert!(next.to_vec().unwrap()[0] > 150);
        next.fill(0).unwrap();
        gpu.needing_interpreter().launch(2, 1, draw(0, 100, &mut next)).unwrap();
        assert_eq!(next.to_vec().unwrap(), [100]);
    });
}

#[test]
fn queues_of_blocks_and_tables_that_are_read_before_a_claim_stay_native() {
    #[kernel]
    fn insert_all(keys: u32, next: &mut u32, table: &mut [u32]) {
        #[shared]
        let mut first: u32;
        loop {
            syncthreads();
            if threadIdx.x == 0 {
                first = atomic_add(next, blockDim.x as u32);
            }
            syncthreads();
            if first >= keys {
                break;
            }
            let key = 1 + (first + threadIdx.x as u32) % 50;
            let mut slot = (key * key) as usize % table.len();
            loop {
                let mut seen = atomic_load(&table[slot]);
                if seen == 0 {
                    seen = atomic_cas(&mut table[slot], 0, key);
                }
                if seen == 0 || seen == key {
                    break;
                }
                slot = (slot + 1) % table.len();
            }
        }
    }
    each_engine(|gpu| {
        let mut table = gpu.zeros(50).unwrap();
        gpu.launch(3, 40, insert_all(400, &mut gpu.zeros(1).unwrap(), &mut table)).unwrap();
        let mut keys = table.to_vec().unwrap();
        keys.sort_unstable();
        assert!(keys.into_iter().eq(1..=50));
    });
}
