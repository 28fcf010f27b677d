//! Seeded inputs, operators of a user's own, and what plain Rust makes of them.

use std::fmt::Debug;

use fastrand::Rng;
use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{Operator, Predicate};

use crate::support::Gpu;

/// The map `x * scale + shift`. It has padding, and composing such maps does not commute.
#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
pub struct Affine {
    pub scale: u16,
    pub shift: u64,
}

impl Affine {
    /// The scale is odd, so that no map is lost in a long product.
    pub fn random(rng: &mut Rng) -> Self {
        Self { scale: rng.u16(..) | 1, shift: rng.u64(..1 << 16) }
    }
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Compose;

#[device]
impl Operator<Affine> for Compose {
    fn identity(self) -> Affine {
        Affine { scale: 1, shift: 0 }
    }

    fn combine(self, a: Affine, b: Affine) -> Affine {
        let shift = (a.shift * u64::from(b.scale) + b.shift) & 0xffff;
        Affine { scale: a.scale.wrapping_mul(b.scale), shift }
    }
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Below(pub u32);

#[device]
impl Predicate<u32> for Below {
    fn keeps(self, element: u32) -> bool {
        element < self.0
    }
}

#[device]
impl Predicate<Affine> for Below {
    fn keeps(self, element: Affine) -> bool {
        u32::from(element.scale) < self.0
    }
}

pub fn random<T>(len: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| make(&mut rng)).collect()
}

/// `lengths`, and on a real GPU one that keeps all of it busy.
pub fn lengths(gpu: &Gpu, lengths: &[usize]) -> Vec<usize> {
    lengths.iter().copied().chain((!gpu.is_simulated()).then_some(5_000_011)).collect()
}

/// `start`, and then the total up to each element.
pub fn running<T: Copy>(start: T, values: &[T], op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals = vec![start];
    values.iter().for_each(|&value| totals.push(op(totals[totals.len() - 1], value)));
    totals
}

/// As `assert_eq!`, but it prints only the first difference.
#[track_caller]
pub fn assert_same<T: Debug + PartialEq>(got: &[T], expected: &[T]) {
    assert_eq!(got.len(), expected.len());
    if let Some(at) = got.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("element {at} of {} is {:?}, not {:?}", got.len(), got[at], expected[at]);
    }
}
