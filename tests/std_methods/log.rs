//! A digest of values, which a kernel and the host compute alike.

use std::array::TryFromSliceError;
use std::cmp::Ordering;
use std::num::FpCategory;

use gpu_runtime::prelude::*;

#[device]
pub fn mix(state: u64, value: u64) -> u64 {
    let product = (state ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ product >> 29
}

#[device]
pub trait Digest {
    fn digest(&self) -> u64;
}

/// Depends on the values that it was given, and on their order.
#[device]
pub struct Log(pub u64);

#[device]
impl Log {
    /// Gives the value back, so that a closure can note its argument in passing.
    pub fn note<T: Digest>(&mut self, value: T) -> T {
        self.0 = mix(self.0, value.digest());
        value
    }
}

macro_rules! digests {
    ($([$($generics:tt)*] $ty:ty: |$value:pat_param| $digest:expr;)*) => {$(
        #[device]
        impl<$($generics)*> Digest for $ty {
            fn digest(&self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => { digests!($([] $ty: |value| *value as u64;)*); };
}

integers!(bool char FpCategory u8 u16 u32 u64 usize i8 i16 i32 i64 isize Ordering);

digests! {
    // The payload of a NaN is open.
    [] f32: |value| if value.is_nan() { 1 } else { value.to_bits() as u64 };
    [] f64: |value| if value.is_nan() { 1 } else { value.to_bits() };
    [] f16: |value| value.to_f32().digest();
    [] bf16: |value| value.to_f32().digest();
    [] (): |_| 0;
    [] u128: |value| mix(*value as u64, (*value >> 64) as u64);
    [] i128: |value| (*value as u128).digest();
    [] TryFromSliceError: |_| 0;
    [T: Digest + ?Sized] &T: |value| (**value).digest();
    [T: Digest + ?Sized] &mut T: |value| (**value).digest();
    [A: Digest, B: Digest] (A, B): |(a, b)| mix(mix(2, a.digest()), b.digest());
    [A: Digest, B: Digest, C: Digest] (A, B, C): |(a, b, c)| mix((a, b).digest(), c.digest());
    [T: Digest] Option<T>: |option| if let Some(value) = option { mix(1, value.digest()) } else { 0 };
    [T: Digest, E: Digest] Result<T, E>: |result| match result {
        Ok(value) => mix(1, value.digest()),
        Err(error) => mix(0, !error.digest()),
    };
    [T: Digest, const N: usize] [T; N]: |array| array[..].digest();
    [T: Digest] [T]: |slice| {
        let mut digest = slice.len() as u64;
        for item in slice {
            digest = mix(digest, item.digest());
        }
        digest
    };
}
