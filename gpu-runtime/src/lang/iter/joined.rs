//! The adaptors over two iterators.

use std::iter::FusedIterator;

use super::markers::Markers;
use super::models::{adaptors, host_traits, iterators, sum_of_hints};
use super::walks::{Walk, fold_each, front_after, step_to};
use crate::device;

adaptors! {
    // If both are indexed, they stay as they are and `front..back` moves.
    Zip<A, B> { a: A, b: B, front: usize, back: usize }
    Chain<A, B> { a: A, b: B, has_a: bool, has_b: bool }
}

#[device(__model)]
pub(super) fn zipped<A: Iterator, B: Iterator>(a: A, b: B) -> Zip<A, B> {
    let is_indexed = A::MARKERS.is_indexed && B::MARKERS.is_indexed;
    let back = if is_indexed { a.size_hint().0.min(b.size_hint().0) } else { 0 };
    Zip { a, b, front: 0, back }
}

/// Takes `count` items from the back.
#[device(__model)]
fn trim<I: DoubleEndedIterator>(items: &mut I, count: usize) {
    if I::MARKERS.has_effects {
        for _ in 0..count {
            items.next_back();
        }
    } else if count > 0 {
        items.nth_back(count - 1);
    }
}

iterators! {
    [A: Iterator, B: Iterator] Zip<A, B>: (A::Item, B::Item) {
        const MARKERS: Markers = A::MARKERS.joined(B::MARKERS);

        fn next(&mut self) -> Option<Self::Item> {
            if !Self::MARKERS.is_indexed {
                return Some((self.a.next()?, self.b.next()?));
            }
            let at = self.front;
            if at >= self.back {
                return None;
            }
            self.front = at.wrapping_add(1);
            Some((self.a.item_of_indexed(at), self.b.item_of_indexed(at)))
        }

        fn nth(&mut self, n: usize) -> Option<Self::Item> {
            if Self::MARKERS.can_advance && !Self::MARKERS.is_indexed {
                return Some((self.a.nth(n)?, self.b.nth(n)?));
            }
            if Self::MARKERS.has_effects || !Self::MARKERS.is_indexed {
                return step_to(self, n);
            }
            self.front = front_after(self.front, self.back, n);
            self.next()
        }

        fn advance(&mut self, n: usize) {
            if Self::MARKERS.is_indexed {
                self.front = self.front.saturating_add(n);
            } else {
                self.a.advance(n);
                self.b.advance(n);
            }
        }

        fn truncate(&mut self, n: usize) {
            self.back = self.back.min(self.front.saturating_add(n));
        }

        fn item_of_indexed(&mut self, index: usize) -> Self::Item {
            let at = self.front.wrapping_add(index);
            (self.a.item_of_indexed(at), self.b.item_of_indexed(at))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            if Self::MARKERS.is_indexed {
                let len = self.back.saturating_sub(self.front);
                return (len, Some(len));
            }
            let ((a, a_most), (b, b_most)) = (self.a.size_hint(), self.b.size_hint());
            (a.min(b), a_most.zip(b_most).map(|(a, b)| a.min(b)).or(a_most).or(b_most))
        }

        /// Where the length is known, the first iterator is not asked for an item too many.
        fn fold<C, G: FnMut(C, Self::Item) -> C>(self, init: C, mut g: G) -> C {
            let is_counted = Self::MARKERS.has_trusted_len || Self::MARKERS.is_indexed_in_folds;
            if !is_counted || Self::MARKERS.is_plain {
                return fold_each(self, init, g);
            }
            let (len, mut pairs, mut folded) = (self.size_hint().0, self, init);
            for at in 0..len {
                let pair = if Self::MARKERS.is_indexed {
                    pairs.item_of_indexed(at)
                } else {
                    let Some(pair) = pairs.next() else { break };
                    pair
                };
                folded = g(folded, pair);
            }
            folded
        }
    }
    back [A: DoubleEndedIterator + ExactSizeIterator, B: DoubleEndedIterator + ExactSizeIterator] {
        fn next_back(&mut self) -> Option<Self::Item> {
            let (a, b) = (self.a.len(), self.b.len());
            let is_indexed = Self::MARKERS.is_indexed;
            if is_indexed && self.front >= self.back {
                return None;
            }
            if !is_indexed || (Self::MARKERS.has_effects && self.back == a.min(b)) {
                trim(&mut self.a, a.saturating_sub(b));
                trim(&mut self.b, b.saturating_sub(a));
            }
            if !is_indexed {
                return self.a.next_back().zip(self.b.next_back());
            }
            self.back -= 1;
            Some((self.a.item_of_indexed(self.back), self.b.item_of_indexed(self.back)))
        }
    }
    len [A: ExactSizeIterator, B: ExactSizeIterator] {}
    fused [A: FusedIterator, B: FusedIterator]
}

host_traits! {
    [A: Iterator, B: Iterator<Item = A::Item>] Chain<A, B>: A::Item,
    back [A: DoubleEndedIterator, B: DoubleEndedIterator],
    fused [A: FusedIterator, B: FusedIterator]
}

/// The methods for one end. The iterator `near` it is given up at its first `None`.
macro_rules! chain {
    (
        $trait:ident: $next:ident $next_in_walk:ident $nth:ident $pass:ident $find:ident $fold:ident,
        $near:ident $has_near:ident $far:ident $has_far:ident { $($rest:tt)* }
    ) => {
        #[device(__mirror)]
        impl<A: $trait, B: $trait<Item = A::Item>> $trait for Chain<A, B> {
            $($rest)*

            fn $next_in_walk(&mut self, walk: Walk) -> Option<A::Item> {
                if self.$has_near && let Some(item) = self.$near.$next_in_walk(walk) {
                    return Some(item);
                }
                self.$has_near = false;
                if self.$has_far { self.$far.$next_in_walk(walk) } else { None }
            }

            fn $nth(&mut self, mut n: usize) -> Option<A::Item> {
                if self.$has_near {
                    n = self.$near.$pass(n);
                    if n == 0 && let Some(item) = self.$near.$next() {
                        return Some(item);
                    }
                }
                self.$has_near = false;
                if self.$has_far { self.$far.$nth(n) } else { None }
            }

            fn $pass(&mut self, mut n: usize) -> usize {
                if self.$has_near {
                    n = self.$near.$pass(n);
                    if n == 0 {
                        return 0;
                    }
                }
                self.$has_near = false;
                if self.$has_far { self.$far.$pass(n) } else { n }
            }

            fn $find<G: FnMut(&A::Item) -> bool>(&mut self, mut g: G) -> Option<A::Item> {
                if self.$has_near && let Some(item) = self.$near.$find(&mut g) {
                    return Some(item);
                }
                self.$has_near = false;
                if self.$has_far { self.$far.$find(g) } else { None }
            }

            fn $fold<C, G: FnMut(C, A::Item) -> C>(self, init: C, mut g: G) -> C {
                let folded = if self.$has_near { self.$near.$fold(init, &mut g) } else { init };
                if self.$has_far { self.$far.$fold(folded, &mut g) } else { folded }
            }
        }
    };
}

chain!(Iterator: next next_in_walk nth pass_without_nth find fold, a has_a b has_b {
    const MARKERS: Markers = A::MARKERS.joined(B::MARKERS).only_effects_and_len();

    fn size_hint(&self) -> (usize, Option<usize>) {
        let a = if self.has_a { self.a.size_hint() } else { (0, Some(0)) };
        sum_of_hints(a, if self.has_b { self.b.size_hint() } else { (0, Some(0)) })
    }

    fn count(self) -> usize {
        let a = if self.has_a { self.a.count() } else { 0 };
        a + if self.has_b { self.b.count() } else { 0 }
    }

    fn last(self) -> Option<A::Item> {
        let a = if self.has_a { self.a.last() } else { None };
        if self.has_b { self.b.last().or(a) } else { a }
    }
});
chain!(DoubleEndedIterator: next_back next_back_in_walk nth_back pass_back_without_nth rfind rfold, b has_b a has_a {});
