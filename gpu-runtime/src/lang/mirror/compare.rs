//! Comparisons.

use std::cmp::{self, Ordering};

use crate::device;
use crate::frontend::form::Value;
use crate::lang::primitives::select;

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` and `{Rhs}` cannot be compared in device code",
    note = "put `#[device]` on the type, above its `#[derive(PartialEq)]`, or on its `impl`"
)]
pub trait PartialEq<Rhs: ?Sized + Value = Self>: cmp::PartialEq<Rhs> + Value {
    fn eq(&self, other: &Rhs) -> bool {
        *self == *other
    }

    fn ne(&self, other: &Rhs) -> bool {
        !(*self == *other)
    }
}

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` and `{Rhs}` cannot be ordered in device code",
    note = "put `#[device]` on the type, above its `#[derive(PartialOrd)]`, or on its `impl`"
)]
pub trait PartialOrd<Rhs: ?Sized + Value = Self>: cmp::PartialOrd<Rhs> + PartialEq<Rhs> {
    /// For scalars; every other type has its own.
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering> {
        let unless_less = select(*self == *other, Ordering::Equal, Ordering::Greater);
        let order = select(*self < *other, Ordering::Less, unless_less);
        select((*self <= *other) | (*self > *other), Some(order), None)
    }

    fn lt(&self, other: &Rhs) -> bool {
        matches!(self.partial_cmp(other), Some(Ordering::Less))
    }

    fn le(&self, other: &Rhs) -> bool {
        matches!(self.partial_cmp(other), Some(Ordering::Less | Ordering::Equal))
    }

    fn gt(&self, other: &Rhs) -> bool {
        matches!(self.partial_cmp(other), Some(Ordering::Greater))
    }

    fn ge(&self, other: &Rhs) -> bool {
        matches!(self.partial_cmp(other), Some(Ordering::Greater | Ordering::Equal))
    }
}

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no total order in device code",
    note = "put `#[device]` on the type, above its `#[derive(Ord)]`, or on its `impl`"
)]
pub trait Ord: cmp::Ord + PartialOrd {
    /// For scalars; every other type has its own.
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }

    fn min(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { other } else { self }
    }

    fn max(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { self } else { other }
    }

    fn clamp(self, min: Self, max: Self) -> Self
    where
        Self: Sized,
    {
        assert!(min <= max, "`clamp` needs `min <= max`");
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

macro_rules! scalars {
    ($($ty:ty)*) => {$(impl PartialEq for $ty {} impl PartialOrd for $ty {})*};
}

scalars!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

impl Ord for bool {}
impl Ord for char {}
