//! The kernels that `tests/data/counters.csv` and `timings.csv` measured, ported from CUDA.
//!
//! The tests of the counters and the `estimates` benchmark share them.

pub mod micro;
pub mod textbook;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3, Profile};

use super::support::Row;
use micro::*;
use textbook::*;

#[device]
pub fn global_x() -> usize {
    blockIdx.x * blockDim.x + threadIdx.x
}

#[device]
fn global_y() -> usize {
    blockIdx.y * blockDim.y + threadIdx.y
}

/// Inputs of random numbers in [0, 1), for any number of rows.
pub struct Bench {
    gpu: Device,
    a: Buffer<f32>,
    b: Buffer<f32>,
    len: usize,
}

/// The value of one of a row's parameters.
pub fn parameter(row: &Row, name: &str) -> Option<usize> {
    let mut parameters = row.text("params").split(' ').filter_map(|pair| pair.split_once('='));
    parameters.find(|pair| pair.0 == name)?.1.parse().ok()
}

/// The exact counters of a row of `counters.csv` that a profile does not have.
pub fn differences(row: &Row, profile: &Profile) -> Vec<String> {
    let (loads, stores, atomics) =
        (profile.shared_loads, profile.shared_stores, profile.shared_atomics);
    let mut pairs = vec![
        ("global_load_requests", profile.global_loads.requests),
        ("global_load_sectors", profile.global_loads.sectors),
        ("global_store_requests", profile.global_stores.requests),
        ("global_store_sectors", profile.global_stores.sectors),
        ("shared_store_instructions", stores.requests),
    ];
    // NVIDIA's compiler merged the shared loads of these two.
    if !["matmul_tiled", "scan_shuffle"].contains(&row.text("kernel")) {
        let wavefronts = loads.wavefronts + stores.wavefronts + atomics.transactions;
        pairs.push(("shared_load_instructions", loads.requests));
        pairs.push(("shared_wavefronts_by_address", wavefronts));
    }
    // These vary from run to run on a full chip, which the micro-kernels do not use.
    if parameter(row, "n").is_none() {
        pairs.push(("shared_load_wavefronts", loads.wavefronts));
        pairs.push(("shared_store_wavefronts", stores.wavefronts));
        pairs.push(("shared_load_conflicts", loads.conflicts));
        pairs.push(("shared_store_conflicts", stores.conflicts));
    }
    pairs.retain(|&(column, own)| own != row.number(column) as u64);
    pairs
        .iter()
        .map(|(column, own)| format!("{column} is {own}, not {}", row.text(column)))
        .collect()
}

impl Bench {
    /// `len` is the most elements that any row needs.
    pub fn new(gpu: &Device, len: usize) -> Self {
        // The recording's generator, since a histogram's counters depend on the values.
        let next = |x: u32| [x << 13 ^ x].map(|x| x >> 17 ^ x).map(|x| x << 5 ^ x)[0];
        let states = std::iter::successors(Some(next(2_463_534_242)), |&x| Some(next(x)));
        let values: Vec<f32> =
            states.take(len + 16).map(|x| (x >> 8) as f32 / 16_777_216.0).collect();
        let (a, b) = (gpu.upload(&values).unwrap(), gpu.upload(&values[16..]).unwrap());
        Self { gpu: gpu.clone(), a, b, len }
    }

    fn zeros<T: DeviceCopy>(&self) -> Buffer<T> {
        self.gpu.zeros(self.len * 4 / size_of::<T>()).unwrap()
    }

    /// Gives `run` the grid, the block and the call of a row.
    pub fn with<R>(&self, row: &Row, run: impl FnOnce(Dim3, Dim3, Call<'_>) -> R) -> R {
        let dimensions = |x, y| Dim3::from((row.number(x), row.number(y)));
        let (grid, block) = (dimensions("grid_x", "grid_y"), dimensions("block_x", "block_y"));
        let run = |call: Call<'_>| run(grid, block, call);
        match parameter(row, "n") {
            Some(n) => self.textbook(row.text("kernel"), n, run),
            None => self.micro(row.text("kernel"), parameter(row, "k").unwrap_or(0), run),
        }
    }

    fn micro<R>(&self, name: &str, k: usize, run: impl FnOnce(Call<'_>) -> R) -> R {
        let (a, out) = (&self.a, &mut self.zeros());
        let (stride, broadcast, repeat) = ([k, 1, 256, k], [1, k, 256, 1], [1, 1, k, 1]);
        macro_rules! shared {
            ($ty:ty, $rows:literal, $at:expr) => {
                run(through_shared::<$ty, { 256 * $rows }>(&self.zeros(), &mut self.zeros(), $at))
            };
        }
        match name {
            "empty" => run(empty()),
            "copy_f32" => run(copy::<f32>(a, out)),
            "copy_u8" => run(copy::<u8>(&self.zeros(), &mut self.zeros())),
            "copy_u16" => run(copy::<u16>(&self.zeros(), &mut self.zeros())),
            "copy_f64" => run(copy::<f64>(&self.zeros(), &mut self.zeros())),
            "copy_float4" => run(copy::<Float4>(&self.zeros(), &mut self.zeros())),
            "load_offset" => run(spaced(a, out, [1, k], [1, 0])),
            "store_offset" => run(spaced(a, out, [1, 0], [1, k])),
            "load_stride" => run(spaced(a, out, [k, 0], [1, 0])),
            "store_stride" => run(spaced(a, out, [1, 0], [k, 0])),
            "load_broadcast" => run(spaced(a, out, [0, 0], [1, 0])),
            "load_permuted" => run(load_permuted(a, out)),
            "aos_one_field" => run(aos_one_field(&self.zeros(), out)),
            "aos_all_fields" => run(aos_all_fields(&self.zeros(), out)),
            "aos_aligned" => run(aos_aligned(&self.zeros(), out)),
            "first_lanes" => run(some_threads(a, out, 32, k)),
            "every_kth_thread" => run(some_threads(a, out, k, 1)),
            "rows_2d" => run(copy_2d(a, out, 1, k)),
            "columns_2d" => run(copy_2d(a, out, k, 1)),
            "shared_stride_f32" => shared!(f32, 33, stride),
            "shared_stride_u8" => shared!(u8, 8, stride),
            "shared_stride_f64" => shared!(f64, 17, stride),
            "shared_stride_float4" => shared!(Float4, 9, stride),
            "shared_broadcast_f32" => shared!(f32, 33, broadcast),
            "shared_broadcast_f64" => shared!(f64, 17, broadcast),
            "shared_broadcast_float4" => shared!(Float4, 9, broadcast),
            "shared_repeat_f64" => shared!(f64, 17, repeat),
            "shared_repeat_float4" => shared!(Float4, 9, repeat),
            "shared_one_bank" => shared!(f32, 33, [1, 1, k, 32]),
            "branch_loops" => run(branch_loops(a, out, k, 16)),
            "branch_short" => run(branch_short(a, out, k)),
            "loop_by_lane" => run(loop_by_lane(a, out, k)),
            _ => panic!("`{name}` has no port"),
        }
    }

    fn textbook<R>(&self, name: &str, n: usize, run: impl FnOnce(Call<'_>) -> R) -> R {
        let (a, b, c) = (&self.a, &self.b, &mut self.zeros());
        let taps = self.gpu.upload(&[0.25_f32; 17]).unwrap();
        match name {
            "copy" => run(copy::<f32>(a, c)),
            "copy_vectorised" => run(copy::<Float4>(&self.zeros(), &mut self.zeros())),
            "saxpy" => run(saxpy(0.5, a, c, n)),
            "reduce_divergent" => run(reduce_divergent(a, c)),
            "reduce_strided" => run(reduce_strided(a, c)),
            "reduce_sequential" => run(reduce_sequential(a, c)),
            "reduce_shuffle" => run(reduce_shuffle(a, c)),
            "scan_hillis_steele" => run(scan_hillis_steele(a, c)),
            "scan_shuffle" => run(scan_shuffle(a, c)),
            "histogram_global" => run(histogram_global(a, &mut self.gpu.zeros(256).unwrap(), n)),
            "histogram_shared" => run(histogram_shared(a, &mut self.gpu.zeros(256).unwrap(), n)),
            "black_scholes" => run(black_scholes(a, b, c, &mut self.zeros())),
            "convolution_naive" => run(convolution_naive(a, &taps, c)),
            "convolution_shared" => run(convolution_shared(a, &taps, c)),
            "transpose_naive" => run(transpose_naive(a, c, n)),
            "transpose_tiled" => run(transpose_tiled::<32>(a, c, n)),
            "transpose_padded" => run(transpose_tiled::<33>(a, c, n)),
            "stencil_naive" => run(stencil_naive(a, c, n)),
            "stencil_shared" => run(stencil_shared(a, c, n)),
            "mandelbrot" => run(mandelbrot(c, n)),
            "matmul_naive" => run(matmul_naive(a, b, c, n)),
            "matmul_tiled" => run(matmul_tiled::<false>(a, b, c, n)),
            "matmul_tiled_volatile" => run(matmul_tiled::<true>(a, b, c, n)),
            "nbody_naive" => run(nbody_naive(&self.zeros(), &mut self.zeros(), n)),
            "nbody_tiled" => run(nbody_tiled(&self.zeros(), &mut self.zeros(), n)),
            _ => panic!("`{name}` has no port"),
        }
    }
}
