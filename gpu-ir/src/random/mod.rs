//! Random kernels, for the tests of the passes and of the engines. They reach combinations of types,
//! shapes and control flow that no set of written kernels could, and have no races.

mod control;
mod effects;
mod indices;
mod values;

use self::values::Writer;
pub use self::values::{INDICES, INPUT_BYTES, SLOTS};
use crate::ir::Kernel;

const BLOCKS: [[usize; 3]; 12] = [
    [32, 1, 1],
    [64, 1, 1],
    [96, 1, 1],
    [1, 1, 1],
    [5, 1, 1],
    [45, 1, 1],
    [8, 3, 1],
    [16, 4, 1],
    [10, 5, 1],
    [32, 2, 1],
    [3, 4, 3],
    [20, 2, 2],
];

/// A kernel that is not in SSA form, with its launch. Its parameters are an input of [`INPUT_BYTES`],
/// an output, and two `U64`s as one value.
#[derive(Clone, Debug)]
pub struct Sample {
    pub seed: u64,
    pub kernel: Kernel,
    pub grid: [usize; 3],
    pub block: [usize; 3],
    pub output_bytes: usize,
}

impl Sample {
    pub fn new(seed: u64) -> Self {
        // Odd seeds are of another style, which should get every shape too.
        let (grid, block) = ([2, 2, 1], BLOCKS[(seed / 2) as usize % BLOCKS.len()]);
        let (kernel, output_bytes) = Writer::kernel(seed, grid, block);
        Self { seed, kernel, grid, block, output_bytes }
    }

    pub fn input(&self) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let word = |at| {
            let index = random.u32(..values::INDEX_LIMIT as u32);
            let others = [random.u32(..), index, 0, (random.f32() * 9.0).to_bits()];
            if at < INDICES { index } else { others[random.usize(..4)] }
        };
        (0..INPUT_BYTES / 4).map(word).flat_map(u32::to_le_bytes).collect()
    }

    /// The two numbers for one of several launches. The second is a length for indices to be
    /// checked against, so a larger one lets threads get further.
    pub fn numbers(&self, launch: u64) -> [u64; 2] {
        let mut random = fastrand::Rng::with_seed(self.seed ^ launch << 32);
        let length =
            if launch.is_multiple_of(2) { random.u64(..1 << 20) } else { random.u64(..400) };
        let small = if random.bool() { random.u64(..200) } else { random.u64(..8) };
        [if launch % 4 == 3 { indices::edge(&mut random) } else { small }, length]
    }
}
