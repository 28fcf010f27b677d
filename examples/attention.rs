//! Attention, `softmax(q × kᵀ / √D) × v`, in one kernel that never stores the scores.
//!
//! A warp has 16 queries, and meets the keys 16 at a time. Each query's weights are relative to its
//! highest score so far, so what it has summed up shrinks whenever that rises.

use std::array::from_fn;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::warp_reduce;
use gpu_runtime::tensor::{Accumulator, MatrixA, MatrixB, mma_sync};

/// The length of a query, a key and a value.
const D: usize = 32;

#[kernel]
fn attention(q: &[f16], k: &[f16], v: &[f16], out: &mut [f32]) {
    let first = blockIdx.x * 16 * D;
    let queries: [MatrixA<f16, 16, 16>; D / 16] =
        from_fn(|i| MatrixA::load(&q[first + 16 * i..], D));
    // A lane has elements of two rows of each tile, which it shares with three neighbours.
    let (row_of, neighbours) = (|element: usize| element / 2 % 2, 0b1111 << (lane_id() / 4 * 4));
    let (mut highest, mut totals) = ([f32::NEG_INFINITY; 2], [0.0; 2]);
    let mut sums = [Accumulator::fill(0.0); D / 16];

    for key in (0..k.len()).step_by(16 * D) {
        let mut tile = Accumulator::fill(0.0);
        for (i, query) in queries.into_iter().enumerate() {
            tile = mma_sync(query, MatrixB::load_column_major(&k[key + 16 * i..], D), tile);
        }
        let scores = tile.elements.map(|score| score / (D as f32).sqrt());

        let before = highest;
        for (at, score) in scores.into_iter().enumerate() {
            highest[row_of(at)] = highest[row_of(at)].max(score);
        }
        highest = highest.map(|own| warp_reduce(neighbours, own, f32::max));
        let shrink: [f32; 2] = from_fn(|row| (before[row] - highest[row]).exp());

        totals = from_fn(|row| totals[row] * shrink[row]);
        for (at, weight) in tile.elements.iter_mut().enumerate() {
            *weight = (scores[at] - highest[row_of(at)]).exp();
            totals[row_of(at)] += *weight;
        }
        let weights = MatrixA::<f16, 16, 16>::from_accumulator(tile);
        for (i, sum) in sums.iter_mut().enumerate() {
            sum.elements = from_fn(|at| sum.elements[at] * shrink[row_of(at)]);
            *sum = mma_sync(weights, MatrixB::load(&v[key + 16 * i..], D), *sum);
        }
    }

    let totals = totals.map(|own| warp_reduce(neighbours, own, |a, b| a + b));
    for (i, mut sum) in sums.into_iter().enumerate() {
        sum.elements = from_fn(|at| sum.elements[at] / totals[row_of(at)]);
        sum.store(&mut out[first + 16 * i..], D);
    }
}

/// The result for one query, from the definition.
fn by_definition(query: &[f16], k: &[f16], v: &[f16]) -> [f64; D] {
    let dot = |key: &[f16]| (0..D).map(|i| query[i].to_f64() * key[i].to_f64()).sum::<f64>();
    let weights: Vec<_> = k.chunks(D).map(|key| (dot(key) / (D as f64).sqrt()).exp()).collect();
    let sum = |i: usize| weights.iter().zip(v.chunks(D)).map(move |(w, row)| w * row[i].to_f64());
    from_fn(|i| sum(i).sum::<f64>() / weights.iter().sum::<f64>())
}

fn main() -> Result<(), gpu_runtime::Error> {
    const TOKENS: usize = 128;
    let mut rng = fastrand::Rng::with_seed(1);
    let [q, k, v]: [[f16; TOKENS * D]; 3] =
        from_fn(|_| from_fn(|_| f16::from_f32(4.0 * rng.f32() - 2.0)));

    let gpu = Device::new()?;
    let mut out = gpu.uninit(TOKENS * D)?;
    let (queries, keys, values) = (gpu.upload(&q)?, gpu.upload(&k)?, gpu.upload(&v)?);
    gpu.launch(TOKENS / 16, WARP_SIZE, attention(&queries, &keys, &values, &mut out))?;

    // The weights were rounded to the 11 bits of an `f16`, and no value is larger than 2.
    let exact = q.chunks(D).flat_map(|query| by_definition(query, &k, &v));
    for (found, exact) in out.to_vec()?.into_iter().zip(exact) {
        assert!((f64::from(found) - exact).abs() < 1e-3, "{found} should be {exact}");
    }
    println!("the attention of {TOKENS} tokens is right");
    Ok(())
}
