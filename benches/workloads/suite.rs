//! The textbook workloads: each kernel with its sizes, its inputs and its launch shape.

#[path = "inputs.rs"]
pub mod inputs;
#[macro_use]
#[path = "kernels.rs"]
pub mod kernels;
#[macro_use]
#[path = "numbers.rs"]
pub mod numbers;
#[macro_use]
#[path = "workload.rs"]
pub mod workload;

use inputs::{byte, generated, scaled, sparse, unit, zeros};
use kernels::{BINS, BLOCK, CONVOLVE_BLOCK, Particle, exact, fast_math};
use numbers::{Element, Numbers};
pub use workload::{Job, Math, Sizes, Typed, Workload};

/// Defines a list of workloads from rows of `name(test, cpu, gpu) |gpu, n| job;`.
macro_rules! workloads {
    ($(#[$doc:meta])* $list:ident: $($name:ident($test:expr, $cpu:expr, $gpu:expr) $job:expr;)*) => {
        $(#[$doc])*
        pub const $list: &[Workload] = &[$(Workload {
            name: stringify!($name),
            sizes: Sizes { test: $test, cpu: $cpu, gpu: $gpu },
            prepare: $job,
        }),*];
    };
}

workloads! {
    /// The most common ones.
    TEN:
    saxpy(8192, 1 << 22, Some(1 << 26)) |gpu, n| {
        job!(gpu, saxpy[n / BLOCK, BLOCK](n, 2.5_f32; x = unit(n, 1); y = unit(n, 2)))
    };
    convolve(8192, 1 << 22, Some(1 << 26)) |gpu, n| {
        job!(gpu, convolve[n / CONVOLVE_BLOCK, CONVOLVE_BLOCK](n; x = unit(n, 1); out = zeros(n)))
    };
    reduce(8192, 1 << 22, Some(1 << 26)) |gpu, n| {
        job!(gpu, reduce[n / BLOCK, BLOCK](n; x = unit(n, 1); out = zeros(n / BLOCK)))
    };
    scan(8192, 1 << 22, Some(1 << 26)) |gpu, n| {
        job!(gpu, scan[n / BLOCK, BLOCK](n; x = byte(n, 1); out = zeros(n)))
    };
    matmul(32, 512, Some(2048)) |gpu, n| {
        job!(gpu, matmul[(n / 16, n / 16), (16, 16)](
            n; a = unit(n * n, 1), b = unit(n * n, 2); c = zeros(n * n)
        ))
    };
    transpose(64, 2048, Some(8192)) |gpu, n| {
        job!(gpu, transpose[(n / 32, n / 32), (32, 8)](n; x = unit(n * n, 1); out = zeros(n * n)))
    };
    histogram(8192, 1 << 22, Some(1 << 26)) |gpu, n| {
        // Past 256 blocks, only as many as leave each thread 128 values.
        let blocks = (n / BINS).min(256).max(n / BINS / 128);
        job!(gpu, histogram[blocks, BINS](n; x = byte(n, 1); bins = zeros(BINS)))
    };
    mandelbrot(32, 1024, Some(4096)) |gpu, n| {
        job!(gpu, mandelbrot[(n / 16, n / 16), (16, 16)](n, 3.0 / n as f32;; out = zeros(n * n)))
    };
    // Four blocks for each of an H100's multiprocessors.
    nbody(512, 4096, Some(4 * 132 * BLOCK)) |gpu, n| {
        job!(gpu, nbody[n / BLOCK, BLOCK](
            n; x = unit(n, 1), y = unit(n, 2), z = unit(n, 3), mass = unit(n, 4);
            ax = zeros(n), ay = zeros(n), az = zeros(n)
        ))
    };
    black_scholes(2048, 1 << 20, Some(1 << 24)) |gpu, n| {
        job!(gpu, black_scholes[n / BLOCK, BLOCK](
            n, 0.02_f32, 0.3_f32;
            spot = scaled(n, 1, 16.0, 64.0), strike = scaled(n, 2, 16.0, 64.0),
            years = scaled(n, 3, 0.25, 4.0);
            call = zeros(n), put = zeros(n)
        ))
    };
}

workloads! {
    /// Less regular ones, so that an engine cannot be fitted to the ten.
    ADDED:
    bitonic(2048, 1 << 20, None) |gpu, n| {
        job!(gpu, bitonic[n / BLOCK, BLOCK](; keys = generated(n, 1, |h| h >> 12); out = zeros(n)))
    };
    stencil(64, 2048, None) |gpu, n| {
        job!(gpu, stencil[(n / 32, n / 8), (32, 8)](n; x = unit(n * n, 1); out = zeros(n * n)))
    };
    spmv(512, 1 << 18, None) |gpu, n| {
        let (starts, columns) = sparse(n);
        job!(gpu, spmv[n / BLOCK, BLOCK](
            n; starts = starts, columns = columns, values = unit(columns.len(), 3), x = unit(n, 4);
            y = zeros(n)
        ))
    };
    naive_matmul(32, 512, Some(2048)) |gpu, n| {
        job!(gpu, naive_matmul[(n / 16, n / 16), (16, 16)](
            n; a = unit(n * n, 1), b = unit(n * n, 2); c = zeros(n * n)
        ))
    };
    particles(2048, 1 << 20, None) |gpu, n| {
        let particle = |&[x, y, z, vx, vy, vz]: &[f32; 6]| Particle { x, y, z, vx, vy, vz };
        let all: Vec<_> = unit(6 * n, 1).as_chunks().0.iter().map(particle).collect();
        job!(gpu, particles[n / BLOCK, BLOCK](n, 0.125_f32;; all = all))
    };
    blur(60, 2000, None) |gpu, n| {
        job!(gpu, blur[(n / 10, n / 10), (10, 10)](n; x = unit(n * n, 1); out = zeros(n * n)))
    };
}

workloads! {
    /// Those that are in no mean: one that the peers lack, and the cost of a launch.
    OTHERS:
    warp_reduce(8192, 1 << 22, None) |gpu, n| {
        job!(gpu, warp_reduce[n / BLOCK, BLOCK](n; x = unit(n, 1); out = zeros(n / BLOCK)))
    };
    empty(1, 1, None) |gpu, n| job!(gpu, empty[n, 32](;;));
}

impl Element for Particle {
    fn numbers(values: Vec<Self>) -> Numbers {
        Numbers::F32(values.iter().flat_map(|p| [p.x, p.y, p.z, p.vx, p.vy, p.vz]).collect())
    }
}

pub fn all() -> impl Iterator<Item = &'static Workload> {
    TEN.iter().chain(ADDED).chain(OTHERS)
}
