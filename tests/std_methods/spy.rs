//! An iterator that tells which of its methods ran, and random ways to use any iterator.

use std::iter::FusedIterator;
use std::ops::Range;

use gpu_runtime::prelude::*;

use crate::log::{Digest, Log, mix};

/// Overrides the provided methods, and notes each call. It gives `None` in place of `gap`, and then
/// goes on, whether or not it claims to be fused.
#[device]
pub struct Spy<'a, const IS_FUSED: bool> {
    items: Range<usize>,
    gap: usize,
    log: &'a mut Log,
}

#[device]
pub fn spy(len: usize, log: &mut Log) -> Spy<'_, false> {
    Spy { items: 0..len, gap: usize::MAX, log }
}

#[device]
pub fn gappy<const IS_FUSED: bool>(len: usize, gap: usize, log: &mut Log) -> Spy<'_, IS_FUSED> {
    Spy { items: 0..len, gap, log }
}

#[device]
impl<const IS_FUSED: bool> Spy<'_, IS_FUSED> {
    fn called(&mut self, method: usize, argument: usize) -> &mut Range<usize> {
        self.log.note((method, argument));
        &mut self.items
    }
}

#[device]
impl<const IS_FUSED: bool> Iterator for Spy<'_, IS_FUSED> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.called(0, 0).next().filter(|item| *item != self.gap)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }

    fn nth(&mut self, n: usize) -> Option<usize> {
        self.called(1, n).nth(n).filter(|item| *item != self.gap)
    }

    fn fold<B, F: FnMut(B, usize) -> B>(mut self, init: B, f: F) -> B {
        self.called(2, 0).fold(init, f)
    }

    fn for_each<F: FnMut(usize)>(mut self, f: F) {
        self.called(3, 0).for_each(f);
    }

    fn count(mut self) -> usize {
        self.called(4, 0).len()
    }

    fn last(mut self) -> Option<usize> {
        self.called(5, 0).next_back()
    }

    fn find<F: FnMut(&usize) -> bool>(&mut self, f: F) -> Option<usize> {
        self.called(6, 0).find(f)
    }

    fn find_map<B, F: FnMut(usize) -> Option<B>>(&mut self, f: F) -> Option<B> {
        self.called(7, 0).find_map(f)
    }

    fn position<F: FnMut(usize) -> bool>(&mut self, f: F) -> Option<usize> {
        self.called(8, 0).position(f)
    }

    fn any<F: FnMut(usize) -> bool>(&mut self, f: F) -> bool {
        self.called(9, 0).any(f)
    }

    fn reduce<F: FnMut(usize, usize) -> usize>(mut self, f: F) -> Option<usize> {
        self.called(10, 0).reduce(f)
    }
}

#[device]
impl<const IS_FUSED: bool> DoubleEndedIterator for Spy<'_, IS_FUSED> {
    fn next_back(&mut self) -> Option<usize> {
        self.called(11, 0).next_back().filter(|item| *item != self.gap)
    }

    fn nth_back(&mut self, n: usize) -> Option<usize> {
        self.called(12, n).nth_back(n)
    }

    fn rfold<B, F: FnMut(B, usize) -> B>(mut self, init: B, f: F) -> B {
        self.called(13, 0).rfold(init, f)
    }

    fn rfind<F: FnMut(&usize) -> bool>(&mut self, f: F) -> Option<usize> {
        self.called(14, 0).rfind(f)
    }
}

#[device]
impl<const IS_FUSED: bool> ExactSizeIterator for Spy<'_, IS_FUSED> {}

impl FusedIterator for Spy<'_, true> {}

/// A number below `bound`, which differs with the case and with what it is for.
#[device]
pub fn roll(case: usize, purpose: usize, bound: usize) -> usize {
    (mix(mix(0, case as u64), purpose as u64) >> 32) as usize % bound
}

#[device]
fn found<T: Digest>(item: Option<T>) -> u64 {
    item.map(|item| item.digest()).digest()
}

#[device]
fn step<T: Digest, I: Iterator<Item = T>>(items: &mut I, how: usize, n: usize) -> u64 {
    let outcome = match how {
        0 => found(items.next()),
        1 => found(items.nth(n)),
        2 => found(items.find(|item| item.digest() as usize % 4 == n)),
        _ => 0,
    };
    mix(outcome, items.size_hint().digest())
}

#[device]
fn finish<T: Digest, I: Iterator<Item = T>>(items: I, how: usize, mut digest: u64) -> u64 {
    match how {
        0 => items.fold(digest, |digest, item| mix(digest, item.digest())),
        1 => mix(digest, items.count() as u64),
        2 => mix(digest, found(items.last())),
        _ => {
            for item in items {
                digest = mix(digest, item.digest());
            }
            digest
        }
    }
}

/// Takes a few steps and then all that is left, each in a way that depends on the case.
#[device]
pub fn forwards<T: Digest, I: Iterator<Item = T>>(mut items: I, case: usize) -> u64 {
    let mut digest = 0;
    for turn in 0..roll(case, 10, 4) {
        digest = mix(digest, step(&mut items, roll(case, 20 + turn, 4), roll(case, 30 + turn, 4)));
    }
    finish(items, roll(case, 11, 4), digest)
}

/// The same from either end.
#[device]
pub fn both_ways<T: Digest, I: DoubleEndedIterator<Item = T>>(mut items: I, case: usize) -> u64 {
    let mut digest = 0;
    for turn in 0..roll(case, 10, 4) {
        let (how, n) = (roll(case, 20 + turn, 7), roll(case, 30 + turn, 4));
        let outcome = match how {
            4 => found(items.next_back()),
            5 => found(items.nth_back(n)),
            6 => found(items.rfind(|item| item.digest() as usize % 4 == n)),
            _ => 0,
        };
        digest = mix(digest ^ outcome, step(&mut items, how, n));
    }
    match roll(case, 11, 6) {
        4 | 5 => items.rfold(digest, |digest, item| mix(digest, item.digest())),
        how => finish(items, how, digest),
    }
}
