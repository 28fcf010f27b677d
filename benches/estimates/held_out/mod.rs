//! Launches that must not shape the model of time, so that they show how it does on new kernels.
//!
//! Do not look at their errors while changing the model. If one has led to a change, move it to the
//! calibration set, and write another.

mod kernels;

use gpu_runtime::Error;
use kernels::*;

use crate::case::{K, M, Random, Tour};

pub fn each(tour: &mut Tour<'_>) -> Result<(), Error> {
    let (gpu, new) = (tour.gpu, Random(tour.gpu));
    cases! { tour:
        "swiglu" [(43, 512), 256] (x = new.floats(11008 * 1024), y = gpu.zeros(11008 * 512)) swiglu(x, y, 11008);
        "group_norm" [1024, 512] (x = new.floats(16 * M), w = new.floats(32), y = gpu.zeros(16 * M)) group_norm(x, w, y, 16384);
        "decode_scores" [(16, 128), 128]
            (q = new.floats(8 * K), k = new.floats(16 * M), y = gpu.zeros(256 * K)) decode_scores(q, k, y);
        "nibble_gemv" [1376, 256]
            (w = new.words(11008 * 512), s = new.floats(11008 * 32), x = new.floats(4096), y = gpu.zeros(11008))
            nibble_gemv(w, s, x, y);
        "roi_align" [6272, 256]
            (x = new.floats(128 * 96 * 96), r = new.vectors(256), y = gpu.zeros(256 * 128 * 49)) roi_align(x, r, y, 96);
        "dropout" [48 * K, 256]
            (x = new.floats(12 * M), y = gpu.zeros(12 * M), m = gpu.zeros(12 * M / 32)) dropout(x, y, m, 7, 0.1);
        "thin_edges" [(80, 180), (32, 8)]
            (a = new.floats(2560 * 1440), b = new.floats(2560 * 1440), y = gpu.zeros(2560 * 1440))
            thin_edges(a, b, y, 2560, 1440);
        "undistort" [(120, 135), (16, 8)] (x = new.words(1920 * 1080), y = gpu.zeros(1920 * 1080)) undistort(x, y, 1920, 1080);
        "binary_patterns" [(128, 128), (16, 16)] (x = new.bytes(4 * M, 255), y = gpu.zeros(4 * M)) binary_patterns(x, y, 2048);
        "fuse_depth" [(8, 32, 128), (32, 8)]
            (d = new.floats(640 * 480), v = new.floats(8 * M), w = gpu.zeros(8 * M)) fuse_depth(d, v, w, 256);
        "cloth" [(32, 64), (32, 8)] (x = new.vectors(M / 2), y = gpu.zeros(M / 2)) cloth(x, y, 1024, 512);
        "curl" [(3, 48, 192), (64, 4)] (x = new.floats(3 * 192 * 192 * 192), y = gpu.zeros(3 * 192 * 192 * 192)) curl(x, y, 192);
        "restrict" [(48, 192), (32, 8)] (x = new.doubles(9 * M + 8 * K), y = gpu.zeros(9 * M / 4)) restrict(x, y, 1536);
        "neurons" [4 * K, 256] (x = new.vectors(M), i = new.floats(M), y = gpu.zeros(M)) neurons(x, i, y, 0.01);
        "vortices" [128, 128] (x = new.doubles(6 * K), p = new.doubles(32 * K), y = gpu.zeros(32 * K)) vortices(x, p, y);
        "transport" [2 * K, 256] (s = new.floats(1024), y = gpu.zeros(64 * K)) transport(s, y);
        "kalman" [512, 128] (x = new.floats(8 * M), y = gpu.zeros(8 * M)) kalman(x, y, 65536);
        "moving_average" [16 * K, 256] (x = new.floats(4 * M + 32), y = gpu.zeros(4 * M)) moving_average(x, y, 20);
        "query" [2112, 256]
            (d = new.below(16 * M, 2048), n = new.below(16 * M, 64), p = new.floats(16 * M), y = gpu.zeros(1))
            query(d, n, p, y);
        "parse_numbers" [8 * K, 256] (x = new.bytes(24 * M, 15), y = gpu.zeros(2 * M)) parse_numbers(x, y);
        "morton" [16 * K, 256] (x = new.floats(12 * M), y = gpu.zeros(4 * M)) morton(x, y);
        "find_roots" [16 * K, 256] (x = new.words(4 * M), y = gpu.zeros(4 * M)) find_roots(x, y);
        "aggregate" [64 * K, 64]
            (at = new.below(640 * K, 64 * K), x = new.floats(4 * M), y = gpu.zeros(4 * M)) aggregate(at, x, y, 10);
        "knapsack" [2 * K, 256] (w = new.below(128 * K, 64), v = new.below(128 * K, 1024), y = gpu.zeros(2 * K)) knapsack(w, v, y);
        "tour_moves" [(128, 128), (16, 16)]
            (x = new.floats(4 * K + 16), y = gpu.zeros(1)) tour_moves(x, y);
        "mixture" [2 * K, 128]
            (x = new.floats(4 * M), m = new.floats(512), w = new.floats(512), y = gpu.zeros(256 * K)) mixture(x, m, w, y);
    }
    Ok(())
}
