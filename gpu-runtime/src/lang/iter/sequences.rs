//! Iterators over slices, arrays and options.

use super::markers::Markers;
use super::models::iterators;
use super::walks::front_after;
use crate::device;
use crate::lang::option::Borrowed;
use crate::lang::primitives::{element, part, reinterpret};

/// References of type `R` to the elements from `front` up to `back`.
#[device(__model)]
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct Items<R> {
    /// Refers to the first element, and is used as a slice.
    first: R,
    front: usize,
    back: usize,
}

#[device(__model)]
impl<R: Borrowed<Target: Sized>> Items<R> {
    pub(crate) fn of(slice: &[R::Target]) -> Self {
        Items { first: reinterpret(element(slice, 0)), front: 0, back: slice.len() }
    }

    pub fn as_slice(&self) -> &[R::Target] {
        let all = reinterpret::<R, &[R::Target]>(self.first);
        part(all, self.front.min(self.back), self.back.saturating_sub(self.front))
    }

    fn at(&self, index: usize) -> R {
        reinterpret(element(reinterpret::<R, &[R::Target]>(self.first), index))
    }
}

/// Parts of a slice of up to `size` elements, which start `step` apart.
#[device(__model)]
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct Chunks<R> {
    slice: R,
    size: usize,
    step: usize,
    /// They are counted from the end of the slice.
    is_reversed: bool,
    front: usize,
    back: usize,
}

#[device(__model)]
impl<T, R: Borrowed<Target = [T]>> Chunks<R> {
    /// A part of fewer than `least` elements is left out.
    pub(crate) fn of(slice: &[T], size: usize, step: usize, least: usize) -> Self {
        assert!(size != 0, "the size of a chunk or a window is 0");
        let count = slice.len().checked_sub(least).map_or(0, |spare| spare / step + 1);
        Chunks { slice: reinterpret(slice), size, step, is_reversed: false, front: 0, back: count }
    }

    pub(crate) fn reversed(self) -> Self {
        Chunks { is_reversed: true, ..self }
    }

    pub fn remainder(&self) -> R {
        let slice = reinterpret::<R, &[T]>(self.slice);
        let len = slice.len() % self.size;
        reinterpret(part::<T, T>(slice, if self.is_reversed { 0 } else { slice.len() - len }, len))
    }

    pub fn into_remainder(self) -> R {
        self.remainder()
    }

    fn at(&self, index: usize) -> R {
        let (slice, start) = (reinterpret::<R, &[T]>(self.slice), index * self.step);
        let len = self.size.min(slice.len() - start);
        reinterpret(part::<T, T>(
            slice,
            if self.is_reversed { slice.len() - start - len } else { start },
            len,
        ))
    }
}

#[device(__model)]
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct ArrayWindows<'a, T, const N: usize> {
    slice: &'a [T],
    front: usize,
    back: usize,
}

#[device(__model)]
impl<'a, T, const N: usize> ArrayWindows<'a, T, N> {
    pub(crate) fn of(slice: &'a [T]) -> Self {
        assert!(N != 0, "the size of a chunk or a window is 0");
        ArrayWindows { slice, front: 0, back: slice.len().saturating_sub(N - 1) }
    }

    fn at(&self, index: usize) -> &'a [T; N] {
        reinterpret(part::<T, T>(self.slice, index, N))
    }
}

/// Owns an array, or the value of an option as an array of one.
#[device(__model)]
#[derive(Clone)]
#[allow(missing_debug_implementations)]
pub struct Owned<T, const N: usize> {
    array: [T; N],
    front: usize,
    back: usize,
}

#[device(__model)]
impl<T, const N: usize> Owned<T, N> {
    fn at(&self, index: usize) -> T {
        *element(&self.array, index)
    }
}

/// Implements the iterator traits for types that have `front`, `back` and `at`.
macro_rules! indexed {
    ($($generics:tt $ty:ty: $item:ty, $markers:expr;)*) => {
        iterators! {$(
            $generics $ty: $item {
                const MARKERS: Markers = $markers;

                fn next(&mut self) -> Option<$item> {
                    let index = self.front;
                    if index >= self.back {
                        return None;
                    }
                    self.front = index.wrapping_add(1);
                    Some(self.at(index))
                }

                fn nth(&mut self, n: usize) -> Option<$item> {
                    self.front = front_after(self.front, self.back, n);
                    self.next()
                }

                fn advance(&mut self, n: usize) {
                    self.front = self.front.saturating_add(n);
                }

                fn truncate(&mut self, n: usize) {
                    self.back = self.back.min(self.front.saturating_add(n));
                }

                fn item_of_indexed(&mut self, index: usize) -> $item {
                    self.at(self.front.wrapping_add(index))
                }

                fn size_hint(&self) -> (usize, Option<usize>) {
                    (self.len(), Some(self.len()))
                }
            }
            back [] {
                fn next_back(&mut self) -> Option<$item> {
                    if self.front >= self.back {
                        return None;
                    }
                    self.back = self.back.wrapping_sub(1);
                    Some(self.at(self.back))
                }

                fn nth_back(&mut self, n: usize) -> Option<$item> {
                    let is_inside = self.front < self.back && n < self.back.wrapping_sub(self.front);
                    self.back = if is_inside { self.back.wrapping_sub(n) } else { self.front };
                    self.next_back()
                }
            }
            len [] {
                fn len(&self) -> usize {
                    self.back.saturating_sub(self.front)
                }
            }
            fused []
        )*}
    };
}

indexed! {
    [R: Borrowed<Target: Sized>] Items<R>: R, Markers::INDEXED;
    [T, R: Borrowed<Target = [T]>] Chunks<R>: R, Markers::INDEXED;
    ['a, T, const N: usize] ArrayWindows<'a, T, N>: &'a [T; N], Markers::INDEXED;
    [T, const N: usize] Owned<T, N>: T,
        Markers { is_indexed_in_folds: N != 1, has_at_most_one: N <= 1, ..Markers::FINITE };
}

macro_rules! borrowed {
    ($([$($generics:tt)*] $ty:ty: $item:ty, $len:expr;)*) => {$(
        #[device(__mirror)]
        impl<'a, T, $($generics)*> IntoIterator for $ty {
            type IntoIter = Items<$item>;

            const LEN_IF_ARRAY: Option<usize> = $len;

            fn into_iter(self) -> Items<$item> {
                Items::of(self)
            }
        }
    )*};
}

borrowed! {
    [] &'a [T]: &'a T, None;
    [] &'a mut [T]: &'a mut T, None;
    [const N: usize] &'a [T; N]: &'a T, Some(N);
    [const N: usize] &'a mut [T; N]: &'a mut T, Some(N);
}

#[device(__mirror)]
impl<T, const N: usize> IntoIterator for [T; N] {
    type IntoIter = Owned<T, N>;

    const LEN_IF_ARRAY: Option<usize> = Some(N);

    fn into_iter(self) -> Owned<T, N> {
        Owned { array: self, front: 0, back: N }
    }
}

#[device(__mirror)]
impl<T> IntoIterator for Option<T> {
    type IntoIter = Owned<T, 1>;

    fn into_iter(self) -> Owned<T, 1> {
        let (is_some, array): (bool, [T; 1]) = reinterpret(self);
        Owned { array, front: 0, back: is_some as usize }
    }
}

/// Each row is a type that holds at most one item, and how that becomes an option.
macro_rules! optional {
    ($([$($generics:tt)*] $ty:ty: $item:ty, $option:ident;)*) => {$(
        #[device(__mirror)]
        impl<$($generics)*> IntoIterator for $ty {
            type IntoIter = Owned<$item, 1>;

            fn into_iter(self) -> Owned<$item, 1> {
                self.$option().into_iter()
            }
        }
    )*};
}

optional! {
    ['a, T] &'a Option<T>: &'a T, as_ref;
    ['a, T] &'a mut Option<T>: &'a mut T, as_mut;
    [T, E] Result<T, E>: T, ok;
}
