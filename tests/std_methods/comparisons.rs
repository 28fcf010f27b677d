//! Comparisons, of a type whose methods all disagree: any other method or operand shows.

#![allow(clippy::non_canonical_partial_ord_impl)]

use std::cmp::{self, Ordering};

use gpu_runtime::prelude::*;

use crate::log::{Digest, Log, mix};

#[device]
#[derive(Clone, Copy)]
pub struct Fickle(pub u64);

#[device]
impl Digest for Fickle {
    fn digest(&self) -> u64 {
        self.0
    }
}

#[device]
impl Fickle {
    fn roll(&self, method: u64, other: &Self) -> u64 {
        mix(mix(method, self.0), other.0) % 6
    }

    /// Ties are common, so that later parts get their turn.
    fn order(&self, method: u64, other: &Self) -> Option<Ordering> {
        match self.roll(method, other) {
            0 => None,
            1 => Some(Ordering::Less),
            2 => Some(Ordering::Greater),
            _ => Some(Ordering::Equal),
        }
    }
}

#[device]
impl PartialEq for Fickle {
    fn eq(&self, other: &Self) -> bool {
        self.roll(1, other) < 4
    }

    fn ne(&self, other: &Self) -> bool {
        self.roll(2, other) < 2
    }
}

impl Eq for Fickle {}

#[device]
impl PartialOrd for Fickle {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.order(3, other)
    }

    fn lt(&self, other: &Self) -> bool {
        self.roll(4, other) < 3
    }

    fn le(&self, other: &Self) -> bool {
        self.roll(5, other) < 5
    }

    fn gt(&self, other: &Self) -> bool {
        self.roll(6, other) < 3
    }

    fn ge(&self, other: &Self) -> bool {
        self.roll(7, other) < 3
    }
}

#[device]
impl Ord for Fickle {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order(8, other).unwrap_or(Ordering::Less)
    }

    fn max(self, other: Self) -> Self {
        Fickle(mix(self.0, !other.0))
    }
}

#[device]
fn fickle(case: usize) -> [Fickle; 8] {
    std::array::from_fn(|at| Fickle(mix(case as u64 * 8, at as u64)))
}

/// Of the six operators, and of `partial_cmp`.
type Verdicts = ([bool; 6], Option<Ordering>);

#[device]
fn partially<T: PartialOrd + ?Sized>(a: &T, b: &T) -> Verdicts {
    ([*a == *b, *a != *b, *a < *b, *a <= *b, *a > *b, *a >= *b], (*a).partial_cmp(b))
}

#[device]
fn totally<T: Ord + Copy>(a: T, b: T) -> (Verdicts, Ordering, [Option<T>; 3]) {
    let clamped = if a <= b { Some(b.clamp(a, b)) } else { None };
    (partially(&a, &b), a.cmp(&b), [Some(a.min(b)), Some(a.max(b)), clamped])
}

table! {
    compound_types_call_the_methods_of_their_parts, in blocks of 1,
    for case in 0..200, let [mut a, mut b, c, d, e, f, g, h] = fickle(case);
    totally(a, b);
    totally(&a, &b);
    (partially(&&mut a, &&mut b), (&mut a).cmp(&&mut b), [&a == &mut b, &mut a != &b]);
    (totally((), ()), partially(&(a,), &(b,)), (a,).cmp(&(b,)));
    totally((a, b), (c, d));
    totally(((a, &b), [c], d), ((e, &f), [g], h));
    (partially(&(a, b, c, d), &(e, f, g, h)), (a, b, c, d).cmp(&(e, f, g, h)));
    totally((case % 4 > 0).then_some(a), (case % 5 > 0).then_some(b));
    totally((case % 2 > 0).then_some(a).ok_or(b), (case % 3 > 0).then_some(c).ok_or(d));
    totally([a, b, c], [d, e, f]);
    totally(&[a, b, c][case % 4..], &[d, e, f][case % 3..]);
    [[a, b] == [c, d][..], [a, b][..] != [c, d], [a, b] != [c, d][case % 2..]];
    totally(a.cmp(&b), c.cmp(&d));
    totally(case % 2 == 0, case % 3 == 0);
}

table! {
    functions_and_ranges_compare_as_std_does,
    for case in 0..200, let [a, b, c, ..] = fickle(case);
    (cmp::min(a, b), cmp::max(a, b), a.clamp(b, c));
    (Ord::max(a, b), <Fickle as Ord>::cmp(&a, &b), (PartialEq::ne(&a, &b), Iterator::max([a, b].iter()).copied()));
    [a.eq(&b), a.ne(&b), a.lt(&b), a.le(&b), a.gt(&b), a.ge(&b)];
    [(a..b).contains(&c), (a..=b).contains(&c), (a..b).is_empty(), (a..=b).is_empty()];
}

table! {
    sequences_compare_their_items_as_std_does,
    for case in 0..200, let (mut all, len, key, mut log) = (fickle(case), case % 9, Fickle(case as u64), Log(0));
    (all[..len].iter().min(), all[..len].iter().max(), all.into_iter().max());
    (all[..len].iter().min_by_key(|item| **item), all[..len].iter().max_by_key(|item| **item));
    (all[..len].iter().min_by(|a, b| log.note(a).cmp(b)), log.0);
    (all[..len].iter().max_by(|a, b| log.note(a).cmp(b)), log.0);
    [all[..len].contains(&key), all[..len].is_sorted()];
    [all[..len].starts_with(&[key, all[0]]), all[..len].ends_with(&[key, all[0]])];
    (all[..len].binary_search(&key), all[..len].binary_search_by_key(&key, |item| *log.note(item)), log.0);
    (all[..len].binary_search_by(|item| log.note(item).cmp(&key)), log.0);
    (all[..len].partition_point(|item| *log.note(item) < key), log.0);
    (all[..len].sort(), all[len..].sort_unstable(), all);
    (all[..len].sort_by(|a, b| log.note(a).cmp(b)), all[len..].sort_unstable_by(|a, b| log.note(a).cmp(b)), (all, log.0));
    (all[..len].sort_by_key(|a| *log.note(a)), all[len..].sort_unstable_by_key(|a| *log.note(a)), (all, log.0));
    all.into_iter().peekable().next_if_eq(&key);
}

/// Panics when a 2 is its left operand.
#[device]
#[derive(Clone, Copy, PartialEq)]
struct Touchy(u8);

#[device]
impl PartialOrd for Touchy {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        assert!(self.0 != 2);
        self.0.partial_cmp(&other.0)
    }
}

table! {
    is_sorted_reads_as_far_as_std_does,
    for case in 0..6 * 6 * 6, let [len, disorder, trap] = [1, 6, 36].map(|unit| [0, 5, 31, 32, 33, 64][case / unit % 6]);
    {
        let mut all = [Touchy(0); 67];
        (all[disorder], all[trap]) = (Touchy(1), Touchy(2));
        all[..len + 2].is_sorted()
    };
}

table! {
    an_ordering_is_tested_and_chained,
    for case in 0..9, let (a, b, mut log) = ((case % 3).cmp(&1), (case / 3).cmp(&1), Log(0));
    [a.is_eq(), a.is_ne(), a.is_lt(), a.is_le(), a.is_gt(), a.is_ge()];
    ([a.reverse(), a.then(b), a.then_with(|| log.note(b))], log.0);
}
