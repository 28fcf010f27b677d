//! Mirrors of the traits of `std`. One holds the twins and the warp forms of its trait's methods,
//! and `#[device]` on an impl of that trait implements it too.

mod compare;
mod convert;
mod operators;

pub use super::iter::{DoubleEndedIterator, ExactSizeIterator, IntoIterator, Iterator};
pub use compare::{Ord, PartialEq, PartialOrd};
pub use convert::{Clone, Default, From, Into, TryFrom, TryInto};
pub use operators::*;

/// The same traits, without names that would hide those of `std`.
pub mod methods {
    pub use super::{
        Add as _, AddAssign as _, BitAnd as _, BitOr as _, BitXor as _, Clone as _, Default as _,
        Div as _, DivAssign as _, DoubleEndedIterator as _, ExactSizeIterator as _, From as _,
        Index as _, IndexMut as _, Into as _, IntoIterator as _, Iterator as _, Mul as _,
        MulAssign as _, Neg as _, Not as _, Ord as _, PartialEq as _, PartialOrd as _, Rem as _,
        Shl as _, Shr as _, Sub as _, SubAssign as _, TryFrom as _, TryInto as _,
    };
}
