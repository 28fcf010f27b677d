//! Indexing, and the methods of slices.

mod cast;
mod order;
mod parts;

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

pub use cast::SliceCast;
pub(super) use cast::misalignment;
pub use order::SliceOrderMethods;
pub use parts::{SlicePartMethods, SliceRefMethods, UniqueSliceRefMethods};

use super::derived::is_copied;
use super::iter::{Chunks, Items, is_exhausted};
use super::primitives::{element, part, reinterpret, select};
use super::std_functions::swap;
use crate::device;

/// What a slice can be indexed with.
#[device(__model)]
pub trait Subscript<T>: Sized {
    type Found: ?Sized;

    fn find_in<'a>(self, slice: &[T]) -> Option<&'a mut Self::Found>;

    /// The same where `std` takes any range by its bounds, and not as an index.
    fn find_by_bounds<'a>(self, slice: &[T]) -> Option<&'a mut Self::Found> {
        self.find_in(slice)
    }
}

#[device(__model)]
impl<T> Subscript<T> for usize {
    type Found = T;

    fn find_in<'a>(self, slice: &[T]) -> Option<&'a mut T> {
        if self < slice.len() { Some(element(slice, self)) } else { None }
    }
}

/// The lowering indexes with a number itself; this serves calls of `index` by name.
#[device(__mirror)]
impl<T> Index<usize> for [T] {
    fn index(&self, index: usize) -> &T {
        &self[index]
    }
}

#[device(__mirror)]
impl<T> IndexMut<usize> for [T] {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[index]
    }
}

#[device(__model)]
fn between<'a, T>(slice: &[T], start: usize, end: usize) -> &'a mut [T] {
    let len = slice.len();
    if (start > end) | (end > len) {
        fault!(
            OutOfBounds,
            "the range {start}..{end} is out of bounds for a slice whose length is {len}"
        );
    }
    part(slice, start, end.wrapping_sub(start))
}

/// A range that has given all its items stands for the empty slice after its end.
#[device(__model)]
fn inclusive_bounds(range: &RangeInclusive<usize>) -> (usize, usize) {
    let end = range.end().saturating_add(1);
    (select(is_exhausted(range), end, *range.start()), end)
}

/// Each row gives a range's start and end. An inclusive end that saturates is out of bounds.
macro_rules! ranges {
    ($($ty:ty: |$range:pat_param, $len:pat_param| $bounds:expr $(, { $($more:tt)* })?;)*) => {$(
        #[device(__model)]
        impl<T> Subscript<T> for $ty {
            type Found = [T];

            fn find_in<'a>(self, slice: &[T]) -> Option<&'a mut [T]> {
                let ($range, $len) = (self, slice.len());
                let (start, end): (usize, usize) = $bounds;
                if start <= end && end <= slice.len() { Some(part(slice, start, end - start)) } else { None }
            }

            $($($more)*)?
        }

        #[device(__mirror)]
        impl<T> Index<$ty> for [T] {
            fn index(&self, range: $ty) -> &[T] {
                let ($range, $len) = (range, self.len());
                let (start, end) = $bounds;
                between(self, start, end)
            }
        }

        #[device(__mirror)]
        impl<T> IndexMut<$ty> for [T] {
            fn index_mut(&mut self, range: $ty) -> &mut [T] {
                let found = &self[range];
                part(found, 0, found.len())
            }
        }
    )*};
}

ranges! {
    Range<usize>: |range, _| (range.start, range.end);
    RangeFrom<usize>: |range, len| (range.start, len);
    RangeTo<usize>: |range, _| (0, range.end);
    RangeFull: |_, len| (0, len);
    RangeInclusive<usize>: |range, _| inclusive_bounds(&range), {
        fn find_by_bounds<'a>(self, slice: &[T]) -> Option<&'a mut [T]> {
            if is_exhausted(&self) { (*self.start()..*self.end()).find_by_bounds(slice) } else { self.find_in(slice) }
        }
    };
    RangeToInclusive<usize>: |range, _| (0, range.end.saturating_add(1));
}

#[device(__extends = SliceMethods)]
impl<T> [T] {
    fn len(&self) -> usize {
        intrinsic!(Len)
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn get<I: Subscript<T>>(&self, index: I) -> Option<&I::Found> {
        Some(&*index.find_in(self)?)
    }

    fn get_mut<I: Subscript<T>>(&mut self, index: I) -> Option<&mut I::Found> {
        index.find_in(self)
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len().wrapping_sub(1))
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().wrapping_sub(1))
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, &self[1..]))
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, &self[..self.len() - 1]))
    }

    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.first_mut()?, &mut self[1..]))
    }

    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.last_mut()?, part(self, 0, self.len() - 1)))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        let front = &self[..middle];
        (front, &*part(self, middle, self.len() - middle))
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        (&mut self[..middle], part(self, middle, self.len() - middle))
    }

    fn iter(&self) -> Items<&T> {
        Items::of(self)
    }

    fn iter_mut(&mut self) -> Items<&mut T> {
        Items::of(self)
    }

    fn chunks(&self, size: usize) -> Chunks<&[T]> {
        Chunks::of(self, size, size, 1)
    }

    fn chunks_mut(&mut self, size: usize) -> Chunks<&mut [T]> {
        Chunks::of(self, size, size, 1)
    }

    fn chunks_exact(&self, size: usize) -> Chunks<&[T]> {
        Chunks::of(self, size, size, size)
    }

    fn chunks_exact_mut(&mut self, size: usize) -> Chunks<&mut [T]> {
        Chunks::of(self, size, size, size)
    }

    fn windows(&self, size: usize) -> Chunks<&[T]> {
        Chunks::of(self, size, 1, size)
    }

    fn swap(&mut self, a: usize, b: usize) {
        swap(&mut self[a], &mut self[b]);
    }

    fn reverse(&mut self) {
        for at in 0..self.len() / 2 {
            swap(element(self, at), element(self, self.len() - 1 - at));
        }
    }

    fn rotate_left(&mut self, count: usize) {
        let (front, back) = self.split_at_mut(count);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        self.rotate_left(self[count..].len());
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        let len = self.len();
        for at in 0..len {
            // As in `std`, the last gets the value itself.
            *element(self, at) =
                if at + 1 == len && !is_copied::<T>() { value } else { value.clone() };
        }
    }

    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Clone,
    {
        let (len, given) = (self.len(), source.len());
        assert!(len == given, "the source slice has {given} elements, and the destination {len}");
        for at in 0..len {
            *element(self, at) = source[at].clone();
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        let (len, given) = (self.len(), source.len());
        assert!(len == given, "the source slice has {given} elements, and the destination {len}");
        for at in 0..len {
            *element(self, at) = *element(source, at);
        }
    }

    fn fill_with<F: FnMut() -> T>(&mut self, mut value: F) {
        for item in self {
            *item = value();
        }
    }

    fn copy_within<R: Subscript<T, Found = [T]>>(&mut self, source: R, to: usize)
    where
        T: Copy,
    {
        let source =
            source.find_by_bounds(self).expect("the source of `copy_within` is out of bounds");
        let len = source.len();
        let target = &mut self[to..][..len];
        // Where the two overlap, each element is read before it is overwritten.
        let backwards = offset(target) > offset(source);
        for step in 0..len {
            let at = if backwards { len - 1 - step } else { step };
            *element(target, at) = *element(source, at);
        }
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        let (len, given) = (self.len(), other.len());
        assert!(len == given, "slices of {len} and {given} elements cannot be swapped");
        for at in 0..len {
            swap(element(self, at), element(other, at));
        }
    }

    fn starts_with(&self, prefix: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(..prefix.len()).is_some_and(|start| *prefix == *start)
    }

    fn ends_with(&self, suffix: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.len().checked_sub(suffix.len()).is_some_and(|start| *suffix == self[start..])
    }

    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|item| *item == *wanted)
    }
}

/// How many bytes into its variable or buffer a slice starts.
#[device(__model)]
fn offset<T>(slice: &[T]) -> usize {
    reinterpret::<&[T], (u32, usize, usize)>(slice).1
}
