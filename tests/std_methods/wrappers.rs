//! `Wrapping`, `Saturating`, `NonZero` and `Reverse`.

use std::cmp::Reverse;
use std::num::{NonZero, Saturating, Wrapping};

use gpu_runtime::prelude::*;

use crate::log::Digest;

#[device]
fn edge(at: usize) -> i8 {
    [0, 1, 2, 7, 100, i8::MAX, -1, i8::MIN][at % 8]
}

macro_rules! digests {
    ($($ty:ty: |$value:ident| $inner:expr;)*) => {$(
        #[device]
        impl Digest for $ty {
            fn digest(&self) -> u64 {
                let $value = *self;
                $inner.digest()
            }
        }
    )*};
}

digests! {
    Wrapping<i8>: |value| value.0;
    Saturating<i8>: |value| value.0;
    NonZero<i8>: |value| value.get();
    NonZero<u8>: |value| u8::from(value);
}

table! {
    wrapping_agrees, for case in 0..64, let (a, b) = (Wrapping(edge(case)), Wrapping(edge(case / 8)));
    [a + b, a - &b, a * b, a & b, a | b, a ^ b, -a, !a, a << b.0 as usize, a >> 9, a.reverse_bits()];
    [a / b, a % b];
    { let mut c = a; c += b; c *= 3; c -= &b; c ^= b; c >>= 1; c };
    ([a, b].iter().sum::<Wrapping<i8>>(), [a, b].into_iter().product::<Wrapping<i8>>());
    ([a == b, a < b, Reverse(a) < Reverse(b), Reverse(a) >= Reverse(b)], [a.cmp(&b), Reverse(a).cmp(&Reverse(b))]);
}

table! {
    saturating_agrees, for case in 0..64, let (a, b) = (Saturating(edge(case)), Saturating(edge(case / 8)));
    [a + b, a - b, a * b, a & b, -a, !a, a.pow(3), a.abs(), a.signum(), a.max(b)];
    [a / b, a % b];
    [a.rotate_left(3), a.rotate_right(3), a.swap_bytes(), a.reverse_bits(), a.to_be(), a.to_le()];
    ([Saturating::<i8>::from_be(a), Saturating::<i8>::from_le(a)], [a.is_positive(), a.is_negative()]);
    ([a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros()], Saturating(a.0 as u8).is_power_of_two());
}

table! {
    non_zero_agrees, for case in 0..64, let (a, b) = (NonZero::new(edge(case)).unwrap(), NonZero::new(edge(case / 8) as u8 | 1).unwrap());
    ([a.leading_zeros(), a.trailing_zeros(), a.count_ones().get(), b.ilog2(), b.ilog10()], [a.is_positive(), a.is_negative(), b.is_power_of_two()]);
    ([a.saturating_abs(), a.wrapping_abs(), a.saturating_neg(), a.wrapping_neg(), b.cast_signed()], [a.checked_abs(), a.checked_neg(), a.checked_pow(3)]);
    ([a.overflowing_abs(), a.overflowing_neg()], [a.saturating_mul(a), a.saturating_pow(2)], a.checked_mul(a));
    ([b.isqrt(), b.saturating_add(200), b.midpoint(a.cast_unsigned()), b.div_ceil(a.unsigned_abs())], [b.checked_add(200), b.checked_next_power_of_two()]);
    ([200 / b, 200 % b], [b == NonZero::<u8>::MIN, b > a.cast_unsigned()]);
    a.abs();
}
