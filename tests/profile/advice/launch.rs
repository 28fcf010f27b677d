//! The shape of a launch, and the latency that it fails to hide.

use gpu_runtime::primitives::block_reduce;

use super::*;
use crate::kernels::micro;

#[kernel]
fn copy_all<T: DeviceCopy>(input: &[T], out: &mut [T]) {
    for i in grid_stride(out.len()) {
        out[i] = input[i];
    }
}

/// Each load waits for the one before it.
#[device]
fn chase(next: &[u32]) -> u32 {
    (0..40).fold(0, |at, hop| next[at as usize + (blockIdx.x * 40 + hop) % 4096 * 32])
}

#[test]
fn a_grid_gets_neither_too_many_blocks_nor_too_few() {
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(N).unwrap(), gpu.zeros(N).unwrap());
    let one_each = estimate(&gpu, N / 64, 64, micro::copy::<f32>(&input, &mut out));
    let [many, right, sparse, few] = [(N / 64, 64), (1056, 256), (132, 32), (8, 256)]
        .map(|(grid, block)| estimate(&gpu, grid, block, copy_all::<f32>(&input, &mut out)));
    assert_helps("for example with a grid-stride loop", &one_each, &right);
    assert_helps("sets the pace: launch fewer blocks", &many, &right);
    assert_helps("the grid fills 3% of the card", &sparse, &right);
    assert_helps("only 8 of the 132 SMs busy: split the work", &few, &right);
}

#[test]
fn only_a_loop_whose_iterations_can_be_reordered_is_split() {
    #[kernel]
    fn columns<const KIND: u8>(input: &[f32], out: &mut [f32], rows: usize) {
        let (own, width) = (index(), gridDim.x * blockDim.x);
        let (mut s, mut best) = (0.0_f32, 0);
        let column = input[own..].iter().step_by(width);
        match KIND {
            0 => s = column.map(|x| x * x).sum(),
            1 => s = (0..=rows - 1).rev().fold(s, |s, row| s.max(input[row * width + own])),
            2 => {
                for (row, &x) in column.enumerate().take(rows) {
                    if x > s {
                        (s, best) = (x, row);
                    }
                }
            }
            3 => (0..rows).for_each(|row| out[row * width + own] *= input[row * width + own]),
            4 => (0..rows).for_each(|row| out[own] += input[row * width + own]),
            5 => s = column.product(),
            6 => s = column.fold(s, |s, x| s * 0.9 + x),
            7 => s = column.fold(s, |s, x| (s + x).tanh()),
            8 => s = column.fold(s, |s, x| (s + x).max(0.0)),
            9 => s = column.fold(s, |s, x| if s > 1.0 { 0.0 } else { s + x }),
            10 => {
                for (row, x) in column.enumerate() {
                    s += x;
                    out[row * width + own] = s;
                }
            }
            11 => {
                for (row, x) in column.enumerate().skip(1) {
                    out[row * width + own] = out[(row - 1) * width + own] + x;
                }
            }
            _ => {
                for row in 1..rows {
                    out[row * width + own] = 0.5 * out[(row - 1) * width + own] + 1.0;
                }
            }
        }
        out[own] += s + best as f32;
    }
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(256 * 512).unwrap(), gpu.zeros(256 * 512).unwrap());
    let kinds = [
        columns::<0>,
        columns::<1>,
        columns::<2>,
        columns::<3>,
        columns::<4>,
        columns::<5>,
        columns::<6>,
        columns::<7>,
        columns::<8>,
        columns::<9>,
        columns::<10>,
        columns::<11>,
        columns::<12>,
    ];
    for (kind, kernel) in kinds.into_iter().enumerate() {
        let profile = estimate(&gpu, 4, 128, kernel(&input, &mut out, 256));
        let is_split = profile.advice.iter().any(|it| it.fix.starts_with("split the work"));
        assert_eq!(is_split, kind < 6, "{kind}: {profile}");
        assert_lacks("too few loads", &profile);
    }
}

#[test]
fn blocks_are_made_whole_warps_and_spread_over_the_card() {
    #[kernel]
    fn churn(out: &mut [f32]) {
        out[index()] = (0..400).fold([index() as f32; 4], |all, round| {
            [all[1] * all[1], all[2] * all[2], all[3] * all[3], all[0] + round as f32]
        })[0];
    }
    let gpu = h100();
    let mut out = gpu.zeros(N).unwrap();
    let [ragged, whole, large, small] = [(8192, 40), (5120, 64), (8, 1024), (64, 128)]
        .map(|(grid, block)| estimate(&gpu, grid, block, churn(&mut out)));
    assert_helps("a block of 40 leaves 24 lanes empty", &ragged, &whole);
    assert_helps("launch more and smaller blocks", &large, &small);
    assert_eq!(estimate(&gpu, 1, 1, churn(&mut out)).advice, []);
}

#[test]
fn occupancy_is_raised_only_where_blocks_wait_for_room() {
    #[kernel]
    fn walk(next: &[u32], out: &mut [u32]) {
        out[index()] = chase(next);
    }
    #[kernel(registers = 128)]
    fn walk_with_registers(next: &[u32], out: &mut [u32]) {
        out[index()] = chase(next);
    }
    let gpu = h100();
    let (next, mut out) = (gpu.zeros(4096 * 32).unwrap(), gpu.zeros(N).unwrap());
    let free = of_all(&gpu, walk(&next, &mut out));
    let crowded = of_all(&gpu, walk(&next, &mut out).shared_bytes(48 << 10));
    assert_helps("use less shared memory", &crowded, &free);
    assert_helps("use fewer registers", &of_all(&gpu, walk_with_registers(&next, &mut out)), &free);
    assert_helps(
        "make the blocks larger",
        &estimate(&gpu, N / 32, 32, walk(&next, &mut out)),
        &free,
    );
    // A chain of loads can be neither split nor widened.
    assert_eq!(free.advice, []);
    assert_eq!(estimate(&gpu, 264, 32, walk(&next, &mut out)).advice, []);
    assert_eq!(estimate(&gpu, 400, 256, walk(&next, &mut out).shared_bytes(48 << 10)).advice, []);
}

#[test]
fn narrow_loads_are_widened_and_vectors_are_left_alone() {
    #[kernel]
    fn rows(out: &mut [f32], x: &[Float4], w: &[Float4]) {
        let mut sum = 0.0;
        for i in (threadIdx.x..x.len()).step_by(blockDim.x) {
            let (a, b) = (w[blockIdx.x * x.len() + i], x[i]);
            sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
        }
        let sum = block_reduce(sum, |a, b| a + b);
        if threadIdx.x == 0 {
            out[blockIdx.x] = sum;
        }
    }
    let (gpu, n) = (h100(), 64 * N);
    let (input, mut out) = (gpu.zeros(n / 2).unwrap(), gpu.zeros(n / 2).unwrap());
    let narrow = estimate(&gpu, n / 2048, 1024, micro::copy::<u16>(&input, &mut out));
    let (input, mut out) = (gpu.zeros(n / 16).unwrap(), gpu.zeros(n / 16).unwrap());
    let wide = estimate(&gpu, n / 16 / 1024, 1024, micro::copy::<Float4>(&input, &mut out));
    assert_helps("too few loads", &narrow, &wide);

    let (x, w) = (gpu.zeros(768).unwrap(), gpu.zeros(768 * 768).unwrap());
    assert_lacks("loads", &estimate(&gpu, 768, 256, rows(&mut gpu.zeros(768).unwrap(), &x, &w)));
}

#[test]
fn spills_are_pointed_out_without_a_saving_since_the_estimate_leaves_them_out() {
    #[kernel(registers = 16)]
    fn crowded(values: &mut [f64]) {
        let mut all = [0.0; 24];
        #[unroll]
        for i in 0..24 {
            all[i] = values[i * 32 + threadIdx.x];
        }
        syncthreads();
        values[threadIdx.x] = all.iter().sum();
    }
    let gpu = h100();
    let profile = estimate(&gpu, 1, 32, crowded(&mut gpu.zeros(768).unwrap()));
    let advice = profile.advice.last().unwrap();
    assert!(advice.problem.ends_with("registers spill past the cap of 16"), "{profile}");
    assert_eq!(advice.saving, None);
}
