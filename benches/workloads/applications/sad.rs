//! Parboil's sums of absolute differences, for motion estimation in video. A block takes one
//! macroblock of the frame, and each thread one displacement into the previous frame.

use super::prelude::*;

/// The side of a macroblock, and of the square of displacements.
const SIDE: usize = 16;

kernels!(
    pub fn sad(width: usize, height: usize, frame: &[u8], previous: &[u8], sums: &mut [u16]) {
        #[shared]
        let mut macroblock: [[u8; SIDE]; SIDE];
        let (tx, ty) = (threadIdx.x, threadIdx.y);
        let (left, top) = (blockIdx.x * SIDE, blockIdx.y * SIDE);
        macroblock[ty][tx] = frame[(top + ty) * width + left + tx];
        syncthreads();

        let from_x = (left + tx) as i32 - SIDE as i32 / 2;
        let from_y = (top + ty) as i32 - SIDE as i32 / 2;
        let mut sum = 0_u16;
        for (row, pixels) in macroblock.iter().enumerate() {
            let y = (from_y + row as i32).clamp(0, height as i32 - 1) as usize;
            for (col, pixel) in pixels.iter().enumerate() {
                let x = (from_x + col as i32).clamp(0, width as i32 - 1) as usize;
                sum += u16::from(pixel.abs_diff(previous[y * width + x]));
            }
        }
        let number = blockIdx.y * gridDim.x + blockIdx.x;
        sums[(number * SIDE + ty) * SIDE + tx] = sum;
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "sad", sizes: Sizes { test: 64, cpu: 384, gpu: Some(2560) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (width, height) = (n, n / 2);
    let pixels = |stream| generated(width * height, stream, |h| h as u8);
    job!(gpu, sad[(width / SIDE, height / SIDE), (SIDE, SIDE)](
        width, height; frame = pixels(1), previous = pixels(2); sums = zeros(width * height)
    ), reference = reference)
}

fn reference(width: usize, height: usize, frame: &[u8], previous: &[u8], sums: &mut [u16]) {
    let moved = |at: usize, by: usize, end: usize| (at + by).saturating_sub(SIDE / 2).min(end - 1);
    sums.fill(0);
    for (i, pixel) in frame.iter().enumerate() {
        let (x, y) = (i % width, i / width);
        let number = y / SIDE * (width / SIDE) + x / SIDE;
        for (d, sum) in sums[number * SIDE * SIDE..][..SIDE * SIDE].iter_mut().enumerate() {
            let other = previous[moved(y, d / SIDE, height) * width + moved(x, d % SIDE, width)];
            *sum += u16::from(pixel.abs_diff(other));
        }
    }
}
