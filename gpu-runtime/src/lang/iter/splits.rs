//! Iterators over the parts of a slice that a closure tells apart.

use super::markers::Markers;
use super::models::{adaptors, iterators};
use crate::device;
use crate::lang::option::Borrowed;
use crate::lang::primitives::{part, reinterpret};

adaptors! {
    // It gives at most `left` more parts. If it `is_inclusive`, each ends with its separator.
    Split<R, F> { rest: R, f: F, left: usize, is_inclusive: bool, is_reversed: bool }
    ChunkBy<R, F> { rest: R, f: F }
}

#[device(__model)]
fn whole<'a, T: 'a, R: Borrowed<Target = [T]>>(reference: R) -> &'a [T] {
    reinterpret(reference)
}

#[device(__model)]
fn between<T, R: Borrowed<Target = [T]>>(slice: &[T], start: usize, end: usize) -> R {
    reinterpret(part::<T, T>(slice, start, end - start))
}

#[device(__model)]
impl<T, R: Borrowed<Target = [T]>, F: FnMut(&T) -> bool> Split<R, F> {
    pub(crate) fn of(slice: &[T], f: F, left: usize, is_reversed: bool) -> Self {
        Split { rest: reinterpret(slice), f, left, is_inclusive: false, is_reversed }
    }

    pub(crate) fn inclusive(slice: &[T], f: F) -> Self {
        let left = if slice.is_empty() { 0 } else { usize::MAX };
        Split { rest: reinterpret(slice), f, left, is_inclusive: true, is_reversed: false }
    }

    fn cut(&mut self, from_end: bool) -> Option<R> {
        self.left = self.left.checked_sub(1)?;
        let (rest, kept) = (whole(self.rest), self.is_inclusive as usize);
        let found = match from_end {
            _ if self.left == 0 => None,
            true => rest[..rest.len() - kept].iter().rposition(&mut self.f),
            false => rest.iter().position(&mut self.f),
        };
        let Some(at) = found else {
            self.left = 0;
            return Some(self.rest);
        };
        let (front, back) = (between(rest, 0, at + kept), between(rest, at + 1, rest.len()));
        self.rest = if from_end { front } else { back };
        if self.is_inclusive && whole(self.rest).is_empty() {
            self.left = 0;
        }
        Some(if from_end { back } else { front })
    }
}

const SEARCHING: Markers = Markers { is_finite: true, ..Markers::UNKNOWN };

iterators! {
    [T, R: Borrowed<Target = [T]>, F: FnMut(&T) -> bool] Split<R, F>: R {
        const MARKERS: Markers = SEARCHING;

        fn next(&mut self) -> Option<R> {
            self.cut(self.is_reversed)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let most = whole(self.rest).len() + !self.is_inclusive as usize;
            (self.left.min(1), Some(self.left.min(most)))
        }
    } back [] {
        fn next_back(&mut self) -> Option<R> {
            self.cut(!self.is_reversed)
        }
    } fused []

    [T, R: Borrowed<Target = [T]>, F: FnMut(&T, &T) -> bool] ChunkBy<R, F>: R {
        const MARKERS: Markers = SEARCHING;

        fn next(&mut self) -> Option<R> {
            let rest = whole(self.rest);
            rest.first()?;
            let len = (1..rest.len()).find(|&at| !(self.f)(&rest[at - 1], &rest[at])).unwrap_or(rest.len());
            self.rest = between(rest, len, rest.len());
            Some(between(rest, 0, len))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let len = whole(self.rest).len();
            (len.min(1), Some(len))
        }
    } back [] {
        fn next_back(&mut self) -> Option<R> {
            let rest = whole(self.rest);
            rest.first()?;
            let start = (1..rest.len()).rfind(|&at| !(self.f)(&rest[at - 1], &rest[at])).unwrap_or(0);
            self.rest = between(rest, 0, start);
            Some(between(rest, start, rest.len()))
        }
    } fused []
}
