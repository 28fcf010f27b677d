//! Comparisons.

use std::cmp::{self, Ordering};

use crate::device;
use crate::form::Value;
use crate::lang::primitives::select;

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` and `{Rhs}` cannot be compared in device code",
    note = "derive `PartialEq` in the same list as `DeviceCopy`, or put `#[device]` on its `impl`"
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
    note = "derive `PartialOrd` in the same list as `DeviceCopy`, or put `#[device]` on its `impl`"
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
pub trait Ord: cmp::Ord + PartialOrd + Sized {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }

    fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "`clamp` needs `min <= max`");
        select(self < min, min, select(self > max, max, self))
    }
}

macro_rules! scalars {
    ($($ty:ty)*) => {$(impl PartialEq for $ty {} impl PartialOrd for $ty {})*};
}

scalars!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
impl Ord for bool {}
impl<T: Ord> Ord for &T {}
impl<T: Ord> Ord for Option<T> {}
impl<T: Ord, const N: usize> Ord for [T; N] {}

/// The impls for other types. Here the names are those of `std`, as `#[device]` expects.
mod compound {
    use std::cmp::Ordering;

    use crate::device;
    use crate::lang::mirror;

    macro_rules! references {
        ($([$($left:tt)*] [$($right:tt)*])*) => {$(
            #[device(__mirror)]
            impl<'a, 'b, A: ?Sized + PartialEq<B>, B: ?Sized> PartialEq<&'b $($right)* B> for &'a $($left)* A {
                fn eq(&self, other: &&'b $($right)* B) -> bool {
                    **self == **other
                }
            }
        )*};
    }

    references!([] [] [] [mut] [mut] [] [mut] [mut]);

    #[device(__mirror)]
    impl<'a, 'b, A: ?Sized + PartialOrd<B>, B: ?Sized> PartialOrd<&'b B> for &'a A {
        fn partial_cmp(&self, other: &&'b B) -> Option<Ordering> {
            (**self).partial_cmp(*other)
        }
    }

    #[device(__mirror)]
    impl PartialEq for Ordering {
        fn eq(&self, other: &Self) -> bool {
            *self as i32 == *other as i32
        }
    }

    #[device(__mirror)]
    impl<T: PartialEq> PartialEq for Option<T> {
        fn eq(&self, other: &Self) -> bool {
            match (self, other) {
                (Some(a), Some(b)) => *a == *b,
                _ => self.is_none() && other.is_none(),
            }
        }
    }

    #[device(__mirror)]
    impl<T: PartialEq, E: PartialEq> PartialEq for Result<T, E> {
        fn eq(&self, other: &Self) -> bool {
            match (self, other) {
                (Ok(a), Ok(b)) => *a == *b,
                (Err(a), Err(b)) => *a == *b,
                _ => false,
            }
        }
    }

    #[device(__mirror)]
    impl<T: PartialOrd> PartialOrd for Option<T> {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            match (self, other) {
                (Some(a), Some(b)) => a.partial_cmp(b),
                _ => Some(self.is_some().cmp(&other.is_some())),
            }
        }
    }

    macro_rules! sequences {
        ($([$($generics:tt)*] $left:ty, $right:ty;)*) => {$(
            #[device(__mirror)]
            impl<T: PartialEq, $($generics)*> PartialEq<$right> for $left {
                fn eq(&self, other: &$right) -> bool {
                    self.len() == other.len() && self.iter().zip(other.iter()).all(|(a, b)| *a == *b)
                }
            }
        )*};
    }

    sequences! {
        [] [T], [T];
        [const N: usize] [T; N], [T; N];
        [const N: usize] [T], [T; N];
        [const N: usize] [T; N], [T];
    }

    #[device(__mirror)]
    impl<T: PartialOrd> PartialOrd for [T] {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            for at in 0..self.len().min(other.len()) {
                match self[at].partial_cmp(&other[at]) {
                    Some(Ordering::Equal) => {}
                    decided => return decided,
                }
            }
            self.len().partial_cmp(&other.len())
        }
    }

    #[device(__mirror)]
    impl<T: PartialOrd, const N: usize> PartialOrd for [T; N] {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (*self.as_slice()).partial_cmp(other.as_slice())
        }
    }

    #[device(__mirror)]
    impl PartialEq for std::num::TryFromIntError {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    macro_rules! tuple {
        ($($name:ident $at:tt),*) => {
            #[device(__mirror)]
            impl<$($name: PartialEq),*> PartialEq for ($($name,)*) {
                fn eq(&self, other: &Self) -> bool {
                    true $(&& self.$at == other.$at)*
                }
            }

            #[device(__mirror)]
            impl<$($name: PartialOrd),*> PartialOrd for ($($name,)*) {
                fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                    $(match self.$at.partial_cmp(&other.$at) {
                        Some(Ordering::Equal) => {}
                        decided => return decided,
                    })*
                    Some(Ordering::Equal)
                }
            }

            impl<$($name: mirror::Ord),*> mirror::Ord for ($($name,)*) {}
        };
    }

    tuple!();
    tuple!(A 0);
    tuple!(A 0, B 1);
    tuple!(A 0, B 1, C 2);
    tuple!(A 0, B 1, C 2, D 3);
}
