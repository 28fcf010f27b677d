//! The adaptors that keep items or a state of their own.

use std::iter::FusedIterator;

use super::markers::{IsFused, Markers};
use super::models::{adaptors, host_traits, iterators, sum_of_hints};
use super::walks::Walk;
use crate::device;
use crate::lang::primitives::reinterpret;

adaptors! {
    Peekable<I, T> { inner: I, peeked: Option<Option<T>> }
    TakeWhile<I, F> { inner: I, f: F, done: bool }
    SkipWhile<I, F> { inner: I, f: F, done: bool }
    MapWhile<I, F> { inner: I, f: F }
    Scan<I, S, F> { inner: I, state: S, f: F }
    Cycle<I> { whole: I, rest: I }
    Fuse<I> { inner: I, done: bool }
}

#[device(__model)]
impl<T, I: Iterator<Item = T>> Peekable<I, T> {
    pub fn peek(&mut self) -> Option<&T> {
        reinterpret(self.peek_mut())
    }

    pub fn peek_mut(&mut self) -> Option<&mut T> {
        self.peeked.get_or_insert_with(|| self.inner.next()).as_mut()
    }

    pub fn next_if(&mut self, accept: impl FnOnce(&T) -> bool) -> Option<T> {
        if accept(self.peek()?) { self.next() } else { None }
    }

    pub fn next_if_eq(&mut self, expected: &T) -> Option<T>
    where
        T: PartialEq,
    {
        self.next_if(|item| *item == *expected)
    }
}

iterators! {
    [T, I: Iterator<Item = T>] Peekable<I, T>: T {
        const MARKERS: Markers = I::MARKERS.only_effects_and_len();

        fn next_in_walk(&mut self, walk: Walk) -> Option<T> {
            self.peeked.take().unwrap_or_else(|| self.inner.next_in_walk(walk))
        }

        fn nth(&mut self, mut n: usize) -> Option<T> {
            if let Some(peeked) = self.peeked.take() {
                if n == 0 || peeked.is_none() {
                    return peeked;
                }
                n -= 1;
            }
            self.inner.nth(n)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            match self.peeked {
                Some(None) => (0, Some(0)),
                Some(Some(_)) => sum_of_hints((1, Some(1)), self.inner.size_hint()),
                None => self.inner.size_hint(),
            }
        }

        fn fold<A, G: FnMut(A, T) -> A>(self, init: A, mut g: G) -> A {
            let folded = match self.peeked {
                Some(None) => return init,
                Some(Some(item)) => g(init, item),
                None => init,
            };
            self.inner.fold(folded, &mut g)
        }

        fn count(self) -> usize {
            if let Some(None) = self.peeked { 0 } else { self.peeked.is_some() as usize + self.inner.count() }
        }

        fn last(self) -> Option<T> {
            if let Some(None) = self.peeked { None } else { self.inner.last().or(self.peeked.flatten()) }
        }
    }
    len [I: ExactSizeIterator] {}
    fused [I: FusedIterator]

    [I: Iterator, F: FnMut(&I::Item) -> bool] TakeWhile<I, F>: I::Item {
        const MARKERS: Markers = I::MARKERS.watched();

        fn next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if self.done {
                return None;
            }
            let item = self.inner.next_in_walk(walk)?;
            self.done = !(self.f)(&item);
            if self.done { None } else { Some(item) }
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, if self.done { Some(0) } else { self.inner.size_hint().1 })
        }
    }
    fused [I: FusedIterator]

    [I: Iterator, F: FnMut(&I::Item) -> bool] SkipWhile<I, F>: I::Item {
        const MARKERS: Markers = I::MARKERS.watched();

        fn next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if !I::MARKERS.is_plain && matches!(walk, Walk::Search) && self.done {
                return self.inner.next_in_walk(walk);
            }
            let (f, done) = (&mut self.f, &mut self.done);
            self.inner.find(|item| {
                *done = *done || !f(item);
                *done
            })
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }

        fn fold<A, G: FnMut(A, I::Item) -> A>(mut self, init: A, mut g: G) -> A {
            if I::MARKERS.is_plain {
                let (mut f, mut done) = (self.f, self.done);
                return self.inner.fold(init, |folded, item| {
                    done = done || !f(&item);
                    if done { g(folded, item) } else { folded }
                });
            }
            let mut folded = init;
            if !self.done {
                let Some(first) = self.next() else { return folded };
                folded = g(folded, first);
            }
            self.inner.fold(folded, &mut g)
        }
    }
    fused [I: FusedIterator]

    [B, I: Iterator, F: FnMut(I::Item) -> Option<B>] MapWhile<I, F>: B {
        fn next_in_walk(&mut self, walk: Walk) -> Option<B> {
            let item = self.inner.next_in_walk(walk)?;
            (self.f)(item)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }

    [B, S, I: Iterator, F: FnMut(&mut S, I::Item) -> Option<B>] Scan<I, S, F>: B {
        fn next_in_walk(&mut self, walk: Walk) -> Option<B> {
            let item = self.inner.next_in_walk(walk)?;
            (self.f)(&mut self.state, item)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }

    [I: Iterator + Clone] Cycle<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.rest.next().or_else(|| {
                self.rest = self.whole.clone();
                self.rest.next()
            })
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            match self.whole.size_hint() {
                (0, most) => (0, most.filter(|most| *most == 0)),
                _ => (usize::MAX, None),
            }
        }
    }
    fused []
}

#[device(__model)]
impl<I: Iterator> Fuse<I> {
    /// After a `None`. An iterator that claims to be fused is believed, and is asked again.
    fn ended<T>(&mut self) -> Option<T> {
        self.done = !IsFused::<I>::default().0;
        None
    }
}

host_traits! {
    [I: Iterator] Fuse<I>: I::Item, back [I: DoubleEndedIterator], len [I: ExactSizeIterator], fused []
}

/// The methods for one end. With `while let`, an item may hold closures.
macro_rules! fuse {
    ($trait:ident: $next_in_walk:ident $nth:ident $find:ident $fold:ident { $($rest:tt)* }) => {
        #[device(__mirror)]
        impl<I: $trait> $trait for Fuse<I> {
            $($rest)*

            fn $next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
                if !self.done {
                    while let Some(item) = self.inner.$next_in_walk(walk) {
                        return Some(item);
                    }
                }
                self.ended()
            }

            fn $nth(&mut self, n: usize) -> Option<I::Item> {
                if !self.done && let Some(item) = self.inner.$nth(n) { Some(item) } else { self.ended() }
            }

            fn $find<G: FnMut(&I::Item) -> bool>(&mut self, g: G) -> Option<I::Item> {
                if !self.done && let Some(item) = self.inner.$find(g) { Some(item) } else { self.ended() }
            }

            fn $fold<A, G: FnMut(A, I::Item) -> A>(self, init: A, g: G) -> A {
                if self.done { init } else { self.inner.$fold(init, g) }
            }
        }
    };
}

fuse!(Iterator: next_in_walk nth find fold {
    const MARKERS: Markers =
        Markers { has_at_most_one: false, can_advance: false, can_truncate: false, ..I::MARKERS };

    fn item_of_indexed(&mut self, index: usize) -> I::Item {
        self.inner.item_of_indexed(index)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if self.done { (0, Some(0)) } else { self.inner.size_hint() }
    }

    fn count(self) -> usize {
        if self.done { 0 } else { self.inner.count() }
    }

    fn last(self) -> Option<I::Item> {
        if self.done { None } else { self.inner.last() }
    }
});
fuse!(DoubleEndedIterator: next_back_in_walk nth_back rfind rfold {});

#[device(__mirror)]
impl<I: ExactSizeIterator> ExactSizeIterator for Fuse<I> {
    fn len(&self) -> usize {
        if self.done { 0 } else { self.inner.len() }
    }
}
