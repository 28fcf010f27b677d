//! Everything that the macros generate, under lints that their output must not trip.
//!
//! A report shows the line of a kernel in a doctest, which rustdoc compiles from a text of its own.
//!
//! ```
//! use gpu::prelude::*;
//!
//! #[kernel]
//! fn past_the_end(out: &mut [u32]) {
//!     out[threadIdx.x + 1] = 7; // One too far.
//! }
//!
//! let gpu = Device::builder().name("h100").build().unwrap();
//! let error = gpu.launch(1, 4, past_the_end(&mut gpu.zeros(4).unwrap())).unwrap_err();
//! assert!(error.to_string().contains(" |     out[threadIdx.x + 1] = 7; // One too far.\n"), "{error}");
//! assert!(error.to_string().contains("lib.rs:10:5"), "{error}");
//! ```
//!
//! The macro also sees the doctest's own types.
//!
//! ```
//! #[allow(non_camel_case_types)]
//! type real = f32;
//!
//! #[gpu::kernel]
//! fn root(out: &mut f32) {
//!     *out = real::sqrt(2.0);
//! }
//! ```

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, missing_debug_implementations, unused, rust_2018_idioms)]
#![deny(clippy::all, clippy::pedantic)]

use std::ops::Add;

use gpu::prelude::*;

/// A point in the plane.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceCopy)]
#[repr(C)]
pub struct Point<T> {
    /// Across.
    pub x: T,
    /// Up.
    pub y: T,
}

/// What to do with a point.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
pub enum Action {
    /// Nothing.
    Keep,
    /// Add this to it.
    Move(Point<f32>),
}

#[device]
impl<T: Number> Point<T> {
    /// The point with both coordinates passed through `f`.
    #[must_use]
    pub fn map(self, f: impl Fn(T) -> T) -> Self {
        Self { x: f(self.x), y: f(self.y) }
    }
}

#[device]
impl<T: Number> Add for Point<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

/// Has a size.
#[device]
pub trait Size {
    /// The size.
    fn size(&self) -> f32;

    /// Whether the size is above 1.
    fn is_large(&self) -> bool {
        self.size() > 1.0
    }
}

#[device]
impl Size for Point<f32> {
    fn size(&self) -> f32 {
        self.x.abs() + self.y.abs()
    }
}

/// The point after the action.
#[device]
#[must_use]
pub fn act(point: Point<f32>, action: Action) -> Point<f32> {
    match action {
        Action::Keep => point,
        Action::Move(by) => point + by,
    }
}

#[device]
fn count(total: &mut u32, _unused: usize) {
    atomic_add(total, 1);
}

/// The sum of `value` over a block of up to `N` threads.
#[device]
pub fn block_sum<T: Number, const N: usize>(value: T) -> T {
    #[shared]
    let mut values: [T; N];
    values[threadIdx.x] = value;
    syncthreads();
    values[..blockDim.x].iter().copied().sum()
}

/// Applies the action to each point, and counts the large ones.
///
/// # Panics
///
/// If a point is not a number.
#[kernel(max_threads = 128)]
pub fn apply(points: &mut [Point<f32>], action: Action, #[allow_race] large: &mut u32) {
    #[shared]
    let mut scratch: [f32];
    scratch.fill(0.0);
    for i in grid_stride(points.len()) {
        points[i] = act(points[i], action);
        assert!(!points[i].x.is_nan(), "point {i} is lost");
        if points[i].is_large() {
            count(large, i);
        }
    }
}

/// Adds 1 to each value.
#[kernel]
pub fn increment<T: Number>(values: &mut [T]) {
    values[threadIdx.x] += T::ONE;
}

#[cfg(test)]
mod tests {
    use gpu::{Engine, InstructionSet};

    use super::{increment, Device};

    #[test]
    fn a_release_build_runs_native_code_without_checks() {
        let gpu = Device::open("h100").unwrap();
        let mut values = gpu.upload(&[1_u8, 255]).unwrap();
        let report = gpu.launch(1, 2, increment(&mut values)).unwrap();
        let best = InstructionSet::available().first().copied();
        assert_eq!(report.engine(), best.map_or(Engine::Interpreter, Engine::Native));
        assert!(!report.checked());
        assert_eq!(values.to_vec().unwrap(), [2, 0]);
    }
}
