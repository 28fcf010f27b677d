//! Races that barriers and `syncwarp` decide.

use gpu_runtime::prelude::*;

use crate::{clean, found, races_if};

#[test]
fn a_race_is_reported_even_when_every_schedule_gives_the_right_answer() {
    #[kernel]
    fn same_value(flag: &mut u32) {
        *flag = 1;
    }
    for (blocks, threads, other) in [(1, 2, "thread (1, 0, 0)"), (2, 1, "block (1, 0, 0)")] {
        let parts = ["data race on global `flag", other, "atomic_store"];
        found(ErrorKind::DataRace, &parts, |gpu| {
            gpu.launch(blocks, threads, same_value(&mut gpu.zeros(1)?))
        });
    }
    clean(|gpu| gpu.launch(1, 1, same_value(&mut gpu.zeros(1)?)));
}

#[test]
fn one_unordered_reader_among_many_is_caught() {
    /// All of a warp read; all but `stray` then meet the writer.
    #[kernel]
    fn in_a_warp(stray: usize, data: &mut u32, out: &mut [u32]) {
        let t = threadIdx.x;
        out[t] = *data;
        if t % 3 == 1 {
            out[t] += *data;
        }
        let mask = ballot_sync(FULL_MASK, t != stray);
        if t != stray {
            syncwarp(mask);
        }
        if t == 0 {
            *data = 1;
        }
    }
    /// All of the last block read before its barrier, and one thread of another block reads too.
    #[kernel]
    fn in_a_grid(stray: usize, data: &mut u32, out: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        if blockIdx.x == 2 || i == stray {
            out[i] = *data;
        }
        syncthreads();
        if i == 130 {
            *data = 1;
        }
    }
    for stray in [1, 14, 31, 99] {
        races_if(stray < 32, |gpu| {
            gpu.launch(1, 32, in_a_warp(stray, &mut gpu.zeros(1)?, &mut gpu.zeros(32)?))
        });
    }
    for stray in [0, 100, 150, 200] {
        races_if(stray != 150, |gpu| {
            gpu.launch(4, 64, in_a_grid(stray, &mut gpu.zeros(1)?, &mut gpu.zeros(256)?))
        });
    }
}

#[test]
fn syncwarp_orders_its_own_lanes_and_passes_on_what_they_know() {
    #[kernel]
    fn relay(second_leg: u32, reader: usize, out: &mut u32) {
        #[shared]
        let mut cell: u32;
        let t = threadIdx.x;
        if t == 0 {
            cell = 7;
        }
        if t < 2 {
            syncwarp(0b11);
        }
        if t < 32 && second_leg >> t & 1 == 1 {
            syncwarp(second_leg);
        }
        if t == reader {
            *out = cell;
        }
    }
    for (second_leg, reader, racy) in
        [(0b110, 2, false), (0b1100, 2, true), (FULL_MASK, 31, false), (FULL_MASK, 32, true)]
    {
        races_if(racy, |gpu| gpu.launch(1, 64, relay(second_leg, reader, &mut gpu.zeros(1)?)));
    }
}

#[test]
fn a_shuffle_orders_no_memory() {
    #[kernel]
    fn shuffled(out: &mut [usize]) {
        #[shared]
        let mut cells: [usize; 32];
        cells[threadIdx.x] = 1;
        let other = shfl_xor_sync(FULL_MASK, threadIdx.x, 1);
        out[threadIdx.x] = cells[other];
    }
    found(ErrorKind::DataRace, &["`syncwarp` is enough"], |gpu| {
        gpu.launch(1, 32, shuffled(&mut gpu.zeros(32)?))
    });
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Mixed {
    tag: u8,
    small: u16,
    large: f64,
}

#[test]
fn neighbouring_bytes_and_fields_do_not_race() {
    #[kernel]
    fn neighbours(clash: bool, bytes: &mut [u8], items: &mut [Mixed]) {
        bytes[threadIdx.x * gridDim.x + blockIdx.x] += 1;
        let item = &mut items[threadIdx.x];
        match blockIdx.x {
            0 => item.tag = 1,
            1 => item.small = 2,
            2 => item.large = 3.0,
            _ if clash => item.small = 4,
            _ => {}
        }
    }
    let launch = |clash| {
        move |gpu: &Device| {
            gpu.launch(4, 33, neighbours(clash, &mut gpu.zeros(132)?, &mut gpu.zeros(33)?))
        }
    };
    clean(launch(false));
    found(ErrorKind::DataRace, &["`items[0].small`"], launch(true));
}

#[test]
fn accesses_of_different_widths_race_where_they_overlap() {
    #[kernel]
    fn wide_and_narrow(byte: usize, data: &mut [u8]) {
        if threadIdx.x == 0 {
            data.cast_mut::<u64>()[1] = 1;
        } else {
            data[byte] = 2;
        }
    }
    for byte in [7, 8, 15, 16] {
        races_if((8..16).contains(&byte), |gpu| {
            gpu.launch(1, 2, wide_and_narrow(byte, &mut gpu.zeros(24)?))
        });
    }
}

#[test]
fn all_declarations_of_dynamic_shared_memory_name_the_same_bytes() {
    #[kernel]
    fn two_views(index: usize) {
        #[shared]
        let mut words: [u32];
        #[shared]
        let mut halves: [u16];
        if threadIdx.x == 0 {
            words[1] = 1;
        } else {
            halves[index] = 2;
        }
    }
    for index in 1..5 {
        races_if(index / 2 == 1, |gpu| gpu.launch(1, 2, two_views(index).shared_bytes(16)));
    }
}

#[test]
fn an_atomic_for_a_block_races_with_that_of_another_block() {
    #[kernel]
    fn narrow(stride: usize, counts: &mut [u32]) {
        atomic_add_block(&mut counts[blockIdx.x * stride], 1);
    }
    clean(|gpu| gpu.launch(3, 64, narrow(1, &mut gpu.zeros(3)?)));
    found(ErrorKind::DataRace, &["only within its block"], |gpu| {
        gpu.launch(3, 64, narrow(0, &mut gpu.zeros(3)?))
    });
}

#[test]
fn an_atomic_load_races_with_a_plain_write_and_not_with_a_plain_read() {
    #[kernel]
    fn mixed(write: bool, cell: &mut u32, out: &mut [u32]) {
        out[blockIdx.x] = if blockIdx.x == 0 { atomic_load(cell) } else { *cell };
        if write && blockIdx.x == 1 {
            *cell = 1;
        }
    }
    for write in [false, true] {
        races_if(write, |gpu| {
            gpu.launch(2, 1, mixed(write, &mut gpu.zeros(1)?, &mut gpu.zeros(2)?))
        });
    }
}

#[test]
#[allow(clippy::while_immutable_condition)]
fn waiting_on_a_plain_load_is_a_race_rather_than_a_hang() {
    #[kernel]
    fn plain_spin(flag: &mut u32) {
        if blockIdx.x + threadIdx.x == 0 {
            while *flag == 0 {}
        } else if blockIdx.x + threadIdx.x == 40 {
            *flag = 1;
        }
    }
    for (blocks, threads) in [(41, 1), (1, 41)] {
        found(ErrorKind::DataRace, &[], |gpu| {
            gpu.launch(blocks, threads, plain_spin(&mut gpu.zeros(1)?))
        });
    }
}

#[test]
fn allow_race_accepts_one_race_and_leaves_the_other_checks_on() {
    #[kernel]
    fn deliberate(bug: u32, #[allow_race] any: &mut u32, flags: &mut [u32]) {
        #[shared]
        #[allow_race]
        let mut winner: usize;
        *any = 1;
        if bug != 2 {
            winner = threadIdx.x;
        }
        #[allow_race]
        {
            flags[0] = winner as u32;
        }
        if bug == 1 {
            flags[1] = 1;
        }
    }
    let launch = |bug| {
        move |gpu: &Device| {
            gpu.launch(2, 64, deliberate(bug, &mut gpu.zeros(1)?, &mut gpu.zeros(2)?))
        }
    };
    clean(launch(0));
    assert_eq!(found(ErrorKind::DataRace, &["`flags[1]`"], launch(1)).findings().len(), 1);
    found(ErrorKind::UninitializedRead, &["`winner`"], launch(2));
}
