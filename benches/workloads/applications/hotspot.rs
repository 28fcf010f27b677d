//! Rodinia's HotSpot: one step of a chip's temperature, from a tile with a halo in shared memory.

use super::prelude::*;

const TILE: usize = 16;
const WITH_HALO: usize = TILE + 2;

#[derive(Clone, Copy, DeviceCopy)]
pub struct Chip {
    /// The time step, over a cell's heat capacity.
    step: f32,
    /// Conductances along a row, along a column, and to the air.
    along_x: f32,
    along_y: f32,
    to_air: f32,
    ambient: f32,
}

#[device]
impl Chip {
    fn next(&self, power: f32, centre: f32, [west, east, north, south]: [f32; 4]) -> f32 {
        let flow = (west + east - 2.0 * centre) * self.along_x
            + (north + south - 2.0 * centre) * self.along_y
            + (self.ambient - centre) * self.to_air;
        centre + self.step * (power + flow)
    }
}

kernels!(
    pub fn hotspot(
        width: usize,
        height: usize,
        chip: Chip,
        power: &[f32],
        temperature: &[f32],
        out: &mut [f32],
    ) {
        #[shared]
        let mut tile: [[f32; WITH_HALO]; WITH_HALO];
        let (tx, ty) = (threadIdx.x, threadIdx.y);
        let (left, top) = (blockIdx.x * TILE, blockIdx.y * TILE);
        for i in (ty * TILE + tx..WITH_HALO * WITH_HALO).step_by(TILE * TILE) {
            let (row, col) = (i / WITH_HALO, i % WITH_HALO);
            let x = (left + col).saturating_sub(1).min(width - 1);
            let y = (top + row).saturating_sub(1).min(height - 1);
            tile[row][col] = temperature[y * width + x];
        }
        syncthreads();

        let (x, y) = (left + tx, top + ty);
        if x < width && y < height {
            let (row, col) = (ty + 1, tx + 1);
            let around =
                [tile[row][col - 1], tile[row][col + 1], tile[row - 1][col], tile[row + 1][col]];
            out[y * width + x] = chip.next(power[y * width + x], tile[row][col], around);
        }
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "hotspot", sizes: Sizes { test: 37, cpu: 1500, gpu: Some(8000) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (width, height) = (n, n * 3 / 4);
    let cells = width * height;
    let chip = Chip { step: 0.3, along_x: 0.11, along_y: 0.13, to_air: 0.01, ambient: 80.0 };
    job!(gpu, hotspot[(width.div_ceil(TILE), height.div_ceil(TILE)), (TILE, TILE)](
        width, height, chip;
        power = unit(cells, 1), temperature = scaled(cells, 2, 320.0, 20.0);
        out = zeros(cells)
    ), reference = reference)
}

fn reference(width: usize, height: usize, chip: Chip, power: &[f32], old: &[f32], out: &mut [f32]) {
    for (i, out) in out.iter_mut().enumerate() {
        let (x, y) = (i % width, i / width);
        let west = if x > 0 { i - 1 } else { i };
        let east = if x + 1 < width { i + 1 } else { i };
        let north = if y > 0 { i - width } else { i };
        let south = if y + 1 < height { i + width } else { i };
        *out = chip.next(power[i], old[i], [west, east, north, south].map(|at| old[at]));
    }
}

impl Element for Chip {
    fn numbers(values: Vec<Self>) -> Numbers {
        let fields = |it: Self| [it.step, it.along_x, it.along_y, it.to_air, it.ambient];
        Numbers::F32(values.into_iter().flat_map(fields).collect())
    }
}
