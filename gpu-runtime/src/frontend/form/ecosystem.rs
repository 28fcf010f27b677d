//! The descriptions of other crates' types. Each is a few parts of one type, with names.

use super::{Castable, Constant, DeviceCopy, Layout, Named, Sampler, Ty, Value};

/// Each row has a type, its alignment, its parts, and the ways to and from an array of those.
macro_rules! described {
    ($(
        [$($generics:tt)*] $ty:ty as $name:ident, $align:expr, [$part:ty; $len:literal] $($field:ident)*:
        $to_array:expr, $from_array:expr;
    )*) => {$(
        impl<$($generics)*> Named for $ty {}

        unsafe impl<$($generics)*> Value for $ty {
            fn ty() -> Ty {
                let fields = [$((stringify!($field), <$part>::ty as fn() -> Ty)),*];
                Ty::declared(concat!("std::", stringify!($name)), 0, $align, &[("", 0, &fields)])
            }

            fn constant(&self) -> Constant {
                let parts: fn(&Self) -> [$part; $len] = $to_array;
                parts(self).constant()
            }

            fn sample(sampler: &mut Sampler) -> Option<Box<Self>> {
                <[$part; $len]>::sample(sampler).map(|parts| Box::new($from_array(*parts)))
            }
        }

        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> DeviceCopy for $ty {
            const LAYOUT: Layout = Layout::of(0, $align, &[<[$part; $len]>::LAYOUT]);

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                let parts: fn(&Self) -> [$part; $len] = $to_array;
                parts(self).encode(&mut bytes[..<[$part; $len]>::SIZE]);
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                $from_array(<[$part; $len]>::decode(bytes))
            }
        }
    )*};
}

#[cfg(feature = "num-complex")]
const _: () = {
    use num_complex::Complex;

    described! {
        [T: DeviceCopy] Complex<T> as Complex, 1, [T; 2] re im: |z| [z.re, z.im], |[re, im]: [T; 2]| Complex { re, im };
    }

    unsafe impl<T: Castable> Castable for Complex<T> {
        const DATA_BYTES: usize = 2 * T::DATA_BYTES;
    }
};

#[cfg(feature = "glam")]
const _: () = {
    use glam::*;

    macro_rules! vectors {
        ($($ty:ident $align:literal [$part:ty; $len:literal] $($field:ident)*;)*) => {$(
            described!([] $ty as $ty, $align, [$part; $len] $($field)*: |v| v.to_array(), $ty::from_array;);

            unsafe impl Castable for $ty {
                const DATA_BYTES: usize = size_of::<[$part; $len]>();
            }
        )*};
    }

    vectors! {
        Vec2 1 [f32; 2] x y;
        Vec3 1 [f32; 3] x y z;
        Vec3A 16 [f32; 3] x y z;
        Vec4 16 [f32; 4] x y z w;
        Quat 16 [f32; 4] x y z w;
        DVec2 1 [f64; 2] x y;
        DVec3 1 [f64; 3] x y z;
        DVec4 1 [f64; 4] x y z w;
        DQuat 1 [f64; 4] x y z w;
        IVec2 1 [i32; 2] x y;
        IVec3 1 [i32; 3] x y z;
        IVec4 1 [i32; 4] x y z w;
        UVec2 1 [u32; 2] x y;
        UVec3 1 [u32; 3] x y z;
        UVec4 1 [u32; 4] x y z w;
    }

    macro_rules! masks {
        ($($ty:ident $len:literal $($field:ident)*;)*) => {$(
            described!([] $ty as $ty, 1, [bool; $len] $($field)*: |mask| (*mask).into(), $ty::from_array;);
        )*};
    }

    masks!(BVec2 2 x y; BVec3 3 x y z; BVec3A 3 x y z; BVec4 4 x y z w; BVec4A 4 x y z w;);

    macro_rules! matrices {
        ($($ty:ident [$column:ty; $len:literal] $($field:ident)*;)*) => {$(
            described! {
                [] $ty as $ty, 1, [$column; $len] $($field)*:
                |m| [$(m.$field),*], |[$($field),*]: [$column; $len]| $ty::from_cols($($field),*);
            }
        )*};
    }

    matrices! {
        Mat2 [Vec2; 2] x_axis y_axis;
        Mat3 [Vec3; 3] x_axis y_axis z_axis;
        Mat4 [Vec4; 4] x_axis y_axis z_axis w_axis;
        DMat2 [DVec2; 2] x_axis y_axis;
        DMat3 [DVec3; 3] x_axis y_axis z_axis;
        DMat4 [DVec4; 4] x_axis y_axis z_axis w_axis;
    }
};
