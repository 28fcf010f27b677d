//! The loops behind the provided methods. A user can override those methods, but not these.

use std::cmp::Ordering;

use crate::device;

/// Why an item is asked for. `std` has two ways down a chain of adaptors, which call different
/// methods of a user's iterator: `next`, and the `try_fold` behind `find`, `any` and their like.
#[device(__model)]
#[derive(Clone, Copy, Debug)]
pub enum Walk {
    Next,
    Search,
}

#[device(__model)]
pub(super) fn search<I: Iterator>(
    items: &mut I,
    mut is_found: impl FnMut(&I::Item) -> bool,
) -> Option<I::Item> {
    loop {
        let item = items.next_in_walk(Walk::Search)?;
        if is_found(&item) {
            return Some(item);
        }
    }
}

#[device(__model)]
pub(super) fn search_map<B, I: Iterator>(
    items: &mut I,
    mut f: impl FnMut(I::Item) -> Option<B>,
) -> Option<B> {
    loop {
        if let Some(found) = f(items.next_in_walk(Walk::Search)?) {
            return Some(found);
        }
    }
}

/// The number of items before the first that `is_found`.
#[device(__model)]
pub(super) fn search_position<I: Iterator>(
    items: &mut I,
    mut is_found: impl FnMut(I::Item) -> bool,
) -> Option<usize> {
    let mut at = 0_usize;
    while !is_found(items.next_in_walk(Walk::Search)?) {
        at = at.wrapping_add(1);
    }
    Some(at)
}

#[device(__model)]
pub(super) fn step_to<I: Iterator>(items: &mut I, n: usize) -> Option<I::Item> {
    if I::MARKERS.is_plain {
        let mut passed = 0_usize;
        loop {
            let item = items.next()?;
            if passed >= n {
                return Some(item);
            }
            passed += 1;
        }
    }
    for _ in 0..n {
        items.next_in_walk(Walk::Search)?;
    }
    items.next()
}

#[device(__model)]
pub(super) fn fold_each<B, I: Iterator>(
    mut items: I,
    init: B,
    mut f: impl FnMut(B, I::Item) -> B,
) -> B {
    let mut folded = init;
    while let Some(item) = items.next_in_walk(Walk::Search) {
        folded = f(folded, item);
    }
    folded
}

/// The order of the first pair of items that is no tie, or else that of the lengths.
#[device(__model)]
pub(super) fn lexical_order<A: Iterator, B: Iterator>(
    mut a: A,
    mut b: B,
    mut compare: impl FnMut(A::Item, B::Item) -> Option<Ordering>,
) -> Option<Ordering> {
    while let Some(left) = a.next_in_walk(Walk::Search) {
        let Some(right) = b.next() else { return Some(Ordering::Greater) };
        match compare(left, right) {
            Some(Ordering::Equal) => {}
            decided => return decided,
        }
    }
    Some(if b.next().is_some() { Ordering::Less } else { Ordering::Equal })
}

/// Where the indices `front..back` start once `n` are dropped. Written as for a range, so that a
/// loop that steps through them has a plain counter.
#[device(__model)]
pub(super) fn front_after(front: usize, back: usize, n: usize) -> usize {
    if front < back && n < back.wrapping_sub(front) { front.wrapping_add(n) } else { back }
}
