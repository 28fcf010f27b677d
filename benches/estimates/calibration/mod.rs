//! The launches that the model of time is calibrated on.

mod applications;
mod domains;
mod fields;
mod guarded;
mod patterns;
mod probes;
mod studies;

use gpu_runtime::Error;
use gpu_runtime::hopper::WARPGROUP_SIZE;
use gpu_runtime::prelude::*;
use guarded::*;

use crate::applications::{APPLICATIONS, HELD_OUT};
use crate::case::{K, M, Random, Tour};
use crate::suite::inputs::sparse;
use crate::suite::kernels::Particle;
use crate::suite::kernels::exact::{bitonic, blur, particles, spmv};
use crate::suite::{ADDED, TEN};

pub fn each(tour: &mut Tour<'_>) -> Result<(), Error> {
    probes(tour)?;
    ladders(tour)?;
    patterns(tour)?;
    applications(tour)?;
    domains(tour)?;
    studies(tour)?;
    fields(tour)?;
    [TEN, ADDED, APPLICATIONS, HELD_OUT].into_iter().try_for_each(|set| tour.workloads(set))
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
    for (kib, hops) in [(16, 2000), (4096, 20_000)] {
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

/// Textbook kernels that differ by one step of an optimisation.
fn ladders(tour: &mut Tour<'_>) -> Result<(), Error> {
    use probes::copy_all;

    use crate::kernels::textbook::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    for n in [M, 16 * M] {
        cases! { tour:
            "reduce_divergent of {n}" [n / 256, 256] (x = new.floats(n), y = gpu.zeros(n / 256)) reduce_divergent(x, y);
            "reduce_strided of {n}" [n / 256, 256] (x = new.floats(n), y = gpu.zeros(n / 256)) reduce_strided(x, y);
            "reduce_sequential of {n}" [n / 256, 256] (x = new.floats(n), y = gpu.zeros(n / 256)) reduce_sequential(x, y);
        }
    }
    let n = 16384;
    cases! { tour:
        "nbody_naive of {n}" [n / 256, 256] (x = new.vectors(n), y = gpu.zeros(n)) nbody_naive(x, y, n);
        "nbody_tiled of {n}" [n / 256, 256] (x = new.vectors(n), y = gpu.zeros(n)) nbody_tiled(x, y, n);
    }
    for (blocks, threads) in [(264, 32), (1056, 256), (4096, 64)] {
        cases! { tour:
            "{blocks} × {threads} copies" [blocks, threads] (x = new.floats(M), y = gpu.zeros(M)) copy_all(x, y);
        }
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

fn domains(tour: &mut Tour<'_>) -> Result<(), Error> {
    use domains::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    cases! { tour:
        "online_softmax" [1024, 128] (x = new.floats(8 * M), y = gpu.zeros(8 * M)) online_softmax(x, y, 2048);
        "resize" [(64, 256), (32, 8)]
            (x = new.bytes(3 * 1536 * 1536, 255), y = gpu.zeros(12 * M)) resize(x, y, 1536, 2048);
        "column_filter" [(192, 48), (16, 8)]
            (x = new.floats(9 * M), taps = new.floats(16), y = gpu.zeros(9 * M)) column_filter(x, taps, y, 3072);
        "merge_runs" [4 * K, 128]
            (x = gpu.upload(&Vec::from_iter((0..4 * M as u32).map(|i| i % 4096 * 64 + i.wrapping_mul(i) % 61))),
             y = gpu.zeros(4 * M))
            merge_runs(x, y, 4096);
        "split" [32 * K, 256] (x = new.words(8 * M), y = gpu.zeros(8 * M)) split(x, y, 5);
        "sparse_warps" [16 * K, 256]
            (at = new.below(16 * M, 128 * K), a = new.floats(16 * M), x = new.floats(128 * K), y = gpu.zeros(128 * K))
            sparse_warps(at, a, x, y);
        "density" [4000, 128] (x = new.vectors(512_000), y = gpu.zeros(512_000)) density(x, y, 40);
        "table_cipher" [8 * K, 256]
            (tables = new.words(1024), keys = new.words(48), y = gpu.zeros(2 * M)) table_cipher(tables, keys, y);
        "heston" [2 * K, 128] (y = gpu.zeros(256 * K)) heston(y, 32);
        "eight_nearest" [512, 128]
            (q = new.vectors(64 * K), x = new.vectors(1024), y = gpu.zeros(64 * K)) eight_nearest(q, x, y);
        "viterbi" [2 * K, 64]
            (a = new.floats(4 * K), b = new.floats(K), x = new.bytes(64 * K, 15), y = gpu.zeros(4 * M))
            viterbi(a, b, x, y, 32);
        "hough" [(128, 128), (16, 16)]
            (x = new.bytes(4 * M, 255), turns = new.floats(128), y = gpu.zeros(256 * K)) hough(x, turns, y, 2048);
        "tone_curve" [1024, 256]
            (x = new.bytes(32 * M, 255), curve = new.floats(256), y = gpu.zeros(32 * M)) tone_curve(x, curve, y);
        "optical_flow" [(96, 96), (16, 16)]
            (a = new.floats(9 * M / 4), b = new.floats(9 * M / 4), y = gpu.zeros(9 * M / 4)) optical_flow(a, b, y, 1536);
        "forest" [K, 256]
            (x = new.floats(8 * M), at = new.below(16 * K, 32), cuts = new.floats(16 * K), y = gpu.zeros(256 * K))
            forest(x, at, cuts, y);
        "byte_gemv" [14336, 128] (a = new.words(14 * M), x = new.words(K), y = gpu.zeros(14336)) byte_gemv(a, x, y);
        "invert" [2 * K, 128] (x = new.floats(9 * M / 4), y = gpu.zeros(9 * M / 4)) invert(x, y);
        "cholesky" [2 * K, 128] (x = new.doubles(9 * M), y = gpu.zeros(9 * M)) cholesky(x, y, 256 * K);
        "weno" [16 * K, 256] (x = new.doubles(4 * M), y = gpu.zeros(4 * M)) weno(x, y);
        "triangles" [8 * K, 256] (x = new.below(2 * M, 128 * K), y = gpu.zeros(2 * M)) triangles(x, y);
        "relax" [32 * K, 256]
            (at = new.below(8 * M, M), w = new.below(8 * M, 64), x = new.below(M, 256), y = gpu.zeros(M))
            relax(at, w, x, y);
        "base64" [16 * K, 256] (x = new.bytes(12 * M, 255), y = gpu.zeros(16 * M)) base64(x, y);
        "basins" [(128, 128), (16, 16)] (y = gpu.zeros(4 * M)) basins(y, 2048);
        "noise" [(64, 256), (32, 8)] (x = new.below(256, 256), y = gpu.zeros(4 * M)) noise(x, y, 2048);
        "channels_last" [16 * 3136 / 2, 256]
            (x = new.floats(16 * 128 * 3136), y = gpu.zeros(16 * 128 * 3136)) channels_last(x, y, 128, 3136);
        "group_by" [8 * K, 512]
            (at = new.below(4 * M, 4 * K), x = new.floats(4 * M), y = gpu.zeros(4 * K), n = gpu.zeros(4 * K))
            group_by(at, x, y, n);
        "lstm_cell" [4 * K, 256]
            (g = new.floats(4 * M), x = new.floats(M), c = gpu.zeros(M), y = gpu.zeros(M)) lstm_cell(g, x, c, y, 1024);
        "volume" [(96, 96), (8, 8)] (x = new.bytes(16 * M, 255), y = gpu.zeros(768 * 768)) volume(x, y, 256, 768);
        "residues" [4 * K, 512]
            (x = new.below(4 * M, 1 << 29), roots = new.below(K, 1 << 29), y = gpu.zeros(4 * M))
            residues(x, roots, y, 998_244_353);
        "smooth_rows" [64, 64] (x = new.floats(4 * M), y = gpu.zeros(4 * M)) smooth_rows(x, y, 1024);
        "integral" [32, 128] (x = new.words(4 * M)) integral(x, 4096);
        "haversine" [8 * K, 256]
            (a = new.doubles(2 * M), b = new.doubles(2 * M), y = gpu.zeros(2 * M)) haversine(a, b, y, [0.3, 0.6]);
        "red_black" [(64, 512), (32, 8)] (x = new.floats(16 * M), f = new.floats(16 * M)) red_black(x, f, 4096);
        "dense" [(32, 16), (16, 16)]
            (x = new.floats(256 * 784), w = new.floats(512 * 784), y = gpu.zeros(128 * K)) dense(x, w, y, 784, 512);
        "skinning" [8 * K, 256]
            (x = new.vectors(2 * M), at = new.words(2 * M), bones = new.vectors(768), y = gpu.zeros(2 * M))
            skinning(x, at, bones, y);
        "disparity" [(32, 128), (32, 8)]
            (a = new.bytes(M, 255), b = new.bytes(M, 255), y = gpu.zeros(M)) disparity(a, b, y, 1024);
        "lorenz" [400, 256] (x = new.vectors(102_400), y = gpu.zeros(102_400)) lorenz(x, y, 200, 0.01);
        "primes" [2 * K, 256] (n = gpu.zeros(1)) primes(n, 100_001);
        "colour_grade" [8100, 256]
            (x = new.vectors(1920 * 1080), y = gpu.zeros(1920 * 1080)) colour_grade(x, y, 0.45);
    }
    Ok(())
}

fn studies(tour: &mut Tour<'_>) -> Result<(), Error> {
    use studies::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    let (hd, uhd) = (1920 * 1080, 3840 * 2160);
    cases! { tour:
        "bilateral" [(60, 135), (32, 8)] (x = new.floats(hd), y = gpu.zeros(hd)) bilateral(x, y, 1920, 1080, 3);
        "rotate" [(256, 256), (16, 16)] (x = new.floats(16 * M), y = gpu.zeros(16 * M)) rotate(x, y, 4096, 0.5, 0.866);
        "euler_flux" [8 * K, 192]
            (at = new.neighbours(6 * M, 3 * M / 2, 2000), normals = new.floats(12 * M),
             x = new.floats(6 * M), y = gpu.zeros(6 * M))
            euler_flux(at, normals, x, y, 3 * M / 2);
        "edit_distance" [4 * K, 128]
            (x = new.bytes(12 * M, 3), query = new.bytes(32, 3), y = gpu.zeros(M / 2)) edit_distance(x, query, y);
        "cross_entropy" [1024, 256]
            (x = new.floats(32_000 * K), labels = new.below(K, 16 * K), y = gpu.zeros(K))
            cross_entropy(x, labels, y, 32_000);
        "rotary" [4 * K, 256] (x = new.floats(2 * M), y = gpu.zeros(2 * M)) rotary(x, y, 16, 128);
        "channel_moments" [128, 256] (x = new.floats(32 * 128 * 784), y = gpu.zeros(128)) channel_moments(x, y, 32, 784);
        "chacha" [4 * K, 256] (key = new.words(16), y = gpu.zeros(16 * M)) chacha(key, y);
        "deposit" [8 * K, 256] (x = new.vectors(2 * M), y = gpu.zeros(512 * 512)) deposit(x, y, 512);
        "seismic" [(8, 32, 256), (32, 8)]
            (x = new.floats(16 * M), c = new.floats(16 * M), y = gpu.zeros(16 * M)) seismic(x, c, y, 256);
        "page_rank" [32 * K, 256]
            (counts = new.below(256 * K, 64), links = new.below(16 * M, 256 * K), x = new.floats(256 * K),
             y = gpu.zeros(256 * K))
            page_rank(counts, links, x, y);
        "kepler" [8 * K, 128] (x = new.doubles(M), y = gpu.zeros(M)) kepler(x, y, 0.003);
        "ising" [(64, 256), (32, 8)]
            (a = new.bytes(4 * M, 1), b = new.bytes(4 * M, 1), y = gpu.zeros(4 * M)) ising(a, b, y, 2048, 0.44);
        "hash_join" [16 * K, 256] (keys = new.words(4 * M), slots = new.words(2 * M), y = gpu.zeros(4 * M)) hash_join(keys, slots, y);
        "digit_counts" [4 * K, 256] (x = new.words(16 * M), y = gpu.zeros(M)) digit_counts(x, y, 8);
        "tridiagonal" [128, 128]
            (a = new.floats(4 * M), b = new.floats(4 * M), c = gpu.zeros(4 * M), x = gpu.zeros(4 * M))
            tridiagonal(a, b, c, x, 256);
        "hamming" [256, 128] (x = new.words(256 * K), known = new.words(8 * K), y = gpu.zeros(32 * K)) hamming(x, known, y);
        "covariance" [(24, 96), (32, 8)] (x = new.doubles(768 * 512), y = gpu.zeros(768 * 768)) covariance(x, y, 768);
        "haar" [(24, 96), (32, 8)] (x = new.floats(1536 * 1536), y = gpu.zeros(1536 * 1536)) haar(x, y, 1536);
        "backproject" [(48, 48), (16, 16)] (x = new.floats(256 * 1536), y = gpu.zeros(768 * 768)) backproject(x, y, 768);
        "depthwise" [(56, 8 * 56), 96]
            (x = new.floats(8 * 56 * 56 * 96), w = new.floats(25 * 96), y = gpu.zeros(8 * 56 * 56 * 96))
            depthwise(x, w, y, 56, 96);
        "asian_option" [1024, 256] (y = gpu.zeros(256 * K)) asian_option(y, 100, 0.0002, 0.01);
        "find_motif" [1024, 256] (x = new.bytes(16 * M, 3), motif = gpu.upload(&[1, 3, 0, 2, 2, 1, 0, 3, 1, 2]), y = gpu.zeros(1)) find_motif(x, motif, y);
        "yuv_to_rgb" [(120, 270), (32, 8)]
            (luma = new.bytes(uhd, 255), chroma = new.bytes(uhd / 2, 255), y = gpu.zeros(uhd))
            yuv_to_rgb(luma, chroma, y, 3840);
        "quantise" [4 * K, 256] (x = new.vectors(M), y = gpu.zeros(M), scales = gpu.zeros(32 * K)) quantise(x, y, scales);
        "ray_march" [(120, 135), (16, 8)] (y = gpu.zeros(hd)) ray_march(y, 1920);
    }
    Ok(())
}

fn fields(tour: &mut Tour<'_>) -> Result<(), Error> {
    use fields::*;
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    cases! { tour:
        "overlaps" [(128, 128), 64] (x = new.vectors(8 * K), y = gpu.zeros(M)) overlaps(x, y);
        "route_tokens" [2 * K, 128]
            (x = new.floats(4 * M), at = gpu.zeros(M / 2), y = gpu.zeros(M / 2)) route_tokens(x, at, y);
        "winograd" [(48, 192), (32, 8)] (x = new.floats(9 * M), y = gpu.zeros(36 * M)) winograd(x, y, 3072);
        "bias_gradient" [(96, 64), (32, 8)]
            (g = new.floats(24 * M), x = new.floats(24 * M), y = gpu.zeros(3072)) bias_gradient(g, x, y);
        "embedding_gradient" [16 * K, 256]
            (at = new.below(16 * K, 32 * K), g = new.floats(12 * M), y = gpu.zeros(24 * M))
            embedding_gradient(at, g, y, 768);
        "demosaic" [(125, 375), (32, 8)]
            (x = new.bytes(12_000_000, 255), y = gpu.zeros(12_000_000)) demosaic(x, y, 4000, 3000);
        "erode" [(128, 128), (16, 16)] (x = new.bytes(4 * M, 255), y = gpu.zeros(4 * M)) erode(x, y, 2048, 3);
        "jump_flood" [(128, 128), (16, 16)]
            (x = new.below(4 * M, 4 * M), y = gpu.zeros(4 * M)) jump_flood(x, y, 2048, 64);
        "denoise" [(64, 64), (16, 16)] (x = new.floats(M), y = gpu.zeros(M)) denoise(x, y, 1024);
        "packet_crc" [512, 256]
            (x = new.bytes(25 * M, 255), table = new.words(256), y = gpu.zeros(128 * K)) packet_crc(x, table, y, 200);
        "min_hash" [4 * K, 128] (x = new.words(M), y = gpu.zeros(M / 2)) min_hash(x, y, 256);
        "number_runs" [32 * K, 512] (x = new.below(16 * M, 2), y = gpu.zeros(16 * M)) number_runs(x, y);
        "time_warp" [2 * K, 128]
            (x = new.floats(257 * K), q = new.floats(32), y = gpu.zeros(256 * K)) time_warp(x, q, y);
        "reaction" [(50, 200), (32, 8)]
            (x = gpu.zeros(1600 * 1600), y = gpu.zeros(1600 * 1600)) reaction(x, y, 1600, 0.035);
        "shallow_water" [(64, 256), (32, 8)]
            (x = new.doubles(12 * M), y = gpu.zeros(12 * M)) shallow_water(x, y, 2048);
        "stiffness" [8 * K, 128]
            (at = new.neighbours(3 * M, M / 2, 700), p = new.doubles(M), x = new.doubles(M / 2), y = gpu.zeros(M / 2))
            stiffness(at, p, x, y);
        "advect" [8 * K, 256]
            (x = new.vectors(2 * M), v = new.floats(M / 2), y = gpu.zeros(2 * M)) advect(x, v, y, 512);
        "classify_cubes" [128 * K, 128]
            (x = new.floats(16 * M), table = new.below(256, 16), y = gpu.zeros(16 * M))
            classify_cubes(x, table, y, 256, 0.5);
        "cast_rays" [(40, 40), (16, 16)] (x = new.floats(9 * 128), y = gpu.zeros(640 * 640)) cast_rays(x, y, 640);
        "gram" [(64, 64), (16, 16)] (x = new.doubles(M / 4), y = gpu.zeros(M)) gram(x, y, 1024, 256);
        "bond_yield" [4 * K, 256] (x = new.vectors(M), y = gpu.zeros(M)) bond_yield(x, y);
        "ratings" [64 * K, 256]
            (at = new.below(M / 2, 16 * K), u = new.floats(2 * M), v = new.floats(2 * M), y = gpu.zeros(M / 2))
            ratings(at, u, v, y, 128);
        "recolour" [4 * K, 256]
            (at = new.neighbours(12 * M, M, 1 << 14), x = new.below(M, 16), y = gpu.zeros(M)) recolour(at, x, y);
        "periodogram" [200, 256]
            (t = new.floats(512), x = new.floats(512), y = gpu.zeros(51_200)) periodogram(t, x, y);
        "coded_distances" [528, 512]
            (x = new.words(32 * M), table = new.floats(4 * K), y = gpu.zeros(8 * M)) coded_distances(x, table, y);
        "selective_scan" [(16, 8), 128]
            (x = new.floats(8 * M), g = new.floats(64 * K), y = gpu.zeros(8 * M)) selective_scan(x, g, y, 512, 2048);
        "count_kmers" [528, 256] (x = new.bytes(32 * M, 3), y = gpu.zeros(4 * K)) count_kmers(x, y);
        "in_polygon" [4 * K, 256]
            (x = new.vectors(M), c = new.floats(96), y = gpu.zeros(M)) in_polygon(x, c, y);
    }
    Ok(())
}
