//! The vectors of `bool` that comparisons give.

use glam::{BVec2, BVec3, BVec3A, BVec4, BVec4A};

use super::vectors::fold;
use crate::device;
use crate::lang::components::{Parts, build, get};

pub trait Mask: Parts<Part = bool> {}

#[device(__extends = MaskMethods)]
impl<M: Mask> M {
    fn all(self) -> bool {
        fold(self, |a, b| a & b)
    }

    fn any(self) -> bool {
        fold(self, |a, b| a | b)
    }

    fn test(self, at: usize) -> bool {
        get(self, at)
    }

    fn bitmask(self) -> u32 {
        (0..M::LEN).map(|at| (get(self, at) as u32) << at).sum()
    }
}

macro_rules! masks {
    ($($ty:ident $len:literal)*) => {$(
        impl Parts for $ty {
            type Part = bool;
            const LEN: usize = $len;
        }

        impl Mask for $ty {}

        #[device(__mirror)]
        impl Not for $ty {
            fn not(self) -> Self {
                build(|at| !get(self, at))
            }
        }

        masks!(@ $ty: BitAnd bitand & BitOr bitor |);
    )*};
    (@ $ty:ident: $($trait:ident $method:ident $op:tt)*) => {$(
        #[device(__mirror)]
        impl $trait for $ty {
            fn $method(self, other: Self) -> Self {
                build(|at| get(self, at) $op get(other, at))
            }
        }
    )*};
}

masks!(BVec2 2 BVec3 3 BVec3A 3 BVec4 4 BVec4A 4);
