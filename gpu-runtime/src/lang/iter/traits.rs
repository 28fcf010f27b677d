//! The mirrors of the iterator traits.

use std::cmp::Ordering;
use std::iter;

use super::adaptors::{
    Chain, Copied, Enumerate, Filter, FilterMap, Map, Rev, Skip, SkipWhile, StepBy, Take,
    TakeWhile, Zip,
};
use super::cloning::Duplicable;
use super::stateful::{Cycle, Flatten, Fuse, Inspect, MapWhile, Peekable, Scan, flattened};
use crate::form::Value;
use crate::lang::mirror::Ord;
use crate::{Number, device};

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated in device code",
    note = "ranges of integers, arrays, slices and their adaptors can; put `#[device]` on your \
            own `impl Iterator`"
)]
pub trait Iterator: iter::Iterator<Item: Value> + Value + Sized {
    fn next(&mut self) -> Option<Self::Item>;

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, None)
    }

    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        for _ in 0..n {
            self.next()?;
        }
        self.next()
    }

    fn by_ref(&mut self) -> &mut Self {
        self
    }

    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> {
        Map { inner: self, f }
    }

    fn filter<F: FnMut(&Self::Item) -> bool>(self, f: F) -> Filter<Self, F> {
        Filter { inner: self, f }
    }

    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> {
        FilterMap { inner: self, f }
    }

    fn take_while<F: FnMut(&Self::Item) -> bool>(self, f: F) -> TakeWhile<Self, F> {
        TakeWhile { inner: self, f, done: false }
    }

    fn skip_while<F: FnMut(&Self::Item) -> bool>(self, f: F) -> SkipWhile<Self, F> {
        SkipWhile { inner: self, f, done: false }
    }

    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F> {
        MapWhile { inner: self, f }
    }

    fn scan<S, B, F>(self, state: S, f: F) -> Scan<Self, S, F>
    where
        F: FnMut(&mut S, Self::Item) -> Option<B>,
    {
        Scan { inner: self, state, f }
    }

    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(
        self,
        f: F,
    ) -> Flatten<Map<Self, F>, U::Iter> {
        flattened(self.map(f))
    }

    fn flatten(self) -> Flatten<Self, <Self::Item as IntoIterator>::Iter>
    where
        Self::Item: IntoIterator,
    {
        flattened(self)
    }

    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> {
        Inspect { inner: self, f }
    }

    fn peekable(self) -> Peekable<Self, Self::Item> {
        Peekable { inner: self, peeked: None }
    }

    fn fuse(self) -> Fuse<Self> {
        Fuse { inner: self, done: false }
    }

    fn cycle(self) -> Cycle<Self>
    where
        Self: Duplicable,
    {
        Cycle { whole: self, rest: self }
    }

    fn enumerate(self) -> Enumerate<Self> {
        Enumerate { inner: self, count: 0 }
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::Iter> {
        Zip { a: self, b: other.into_iter() }
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::Iter> {
        Chain { a: self, b: other.into_iter(), in_first: true }
    }

    fn rev(self) -> Rev<Self> {
        Rev { inner: self }
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "the step of `step_by` is 0");
        StepBy { inner: self, step, started: false }
    }

    fn skip(self, count: usize) -> Skip<Self> {
        Skip { inner: self, count }
    }

    fn take(self, count: usize) -> Take<Self> {
        Take { inner: self, count }
    }

    fn copied(self) -> Copied<Self> {
        Copied { inner: self }
    }

    fn cloned(self) -> Copied<Self> {
        Copied { inner: self }
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, mut f: F) -> B {
        let mut folded = init;
        for item in self {
            folded = f(folded, item);
        }
        folded
    }

    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(
        mut self,
        f: F,
    ) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, f))
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) {
        for item in self {
            f(item);
        }
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.reduce(|_, item| item)
    }

    /// As in `std`, floats start from -0, and `half`'s types add up as `f32`.
    fn sum<S: Total<Self::Item>>(self) -> S {
        if S::IS_HALF {
            return S::narrowed(self.fold(-0.0, |sum, item| sum + S::of(item).widened()));
        }
        let zero = if S::IS_FLOAT { S::narrowed(-0.0) } else { S::ZERO };
        self.fold(zero, |sum, item| sum + S::of(item))
    }

    fn product<P: Total<Self::Item>>(self) -> P {
        if P::IS_HALF {
            return P::narrowed(self.fold(1.0, |product, item| product * P::of(item).widened()));
        }
        self.fold(P::ONE, |product, item| product * P::of(item))
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        loop {
            if let Some(found) = f(self.next()?) {
                return Some(found);
            }
        }
    }

    fn find<F: FnMut(&Self::Item) -> bool>(&mut self, mut f: F) -> Option<Self::Item> {
        loop {
            let item = self.next()?;
            if f(&item) {
                return Some(item);
            }
        }
    }

    fn position<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> Option<usize> {
        let mut at = 0;
        while !f(self.next()?) {
            at += 1;
        }
        Some(at)
    }

    fn rposition<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> Option<usize>
    where
        Self: DoubleEndedIterator + ExactSizeIterator,
    {
        let len = self.len();
        self.rev().position(f).map(|from_end| len - 1 - from_end)
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> bool {
        self.position(f).is_some()
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> bool {
        !self.any(|item| !f(item))
    }

    /// Of equal items, the first.
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(
        self,
        mut f: F,
    ) -> Option<Self::Item> {
        self.reduce(|best, item| if f(&best, &item).is_gt() { item } else { best })
    }

    /// Of equal items, the last.
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(
        self,
        mut f: F,
    ) -> Option<Self::Item> {
        self.reduce(|best, item| if f(&best, &item).is_gt() { best } else { item })
    }

    fn min_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut f: F) -> Option<Self::Item> {
        Some(self.map(|item| (f(&item), item)).min_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn max_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut f: F) -> Option<Self::Item> {
        Some(self.map(|item| (f(&item), item)).max_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.min_by(|a, b| (*a).cmp(b))
    }

    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.max_by(|a, b| (*a).cmp(b))
    }
}

#[device(__mirror)]
pub trait DoubleEndedIterator: iter::DoubleEndedIterator + Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;

    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        for _ in 0..n {
            self.next_back()?;
        }
        self.next_back()
    }

    fn rfind<F: FnMut(&Self::Item) -> bool>(&mut self, f: F) -> Option<Self::Item> {
        self.rev().find(f)
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B {
        self.rev().fold(init, f)
    }
}

#[device(__mirror)]
pub trait ExactSizeIterator: iter::ExactSizeIterator + Iterator {
    fn len(&self) -> usize {
        let (least, most) = self.size_hint();
        assert!(most == Some(least), "`len` needs a `size_hint` that is exact");
        least
    }
}

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated in device code",
    note = "ranges of integers, arrays, slices and their adaptors can; put `#[device]` on your \
            own `impl Iterator`"
)]
pub trait IntoIterator: iter::IntoIterator<Item: Value> + Value + Sized {
    type Iter: Iterator<Item = Self::Item>;

    fn into_iter(self) -> Self::Iter;
}

#[device(__mirror)]
impl<I: Iterator> IntoIterator for I {
    type IntoIter = I;

    fn into_iter(self) -> I {
        self
    }
}

#[device(__mirror)]
impl<'a, I: Iterator> Iterator for &'a mut I {
    fn next(&mut self) -> Option<I::Item> {
        (**self).next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (**self).size_hint()
    }
}

#[device(__mirror)]
impl<'a, I: DoubleEndedIterator> DoubleEndedIterator for &'a mut I {
    fn next_back(&mut self) -> Option<I::Item> {
        (**self).next_back()
    }
}

#[device(__mirror)]
impl<'a, I: ExactSizeIterator> ExactSizeIterator for &'a mut I {
    fn len(&self) -> usize {
        (**self).len()
    }
}

/// A number that items of type `A`, which are it or refer to it, add up to.
#[device(__model)]
pub trait Total<A>: Number {
    fn of(item: A) -> Self;
}

#[device(__model)]
impl<T: Number> Total<T> for T {
    fn of(item: T) -> T {
        item
    }
}

#[device(__model)]
impl<'a, T: Number> Total<&'a T> for T {
    fn of(item: &'a T) -> T {
        *item
    }
}
