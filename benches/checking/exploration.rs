//! What exploring other schedules adds to a checked launch, on kernels of several kinds and sizes.

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Exploration};

use crate::Result;

#[device]
fn thread_number() -> usize {
    blockIdx.x * blockDim.x + threadIdx.x
}

#[kernel]
fn lock_of_blocks(sync: &mut [u32], data: &mut [u32]) {
    if threadIdx.x == 0 {
        while atomic_cas(&mut sync[0], 0, 1) != 0 {}
        data[0] += 1;
        threadfence();
        atomic_exch(&mut sync[0], 0);
    }
}

#[kernel]
fn locks_of_threads(sync: &mut [u32], data: &mut [u32]) {
    let bucket = thread_number() * 7 % 61;
    while atomic_cas(&mut sync[bucket], 0, 1) != 0 {}
    data[bucket] += 1;
    threadfence();
    atomic_store(&mut sync[bucket], 0);
}

#[kernel]
fn compaction(sync: &mut [u32], data: &mut [u32]) {
    let i = thread_number() as u32;
    if i.wrapping_mul(0x9e37_79b9) >> 30 == 0 {
        data[atomic_add(&mut sync[0], 1) as usize] = i;
    }
}

#[kernel]
fn last_block_sums(sync: &mut [u32], data: &mut [u32]) {
    let sum = gpu_runtime::primitives::block_reduce(threadIdx.x as u32, |a, b| a + b);
    if threadIdx.x == 0 {
        data[1 + blockIdx.x] = sum;
        threadfence();
        if atomic_add(&mut sync[0], 1) as usize == gridDim.x - 1 {
            data[0] = data[1..=gridDim.x].iter().fold(0, |all, &sum| all ^ sum);
        }
    }
}

#[kernel]
fn grid_barrier(sync: &mut [u32], data: &mut [u32]) {
    for round in 1..4 {
        data[thread_number()] += 1;
        syncthreads();
        if threadIdx.x == 0 {
            threadfence();
            atomic_add(&mut sync[0], 1);
            while (atomic_load(&sync[0]) as usize) < round * gridDim.x {}
        }
        syncthreads();
    }
}

#[kernel]
fn hash_table(_sync: &mut [u32], data: &mut [u32]) {
    let key = thread_number() as u32 + 1;
    let mut slot = key.wrapping_mul(0x9e37_79b9) as usize % data.len();
    while atomic_cas(&mut data[slot], 0, key) != 0 {
        slot = (slot + 1) % data.len();
    }
}

/// Most of its time goes to arithmetic.
#[kernel]
fn work_queue(sync: &mut [u32], data: &mut [u32]) {
    #[shared]
    let mut tile: usize;
    loop {
        if threadIdx.x == 0 {
            tile = atomic_add(&mut sync[0], 1) as usize;
        }
        syncthreads();
        let own = tile;
        syncthreads();
        if own >= 2 * gridDim.x {
            break;
        }
        let x = (0..50).fold(threadIdx.x as f32, |x, _| (x * 0.5 + 1.0).sqrt());
        data[own * blockDim.x + threadIdx.x] = x as u32;
    }
}

type Kernel = for<'a> fn(&'a mut Buffer<u32>, &'a mut Buffer<u32>) -> Call<'a>;

macro_rules! kernels {
    ($($name:ident: $largest:literal,)*) => {
        [$((stringify!($name), (|sync, data| $name(sync, data)) as Kernel, $largest)),*]
    };
}

/// The least CPU time of a first launch on a device, in ms, and the schedules that it tried.
fn measure(
    kernel: Kernel,
    (grid, block): (usize, usize),
    exploration: Exploration,
) -> Result<(f64, u64)> {
    let (mut least, mut schedules) = (f64::INFINITY, 1);
    for _ in 0..3 {
        let gpu = Device::builder().name("h100").checks(true).explore(exploration).build()?;
        let (mut sync, mut data) = (gpu.zeros(64)?, gpu.zeros(2 * grid * block + 64)?);
        let start = cpu_time::ProcessTime::now();
        let report = gpu.launch(grid, block, kernel(&mut sync, &mut data))?;
        least = least.min(start.elapsed().as_secs_f64() * 1e3);
        schedules = report.coverage().map_or(1, |coverage| coverage.schedules());
    }
    Ok((least, schedules))
}

pub fn run() -> Result<()> {
    println!(
        "| kernel | launch | one run, ms | explored, ms | schedules | ÷ (4 × one run + 50 ms) |"
    );
    println!("| --- | --- | --: | --: | --: | --: |");
    let kernels = kernels! {
        lock_of_blocks: 8192,
        locks_of_threads: 256,
        compaction: 8192,
        last_block_sums: 8192,
        grid_barrier: 256,
        hash_table: 8192,
        work_queue: 1024,
    };
    for (name, kernel, largest) in kernels {
        for shape @ (grid, block) in [(2, 1), (4, 64), (32, 256), (largest, 256)] {
            let (once, _) = measure(kernel, shape, Exploration::Off)?;
            let (explored, schedules) = measure(kernel, shape, Exploration::Default)?;
            let share = explored / (4.0 * once + 50.0);
            println!(
                "| {name} | {grid} × {block} | {once:.2} | {explored:.1} | {schedules} | {share:.2} |"
            );
        }
    }
    Ok(())
}
