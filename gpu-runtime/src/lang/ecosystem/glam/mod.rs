//! glam's vectors, masks, matrices and quaternions.
//!
//! The formulas have the order of operations of glam's scalar code, and so its bits. Where glam uses
//! SIMD instructions, its own last bits depend on the host.

/// The device's side of some binary operators of one type.
macro_rules! operators {
    ($ty:ident: $($trait:ident<$right:ty> $method:ident -> $output:ty, |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[device(__mirror)]
        impl $trait<$right> for $ty {
            fn $method(self, $b: $right) -> $output {
                let $a = self;
                $result
            }
        }
    )*};
}

mod floats;
mod masks;
mod matrices;
mod quaternions;
mod shapes;
mod vectors;

pub use shapes::constructors;

/// Every trait that has twins of glam's methods.
pub mod methods {
    pub use super::floats::{FloatVectorMethods as _, PlaneMethods as _, SpaceMethods as _};
    pub use super::masks::MaskMethods as _;
    pub use super::matrices::methods::*;
    pub use super::quaternions::QuaternionMethods as _;
    pub use super::shapes::methods::*;
    pub use super::vectors::{IntegerVectorMethods as _, VectorMethods as _};
}
