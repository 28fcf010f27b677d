//! The adaptors that count items.

use std::iter::FusedIterator;

use super::itemwise::reversed;
use super::markers::Markers;
use super::models::{adaptors, iterators};
use super::walks::{Walk, fold_each, search};
use crate::device;
use crate::lang::std_functions::replace;

adaptors! {
    Enumerate<I> { inner: I, count: usize }
    Skip<I> { inner: I, count: usize }
    Take<I> { inner: I, count: usize }
    // Steps that are `taken_back` from an iterator that can truncate are only counted.
    StepBy<I> { inner: I, step: usize, started: bool, taken_back: usize }
}

/// Drops `count` items with one call of `nth`, and is `None` if there are fewer.
#[device(__model)]
fn drop_front<I: Iterator>(items: &mut I, count: usize) -> Option<()> {
    if count > 0 {
        items.nth(count - 1)?;
    }
    Some(())
}

/// `nth` of a plain iterator. Without an `n`, the item would lie beyond its end.
#[device(__model)]
fn nth_if_any<I: Iterator>(items: &mut I, n: Option<usize>) -> Option<I::Item> {
    let item = items.nth(n.unwrap_or(usize::MAX))?;
    if n.is_some() { Some(item) } else { None }
}

#[device(__model)]
pub(super) fn drop_back<I: DoubleEndedIterator>(items: &mut I, count: usize) -> Option<()> {
    if count > 0 {
        items.nth_back(count - 1)?;
    }
    Some(())
}

#[device(__model)]
impl<I: ExactSizeIterator> Take<I> {
    /// How many inner items lie after the last that is taken.
    fn surplus(&self) -> usize {
        self.inner.len().saturating_sub(self.count)
    }
}

#[device(__model)]
impl<I: ExactSizeIterator> StepBy<I> {
    /// How many inner items lie after the last step. Without a step left, that is all or more.
    fn surplus(&self) -> usize {
        let spare = self.inner.len() % self.step;
        if self.started { spare } else { spare.checked_sub(1).unwrap_or(self.step - 1) }
    }

    /// Whether the inner items that are left all lie before the next step.
    fn is_over(&self) -> bool {
        self.started && self.inner.len() < self.step
    }
}

iterators! {
    [I: Iterator] Enumerate<I>: (usize, I::Item) {
        const MARKERS: Markers = Markers { has_at_most_one: false, ..I::MARKERS };

        fn next_in_walk(&mut self, walk: Walk) -> Option<Self::Item> {
            let (item, at) = (self.inner.next_in_walk(walk)?, self.count);
            self.count = at.wrapping_add(1);
            Some((at, item))
        }

        fn nth(&mut self, n: usize) -> Option<Self::Item> {
            let (item, at) = (self.inner.nth(n)?, self.count + n);
            self.count = at + 1;
            Some((at, item))
        }

        fn pass_without_nth(&mut self, n: usize) -> usize {
            let missing = self.inner.pass_without_nth(n);
            self.count += n - missing;
            missing
        }

        fn advance(&mut self, n: usize) {
            self.inner.advance(n);
            self.count = self.count.wrapping_add(n);
        }

        fn truncate(&mut self, n: usize) {
            self.inner.truncate(n);
        }

        fn item_of_indexed(&mut self, index: usize) -> Self::Item {
            (self.count.wrapping_add(index), self.inner.item_of_indexed(index))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            self.inner.size_hint()
        }

        fn fold<A, G: FnMut(A, Self::Item) -> A>(self, init: A, mut g: G) -> A {
            let mut count = self.count;
            self.inner.fold(init, |folded, item| {
                let at = count;
                count = at.wrapping_add(1);
                g(folded, (at, item))
            })
        }

        fn count(self) -> usize {
            self.inner.count()
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back_in_walk(&mut self, walk: Walk) -> Option<Self::Item> {
            let item = self.inner.next_back_in_walk(walk)?;
            Some((self.count + self.inner.len(), item))
        }

        fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
            let item = self.inner.nth_back(n)?;
            Some((self.count + self.inner.len(), item))
        }

        fn pass_back_without_nth(&mut self, n: usize) -> usize {
            self.inner.pass_back_without_nth(n)
        }

        fn rfold<A, G: FnMut(A, Self::Item) -> A>(self, init: A, mut g: G) -> A {
            let mut at = self.count + self.inner.len();
            self.inner.rfold(init, |folded, item| {
                at -= 1;
                g(folded, (at, item))
            })
        }
    }
    len [I: ExactSizeIterator] {
        fn len(&self) -> usize {
            self.inner.len()
        }
    }
    fused [I: FusedIterator]

    [I: Iterator] Skip<I>: I::Item {
        const MARKERS: Markers =
            Markers { has_trusted_len: I::MARKERS.is_indexed, has_at_most_one: false, ..I::MARKERS };

        fn next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if I::MARKERS.can_advance {
                return self.inner.next();
            }
            let count = replace(&mut self.count, 0);
            if I::MARKERS.is_plain || !I::MARKERS.has_effects {
                return self.inner.nth(count);
            }
            match walk {
                Walk::Next if count > 0 => return self.inner.nth(count),
                Walk::Next => {}
                Walk::Search => drop_front(&mut self.inner, count)?,
            }
            self.inner.next_in_walk(walk)
        }

        fn nth(&mut self, n: usize) -> Option<I::Item> {
            let mut count = replace(&mut self.count, 0);
            if I::MARKERS.is_plain {
                return nth_if_any(&mut self.inner, count.checked_add(n));
            }
            if count > usize::MAX - n {
                drop_front(&mut self.inner, replace(&mut count, 0))?;
            }
            self.inner.nth(count + n)
        }

        fn pass_without_nth(&mut self, n: usize) -> usize {
            self.count = self.inner.pass_without_nth(self.count);
            if self.count > 0 { n } else { self.inner.pass_without_nth(n) }
        }

        fn advance(&mut self, n: usize) {
            self.inner.advance(n);
        }

        fn truncate(&mut self, n: usize) {
            self.inner.truncate(n);
        }

        fn item_of_indexed(&mut self, index: usize) -> I::Item {
            if I::MARKERS.has_effects && index == 0 {
                for skipped in 0..self.count {
                    self.inner.item_of_indexed(skipped);
                }
            }
            self.inner.item_of_indexed(self.count.wrapping_add(index))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let (least, most) = self.inner.size_hint();
            (least.saturating_sub(self.count), most.map(|most| most.saturating_sub(self.count)))
        }

        fn fold<A, G: FnMut(A, I::Item) -> A>(self, init: A, g: G) -> A {
            if I::MARKERS.is_plain && !I::MARKERS.is_indexed {
                return fold_each(self, init, g);
            }
            let mut rest = self.inner;
            if drop_front(&mut rest, self.count).is_some() { rest.fold(init, g) } else { init }
        }

        fn count(self) -> usize {
            let mut rest = self.inner;
            if drop_front(&mut rest, self.count).is_some() { rest.count() } else { 0 }
        }

        fn last(self) -> Option<I::Item> {
            let mut rest = self.inner;
            drop_front(&mut rest, self.count)?;
            rest.last()
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if self.len() > 0 { self.inner.next_back_in_walk(walk) } else { None }
        }

        fn nth_back(&mut self, n: usize) -> Option<I::Item> {
            let len = self.len();
            let item = self.inner.nth_back(n.min(len.checked_sub(1)?))?;
            if n < len { Some(item) } else { None }
        }

        fn pass_back_without_nth(&mut self, n: usize) -> usize {
            let passed = n.min(self.len());
            self.inner.pass_back_without_nth(passed);
            n - passed
        }
    }
    len [I: ExactSizeIterator] {}
    fused [I: FusedIterator]

    [I: Iterator] Take<I>: I::Item {
        const MARKERS: Markers = Markers {
            is_plain: I::MARKERS.is_plain,
            can_advance: I::MARKERS.can_truncate,
            ..I::MARKERS.only_effects_and_len()
        };

        fn advance(&mut self, n: usize) {
            self.inner.advance(n);
        }

        fn next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if I::MARKERS.can_truncate {
                return self.inner.next();
            }
            let left = self.count.checked_sub(1)?;
            // A search does not count a `None`.
            if let Walk::Next = walk {
                self.count = left;
            }
            let item = self.inner.next_in_walk(walk)?;
            self.count = left;
            Some(item)
        }

        fn nth(&mut self, n: usize) -> Option<I::Item> {
            let last = self.count.checked_sub(1)?;
            self.count = last.saturating_sub(n);
            let item = self.inner.nth(n.min(last))?;
            if n <= last { Some(item) } else { None }
        }

        fn pass_without_nth(&mut self, n: usize) -> usize {
            let wanted = n.min(self.count);
            let passed = wanted - self.inner.pass_without_nth(wanted);
            self.count -= passed;
            n - passed
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let (least, most) = self.inner.size_hint();
            (least.min(self.count), Some(most.unwrap_or(usize::MAX).min(self.count)))
        }

        fn fold<A, G: FnMut(A, I::Item) -> A>(self, init: A, mut g: G) -> A {
            if !I::MARKERS.is_indexed {
                return fold_each(self, init, g);
            }
            let mut items = self.inner;
            fold_each(0..self.size_hint().0, init, |folded, at| g(folded, items.item_of_indexed(at)))
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            let left = self.count.checked_sub(1)?;
            let surplus = self.surplus();
            if let Walk::Next = walk {
                self.count = left;
                return self.inner.nth_back(surplus);
            }
            drop_back(&mut self.inner, surplus)?;
            self.inner.next_back_in_walk(walk)
        }

        fn nth_back(&mut self, n: usize) -> Option<I::Item> {
            if n >= self.count {
                let len = self.inner.len();
                drop_back(&mut self.inner, len);
                return None;
            }
            let surplus = self.surplus();
            self.count -= n + 1;
            self.inner.nth_back(surplus + n)
        }

        fn pass_back_without_nth(&mut self, n: usize) -> usize {
            let surplus = self.surplus();
            let wanted = surplus.saturating_add(n);
            let passed = wanted - self.inner.pass_back_without_nth(wanted) - surplus;
            self.count -= passed;
            n - passed
        }

        fn rfold<A, G: FnMut(A, I::Item) -> A>(self, init: A, g: G) -> A {
            let mut rest = self.inner;
            let has_items = self.count > 0 && drop_back(&mut rest, self.surplus()).is_some();
            if has_items { rest.rfold(init, g) } else { init }
        }
    }
    len [I: ExactSizeIterator] {}
    fused [I: FusedIterator]

    [I: Iterator] StepBy<I>: I::Item {
        const MARKERS: Markers = Markers {
            has_trusted_len: I::MARKERS.is_indexed,
            is_plain: I::MARKERS.is_plain,
            ..I::MARKERS.only_effects()
        };

        fn next_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if I::MARKERS.can_advance {
                if self.taken_back > 0 && self.size_hint().0 == 0 {
                    return None;
                }
                let mut ahead = self.inner;
                let item = if I::MARKERS.is_reversed { ahead.nth(0) } else { ahead.next() }?;
                self.inner.advance(self.step);
                return Some(item);
            }
            let started = replace(&mut self.started, true);
            let can_tell = I::MARKERS.has_effects && !I::MARKERS.is_plain;
            if can_tell && matches!(walk, Walk::Search) && !started {
                return self.inner.next();
            }
            self.inner.nth(if started { self.step - 1 } else { 0 })
        }

        fn nth(&mut self, mut n: usize) -> Option<I::Item> {
            if I::MARKERS.can_advance {
                let distance = n.checked_mul(self.step);
                self.inner.advance(distance.unwrap_or(usize::MAX));
                self.inner.advance(distance.is_none() as usize);
                return self.next();
            }
            if I::MARKERS.is_plain {
                let first = if replace(&mut self.started, true) { self.step - 1 } else { 0 };
                let distance = n.checked_mul(self.step).and_then(|steps| steps.checked_add(first));
                return nth_if_any(&mut self.inner, distance);
            }
            if !replace(&mut self.started, true) {
                let first = self.inner.next();
                if n == 0 {
                    return first;
                }
                n -= 1;
            }
            // The distance may be more than one call of `nth` can go.
            let most_steps = usize::MAX / self.step;
            loop {
                let item = self.inner.nth((n.min(most_steps - 1) + 1) * self.step - 1)?;
                if n < most_steps {
                    return Some(item);
                }
                n -= most_steps;
            }
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            let steps = |len: usize| if self.started { len / self.step } else { len.div_ceil(self.step) };
            let (least, most) = self.inner.size_hint();
            let left = |len: usize| steps(len).saturating_sub(self.taken_back);
            (left(least), most.map(left))
        }
    }
    back [I: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back_in_walk(&mut self, walk: Walk) -> Option<I::Item> {
            if I::MARKERS.can_truncate {
                return self.nth_back(0);
            }
            // A search goes on in whole steps, also at the end.
            let is_over = matches!(walk, Walk::Search) && self.is_over();
            self.inner.nth_back(if is_over { self.step - 1 } else { self.surplus() })
        }

        fn nth_back(&mut self, n: usize) -> Option<I::Item> {
            if I::MARKERS.can_truncate {
                let steps = self.inner.len().checked_sub(1).map_or(0, |last| last / self.step + 1);
                let passed = self.taken_back.saturating_add(n);
                if passed >= steps {
                    self.taken_back = steps;
                    return None;
                }
                self.taken_back = passed + 1;
                return Some(self.inner.item_of_indexed((steps - 1 - passed) * self.step));
            }
            self.inner.nth_back(n.saturating_mul(self.step).saturating_add(self.surplus()))
        }

        fn rfind<G: FnMut(&I::Item) -> bool>(&mut self, g: G) -> Option<I::Item> {
            if self.is_over() { self.next_back() } else { search(&mut reversed(self), g) }
        }

        fn rfold<A, G: FnMut(A, I::Item) -> A>(self, init: A, g: G) -> A {
            if I::MARKERS.has_effects && self.is_over() {
                let mut over = self;
                over.next_back();
                return init;
            }
            fold_each(reversed(self), init, g)
        }
    }
    len [I: ExactSizeIterator] {}
}
