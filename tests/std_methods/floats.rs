//! The methods of floats that have one right answer. `tests/math` bounds the error of the others.

use gpu_runtime::prelude::*;

macro_rules! floats {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            use super::*;

            const WHOLE: $ty = 1.0 / $ty::EPSILON;
            const EDGES: [$ty; 13] = [
                0.0, $ty::from_bits(1), $ty::from_bits(3), $ty::MIN_POSITIVE, (0.5 as $ty).next_down(), 0.5, 1.0, 2.5,
                WHOLE - 0.5, WHOLE + 1.0, $ty::MAX, $ty::INFINITY, $ty::NAN,
            ];

            #[device]
            fn edge(at: usize) -> $ty {
                if at < 13 { EDGES[at] } else { -EDGES[at - 13] }
            }

            table! {
                exact_methods_agree,
                for case in 0..26 * 25, let (a, b) = (edge(case % 25), edge(case / 26));
                [a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract()];
                ([a.next_up(), a.next_down()], a.classify(), [$ty::from_le_bytes(a.to_le_bytes()), $ty::from_be_bytes(a.to_be_bytes()), $ty::from_ne_bytes(a.to_ne_bytes())]);
                (!a.is_nan()).then(|| [a.to_le_bytes(), a.to_be_bytes()]);
                [a.abs(), a.signum(), a.copysign(b), a.recip(), a.sqrt(), a.mul_add(b, a)];
                [a.to_degrees(), a.to_radians(), a.midpoint(b), a.div_euclid(b), a.rem_euclid(b)];
                // Rust leaves the order of the zeros open.
                [a.min(b) + 0.0, a.max(b) + 0.0, $ty::from_bits(a.to_bits() ^ 2)];
                [a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal()];
                ([a.is_sign_negative(), a.is_sign_positive()], a.total_cmp(&b), a.partial_cmp(&b));
                [[a, b].iter().sum::<$ty>(), [a, b][case % 3..].iter().sum(), [a, b].into_iter().product()];
                [a.powi(0), a.powi(1), a.powi(2), a.powi(-1)];
                a.clamp(b, 2.5);
            }
        }
    )*};
}

floats!(of_f32 f32 of_f64 f64);

macro_rules! halves {
    ($($module:ident $ty:ident)*) => {$(
        mod $module {
            use super::*;

            const EDGES: [$ty; 10] = [
                $ty::ZERO, $ty::NEG_ZERO, $ty::MIN_POSITIVE_SUBNORMAL, $ty::MIN_POSITIVE, $ty::NEG_ONE, $ty::PI,
                $ty::MAX, $ty::MIN, $ty::INFINITY, $ty::NAN,
            ];

            /// On Arm, `half` starts a sum from +0 on the host. Adding -0 changes nothing.
            const START: $ty = if cfg!(target_arch = "aarch64") { $ty::ZERO } else { $ty::NEG_ZERO };

            table! {
                methods_agree_with_the_half_crate,
                for case in 0..100, let (a, b) = (EDGES[case % 10], EDGES[case / 10]);
                ([a + b, a - b, a * b, a / b, a % b, -a], [a == b, a != b, a < b, a >= b], a.partial_cmp(&b));
                ([a.signum(), a.copysign(b), a.min(b) + $ty::ZERO, a.max(b) + $ty::ZERO], [a, b, a].iter().sum::<$ty>() + START);
                [a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_sign_negative(), a.is_sign_positive()];
                ([$ty::from_f32(a.to_f32() * 1.001), $ty::from_bits(a.to_bits() ^ 2)], a.to_f64(), f32::from(a));
                a.clamp(b, $ty::PI);
            }
        }
    )*};
}

halves!(of_f16 f16 of_bf16 bf16);
