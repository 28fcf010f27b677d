//! `clone` on ranges and iterators, which are not `Copy`.

use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive};

use super::counting::{Enumerate, Skip, StepBy, Take};
use super::flatten::Flatten;
use super::itemwise::{Cloned, Copied, Filter, FilterMap, Inspect, Map, Rev};
use super::joined::{Chain, Zip};
use super::ranges::GridStride;
use super::sequences::{Chunks, Items, Owned};
use super::sources::{Repeat, Successors};
use super::stateful::{Cycle, Fuse, MapWhile, Peekable, Scan, SkipWhile, TakeWhile};
use crate::device;
use crate::lang::derived::refuse_clone;

/// Its clone is a copy of its fields.
pub trait Duplicable {
    /// False if a field of a user's type is `Copy`, and yet its `Clone` does more.
    fn clones_as_copy() -> bool {
        true
    }
}

/// Its default, which the host computes, is [`Duplicable::clones_as_copy`].
#[device(__model)]
struct PlainFields<I>(bool, PhantomData<I>);

impl<I: Duplicable> Default for PlainFields<I> {
    fn default() -> Self {
        Self(I::clones_as_copy(), PhantomData)
    }
}

macro_rules! duplicable {
    ($([$($generics:tt)*] $($ty:ty),*;)*) => {$(duplicable!(@ [$($generics)*] $($ty),*);)*};
    (@ $generics:tt) => {};
    (@ [$($generics:tt)*] $ty:ty $(, $rest:ty)*) => {
        impl<$($generics)*> Duplicable for $ty {}
        duplicable!(@ [$($generics)*] $($rest),*);
    };
}

duplicable! {
    [] GridStride;
    [T: Copy] Range<T>, RangeInclusive<T>, RangeFrom<T>, Items<T>, Chunks<T>, Repeat<T>;
    [T: Copy, const N: usize] Owned<T, N>;
    [T: Copy, F: Copy] Successors<T, F>;
    [I: Duplicable] Enumerate<I>, Rev<I>, StepBy<I>, Skip<I>, Take<I>;
    [I: Duplicable] Copied<I>, Cloned<I>, Fuse<I>, Cycle<I>;
    [I: Duplicable, F: Copy] Map<I, F>, Filter<I, F>, FilterMap<I, F>, TakeWhile<I, F>, SkipWhile<I, F>;
    [A: Duplicable, B: Duplicable] Zip<A, B>, Chain<A, B>, Flatten<A, B>;
    [I: Duplicable, T: Copy] Peekable<I, T>, MapWhile<I, T>, Inspect<I, T>;
    [I: Duplicable, S: Copy, F: Copy] Scan<I, S, F>;
}

#[device(__extends = CloneMethod)]
impl<I: Duplicable> I {
    fn clone(&self) -> Self {
        if !PlainFields::<I>::default().0 {
            refuse_clone();
        }
        *self
    }
}
