//! Mirrors of the traits of `std`. One holds the twins and the warp forms of its trait's methods,
//! and `#[device]` on an impl of that trait implements it too.

mod compare;
mod compare_parts;
mod convert;
mod operators;
pub mod own;
mod totals;

pub use super::iter::{DoubleEndedIterator, ExactSizeIterator, IntoIterator, Iterator};
pub use compare::{Ord, PartialEq, PartialOrd};
pub use convert::{Clone, Default, From, Into, TryFrom, TryInto};
pub use operators::*;
pub use totals::{Product, Sum};

/// The same traits, without names that would hide those of `std`. The macro itself offers the
/// operators that take `self` by value.
pub mod methods {
    pub use super::{
        AddAssign as _, BitAndAssign as _, BitOrAssign as _, BitXorAssign as _, Clone as _,
        Default as _, DivAssign as _, DoubleEndedIterator as _, ExactSizeIterator as _, From as _,
        Index as _, IndexMut as _, Into as _, IntoIterator as _, Iterator as _, MulAssign as _,
        Ord as _, PartialEq as _, PartialOrd as _, RemAssign as _, ShlAssign as _, ShrAssign as _,
        SubAssign as _, TryFrom as _, TryInto as _,
    };
}
