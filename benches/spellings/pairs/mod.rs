//! The pairs of spellings, and their data.

mod iterators;
mod pair;
mod tiles;
mod types;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Error};
pub use pair::Pair;

pub fn all() -> impl Iterator<Item = &'static Pair> {
    iterators::PAIRS.iter().chain(types::PAIRS).chain(tiles::PAIRS)
}

pub struct Data {
    rows: usize,
    n: usize,
    x: Buffer<f32>,
    keys: Buffer<u32>,
    pub out: Buffer<f32>,
}

impl Data {
    pub fn new(gpu: &Device, rows: usize, n: usize) -> Result<Self, Error> {
        let mut random = fastrand::Rng::with_seed(1);
        let x = Vec::from_iter((0..rows * n).map(|_| random.f32()));
        let keys = Vec::from_iter((0..rows * n).map(|_| random.u32(..1000)));
        Ok(Self {
            rows,
            n,
            x: gpu.upload(&x)?,
            keys: gpu.upload(&keys)?,
            out: gpu.zeros(rows * n)?,
        })
    }

    /// The grid, the block and the call of one of a pair's two spellings.
    pub fn launch(&mut self, pair: &Pair, spelling: usize) -> (usize, (usize, usize), Call<'_>) {
        let (grid, block) = pair.share.shape(self.rows, self.n);
        (grid, block, pair.spellings[spelling](self.n, &self.x, &self.keys, &mut self.out))
    }
}
