//! Quaternions.

use glam::{DQuat, DVec3, DVec4, Quat, Vec3, Vec4};

use super::floats::{scaled, sum};
use super::vectors::GlamVector;
use crate::lang::components::{build, get};
use crate::lang::primitives::{reinterpret, select};
use crate::{DeviceCopy, Float, Number, device};

pub trait Quaternion: DeviceCopy {
    type Scalar: Float;
    type Three: GlamVector<Part = Self::Scalar>;
    type Four: GlamVector<Part = Self::Scalar>;
}

#[device(__model)]
fn four<Q: Quaternion>(quaternion: Q) -> Q::Four {
    reinterpret(quaternion)
}

/// The rotation about one of the three axes.
#[device(__model)]
fn about<Q: Quaternion>(axis: usize, angle: Q::Scalar) -> Q {
    let (sin, cos) = (angle * 0.5_f64.cast()).sin_cos();
    reinterpret((build::<Q::Three>(|at| if at == axis { sin } else { Q::Scalar::ZERO }), cos))
}

#[device(__extends = QuaternionMethods)]
impl<T: Float, Q: Quaternion<Scalar = T>> Q {
    fn from_xyzw(x: T, y: T, z: T, w: T) -> Q {
        reinterpret([x, y, z, w])
    }

    fn from_array(parts: [T; 4]) -> Q {
        reinterpret(parts)
    }

    fn to_array(&self) -> [T; 4] {
        reinterpret(*self)
    }

    fn from_vec4(parts: Q::Four) -> Q {
        reinterpret(parts)
    }

    fn from_axis_angle(axis: Q::Three, angle: T) -> Q {
        let (sin, cos) = (angle * 0.5_f64.cast()).sin_cos();
        reinterpret((scaled(axis, sin), cos))
    }

    fn from_scaled_axis(axis: Q::Three) -> Q {
        let angle = axis.length();
        let (sin, cos) = (angle * 0.5_f64.cast()).sin_cos();
        reinterpret((axis.map(|part| select(angle == T::ZERO, T::ZERO, part / angle * sin)), cos))
    }

    fn from_rotation_x(angle: T) -> Q {
        about(0, angle)
    }

    fn from_rotation_y(angle: T) -> Q {
        about(1, angle)
    }

    fn from_rotation_z(angle: T) -> Q {
        about(2, angle)
    }

    fn xyz(self) -> Q::Three {
        build(|at| get(four(self), at))
    }

    fn conjugate(self) -> Q {
        reinterpret((self.xyz().map(|part| -part), get(four(self), 3)))
    }

    fn inverse(self) -> Q {
        self.conjugate()
    }

    fn dot(self, other: Q) -> T {
        four(self).dot(four(other))
    }

    fn length(self) -> T {
        four(self).length()
    }

    fn length_squared(self) -> T {
        self.dot(self)
    }

    fn normalize(self) -> Q {
        reinterpret(four(self).normalize())
    }

    fn is_finite(self) -> bool {
        four(self).is_finite()
    }

    fn is_normalized(self) -> bool {
        four(self).is_normalized()
    }

    /// Along the shorter arc.
    fn lerp(self, end: Q, share: T) -> Q {
        let end = scaled(four(end), select(self.dot(end) >= T::ZERO, T::ONE, -T::ONE));
        reinterpret(four(self).lerp(end, share).normalize())
    }

    fn slerp(self, end: Q, share: T) -> Q {
        let cosine = self.dot(end);
        if cosine.abs() > T::ONE - T::EPSILON {
            return self.lerp(end, share);
        }
        let angle = cosine.abs().acos();
        let from = scaled(four(self), (angle * (T::ONE - share)).sin());
        let to =
            scaled(four(end), (angle * share).sin() * select(cosine < T::ZERO, -T::ONE, T::ONE));
        reinterpret(scaled(sum(from, to), angle.sin().recip()))
    }

    fn mul_vec3(self, vector: Q::Three) -> Q::Three {
        let (axis, w, two) = (self.xyz(), get(four(self), 3), T::ONE + T::ONE);
        let kept = scaled(vector, w * w - axis.length_squared());
        sum(sum(kept, scaled(axis, vector.dot(axis) * two)), scaled(axis.cross(vector), w * two))
    }

    fn mul_quat(self, other: Q) -> Q {
        let ([x, y, z, w], [a, b, c, d]) = (self.to_array(), other.to_array());
        reinterpret([
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        ])
    }
}

macro_rules! quaternions {
    ($($ty:ident $scalar:ident $three:ident $four:ident;)*) => {$(
        impl Quaternion for $ty {
            type Scalar = $scalar;
            type Three = $three;
            type Four = $four;
        }

        operators! {
            $ty:
            Mul<Self> mul -> Self, |q, other| q.mul_quat(other);
            Mul<$three> mul -> $three, |q, vector| q.mul_vec3(vector);
            Mul<$scalar> mul -> Self, |q, factor| reinterpret(four(q) * factor);
            Div<$scalar> div -> Self, |q, divisor| reinterpret(four(q) / divisor);
            Add<Self> add -> Self, |q, other| reinterpret(four(q) + four(other));
            Sub<Self> sub -> Self, |q, other| reinterpret(four(q) - four(other));
        }

        #[device(__mirror)]
        impl MulAssign for $ty {
            fn mul_assign(&mut self, other: Self) {
                *self = self.mul_quat(other);
            }
        }

        #[device(__mirror)]
        impl Neg for $ty {
            fn neg(self) -> Self {
                reinterpret(-four(self))
            }
        }

        #[device(__mirror)]
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                four(*self) == four(*other)
            }
        }
    )*};
}

quaternions! {
    Quat f32 Vec3 Vec4;
    DQuat f64 DVec3 DVec4;
}
