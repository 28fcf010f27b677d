//! Sorting and searching.

use std::cmp::Ordering;

use crate::device;
use crate::lang::primitives::{element, select};
use crate::lang::std_functions::swap;

#[device(__extends = SliceOrderMethods)]
impl<T> [T] {
    fn is_sorted_by<F: FnMut(&T, &T) -> bool>(&self, mut f: F) -> bool {
        self.windows(2).all(|pair| f(&pair[0], &pair[1]))
    }

    fn is_sorted_by_key<F: FnMut(&T) -> K, K: PartialOrd>(&self, f: F) -> bool {
        self.iter().is_sorted_by_key(f)
    }

    /// `std` leaves open in which order the other elements end up.
    fn select_nth_unstable_by<F: FnMut(&T, &T) -> Ordering>(
        &mut self,
        index: usize,
        compare: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        self.sort_by(compare);
        let nth = &mut self[index];
        (&mut self[..index], nth, &mut self[index + 1..])
    }

    fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T])
    where
        T: Ord,
    {
        self.select_nth_unstable_by(index, |a, b| Ord::cmp(a, b))
    }

    fn select_nth_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(
        &mut self,
        index: usize,
        mut key: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        self.select_nth_unstable_by(index, |a, b| Ord::cmp(&key(a), &key(b)))
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        // As in `std`, a disorder in one of the leading groups of 32 pairs shows at the group's end.
        let (grouped, mut is_sorted) = (self.len().saturating_sub(2) / 32 * 32, true);
        for at in 1..self.len() {
            is_sorted &= *element(self, at - 1) <= *element(self, at);
            if !is_sorted && (at % 32 == 0 || at > grouped) {
                break;
            }
        }
        is_sorted
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let Some(at) = bisect(self, &mut is_before) else { return 0 };
        at + is_before(element(self, at)) as usize
    }

    fn binary_search_by<F: FnMut(&T) -> Ordering>(&self, mut compare: F) -> Result<usize, usize> {
        let Some(at) = bisect(self, |item| compare(item).is_le()) else { return Err(0) };
        let order = compare(element(self, at));
        if order.is_eq() { Ok(at) } else { Err(at + order.is_lt() as usize) }
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|item| Ord::cmp(item, wanted))
    }

    fn binary_search_by_key<K: Ord, F: FnMut(&T) -> K>(
        &self,
        wanted: &K,
        mut key: F,
    ) -> Result<usize, usize> {
        self.binary_search_by(|item| Ord::cmp(&key(item), wanted))
    }

    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        sort(self, |a, b| compare(a, b).is_lt());
    }

    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        self.sort_by(compare);
    }

    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort(self, |a, b| key(a) < key(b));
    }

    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.sort_by_key(key);
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        sort(self, |a, b| *a < *b);
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }
}

/// The last element that `is_before`, or else the first. It looks at the elements that `std` looks
/// at, so the two also agree on a slice that is out of order.
#[device(__model)]
fn bisect<T>(slice: &[T], mut is_before: impl FnMut(&T) -> bool) -> Option<usize> {
    let (mut first, mut candidates) = (0, slice.len());
    while candidates > 1 {
        let probe = first + candidates / 2;
        first = select(is_before(element(slice, probe)), probe, first);
        candidates -= candidates / 2;
    }
    (candidates == 1).then_some(first)
}

/// An insertion sort: a thread's own slices are short. So is that of `std`, up to 20 elements.
#[device(__model)]
fn sort<T>(slice: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for end in 1..slice.len() {
        let mut at = end;
        while at > 0 && is_less(element(slice, at), element(slice, at - 1)) {
            swap(element(slice, at), element(slice, at - 1));
            at -= 1;
        }
    }
}
