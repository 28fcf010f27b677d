//! Launches of Rust kernels of many kinds, at sizes that fill an H100.

#[allow(dead_code)]
#[path = "../../workloads/inputs.rs"]
mod inputs;
mod kernels;
#[allow(dead_code)]
#[path = "../../workloads/kernels.rs"]
mod workloads;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3, Error};
use inputs::{hashed, sparse, unit};
use kernels::*;
use workloads::Particle;
use workloads::exact::{bitonic, blur, particles, spmv};

/// A kernel with its buffers, which can be launched any number of times.
pub struct Case<'a> {
    pub name: &'static str,
    pub grid: Dim3,
    pub block: Dim3,
    pub call: &'a mut dyn Calls,
}

pub trait Calls {
    fn call(&mut self) -> Call<'_>;
}

impl<B, C: Fn(&mut B) -> Call<'_>> Calls for (B, C) {
    fn call(&mut self) -> Call<'_> {
        self.1(&mut self.0)
    }
}

/// Gives the closure its signature.
fn calls<B>(buffers: B, call: impl Fn(&mut B) -> Call<'_>) -> impl Calls {
    (buffers, call)
}

/// Visits the cases whose names are `chosen`, and allocates the buffers of one at a time.
pub fn each(
    gpu: &Device,
    chosen: impl Fn(&str) -> bool,
    mut visit: impl FnMut(Case<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    const M: usize = 1 << 20;
    let floats = |n| gpu.upload(&unit(n, 1));
    let words = |n| gpu.upload(&Vec::from_iter(hashed(n, 2)));
    let vectors = |n| gpu.upload(&Vec::from_iter(unit(4 * n, 3).as_chunks().0.iter().map(vector)));
    let matrix = || sparse(4 * M);
    macro_rules! cases {
        ($($name:literal [$grid:expr, $block:expr] ($($buffer:ident = $make:expr),*) $call:expr;)*) => {$(
            if chosen($name) {
                let call = &mut calls(($($make?,)*), |($($buffer,)*)| $call);
                visit(Case { name: $name, grid: $grid.into(), block: $block.into(), call })?;
            }
        )*};
    }
    cases! {
        "gather from 256 MiB" [16 * M / 256, 256]
            (at = words(16 * M), x = floats(64 * M), y = gpu.zeros(16 * M)) gather(at, x, y);
        "gather from 4 MiB" [16 * M / 256, 256]
            (at = words(16 * M), x = floats(M), y = gpu.zeros(16 * M)) gather(at, x, y);
        "scatter_add" [16 * M / 256, 256] (at = words(16 * M), y = gpu.zeros(M)) scatter_add(at, y);
        "strided_copy" [8 * M / 256, 256]
            (x = floats(64 * M), y = gpu.zeros(8 * M)) strided_copy(x, y, 8);
        "brighten" [128 * M / 1024, 1024] (x = gpu.zeros(128 * M)) brighten(x);
        "gemv_by_thread" [65536 / 128, 128]
            (a = floats(64 * M), x = floats(ROW), y = gpu.zeros(65536)) gemv_by_thread(a, x, y);
        "gemv_by_warp" [65536 / 8, 256]
            (a = floats(64 * M), x = floats(ROW), y = gpu.zeros(65536)) gemv_by_warp(a, x, y);
        "softmax" [32768, 256] (x = floats(32 * M), y = gpu.zeros(32 * M)) softmax(x, y);
        "cells_as_structs" [4 * M / 256, 256]
            (x = gpu.upload(unit(CELL * 4 * M, 1).as_chunks().0), y = gpu.zeros(4 * M))
            cells_as_structs(x, y);
        "cells_as_planes" [4 * M / 256, 256]
            (x = floats(CELL * 4 * M), y = gpu.zeros(CELL * 4 * M)) cells_as_planes(x, y, 4 * M);
        "stencil_3d" [(12, 48, 384), (32, 8)]
            (x = floats(54 * M), y = gpu.zeros(54 * M)) stencil_3d(x, y, 384);
        "binary_search" [4 * M / 256, 256]
            (all = gpu.upload(&Vec::from_iter((0..M as u32).map(|i| i << 12))), keys = words(4 * M),
             y = gpu.zeros(4 * M))
            binary_search(all, keys, y);
        "collatz" [4 * M / 256, 256] (y = gpu.zeros(4 * M)) collatz(y);
        "modular_power" [8 * M / 256, 256]
            (x = words(8 * M), y = gpu.zeros(8 * M)) modular_power(x, y, 65521);
        "monte_carlo" [2 * M / 256, 256] (y = gpu.zeros(2 * M)) monte_carlo(y);
        "logistic_map" [4 * M / 256, 256] (y = gpu.zeros(4 * M)) logistic_map(y, 3.9);
        "waves" [16 * M / 256, 256] (x = floats(16 * M), y = gpu.zeros(16 * M)) waves(x, y);
        "nearest_centre" [4 * M / 256, 256]
            (x = vectors(4 * M), c = vectors(64), y = gpu.zeros(4 * M)) nearest_centre(x, c, y);
        "most_frequent" [M / 256, 256] (x = words(32 * M), y = gpu.zeros(M)) most_frequent(x, y);
        "tensor_matmul" [(128, 32), (32, 4)]
            (a = gpu.zeros(4 * M), b = gpu.zeros(4 * M), c = gpu.zeros(4 * M))
            tensor_matmul(a, b, c, 2048);
        "bitonic" [16 * M / 256, 256] (x = words(16 * M), y = gpu.zeros(16 * M)) bitonic(x, y);
        "blur" [(600, 600), (10, 10)]
            (x = floats(36_000_000), y = gpu.zeros(36_000_000)) blur(6000, x, y);
        "particles" [8 * M / 256, 256]
            (all = gpu.zeros::<Particle>(8 * M)) particles(8 * M, 0.125, all);
        "spmv" [4 * M / 256, 256]
            (starts = gpu.upload(&matrix().0), columns = gpu.upload(&matrix().1),
             values = floats(64 * M), x = floats(4 * M), y = gpu.zeros(4 * M))
            spmv(4 * M, starts, columns, values, x, y);
        "game_of_life" [(SIDE / 32, SIDE / 8), (32, 8)]
            (x = gpu.zeros(SIDE * SIDE), y = gpu.zeros(SIDE * SIDE)) game_of_life(x, y);
        "grey" [64 * M / 256, 256] (x = gpu.zeros(64 * M), y = gpu.zeros(64 * M)) grey(x, y);
        "scatter" [8 * M / 256, 256] (at = words(8 * M), y = gpu.zeros(64 * M)) scatter(at, y);
        "column_sums" [65536 / 256, 256] (a = floats(64 * M), y = gpu.zeros(65536)) column_sums(a, y);
        "dot" [1056, 256] (a = gpu.zeros(16 * M), b = gpu.zeros(16 * M), y = gpu.zeros(1)) dot(a, b, y);
        "embedding" [16 * M / 256, 256]
            (at = words(M / 4), x = gpu.zeros(16 * M), y = gpu.zeros(16 * M)) embedding(at, x, y);
        "linked_list" [M / 256, 256] (x = words(64 * M), y = gpu.zeros(M)) linked_list(x, y);
        "checksum" [8 * M / 256, 256] (x = words(8 * M), y = gpu.zeros(8 * M)) checksum(x, y);
        "filter" [16 * M / 256, 256]
            (x = floats(17 * M), taps = floats(48), y = gpu.zeros(16 * M)) filter(x, taps, y);
        "newton" [16 * M / 256, 256] (x = floats(16 * M), y = gpu.zeros(16 * M)) newton(x, y);
        "insertion_sort" [2 * M / 256, 256]
            (x = words(32 * M), y = gpu.zeros(2 * M)) insertion_sort(x, y);
        "register_matmul" [(32, 32), (16, 16)]
            (a = floats(4 * M), b = floats(4 * M), c = gpu.zeros(4 * M)) register_matmul(a, b, c, 2048);
    }
    Ok(())
}

fn vector(&[x, y, z, w]: &[f32; 4]) -> Float4 {
    Float4::new(x, y, z, w)
}
