//! The models of the adaptors that keep items or a state of their own.

use super::IntoIterator;
use super::adaptors::{adaptors, iterators, sum_of_hints};
use crate::device;

adaptors! {
    Flatten<I, J> { inner: I, front: Open<J>, back: Open<J> }
    Open<J> { items: J, is_open: bool }
    Peekable<I, T> { inner: I, peeked: Option<Option<T>> }
    Scan<I, S, F> { inner: I, state: S, f: F }
    MapWhile<I, F> { inner: I, f: F }
    Inspect<I, F> { inner: I, f: F }
    Fuse<I> { inner: I, done: bool }
    Cycle<I> { whole: I, rest: I }
}

/// All zeros, of the type that `make` would give. It is not called.
///
/// An inner iterator may hold closures, whose types only a value shows. So `None` cannot stand in
/// until the first one is made.
#[device(__model)]
fn blank<T, F: FnOnce() -> T>(make: F) -> T {
    intrinsic!(Blank)
}

#[device(__model)]
pub(super) fn flattened<U: IntoIterator, I: Iterator<Item = U>>(
    mut inner: I,
) -> Flatten<I, U::Iter> {
    let items = blank(|| {
        for first in &mut inner {
            return first.into_iter();
        }
        unreachable!()
    });
    let closed = Open { items, is_open: false };
    Flatten { inner, front: closed, back: closed }
}

#[device(__model)]
impl<J: Iterator> Open<J> {
    fn hint(&self) -> (usize, Option<usize>) {
        if self.is_open { self.items.size_hint() } else { (0, Some(0)) }
    }
}

/// Takes the next item at the end `near`, and at last from what the other end has opened.
macro_rules! flatten {
    ($trait:ident $next:ident $near:ident $far:ident { $($rest:tt)* }) => {
        #[device(__model)]
        impl<J: $trait, U: IntoIterator<Iter = J>, I: $trait<Item = U>> $trait for Flatten<I, J> {
            $($rest)*

            fn $next(&mut self) -> Option<J::Item> {
                'opened: loop {
                    if self.$near.is_open {
                        if let Some(item) = self.$near.items.$next() {
                            return Some(item);
                        }
                        self.$near.is_open = false;
                    }
                    // An `if let` would need the type of a `None`, which lacks the closures.
                    while let Some(items) = self.inner.$next() {
                        self.$near = Open { items: items.into_iter(), is_open: true };
                        continue 'opened;
                    }
                    return if self.$far.is_open { self.$far.items.$next() } else { None };
                }
            }
        }
    };
}

flatten!(Iterator next front back {
    type Item = J::Item;

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = sum_of_hints(self.front.hint(), self.back.hint());
        (least, most.filter(|_| self.inner.size_hint().1 == Some(0)))
    }
});
flatten!(DoubleEndedIterator next_back back front {});

#[device(__model)]
impl<T, I: Iterator<Item = T>> Peekable<I, T> {
    pub fn peek(&mut self) -> Option<&T> {
        Some(&*self.peek_mut()?)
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
        fn next(&mut self) -> Option<T> {
            self.peeked.take().unwrap_or_else(|| self.inner.next())
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            match self.peeked {
                Some(None) => (0, Some(0)),
                Some(Some(_)) => sum_of_hints((1, Some(1)), self.inner.size_hint()),
                None => self.inner.size_hint(),
            }
        }
    }
    len [I: ExactSizeIterator] {}

    [B, S, I: Iterator, F: FnMut(&mut S, I::Item) -> Option<B>] Scan<I, S, F>: B {
        fn next(&mut self) -> Option<B> {
            let item = self.inner.next()?;
            (self.f)(&mut self.state, item)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }

    [B, I: Iterator, F: FnMut(I::Item) -> Option<B>] MapWhile<I, F>: B {
        fn next(&mut self) -> Option<B> {
            let item = self.inner.next()?;
            (self.f)(item)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, self.inner.size_hint().1)
        }
    }

    [I: Iterator, F: FnMut(&I::Item)] Inspect<I, F>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.inner.next().inspect(&mut self.f)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }
    }
    back [I: DoubleEndedIterator] {
        fn next_back(&mut self) -> Option<I::Item> {
            self.inner.next_back().inspect(&mut self.f)
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }

    [I: Iterator] Cycle<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            self.rest.next().or_else(|| {
                self.rest = self.whole;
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

    [I: Iterator] Fuse<I>: I::Item {
        fn next(&mut self) -> Option<I::Item> {
            let item = if self.done { None } else { self.inner.next() };
            self.done = item.is_none();
            item
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            if self.done { (0, Some(0)) } else { self.inner.size_hint() }
        }
    }
}
