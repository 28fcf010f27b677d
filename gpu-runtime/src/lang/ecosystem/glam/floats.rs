//! The methods of vectors of floats.

use glam::{DVec2, DVec3, Vec2, Vec3, Vec3A};

use super::vectors::{GlamVector, map, zip};
use crate::lang::components::{build, get};
use crate::lang::primitives::{reinterpret, select};
use crate::{Float, Number, device};

#[device(__model)]
pub(super) fn scaled<T: Float, V: GlamVector<Part = T>>(vector: V, factor: T) -> V {
    map(vector, |part| part * factor)
}

#[device(__model)]
pub(super) fn sum<T: Float, V: GlamVector<Part = T>>(a: V, b: V) -> V {
    zip(a, b, |a, b| a + b)
}

#[device(__model)]
fn difference<T: Float, V: GlamVector<Part = T>>(a: V, b: V) -> V {
    zip(a, b, |a, b| a - b)
}

/// `vector`, whose length is `own`, at another length.
#[device(__model)]
fn resized<T: Float, V: GlamVector<Part = T>>(vector: V, own: T, length: T) -> V {
    map(vector, |part| part / own * length)
}

macro_rules! float_methods {
    ([$($unary:ident)*] [$($binary:ident)*]) => {
        #[device(__extends = FloatVectorMethods)]
        impl<T: Float, V: GlamVector<Part = T>> V {
            $(fn $unary(self) -> V {
                map(self, |part| part.$unary())
            })*

            $(fn $binary(self, other: V) -> V {
                zip(self, other, |a, b| a.$binary(b))
            })*

            fn powf(self, exponent: T) -> V {
                map(self, |part| part.powf(exponent))
            }

            fn fract_gl(self) -> V {
                difference(self, self.floor())
            }

            fn saturate(self) -> V {
                self.clamp(build(|_| T::ZERO), build(|_| T::ONE))
            }

            fn mul_add(self, a: V, b: V) -> V {
                build(|at| get(self, at).mul_add(get(a, at), get(b, at)))
            }

            fn is_finite(self) -> bool {
                build::<V::Mask>(|at| get(self, at).is_finite()).all()
            }

            fn is_nan(self) -> bool {
                self.cmpne(self).any()
            }

            fn length(self) -> T {
                self.length_squared().sqrt()
            }

            fn length_recip(self) -> T {
                self.length().recip()
            }

            fn distance(self, other: V) -> T {
                self.distance_squared(other).sqrt()
            }

            fn normalize(self) -> V {
                scaled(self, self.length_recip())
            }

            fn try_normalize(self) -> Option<V> {
                let factor = self.length_recip();
                (factor.is_finite() && factor > T::ZERO).then_some(scaled(self, factor))
            }

            fn normalize_or(self, fallback: V) -> V {
                self.try_normalize().unwrap_or(fallback)
            }

            fn normalize_or_zero(self) -> V {
                self.normalize_or(build(|_| T::ZERO))
            }

            fn is_normalized(self) -> bool {
                (self.length_squared() - T::ONE).abs() <= 2e-4_f64.cast()
            }

            fn project_onto(self, other: V) -> V {
                scaled(other, self.dot(other) / other.length_squared())
            }

            fn reject_from(self, other: V) -> V {
                difference(self, self.project_onto(other))
            }

            fn lerp(self, other: V, share: T) -> V {
                sum(scaled(self, T::ONE - share), scaled(other, share))
            }

            fn midpoint(self, other: V) -> V {
                scaled(sum(self, other), 0.5_f64.cast())
            }

            fn move_towards(self, goal: V, step: T) -> V {
                let way = difference(goal, self);
                let length = way.length();
                select(length <= step || length <= 1e-4_f64.cast(), goal, sum(self, resized(way, length, step)))
            }

            fn abs_diff_eq(self, other: V, most: T) -> bool {
                difference(self, other).abs().cmple(build(|_| most)).all()
            }

            fn clamp_length_min(self, min: T) -> V {
                select(self.length_squared() < min * min, resized(self, self.length(), min), self)
            }

            fn clamp_length_max(self, max: T) -> V {
                select(self.length_squared() > max * max, resized(self, self.length(), max), self)
            }

            fn clamp_length(self, min: T, max: T) -> V {
                if self.length_squared() < min * min { self.clamp_length_min(min) } else { self.clamp_length_max(max) }
            }

            fn reflect(self, normal: V) -> V {
                difference(self, scaled(normal, (T::ONE + T::ONE) * self.dot(normal)))
            }

            /// Zero where all is reflected.
            fn refract(self, normal: V, ratio: T) -> V {
                let cosine = normal.dot(self);
                let squared = T::ONE - ratio * ratio * (T::ONE - cosine * cosine);
                let bent = difference(scaled(self, ratio), scaled(normal, ratio * cosine + squared.sqrt()));
                select(squared >= T::ZERO, bent, build(|_| T::ZERO))
            }
        }
    };
}

float_methods! {
    [abs signum floor ceil round trunc fract recip sqrt exp exp2 ln log2 sin cos]
    [copysign div_euclid rem_euclid]
}

/// A vector of two floats.
pub trait Plane: GlamVector {}

impl Plane for Vec2 {}
impl Plane for DVec2 {}

#[device(__extends = PlaneMethods)]
impl<T: Float, V: Plane<Part = T>> V {
    fn from_angle(angle: T) -> V {
        reinterpret([angle.cos(), angle.sin()])
    }

    fn to_angle(self) -> T {
        get(self, 1).atan2(get(self, 0))
    }

    fn perp(self) -> V {
        reinterpret([-get(self, 1), get(self, 0)])
    }

    fn perp_dot(self, other: V) -> T {
        get(self, 0) * get(other, 1) - get(self, 1) * get(other, 0)
    }

    fn rotate(self, other: V) -> V {
        sum(scaled(self, get(other, 0)), scaled(self.perp(), get(other, 1)))
    }
}

/// A vector of three floats.
pub trait Space: GlamVector {}

impl Space for Vec3 {}
impl Space for Vec3A {}
impl Space for DVec3 {}

#[device(__extends = SpaceMethods)]
impl<T: Float, V: Space<Part = T>> V {
    /// glam's own is an approximation for `f32`.
    fn angle_between(self, other: V) -> T {
        (self.dot(other) / (self.length() * other.length())).clamp(-T::ONE, T::ONE).acos()
    }
}
