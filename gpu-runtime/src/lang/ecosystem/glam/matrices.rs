//! Square matrices, which are their columns.

use glam::*;

use super::floats::{scaled, sum};
use super::vectors::{GlamVector, fold, map, zip};
use crate::frontend::form::Value;
use crate::lang::components::{Parts, as_slice, build, get};
use crate::lang::primitives::reinterpret;
use crate::{Float, device};

pub trait Matrix: Parts<Part: GlamVector<Part = Self::Scalar>> {
    type Scalar: Float;
    type Array: Value;
    type Columns: Value;
}

#[device(__model)]
fn from_fn<M: Matrix>(mut each: impl FnMut(usize, usize) -> M::Scalar) -> M {
    build(|column| build(|row| each(row, column)))
}

#[device(__model)]
fn entry<M: Matrix>(matrix: M, row: usize, column: usize) -> M::Scalar {
    get(get(matrix, column), row)
}

#[device(__model)]
fn times<M: Matrix>(matrix: M, vector: M::Part) -> M::Part {
    fold(build::<M>(|at| scaled(get(matrix, at), get(vector, at))), |a, b| sum(a, b))
}

/// The determinant of what is left without one row and one column, with the sign of that place.
#[device(__model)]
fn cofactor<T: Float, M: Matrix<Scalar = T>>(matrix: M, row: usize, column: usize) -> T {
    let at = |i: usize, j: usize| entry(matrix, (row + 1 + i) % M::LEN, (column + 1 + j) % M::LEN);
    let pair = |i, j, k, l| at(i, j) * at(k, l) - at(k, j) * at(i, l);
    let minor = match M::LEN {
        2 => at(0, 0),
        // Going round three rows keeps the sign.
        3 => return pair(0, 0, 1, 1),
        _ => {
            at(0, 0) * pair(1, 1, 2, 2) - at(0, 1) * pair(1, 0, 2, 2) + at(0, 2) * pair(1, 0, 2, 1)
        }
    };
    if (row + column) % 2 == 0 { minor } else { -minor }
}

/// The identity, with a smaller matrix in its upper left corner.
#[device(__model)]
fn padded<T: Float, M: Matrix<Scalar = T>>(size: usize, corner: impl Fn(usize, usize) -> T) -> M {
    from_fn(|row, column| match row == column {
        _ if row < size && column < size => corner(row, column),
        true => T::ONE,
        false => T::ZERO,
    })
}

/// The rotation about one of the three axes.
#[device(__model)]
fn about<T: Float, M: Matrix<Scalar = T>>(axis: usize, angle: T) -> M {
    let (sin, cos) = angle.sin_cos();
    padded(3, |row, column| match row == column {
        true => {
            if row == axis {
                T::ONE
            } else {
                cos
            }
        }
        false if row == axis || column == axis => T::ZERO,
        false => {
            if row == (column + 1) % 3 {
                sin
            } else {
                -sin
            }
        }
    })
}

#[device(__model)]
fn of_quaternion<T: Float, M: Matrix<Scalar = T>>(q: [T; 4]) -> M {
    let twice = |i: usize, j: usize| q[i] * (q[j] + q[j]);
    padded(3, |row, column| match row == column {
        true => {
            T::ONE - (twice((row + 1) % 3, (row + 1) % 3) + twice((row + 2) % 3, (row + 2) % 3))
        }
        false if row == (column + 1) % 3 => twice(row, column) + twice(3, 3 - row - column),
        false => twice(row, column) - twice(3, 3 - row - column),
    })
}

#[device(__model)]
fn of_axis<T: Float, M: Matrix<Scalar = T>>(axis: [T; 3], angle: T) -> M {
    let (sin, cos) = angle.sin_cos();
    padded(3, |row, column| {
        let along = axis[row] * axis[column] * (T::ONE - cos);
        match row == column {
            true => along + cos,
            false if row == (column + 1) % 3 => along + axis[3 - row - column] * sin,
            false => along - axis[3 - row - column] * sin,
        }
    })
}

#[device(__extends = MatrixMethods)]
impl<T: Float, M: Matrix<Scalar = T>> M {
    fn from_cols_array(entries: &M::Array) -> M {
        reinterpret(*entries)
    }

    fn to_cols_array(&self) -> M::Array {
        reinterpret(*self)
    }

    fn from_cols_array_2d(columns: &M::Columns) -> M {
        reinterpret(*columns)
    }

    fn to_cols_array_2d(&self) -> M::Columns {
        reinterpret(*self)
    }

    fn from_diagonal(diagonal: M::Part) -> M {
        from_fn(|row, column| if row == column { get(diagonal, row) } else { T::ZERO })
    }

    fn col(&self, at: usize) -> M::Part {
        as_slice(self)[at]
    }

    fn col_mut(&mut self, at: usize) -> &mut M::Part {
        &mut as_slice(self)[at]
    }

    fn row(&self, at: usize) -> M::Part {
        build(|column| entry(*self, at, column))
    }

    fn transpose(&self) -> M {
        from_fn(|row, column| entry(*self, column, row))
    }

    fn is_finite(&self) -> bool {
        as_slice(self).iter().all(|column| column.is_finite())
    }

    fn determinant(&self) -> T {
        let matrix = *self;
        get(matrix, 0).dot(build(|row| cofactor(matrix, row, 0)))
    }

    fn inverse(&self) -> M {
        let (matrix, factor) = (*self, self.determinant().recip());
        from_fn(|row, column| cofactor(matrix, column, row) * factor)
    }
}

/// Each row is a type, its number, its columns, the names of its two products, and its own methods.
macro_rules! matrices {
    ($(
        $methods:ident $ty:ident $scalar:ident [$column:ident; $len:literal] $($axis:ident)*,
        $mul_vec:ident $mul_mat:ident { $($own:tt)* }
    )*) => {
        $(
            impl Parts for $ty {
                type Part = $column;
                const LEN: usize = $len;
            }

            impl Matrix for $ty {
                type Scalar = $scalar;
                type Array = [$scalar; $len * $len];
                type Columns = [[$scalar; $len]; $len];
            }

            #[device(__extends = $methods)]
            impl $ty {
                fn from_cols($($axis: $column),*) -> Self {
                    reinterpret([$($axis),*])
                }

                fn $mul_vec(&self, vector: $column) -> $column {
                    times(*self, vector)
                }

                fn $mul_mat(&self, other: &Self) -> Self {
                    *self * *other
                }

                $($own)*
            }

            operators! {
                $ty:
                Mul<Self> mul -> Self, |m, other| map(other, |column| times(m, column));
                Mul<$column> mul -> $column, |m, vector| times(m, vector);
                Mul<$scalar> mul -> Self, |m, factor| map(m, |column| column * factor);
                Div<$scalar> div -> Self, |m, divisor| map(m, |column| column / divisor);
                Add<Self> add -> Self, |m, other| zip(m, other, |a, b| a + b);
                Sub<Self> sub -> Self, |m, other| zip(m, other, |a, b| a - b);
            }

            operators!($scalar: Mul<$ty> mul -> $ty, |factor, m| m * factor;);
            assignments!($ty: AddAssign add_assign + SubAssign sub_assign - MulAssign mul_assign *);

            #[device(__mirror)]
            impl Neg for $ty {
                fn neg(self) -> Self {
                    map(self, |column| -column)
                }
            }

            #[device(__mirror)]
            impl PartialEq for $ty {
                fn eq(&self, other: &Self) -> bool {
                    true $(&& self.$axis == other.$axis)*
                }
            }
        )*

        pub mod methods {
            pub use super::{MatrixMethods as _, RotationMethods as _, $($methods as _),*};
        }
    };
}

macro_rules! assignments {
    ($ty:ident: $($trait:ident $method:ident $op:tt)*) => {$(
        #[device(__mirror)]
        impl $trait for $ty {
            fn $method(&mut self, other: Self) {
                *self = *self $op other;
            }
        }
    )*};
}

/// Calls `matrices!` with the rows for each kind of number.
macro_rules! kinds {
    ($(
        $scalar:ident $quat:ident [$m2:ident $m3:ident $m4:ident] [$v2:ident $v3:ident $v4:ident]
        [$methods2:ident $methods3:ident $methods4:ident];
    )*) => {
        matrices! {$(
            $methods2 $m2 $scalar [$v2; 2] x_axis y_axis, mul_vec2 mul_mat2 {
                fn from_angle(angle: $scalar) -> Self {
                    about(2, angle)
                }
            }

            $methods3 $m3 $scalar [$v3; 3] x_axis y_axis z_axis, mul_vec3 mul_mat3 {
                fn from_mat4(matrix: $m4) -> Self {
                    from_fn(|row, column| entry(matrix, row, column))
                }
            }

            $methods4 $m4 $scalar [$v4; 4] x_axis y_axis z_axis w_axis, mul_vec4 mul_mat4 {
                fn from_mat3(matrix: $m3) -> Self {
                    padded(3, |row, column| entry(matrix, row, column))
                }

                fn from_scale(scale: $v3) -> Self {
                    Self::from_diagonal(scale.extend(1.0))
                }

                fn from_translation(by: $v3) -> Self {
                    let mut moved = Self::IDENTITY;
                    moved.w_axis = by.extend(1.0);
                    moved
                }

                fn from_rotation_translation(rotation: $quat, by: $v3) -> Self {
                    let mut moved = Self::from_quat(rotation);
                    moved.w_axis = by.extend(1.0);
                    moved
                }

                fn from_scale_rotation_translation(scale: $v3, rotation: $quat, by: $v3) -> Self {
                    let (moved, scale) = (Self::from_rotation_translation(rotation, by), scale.extend(1.0));
                    build(|at| get(moved, at) * get(scale, at))
                }

                fn transform_vector3(&self, vector: $v3) -> $v3 {
                    times($m3::from_mat4(*self), vector)
                }

                fn transform_point3(&self, point: $v3) -> $v3 {
                    times(*self, point.extend(1.0)).xyz()
                }

                fn project_point3(&self, point: $v3) -> $v3 {
                    let projected = times(*self, point.extend(1.0));
                    projected.xyz() / projected.w
                }
            }
        )*}

        $(
            impl Rotation for $m3 {
                type Axis = $v3;
                type Quaternion = $quat;
            }

            impl Rotation for $m4 {
                type Axis = $v3;
                type Quaternion = $quat;
            }
        )*
    };
}

/// A matrix that can turn space.
pub trait Rotation: Matrix {
    type Axis: Value;
    type Quaternion: Value;
}

#[device(__extends = RotationMethods)]
impl<T: Float, M: Rotation<Scalar = T>> M {
    fn from_quat(rotation: M::Quaternion) -> M {
        of_quaternion(reinterpret(rotation))
    }

    fn from_axis_angle(axis: M::Axis, angle: T) -> M {
        of_axis(reinterpret(axis), angle)
    }

    fn from_rotation_x(angle: T) -> M {
        about(0, angle)
    }

    fn from_rotation_y(angle: T) -> M {
        about(1, angle)
    }

    fn from_rotation_z(angle: T) -> M {
        about(2, angle)
    }
}

kinds! {
    f32 Quat [Mat2 Mat3 Mat4] [Vec2 Vec3 Vec4] [Mat2Methods Mat3Methods Mat4Methods];
    f64 DQuat [DMat2 DMat3 DMat4] [DVec2 DVec3 DVec4] [DMat2Methods DMat3Methods DMat4Methods];
}
