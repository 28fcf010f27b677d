//! Counts, against Nsight Compute's and against arithmetic.

use gpu_runtime::prelude::*;
use gpu_runtime::{Engine, Filter, Sampler};

use crate::kernels::textbook::{histogram_shared, mandelbrot, reduce_divergent, saxpy};
use crate::kernels::{Bench, differences, micro, parameter};
use crate::support::{rows, simulator};
use crate::{profile, profiling};

#[test]
fn every_micro_kernel_has_the_counters_of_a_real_h100() {
    let gpu = profiling();
    let (bench, rows) = (Bench::new(&gpu, 1 << 19), rows("counters.csv"));
    for row in &rows[..60] {
        let profile = bench.with(row, |grid, block, call| profile(&gpu, grid, block, call));
        assert_eq!(differences(row, &profile), [""; 0], "{row:?}");
        // The card also reads the kernel's code, a few kilobytes.
        let extra = row.number("dram_read_bytes") as u64 - profile.caches.dram_read_bytes;
        assert!(extra < 4096, "{extra} bytes too few for {row:?}");
    }
}

/// The `estimates` benchmark does the same for the larger sizes.
#[test]
fn every_textbook_kernel_has_the_counters_of_a_real_h100() {
    let gpu = profiling();
    let (bench, mut rows) = (Bench::new(&gpu, 1 << 16), rows("counters.csv"));
    rows.retain(|row| match parameter(row, "n") {
        Some(1024) => row.text("kernel").starts_with("nbody"),
        n => matches!(n, Some(128 | 256 | 65536)),
    });
    assert_eq!(rows.len(), 25);
    for row in &rows {
        let profile = bench.with(row, |grid, block, call| profile(&gpu, grid, block, call));
        assert_eq!(differences(row, &profile), [""; 0], "{row:?}");
    }
}

#[test]
fn a_profile_is_the_same_with_any_number_of_workers_and_any_seed() {
    let profiles = [simulator().workers(1), simulator(), simulator().seed(5)].map(|builder| {
        let gpu = builder.checks(false).profile(true).build().unwrap();
        let values: Vec<f32> = (0..9000).map(|i| (i * i % 251) as f32 / 256.0).collect();
        let (input, mut bins) = (gpu.upload(&values).unwrap(), gpu.zeros(256).unwrap());
        [
            profile(&gpu, 30, 256, histogram_shared(&input, &mut bins, 9000)),
            profile(&gpu, (4, 4), (16, 16), mandelbrot(&mut gpu.zeros(4096).unwrap(), 64)),
        ]
    });
    assert_eq!(profiles[0], profiles[1]);
    assert_eq!(profiles[0], profiles[2]);
}

#[test]
fn checks_change_no_counter_and_still_find_races() {
    let checking = simulator().checks(true).profile(true).build().unwrap();
    let counters = [profiling(), checking.clone()].map(|gpu| {
        let (input, mut out) = (gpu.zeros(512).unwrap(), gpu.zeros(512).unwrap());
        // The checker keeps the loads of the two fields that this leaves unused.
        let particles = gpu.zeros(512).unwrap();
        let one_field = micro::aos_one_field(&particles, &mut out);
        [
            profile(&gpu, 2, 256, one_field),
            profile(&gpu, 2, 256, reduce_divergent(&input, &mut out)),
        ]
        .map(|profile| profile.counters)
    });
    assert_eq!(counters[0], counters[1]);

    let (input, mut out) = (checking.upload(&[1.0, 2.0]).unwrap(), checking.zeros(1).unwrap());
    let race = checking.launch(1, 2, micro::spaced(&input, &mut out, [1, 0], [0, 0]));
    assert_eq!(race.unwrap_err().kind(), ErrorKind::DataRace);
}

#[test]
fn a_launch_has_a_profile_only_if_asked_and_computes_the_same() {
    for on in [false, true] {
        let gpu = simulator().checks(false).profile(on).build().unwrap();
        let (x, mut y) = (gpu.upload(&[2.0; 40]).unwrap(), gpu.upload(&[1.0; 40]).unwrap());
        let report = gpu.launch(2, 32, saxpy(3.0, &x, &mut y, 40)).unwrap();
        assert_eq!(y.to_vec().unwrap(), [7.0; 40]);
        assert_eq!((report.profile().is_some(), gpu.timeline().is_some()), (on, on));
        assert_eq!(report.measured_time(), None);
        if let Some(profile) = report.profile() {
            assert_eq!(report.engine(), Engine::Interpreter);
            assert_eq!((profile.flops.float32, profile.global_loads.sectors), (80, 10));
            assert_eq!((profile.branches.executed, profile.branches.divergent), (2, 1));
            assert_eq!(profile.arithmetic_intensity(), Some(80.0 / 384.0));
        }
    }
}

#[test]
fn a_view_that_starts_inside_a_sector_costs_one_more() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros::<f32>(64).unwrap(), gpu.zeros(32).unwrap());
    let loads = profile(&gpu, 1, 32, micro::copy::<f32>(&input.view(1..33).unwrap(), &mut out))
        .global_loads;
    assert_eq!((loads.sectors, loads.ideal_sectors, loads.efficiency()), (5, 4, 0.8));
}

#[kernel]
fn everywhere(#[constant] table: &[f64], out: &mut [f64], total: &mut u32) {
    #[shared]
    let mut counts: [u32; 4];
    let t = threadIdx.x;
    let mut dynamic = [0.0_f32; 8];
    dynamic[t % 2] = 1.0;
    let mut unrolled = [0.0; 4];
    for (i, value) in unrolled.iter_mut().enumerate() {
        *value = table[i];
    }
    if t < 4 {
        counts[t] = 0;
    }
    syncthreads();
    atomic_add(&mut counts[t % 4], 2);
    atomic_add(total, 1);
    out[t] = table[t % 3] + unrolled[3] + dynamic[blockIdx.x] as f64;
}

#[test]
fn each_kind_of_memory_is_counted_on_its_own_line() {
    let gpu = profiling();
    let (table, mut out) = (gpu.zeros(4).unwrap(), gpu.zeros(64).unwrap());
    let profile = profile(&gpu, 1, 64, everywhere(&table, &mut out, &mut gpu.zeros(1).unwrap()));
    let line = |text| profile.lines.iter().find(|line| line.text.contains(text)).unwrap().counters;

    let shared = line("&mut counts").shared_atomics;
    assert_eq!((shared.requests, shared.operations), (2, 64));
    assert_eq!((shared.collisions, shared.transactions), (56, 16));
    let global = line("atomic_add(total").global_atomics;
    assert_eq!((global.requests, global.collisions, global.transactions), (2, 62, 2));
    assert_eq!(line("dynamic[t % 2]").local_stores.sectors, 16);
    assert_eq!(line("*value =").local_stores.requests, 0);
    let last = line("out[t]");
    assert_eq!((last.constant_loads.wavefronts, last.local_loads.sectors), (6, 8));
    assert_eq!((last.flops.float64, profile.global_loads.requests, profile.barriers), (128, 0, 2));

    let mut sum = gpu_runtime::profiling::Counters::default();
    profile.lines.iter().for_each(|line| sum += line.counters);
    assert_eq!(sum, profile.counters);
    let share: f64 = profile.lines.iter().map(|line| line.time_share).sum();
    assert!((share - 1.0).abs() < 1e-9, "{share}");
}

#[kernel]
fn look_up(texture: &Texture2D<f32>, #[constant] weights: &[f32], out: &mut [f32]) {
    let t = threadIdx.x;
    let along = tex2d(texture, (t % 32) as f32 + 0.75, 0.75);
    let down = tex2d(texture, 0.75, (t % 32) as f32 + 0.75);
    let uniform = weights[t / 32];
    let scattered = weights[t % 8];
    out[t] = along + down + uniform + scattered;
}

#[test]
fn textures_count_sectors_and_constants_count_different_addresses() {
    let gpu = profiling();
    let (weights, mut out) = (gpu.zeros(8).unwrap(), gpu.zeros(64).unwrap());
    for (filter, texels) in [(Filter::Nearest, 1), (Filter::Linear, 4)] {
        let texture = gpu.texture([64, 64], &[0.0; 4096], Sampler::default().filter(filter));
        let profile = profile(&gpu, 1, 64, look_up(&texture.unwrap(), &weights, &mut out));
        let line = |text| profile.lines.iter().find(|it| it.text.contains(text)).unwrap().counters;

        let [along, down] = ["let along", "let down"].map(|text| line(text).texture_loads);
        assert_eq!([along.requests, down.requests], [2 * texels; 2]);
        // The right neighbours of a row of texels reach into a fifth sector.
        assert_eq!(along.sectors, 2 * (4 * texels + texels / 2));
        assert_eq!((down.sectors, down.efficiency()), (2 * 32 * texels, 0.125));

        let passes = ["let uniform", "let scattered"].map(|text| line(text).constant_loads);
        assert_eq!(
            passes.map(|it| (it.requests, it.wavefronts, it.conflicts)),
            [(2, 2, 0), (2, 16, 14)]
        );
        assert_eq!(
            (profile.texture_loads.requests, profile.global_loads.requests),
            (4 * texels, 0)
        );
    }
}

#[test]
fn only_lanes_of_one_warp_can_diverge() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(256).unwrap(), gpu.zeros(256).unwrap());
    let [lanes, warps] =
        [0, 5].map(|bit| profile(&gpu, 1, 256, micro::branch_loops(&input, &mut out, bit, 64)));
    assert_eq!((lanes.branches.divergent, warps.branches.divergent), (8, 0));
    assert!(lanes.active_lanes() < 20.0 && warps.active_lanes() == 32.0);
}

#[test]
fn a_loop_over_steps_has_one_test_for_each_iteration() {
    #[kernel]
    fn steps(out: &mut [u32], end: usize, step: usize) {
        for j in (0..32).step_by(8) {
            out[j * 32 + threadIdx.x] = 1;
        }
        for j in (0..end).step_by(step) {
            out[j * 32 + threadIdx.x] = 2;
        }
        for j in (0..end as i32).step_by(step) {
            out[j as usize * 32 + threadIdx.x] = 3;
        }
        for j in (0..=end - 1).step_by(step) {
            out[j * 32 + threadIdx.x] = 4;
        }
        for j in (0..end).step_by(step) {
            out[j * 32 + threadIdx.x] = 5;
            if j > usize::MAX - step {
                break;
            }
        }
    }
    let gpu = profiling();
    let profile = profile(&gpu, 1, 32, steps(&mut gpu.zeros(1024).unwrap(), 32, 8));
    let executed = profile.lines.iter().map(|line| line.counters.branches.executed);
    // Four tests go on and one ends the loop. The last four are the `if`'s.
    assert_eq!(Vec::from_iter(executed.filter(|&count| count > 0)), [5, 5, 5, 5, 5, 4]);
}
