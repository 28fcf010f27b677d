//! The models of `std`'s iterator adaptors.

use crate::device;

macro_rules! adaptors {
    ($($name:ident<$($param:ident),*> { $($field:ident: $ty:ty),* })*) => {$(
        #[device(__model)]
        #[allow(missing_debug_implementations)]
        pub struct $name<$($param),*> { $(pub(in crate::lang) $field: $ty),* }
    )*};
}
pub(super) use adaptors;

adaptors! {
    Map<I, F> { inner: I, f: F }
    Filter<I, F> { inner: I, f: F }
    FilterMap<I, F> { inner: I, f: F }
    TakeWhile<I, F> { inner: I, f: F, done: bool }
    SkipWhile<I, F> { inner: I, f: F, done: bool }
    Enumerate<I> { inner: I, count: usize }
    Zip<A, B> { a: A, b: B }
    Chain<A, B> { a: A, b: B, in_first: bool }
    Rev<I> { inner: I }
    StepBy<I> { inner: I, step: usize, started: bool }
    Skip<I> { inner: I, count: usize }
    Take<I> { inner: I, count: usize }
    Copied<I> { inner: I }
}

#[device(__model)]
pub(super) fn sum_of_hints(
    a: (usize, Option<usize>),
    b: (usize, Option<usize>),
) -> (usize, Option<usize>) {
    (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
}

/// Implements the three iterator traits from rows of generics, type and methods. A row may add
/// bounds for the traits that need more than the first.
macro_rules! iterators {
    ($(
        [$($generics:tt)*] $ty:ty: $item:ty { $($next:tt)* }
        $(back [$($back_bounds:tt)*] { $($back:tt)* })?
        $(len [$($len_bounds:tt)*] { $($len:tt)* })?
    )*) => {$(
        #[device(__model)]
        impl<$($generics)*> Iterator for $ty {
            type Item = $item;
            $($next)*
        }
        $crate::lang::iter::adaptors::iterators!(@ DoubleEndedIterator [$($generics)*] $ty $(, [$($back_bounds)*] $($back)*)?);
        $crate::lang::iter::adaptors::iterators!(@ ExactSizeIterator [$($generics)*] $ty $(, [$($len_bounds)*] $($len)*)?);
    )*};
    (@ $name:ident $generics:tt $ty:ty) => {};
    (@ $name:ident [$($generics:tt)*] $ty:ty, [$($bounds:tt)*] $($methods:tt)*) => {
        #[device(__model)]
        impl<$($generics)*> $name for $ty where $($bounds)* { $($methods)* }
    };
}
pub(super) use iterators;

iterators! {
    [B, I: Iterator, F: FnMut(I::Item) -> B] Map<I, F>: B {
        fn next(&mut self) -> Option<B> {
            let item = self.inner.next()?;
            Some((self.f)(item))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }
    }
    back [I: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<B> {
            let item = self.inner.next_back()?;
            Some((self.f)(item))
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }

    [I: Iterator, F: FnMut(&I::Item) -> bool] Filter<I, F>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.inner.find(&mut self.f)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }
    back [I: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<I::Item> {
            loop {
                let item = self.inner.next_back()?;
                if (self.f)(&item) {
                    return Some(item);
                }
            }
        }
    }

    [B, I: Iterator, F: FnMut(I::Item) -> Option<B>] FilterMap<I, F>: B {
        fn next(&mut self) -> Option<B> {
            self.inner.find_map(&mut self.f)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }
    back [I: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<B> {
            self.inner.by_ref().rev().find_map(&mut self.f)
        }
    }

    [I: Iterator, F: FnMut(&I::Item) -> bool] TakeWhile<I, F>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            if self.done {
                return None;
            }
            let item = self.inner.next()?;
            self.done = !(self.f)(&item);
            if self.done { None } else { Some(item) }
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, if self.done { Some(0) } else { self.inner.size_hint().1 })
        }
    }

    [I: Iterator, F: FnMut(&I::Item) -> bool] SkipWhile<I, F>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            loop {
                let item = self.inner.next()?;
                if self.done || !(self.f)(&item) {
                    self.done = true;
                    return Some(item);
                }
            }
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }

    [I: Iterator] Enumerate<I>: (usize, I::Item) {
        fn next(&mut self) -> Option<Self::Item> {
            let (item, at) = (self.inner.next()?, self.count);
            self.count = at.wrapping_add(1);
            Some((at, item))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<Self::Item> {
            let item = self.inner.next_back()?;
            Some((self.count + self.inner.len(), item))
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }

    [A: Iterator, B: Iterator] Zip<A, B>: (A::Item, B::Item) {
        fn next(&mut self) -> Option<Self::Item> {
            Some((self.a.next()?, self.b.next()?))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let ((a, a_most), (b, b_most)) = (self.a.size_hint(), self.b.size_hint());
            (a.min(b), a_most.zip(b_most).map(|(a, b)| a.min(b)).or(a_most).or(b_most))
        }
    }
    back [A: DoubleEndedIterator + ExactSizeIterator, B: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<Self::Item> {
            let (a, b) = (self.a.len(), self.b.len());
            Some((self.a.nth_back(a.saturating_sub(b))?, self.b.nth_back(b.saturating_sub(a))?))
        }
    }
    len [A: ExactSizeIterator, B: ExactSizeIterator] {}

    [A: Iterator, B: Iterator<Item = A::Item>] Chain<A, B>: A::Item {
        fn next(&mut self) -> Option<A::Item> {
            if self.in_first && let Some(item) = self.a.next() {
                return Some(item);
            }
            self.in_first = false;
            self.b.next()
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let first = if self.in_first { self.a.size_hint() } else { (0, Some(0)) };
            sum_of_hints(first, self.b.size_hint())
        }
    }
    back [A: DoubleEndedIterator, B: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<A::Item> {
            self.b.next_back().or_else(|| self.a.next_back())
        }
    }

    [I: DoubleEndedIterator] Rev<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.inner.next_back()
        }

        fn nth(&mut self, n: usize) -> Option<I::Item> {
            self.inner.nth_back(n)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }
    }
    back [] {
        fn next_back(&mut self) -> Option<I::Item> {
            self.inner.next()
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }

    [I: Iterator] StepBy<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            let skipped = if self.started { self.step - 1 } else { 0 };
            self.started = true;
            self.inner.nth(skipped)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let steps = |len: usize| if self.started { len / self.step } else { len.div_ceil(self.step) };
            let (least, most) = self.inner.size_hint();
            (steps(least), most.map(steps))
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<I::Item> {
            let len = self.inner.len();
            let before_last = if self.started { len } else { len.checked_sub(1)? };
            self.inner.nth_back(before_last % self.step)
        }
    }
    len [I: ExactSizeIterator] {}

    [I: Iterator] Skip<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            let skipped = self.count;
            self.count = 0;
            self.inner.nth(skipped)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let (least, most) = self.inner.size_hint();
            (least.saturating_sub(self.count), most.map(|most| most.saturating_sub(self.count)))
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<I::Item> {
            if self.inner.len() > self.count { self.inner.next_back() } else { None }
        }
    }
    len [I: ExactSizeIterator] {}

    [I: Iterator] Take<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.count = self.count.checked_sub(1)?;
            self.inner.next()
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let (least, most) = self.inner.size_hint();
            (least.min(self.count), Some(most.unwrap_or(usize::MAX).min(self.count)))
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<I::Item> {
            let beyond = self.inner.len().saturating_sub(self.count);
            self.count = self.count.checked_sub(1)?;
            self.inner.nth_back(beyond)
        }
    }
    len [I: ExactSizeIterator] {}

    ['a, T: 'a + Copy, I: Iterator<Item = &'a T>] Copied<I>: T {
        fn next(&mut self) -> Option<T> {
            Some(*self.inner.next()?)
        }

        fn nth(&mut self, n: usize) -> Option<T> {
            Some(*self.inner.nth(n)?)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }
    }
    back [I: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<T> {
            Some(*self.inner.next_back()?)
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }
}
