//! Estimated times. The `estimates` benchmark has the whole table.

#[path = "../../benches/estimates/calibration/guarded.rs"]
mod guarded;

use gpu_runtime::intrinsics::packed;
use gpu_runtime::prelude::*;
use gpu_runtime::profiling::Bound;
use gpu_runtime::{Call, Dim3, Profile, Properties};

use crate::kernels::textbook::{reduce_sequential, stencil_naive};
use crate::kernels::{Bench, micro};
use crate::support::{Row, rows, simulator};
use crate::{profile, profiling};

fn median_us(row: &Row) -> f64 {
    row.text("median_us").parse().unwrap()
}

/// The time of a launch of the calibration set.
fn queued_us(name: &str) -> f64 {
    median_us(rows("calibration.csv").iter().find(|row| row.text("kernel") == name).unwrap())
}

#[test]
fn estimates_are_near_the_measured_times_and_name_the_bound() {
    let gpu = simulator().build().unwrap();
    let (bench, rows) = (Bench::new(&gpu, 1 << 22), rows("timings.csv"));
    // Each of these launches stood alone between two events, which add what they add to an empty one.
    let events = median_us(&rows[0]) - queued_us("1 × 32 stores");
    for (kernel, params, bound) in [
        ("transpose_naive", "n=2048", Bound::L2),
        ("transpose_tiled", "n=2048", Bound::L1AndShared),
        ("mandelbrot", "n=256", Bound::Latency),
        ("nbody_naive", "n=1024", Bound::Latency),
    ] {
        let is_it = |row: &&Row| (row.text("kernel"), row.text("params")) == (kernel, params);
        let row = rows.iter().rfind(is_it).unwrap();
        let profile = bench.with(row, |grid, block, call| gpu.estimate(grid, block, call).unwrap());
        let ratio = profile.estimated_time.as_secs_f64() * 1e6 / (median_us(row) - events);
        assert!(
            (0.6..1.4).contains(&ratio) && profile.estimate.bound == bound,
            "{ratio}: {profile}"
        );
    }
}

/// The launches are those of the benchmark. Zeros take the place of its random inputs.
#[test]
fn calibration_kernels_stay_within_15_percent_of_their_times() {
    use guarded::*;
    const M: usize = 1 << 20;
    let gpu = simulator().build().unwrap();
    let check = |name: &str, bound: Bound, grid: Dim3, block: Dim3, call: Call<'_>| {
        let profile = gpu.estimate(grid, block, call).unwrap();
        let ratio = profile.estimated_time.as_secs_f64() * 1e6 / queued_us(name);
        assert!((ratio - 1.0).abs() < 0.15, "{ratio}: {profile}");
        assert_eq!(profile.estimate.bound, bound, "{profile}");
    };
    let floats = |len| gpu.zeros::<f32>(len).unwrap();
    let bytes = |len| gpu.zeros::<u8>(len).unwrap();

    check("1 × 32 stores", Bound::Launch, 1.into(), 32.into(), mark(&mut bytes(32)));
    let (x, y) = (&floats(4 * M), &mut floats(4 * M));
    check("srad", Bound::Issue, (128, 128).into(), (16, 16).into(), srad(x, y, 2048, 0.3));
    check(
        "dct",
        Bound::L1AndShared,
        (256, 256).into(),
        (8, 8).into(),
        dct(x, &floats(64), y, 2048),
    );
    check("max_pool", Bound::Dram, 32768.into(), 128.into(), max_pool(&floats(16 * M), y, 128));
    let (x, y) = (&floats(9 * M / 4), &mut floats(9 * M / 4));
    check("invert", Bound::L2, 2048.into(), 128.into(), invert(x, y));
    let (x, y) = (&bytes(32 * M), &mut bytes(32 * M));
    check("tone_curve", Bound::Latency, 1024.into(), 256.into(), tone_curve(x, &floats(256), y));
}

#[test]
fn a_second_pass_over_a_row_reaches_dram_if_the_rows_in_flight_overflow_l2() {
    #[kernel]
    fn variances(rows: &[f32], out: &mut [f32], width: usize) {
        let own = || rows[blockIdx.x * width..][..width].iter().skip(threadIdx.x).step_by(32);
        let mean = own().sum::<f32>() / width as f32;
        out[blockIdx.x * 32 + threadIdx.x] = own().map(|x| (x - mean).powi(2)).sum();
    }
    // A T4 has 4 MiB of L2, and runs 640 such blocks at once.
    let gpu = Device::builder().name("t4").build().unwrap();
    for (width, passes) in [(512, 1.0), (16384, 2.0)] {
        let (rows, mut out) = (gpu.zeros(4096 * width).unwrap(), gpu.zeros(4096 * 32).unwrap());
        let profile = gpu.estimate(4096, 32, variances(&rows, &mut out, width)).unwrap();
        let times_read = profile.caches.dram_read_bytes as f64 / (4 * rows.len()) as f64;
        assert!((times_read - passes).abs() < 0.15, "{times_read} for {width}");
    }
}

#[test]
fn a_sample_says_so_and_stands_for_a_grid_far_too_large_to_run() {
    let (gpu, n) = (simulator().build().unwrap(), 1 << 12);
    let (input, mut out) = (gpu.zeros(n * n).unwrap(), gpu.zeros(n * n).unwrap());
    let call = stencil_naive(&input, &mut out, n);
    let profile = gpu.estimate((n / 16, n / 16), (16, 16), call).unwrap();
    assert!(profile.sampled_blocks.is_some_and(|blocks| blocks < 5000));
    assert!(profile.to_string().contains("blocks ran, and all counts are scaled up"));
    assert_eq!(profile.global_loads.requests, 5 * (n * n / 32) as u64);
    // Neighbouring blocks share their edges through L2, so each byte leaves DRAM about once.
    let times_read = profile.caches.dram_read_bytes as f64 / (4 * n * n) as f64;
    assert!((0.9..1.2).contains(&times_read), "{times_read}");
}

/// Each block waits for the one before it.
#[kernel]
fn relay(baton: &mut usize) {
    while atomic_load(baton) != blockIdx.x {}
    atomic_add(baton, 1);
}

#[test]
fn a_small_grid_and_blocks_that_wait_for_each_other_run_whole() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(300 * 256).unwrap(), gpu.zeros(300).unwrap());
    let small = gpu.estimate(300, 256, reduce_sequential(&input, &mut out)).unwrap();
    assert_eq!(small.sampled_blocks, None);
    assert_eq!(
        small.counters,
        profile(&gpu, 300, 256, reduce_sequential(&input, &mut out)).counters
    );

    let mut baton = gpu.zeros(1).unwrap();
    assert_eq!(gpu.estimate(9000, 1, relay(&mut baton)).unwrap().sampled_blocks, None);
    assert_eq!(baton.to_vec().unwrap(), [9000]);
}

#[kernel]
fn one_busy_thread(out: &mut [f32], rounds: usize) {
    if blockIdx.x == 7 && threadIdx.x == 0 {
        for _ in 0..rounds {
            out[0] = out[0] * 0.5 + 1.0;
        }
    }
}

#[test]
fn one_long_block_among_many_short_ones_sets_the_time() {
    let gpu = profiling();
    let [short, long] = [0, 20_000].map(|rounds| {
        profile(&gpu, 500, 32, one_busy_thread(&mut gpu.zeros(1).unwrap(), rounds)).estimated_time
    });
    assert!(long > 10 * short, "{short:?} and {long:?}");
}

#[test]
fn a_copy_takes_as_long_as_each_card_s_bandwidth_says() {
    for card in ["8800gtx", "k40", "t4", "rtx3090"].map(|name| Properties::named(name).unwrap()) {
        let gpu = Device::builder().model(card.clone()).build().unwrap();
        let n = 1 << 21;
        let (input, mut out) = (gpu.zeros(n).unwrap(), gpu.zeros(n).unwrap());
        let profile = gpu.estimate(n / 256, 256, micro::copy::<Float4>(&input, &mut out)).unwrap();
        let bytes = profile.caches.dram_read_bytes + profile.caches.dram_write_bytes;
        let share =
            bytes as f64 / profile.estimated_time.as_secs_f64() / card.memory_gb_per_second / 1e9;
        assert!((0.6..1.0).contains(&share), "{share}: {profile}");
        assert!(profile.residency.achieved_occupancy <= profile.residency.theoretical_occupancy);
    }
}

#[test]
fn a_model_without_speeds_still_gives_finite_figures() {
    let mut card = Properties::named("t4").unwrap();
    (card.clock_mhz, card.memory_gb_per_second, card.l2_cache) = (0, f64::NAN, 0);
    (card.f32_lanes_per_sm, card.f64_lanes_per_sm, card.l1_and_shared_per_sm) = (0, 0, 0);
    let gpu = Device::builder().model(card).profile(true).build().unwrap();
    let (input, mut out) = (gpu.zeros(512).unwrap(), gpu.zeros(2).unwrap());
    let text = format!("{:?}", profile(&gpu, 2, 256, reduce_sequential(&input, &mut out)));
    assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
}

/// The two estimates of a kernel that takes a switch, in seconds.
fn both_ways(mut estimate: impl FnMut(&Device, bool) -> Profile) -> [f64; 2] {
    let gpu = simulator().build().unwrap();
    [false, true].map(|switch| estimate(&gpu, switch).estimated_time.as_secs_f64())
}

#[test]
fn stores_to_structs_are_cheap_where_their_sectors_were_just_loaded() {
    #[kernel]
    fn shift(from: &[[f32; 6]], to: &mut [[f32; 6]], in_place: bool) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        to[i] = if in_place { to[i] } else { from[i] }.map(|part| part + 1.0);
    }
    let [copying, in_place] = both_ways(|gpu, in_place| {
        let (from, mut to) = (gpu.zeros(1 << 20).unwrap(), gpu.zeros(1 << 20).unwrap());
        gpu.estimate(1 << 12, 256, shift(&from, &mut to, in_place)).unwrap()
    });
    assert!(in_place < 0.8 * copying, "{in_place} and {copying}");
}

#[test]
fn local_arrays_that_overflow_the_caches_reach_dram() {
    #[kernel]
    fn tally<const N: usize>(out: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        let (mut counts, mut state) = ([0_u32; N], i as u32);
        for _ in 0..32 {
            state = state.wrapping_mul(0x9E37_79B9).wrapping_add(1);
            counts[(state >> 16) as usize % N] += 1;
        }
        out[i] = counts.into_iter().fold(0, u32::max);
    }
    let [small, large] = both_ways(|gpu, large| {
        let out = &mut gpu.zeros(1 << 19).unwrap();
        let call = if large { tally::<64>(out) } else { tally::<8>(out) };
        // The copy that `into_iter` makes takes no registers.
        assert!(gpu.resources(&call).unwrap().registers <= 32);
        let profile = gpu.estimate(1 << 11, 256, call).unwrap();
        assert_eq!(profile.estimate.bound == Bound::Dram, large, "{profile}");
        assert_eq!(profile.caches.dram_read_bytes > 100 << 20, large, "{profile}");
        profile
    });
    assert!(large > 4.0 * small, "{large} and {small}");
}

#[test]
fn a_division_is_cheaper_by_a_divisor_that_stays() {
    #[kernel]
    fn divide<const STAYS: bool>(values: &mut [u32]) {
        let value = &mut values[blockIdx.x * blockDim.x + threadIdx.x];
        let by = *value | 1;
        *value = (0..1000).fold(*value, |x, round| !x % if STAYS { by } else { by + round });
    }
    let [changing, staying] = both_ways(|gpu, stays| {
        let values = &mut gpu.zeros(256).unwrap();
        let call = if stays { divide::<true>(values) } else { divide::<false>(values) };
        gpu.estimate(1, 256, call).unwrap()
    });
    assert!(staying < 0.7 * changing, "{staying} and {changing}");
}

#[test]
fn a_launch_finds_in_l2_what_the_last_ones_have_left_there() {
    // A T4 has 4 MiB of L2.
    let gpu = Device::builder().name("t4").build().unwrap();
    let mut buffers = [1 << 15, 1 << 19].map(|n| [(); 2].map(|()| gpu.zeros(n).unwrap()));
    let mut copy = |which: usize| {
        let [input, out] = &mut buffers[which];
        gpu.estimate(input.len() / 256, 256, micro::copy::<Float4>(input, out)).unwrap()
    };
    let [first, again, large, evicted] = [0, 0, 1, 0].map(&mut copy);
    assert_eq!(first, again);
    assert_eq!(again.caches.reused_bytes, again.caches.dram_read_bytes);
    assert_eq!((large.caches.reused_bytes, evicted.caches.reused_bytes), (0, 0));
    assert!(evicted.estimated_time > again.estimated_time, "{evicted}\n{again}");
    assert_eq!(evicted.counters, again.counters);
}

#[test]
fn a_scattered_load_gets_more_of_the_time_than_a_coalesced_one_beside_it() {
    #[kernel]
    fn add(rows: &[f32], columns: &[f32], out: &mut [f32], n: usize) {
        let (x, y) = (blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
        let along = rows[y * n + x];
        let down = columns[x * n + y];
        out[y * n + x] = along + down;
    }
    let gpu = simulator().build().unwrap();
    for n in [32, 1024] {
        let (input, mut out) = (gpu.zeros(n * n).unwrap(), gpu.zeros(n * n).unwrap());
        let profile = gpu.estimate((n / 32, n / 4), (32, 4), add(&input, &input, &mut out, n));
        let lines = profile.unwrap().lines;
        let [along, down] = ["let along", "let down"]
            .map(|text| lines.iter().find(|line| line.text.contains(text)).unwrap().time_share);
        assert!(down > 3.0 * along, "{down} and {along} for {n}");
    }
}

#[test]
fn operations_that_the_card_fuses_are_one_instruction() {
    #[kernel]
    fn mixtures(words: &mut [[u32; 8]]) {
        let [a, b, c, ..] = words[threadIdx.x];
        let product = a.wrapping_mul(b).wrapping_add(c);
        let sum = product.wrapping_add(a).wrapping_add(b);
        let choice = (sum & a) | (!sum & b);
        let shifted = (choice << 3).wrapping_add(product);
        let halves = packed::min::<u16>(shifted, sum);
        let bytes = packed::saturating_add::<u8>(halves, choice);
        words[threadIdx.x] = [bytes, 0, 0, product, sum, choice, shifted, halves];
    }
    let gpu = profiling();
    let profile = profile(&gpu, 1, 32, mixtures(&mut gpu.zeros(32).unwrap()));
    let counts = ["product", "sum", "choice", "shifted", "halves", "bytes"].map(|name| {
        let line = profile.lines.iter().find(|line| line.text.contains(&format!("let {name}")));
        line.unwrap().counters.instructions.total()
    });
    assert_eq!(counts, [1, 1, 1, 1, 1, 7]);
}

#[test]
fn a_short_loop_is_unrolled_however_its_ends_are_written() {
    #[kernel]
    fn windows(input: &[f32], out: &mut [[f32; 2]]) {
        let at = threadIdx.x;
        let of_range: f32 = (at..at + 6).map(|at| input[at]).sum();
        let of_slice: f32 = input[at + 32..at + 38].iter().sum();
        out[at] = [of_range, of_slice];
    }
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(70).unwrap(), gpu.zeros(32).unwrap());
    let profile = profile(&gpu, 1, 32, windows(&input, &mut out));
    // The one that is left ends the thread.
    assert_eq!(profile.instructions.control, 1, "{profile}");
}

#[test]
fn only_the_range_checks_that_the_card_s_code_keeps_cost_instructions() {
    #[kernel]
    fn look_up(places: &[u32], table: &[f32], out: &mut [f32]) {
        let place = places[threadIdx.x] as usize;
        let proved = table[place % 64];
        let checked = table[place];
        out[threadIdx.x] = proved + checked;
    }
    let gpu = profiling();
    let (places, table) = (gpu.zeros(32).unwrap(), gpu.zeros(64).unwrap());
    let profile = profile(&gpu, 1, 32, look_up(&places, &table, &mut gpu.zeros(32).unwrap()));
    let branches = ["let proved", "let checked"].map(|text| {
        let line = profile.lines.iter().find(|line| line.text.contains(text));
        line.unwrap().counters.instructions.control
    });
    assert_eq!(branches, [0, 1]);
}

#[test]
fn instructions_follow_values_that_come_from_other_threads() {
    #[kernel]
    fn squares(out: &mut [f32], counts: &mut [u32]) {
        #[shared]
        let mut passed: [u32; 64];
        let t = threadIdx.x;
        passed[t] = counts[t];
        counts[t] = 0;
        let voters = syncthreads_count(t < 5);
        let mut x = out[t];
        for _ in 0..shfl_sync(FULL_MASK, passed[63 - t], 0) + voters {
            x *= x;
        }
        out[t] = x;
    }
    let gpu = profiling();
    let mut counts = gpu.upload(&Vec::from_iter(0..64)).unwrap();
    let profile = profile(&gpu, 1, 64, squares(&mut gpu.zeros(64).unwrap(), &mut counts));
    assert_eq!(profile.instructions.float32, (63 + 5) + (31 + 5));
}
