//! The launches that the model of time is calibrated on.

mod applications;
mod patterns;
mod probes;

use gpu_runtime::Error;
use gpu_runtime::hopper::WARPGROUP_SIZE;
use gpu_runtime::prelude::*;

use crate::applications::APPLICATIONS;
use crate::case::{K, M, Random, Tour};
use crate::suite::inputs::sparse;
use crate::suite::kernels::Particle;
use crate::suite::kernels::exact::{bitonic, blur, particles, spmv};
use crate::suite::{ADDED, TEN};

pub fn each(tour: &mut Tour<'_>) -> Result<(), Error> {
    probes(tour)?;
    patterns(tour)?;
    applications(tour)?;
    [TEN, ADDED, APPLICATIONS].into_iter().try_for_each(|set| tour.workloads(set))
}

fn probes(tour: &mut Tour<'_>) -> Result<(), Error> {
    use probes::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    for mib in [2, 8, 16, 24, 32, 40, 48, 64, 96, 256] {
        let n = mib * M / 16;
        cases! { tour:
            "read {mib} MiB" [n / 512, 256] (x = new.vectors(n), y = gpu.zeros(1)) read(x, y);
            "write {mib} MiB" [n / 512, 256] (y = gpu.zeros(n)) write(y);
            "copy {mib} MiB" [n / 1024, 256] (x = new.vectors(n / 2), y = gpu.zeros(n / 2)) copy(x, y);
        }
    }
    for (kib, hops) in [(16, 2000), (4096, 20_000), (1 << 19, 20_000)] {
        cases! { tour:
            "chase in {kib} KiB" [1, 32] (x = new.words(kib * K / 4), y = gpu.zeros(32)) chase(x, y, hops);
        }
    }
    for (blocks, threads) in [(1, 32), (132, 256), (1056, 256), (32768, 64), (32768, 1024)] {
        cases! { tour:
            "{blocks} × {threads} stores" [blocks, threads] (y = gpu.zeros(blocks * threads)) mark(y);
        }
    }
    for (blocks, threads) in [(132, 32), (1056, 256)] {
        cases! { tour:
            "{blocks} × {threads} barriers" [blocks, threads] (y = gpu.zeros(M)) barriers(y, 1000);
            "{blocks} × {threads} shuffles" [blocks, threads] (y = gpu.zeros(M)) shuffles(y, 1000);
            "{blocks} × {threads} branches" [blocks, threads] (y = gpu.zeros(M)) branches(y, 500);
            "{blocks} × {threads} shared sums" [blocks, threads] (y = gpu.zeros(M)) shared_sums(y, 200);
            "{blocks} × {threads} f64 functions" [blocks, threads] (y = gpu.zeros(M)) functions(y, 50);
        }
    }
    let n = 2048;
    cases! { tour:
        "packed bytes" [4 * K, 256] (x = new.words(M), y = gpu.zeros(M)) packed_bytes(x, y);
        "packed dot" [4 * K, 256] (x = new.words(M), y = gpu.zeros(M)) packed_dot(x, y);
        "packed halves" [4 * K, 256] (y = gpu.zeros(M)) packed_halves(y, f16::from_f32(0.5));
        "warpgroup products of {n}" [(n / 256, n / 128), 3 * WARPGROUP_SIZE]
            (a = gpu.zeros(n * n), b = gpu.zeros(n * n), c = gpu.zeros(n * n)) products(a, b, c, n);
    }
    Ok(())
}

fn patterns(tour: &mut Tour<'_>) -> Result<(), Error> {
    use patterns::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    let matrix = std::cell::LazyCell::new(|| sparse(M));
    cases! { tour:
        "gather from 256 MiB" [16 * M / 256, 256]
            (at = new.words(16 * M), x = new.floats(64 * M), y = gpu.zeros(16 * M)) gather(at, x, y);
        "gather from 4 MiB" [16 * M / 256, 256]
            (at = new.words(16 * M), x = new.floats(M), y = gpu.zeros(16 * M)) gather(at, x, y);
        "scatter_add" [16 * M / 256, 256] (at = new.words(16 * M), y = gpu.zeros(M)) scatter_add(at, y);
        "strided_copy" [8 * M / 256, 256]
            (x = new.floats(64 * M), y = gpu.zeros(8 * M)) strided_copy(x, y, 8);
        "brighten" [128 * M / 1024, 1024] (x = gpu.zeros(128 * M)) brighten(x);
        "gemv_by_thread" [65536 / 128, 128]
            (a = new.floats(64 * M), x = new.floats(ROW), y = gpu.zeros(65536)) gemv_by_thread(a, x, y);
        "gemv_by_warp" [65536 / 8, 256]
            (a = new.floats(64 * M), x = new.floats(ROW), y = gpu.zeros(65536)) gemv_by_warp(a, x, y);
        "softmax" [32768, 256] (x = new.floats(32 * M), y = gpu.zeros(32 * M)) softmax(x, y);
        "cells_as_structs" [4 * M / 256, 256]
            (x = gpu.zeros(4 * M), y = gpu.zeros(4 * M))
            cells_as_structs(x, y);
        "cells_as_planes" [4 * M / 256, 256]
            (x = new.floats(CELL * 4 * M), y = gpu.zeros(CELL * 4 * M)) cells_as_planes(x, y, 4 * M);
        "seven_points" [(12, 48, 384), (32, 8)]
            (x = new.floats(54 * M), y = gpu.zeros(54 * M)) seven_points(x, y, 384);
        "binary_search" [4 * M / 256, 256]
            (all = gpu.upload(&Vec::from_iter((0..M as u32).map(|i| i << 12))), keys = new.words(4 * M),
             y = gpu.zeros(4 * M))
            binary_search(all, keys, y);
        "collatz" [4 * M / 256, 256] (y = gpu.zeros(4 * M)) collatz(y);
        "modular_power" [8 * M / 256, 256]
            (x = new.words(8 * M), y = gpu.zeros(8 * M)) modular_power(x, y, 65521);
        "monte_carlo" [2 * M / 256, 256] (y = gpu.zeros(2 * M)) monte_carlo(y);
        "logistic_map" [4 * M / 256, 256] (y = gpu.zeros(4 * M)) logistic_map(y, 3.9);
        "waves" [16 * M / 256, 256] (x = new.floats(16 * M), y = gpu.zeros(16 * M)) waves(x, y);
        "nearest_centre" [4 * M / 256, 256]
            (x = new.vectors(4 * M), c = new.vectors(64), y = gpu.zeros(4 * M)) nearest_centre(x, c, y);
        "most_frequent" [M / 256, 256] (x = new.words(32 * M), y = gpu.zeros(M)) most_frequent(x, y);
        "tensor_matmul" [(128, 32), (32, 4)]
            (a = gpu.zeros(4 * M), b = gpu.zeros(4 * M), c = gpu.zeros(4 * M))
            tensor_matmul(a, b, c, 2048);
        "bitonic" [16 * M / 256, 256] (x = new.words(16 * M), y = gpu.zeros(16 * M)) bitonic(x, y);
        "blur" [(600, 600), (10, 10)]
            (x = new.floats(36_000_000), y = gpu.zeros(36_000_000)) blur(6000, x, y);
        "particles" [8 * M / 256, 256]
            (all = gpu.zeros::<Particle>(8 * M)) particles(8 * M, 0.125, all);
        "sparse rows" [M / 256, 256]
            (starts = gpu.upload(&matrix.0), columns = gpu.upload(&matrix.1),
             values = new.floats(16 * M), x = new.floats(M), y = gpu.zeros(M))
            spmv(M, starts, columns, values, x, y);
        "game_of_life" [(SIDE / 32, SIDE / 8), (32, 8)]
            (x = gpu.zeros(SIDE * SIDE), y = gpu.zeros(SIDE * SIDE)) game_of_life(x, y);
        "grey" [64 * M / 256, 256] (x = gpu.zeros(64 * M), y = gpu.zeros(64 * M)) grey(x, y);
        "scatter" [8 * M / 256, 256] (at = new.words(8 * M), y = gpu.zeros(64 * M)) scatter(at, y);
        "column_sums" [65536 / 256, 256] (a = new.floats(64 * M), y = gpu.zeros(65536)) column_sums(a, y);
        "dot" [1056, 256] (a = gpu.zeros(16 * M), b = gpu.zeros(16 * M), y = gpu.zeros(1)) dot(a, b, y);
        "embedding" [16 * M / 256, 256]
            (at = new.words(M / 4), x = gpu.zeros(16 * M), y = gpu.zeros(16 * M)) embedding(at, x, y);
        "linked_list" [M / 256, 256] (x = new.words(64 * M), y = gpu.zeros(M)) linked_list(x, y);
        "checksum" [8 * M / 256, 256] (x = new.words(8 * M), y = gpu.zeros(8 * M)) checksum(x, y);
        "filter" [16 * M / 256, 256]
            (x = new.floats(17 * M), taps = new.floats(48), y = gpu.zeros(16 * M)) filter(x, taps, y);
        "newton" [16 * M / 256, 256] (x = new.floats(16 * M), y = gpu.zeros(16 * M)) newton(x, y);
        "insertion_sort" [2 * M / 256, 256]
            (x = new.words(32 * M), y = gpu.zeros(2 * M)) insertion_sort(x, y);
        "register_matmul" [(32, 32), (16, 16)]
            (a = new.floats(4 * M), b = new.floats(4 * M), c = gpu.zeros(4 * M)) register_matmul(a, b, c, 2048);
    }
    Ok(())
}

fn applications(tour: &mut Tour<'_>) -> Result<(), Error> {
    use applications::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    cases! { tour:
        "srad" [(128, 128), (16, 16)] (x = new.floats(4 * M), y = gpu.zeros(4 * M)) srad(x, y, 2048, 0.3);
        "frontier" [4 * K, 256]
            (levels = new.below(M, 4), edges = new.neighbours(8 * M, M, 1 << 16), y = gpu.zeros(M))
            frontier(levels, edges, y, 1);
        "backprop" [(1, 16 * K), (16, 16)]
            (x = new.floats(256 * K), w = new.floats(4 * M), y = gpu.zeros(256 * K)) backprop(x, w, y);
        "eliminate" [(64, 64), (16, 16)] (a = new.floats(M), y = gpu.zeros(M)) eliminate(a, y, 1024, 100);
        "distances" [8 * K, 256] (x = gpu.zeros(2 * M), y = gpu.zeros(2 * M)) distances(x, y, 30.0, 90.0);
        "fdtd" [(96, 384), (32, 8)]
            (ex = new.floats(9 * M), ey = new.floats(9 * M), hz = new.floats(9 * M)) fdtd(ex, ey, hz, 3072);
        "mri_q" [512, 256]
            (at = new.vectors(128 * K), k = new.vectors(256), y = gpu.zeros(128 * K)) mri_q(at, k, y);
        "spheres" [(80, 90), (16, 8)] (all = new.vectors(48), y = gpu.zeros(1280 * 720)) spheres(all, y, 1280);
        "sobel" [(120, 270), (32, 8)]
            (x = new.bytes(3840 * 2160, 255), y = gpu.zeros(3840 * 2160)) sobel(x, y, 3840, 2160);
        "median" [(128, 128), (16, 16)] (x = new.floats(4 * M), y = gpu.zeros(4 * M)) median(x, y, 2048);
        "dct" [(256, 256), (8, 8)]
            (x = new.floats(4 * M), basis = new.floats(64), y = gpu.zeros(4 * M)) dct(x, basis, y, 2048);
        "stockham" [8 * K, 256] (x = gpu.zeros(4 * M), y = gpu.zeros(4 * M)) stockham(x, y);
        "floyd" [(48, 192), (32, 8)] (x = new.below(9 * M / 4, 1024), y = gpu.zeros(9 * M / 4)) floyd(x, y, 1536, 7);
        "binomial" [2 * K, 128] (x = new.floats(2 * K), y = gpu.zeros(2 * K)) binomial(x, y);
        "rms_norm" [1024, 128]
            (x = new.floats(3 * M), w = new.floats(768), y = gpu.zeros(3 * M)) rms_norm(x, w, y, 768);
        "gelu" [12 * K, 256] (x = new.floats(3 * M), b = new.floats(3072), y = gpu.zeros(3 * M)) gelu(x, b, y);
        "adam" [32 * K, 256]
            (g = new.floats(8 * M), w = new.floats(8 * M), m = gpu.zeros(8 * M), v = gpu.zeros(8 * M))
            adam(g, w, m, v, 0.001);
        "im2col" [64 * 9 * 49, 256]
            (x = new.floats(64 * 112 * 112), y = gpu.zeros(64 * 9 * 112 * 112)) im2col(x, y, 112, 3);
        "max_pool" [32 * K, 128] (x = new.floats(16 * M), y = gpu.zeros(4 * M)) max_pool(x, y, 128);
        "bloom" [8 * K, 256]
            (keys = new.words(2 * M), bits = new.words(M / 4), y = gpu.zeros(2 * M)) bloom(keys, bits, y);
        "jacobi" [(32, 256), (32, 4)]
            (x = new.doubles(M), f = new.doubles(M), y = gpu.zeros(M)) jacobi(x, f, y, 1024);
        "ellpack" [2 * K, 128]
            (at = new.neighbours(8 * M, 256 * K, 512), a = new.doubles(8 * M), x = new.doubles(256 * K),
             y = gpu.zeros(256 * K))
            ellpack(at, a, x, y);
        "attention" [64, 128]
            (q = new.floats(256 * K), k = new.floats(8 * K), y = gpu.zeros(256 * K)) attention(q, k, y);
        "compact" [16 * K, 256] (x = new.floats(4 * M), y = gpu.zeros(4 * M), n = gpu.zeros(1)) compact(x, y, n);
    }
    Ok(())
}
