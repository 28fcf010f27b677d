//! Iterators, their adaptors and their consumers.

use std::iter::zip;

use gpu_runtime::prelude::*;

#[device]
fn numbers(t: usize) -> [usize; 7] {
    std::array::from_fn(|i| (t * 5 + i * i * 7) % 13)
}

/// Depends on the order of the items.
#[device]
fn digest(items: impl Iterator<Item = usize>) -> usize {
    items.fold(1, |hash, item| (hash * 31 + item) % 1_000_003)
}

#[device]
fn total<I: IntoIterator<Item = usize>>(items: I) -> usize {
    let mut sum = 0;
    for item in items {
        sum += item;
    }
    sum
}

#[device]
struct Bits(usize);

#[device]
impl Iterator for Bits {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

same_as_rust! {
    fn arrays_and_slices_are_iterated(t) -> ([usize; 7], usize) {
        let (mut values, mut sum) = (numbers(t), 0);
        for value in &mut values[..t % 8] {
            *value += 1;
        }
        for (i, value) in values.iter_mut().enumerate() {
            *value *= i;
        }
        for (dx, dy) in [(1, 2), (3, t)] {
            sum += dx * dy;
        }
        for &value in &values {
            sum += value;
        }
        (values, sum + total(values) + total(t.checked_sub(9)) + total(0..t))
    }

    fn adaptors_keep_their_order(t) -> [usize; 10] {
        let (values, n) = (numbers(t), t % 9);
        [
            digest(values.iter().map(|v| v * 2)),
            digest(values.into_iter().filter(|v| v % 2 == 0)),
            digest(values.iter().filter_map(|v| v.checked_sub(n))),
            digest(values.iter().zip(n..).map(|(a, b)| a * b)),
            digest(values.iter().copied().skip(n).chain(0..n)),
            digest(values.iter().cloned().take(n)),
            digest(values.into_iter().take_while(|&v| v != n)),
            digest(values.into_iter().skip_while(|&v| v != n)),
            digest(values.into_iter().step_by(n + 1)),
            digest(Bits(t).map(|bit| bit + 1)),
        ]
    }

    fn adaptors_reverse(t) -> [usize; 8] {
        let (values, n) = (numbers(t), t % 9);
        [
            digest(values.iter().rev().map(|v| v + 1)),
            digest(values.iter().enumerate().rev().map(|(i, v)| i * v)),
            digest(values.iter().zip(0..n).rev().map(|(a, b)| a + b)),
            digest(values.into_iter().skip(n).rev()),
            digest(values.into_iter().take(n).rev()),
            digest(values.into_iter().step_by(n + 1).rev()),
            digest(values.into_iter().filter(|v| v % 3 != 0).chain(2..=n).rev()),
            digest((n..=t).rev().skip(1).step_by(3)),
        ]
    }

    fn consumers_agree(t) -> ([Option<usize>; 8], [usize; 3], [bool; 2]) {
        let all = numbers(t);
        let values = &all[..t % 8];
        let found = [
            values.iter().min().copied(),
            values.iter().copied().max(),
            values.iter().position(|&v| v > 8),
            values.iter().find(|v| **v % 4 == 1).copied(),
            values.iter().enumerate().min_by_key(|(_, v)| **v / 4).map(|(i, _)| i),
            values.iter().enumerate().max_by_key(|(_, v)| **v / 4).map(|(i, _)| i),
            values.iter().copied().reduce(|a, b| a * 2 + b),
            values.iter().copied().last().and(values.iter().nth(3).copied()),
        ];
        let counts = [values.iter().sum(), values.iter().map(|v| v + 1).product(), Bits(t).count()];
        (found, counts, [values.iter().any(|&v| v == 3), values.iter().all(|&v| v < 12)])
    }

    fn float_sums_keep_their_order_and_their_zero(t) -> (f32, f64, Option<f32>) {
        let values = numbers(t).map(|v| 1.0 / (v as f32 - 6.5));
        let largest = values.iter().copied().max_by(|a, b| a.total_cmp(b));
        (values[..t % 8].iter().sum(), (0..t).map(|i| 0.1 * i as f64).sum(), largest)
    }

    fn chunks_and_windows_cover_the_slice(t) -> ([usize; 7], [usize; 3]) {
        let (mut values, size) = (numbers(t), t % 8 + 1);
        for chunk in values.chunks_mut(size) {
            chunk.reverse();
        }
        let sum = |part: &[usize]| part.iter().sum::<usize>();
        let digests = [
            digest(values.chunks(size).rev().map(sum)),
            digest(values.chunks_exact(size).map(sum)),
            digest(values.windows(size).map(sum)),
        ];
        (values, digests)
    }

    fn iterators_start_from_free_functions(t) -> [usize; 3] {
        let halves = std::iter::successors(Some(t), |&n| (n > 1).then_some(n / 2));
        [
            digest(halves),
            digest(zip(&numbers(t), 1..t).map(|(a, b)| a * b)),
            digest(core::iter::zip(Bits(t), numbers(t)).map(|(a, b)| a + b)),
        ]
    }

    fn a_clone_goes_its_own_way(t) -> [usize; 4] {
        let values = numbers(t);
        let mut columns = (t % 5..t).step_by(3).zip(values.iter().rev()).map(|(a, b)| a * b + t);
        let all = columns.clone();
        columns.next();
        let owned = values.into_iter().skip(t % 3);
        [digest(columns.clone().chain(columns)), digest(all), digest(owned.clone()), owned.count()]
    }

    fn an_iterator_is_stepped_by_hand(t) -> (usize, usize, bool) {
        let (mut range, mut sum) = (0..=t, 0);
        while let Some(front) = range.next() {
            sum += front * range.next_back().unwrap_or(1);
            if sum > 500 {
                break;
            }
        }
        let taken = range.by_ref().take(2).count();
        (sum + taken, range.count() + (3..t).len(), (10..20).contains(&t) || (30..=40).contains(&t))
    }
}

/// Is as long as the slice that it wraps says.
#[device]
#[derive(Clone)]
struct Doubled<'a> {
    values: &'a [usize],
    left: std::ops::Range<usize>,
}

#[device]
impl Iterator for Doubled<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(self.values[self.left.next()?] * 2)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.values[self.left.clone()].iter().size_hint()
    }
}

#[device]
impl ExactSizeIterator for Doubled<'_> {}

same_as_rust! {
    fn an_iterator_of_the_users_is_cloned_and_measured(t) -> [usize; 3] {
        let values = numbers(t);
        let mut doubled = Doubled { values: &values, left: t % 8..7 };
        let all = doubled.clone();
        doubled.next();
        [doubled.len(), digest(doubled), digest(all)]
    }

    fn size_hints_are_those_of_std(t) -> [(usize, Option<usize>); 6] {
        let (values, n) = (numbers(t), t % 9);
        [
            values.iter().map(|v| v + 1).enumerate().rev().size_hint(),
            values.iter().filter(|v| **v > n).skip(n).size_hint(),
            values.iter().copied().chain(0..t).step_by(n + 1).size_hint(),
            (n..).zip(Bits(t)).size_hint(),
            (n..).take(t).size_hint(),
            values.chunks(n + 1).zip(n..).by_ref().size_hint(),
        ]
    }

    fn a_range_that_is_stepped_past_its_end_stops_there(t) -> [usize; 2] {
        let (mut up, mut down) = (3..=t, 3..=t);
        (_, _) = (up.nth(20), down.nth_back(20));
        [*up.start(), *down.end()]
    }

    fn nested_iterators_are_flattened(t) -> [usize; 6] {
        let (values, n) = (numbers(t), t % 5);
        let mut pairs = (0..n).flat_map(|i| (i..n).map(move |j| i * 10 + j));
        let ends = pairs.next_back().unwrap_or(7) * 100 + pairs.next().unwrap_or(9);
        let mut calls = 0;
        let lazy = digest(Bits(t).flat_map(|bit| { calls += 1; [bit, calls] }).take(3));
        [
            ends + digest(pairs),
            lazy + calls,
            digest(values.map(|v| v.checked_sub(n * 2)).iter().flatten().copied()),
            digest(values.chunks(n + 1).rev().flatten().map(|v| v + 1)),
            digest((0..n).map(|i| (0..3).filter(move |j| *j != i)).flatten().rev()),
            digest((0..n).flat_map(|i| (0..i).flat_map(move |j| (0..j).map(move |k| i + j * k)))),
        ]
    }

    fn items_come_round_again_or_are_left_over(t) -> ([usize; 7], [usize; 2]) {
        let (mut values, n) = (numbers(t), t % 9);
        values.chunks_exact_mut(n + 1).into_remainder().fill(t);
        let left = values.chunks_exact(n / 2 + 1).remainder().iter().copied();
        (values, [digest(left), digest((1..n).cycle().take(t))])
    }

    fn adaptors_keep_a_state(t) -> [usize; 7] {
        let (values, n) = (numbers(t), t % 9);
        let (mut items, mut runs) = (values.iter().map(|v| v / 5).peekable(), 0);
        while let Some(first) = items.next() {
            while items.next_if_eq(&first).is_some() {}
            runs = runs * 7 + items.peek().map_or(5, |next| *next) + items.len();
        }
        let (mut seen, mut turn) = (0, 0);
        let found = values.iter().inspect(|v| seen += **v).rposition(|v| *v > n);
        let mut flicker = std::iter::from_fn(|| { turn += 1; (turn != n).then_some(turn) }).fuse();
        [
            runs,
            seen * 10 + found.unwrap_or(9),
            digest(values.iter().scan(0, |sum, v| { *sum += v; (*sum < t).then_some(*sum) })),
            digest(values.iter().map_while(|v| v.checked_sub(n))),
            digest((0..5).filter_map(|_| flicker.next()).rev()),
            digest(std::iter::once(t).chain(std::iter::repeat_n(n, n)).chain(std::iter::empty())),
            digest(std::iter::repeat(t).zip(values).map(|(a, b)| a * b).map(Some).flatten()),
        ]
    }
}
