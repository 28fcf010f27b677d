//! Which vector types there are, and what differs with their lengths.

// Under these names the macro does not ask for the mirrors, which are being defined here.
use std::{iter as host_iter, ops as host};

use glam::*;

use super::vectors::GlamVector;
use crate::device;
use crate::lang::components::{Operand, Parts, Vector, build, get};
use crate::lang::primitives::{convert, reinterpret};

/// The device's side of the operators of a reference to a vector.
macro_rules! reference_operators {
    ($ty:ty) => {
        reference_operators!(@ $ty: Add add + Sub sub - Mul mul * Div div /);
    };
    (@ $ty:ty: $($trait:ident $method:ident $op:tt)*) => {$(
        #[device(__mirror)]
        impl<'a, R: Operand<$ty>> $trait<R> for &'a $ty where Self: host::$trait<R, Output = $ty> {
            fn $method(self, other: R) -> $ty {
                build(|at| get(*self, at) $op other.component(at))
            }
        }
    )*};
}

/// Each row is a type, its function, its mask, its components, and the types of its length that it
/// converts to. Then come its methods that give a vector of another length.
macro_rules! shapes {
    ($(
        $methods:ident $ty:ident $function:ident $mask:ident [$part:ident; $len:literal] $($field:ident)*,
        [$($conversion:ident $converted:ident)*] { $($own:tt)* }
    )*) => {
        $(
            impl Parts for $ty {
                type Part = $part;
                const LEN: usize = $len;
            }

            impl Vector for $ty {}

            impl GlamVector for $ty {
                type Array = [$part; $len];
                type Mask = $mask;
            }

            #[device(__extends = $methods)]
            impl $ty {
                fn new($($field: $part),*) -> Self {
                    reinterpret([$($field),*])
                }

                $(fn $conversion(self) -> $converted {
                    build(|at| convert(get(self, at)))
                })*

                $($own)*
            }

            #[device(__mirror)]
            impl PartialEq for $ty {
                fn eq(&self, other: &Self) -> bool {
                    self.cmpeq(*other).all()
                }
            }

            reference_operators!($ty);
            same_parts!([$part; $len], $ty);
            totals!($ty: Sum sum ZERO + Product product ONE *);
        )*

        pub mod methods {
            pub use super::{$($methods as _),*};
        }

        /// The device versions of `vec3` and its like.
        pub mod constructors {
            use super::{device, reinterpret};

            $(
                #[device(__stands_for = glam::$function)]
                pub fn $function($($field: $part),*) -> glam::$ty {
                    reinterpret([$($field),*])
                }
            )*
        }
    };
}

/// `From`, both ways.
macro_rules! same_parts {
    ($a:ty, $b:ty) => {
        same_parts!(@ $a, $b);
        same_parts!(@ $b, $a);
    };
    (@ $from:ty, $to:ty) => {
        #[device(__mirror)]
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                reinterpret(value)
            }
        }
    };
}

macro_rules! totals {
    ($ty:ident: $($trait:ident $method:ident $start:ident $op:tt)*) => {$(
        #[device(__mirror)]
        impl<A: Operand<$ty>> $trait<A> for $ty where Self: host_iter::$trait<A> {
            fn $method<I: Iterator<Item = A>>(items: I) -> Self {
                items.fold($ty::$start, |total, item| build(|at| get(total, at) $op item.component(at)))
            }
        }
    )*};
}

/// Calls `shapes!` with the rows for each kind of number.
macro_rules! kinds {
    ($(
        $part:ident [$two:ident $three:ident $four:ident] [$f2:ident $f3:ident $f4:ident] $mask:ident
        [$m2:ident $m3:ident $m4:ident] $c2:tt $c3:tt $c4:tt;
    )*) => {
        shapes! {
            $(
                $m2 $two $f2 BVec2 [$part; 2] x y, $c2 {
                    fn extend(self, z: $part) -> $three {
                        reinterpret((self, z))
                    }

                    fn yx(self) -> Self {
                        reinterpret([self.y, self.x])
                    }
                }

                $m3 $three $f3 BVec3 [$part; 3] x y z, $c3 {
                    fn extend(self, w: $part) -> $four {
                        reinterpret((self, w))
                    }

                    fn truncate(self) -> $two {
                        self.xy()
                    }

                    fn xy(self) -> $two {
                        reinterpret([self.x, self.y])
                    }

                    fn xz(self) -> $two {
                        reinterpret([self.x, self.z])
                    }

                    fn yz(self) -> $two {
                        reinterpret([self.y, self.z])
                    }
                }

                $m4 $four $f4 $mask [$part; 4] x y z w, $c4 {
                    fn truncate(self) -> $three {
                        self.xyz()
                    }

                    fn xyz(self) -> $three {
                        reinterpret([self.x, self.y, self.z])
                    }

                    fn xy(self) -> $two {
                        reinterpret([self.x, self.y])
                    }
                }
            )*

            Vec3AMethods Vec3A vec3a BVec3A [f32; 3] x y z, [to_vec3 Vec3] {
                fn extend(self, w: f32) -> Vec4 {
                    reinterpret((self, w))
                }
            }
        }

        $(
            same_parts!(($part, $part), $two);
            same_parts!(($part, $part, $part), $three);
            same_parts!(($part, $part, $part, $part), $four);
        )*
    };
}

kinds! {
    f32 [Vec2 Vec3 Vec4] [vec2 vec3 vec4] BVec4A [Vec2Methods Vec3Methods Vec4Methods]
    [as_dvec2 DVec2 as_ivec2 IVec2 as_uvec2 UVec2]
    [as_dvec3 DVec3 as_ivec3 IVec3 as_uvec3 UVec3 to_vec3a Vec3A]
    [as_dvec4 DVec4 as_ivec4 IVec4 as_uvec4 UVec4];

    f64 [DVec2 DVec3 DVec4] [dvec2 dvec3 dvec4] BVec4 [DVec2Methods DVec3Methods DVec4Methods]
    [as_vec2 Vec2 as_ivec2 IVec2] [as_vec3 Vec3 as_ivec3 IVec3] [as_vec4 Vec4 as_ivec4 IVec4];

    i32 [IVec2 IVec3 IVec4] [ivec2 ivec3 ivec4] BVec4 [IVec2Methods IVec3Methods IVec4Methods]
    [as_vec2 Vec2 as_dvec2 DVec2 as_uvec2 UVec2]
    [as_vec3 Vec3 as_dvec3 DVec3 as_uvec3 UVec3]
    [as_vec4 Vec4 as_dvec4 DVec4 as_uvec4 UVec4];

    u32 [UVec2 UVec3 UVec4] [uvec2 uvec3 uvec4] BVec4 [UVec2Methods UVec3Methods UVec4Methods]
    [as_vec2 Vec2 as_ivec2 IVec2] [as_vec3 Vec3 as_ivec3 IVec3] [as_vec4 Vec4 as_ivec4 IVec4];
}

same_parts!(Vec3, Vec3A);
