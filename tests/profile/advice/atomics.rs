//! Atomics that collide, queue or keep L2 busy.

use gpu_runtime::primitives::{block_reduce, warp_reduce};

use super::*;
use crate::kernels::textbook::{histogram_global, histogram_shared};

/// `lanes` threads combine their values, and one of them updates the total.
#[kernel]
fn sum(values: &[f32], total: &mut f32, lanes: usize) {
    let own: f32 = grid_stride(values.len()).map(|i| values[i]).sum();
    let all = match lanes {
        1 => own,
        32 => warp_reduce(FULL_MASK, own, |a, b| a + b),
        _ => block_reduce(own, |a, b| a + b),
    };
    if threadIdx.x.is_multiple_of(lanes) {
        atomic_add(total, all);
    }
}

#[test]
fn a_sum_is_led_from_threads_to_warps_to_blocks_to_fewer_blocks() {
    let gpu = h100();
    let (values, mut total) = (gpu.zeros(N).unwrap(), gpu.zeros(1).unwrap());
    let [threads, warps, blocks, fewer] = [(N / 128, 1), (N / 128, 32), (N / 128, 128), (512, 128)]
        .map(|(blocks, lanes)| estimate(&gpu, blocks, 128, sum(&values, &mut total, lanes)));
    assert_helps("97% of the atomics on `total` collide: combine the warp's", &threads, &warps);
    assert_helps("combine the block's values", &warps, &blocks);
    assert_helps("launch fewer blocks, with more work", &blocks, &fewer);
    assert_lacks("atomics", &fewer);
}

#[test]
fn a_count_is_not_told_to_do_what_the_compiler_does() {
    #[kernel]
    fn count(total: &mut u32) {
        atomic_add(total, 1);
    }
    #[kernel]
    fn enqueue(len: &mut u32, queue: &mut [usize]) {
        queue[atomic_add(len, 1) as usize] = index();
    }
    let (gpu, n) = (h100(), N / 8);
    let counted = of_all(&gpu, count(&mut gpu.zeros(1).unwrap()));
    let (mut len, mut queue) = (gpu.zeros(1).unwrap(), gpu.zeros(n).unwrap());
    let queued = estimate(&gpu, n / 256, 256, enqueue(&mut len, &mut queue));
    for (profile, means) in [(counted, "`block_reduce`"), (queued, "`block_scan`")] {
        assert!(profile.advice[0].fix.contains(means), "{profile}");
    }
}

#[test]
fn a_histogram_is_gathered_in_shared_memory() {
    let gpu = h100();
    let values = random(N, 256).into_iter().map(|bin| bin as f32 / 256.0);
    let (input, mut bins) = (gpu.upload(&Vec::from_iter(values)).unwrap(), gpu.zeros(256).unwrap());
    let [global, global_by_few] = [N / 256, 256]
        .map(|blocks| estimate(&gpu, blocks, 256, histogram_global(&input, &mut bins, N)));
    let [shared, shared_by_few] = [N / 256, 256]
        .map(|blocks| estimate(&gpu, blocks, 256, histogram_shared(&input, &mut bins, N)));
    assert_helps("gather in shared memory, and update once", &global_by_few, &shared_by_few);
    assert_helps("launch fewer blocks, and let each gather", &global, &shared_by_few);
    assert_helps("launch fewer blocks, with more work", &shared, &shared_by_few);
    assert_lacks("gather", &shared);

    let mut roomy = gpu.zeros(1 << 16).unwrap();
    let in_a_part = of_all(&gpu, histogram_global(&input, &mut roomy, N));
    assert_helps("launch fewer blocks, and let each gather", &in_a_part, &shared_by_few);
}

#[test]
fn work_is_split_only_while_that_outweighs_each_further_block_s_atomics() {
    let gpu = h100();
    let values = random(N, 256).into_iter().map(|bin| bin as f32 / 256.0);
    let (input, mut bins) = (gpu.upload(&Vec::from_iter(values)).unwrap(), gpu.zeros(256).unwrap());
    let mut with = |blocks| estimate(&gpu, blocks, 256, histogram_shared(&input, &mut bins, N));
    let mut advised = 0;
    for blocks in [33, 66, 132, 264, 396] {
        let (before, after) = (with(blocks), with(2 * blocks));
        if before.advice.iter().any(|it| it.fix.starts_with("split the work")) {
            assert!(after.estimated_time < before.estimated_time, "{before}\n{after}");
            advised += 1;
        }
    }
    assert!(advised > 0);
}

#[test]
fn cells_in_shared_memory_get_copies() {
    #[kernel]
    fn tally(out: &mut [u32], cells: usize) {
        #[shared]
        let mut sums: [u32; 256];
        sums[threadIdx.x] = 0;
        syncthreads();
        (0..8)
            .for_each(|turn| _ = atomic_add(&mut sums[threadIdx.x % cells], turn + index() as u32));
        syncthreads();
        out[index()] = sums[threadIdx.x];
    }
    let gpu = h100();
    let mut out = gpu.zeros(N).unwrap();
    let [few, copied] = [4, 32].map(|cells| of_all(&gpu, tally(&mut out, cells)));
    assert_helps("keep several copies of it", &few, &copied);
}

#[test]
fn one_cell_in_shared_memory_gets_one_update_for_each_warp() {
    #[kernel]
    fn add_up(out: &mut [f32], combines: bool) {
        #[shared]
        let mut total: f32;
        atomic_store(&mut total, 0.0);
        syncthreads();
        let own = index() as f32;
        let value = if combines { warp_reduce(FULL_MASK, own, |a, b| a + b) } else { own };
        if !combines || threadIdx.x.is_multiple_of(32) {
            atomic_add(&mut total, value);
        }
        syncthreads();
        out[index()] = total;
    }
    let gpu = h100();
    let mut out = gpu.zeros(N).unwrap();
    let [each, combined] = [false, true].map(|it| of_all(&gpu, add_up(&mut out, it)));
    assert_helps("combine the warp's values", &each, &combined);
}

#[test]
fn lanes_that_share_a_cell_of_a_large_buffer_combine_their_values() {
    #[kernel]
    fn sum_eights(values: &[f32], sums: &mut [f32], combines: bool) {
        let mut value = values[index()];
        if combines {
            [4, 2, 1].into_iter().for_each(|by| value += shfl_down_sync(FULL_MASK, value, by));
        }
        if !combines || index().is_multiple_of(8) {
            atomic_add(&mut sums[index() / 8], value);
        }
    }
    let gpu = h100();
    let (values, mut sums) = (gpu.zeros(N).unwrap(), gpu.zeros(N / 8).unwrap());
    let [each, combined] = [false, true].map(|it| of_all(&gpu, sum_eights(&values, &mut sums, it)));
    assert_helps("combine the values of lanes that share a cell", &each, &combined);
    assert_lacks("shared memory", &each);
}

#[test]
fn only_atomics_that_may_change_nothing_can_be_skipped() {
    #[kernel]
    fn mark(places: &[u32], cells: &mut [u32], looks: bool, adds: bool) {
        let cell = &mut cells[places[index()] as usize];
        if adds {
            atomic_add(cell, 1);
        } else if !looks || atomic_load(cell) == 0 {
            atomic_or(cell, 1);
        }
    }
    let (gpu, cells) = (h100(), 1 << 15);
    let places = gpu.upload(&random(N, cells as u32)).unwrap();
    let [blind, looking, adding] =
        [(false, false), (true, false), (false, true)].map(|(looks, adds)| {
            of_all(&gpu, mark(&places, &mut gpu.upload(&vec![1; cells]).unwrap(), looks, adds))
        });
    assert_helps("`atomic_load` first", &blind, &looking);
    assert_lacks("`atomic_load` first", &adding);
}
