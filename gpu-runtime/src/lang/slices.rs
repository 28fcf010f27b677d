//! Indexing, and the methods of slices.

use std::cmp::Ordering;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::derived::require_plain_clone;
use super::iter::{Chunks, Items, is_exhausted};
use super::primitives::{element, part, reinterpret, select};
use super::std_functions::swap;
use crate::{Plain, device};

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
        T: Copy,
    {
        require_plain_clone::<T>();
        for item in self {
            *item = value;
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

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        // As in `std`, a disorder in one of the leading groups of 32 pairs shows at the group's end.
        let (grouped, mut is_sorted) = (self.len().saturating_sub(2) / 32 * 32, true);
        for at in 1..self.len() {
            is_sorted &= *element(self, at - 1) <= *element(self, at);
            if !is_sorted && (at % 32 == 0 || at > grouped) {
                break;
            }
        }
        is_sorted
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let Some(at) = bisect(self, &mut is_before) else { return 0 };
        at + is_before(element(self, at)) as usize
    }

    fn binary_search_by<F: FnMut(&T) -> Ordering>(&self, mut compare: F) -> Result<usize, usize> {
        let Some(at) = bisect(self, |item| compare(item).is_le()) else { return Err(0) };
        let order = compare(element(self, at));
        if order.is_eq() { Ok(at) } else { Err(at + order.is_lt() as usize) }
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|item| Ord::cmp(item, wanted))
    }

    fn binary_search_by_key<K: Ord, F: FnMut(&T) -> K>(
        &self,
        wanted: &K,
        mut key: F,
    ) -> Result<usize, usize> {
        self.binary_search_by(|item| Ord::cmp(&key(item), wanted))
    }

    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        sort(self, |a, b| compare(a, b).is_lt());
    }

    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        self.sort_by(compare);
    }

    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort(self, |a, b| key(a) < key(b));
    }

    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.sort_by_key(key);
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        sort(self, |a, b| *a < *b);
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }
}

/// The last element that `is_before`, or else the first. It looks at the elements that `std` looks
/// at, so the two also agree on a slice that is out of order.
#[device(__model)]
fn bisect<T>(slice: &[T], mut is_before: impl FnMut(&T) -> bool) -> Option<usize> {
    let (mut first, mut candidates) = (0, slice.len());
    while candidates > 1 {
        let probe = first + candidates / 2;
        first = select(is_before(element(slice, probe)), probe, first);
        candidates -= candidates / 2;
    }
    (candidates == 1).then_some(first)
}

/// An insertion sort: a thread's own slices are short. So is that of `std`, up to 20 elements.
#[device(__model)]
fn sort<T>(slice: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for end in 1..slice.len() {
        let mut at = end;
        while at > 0 && is_less(element(slice, at), element(slice, at - 1)) {
            swap(element(slice, at), element(slice, at - 1));
            at -= 1;
        }
    }
}

/// How many bytes into its variable or buffer a slice starts.
#[device(__model)]
fn offset<T>(slice: &[T]) -> usize {
    reinterpret::<&[T], (u32, usize, usize)>(slice).1
}

/// How far a slice starts from a multiple of 16 bytes.
#[device(__library)]
pub(super) fn misalignment<T>(slice: &[T]) -> usize {
    intrinsic!(Misalignment, slice.as_ptr().addr() % 16)
}

/// The number of `U`s that fit the slice, which must start where one can.
#[device(__library)]
fn fitting<T: Plain, U: Plain>(slice: &[T]) -> usize {
    let (needed, past) = (align_of::<U>(), misalignment(slice));
    if needed > align_of::<T>() && past % needed != 0 {
        fault!(
            Misaligned,
            "this slice starts {} bytes past a multiple of {needed}, which its new element type needs",
            past % needed
        );
    }
    (slice.len() * T::SIZE).checked_div(size_of::<U>()).unwrap_or(0)
}

#[device(__library)]
fn recast<T: Plain, U: Plain>(slice: &[T], start: usize, len: usize) -> &[U] {
    intrinsic!(
        Part,
        bytemuck::cast_slice(&bytemuck::cast_slice::<T, u8>(slice)[..len * size_of::<U>()])
    )
}

#[device(__library)]
fn recast_mut<T: Plain, U: Plain>(slice: &mut [T], start: usize, len: usize) -> &mut [U] {
    intrinsic!(
        Part,
        bytemuck::cast_slice_mut(
            &mut bytemuck::cast_slice_mut::<T, u8>(slice)[..len * size_of::<U>()]
        )
    )
}

/// Keeps others from implementing [`SliceCast`].
pub trait PlainSlice {}

impl<T: Plain> PlainSlice for [T] {}

/// Views a slice of plain numbers as another such type: CUDA's `(float4 *)p`.
#[device(__library)]
pub trait SliceCast: PlainSlice {
    /// The same bytes as elements of type `U`, less any at the end that do not fill one.
    ///
    /// A slice that does not start at a multiple of `U`'s alignment is a
    /// [`Misaligned`](crate::ErrorKind::Misaligned) error.
    fn cast<U: Plain>(&self) -> &[U];

    /// As [`cast`](Self::cast), for writing.
    fn cast_mut<U: Plain>(&mut self) -> &mut [U];
}

#[device(__library)]
impl<T: Plain> SliceCast for [T] {
    fn cast<U: Plain>(&self) -> &[U] {
        recast(self, 0, fitting::<T, U>(self))
    }

    fn cast_mut<U: Plain>(&mut self) -> &mut [U] {
        let len = fitting::<T, U>(self);
        recast_mut(self, 0, len)
    }
}
