//! Operators, casts and methods of the number types, at the edges of each.

use gpu_runtime::prelude::*;

/// Eight values at and near the ends of a type, and around zero.
macro_rules! edges {
    ($ty:ty) => {
        [0, 1, 2, 7, <$ty>::MAX / 3, <$ty>::MAX, <$ty>::MIN, !0 as $ty]
    };
}

macro_rules! integer_tests {
    ($($module:ident: $ty:ty, $unsigned:ty;)*) => {$(
        mod $module {
            use super::*;

            const EDGES: [$ty; 8] = edges!($ty);

            #[device]
            fn operands(t: usize) -> ($ty, $ty, u32) {
                (EDGES[t % 8], EDGES[t / 8 % 8], (t * 5 % 71) as u32)
            }

            same_as_rust! {
                fn arithmetic(t) -> ([$ty; 12], [Option<$ty>; 9], [($ty, bool); 3]) {
                    let (a, b, n) = operands(t);
                    let divisor = if b == 0 { 5 } else { b };
                    (
                        [
                            a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                            a.wrapping_div(divisor), a.wrapping_rem(divisor), a.wrapping_pow(n),
                            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                            a.saturating_pow(n % 5), a.midpoint(b),
                        ],
                        [
                            a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b),
                            a.checked_rem(b), a.checked_neg(), a.checked_pow(n % 9), a.checked_shl(n),
                            a.checked_shr(n),
                        ],
                        [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)],
                    )
                }

                fn bits(t) -> ([$ty; 12], [u32; 6], $unsigned, [bool; 3]) {
                    let (a, b, n) = operands(t);
                    let small = n % <$ty>::BITS;
                    (
                        [
                            a & b | !a ^ b, a << small, a >> small as u8, a.wrapping_shl(n),
                            a.wrapping_shr(n), a.rotate_left(n), a.rotate_right(n), a.reverse_bits(),
                            a.swap_bytes(), <$ty>::from_be_bytes(a.to_le_bytes()), a.min(b), a.clamp(1, 100),
                        ],
                        [
                            a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(),
                            a.leading_ones(), a.checked_ilog2().unwrap_or(99),
                        ],
                        a.abs_diff(b),
                        [a < b, a >= b, a == b],
                    )
                }

                fn casts(t) -> (u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, [$ty; 3]) {
                    let (a, ..) = operands(t);
                    let x = FLOATS[t % FLOATS.len()];
                    (
                        a as u8, a as i8, a as u16, a as i16, a as u32, a as i32, a as u64, a as i64,
                        a as f32, a as f64, [x as $ty, x as f32 as $ty, (t > 9) as $ty],
                    )
                }
            }
        }
    )*};
}

integer_tests! {
    of_u8: u8, u8;
    of_i8: i8, u8;
    of_u16: u16, u16;
    of_i16: i16, u16;
    of_u32: u32, u32;
    of_i32: i32, u32;
    of_u64: u64, u64;
    of_i64: i64, u64;
}

const FLOATS: [f64; 17] = [
    0.0,
    -0.0,
    0.5,
    -1.5,
    2.5,
    0.499_999_97,
    -129.7,
    300.0,
    70_000.5,
    3e9,
    -3e9,
    1e19,
    1e300,
    1e-40,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

macro_rules! float_tests {
    ($($name:ident: $ty:ident;)*) => {
        same_as_rust! {$(
            fn $name(t) -> ([$ty; 23], [bool; 8]) {
                let (a, b) = (FLOATS[t % 17] as $ty, FLOATS[(t / 17 * 3 + t + 2) % 16] as $ty);
                (
                    [
                        a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.mul_add(b, a), a.abs(), a.sqrt(),
                        a.floor(), a.ceil(), a.round(), a.trunc(), a.round_ties_even(), a.fract(),
                        a.signum(), a.copysign(b), a.recip(), a.clamp(-1.0, 2.0), a.rem_euclid(b),
                        a.to_radians(), $ty::from_bits(a.to_bits() ^ 1),
                    ],
                    [a < b, a >= b, a != b, a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), b.is_sign_negative()],
                )
            }
        )*}
    };
}

float_tests! {
    f32_operations: f32;
    f64_operations: f64;
}

same_as_rust! {
    fn signed_methods(t) -> ([i32; 6], u32, Option<i32>) {
        let (a, b) = (t as i32 * 7 - 200, [3, -3, 10, -10][t % 4]);
        ([a.abs(), a.signum(), a.div_euclid(b), a.rem_euclid(b), a / b + a % b, b.pow(3)], a.unsigned_abs(), a.checked_abs())
    }

    fn unsigned_methods(t) -> ([usize; 5], [u32; 2], [bool; 2], Option<usize>) {
        let n = t * t * 37 + 1;
        (
            [t.div_ceil(8), t.next_multiple_of(8), t.next_power_of_two(), n.isqrt(), t.wrapping_add_signed(-5)],
            [n.ilog2(), n.ilog10()],
            [t.is_power_of_two(), t.is_multiple_of(6)],
            t.checked_add_signed(-30),
        )
    }

    fn wide_products_have_two_halves(t) -> ((u64, u64), (u32, u32)) {
        (u64::MAX.carrying_mul(t as u64 * 3, u64::MAX), 0x9E37_79B9_u32.carrying_mul(t as u32, !0))
    }

    fn literals_take_the_types_that_rust_gives_them(t) -> (u64, u64, i8, u64, f32, u64, usize) {
        let (step, sum) = (t % 40, 0.0);
        (0x8000_0000 as u64, !0 as u64, -128, 1 << step, sum + 0.1 * 3.0, { 0xffff_ffff } as u64, 4 * 16)
    }
}

// On Windows, `std` calls `pow` instead.
#[cfg(not(windows))]
same_as_rust! {
    fn powi_multiplies_as_std_does(t) -> (f32, f64) {
        (1.1_f32.powi(t as i32 - 30), (t as f64 * 0.3).powi(3))
    }
}

#[test]
fn min_and_max_order_the_zeros_and_skip_nan() {
    #[kernel]
    fn extremes(out: &mut [[f32; 6]], zero: f32, nan: f32) {
        out[0] = [
            zero.min(-zero),
            (-zero).min(zero),
            zero.max(-zero),
            (-zero).max(zero),
            nan.min(1.0),
            zero.max(nan),
        ];
    }
    crate::harness::assert_gives(
        |out| extremes(out, 0.0, f32::NAN),
        &[[-0.0, -0.0, 0.0, 0.0, 1.0, 0.0]],
    );
}

same_as_rust! {
    fn rarer_integer_methods_agree(t) -> ([Option<u8>; 2], [Option<i8>; 2], [(i8, bool); 5], [i8; 4]) {
        let (u, n) = ((t as u8).wrapping_mul(32).wrapping_add(t as u8 / 24), t as u32 % 11);
        let (a, b) = (u as i8, t as i8 % 5 - 5 + t as i8 / 4 % 3);
        let divisor = b | 1;
        (
            [u.checked_next_power_of_two(), u.checked_next_multiple_of(t as u8 % 7 * 20)],
            [a.checked_div_euclid(b), a.checked_rem_euclid(b)],
            [a.overflowing_shl(n), a.overflowing_shr(n), a.overflowing_div(-1), a.overflowing_rem(divisor), a.overflowing_abs()],
            [a.unbounded_shl(n), a.unbounded_shr(n), a.saturating_div(-1), i8::from_ne_bytes(u.to_ne_bytes())],
        )
    }
}
