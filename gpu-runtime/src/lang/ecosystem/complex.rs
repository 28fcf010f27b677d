//! `num_complex::Complex`. The formulas have the crate's order of operations, and so its bits.

// Under these names the macro does not ask for the mirrors, which are being defined here.
use std::convert::From as HostFrom;
use std::{iter as host_iter, ops as host};

use num_complex::Complex;

use crate::{Float, Number, device};

#[device(__model)]
fn complex<T: Number>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}

/// What an operator takes to the right of a complex number: another, a real one, or a reference.
#[device(__model)]
pub trait Operand<T: Number>: Sized {
    const IS_REAL: bool;

    fn widened_to_complex(self) -> Complex<T>;
}

macro_rules! operands {
    ($($ty:ty, $is_real:literal: |$value:ident| $complex:expr;)*) => {$(
        #[device(__model)]
        impl<'a, T: Number> Operand<T> for $ty {
            const IS_REAL: bool = $is_real;

            fn widened_to_complex(self) -> Complex<T> {
                let $value = self;
                $complex
            }
        }
    )*};
}

operands! {
    Complex<T>, false: |value| value;
    &'a Complex<T>, false: |value| *value;
    T, true: |value| complex(value, T::ZERO);
    &'a T, true: |value| complex(*value, T::ZERO);
}

/// Each row has the result for a complex right side, for a real one, and for a real left side.
macro_rules! operators {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident: |$a:ident, $b:ident| $both:expr, $right:expr, $left:expr;)*) => {$(
        #[device(__model)]
        fn $method<T: Number, R: Operand<T>>($a: Complex<T>, other: R) -> Complex<T> {
            let $b = other.widened_to_complex();
            if R::IS_REAL { $right } else { $both }
        }

        #[device(__mirror)]
        impl<T: Number, R: Operand<T>> $trait<R> for Complex<T> where Self: host::$trait<R, Output = Self> {
            fn $method(self, other: R) -> Self {
                $method(self, other)
            }
        }

        #[device(__mirror)]
        impl<'a, T: Number, R: Operand<T>> $trait<R> for &'a Complex<T> where Self: host::$trait<R, Output = Complex<T>> {
            fn $method(self, other: R) -> Complex<T> {
                $method(*self, other)
            }
        }

        #[device(__mirror)]
        impl<T: Number, R: Operand<T>> $assign_trait<R> for Complex<T> where Self: host::$assign_trait<R> {
            fn $assign(&mut self, other: R) {
                *self = $method(*self, other);
            }
        }

        operators!(@ f32 $trait $method |$a, $b| $left);
        operators!(@ f64 $trait $method |$a, $b| $left);
    )*};
    (@ $ty:ident $trait:ident $method:ident |$a:ident, $b:ident| $left:expr) => {
        #[device(__mirror)]
        impl $trait<Complex<$ty>> for $ty {
            fn $method(self, $b: Complex<$ty>) -> Complex<$ty> {
                let $a = self;
                $left
            }
        }
    };
}

operators! {
    Add add AddAssign add_assign: |a, b|
        complex(a.re + b.re, a.im + b.im), complex(a.re + b.re, a.im), complex(a + b.re, b.im);
    Sub sub SubAssign sub_assign: |a, b|
        complex(a.re - b.re, a.im - b.im), complex(a.re - b.re, a.im), complex(a - b.re, 0.0 - b.im);
    Mul mul MulAssign mul_assign: |a, b|
        complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re), a.scale(b.re), b.scale(a);
    Div div DivAssign div_assign: |a, b|
        complex(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).unscale(b.norm_sqr()),
        a.unscale(b.re),
        complex(a * b.re / b.norm_sqr(), 0.0 - a * b.im / b.norm_sqr());
}

#[device(__mirror)]
impl<T: Number + std::ops::Neg<Output = T>> Neg for Complex<T>
where
    Self: host::Neg<Output = Self>,
{
    fn neg(self) -> Self {
        complex(-self.re, -self.im)
    }
}

#[device(__mirror)]
impl<T: Number> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}

#[device(__mirror)]
impl<T: Number> From<T> for Complex<T>
where
    Self: HostFrom<T>,
{
    fn from(re: T) -> Self {
        complex(re, T::ZERO)
    }
}

macro_rules! totals {
    ($($trait:ident $method:ident $start:ident $step:ident)*) => {$(
        #[device(__mirror)]
        impl<T: Number, A: Operand<T>> $trait<A> for Complex<T> where Self: host_iter::$trait<A> {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self {
                items.fold(complex(T::$start, T::ZERO), |total, item| $step(total, item))
            }
        }
    )*};
}

totals!(Sum sum ZERO add Product product ONE mul);

#[device(__extends = ComplexMethods)]
impl<T: Number> Complex<T> {
    fn new(re: T, im: T) -> Self {
        complex(re, im)
    }

    fn i() -> Self {
        complex(T::ZERO, T::ONE)
    }

    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn scale(&self, factor: T) -> Self {
        complex(self.re * factor, self.im * factor)
    }

    fn unscale(&self, divisor: T) -> Self {
        complex(self.re / divisor, self.im / divisor)
    }

    fn conj(&self) -> Self
    where
        T: std::ops::Neg<Output = T>,
    {
        complex(self.re, -self.im)
    }

    /// By squaring, from the lowest bit up.
    fn powu(&self, exponent: u32) -> Self {
        let (mut square, mut power) = (*self, None);
        for bit in 0..u32::BITS - exponent.leading_zeros() {
            if bit > 0 {
                square = mul(square, square);
            }
            if exponent >> bit & 1 == 1 {
                power = Some(power.map_or(square, |power| mul(power, square)));
            }
        }
        power.unwrap_or(complex(T::ONE, T::ZERO))
    }
}

#[device(__model)]
fn polar<T: Float>(length: T, angle: T) -> Complex<T> {
    complex(length * angle.cos(), length * angle.sin())
}

#[device(__extends = ComplexFloatMethods)]
impl<T: Float> Complex<T> {
    fn inv(&self) -> Self {
        self.conj().unscale(self.norm_sqr())
    }

    fn powi(&self, exponent: i32) -> Self {
        (if exponent < 0 { self.inv() } else { *self }).powu(exponent.unsigned_abs())
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn from_polar(length: T, angle: T) -> Self {
        polar(length, angle)
    }

    fn cis(angle: T) -> Self {
        complex(angle.cos(), angle.sin())
    }

    fn exp(self) -> Self {
        let Complex { re, im } = self;
        match (re.is_finite(), im.is_finite()) {
            (false, true) if im == T::ZERO && !(re < T::ZERO) => self,
            (false, false) if re == T::NEG_INFINITY => complex(T::ZERO, T::ZERO),
            (false, false) if re == T::INFINITY => complex(re, T::NAN),
            _ => polar(re.exp(), im),
        }
    }

    fn ln(self) -> Self {
        complex(self.norm().ln(), self.arg())
    }

    /// On the axes it is as exact as the real root.
    fn sqrt(self) -> Self {
        let (Complex { re, im }, two) = (self, T::ONE + T::ONE);
        if im == T::ZERO {
            let root = re.abs().sqrt();
            return if re.is_sign_positive() {
                complex(root, im)
            } else {
                complex(T::ZERO, root.copysign(im))
            };
        }
        if re == T::ZERO {
            let root = (im.abs() / two).sqrt();
            return complex(root, root.copysign(im));
        }
        polar(self.norm().sqrt(), self.arg() / two)
    }

    fn powf(self, exponent: T) -> Self {
        if exponent == T::ZERO {
            return complex(T::ONE, T::ZERO);
        }
        polar(self.norm().powf(exponent), self.arg() * exponent)
    }

    fn powc(self, exponent: Self) -> Self {
        if exponent.l1_norm() == T::ZERO {
            return complex(T::ONE, T::ZERO);
        }
        mul(exponent, self.ln()).exp()
    }

    fn sin(self) -> Self {
        complex(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh())
    }

    fn cos(self) -> Self {
        complex(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh())
    }

    fn tan(self) -> Self {
        let Complex { re, im } = add(self, self);
        complex(re.sin(), im.sinh()).unscale(re.cos() + im.cosh())
    }

    fn sinh(self) -> Self {
        complex(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin())
    }

    fn cosh(self) -> Self {
        complex(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin())
    }

    fn tanh(self) -> Self {
        let Complex { re, im } = add(self, self);
        complex(re.sinh(), im.sin()).unscale(re.cosh() + im.cos())
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && !self.is_finite()
    }
}
