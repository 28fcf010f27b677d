//! The two 8-bit floats of tensor cores.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use crate::lang::primitives::select;
use crate::{DeviceCopy, Plain, device};

const NAN: u8 = 0x7f;

/// `2^exponent`, which must be a normal `f32`.
#[device(__library)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// For a format with `fraction` bits of that, whose greatest finite value has the bits `most`.
#[device(__library)]
fn narrow(value: f32, fraction: u32, most: u32) -> u8 {
    let least = 2 - (1 << (6 - fraction));
    let size = value.abs().min(65536.0);
    let exponent = ((size.to_bits() >> 23) as i32 - 127).max(least);
    let steps = (size * power_of_two(fraction as i32 - exponent)).round_ties_even() as u32;
    let bits = ((((exponent - least) as u32) << fraction) + steps).min(most);
    select(value.is_nan(), NAN, (value.to_bits() >> 24 & 0x80 | bits) as u8)
}

#[device(__library)]
fn widen(bits: u8, fraction: u32, most: u32) -> f32 {
    let (size, least) = (bits as u32 & 0x7f, 2 - (1 << (6 - fraction)));
    let above_least = (size >> fraction).max(1) - 1;
    let steps = size - (above_least << fraction);
    let finite = steps as f32 * power_of_two(least + above_least as i32 - fraction as i32);
    let other = select(size % (1 << fraction) == 0, f32::INFINITY, f32::NAN);
    let value = select(size <= most, finite, other);
    select(bits >= 0x80, -value, value)
}

macro_rules! float8 {
    ($($(#[$doc:meta])* $name:ident: $fraction:literal, $most:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// It has no arithmetic, and `==` compares its value.
        #[derive(Clone, Copy, Default, DeviceCopy, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name {
            bits: u8,
        }

        impl Plain for $name {}

        #[device(__library)]
        impl $name {
            /// The value that has these bits.
            #[must_use]
            pub const fn from_bits(bits: u8) -> Self {
                Self { bits }
            }

            /// Its sign, exponent and fraction, from the top.
            #[must_use]
            pub const fn to_bits(self) -> u8 {
                self.bits
            }

            /// The nearest value, with ties to even. Anything beyond the greatest finite one,
            /// even an infinity, becomes that, as in CUDA.
            #[must_use]
            pub fn from_f32(value: f32) -> Self {
                Self { bits: narrow(value, $fraction, $most) }
            }

            /// The same value, exactly.
            #[must_use]
            pub fn to_f32(self) -> f32 {
                widen(self.bits, $fraction, $most)
            }
        }

        #[device(__library)]
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(f)
            }
        }
    )*};
}

float8! {
    /// A float with 4 bits of exponent and 3 of fraction. It goes up to 448, and has no infinity.
    F8E4M3: 3, 0x7e;
    /// A float with 5 bits of exponent and 2 of fraction. It goes up to 57,344.
    F8E5M2: 2, 0x7b;
}
