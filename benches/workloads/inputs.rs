//! The workloads' inputs and checksum. `../peers/run.py` makes the textbook ones in the same way.

use rayon::prelude::*;

/// The random word at place `i` of a stream.
pub fn hash(i: usize, stream: u32) -> u32 {
    let h = (i as u32).wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    let h = (h ^ h >> 16).wrapping_mul(0x7FEB_352D);
    let h = (h ^ h >> 15).wrapping_mul(0x846C_A68B);
    h ^ h >> 16
}

pub fn hashed(n: usize, stream: u32) -> impl Iterator<Item = u32> {
    (0..n).map(move |i| hash(i, stream))
}

/// The value at each of `n` places, computed on all cores.
pub fn tabulated<T: Send>(n: usize, value: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    (0..n).into_par_iter().map(value).collect()
}

/// A value made from each of a stream's first `n` words.
pub fn generated<T: Send>(n: usize, stream: u32, value: impl Fn(u32) -> T + Sync) -> Vec<T> {
    tabulated(n, &|i| value(hash(i, stream)))
}

pub fn zeros<T: Clone + Default>(n: usize) -> Vec<T> {
    vec![T::default(); n]
}

/// A float in [0, 1) from a random word.
pub fn fraction(word: u32) -> f32 {
    (word >> 8) as f32 / (1 << 24) as f32
}

/// Floats in [0, 1).
pub fn unit(n: usize, stream: u32) -> Vec<f32> {
    generated(n, stream, fraction)
}

/// Floats in [`least`, `least + span`).
pub fn scaled(n: usize, stream: u32, least: f32, span: f32) -> Vec<f32> {
    generated(n, stream, |h| least + span * fraction(h))
}

/// Points in the unit cube.
pub fn points(n: usize, stream: u32) -> Vec<[f32; 3]> {
    unit(3 * n, stream).as_chunks().0.to_vec()
}

/// Integers in [0, 256).
pub fn byte(n: usize, stream: u32) -> Vec<u32> {
    generated(n, stream, |h| h >> 24)
}

/// The row starts and the columns of a banded matrix with 4 to 27 entries in a row.
pub fn sparse(n: usize) -> (Vec<u32>, Vec<u32>) {
    let lengths: Vec<u32> = hashed(n, 1).map(|h| 4 + h % 24).collect();
    let mut starts = vec![0];
    for length in &lengths {
        starts.push(starts[starts.len() - 1] + length);
    }
    let rows = (0..).zip(lengths).flat_map(|(row, len)| std::iter::repeat_n(row, len as usize));
    let columns =
        rows.zip(hashed(starts[n] as usize, 2)).map(|(row, h)| (row + h % 4096) % n as u32);
    let columns = columns.collect();
    (starts, columns)
}

pub fn checksum<T: Into<f64>>(outputs: impl IntoIterator<Item = T>) -> f64 {
    let weighted = |(i, value): (usize, T)| value.into().abs() * (1 + i % 251) as f64;
    outputs.into_iter().enumerate().map(weighted).sum()
}
