//! Coalescing, banks, constants and local arrays.

use super::*;
use crate::kernels::micro::{self, Particle};
use crate::kernels::textbook::*;
use crate::{profile, profiling};

#[test]
fn the_advice_on_a_transpose_leads_to_one_that_gets_none() {
    let (gpu, n) = (h100(), 2048);
    let (input, mut out) = (gpu.zeros(n * n).unwrap(), gpu.zeros(n * n).unwrap());
    let run = |call: Call<'_>| estimate(&gpu, (n / 32, n / 32), (32, 8), call);
    let naive = run(transpose_naive(&input, &mut out, n));
    let tiled = run(transpose_tiled::<32>(&input, &mut out, n));
    let padded = run(transpose_tiled::<33>(&input, &mut out, n));
    let words = "store to `out` takes 32.0 sectors where 4.0 would do: lanes are 8192 bytes apart";
    assert_helps(words, &naive, &tiled);
    assert_helps("32-way bank conflict on `tile`: pad the row to 33", &tiled, &padded);
    assert!(first_line(&naive).contains("out[x * n") && first_line(&tiled).contains("= tile[tx]"));
    assert_eq!(padded.advice, []);
}

#[test]
fn a_small_launch_is_told_what_a_large_one_would_pay_for() {
    let gpu = profiling();
    let (input, mut out) = (gpu.zeros(1024).unwrap(), gpu.zeros(1024).unwrap());
    let small = profile(&gpu, 1, (32, 8), transpose_tiled::<32>(&input, &mut out, 32));
    assert_eq!(small.advice[0].fix, "pad the row to 33");
    assert!(small.advice[0].saving < Some(0.25), "{small}");
}

#[test]
fn fields_get_buffers_of_their_own_or_become_a_vector() {
    #[kernel]
    fn fill<T: DeviceCopy>(out: &mut [T], value: T) {
        out[index()] = value;
    }
    #[kernel]
    fn fill_parts(out: &mut [Float4], value: f32) {
        out[index()].x = value;
        out[index()].y = value;
        out[index()].z = value;
        out[index()].w = value;
    }
    #[kernel]
    fn first_parts(input: &[Float4], out: &mut [f32]) {
        out[index()] = input[index()].x;
    }
    let (gpu, n) = (h100(), 8 * N);
    let run = |call: Call<'_>| estimate(&gpu, n / 1024, 1024, call);
    let (particles, mut out) = (gpu.zeros::<Particle>(n).unwrap(), gpu.zeros(n).unwrap());
    let field = run(micro::aos_one_field(&particles, &mut out));
    let apart = run(micro::copy::<f32>(&gpu.zeros(n).unwrap(), &mut out));
    assert_helps("keep each field in a buffer of its own", &field, &apart);

    let mut vectors = gpu.zeros(n).unwrap();
    let whole = of_all(&gpu, fill(&mut vectors, Float4::new(1.0, 1.0, 1.0, 1.0)));
    let arrays = of_all(&gpu, fill(&mut gpu.zeros(N).unwrap(), [1.0_f32; 4]));
    assert_helps("or use a `Float4`", &arrays, &whole);
    assert_helps("whole element at once", &of_all(&gpu, fill_parts(&mut vectors, 1.0)), &whole);
    let first = run(first_parts(&vectors, &mut out));
    assert_helps("keep each field in a buffer of its own", &first, &apart);
    assert_lacks("Float4", &first);
    assert_lacks("whole element", &first);
    assert_lacks("Float4", &of_all(&gpu, fill(&mut gpu.zeros(N).unwrap(), [1.0_f32; 9])));
}

#[test]
fn elements_that_nobody_uses_are_not_for_neighbouring_threads_to_take() {
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(16 * N).unwrap(), gpu.zeros(N).unwrap());
    let [sparse, dense] =
        [16, 1].map(|by| of_all(&gpu, micro::spaced(&input, &mut out, [by, 0], [1, 0])));
    assert_helps("keep the elements that are used together", &sparse, &dense);
    assert_lacks("threadIdx.x", &sparse);
}

#[test]
fn a_narrow_block_is_widened_and_a_stencil_s_edges_are_left_alone() {
    let (gpu, n) = (h100(), 2048);
    let (input, mut out) = (gpu.zeros(n * n).unwrap(), gpu.zeros(n * n).unwrap());
    let [narrow, wide] = [(2, 128), (32, 8)]
        .map(|(x, y)| estimate(&gpu, (n / x, n / y), (x, y), stencil_naive(&input, &mut out, n)));
    assert_helps("a warp spans 16 rows, so make the block wider", &narrow, &wide);
    assert_lacks("threadIdx.x", &narrow);
    let square = |call: Call<'_>| estimate(&gpu, (n / 16, n / 16), (16, 16), call);
    assert_lacks("sectors", &square(stencil_naive(&input, &mut out, n)));
    assert_lacks("sectors", &square(stencil_shared(&input, &mut out, n)));
}

#[test]
fn only_indices_that_come_from_a_buffer_can_be_sorted() {
    #[kernel]
    fn gather(places: &[u32], values: &[f32], out: &mut [f32]) {
        out[index()] = values[places[index()] as usize];
    }
    #[kernel]
    fn hashed(values: &[f32], out: &mut [f32]) {
        out[index()] = values[index() * index() * 40_503 % N];
    }
    let (gpu, mut places) = (h100(), random(N, N as u32));
    let (values, mut out) = (gpu.zeros(N).unwrap(), gpu.zeros(N).unwrap());
    let scattered = of_all(&gpu, gather(&gpu.upload(&places).unwrap(), &values, &mut out));
    places.sort_unstable();
    let sorted = of_all(&gpu, gather(&gpu.upload(&places).unwrap(), &values, &mut out));
    assert_helps("sort or group the indices", &scattered, &sorted);
    assert_lacks("sectors", &of_all(&gpu, hashed(&values, &mut out)));
    let (keys, table) = (gpu.upload(&random(N, 1024)).unwrap(), gpu.zeros(1024).unwrap());
    assert_lacks("sort", &of_all(&gpu, gather(&keys, &table, &mut out)));
}

#[test]
fn indices_too_sparse_to_share_sectors_are_not_worth_sorting() {
    #[kernel]
    fn gather(places: &[u32], values: &[f32], out: &mut [f32]) {
        out[index()] = values[places[index()] as usize];
    }
    let (gpu, n) = (h100(), N / 4);
    let (values, mut out) = (gpu.zeros(64 * n).unwrap(), gpu.zeros(n).unwrap());
    let mut with = |places: &[u32]| {
        estimate(&gpu, n / 256, 256, gather(&gpu.upload(places).unwrap(), &values, &mut out))
    };
    assert_lacks("sort", &with(&random(n, 64 * n as u32)));
    let mut dense = random(n, 2 * n as u32);
    let scattered = with(&dense);
    dense.sort_unstable();
    assert_helps("sort or group the indices", &scattered, &with(&dense));
}

#[test]
fn rows_that_are_looked_up_are_shared_by_warps() {
    #[kernel]
    fn sum_rows<const LANES: usize>(rows: &[u32], table: &[f32], out: &mut [f32]) {
        let (own, lane) = (index() / LANES, index() % LANES);
        let mut sum = 0.0;
        for j in 0..128 / LANES {
            sum += table[rows[own] as usize * 128 + j * LANES + lane];
        }
        out[index()] = sum;
    }
    let (gpu, n) = (h100(), 1 << 15);
    let rows = gpu.upload(&random(n, n as u32)).unwrap();
    let (table, mut out) = (gpu.zeros(128 * n).unwrap(), gpu.zeros(32 * n).unwrap());
    let alone = estimate(&gpu, n / 128, 128, sum_rows::<1>(&rows, &table, &mut out));
    let shared = estimate(&gpu, n / 4, 128, sum_rows::<32>(&rows, &table, &mut out));
    assert_helps("let a warp share each stretch", &alone, &shared);
    assert_lacks("sort", &alone);
}

#[test]
fn neither_a_search_nor_a_recurrence_is_shared_or_reordered() {
    #[kernel]
    fn search(sorted: &[u32], out: &mut [u32]) {
        let key = (index() * 7919 % sorted.len()) as u32;
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = (low + high) / 2;
            if sorted[middle] < key { low = middle + 1 } else { high = middle }
        }
        out[index()] = low as u32;
    }
    #[kernel]
    fn hash(starts: &[u32], values: &[u32], out: &mut [u32]) {
        let own = &values[starts[index()] as usize..starts[index() + 1] as usize];
        out[index()] =
            own.iter().fold(0_u32, |hash, value| (hash ^ value).wrapping_mul(16_777_619));
    }
    let (gpu, n) = (h100(), 200 * 128);
    let sorted = gpu.upload(&Vec::from_iter(0..1 << 20)).unwrap();
    let mut out = gpu.zeros(n).unwrap();
    assert_lacks("sectors", &estimate(&gpu, 200, 128, search(&sorted, &mut out)));

    let mut starts = random(n + 1, 1 << 20);
    starts.sort_unstable();
    let hashed = estimate(&gpu, 200, 128, hash(&gpu.upload(&starts).unwrap(), &sorted, &mut out));
    assert_lacks("share", &hashed);
}

#[test]
fn records_in_a_flat_buffer_become_vectors_or_get_buffers_of_their_own() {
    #[kernel]
    fn fill_flat<const FIELDS: usize>(out: &mut [f32]) {
        for field in 0..FIELDS {
            out[FIELDS * index() + field] = 1.0;
        }
    }
    #[kernel]
    fn fill_planes(out: &mut [f32]) {
        for field in 0..3 {
            out[field * N + index()] = 1.0;
        }
    }
    #[kernel]
    fn fill_vectors(out: &mut [Float4]) {
        out[index()] = Float4::new(1.0, 1.0, 1.0, 1.0);
    }
    let gpu = h100();
    let mut out = gpu.zeros(4 * N).unwrap();
    let vectors = of_all(&gpu, fill_vectors(&mut gpu.zeros(N).unwrap()));
    assert_helps("as one vector", &of_all(&gpu, fill_flat::<4>(&mut out)), &vectors);
    let triples = of_all(&gpu, fill_flat::<3>(&mut out));
    assert_helps("in a buffer of its own", &triples, &of_all(&gpu, fill_planes(&mut out)));
    assert_lacks("vector", &triples);
}

#[test]
fn rows_of_a_sparse_matrix_are_shared_by_warps() {
    #[kernel]
    fn sum_rows(starts: &[u32], values: &[f32], out: &mut [f32], lanes: usize) {
        let (row, lane) = (index() / lanes, index() % lanes);
        let own = (starts[row] as usize + lane..starts[row + 1] as usize).step_by(lanes);
        out[index()] = own.map(|at| values[at]).sum();
    }
    let (gpu, rows) = (h100(), 1 << 14);
    let starts = random(rows + 1, 64).into_iter().zip(0..).map(|(more, row)| row * 256 + more);
    let starts = gpu.upload(&Vec::from_iter(starts)).unwrap();
    let (values, mut out) = (gpu.zeros(257 * rows).unwrap(), gpu.zeros(32 * rows).unwrap());
    let [alone, shared] = [1, 32].map(|lanes| {
        estimate(&gpu, rows * lanes / 128, 128, sum_rows(&starts, &values, &mut out, lanes))
    });
    assert_helps("let a warp share each stretch", &alone, &shared);
    assert_lacks("sort", &alone);
    assert_lacks("share a loop", &shared);
}

#[test]
fn conflicts_in_a_flat_array_have_fixes_unless_the_data_chooses_the_bank() {
    /// Thread `t` reads `t * stride`, or where `places` says.
    #[kernel]
    fn reread<const BY_DATA: bool>(places: &[u32], out: &mut [f32], stride: usize) {
        #[shared]
        let mut cells: [f32; 33 * 33];
        cells[threadIdx.x] = 1.0;
        syncthreads();
        let at = if BY_DATA { places[index()] as usize } else { threadIdx.x % 32 * stride };
        out[index()] = (0..16).map(|turn| cells[at + 2 * turn]).sum();
    }
    #[kernel]
    fn fields<const BY_FIELD: bool>(out: &mut [f32]) {
        #[shared]
        let mut records: [Float4; 256];
        #[shared]
        let mut field: [f32; 256];
        let t = threadIdx.x;
        if BY_FIELD {
            field[t] = 1.0
        } else {
            records[t].x = 1.0
        }
        syncthreads();
        out[index()] = (0..16)
            .map(
                |turn| {
                    if BY_FIELD { field[(t + turn) % 256] } else { records[(t + turn) % 256].x }
                },
            )
            .sum();
    }
    let gpu = h100();
    let (places, mut out) = (gpu.upload(&random(N, 1024)).unwrap(), gpu.zeros(N).unwrap());
    let [next, eighth, rows, padded] =
        [1, 8, 32, 33].map(|stride| of_all(&gpu, reread::<false>(&places, &mut out, stride)));
    assert_helps("8-way bank conflict on `cells`: let neighbouring lanes", &eighth, &next);
    assert_helps("pad each row with one element", &rows, &padded);
    assert_lacks("bank", &of_all(&gpu, reread::<true>(&places, &mut out, 0)));
    let records = of_all(&gpu, fields::<false>(&mut out));
    assert_helps(
        "conflict on `records`: keep each field",
        &records,
        &of_all(&gpu, fields::<true>(&mut out)),
    );
}

#[test]
fn lanes_that_read_different_constants_are_better_off_with_a_buffer() {
    #[kernel]
    fn constant(#[constant] table: &[f32], out: &mut [f32]) {
        out[index()] = table[threadIdx.x % 32];
    }
    #[kernel]
    fn global(table: &[f32], out: &mut [f32]) {
        out[index()] = table[threadIdx.x % 32];
    }
    let gpu = h100();
    let (table, mut out) = (gpu.zeros(32).unwrap(), gpu.zeros(N).unwrap());
    let before = of_all(&gpu, constant(&table, &mut out));
    assert_helps("up to 32 addresses", &before, &of_all(&gpu, global(&table, &mut out)));
}

#[device]
fn next(state: &mut u32) -> usize {
    *state = state.wrapping_mul(0x9E37_79B9).wrapping_add(1);
    (*state >> 16) as usize
}

#[test]
fn a_local_array_goes_to_registers_or_to_shared_memory_if_it_can() {
    #[kernel]
    fn smooth<const IS_FIXED: bool>(len: &usize, out: &mut [u32]) {
        let mut all = [index() as u32; 16];
        for at in 1..if IS_FIXED { 16 } else { *len } {
            all[at] += all[at - 1] / 2;
        }
        out[index()] = all[15];
    }
    #[kernel]
    fn local<const BINS: usize>(out: &mut [u32]) {
        let (mut counts, mut state) = ([0; BINS], index() as u32);
        (0..16).for_each(|_| counts[next(&mut state) % BINS] += 1);
        out[index()] = counts[0];
    }
    #[kernel]
    fn shared(out: &mut [u32]) {
        #[shared]
        let mut counts: [[u32; 256]; 8];
        let (t, mut state) = (threadIdx.x, index() as u32);
        (0..8).for_each(|bin| counts[bin][t] = 0);
        (0..16).for_each(|_| counts[next(&mut state) % 8][t] += 1);
        out[index()] = counts[0][t];
    }
    let gpu = h100();
    let (len, mut out) = (gpu.upload(&[16]).unwrap(), gpu.zeros(N).unwrap());
    let before = of_all(&gpu, smooth::<false>(&len, &mut out));
    assert_helps(
        "a short loop of a constant length",
        &before,
        &of_all(&gpu, smooth::<true>(&len, &mut out)),
    );
    let before = of_all(&gpu, local::<8>(&mut out));
    assert_helps("keep it in shared memory", &before, &of_all(&gpu, shared(&mut out)));
    assert_eq!(before.to_string().matches("`counts` is in local memory").count(), 1, "{before}");
    assert_lacks("local memory", &estimate(&gpu, 8, 256, local::<128>(&mut out)));
}

#[test]
fn a_stack_is_not_told_to_use_constant_indices() {
    #[kernel]
    fn push(out: &mut [u32]) {
        let (mut stack, mut height, mut state) = ([0; 16], 0, index() as u32);
        for turn in 0..15 {
            if next(&mut state).is_multiple_of(2) {
                stack[height] = turn;
                height += 1;
            }
        }
        out[index()] = stack[height / 2];
    }
    let gpu = h100();
    let profile = of_all(&gpu, push(&mut gpu.zeros(N).unwrap()));
    assert!(profile.advice[0].fix.starts_with("keep it in shared memory"), "{profile}");
    assert_lacks("whole warps", &profile);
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
