//! `NonZero`.

use std::cmp::Ordering;
use std::num::NonZero;

use super::Integer;
use crate::frontend::form::Value;
use crate::lang::primitives::reinterpret;
use crate::{Number, device};

/// `NonZero<T>`, whose bound on `T` only `std` can name.
pub trait NonZeroInteger: Value + Copy {
    type Int: Integer;
    type Signed: Value;
    type Unsigned: Value;
}

/// It has no blanket impl, which rustc would mention when a user's own `new` lacks `#[device]`.
#[device(__mirror)]
pub trait NonZeroBasics: NonZeroInteger {
    fn new(value: Self::Int) -> Option<Self> {
        reinterpret((value != Self::Int::ZERO, value))
    }

    fn get(self) -> Self::Int {
        reinterpret(self)
    }
}

macro_rules! types {
    ($($unsigned:ident $signed:ident)*) => {$(
        types!(@ $unsigned $unsigned $signed);
        types!(@ $signed $unsigned $signed);
        types!(@ $unsigned: Div div / Rem rem %);
    )*};
    (@ $ty:ident $unsigned:ident $signed:ident) => {
        impl NonZeroInteger for NonZero<$ty> {
            type Int = $ty;
            type Signed = NonZero<$signed>;
            type Unsigned = NonZero<$unsigned>;
        }

        #[device(__mirror)]
        impl PartialEq for NonZero<$ty> {
            fn eq(&self, other: &Self) -> bool {
                self.get() == other.get()
            }
        }

        #[device(__mirror)]
        impl PartialOrd for NonZero<$ty> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.get().partial_cmp(&other.get())
            }
        }

        impl crate::lang::mirror::Ord for NonZero<$ty> {}
        impl NonZeroBasics for NonZero<$ty> {}

        #[device(__mirror)]
        impl From<NonZero<$ty>> for $ty {
            fn from(value: NonZero<$ty>) -> Self {
                value.get()
            }
        }
    };
    (@ $ty:ident: $($trait:ident $method:ident $op:tt)*) => {$(
        #[device(__mirror)]
        impl $trait<NonZero<$ty>> for $ty {
            fn $method(self, other: NonZero<$ty>) -> Self {
                self $op other.get()
            }
        }
    )*};
}

types!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize);

/// Each row is a method of the integer, whose result has the same bits as that of this one.
macro_rules! methods {
    ($($name:ident($($argument:ident: $ty:ty)?) -> $result:ty;)*) => {
        #[device(__extends = NonZeroMethods)]
        impl<N: NonZeroBasics> N {


            $(fn $name(self $(, $argument: $ty)?) -> $result {
                reinterpret(self.get().$name($(reinterpret::<$ty, _>($argument))?))
            })*
        }
    };
}

methods! {
    leading_zeros() -> u32;
    trailing_zeros() -> u32;
    count_ones() -> NonZero<u32>;
    ilog2() -> u32;
    ilog10() -> u32;
    isqrt() -> N;
    is_power_of_two() -> bool;
    checked_next_power_of_two() -> Option<N>;
    checked_add(other: N::Int) -> Option<N>;
    saturating_add(other: N::Int) -> N;
    checked_mul(other: N) -> Option<N>;
    saturating_mul(other: N) -> N;
    checked_pow(exponent: u32) -> Option<N>;
    saturating_pow(exponent: u32) -> N;
    midpoint(other: N) -> N;
    div_ceil(other: N) -> N;
    abs() -> N;
    checked_abs() -> Option<N>;
    overflowing_abs() -> (N, bool);
    saturating_abs() -> N;
    wrapping_abs() -> N;
    unsigned_abs() -> N::Unsigned;
    is_positive() -> bool;
    is_negative() -> bool;
    checked_neg() -> Option<N>;
    overflowing_neg() -> (N, bool);
    saturating_neg() -> N;
    wrapping_neg() -> N;
    cast_signed() -> N::Signed;
    cast_unsigned() -> N::Unsigned;
}
