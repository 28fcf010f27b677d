//! Ranges as iterators.

// Under these names the macro does not ask for their mirrors, which are being defined here.
use std::iter::{
    DoubleEndedIterator as HostDoubleEndedIterator, ExactSizeIterator as HostExactSizeIterator,
    Iterator as HostIterator,
};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use super::markers::Markers;
use crate::device;
use crate::lang::builtins::{blockDim, blockIdx, gridDim, threadIdx};
use crate::lang::integer::Integer;
use crate::lang::primitives::{convert, reinterpret, select};

/// An integer whose ranges are no longer than a `usize` can count.
pub trait Step: Integer {}

macro_rules! steps {
    ($($ty:ty)*) => {$(impl Step for $ty {})*};
}

steps!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// The fields of a `RangeInclusive`, which are private.
#[device(__model)]
struct Inclusive<T> {
    start: T,
    end: T,
    exhausted: bool,
}

#[device(__model)]
fn fields<T>(range: &RangeInclusive<T>) -> &mut Inclusive<T>
where
    T: PartialOrd,
{
    reinterpret(range)
}

#[device(__model)]
pub(crate) fn is_exhausted(range: &RangeInclusive<usize>) -> bool {
    fields(range).exhausted
}

/// For `from <= to`.
#[device(__model)]
fn distance<T: Step>(from: T, to: T) -> usize {
    convert(convert::<T, T::Unsigned>(to.wrapping_sub(from)))
}

/// Whether `from + n` is beyond the type. Where `n` is fixed, it compares `from` with a fixed limit.
#[device(__model)]
fn overflows<T: Step>(from: T, n: usize) -> bool {
    let fits = n <= convert::<T, usize>(T::MAX);
    select(fits, from > T::MAX.wrapping_sub(convert(n)), n > distance(from, T::MAX))
}

#[device(__model)]
fn saturated<T: Step>(from: T, n: usize) -> T {
    select(overflows(from, n), T::MAX, from.wrapping_add(convert(n)))
}

/// One test, so that a loop which steps through the range has one guard.
#[device(__model)]
fn has_more_than<T: Step>(range: &RangeInclusive<T>, n: usize) -> bool {
    let Inclusive { start, end, exhausted } = *fields(range);
    !exhausted && start <= end && n <= distance(start, end)
}

#[device(__mirror)]
impl<T: Step> Iterator for Range<T>
where
    Self: HostIterator<Item = T>,
{
    const MARKERS: Markers = Markers::INDEXED;

    fn item_of_indexed(&mut self, index: usize) -> T {
        self.start.wrapping_add(convert(index))
    }

    fn advance(&mut self, n: usize) {
        self.start = saturated(self.start, n);
    }

    fn truncate(&mut self, n: usize) {
        self.end = self.end.min(saturated(self.start, n));
    }

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        if value >= self.end {
            return None;
        }
        self.start = value.wrapping_add(T::ONE);
        Some(value)
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        let is_inside = self.start < self.end && n < distance(self.start, self.end);
        self.start = if is_inside { self.start.wrapping_add(convert(n)) } else { self.end };
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = distance(self.start.min(self.end), self.end);
        (len, Some(len))
    }
}

#[device(__mirror)]
impl<T: Step> DoubleEndedIterator for Range<T>
where
    Self: HostDoubleEndedIterator<Item = T>,
{
    fn next_back(&mut self) -> Option<T> {
        if self.start >= self.end {
            return None;
        }
        self.end = self.end.wrapping_sub(T::ONE);
        Some(self.end)
    }

    fn nth_back(&mut self, n: usize) -> Option<T> {
        let is_inside = self.start < self.end && n < distance(self.start, self.end);
        self.end = if is_inside { self.end.wrapping_sub(convert(n)) } else { self.start };
        self.next_back()
    }
}

#[device(__mirror)]
impl<T: Step> Iterator for RangeInclusive<T>
where
    Self: HostIterator<Item = T>,
{
    const MARKERS: Markers = Markers::FINITE.advancing();

    fn advance(&mut self, n: usize) {
        let range = fields(self);
        range.exhausted |= overflows(range.start, n);
        range.start = range.start.wrapping_add(convert(n));
    }

    fn next(&mut self) -> Option<T> {
        self.nth(0)
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        let range = fields(self);
        if !has_more_than(self, n) {
            if !self.is_empty() {
                (range.start, range.exhausted) = (range.end, true);
            }
            return None;
        }
        let value = range.start.wrapping_add(convert(n));
        range.exhausted = value >= range.end;
        range.start = if range.exhausted { value } else { value.wrapping_add(T::ONE) };
        Some(value)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let steps = distance(*self.start(), *self.end());
        if self.is_empty() { (0, Some(0)) } else { (steps.saturating_add(1), steps.checked_add(1)) }
    }
}

#[device(__mirror)]
impl<T: Step> DoubleEndedIterator for RangeInclusive<T>
where
    Self: HostDoubleEndedIterator<Item = T>,
{
    fn next_back(&mut self) -> Option<T> {
        self.nth_back(0)
    }

    fn nth_back(&mut self, n: usize) -> Option<T> {
        let range = fields(self);
        if !has_more_than(self, n) {
            if !self.is_empty() {
                (range.end, range.exhausted) = (range.start, true);
            }
            return None;
        }
        let value = range.end.wrapping_sub(convert(n));
        range.exhausted = value <= range.start;
        range.end = if range.exhausted { value } else { value.wrapping_sub(T::ONE) };
        Some(value)
    }
}

#[device(__mirror)]
impl<T: Step> ExactSizeIterator for Range<T> where Self: HostExactSizeIterator<Item = T> {}

#[device(__mirror)]
impl<T: Step> ExactSizeIterator for RangeInclusive<T> where Self: HostExactSizeIterator<Item = T> {}

#[device(__mirror)]
impl<T: Step> Iterator for RangeFrom<T>
where
    Self: HostIterator<Item = T>,
{
    const MARKERS: Markers = Markers::TRUSTED_LEN;

    fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start = value + T::ONE;
        Some(value)
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        if n > distance(self.start, T::MAX) {
            // It wraps, and this lets the checker see that.
            let _ = T::MAX + T::ONE;
        }
        self.start = self.start.wrapping_add(convert(n));
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}

#[device(__extends = RangeMethods)]
impl<T: PartialOrd> Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(__extends = InclusiveRangeMethods)]
impl<T: PartialOrd> RangeInclusive<T> {
    fn start(&self) -> &T {
        &fields(self).start
    }

    fn end(&self) -> &T {
        &fields(self).end
    }

    fn contains(&self, value: &T) -> bool {
        !fields(self).exhausted && *self.start() <= *value && *value <= *self.end()
    }

    fn is_empty(&self) -> bool {
        fields(self).exhausted || !(*self.start() <= *self.end())
    }
}

macro_rules! open_ranges {
    ($($methods:ident $name:ident: |$range:ident, $value:ident| $contains:expr;)*) => {$(
        #[device(__extends = $methods)]
        impl<T: PartialOrd> $name<T> {
            fn contains(&self, $value: &T) -> bool {
                let $range = self;
                $contains
            }
        }
    )*};
}

open_ranges! {
    RangeFromMethods RangeFrom: |range, value| range.start <= *value;
    RangeToMethods RangeTo: |range, value| *value < range.end;
    RangeToInclusiveMethods RangeToInclusive: |range, value| *value <= range.end;
}

/// The indices that [`grid_stride()`] gives one thread.
#[device(__library)]
#[derive(Clone, Debug)]
pub struct GridStride {
    start: usize,
    end: usize,
    step: usize,
}

/// The indices below `len` that are this thread's, when all threads along `x` take turns: CUDA's
/// grid-stride loop. Any grid then covers any length.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn double(values: &mut [f32]) {
///     for i in grid_stride(values.len()) {
///         values[i] *= 2.0;
///     }
/// }
/// ```
#[device(__library)]
#[must_use]
pub fn grid_stride(len: usize) -> GridStride {
    let start = blockIdx.x.wrapping_mul(blockDim.x).wrapping_add(threadIdx.x);
    GridStride { start, end: len, step: gridDim.x.wrapping_mul(blockDim.x) }
}

#[device(__library)]
impl Iterator for GridStride {
    type Item = usize;

    const MARKERS: Markers = Markers { is_plain: true, ..Markers::NO_EFFECTS };

    fn next(&mut self) -> Option<usize> {
        let index = self.start;
        if index >= self.end {
            return None;
        }
        self.start = index.saturating_add(self.step);
        Some(index)
    }
}
