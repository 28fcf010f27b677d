//! A matrix product as an H100 wants it. The warps of a block have different jobs, and hand a ring
//! of stages to each other. One thread has the copy engine fill the stages. Two warpgroups multiply
//! what is in them, each for 64 rows of a tile of 128 × 256.
//!
//! Take out any wait, fence or barrier, and a debug build says what could go wrong.

use gpu_runtime::hopper::*;
use gpu_runtime::prelude::*;

const STAGES: usize = 4;

/// Its rows are 128 bytes, in the order that tensor cores read fastest.
pub type Square = SwizzledTile<f16, 64, 64>;

#[derive(Clone, Copy, DeviceCopy)]
struct Stage {
    a: [Square; 2],
    b: [Square; 4],
}

pub const SHARED_BYTES: usize = STAGES * size_of::<Stage>();

/// `c = a × b`, for rows that are multiples of 16 bytes. The copy engine reads zeros past an edge, and
/// writes nothing there.
#[kernel(max_threads = 3 * WARPGROUP_SIZE)]
pub fn matmul(a: TensorMap<Square>, b: TensorMap<Square>, mut c: TensorMapMut<Square>) {
    #[shared]
    let mut stages: [Stage];
    #[shared]
    let mut results: [Square; 2];
    #[shared]
    let mut full: [AsyncBarrier; STAGES];
    #[shared]
    let mut empty: [AsyncBarrier; STAGES];
    let (group, thread) = (threadIdx.x / WARPGROUP_SIZE, threadIdx.x % WARPGROUP_SIZE);
    let (top, left, rounds) = (blockIdx.y * 128, blockIdx.x * 256, a.extent()[0].div_ceil(64));
    let stages = &mut stages[..STAGES];
    if threadIdx.x < STAGES {
        full[threadIdx.x].init(1);
        empty[threadIdx.x].init(8); // One thread of each warp that multiplies.
    }
    syncthreads();

    if group == 2 {
        set_registers::<40>();
        for round in 0..if thread == 0 { rounds } else { 0 } {
            let (at, phase, k) = (round % STAGES, round / STAGES, round * 64);
            if phase > 0 {
                empty[at].wait(phase - 1);
            }
            full[at].arrive_expecting(6 * Square::BYTES);
            for i in 0..2 {
                a.load(&mut stages[at].a[i], [k, top + 64 * i], &mut full[at]);
            }
            for j in 0..4 {
                b.load(&mut stages[at].b[j], [left + 64 * j, k], &mut full[at]);
            }
        }
        return;
    }

    set_registers::<232>();
    let mut product = WarpgroupProduct::<f16, 16>::zero();
    for round in 0..rounds {
        let at = round % STAGES;
        full[at].wait(round / STAGES);
        product.add(&stages[at].a[group], &stages[at].b);
        warpgroup_commit();
        warpgroup_wait::<1>(); // The last round's product has ended, and this one goes on.
        if round > 0 && lane_id() == 0 {
            empty[(round - 1) % STAGES].arrive();
        }
    }
    warpgroup_wait::<0>();

    // The sums leave as four squares, through shared memory.
    let (sums, group_barrier) = (product.tiles(), NamedBarrier::new(1 + group, WARPGROUP_SIZE));
    #[unroll]
    for j in 0..4 {
        #[unroll]
        for tile in 0..4 {
            results[group].store((thread / WARP_SIZE * 16, tile * 16), sums[4 * j + tile]);
        }
        proxy_fence();
        group_barrier.sync(); // The square is complete.
        if thread == 0 {
            c.store(&results[group], [left + 64 * j, top + 64 * group]);
            store_commit();
            store_wait_read::<0>();
        }
        group_barrier.sync(); // It can be written again.
    }
}

fn main() -> Result<(), gpu_runtime::Error> {
    let (m, n, k) = (120, 248, 360);
    let a: Vec<_> = (0..m * k).map(|i| f16::from_f32((i % 7) as f32 - 3.0)).collect();
    let b: Vec<_> = (0..k * n).map(|i| f16::from_f32((i % 5) as f32 * 0.25)).collect();
    let [rows, columns] = [&a, &b].map(|it| Vec::from_iter(it.iter().map(|it| it.to_f32())));
    let dot = |y: usize, x: usize| (0..k).map(|at| rows[y * k + at] * columns[at * n + x]).sum();
    let expected: Vec<_> = (0..m * n).map(|i| f16::from_f32(dot(i / n, i % n))).collect();

    let gpu = Device::new()?;
    let (a, b, mut c) = (gpu.upload(&a)?, gpu.upload(&b)?, gpu.uninit(m * n)?);
    let call = matmul(a.tensor_map([k, m])?, b.tensor_map([n, k])?, c.tensor_map_mut([n, m])?);
    let call = call.shared_bytes(SHARED_BYTES).large_shared();
    gpu.launch((n.div_ceil(256), m.div_ceil(128)), 3 * WARPGROUP_SIZE, call)?;
    assert!(c.to_vec()? == expected, "the product is wrong");
    println!("the product of {m} × {k} and {k} × {n} is right");
    Ok(())
}
