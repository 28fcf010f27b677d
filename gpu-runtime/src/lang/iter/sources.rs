//! The device versions of the free functions of `std::iter`.

use std::iter;

use super::IntoIterator;

use super::joined::{Zip, zipped};
use super::markers::Markers;
use super::models::{adaptors, iterators};
use super::sequences::Owned;
use crate::device;
use crate::frontend::form::Models;
use crate::lang::derived::is_copied;

adaptors! {
    Successors<T, F> { next: Option<T>, f: F }
    FromFn<F> { f: F }
        Repeat<T> { item: T }
    RepeatN<T> { item: T, count: usize }
    RepeatWith<F> { f: F }
}

impl<A, B, HostA, HostB> Models<iter::Zip<HostA, HostB>> for Zip<A, B> {}
impl<T, F> Models<iter::Successors<T, F>> for Successors<T, F> {}
impl<F> Models<iter::FromFn<F>> for FromFn<F> {}
impl<T> Models<iter::Once<T>> for Owned<T, 1> {}
impl<T> Models<iter::Empty<T>> for Owned<T, 1> {}
impl<T> Models<iter::Repeat<T>> for Repeat<T> {}
impl<T> Models<iter::RepeatN<T>> for RepeatN<T> {}
impl<F> Models<iter::RepeatWith<F>> for RepeatWith<F> {}

iterators! {
    [T, F: FnMut(&T) -> Option<T>] Successors<T, F>: T {
        fn next(&mut self) -> Option<T> {
            let item = self.next?;
            self.next = (self.f)(&item);
            Some(item)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            if self.next.is_some() { (1, None) } else { (0, Some(0)) }
        }
    }
    fused []

    [T, F: FnMut() -> Option<T>] FromFn<F>: T {
        fn next(&mut self) -> Option<T> {
            (self.f)()
        }
    }

    [T: Clone] Repeat<T>: T {
        const MARKERS: Markers = Markers::TRUSTED_LEN;

        fn nth(&mut self, _: usize) -> Option<T> {
            Some(self.item.clone())
        }

        fn next(&mut self) -> Option<T> {
            Some(self.item.clone())
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (usize::MAX, None)
        }
    } back [] {
        fn next_back(&mut self) -> Option<T> {
            self.next()
        }
    } fused []

    [T: Clone] RepeatN<T>: T {
        const MARKERS: Markers = Markers::TRUSTED_LEN;

        fn next(&mut self) -> Option<T> {
            self.count = self.count.checked_sub(1)?;
            // The last is the item itself.
            Some(if !is_copied::<T>() && self.count == 0 { self.item } else { self.item.clone() })
        }

        fn nth(&mut self, n: usize) -> Option<T> {
            self.count = self.count.saturating_sub(n);
            self.next()
        }

        fn last(self) -> Option<T> {
            (self.count > 0).then_some(self.item)
        }

        fn count(self) -> usize {
            self.count
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.count, Some(self.count))
        }
    } back [] {
        fn next_back(&mut self) -> Option<T> {
            self.next()
        }

        fn nth_back(&mut self, n: usize) -> Option<T> {
            self.nth(n)
        }
    } len [] fused []

    [T, F: FnMut() -> T] RepeatWith<F>: T {
        const MARKERS: Markers = Markers::TRUSTED_LEN.with_effects();

        fn next(&mut self) -> Option<T> {
            Some((self.f)())
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (usize::MAX, None)
        }
    }
    fused []
}

#[device(__stands_for = iter::zip)]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::Iter, B::Iter> {
    zipped(a.into_iter(), b.into_iter())
}

#[device(__stands_for = iter::successors)]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, f: F) -> Successors<T, F> {
    Successors { next: first, f }
}

#[device(__stands_for = iter::from_fn)]
pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> {
    FromFn { f }
}

#[device(__stands_for = iter::once)]
pub fn once<T>(item: T) -> Owned<T, 1> {
    [item].into_iter()
}

#[device(__stands_for = iter::empty)]
pub fn empty<T>() -> Owned<T, 1> {
    None.into_iter()
}

#[device(__stands_for = iter::repeat)]
pub fn repeat<T: Clone>(item: T) -> Repeat<T> {
    Repeat { item }
}

#[device(__stands_for = iter::repeat_n)]
pub fn repeat_n<T: Clone>(item: T, count: usize) -> RepeatN<T> {
    RepeatN { item, count }
}

#[device(__stands_for = iter::repeat_with)]
pub fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F> {
    RepeatWith { f }
}
