//! The model of `flatten` and `flat_map`.

use std::iter::FusedIterator;

use super::IntoIterator;
use super::markers::Markers;
use super::models::{adaptors, host_traits, sum_of_hints};
use super::stateful::Fuse;
use super::walks::Walk;
use crate::device;

adaptors! {
    Flatten<I, J> { inner: Fuse<I>, front: Open<J>, back: Open<J> }
    Open<J> { items: J, is_open: bool }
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
pub(super) fn flattened<U: IntoIterator, I: Iterator<Item = U>>(inner: I) -> Flatten<I, U::Iter> {
    let items = blank(|| {
        for first in inner {
            return first.into_iter();
        }
        unreachable!()
    });
    let closed = Open { items, is_open: false };
    Flatten { inner: Fuse { inner, done: false }, front: closed, back: closed }
}

#[device(__model)]
impl<J: Iterator> Open<J> {
    fn hint(&self) -> (usize, Option<usize>) {
        if self.is_open { self.items.size_hint() } else { (0, Some(0)) }
    }
}

host_traits! {
    [J: Iterator, U: IntoIterator<Iter = J>, I: Iterator<Item = U>] Flatten<I, J>: J::Item,
    back [I: DoubleEndedIterator, J: DoubleEndedIterator],
    fused [I: FusedIterator]
}

/// The methods for the end `near`, which at last come to what the other end has opened.
///
/// They take an inner iterator with `while let`. An `if let` would need the type of a `None`, which
/// lacks the closures.
macro_rules! flatten {
    (
        $trait:ident: $next:ident $next_in_walk:ident $nth:ident $pass:ident $fold:ident $fold_parts:ident,
        $near:ident $far:ident { $($rest:tt)* }
    ) => {
        #[device(__model)]
        impl<J: $trait, U: IntoIterator<Iter = J>, I: $trait<Item = U>> Flatten<I, J> {
            /// Folds the inner iterators.
            fn $fold_parts<A>(self, init: A, mut g: impl FnMut(A, J) -> A) -> A {
                let folded = if self.$near.is_open { g(init, self.$near.items) } else { init };
                let folded = self.inner.$fold(folded, |folded, items| g(folded, items.into_iter()));
                if self.$far.is_open { g(folded, self.$far.items) } else { folded }
            }
        }

        #[device(__mirror)]
        impl<J: $trait, U: IntoIterator<Iter = J>, I: $trait<Item = U>> $trait for Flatten<I, J> {
            $($rest)*

            fn $next_in_walk(&mut self, walk: Walk) -> Option<J::Item> {
                'opened: loop {
                    if self.$near.is_open && let Some(item) = self.$near.items.$next_in_walk(walk) {
                        return Some(item);
                    }
                    self.$near.is_open = false;
                    while let Some(items) = self.inner.$next_in_walk(walk) {
                        self.$near = Open { items: items.into_iter(), is_open: true };
                        continue 'opened;
                    }
                    if self.$far.is_open && let Some(item) = self.$far.items.$next_in_walk(walk) {
                        return Some(item);
                    }
                    self.$far.is_open = false;
                    return None;
                }
            }

            fn $nth(&mut self, n: usize) -> Option<J::Item> {
                if self.$pass(n) == 0 { self.$next() } else { None }
            }

            fn $pass(&mut self, mut n: usize) -> usize {
                'opened: loop {
                    if self.$near.is_open {
                        n = self.$near.items.$pass(n);
                        if n == 0 {
                            return 0;
                        }
                    }
                    self.$near.is_open = false;
                    while let Some(items) = self.inner.$next_in_walk(Walk::Search) {
                        self.$near = Open { items: items.into_iter(), is_open: true };
                        continue 'opened;
                    }
                    if self.$far.is_open {
                        n = self.$far.items.$pass(n);
                        self.$far.is_open = n == 0;
                    }
                    return n;
                }
            }

            fn $fold<A, G: FnMut(A, J::Item) -> A>(self, init: A, mut g: G) -> A {
                self.$fold_parts(init, |folded, items| items.$fold(folded, &mut g))
            }
        }
    };
}

flatten!(Iterator: next next_in_walk nth pass_without_nth fold fold_parts, front back {
    const MARKERS: Markers = Markers {
        has_trusted_len: I::MARKERS.has_trusted_len && U::LEN_IF_ARRAY.is_some(),
        is_finite: I::MARKERS.is_finite && J::MARKERS.is_finite,
        ..Markers::UNKNOWN
    };

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.inner.size_hint();
        let unopened = match U::LEN_IF_ARRAY {
            Some(len) => (least.saturating_mul(len), most.and_then(|most| most.checked_mul(len))),
            None => (0, most.filter(|most| J::MARKERS.has_at_most_one || *most == 0)),
        };
        sum_of_hints(unopened, sum_of_hints(self.front.hint(), self.back.hint()))
    }

    fn count(self) -> usize {
        self.fold_parts(0, |count, items| count + items.count())
    }

    fn last(self) -> Option<J::Item> {
        self.fold_parts(None, |last, items| items.last().or(last))
    }
});
flatten!(DoubleEndedIterator: next_back next_back_in_walk nth_back pass_back_without_nth rfold rfold_parts, back front {});
