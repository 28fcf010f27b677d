//! The methods of integers. They are generic over the width, so the narrowest and the widest types
//! stand for all, and the others get the methods that ask for the width.

use gpu_runtime::prelude::*;

const AMOUNTS: [u32; 14] = [0, 1, 2, 3, 5, 7, 8, 15, 16, 31, 32, 63, 64, u32::MAX];

/// Defines a test of rows in two edge values of a type, and an amount to shift or raise by.
macro_rules! on_edges {
    ($name:ident, $ty:ident, |$a:ident, $b:ident, $n:ident| $($row:expr;)*) => {
        table! {
            $name,
            for case in 0..16 * 16,
            let ($a, $b, $n) = (edge(case % 16), edge(case / 16), AMOUNTS[case / 16 % 14]);
            $($row;)*
        }
    };
}

macro_rules! any_width {
    ($ty:ident) => {
        use super::*;

        const EDGES: [$ty; 16] = {
            let (max, min, root) = ($ty::MAX, $ty::MIN, $ty::MAX.isqrt());
            [0, 1, 2, 3, 10, 100, root, root + 1, max / 2, max / 2 + 1, max - 1, max, min, min + 1, !0, !2]
        };

        #[device]
        fn edge(at: usize) -> $ty {
            EDGES[at]
        }

        on_edges! {
            methods_that_ask_for_the_width_agree, $ty, |a, b, n|
            [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.trailing_ones()];
            [a.reverse_bits(), a.swap_bytes(), a.rotate_left(n), a.rotate_right(n), a.unbounded_shl(n), a.unbounded_shr(n)];
            ([a.overflowing_mul(b), a.overflowing_shl(n), a.overflowing_shr(n)], a.checked_ilog2());
            ([a.to_le_bytes(), a.to_be_bytes(), a.to_ne_bytes()], $ty::from_be_bytes(a.to_le_bytes()));
            (a.isqrt(), u8::try_from(a).ok(), TryInto::<i32>::try_into(b).ok());
        }
    };
}

macro_rules! any_sign {
    ($ty:ident) => {
        any_width!($ty);

        on_edges! {
            methods_of_either_sign_agree, $ty, |a, b, n|
            [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_pow(n)];
            [a.wrapping_shl(n), a.wrapping_shr(n), a.midpoint(b), a.min(b), a.max(b)];
            [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_neg(), a.overflowing_pow(n)];
            [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_neg(), a.checked_pow(n)];
            [a.checked_shl(n), a.checked_shr(n), a.checked_div(b), a.checked_rem(b)];
            ([a.checked_div_euclid(b), a.checked_rem_euclid(b)], a.abs_diff(b));
            [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_pow(n)];
            ([$ty::from_le_bytes(a.to_be_bytes()), $ty::from_ne_bytes(a.to_be_bytes())], i64::try_from(a).ok());
            ([a.wrapping_div(b), a.wrapping_rem(b), a.saturating_div(b)], [a.overflowing_div(b), a.overflowing_rem(b)]);
            a.div_euclid(b);
            a.rem_euclid(b);
            a.clamp(b, 100);
            a.pow(n);
            a.ilog(b);
            a.ilog2();
            a.ilog10();
            ([a.to_be(), a.to_le(), $ty::from_be(a), $ty::from_le(a)], [a.checked_ilog(b), a.checked_ilog10()]);
            ([a.wrapping_div_euclid(b), a.wrapping_rem_euclid(b)], [a.overflowing_div_euclid(b), a.overflowing_rem_euclid(b)]);
            [a.strict_add(b), a.strict_shl(n), a.strict_shr(n)];
            [a.strict_sub(b), a.strict_mul(b)];
            [a.strict_div(b), a.strict_rem(b), a.strict_div_euclid(b), a.strict_rem_euclid(b)];
            [a.strict_pow(n), b.strict_neg()];
        }
    };
}

macro_rules! unsigned {
    ($($module:ident $ty:ident $signed:ident)*) => {$(
        mod $module {
            any_sign!($ty);

            on_edges! {
                unsigned_methods_agree, $ty, |a, b, n|
                ([a.wrapping_add_signed(b as $signed), a.saturating_add_signed(b as $signed)], a.cast_signed());
                [a.checked_add_signed(b as $signed), a.checked_next_power_of_two(), a.checked_next_multiple_of(b)];
                ([a.is_power_of_two(), a.is_multiple_of(b)], a.carrying_mul(b, !a), a.carrying_mul(b, a));
                a.div_ceil(b);
                a.next_multiple_of(b);
                a.next_power_of_two();
                ([a.carrying_add(b, n > 3), a.borrowing_sub(b, n > 3)], a.carrying_mul_add(b, !a, a), a.checked_signed_diff(b));
                ([a.overflowing_add_signed(b as $signed), a.overflowing_sub_signed(b as $signed)], a.checked_sub_signed(b as $signed));
                [a.wrapping_sub_signed(b as $signed), a.saturating_sub_signed(b as $signed)];
                [a.strict_add_signed(b as $signed), a.strict_sub_signed(b as $signed)];
            }
        }
    )*};
}

macro_rules! signed {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            any_sign!($ty);

            on_edges! {
                signed_methods_agree, $ty, |a, b, n|
                ([a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.signum()], a.checked_abs(), a.overflowing_abs());
                ([a.unsigned_abs(), a.cast_unsigned()], [a.is_positive(), a.is_negative()], i128::from(a));
                a.abs();
                (a.strict_abs(), a.checked_isqrt());
                [a.overflowing_add_unsigned(b.cast_unsigned()), a.overflowing_sub_unsigned(b.cast_unsigned())];
                [a.checked_add_unsigned(b.cast_unsigned()), a.checked_sub_unsigned(b.cast_unsigned())];
                [a.wrapping_add_unsigned(b.cast_unsigned()), a.wrapping_sub_unsigned(b.cast_unsigned())];
                [a.saturating_add_unsigned(b.cast_unsigned()), a.saturating_sub_unsigned(b.cast_unsigned())];
                [a.strict_add_unsigned(b.cast_unsigned()), a.strict_sub_unsigned(b.cast_unsigned())];
            }
        }
    )*};
}

unsigned!(of_u8 u8 i8 of_u64 u64 i64 of_u128 u128 i128);
signed!(of_i8 i8 of_i64 i64 of_i128 i128);

macro_rules! wide {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            use super::*;

            /// Numbers of any length, whose low bits decide how they round.
            #[device]
            fn edge(at: usize) -> $ty {
                let pattern: u128 = [u128::MAX, 1 << 127, 0x8000_0080 << 96 | 1, 0x8000_0000_0000_0400 << 64 | 1 << 41][at % 4];
                (pattern >> [0, 1, 40, 126][at / 4]) as $ty
            }

            on_edges! {
                operators_and_casts_agree, $ty, |a, b, n|
                a + b;
                a - b;
                a * b;
                [a / b, a % b, (a >> 70) / (b >> 64 | 1)];
                [a << n, a >> n, a << (n % 64 + 64), a >> (n % 64 + 64), a & b, a | b, a ^ b, !a];
                [a < b, a <= b, a == b, a != b, a > b, a >= b];
                (a as f32, a as f64, [a as i8 as $ty, a as u64 as $ty, (n > 3) as $ty]);
                [a as f32 as $ty, -(a as f64) as $ty, (a as f64 * n as f64) as $ty, f32::NAN as $ty];
            }
        }
    )*};
}

wide!(wide_unsigned u128 wide_signed i128);

mod of_i16 {
    any_width!(i16);
}

mod of_u32 {
    any_width!(u32);
}
