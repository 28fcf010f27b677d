//! PolyBench's 2-D convolution, grown into a network's layer: a batch of images with channels and
//! zero padding, and one thread for each element of the flat output.

use super::prelude::*;

const BLOCK: usize = 256;

#[derive(Clone, Copy, DeviceCopy)]
pub struct Layer {
    channels: usize,
    filters: usize,
    height: usize,
    width: usize,
    /// A filter's side, which is odd.
    size: usize,
}

kernels!(
    pub fn conv_layer(layer: Layer, input: &[f32], weights: &[f32], bias: &[f32], out: &mut [f32]) {
        let Layer { channels, filters, height, width, size } = layer;
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        if i >= out.len() {
            return;
        }
        let x = i % width;
        let y = i / width % height;
        let filter = i / (width * height) % filters;
        let image = i / (width * height * filters);
        let pad = (size / 2) as isize;

        let mut sum = bias[filter];
        for channel in 0..channels {
            for ky in 0..size {
                for kx in 0..size {
                    let row = (y + ky) as isize - pad;
                    let col = (x + kx) as isize - pad;
                    if row >= 0 && row < height as isize && col >= 0 && col < width as isize {
                        let plane = image * channels + channel;
                        let pixel = input[(plane * height + row as usize) * width + col as usize];
                        sum += pixel
                            * weights[((filter * channels + channel) * size + ky) * size + kx];
                    }
                }
            }
        }
        out[i] = sum.max(0.0);
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "conv_layer", sizes: Sizes { test: 5, cpu: 36, gpu: Some(224) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let (images, channels, filters, size) = (2, 16, 24, 3);
    let layer = Layer { channels, filters, height: n, width: n + 2, size };
    let pixels = images * layer.height * layer.width;
    job!(gpu, conv_layer[(pixels * filters).div_ceil(BLOCK), BLOCK](
        layer;
        input = unit(pixels * channels, 1),
        weights = scaled(filters * channels * size * size, 2, -0.4, 1.0),
        bias = scaled(filters, 3, -4.0, 2.0);
        out = zeros(pixels * filters)
    ), lengths = [pixels * filters], reference = reference)
}

fn reference(layer: Layer, input: &[f32], weights: &[f32], bias: &[f32], out: &mut [f32]) {
    let Layer { channels, filters, height, width, size } = layer;
    let near = |at: usize, tap: usize, end| (at + tap).checked_sub(size / 2).filter(|&it| it < end);
    for (number, out) in out.chunks_mut(height * width).enumerate() {
        let image = &input[number / filters * channels * height * width..];
        let taps = weights.chunks(channels * size * size).nth(number % filters).unwrap();
        for (i, out) in out.iter_mut().enumerate() {
            let mut sum = bias[number % filters];
            for (tap, weight) in taps.iter().enumerate() {
                if let Some(y) = near(i / width, tap / size % size, height)
                    && let Some(x) = near(i % width, tap % size, width)
                {
                    sum += image[(tap / (size * size) * height + y) * width + x] * weight;
                }
            }
            *out = sum.max(0.0);
        }
    }
}

impl Element for Layer {
    fn numbers(values: Vec<Self>) -> Numbers {
        let fields = |it: Self| [it.channels, it.filters, it.height, it.width, it.size];
        Element::numbers(values.into_iter().map(fields).collect())
    }
}
