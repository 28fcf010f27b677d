//! A launch to time and to estimate, and inputs for it.

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3, Error};

use crate::suite::{Math, Workload};

pub const K: usize = 1 << 10;
pub const M: usize = 1 << 20;

/// A kernel with its buffers, which can be launched any number of times.
pub struct Case<'a> {
    pub name: &'a str,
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
pub fn calls<B>(buffers: B, call: impl Fn(&mut B) -> Call<'_>) -> impl Calls {
    (buffers, call)
}

/// Goes through the cases whose names are `chosen`. Only one has its buffers at a time.
pub struct Tour<'a> {
    pub gpu: &'a Device,
    pub chosen: &'a dyn Fn(&str) -> bool,
    pub visit: &'a mut dyn FnMut(Case<'_>) -> Result<(), Error>,
}

/// Visits rows of `name [grid, block] (buffer = value, ...) call;`.
macro_rules! cases {
    ($tour:ident: $($name:literal [$grid:expr, $block:expr] ($($buffer:ident = $make:expr),*) $call:expr;)*) => {$(
        let name = &format!($name);
        if ($tour.chosen)(name) {
            let call = &mut $crate::case::calls(($($make?,)*), |($($buffer,)*)| $call);
            let (grid, block) = ($grid.into(), $block.into());
            ($tour.visit)($crate::case::Case { name, grid, block, call })?;
        }
    )*};
}

impl Tour<'_> {
    /// Visits those that have a size for a card.
    pub fn workloads(&mut self, workloads: &[Workload]) -> Result<(), Error> {
        for workload in workloads {
            let size = workload.sizes.gpu.filter(|_| (self.chosen)(workload.name));
            let Some(n) = size else { continue };
            let job = workload.prepare(self.gpu, n)?;
            let (grid, block) = (job.grid, job.block);
            let call = &mut calls(job, |job| job.arguments.call(Math::Exact));
            (self.visit)(Case { name: workload.name, grid, block, call })?;
        }
        Ok(())
    }
}

#[device]
pub fn index() -> usize {
    blockIdx.x * blockDim.x + threadIdx.x
}

/// The column and the row of a thread in a grid of two dimensions.
#[device]
pub fn position() -> (usize, usize) {
    (index(), blockIdx.y * blockDim.y + threadIdx.y)
}

#[device]
pub fn mix(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(0x7FEB_352D);
    let word = (word ^ word >> 15).wrapping_mul(0x846C_A68B);
    word ^ word >> 16
}

/// A float in [0, 1) from a random word.
#[device]
pub fn fraction(word: u32) -> f32 {
    (word >> 8) as f32 / (1 << 24) as f32
}

#[kernel]
fn fill_words(out: &mut [u32], mask: u32) {
    out[index()] = mix(index() as u32 + 1) & mask;
}

#[kernel]
fn fill_floats(out: &mut [f32]) {
    out[index()] = fraction(mix(index() as u32 + 1));
}

#[kernel]
fn fill_doubles(out: &mut [f64]) {
    out[index()] = fraction(mix(index() as u32 + 1)) as f64;
}

#[kernel]
fn fill_bytes(out: &mut [u8], mask: u8) {
    out[index()] = mix(index() as u32 + 1) as u8 & mask;
}

#[kernel]
fn fill_vectors(out: &mut [Float4]) {
    let part = |at: u32| fraction(mix(4 * index() as u32 + at));
    out[index()] = Float4::new(part(1), part(2), part(3), part(4));
}

/// Index `i` is within `reach` of `i % rows`, as a mesh's neighbours are.
#[kernel]
fn fill_neighbours(out: &mut [u32], rows: u32, reach: u32) {
    out[index()] = (index() as u32 + mix(index() as u32 + 1) % reach) % rows;
}

/// Makes buffers of random values on a device. Lengths are multiples of 16.
#[derive(Clone, Copy)]
pub struct Random<'a>(pub &'a Device);

impl Random<'_> {
    fn filled<T: DeviceCopy>(
        self,
        len: usize,
        fill: impl Fn(&mut Buffer<T>) -> Call<'_>,
    ) -> Result<Buffer<T>, Error> {
        let (mut buffer, block) = (self.0.zeros(len)?, 1 << len.trailing_zeros().min(8));
        self.0.launch(len / block, block, fill(&mut buffer))?;
        Ok(buffer)
    }

    pub fn words(self, len: usize) -> Result<Buffer<u32>, Error> {
        self.filled(len, |out| fill_words(out, u32::MAX))
    }

    /// `bound` is a power of two.
    pub fn below(self, len: usize, bound: usize) -> Result<Buffer<u32>, Error> {
        self.filled(len, |out| fill_words(out, bound as u32 - 1))
    }

    pub fn floats(self, len: usize) -> Result<Buffer<f32>, Error> {
        self.filled(len, fill_floats)
    }

    pub fn doubles(self, len: usize) -> Result<Buffer<f64>, Error> {
        self.filled(len, fill_doubles)
    }

    pub fn bytes(self, len: usize, mask: u8) -> Result<Buffer<u8>, Error> {
        self.filled(len, |out| fill_bytes(out, mask))
    }

    pub fn vectors(self, len: usize) -> Result<Buffer<Float4>, Error> {
        self.filled(len, fill_vectors)
    }

    pub fn neighbours(self, len: usize, rows: usize, reach: u32) -> Result<Buffer<u32>, Error> {
        self.filled(len, |out| fill_neighbours(out, rows as u32, reach))
    }
}
