//! The mirrors of the iterator traits.

use std::cmp::Ordering;
use std::iter;

use super::attempts::{Attempt, try_each};
use super::counting::{Enumerate, Skip, StepBy, Take};
use super::flatten::{Flatten, flattened};
use super::itemwise::{Cloned, Copied, Filter, FilterMap, Inspect, Map, Rev, reversed};
use super::joined::{Chain, Zip, zipped};
use super::markers::Markers;
use super::stateful::{Cycle, Fuse, MapWhile, Peekable, Scan, SkipWhile, TakeWhile};
use super::walks::{Walk, fold_each, lexical_order, search, search_map, search_position, step_to};
use crate::frontend::form::Value;

use crate::lang::mirror::Ord;

use crate::device;

#[device(__mirror)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be iterated in device code",
    note = "ranges of integers, arrays, slices and their adaptors can; put `#[device]` on your \
            own `impl Iterator`"
)]
pub trait Iterator: iter::Iterator<Item: Value> + Value + Sized {
    const MARKERS: Markers = Markers::UNKNOWN;

    /// An impl has this or `next_in_walk`.
    fn next(&mut self) -> Option<Self::Item> {
        self.next_in_walk(Walk::Next)
    }

    fn next_in_walk(&mut self, _: Walk) -> Option<Self::Item> {
        self.next()
    }

    /// Drops `n` items without a call of `nth`, and says how many of them were missing.
    fn pass_without_nth(&mut self, n: usize) -> usize {
        if Self::MARKERS.can_truncate {
            let missing = n.saturating_sub(self.size_hint().0);
            self.advance(n);
            return missing;
        }
        for passed in 0..n {
            if self.next_in_walk(Walk::Search).is_none() {
                return n - passed;
            }
        }
        0
    }

    /// Of an iterator that is indexed, and for an index below its length.
    fn item_of_indexed(&mut self, _: usize) -> Self::Item {
        unreachable!()
    }

    /// Drops `n` items, or all. The front may pass the back, so that a loop's counter has no
    /// last step that is shorter than the others.
    fn advance(&mut self, _: usize) {
        unreachable!()
    }

    /// Drops the items after the first `n`.
    fn truncate(&mut self, _: usize) {
        unreachable!()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, None)
    }

    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        step_to(self, n)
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
        flattened(Map { inner: self, f })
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
        Self: Clone,
    {
        Cycle { whole: self.clone(), rest: self }
    }

    fn enumerate(self) -> Enumerate<Self> {
        Enumerate { inner: self, count: 0 }
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::Iter> {
        zipped(self, other.into_iter())
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::Iter> {
        Chain { a: self, b: other.into_iter(), has_a: true, has_b: true }
    }

    fn rev(self) -> Rev<Self> {
        reversed(self)
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "the step of `step_by` is 0");
        StepBy { inner: self, step, started: false, taken_back: 0 }
    }

    fn skip(mut self, count: usize) -> Skip<Self> {
        if Self::MARKERS.can_advance {
            self.advance(count);
            return Skip { inner: self, count: 0 };
        }
        Skip { inner: self, count }
    }

    fn take(mut self, count: usize) -> Take<Self> {
        if Self::MARKERS.can_truncate {
            self.truncate(count);
        }
        Take { inner: self, count }
    }

    fn copied(self) -> Copied<Self> {
        Copied { inner: self }
    }

    fn cloned(self) -> Cloned<Self> {
        Cloned { inner: self }
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B {
        fold_each(self, init, f)
    }

    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(
        mut self,
        f: F,
    ) -> Option<Self::Item> {
        // Threads would search for their first items apart, and then be out of step.
        if Self::MARKERS.is_plain && !Self::MARKERS.has_trusted_len && Self::MARKERS.has_effects {
            let mut f = f;
            return self.fold(None, |so_far, item| match so_far {
                Some(so_far) => Some(f(so_far, item)),
                None => Some(item),
            });
        }
        let first = self.next()?;
        Some(self.fold(first, f))
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) {
        self.fold((), |(), item| f(item));
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn sum<S: iter::Sum<Self::Item>>(self) -> S {
        S::sum(self)
    }

    fn product<P: iter::Product<Self::Item>>(self) -> P {
        P::product(self)
    }

    fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Attempt<Output = B>>(
        &mut self,
        init: B,
        f: F,
    ) -> R {
        try_each(self, init, f)
    }

    fn try_for_each<F: FnMut(Self::Item) -> R, R: Attempt<Output = ()>>(&mut self, mut f: F) -> R {
        try_each(self, (), |(), item| f(item))
    }

    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(mut self, mut f: F) -> bool {
        let Some(mut last) = self.next() else { return true };
        self.all(|item| {
            let is_in_order = f(&last, &item);
            last = item;
            is_in_order
        })
    }

    fn is_sorted(self) -> bool
    where
        Self::Item: PartialOrd,
    {
        self.is_sorted_by(|a, b| *a <= *b)
    }

    fn is_sorted_by_key<F: FnMut(Self::Item) -> K, K: PartialOrd>(self, f: F) -> bool {
        self.map(f).is_sorted()
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        search_map(self, f)
    }

    fn find<F: FnMut(&Self::Item) -> bool>(&mut self, f: F) -> Option<Self::Item> {
        search(self, f)
    }

    fn position<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> Option<usize> {
        search_position(self, f)
    }

    fn rposition<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> Option<usize>
    where
        Self: DoubleEndedIterator + ExactSizeIterator,
    {
        let len = (*self).len();
        Some(len - search_position(&mut reversed(self), f)? - 1)
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, f: F) -> bool {
        search_position(self, f).is_some()
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> bool {
        search_position(self, |item| !f(item)).is_none()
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

    fn eq<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialEq<U::Item>,
    {
        let other = other.into_iter();
        let are_lens_known = Self::MARKERS.has_trusted_len && <U::Iter>::MARKERS.has_trusted_len;
        if are_lens_known && self.size_hint().1 != other.size_hint().1 {
            return false;
        }
        lexical_order(self, other, |a, b| (a == b).then_some(Ordering::Equal))
            .is_some_and(Ordering::is_eq)
    }

    fn ne<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialEq<U::Item>,
    {
        !self.eq(other)
    }

    fn cmp<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Ordering
    where
        Self::Item: Ord,
    {
        lexical_order(self, other.into_iter(), |a, b| Some(a.cmp(&b))).unwrap_or(Ordering::Equal)
    }

    fn partial_cmp<U: IntoIterator>(self, other: U) -> Option<Ordering>
    where
        Self::Item: PartialOrd<U::Item>,
    {
        lexical_order(self, other.into_iter(), |a, b| a.partial_cmp(&b))
    }

    fn lt<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialOrd<U::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_lt)
    }

    fn le<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialOrd<U::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_le)
    }

    fn gt<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialOrd<U::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_gt)
    }

    fn ge<U: IntoIterator>(self, other: U) -> bool
    where
        Self::Item: PartialOrd<U::Item>,
    {
        self.partial_cmp(other).is_some_and(Ordering::is_ge)
    }
}

#[device(__mirror)]
pub trait DoubleEndedIterator: iter::DoubleEndedIterator + Iterator {
    /// An impl has this or `next_back_in_walk`.
    fn next_back(&mut self) -> Option<Self::Item> {
        self.next_back_in_walk(Walk::Next)
    }

    fn next_back_in_walk(&mut self, _: Walk) -> Option<Self::Item> {
        self.next_back()
    }

    fn pass_back_without_nth(&mut self, n: usize) -> usize {
        for passed in 0..n {
            if self.next_back().is_none() {
                return n - passed;
            }
        }
        0
    }

    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        for _ in 0..n {
            self.next_back()?;
        }
        self.next_back()
    }

    fn try_rfold<B, F: FnMut(B, Self::Item) -> R, R: Attempt<Output = B>>(
        &mut self,
        init: B,
        f: F,
    ) -> R {
        try_each(&mut reversed(self), init, f)
    }

    fn rfind<F: FnMut(&Self::Item) -> bool>(&mut self, f: F) -> Option<Self::Item> {
        search(&mut reversed(self), f)
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, f: F) -> B {
        fold_each(reversed(self), init, f)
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

    /// The length, if this is an array or a reference to one.
    const LEN_IF_ARRAY: Option<usize> = None;

    fn into_iter(self) -> Self::Iter;
}

#[device(__mirror)]
impl<I: Iterator> IntoIterator for I {
    type IntoIter = I;

    fn into_iter(self) -> I {
        self
    }
}
