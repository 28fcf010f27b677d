//! Aligned groups of numbers that move as one access: CUDA's `float4` and its relatives.
//!
//! Use one as a buffer's element, or [`cast`](crate::SliceCast::cast) a slice of numbers to it.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};

use crate::{DeviceCopy, Plain, device};

macro_rules! vectors {
    ($($name:ident: $ty:ty, $bytes:literal, $($field:ident)*;)*) => {$(
        #[doc = concat!("`", stringify!($ty), "` values that move as one access of ", $bytes, " bytes.")]
        #[device]
        #[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy, Pod, Zeroable)]
        #[repr(C, align($bytes))]
        pub struct $name {
            $(#[doc = concat!("The component `", stringify!($field), "`.")] pub $field: $ty,)*
        }

        impl Plain for $name {}

        #[device(__library)]
        impl $name {
            /// A vector of these components.
            #[must_use]
            pub const fn new($($field: $ty),*) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

vectors! {
    Float2: f32, 8, x y;
    Float4: f32, 16, x y z w;
    Double2: f64, 16, x y;
    Int2: i32, 8, x y;
    Int4: i32, 16, x y z w;
    Uint2: u32, 8, x y;
    Uint4: u32, 16, x y z w;
    Uchar4: u8, 4, x y z w;
    Half2: f16, 4, x y;
    Half4: f16, 8, x y z w;
    Bfloat2: bf16, 4, x y;
}
