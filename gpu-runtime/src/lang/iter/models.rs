//! Macros that declare models of iterators.

use crate::device;

macro_rules! adaptors {
    ($($name:ident<$($param:ident),*> { $($field:ident: $ty:ty),* })*) => {$(
        #[device(__model)]
        #[derive(Clone)]
        #[allow(missing_debug_implementations)]
        pub struct $name<$($param),*> { $(pub(in crate::lang) $field: $ty),* }
    )*};
}
pub(super) use adaptors;

/// Implements the iterator traits and their mirrors from rows of generics, type and methods. A row
/// may go on with `back`, `len` and `fused`, each with the further bounds that this trait needs.
macro_rules! iterators {
    ($(
        [$($generics:tt)*] $ty:ty: $item:ty { $($front:tt)* }
        $($trait:ident $bounds:tt $({ $($methods:tt)* })?)*
    )*) => {$(
        iterators!(@ row [$($generics)*] $ty: $item { $($front)* } $($trait $bounds { $($($methods)*)? })*);
    )*};
    (@ row $generics:tt $ty:ty: $item:ty { $($front:tt)* } $($trait:ident $bounds:tt $methods:tt)*) => {
        $crate::lang::iter::models::host_traits!($generics $ty: $item $(, $trait $bounds)*);
        iterators!(@ Iterator $generics $ty, [] { $($front)* });
        $(iterators!(@ $trait $generics $ty, $bounds $methods);)*
    };
    (@ back $($rest:tt)*) => { iterators!(@ DoubleEndedIterator $($rest)*); };
    (@ len $($rest:tt)*) => { iterators!(@ ExactSizeIterator $($rest)*); };
    (@ fused $($rest:tt)*) => {};
    (@ $name:ident [$($generics:tt)*] $ty:ty, [$($bounds:tt)*] $methods:tt) => {
        #[device(__mirror)]
        impl<$($generics)*> $name for $ty where $($bounds)* $methods
    };
}
pub(super) use iterators;

/// Implements the traits of `std` for a model, so that it meets the bounds that users write.
macro_rules! host_traits {
    ($generics:tt $ty:ty: $item:ty $(, $trait:ident $bounds:tt)*) => {
        $crate::lang::iter::models::host_traits!(@ Iterator $generics $ty, [] {
            type Item = $item;

            fn next(&mut self) -> Option<$item> {
                $crate::lang::device_only()
            }
        });
        $($crate::lang::iter::models::host_traits!(@ $trait $generics $ty, $bounds);)*
    };
    (@ back $generics:tt $ty:ty, $bounds:tt) => {
        $crate::lang::iter::models::host_traits!(@ DoubleEndedIterator $generics $ty, $bounds {
            fn next_back(&mut self) -> Option<Self::Item> {
                $crate::lang::device_only()
            }
        });
    };
    (@ len $generics:tt $ty:ty, $bounds:tt) => {
        $crate::lang::iter::models::host_traits!(@ ExactSizeIterator $generics $ty, $bounds {});
    };
    (@ fused $generics:tt $ty:ty, $bounds:tt) => {
        $crate::lang::iter::models::host_traits!(@ FusedIterator $generics $ty, $bounds {});
    };
    (@ $name:ident [$($generics:tt)*] $ty:ty, [$($bounds:tt)*] $items:tt) => {
        impl<$($generics)*> std::iter::$name for $ty where $($bounds)* $items
    };
}
pub(super) use host_traits;

#[device(__model)]
pub(super) fn sum_of_hints(
    a: (usize, Option<usize>),
    b: (usize, Option<usize>),
) -> (usize, Option<usize>) {
    (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
}
