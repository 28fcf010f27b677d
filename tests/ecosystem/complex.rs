use gpu_runtime::prelude::*;
use num_complex::{Complex, Complex32, Complex64};

use crate::rows::number;

/// Some lie on an axis, or are not finite.
#[device]
fn part(case: usize, operand: usize) -> f32 {
    let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    if case < 20 && operand < 2 {
        [special[case % 5], [0.0, -0.0, 1.5, f32::INFINITY][case / 5]][operand]
    } else {
        number(case, operand) as f32
    }
}

#[device]
fn operands(case: usize) -> (Complex32, Complex32, f32) {
    (
        Complex::new(part(case, 0), part(case, 1)),
        Complex { re: part(case, 2), im: part(case, 3) },
        part(case, 4),
    )
}

rows! {
    arithmetic_has_the_crates_bits, within 0.0, for case, let (a, b, s) = operands(case);
    [Complex32; 8]: [a + b, a - &b, &a * b, a / b, a + s, a - s, a * s, a / s];
    [Complex32; 7]: [s + a, s - a, s * a, s / a, -a, Complex::from(s), Complex32::i()];
    Complex32: { let mut c = a; c += b; c *= b; c -= s; c /= b; c *= s; c };
    [Complex32; 6]: [a.scale(s), a.unscale(s), a.conj(), a.inv(), b.powu(case as u32), b.powi(case as i32 - 9)];
    [Complex32; 2]: [[a, b].iter().sum(), [a, b].into_iter().product()];
    ([f32; 2], [bool; 4]): ([a.norm_sqr(), a.l1_norm()], [a == b, a.is_nan(), a.is_finite(), a.is_infinite()]);
    Complex<i32>: Complex::new(case as i32, 3) * Complex::new(2, -5) / Complex::new(1, 1);
}

rows! {
    transcendentals_are_close, within 1e-4, for case, let (a, b, s) = operands(case);
    ([f32; 2], (f32, f32)): ([a.norm(), a.arg()], a.to_polar());
    [Complex32; 5]: [Complex::from_polar(s, b.re), Complex::cis(s), a.exp(), a.ln(), a.sqrt()];
    [Complex32; 8]: [b.powf(s), b.powc(b.conj()), b.sin(), b.cos(), b.tan(), b.sinh(), b.cosh(), b.tanh()];
    Complex64: Complex64::new(number(case, 0), 1.0).exp().sqrt();
}
