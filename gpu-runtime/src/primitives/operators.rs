//! What a reduction or a scan of a whole buffer combines its elements with.

use crate::prelude::*;

/// An associative way to combine two values. It need not commute.
///
/// An operator is passed to kernels, so it can have fields:
///
/// ```
/// use gpu_runtime::prelude::*;
/// use gpu_runtime::primitives::{Operator, reduce};
///
/// #[derive(Clone, Copy, DeviceCopy)]
/// struct ProductModulo(u64);
///
/// #[device]
/// impl Operator<u64> for ProductModulo {
///     fn identity(self) -> u64 {
///         1
///     }
///
///     fn combine(self, a: u64, b: u64) -> u64 {
///         a * b % self.0
///     }
/// }
///
/// let gpu = Device::new()?;
/// assert_eq!(reduce(&gpu, &gpu.upload(&[2, 3, 4, 5, 6])?, ProductModulo(7))?, 6);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[device]
pub trait Operator<T: DeviceCopy>: DeviceCopy {
    /// The value that changes no other, on either side of it.
    fn identity(self) -> T;

    /// `a` stands for elements that come just before those of `b`.
    fn combine(self, a: T, b: T) -> T;
}

/// Adds numbers. Integers wrap, so a result that fits is right however they are grouped.
#[derive(Clone, Copy, Debug, DeviceCopy)]
pub struct Sum;

/// Multiplies numbers. Integers wrap.
#[derive(Clone, Copy, Debug, DeviceCopy)]
pub struct Product;

/// The least number. It passes over NaN, and its identity is infinity or an integer type's `MAX`.
#[derive(Clone, Copy, Debug, DeviceCopy)]
pub struct Min;

/// The greatest number. It passes over NaN, and its identity is −infinity or an integer type's `MIN`.
#[derive(Clone, Copy, Debug, DeviceCopy)]
pub struct Max;

/// Each row gives the identity, which is cast from `f32` and so saturates, and the result for
/// floats and for integers.
macro_rules! operators {
    ($($name:ident: $identity:expr, |$a:ident, $b:ident| $floats:expr, $integers:expr;)*) => {$(
        #[device(__library)]
        impl<T: Number> Operator<T> for $name {
            fn identity(self) -> T {
                f32::cast($identity)
            }

            fn combine(self, $a: T, $b: T) -> T {
                if T::IS_FLOAT { $floats } else { $integers }
            }
        }
    )*};
}

operators! {
    Sum: 0.0, |a, b| a + b, a.cast::<u64>().wrapping_add(b.cast()).cast();
    Product: 1.0, |a, b| a * b, a.cast::<u64>().wrapping_mul(b.cast()).cast();
    Min: f32::INFINITY, |a, b| widely(a, b, f32::min, f64::min), a.lesser(b);
    Max: f32::NEG_INFINITY, |a, b| widely(a, b, f32::max, f64::max), a.greater(b);
}

/// Applies a function to two floats, in the first of `f32` and `f64` that holds them.
#[device(__library)]
fn widely<T: Number>(
    a: T,
    b: T,
    single: impl Fn(f32, f32) -> f32,
    double: impl Fn(f64, f64) -> f64,
) -> T {
    if T::SIZE <= 4 { single(a.cast(), b.cast()).cast() } else { double(a.cast(), b.cast()).cast() }
}
