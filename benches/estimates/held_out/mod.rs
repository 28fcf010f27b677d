//! Launches that must not shape the model of time, so that they show how it does on new kernels.
//!
//! Do not look at their errors while changing the model. If one has led to a change, move it to the
//! calibration set, and write another.

mod kernels;

use gpu_runtime::Error;
use kernels::*;

use crate::applications::HELD_OUT;
use crate::case::{K, M, Random, Tour};

pub fn each(tour: &mut Tour<'_>) -> Result<(), Error> {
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
    tour.workloads(HELD_OUT)
}
