//! Advice names the line and the fix, and a good kernel gets none.

use gpu_runtime::Profile;
use gpu_runtime::prelude::*;

use crate::kernels::{micro, textbook::*};
use crate::{profile, profiling};

/// Asserts that there is advice with these words on the line with this text.
#[track_caller]
fn assert_advice(profile: &Profile, line: &str, words: &str) {
    let line = profile.lines.iter().find(|it| it.text.contains(line)).unwrap().line;
    let mut advice = profile.advice.iter().filter(|advice| advice.line == line);
    assert!(advice.any(|advice| advice.to_string().contains(words)), "{profile}");
}

#[test]
fn the_advice_on_a_transpose_leads_to_one_that_gets_none() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(1 << 16).unwrap(), gpu.zeros(1 << 16).unwrap());
    let naive = profile(&gpu, (8, 8), (32, 8), transpose_naive(&input, &mut out, 256));
    assert_advice(&naive, "out[x * n", "store to `out` takes 32.0 sectors where 4.0 would do");
    assert_advice(&naive, "out[x * n", "lanes are 1024 bytes apart");
    let tiled = profile(&gpu, (8, 8), (32, 8), transpose_tiled::<32>(&input, &mut out, 256));
    assert_advice(&tiled, "= tile[tx]", "32-way bank conflict on `tile`: pad the row to 33");
    let padded = profile(&gpu, (8, 8), (32, 8), transpose_tiled::<33>(&input, &mut out, 256));
    assert_eq!((padded.bank_conflicts(), padded.advice), (0, vec![]));
}

#[test]
fn each_step_of_a_reduction_gets_the_advice_for_the_next() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(512).unwrap(), gpu.zeros(2).unwrap());
    let divergent = profile(&gpu, 2, 256, reduce_divergent(&input, &mut out));
    assert_advice(&divergent, "t % (2 * d)", "let whole warps go the same way");
    // The card's code is unrolled, and so has no division.
    assert!(!divergent.to_string().contains("dividing"), "{divergent}");
    let strided = profile(&gpu, 2, 256, reduce_strided(&input, &mut out));
    assert_advice(&strided, "s[i] +=", "8-way bank conflict on `s`: let neighbouring lanes");
    assert_eq!(profile(&gpu, 2, 256, reduce_sequential(&input, &mut out)).advice, []);
}

#[test]
fn a_division_by_a_loaded_value_is_pointed_out() {
    #[kernel]
    fn divide(values: &mut [u32]) {
        let value = &mut values[threadIdx.x];
        *value = u32::MAX / (*value | 1);
    }
    let gpu = profiling();
    let profile = profile(&gpu, 1, 32, divide(&mut gpu.zeros(32).unwrap()));
    assert_advice(&profile, "u32::MAX /", "dividing by a variable");
}

#[test]
fn structs_atomics_and_uneven_loops_get_their_own_fixes() {
    let gpu = profiling();
    let values: Vec<f32> = (0..1 << 15).map(|i| (i * 37 % 256) as f32 / 256.0).collect();
    let (input, mut out) = (gpu.upload(&values).unwrap(), gpu.zeros(256).unwrap());
    let fields = profile(&gpu, 1, 256, micro::aos_one_field(&gpu.zeros(256).unwrap(), &mut out));
    assert_advice(&fields, "let particle", "keep each field in a buffer of its own");
    let uneven = profile(&gpu, 1, 256, micro::loop_by_lane(&input, &mut out, 32));
    assert_advice(&uneven, "for _ in", "about as many iterations");

    let mut bins = gpu.zeros(256).unwrap();
    let spread = profile(&gpu, 64, 256, histogram_global(&input, &mut bins, 1 << 15));
    assert_advice(&spread, "atomic_add", "gather in shared memory");
    let same = profile(&gpu, 1, 256, histogram_global(&gpu.zeros(256).unwrap(), &mut bins, 256));
    assert_advice(&same, "atomic_add", "of the atomics on `bins` collide");
}

#[kernel(registers = 16)]
fn crowded(values: &mut [f64]) {
    let mut all = [0.0; 24];
    #[unroll]
    for i in 0..24 {
        all[i] = values[i * 40 + threadIdx.x];
    }
    syncthreads();
    values[threadIdx.x] = all.iter().sum();
}

#[test]
fn spills_and_ragged_blocks_are_pointed_out() {
    let gpu = profiling();
    let profile = profile(&gpu, 1, 40, crowded(&mut gpu.zeros(960).unwrap()));
    assert!(profile.residency.spilled_registers > 0, "{profile}");
    for words in ["registers spill past the cap of 16", "a block of 40 leaves 24 lanes empty"] {
        assert!(profile.to_string().contains(words), "{profile}");
    }
}

#[test]
fn an_iterator_that_owns_a_short_array_needs_no_memory() {
    #[kernel]
    fn lengths(x: &[f32], out: &mut [f32]) {
        let v = [x[threadIdx.x], x[threadIdx.x + 32], 1.0];
        out[threadIdx.x] = v.into_iter().zip([3.0, 2.0, 1.0]).map(|(c, w)| c * c * w).sum();
    }
    let gpu = profiling();
    let profile =
        profile(&gpu, 1, 32, lengths(&gpu.zeros(64).unwrap(), &mut gpu.zeros(32).unwrap()));
    assert_eq!((profile.local_loads.requests, &profile.advice), (0, &vec![]), "{profile}");
}

#[test]
fn a_local_array_is_pointed_out_once_and_a_wide_element_gets_no_vector() {
    #[kernel]
    fn pick(cells: &mut [[f32; 9]]) {
        let mut cell = cells[threadIdx.x];
        cell[0] = cell[threadIdx.x % 9];
        cells[threadIdx.x][0] = cell[threadIdx.x % 7] + cell.map(f32::abs)[threadIdx.x % 5];
    }
    let gpu = profiling();
    let text = profile(&gpu, 1, 32, pick(&mut gpu.zeros(32).unwrap())).to_string();
    let counts =
        ["`cell` is in local", "indexed here is in local", "a buffer of its own", "Float4"];
    assert_eq!(counts.map(|words| text.matches(words).count()), [1, 1, 2, 0], "{text}");
}

#[test]
fn the_fix_for_atomics_depends_on_where_they_go() {
    #[kernel]
    fn count(bins: &mut [u32], rounds: usize) {
        for round in 0..rounds {
            let i = (round * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
            let bin = i * 7919 % bins.len();
            atomic_add(&mut bins[bin], 1);
        }
    }
    let gpu = profiling();
    let cases = [
        (1, (1, 1), "combine the warp's values"),
        (8, (1, 1), "gather in shared memory"),
        (256, (2048, 1), "launch fewer blocks"),
        (1 << 16, (2048, 8), "`atomic_load` first"),
    ];
    for (bins, (blocks, rounds), fix) in cases {
        let counted = profile(&gpu, blocks, 32, count(&mut gpu.zeros(bins).unwrap(), rounds));
        assert_advice(&counted, "atomic_add", fix);
    }
}

#[test]
fn a_grid_that_leaves_room_on_the_card_is_not_blamed_on_occupancy() {
    #[kernel]
    fn chase(next: &[usize], out: &mut [usize]) {
        out[blockIdx.x * 32 + threadIdx.x] = (0..40).fold(0, |at, hop| next[at + hop * 32]);
    }
    let gpu = profiling();
    let (next, mut out) = (gpu.zeros(1280).unwrap(), gpu.zeros(264 * 32).unwrap());
    let profile = profile(&gpu, 264, 32, chase(&next, &mut out));
    let [advice] = &profile.advice[..] else { panic!("{profile}") };
    assert!(advice.problem.starts_with("the grid fills 6% of the card"), "{profile}");
}
