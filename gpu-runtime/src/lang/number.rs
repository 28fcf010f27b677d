//! The bound for code that works on any number.

use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};

use super::primitives::{convert, select};
use crate::{Plain, device};

/// Holds any number exactly, for casts on the host.
#[derive(Clone, Copy, Debug)]
pub enum Widest {
    Integer(i128),
    Unsigned(u128),
    Float(f64),
}

/// The parts of [`Number`] that only this crate sees, which also keeps others from implementing it.
pub trait Sealed: Sized {
    /// `f16` or `bf16`, whose arithmetic is that of `f32`.
    const IS_HALF: bool = false;
    const IS_FLOAT: bool;
    fn to_widest(self) -> Widest;
    fn from_widest(value: Widest) -> Self;
}

/// Any integer or float, for generic kernels.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn ramp<T: Number>(out: &mut [T], step: T) {
///     out[threadIdx.x] = T::ONE + threadIdx.x.cast::<T>() * step;
/// }
/// ```
#[device(__library)]
pub trait Number:
    Sealed
    + Plain
    + Debug
    + Display
    + Default
    + PartialEq
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// `self as U`. To and from `f16` and `bf16`, it goes through `f32`.
    #[must_use]
    fn cast<U: Number>(self) -> U {
        if Self::IS_HALF || U::IS_HALF { U::narrowed(self.widened()) } else { convert(self) }
    }

    /// The lesser of the two, or `self` if they are equal or either is NaN.
    #[must_use]
    fn lesser(self, other: Self) -> Self {
        select(other < self, other, self)
    }

    /// The greater of the two, or `self` if they are equal or either is NaN.
    #[must_use]
    fn greater(self, other: Self) -> Self {
        select(other > self, other, self)
    }

    #[doc(hidden)]
    fn widened(self) -> f32 {
        convert(self)
    }

    #[doc(hidden)]
    fn narrowed(value: f32) -> Self {
        convert(value)
    }
}

macro_rules! numbers {
    ($variant:ident $wide:ty, $is_float:literal: $($ty:ty)*) => {$(
        impl Sealed for $ty {
            const IS_FLOAT: bool = $is_float;

            #[inline]
            fn to_widest(self) -> Widest {
                Widest::$variant(self as $wide)
            }

            #[inline]
            fn from_widest(value: Widest) -> Self {
                match value {
                    Widest::Integer(value) => value as Self,
                    Widest::Unsigned(value) => value as Self,
                    Widest::Float(value) => value as Self,
                }
            }
        }

        #[device(__library)]
        impl Number for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;
        }
    )*};
}

numbers!(Integer i128, false: u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);
numbers!(Unsigned u128, false: u128);
numbers!(Float f64, true: f32 f64);
